//! The quantities of a `simulate` step that each temperature of a ladder also has.

use ebmc_algorithms::sample::Statistics;
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::statistics::Estimate;

use crate::report::metric::Metric;
use crate::report::quantities::{Quantities, Quantity};
use crate::report::record::record;
use crate::report::results::measures;
use crate::report::text::{estimate_text, round_to_error};

/// The order in which these keys were released.
const LEVEL_KEYS: &[&str] = &["temperature", "energy", "magnetization", "overlap", "measures", "mixed", "rhat"];

/// What a run is to find out, and so what its page opens with.
#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Recall,
    FreeEnergy,
    Means,
    BestState,
    Trajectory,
}

pub struct Averages<'r> {
    pub graph: &'r Graph,
    pub statistics: &'r Statistics,
    /// `None` unless the run is stationary.
    pub temperature: Option<f64>,
    pub question: Question,
}

/// The quantities at one temperature of a ladder.
pub fn of_level(graph: &Graph, statistics: &Statistics, temperature: f64) -> Quantities {
    let averages = Averages { graph, statistics, temperature: Some(temperature), question: Question::Means };
    let mut all = Quantities::default();
    all.order_keys(LEVEL_KEYS);
    all.field("temperature", temperature);
    averages.declare(&mut all);
    averages.declare_diagnostics(&mut all);
    measures::declare(&mut all, graph, &statistics.measures, |item| item.estimate, |item| estimate_text(item.estimate));
    measures::declare_fields(&mut all, graph, &statistics.measures, |results| {
        record! {"mean": results.each(|item| item.estimate.mean), "stderr": results.each(|item| item.estimate.stderr)}
    });
    all
}

/// The table leaves out an average that is not finite.
fn average<'q>(all: &'q mut Quantities, label: &str, estimate: impl Into<Option<Estimate>>) -> &'q mut Quantity {
    let estimate = estimate.into();
    all.estimate(label, estimate).listed_if(estimate.is_some_and(|estimate| estimate.mean.is_finite()))
}

impl Averages<'_> {
    fn is_stationary(&self) -> bool {
        self.temperature.is_some()
    }

    pub fn declare(&self, all: &mut Quantities) {
        self.declare_energy(all);
        self.declare_magnetization(all);
        self.declare_fluctuations(all);
        self.declare_overlap(all);
        let rhat = self.temperature.map(|_| self.statistics.rhat());
        all.number(Metric::RHAT, rhat).unlisted().key("rhat").scanned();
    }

    fn declare_energy(&self, all: &mut Quantities) {
        let energy = self.statistics.energy;
        let label = if self.is_stationary() { "mean energy" } else { "mean final energy" };
        let mean = average(all, label, energy).key("energy");
        if let Some(interval) = self.statistics.intervals[0]
            && self.is_stationary()
            && energy.stderr > 0.0
        {
            let [low, high] = interval.map(|end| round_to_error(end, energy.stderr));
            mean.in_full(format!("{}, or from {low} to {high} with 95% confidence", estimate_text(energy)));
        }
        if matches!(self.question, Question::Means | Question::Trajectory) {
            mean.headline();
        }
        average(all, "  for each unit", energy.scaled(1.0 / self.graph.units() as f64)).scanned_as("energy per unit");
    }

    fn declare_magnetization(&self, all: &mut Quantities) {
        let label = if self.is_stationary() { "mean magnetization" } else { "final magnetization" };
        average(all, label, self.statistics.magnetization).key("magnetization");
        let has_bits = self.graph.layers.iter().any(|layer| layer.kind == UnitKind::Binary);
        let label = if has_bits { "  as spins, in absolute value" } else { "  in absolute value" };
        average(all, label, self.statistics.absolute_magnetization)
            .keys("magnetization.abs", "magnetization.abs_stderr")
            .scanned_if(self.question != Question::Recall, "|magnetization|");
        all.field("magnetization.m2", self.statistics.m2);
        all.field("magnetization.m4", self.statistics.m4);
    }

    fn declare_fluctuations(&self, all: &mut Quantities) {
        let Self { graph, statistics, temperature, .. } = *self;
        let has_enough_sweeps = statistics.mixing[0].is_some() || statistics.are_independent.is_some();
        let responses = temperature.map(|at| statistics.heat_capacity_and_susceptibility(at, graph.units()));
        average(all, "heat capacity", responses.map(|[heat_capacity, _]| heat_capacity))
            .listed_if(has_enough_sweeps)
            .key("heat_capacity")
            .scanned();
        average(all, "susceptibility", responses.map(|[_, susceptibility]| susceptibility))
            .listed_if(has_enough_sweeps)
            .key("susceptibility")
            .scanned();
        average(all, "Binder cumulant", temperature.map(|_| statistics.binder))
            .listed_if(has_enough_sweeps)
            .key("binder")
            .scanned_as_cumulant("Binder", temperature.map(|_| [statistics.m2, statistics.m4]));
    }

    fn declare_overlap(&self, all: &mut Quantities) {
        let overlap = self.statistics.overlap;
        average(all, "mean absolute overlap", overlap.map(|q| q.absolute)).key("overlap.abs");
        average(all, "  mean square", overlap.map(|q| q.m2)).key("overlap.m2").scanned_as("overlap squared");
        average(all, "  mean fourth power", overlap.map(|q| q.m4)).unlisted().key("overlap.m4");
        average(all, "  Binder cumulant", overlap.map(|q| q.binder))
            .key("overlap.binder")
            .scanned_as_cumulant("overlap Binder", overlap.map(|q| [q.m2.mean, q.m4.mean]));
    }

    /// How far the means of a stationary run can be trusted.
    pub fn declare_diagnostics(&self, all: &mut Quantities) {
        let statistics = self.statistics;
        for (index, prefix) in ["energy.", "magnetization.abs_"].into_iter().enumerate() {
            let mixing = statistics.mixing[index];
            all.field(&format!("{prefix}interval"), statistics.intervals[index]);
            all.field(&format!("{prefix}rhat"), mixing.map(|mixing| mixing.rhat));
            all.field(&format!("{prefix}ess"), mixing.map(|mixing| mixing.effective_size));
        }
        all.field("mixed", statistics.is_mixed());
    }
}
