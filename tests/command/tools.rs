//! Starters, completions and the man page.

use crate::sandbox::Sandbox;

#[test]
fn every_starter_has_its_data_and_replaces_nothing() {
    let sandbox = Sandbox::new("");
    for kind in ["hopfield", "boltzmann", "rbm", "dbm", "ising", "maxcut"] {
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
