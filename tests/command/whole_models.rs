//! No part of a model is dropped or added, whatever else it is used with.

use crate::sandbox::{Sandbox, number};

const STORE: &str = "connect w = full(x)\nenergy = -coupling(w)\nlearn hebbian on random_patterns(2, size(x))";

fn magnetization(sandbox: &Sandbox, flags: &str) -> f64 {
    number(&sandbox.simulate(flags)["magnetization"]["mean"])
}

/// From 2,048 units on, a Hebbian network would be held as its patterns.
#[test]
fn a_field_acts_beside_hebbian_weights() {
    for units in [200, 2048] {
        let (layer, step) = (format!("units x: spin[{units}]"), "simulate gibbs(sweeps = 8, chains = 2)");
        for field in ["5 * sum(x)", "bias(x, values = 5)"] {
            let sandbox =
                Sandbox::new(format!("{layer}\nconnect w = full(x)\nenergy = -coupling(w) - {field}\n{step}"))
                    .with("store.ebm", format!("{layer}\n{STORE}"));
            sandbox.run("train store.ebm --out stored").text();
            assert!(magnetization(&sandbox, "--weights stored/weights.safetensors") > 0.99, "{units}: {field}");
        }
    }
}

#[test]
fn a_written_bias_outlasts_a_storage_rule_and_is_saved() {
    for rule in ["hebbian", "storkey", "projection"] {
        let model = "units x: spin[30]\nconnect w = full(x)";
        let learning = format!("learn {rule} on random_patterns(2, 30)");
        let sandbox = Sandbox::new(format!(
            "{model}\nenergy = -coupling(w) - bias(x, values = 5)\n{learning}\nsimulate gibbs(sweeps = 20)"
        ))
        .with("plain.ebm", format!("{model}\nsimulate gibbs(sweeps = 20)"));
        let steps = sandbox.steps("simulate", "--out out");
        assert!(number(&steps[1]["magnetization"]["mean"]) > 0.99, "{rule}");
        assert!(crate::sandbox::warns(&steps[0], "biases"), "{}", steps[0]);
        let loaded = sandbox.run("simulate plain.ebm --json --weights out/weights.safetensors").json();
        assert!(number(&loaded["steps"][0]["magnetization"]["mean"]) > 0.99, "{rule}");

        let unbiased = Sandbox::new(format!("{model}\n{learning}"));
        unbiased.run("train spec.ebm --out out").text();
        assert_eq!(sandbox.weights().get("w"), unbiased.weights().get("w"), "{rule}");
    }
}

#[test]
fn ais_takes_an_rbm_that_is_written_as_a_formula() {
    let sandbox = Sandbox::new(
        "units v: binary[4]\nunits h: hidden binary[3]\n\
         energy = -sum(0.3 * v[i] * h[j] for i in range(4) for j in range(3))\n\
         evaluate likelihood(method = ais) on [[1, 0, 1, 0], [1, 1, 1, 1]]",
    );
    let step = &sandbox.steps("simulate", "")[0];
    let weight = |on: i32| [1.0, 4.0, 6.0, 4.0, 1.0][on as usize] * (1.0 + (0.3 * f64::from(on)).exp()).powi(3);
    let log_z = (0..=4).map(weight).sum::<f64>().ln();
    assert!((number(&step["log_z"]) - log_z).abs() < 6.0 * number(&step["log_z_stderr"]), "{step}");
}

#[test]
fn hard_clauses_bind_only_if_the_energy_or_a_constraint_uses_them() {
    let cases = [
        ("energy = 0 * sum(x)", 4),
        ("energy = m", 2),
        ("energy = sum(m for i in range(2))", 2),
        ("measure twice = 2 * m\nenergy = sum(x)", 4),
        ("measure twice = 2 * m\nenergy = twice", 2),
        ("constraint c = m <= 1\nenergy = sum(x)", 2),
        ("energy = unsatisfied(f, x)", 2),
    ];
    for (rest, states) in cases {
        let spec = format!("data f = clauses(\"f.wcnf\")\nunits x: binary[2]\nmeasure m = unsatisfied(f, x)\n{rest}");
        assert_eq!(
            Sandbox::new(spec).with("f.wcnf", "p wcnf 2 2 10\n10 1 0\n1 2 0\n").energies("").len(),
            states,
            "{rest}"
        );
    }
}
