//! Error bars have their true size with many short chains, and a warm-up that is too short is noticed.

use crate::sandbox::{Sandbox, number};

/// The chains' means are independent, so their spread is the true error. The ESS cannot exceed the draws by more than
/// its own noise, which is √(2 / 4000) = 2%.
#[test]
fn the_error_of_many_short_chains_is_the_spread_of_their_means() {
    for kind in ["spin", "categorical(3)"] {
        let sandbox = Sandbox::new(format!(
            "units x: {kind}[8, 8]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = normal(0, 1))\n\
             simulate gibbs(temperature = 3, chains = 4000, sweeps = 48, warmup = 40)"
        ));
        let energy = sandbox.simulate("--out out")["energy"].take();
        let (shape, trace) = sandbox.array::<f64>("out/gibbs/trace.npy");
        let means = trace.chunks(shape[1] as usize).map(|chain| chain.iter().sum::<f64>() / shape[1] as f64);
        let spread = (means.map(|mean| (mean - number(&energy["mean"])).powi(2)).sum::<f64>() / 3999.0 / 4000.0).sqrt();
        // Only the order of the sums differs.
        assert!((number(&energy["stderr"]) / spread - 1.0).abs() < 1e-9, "{kind}: {energy}");
        assert!(number(&energy["ess"]) < 1.1 * trace.len() as f64, "{kind}: {energy}");
    }
}

#[test]
fn a_drift_that_is_too_small_for_rhat_is_still_found() {
    let spec = "param warmup = 0\nunits x: spin[8, 8]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = 1)\n\
                simulate gibbs(temperature = 6, chains = 20000, sweeps = warmup + 16, warmup = warmup, start = {x: 1})";
    let [cold, warm] = ["", "--set warmup=30"].map(|flags| Sandbox::new(spec).simulate(flags));
    assert!(number(&cold["energy"]["rhat"]) < 1.05 && cold["mixed"] == false, "{cold}");
    assert!(
        cold["warnings"].to_string().contains("still moving") && warm["warnings"] == serde_json::json!([]),
        "{warm}"
    );
}
