//! What users are told when something is wrong.

use std::path::Path;

use crate::sandbox::{ROOT, Sandbox, run_in};

#[test]
fn each_bad_spec_gets_all_its_messages() {
    let folder = Path::new(ROOT).join("tests/bad");
    for entry in std::fs::read_dir(&folder).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let output = run_in(&folder, &format!("check {file}"));
        assert_eq!(output.status, Some(i32::from(file != "unused.ebm")), "{file}");
        insta::assert_snapshot!(file.trim_end_matches(".ebm"), output.err + &output.out);
    }
}

#[test]
fn check_gives_places_as_json() {
    let output = Sandbox::new("units é: spin[2]\r\nconnect w = full(é, y)").run("check spec.ebm --json");
    let report: serde_json::Value = serde_json::from_str(&output.out).unwrap();
    let error = &report["diagnostics"][0];
    assert_eq!((&report["passed"], &error["code"]), (&false.into(), &"unknown-name".into()));
    assert_eq!((&error["line"], &error["column"]), (&2.into(), &21.into()));
}

#[test]
fn what_cannot_fit_in_memory_is_refused_with_its_estimate() {
    let huge = "data d = random_patterns(1000, 1e7)\nunits x: spin[size(d)]\nconnect w = full(x)\nlearn hebbian on d";
    Sandbox::new(huge).run("simulate spec.ebm").assert_refused("49,999,995,000,000 edges needs about 800 TB");
    Sandbox::new(huge).run("check spec.ebm").assert_refused("needs about 800 TB");
    assert!(Sandbox::new("units x: spin[1e7]\nconnect w = full(x)").run("explain spec.ebm").text().contains("1.2 PB"));

    let lattice = Sandbox::new(
        "param n = 1\nunits x: spin[2000, 2000]\nconnect w = lattice(x)\nenergy = coupling(w, weights = 1)\nsimulate gibbs(chains = n)",
    );
    lattice
        .run("simulate spec.ebm --engine dense --out never")
        .assert_refused("on the dense engine, needs about 64 TB");
    lattice.run("simulate spec.ebm --set n=1e9").assert_refused("on the sparse engine, needs about 1 PB");
    lattice.run("exact spec.ebm").assert_refused("too many to enumerate");
    assert!(!lattice.path("never").exists());
    Sandbox::new("units x: spin[1e6]\nsimulate gibbs(start = random_patterns(1e9, 1e6))")
        .run("check spec.ebm")
        .assert_refused("8 PB");
}

#[test]
fn bad_flags_are_named() {
    let sandbox =
        Sandbox::new("param size = 2\nunits x: spin[size]\nsimulate first = gibbs").with("p.toml", "size = 3");
    for (flags, cause) in [
        ("--set sise=3", "did you mean `size`?"),
        ("--set size=1,5", "--set sets `size` to `1,5`"),
        ("--only frist", "did you mean `first`?"),
        ("--params p.toml", "p.toml: line 1: unknown field `size`"),
        ("--params none.toml", "cannot read none.toml"),
        ("--out spec.ebm", "cannot write spec.ebm"),
    ] {
        sandbox.run(&format!("simulate spec.ebm {flags}")).assert_refused(cause);
    }
    sandbox.run("simulate none.ebm").assert_refused("cannot read none.ebm");
    for usage in
        ["simulate", "simulate spec.ebm --set size", "simulate spec.ebm --threads 0", "exact spec.ebm --temperature 0"]
    {
        assert_eq!(sandbox.run(usage).status, Some(2), "{usage}");
    }
}

#[test]
fn quiet_hides_warnings_and_keeps_results() {
    let sandbox = Sandbox::new("units x: spin[2]");
    assert!(sandbox.run("simulate spec.ebm").err.contains("nothing uses the layer `x`"));
    let quiet = sandbox.run("simulate spec.ebm --quiet");
    assert!(quiet.err.is_empty() && quiet.out.contains("mean energy"));
    assert_eq!(sandbox.run("simulate spec.ebm --quiet --out out").text(), "");
}

#[test]
fn results_that_would_mislead_come_with_a_warning() {
    let model = "param T = 1\nunits x: spin[8]\nconnect c = lattice(x)\n";
    let coupled = format!("{model}energy = -coupling(c, weights = 1)\nsimulate s = metropolis(temperature = T");
    for (spec, flags, warning) in [
        (model.into(), "", "every weight and bias is zero"),
        (model.into(), "--set T=2", "nothing uses the parameter `T`"),
        (format!("{coupled})"), "--set T=1e6", "every unit flips in nearly every sweep"),
        (format!("{coupled}, sweeps = 20000, trace = true)"), "", "the trace stops at its limit of 100,000"),
    ] {
        let output = Sandbox::new(&spec).run(&format!("simulate spec.ebm {flags}"));
        assert!(output.status == Some(0) && output.err.contains(warning), "{spec}\n{}", output.err);
    }
    for temperature in ["0", "5", "inf"] {
        assert_eq!(
            Sandbox::new(format!("{coupled})")).run(&format!("simulate spec.ebm --set T={temperature}")).err,
            ""
        );
    }
}
