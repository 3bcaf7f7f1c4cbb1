//! Categorical, gaussian and input units, against closed forms.

use std::f64::consts::TAU;

use crate::sandbox::{Sandbox, in_turn, number};

/// The error of up to a hundred f64 operations on numbers below 10, each rounded by at most 1e-15.
const F64_ROUNDING: f64 = 1e-13;

fn is_close(values: impl IntoIterator<Item = f64>, expected: &[f64], tolerance: f64) -> bool {
    let values: Vec<f64> = values.into_iter().collect();
    values.len() == expected.len() && values.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance)
}

fn numbers(list: &serde_json::Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

#[test]
fn a_categorical_unit_is_one_unit_with_a_row_for_each_class() {
    let sandbox = Sandbox::new(
        "units y: categorical(3)\nunits s: spin\nconnect c = bipartite(y, s)
         energy = -coupling(c, weights = [[1], [0], [-2]]) - bias(y, values = [0, 0.5, 0])
         simulate gibbs(clamp = {y: 2}, samples = 2, chains = 5)",
    );
    assert_eq!(sandbox.energies(""), [1.0, -1.0, -0.5, -0.5, -2.0, 2.0]);
    let (exact, weights) = (sandbox.run("exact spec.ebm --json").json(), [1f64.cosh(), 0.5f64.exp(), 2f64.cosh()]);
    let total: f64 = weights.iter().sum();
    let expected = [weights[0], weights[1], weights[2], 1f64.sinh() - 2f64.sinh()].map(|weight| weight / total);
    assert!(is_close(numbers(&exact["marginals"]), &expected, F64_ROUNDING));
    assert_eq!((&exact["model"]["units"], &exact["ground_state"]), (&2.into(), &[2, -1].into()));

    sandbox.simulate("--out out");
    let (shape, samples) = sandbox.array::<i8>("out/gibbs/samples.npy");
    assert!(shape == [5, 2, 2] && samples.chunks(2).all(|state| state[0] == 2));
    assert_eq!(sandbox.array::<f64>("out/gibbs/means.npy").1[..3], [0.0, 0.0, 1.0]);
}

#[test]
fn states_take_the_narrowest_type_that_holds_them() {
    let many = Sandbox::new("units y: categorical(300)\nsimulate gibbs(clamp = {y: 299}, chains = 1, sweeps = 1)");
    many.simulate("--out out");
    assert_eq!(many.array::<i16>("out/gibbs/states.npy").1, [299]);
    let real =
        Sandbox::new("units g: gaussian[2]\nenergy = -bias(g, values = [0.5, -3])\nsimulate gibbs(temperature = 0)");
    real.simulate("--out out");
    assert_eq!(real.array::<f32>("out/gibbs/best.npy").1, [0.5, -3.0]);
    let results = ebmc::Program::open(real.path("spec.ebm"), &Default::default()).unwrap().simulate().unwrap();
    assert_eq!((results.states("gibbs"), &results.values("gibbs").unwrap()[0]), (None, &vec![0.5, -3.0]));
}

/// Each of two gaussians with the weight w has the variance T / (1 - w²).
#[test]
fn coupled_gaussians_follow_their_closed_form() {
    let sandbox = Sandbox::new(
        "units x: gaussian[2]\nconnect c = full(x)\nenergy = -coupling(c, weights = 0.6)
         evaluate likelihood on [[1, 2]]\nsimulate gibbs(temperature = 2)",
    );
    let (exact, steps) = (sandbox.run("exact spec.ebm --temperature 2 --json").json(), sandbox.steps("simulate", ""));
    assert!(is_close(
        ["log_z", "mean_energy"].map(|key| number(&exact[key])),
        &[(2.0 * TAU / 0.8).ln(), 2.0],
        F64_ROUNDING
    ));
    assert!((number(&steps[0]["mean"]) + 2.5 - 1.2 + (TAU / 0.8).ln()).abs() < F64_ROUNDING);
    // A normal error exceeds five standard errors with probability 6e-7.
    assert!((number(&steps[1]["energy"]["mean"]) - 2.0).abs() < 5.0 * number(&steps[1]["energy"]["stderr"]));
}

/// With 8,000 rows, the standard error of each weight is about 0.01. The test allows six.
#[test]
fn planted_models_of_each_type_are_recovered_from_their_own_samples() {
    let models = [
        ("units a: gaussian[2]\nunits b: spin", "[[0.8], [-0.5]]"),
        ("units a: categorical(2)\nunits b: gaussian", "[[0.7], [-0.4]]"),
        ("units a: gaussian[2]\nunits b: gaussian", "[[0.4], [-0.3]]"),
    ];
    for (turn, (units, weights)) in models.into_iter().enumerate() {
        let model = format!("{units}\nconnect c = bipartite(a, b)\n");
        let source = format!(
            "{model}energy = -coupling(c, weights = {weights})\nsimulate s = gibbs(chains = 8000, sweeps = 40)"
        );
        for rule in in_turn(&["exact(epochs = 100)", "cd(k = 3)", "pcd"], turn) {
            let spec = format!("{model}energy = -coupling(c)\nlearn {rule} on load(\"drawn/s/states.npy\")");
            let sandbox = Sandbox::new(spec).with("source.ebm", &source);
            sandbox.run("simulate source.ebm --out drawn").text();
            sandbox.steps("train", "--out out");
            let planted = serde_json::from_str::<[[f64; 1]; 2]>(weights).unwrap().concat();
            let learned = sandbox.weights()["c"].1.clone();
            assert!(
                is_close(learned.iter().map(|&weight| weight.into()), &planted, 0.06),
                "{units}, {rule}: {learned:?}"
            );
        }
    }
}

/// The inputs are lopsided, and y is on in a quarter of the rows with x = 0 and three quarters of those with x = 1.
#[test]
fn a_conditional_model_is_logistic_regression() {
    let rows = [[[0, 0]; 9].as_slice(), &[[0, 1]; 3], &[[1, 0]], &[[1, 1]; 3]].concat();
    // The exact rule converges, up to the f32 rounding of 1,000 updates. The sampled rules keep a noise of about 0.02:
    // one batch gives the weight an error of 1.3, and a few thousand are averaged. They are allowed five times that.
    for (rule, tolerance) in [("exact", 1e-4), ("cd(weight_decay = 0)", 0.1), ("pcd(weight_decay = 0)", 0.1)] {
        let sandbox = Sandbox::new(format!(
            "units x: input binary\nunits y: binary\nconnect c = bipartite(x, y)
             learn {rule} on {rows:?}\nevaluate likelihood on [[1, 1], [0.5, 0]]"
        ));
        sandbox.steps("simulate", "--out out");
        let learned = ["c", "y.bias", "x.bias"].map(|name| f64::from(sandbox.weights()[name].1[0]));
        assert!(
            is_close(learned, &[9f64.ln(), -3f64.ln(), 0.0], tolerance) && learned[2] == 0.0,
            "{rule}: {learned:?}"
        );
        assert!(is_close(sandbox.array("out/likelihood/values.npy").1, &[0.75f64.ln(), 0.5f64.ln()], tolerance));
        assert_eq!(
            sandbox.array::<f32>("out/gibbs/states.npy").1.into_iter().step_by(2).collect::<Vec<_>>(),
            [1.0, 0.5]
        );
        sandbox.run("exact spec.ebm").assert_refused("`x` is an input");
    }
}

/// On a square lattice, m = tanh(4 m / T).
#[test]
fn mean_field_finds_the_textbook_magnetization() {
    let sandbox = Sandbox::new(
        "param T = 3\nunits x: spin[4, 4]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = 1)
         simulate mean_field(temperature = T, start = {x: 1}, chains = 1)",
    );
    let (cold, hot) = (sandbox.simulate("--out out"), sandbox.simulate("--set T=5"));
    let m = (0..200).fold(1.0f64, |m, _| (4.0 * m / 3.0).tanh());
    let entropy: f64 = [0.5 + m / 2.0, 0.5 - m / 2.0].iter().map(|p| -p * p.ln()).sum();
    // The iteration stops once no mean changes by 1e-6, which leaves it a few times that from its fixed point.
    assert!(is_close(sandbox.array("out/mean_field/means.npy").1, &[m; 16], 1e-5));
    assert!((number(&cold["free_energy"]["best"]) - 16.0 * (-2.0 * m * m - 3.0 * entropy)).abs() < 1e-5);
    assert!(number(&hot["magnetization"]["abs"]) < 1e-5 && number(&hot["sweeps"]) < 100.0);
}

#[test]
fn standardisation_follows_the_training_rows_into_the_file_of_weights() {
    let model = "units g: gaussian[2]\nenergy = -bias(g)\n";
    let learning = "data train = [[1, 7], [5, 7]]\nlearn exact(epochs = 1, rate = 0) on standardize(train)\n";
    let sandbox = Sandbox::new(format!("{model}{learning}evaluate energy on standardize([[7, 8]], like = train)"))
        .with("later.ebm", format!("{model}evaluate energy on standardize([[7, 8]])"))
        .with("careless.ebm", format!("{model}{learning}evaluate energy on standardize([[7, 8]])"));
    // The row becomes (2, 1): the second column never varied, so it is only shifted.
    assert_eq!(sandbox.steps("train", "--out out")[1]["mean"], 2.5);
    assert_eq!(sandbox.run("train later.ebm --weights out/weights.safetensors --json").json()["steps"][0]["mean"], 2.5);
    assert!(sandbox.run("check careless.ebm").err.contains("not standardised as"));
}
