//! The summary, the `--out` folder, and replaying a run.

use std::path::Path;
use std::process::Stdio;

use crate::sandbox::{ROOT, Sandbox, command_in, number, run_in};

const SPEC: &str = "param strength = 1
param file = \"cues.csv\"
param twice = 2 * strength
units v: binary[2]
units h: hidden spin[3]
connect c = bipartite(v, h)
energy = -twice * coupling(c, weights = normal(0, 0.3)) - bias(h, values = [0.5, 0, -0.5])
simulate free = gibbs(sweeps = 2000, samples = 5, chains = 100)
simulate held = metropolis(clamp = load(file), chains = 3)
";

const ARRAYS: [&str; 6] =
    ["free/states.npy", "free/samples.npy", "free/best.npy", "free/trace.npy", "free/means.npy", "held/states.npy"];

fn sandbox() -> Sandbox {
    Sandbox::new(SPEC).with("cues.csv", "1,0\n0,1\n")
}

fn arrays(sandbox: &Sandbox, folder: &str) -> Vec<Vec<u8>> {
    ARRAYS.iter().map(|name| sandbox.bytes(&format!("{folder}/{name}"))).collect()
}

#[test]
fn arrays_hold_what_the_summary_reports() {
    let sandbox = sandbox();
    let summary = sandbox.run("simulate spec.ebm --json --out out").text();
    assert_eq!(summary.as_bytes(), sandbox.bytes("out/summary.json"));
    let energy = &serde_json::from_str::<serde_json::Value>(&summary).unwrap()["steps"][0]["energy"];
    let exact = sandbox.run("exact spec.ebm --json").json();
    assert!((number(&energy["mean"]) - number(&exact["mean_energy"])).abs() < 5.0 * number(&energy["stderr"]));

    let (shape, states) = sandbox.array::<i8>("out/free/states.npy");
    assert_eq!(shape, [100, 5]);
    assert!(
        states
            .chunks(5)
            .all(|state| state[..2].iter().all(|v| [0, 1].contains(v)) && state[2..].iter().all(|h| h.abs() == 1))
    );
    let (shape, samples) = sandbox.array::<i8>("out/free/samples.npy");
    assert_eq!(shape, [100, 5, 5]);
    assert!(samples.chunks(25).zip(states.chunks(5)).all(|(kept, last)| &kept[20..] == last));

    let (shape, trace) = sandbox.array::<f64>("out/free/trace.npy");
    assert_eq!(shape[0], 100);
    // Summing n energies in another order changes their mean by at most n ε max|E|, or 1e5 x 1e-16 x 10.
    assert!((trace.iter().sum::<f64>() / trace.len() as f64 - number(&energy["mean"])).abs() < 1e-9);
    assert_eq!(serde_json::json!(sandbox.array::<i8>("out/free/best.npy").1), exact["ground_state"]);

    // No mean is less sure than one draw from each of the 100 chains would make it, whose error is at most 0.1.
    let means = sandbox.array::<f64>("out/free/means.npy").1;
    assert!(means.iter().enumerate().all(|(unit, mean)| (mean - number(&exact["marginals"][unit])).abs() < 0.1));
    let (shape, means) = sandbox.array::<f64>("out/held/means.npy");
    assert_eq!((shape, &means[..2], &means[5..7]), (vec![2, 5], &[1.0, 0.0][..], &[0.0, 1.0][..]));
    let held: Vec<i8> = sandbox.array("out/held/states.npy").1.into_iter().step_by(5).collect();
    assert_eq!(held, [1, 1, 1, 0, 0, 0]);
}

#[test]
fn the_seed_alone_decides_the_results() {
    let sandbox = sandbox();
    for engine in ["dense", "sparse"] {
        for (flags, folder) in [("--threads 1", "one"), ("--threads 3", "three"), ("--seed 1", "other")] {
            sandbox.simulate(&format!("--engine {engine} {flags} --out {folder}"));
        }
        assert!(arrays(&sandbox, "one") == arrays(&sandbox, "three"));
        assert_ne!(sandbox.bytes("one/free/states.npy"), sandbox.bytes("other/free/states.npy"));
    }
}

#[test]
fn other_statements_do_not_disturb_a_steps_draws() {
    let added = "data more = random_patterns(2, 2)\nsimulate earlier = gibbs(start = more)\nsimulate free";
    let (plain, extended) = (sandbox(), sandbox().with("spec.ebm", SPEC.replace("simulate free", added)));
    plain.simulate("--out out");
    extended.simulate("--out out");
    assert!(arrays(&plain, "out") == arrays(&extended, "out"));
}

#[test]
fn run_toml_replays_a_run_and_notices_changed_input() {
    let sandbox = sandbox().with("other.csv", "1,1\n");
    sandbox.simulate("--seed 18446744073709551615 --set strength=0.7 --set file=other.csv --engine sparse --out first");
    let replay = run_in(sandbox.path("first"), "simulate ../spec.ebm --params run.toml --out ../second");
    assert_eq!((replay.status, replay.err.as_str()), (Some(0), ""));
    assert!(arrays(&sandbox, "first") == arrays(&sandbox, "second"));
    assert_eq!(sandbox.bytes("first/run.toml"), sandbox.bytes("second/run.toml"));

    let changed = sandbox.with("other.csv", "0,0\n").run("simulate spec.ebm --params first/run.toml");
    assert!(changed.status == Some(0) && changed.err.contains("other.csv is not as it was"));
}

#[test]
fn a_stored_run_of_format_1_still_opens() {
    let stored = Path::new(ROOT).join("tests/stored");
    let summary = run_in(&stored, "simulate spec.ebm --params run-1.toml --json").json();
    let step = &summary["steps"][0];
    assert_eq!(
        serde_json::json!([
            summary["seed"],
            step["name"],
            step["engine"],
            step["energy"]["best"],
            step["trace"].is_array()
        ]),
        serde_json::json!([42, "second", "sparse", -7.5, true])
    );
    assert_eq!(run_in(&stored, "exact spec.ebm --params run-1.toml --json").json()["temperature"], 2.5);
    sandbox()
        .with("new.toml", "format = 4\nfresh = 1")
        .run("simulate spec.ebm --params new.toml")
        .assert_refused("newer ebmc");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = sandbox();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status =
        command_in(sandbox.path(""), "simulate spec.ebm --out out").stdout(Stdio::from(writer)).status().unwrap();
    assert!(status.success() && sandbox.path("out/summary.json").exists());
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_run_with_status_130() {
    // Tests that run in the background ignore SIGINT, and ebmc would inherit that. It does not inherit a handler.
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, std::sync::Arc::new(true.into()))
        .unwrap();
    use std::io::Read;

    let sandbox = Sandbox::new("units x: spin[64, 64]\nconnect c = lattice(x)\nsimulate gibbs(sweeps = 1e7)");
    let mut child =
        command_in(sandbox.path(""), "simulate spec.ebm").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // The first line is printed once the handler is in place.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
