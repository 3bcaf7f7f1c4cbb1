//! The result of `evaluate couplings`.

use std::io::Write;

use ebmc_algorithms::learn::evaluate::CouplingScores;
use ebmc_core::graph::{CouplingRanking, Graph};
use ebmc_core::wording::{counted, significant};
use ebmc_language::formats::spreadsheet::write_csv;

use super::Report;
use crate::report::array::LazyArray;
use crate::report::body::{Align, Body, row};
use crate::report::figures::{Figure, weights};
use crate::report::file::TextFile;
use crate::report::quantities::{Finding, Quantities};
use crate::report::record::record;

const PAIRS_PRINTED: usize = 10;

pub struct CouplingsReport<'r> {
    pub graph: &'r Graph,
    pub ranking: CouplingRanking,
    pub scores: &'r CouplingScores,
}

impl CouplingsReport<'_> {
    fn ranked(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.scores.ranked.iter().map(|&[i, j]| (i, j, self.scores.values[(i, j)]))
    }
}

impl Report for CouplingsReport<'_> {
    fn title(&self) -> String {
        let separation = self.ranking.separation;
        let apart = if separation > 1 { format!(" of units at least {separation} apart") } else { String::new() };
        counted(self.scores.ranked.len(), "pair") + &apart
    }

    fn quantities(&self) -> Quantities {
        let mut all = Quantities::default();
        all.field("pairs", self.scores.ranked.len());
        all.field("separation", self.ranking.separation);
        let strongest = self.ranked().take(PAIRS_PRINTED).map(|(i, j, score)| record! {"i": i, "j": j, "score": score});
        all.field("strongest", Vec::from_iter(strongest));
        if let Some((i, j, score)) = self.ranked().next() {
            let pair = format!("{}, {}", self.graph.unit_name(i), self.graph.unit_name(j));
            all.findings([Finding::new("strongest pair", pair), Finding::new("its score", significant(score, 3))]);
        }
        all
    }

    fn body(&self) -> Body {
        let name = |unit| self.graph.unit_name(unit);
        let lines =
            self.ranked().take(PAIRS_PRINTED).map(|(i, j, score)| row([&name(i), &name(j), &significant(score, 3)]));
        let measure = if self.graph.slots() > self.graph.units() { "corrected norm" } else { "weight" };
        let aligns = [Align::Left, Align::Left, Align::Right];
        Body::table(&aligns, row(["strongest", "", measure]), lines) + self.quantities().to_table()
    }

    fn warnings(&self) -> Vec<String> {
        if self.scores.ranked.is_empty() && self.ranking.separation > 1 {
            return vec!["no coupled units are that far apart; lower `separation`".into()];
        }
        Vec::new()
    }

    fn arrays(&self) -> Vec<LazyArray<'_>> {
        vec![LazyArray::of_f64("values", &[self.graph.units(); 2], self.scores.values.iter().copied())]
    }

    fn files(&self) -> Vec<TextFile<'_>> {
        let graph = self.graph;
        let write = move |out: &mut dyn Write| {
            let columns = graph.column_names();
            let has_names = columns.iter().any(Option::is_some);
            let name = |unit: usize| columns[unit].map_or_else(|| graph.unit_name(unit), String::from);
            let line = |(i, j, score): (usize, usize, f64)| {
                let mut cells = vec![i.to_string(), j.to_string(), score.to_string()];
                if has_names {
                    cells.extend([name(i), name(j)]);
                }
                cells
            };
            let titles = if has_names { row(["i", "j", "score", "first", "second"]) } else { row(["i", "j", "score"]) };
            write_csv(out, [titles].into_iter().chain(self.ranked().map(line)))
        };
        vec![TextFile { name: "pairs.csv".into(), write: Box::new(write) }]
    }

    fn figures(&self) -> Vec<Figure> {
        let map = weights::square(&self.scores.values, ["unit", "score"], &self.graph.layers);
        Vec::from_iter(map.map(|png| Figure::new("map.png", "The score of each pair of units.", png)))
    }
}
