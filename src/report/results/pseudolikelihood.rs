//! The result of `learn pseudolikelihood`.

use ebmc_algorithms::learn::Fitted;
use ebmc_core::graph::Pseudolikelihood;
use ebmc_core::model::Model;
use ebmc_core::wording::{counted, significant};

use super::coefficients::Coefficients;
use super::{Report, infinite};
use crate::report::body::Body;
use crate::report::figures::plot::{self, Mark, PlotSeries};
use crate::report::figures::{Figure, network, weights};
use crate::report::quantities::Quantities;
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
    fn coefficients(&self) -> Coefficients<'_> {
        Coefficients { model: self.model, stderrs: &[] }
    }

    fn iterations(&self) -> usize {
        self.fitted.curve.len() - 1
    }

    fn mean(&self) -> f64 {
        self.fitted.curve[self.iterations()]
    }

    fn nonzero_weights(&self) -> usize {
        let parameters = self.model.parameters();
        let mut count = parameters.declared.iter().filter(|&&weight| weight != 0.0).count();
        parameters.weights().for_each_edge(|_, _, weight| count += usize::from(weight != 0.0));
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

    fn quantities(&self) -> Quantities {
        let mut all = Quantities::default();
        all.fields(rows_record(&self.settings.data));
        all.field("l2", self.settings.l2);
        all.field("l1", self.settings.l1);
        all.field("iterations", self.iterations());
        all.field("converged", self.fitted.is_converged);
        all.number("mean pseudo-likelihood", self.mean())
            .unit("nats")
            .decimals(3)
            .key("pseudolikelihood")
            .scanned_as("pseudo-likelihood")
            .headline();
        all.count("weights that are not 0", self.nonzero_weights())
            .listed_if(self.settings.l1 > 0.0)
            .key("nonzero_weights");
        self.coefficients().declare(&mut all);
        all
    }

    fn body(&self) -> Body {
        self.quantities().to_table() + weight_table(self.model) + self.coefficients().table()
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.fitted.is_converged {
            let iterations = counted(self.iterations(), "iteration");
            warnings.push(format!("it stopped after {iterations} without converging; raise `l2`"));
        }
        let Pseudolikelihood { l1, l2, .. } = *self.settings;
        let penalty = if l1 > 0.0 && l2 == 0.0 { "l1" } else { "l2" };
        warnings.extend(infinite::warnings(self.model.graph(), &self.fitted.infinite, penalty, l1 + l2 > 0.0));
        warnings
    }

    fn figures(&self) -> Vec<Figure> {
        let points = self.fitted.curve.iter().zip(0..).map(|(&mean, iteration)| (f64::from(iteration), mean));
        let curve = plot::draw(
            ["iteration", "nats for each row"],
            &[PlotSeries::new("pseudo-likelihood", Mark::Line, points)],
            None,
        );
        let curve = curve.map(|svg| Figure::new("curve.svg", "The learning curve.", svg));
        curve
            .into_iter()
            .chain(network::figure(self.model))
            .chain(weights::matrix(self.model))
            .chain(self.coefficients().figures())
            .collect()
    }
}
