//! The result of `ebmc exact`.

use ebmc_algorithms::exact::{Count, Exact, ListedState, Solver};
use ebmc_core::graph::UnitKind;
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, fixed, grouped, number, significant};
use serde::{Deserialize, Serialize};

use super::measures::{self, MeasureResults};
use super::objective::Objective;
use super::{Finding, Metric, Report};
use crate::report::body::Body;
use crate::report::figures::{Figure, frequencies};
use crate::report::grid::{Align, row};
use crate::report::record::{Record, record, unit_value};
use crate::report::text::{slot_name, state_text};
use crate::run::Frequencies;

/// The most means, and the longest state, that the text shows.
const MAX_SHOWN: usize = 100;

pub struct ExactReport<'r> {
    pub model: &'r Model,
    /// `None` if the feasible states were enumerated.
    pub solver: Option<Solver>,
    pub exact: Exact,
    /// Empty unless the page is drawn, and the states are few.
    pub frequencies: Vec<Frequencies>,
    pub sampling_warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ExactSummary {
    pub temperature: f64,
    pub log_z: f64,
    pub record: Record,
    pub metrics: Vec<Metric>,
    pub columns: Vec<(String, f64)>,
}

impl ExactReport<'_> {
    pub fn summary(&self) -> ExactSummary {
        let Exact { temperature, log_z, .. } = self.exact;
        ExactSummary { temperature, log_z, record: self.record(), metrics: self.metrics(), columns: self.columns() }
    }

    /// The layers that are summed out, other than gaussian ones.
    fn summed_layers(&self) -> Vec<&str> {
        let Some(Solver::Layers(marginalisation)) = &self.solver else { return Vec::new() };
        let layers = marginalisation.summed.iter().map(|&id| &self.model.graph().layers[id]);
        layers.filter(|layer| layer.kind != UnitKind::Gaussian).map(|layer| layer.name.as_str()).collect()
    }
}

impl Report for ExactReport<'_> {
    fn title(&self) -> String {
        let (graph, summed) = (self.model.graph(), self.summed_layers());
        let mut method = match &self.solver {
            Some(Solver::Enumeration) => counted(1u64 << graph.units(), "state"),
            Some(Solver::Layers(marginalisation)) => counted(marginalisation.states as u64, "state"),
            Some(Solver::Elimination(ordering)) => format!("variable elimination of width {}", ordering.width()),
            None => counted(
                self.exact.feasible_states.unwrap_or(0),
                if graph.formulas.has_constraints() { "feasible state" } else { "state" },
            ),
        };
        let gaussians = graph.kinds().filter(|&kind| kind == UnitKind::Gaussian).count();
        if gaussians > 0 {
            method += &format!(" x {}", counted(gaussians, "gaussian integral"));
        }
        if !summed.is_empty() {
            method += &format!(", with {} summed out,", summed.join(" and "));
        }
        format!("{method} at T = {}", number(self.exact.temperature))
    }

    fn body(&self) -> Body {
        let Self { model, exact, .. } = self;
        let (graph, listed) = (model.graph(), &exact.listed);
        let mut lines = vec![
            row(["log Z", &significant(exact.log_z, 12)]),
            row(["mean energy", &significant(exact.mean_energy, 12)]),
            row(["ground energy", &significant(exact.ground_energy, 12)]),
            row(["degeneracy", &degeneracy_text(exact.degeneracy)]),
        ];
        if graph.units() <= MAX_SHOWN {
            lines.push(row(["ground state", &state_text(graph, exact.ground_state.iter().copied())]));
        }
        lines.extend(
            Objective::at_energy(graph, model.patterns().is_some(), exact.ground_energy)
                .map(|(objective, value)| row([&format!("its {}", objective.name()), &significant(value, 12)])),
        );
        lines.extend(measures::lines(graph, &exact.measures, |&mean| {
            mean.map_or("-".into(), |mean| significant(mean, 12))
        }));
        let shown = exact.marginals.iter().take(if graph.slots() <= MAX_SHOWN { MAX_SHOWN } else { 10 });
        let means = shown.clone().enumerate().map(|(slot, &mean)| row([&slot_name(graph, slot), &fixed(mean, 6)]));
        let aligns = [Align::Left, Align::Right];
        let more = (shown.len() < graph.slots()).then(|| {
            Body::note(format!(
                "... and {} more; --json has them all, and a ground state",
                grouped(graph.slots() - shown.len())
            ))
        });
        let state = |state: &ListedState| {
            row([&state_text(graph, state.values.iter().copied()), &number(state.energy), &fixed(state.probability, 6)])
        };
        let states = (!listed.is_empty()).then(|| {
            Body::blank_line() + Body::table(&aligns, row(["state", "energy", "probability"]), listed.iter().map(state))
        });
        let means = Body::table(&aligns, row(["unit", "mean"]), means);
        [Body::facts(lines), Body::blank_line(), means].into_iter().chain(more).chain(states).collect()
    }

    fn findings(&self) -> Vec<Finding> {
        let Exact { log_z, mean_energy, ground_energy, measures, .. } = &self.exact;
        let figures = [("log Z", log_z), ("mean energy", mean_energy), ("ground energy", ground_energy)];
        let measured = measures::findings(self.model.graph(), measures, |mean| mean.map_or("-".into(), number));
        figures.into_iter().map(|(label, &value)| Finding::new(label, number(value))).chain(measured).collect()
    }

    fn record(&self) -> Record {
        let exact = &self.exact;
        let method = match self.solver {
            Some(Solver::Elimination(_)) => "elimination",
            Some(Solver::Layers(_)) if !self.summed_layers().is_empty() => "layers",
            Some(Solver::Layers(_) | Solver::Enumeration) | None => "enumeration",
        };
        let values = |state: &[f64]| state.iter().copied().map(unit_value).collect::<Vec<_>>();
        let entry = |state: &ListedState| {
            record! {"state": values(&state.values), "energy": state.energy, "probability": state.probability}
        };
        let states: Vec<Record> = exact.listed.iter().map(entry).collect();
        record! {
            "method": method,
            "temperature": exact.temperature,
            "log_z": exact.log_z,
            "mean_energy": exact.mean_energy,
            "marginals": exact.marginals,
            "ground_energy": exact.ground_energy,
            "ground_state": values(&exact.ground_state),
            "degeneracy": unit_value(exact.degeneracy.value()),
            "log_degeneracy": exact.degeneracy.ln(),
        }
        .and(exact.feasible_states.map(|count| record! {"feasible_states": count}))
        .and(measures::record(self.model.graph(), &exact.measures, |means| record! {"mean": means.each(|&mean| mean)}))
        .and((!states.is_empty()).then(|| record! {"states": states}))
    }

    fn metrics(&self) -> Vec<Metric> {
        let measures =
            self.exact.measures.iter().map(|mean| Estimate { mean: mean.unwrap_or(f64::NAN), stderr: f64::NAN });
        let metrics = [
            Metric::without_error("log Z", self.exact.log_z),
            Metric::without_error("mean energy", self.exact.mean_energy),
            Metric::without_error("ground energy", self.exact.ground_energy),
        ];
        metrics.into_iter().chain(measures::metrics(self.model.graph(), &measures.collect::<Vec<_>>())).collect()
    }

    fn columns(&self) -> Vec<(String, f64)> {
        measures::columns(self.model.graph(), &self.exact.measures, "mean", |mean| mean.unwrap_or(f64::NAN))
    }

    fn warnings(&self) -> Vec<String> {
        let measures = measures::by_measure(self.model.graph(), &self.exact.measures);
        let warning = |MeasureResults { measure, items, .. }: MeasureResults<Option<f64>>| {
            let cause = match items.iter().find(|mean| mean.is_none_or(|mean| !mean.is_finite()))? {
                None => "the states are too many to list for it; `ebmc simulate` estimates it",
                Some(_) => "it is not finite in some state; look for a division by 0, or a `ln` or `sqrt`",
            };
            Some(format!("`{}` has no mean: {cause}", measure.name))
        };
        measures.filter_map(warning).chain(self.sampling_warnings.iter().cloned()).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        self.frequencies.iter().map(|found| frequencies::bars(self.model.graph(), found)).collect()
    }
}

fn degeneracy_text(count: Count) -> String {
    let Some(count) = count.exact() else {
        // A mantissa that would round to 10 takes the next exponent: log10(10 / 9.999995) = 2.2e-7.
        let (log10, offset) = (count.ln() / std::f64::consts::LN_10, 2.2e-7);
        let exponent = (log10 + offset).floor();
        return format!("about {}e{exponent} ground states", significant(10f64.powf(log10 - exponent).max(1.0), 6));
    };
    counted(count, "ground state")
}
