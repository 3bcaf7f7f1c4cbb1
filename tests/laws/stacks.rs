//! Doubled layers against models that hold both copies, and backpropagation against finite differences.

use ebmc_algorithms::learn::network::{Dropout, Feedforward, GibbsMethod, Network};
use ebmc_algorithms::learn::{BackpropTrainer, Gradient, initial_classifier};
use ebmc_core::graph::{Action, Backprop, Examples, Graph, Training, UnitKind};
use ebmc_core::model::{Classifier, Model, PairModel, sum_out};
use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix, RowRngs};
use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;

use super::learning::{assert_converges, flattened, levels};
use super::{Trial, changed, config};

const KINDS: [&str; 4] = ["spin", "binary", "categorical(2)", "gaussian"];

/// log p(label) of some rows, in f64 from the definition. Dropout multiplies a layer's input by its mask.
fn log_probabilities(graph: &Graph, classifier: &Classifier, data: &Examples, masks: &[Option<Matrix>]) -> Vec<f64> {
    let row = |row: usize| {
        let state = data.state(graph, row);
        let mut signal: Vec<f64> =
            classifier.inputs.iter().flat_map(|&layer| state[graph.layers[layer].slots()].to_vec()).collect();
        for (index, layer) in classifier.layers.iter().enumerate() {
            if let Some(Some(mask)) = masks.get(index) {
                signal.iter_mut().enumerate().for_each(|(unit, x)| *x *= f64::from(mask.get(row, unit)));
            }
            let weight = |from: usize, to: usize| f64::from(layer.weights[from * layer.biases.len() + to]);
            let field = |to: usize| {
                f64::from(layer.biases[to])
                    + signal.iter().enumerate().map(|(from, x)| x * weight(from, to)).sum::<f64>()
            };
            let mean = |field: f64| match classifier.activation {
                _ if index + 1 == classifier.layers.len() => field,
                UnitKind::Spin => field.tanh(),
                _ => 1.0 / (1.0 + (-field).exp()),
            };
            signal = (0..layer.biases.len()).map(field).map(mean).collect();
        }
        signal[usize::from(data.classes.as_ref().unwrap()[row])]
            - signal.iter().map(|field| field.exp()).sum::<f64>().ln()
    };
    (0..data.count).map(row).collect()
}

fn model_and_backprop(kinds: &[&str], options: &str, seed: u64) -> (Model, Backprop) {
    let layers: String =
        kinds.iter().enumerate().map(|(id, kind)| format!("units h{id}: hidden {kind}[{}]\n", 4 - id)).collect();
    let (names, biases): (String, String) =
        (0..kinds.len()).map(|id| (format!("h{id}, "), format!(" + bias(h{id}, values = normal(0, 1))"))).unzip();
    let text = format!(
        "units v: spin[3]\n{layers}units y: categorical(3)\nconnect c = layered(v, {names}y)
         energy = coupling(c, weights = normal(0, 0.7)) + bias(y, values = normal(0, 1)){biases}
         learn backprop({options}) on [[1, 0, 0.25, 2], [0, 1, 1, 0], [0.5, 0, 0, 1], [1, 1, 0, 2]]"
    );
    let Trial { whole: model, others, .. } = Trial::new(&text, seed);
    let Action::Backprop(backprop) = &others[0] else { unreachable!() };
    (model, *backprop.clone())
}

fn hidden_kinds() -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(select(&KINDS[..2]), 0..=3)
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn backpropagation_matches_finite_differences(
        kinds in hidden_kinds(), activation in select(&["sigmoid", "tanh"]), init in select(&["pretrained", "random"]),
        dropout in select(&[0.0, 0.25]), context in levels(), seed: u64,
    ) {
        const STEP: f32 = 1e-3;
        /// A central difference is off by STEP² f''' / 6, and random weights of up to 4 can make f''' a few hundred.
        const TOLERANCE: f64 = 1e-4;
        let options = format!("activation = {activation}, init = {init}, dropout = {dropout}, input_dropout = {dropout}");
        let (model, backprop) = model_and_backprop(&kinds, &options, seed);
        let (graph, key) = (model.graph(), Key::from_seed(seed));
        let classifier = initial_classifier(&model, &backprop, context, key);
        let network = Feedforward::new(graph, &classifier, context);
        let dropout = Dropout { rates: &vec![dropout; classifier.layers.len()], rngs: RowRngs::new(key.stream(0), 0..4) };
        let activations = network.forward(network.input(&backprop.training.data, &[0, 1, 2, 3]), Some(dropout));
        let masks: Vec<_> = activations.into_iter().map(|layer| layer.mask).collect();
        let mut trainer = BackpropTrainer::new(network, &backprop, context, key);
        trainer.compute_gradients(&[0, 1, 2, 3], 0);
        for (parameter, derivative) in trainer.gradients.iter().flat_map(Matrix::values).enumerate() {
            let [(above, high), (below, low)] = [STEP, -STEP].map(|by| {
                let mut perturbed = classifier.clone();
                let (weights, biases): (Vec<_>, Vec<_>) = perturbed.layers.iter_mut().map(|layer| (&mut layer.weights, &mut layer.biases)).unzip();
                let value = weights.into_iter().chain(biases).flatten().nth(parameter).unwrap();
                *value += by;
                let value = f64::from(*value);
                (log_probabilities(graph, &perturbed, &backprop.training.data, &masks).iter().sum::<f64>() / 4.0, value)
            });
            prop_assert!((f64::from(derivative) - (above - below) / (high - low)).abs() < TOLERANCE, "parameter {parameter}");
        }
    }

    /// This holds whatever the types of the units and the activation are.
    #[test]
    fn a_plain_stack_starts_as_its_own_upward_pass(kinds in hidden_kinds(), activation in select(&["sigmoid", "tanh"]), context in levels(), seed: u64) {
        let (mut model, backprop) = model_and_backprop(&kinds, &format!("activation = {activation}"), seed);
        model.learned.is_plain_stack = true;
        let (graph, data) = (model.graph(), &backprop.training.data);
        let classifier = initial_classifier(&model, &backprop, context, Key::from_seed(seed));
        for (row, log_probability) in log_probabilities(graph, &classifier, data, &[]).into_iter().enumerate() {
            let mut signal = data.state(graph, row)[..3].to_vec();
            for layer in 1..graph.layers.len() {
                let fields = model.parameters().weights().block(layer, layer - 1).unwrap() * nalgebra::DVector::from_vec(signal);
                signal = fields.iter().zip(model.parameters().weights().biases(layer)).map(|(field, bias)| field + bias).collect();
                let kind = graph.layers[layer].kind;
                signal.chunks_mut(kind.slots()).for_each(|unit| _ = sum_out(kind, unit));
            }
            // The classifier holds about 50 parameters as f32, each rounded by up to 1e-7.
            prop_assert!((signal[usize::from(data.classes.as_ref().unwrap()[row])].ln() - log_probability).abs() < 1e-5);
        }
    }

    /// The gradient of a doubled layer is the sum of the gradients of its two copies.
    #[test]
    fn a_doubled_layer_learns_as_two_that_share_their_weights(
        end in select(&KINDS), is_hidden: bool, rule in select(&["cd", "pcd"]), context in levels(), seed: u64,
    ) {
        let (mut stream, slots) = (Key::from_seed(seed).stream(0), if end.starts_with("cat") { 4 } else { 2 });
        let mut values = |count| (0..count).map(|_| f64::from(stream.random_range(-8..8)) / 16.0).collect::<Vec<f64>>();
        let (weights, biases) = ((0..slots).map(|_| values(2)).collect::<Vec<_>>(), values(slots));
        let trial = |copies: usize| {
            let [role, other] = if is_hidden { ["hidden", ""] } else { ["", "hidden"] };
            let mut text = format!("units m: {other} binary[2]\n");
            (0..copies).for_each(|id| text += &format!("units e{id}: {role} {end}[2]\nconnect c{id} = bipartite(e{id}, m)\n"));
            text += "energy = bias(m, values = [0.25, -0.5])";
            (0..copies).for_each(|id| text += &format!(" + coupling(c{id}, weights = {weights:?}) + bias(e{id}, values = {biases:?})"));
            let rows = [[0, 1], [1, 1], [0, 0], [0, 1]].map(|row| row.repeat(if is_hidden { 1 } else { copies }));
            let Trial { model, others, .. } = Trial::new(&format!("{text}\nlearn {rule} on {rows:?}"), seed);
            (model, others[0].training().unwrap().clone())
        };
        let gradient = |(model, training): &(PairModel, Training), context: BatchContext| {
            flattened(&Gradient::exact(&Network::new(&model.graph, model, context), model, &training.data, &[0, 1, 2, 3]), model, context)
        };
        let (pair, mut doubled) = (gradient(&trial(2), context), trial(1));
        doubled.0 = changed(&doubled.0, |weights| std::sync::Arc::make_mut(&mut weights.graph).layers[1].copies = 2);
        let (edges, biases) = pair.split_at(4 * slots);
        let expected = edges[..2 * slots].iter().map(|derivative| 2.0 * derivative).chain(biases[..2].iter().copied());
        let expected = expected.chain(biases[2..2 + slots].iter().map(|derivative| 2.0 * derivative));
        // Both gradients are below 8, where an f32 is rounded by at most 2.4e-7.
        prop_assert!(gradient(&doubled, context).into_iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6));
        assert_converges(&doubled.0, &doubled.1, GibbsMethod::Products, context)?;
    }
}
