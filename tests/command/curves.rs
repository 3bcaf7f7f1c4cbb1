//! Learning curves, and what they decide: when to stop, and which weights to keep.

use crate::sandbox::{Sandbox, number};

/// It soon learns the two rows by heart, and the held-out row then loses.
const OVERFITTING: &str =
    "data rows = [[1, 1, 0, 0], [1, 0, 1, 0]]\ndata held_out = [[1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 0]]
                           units x: binary[4]\nconnect w = full(x)\n";

#[test]
fn patience_stops_and_keep_goes_back_to_the_best_point() {
    let rule = "exact(epochs = 100, rate = 0.05, weight_decay = 0, validate = held_out, keep = best, patience = 3)";
    let steps =
        Sandbox::new(format!("{OVERFITTING}learn {rule} on rows\nevaluate likelihood on held_out")).steps("train", "");
    let curve: Vec<f64> =
        steps[0]["curve"].as_array().unwrap().iter().map(|point| number(&point["likelihood"])).collect();
    let kept = number(&steps[0]["kept_epoch"]) as usize;
    assert!(steps[0]["stop"] == "patience" && kept > 1 && curve.len() == kept + 3, "{steps}");
    assert!(curve.iter().all(|&point| point <= curve[kept - 1]) && curve[kept + 2] < curve[kept - 1]);
    assert!((number(&steps[1]["mean"]) - curve[kept - 1]).abs() < 1e-12, "{steps}");
}

#[test]
fn keep_and_patience_need_rows_to_score() {
    for option in ["keep = best", "patience = 2"] {
        Sandbox::new(format!("{OVERFITTING}learn pcd({option}) on rows"))
            .run("check spec.ebm")
            .assert_refused("needs rows to score");
    }
}

#[test]
fn until_warns_if_it_is_not_reached() {
    let sandbox =
        Sandbox::new(format!("{OVERFITTING}learn pcd(until = 0.999, epochs = 500, rate = 0, chains = 100) on rows"));
    let step = &sandbox.steps("train", "")[0];
    let epochs: Vec<f64> = step["curve"].as_array().unwrap().iter().map(|point| number(&point["epoch"])).collect();
    assert_eq!(epochs, [100.0, 250.0, 500.0]);
    assert!(step["stop"].is_null() && step["warnings"][0].as_str().unwrap().contains("did not reach 0.999"), "{step}");
}

/// Only four different codes give the four rows equal shares of nearly all the probability.
#[test]
fn restarts_solve_the_encoder() {
    let sandbox = Sandbox::new(
        "data rows = [[i % 4 == j for i in range(8)] for j in range(4)]
         units v: binary[8]\nunits h: hidden binary[2]\nconnect w = bipartite(v, h)\nlearn exact(restarts = 12) on rows",
    );
    let step = &sandbox.steps("train", "")[0];
    let runs: Vec<f64> = step["runs"].as_array().unwrap().iter().map(|run| number(&run["likelihood"])).collect();
    let best = runs[number(&step["kept_run"]) as usize - 1];
    assert!(
        runs.len() == 12 && runs.iter().all(|&run| run <= best) && runs.iter().any(|&run| run < best - 0.1),
        "{runs:?}"
    );
    assert!((number(&step["kl"]) + best + 4f64.ln()).abs() < 1e-9 && number(&step["kl"]) < 0.2, "{step}");
}

#[test]
fn a_model_without_an_exact_likelihood_has_a_rising_pseudolikelihood() {
    let potts = "units v: categorical(5)[16]\nconnect w = full(v)\nlearn pcd(epochs = 10) on sequences(\"rows\", rna)";
    let on_means = "units v: binary[8]\nunits h: hidden binary[8]\nconnect w = bipartite(v, h)
                    learn pcd(epochs = 200) on [[0.05 + 0.9 * ((i + j) % 2) for i in range(8)] for j in range(2)]";
    for spec in [potts, on_means] {
        let step =
            &Sandbox::new(spec).with("rows", include_str!("../../specs/data/hairpins.fasta")).steps("train", "")[0];
        let curve = step["curve"].as_array().unwrap();
        assert!(number(&curve[9]["pseudolikelihood"]) > number(&curve[0]["pseudolikelihood"]) + 2.0, "{step}");
    }
}

#[test]
fn until_warns_if_the_correlations_are_still_weak() {
    let rows = "[[1, 1, 1], [-1, -1, -1], [1, 1, -1], [-1, -1, 1]]";
    let spec = format!("units x: spin[3]\nconnect w = full(x)\nlearn pcd(until = 0.9, rate = 0.0005) on {rows}");
    let step = &Sandbox::new(spec).steps("train", "")[0];
    assert!(step["stop"] == "until" && number(&step["curve"][0]["slope"]) < 0.4, "{step}");
    assert!(step["warnings"].to_string().contains("times the rows'"), "{step}");
}

/// The mode of all ones holds most of the probability, and short chains from the base rates rarely find it.
#[test]
fn a_bracket_shows_when_ais_is_too_short() {
    let scores = |steps: usize| {
        let spec = format!(
            "units v: binary[14]\nunits h: hidden binary[14]\nconnect w = bipartite(v, h)
             energy = -coupling(w, weights = 0.8) - bias(v, values = -5.2) - bias(h, values = -5.2)
             data rows = [[j == 0 for i in range(14)] for j in range(40)]
             evaluate exact = likelihood(method = exact) on rows
             evaluate likelihood(method = ais, steps = {steps}, chains = 64, bracket = true) on rows"
        );
        Sandbox::new(spec).steps("train", "")
    };
    let steps = scores(5);
    let (exact, ais) = (number(&steps[0]["mean"]), &steps[1]);
    assert!(number(&ais["mean"]) > exact + 2.0 && number(&ais["conservative"]) < number(&ais["mean"]) - 1.0, "{steps}");
    assert!(ais["warnings"].to_string().contains("nats apart"), "{steps}");
}

/// Most rows are in a mode that has e^-12 of the probability, and the chains that start there stay there.
#[test]
fn a_bracket_that_is_the_wrong_way_round_is_warned_of() {
    let spec = "units s: spin[20]\nconnect w = full(s)\nenergy = -coupling(w, weights = 0.2) - bias(s, values = 0.3)
                data rows = [[sign for i in range(20)] for sign in [-1, 1, -1, -1]]
                evaluate likelihood(method = ais, steps = 100, bracket = true) on rows";
    let step = Sandbox::new(spec).steps("train", "")[0].take();
    assert!(number(&step["conservative"]) > number(&step["mean"]) + 2.0, "{step}");
    assert!(step["warnings"].to_string().contains("the conservative one is the higher"), "{step}");
}
