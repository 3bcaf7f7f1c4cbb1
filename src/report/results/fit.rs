//! The result of `learn fit`.

use ebmc_algorithms::learn::{Ascended, Estimated, FitMethod, Verdict};
use ebmc_core::graph::Fit;
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, fixed, grouped, significant};

use super::Report;
use super::coefficients::{Coefficients, parameter_names};
use super::curve::LearningCurve;
use super::infinite;
use super::training::TrainingReport;
use crate::report::body::Body;
use crate::report::figures::plot::{self, Mark, PlotSeries};
use crate::report::figures::{Figure, network, weights};
use crate::report::quantities::Quantities;
use crate::report::record::record;
use crate::report::text::{rows_record, rows_text, weight_table, with_error};

const MAX_NAMED: usize = 4;

pub struct FitReport<'r> {
    pub model: &'r Model,
    pub fit: &'r Fit,
    pub estimated: &'r Estimated,
    pub seconds: f64,
}

/// What is known of the method before the step runs.
pub fn settings(fit: &Fit) -> String {
    if fit.is_by_newton {
        return format!(
            "{}, by Newton's method, on exact sums if the states can be listed",
            rows_text(&fit.training.data)
        );
    }
    let validation = fit.training.validation.as_ref().map(|rows| format!(", validated on {}", grouped(rows.count)));
    format!("{}{}, by gradient", rows_text(&fit.training.data), validation.unwrap_or_default())
}

impl FitReport<'_> {
    fn by_gradient(&self) -> Option<(&Ascended, LearningCurve<'_>)> {
        let FitMethod::Gradient(ascended) = &self.estimated.method else { return None };
        Some((ascended, LearningCurve { training: &self.fit.training, trained: &ascended.trained }))
    }

    fn coefficients(&self) -> Coefficients<'_> {
        Coefficients { model: self.model, stderrs: &self.estimated.stderrs }
    }

    /// The n of the BIC: the rows or, as is usual for networks, their pairs.
    fn observations(&self) -> f64 {
        let graph = self.model.graph();
        let networks = graph.visible_layers().into_iter().filter(|&layer| graph.layers[layer].pairs.is_some());
        let pairs: usize = networks.map(|layer| graph.layers[layer].size()).sum();
        self.fit.training.data.effective_rows() * pairs.max(1) as f64
    }

    /// "`a`, `b` and 3 more"
    fn named(&self, parameters: &[usize]) -> String {
        let mut names = parameter_names(self.model, &parameters[..parameters.len().min(MAX_NAMED)]);
        if parameters.len() > MAX_NAMED {
            names.push(format!("{} more", grouped(parameters.len() - MAX_NAMED)));
        }
        let last = names.pop().unwrap_or_default();
        if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
    }

    /// The held parameters that have some effect, or those that have none.
    fn held(&self, has_effect: bool) -> Vec<usize> {
        let held = self.estimated.held.iter().filter(|held| held.on.is_empty() != has_effect);
        let mut parameters: Vec<usize> = held.map(|held| held.parameter).collect();
        parameters.sort_unstable();
        parameters
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let [idle, redundant] = [false, true].map(|has_effect| self.held(has_effect));
        if !redundant.is_empty() {
            let mut others: Vec<usize> = self.estimated.held.iter().flat_map(|held| &held.on).copied().collect();
            others.sort_unstable();
            others.dedup();
            let is = if redundant.len() == 1 { "it is" } else { "they are" };
            let values = self.model.parameters().to_vector();
            let at = if redundant.iter().all(|&index| values[index] == 0.0) { "at 0" } else { "fixed" };
            notes.push(format!(
                "the likelihood cannot tell {} apart from {}, so {is} held {at}, and the others are relative to that",
                self.named(&redundant),
                self.named(&others)
            ));
        }
        if !idle.is_empty() {
            notes.push(format!("the likelihood does not depend on {}", self.named(&idle)));
        }
        notes
    }
}

impl Report for FitReport<'_> {
    fn title(&self) -> String {
        let method = match self.estimated.method {
            FitMethod::Newton => "Newton's method on exact sums",
            FitMethod::MonteCarlo => "Monte Carlo",
            FitMethod::Gradient(_) => return format!("{}, {} s", settings(self.fit), significant(self.seconds, 2)),
        };
        let steps = counted(self.estimated.curve.len().saturating_sub(1), "step");
        format!("{}, by {method}, {steps}, {} s", rows_text(&self.fit.training.data), significant(self.seconds, 2))
    }

    fn quantities(&self) -> Quantities {
        let Estimated { method, verdict, curve, log_likelihood, held, infinite, .. } = self.estimated;
        let mut all = Quantities::default();
        let name = match method {
            FitMethod::Newton => "newton",
            FitMethod::MonteCarlo => "monte_carlo",
            FitMethod::Gradient(_) => "gradient",
        };
        all.field("method", name);
        all.field("converged", *verdict == Verdict::Converged);
        all.field("degenerate", matches!(verdict, Verdict::Degenerate | Verdict::Metastable));
        let text = log_likelihood.map(|found| with_error(found).unwrap_or_else(|| fixed(found.mean, 4)));
        all.estimate("log-likelihood", *log_likelihood)
            .text(text.unwrap_or_default())
            .keys("log_likelihood", "log_likelihood_stderr")
            .scanned()
            .headline();
        let free = self.model.graph().parameter_count() - held.len() as f64;
        for (label, key, penalty) in [("AIC", "aic", 2.0), ("BIC", "bic", self.observations().ln())] {
            let criterion = log_likelihood
                .map(|found| Estimate { mean: penalty * free - 2.0 * found.mean, stderr: 2.0 * found.stderr });
            let text = criterion.map(|found| with_error(found).unwrap_or_else(|| fixed(found.mean, 2)));
            all.estimate(label, criterion).text(text.unwrap_or_default()).keys(key, &format!("{key}_stderr")).scanned();
        }
        all.fields(rows_record(&self.fit.training.data));
        all.field("weights", record! {});
        self.coefficients().declare(&mut all);
        if let Some((ascended, curve)) = self.by_gradient() {
            curve.declare_points(&mut all);
            all.field("kept_round", ascended.kept + 1);
            all.field("penalty", ascended.penalty);
            all.findings(curve.findings_at(ascended.trained.curve[ascended.kept]));
            return all;
        }
        let key = if log_likelihood.is_some() { "log_likelihood" } else { "gain" };
        all.field(
            "curve",
            Vec::from_iter(curve.iter().zip(0..).map(|(value, step)| record! {"step": step}.with(key, value))),
        );
        let plain = |parameters: &[usize]| {
            Vec::from_iter(parameter_names(self.model, parameters).iter().map(|it| it.replace('`', "")))
        };
        all.field("held", plain(&[self.held(true), self.held(false)].concat()));
        all.field("infinite", plain(infinite));
        all
    }

    fn body(&self) -> Body {
        let Some((&Ascended { ref trained, kept, penalty }, curve)) = self.by_gradient() else {
            let notes = self.notes().into_iter().map(Body::note);
            return self.quantities().to_table() + self.coefficients().table() + notes.collect();
        };
        let mut notes = Vec::new();
        if kept + 1 < trained.curve.len() {
            notes.push(format!("kept the weights of epoch {}", trained.curve[kept].epoch));
        }
        if penalty > 0.0 {
            let size = if self.model.graph().has_formulas_beyond_biases() { "Σ w²/2" } else { "Σ |w|" };
            notes.push(format!("the validation rows chose a penalty of {} {size}", significant(penalty, 2)));
        }
        let notes: Body = notes.into_iter().map(Body::note).collect();
        curve.table("") + notes + self.quantities().to_table() + weight_table(self.model) + self.coefficients().table()
    }

    fn warnings(&self) -> Vec<String> {
        if let Some((ascended, _)) = self.by_gradient() {
            let is_penalised = self.fit.training.validation.is_some();
            let mut warnings =
                infinite::warnings(self.model.graph(), &ascended.trained.infinite, "validate", is_penalised);
            if ascended.trained.curve[ascended.kept].score().is_none() {
                warnings.push("no quick score suits this model, so nothing shows whether it has converged".into());
            } else if self.estimated.verdict != Verdict::Converged {
                warnings.push(
                    "the score was still changing when it stopped; more `seconds` may fit the rows better".into(),
                );
            }
            return warnings;
        }
        let remedy = "a term that grows without limit, such as a count of triangles, is the usual cause, and one that \
                      levels off the usual cure";
        let mut warnings = Vec::from_iter(match self.estimated.verdict {
            Verdict::Converged => None,
            Verdict::Unfinished => {
                Some("it stopped without converging, so these weights are not estimates; give it more `seconds`".into())
            }
            Verdict::Unmixed => Some(
                "the chains have not mixed, so these weights are not estimates; more `seconds` may help, unless the rows \
                 fall into groups that no single change leads between"
                    .into(),
            ),
            Verdict::Degenerate => Some(format!(
                "the model is degenerate: before its samples become like the rows, they leave for states far from them. \
                 These weights are not estimates; {remedy}"
            )),
            Verdict::Metastable => Some(format!(
                "the model is degenerate: these weights give samples like the rows only until they find the state with \
                 every unit on, or off, which is far more probable. They are not estimates; {remedy}"
            )),
        });
        if !self.estimated.infinite.is_empty() {
            warnings.push(format!(
                "there is no finite estimate of {}: the further from 0, the better the rows are fitted, as when they \
                 never have some value. What is given there is only large enough; add rows, or tie such weights to others",
                self.named(&self.estimated.infinite)
            ));
        }
        warnings
    }

    fn figures(&self) -> Vec<Figure> {
        if let Some((ascended, _)) = self.by_gradient() {
            let Self { model, seconds, .. } = *self;
            return TrainingReport { model, training: &self.fit.training, trained: &ascended.trained, seconds }
                .figures();
        }
        let title = if self.estimated.log_likelihood.is_some() { "log-likelihood" } else { "gain in log-likelihood" };
        let points = self.estimated.curve.iter().zip(0..).map(|(&value, step)| (f64::from(step), value));
        let curve = plot::draw(["step", "nats"], &[PlotSeries::new(title, Mark::Line, points)], None);
        let curve = curve.map(|svg| Figure::new("curve.svg", "The learning curve.", svg));
        curve
            .into_iter()
            .chain(self.coefficients().figures())
            .chain(network::figure(self.model))
            .chain(weights::matrix(self.model))
            .collect()
    }
}
