//! Coupling files, in and out.

use crate::sandbox::{Sandbox, number};

/// The spec that `import` prints for a file, in a folder of its own.
fn imported(content: impl AsRef<[u8]>, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new("").with("in/problem", content);
    let spec = sandbox.run(&format!("import in/problem {flags}")).text();
    sandbox.with("spec.ebm", spec)
}

/// Each is -x0 + 3 x0 x1 - 4.5 x1 x2 over bits, whose values follow in the order of a truth table.
#[test]
fn each_format_of_an_objective_has_its_own_meaning() {
    let objective = [0.0, 0.0, 0.0, -4.5, -1.0, -1.0, 2.0, -2.5];
    for text in [
        "c note\np qubo 0 3 1 2\n0 0 -1\nc couplers\n0 1 3\n1 2 -4.5\n",
        "# vartype=BINARY\n0 0 -1\n0 1 1\n1 2 -4.5\n1 0 2",
        "\u{feff}# vartype = binary\r\ni,j,value\r\n0,0,-1\r\n\r\n0, 1, 3\r\n1,2,\"-4.5\"\r\n",
        "#vartype=BINARY;;\n0;0;−1\n0.0e+00;1;3\n1\t2\t-4,5\n",
    ] {
        assert_eq!(imported(text, "").energies(""), objective, "{text:?}");
        assert_eq!(imported(text, "--maximize").energies(""), objective.map(|value| -value), "{text:?}");
    }
    for (text, flags) in [
        ("%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 -1\n2 1 1.5\n3 2 -2.25\n", ""),
        ("%%MatrixMarket matrix coordinate real general\n3 3 3\n1 1 -1\n1 2 3\n2 3 -4.5\n", ""),
        ("-1,1,0\n2,0,-4.5\n0,0,0\n", "--format matrix"),
    ] {
        assert_eq!(imported(text, &format!("{flags} --vartype binary")).energies(""), objective, "{text:?}");
    }
    let two = imported("2\n3 3\n1 1 -1\n1 2 1.5\n3 2 -2.25\n1 1\n1 1 7\n", "");
    assert_eq!(
        (two.energies(""), two.energies("--set number=2")),
        (objective.map(|value| -value).into(), vec![0.0, -7.0])
    );
    assert_eq!(two.simulate("")["best_objective"], 2.0);
    assert_eq!(imported("0 1 1", "--format coo --vartype spin").energies(""), [1.0, -1.0, -1.0, 1.0]);
}

/// Each is a path with the weights 2 and 0.5.
#[test]
fn graphs_are_cut() {
    for text in [
        "# a path\n3 2\n1 2 2\n3 2 0.5 \n",
        "%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 3\n1 1 9\n2 1 2\n3 2 .5\n",
        "%%MatrixMarket matrix coordinate real general\n3 3 4\n2 1 2\n3 2 .5\n1 2 2\n2 3 .5\n",
        "%%MatrixMarket MATRIX coordinate real general\n3 3 2\n1 2 2\n2 3 .5\n",
        "%%MatrixMarket matrix array real symmetric\n3 3\n0\n2\n0\n0\n.5\n0\n",
    ] {
        assert_eq!(imported(text, "").energies("")[..4], [0.0, -0.5, -2.5, -2.0], "{text:?}");
    }
    let pattern = imported("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n", "");
    assert_eq!(pattern.simulate("")["best_cut"], 2.0);
}

#[test]
fn what_is_ambiguous_or_damaged_is_refused_at_its_place() {
    for (text, flags, cause) in [
        ("0 1 1\n1 2 1\n", "", "give `--format`"),
        ("0 1 1\n1 2 1\n", "--format coo", "give `--vartype spin`"),
        ("2 2\n1 1 5\n1 2 1\n", "", "joins a node to itself"),
        ("# vartype=INTEGER\n0 1 1\n", "", "line 1 gives the vartype `integer`"),
        ("# vartype=SPIN\n0 1 1,250\n", "", "line 2 has the weight `1,250`"),
        ("# vartype=SPIN\n0 1 nan\n", "", "line 2 has the weight `nan`"),
        ("# vartype=SPIN\n0 99999999999 1\n", "", "line 2 names node 99999999999"),
        ("p qubo 0 3 0 2\n0 1 1\n", "", "line 1 declares 2 couplers, and 1 follow"),
        ("p qubo 0 3 0 2\n0 1 1\n1 0 1\n", "", "lines 2 and 3 give the same edge"),
        ("p qubo 0 3 0 1\n0 3 1\n", "", "numbered from 0 to 2"),
        ("5 999999999999\n", "", "the limit is 500,000,000"),
        ("2\n2 1\n1 2 1\n", "", "declares 2 problems, and 1 follow"),
        ("%%MatrixMarket matrix coordinate complex general\n", "", "not the banner of a real matrix"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 0\n", "", "the size 2 x 3"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 3\n", "", "row 1, column 2 holds 1"),
        ("%%MatrixMarket matrix array real general\n2000000000 2000000000\n1\n", "", "and 1 follow"),
    ] {
        Sandbox::new("").with("f", text).run(&format!("import f {flags}")).assert_refused(cause);
    }
}

#[test]
fn an_export_has_the_models_energies_minus_its_constant() {
    let sandbox = Sandbox::new(
        "units a: spin[2]\nunits b: binary[2]\nunits alone: spin\nconnect c = full(b, a)\nconnect d = full(a)\n\
         energy = 7 - coupling(c, weights = normal(0, 1)) + cut(d) + bias(a, values = [1e-9, 2])",
    );
    for flags in ["coo", "coo --vartype spin", "qubo"] {
        let export = sandbox.run(&format!("export spec.ebm --format {flags}"));
        let constant: f64 = export.err.split_whitespace().last().unwrap().parse().unwrap();
        assert!(export.out.contains(&constant.to_string()) && !export.out.contains("e-"));
        let energies = imported(export.text(), "").energies("");
        // Each side sums about 15 terms of total size under 30 in f64, which errs by at most 15 x 30 x ε = 1e-13.
        assert!(
            energies.len() == 32
                && energies.iter().zip(sandbox.energies("")).all(|(a, b)| (a + constant - b).abs() < 2e-13)
        );
    }
    let pair = Sandbox::new("units x: spin[2]\nconnect c = full(x)\nlearn hebbian on [1, 1]");
    assert_eq!(pair.run("export spec.ebm --format csv").text(), "i,j,value\n0,0,0\n1,1,0\n0,1,-0.5\n");
    assert_eq!(number(&pair.run("export spec.ebm --format qubo --json").json()["constant"]), -0.5);
    Sandbox::new("units x: gaussian").run("export spec.ebm --format coo").assert_refused("only spins or bits");
}
