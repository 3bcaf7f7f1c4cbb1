//! Verdicts, tempering, stops and verification.

use serde_json::Value;

use crate::sandbox::{ROOT, Sandbox, number, run_in, warns};

const GLASS: &str =
    "param L = 4\nunits s: spin[L, L]\nconnect c = lattice(s)\nenergy = -coupling(c, weights = normal(0, 1))\n";

/// Allows five standard errors. The error must be under 5% of the value, or a noisy estimate would pass anything.
fn assert_near(estimate: &Value, exact: f64) {
    let [mean, stderr] = ["mean", "stderr"].map(|key| number(&estimate[key]));
    assert!((mean - exact).abs() < 5.0 * stderr && stderr < 0.05 * exact.abs(), "{mean} ± {stderr} against {exact}");
}

#[test]
fn a_quenched_glass_is_warned_of_and_a_warm_magnet_is_not() {
    let step = Sandbox::new(format!("{GLASS}simulate gibbs(temperature = 0.3)")).simulate("--set L=32");
    assert!(number(&step["energy"]["rhat"]) > 1.05 && step["mixed"] == false && warns(&step, "tempering(to = 0.3)"));

    let step = &run_in(ROOT, "simulate specs/ising.ebm --set L=32 --set T=3 --json").json()["steps"][0];
    assert!(step["mixed"] == true && step["warnings"] == serde_json::json!([]));
    assert_near(&step["energy"], -0.817309738934 * 1024.0);
    assert_near(&step["heat_capacity"], 0.401381947504);
}

/// For N free spins, the Binder cumulant is 2 / 3N.
#[test]
fn free_spins_have_their_known_fluctuations() {
    let step = Sandbox::new("units s: spin[4]\nsimulate gibbs(temperature = 2)").simulate("");
    assert_near(&step["binder"], 2.0 / 12.0);
    // |m| is 0, ½ and 1 with probabilities 6/16, 8/16 and 2/16.
    assert_near(&step["susceptibility"], 4.0 * (0.25 - 0.375f64.powi(2)) / 2.0);
}

#[test]
fn correlations_are_those_of_each_edge() {
    for (kind, exact) in [("spin", 0.5f64.tanh()), ("binary", 0.5f64.exp() / (3.0 + 0.5f64.exp()))] {
        let spec = format!(
            "units free: categorical(3)\nunits x: {kind}[2]\nconnect c = full(x)\nenergy = -coupling(c, weights = 0.5)\n\
             simulate gibbs(correlations = true, sweeps = 4000)"
        );
        for (spec, first) in [(&spec[..], 3), (spec.split_once('\n').unwrap().1, 0)] {
            let sandbox = Sandbox::new(spec);
            let step = sandbox.simulate("--out out");
            assert_eq!(sandbox.array::<i64>("out/gibbs/edges.npy"), (vec![1, 2], vec![first, first + 1]));
            let (_, stored) = sandbox.array::<f64>("out/gibbs/correlations.npy");
            // A product has an sd under 0.89 and about 32,000 effective draws, so 0.015 is three standard errors.
            assert!((stored[0] - exact).abs() < 0.015 && step["correlations"][0][0] == stored[0], "{stored:?}");
        }
    }
}

#[test]
fn tempering_samples_a_cold_glass_that_gibbs_cannot() {
    let steps = "simulate gibbs(temperature = 0.15, sweeps = 4000)\nsimulate tempering(3, 0.15, 12, sweeps = 16000)";
    let sandbox = Sandbox::new(format!("{GLASS}{steps}"));
    let exact = sandbox.run("exact spec.ebm --set L=6 --temperature 0.15 --json").json();
    for engine in ["sparse", "dense"] {
        let steps = sandbox.steps("simulate", &format!("--set L=6 --engine {engine}"));
        assert!(steps[0]["mixed"] == false && steps[1]["mixed"] == true);
        assert_near(&steps[1]["energy"], number(&exact["mean_energy"]));
        let rates = steps[1]["swap_rates"].as_array().unwrap();
        // Adjacent temperatures differ by a factor of 1.3, so a good fraction of swaps is accepted, but not all.
        assert!(rates.len() == 11 && rates.iter().all(|rate| (0.3..1.0).contains(&number(rate))), "{rates:?}");
    }
    assert!(warns(
        &Sandbox::new(format!("{GLASS}simulate tempering(3, 0.3, 2)")).simulate("--set L=16"),
        "raise `replicas`"
    ));
}

#[test]
fn a_target_stops_every_chain_at_one_sweep_on_any_threads() {
    let sandbox = Sandbox::new(format!(
        "{GLASS}param goal = 0\nsimulate run = gibbs(temperature = 0.7, sweeps = 1e9, chains = 100, samples = 2, target = goal)"
    ));
    let ground = number(&sandbox.run("exact spec.ebm --set L=6 --json").json()["ground_energy"]);
    let [one, three] = [1, 3]
        .map(|threads| sandbox.simulate(&format!("--set L=6 --set goal={ground} --threads {threads} --out {threads}")));
    assert!(one["stopped"] == "target" && one["sweeps"] == three["sweeps"] && number(&one["sweeps"]) < 1e5);
    // Two sums of the same 72 terms, of total size under 300, differ by at most 2 x 72 x 300 x ε = 1e-11.
    assert!((number(&one["energy"]["best"]) - ground).abs() < 1e-11 && number(&one["energy"]["chains_at_best"]) >= 1.0);
    assert_eq!(sandbox.bytes("1/run/states.npy"), sandbox.bytes("3/run/states.npy"));
    assert_eq!(sandbox.array::<i8>("1/run/samples.npy").0, [100, 0, 36]);

    let missed = Sandbox::new(format!("{GLASS}simulate metropolis(temperature = anneal, target = -1000)")).simulate("");
    assert!(missed["stopped"].is_null() && missed["sweeps"] == 1000 && warns(&missed, "short of the target"));
}

/// However few sweeps fit the time, the last is at the end of the schedule.
#[test]
fn seconds_shrink_the_schedule_and_change_nothing_in_a_run_that_fits() {
    let spec = "units x: spin[50]\nenergy = -bias(x, values = 1)\nsimulate gibbs(temperature = linear(9, 0), sweeps = 1e12, seconds = 0.1)";
    let step = Sandbox::new(spec).simulate("");
    assert!(step["stopped"] == "seconds" && number(&step["sweeps"]) < 1e12 && step["energy"]["mean"] == -50.0);
    assert_eq!(step["energy"]["chains_at_best"], 64);

    let [free, limited] =
        ["", "seconds = 1e6"].map(|stop| Sandbox::new(format!("{GLASS}simulate gibbs({stop})")).simulate(""));
    assert!(free["energy"] == limited["energy"] && limited["stopped"].is_null());
}

#[test]
fn verify_passes_and_takes_slow_mixing_for_a_warning() {
    let report = run_in(ROOT, "verify specs/ising.ebm --set L=3 --set T=0.8 --json").json();
    let checks = report["checks"].as_array().unwrap();
    let verdicts = |name: &str| -> Vec<&Value> {
        checks.iter().filter(|check| check["name"] == name).map(|check| &check["verdict"]).collect()
    };
    assert!(report["passed"] == true && verdicts("convergence")[0] == "warning");
    assert_eq!([verdicts("invariance").len(), verdicts("updates").len(), verdicts("agreement").len()], [4, 2, 2]);
    assert!(run_in(ROOT, "verify specs/recall.ebm").text().ends_with("passed: 16 checks\n"));
}

#[test]
fn a_brief_run_is_not_called_mixed() {
    let brief =
        Sandbox::new("units x: spin[40]\nenergy = bias(x, values = 0.1)\nsimulate gibbs(chains = 1, sweeps = 80)")
            .simulate("");
    assert_ne!(brief["mixed"], true);
}

/// While it is hot every mean falls to 0, which is a saddle once it is cold.
#[test]
fn annealed_mean_field_leaves_the_symmetric_point() {
    let spec = "units s: spin[8]\nconnect c = full(s)\nenergy = -coupling(c, weights = 1)\nsimulate mean_field(temperature = geometric(70, 1))";
    let magnetization = &Sandbox::new(spec).simulate("")["magnetization"];
    // |m| = tanh(7 |m|) is within 2e-6 of 1. Each of 64 chains picks a sign, so 0.7 is 5.6 standard errors.
    assert!(number(&magnetization["abs"]) > 0.999 && number(&magnetization["mean"]).abs() < 0.7);
}
