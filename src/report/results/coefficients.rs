//! The declared weights that a `learn` step leaves, as a table of coefficients and as JSON.

use ebmc_core::graph::{Fit, Graph};
use ebmc_core::model::{Model, Parameters};
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{grouped, significant};
use serde_json::{Value, json};

use crate::report::body::{Align, Body};
use crate::report::figures::{Figure, declared};
use crate::report::quantities::Quantities;
use crate::report::record::{JsonRecord, record};
use crate::report::text::{round_to_error, slot_name, with_error};
use crate::run::weights::NamedWeights;

/// A weight with more numbers gets one line, which gives their range.
const MAX_NUMBERS_PRINTED: usize = 24;
const MAX_BUILT_IN_PRINTED: usize = 55;
const MAX_HEADLINES: usize = 6;

#[derive(Clone, Copy)]
pub struct Coefficients<'r> {
    pub model: &'r Model,
    /// One for each number in the vector of parameters, or none. The built-in terms are shown only if there are some.
    pub stderrs: &'r [f64],
}

/// "W[2, 0]", "the weight of x[0] and x[1]" or "the bias of x[0]", for each of some numbers in the vector of parameters.
pub fn parameter_names(model: &Model, parameters: &[usize]) -> Vec<String> {
    let graph = model.graph();
    let edges = model.parameters().weights().edges();
    let biases: Vec<usize> = Parameters::learned_biases(graph).collect();
    let name = |&parameter: &usize| match parameter.checked_sub(graph.declared_count()) {
        None => format!("`{}`", graph.declared_at(parameter).name_of(parameter)),
        Some(edge) if edge < edges.len() => {
            let [i, j] = edges[edge].map(|slot| slot_name(graph, slot as usize));
            format!("the weight of {i} and {j}")
        }
        Some(bias) => format!("the bias of {}", slot_name(graph, biases[bias - edges.len()])),
    };
    parameters.iter().map(name).collect()
}

impl Coefficients<'_> {
    fn graph(&self) -> &Graph {
        self.model.graph()
    }

    fn stderr(&self, parameter: usize) -> f64 {
        self.stderrs.get(parameter).copied().unwrap_or(f64::NAN)
    }

    pub fn declare(&self, all: &mut Quantities) {
        let graph = self.graph();
        if graph.declared.is_empty() && self.stderrs.is_empty() {
            return;
        }
        all.field("weights", self.record());
        for weight in graph.declared.iter().filter(|weight| weight.size() == 1).take(MAX_HEADLINES) {
            let mean = self.model.parameters().declared[weight.first];
            let text = with_error(Estimate { mean, stderr: self.stderr(weight.first) });
            all.line(&weight.name, text.unwrap_or_else(|| significant(mean, 4))).unlisted().headline();
        }
    }

    /// Each array has the name and the shape that it has in the file of weights.
    pub fn record(&self) -> JsonRecord {
        let graph = self.graph();
        let mut names: Vec<String> = graph.declared.iter().map(|weight| weight.name.clone()).collect();
        let mut errors = None;
        if !self.stderrs.is_empty() && graph.parameter_count() <= Fit::MAX_PARAMETERS {
            names.extend(Parameters::tensors(graph).into_iter().map(|tensor| tensor.name));
            let biased = graph.modelled_layers().into_iter().filter(|&layer| graph.has_bias(layer));
            names.extend(biased.map(|layer| format!("{}.bias", graph.layers[layer].name)));
            let mut model = self.model.clone();
            model.parameters_mut().set_vector(&self.stderrs.to_vec().into());
            errors = Some(NamedWeights::of(&model).tensors);
        }
        let values = NamedWeights::of(self.model).tensors;
        let entry = |name: &String| {
            let value = record! {"value": nested(&values[name].shape, &values[name].values)};
            let known =
                errors.as_ref().map(|errors| &errors[name]).filter(|it| it.values.iter().any(|it| it.is_finite()));
            value.and(known.map(|errors| record! {"stderr": nested(&errors.shape, &errors.values)}))
        };
        names.iter().map(|name| (name, entry(name))).collect()
    }

    pub fn table(&self) -> Body {
        let graph = self.graph();
        let values = self.model.parameters().to_vector();
        let line = |name: String, parameter: usize| match self.stderr(parameter) {
            stderr if stderr > 0.0 => {
                vec![name, round_to_error(values[parameter], stderr), round_to_error(stderr, stderr)]
            }
            _ => vec![name, significant(values[parameter], 4), String::new()],
        };
        let mut lines = Vec::new();
        for weight in &graph.declared {
            if weight.size() <= MAX_NUMBERS_PRINTED {
                lines.extend(weight.positions().map(|position| line(weight.name_of(position), position)));
                continue;
            }
            let own = values.rows_range(weight.positions());
            let range = format!("{} to {}", significant(own.min(), 3), significant(own.max(), 3));
            lines.push(vec![format!("{}, {} numbers", weight.name, grouped(weight.size())), range, String::new()]);
        }
        let built_in: Vec<usize> = (graph.declared_count()..self.stderrs.len()).collect();
        if built_in.len() <= MAX_BUILT_IN_PRINTED {
            let names = parameter_names(self.model, &built_in).into_iter();
            lines.extend(names.zip(built_in).map(|(name, parameter)| line(name.replacen("the ", "", 1), parameter)));
        }
        if lines.is_empty() {
            return Body::default();
        }
        let columns = if self.stderrs.is_empty() { 2 } else { 3 };
        let titles = ["weight", "estimate", "standard error"][..columns].iter().map(|&title| title.into()).collect();
        let lines = lines.into_iter().map(|line| line[..columns].to_vec());
        Body::blank_line() + Body::table(&[Align::Left, Align::Right], titles, lines)
    }

    pub fn figures(&self) -> Vec<Figure> {
        declared::figures(self.model, self.stderrs)
    }
}

/// Lists within lists, or one number.
fn nested(shape: &[usize], values: &[f64]) -> Value {
    match shape.split_first() {
        Some((&length, rest)) => {
            values.chunks((values.len() / length.max(1)).max(1)).map(|part| nested(rest, part)).collect()
        }
        None => json!(values[0]),
    }
}
