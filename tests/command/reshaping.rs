//! `reshape`.

use crate::sandbox::Sandbox;

/// The energy of a row is the number that its cells spell in binary.
const COUNTER: &str = "units x: binary[2, 3]\nenergy = bias(x, values = [32, 16, 8, 4, 2, 1])\n";

#[test]
fn a_long_row_or_column_is_cut_in_row_major_order() {
    let cells = ["1", "0", "0", "0", "1", "1", "0", "1", "0", "1", "0", "0"];
    for separator in [",", "\n"] {
        for shape in ["6", "[6]", "[2, 6]", "[-1, 6]", "[2, -1]", "[-1, 2, 3]", "[2, -1, 3]"] {
            let sandbox = Sandbox::new(format!("{COUNTER}evaluate energy on reshape(load(\"long\"), {shape})"))
                .with("long", cells.join(separator));
            sandbox.steps("train", "--out out");
            assert_eq!(sandbox.array::<f64>("out/energy/values.npy").1, [35.0, 20.0], "{shape}");
        }
    }
}

#[test]
fn rows_can_be_joined_and_pictures_keep_their_shape() {
    let run = |rows: &str| Sandbox::new(format!("{COUNTER}evaluate energy on {rows}")).run("train spec.ebm --json");
    assert_eq!(run("reshape([[1, 0, 0], [0, 1, 1]], -1)").json()["steps"][0]["mean"], 35.0);
    run("reshape([1, 0, 0, 0, 1, 1], [-1, 3, 2])").assert_refused("the pictures are 3 x 2");
}

#[test]
fn labels_stay_only_with_whole_rows() {
    let sandbox = Sandbox::new(
        "param shape = [-1, 1, 2]\nunits v: binary[2]\nunits y: categorical(2)\nconnect c = bipartite(v, y)
         energy = -coupling(c, weights = [[1, 0], [0, 1]])
         evaluate accuracy on reshape(load(\"rows\", labels = 3), shape)",
    )
    .with("rows", "p,q,kind\n1,0,a\n0,1,b\n");
    assert_eq!(sandbox.steps("train", "")[0]["accuracy"], 1.0);
    sandbox.run("train spec.ebm --set shape=[4,1]").assert_refused("this makes 4 rows of 2 that have labels");
}

#[test]
fn drop_unknown_keeps_the_whole_rows() {
    let spec = "data d = drop_unknown(load(\"d.csv\", labels = \"kind\"))\nunits x: binary[2]\nenergy = bias(x, values = [1, 2])\n\
                evaluate energy on d";
    let sandbox = Sandbox::new(spec).with("d.csv", "a,b,kind\n1,0,p\n1,,q\n1,1,\n0,1,q\n");
    sandbox.steps("train", "--out out");
    assert_eq!(sandbox.array::<f64>("out/energy/values.npy").1, [1.0, 2.0]);
    sandbox.with("d.csv", "a,b,kind\n1,?,p\n").run("check spec.ebm").assert_refused("every row has an unknown cell");
}

#[test]
fn slips_with_columns_and_sequences_are_named() {
    for (data, cause) in [
        ("load(\"d.csv\", labels = 1, weights = 1)", "both the labels and the weights"),
        ("load(\"d.csv\")", "give it as `labels`"),
        ("corrupt(sequences(\"d.fasta\", rna), 0.1)", "`erase` hides"),
    ] {
        let sandbox = Sandbox::new(format!("units x: binary[size({data})]")).with("d.fasta", ">a\nACGU\n");
        sandbox.with("d.csv", "a,b\n1,cat\n2,dog\n").run("check spec.ebm").assert_refused(cause);
    }
}
