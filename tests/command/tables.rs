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
        (3, "labels = \"party\"", "party,roads,tax,parks\nred,y,n,y\nblue,y,y,n\nblue,n,n,y\n", &[5, 6, 1]),
        (2, "", "x;y\nYes;No\nNo;Yes\n", &[2, 1]),
        (2, "", "x,y\n1,y\n0,n\n", &[3, 0]),
        (2, "", "y,n\n1,0\n", &[2]),
        (2, "", "T F\nF F\n", &[2, 0]),
        (2, "labels = 1", "#ff0000,y,n\nred,n,y\n", &[2, 1]),
        (2, "", ",Unnamed: 0,a,b,Unnamed: 3\n0,0,1,0,\n1,1,0,1,\n", &[2, 1]),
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
        ("", b"about 1,0,1\n0,1,1\n1,1,0\n", "line 1, column 1 holds `about 1`"),
        ("", "１,0,1\n0,1,1\n1,1,0\n".as_bytes(), "line 1, column 1 holds `１`"),
        ("", b"1,0\n1,n\n", "line 2, column 2 holds `n`"),
        ("labels = \"party\"", b"party,a,b\nred,yea,nay\n", "no row of numbers"),
        ("", b"inf,inf\n1,0\n", "line 1, column 1 holds `inf`"),
        ("", b"10\n01\n", "delimiter = \"\""),
    ] {
        counter(2, options, text).run("check spec.ebm").assert_refused(cause);
    }
    let short = counter(2, "labels = \"labels\"", "1,0\n0,1\n1,1").with("labels", "label\n0\n1");
    short.run("check spec.ebm").assert_refused("it has 2 labels, for 3 rows");
}

fn tour(options: &str, table: &str) -> Sandbox {
    let spec = format!(
        "data d = load(\"d\", {options})\nparam n = count(d)\nunits c: permutation[n]
         energy = sum(d[c[i], c[(i + 1) % n]] for i in range(n))\nsimulate minimize"
    );
    Sandbox::new(spec).with("d", table)
}

#[test]
fn a_table_of_distances_is_read_by_its_names() {
    let shuffled = ",Ash,Elm,Fir,Oak\nOak,21,35,14,0\nAsh,0,12,40,21\nFir,40,17,0,14\nElm,12,0,17,35\n";
    for (options, table) in [
        ("", "town,0,1,2,3\n0,0,12,40,21\n1,12,0,17,35\n2,40,17,0,14\n3,21,35,14,0\n"),
        ("", ",1,2,3,4\n1,0,12,40,21\n2,12,0,17,35\n4,21,35,14,0\n3,40,17,0,14\n"),
        ("", "Ash,Elm,Fir,Oak\n,12,40,21\n12,,17,35\n40,17,,14\n21,35,14,\n"),
        ("", shuffled),
        ("", &format!("town{shuffled}")),
        ("labels = \"town\"", &format!("town{shuffled}")),
    ] {
        assert_eq!(tour(options, table).simulate("")["energy"]["best"], 64.0, "{table:?}");
    }
    assert!(tour("", shuffled).run("check spec.ebm").err.contains("are put in the columns' order"));
    let numbered = "town,Ash,Elm,Fir,Oak\n1,0,12,40,21\n2,12,0,17,35\n3,40,17,0,14\n4,21,35,14,0\n";
    tour("", numbered).run("check spec.ebm").assert_refused("the first column numbers the rows");
    assert_eq!(tour("labels = 1", numbered).simulate("")["energy"]["best"], 64.0);
}

#[test]
fn a_cell_that_no_state_reads_may_be_unknown() {
    let sandbox = |model: &str, table: &str| Sandbox::new(format!("data d = load(\"d\")\n{model}")).with("d", table);
    let (blank, whole) = ("a,b,c\n,1,2\n3,,4\n5,6,\n", "a,b,c\n0,1,2\n3,0,4\n5,6,0\n");
    for model in [
        "units c: permutation[3]\nenergy = d[c[0], c[1]] + 0.5 * d[c[2], c[0]]",
        "units c: permutation[2]\nenergy = d[0, c[0] + 1] + ln(d[c[0] + 1, c[1] + 1])",
        "units s: spin\nenergy = d[1, s + 1]",
    ] {
        assert_eq!(sandbox(model, blank).energies(""), sandbox(model, whole).energies(""), "{model}");
    }
    let sampled =
        sandbox("units c: permutation[3]\nenergy = 20 * d[c[0], c[1]]\nsimulate metropolis(chains = 4)", blank);
    assert_eq!(sampled.simulate("")["energy"]["mean"], 20.0);
    for model in
        ["units c: categorical(3)[2]\nenergy = d[c[0], c[1]]", "units c: permutation[3]\nenergy = d[c[0], c[0]]"]
    {
        sandbox(model, blank).run("check spec.ebm").assert_refused("the cell [0, 0] is unknown");
    }
    tour("", "a,b,c\n,1,2\n3,,\n5,6,\n").run("check spec.ebm").assert_refused("the cell [1, 2] is unknown");
    let coupled =
        sandbox("units x: binary[2]\nconnect w = full(x)\nenergy = coupling(w, weights = d)", "a,b\n,3\n3,\n");
    assert_eq!(coupled.energies(""), [0.0, 0.0, 0.0, 3.0]);
}

#[test]
fn what_is_doubtful_in_a_table_is_warned_of() {
    let items = "item,weight,value\nrope,4,9\nlamp,9,1\ntent,5,8\n";
    for (last, count, warning) in [
        ("Total,18,18", 3.0, "line 5, `Total`, sums the rows above it, and is left out"),
        ("Sum:,,18", 3.0, "is left out"),
        ("Total,18,6", 4.0, "looks like a total"),
        (",18,18", 4.0, "its last row is the sum"),
        ("safe,9007199254740993,1", 4.0, "rounds to 9007199254740992"),
        ("all,2,3", 4.0, ""),
    ] {
        let spec = "units x: binary\nenergy = count(load(\"d\", labels = \"item\")) * x";
        let sandbox = Sandbox::new(spec).with("d", format!("{items}{last}"));
        let output = sandbox.run("exact spec.ebm --json");
        assert!(output.err.contains(warning) && output.err.is_empty() == warning.is_empty(), "{}", output.err);
        assert_eq!(output.json()["states"][1]["energy"], count, "{last}");
    }
    assert!(counter(2, "", "a,b\nlow,high\n1,0").run("check spec.ebm").err.contains("line 1 holds no number"));
    assert!(counter(2, "", "id,b\n0,1\n1,0").run("check spec.ebm").err.contains("`id` only numbers the rows"));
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
