//! The result of a `simulate` step.

mod arrays;
mod figures;
mod findings;
mod measures;
mod recall;
mod record;
mod statistics;
mod text;
mod text_pictures;
mod warnings;

use ebmc_core::model::Model;

use super::{Finding, Metric, Report};
use crate::report::array::Array;
use crate::report::body::Body;
use crate::report::figures::Figure;
use crate::report::file::TextFile;
use crate::report::record::Record;
use crate::run::Simulated;

pub struct SimulationReport<'r> {
    pub model: &'r Model,
    pub simulated: &'r Simulated<'r>,
    pub seconds: f64,
}

impl Report for SimulationReport<'_> {
    fn title(&self) -> String {
        text::title(self.simulated, self.seconds)
    }

    fn body(&self) -> Body {
        text::body(self.model, self.simulated)
    }

    fn findings(&self) -> Vec<Finding> {
        findings::findings(self.model, self.simulated)
    }

    fn record(&self) -> Record {
        record::record(self.model, self.simulated)
    }

    fn metrics(&self) -> Vec<Metric> {
        record::metrics(self.model, self.simulated)
    }

    fn ladder(&self) -> Vec<(f64, Vec<Metric>)> {
        let metrics =
            |temperature, level| statistics::metrics(self.model.graph(), level, Some(temperature), false, Vec::new());
        self.simulated
            .sampled
            .by_temperature()
            .map(|(temperature, level)| (temperature, metrics(temperature, level)))
            .collect()
    }

    fn columns(&self) -> Vec<(String, f64)> {
        measures::columns(self.model.graph(), self.simulated)
    }

    fn warnings(&self) -> Vec<String> {
        self.simulated
            .sampled
            .warnings
            .iter()
            .map(|&warning| warnings::describe(self.model.graph(), self.simulated, warning))
            .collect()
    }

    fn arrays(&self) -> Vec<Array<'_>> {
        let graph = self.model.graph();
        arrays::arrays(graph, self.simulated).into_iter().chain(measures::arrays(graph, self.simulated)).collect()
    }

    fn files(&self) -> Vec<TextFile<'_>> {
        let (graph, Simulated { simulation, sampled, .. }) = (self.model.graph(), self.simulated);
        let states = (0..sampled.states.rows()).map(|row| sampled.states.row(graph, row));
        Vec::from_iter(TextFile::of_sequences(graph, states).filter(|_| !simulation.has_real_values(graph)))
    }

    fn figures(&self) -> Vec<Figure> {
        let of_measures = measures::figures(self.model.graph(), self.simulated);
        figures::figures(self.model, self.simulated).into_iter().chain(of_measures).collect()
    }
}
