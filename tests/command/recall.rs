//! Hopfield networks, against cases worked by hand.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn endings(step: &Value) -> Value {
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
        endings(&sandbox.simulate("")),
        expected.iter().flat_map(|row| [row.clone(), row.clone()]).collect::<Value>()
    );
}

#[test]
fn synchronous_updates_can_cycle() {
    let spec = "units x: spin[2]\nconnect w = full(x)\nlearn hebbian on [1, 1]\nsimulate hopfield(start = [[1, -1], [1, 1]], order = synchronous";
    let step = Sandbox::new(format!("{spec})")).simulate("");
    assert_eq!((endings(&step), &step["sweeps"]), (json!([[0, 0, 0.0, "cycle"], [1, 0, 1.0, "pattern"]]), &2.into()));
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
        (traced["trace"][24]["energy"].as_f64().unwrap() - plain["energy"]["mean"].as_f64().unwrap()).abs() < 1e-12
    );
}

/// Whichever unit goes first gives way, so each ending has chance 1/2, and 0.16 is five standard errors.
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
