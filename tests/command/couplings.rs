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

fn import_warnings(content: &str, flags: &str) -> String {
    Sandbox::new("").with("f", content).run(&format!("import f {flags}")).err
}

#[test]
fn both_halves_counts_an_entry_off_the_diagonal_twice() {
    let biq_mac = "2 3\n1 1 -4\n1 2 2\n2 2 -3\n";
    assert_eq!(imported(biq_mac, "--vartype binary").energies(""), [0.0, -3.0, -4.0, -5.0]);
    assert!(import_warnings(biq_mac, "--vartype binary").contains("counts once"));
    for text in [biq_mac, "p qubo 0 2 2 1\n0 0 -4\n1 1 -3\n0 1 2\n", "# vartype=BINARY\n0 0 -4\n1 1 -3\n0 1 2\n"] {
        assert_eq!(imported(text, "--vartype binary --both-halves").energies(""), [0.0, -3.0, -4.0, -3.0]);
        assert_eq!(import_warnings(text, "--vartype binary --both-halves"), "");
    }
    let (whole, flags) = ("-4 2\n2 -3\n", "--format matrix --vartype binary --both-halves");
    assert_eq!(imported(whole, flags).energies(""), [0.0, -3.0, -4.0, -3.0]);
    assert!(import_warnings(whole, flags).contains("changes nothing"));
}

#[test]
fn the_diagonal_of_a_matrix_multiplies_a_square() {
    let mtx = "%%MatrixMarket matrix coordinate integer symmetric\n2 2 3\n1 1 3\n2 1 1\n2 2 3\n";
    for (text, flags) in [("3 1\n1 3\n", "--format matrix --vartype spin"), (mtx, "--vartype spin")] {
        let sandbox = imported(text, flags);
        assert_eq!(sandbox.energies(""), [8.0, 4.0, 4.0, 8.0]);
        assert_eq!(sandbox.simulate("")["best_objective"], 4.0);
        assert!(import_warnings(text, flags).contains("the constant 6"));
    }
    assert_eq!(imported("# vartype=SPIN\n0 0 3\n1 1 3\n0 1 2\n", "").energies(""), [-4.0, -2.0, -2.0, 8.0]);
    let spec = "units x: gaussian[2]\nconnect c = edges(x, graph(\"q\", format = matrix))\nenergy = quadratic(c)";
    Sandbox::new(spec).with("q", "3 0.1\n0.1 3\n").run("check spec.ebm").assert_refused("multiplies x_i²");
}

#[test]
fn a_square_table_is_a_matrix_whatever_its_first_row() {
    let rows = "0,1,2\n1,0,3\n2,3,0\n";
    for text in [rows, &format!("0,1,2\n{rows}"), &format!("a,b,c\n{rows}"), ",0,1,2\n0,0,1,2\n1,1,0,3\n2,2,3,0\n"] {
        let energies = imported(text, "--format matrix --vartype spin").energies("");
        assert_eq!(energies[..4], [12.0, -8.0, -4.0, 0.0], "{text:?}");
    }
}

#[test]
fn cutting_a_symmetric_table_warns_that_edges_count_twice() {
    let cut = |weights: &str| {
        let spec =
            format!("units x: spin[2]\nconnect c = edges(x, graph(\"q\", format = matrix))\nenergy = cut(c{weights})");
        let sandbox = Sandbox::new(spec).with("q", "0 3\n3 0\n");
        (sandbox.energies("")[1], sandbox.run("check spec.ebm").err.contains("each edge twice"))
    };
    assert_eq!([cut(""), cut(", weights = load(\"q\", header = false)")], [(6.0, true), (3.0, false)]);
}

#[test]
fn matrix_market_is_read_as_scipy_writes_it() {
    let unsigned = "%%MatrixMarket matrix coordinate unsigned-integer general\n2 2 1\n1 2 3\n";
    assert_eq!(imported(unsigned, "").simulate("")["best_cut"], 3.0);
    for asymmetric in [
        "coordinate real general\n2 2 3\n1 1 -1\n1 2 3\n2 1 -5\n",
        "coordinate real general\n2 2 3\n1 1 -1\n1 2 3\n1 2 -5\n",
        "array real general\n2 2\n-1\n-5\n3\n0\n",
    ] {
        let sandbox = imported(format!("%%MatrixMarket matrix {asymmetric}"), "--vartype binary");
        assert_eq!(sandbox.energies(""), [0.0, 0.0, -1.0, -3.0], "{asymmetric:?}");
    }
}

#[test]
fn files_exported_by_version_0_1_keep_their_constant() {
    let note = "for units of 0 and 1, the energy is the sum of these terms plus the constant -0.5";
    for header in [format!("# vartype=BINARY\n# {note}"), format!("c {note}\np qubo 0 2 2 1")] {
        let text = format!("{header}\n0 0 1\n1 1 1\n0 1 -2\n");
        assert_eq!(imported(&text, "").energies(""), [-0.5, 0.5, 0.5, -0.5]);
        assert_eq!(imported(&text, "--maximize").simulate("")["best_objective"], 0.5);
    }
    assert!(import_warnings("i,j,value\n0,1,-2\n", "--vartype binary").contains("states no constant"));
}

#[test]
fn a_larger_problem_gets_more_sweeps() {
    for (nodes, sweeps) in [(2, 1000), (800, 8000), (20_000, 200_000), (1_000_000, 4900)] {
        let import = Sandbox::new("").with("f", format!("{nodes} 1\n1 2 1\n")).run("import f");
        assert_eq!(import.err.contains("to save time"), nodes == 1_000_000);
        assert!(import.text().contains(&format!("param sweeps = {sweeps} ")));
    }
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
        (
            "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 3\n",
            "",
            "row 1, column 2 and row 2, column 1 differ",
        ),
        ("2 1\n1 2 1\n", "--both-halves", "give `--vartype binary`"),
        ("value,i,j\n1,0\n", "--vartype spin", "line 2 has 2 cells"),
        ("0,1,2\n1,0,3\n", "--format matrix --vartype spin", "square"),
        ("0;1,250\n1,250;0\n", "--format matrix --vartype spin", "plain numbers"),
        ("%%MatrixMarket matrix array real general\n2000000000 2000000000\n1\n", "", "and 1 follow"),
    ] {
        Sandbox::new("").with("f", text).run(&format!("import f {flags}")).assert_refused(cause);
    }
}

#[test]
fn an_export_imports_with_the_models_energies() {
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
        assert!(energies.len() == 32 && energies.iter().zip(sandbox.energies("")).all(|(a, b)| (a - b).abs() < 2e-13));
    }
    let pair = Sandbox::new("units x: spin[2]\nconnect c = full(x)\nlearn hebbian on [1, 1]");
    assert_eq!(pair.run("export spec.ebm --format csv").text(), "i,j,value\n0,0,0\n1,1,0\n0,1,-0.5\n");
    assert_eq!(number(&pair.run("export spec.ebm --format qubo --json").json()["constant"]), -0.5);
    Sandbox::new("units x: gaussian").run("export spec.ebm --format coo").assert_refused("only spins or bits");
}
