//! The public Rust library, against the command.

use ebmc::{Data, Elements, Monitor, Options, Program, Run, Scan, Weights};
use serde_json::Value;

use crate::sandbox::{Sandbox, number};

const RBM: &str = "
    param T = 1
    data rows = [[1, 0, 0], [0, 1, 1]]
    units v: binary[3]
    units h: hidden binary[2]
    connect vh = bipartite(v, h)
    learn pcd(epochs = 40) on rows
    evaluate energy on rows
    simulate gibbs(temperature = T, samples = 2)
";

fn summary(results: &ebmc::Results) -> Value {
    serde_json::from_str(results.summary_json()).unwrap()
}

#[test]
fn a_run_has_the_arrays_and_weights_that_the_command_writes() {
    let sandbox = Sandbox::new(RBM);
    sandbox.simulate("--out out");
    let results = Program::open(sandbox.path("spec.ebm"), &Options::default()).unwrap().simulate().unwrap();
    let samples = &results.arrays["gibbs/samples"];
    assert_eq!(samples.shape, [64, 2, 5]);
    assert_eq!(samples.elements, Elements::I8(sandbox.array("out/gibbs/samples.npy").1));
    assert_eq!(results.arrays["gibbs/means"].elements, Elements::F64(sandbox.array("out/gibbs/means.npy").1));
    let weights = results.weights.unwrap();
    assert_eq!(weights.arrays, Weights::open(sandbox.path("out/weights.safetensors")).unwrap().arrays);
    weights.save(sandbox.path("copy")).unwrap();
    assert_eq!(sandbox.bytes("copy"), sandbox.bytes("out/weights.safetensors"));

    let from_weights = Program::compile(RBM, &Options::default().weights(&weights).only("energy")).unwrap();
    assert_eq!(Vec::from_iter(from_weights.simulate().unwrap().arrays.into_keys()), ["energy/values"]);
    assert!(from_weights.run(&Run::train()).unwrap().weights.is_some_and(|further| further != weights));
    let exact = sandbox.run("exact spec.ebm --temperature 2 --weights copy --json").json();
    assert_eq!(summary(&from_weights.run(&Run::exact(2.0)).unwrap())["log_z"], exact["log_z"]);
}

#[test]
fn data_replaces_or_defines_a_name() {
    let spec = "data b = load(\"gone\")\nunits x: binary[size(g)]\nconnect c = edges(x, g)\nenergy = bias(x, values = b) + quadratic(c)";
    let ground = |graph: Data| {
        let options = Options::default().data("b", Data::rows(&[2], [-1.0, -2.0]).unwrap()).data("g", graph);
        let program = Program::compile(spec, &options).unwrap();
        assert!(program.warnings().is_empty());
        number(&summary(&program.run(&Run::exact(1.0)).unwrap())["ground_energy"])
    };
    let entries = [(0, 1, -4.0), (1, 0, -4.0), (1, 1, 0.5)];
    assert_eq!(ground(Data::graph(2, entries).unwrap()), -10.5);
    assert_eq!(ground(Data::matrix(2, entries).unwrap()), -6.5);

    let refusals = [
        (Data::rows(&[2, 2], [1.0]), "do not fill"),
        (Data::rows(&[1], std::iter::repeat(1.0)), "do not fill"),
        (Data::rows(&[usize::MAX; 3], []), "of memory"),
        (Data::rows(&[], [1.0]).unwrap().columns(&["a", "b"]), "2 names, for 1 column"),
        (Data::graph(2, [(0, 2, 1.0)]), "names node 2"),
        (Data::graph(2, []).unwrap().labels(&["a"]), "a graph has no rows"),
    ];
    for (refused, cause) in refusals {
        assert!(refused.unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn warnings_are_kept() {
    let spec =
        "data spare = [1]\nunits x: spin[30]\nconnect w = full(x)\nenergy = -coupling(w, weights = normal(0, 9))";
    let program = Program::compile(spec, &Options::default()).unwrap();
    assert!(matches!(&program.warnings()[..], [warning] if warning.contains("nothing uses the data set `spare`")));
    let results = program.simulate().unwrap();
    assert_eq!(
        results.warnings[0],
        format!("gibbs: {}", summary(&results)["steps"][0]["warnings"][0].as_str().unwrap())
    );
}

#[test]
fn another_thread_follows_a_run_and_cancels_it() {
    let spec = "units x: spin[100]\nenergy = bias(x, values = 1)\nsimulate endless = gibbs(sweeps = 1e11)";
    let (program, monitor) = (Program::compile(spec, &Options::default()).unwrap(), Monitor::default());
    std::thread::scope(|scope| {
        let run = scope.spawn(|| program.run(&Run::simulate().monitor(&monitor)));
        while !run.is_finished() && monitor.progress().is_none_or(|(_, done)| done == 0.0) {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert_eq!(monitor.progress().unwrap().0, "endless");
        monitor.cancel();
        assert!(run.join().unwrap().unwrap_err().is_cancelled());
    });
}

#[test]
fn a_scan_in_parts_prints_what_the_command_does() {
    let program = Program::compile(RBM, &Options::default()).unwrap();
    let axes =
        [("seed", ["1", "2"]), ("T", ["1", "3"])].map(|(name, values)| (name.into(), values.map(String::from).into()));
    let scan = Scan::new(&program, &axes, &Run::simulate()).unwrap();
    let mut runs: Vec<_> = (0..scan.points()).rev().map(|point| scan.run(point).unwrap().1).collect();
    runs.reverse();
    let results = scan.summarize(&runs).unwrap();
    assert_eq!(results.text, Sandbox::new(RBM).run("simulate spec.ebm --scan seed=1,2 --scan T=1,3").text());
    assert!(results.tables["scan-means"].starts_with(r#"{"T":[1,3],"seeds":[2,2],"#));
    runs.swap(0, 1);
    assert!(scan.run(4).is_err() && scan.summarize(&[b"other"]).is_err() && scan.summarize(&runs).is_err());
}
