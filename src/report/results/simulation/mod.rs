//! The result of a `simulate` step.

mod arrays;
mod figures;
mod quantities;
mod recall;
mod statistics;
mod tables;
mod text_pictures;
mod trajectory;
mod warnings;

use ebmc_algorithms::draw::DrawMethod;
use ebmc_core::graph::Dynamics;
use ebmc_core::model::Model;
use ebmc_core::wording::{counted, number, significant};

use super::Report;
use crate::report::array::LazyArray;
use crate::report::body::Body;
use crate::report::figures::Figure;
use crate::report::file::TextFile;
use crate::report::quantities::{Finding, Quantities};
use crate::report::text::schedule_text;
use crate::run::Simulated;

pub struct SimulationReport<'r> {
    pub model: &'r Model,
    pub simulated: &'r Simulated<'r>,
    pub seconds: f64,
}

impl Report for SimulationReport<'_> {
    fn title(&self) -> String {
        let Simulated { simulation, plan, sampled, .. } = self.simulated;
        let chains = counted(simulation.chains(), "chain");
        if simulation.dynamics() == Dynamics::Hopfield {
            return format!("{chains}, {} engine", plan.engine());
        }
        let mut temperature = schedule_text(&sampled.schedule);
        if let Some(&from) = sampled.temperatures.first() {
            temperature += &format!(", with {} replicas from {}", sampled.temperatures.len(), number(from));
        }
        let sweeps = counted(sampled.sweeps, "sweep");
        if let Some(method) = self.simulated.draw_method {
            let method = match method {
                DrawMethod::Elimination => "exactly".into(),
                DrawMethod::Annealing(steps) => format!("by annealing in {}", counted(steps, "step")),
                DrawMethod::Chains => format!("by {} in {chains} x {sweeps}", simulation.rule.name()),
            };
            let states = counted(sampled.states.rows(), "state");
            return format!("T = {temperature}, {states}, drawn {method}, {} s", significant(self.seconds, 2));
        }
        format!("T = {temperature}, {chains} x {sweeps}, {} engine, {} s", plan.engine(), significant(self.seconds, 2))
    }

    fn quantities(&self) -> Quantities {
        let mut all = quantities::summary(self.model, self.simulated);
        quantities::declare_lists(&mut all, self.model.graph(), self.simulated);
        all
    }

    fn body(&self) -> Body {
        tables::body(self.model, self.simulated)
    }

    /// It does without the lists, which may have a record for each of many chains.
    fn findings(&self) -> Vec<Finding> {
        quantities::summary(self.model, self.simulated).to_findings()
    }

    fn ladder(&self) -> Vec<(f64, Quantities)> {
        let level = |(temperature, level)| (temperature, statistics::of_level(self.model.graph(), level, temperature));
        self.simulated.sampled.by_temperature().map(level).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let describe = |&warning| warnings::describe(self.model.graph(), self.simulated, warning);
        let mut warnings: Vec<String> = self.simulated.sampled.warnings.iter().map(describe).collect();
        warnings.dedup();
        warnings
    }

    fn arrays(&self) -> Vec<LazyArray<'_>> {
        arrays::arrays(self.model.graph(), self.simulated)
    }

    fn files(&self) -> Vec<TextFile<'_>> {
        let graph = self.model.graph();
        let Simulated { simulation, sampled, .. } = self.simulated;
        if simulation.has_real_values(graph) {
            return Vec::new();
        }
        let states = (0..sampled.states.rows()).map(|row| sampled.states.row(graph, row));
        Vec::from_iter(TextFile::of_sequences(graph, states))
    }

    fn figures(&self) -> Vec<Figure> {
        figures::figures(self.model, self.simulated)
    }
}
