//! The energy landscape of a tiny model, which only the page shows.

use ebmc_algorithms::exact::{Basin, Landscape};
use ebmc_core::bits::BitRows;
use ebmc_core::graph::{Action, Graph, RecallPatterns};
use ebmc_core::model::Model;
use ebmc_core::wording::{counted, grouped, number};

use crate::report::body::{Align, Body, row};
use crate::report::figures::Figure;
use crate::report::figures::landscape::{self, MAX_DETAILED, MAX_NUMBERED_MINIMA, MinimumKind};
use crate::report::quantities::Finding;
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
    /// `None` unless the model is tiny, with one energy. The patterns are those that it stores, or that a step scores recall against.
    pub fn of(compiled: &Compiled, model: &'r Model) -> Option<Self> {
        let graph = model.graph();
        if graph.is_driven() {
            return None;
        }
        let mut landscape = Landscape::of(model)?;
        let scored = compiled.steps.iter().rev().find_map(|planned| match &planned.step.action {
            Action::Simulate(simulation) => simulation.patterns.as_deref(),
            _ => None,
        });
        let patterns: Option<&BitRows> =
            model.patterns().map(|patterns| &*patterns.rows).or(scored.and_then(|it| it.bits()));
        let [stored, inverses] = [false, true].map(|is_inverted| {
            if let (Some(RecallPatterns::Values(values)), false) = (scored, is_inverted) {
                let position = |row: &[f64]| landscape.list.position(&Vec::from_iter(row.iter().map(|&it| it as i32)));
                return values.chunks(graph.units()).map(position).collect();
            }
            let Some(patterns) = patterns else { return Vec::new() };
            let position = |row| {
                let values =
                    graph.kinds().enumerate().map(|(unit, kind)| kind.value(patterns.get(row, unit) != is_inverted));
                landscape.list.position(&Vec::from_iter(values.map(i32::from)))
            };
            (0..patterns.rows()).map(position).collect()
        });
        let kind = |&Basin { minimum, is_ground, is_plateau, .. }: &Basin| {
            if let Some(pattern) = stored.iter().position(|&state| state == Some(minimum)) {
                MinimumKind::Stored(pattern)
            } else if let Some(pattern) = inverses.iter().position(|&state| state == Some(minimum)) {
                MinimumKind::Inverse(pattern)
            } else if is_plateau {
                MinimumKind::Plateau
            } else if patterns.is_some() {
                MinimumKind::Spurious
            } else if is_ground {
                MinimumKind::Ground
            } else {
                MinimumKind::Local
            }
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
        let plateaus = count(MinimumKind::Plateau);
        let mut findings = vec![Finding::new("minima", grouped(self.kinds.len() - plateaus))];
        if self.stored.is_empty() {
            findings.push(Finding::new("ground states", grouped(count(MinimumKind::Ground))));
        } else {
            findings.push(Finding::new("spurious minima", grouped(count(MinimumKind::Spurious))));
        }
        if plateaus > 0 {
            findings.push(Finding::new("fixed points on plateaus", grouped(plateaus)));
        }
        findings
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
            let state = compact_state_text(self.graph, &list.states[basin.minimum]);
            let energy = list.energies[basin.minimum];
            row([&index.to_string(), &state, &kind, &number(energy), &grouped(basin.size)])
        };
        let lines = basins.iter().zip(&self.kinds).zip(1..=MAX_NUMBERED_MINIMA).map(line);
        let aligns = [Align::Right, Align::Left, Align::Left, Align::Right];
        let titles = row(["basin", "ends on", "kind", "energy", "states"]);
        Body::table(&aligns, titles, lines) + Body::more(basins.len(), MAX_NUMBERED_MINIMA)
    }

    pub fn figure(&self) -> Figure {
        let swap = if self.graph.formulas.has_exchanges() { " or by a swap of two" } else { "" };
        let mut caption = format!(
            "Each dot is a state. A line leads down to its lowest neighbour, which differs in one unit{swap}. Each band \
             is the basin of one minimum under this steepest descent; updates in another order may end elsewhere."
        );
        if self.landscape.descents.len() <= MAX_DETAILED {
            caption += " Dashed lines are the other descents.";
        }
        if !self.stored.is_empty() {
            caption += " Rings mark the patterns.";
        }
        let svg = landscape::draw(self.graph, &self.landscape, &self.kinds, &self.stored);
        Figure::new("landscape.svg", caption, svg).wide()
    }
}
