//! Simulations and scans that are stopped and resumed, or split into shards.

use std::path::Path;

use crate::sandbox::{ROOT, Sandbox};

const SCANNED: &str = "param T = 2\ndata b = load(\"b\")\nunits s: spin[4, 4]\nconnect c = lattice(s)\n\
                       energy = -coupling(c, weights = normal(0, 1)) + b[0] * sum(s)\nsimulate gibbs(temperature = T, sweeps = 400)";
const SCAN: &str = "simulate spec.ebm --scan T=2,3 --scan disorder=1:3:3";

fn scanned() -> Sandbox {
    Sandbox::new(SCANNED).with("b", "0.1")
}

fn written(sandbox: &Sandbox, point: usize) -> std::time::SystemTime {
    sandbox.path(&format!("out/scan/{point}/summary.json")).metadata().unwrap().modified().unwrap()
}

#[test]
fn shards_and_a_resume_give_the_tables_of_one_scan() {
    let sandbox = scanned();
    let whole = sandbox.run(&format!("{SCAN} --out whole")).text();
    for shard in [0, 2] {
        sandbox.run(&format!("{SCAN} --out out --shard {shard}/3")).text();
    }
    assert!(!sandbox.path("out/summary.json").exists() && !sandbox.path("out/scan/4").exists());
    for (flags, cause) in [
        ("--shard 1/3 --seed 1", "the seed (then 0, now 1)"),
        ("--shard 1/2", "the number of shards"),
        ("--resume --scan seed=1,2", "another scan"),
    ] {
        sandbox.run(&format!("{SCAN} --out out {flags}")).assert_refused(cause);
    }
    sandbox.run(&format!("{SCAN} --out whole --shard 0/3")).assert_refused("results of another run");
    let sandbox = sandbox.with("spec.ebm", SCANNED.replace("400", "401"));
    sandbox.run(&format!("{SCAN} --out out --shard 1/3")).assert_refused("differs in the spec");

    let (before, sandbox) =
        (written(&sandbox, 3), sandbox.with("spec.ebm", format!("# A comment\n{}", SCANNED.replace(" = ", "="))));
    assert_eq!(sandbox.run(&format!("{SCAN} --out out --resume --threads 1")).text(), whole);
    assert_eq!(written(&sandbox, 3), before);
    for file in ["scan-means.csv", "scan/3/gibbs/trace.npy", "scan/4/gibbs/trace.npy"] {
        assert!(sandbox.bytes(&format!("out/{file}")) == sandbox.bytes(&format!("whole/{file}")), "{file}");
    }
}

#[test]
fn a_point_that_is_outdated_or_damaged_runs_again() {
    let sandbox = scanned();
    let first = sandbox.run(&format!("{SCAN} --out out")).text();
    let mut record = sandbox.bytes("out/scan/2/point.checkpoint");
    record[100] ^= 1;
    let sandbox = sandbox.with("out/scan/2/point.checkpoint", record);
    let mended = sandbox.run(&format!("{SCAN} --out out --resume"));
    assert!(mended.err.contains("1 finished point will run again: scan/2") && mended.text() == first);

    let sandbox = sandbox.with("b", "0.7");
    let changed = sandbox.run(&format!("{SCAN} --out out --resume"));
    assert!(
        changed.err.contains("6 finished points") && changed.err.contains("differs in the data"),
        "{}",
        changed.err
    );
    assert_eq!(changed.text(), sandbox.run(SCAN).text());
}

/// A scan over an earlier one is staged. This is the folder that it leaves if it is killed after one point.
#[test]
fn a_staged_scan_keeps_its_finished_points() {
    let sandbox = scanned();
    sandbox.run(&format!("{SCAN} --out out --seed 1")).text();
    sandbox.run(&format!("{SCAN} --out whole")).text();
    std::fs::create_dir_all(sandbox.path("out/unfinished-run/scan")).unwrap();
    std::fs::rename(sandbox.path("whole/scan/0"), sandbox.path("out/unfinished-run/scan/0")).unwrap();
    let resumed = sandbox.run(&format!("{SCAN} --out out --resume"));
    assert!(resumed.err.contains("5 finished points will run again"), "{}", resumed.err);
    assert!(sandbox.bytes("out/scan-means.csv") == sandbox.bytes("whole/scan-means.csv"));
    assert!(!sandbox.path("out/unfinished-run").exists());
}

#[cfg(unix)]
#[test]
fn a_simulation_that_is_told_to_stop_goes_on_to_the_same_arrays() {
    let spec = "units s: spin[24, 24]\nconnect c = lattice(s)\nenergy = -coupling(c, weights = normal(0, 1))\n\
                simulate first = gibbs(sweeps = 1)\nsimulate long = gibbs(temperature = 2, sweeps = 40000, samples = 5)";
    let sandbox = Sandbox::new(spec);
    let mut command = crate::sandbox::command_in(sandbox.path(""), "simulate spec.ebm --threads 2 --out out --quiet");
    let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    while !sandbox.path("out/first/samples.png").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    std::process::Command::new("sh").args(["-c", &format!("sleep 0.1; kill {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let checkpoint = sandbox.bytes("out/long/chains.checkpoint");
    assert_eq!(sandbox.run("simulate spec.ebm --threads 3 --out out --resume").err, "");
    sandbox.run("simulate spec.ebm --threads 1 --out whole").text();
    for array in ["states", "samples", "best", "trace", "means"].map(|name| format!("long/{name}.npy")) {
        assert!(sandbox.bytes(&format!("out/{array}")) == sandbox.bytes(&format!("whole/{array}")), "{array}");
    }
    let sandbox = sandbox.with("out/long/chains.checkpoint", checkpoint).with("spec.ebm", spec.replace("40000", "400"));
    assert!(sandbox.run("simulate spec.ebm --out out --resume").err.contains("it starts afresh"));
}

/// The files are of a shard that was stopped in its second point.
#[cfg(target_arch = "x86_64")]
#[test]
fn stored_checkpoints_of_chains_and_points_resume() {
    let stored = |name: &str| std::fs::read(Path::new(ROOT).join("tests/stored").join(name)).unwrap();
    let scan = "simulate spec.ebm --scan n=100,4e6 --simd baseline --json";
    let whole = Sandbox::new(stored("long.ebm")).run(scan).json();
    for format in [1, 2] {
        let sandbox = Sandbox::new(stored("long.ebm"))
            .with("out/scan/0/summary.json", "{}")
            .with("out/scan/0/point.checkpoint", stored(&format!("point-{format}.checkpoint")))
            .with("out/shards/0-of-1.checkpoint", stored(&format!("shard-{format}.checkpoint")))
            .with("out/scan/1/gibbs/chains.checkpoint", stored(&format!("chains-{format}.checkpoint")));
        let resumed = sandbox.run(&format!("{scan} --out out --resume"));
        assert!(resumed.err.is_empty() && sandbox.bytes("out/scan/0/summary.json") == b"{}", "{}", resumed.err);
        let [resumed, whole] = [resumed.json(), whole.clone()].map(|mut summary| {
            let mut energies = [0, 1].map(|point| summary["scan"][point]["steps"][0]["energy"].take());
            // The finished point keeps its own R-hat and ESS. In format 1 their ranks told energies apart by rounding.
            energies[0].as_object_mut().unwrap().retain(|key, _| format > 1 || key != "rhat" && key != "ess");
            energies
        });
        assert_eq!(resumed, whole, "format {format}");
    }
}

#[test]
fn a_checkpoint_of_a_later_format_is_not_misread() {
    let sandbox = scanned();
    sandbox.run(&format!("{SCAN} --out out --shard 0/3")).text();
    let mut bytes = sandbox.bytes("out/shards/0-of-3.checkpoint");
    let key = br#"format\":"#;
    let digit = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[digit] = b'3';
    let sandbox = sandbox.with("out/shards/0-of-3.checkpoint", bytes);
    sandbox
        .run(&format!("{SCAN} --out out --shard 1/3"))
        .assert_refused("it has format 3, and this ebmc reads up to 2");
}
