//! Gradient rules, scores and files of weights.

use std::path::Path;

use crate::resuming::assert_scores_as_stored;
use crate::sandbox::{ROOT, Sandbox, number, run_in};

/// The error of up to a few hundred f64 operations on numbers below 10, each rounded by at most 1e-15.
const F64_ROUNDING: f64 = 1e-12;

/// From zero, the model has <x> = 1/2 and <x1 x2> = 1/4. The rows have <x1> = 1, and <x2> = <x1 x2> = 1/2.
#[test]
fn one_exact_step_can_be_followed_by_hand() {
    for (options, weight, biases) in [
        ("centered = false, optimizer = sgd", 0.25, [0.5, 0.0]),
        // Centred at (1, 1/2), the weight's gradient is 1/4 - 1 x 0 - 1/2 x 1/2.
        ("optimizer = sgd", 0.0, [0.5, 0.0]),
        ("centered = false, optimizer = adam", 1.0, [1.0, 0.0]),
    ] {
        let sandbox = Sandbox::new(format!(
            "units x: binary[2]\nconnect w = full(x)\nenergy = -2 * coupling(w) - bias(x, values = 0)
             learn exact(epochs = 1, rate = 1, {options}) on [[1, 1], [1, 0]]"
        ));
        sandbox.steps("train", "--out out");
        let learned = sandbox.weights();
        // Each value is a few f32 operations on numbers up to 1, each rounded by at most 6e-8.
        let expected = [0.0, weight, weight, 0.0, biases[0], biases[1]];
        assert!(
            learned["w"].1.iter().chain(&learned["x.bias"].1).zip(expected).all(|(a, b)| (a - b).abs() < 1e-6),
            "{options}: {learned:?}"
        );
    }
}

/// Centring makes learning the same for the rows and for their negative.
#[test]
fn centred_learning_does_not_care_which_state_is_on() {
    for connection in ["full(a, b)", "lattice(a)"] {
        let divergence = |rows: &str, centered: bool| {
            let rule = format!("exact(epochs = 15, rate = 0.5, optimizer = sgd, centered = {centered})");
            let spec = format!("units a: binary[3]\nunits b: binary\nconnect w = {connection}\nlearn {rule} on {rows}");
            number(&Sandbox::new(spec).steps("train", "")[0]["kl"])
        };
        let (rows, negative) = (
            "[[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]",
            "[[0, 0, 1, 1], [0, 1, 1, 1], [1, 1, 0, 1], [1, 1, 1, 0]]",
        );
        // Centred runs differ only by the f32 rounding of 15 updates, at 6e-8 each. Uncentred ones differ by far more.
        assert!((divergence(rows, true) - divergence(negative, true)).abs() < 1e-6, "{connection}");
        assert!((divergence(rows, false) - divergence(negative, false)).abs() > 1e-2, "{connection}");
    }
}

/// With 20,000 rows and weights this weak, each estimate's standard error is under 0.01. The test allows five.
#[test]
fn a_planted_model_is_recovered_from_its_own_samples() {
    let (model, planted) = ("units x: spin[5]\nconnect w = lattice(x)\n", [0.5, -0.4, 0.0, 0.3, -0.2]);
    let source =
        format!("{model}energy = -coupling(w, weights = {planted:?})\nsimulate s = gibbs(chains = 20000, sweeps = 40)");
    for rule in ["exact(epochs = 200)", "cd(k = 2)", "pcd"] {
        let sandbox =
            Sandbox::new(format!("{model}energy = -coupling(w)\nlearn {rule} on load(\"drawn/s/states.npy\")"))
                .with("source.ebm", &source);
        sandbox.run("simulate source.ebm --out drawn").text();
        sandbox.steps("train", "--out out");
        let learned = sandbox.weights();
        assert_eq!(learned.keys().collect::<Vec<_>>(), ["w", "w.edges", "x.base_rates"]);
        // A weight from 20,000 rows has a standard error of about 0.007, and the sampled rules add noise of their own.
        assert!(learned["w"].1.iter().zip(planted).all(|(a, b)| (a - b).abs() < 0.05), "{rule}: {learned:?}");
    }
}

#[test]
fn the_defaults_learn_on_every_connectivity() {
    for (kind, connections) in [
        ("binary", "connect c = bipartite(h, v)"),
        ("spin", "connect c = bipartite(v, h)"),
        ("binary", "connect c = full(v, h)"),
        ("spin", "connect c = bipartite(v, h)\nconnect e = lattice(h)\nconnect f = lattice(v)"),
    ] {
        let sandbox = Sandbox::new(format!(
            "data d = shuffle(bars_and_stripes(3))\nunits v: {kind}[3, 3]\nunits h: hidden {kind}[8]\n{connections}
             learn pcd on d\nevaluate likelihood on d"
        ));
        let steps = sandbox.steps("train", "");
        let (kl, score) = (number(&steps[0]["kl"]), &steps[1]);
        // Independent units are 3.6 nats from the 14 pictures. Learning must close half of that gap.
        assert!(kl < 1.8, "{kind}, {connections}: {kl}");
        // KL = -entropy - mean log p. Each pixel is on in half the pictures, so its base rate is exactly 1/2.
        assert!((kl + 14f64.ln() + number(&score["mean"])).abs() < F64_ROUNDING);
        assert!((number(&score["baseline"]) + 9.0 * 2f64.ln()).abs() < F64_ROUNDING);
    }
}

#[test]
fn energies_and_features_sum_out_the_hidden_units() {
    let sandbox = Sandbox::new(
        "units v: binary[2]\nunits h: hidden binary\nconnect c = bipartite(v, h)
         energy = -coupling(c, weights = [[2], [-1]]) - bias(v, values = [0.5, 0])
         evaluate energy on [[1, 0], [0, 1]]\nevaluate features on [[1, 0], [0.5, 1]]",
    );
    sandbox.steps("train", "--out out");
    let is_close = |(shape, values): (Vec<u64>, Vec<f64>), axes: &[u64], expected: [f64; 2]| {
        shape == axes && values.iter().zip(expected).all(|(a, b)| (a - b).abs() < F64_ROUNDING)
    };
    let softplus = |x: f64| x.exp().ln_1p();
    assert!(is_close(sandbox.array("out/energy/values.npy"), &[2], [-0.5 - softplus(2.0), -softplus(-1.0)]));
    assert!(is_close(sandbox.array("out/features/values.npy"), &[2, 1], [1.0 / (1.0 + (-2f64).exp()), 0.5]));
}

#[test]
fn weights_come_back_whole_in_every_layout() {
    for (model, rule, names) in [
        ("units b: hidden binary[2]\nconnect c = full(b, a)", "pcd(epochs = 9)", "a.base_rates a.bias b.bias c"),
        (
            "units b: hidden spin\nunits d: hidden spin\nconnect c = layered(d, b, a)",
            "cd(epochs = 9)",
            "a.base_rates a.bias b.bias c.0 c.1 d.bias",
        ),
        ("connect c = random(a, 1.5)", "exact(epochs = 9)", "a.base_rates a.bias c c.edges"),
        ("connect c = random(a, 1.5)", "hebbian", "a.bias c.edges c.patterns"),
    ] {
        let sandbox = Sandbox::new(format!(
            "units a: spin[4]\n{model}\nlearn {rule} on [[1, 1, 0, 1], [0, 1, 0, 0], [0, 1, 1, 0]]"
        ));
        let learned = sandbox.energies("--out out");
        assert_eq!(sandbox.weights().into_keys().collect::<Vec<_>>().join(" "), names);
        assert_eq!(sandbox.energies("--weights out/weights.safetensors --seed 9"), learned, "{model}");
    }
}

#[test]
fn weights_that_do_not_fit_are_refused_with_the_difference() {
    let spec = "param n = 2\nunits v: binary[3]\nunits h: hidden binary[n]\nconnect c = bipartite(v, h)\nlearn cd(epochs = 1) on [1, 0, 1]";
    for (changed, flags, cause) in [
        (spec.into(), "--set n=4", "`h.bias` has the shape [2] there, and [4] in the spec"),
        (spec.replace("hidden binary", "hidden spin"), "", "`h` is binary there, and spin in the spec"),
        (spec.replace("(v, h)", "(h, v)"), "", "`c` joins (v, h) there, and (h, v) in the spec"),
        (spec.replace("connect c", "connect other"), "", "it lacks `other`"),
        (format!("{spec}\nenergy = -coupling(c)"), "", "it holds `h.bias`, which has no place"),
    ] {
        let sandbox = Sandbox::new(spec).with("changed.ebm", changed);
        sandbox.steps("train", "--out out");
        sandbox.run(&format!("simulate changed.ebm --weights out/weights.safetensors {flags}")).assert_refused(cause);
    }
    Sandbox::new(spec).run("train spec.ebm --weights spec.ebm").assert_refused("not a whole safetensors file");
}

#[test]
fn bad_rows_and_runaway_rates_are_stopped() {
    let model = "units v: binary[2]\nunits h: hidden binary[40]\nconnect c = bipartite(v, h)\n";
    for (step, cause) in [
        ("learn pcd on [[0, 1], [0, 255]]", "row 2, column 2 holds 255, which is neither a state nor a mean"),
        ("evaluate features on [1, ?]", "row 1, column 2 is unknown"),
        ("learn pcd on [1, 0, 7]", "if one column is a label"),
        ("evaluate likelihood on [0.5, 1]", "holds 0.5, which is not a state"),
        ("learn pcd(rate = anneal) on [1, 0]", "not a learning rate"),
        ("learn pcd(rate = 100, weight_decay = 1) on [1, 0]", "learning diverged in epoch"),
        ("connect d = full(h)\nlearn exact on [1, 0]", "an exact update would sum over 2^"),
        ("simulate gibbs", "no `learn` or `evaluate` step"),
    ] {
        Sandbox::new(format!("{model}{step}")).run("train spec.ebm").assert_refused(cause);
    }
    let rushed = "units v: spin[60]\nconnect c = full(v)\nenergy = coupling(c, weights = normal(0, 1))
                  evaluate likelihood(steps = 3) on random_patterns(2, 60)";
    assert!(Sandbox::new(rushed).run("train spec.ebm").err.contains("importance weights have collapsed"));
}

#[test]
fn the_tutorials_commands_run_and_beat_the_baseline() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/tutorial.md")).unwrap();
    let copy = |path: &str| std::fs::read(Path::new(ROOT).join(path)).unwrap();
    let sandbox = Sandbox::new("")
        .with("specs/rbm.ebm", copy("specs/rbm.ebm"))
        .with("specs/data/digits.csv", copy("specs/data/digits.csv"));
    assert!(page.contains(String::from_utf8(copy("specs/rbm.ebm")).unwrap().split_once('\n').unwrap().1));
    let commands: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("    ebmc ")).collect();
    assert!(commands.len() >= 4);
    for command in commands {
        sandbox.run(command).text();
    }
    let summary: serde_json::Value = serde_json::from_slice(&sandbox.bytes("run/summary.json")).unwrap();
    // The margin of 5 nats is one that only a model which has learned the shapes of the digits can reach.
    assert!(number(&summary["steps"][1]["mean"]) > number(&summary["steps"][1]["baseline"]) + 5.0);
}

#[test]
fn stored_weights_of_format_1_still_open() {
    let output = run_in(
        Path::new(ROOT).join("tests/stored"),
        "train learned.ebm --weights weights-1.safetensors --set rate=0 --json",
    );
    assert_scores_as_stored(&output.json()["steps"][1], 1);
}

/// The row is standardised by the stored means, and the label `small` is known from the file alone.
#[test]
fn stored_weights_of_format_1_keep_their_classifier_labels_and_standardisation() {
    let flags = "simulate classifier.ebm --weights weights-1-classifier.safetensors --json";
    let features = &run_in(Path::new(ROOT).join("tests/stored"), flags).json()["steps"][0];
    assert!((number(&features["mean"]) - 0.24630466638909992).abs() < F64_ROUNDING, "{features}");
    let stored = |name: &str| std::fs::read(Path::new(ROOT).join("tests/stored").join(name)).unwrap();
    let sandbox = Sandbox::new([stored("classifier.ebm"), b"evaluate accuracy on rows".into()].concat())
        .with("labelled.csv", stored("labelled.csv"))
        .with("weights", stored("weights-1-classifier.safetensors"));
    let accuracy = &sandbox.steps("simulate", "--weights weights --only accuracy")[0];
    assert_eq!((&accuracy["method"], &accuracy["accuracy"]), (&"classifier".into(), &1.0.into()));
}
