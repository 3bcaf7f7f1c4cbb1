//! Gradients and likelihoods against enumeration, on random models with units of every type and role.

use proptest::prelude::*;
use proptest::sample::select;

use super::listing::Listing;
use super::models::mixed;
use super::{Trial, config};
use crate::engine::SimdLevel;
use crate::engine::batch::Kernels;
use crate::graph::{Action, Evaluation, Examples, GradientRule, Method, Role, Score, Training};
use crate::learn::evaluate::evaluate;
use crate::learn::network::Network;
use crate::learn::{Contrast, Gradient};
use crate::model::{LocalFields, PairModel, sum_out};
use crate::observer::Unobserved;
use crate::random::Key;
use crate::statistics::Estimate;

const ROWS: usize = 4;

/// With weights that f32 does not change.
fn model_and_training() -> impl Strategy<Value = (PairModel, Training)> {
    mixed(&["", "hidden", "hidden", "input"]).prop_map(|model| {
        let Trial { mut model, others, .. } =
            Trial::new(&(model.text + "learn pcd(positive = gibbs) on rows"), model.seed);
        let values = model.couplings.iter_mut().flat_map(|coupling| coupling.values_mut()).chain(&mut model.bias);
        values.for_each(|value| *value = f64::from(*value as f32));
        let Action::Train(training) = &others[0] else { unreachable!() };
        (model, *training.clone())
    })
}

fn given_row(model: &PairModel, data: &Examples, row: usize) -> Listing {
    Listing::new(model, &data.state(&model.graph, row), |layer| layer.role == Role::Hidden, 1.0)
}

fn listed_likelihood(model: &PairModel, data: &Examples) -> f64 {
    let given_inputs =
        |row| Listing::new(model, &data.state(&model.graph, row), |layer| layer.role != Role::Input, 1.0);
    (0..data.count).map(|row| given_row(model, data, row).log_z - given_inputs(row).log_z).sum::<f64>()
        / data.count as f64
}

/// The slopes of the weights, in the order of the edges, and then of the biases.
pub fn listed(gradient: &Gradient, model: &PairModel, kernels: Kernels) -> Vec<f64> {
    let (mut network, mut slopes, mut list) = (Network::new(&model.graph, model, kernels), model.clone(), Vec::new());
    network.links.iter_mut().zip(&gradient.links).for_each(|(link, slopes)| link.weights = slopes.clone());
    network.biases.clone_from(&gradient.layers);
    network.write_to(&mut slopes);
    slopes.for_each_edge(|_, _, slope| list.push(slope));
    [list, slopes.bias].concat()
}

fn nudged(model: &PairModel, parameter: usize, by: f64) -> PairModel {
    let (mut nudged, mut numbers) = (model.clone(), 0..);
    let mut nudge = |value: f64| if numbers.next() == Some(parameter) { value + by } else { value };
    nudged.couplings.iter_mut().for_each(|coupling| coupling.update(&model.graph, |_, _, weight| nudge(weight)));
    nudged.bias.iter_mut().for_each(|bias| *bias = nudge(*bias));
    nudged
}

pub fn levels() -> impl Strategy<Value = Kernels> {
    select(SimdLevel::available()).prop_map(|simd| Kernels { simd, is_threaded: true })
}

/// Holds the mean of many estimates to the exact gradient, within 7 standard errors. One in 10^8 right ones is not.
pub fn converges(model: &PairModel, training: &Training, kernels: Kernels) -> Result<(), TestCaseError> {
    const ESTIMATES: usize = 50;
    const DRAWS: usize = 100;
    let network = Network::new(&model.graph, model, kernels);
    let (rows, mut sampled) = ((0..DRAWS).map(|draw| draw % ROWS).collect::<Vec<_>>(), Gradient::zeros(&network));
    let training = Training { k: 20, chains: DRAWS, ..training.clone() };
    // A conditional model has a chain for each row, so it needs batches without repeats.
    let has_own_chains = model.graph.is_conditional() && training.rule == GradientRule::Pcd;
    let (rows, training) =
        if has_own_chains { (&rows[..ROWS], Training { chains: ROWS, ..training }) } else { (&rows[..], training) };
    let mut contrast = Contrast::new(&network, &training, kernels, Key::from_seed(0));
    let estimates = (0..ESTIMATES * DRAWS / rows.len() / if has_own_chains { 4 } else { 1 }).map(|update| {
        let (seen, dreamt) = contrast.phases(&network, rows, &[], Key::from_seed(1 + update as u64));
        sampled.estimate(&network, &seen, &dreamt, kernels);
        listed(&sampled, model, kernels)
    });
    let estimates: Vec<Vec<f64>> = estimates.collect();
    let exact = Gradient::exact(&network, model, &training.data, &rows[..ROWS]);
    for (parameter, exact) in listed(&exact, model, kernels).into_iter().enumerate() {
        let Estimate { mean, stderr } =
            Estimate::of(&estimates.iter().map(|slopes| slopes[parameter]).collect::<Vec<_>>());
        prop_assert!(
            (mean - exact).abs() <= 7.0 * stderr + 1e-5,
            "parameter {parameter}: {mean} ± {stderr} against {exact}"
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn the_exact_gradient_matches_finite_differences((model, training) in model_and_training(), kernels in levels()) {
        let gradient = Gradient::exact(&Network::new(&model.graph, &model, kernels), &model, &training.data, &[0, 1, 2, 3]);
        for (parameter, slope) in listed(&gradient, &model, kernels).into_iter().enumerate() {
            let [above, below] = [1e-4, -1e-4].map(|by| listed_likelihood(&nudged(&model, parameter, by), &training.data));
            prop_assert!((slope - (above - below) / 2e-4).abs() < 1e-6 * slope.abs().max(1.0), "parameter {parameter}");
        }
    }

    #[test]
    fn the_sampled_gradient_converges_to_the_exact_one(
        (model, training) in model_and_training(), kernels in levels(), is_sampled: bool,
        rule in select(&[GradientRule::Cd, GradientRule::Pcd]),
    ) {
        converges(&model, &Training { rule, is_sampled, ..training }, kernels)?;
    }

    #[test]
    fn likelihoods_match_enumeration((model, training) in model_and_training(), kernels in levels()) {
        let score = |method, is_variational| {
            let evaluation = Evaluation { score: Score::Likelihood(method), data: training.data.clone(), is_variational };
            evaluate(&model, &evaluation, kernels.simd, Key::from_seed(0), &Unobserved).unwrap()
        };
        let truth = listed_likelihood(&model, &training.data);
        prop_assert!((score(Method::Exact, false).mean.mean - truth).abs() < 1e-9);
        let ais_estimate = score(Method::Ais { chains: 400, steps: Some(200) }, false);
        let error = ais_estimate.partition_function.unwrap().ais_estimate.unwrap().log_z.stderr;
        // The slack is the rounding of f32, for models that AIS gets exactly.
        prop_assert!((ais_estimate.mean.mean - truth).abs() < 5.5 * error + 1e-5 && error < 0.03, "{} ± {error} against {truth}", ais_estimate.mean.mean);

        // The bound is tight where the hidden units are independent given a row.
        let (gap, hidden) = (truth - score(Method::Exact, true).mean.mean, model.graph.hidden_layers());
        let are_coupled = hidden.iter().any(|&a| hidden.iter().any(|&b| model.graph.are_coupled(a, b)));
        prop_assert!(gap > -1e-5 && gap < if are_coupled { 0.5 } else { 1e-5 }, "the bound is {gap} below");
    }

    #[test]
    fn features_are_the_hidden_means((model, training) in model_and_training(), kernels in levels()) {
        let (graph, data) = (&model.graph, &training.data);
        let hidden: Vec<usize> = graph.hidden_layers().into_iter().flat_map(|layer| graph.layers[layer].slots()).collect();
        let features = |is_variational| {
            let evaluation = Evaluation { score: Score::Features, data: data.clone(), is_variational };
            evaluate(&model, &evaluation, kernels.simd, Key::from_seed(0), &Unobserved).unwrap().values
        };
        let (exact, relaxed, form) = (features(false), features(true), model.local_fields());
        for row in 0..ROWS {
            let (truth, mut means) = (given_row(&model, data, row), data.state(graph, row));
            for (&slot, index) in hidden.iter().zip(row * hidden.len()..) {
                prop_assert!((exact[index] - truth.mean(|state| state[slot])).abs() < 1e-9);
                means[slot] = relaxed[index];
            }
            for layer in graph.layers.iter().filter(|layer| layer.role == Role::Hidden) {
                let mut implied: Vec<f64> = layer.slots().map(|slot| form.field(slot, &|other| means[other])).collect();
                implied.chunks_mut(layer.kind.slots()).for_each(|unit| _ = sum_out(layer.kind, unit));
                prop_assert!(implied.iter().zip(&means[layer.slots()]).all(|(a, b)| (a - b).abs() < 1e-3), "not a fixed point");
            }
        }
    }
}
