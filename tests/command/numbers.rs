//! Integers, real units and angles, against known answers.

use std::f64::consts::TAU;

use serde_json::Value;

use crate::sandbox::{Sandbox, number};

#[track_caller]
fn assert_within_error(estimate: &Value, expected: f64) {
    let [mean, stderr] = ["mean", "stderr"].map(|key| number(&estimate[key]));
    assert!((mean - expected).abs() < 5.0 * stderr && stderr < 0.03 * expected.abs(), "{estimate} for {expected}");
}

/// The mean of `quantity` under exp(-`energy`), by the midpoint rule.
fn integral([low, high]: [f64; 2], energy: impl Fn(f64) -> f64, quantity: impl Fn(f64) -> f64) -> f64 {
    let points = (0..20_000).map(|cell| low + (high - low) * (f64::from(cell) + 0.5) / 20_000.0);
    let weighted: f64 = points.clone().map(|x| quantity(x) * (-energy(x)).exp()).sum();
    weighted / points.map(|x| (-energy(x)).exp()).sum::<f64>()
}

/// ⟨cos⟩ = I₁(1 / T) / I₀(1 / T). The coldest runs in f64, and so does the term that is no plain cosine.
#[test]
fn an_open_xy_chain_has_the_ratio_of_bessel_functions() {
    for (temperature, term) in [(2.0, "cos(d)"), (0.5, "cos(d)"), (0.5, "(1 - 2 * sin(d / 2) ^ 2)"), (0.001, "cos(d)")]
    {
        let term = term.replace('d', "(x[i] - x[j])");
        let spec = format!(
            "units x: angle[5]\nconnect c = lattice(x, periodic = false)\nenergy = -sum({term} for i, j in c)
             measure slack = 1 - mean(cos(x[i] - x[j]) for i, j in c)
             simulate metropolis(temperature = {temperature}, sweeps = 2000)"
        );
        let expected = integral([0.0, TAU], |x| (1.0 - x.cos()) / temperature, |x| 1.0 - x.cos());
        assert_within_error(&Sandbox::new(spec).simulate("")["measures"]["slack"], expected);
    }
}

#[test]
fn the_magnetization_of_angles_is_the_length_of_their_mean_direction() {
    let spec = "units x: angle[2]\nenergy = cos(x[0] - x[1])\nsimulate metropolis(clamp = {x: [-1, 7]}, sweeps = 8)";
    let magnetization = number(&Sandbox::new(spec).simulate("")["magnetization"]["mean"]);
    assert!((magnetization - 4f64.cos().abs()).abs() < 1e-6, "{magnetization}");
}

#[test]
fn the_mean_of_an_angle_is_its_mean_direction() {
    let spec = "units s: spin\nunits x: angle[2]\nenergy = -5 * cos(x[0] - 0.2) - 5 * cos(x[1] + 0.2) - s";
    let means = &Sandbox::new(spec).simulate("")["means"][0];
    for (slot, expected) in [1f64.tanh(), 0.2, TAU - 0.2].into_iter().enumerate() {
        assert!((number(&means[slot]) - expected).abs() < 0.03, "{means}");
    }
}

/// Sixteen chains run together, and the lanes that hold none are 0, which is not a value of these.
#[test]
fn a_range_without_zero_takes_any_number_of_chains() {
    let spec = "param t = [i for i in range(18)]\nunits x: integer(-20, -3)[2]\nunits y: integer(-3, -1)\nweight w[18]
        energy = t[x[0] + 20] / 9 + w[x[1] + 20] + y\nconstraint next = x[0] + 1 == x[1]
        learn pcd(epochs = 2, chains = 3) on [[-5, -4, -1]]
        evaluate free_energy\nsimulate draw(count = 3)\nsimulate gibbs(clamp = {y: -2}, chains = 1)";
    assert_eq!(Sandbox::new(spec).steps("simulate", "").as_array().unwrap().len(), 4);
}

#[test]
fn steps_find_any_scale_under_every_rule() {
    for (kind, scale) in
        [("real", 1e-9), ("real", 1e7), ("real(-1000, 1000)", 1e-3), ("integer(-16000000, 16000000)", 500.0)]
    {
        for rule in ["metropolis(sweeps = 2000)", "tempering(4, 1, 3, sweeps = 2000)", "draw"] {
            let spec = format!("units x: {kind}\nlet z = x / {scale:e} - 3\nenergy = z ^ 2 / 2 + 2\nsimulate {rule}");
            assert_within_error(&Sandbox::new(spec).simulate("")["energy"], 2.5);
        }
    }
}

/// The energy is not finite at an end, or where two units meet.
#[test]
fn poles_are_no_faults() {
    let beta = "units x: real(0, 1)\nenergy = -2 * ln(x) - ln(1 - x)\nmeasure m = x";
    assert_within_error(&Sandbox::new(beta).simulate("")["measures"]["m"], 0.6);
    // There are only 1,600 values in f32, so they meet often.
    let pair = "units x: real(10000, 10001.6)[2]\nenergy = -ln(abs(x[0] - x[1]))\nmeasure m = abs(x[0] - x[1])";
    assert_within_error(&Sandbox::new(pair).simulate("")["measures"]["m"], 0.8);
}

#[test]
fn a_constraint_on_real_units_has_no_slack() {
    let spec = "units x: real(0, 1)[2]\nconstraint under = sum(x) <= 1\nenergy = 0\nmeasure m = x[0]";
    assert_within_error(&Sandbox::new(spec).simulate("")["measures"]["m"], 1.0 / 3.0);
    let at_the_limit = "units x: real(0, 1)\nunits y: real[2]\nconstraint a = x <= 0.1\nconstraint b = sum(y) <= 0.3
        energy = dot(y, y)\nmeasure m = x == 0.1\nsimulate metropolis(clamp = [0.1, 0.1, 0.2], sweeps = 8)";
    assert_eq!(Sandbox::new(at_the_limit).simulate("")["measures"]["m"]["mean"], 1.0);
}

#[test]
fn verify_refines_its_grid_for_a_rugged_energy() {
    let text = Sandbox::new("units x: real(0, 20)\nenergy = 3 * cos(10 * x)").run("verify spec.ebm").text();
    assert!(text.contains("invariance") && !text.contains("FAIL"), "{text}");
}

#[test]
fn a_unit_that_runs_off_is_an_error() {
    for (energy, rule) in [
        ("x[0] ^ 2 - x[1]", "metropolis"),
        ("x[0] ^ 2 - x[1]", "hopfield"),
        ("x[0] ^ 2 + cos(x[1])", "draw"),
        ("dot(x, x) + 3 * x[0] * x[1]", "metropolis"),
    ] {
        let spec = format!("units x: real[2]\nenergy = {energy}\nsimulate {rule}");
        Sandbox::new(spec).run("simulate spec.ebm").assert_refused("runs off to infinity");
    }
    let heavy_tails = "units x: real\nenergy = ln(1 + x ^ 2)\nmeasure near = abs(x) < 1";
    assert_within_error(&Sandbox::new(heavy_tails).simulate("")["measures"]["near"], 0.5);
    let student = "units x: real\nenergy = 2 * ln(1 + x ^ 2)\nmeasure near = abs(x) < 1\nsimulate draw";
    assert_within_error(&Sandbox::new(student).simulate("")["measures"]["near"], 0.5 + 2.0 / TAU);
}

#[test]
fn hopfield_descends_to_the_nearest_minimum() {
    let spec = "units x: real(-1e9, 1e9)[2]\nunits n: integer(0, 1000000)\nunits t: angle
        energy = (x[0] ^ 2 - 1) ^ 2 + (x[1] - 2 * x[0]) ^ 2 + abs(n - 765432) - cos(t - 6)
        simulate hopfield(start = [-0.6, -1, 5, 1])";
    let sandbox = Sandbox::new(spec);
    sandbox.simulate("--out run");
    let (_, state) = sandbox.array::<f32>("run/hopfield/states.npy");
    let errors = state.iter().zip([-1.0, -2.0, 765_432.0, 6.0]).map(|(found, expected)| (found - expected).abs());
    assert!(errors.fold(0.0, f32::max) < 1e-3, "{state:?}");
}

#[test]
fn a_modern_hopfield_network_recalls_real_patterns() {
    let row =
        |row: usize| format!("{:?}", Vec::from_iter((0..60).map(|cell| ((row + 2) * cell * cell % 61) as f64 / 20.0)));
    let spec = format!(
        "data stored = [{}]\nunits q: real[60]
         energy = dot(q, q) / 2 - ln(sum(exp(dot(row, q) - dot(row, row) / 2) for row in stored))
         simulate hopfield(start = erase(stored, 0.1), patterns = stored)",
        Vec::from_iter((0..4).map(row)).join(", ")
    );
    assert_eq!(Sandbox::new(spec).run("simulate spec.ebm").text().matches("  the pattern").count(), 4);
}

/// Every rule sees an integer as it sees a categorical unit less the lowest value.
#[test]
fn an_integer_is_summed_solved_and_sampled_as_a_class_is() {
    let model = |units: &str, shift: i32| {
        format!(
            "units k: {units}[4]\nlet s[i] = k[i] - {shift} for i in range(4)\ndata t = [1, 0, 3, 0.5]
             energy = 0.4 * sum(s[i] ^ 2 - s[i] * s[(i + 1) % 4] / 2 for i in range(4)) + (s[0] == -1) + t[s[1] + 2] + 3
             constraint total = s[0] + s[1] + 2 * s[2] == -2\nconstraint apart = s[3] != s[0]
             evaluate free_energy(clamp = {{k: [?, ?, ?, {}]}})\nsimulate minimize(keep = 5)",
            shift - 2
        )
    };
    let classes = Sandbox::new(model("categorical(4)", 2));
    let expected = classes.steps("simulate", "");
    let mean_energy = number(&classes.run("exact spec.ebm --json").json()["mean_energy"]);
    for (units, shift) in [("integer(-2, 1)", 0), ("integer(298, 301)", 300)] {
        let sandbox = Sandbox::new(model(units, shift) + "\nsimulate gibbs\nsimulate metropolis\nsimulate draw");
        let steps = sandbox.steps("simulate", "");
        assert!((number(&steps[0]["log_z"]) - number(&expected[0]["log_z"])).abs() < 1e-9);
        for place in 0..5 {
            assert!((number(&steps[1]["energies"][place]) - number(&expected[1]["energies"][place])).abs() < 1e-9);
        }
        (2..5).for_each(|step| assert_within_error(&steps[step]["energy"], mean_energy));
    }
}

#[test]
fn an_integer_is_fitted_as_a_class_is() {
    let fitted = |units: &str, shift: i32| {
        let cells = [[0, 0], [1, 1], [2, 2], [0, 1], [2, 1], [2, 2], [1, 0], [2, 0]];
        let rows = cells.map(|row| row.map(|cell| cell + shift - 1));
        let spec = format!(
            "units k: {units}[2]\nweight w\nweight d\nlet s[i] = k[i] - {shift} for i in range(2)
             energy = -w * s[0] * s[1] + d * s[0] ^ 2\nlearn fit on {rows:?}\nevaluate likelihood on {rows:?}"
        );
        number(&Sandbox::new(spec).steps("train", "")[1]["mean"])
    };
    assert!((fitted("integer(-1, 1)", 0) - fitted("categorical(3)", 1)).abs() < 1e-6);
}

#[test]
fn integers_under_an_equation_reach_their_optimum() {
    let spec = "units q: integer(0, 9999)[4]\nconstraint total = dot([3, 5, 7, 11], q) == 100003
        energy = sum((q[i] - 4000) ^ 2 for i in range(4))\nsimulate minimize(target = 78315)";
    assert_eq!(number(&Sandbox::new(spec).simulate("")["energy"]["best"]), 78315.0);
}

/// Exchanges alone would keep the values that a chain began with.
#[test]
fn transfers_share_out_a_total() {
    let spec = "units n: integer(0, 100000)[3]\nconstraint total = sum(n) == 30000\nenergy = 0
        measure square = mean((n[i] / 30000) ^ 2 for i in range(3))\nsimulate metropolis(sweeps = 20000)";
    let step = Sandbox::new(spec).simulate("");
    assert_within_error(&step["measures"]["square"], 1.0 / 6.0);
    assert_eq!(step["mixed"], true);
}
