//! No row or column of a text table is lost or gained.
//!
//! `tests/tables` holds one table as pandas, NumPy and R 4.2 wrote it, mostly with their defaults.

use serde_json::json;

use crate::sandbox::{ROOT, Sandbox};

/// The energy of a row of bits is the number that they spell.
fn counter(width: usize, options: &str, content: impl AsRef<[u8]>) -> Sandbox {
    let places: Vec<u32> = (0..width).rev().map(|place| 1 << place).collect();
    let spec = format!(
        "units x: binary[{width}]\nenergy = bias(x, values = {places:?})\nevaluate energy on load(\"table\", {options})"
    );
    Sandbox::new(spec).with("table", content)
}

#[track_caller]
fn rows(width: usize, options: &str, content: impl AsRef<[u8]>) -> Vec<u32> {
    let sandbox = counter(width, options, content);
    sandbox.steps("train", "--out out");
    sandbox.array::<f64>("out/energy/values.npy").1.into_iter().map(|value| value as u32).collect()
}

#[test]
fn files_from_pandas_numpy_and_r_hold_the_same_table() {
    let files: Vec<_> = std::fs::read_dir(format!("{ROOT}/tests/tables")).unwrap().map(Result::unwrap).collect();
    assert_eq!(files.len(), 29);
    for file in files {
        let (name, content) = (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap());
        let (options, table) = match name.split_once('-').map(|(kind, _)| kind) {
            Some("labels") => ("labels = \"labels\"", b"1,0,1\n0,1,1\n1,1,0\n0,0,1".into()),
            Some("labelled") => ("labels = \"kind\"", content.clone()),
            _ => {
                assert_eq!(rows(3, "", content), [5, 3, 6, 1], "{name}");
                continue;
            }
        };
        // Each row's cells predict its own label, and only that.
        let spec = format!(
            "units v: binary[3]\nunits y: categorical(3)\nconnect c = bipartite(v, y)
             energy = -coupling(c, weights = [[2, 0, 2], [0, 0, 1], [0, 1, -1]])
             evaluate accuracy on load(\"table\", {options})"
        );
        let step = &Sandbox::new(spec).with("table", table).with("labels", content).steps("train", "")[0];
        assert_eq!(step["labels"], json!(["#ff0000", "New York", "x|y"]), "{name}");
        assert_eq!(step["confusion"], json!([[1, 0, 0], [0, 2, 0], [0, 0, 1]]), "{name}");
    }
}

#[test]
fn only_a_header_a_title_or_a_comment_is_dropped() {
    for (width, options, text, expected) in [
        (3, "labels = 4", "0,1,2,label\n1,0,1,0\n0,1,1,1\n1,1,0,1\n", &[5, 3, 6][..]),
        (2, "labels = \"kind\"", "0,1,kind\n1,0,cat\n0,1,dog\n", &[2, 1]),
        (2, "labels = 3", "0,1,label\n1,0,cat\n0,1,dog\n", &[2, 1]),
        (2, "labels = 3", "0,1,cat\n1,0,dog\n1,1,dog\n", &[1, 2, 3]),
        (2, "", ",0,1\n0,1,0\n1,0,1\n", &[2, 1]),
        (3, "header = true", "# a,b,c\n1,0,1\n0,1,1\n1,1,0\n", &[5, 3, 6]),
        (2, "columns = [\"c\", \"a\"]", "# a b c\n1 0 0\n0 1 1\n", &[1, 2]),
        (2, "labels = \"colour\"", "colour,a,b\n\"#ff0000\",1,0\nred,0,1\n\"#00ff00\",1,1\n", &[2, 1, 3]),
        (2, "labels = 1", "#NV,1,0\n#a,0,1\n# b,1,1\n#note\n#000000,0,0\n", &[2, 1, 0]),
        (3, "", "a,b,c\n1,0,1\n# 5,\"inch\n0,1,1\n1,1,0\n#6,inch\"\n#1,1,1\n0,0,1\n", &[5, 3, 6, 1]),
        (2, "labels = \"kind\"", "a,b,kind\n1,0,x\n0,1,y\n1,1,x|y\n", &[2, 1, 3]),
        (2, "labels = 3", "1,0,x;y\n0,1,x;z\n", &[2, 1]),
        (2, "columns = [1, 2]", "a,b,note\n1,0,\"two\nlines, these\"\n0,1,one\n", &[2, 1]),
        (3, "", "my data\n1 0 1\n0 1 1\n", &[5, 3]),
        (3, "", "Votes,,\na,b,c\nyes,yes,yes\n1,0,1\n", &[5]),
        (2, "labels = 1", "Votes,,\ncat,1,0\n", &[2]),
        (9, "delimiter = \"\"", "010000000\r\n111111111\r\n", &[128, 511]),
    ] {
        assert_eq!(rows(width, options, text), expected, "{text:?}");
    }
}

#[test]
fn a_row_of_unknown_cells_is_a_row() {
    for (width, options, text) in [
        (2, "labels = 1", "cat,?,?\ndog,1,0\n"),
        (2, "labels = 1", "cat,,\ncat,1,0\n"),
        (2, "labels = 1", "kind,a,b\ncat,,\ndog,1,0\n"),
        (2, "", "a,b\nNA,NA\n1,0\n"),
        (2, "", ",1\n1,0\n1,1\n"),
        (1, "", "a\n\"\"\n1\n"),
    ] {
        let spec =
            format!("units x: binary[{width}]\nlearn pseudolikelihood on load(\"table\", {options})\nenergy = bias(x)");
        Sandbox::new(spec).with("table", text).run("check spec.ebm").assert_refused("row 1, column 1 is unknown");
    }
}

#[test]
fn what_stays_in_doubt_is_refused() {
    for (options, text, cause) in [
        ("labels = 3", &b"a,b,kind\n1,0,caf\xe9\n0,1,caf\xe8\n"[..], "the file is not UTF-8: line 2"),
        ("labels = 3", b"1990,2000,kind\n1,0,7\n0,1,8\n", "line 1 is unlike those below"),
        ("", b",1990,2000\n0,1,0\n1,0,1\n2,1,1\n", "line 1 is unlike those below"),
        ("", b"0,1\n0.5,0.5\n1.0,0.0\n0.0,1.0\n", "line 1 counts up from 0"),
        ("labels = 3", b"1,0,\"5 inch\n0,1,b\n1,1,c\n", "line 1 opens a quotation"),
        ("labels = 1", b"cat,1,0\n#cat,1,1\n", "may be a comment or a row"),
        ("", b"1,0\n#NV,1\n", "line 2, column 1 holds `#NV`"),
        ("", b"inf,inf\n1,0\n", "line 1, column 1 holds `inf`"),
        ("", b"10\n01\n", "delimiter = \"\""),
    ] {
        counter(2, options, text).run("check spec.ebm").assert_refused(cause);
    }
    let short = counter(2, "labels = \"labels\"", "1,0\n0,1\n1,1").with("labels", "label\n0\n1");
    short.run("check spec.ebm").assert_refused("it has 2 labels, for 3 rows");
}

#[test]
fn the_samples_of_a_step_serve_as_rows() {
    for hidden in ["", "units h: hidden binary[2]\n"] {
        let term = if hidden.is_empty() { "" } else { " + bias(h, values = 0)" };
        let model = format!("{hidden}units x: binary[3]\nenergy = bias(x, values = [-40, 40, -40]){term}\n");
        let sandbox = Sandbox::new(format!("{model}simulate gibbs(chains = 4, samples = 5)"));
        sandbox.simulate("--out out");
        let sandbox = sandbox.with("spec.ebm", format!("{model}evaluate energy on load(\"out/gibbs/samples.npy\")"));
        sandbox.steps("train", "--out scored");
        let energies = sandbox.array::<f64>("scored/energy/values.npy").1;
        // Each hidden unit lowers the free energy by ln 2, and any other row is at least 40 higher.
        assert!(energies.len() == 20 && energies.iter().all(|&energy| energy <= -80.0), "{energies:?}");
    }
}
