//! Schedules in the energy, the trajectory, and steps that start from others.

use serde_json::Value;

use crate::sandbox::{Sandbox, number};

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

/// Each point is the mean of `draws` independent values whose variance is at most 1.
#[track_caller]
fn assert_follows(trajectory: &Value, curve: &str, draws: f64, expected: impl Fn(f64, f64) -> f64) {
    let [fields, temperatures, means] =
        [&trajectory["H"], &trajectory["temperature"], &trajectory[curve]["mean"]].map(numbers);
    assert!(means.len() >= 20);
    for ((field, temperature), mean) in fields.into_iter().zip(temperatures).zip(means) {
        let expected = expected(field, temperature);
        assert!((mean - expected).abs() < 5.5 / draws.sqrt(), "{curve} at H = {field}: {mean} for {expected}");
    }
}

#[test]
fn free_units_follow_the_field_on_every_kernel() {
    let schedule = "schedule H = linear([-2, 2, -1])";
    let step = "simulate gibbs(temperature = linear(2, 1), sweeps = 40)";
    let spins: fn(f64) -> f64 = f64::tanh;
    let bits: fn(f64) -> f64 = |field| 1.0 / (1.0 + (-field).exp());
    let classes: fn(f64) -> f64 = |field| 1.0 / (1.0 + 2.0 * (-field).exp());
    for (kind, statistic, rest, flags, mean) in [
        ("spin", "x[i]", "", "", spins),
        ("spin", "x[i]", "", "--engine dense", spins),
        ("binary", "x[i]", "", "", bits),
        ("binary", "x[i]", "constraint loose = sum(x) >= 1", "", bits),
        ("categorical(3)", "(x[i] == 2)", "", "", classes),
    ] {
        let total = format!("sum({statistic} for i in range(400))");
        let spec = format!(
            "units x: {kind}[400]\n{schedule}\nenergy = -H * {total}\nmeasure m = {total} / 400\n{rest}\n{step}"
        );
        let trajectory = &Sandbox::new(spec).simulate(flags)["trajectory"];
        assert_follows(trajectory, "m", 400.0 * 64.0, |field, temperature| mean(field / temperature));
        let [fields, means, energies] =
            [&trajectory["H"], &trajectory["m"]["mean"], &trajectory["energy"]["mean"]].map(numbers);
        for ((field, mean), energy) in fields.into_iter().zip(means).zip(energies) {
            assert!((energy + 400.0 * field * mean).abs() < 1e-9, "{kind}: {energy} at H = {field}");
        }
    }
}

#[test]
fn gaussians_and_means_follow_the_field() {
    let spec = |kind, rule| {
        format!("units x: {kind}[400]\nschedule H = linear(-1, 1)\nenergy = -H * sum(x)\nsimulate {rule}(sweeps = 20)")
    };
    let gaussians = Sandbox::new(spec("gaussian", "gibbs")).simulate("");
    assert_follows(&gaussians["trajectory"], "magnetization", 400.0 * 64.0, |field, _| field);
    let means = Sandbox::new(spec("spin", "mean_field")).simulate("");
    assert_follows(&means["trajectory"], "magnetization", 1e11, |field, _| field.tanh());
}

/// The second unit of each pair is drawn last, given the first.
#[test]
fn a_schedule_drives_a_coupling_and_a_measure() {
    let spec = "units x: spin[200, 2]\nschedule H = steps([0, -1, 0.5])
        let bonds = mean(x[i, 0] * x[i, 1] for i in range(200))
        energy = -200 * H * bonds\nmeasure alike = bonds\nmeasure work = H * bonds\nsimulate gibbs(sweeps = 30)";
    let trajectory = &Sandbox::new(spec).simulate("")["trajectory"];
    assert_follows(trajectory, "alike", 200.0 * 64.0, |field, _| field.tanh());
    assert_follows(trajectory, "work", 200.0 * 64.0, |field, _| field * field.tanh());
}

/// At T = 0, a spin among four aligned neighbours turns once the field passes 4.
#[test]
fn a_cold_magnet_turns_at_its_coercive_field_at_any_scale() {
    for scale in [1e-20, 1.0, 1e20] {
        let spec = format!(
            "units s: spin[8, 8]\nconnect bonds = lattice(s)\nschedule H = linear([0, 5, -5])
            energy = -{scale:e} * (coupling(bonds, weights = 1) + H * sum(s))
            simulate hopfield(start = {{s: -1}}, sweeps = 100, chains = 1)"
        );
        let trajectory = &Sandbox::new(spec).simulate("")["trajectory"];
        let mut expected = -1.0;
        for (field, found) in numbers(&trajectory["H"]).into_iter().zip(numbers(&trajectory["magnetization"]["mean"])) {
            expected = if field.abs() > 4.0 { field.signum() } else { expected };
            assert_eq!(found, expected, "at H = {field}");
        }
    }
}

#[test]
fn a_driven_run_is_drawn_and_is_the_same_on_any_threads_and_when_resumed() {
    for rule in ["gibbs", "metropolis"] {
        let sandbox = Sandbox::new(format!(
            "units s: spin[8, 8]\nconnect bonds = lattice(s)\nschedule H = linear([-1, 1, -1])
            energy = -coupling(bonds, weights = 1) - H * sum(s)\nmeasure magnetization = s[0]
            simulate loop = {rule}(temperature = 1.5, start = {{s: -1}}, clamp = {{s: [-1{}]}}, chains = 40, sweeps = 300)",
            ", ?".repeat(63)
        ));
        let trajectory = sandbox.simulate("--out out --threads 1")["trajectory"].take();
        assert_eq!(trajectory, sandbox.simulate("--threads 3")["trajectory"]);
        assert_eq!(trajectory, sandbox.simulate("--out out --resume")["trajectory"]);
        let means = numbers(&trajectory["magnetization"]["mean"]);
        assert!(means[75] < -0.9 && means[225] > 0.8, "it lags behind the field: {means:?}");
        assert!(numbers(&trajectory["measure magnetization"]["mean"]).iter().all(|&mean| mean == -1.0));
        let picture = String::from_utf8(sandbox.bytes("out/loop/trajectory-magnetization.svg")).unwrap();
        assert!(picture.contains("rising") && picture.contains("falling"));
        sandbox.run("exact spec.ebm").assert_refused("a schedule changes");
        sandbox.run("verify spec.ebm").text();
    }
}

#[test]
fn learned_weights_serve_a_spec_that_adds_a_schedule() {
    let model = "units x: spin[50]\nweight h";
    let rows = format!("[[1{0}], [1{0}], [1{0}], [-1{1}]]", ", 1".repeat(49), ", -1".repeat(49));
    let sandbox = Sandbox::new(format!("{model}\nenergy = -h * sum(x)\nlearn fit on {rows}"));
    sandbox.run("train spec.ebm --out out").text();
    let driven =
        format!("schedule H = linear(-1, 1)\n{model}\nenergy = -(H + h) * sum(x)\nsimulate gibbs(sweeps = 20)");
    let step = sandbox.with("spec.ebm", driven).simulate("--weights out/weights.safetensors");
    assert_follows(&step["trajectory"], "magnetization", 50.0 * 64.0, |field, _| (field + 0.5f64.atanh()).tanh());
}

#[test]
fn a_temperature_schedule_has_a_trajectory_and_a_fixed_one_has_none() {
    let spec = "units s: spin[4]\nenergy = -sum(s)\nschedule cooling = linear([3, 1, 2])
        simulate gibbs(temperature = cooling, sweeps = 5)\nsimulate gibbs(sweeps = 5)";
    let steps = Sandbox::new(spec).steps("simulate", "");
    assert_eq!(numbers(&steps[0]["trajectory"]["sweep"]), [1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(numbers(&steps[0]["trajectory"]["cooling"]), [3.0, 2.0, 1.0, 1.5, 2.0]);
    assert_eq!(steps[0]["trajectory"]["temperature"], steps[0]["trajectory"]["cooling"]);
    assert!(steps[1]["trajectory"].is_null());
}

/// Without an energy, `hopfield` moves nothing.
#[test]
fn a_step_goes_on_from_the_final_states_of_another() {
    for units in ["spin[20]", "categorical(5)[20]", "permutation[20]"] {
        for (first, rows) in [("gibbs(chains = 70, sweeps = 4)", 70), ("draw(count = 5)", 5), ("minimize", 1)] {
            let sandbox = Sandbox::new(format!(
                "units x: {units}\nenergy = 0\nsimulate a = {first}\nsimulate other = gibbs(sweeps = 4)
                simulate b = hopfield(start = a)\nsimulate c = hopfield(start = b)"
            ));
            assert_eq!(sandbox.steps("simulate", "--out out --only c").as_array().unwrap().len(), 3);
            let states = sandbox.array::<i8>("out/a/states.npy");
            assert_eq!(states.0, [rows, 20]);
            assert_eq!(sandbox.array::<i8>("out/c/states.npy"), states, "{units} from {first}");
        }
    }
}

#[test]
fn a_clamp_overrides_the_states_of_an_earlier_step() {
    let spec = "units p: permutation[4]\nenergy = 0\nsimulate a = gibbs(sweeps = 4)
        simulate b = hopfield(start = a, clamp = [2, ?, ?, 0])";
    let sandbox = Sandbox::new(spec);
    sandbox.simulate("--out out");
    let (_, states) = sandbox.array::<i8>("out/b/states.npy");
    assert!(states.chunks(4).all(|state| state == [2, 1, 3, 0] || state == [2, 3, 1, 0]), "{states:?}");
}
