//! Pseudo-likelihoods, weighted rows, unknown cells and units with many classes, against enumeration.

use ebmc_algorithms::learn::evaluate::evaluate;
use ebmc_algorithms::learn::network::{GibbsMethod, Network};
use ebmc_algorithms::learn::{ConditionalSample, Gradient, TrainingError, fit_pseudolikelihood};
use ebmc_core::graph::{Evaluation, Examples, GradientRule, Method, Pseudolikelihood, Role, Score, Training, UnitKind};
use ebmc_core::model::{Learned, Model, PairModel, PairWeights, Parameters};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::SimdLevel;
use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;

use super::brute_force::BruteForce;
use super::learning::{GIBBS_METHODS, assert_converges, compiled, flattened, levels, perturbed, scores};
use super::models::{RandomModel, mixed, with_variances};
use super::oracle::fits;
use super::{Trial, changed, config};

const WEIGHTS: [f64; 4] = [0.5, 2.0, 0.0, 1.25];
const STEP: f64 = 1e-4;

fn potts_model((classes, units): (usize, usize), seed: u64) -> RandomModel {
    let mut rng = Key::from_seed(seed).stream(0);
    let rows: Vec<Vec<usize>> = (0..4).map(|_| (0..units).map(|_| rng.random_range(0..classes)).collect()).collect();
    let text = format!(
        "units x: categorical({classes})[{units}]\nconnect c = full(x)\ndata rows = {rows:?}
         energy = -coupling(c, weights = uniform(-0.6, 0.6)) - bias(x, values = normal(0, 0.5))\n"
    );
    RandomModel { text, units, seed }
}

/// Each size is of the classes and the units.
fn potts(sizes: &'static [(usize, usize)]) -> impl Strategy<Value = RandomModel> {
    (select(sizes), any::<u64>()).prop_map(|(size, seed)| potts_model(size, seed))
}

/// The first cell of the first two rows is unknown.
fn with_unknown_cells() -> impl Strategy<Value = (PairModel, Training)> {
    let discrete = mixed(&["", "hidden", "input"]).prop_filter("", |model| !model.text.contains("x0:  gaussian"));
    prop_oneof![3 => discrete, 1 => potts(&[(3, 3), (9, 2)])].prop_map(|model| {
        let (before, rows) = model.text.split_once("[[").unwrap();
        let blanked = |row: &str| format!("?{}", &row[row.find([',', ']']).unwrap_or(row.len())..]);
        let rows: Vec<&str> = rows.splitn(3, "], [").collect();
        compiled(RandomModel {
            text: format!("{before}[[{}], [{}], [{}", blanked(rows[0]), blanked(rows[1]), rows[2]),
            ..model
        })
    })
}

/// `state` with one unit at each of its values, and the width that each stands for.
fn alternatives(model: &PairModel, state: &[f64], unit: usize) -> (Vec<Vec<f64>>, f64) {
    let layer = model.graph.layers.iter().find(|layer| layer.units().contains(&unit)).unwrap();
    let slots = layer.slots_of(unit);
    let (values, width): (Vec<Vec<f64>>, _) = match layer.kind {
        UnitKind::Gaussian => ((-16..=16).map(|step| vec![0.75 * f64::from(step)]).collect(), 0.75),
        UnitKind::Spin | UnitKind::Binary => (vec![vec![layer.kind.low()], vec![1.0]], 1.0),
        _ => (slots.clone().map(|on| slots.clone().map(|slot| f64::from(slot == on)).collect()).collect(), 1.0),
    };
    (values.iter().map(|values| [&state[..slots.start], values, &state[slots.end..]].concat()).collect(), width)
}

/// The Boltzmann factor of a state, summed over the hidden units.
fn factor(model: &PairModel, state: &[f64]) -> f64 {
    match model.graph.hidden_layers().is_empty() {
        true => (-model.energy_of(state)).exp(),
        false => BruteForce::new(model, state, |layer| layer.role == Role::Hidden, 1.0).log_z.exp(),
    }
}

fn mean_over_rows(model: &PairModel, data: &Examples, value: impl Fn(usize, &[f64]) -> f64) -> f64 {
    let terms = (0..data.count).map(|row| data.weight(row) * value(row, &data.state(&model.graph, row)));
    terms.sum::<f64>() / data.effective_rows()
}

fn listed_pseudolikelihood(model: &PairModel, data: &Examples) -> f64 {
    mean_over_rows(model, data, |_, state| {
        let units = model.graph.visible_layers().into_iter().flat_map(|layer| model.graph.layers[layer].units());
        let log_p = |unit| {
            let (states, width) = alternatives(model, state, unit);
            (factor(model, state) / (width * states.iter().map(|state| factor(model, state)).sum::<f64>())).ln()
        };
        units.map(log_p).sum()
    })
}

/// Only unit 0 may be unknown.
fn listed_likelihood(model: &PairModel, data: &Examples) -> f64 {
    mean_over_rows(model, data, |row, state| {
        let is_unknown = data.is_unknown(&model.graph, 0, row, 0);
        let states = if is_unknown { alternatives(model, state, 0).0 } else { vec![state.to_vec()] };
        let log_z = BruteForce::new(model, state, |layer| layer.role != Role::Input, 1.0).log_z;
        states.iter().map(|state| factor(model, state)).sum::<f64>().ln() - log_z
    })
}

fn derivative(model: &PairModel, parameter: usize, of: impl Fn(&PairModel) -> f64) -> f64 {
    (of(&perturbed(model, parameter, STEP)) - of(&perturbed(model, parameter, -STEP))) / (2.0 * STEP)
}

fn assert_stationary(model: RandomModel, simd: SimdLevel, l1: f64) -> Result<(), TestCaseError> {
    /// It stops at a root mean square of 1e-5, to which many parameters add nothing.
    const TOLERANCE: f64 = 2e-3;
    let (model, training) = compiled(model);
    let mut model = Model::new(Parameters::of_weights(PairWeights::clone(&model)));
    let l2 = 0.8;
    let data = Examples { weights: Some(WEIGHTS.into()), ..training.data };
    let fitted =
        fit_pseudolikelihood::<()>(&Pseudolikelihood { data: data.clone(), l2, l1 }, &mut model, simd, &Unobserved);
    prop_assume!(!matches!(fitted, Err(TrainingError::Unbounded)));
    let Ok(fitted) = fitted else { panic!("it diverged") };
    let model = model.pairs().unwrap().clone();
    prop_assert!(fitted.is_converged);
    // Each of up to 9 conditionals is rounded by about 1e-6 in f32.
    prop_assert!((fitted.curve[fitted.curve.len() - 1] - listed_pseudolikelihood(&model, &data)).abs() < 2e-5);

    let mut weights = Vec::new();
    model.for_each_edge(|_, _, weight| weights.push(weight));
    let slope = |parameter| derivative(&model, parameter, |model| listed_pseudolikelihood(model, &data));
    // Of a large model, it checks the weights that matter most and a sample of the rest.
    let is_checked = |&(edge, weight): &(usize, &f64)| weight.abs() > 0.05 || edge % weights.len().div_ceil(20) == 0;
    for (edge, &weight) in weights.iter().enumerate().filter(is_checked) {
        let slope = slope(edge) - l2 * weight;
        let excess = if weight == 0.0 { slope.abs() - l1 } else { (slope - l1.copysign(weight)).abs() };
        prop_assert!(excess < TOLERANCE, "edge {edge}, of weight {weight}, is off by {excess}");
    }
    for layer in model.graph.visible_layers() {
        for slot in model.graph.layers[layer].slots().take(8) {
            let prior = model.bias[slot] / (50.0 * data.effective_rows());
            prop_assert!((slope(weights.len() + slot) - prior).abs() < TOLERANCE, "bias {slot}");
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn the_pseudolikelihood_ends_at_its_penalised_maximum(
        model in prop_oneof![2 => mixed(&["", "", "input"]), 1 => potts(&[(2, 3), (5, 4), (9, 2)])],
        context in levels(), l1 in select(&[0.0, 0.05]),
    ) {
        assert_stationary(model, context.simd, l1)?;
    }

    #[test]
    fn the_curve_finds_the_pseudolikelihood(model in mixed(&["", "hidden", "input"]), context in levels()) {
        let (model, training) = compiled(model);
        let network = Network::new(&model.graph, &model, context);
        prop_assume!(network.summed.len() == model.graph.hidden_layers().len());
        let found = ConditionalSample::new(&network, &training, &training.data, 1).pseudolikelihood(&network, &[], context);
        // A hidden gaussian widens a visible one, whose tails are then cut off a little.
        prop_assert!((found - listed_pseudolikelihood(&model, &training.data)).abs() < 1e-4);
    }

    #[test]
    fn exact_sums_honour_weights_and_unknown_cells((model, training) in with_unknown_cells(), context in levels()) {
        let data = Examples { weights: Some(WEIGHTS.into()), ..training.data };
        let evaluation = Evaluation::new(Score::Likelihood(Method::Exact), data.clone());
        let scores = evaluate(&model, &Learned::empty(&model.graph), &evaluation, context.simd, Key::from_seed(0), &Unobserved).unwrap();
        prop_assert!(data.has_unknown && (scores.mean.mean - listed_likelihood(&model, &data)).abs() < 1e-11);
        let gradient = Gradient::exact(&Network::new(&model.graph, &model, context), &model, &data, &[0, 1, 2, 3]);
        for (parameter, found) in flattened(&gradient, &model, context).into_iter().enumerate() {
            let expected = derivative(&model, parameter, |model| listed_likelihood(model, &data));
            prop_assert!((found - expected).abs() < 1e-6 * found.abs().max(1.0), "parameter {parameter}");
        }
    }

    #[test]
    fn reverse_ais_agrees_with_enumeration(model in mixed(&["", "hidden", "input"]).prop_map(with_variances), context in levels()) {
        let (model, training) = compiled(model);
        let method = Method::Ais { chains: 200, steps: Some(200) };
        let evaluation = Evaluation { is_bracketed: true, ..Evaluation::new(Score::Likelihood(method), training.data.clone()) };
        for gibbs in GIBBS_METHODS {
            let scores = scores(&model, &evaluation, gibbs, context);
            let (gap, truth) = (scores.partition_function.unwrap().reverse_gap.unwrap(), listed_likelihood(&model, &training.data));
            // Reverse AIS starts at the rows, so it errs by how far they are from the model, over the number of steps.
            prop_assert!((scores.mean.mean - gap.mean - truth).abs() < 5.5 * gap.stderr + 0.05 && gap.stderr < 0.1, "{gap:?}");
        }
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn sampled_gradients_treat_unknown_cells_as_hidden(
        (model, training) in with_unknown_cells(), context in levels(), rule in select(&[GradientRule::Cd, GradientRule::Pcd]),
    ) {
        for method in GIBBS_METHODS {
            assert_converges(&model, &Training { rule, ..training.clone() }, method, context)?;
        }
    }

    #[test]
    fn the_sampled_gradient_of_a_potts_model_converges(
        model in potts(&[(2, 9), (3, 5), (9, 3)]), context in levels(), rule in select(&[GradientRule::Cd, GradientRule::Pcd]),
    ) {
        let (model, training) = compiled(model);
        // A pair of classes that is never drawn would have no standard error.
        let model = changed(&model, |weights| weights.bias.fill(0.0));
        assert_converges(&model, &Training { rule, ..training }, GibbsMethod::Products, context)?;
    }
}

#[test]
fn units_with_many_classes_reach_the_boltzmann_distribution() {
    const CHAINS: usize = 4000;
    for (classes, rule, sweeps) in
        [(8, "gibbs", 8), (9, "gibbs", 8), (21, "gibbs", 8), (50, "gibbs", 8), (26, "metropolis", 40)]
    {
        let trial = Trial::new(
            &format!(
                "units a: categorical({classes})\nunits b: categorical(2)[2]\nconnect c = full(a, b)
             energy = -coupling(c, weights = uniform(-1, 1)) - bias(a, values = normal(0, 0.5))
             simulate {rule}(temperature = 1.3, sweeps = {sweeps}, warmup = {sweeps} - 1, chains = {CHAINS})"
            ),
            1,
        );
        let exact = BruteForce::new(&trial.model, &vec![0.0; classes + 4], |_| true, 1.3);
        let probabilities: Vec<f64> = exact.states.iter().map(|state| state.1).collect();
        for backend in trial.value_backends() {
            let (sampled, mut counts) = (trial.run(backend), vec![0.0; 4 * classes]);
            for state in (0..CHAINS).map(|chain| sampled.states.slots(&trial.model.graph, chain)) {
                let class = state.iter().position(|&on| on == 1.0).unwrap();
                counts[4 * class + (2.0 * state[classes + 1] + state[classes + 3]) as usize] += 1.0;
            }
            assert_eq!(fits(&counts, &probabilities), Ok(()), "{classes} classes on {backend:?}");
        }
    }
}

#[test]
fn a_potts_model_of_several_panels_ends_at_its_maximum() {
    assert_stationary(potts_model((44, 3), 1), SimdLevel::best(), 0.0).unwrap();
    assert_stationary(potts_model((130, 2), 1), SimdLevel::best(), 0.05).unwrap();
}
