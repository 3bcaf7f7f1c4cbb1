//! The `--out` folder: ebmc replaces and removes only its own files, one run at a time, and keeps unfinished work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ebmc::{Monitor, Options, Program, Run};

use crate::sandbox::{ROOT, Sandbox};

const MAGNET: &str = "param T = 2\nparam n = 8\nunits x: spin[2, 2]\nconnect c = full(x)\nenergy = -coupling(c, weights = 1)\n\
                      simulate gibbs(temperature = T, sweeps = n, chains = 2)\n";
const LEARNING: &str = "param e = 2\nunits v: binary[2]\nunits h: hidden binary[2]\nconnect c = bipartite(v, h)\n\
                        learn cd(epochs = e) on [1, 0]\nevaluate energy on [1, 0]\nsimulate dream = gibbs(sweeps = 8, chains = 2)\n";
const ENDLESS: &str = "--set n=1e11";

/// The content of every file under a folder, by its path there. An empty folder counts as a file.
fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if !entry.path().is_dir() {
            all.insert(name, std::fs::read(entry.path()).unwrap());
            continue;
        }
        let within = contents(&entry.path());
        all.extend(within.is_empty().then(|| (format!("{name}/"), Vec::new())));
        all.extend(within.into_iter().map(|(file, bytes)| (format!("{name}/{file}"), bytes)));
    }
    all
}

impl Sandbox {
    fn names(&self, folder: &str) -> BTreeSet<String> {
        contents(&self.path(folder)).into_keys().collect()
    }

    pub fn with_all(self, folder: &str, files: BTreeMap<String, Vec<u8>>) -> Self {
        files.into_iter().fold(self, |sandbox, (name, bytes)| sandbox.with(&format!("{folder}/{name}"), bytes))
    }

    /// The run is refused before it prints or changes anything in `out`.
    #[track_caller]
    fn assert_untouched(&self, arguments: &str, cause: &str) {
        let state =
            || Vec::from_iter(contents(&self.path("out")).into_iter().filter(|(name, _)| !name.ends_with("lock")));
        let before = state();
        let refused = self.run(&format!("{arguments} --out out"));
        assert_eq!(refused.out, "");
        refused.assert_refused(cause);
        assert!(state() == before, "{arguments}");
    }

    /// The run leaves in `out` what it would leave in a new folder, and these other files.
    #[track_caller]
    fn assert_as_new(&self, arguments: &str, others: &[&str]) {
        let _ = std::fs::remove_dir_all(self.path("new"));
        for folder in ["new", "out"] {
            self.run(&format!("{arguments} --out {folder}")).text();
        }
        let mut expected = self.names("new");
        expected.extend(others.iter().map(|name| name.to_string()));
        assert_eq!(self.names("out"), expected, "{arguments}");
    }

    /// Starts a run with a parameter that makes a step endless, calls `meanwhile` in that step, and then interrupts it.
    fn interrupt(&self, parameter: &str, folder: &str, meanwhile: impl FnOnce()) {
        let program = Program::open(self.path("spec.ebm"), &Options::default().set(parameter, "1e11")).unwrap();
        let monitor = Monitor::default();
        let run = Run::simulate().out(self.path(folder)).monitor(&monitor);
        std::thread::scope(|scope| {
            let running = scope.spawn(|| program.run(&run));
            while monitor.progress().is_none_or(|(_, done)| done == 0.0) {
                assert!(!running.is_finished());
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
            monitor.cancel();
            assert!(running.join().unwrap().unwrap_err().is_cancelled() && outcome.is_ok());
        });
    }

    /// Leaves the folder as an earlier release would have.
    fn remove_manifests(&self) {
        for name in self.names("out").iter().filter(|name| name.contains(".ebmc-")) {
            std::fs::remove_file(self.path(&format!("out/{name}"))).unwrap();
        }
    }
}

pub fn stored(name: &str) -> BTreeMap<String, Vec<u8>> {
    contents(&Path::new(ROOT).join("tests/stored").join(name))
}

#[test]
fn an_input_is_never_replaced() {
    let reading = |file: &str| format!("{MAGNET}simulate again = gibbs(sweeps = 4, start = load(\"out/{file}\"))");
    let sandbox = Sandbox::new(reading("scan.csv")).with("out/scan.csv", "1,1,1,1");
    sandbox.assert_untouched("simulate spec.ebm --scan T=1,2", "scan.csv, which it starts from");
    sandbox.assert_as_new("simulate spec.ebm", &["scan.csv"]);

    // It is ebmc's own, and would be stale if the run did not read it.
    let sandbox = sandbox.with("spec.ebm", reading("gibbs/states.npy"));
    sandbox.assert_untouched("simulate spec.ebm", "states.npy, which it starts from");
    sandbox.assert_as_new("simulate spec.ebm --only again", &["scan.csv", "gibbs/states.npy"]);

    let sandbox = Sandbox::new(MAGNET).with("out/run.toml", "format = 2\n[params]\nT = 3");
    sandbox.assert_untouched("simulate spec.ebm --params out/run.toml", "run.toml, which it starts from");
    sandbox.run("simulate spec.ebm --out first").text();
    sandbox.run("simulate spec.ebm --params first/run.toml --out first").text();
}

#[test]
fn a_file_of_the_users_stops_the_run_before_it_starts() {
    let trained = Sandbox::new(LEARNING);
    trained.run("train spec.ebm --out out").text();
    let copied = trained.bytes("out/weights.safetensors");
    for (file, content, flags) in [
        ("weights.safetensors", &copied[..], ""),
        ("cd/checkpoint.safetensors", b"mine", ""),
        ("dream", b"mine", ""),
        ("layers.svg/mine", b"mine", ""),
        ("scan/1/dream/best.npy", b"mine", "--scan e=1,2"),
    ] {
        let sandbox = Sandbox::new(LEARNING).with(&format!("out/{file}"), content);
        sandbox.assert_untouched(&format!("simulate spec.ebm {flags}"), "which ebmc did not write");
    }
    // A file of ebmc's becomes the user's once it is changed.
    let sandbox = trained.with("out/cd/curve.svg", "<svg width=\"1\"/>").with("magnet.ebm", MAGNET);
    sandbox.assert_untouched("train spec.ebm", "curve.svg, which ebmc did not write or which has been changed");
    sandbox.assert_as_new("simulate magnet.ebm", &["cd/curve.svg"]);
}

/// A file that `out/outputs.rs` lacks would be found to be in the way only after the work.
#[test]
fn every_file_that_a_run_writes_is_foreseen() {
    let memory = "param T = 1\ndata p = random_patterns(2, 4)\nunits x: spin[2, 2]\nconnect c = full(x)\nmeasure M = x[0, 0]\n\
                  measure m = x[0, 1]\nlearn hebbian on p\nevaluate stability on p\nsimulate hopfield(start = p)\n\
                  simulate gibbs(temperature = T, sweeps = 8, chains = 4, samples = 1, overlap = true, correlations = true)\n\
                  simulate metropolis(temperature = anneal, sweeps = 8, chains = 2)\nsimulate mean_field(sweeps = 8, chains = 2)\n\
                  simulate tempering(from = 3, to = 1, replicas = 2, sweeps = 8, chains = 2)\nsimulate minimize";
    let family = "param T = 1\ndata d = sequences(\"d.fasta\", rna)\nunits x: categorical(5)[3]\nconnect c = full(x)\n\
                  learn pseudolikelihood on d\nevaluate couplings\nevaluate moments(chains = 4, sweeps = 20) on d\n\
                  evaluate likelihood on d\nsimulate gibbs(temperature = T, sweeps = 4, chains = 2)";
    let stack = "data d = load(\"d.csv\", labels = 5)\nunits v: binary[2, 2]\nunits a: hidden binary[2]\nunits A: hidden binary[2]\n\
                 connect c = layered(v, a, A)\nlearn layerwise(cd(epochs = 1, restarts = 2)) on d\nlearn backprop(epochs = 1) on d\n\
                 evaluate accuracy on d";
    for (spec, arguments) in [
        (memory, "simulate spec.ebm --scan T=1,2 --scan seed=1"),
        (family, "simulate spec.ebm --scan T=1,2"),
        (stack, "train spec.ebm --scan seed=1,2"),
        (MAGNET, "exact spec.ebm --scan temperature=1,2"),
    ] {
        let sandbox = Sandbox::new(spec).with("d.fasta", ">a\nACG\n>b\nUCA\n").with("d.csv", "1,0,0,1,0\n0,1,1,0,1\n");
        sandbox.run(&format!("{arguments} --out first")).text();
        let mut names = sandbox.names("first");
        let caseless: BTreeSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
        assert_eq!(caseless.len(), names.len());
        names.retain(|name| {
            ![".ebmc-", "report.html", "run.toml", "summary.json", "point."].iter().any(|part| name.contains(part))
        });
        let of_point = names.iter().filter(|name| name.starts_with("scan/0/"));
        let of_scan = names.iter().filter(|name| !name.starts_with("scan/"));
        for (folder, files) in [("point", Vec::from_iter(of_point)), ("tables", Vec::from_iter(of_scan))] {
            for file in &files {
                let path = sandbox.path(&format!("{folder}/{file}"));
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, "mine").unwrap();
            }
            let others = format!("for {} other file", files.len() - 1);
            sandbox.run(&format!("{arguments} --out {folder}")).assert_refused(&others);
        }
    }
}

#[test]
fn names_that_differ_only_in_case_get_files_of_their_own() {
    let sandbox = Sandbox::new(format!("{MAGNET}measure M = 2 + 0 * x[0, 0]\nmeasure m = 3 + 0 * x[0, 0]\n"));
    sandbox.run("simulate spec.ebm --scan T=1,2 --out out").text();
    for (file, value) in [("M", 2.0), ("m-2", 3.0)] {
        assert_eq!(sandbox.array::<f64>(&format!("out/scan/0/gibbs/measures/{file}.npy")).1[0], value);
    }
    assert_ne!(sandbox.bytes("out/scan-gibbs-m.svg"), sandbox.bytes("out/scan-gibbs-m-2.svg"));
    let steps = Sandbox::new(format!("{MAGNET}simulate σ = gibbs\nsimulate ς = gibbs"));
    steps.run("check spec.ebm").assert_refused("another step is named");
}

#[test]
fn nothing_of_another_model_stays_and_nothing_of_the_users_goes() {
    let others =
        ["notes.txt", "dream/plot.png", "unfinished-run/thesis.tex", "scan/1/notes.txt", "shards/mine.checkpoint"];
    let sandbox = Sandbox::new(LEARNING).with("magnet.ebm", MAGNET).with("edge", "2 1\n1 2 1\n");
    let sandbox = others.iter().fold(sandbox, |sandbox, name| sandbox.with(&format!("out/{name}"), "mine"));
    for arguments in [
        "simulate spec.ebm",
        "simulate magnet.ebm --scan T=1,2,3",
        "simulate spec.ebm --scan e=1,2",
        "solve edge",
        "exact magnet.ebm",
    ] {
        sandbox.assert_as_new(arguments, &others);
    }
    // A run that the user has put there is no point of a scan.
    sandbox.run("simulate magnet.ebm --out out/scan/0").text();
    let before = contents(&sandbox.path("out/scan/0"));
    sandbox.run("simulate magnet.ebm --out out").text();
    sandbox.assert_untouched("simulate magnet.ebm --scan T=1,2", "which ebmc did not write");
    assert!(contents(&sandbox.path("out/scan/0")) == before);
}

#[test]
fn the_results_of_skipped_steps_stay_while_the_model_is_the_same() {
    let sandbox = Sandbox::new(LEARNING);
    sandbox.run("simulate spec.ebm --out out").text();
    let all = sandbox.names("out");
    for flags in ["--only energy", "--only dream --weights out/weights.safetensors"] {
        sandbox.run(&format!("simulate spec.ebm --out out {flags}")).text();
        assert_eq!(sandbox.names("out"), all, "{flags}");
    }
    let weights = ebmc::Weights::open(sandbox.path("out/weights.safetensors")).unwrap();
    let program = Program::open(sandbox.path("spec.ebm"), &Options::default().weights(&weights)).unwrap();
    program.run(&Run::simulate().out(sandbox.path("out"))).unwrap();
    assert_eq!(sandbox.names("out"), all);
    sandbox.assert_as_new("simulate spec.ebm --only energy --seed 1", &[]);
}

#[test]
fn given_weights_are_the_same_model_in_either_format() {
    let sandbox = Sandbox::new(LEARNING);
    let run =
        |options: Options, run: Run| Program::open(sandbox.path("spec.ebm"), &options).unwrap().run(&run).unwrap();
    let mut weights = run(Options::default(), Run::train()).weights.unwrap();
    run(Options::default().weights(&weights), Run::simulate().out(sandbox.path("out")));
    let all = sandbox.names("out");
    assert!(weights.metadata.contains(r#""format":3"#));
    weights.metadata = weights.metadata.replace(r#""format":3"#, r#""format":1"#);
    // Of another model, the results of the skipped step would go.
    run(Options::default().weights(&weights).only("energy"), Run::simulate().out(sandbox.path("out")));
    assert_eq!(sandbox.names("out"), all);
}

#[test]
fn one_run_at_a_time_has_the_folder() {
    let sandbox = Sandbox::new(MAGNET);
    sandbox.interrupt("n", "out", || {
        sandbox.run("simulate spec.ebm --out out --discard").assert_refused("another run is writing to out");
        sandbox.run("simulate spec.ebm --out out --scan T=1,2 --shard 0/2").assert_refused("no shard is writing");
    });
    // These are the locks of a shard that is running.
    sandbox.run("simulate spec.ebm --out both --scan T=1,2 --shard 0/2").text();
    let [folder, shard] = [".ebmc-lock", "shards/0-of-2.lock"]
        .map(|name| std::fs::File::open(sandbox.path(&format!("both/{name}"))).unwrap());
    folder.lock_shared().and(shard.lock()).unwrap();
    let scan = "simulate spec.ebm --out both --scan T=1,2 --resume";
    sandbox.run(&format!("{scan} --shard 1/2")).text();
    sandbox.run(&format!("{scan} --shard 0/2")).assert_refused("shard 0/2 is already running");
    sandbox.run(scan).assert_refused("another run is writing");
}

#[test]
fn a_file_that_comes_during_the_run_is_set_aside() {
    let sandbox = Sandbox::new(MAGNET);
    sandbox.interrupt("n", "out", || {
        std::fs::create_dir_all(sandbox.path("out/gibbs")).unwrap();
        std::fs::write(sandbox.path("out/gibbs/chains.checkpoint"), "mine").unwrap();
    });
    assert_eq!(sandbox.bytes("out/gibbs/chains.checkpoint.1.bak"), b"mine");
}

#[test]
fn the_chains_of_an_unfinished_run_outlive_a_mistake() {
    for is_listed in [true, false] {
        let sandbox = Sandbox::new(MAGNET).with("other.ebm", LEARNING);
        sandbox.interrupt("n", "out", || {});
        if is_listed {
            sandbox.assert_untouched("simulate other.ebm", "holds an unfinished run");
            sandbox.assert_untouched("simulate other.ebm --resume", "differs in");
        } else {
            sandbox.remove_manifests();
        }
        sandbox.assert_untouched(&format!("simulate spec.ebm {ENDLESS}"), "add `--resume`");
        sandbox.assert_untouched(&format!("simulate spec.ebm {ENDLESS} --set T=3 --resume"), "`T` (then 2, now 3)");
        sandbox.assert_as_new("simulate spec.ebm --discard", &[]);
        sandbox.assert_as_new("simulate spec.ebm --set T=3", &[]);
    }
}

#[test]
fn the_training_of_an_unfinished_run_outlives_a_mistake() {
    let sandbox = Sandbox::new(LEARNING).with("other.ebm", MAGNET);
    sandbox.run("simulate spec.ebm --out out").text();
    sandbox.interrupt("e", "out", || {});
    let checkpoint = sandbox.bytes("out/cd/checkpoint.safetensors");
    sandbox.assert_untouched("train spec.ebm", "add `--resume`");
    sandbox.assert_untouched("simulate other.ebm --resume", "no such step");
    sandbox.run("train spec.ebm --out out --resume").assert_refused("`epochs` (then 100000000000, now 2)");
    assert!(sandbox.bytes("out/cd/checkpoint.safetensors") == checkpoint);
    let program = Program::open(sandbox.path("spec.ebm"), &Options::default()).unwrap();
    let run = Run::train().out(sandbox.path("out"));
    assert!(program.run(&run).unwrap_err().to_string().contains("holds an unfinished run"));
    assert!(program.run(&run.resume().discard()).unwrap().warnings[0].contains("it starts afresh"));
    sandbox.run("train spec.ebm --out out").text();
}

#[test]
fn the_points_of_an_unfinished_scan_outlive_a_mistake() {
    let spec = "param r = 0.1\nparam e = 40\nunits x: spin[2]\nconnect c = full(x)\nlearn cd(rate = r, weight_decay = 1, epochs = e) on [1, 1]";
    for (is_staged, is_listed) in [(false, true), (true, true), (false, false), (true, false)] {
        let sandbox = Sandbox::new(spec);
        if is_staged {
            sandbox.run("train spec.ebm --scan r=0.3,0.4,0.5 --out out").text();
        }
        sandbox.run("train spec.ebm --scan r=0.1,1e30 --out out").assert_refused("diverged");
        if !is_listed {
            sandbox.remove_manifests();
        }
        let first =
            sandbox.bytes(&format!("out/{}scan/0/summary.json", if is_staged { "unfinished-run/" } else { "" }));
        sandbox.assert_untouched("train spec.ebm --scan r=0.1,0.2", "add `--resume`");
        sandbox.assert_untouched("train spec.ebm --scan r=0.1,0.2 --set e=41 --resume", "`e` (then 40, now 41)");
        sandbox.assert_untouched("train spec.ebm --resume", "no such point");
        sandbox.assert_as_new("train spec.ebm --scan r=0.1,0.2 --resume --discard", &[]);
        assert!(sandbox.bytes("out/scan/0/summary.json") == first);
    }
    let sandbox = Sandbox::new(MAGNET);
    sandbox.run("simulate spec.ebm --scan T=1,2 --shard 0/2 --out out").text();
    sandbox.assert_untouched("simulate spec.ebm --scan T=1,2 --shard 0/2", "add `--resume`");
    sandbox.assert_untouched("simulate spec.ebm --scan T=1,2", "add `--resume`");
    sandbox.assert_as_new("simulate spec.ebm --discard", &[]);
}

/// While the process is stopped the signals wait, so that all come before it can save anything.
#[cfg(unix)]
#[test]
fn signals_that_come_together_leave_a_checkpoint() {
    let sandbox = Sandbox::new(MAGNET.replace("simulate", "simulate first = minimize\nsimulate"));
    let mut command =
        crate::sandbox::command_in(sandbox.path(""), &format!("simulate spec.ebm {ENDLESS} --out out --quiet"));
    let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    while !sandbox.path("out/first/progress.svg").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let script = "sleep 0.2; for signal in STOP TERM HUP INT CONT TERM TERM; do kill -$signal $0; done";
    std::process::Command::new("sh").args(["-c", script, &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(sandbox.path("out/gibbs/chains.checkpoint").exists());
}

#[test]
fn a_folder_with_no_manifest_resumes_and_is_reused() {
    let spec = std::fs::read(Path::new(ROOT).join("tests/stored/folder.ebm")).unwrap();
    let files = stored("folder-unlisted");
    let earlier = || {
        let sandbox = Sandbox::new(&spec).with("magnet.ebm", MAGNET).with_all("out", files.clone());
        sandbox.with("out/gibbs-kept/states.npy", &files["gibbs/states.npy"]).with("out/gibbs/samples.npy", "mine")
    };
    let others = ["gibbs-kept/states.npy", "gibbs/samples.npy"];
    let sandbox = earlier();
    sandbox.assert_as_new("simulate spec.ebm --resume", &others);
    for file in ["layerwise/a/checkpoint.safetensors", "layerwise/b/checkpoint.safetensors"] {
        assert!(sandbox.bytes(&format!("out/{file}")) == files[file]);
    }
    for arguments in ["simulate spec.ebm --set T=2", "simulate magnet.ebm"] {
        earlier().assert_as_new(arguments, &others);
    }
    earlier().with("out/weights.safetensors", "mine").assert_untouched("train spec.ebm", "weights.safetensors, which");
}

#[cfg(target_os = "linux")]
#[test]
fn a_stage_resumes_from_the_folder_that_an_earlier_release_gave_it() {
    let spec = "units v: binary[2]\nunits H: hidden binary[2]\nunits h: hidden binary[2]\nconnect c = layered(v, H, h)\n\
                learn layerwise(cd(epochs = 1)) on [1, 0]";
    let sandbox = Sandbox::new(spec);
    sandbox.run("train spec.ebm --out out").text();
    std::fs::rename(sandbox.path("out/layerwise/h-2"), sandbox.path("out/layerwise/h")).unwrap();
    sandbox.remove_manifests();
    let weights = sandbox.bytes("out/weights.safetensors");
    sandbox.run("train spec.ebm --out out --resume").text();
    // Training again would have saved a checkpoint.
    assert!(sandbox.bytes("out/weights.safetensors") == weights && !sandbox.path("out/layerwise/h-2").exists());
}

/// The stored folder is of a run that was interrupted in its second step.
#[test]
fn a_stored_manifest_of_format_1_still_opens() {
    let sandbox = Sandbox::new(MAGNET).with_all("out", stored("folder-1"));
    sandbox.assert_untouched("simulate spec.ebm", "holds an unfinished run");
    // A line that leads out of the folder, or is cut short, is passed over.
    let mut manifest = sandbox.bytes("out/.ebmc-files");
    manifest.extend(b"\n{\"file\":\"../mine\",\"bytes\":1,\"crc32\":3904355907,\"model\":\"\"}\n{\"file\":\"gib");
    let sandbox = sandbox.with("out/.ebmc-files", manifest).with("mine", "a");
    sandbox.assert_as_new("simulate spec.ebm --discard", &[]);
    assert_eq!(sandbox.bytes("mine"), b"a");
    sandbox.with("out/.ebmc-files", "{\"format\":2}").assert_untouched("simulate spec.ebm", "use a newer ebmc");
}
