//! Pretraining, deep machines and classifiers.

use std::path::Path;

use crate::sandbox::{ROOT, Sandbox, number, run_in};

fn with_digits(spec: &str) -> Sandbox {
    Sandbox::new(format!("data digits = load(\"digits.csv\", labels = \"digit\", binarize = 8)\n{spec}"))
        .with("digits.csv", std::fs::read(Path::new(ROOT).join("specs/data/digits.csv")).unwrap())
}

/// Nothing is learned here. The first RBM gives `a` the bias 1, and the second starts it at the logit of its means,
/// which is 2 with `v` doubled.
#[test]
fn a_middle_layer_takes_the_mean_of_its_two_rbms_biases() {
    for (model, middle) in [("dbm", 1.5), ("stack", 1.0)] {
        let sandbox = Sandbox::new(format!(
            "units v: binary\nunits a: hidden binary\nunits b: hidden binary\nconnect c = layered(v, a, b)
             energy = -coupling(c, weights = 0.5) - bias(v) - bias(a, values = 1) - bias(b, values = -2)
             learn layerwise(exact(epochs = 1, rate = 0), model = {model}) on {:?}",
            [[1]; 5000]
        ));
        sandbox.steps("train", "--out out");
        let weights = sandbox.weights();
        // Base rates are smoothed by one row in 5,000, which lowers that logit by 7e-4 and the mean by half as much.
        assert!((weights["a.bias"].1[0] - middle).abs() < 5e-4 && weights["b.bias"].1 == [-2.0], "{weights:?}");
    }
}

/// One step of plain gradient ascent at each level, in closed form.
#[test]
fn dbm_pretraining_doubles_the_ends_and_halves_the_middle() {
    let stack = Sandbox::new(
        "units v: spin\nunits a: hidden spin\nunits b: hidden spin\nunits d: hidden spin\nconnect c = layered(v, a, b, d)
         energy = -coupling(c, weights = 0.25) - bias(v, values = 0.5)\nlearn layerwise(exact(epochs = 1, optimizer = sgd, rate = 1)) on [[1]]",
    );
    stack.steps("train", "--out out");
    let learned = ["c.0", "c.1", "c.2"].map(|name| f64::from(stack.weights()[name].1[0]));
    // With two copies of v, each state of a has the weight cosh²(b + w a), and <v a> is a tanh(b + w a) in it.
    let (b, w) = (0.5f64, 0.25f64);
    let [up, down] = [1.0, -1.0].map(|a: f64| ((b + w * a).cosh().powi(2), a * (b + w * a).tanh()));
    let negative_phase = (up.0 * up.1 + down.0 * down.1) / (up.0 + down.0);
    let first = w + 2.0 * ((2.0 * w).tanh() - negative_phase);
    let a = (2.0 * first).tanh();
    let second = 2.0 * w + a * (2.0 * w * a).tanh() - (2.0 * w).tanh();
    let b = (second * a).tanh();
    let third = w + 2.0 * (b * (w * b).tanh() - w.tanh());
    let expected = [first, second / 2.0, third];
    // Three levels of f32 arithmetic, in which each mean is good to 1e-6.
    assert!(learned.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{learned:?} against {expected:?}");
}

#[test]
fn a_dbm_learns_with_or_without_pretraining_and_its_bound_is_below_the_truth() {
    for steps in [
        "learn layerwise(pcd)",
        "learn pcd",
        "learn cd(k = 5)",
        "learn layerwise(cd(k = 3)) on d\nlearn pcd(positive = gibbs)",
    ] {
        let sandbox = Sandbox::new(format!(
            "data d = bars_and_stripes(3)\nunits v: binary[9]\nunits a: hidden binary[12]\nunits b: hidden binary[4]
             connect c = layered(v, a, b)\n{steps} on d\nevaluate truth = likelihood on d\nevaluate likelihood(method = bound) on d"
        ));
        let results = sandbox.steps("train", "");
        let [.., truth, bound] = &results.as_array().unwrap()[..] else { unreachable!() };
        assert_eq!(
            (&truth["bound"], &truth["method"], &bound["bound"]),
            (&false.into(), &"exact".into(), &true.into())
        );
        // The bound is summed in f32, which may put it 1e-5 too high. Independent units score -6.24, so -5 shows
        // learning.
        assert!(
            number(&bound["mean"]) < number(&truth["mean"]) + 1e-5 && number(&bound["mean"]) > -5.0,
            "{steps}: {bound}"
        );
    }
}

#[test]
fn the_classifier_is_kept_beside_the_weights_and_changes_none() {
    let model =
        "units v: binary[64]\nunits a: hidden spin[30]\nunits b: hidden binary[20]\nconnect c = layered(v, a, b)
                 learn layerwise(cd(epochs = 5)) on digits\n";
    let (before, after) = (
        with_digits(model),
        with_digits(&format!(
            "{model}learn backprop(activation = tanh, epochs = 9, dropout = 0.1) on digits\nevaluate accuracy on digits"
        )),
    );
    before.steps("train", "--out out");
    let accuracy = after.steps("train", "--out out --threads 1")[2].clone();
    let (classifier, rest): (Vec<_>, Vec<_>) =
        after.weights().into_iter().partition(|(name, _)| name.starts_with("classifier."));
    assert_eq!(rest, before.weights().into_iter().collect::<Vec<_>>());
    assert_eq!(
        classifier.iter().map(|(_, (shape, _))| shape.clone()).skip(1).step_by(2).collect::<Vec<_>>(),
        [[64, 30], [30, 20], [20, 10]]
    );
    // A floor that only a working classifier reaches: guessing scores 0.1.
    assert!(number(&accuracy["accuracy"]) > 0.85, "{accuracy}");

    let reloaded = after.steps("simulate", "--weights out/weights.safetensors --only accuracy");
    assert_eq!(reloaded[0]["confusion"], accuracy["confusion"]);
    after.steps("train", "--out three --threads 3");
    assert!(after.bytes("three/weights.safetensors") == after.bytes("out/weights.safetensors"));
}

/// The floors are not tolerances: they are the least accuracy that makes each spec worth showing. Guessing scores 0.1.
#[test]
fn the_shipped_models_classify_digits_that_they_have_not_seen() {
    for (spec, min_accuracy) in [("dbm", 0.85), ("conditional", 0.9), ("labelled", 0.8)] {
        let summary = run_in(ROOT, &format!("train specs/{spec}.ebm --json --only accuracy")).json();
        let last = summary["steps"].as_array().unwrap().last().unwrap();
        assert!(number(&last["accuracy"]) >= min_accuracy, "{spec}: {last}");
    }
}

/// The rows of ones are the only ones with the label `full`.
#[test]
fn a_clamped_label_draws_rows_of_its_class() {
    let sandbox = Sandbox::new(
        "units v: binary[4]\nunits a: hidden binary[6]\nunits b: hidden binary[6]\nunits y: categorical(2)
         connect c = layered(v, a, b, y)\ndata d = load(\"rows\", labels = 5)
         learn layerwise(pcd) on d\nlearn exact on d\nevaluate accuracy on d\nsimulate gibbs(clamp = {y: \"full\"}, temperature = linear(5, 1))",
    );
    let sandbox = sandbox.with("rows", "1,1,1,1,full\n0,0,0,0,empty");
    assert_eq!(sandbox.steps("simulate", "--out out")[2]["accuracy"], 1.0);
    // If the clamp were ignored, each mean would be about 0.5.
    assert!(sandbox.array::<f64>("out/gibbs/means.npy").1[..4].iter().all(|&mean| mean > 0.8));
}
