//! Runs that earlier builds left unfinished, one for each kernel and rule, go on to their ends.
//! Most are from release 1af8589.
//!
//! Each folder of `tests/stored/unfinished` has a spec, the `out` that was left when its run with `--simd baseline` was
//! stopped, and in `unbroken.json` what that build gave when it was not stopped.

use serde_json::Value;

use crate::folder::stored;
use crate::sandbox::{Sandbox, number};

const RESUME: &str = "--simd baseline --threads 1 --out out --resume";

/// The sandbox, and the results of the unbroken run.
fn unfinished(name: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new("").with_all(".", stored(&format!("unfinished/{name}")));
    let unbroken = serde_json::from_slice(&sandbox.bytes("unbroken.json")).unwrap();
    (sandbox, unbroken)
}

/// The summary of the last step.
fn resume(sandbox: &Sandbox, command: &str, name: &str) -> Value {
    // A run that overlooked the checkpoint would end the same, but would not refuse another seed.
    sandbox.run(&format!("{command} spec.ebm {RESUME} --seed 1")).assert_refused("the seed (then 0, now 1)");
    let resumed = sandbox.run(&format!("{command} spec.ebm --json {RESUME}"));
    assert!(!resumed.err.contains("afresh"), "{name}: {}", resumed.err);
    resumed.json()["steps"].as_array().unwrap().last().unwrap().clone()
}

/// The `ebmc` metadata of a safetensors file.
fn notes(bytes: &[u8]) -> Value {
    let (_, header) = safetensors::SafeTensors::read_metadata(bytes).unwrap();
    serde_json::from_str(&header.metadata().as_ref().unwrap()["ebmc"]).unwrap()
}

/// Each was stopped between its first and last measurements. Chains are tied to their vector level.
#[cfg(target_arch = "x86_64")]
#[test]
fn simulations_end_with_the_arrays_of_an_unbroken_run() {
    use sha2::{Digest, Sha256};
    for name in [
        "compressed-rows",
        "bit-sliced",
        "colours",
        "small-matrix",
        "layers",
        "within-layer",
        "overlaps",
        "factors",
        "formulas",
        "classes",
        "real-values",
        "mean-field",
        "clusters",
        "hopfield",
        // A new run of these takes a faster kernel, or measures at other times.
        "lattice-gas",
        "magnet",
        "tempered-glass",
        "tuned-glass",
        "potts",
        // Its ladder was tuned on another kernel than its chains ran on.
        "stored-ladder",
    ] {
        let (sandbox, unbroken) = unfinished(name);
        let step = resume(&sandbox, "simulate", name);
        let (shape, _) = sandbox.array::<f64>(&format!("out/{}/trace.npy", step["name"].as_str().unwrap()));
        assert_eq!(Value::from(shape), unbroken["trace_shape"], "{name}");
        for (file, expected) in unbroken["arrays"].as_object().unwrap() {
            let hash = ebmc_language::formats::hex(Sha256::digest(sandbox.bytes(&format!("out/{file}"))));
            assert_eq!(&hash, expected, "{name}: {file}");
        }
    }
}

#[test]
fn training_keeps_its_curve_and_ends_as_an_unbroken_run() {
    for name in ["cd", "pcd", "exact", "layerwise", "backprop", "pcd-lattice", "pcd-full", "pcd-potts"] {
        let (sandbox, unbroken) = unfinished(name);
        let stopped = notes(&sandbox.bytes(&format!("out/{}", unbroken["checkpoint"].as_str().unwrap())));
        let before = stopped["curve"].as_array().unwrap();
        let step = resume(&sandbox, "train", name);
        let stage = step["stages"].as_array().map_or(&step, |stages| stages.last().unwrap());
        let curve = stage["curve"].as_array().unwrap();
        assert_eq!(unbroken["points"], curve.len(), "{name}");
        assert!((1..curve.len()).contains(&before.len()) && curve.starts_with(before), "{name}");

        // Against n other seeds, (x - mean) / (sd √(1 + 1/n)) has Student's distribution. With n = 30 it passes 7 about
        // once in 10^7 tries.
        let last = &unbroken["last"];
        let figure = number(&curve.last().unwrap()[last["figure"].as_str().unwrap()]);
        let error = number(&last["sd"]) * (1.0 + 1.0 / number(&last["seeds"])).sqrt();
        assert!((figure - number(&last["mean"])).abs() < 7.0 * error, "{name}: {figure}");

        // Only the draws of training between layers are held to the byte.
        if let Some(expected) = unbroken.get("tensors_sha256").filter(|_| cfg!(target_arch = "x86_64")) {
            assert_eq!(&notes(&sandbox.bytes("out/weights.safetensors"))["sha256"], expected, "{name}");
        }
    }
}
