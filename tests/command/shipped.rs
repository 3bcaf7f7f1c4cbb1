//! The specs and documents that ship, against known answers.

use std::path::Path;

use crate::sandbox::{ROOT, Sandbox, number, run_in};

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// The contents of a page's code blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n').map(String::from)).collect()
}

#[test]
fn every_spec_checks_without_a_warning() {
    for entry in std::fs::read_dir(Path::new(ROOT).join("specs")).unwrap().map(Result::unwrap) {
        if entry.path().extension() == Some("ebm".as_ref()) {
            let name = entry.file_name().into_string().unwrap();
            assert_eq!(run_in(ROOT, &format!("check specs/{name}")).text(), format!("specs/{name}: ok\n"));
        }
    }
}

#[test]
fn the_mnist_specs_check_against_files_of_mnists_shape() {
    let idx = |axes: &[u32], cells: Vec<u8>| {
        [vec![0, 0, 8, axes.len() as u8], axes.iter().flat_map(|axis| axis.to_be_bytes()).collect(), cells].concat()
    };
    let images = idx(&[1000, 28, 28], (0..784_000).map(|cell| cell as u8).collect());
    let labels = idx(&[1000], (0..1000).map(|row| (row % 10) as u8).collect());
    let mut sandbox = Sandbox::new("");
    for part in ["train", "t10k"] {
        sandbox = sandbox.with(&format!("{part}-images-idx3-ubyte.gz"), &images);
        sandbox = sandbox.with(&format!("{part}-labels-idx1-ubyte.gz"), &labels);
    }
    for part in ["train", "valid", "test"] {
        sandbox = sandbox.with(&format!("{part}.amat.gz"), "0 1 ".repeat(392));
    }
    for entry in std::fs::read_dir(Path::new(ROOT).join("specs/mnist")).unwrap() {
        sandbox = sandbox.with("spec.ebm", std::fs::read(entry.unwrap().path()).unwrap());
        assert_eq!(sandbox.run("check spec.ebm --set folder=.").text(), "spec.ebm: ok\n");
    }
}

#[test]
fn the_specs_of_the_readme_run() {
    let readme = read("README.md");
    assert!(readme.contains("cargo run --release -- simulate specs/recall.ebm"));
    let measurements: String = (0..20)
        .map(|row| {
            format!(
                "{},{},{}
",
                100 * (row % 2) + row % 7,
                row % 3,
                row % 2
            )
        })
        .collect();
    let mut sandbox = Sandbox::new("")
        .with(
            "mine.csv",
            format!(
                "height,age,class
{measurements}"
            ),
        )
        .with(
            "items.csv",
            "name,weight,value
tent,30,4
rope,25,3
lamp,20,2
",
        )
        .with("my-pictures/a.png", std::fs::read(Path::new(ROOT).join("docs/pictures/filters.png")).unwrap());
    for data in ["data/pictures.txt", "data/digits.csv"] {
        sandbox = sandbox.with(data, read(&format!("specs/{data}")));
    }
    let expected = [
        "proved the lowest",
        "the pattern",
        "mean log p",
        "0 1 0 1",
        "the pattern",
        "100.00%",
        "tent, lamp",
        "standard error",
    ];
    assert_eq!(blocks(&readme, "ebm").len(), expected.len());
    for (spec, expected) in blocks(&readme, "ebm").into_iter().zip(expected) {
        sandbox = sandbox.with("spec.ebm", &spec);
        let output = sandbox.run("simulate spec.ebm");
        assert!(output.err.is_empty() && output.out.contains(expected), "{spec}{}{}", output.out, output.err);
    }
}

#[test]
fn recall_prints_each_cue_beside_its_result() {
    insta::assert_snapshot!(run_in(ROOT, "simulate specs/recall.ebm").text());
}

#[test]
fn the_examples_in_the_manual_run() {
    for page in
        ["specs", "formulas", "data", "sampling", "learning", "fitting", "optimisation", "command", "conventions"]
    {
        let command = if ["learning", "fitting"].contains(&page) { "train spec.ebm" } else { "simulate spec.ebm" };
        let examples = blocks(&read(&format!("docs/{page}.md")), "ebm");
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            let output = Sandbox::new(&example).run(command);
            assert_eq!((output.status, output.err.as_str()), (Some(0), ""), "{example}");
        }
    }
}

/// Five standard errors, estimated from 64 chains, are exceeded once in 200,000 runs. The bound on the error keeps
/// the test sensitive to a bias of under 1%.
#[test]
fn the_ising_energy_agrees_with_kaufman() {
    for (side, temperature, exact) in [(16, 2.0, -1.74553066899), (8, 2.269185314213022, -1.49158910744)] {
        for engine in ["sparse", "dense"] {
            let flags = format!("--set L={side} --set T={temperature} --engine {engine} --json");
            let energy = &run_in(ROOT, &format!("simulate specs/ising.ebm {flags}")).json()["steps"][0]["energy"];
            let [mean, stderr] = ["mean", "stderr"].map(|key| number(&energy[key]) / f64::from(side * side));
            assert!((mean - exact).abs() < 5.0 * stderr && stderr < 0.002, "{mean} ± {stderr} on {engine}");
        }
    }
}

#[test]
fn enumeration_agrees_with_kaufman() {
    let exact = run_in(ROOT, "exact specs/ising.ebm --set L=4 --temperature 2.269185314213022 --json").json();
    // Each tolerance is one unit in the last digit given.
    assert!((number(&exact["log_z"]) - 15.5219154588).abs() < 1e-10);
    assert!((number(&exact["mean_energy"]) / 16.0 + 1.56562378764).abs() < 1e-11);
    assert_eq!(exact["ground_energy"], -32.0);
    let frozen = run_in(ROOT, "exact specs/ising.ebm --set L=2 --temperature 1e-320 --json").json();
    assert_eq!([0, 1, 15].map(|state| number(&frozen["states"][state]["probability"])), [0.5, 0.0, 0.5]);
}

#[test]
fn annealing_finds_the_largest_cut_of_the_petersen_graph() {
    let step = &run_in(ROOT, "simulate specs/maxcut.ebm --json").json()["steps"][0];
    assert_eq!((number(&step["best_cut"]), number(&step["energy"]["best"])), (12.0, -12.0));
}

#[test]
fn the_library_gives_what_the_command_does() {
    let options = ebmc::Options::default().seed(5).set("L", 4).threads(1);
    let results = ebmc::Program::open(Path::new(ROOT).join("specs/ising.ebm"), &options).unwrap().simulate().unwrap();
    let summary: serde_json::Value = serde_json::from_str(results.summary_json()).unwrap();
    let printed = run_in(ROOT, "simulate specs/ising.ebm --seed 5 --set L=4 --json").json();
    assert_eq!(summary["steps"][0]["energy"], printed["steps"][0]["energy"]);
    assert_eq!(results.states("gibbs").map(|states| (states.len(), states[0].len())), Some((64, 16)));
    assert!(ebmc::Program::compile("units x: spn", &options).unwrap_err().to_string().contains("did you mean `spin`?"));
}

#[test]
fn the_manual_shows_the_sbatch_file() {
    assert_eq!(blocks(&read("docs/sampling.md"), "sh"), [read("docs/scan.sbatch")]);
}
