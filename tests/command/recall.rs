//! Hopfield networks, against cases worked by hand.

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Sandbox, number, run_in};

/// A few dozen roundings of f64, in sums of order 10.
const ROUNDING: f64 = 1e-13;

fn outcomes(step: &Value) -> Value {
    let chains = step["recall"].as_array().unwrap().iter();
    chains.map(|chain| json!([chain["cue"], chain["nearest"], chain["overlap"], chain["outcome"]])).collect()
}

#[test]
fn a_cue_ends_on_a_pattern_its_inverse_or_a_spurious_state() {
    // The last cue is the majority of the three patterns, which is a fixed point too.
    let sandbox = Sandbox::new(
        "data stored = [[1, 1, 1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 1, 1, 0, 0]]
         units x: spin[8]\nconnect w = full(x)\nlearn hebbian on stored
         simulate hopfield(start = [[1, 1, 1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0, 1, 1], [1, 1, 1, 1, 1, 1, 0, 0]], chains = 2)"
    );
    let expected = [json!([0, 1, 1.0, "pattern"]), json!([1, 2, -1.0, "inverse"]), json!([2, 0, 0.5, "spurious"])];
    assert_eq!(
        outcomes(&sandbox.simulate("")),
        expected.iter().flat_map(|row| [row.clone(), row.clone()]).collect::<Value>()
    );
}

#[test]
fn synchronous_updates_can_cycle() {
    let spec = "units x: spin[2]\nconnect w = full(x)\nlearn hebbian on [1, 1]\nsimulate hopfield(start = [[1, -1], [1, 1]], order = synchronous";
    let step = Sandbox::new(format!("{spec})")).simulate("");
    assert_eq!((outcomes(&step), &step["sweeps"]), (json!([[0, 0, 0.0, "cycle"], [1, 0, 1.0, "pattern"]]), &2.into()));
    let cut_short = Sandbox::new(format!("{spec}, sweeps = 1)")).simulate("");
    assert_eq!(cut_short["recall"][0]["outcome"], "unsettled");
    assert!(cut_short["warnings"][0].as_str().unwrap().contains("raise `sweeps`"));
}

#[test]
fn an_exercise_can_be_followed_by_hand() {
    // w_12 = w_13 = 0 and w_23 = 2/3, so the first unit is always tied.
    let sandbox = Sandbox::new(
        "units x: spin[3]\nconnect w = full(x)\nlearn hebbian on [[1, 1, 1], [-1, 1, 1]]
         simulate hopfield(start = [-1, -1, 1], order = sequential, trace = true)",
    );
    insta::assert_snapshot!(sandbox.run("simulate spec.ebm").text());
}

#[test]
fn tracing_changes_nothing_and_ends_on_the_final_energy() {
    let sandbox = Sandbox::new(
        "param traced = false\nunits x: spin[6]\nconnect w = lattice(x)\nenergy = coupling(w, weights = normal(0, 1))
         simulate s = metropolis(sweeps = 5, chains = 1, temperature = linear(3, 1), clamp = [1, ?, ?, ?, ?, ?], trace = traced)",
    );
    let (plain, traced) = (sandbox.simulate(""), sandbox.simulate("--set traced=true"));
    assert_eq!(plain["energy"], traced["energy"]);
    assert_eq!(traced["trace"].as_array().unwrap().len(), 25);
    assert!(
        (traced["trace"][24]["energy"].as_f64().unwrap() - plain["energy"]["mean"].as_f64().unwrap()).abs() < ROUNDING
    );
}

/// The first unit to update flips, so m is +1 or -1 with equal probability. 5 / √1000 = 0.16 is five standard errors.
#[test]
fn chains_from_one_cue_each_have_their_own_order() {
    let sandbox = Sandbox::new(
        "units x: spin[2]\nconnect w = full(x)\nlearn hebbian on [1, 1]\nsimulate hopfield(start = [1, -1], chains = 1000)",
    );
    for engine in ["dense", "sparse"] {
        assert!(
            sandbox.simulate(&format!("--engine {engine}"))["magnetization"]["mean"].as_f64().unwrap().abs() < 0.16
        );
    }
}

#[test]
fn ending_on_another_pattern_than_the_cues_is_told_apart() {
    // The known cells agree equally with both patterns, so the cue counts as the first's.
    let sandbox = Sandbox::new(
        "units x: spin[6]\nconnect w = full(x)\nlearn hebbian on [[1, 1, 1, 1, 1, 1], [1, 1, 1, -1, -1, -1]]
         simulate hopfield(clamp = [1, 1, 1, ?, ?, ?], chains = 40)",
    );
    assert_eq!(sandbox.simulate("")["recall"][0]["cue_nearest"], 0);
    let text = sandbox.run("simulate spec.ebm").text();
    assert!(
        text.contains("ended on the pattern") && text.contains("ended on a pattern, not the cue's nearest"),
        "{text}"
    );
}

const DIGITS: &str = "units x: spin[8, 8]\nconnect w = full(x)\ndata digits = take(load(\"digits.csv\", labels = \"digit\", binarize = 8), 10)\n";

fn with_digits(steps: &str) -> Sandbox {
    Sandbox::new(format!("{DIGITS}{steps}")).with("digits.csv", include_bytes!("../../specs/data/digits.csv"))
}

#[test]
fn projection_holds_the_patterns_that_hebbian_loses() {
    let steps = |rule: &str| {
        with_digits(&format!("learn {rule} on concat(digits, digits)\nevaluate stability on digits"))
            .steps("simulate", "")
    };
    let (hebbian, projection) = (steps("hebbian"), steps("projection"));
    let warning = hebbian[0]["warnings"][0].as_str().unwrap();
    assert!(hebbian[1]["fixed_points"] == 0 && warning.contains("too alike") && warning.contains("`learn projection`"));
    assert!(
        projection[1]["fixed_points"] == 10
            && projection[0]["warnings"][0].is_null()
            && projection[2]["mean_overlap"] == 1.0
    );
}

/// By hand: the first pattern gives every edge 1/3, and the second adds 5/9 to w12 and -1/3 to the others.
#[test]
fn storkey_and_crosstalk_follow_their_formulas() {
    let spec = |rule| {
        format!(
            "units x: spin[3]\nconnect w = full(x)\ndata p = [[1, 1, 1], [1, 1, -1]]\nlearn {rule} on p\nevaluate stability on p"
        )
    };
    let sandbox = Sandbox::new(spec("storkey"));
    sandbox.steps("train", "--out out");
    let weights = &sandbox.weights()["w"].1;
    assert_eq!([1, 2, 5].map(|entry| (weights[entry] * 9.0).round()), [8.0, 0.0, 0.0]);
    // Under Hebb's rule x3 has no field, where the pattern alone would give it 2/3.
    let row = &Sandbox::new(spec("hebbian")).steps("train", "")[1]["patterns"][0];
    assert!(row["fixed_point"] == true && (number(&row["crosstalk"]) - 2.0 / 3.0).abs() < ROUNDING);
}

#[test]
fn stored_projection_weights_keep_their_patterns() {
    let flags = "--weights tests/stored/weights-2.safetensors --json";
    let steps = &run_in(ROOT, &format!("simulate tests/stored/projection.ebm {flags}")).json()["steps"];
    assert!(steps[0]["fixed_points"] == 3 && steps[0]["random_rate"].is_null() && steps[1]["mean_overlap"] == 1.0);
}
