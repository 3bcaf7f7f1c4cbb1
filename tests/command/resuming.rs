//! Training gives the same bytes on any number of threads, and across any interruption.

use std::path::Path;
use std::process::Stdio;

use crate::sandbox::{ROOT, Sandbox, command_in, in_turn, number};

/// The likelihoods that the finished runs in `tests/stored` recorded, for checkpoint formats 1 to 3.
const STORED_SCORES: [f64; 3] = [-2.2073359960890317, -2.503676888389436, -2.503676888389436];

pub fn assert_scores_as_stored(score: &serde_json::Value, format: usize) {
    // The weights are the same bits, so only the f64 rounding of a sum over 16 states can differ.
    assert!((number(&score["mean"]) - STORED_SCORES[format - 1]).abs() < 1e-12, "{score}");
}

const DEEP: &str =
    "units v: binary[150]\nunits a: hidden binary[130]\nunits b: hidden spin[70]\nconnect c = layered(v, a, b)";
const CONDITIONAL: &str =
    "units v: input gaussian[150]\nunits a: hidden binary[130]\nunits y: categorical(3)\nconnect c = layered(v, a, y)";

#[cfg(unix)]
#[test]
fn a_broken_run_ends_with_the_bytes_of_an_unbroken_one() {
    let row = |row: usize| (0..150).map(|cell| format!("{},", (row * cell + row + cell) % 7 % 2)).collect::<String>();
    let rows: String = (0..230).map(|index| format!("{}{}\n", row(index), index % 3)).collect();
    for (model, rule) in [
        (DEEP, "pcd(epochs = 50, batch = 100, optimizer = adam)"),
        (DEEP, "layerwise(pcd(epochs = 75, batch = 100))"),
        (DEEP, "backprop(epochs = 150, batch = 100, dropout = 0.3)"),
        (CONDITIONAL, "pcd(epochs = 100, batch = 100)"),
    ] {
        let steps =
            format!("data d = load(\"rows\", labels = 151)\nlearn first = cd(epochs = 2) on d\nlearn {rule} on d");
        assert_survives_signals(&Sandbox::new(format!("{model}\n{steps}")).with("rows", &rows), rule);
    }
}

#[cfg(unix)]
#[test]
fn so_does_one_that_learns_formulas() {
    let spec = "weight V[41]\nweight J\ndata d = random_patterns(300, 40)
        energy = -bias(x) - V[sum(x)] - J * sum(x[i] * x[j] for i, j in c)\nlearn first = cd(epochs = 1) on d";
    // The first `fit` draws by elimination.
    for (edges, rule) in [("lattice(x)", "pcd(epochs = 60)"), ("lattice(x)", "fit"), ("random(x, 20)", "fit")] {
        let spec = format!("units x: binary[40]\nconnect c = {edges}\n{spec}\nlearn {rule} on d");
        assert_survives_signals(&Sandbox::new(spec), rule);
    }
}

#[cfg(unix)]
fn assert_survives_signals(sandbox: &Sandbox, rule: &str) {
    sandbox.run("train spec.ebm --threads 1 --out whole").text();
    for &(signal, status) in in_turn(&[("TERM", Some(130)), ("KILL", None)], rule.len()) {
        let mut command = command_in(sandbox.path(""), &format!("train spec.ebm --threads 2 --out {signal}"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // The first step's weights show that the second has begun.
        while !sandbox.path(&format!("{signal}/weights.safetensors")).exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_micros(500));
        }
        std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), status);
        sandbox.run(&format!("train spec.ebm --threads 3 --out {signal} --resume")).text();
        assert!(
            sandbox.bytes("whole/weights.safetensors") == sandbox.bytes(&format!("{signal}/weights.safetensors")),
            "{rule}, after {signal}"
        );
    }
}

#[test]
fn a_checkpoint_from_another_run_is_refused_with_the_difference() {
    let spec = "param k = 1\nunits x: spin[2]\nconnect c = full(x)\nlearn pcd(k = k, epochs = 3) on load(\"rows\")";
    for (file, content, flags, cause) in [
        ("none", "", "--seed 2", "the seed (then 0, now 2)"),
        ("none", "", "--set k=3", "`k` (then 1, now 3)"),
        ("rows", "1,0\n1,1", "", "differs in the training data"),
        ("spec.ebm", &spec.replace("epochs = 3", "epochs = 4"), "", "`epochs` (then 3, now 4)"),
        ("spec.ebm", &spec.replace("spin", "binary"), "", "the model's layers and edges"),
        ("out/pcd/checkpoint.safetensors", r#"........{"__metadata__":{"ebmc":"#, "", "not a whole safetensors file"),
        ("out/pcd/checkpoint.safetensors", "junk", "", "which ebmc did not write or which has been changed"),
    ] {
        let sandbox = Sandbox::new(spec).with("rows", "1,0\n0,1");
        sandbox.run("train spec.ebm --out out").text();
        sandbox.with(file, content).run(&format!("train spec.ebm --out out --resume {flags}")).assert_refused(cause);
    }
}

/// Earlier releases had the same default rate, but neither the damping nor the higher decay that now go with it.
#[test]
fn a_run_that_began_without_damping_resumes_under_the_defaults() {
    let spec = |rate: &str| {
        format!(
            "units v: binary[80]\nunits h: hidden binary[80]\nconnect c = bipartite(v, h)\ndata d = random_patterns(20, 80)
             learn pcd(epochs = 200{rate}) on d"
        )
    };
    let sandbox = Sandbox::new(spec(", rate = linear(0.05, 0)"));
    sandbox.run("train spec.ebm --out former").text();
    let undamped = sandbox.bytes("former/weights.safetensors");
    let sandbox = sandbox.with("spec.ebm", spec(""));
    sandbox.run("train spec.ebm --out former --resume").text();
    sandbox.run("train spec.ebm --out fresh").text();
    assert!(sandbox.bytes("former/weights.safetensors") == undamped);
    assert!(sandbox.bytes("fresh/weights.safetensors") != undamped);
}

/// The stored checkpoints are of a finished step, so their score holds even if the draws of learning change.
#[test]
fn stored_checkpoints_of_every_format_resume_and_serve_as_weights() {
    let stored = |name: &str| std::fs::read(Path::new(ROOT).join("tests/stored").join(name)).unwrap();
    for format in [1, 2, 3] {
        let checkpoint = stored(&format!("checkpoint-{format}.safetensors"));
        let sandbox = Sandbox::new(stored("learned.ebm")).with("out/pcd/checkpoint.safetensors", checkpoint);
        assert_scores_as_stored(&sandbox.steps("simulate", "--weights out/pcd/checkpoint.safetensors")[0], format);
        assert_scores_as_stored(&sandbox.steps("train", "--out out --resume")[1], format);
    }
}

#[test]
fn stored_files_with_declared_weights_load_and_resume() {
    const SCORE: f64 = -17.529907639390647;
    let stored = |name: &str| std::fs::read(Path::new(ROOT).join("tests/stored").join(name)).unwrap();
    let sandbox = Sandbox::new(stored("fitted.ebm"))
        .with("weights", stored("fitted-weights-2.safetensors"))
        .with("out/first/checkpoint.safetensors", stored("fitted-pcd-3.safetensors"))
        .with("out/fit/checkpoint.safetensors", stored("fitted-fit-3.safetensors"));
    assert!((number(&sandbox.steps("simulate", "--weights weights")[0]["mean"]) - SCORE).abs() < 1e-12);
    sandbox.run("train spec.ebm --out out --resume --seed 1").assert_refused("the seed (then 0, now 1)");
    // The last sample is drawn again. Three weights that are each 0.2 errors off lose 0.06 nats over the three rows.
    assert!((number(&sandbox.steps("train", "--out out --resume")[2]["mean"]) - SCORE).abs() < 0.02);
}

#[test]
fn edits_that_leave_a_step_alone_do_not_stop_it_resuming() {
    let spec = "param n = 1\nunits x: spin[2]\nconnect c = full(x)\nlearn pcd(epochs = 3) on [1, 1]\nsimulate gibbs(chains = n)";
    let sandbox = Sandbox::new(spec);
    sandbox.run("train spec.ebm --out out").text();
    let checkpoint = sandbox.bytes("out/pcd/checkpoint.safetensors");
    let sandbox =
        sandbox.with("spec.ebm", format!("# A note.\n{}\nsimulate hopfield", spec.replace("epochs = 3", "epochs=1+2")));
    sandbox.run("simulate spec.ebm --out out --resume --set n=2").text();
    // Training again would have saved another time.
    assert!(sandbox.bytes("out/pcd/checkpoint.safetensors") == checkpoint);
}
