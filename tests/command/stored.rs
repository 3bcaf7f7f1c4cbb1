//! What `--out` holds is a whole run or plainly is not, and damage to it is noticed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::sandbox::{Sandbox, number};

const LEARNING: &str = "units v: binary[60]\nunits h: hidden binary[8]\nconnect c = bipartite(v, h)\n\
                        data rows = random_patterns(20, 60)\nlearn pcd(epochs = 3) on rows\nevaluate likelihood on rows\n";

/// The content of every file under a folder.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { contents(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() },
        )
        .collect()
}

/// `ulimit -f` counts blocks of 512 bytes. The limits stop the run at its checkpoint, at an array, and at the report.
#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_earlier_results() {
    let sampling = "units x: spin[16, 16]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = 1)\nsimulate gibbs(chains = 4, sweeps = 20)";
    for (spec, limit, flags) in
        [(LEARNING, 2, ""), (sampling, 1, ""), (sampling, 30, ""), (sampling, 30, "--scan seed=5,6")]
    {
        let sandbox = Sandbox::new(spec);
        sandbox.run("simulate spec.ebm --out out").text();
        let before = contents(&sandbox.path("out"));
        let flags = if flags.is_empty() { "--seed 1" } else { flags };
        let failed = sandbox.run_after(&format!("ulimit -f {limit}"), &format!("simulate spec.ebm --out out {flags}"));
        assert!(failed.err.contains("still holds the earlier results"), "{limit}: {}", failed.err);
        failed.assert_refused("cannot write");
        assert!(contents(&sandbox.path("out")) == before, "{limit} {flags}");
    }
}

#[cfg(unix)]
#[test]
fn a_first_run_that_fails_leaves_no_summary() {
    let sandbox = Sandbox::new(LEARNING);
    sandbox.run_after("ulimit -f 30", "train spec.ebm --out out").assert_refused("cannot write");
    assert!(sandbox.path("out/weights.safetensors").exists() && !sandbox.path("out/summary.json").exists());
}

#[test]
fn a_second_run_leaves_what_a_first_would() {
    let sandbox = Sandbox::new(LEARNING).with("again/notes.txt", "mine");
    for arguments in ["--out again", "--out again --seed 1", "--out first --seed 1"] {
        sandbox.run(&format!("train spec.ebm {arguments}")).text();
    }
    let names = |folder: &str| -> Vec<_> {
        let root = sandbox.path(folder);
        contents(&root)
            .into_keys()
            .filter(|path| !path.ends_with("notes.txt"))
            .map(|path| path.strip_prefix(&root).unwrap().to_owned())
            .collect()
    };
    assert_eq!((names("again"), sandbox.bytes("again/notes.txt")), (names("first"), b"mine".into()));
    for name in ["weights.safetensors", "run.toml", "likelihood/values.npy"] {
        assert!(sandbox.bytes(&format!("again/{name}")) == sandbox.bytes(&format!("first/{name}")), "{name}");
    }
}

#[test]
fn a_scan_that_stops_says_that_it_is_unfinished() {
    let spec = "param r = 0.1\nunits x: spin[2]\nconnect c = full(x)\nlearn pcd(rate = r, weight_decay = 1, epochs = 300) on [1, 1]";
    let sandbox = Sandbox::new(spec);
    let stopped = sandbox.run("train spec.ebm --scan r=0.1,1e30 --out out");
    assert!(
        stopped.status == Some(1) && stopped.out.contains("UNFINISHED, 1 of 2 runs"),
        "{}{}",
        stopped.out,
        stopped.err
    );
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&sandbox.bytes("out/summary.json")).unwrap()["finished"],
        false
    );
    assert_eq!(sandbox.run("train spec.ebm --scan r=0.1,0.2 --json").json()["finished"], true);
}

#[test]
fn a_changed_byte_in_the_tensors_is_noticed() {
    let sandbox = Sandbox::new(LEARNING);
    sandbox.run("train spec.ebm --out out").text();
    for (name, flags) in [
        ("weights.safetensors", "--weights out/weights.safetensors"),
        ("pcd/checkpoint.safetensors", "--out out --resume"),
    ] {
        let mut bytes = sandbox.bytes(&format!("out/{name}"));
        let lowest_bits = bytes.len() - 4;
        bytes[lowest_bits] ^= 1;
        std::fs::write(sandbox.path(&format!("out/{name}")), &bytes).unwrap();
        sandbox.run(&format!("simulate spec.ebm {flags}")).assert_refused("do not match their SHA-256");
        bytes[lowest_bits] ^= 1;
        std::fs::write(sandbox.path(&format!("out/{name}")), &bytes).unwrap();
    }
}

#[test]
fn a_checkpoint_and_gzipped_weights_serve_as_weights() {
    use std::io::Write;
    let sandbox = Sandbox::new(LEARNING);
    let trained = sandbox.steps("train", "--out out")[1].take();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&sandbox.bytes("out/weights.safetensors")).unwrap();
    let sandbox = sandbox.with("weights.gz", gzip.finish().unwrap());
    for file in ["weights.gz", "out/pcd/checkpoint.safetensors"] {
        let scored = sandbox.steps("simulate", &format!("--weights {file}"))[0].take();
        assert_eq!([&scored["mean"], &scored["baseline"]], [&trained["mean"], &trained["baseline"]], "{file}");
    }
    sandbox.run("train spec.ebm --weights out/pcd/checkpoint.safetensors --out out").assert_refused("would replace");
    let swapped = LEARNING
        .replace("v: binary[60]", "v: hidden binary[60]")
        .replace("h: hidden binary[8]", "h: binary[8]")
        .replace("(20, 60)", "(20, 8)");
    sandbox
        .with("spec.ebm", swapped)
        .run("simulate spec.ebm --weights out/pcd/checkpoint.safetensors")
        .assert_refused("does not hold the weights");
}

#[test]
fn a_square_matrix_from_another_tool_gets_a_warning() {
    let spec =
        "units v: spin[2]\nunits h: hidden spin[2]\nconnect c = bipartite(v, h)\nenergy = -coupling(c)\nsimulate gibbs";
    let warns = |values: [f32; 4], metadata: Option<&str>| {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let tensor = safetensors::tensor::TensorView::new(safetensors::Dtype::F32, vec![2, 2], &bytes).unwrap();
        let file = safetensors::serialize([("c", tensor)], metadata.map(|json| [("ebmc".into(), json.into())].into()))
            .unwrap();
        let checked = Sandbox::new(spec).with("w", file).run("check spec.ebm --weights w");
        assert_eq!(checked.status, Some(0), "{}", checked.err);
        checked.err.contains("either way round")
    };
    let described = Some(r#"{"connections":{"c":["v","h"]}}"#);
    assert_eq!(
        [warns([1., 2., 3., 4.], None), warns([1., 2., 2., 4.], None), warns([1., 2., 3., 4.], described)],
        [true, false, false]
    );
}

#[test]
fn a_run_file_that_is_cut_short_never_replays_in_silence() {
    let sandbox = Sandbox::new(
        "param n = 2\nunits x: spin[n]\nconnect c = full(x)\nenergy = -coupling(c, weights = 1)\nsimulate gibbs",
    );
    sandbox.run("simulate spec.ebm --seed 12 --set n=34 --out out").text();
    let whole = String::from_utf8(sandbox.bytes("out/run.toml")).unwrap();
    assert!(whole.contains("\nsimd = \""), "{whole}");
    for end in 0..whole.find("[inputs]").unwrap() {
        std::fs::write(sandbox.path("cut.toml"), &whole[..end]).unwrap();
        let replayed = sandbox.run("check spec.ebm --params cut.toml");
        assert!(replayed.status == Some(1) || replayed.err.contains("cut short"), "{:?}", &whole[..end]);
    }
    for typed in ["[params]", "seed = 3", "format = 1\n[params]\nn = 3"] {
        std::fs::write(sandbox.path("typed.toml"), typed).unwrap();
        assert_eq!(sandbox.run("check spec.ebm --params typed.toml").text(), "spec.ebm: ok\n");
    }
}

#[test]
fn a_resumed_step_reports_the_time_of_all_its_parts() {
    let sandbox = Sandbox::new(LEARNING);
    sandbox.run("train spec.ebm --out out").text();
    // The first digit of the recorded time becomes a 9, which no run of this test could take.
    let mut bytes = sandbox.bytes("out/pcd/checkpoint.safetensors");
    let key = br#"seconds\":"#;
    let digit = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[digit] = b'9';
    let sandbox = sandbox.with("out/pcd/checkpoint.safetensors", &bytes);
    sandbox.run("train spec.ebm --out out --resume").assert_refused("its notes do not match their SHA-256");
    // Under another name, that hash is not compared.
    let key = b"notes_sha256";
    let first_letter = bytes.windows(key.len()).position(|window| window == key).unwrap();
    bytes[first_letter] = b'_';
    let sandbox = sandbox.with("out/pcd/checkpoint.safetensors", bytes);
    let steps = sandbox.steps("train", "--out out --resume");
    assert!(number(&steps[0]["seconds"]) >= 9.0, "{steps}");
}
