//! `order` as a list of units.

use serde_json::json;

use crate::sandbox::Sandbox;

const PAIR: &str = "units x: spin[2]\nconnect w = full(x)\nenergy = -coupling(w, weights = 1)\n";

/// A chain of five units, of which only the last has a bias. Each follows its later neighbour.
const DOMINOES: &str = "units x: spin[5]\nconnect w = lattice(x, periodic = false)
energy = -coupling(w, weights = [10, 20, 40, 80]) - bias(x, values = [0, 0, 0, 0, 160])\n";

fn final_state(spec: String, flags: &str) -> Vec<i8> {
    let sandbox = Sandbox::new(spec);
    sandbox.steps("simulate", &format!("--out out {flags}"));
    sandbox.array("out/s/states.npy").1
}

#[test]
fn a_list_counts_from_one_or_from_zero() {
    for (order, end) in [("[1, 2]", -1), ("[0, 1]", -1), ("[2, 1]", 1), ("[1, 0]", 1)] {
        let spec = format!("{PAIR}simulate s = hopfield(start = [1, -1], order = {order})");
        assert_eq!(final_state(spec, ""), [end; 2], "{order}");
    }
}

#[test]
fn every_rule_follows_the_list_on_both_engines() {
    for rule in ["hopfield(", "gibbs(temperature = 0, ", "metropolis(temperature = 0, ", "mean_field("] {
        for engine in ["dense", "sparse"] {
            let step =
                format!("simulate s = {rule}start = {{x: -1}}, chains = 1, sweeps = 1, order = [5, 4, 2, 3, 1])");
            let step = Sandbox::new(format!("{DOMINOES}{step}")).simulate(&format!("--engine {engine}"));
            // The units end at -1, -1, 1, 1, 1, and a mean is within e^-20 of that.
            assert!((step["energy"]["best"].as_f64().unwrap() + 270.0).abs() < 1e-3, "{rule} {engine}");
        }
    }
}

/// Hidden layers are otherwise updated first.
#[test]
fn the_list_runs_over_the_layers_and_skips_clamped_units() {
    let sandbox = Sandbox::new(
        "param order = [2, 4, 1, 3]\nunits v: spin[2]\nunits h: hidden categorical(3)[2]\nconnect c = bipartite(v, h)
         simulate gibbs(start = [1, 1], clamp = [1, ?], order = order, sweeps = 2, trace = true)",
    );
    let units = |flags| -> Vec<_> {
        sandbox.simulate(flags)["trace"].as_array().unwrap().iter().map(|update| update["unit"].clone()).collect()
    };
    assert_eq!(json!(units("")), json!([1, 3, 2, 1, 3, 2]));
    assert_eq!(json!(units("--set order=[2,1,0,3]")), json!([2, 1, 3, 2, 1, 3]));
    assert!(sandbox.run("explain spec.ebm").text().contains("as listed: v[1], h[1], v[0], h[0]"));
}

#[test]
fn verify_keeps_to_the_list() {
    let spec = format!("{DOMINOES}simulate hopfield(order = [5, 4, 2, 3, 1])");
    assert_eq!(Sandbox::new(spec).run("verify spec.ebm --json").json()["passed"], true);
}
