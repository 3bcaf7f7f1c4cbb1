//! The kernels that the planner picks from the weights and the number of chains.

use crate::sandbox::{Sandbox, number};

fn layout(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.steps("explain", flags).as_array().unwrap().last().unwrap()["layout"].as_str().unwrap().into()
}

/// Far above Tc, a large lattice has the energy of Kaufman's 32 x 32 one.
#[test]
fn a_lattice_has_one_energy_on_each_sparse_kernel_and_any_threads() {
    let sandbox = Sandbox::new(
        "param n = 1\nparam L = 272\nparam h = 0\nunits s: spin[L, L]\nconnect c = lattice(s)\n\
         energy = -coupling(c, weights = 1) - bias(s, values = normal(0, h))\nsimulate gibbs(temperature = 3, chains = n, sweeps = 2000)",
    );
    for (flags, side, kernel) in [
        ("", 272.0, "bit-sliced along a lattice"),
        ("--set h=1e-9 --set n=4", 272.0, "one colour across the lanes"),
        ("--set n=100 --set L=32", 32.0, "bit-sliced"),
        ("--set n=100 --set L=32 --set h=1e-9", 32.0, "compressed rows"),
    ] {
        let [one, three] = [1, 3].map(|threads| sandbox.simulate(&format!("{flags} --threads {threads}")));
        let [mean, stderr] = ["mean", "stderr"].map(|key| number(&one["energy"][key]) / (side * side));
        // Five standard errors. The bound on the error keeps the test sensitive to a bias of under 1%.
        assert!((mean + 0.817309738934).abs() < 5.0 * stderr && stderr < 1e-3, "{mean} ± {stderr} on {kernel}");
        assert_eq!((layout(&sandbox, flags).as_str(), &one["energy"]), (kernel, &three["energy"]));
    }
}

#[test]
fn a_large_memory_needs_no_matrix_and_recalls_as_one_would() {
    let sandbox = Sandbox::new(
        "param d = 2100\ndata p = random_patterns(30, d)\nunits x: spin[d]\nconnect w = full(x)\nlearn hebbian on p\n\
         evaluate stability on corrupt(p, 0.4)\nsimulate hopfield(start = corrupt(p, 0.42))",
    );
    let [from_patterns, from_matrix] = ["--out out", "--engine sparse"].map(|flags| sandbox.steps("simulate", flags));
    for (step, list, exact, rounded) in
        [(1, "patterns", "unstable_bits", "crosstalk"), (2, "recall", "overlap", "energy")]
    {
        for (actual, expected) in
            from_patterns[step][list].as_array().unwrap().iter().zip(from_matrix[step][list].as_array().unwrap())
        {
            // An energy sums 2.2 million terms of total size 5,000 in f64. Their errors add to about √n ε 5,000 = 2e-9.
            assert!(
                actual[exact] == expected[exact]
                    && (number(&actual[rounded]) - number(&expected[rounded])).abs() < 1e-8
            );
        }
    }
    assert_eq!(sandbox.simulate("--weights out/weights.safetensors")["recall"], from_patterns[2]["recall"]);
    let mixed = sandbox.bytes("spec.ebm").into_iter().chain(*b"\nsimulate mean_field").collect::<Vec<_>>();
    assert!(number(&Sandbox::new(mixed).steps("explain", "--set d=100000 --only hopfield")[1]["bytes"]) < 1e8);
    let huge = sandbox.steps("explain", "--set d=100000");
    assert!(huge[2]["layout"] == "overlaps with the patterns" && number(&huge[2]["bytes"]) < 1e8);
}

#[test]
fn a_replay_keeps_the_vector_instructions_that_were_asked_for() {
    let sandbox = Sandbox::new(
        "units s: spin[9, 9]\nconnect c = lattice(s)\nenergy = -coupling(c, weights = 1)\nsimulate gibbs(temperature = 3)",
    );
    assert_eq!(
        sandbox.simulate("--simd baseline --out out")["energy"],
        sandbox.simulate("--params out/run.toml")["energy"]
    );
}
