//! The result of `learn pseudolikelihood`.

use ebmc_algorithms::learn::Fitted;
use ebmc_core::graph::Pseudolikelihood;
use ebmc_core::model::Model;
use ebmc_core::wording::{counted, fixed, grouped, significant};

use super::{Finding, Metric, Report, infinite};
use crate::report::body::Body;
use crate::report::figures::plot::{self, Mark, Series};
use crate::report::figures::{Figure, weights};
use crate::report::grid::row;
use crate::report::record::{Record, record};
use crate::report::text::{rows_record, rows_text, weight_table};

pub struct PseudolikelihoodReport<'r> {
    pub model: &'r Model,
    pub settings: &'r Pseudolikelihood,
    pub fitted: &'r Fitted,
    pub seconds: f64,
}

/// The settings, with their defaults worked out.
pub fn settings(Pseudolikelihood { data, l2, l1 }: &Pseudolikelihood) -> String {
    format!("{}, l2 = {}, l1 = {}", rows_text(data), significant(*l2, 3), significant(*l1, 3))
}

impl PseudolikelihoodReport<'_> {
    fn iterations(&self) -> usize {
        self.fitted.curve.len() - 1
    }

    fn mean(&self) -> f64 {
        self.fitted.curve[self.iterations()]
    }

    fn nonzero_weights(&self) -> usize {
        let mut count = 0;
        self.model
            .pairs()
            .into_iter()
            .for_each(|model| model.for_each_edge(|_, _, weight| count += usize::from(weight != 0.0)));
        count
    }
}

impl Report for PseudolikelihoodReport<'_> {
    fn title(&self) -> String {
        format!(
            "{}, {}, {} s",
            settings(self.settings),
            counted(self.iterations(), "iteration"),
            significant(self.seconds, 2)
        )
    }

    fn body(&self) -> Body {
        let mean = row(["mean pseudo-likelihood, in nats", &fixed(self.mean(), 3)]);
        let nonzero =
            (self.settings.l1 > 0.0).then(|| row(["weights that are not 0", &grouped(self.nonzero_weights())]));
        Body::facts([mean].into_iter().chain(nonzero)) + weight_table(self.model)
    }

    fn findings(&self) -> Vec<Finding> {
        vec![Finding::new("mean pseudo-likelihood, in nats", fixed(self.mean(), 3))]
    }

    fn record(&self) -> Record {
        rows_record(&self.settings.data).and(record! {
            "l2": self.settings.l2,
            "l1": self.settings.l1,
            "iterations": self.iterations(),
            "converged": self.fitted.is_converged,
            "pseudolikelihood": self.mean(),
            "nonzero_weights": self.nonzero_weights(),
        })
    }

    fn metrics(&self) -> Vec<Metric> {
        vec![Metric::without_error("pseudo-likelihood", self.mean())]
    }

    fn warnings(&self) -> Vec<String> {
        let warning =
            || format!("it stopped after {} without converging; raise `l2`", counted(self.iterations(), "iteration"));
        let Pseudolikelihood { l1, l2, .. } = *self.settings;
        let penalty = if l1 > 0.0 && l2 == 0.0 { "l1" } else { "l2" };
        let infinite = infinite::warnings(self.model.graph(), &self.fitted.infinite, penalty, l1 + l2 > 0.0);
        (!self.fitted.is_converged).then(warning).into_iter().chain(infinite).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        let points = self.fitted.curve.iter().zip(0..).map(|(&mean, iteration)| (f64::from(iteration), mean));
        let curve = plot::draw(
            ["iteration", "nats for each row"],
            &[Series::new("pseudo-likelihood", Mark::Line, points)],
            None,
        );
        let curve = curve.map(|svg| Figure::new("curve.svg", "The learning curve.", svg));
        curve.into_iter().chain(weights::matrix(self.model)).collect()
    }
}
