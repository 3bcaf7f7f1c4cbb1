//! Gradients and likelihoods against enumeration, on random models with units of every type and role.

use ebmc_algorithms::learn::evaluate::{Scorer, Scores, evaluate};
use ebmc_algorithms::learn::network::{Gibbs, GibbsMethod, Network, Particles};
use ebmc_algorithms::learn::{Gradient, Update, sampler_for};
use ebmc_core::graph::{Action, Evaluation, Examples, GradientRule, Method, Role, Score, Training};
use ebmc_core::model::{Learned, LocalFields, PairModel, sum_out};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_core::statistics::Estimate;
use ebmc_engine::SimdLevel;
use ebmc_engine::batch::{BatchContext, RowRngs};
use proptest::prelude::*;
use proptest::sample::select;

use super::brute_force::BruteForce;
use super::models::{RandomModel, mixed};
use super::{Trial, changed, config};

const ROWS: usize = 4;

/// The error of an f64 sum over a few hundred states, each of which is rounded by about 1e-15.
const F64_ROUNDING: f64 = 1e-11;

/// The error of an f32 sum of about 100 terms, each of which is rounded by about 1e-7.
const F32_ROUNDING: f64 = 1e-5;

fn model_and_training() -> impl Strategy<Value = (PairModel, Training)> {
    mixed(&["", "hidden", "hidden", "input"]).prop_map(compiled)
}

/// The weights are rounded to f32, so that the f32 network and the f64 model are the same.
pub fn compiled(model: RandomModel) -> (PairModel, Training) {
    let Trial { model, others, .. } = Trial::new(&(model.text + "learn pcd(positive = gibbs) on rows"), model.seed);
    let model = changed(&model, |model| {
        let values = model.couplings.iter_mut().flat_map(|coupling| coupling.values_mut()).chain(&mut model.bias);
        values.for_each(|value| *value = f64::from(*value as f32));
    });
    let Action::Train(training) = &others[0] else { unreachable!() };
    (model, *training.clone())
}

fn given_row(model: &PairModel, data: &Examples, row: usize) -> BruteForce {
    BruteForce::new(model, &data.state(&model.graph, row), |layer| layer.role == Role::Hidden, 1.0)
}

fn listed_likelihood(model: &PairModel, data: &Examples) -> f64 {
    let given_inputs =
        |row| BruteForce::new(model, &data.state(&model.graph, row), |layer| layer.role != Role::Input, 1.0);
    (0..data.count).map(|row| given_row(model, data, row).log_z - given_inputs(row).log_z).sum::<f64>()
        / data.count as f64
}

/// The gradient as one list: the weights in the order of the edges, and then the biases.
pub fn flattened(gradient: &Gradient, model: &PairModel, context: BatchContext) -> Vec<f64> {
    let mut network = Network::new(&model.graph, model, context);
    network.blocks.iter_mut().zip(&gradient.weights).for_each(|(block, values)| block.weights = values.clone());
    network.biases.clone_from(&gradient.biases);
    let values = changed(model, |weights| network.write_to(weights));
    let mut list = Vec::new();
    values.for_each_edge(|_, _, derivative| list.push(derivative));
    [list, values.bias.clone()].concat()
}

pub fn perturbed(model: &PairModel, parameter: usize, by: f64) -> PairModel {
    let mut numbers = 0..;
    let mut perturb = |value: f64| if numbers.next() == Some(parameter) { value + by } else { value };
    changed(model, |perturbed| {
        perturbed
            .couplings
            .iter_mut()
            .for_each(|coupling| coupling.update(&model.graph, |_, _, weight| perturb(weight)));
        perturbed.bias.iter_mut().for_each(|bias| *bias = perturb(*bias));
    })
}

pub fn levels() -> impl Strategy<Value = BatchContext> {
    select(SimdLevel::available()).prop_map(|simd| BatchContext { simd, is_threaded: true })
}

pub const GIBBS_METHODS: [GibbsMethod; 2] = [GibbsMethod::Products, GibbsMethod::Kernel];

pub fn scores(model: &PairModel, evaluation: &Evaluation, method: GibbsMethod, context: BatchContext) -> Scores {
    // A base that had the variances of four rows could be far narrower than the model, which a trained one is not.
    let base_variances = model.graph.layers.iter().map(|layer| Some(vec![1.5; layer.width()])).collect();
    let learned = &Learned { base_variances, ..Learned::empty(&model.graph) };
    let context = context.single_threaded();
    let scorer = Scorer { model, learned, evaluation, context, gibbs_method: Some(method), observer: &Unobserved };
    scorer.score(Key::from_seed(0)).unwrap()
}

/// Checks that the mean of many sampled gradients is the exact gradient.
pub fn assert_converges(
    model: &PairModel,
    training: &Training,
    method: GibbsMethod,
    context: BatchContext,
) -> Result<(), TestCaseError> {
    /// Student's t with 49 degrees of freedom exceeds this with a probability below 1e-8.
    const MAX_STDERRS: f64 = 7.0;
    const ESTIMATES: usize = 50;
    const DRAWS: usize = 100;
    let network = Network::new(&model.graph, model, context);
    let (rows, mut sampled) = ((0..DRAWS).map(|draw| draw % ROWS).collect::<Vec<_>>(), Gradient::zeros(&network));
    let training = Training { k: 20, chains: DRAWS, ..training.clone() };
    // A conditional model has a chain for each row, so it needs batches without repeats.
    let has_own_chains = model.graph.is_conditional() && training.rule == GradientRule::Pcd;
    let (rows, training) =
        if has_own_chains { (&rows[..ROWS], Training { chains: ROWS, ..training }) } else { (&rows[..], training) };
    let mut sampler = sampler_for(&network, model, &training, method, context, Key::from_seed(0));
    let estimates = (0..ESTIMATES * DRAWS / rows.len() / if has_own_chains { 4 } else { 1 }).map(|update| {
        let update = Update { rows, sweeps: training.k, offsets: &[], key: Key::from_seed(1 + update as u64) };
        sampler.estimate(&network, update, &mut sampled);
        flattened(&sampled, model, context)
    });
    let estimates: Vec<Vec<f64>> = estimates.collect();
    let exact = Gradient::exact(&network, model, &training.data, &rows[..ROWS]);
    for (parameter, exact) in flattened(&exact, model, context).into_iter().enumerate() {
        let Estimate { mean, stderr } =
            Estimate::of(&estimates.iter().map(|values| values[parameter]).collect::<Vec<_>>());
        prop_assert!(
            (mean - exact).abs() <= MAX_STDERRS * stderr + F32_ROUNDING,
            "parameter {parameter}: {mean} ± {stderr} against {exact}"
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn the_exact_gradient_matches_finite_differences((model, training) in model_and_training(), context in levels()) {
        const STEP: f64 = 1e-4;
        /// A central difference is off by STEP² f''' / 6, or 2e-7 at f''' = 100. The gradient is an f32, good to 6e-8.
        const TOLERANCE: f64 = 1e-6;
        let gradient = Gradient::exact(&Network::new(&model.graph, &model, context), &model, &training.data, &[0, 1, 2, 3]);
        for (parameter, derivative) in flattened(&gradient, &model, context).into_iter().enumerate() {
            let [above, below] = [STEP, -STEP].map(|by| listed_likelihood(&perturbed(&model, parameter, by), &training.data));
            prop_assert!((derivative - (above - below) / (2.0 * STEP)).abs() < TOLERANCE * derivative.abs().max(1.0), "parameter {parameter}");
        }
    }

    #[test]
    fn the_sampled_gradient_converges_to_the_exact_one(
        (model, training) in model_and_training(), context in levels(), is_sampled: bool,
        rule in select(&[GradientRule::Cd, GradientRule::Pcd]),
    ) {
        let training = Training { rule, is_sampled, ..training };
        for method in GIBBS_METHODS {
            assert_converges(&model, &training, method, context)?;
        }
    }

    #[test]
    fn likelihoods_match_enumeration((model, training) in model_and_training(), context in levels()) {
        let score = |method, is_variational, gibbs| {
            let evaluation = Evaluation { is_variational, ..Evaluation::new(Score::Likelihood(method), training.data.clone()) };
            scores(&model, &evaluation, gibbs, context)
        };
        let truth = listed_likelihood(&model, &training.data);
        prop_assert!((score(Method::Exact, false, GibbsMethod::Products).mean.mean - truth).abs() < F64_ROUNDING);
        for gibbs in GIBBS_METHODS {
            let ais = score(Method::Ais { chains: 400, steps: Some(200) }, false, gibbs);
            let (estimate, stderr) = (ais.mean.mean, ais.partition_function.unwrap().ais.unwrap().log_z.stderr);
            // A normal error exceeds 5.5 standard errors with probability 4e-8. Some models leave only rounding.
            prop_assert!((estimate - truth).abs() < 5.5 * stderr + F32_ROUNDING, "{estimate} ± {stderr} against {truth}");
            // A wide interval would prove nothing. For 400 chains, this means that the weights vary by under 60%.
            prop_assert!(stderr < 0.03, "{stderr}");
        }

        // The gap is KL(mean field ‖ posterior), which is 0 if the hidden units are independent given a row. Otherwise
        // it has no closed form, and half a nat is a generous limit for a few weights below 0.6.
        let (gap, hidden) = (truth - score(Method::Exact, true, GibbsMethod::Products).mean.mean, model.graph.hidden_layers());
        let are_coupled = hidden.iter().any(|&a| hidden.iter().any(|&b| model.graph.are_coupled(a, b)));
        prop_assert!(gap > -F32_ROUNDING && gap < if are_coupled { 0.5 } else { F32_ROUNDING }, "the bound is {gap} below");
    }

    #[test]
    fn features_are_the_hidden_means((model, training) in model_and_training(), context in levels()) {
        let (graph, data) = (&model.graph, &training.data);
        let hidden: Vec<usize> = graph.hidden_layers().into_iter().flat_map(|layer| graph.layers[layer].slots()).collect();
        let features = |is_variational| {
            let evaluation = Evaluation { is_variational, ..Evaluation::new(Score::Features, data.clone()) };
            evaluate(&model, &Learned::empty(&model.graph), &evaluation, context.simd, Key::from_seed(0), &Unobserved).unwrap().values
        };
        let (exact, mean_field, local_fields) = (features(false), features(true), model.local_fields());
        for row in 0..ROWS {
            let (truth, mut means) = (given_row(&model, data, row), data.state(graph, row));
            for (&slot, index) in hidden.iter().zip(row * hidden.len()..) {
                prop_assert!((exact[index] - truth.mean(|state| state[slot])).abs() < F64_ROUNDING);
                means[slot] = mean_field[index];
            }
            for layer in graph.layers.iter().filter(|layer| layer.role == Role::Hidden) {
                let mut implied: Vec<f64> = layer.slots().map(|slot| local_fields.field(slot, &|other| means[other])).collect();
                implied.chunks_mut(layer.kind.slots()).for_each(|unit| _ = sum_out(layer.kind, unit));
                // Mean field ignores changes below 1e-4, and the sizes of the weights on a unit add up to less than 10.
                prop_assert!(implied.iter().zip(&means[layer.slots()]).all(|(a, b)| (a - b).abs() < 1e-3), "not a fixed point");
            }
        }
    }
}

/// A ring of n spins with coupling J has Z = (2 cosh J)^n + (2 sinh J)^n. Here half of J comes from a formula.
#[test]
fn ais_on_a_kernel_counts_formulas_and_a_huge_constant_once() {
    for (coupling, constant) in [(0.6, 0.0), (0.6, 1e9), (1e-30, -3.0)] {
        let text = format!(
            "units x: spin[60]\nconnect c = lattice(x)
             energy = {constant} - coupling(c, weights = {coupling} / 2) - sum({coupling} / 2 * x[i] * x[j] for i, j in c)
             evaluate likelihood(method = ais, steps = 300) on random_patterns(200, 60)"
        );
        let Trial { model, others, .. } = Trial::new(&text, 1);
        let Action::Evaluate(evaluation) = &others[0] else { unreachable!() };
        let context = BatchContext { simd: SimdLevel::best(), is_threaded: false };
        let found =
            scores(&model, evaluation, GibbsMethod::Kernel, context).partition_function.unwrap().ais.unwrap().log_z;
        let [even, odd] = [f64::cosh, f64::sinh].map(|function| (2.0 * function(coupling)).powi(60));
        let error = found.mean + constant - (even + odd).ln();
        assert!(error.abs() < 5.5 * found.stderr && found.stderr < 0.03, "{text}\n{found:?}");
    }
}

/// The weights are eighths, so every sum is exact in any order.
#[test]
fn sweeps_that_add_only_the_flips_draw_as_plain_ones_do() {
    let text = "units u: input binary[3]\nunits v: spin[70]\nunits a: hidden binary[65]\nunits b: hidden spin[17]
                connect c = layered(u, v, a, b)
                energy = -coupling(c, weights = choice([-0.25, 0.125, 0.375])) - bias(a, values = -0.5)";
    let model = Trial::new(&format!("{text}\nsimulate gibbs(clamp = {{u: 1}})"), 1).model;
    for simd in SimdLevel::available() {
        let context = BatchContext { simd, is_threaded: false };
        let network = Network::new(&model.graph, &model, context);
        let [together, singly] = [(1, 6), (6, 1)].map(|(calls, sweeps)| {
            let mut particles = Particles::zeros(&model.graph, 9, context);
            *particles.values_mut(0).get_mut(4, 1) = 1.0;
            let mut rngs = RowRngs::new(Key::from_seed(0).stream(0), 0..9);
            (0..calls).for_each(|_| Gibbs::by_products(&network).sweep(&mut particles, sweeps, &mut rngs));
            (particles.rows(&[1, 2, 3]), Vec::from_iter(particles.scratch[2].values()))
        });
        assert!(together == singly, "{}", simd.name);
    }
}
