//! The energy landscape of a tiny model, which only the page shows.

use ebmc_algorithms::exact::{Basin, Landscape};
use ebmc_core::bits::BitRows;
use ebmc_core::graph::{Action, Graph};
use ebmc_core::model::Model;
use ebmc_core::wording::{counted, grouped, number};

use super::Finding;
use crate::report::body::Body;
use crate::report::figures::Figure;
use crate::report::figures::landscape::{self, MAX_DETAILED, MAX_NUMBERED_MINIMA, MinimumKind};
use crate::report::grid::{Align, row};
use crate::report::text::compact_state_text;
use crate::run::Compiled;

pub struct LandscapeReport<'r> {
    graph: &'r Graph,
    landscape: Landscape,
    /// The state of each pattern, if it is feasible.
    stored: Vec<Option<usize>>,
    /// One for each basin.
    kinds: Vec<MinimumKind>,
}

impl<'r> LandscapeReport<'r> {
    /// `None` unless the model is tiny. The patterns are those that it stores, or that a step scores recall against.
    pub fn of(compiled: &Compiled, model: &'r Model) -> Option<Self> {
        let (graph, mut landscape) = (model.graph(), Landscape::of(model)?);
        let scored = compiled.steps.iter().rev().find_map(|planned| match &planned.step.action {
            Action::Simulate(simulation) => simulation.patterns.as_deref(),
            _ => None,
        });
        let patterns: Option<&BitRows> = model.patterns().map(|patterns| &*patterns.rows).or(scored);
        let [stored, inverses] = [false, true].map(|is_inverted| {
            let position = |(patterns, row): (&BitRows, usize)| {
                let values =
                    graph.kinds().enumerate().map(|(unit, kind)| kind.value(patterns.get(row, unit) != is_inverted));
                landscape.list.position(&Vec::from_iter(values.map(i32::from)))
            };
            let rows = patterns.into_iter().flat_map(|patterns| std::iter::repeat(patterns).zip(0..patterns.rows()));
            rows.map(position).collect::<Vec<_>>()
        });
        let kind = |&Basin { minimum, is_ground, is_plateau, .. }: &Basin| {
            let [pattern, inverse] =
                [&stored, &inverses].map(|states| states.iter().position(|&it| it == Some(minimum)));
            pattern.map(MinimumKind::Stored).or(inverse.map(MinimumKind::Inverse)).unwrap_or(match patterns {
                _ if is_plateau => MinimumKind::Plateau,
                Some(_) => MinimumKind::Spurious,
                None if is_ground => MinimumKind::Ground,
                None => MinimumKind::Local,
            })
        };
        landscape.basins.sort_by_key(kind);
        let kinds = landscape.basins.iter().map(kind).collect();
        Some(Self { graph, landscape, stored, kinds })
    }

    pub fn title(&self) -> String {
        let feasible = if self.graph.formulas.has_constraints() { "feasible state" } else { "state" };
        format!("{} in {}", counted(self.landscape.list.states.len(), feasible), counted(self.kinds.len(), "basin"))
    }

    pub fn findings(&self) -> Vec<Finding> {
        let count = |kind| self.kinds.iter().filter(|&&other| other == kind).count();
        let special = match self.stored.is_empty() {
            true => ("ground states", count(MinimumKind::Ground)),
            false => ("spurious minima", count(MinimumKind::Spurious)),
        };
        let plateaus = Some(("fixed points on plateaus", count(MinimumKind::Plateau))).filter(|(_, count)| *count > 0);
        let counts = [("minima", self.kinds.len() - count(MinimumKind::Plateau)), special].into_iter().chain(plateaus);
        counts.map(|(label, count)| Finding::new(label, grouped(count))).collect()
    }

    pub fn body(&self) -> Body {
        let Landscape { list, basins, .. } = &self.landscape;
        let line = |((basin, kind), index): ((&Basin, &MinimumKind), usize)| {
            let kind = match kind {
                MinimumKind::Stored(pattern) => format!("pattern {}", pattern + 1),
                MinimumKind::Inverse(pattern) => format!("inverse of pattern {}", pattern + 1),
                MinimumKind::Spurious => "spurious".into(),
                MinimumKind::Ground => "ground state".into(),
                MinimumKind::Local => "local minimum".into(),
                MinimumKind::Plateau => "plateau".into(),
            };
            let (state, energy) =
                (compact_state_text(self.graph, &list.states[basin.minimum]), list.energies[basin.minimum]);
            row([&index.to_string(), &state, &kind, &number(energy), &grouped(basin.size)])
        };
        let lines = basins.iter().zip(&self.kinds).zip(1..=MAX_NUMBERED_MINIMA).map(line);
        let aligns = [Align::Right, Align::Left, Align::Left, Align::Right];
        let more = (basins.len() > MAX_NUMBERED_MINIMA)
            .then(|| Body::note(format!("... and {} more", grouped(basins.len() - MAX_NUMBERED_MINIMA))));
        Body::table(&aligns, row(["basin", "ends on", "kind", "energy", "states"]), lines) + more.unwrap_or_default()
    }

    pub fn figure(&self) -> Figure {
        let remarks = [
            (true, "Each dot is a state. A line leads down to its lowest neighbour, which differs in one unit"),
            (self.graph.formulas.has_exchanges(), " or by a swap of two"),
            (
                true,
                ". Each band is the basin of one minimum under this steepest descent; updates in another order may end elsewhere.",
            ),
            (self.landscape.descents.len() <= MAX_DETAILED, " Dashed lines are the other descents."),
            (!self.stored.is_empty(), " Rings mark the patterns."),
        ];
        let caption: String = remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text).collect();
        let svg = landscape::draw(self.graph, &self.landscape, &self.kinds, &self.stored);
        Figure::new("landscape.svg", caption, svg).wide()
    }
}
