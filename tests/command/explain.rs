//! The planner's choices, and how it explains them.

use crate::sandbox::{ROOT, Sandbox, run_in};

const MIXED: &str = "units v: spin[20, 20]
units h: hidden binary[300]
connect grid = lattice(v, periodic = false)
connect across = bipartite(v, h)
energy = 3 - 0.5 * coupling(grid, weights = choice([-1, 1])) + cut(across) - bias(h, values = uniform(0, 1))
simulate metropolis(temperature = linear(2, 0), order = random)";

/// Without the last line, which depends on the CPU.
fn portable(text: &str) -> &str {
    text.split("\nvector instructions").next().unwrap()
}

#[test]
fn explanations_read_as_they_should() {
    for name in ["recall", "ising", "maxcut", "boltzmann", "layers", "rbm"] {
        insta::assert_snapshot!(name, portable(&run_in(ROOT, &format!("explain specs/{name}.ebm --threads 1")).text()));
    }
    insta::assert_snapshot!("mixed", portable(&Sandbox::new(MIXED).run("explain spec.ebm --threads 1").text()));
}

#[test]
fn structure_picks_the_engine_unless_it_is_overruled() {
    let layers = "units a: spin[1000]\nunits b: hidden spin[600]\nconnect c = ";
    for (connection, flags, family, layout) in [
        ("lattice(a)", "", "boltzmann", "compressed rows"),
        ("random(a, 20)", "", "boltzmann", "compressed rows"),
        ("random(a, 900)", "", "boltzmann", "within a layer"),
        ("full(a)", "", "boltzmann", "within a layer"),
        ("full(a, b)", "", "boltzmann", "within and between layers"),
        ("bipartite(a, b)", "", "rbm", "layer to layer"),
        ("bipartite(a, b)", "--engine sparse", "rbm", "compressed rows"),
        ("lattice(a)", "--engine dense", "boltzmann", "within a layer"),
    ] {
        let plan =
            Sandbox::new(format!("{layers}{connection}")).run(&format!("explain spec.ebm --json {flags}")).json();
        assert_eq!(
            (&plan["model"]["family"], &plan["steps"][0]["layout"]),
            (&family.into(), &layout.into()),
            "{connection}"
        );
    }
}
