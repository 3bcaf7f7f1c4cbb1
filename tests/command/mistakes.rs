//! Slips in a learning spec that would otherwise give a believable figure.

use crate::sandbox::Sandbox;

const RBM: &str = "units v: binary[2]\nunits h: hidden binary[2]\nconnect c = bipartite(v, h)\n";
const GAUSSIAN: &str = "units v: gaussian[2]\nenergy = -bias(v)\n";

fn with_files(spec: String) -> Sandbox {
    let files = [("ab", "a,b\n9,0\n0,16\n9,9"), ("ba", "b,a\n0,9\n16,0"), ("named", "a,b,k\n9,0,x\n0,9,y")];
    files.into_iter().fold(Sandbox::new(spec), |sandbox, (name, rows)| sandbox.with(name, rows))
}

/// Each case is a spec with a gap, the slip and the right text for that gap, and the warning.
#[test]
fn a_slip_gets_a_warning_and_its_remedy_gets_none() {
    let learn = "learn exact(epochs = 3) on";
    let [ab, ba] = ["ab", "ba"].map(|file| format!("load(\"{file}\", binarize = 8"));
    let in_order = ", columns = [\"a\", \"b\"]";
    for (spec, [slip, remedy], warning) in [
        (format!("{RBM}{learn} {ab}@)"), [", scale = 16", ""], "after `scale`, they run from 0 to 1"),
        (format!("{RBM}{learn} load(\"ab\", binarize = @)"), ["0", "1"], "this makes every cell 1"),
        (format!("{RBM}{learn} {ab})\nevaluate energy on {ba}@)"), ["", in_order], "column 1 is `b` here, and `a` in"),
        (format!("{RBM}{learn} concat({ab}), take({ba}@), 1))"), ["", in_order], "`a` in the rows before them"),
        (format!("{GAUSSIAN}{learn} @(load(\"ab\"))"), ["shuffle", "standardize"], "a standard deviation of 5.5"),
        (
            format!("{GAUSSIAN}data d = load(\"ab\")\n{learn} standardize(d)\nsimulate gibbs(start = @(d))"),
            ["shuffle", "standardize"],
            "not standardised as",
        ),
        (
            format!(
                "{RBM}data d = load(\"named\", labels = 3, binarize = 8)\nlearn backprop(epochs = 1@) on d\n{learn} d"
            ),
            ["", ", init = random"],
            "before they have been learned",
        ),
        (format!("{RBM}learn pcd(epochs = 3, rate = @) on {ab})"), ["1000", "0.1"], "far below the"),
    ] {
        let [careless, careful] =
            [slip, remedy].map(|text| with_files(spec.replace('@', text)).run("simulate spec.ebm"));
        assert!(careless.status == Some(0) && careless.err.contains(warning), "{spec}\n{}", careless.err);
        assert_eq!((careful.status, careful.err.as_str()), (Some(0), ""), "{spec}");
    }
}

#[test]
fn the_order_of_the_columns_is_kept_with_the_weights() {
    let sandbox = with_files(format!("{RBM}learn exact(epochs = 1) on load(\"ab\", binarize = 8)"))
        .with("later.ebm", format!("{RBM}evaluate energy on load(\"ba\", binarize = 8)"));
    sandbox.steps("train", "--out out");
    assert!(sandbox.run("train later.ebm --weights out/weights.safetensors").err.contains("column 1 is `b` here"));
}

#[test]
fn a_label_that_reaches_no_unit_is_refused() {
    for (layer, rows, cause) in [
        ("categorical(10)", "load(\"digit\", binarize = 8)", "`binarize` has made it 0 and 1"),
        ("binary[10]", "load(\"digit\", labels = 3, binarize = 8)", "one visible `categorical(k)` unit"),
        ("binary[10]", "[1, 0]", "a row ends before `y`; mark that `hidden`"),
    ] {
        let spec = format!("{RBM}units y: {layer}\nconnect d = bipartite(h, y)\nlearn pcd on {rows}");
        Sandbox::new(spec).with("digit", "0,9,3\n9,0,9").run("check spec.ebm").assert_refused(cause);
    }
}

#[test]
fn flags_that_would_lose_work_or_do_nothing_say_so() {
    let sandbox = Sandbox::new(format!("{RBM}learn cd(epochs = 1) on [1, 0]\nsimulate dream = gibbs"));
    assert!(sandbox.run("train spec.ebm --out out --only dream").err.contains("runs no `simulate` step"));
    let before = sandbox.bytes("out/weights.safetensors");
    for weights in ["out/weights.safetensors", "out"] {
        sandbox.run(&format!("train spec.ebm --weights {weights} --out ./out")).assert_refused("which it starts from");
    }
    sandbox.run("simulate spec.ebm --weights out/weights.safetensors --out out").text();
    assert!(sandbox.bytes("out/weights.safetensors") == before);
}

#[test]
fn a_column_of_row_numbers_is_warned_of_and_a_name_may_differ_in_case() {
    let table: String = (1..=9).map(|row| format!("{row},{},cat\n", row % 2)).collect();
    let spec = "data d = load(\"d\", labels = \"kind\", binarize = 1)\nunits x: binary[size(d)]\nlearn exact on d";
    let checked = Sandbox::new(spec).with("d", format!("id,on,Kind\n{table}")).run("check spec.ebm");
    assert!(
        checked.status == Some(0) && checked.err.contains("the column `id` only numbers the rows"),
        "{}",
        checked.err
    );
}

#[test]
fn a_model_that_has_not_learned_is_not_scored_in_silence() {
    let rows = "on load(\"named\", labels = 3, binarize = 8)";
    let (learn, score) = (format!("learn exact(epochs = 1) {rows}\n"), format!("evaluate energy {rows}\n"));
    let backprop = format!("learn backprop(epochs = 1) {rows}\n");
    for (steps, is_warned) in [
        (score.clone(), true),
        (format!("{score}{learn}"), true),
        (format!("{backprop}{score}"), true),
        (format!("energy = -coupling(c) - bias(h, values = -4)\n{score}"), true),
        (format!("{learn}{score}"), false),
        (format!("{backprop}evaluate accuracy {rows}"), false),
        (format!("energy = -coupling(c, weights = normal(0, 0.01)) - bias(v)\n{score}"), false),
    ] {
        let output = with_files(format!("{RBM}{steps}")).run("check spec.ebm");
        assert_eq!((output.status, output.err.contains("has not learned")), (Some(0), is_warned), "{steps}");
    }
    let sandbox = with_files(format!("{RBM}{learn}")).with("later.ebm", format!("{RBM}{score}"));
    sandbox.steps("train", "--out out");
    assert_eq!(sandbox.run("train later.ebm --weights out/weights.safetensors").err, "");
}

#[test]
fn a_trained_model_that_loses_to_its_baseline_is_warned_of() {
    let warnings = |spec: String| {
        Sandbox::new(spec).steps("train", "").as_array().unwrap().last().unwrap()["warnings"].to_string()
    };
    let [alike, unlike] = [[[0, 0], [1, 1]], [[0, 1], [1, 0]]].map(|rows| rows.repeat(4));
    let trained = format!("units v: binary[2]\nconnect c = full(v)\nlearn exact(epochs = 30) on {alike:?}\n");
    assert!(warnings(format!("{trained}evaluate likelihood on {unlike:?}")).contains("nats below independent units"));
    assert_eq!(warnings(format!("{trained}evaluate likelihood on {alike:?}")), "[]");
    // These rows score below the baseline, but by less than the error of so few.
    assert_eq!(warnings(format!("{trained}evaluate likelihood on [[0, 0], [0, 1]]")), "[]");
    let stated = "units v: binary[2]\nconnect c = full(v)\nenergy = -coupling(c, weights = 9)\n";
    assert_eq!(warnings(format!("{stated}evaluate likelihood on {unlike:?}")), "[]");

    let deep = "units v: spin[2]\nunits a: hidden spin[2]\nunits b: hidden spin\nconnect c = layered(v, a, b)
                energy = -coupling(c, weights = 1)";
    let bound =
        format!("{deep}\nlearn exact(epochs = 1) on {alike:?}\nevaluate likelihood(method = bound) on {unlike:?}");
    assert!(warnings(bound).contains("the bound may be loose"));

    let classifier = format!(
        "units v: binary\nunits y: categorical(2)\nconnect c = bipartite(v, y)\nlearn exact(epochs = 30) on {alike:?}\n"
    );
    assert!(
        warnings(format!("{classifier}evaluate accuracy on {unlike:?}")).contains("commonest label would score 50.00%")
    );
    assert_eq!(warnings(format!("{classifier}evaluate accuracy on {alike:?}")), "[]");
}
