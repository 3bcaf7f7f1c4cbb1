//! Clause files that are unusual, compressed files, and the formats that ebmc does not read.

use crate::sandbox::{Output, Sandbox, number};

fn solve(name: &str, content: impl AsRef<[u8]>) -> Output {
    Sandbox::new("").with(name, content).run(&format!("solve {name} --json"))
}

fn exact(name: &str, content: impl AsRef<[u8]>) -> Output {
    let spec = format!("data f = clauses(\"{name}\")\nunits x: binary[size(f)]\nenergy = unsatisfied(f, x)");
    Sandbox::new(spec).with(name, content).run("exact spec.ebm --json")
}

#[track_caller]
fn optimum(name: &str, content: impl AsRef<[u8]>) -> f64 {
    number(&solve(name, content).json()["steps"][0]["energy"]["best"])
}

#[test]
fn weights_are_compared_with_top_as_whole_numbers() {
    let rounded_top = "p wcnf 1 2 9007199254740993\n9007199254740993 1 0\n9007199254740992 -1 0\n";
    assert_eq!(optimum("f.wcnf", rounded_top), 2f64.powi(53));
    assert_eq!(optimum("f.wcnf", "p wcnf 1 2 18446744073709551615\n18446744073709551615 1 0\n3 -1 0\n"), 3.0);
    solve("f.wcnf", "9007199254740993 1 0\n").assert_refused("line 1 holds `9007199254740993`");
    assert_eq!(optimum("f.wcnf", "9.007199254740992e15 1 0\n"), 0.0);
}

#[test]
fn without_a_header_the_name_says_whether_clauses_have_weights() {
    let clauses = "1 2 0\n2 -3 0\n3 -1 0\n1 -2 0\n";
    assert_eq!([optimum("f.cnf", clauses), optimum("f.wcnf", clauses)], [0.0, 1.0]);
    assert_eq!(exact("f.cnf", clauses).json()["ground_energy"], 0.0);
    exact("f.txt", clauses).assert_refused("may be a weight or a variable");
    exact("f.cnf", "50 1 2 0\n70 -1 0\n").assert_refused("may be a weight or a variable");
    exact("f.cnf", "1 0\n%\n-1 0\n").assert_refused("line 3 is below the `%`");
}

#[test]
fn an_empty_soft_clause_is_a_constant() {
    assert_eq!([optimum("f.wcnf", "5 0\n"), optimum("f.wcnf", "p wcnf 0 1 9\n5 0\n")], [5.0; 2]);
}

#[test]
fn xz_is_read_whole_or_refused() {
    // `p cnf 1 2`, `1 0` and `-1 0`, as liblzma packs them.
    let packed = b"\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\
                   \x01\x00\x12\x70\x20\x63\x6e\x66\x20\x31\x20\x32\x0a\x31\x20\x30\x0a\x2d\x31\x20\x30\x0a\x00\x00\
                   \x96\x00\x85\x8c\xac\x47\x4c\x5a\x00\x01\x2b\x13\x9c\x09\x48\xd2\x1f\xb6\xf3\x7d\x01\x00\x00\x00\
                   \x00\x04\x59\x5a";
    assert_eq!(optimum("f.cnf.xz", packed), 1.0);
    solve("f.cnf.xz", &packed[..packed.len() - 8]).assert_refused("not a whole xz file");
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let tar = [&b"f.cnf"[..], &[0; 252], b"ustar"].concat();
    for (name, content, format, remedy) in [
        ("f", &b"\\ a model\nMinimize\n obj: x + 2 y\nBinary\n x y\nEnd\n"[..], "an LP file", "dimod.lp.load"),
        ("f", b"NAME a\nROWS\n N obj\nCOLUMNS\n x obj 1\nENDATA\n", "an MPS file", "convert it to LP"),
        ("f", b"* #variable= 2 #constraint= 1\n+1 x1 +1 x2 >= 1 ;\n", "an OPB file", "convert it to LP"),
        ("f", b"NAME: a\nDIMENSION: 2\nNODE_COORD_SECTION\n1 0 0\n2 3 4\nEOF\n", "a TSPLIB file", "square CSV"),
        ("f", b"<?xml version='1.0'?>\n<graphml>\n", "a GraphML file", "NetworkX"),
        ("f.cnf.bz2", b"BZh91AY&SY\x9c\0\0", "a bzip2 file", "unpack it"),
        ("f.cnf", &tar, "a tar archive", "unpack it"),
        ("f.xlsx", b"PK\x03\x04\0\0", "a spreadsheet", "as CSV"),
    ] {
        let spec = format!("units x: binary[size(load(\"{name}\"))]");
        for output in [solve(name, content), Sandbox::new(spec).with(name, content).run("check spec.ebm")] {
            assert!(output.err.contains(remedy), "{}", output.err);
            output.assert_refused(&format!("it is {format}, which ebmc does not read"));
        }
    }
}
