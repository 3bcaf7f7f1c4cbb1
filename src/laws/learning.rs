//! Gradients and likelihoods against enumeration, on random models with hidden layers.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;

use super::models::tiny;
use super::oracle::Subspace;
use super::{Trial, config};
use crate::data::{Dataset, random_patterns};
use crate::engine::SimdLevel;
use crate::engine::batch::Kernels;
use crate::evaluate::evaluate;
use crate::graph::{Evaluation, Examples, GradientRule, Method, Schedule, Score, Training};
use crate::learn::{Gradient, infer};
use crate::model::Model;
use crate::observer::Unobserved;
use crate::random::Key;
use crate::sample::Network;

const ROWS: usize = 4;

/// Layers after the first are hidden where the mask says so.
fn model_and_rows() -> impl Strategy<Value = (Model, Examples)> {
    (tiny(), 0..4usize).prop_map(|(model, mask)| {
        let hide = |text: String, layer: usize| {
            if mask >> (layer - 1) & 1 == 1 {
                text.replace(&format!("units x{layer}: "), &format!("units x{layer}: hidden "))
            } else {
                text
            }
        };
        let mut model = Trial::new(&hide(hide(model.text, 1), 2), model.seed).model;
        let (graph, width) = (model.graph.clone(), model.graph.shown_units().count());
        // Weak enough to mix quickly, and unchanged by f32.
        let soften = |value: f64| f64::from((0.4 * value) as f32);
        model.couplings.iter_mut().for_each(|coupling| coupling.update(&graph, |_, _, weight| soften(weight)));
        model.bias.iter_mut().for_each(|bias| *bias = soften(*bias));
        let rows: Dataset = random_patterns(ROWS, width, Key::from_seed(mask as u64));
        (model, Examples(Arc::new(rows)))
    })
}

fn brute_likelihood(model: &Model, data: &Examples) -> f64 {
    let log_sum = |space: Subspace| space.energies.iter().map(|energy| (-energy).exp()).sum::<f64>().ln();
    let shown: Vec<usize> = model.graph.shown_units().map(|(unit, _)| unit).collect();
    let given = |row| Subspace::new(model, |unit| Some(data.chance(row, shown.binary_search(&unit).ok()?) == 1.0));
    (0..ROWS).map(|row| log_sum(given(row))).sum::<f64>() / ROWS as f64 - log_sum(Subspace::new(model, |_| None))
}

/// The slopes of the weights, in the order of the edges, and then of the biases.
fn listed(gradient: &Gradient, model: &Model, kernels: Kernels) -> Vec<f64> {
    let (mut network, mut slopes, mut list) = (Network::new(&model.graph, model, kernels), model.clone(), Vec::new());
    network.links.iter_mut().zip(&gradient.links).for_each(|(link, slopes)| link.weights = slopes.clone());
    network.biases.clone_from(&gradient.layers);
    network.write_to(&mut slopes);
    slopes.for_each_edge(|_, _, slope| list.push(slope));
    [list, slopes.bias].concat()
}

fn nudged(model: &Model, parameter: usize, by: f64) -> Model {
    let (mut nudged, mut numbers) = (model.clone(), 0..);
    let mut nudge = |value: f64| if numbers.next() == Some(parameter) { value + by } else { value };
    nudged.couplings.iter_mut().for_each(|coupling| coupling.update(&model.graph, |_, _, weight| nudge(weight)));
    nudged.bias.iter_mut().for_each(|bias| *bias = nudge(*bias));
    nudged
}

fn levels() -> impl Strategy<Value = Kernels> {
    select(SimdLevel::available()).prop_map(|simd| Kernels { simd, is_threaded: true })
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn the_exact_gradient_matches_finite_differences((model, data) in model_and_rows(), kernels in levels()) {
        let gradient = Gradient::exact(&Network::new(&model.graph, &model, kernels), &model, &data, &[0, 1, 2, 3]);
        for (parameter, slope) in listed(&gradient, &model, kernels).into_iter().enumerate() {
            let [above, below] = [1e-4, -1e-4].map(|by| brute_likelihood(&nudged(&model, parameter, by), &data));
            prop_assert!((slope - (above - below) / 2e-4).abs() < 1e-6, "parameter {parameter}");
        }
    }

    /// Each slope is a difference of two means of `DRAWS` independent values in [-1, 1].
    #[test]
    fn the_sampled_gradient_converges_to_the_exact_one(
        (model, data) in model_and_rows(), kernels in levels(), is_sampled: bool, rule in select(&[GradientRule::Cd, GradientRule::Pcd]),
    ) {
        const DRAWS: usize = 12_000;
        let training = Training {
            rule, data, validation: None, k: 20, chains: DRAWS, is_sampled, epochs: 1, batch: DRAWS,
            rate: Schedule::Constant(0.0), momentum: 0.0, weight_decay: 0.0, is_adam: false, is_centered: false,
        };
        let (network, stream) = (Network::new(&model.graph, &model, kernels), &mut Key::from_seed(0).stream(0));
        let rows: Vec<usize> = (0..DRAWS).map(|draw| draw % ROWS).collect();
        let (mut chains, mut sampled) = (infer(&network, &training, &rows, kernels, stream), Gradient::zeros(&network));
        sampled.sample(&network, &training, &rows, &mut chains, stream);
        let exact = Gradient::exact(&network, &model, &training.data, &rows[..ROWS]);
        for (sampled, exact) in listed(&sampled, &model, kernels).into_iter().zip(listed(&exact, &model, kernels)) {
            prop_assert!((sampled - exact).abs() < 5.5 * (2.0 / DRAWS as f64).sqrt(), "{sampled} against {exact}");
        }
    }

    #[test]
    fn likelihoods_match_enumeration((model, data) in model_and_rows(), kernels in levels()) {
        let score = |method| {
            let evaluation = Evaluation { score: Score::Likelihood(method), data: data.clone() };
            evaluate(&model, &evaluation, kernels.simd, Key::from_seed(0), &Unobserved).unwrap()
        };
        let truth = brute_likelihood(&model, &data);
        prop_assert!((score(Method::Exact).mean.mean - truth).abs() < 1e-10);
        let annealed = score(Method::Ais { chains: 500, steps: Some(200) });
        let error = annealed.normaliser.unwrap().annealed.unwrap().log_z.stderr;
        // The slack is the rounding of f32, for models that AIS gets exactly.
        prop_assert!((annealed.mean.mean - truth).abs() < 5.5 * error + 1e-5 && error < 0.02, "{} ± {error} against {truth}", annealed.mean.mean);
    }
}
