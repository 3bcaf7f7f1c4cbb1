//! Starters, help, completions and the man page.

use crate::sandbox::{ROOT, Sandbox};

#[test]
fn every_starter_has_its_data_and_replaces_nothing() {
    let sandbox = Sandbox::new("");
    for kind in ["hopfield", "boltzmann", "rbm", "dbm", "ising", "maxcut", "knapsack", "landscape"] {
        assert!(sandbox.run(&format!("new {kind}")).text().contains(&format!("ebmc simulate {kind}.ebm")));
        assert_eq!(sandbox.run(&format!("check {kind}.ebm")).text(), format!("{kind}.ebm: ok\n"));
    }
    sandbox.run("new maxcut elsewhere").text();
    assert_eq!(sandbox.run("simulate elsewhere/maxcut.ebm --json").json()["steps"][0]["best_cut"], 12.0);
    let edited = sandbox.with("data/pictures.txt", "#");
    edited.run("new hopfield").assert_refused("data/pictures.txt is already there");
    assert_eq!(edited.bytes("data/pictures.txt"), b"#");
}

#[test]
fn completions_and_the_man_page_know_every_command() {
    let sandbox = Sandbox::new("");
    assert!(sandbox.run("completions zsh").text().contains("--maximize"));
    let page = sandbox.run("man").text();
    assert!(page.contains(".TH ebmc 1") && page.contains("EBMC VERIFY") && page.contains("\\-\\-scan"));
    assert!(sandbox.run("simulate --help").text().contains("Examples:"));
    assert!(sandbox.run("check missing.ebm --json").out.contains("\"passed\": false"));
}

#[test]
fn the_example_of_every_built_in_uses_it_and_passes_the_check() {
    let read = |path: &str| std::fs::read(format!("{ROOT}/{path}")).unwrap();
    let mut sandbox = Sandbox::new("").with("problem.cnf", "p cnf 2 1\n1 -2 0\n");
    sandbox = sandbox.with("network.uai", "MARKOV 2 2 3 1 2 0 1 6 1 2 3 4 5 6").with("network.uai.evid", "1 0 1");
    for (name, path) in [
        ("digits.csv", "specs/data/digits.csv"),
        ("pictures.txt", "specs/data/pictures.txt"),
        ("family.fasta", "specs/data/hairpins.fasta"),
        ("G1.txt", "specs/data/petersen.txt"),
        ("my-pictures/a.png", "docs/pictures/filters.png"),
    ] {
        sandbox = sandbox.with(name, read(path));
    }
    let reference = String::from_utf8(read("docs/reference.md")).unwrap();
    let names: Vec<&str> = reference.split("### `").skip(1).filter_map(|rest| rest.split(['(', '`']).next()).collect();
    assert!(names.len() > 80);
    for name in names {
        let help = format!("\n{}", sandbox.run(&format!("help {name}")).text());
        let heading = help.lines().rfind(|line| line.starts_with(name) && line.contains(" is a")).unwrap();
        let example =
            help.split_once(heading).unwrap().1.split("Example:\n").nth(1).unwrap().split("\n\n").next().unwrap();
        assert!(example.lines().last().unwrap().contains(name) && !help.contains("]("), "{help}");
        // Data is read only if it is used.
        let uses = example.lines().filter_map(|line| Some(line.strip_prefix("  data ")?.split_once(' ')?.0));
        let uses: String = uses.map(|data| format!("param size_of_{data} = size({data})\n")).collect();
        let units = if example.contains("units ") { "" } else { "units one: spin" };
        sandbox = sandbox.with("spec.ebm", format!("{example}\n{uses}{units}"));
        let diagnostics = sandbox.run("check spec.ebm --json").json()["diagnostics"].take();
        assert!(
            diagnostics.as_array().unwrap().iter().all(|found| found["code"] == "unused"),
            "{example}\n{diagnostics}"
        );
    }
}

#[test]
fn help_also_knows_the_commands_and_the_statements() {
    let sandbox = Sandbox::new("");
    let [index, exact] = ["help", "help exact"].map(|command| sandbox.run(command).text());
    assert!(index.contains("Usage: ebmc") && index.contains("swendsen_wang"));
    assert!(exact.contains("Usage: ebmc exact") && exact.contains("exact is a rule for `learn`."));
    for (name, hint) in [("gibs", "did you mean `gibbs`?"), ("epochs", "it is an argument of exact, cd, pcd, backprop")]
    {
        let output = sandbox.run(&format!("help {name}"));
        assert!(output.status == Some(2) && output.err.contains(hint), "{}", output.err);
    }
    assert!(sandbox.run("help if").text().contains("for NAMES in ITEMS"));
    let grammar = std::fs::read_to_string(format!("{ROOT}/editors/vscode/ebm.tmLanguage.json")).unwrap();
    for word in
        index.split("Statements:\n").nth(1).unwrap().split("\nUnit types").next().unwrap().split(',').map(str::trim)
    {
        assert!(sandbox.run(&format!("help {word}")).text().contains(&format!("Example:\n  {word} ")));
        assert!(grammar.split(['(', '|', ')']).any(|listed| listed == word), "the TextMate grammar lacks `{word}`");
    }
}
