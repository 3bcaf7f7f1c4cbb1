//! The result of `evaluate couplings`.

use ebmc_algorithms::learn::evaluate::CouplingScores;
use ebmc_core::graph::{CouplingRanking, Graph};
use ebmc_core::wording::{counted, significant};

use super::{Finding, Report};
use crate::report::array::Array;
use crate::report::body::Body;
use crate::report::figures::{Figure, weights};
use crate::report::file::TextFile;
use crate::report::grid::{Align, row};
use crate::report::record::{Record, record};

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

    fn body(&self) -> Body {
        let name = |unit| self.graph.unit_name(unit);
        let lines =
            self.ranked().take(PAIRS_PRINTED).map(|(i, j, score)| row([&name(i), &name(j), &significant(score, 3)]));
        let figure = if self.graph.slots() > self.graph.units() { "corrected norm" } else { "weight" };
        Body::table(&[Align::Left, Align::Left, Align::Right], row(["strongest", "", figure]), lines)
    }

    fn findings(&self) -> Vec<Finding> {
        let pair = |(i, j, score)| {
            let [i, j] = [i, j].map(|unit| self.graph.unit_name(unit));
            [Finding::new("strongest pair", format!("{i}, {j}")), Finding::new("its score", significant(score, 3))]
        };
        self.ranked().take(1).flat_map(pair).collect()
    }

    fn record(&self) -> Record {
        let strongest = self.ranked().take(PAIRS_PRINTED).map(|(i, j, score)| record! {"i": i, "j": j, "score": score});
        record! {"pairs": self.scores.ranked.len(), "separation": self.ranking.separation, "strongest": Vec::from_iter(strongest)}
    }

    fn warnings(&self) -> Vec<String> {
        let is_too_far = self.scores.ranked.is_empty() && self.ranking.separation > 1;
        Vec::from_iter(is_too_far.then(|| "no coupled units are that far apart; lower `separation`".into()))
    }

    fn arrays(&self) -> Vec<Array<'_>> {
        vec![Array::of_f64("values", &[self.graph.units(); 2], self.scores.values.iter().copied())]
    }

    fn files(&self) -> Vec<TextFile<'_>> {
        let write = |out: &mut dyn std::io::Write| {
            writeln!(out, "i,j,score")?;
            self.ranked().try_for_each(|(i, j, score)| writeln!(out, "{i},{j},{score}"))
        };
        vec![TextFile { name: "pairs.csv", write: Box::new(write) }]
    }

    fn figures(&self) -> Vec<Figure> {
        let map = weights::square(&self.scores.values, ["unit", "score"], &self.graph.layers);
        Vec::from_iter(map.map(|png| Figure::new("map.png", "The score of each pair of units.", png)))
    }
}
