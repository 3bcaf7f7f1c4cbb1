//! `simulate draw`, against distributions that are known exactly.

use serde_json::Value;

use crate::sandbox::{Sandbox, number, warns};

/// A mean is further than this many errors from the truth about once in 10^7 tries.
const ERRORS: f64 = 5.3;

/// Too weak to matter, but no two are the same, so the model cannot be eliminated.
const TANGLE: &str = "coupling(w, weights = normal(0, 1e-7))";

/// The magnetization of each of a step's states, which are of spins.
fn magnetizations(sandbox: &Sandbox) -> Vec<f64> {
    let (shape, states) = sandbox.array::<i8>("out/draw/states.npy");
    let mean = |state: &[i8]| state.iter().map(|&spin| f64::from(spin)).sum::<f64>() / state.len() as f64;
    states.chunks(shape[1] as usize).map(mean).collect()
}

#[track_caller]
fn assert_mean(values: &[f64], truth: f64, sd: f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    assert!((mean - truth).abs() < ERRORS * sd / (values.len() as f64).sqrt(), "{mean} against {truth}");
}

#[track_caller]
fn assert_trusted(step: &Value, method: &str) {
    assert!(step["method"] == method && step["mixed"] == true && step["warnings"] == serde_json::json!([]), "{step}");
}

/// Gibbs sampling keeps each chain in the mode that it began nearest to, and finds a magnetization near 0.
#[test]
fn two_modes_get_their_weights_exactly_or_by_tempering() {
    for (more, method) in [("0", "exact"), (TANGLE, "tempering")] {
        let sandbox = Sandbox::new(format!(
            "units s: spin[100]\nconnect w = full(s)
             energy = -coupling(w, weights = 0.015) - bias(s, values = 0.006) + {more}\nsimulate draw(count = 777)"
        ));
        let step = sandbox.simulate("--out out");
        assert_trusted(&step, method);
        let drawn = magnetizations(&sandbox);
        assert_eq!((drawn.len(), &step["count"]), (777, &777.into()));
        assert_mean(&drawn, 0.401, 0.76);
        assert!(
            (number(&step["magnetization"]["mean"]) - 0.401).abs() < ERRORS * number(&step["magnetization"]["stderr"])
        );
        // Neighbours are independent, and so are the draws of one chain, which are 64 apart.
        for lag in [1, 64] {
            let products: Vec<f64> = drawn.iter().zip(&drawn[lag..]).map(|(a, b)| (a - 0.401) * (b - 0.401)).collect();
            assert_mean(&products, 0.0, 0.58);
        }
    }
}

#[test]
fn each_row_of_a_clamp_gets_its_own_states_at_the_temperature() {
    for (size, method) in [(2, "exact"), (40, "tempering")] {
        let sandbox = Sandbox::new(format!(
            "units a: spin\nunits s: spin[{size}]\nconnect c = bipartite(a, s)\nconnect w = full(s)
             energy = -coupling(c, weights = 1) + {TANGLE}
             simulate draw(count = 300, temperature = 2, clamp = {{a: [[1], [-1], [1]]}})"
        ));
        assert_trusted(&sandbox.simulate("--out out"), method);
        let (shape, states) = sandbox.array::<i8>("out/draw/states.npy");
        assert_eq!(shape, [900, size + 1]);
        for (states, clamped) in states.chunks(states.len() / 3).zip([1, -1, 1]) {
            let states = states.chunks(size as usize + 1);
            assert!(states.clone().all(|state| state[0] == clamped));
            let free: Vec<f64> = states.flat_map(|state| &state[1..]).map(|&spin| f64::from(spin * clamped)).collect();
            assert_mean(&free, 0.5f64.tanh(), 1.0);
        }
    }
}

#[test]
fn constraints_measures_and_huge_energies_are_kept_to() {
    let spec = "units x: binary[30]\nconstraint few = sum(x) == 3\nenergy = 1e12 - 1e6 * x[0] - x[1]
                measure second = x[1]\nsimulate draw";
    let sandbox = Sandbox::new(spec);
    let step = sandbox.simulate("--out out");
    assert_trusted(&step, "exact");
    let (_, states) = sandbox.array::<i8>("out/draw/states.npy");
    assert!(states.chunks(30).all(|state| state[0] == 1 && state.iter().sum::<i8>() == 3));
    // 28 states have x[1] on, and 378 have not.
    let on = 28.0 * 1f64.exp() / (28.0 * 1f64.exp() + 378.0);
    assert!((number(&step["measures"]["second"]["mean"]) - on).abs() < ERRORS * (on * (1.0 - on) / 1000.0).sqrt());
    let sandbox =
        sandbox.with("spec.ebm", "units x: binary[3]\nconstraint a = sum(x) == 1\nsimulate draw(clamp = [1, 1, ?])");
    assert_eq!(sandbox.run("simulate spec.ebm").status, Some(1));
}

#[test]
fn gaussians_are_drawn_the_same_on_any_threads() {
    let sandbox =
        Sandbox::new("units g: gaussian[2]\nconnect w = full(g)\nenergy = -coupling(w, weights = 0.6)\nsimulate draw");
    assert_eq!(sandbox.simulate("--out out --threads 1")["mixed"], true);
    sandbox.simulate("--out other --threads 3");
    assert!(sandbox.bytes("out/draw/states.npy") == sandbox.bytes("other/draw/states.npy"));
    let (_, states) = sandbox.array::<f32>("out/draw/states.npy");
    let products: Vec<f64> = states.chunks(2).map(|state| f64::from(state[0] * state[1])).collect();
    assert_mean(&products, 0.6 / 0.64, 1.83);
}

#[test]
fn a_glass_that_is_given_no_time_is_not_trusted() {
    let spec = "units s: spin[200]\nconnect w = full(s)\nenergy = -coupling(w, weights = normal(0, 1))
                simulate draw(count = 50, seconds = 1e-6)";
    let sandbox = Sandbox::new(spec);
    let step = sandbox.simulate("--out out");
    assert!(step["mixed"] == false && warns(&step, "raise `seconds`"), "{step}");
    assert_eq!(magnetizations(&sandbox).len(), 50);
}
