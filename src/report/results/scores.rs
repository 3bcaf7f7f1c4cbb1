//! The result of `evaluate likelihood`, `energy`, `features` or `accuracy`.

use ebmc_algorithms::learn::evaluate::{AisEstimate, Confusion, PartitionFunction, Predictor, Scores};
use ebmc_core::graph::{Evaluation, Graph, Method, Role, Score};
use ebmc_core::model::Learned;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, fixed, grouped, significant};

use super::{Finding, Metric, Report};
use crate::report::array::{Array, Elements};
use crate::report::body::Body;
use crate::report::figures::{Figure, confusion, plot};
use crate::report::grid::{Align, row};
use crate::report::record::{Record, record};
use crate::report::text::{class_name, estimate_text, rows_record, rows_text};

/// The most classes whose confusion matrix is printed.
const MAX_CLASSES_PRINTED: usize = 20;

/// A score is below its baseline if it falls short by this many standard errors, and by enough to show in the text.
const SHORTFALL_ERRORS: f64 = 2.0;
const MIN_SHORTFALL: f64 = 0.001;

/// AIS and reverse AIS are far apart if they differ by this fraction of log p, and by this many nats.
const MAX_RELATIVE_GAP: f64 = 0.01;
const MIN_GAP: f64 = 0.1;

pub struct ScoresReport<'r> {
    pub graph: &'r Graph,
    pub learned: &'r Learned,
    pub has_learned_weights: bool,
    pub evaluation: &'r Evaluation,
    pub scores: &'r Scores,
}

pub fn method_name(method: Method) -> &'static str {
    if method == Method::Exact { "exact" } else { "ais" }
}

impl ScoresReport<'_> {
    fn ais(&self) -> Option<AisEstimate> {
        self.scores.partition_function.as_ref()?.ais
    }

    fn log_z(&self) -> Option<Estimate> {
        let mean = self.scores.partition_function.as_ref()?.log_z;
        Some(Estimate { mean, stderr: self.ais().map_or(0.0, |ais| ais.log_z.stderr) })
    }

    /// Its error combines that of sampling the rows with that of log Z. A mean of features has none.
    fn mean(&self) -> Estimate {
        let Estimate { mean, stderr } = self.scores.mean;
        let stderr = stderr.hypot(self.log_z().map_or(0.0, |log_z| log_z.stderr));
        Estimate { mean, stderr: if self.evaluation.score == Score::Features { f64::NAN } else { stderr } }
    }

    /// The mean log p by reverse AIS.
    fn conservative(&self) -> Option<Estimate> {
        let (gap, rows) = (self.scores.partition_function.as_ref()?.reverse_gap?, self.scores.mean);
        Some(Estimate { mean: rows.mean - gap.mean, stderr: rows.stderr.hypot(gap.stderr) })
    }

    fn bracket_warning(&self) -> Option<String> {
        let gap = self.scores.partition_function.as_ref()?.reverse_gap?;
        let allowed = (MAX_RELATIVE_GAP * self.scores.mean.mean.abs()).max(MIN_GAP);
        // One row has no spread to give an error.
        let stderr = if gap.stderr.is_nan() { 0.0 } else { gap.stderr };
        if gap.mean.abs() - SHORTFALL_ERRORS * stderr <= allowed || gap.mean.is_nan() {
            return None;
        }
        let meaning = if gap.mean > 0.0 {
            "and the likelihood may be anywhere between them"
        } else {
            "and the conservative one is the higher, so they bracket nothing, as happens if the rows lie in a mode that \
             the chains do not leave"
        };
        Some(format!("AIS and reverse AIS are {} nats apart, {meaning}; raise `steps`", significant(gap.mean.abs(), 2)))
    }

    fn mean_title(&self) -> String {
        let given = if self.graph.is_conditional() { " given the inputs" } else { "" };
        match (self.evaluation.score, self.evaluation.is_variational) {
            (Score::Likelihood(_), false) => format!("mean log p{given}, in nats"),
            (Score::Likelihood(_), true) => format!("variational lower bound on mean log p{given}, in nats"),
            (Score::Energy, _) if self.graph.hidden_layers().is_empty() => "mean energy".into(),
            (Score::Energy, false) => "mean free energy".into(),
            (Score::Energy, true) => "variational upper bound on mean free energy".into(),
            (Score::Features, false) => "mean of the hidden units".into(),
            (Score::Features, true) => "mean of the hidden units, by mean field".into(),
            (Score::Accuracy, _) => "accuracy".into(),
        }
    }

    fn percentage(&self) -> String {
        let Estimate { mean, stderr } = self.scores.mean;
        format!("{:.2}%", 100.0 * mean)
            + &if stderr > 0.0 { format!(" ± {:.2}%", 100.0 * stderr) } else { String::new() }
    }

    fn accuracy_body(&self, Confusion { predictor, counts }: &Confusion) -> Body {
        let classes = 0..counts.len();
        let right: usize = classes.clone().map(|class| counts[class][class]).sum();
        let wrong = counts.iter().flatten().sum::<usize>() - right;
        let predictor = match predictor {
            Predictor::Classifier => "the classifier",
            Predictor::Exact => "p(label given the rest)",
            Predictor::MeanField => "p(label given the rest), by mean field",
        };
        let caveat = if self.evaluation.data.weights.is_some() { " if each row counts once" } else { "" };
        let accuracy = format!("{}, with {} wrong{caveat}", self.percentage(), grouped(wrong));
        let facts = Body::facts([row([&self.mean_title(), &accuracy]), row(["predicted by", predictor])]);
        if counts.len() > MAX_CLASSES_PRINTED {
            return facts;
        }
        let names = classes.map(|class| class_name(self.graph, class));
        let titles = ["true \\ predicted".into()].into_iter().chain(names.clone());
        let cell = |&count: &usize| if count == 0 { ".".into() } else { count.to_string() };
        let lines = names.zip(counts).map(|(name, counts)| [name].into_iter().chain(counts.iter().map(cell)).collect());
        facts + Body::blank_line() + Body::table(&[Align::Right], titles.collect(), lines)
    }

    fn accuracy_record(&self, Confusion { predictor, counts }: &Confusion) -> Record {
        let method = match predictor {
            Predictor::Classifier => "classifier",
            Predictor::Exact => "exact",
            Predictor::MeanField => "mean_field",
        };
        let label = |class: usize| self.graph.labels.get(class).cloned().unwrap_or(class.to_string());
        let labels: Vec<String> = (0..counts.len()).map(label).collect();
        record! {"accuracy": self.scores.mean.mean, "method": method, "labels": labels, "confusion": counts}
    }

    fn likelihood_record(&self) -> Option<Record> {
        let Score::Likelihood(method) = self.evaluation.score else { return None };
        let ais = |ais: AisEstimate| record! {"chains": ais.chains, "steps": ais.steps, "effective_chains": ais.effective_chains};
        let conservative =
            |estimate: Estimate| record! {"conservative": estimate.mean, "conservative_stderr": estimate.stderr};
        Some(
            record! {
                "method": method_name(method),
                "log_z": self.log_z()?.mean,
                "log_z_stderr": self.log_z()?.stderr,
                "baseline": self.scores.partition_function.as_ref()?.baseline,
                "ais": self.ais().map(ais),
            }
            .and(self.conservative().map(conservative)),
        )
    }

    fn collapse_warning(&self) -> Option<String> {
        let AisEstimate { chains, effective_chains, .. } = self.ais().filter(|ais| ais.has_collapsed())?;
        let remedy = if effective_chains > 0.5 * chains as f64 { "chains" } else { "steps" };
        Some(format!(
            "the importance weights have collapsed onto {} of {chains} chains, so the likelihood may be too high by more than its error; raise `{remedy}`",
            significant(effective_chains, 2)
        ))
    }

    /// For a trained model that does worse than independent units.
    fn likelihood_warning(&self) -> Option<String> {
        let partition_function = self.scores.partition_function.as_ref().filter(|_| self.has_learned_weights)?;
        let shortfall = partition_function.baseline - self.scores.mean.mean;
        // A base rate that is fitted to the scored rows flatters the baseline by about 1 / rows, as in AIC.
        let layers = self.graph.layers.iter().zip(&self.learned.base_rates);
        let fitted = layers.filter(|(layer, rates)| layer.role == Role::Visible && rates.is_none());
        let optimism =
            fitted.map(|(layer, _)| layer.width() as f64).sum::<f64>() / self.evaluation.data.effective_rows();
        let stderr = partition_function.gain_stderr.hypot(self.log_z()?.stderr);
        let nats = significant(shortfall, 2);
        is_significant(shortfall - optimism, stderr).then(|| match self.evaluation.is_variational {
            true => format!(
                "the bound is {nats} nats below independent units, so it does not show that the model beats them; the bound may be loose, or the model overfitted"
            ),
            false => format!(
                "the model scores {nats} nats below independent units on these rows; if it does better on its training rows, it has overfitted: use fewer `epochs` or more `weight_decay`"
            ),
        })
    }

    /// For a trained model that does worse than always naming the commonest label.
    fn accuracy_warning(&self) -> Option<String> {
        let Confusion { predictor, counts } =
            self.scores.confusion.as_ref().filter(|_| self.evaluation.data.weights.is_none())?;
        let is_trained = self.has_learned_weights || *predictor == Predictor::Classifier;
        let rows = self.evaluation.data.count as f64;
        let commonest = counts.iter().map(|counts| counts.iter().sum::<usize>()).max()? as f64 / rows;
        let stderr = self.scores.mean.stderr.hypot((commonest * (1.0 - commonest) / rows).sqrt());
        (is_trained && is_significant(commonest - self.scores.mean.mean, stderr)).then(|| {
            format!(
                "always naming the commonest label would score {:.2}%; check that these rows are labelled as the training rows were",
                100.0 * commonest
            )
        })
    }
}

/// False if the standard error is unknown.
fn is_significant(shortfall: f64, stderr: f64) -> bool {
    shortfall > SHORTFALL_ERRORS * stderr && shortfall > MIN_SHORTFALL
}

impl Report for ScoresReport<'_> {
    fn title(&self) -> String {
        rows_text(&self.evaluation.data)
    }

    fn body(&self) -> Body {
        if let Some(confusion) = &self.scores.confusion {
            return self.accuracy_body(confusion);
        }
        let mut lines = vec![row([&self.mean_title(), &estimate_text(self.mean())])];
        if let Some(PartitionFunction { log_z, baseline, .. }) = self.scores.partition_function {
            let log_z = self.ais().map_or(format!("{}, exact", significant(log_z, 10)), |ais| {
                let (chains, steps) = (counted(ais.chains, "chain"), counted(ais.steps, "step"));
                format!("{}, by AIS with {chains} x {steps}", estimate_text(ais.log_z))
            });
            let conservative = self.conservative().filter(|_| self.ais().is_some());
            lines.extend(conservative.map(|estimate| row(["conservative, by reverse AIS", &estimate_text(estimate)])));
            lines.push(row(["independent units", &fixed(baseline, 3)]));
            lines.push(row([if self.graph.is_conditional() { "mean log Z" } else { "log Z" }, &log_z]));
        }
        Body::facts(lines)
    }

    fn findings(&self) -> Vec<Finding> {
        let mean = if self.scores.confusion.is_some() { self.percentage() } else { estimate_text(self.mean()) };
        let baseline = self
            .scores
            .partition_function
            .as_ref()
            .map(|found| Finding::new("independent units", fixed(found.baseline, 3)));
        [Finding::new(self.mean_title(), mean)].into_iter().chain(baseline).collect()
    }

    fn record(&self) -> Record {
        let record =
            rows_record(&self.evaluation.data).and(record! {"mean": self.mean().mean, "stderr": self.mean().stderr});
        match &self.scores.confusion {
            Some(confusion) => record.and(self.accuracy_record(confusion)),
            None => record.with("bound", self.evaluation.is_variational).and(self.likelihood_record()),
        }
    }

    fn metrics(&self) -> Vec<Metric> {
        let title = if self.evaluation.score == Score::Accuracy { "accuracy" } else { "mean" };
        vec![
            Metric::new(title, self.mean()),
            Metric::new("conservative", self.conservative()),
            Metric::new("log Z", self.log_z()),
        ]
    }

    fn warnings(&self) -> Vec<String> {
        let infeasible =
            self.scores.values.iter().filter(|value| value.is_infinite() && self.graph.formulas.has_constraints());
        let infeasible = Some(infeasible.count()).filter(|&count| count > 0).map(|count| {
            format!(
                "a constraint is broken in {}, so the probability there is 0 and the energy is inf",
                counted(count, "row")
            )
        });
        [
            self.collapse_warning(),
            self.bracket_warning(),
            self.likelihood_warning(),
            self.accuracy_warning(),
            infeasible,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn arrays(&self) -> Vec<Array<'_>> {
        let (rows, values) = (self.evaluation.data.count, self.scores.values.iter().copied());
        vec![match self.evaluation.score {
            Score::Likelihood(_) | Score::Energy => Array::of_f64("values", &[rows], values),
            Score::Features => Array::of_f64("values", &[rows, values.len() / rows], values),
            Score::Accuracy => Array::new("values", &[rows], Elements::I32(Box::new(values.map(|class| class as i32)))),
        }]
    }

    fn figures(&self) -> Vec<Figure> {
        let title = match self.evaluation.score {
            Score::Likelihood(_) => "log p of a row, in nats",
            Score::Energy if self.graph.hidden_layers().is_empty() => "energy of a row",
            Score::Energy => "free energy of a row",
            Score::Features => "mean of a hidden unit, given a row",
            Score::Accuracy => {
                let svg = self.scores.confusion.iter().filter_map(|found| confusion::matrix(self.graph, &found.counts));
                let caption = "How the rows of each label were classified.";
                return svg.map(|svg| Figure::new("confusion.svg", caption, svg)).collect();
            }
        };
        let svg = plot::histogram([title, "share"], self.scores.values.iter().copied().take(1_000_000));
        Vec::from_iter(svg.map(|svg| Figure::new("histogram.svg", "How the values are spread.", svg)))
    }
}
