//! `anneal` ends cold enough, and a start is never lost.

use crate::sandbox::{Sandbox, number};

/// (Σ x - 10)², multiplied out. Its fields are near 200 in a random state, and its steps near a solution are 1.
#[test]
fn annealing_meets_a_penalty_whose_terms_cancel() {
    let spec = "units x: binary[2000]\nconnect c = full(x)\nenergy = coupling(c, weights = 2) - bias(x, values = 19) + 100\n\
                simulate metropolis(temperature = anneal, sweeps = 100, chains = 16)";
    let energy = &Sandbox::new(spec).simulate("")["energy"];
    assert!(number(&energy["best"]) == 0.0 && number(&energy["chains_at_best"]) >= 12.0, "{energy}");
}

/// (Σ w x - 5000)² for weights 1, 2, 4, ..., 8192, which has just one solution.
#[test]
fn annealing_resolves_the_lowest_bit_of_a_slack_variable() {
    let sizes: Vec<f64> = (0..14).map(|bit| 2f64.powi(bit)).collect();
    let weights: Vec<Vec<f64>> =
        sizes.iter().map(|a| sizes.iter().map(|b| if a == b { 0.0 } else { 2.0 * a * b }).collect()).collect();
    let biases: Vec<f64> = sizes.iter().map(|size| size * size - 2.0 * 5000.0 * size).collect();
    let spec = format!(
        "units x: binary[14]\nconnect c = full(x)\nenergy = coupling(c, weights = {weights:?}) + bias(x, values = {biases:?}) + 25e6\n\
         simulate metropolis(temperature = anneal, chains = 256)"
    );
    let step = Sandbox::new(spec).simulate("");
    assert!(number(&step["energy"]["best"]) == 0.0 && number(&step["temperature"]["to"]) < 1.0, "{step}");
}

#[test]
fn a_start_counts_as_seen_and_a_schedule_that_erases_it_gets_a_warning() {
    let model = "units x: spin[40, 40]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = 1)\n";
    for (rule, is_erased) in [
        ("metropolis(temperature = linear(9, 0.1)", true),
        ("metropolis(temperature = linear(0.2, 0.1)", false),
        ("gibbs(temperature = 9", false),
        ("tempering(9, 5", false),
    ] {
        let sandbox = Sandbox::new(format!("{model}simulate s = {rule}, sweeps = 20, chains = 4, start = {{x: 1}})"));
        let step = sandbox.simulate("--out out");
        assert_eq!(number(&step["energy"]["best"]), -3200.0, "{rule}");
        assert_eq!(sandbox.array::<i8>("out/s/best.npy").1, [1; 1600], "{rule}");
        assert_eq!(
            step["warnings"].to_string().contains("erases the start"),
            is_erased,
            "{rule}: {}",
            step["warnings"]
        );
    }
}
