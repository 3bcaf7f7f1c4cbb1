//! Labels, and the prediction of them.

use crate::sandbox::Sandbox;

/// Pixel i predicts class i.
const IDENTITY: &str = "units v: binary[3]\nunits y: categorical(3)\nconnect c = bipartite(v, y)
energy = -coupling(c, weights = [[5, 0, 0], [0, 5, 0], [0, 0, 5]])\n";

#[test]
fn labels_take_their_classes_in_sorted_order() {
    for (written, sorted) in [
        (["pear", "apple", "none"], ["apple", "none", "pear"]),
        (["10", "-1", "9.0"], ["-1", "9.0", "10"]),
        (["1.2", "1.1", "1.10"], ["1.1", "1.10", "1.2"]),
        (["none", "1", "2"], ["1", "2", "none"]),
        (["9007199254740993", "5", "9007199254740992"], ["5", "9007199254740992", "9007199254740993"]),
        (["2", "0", "1"], ["0", "1", "2"]),
    ] {
        let [last, first, middle] = written;
        let rows = format!("a,b,name,c\n0,0,{last},1\n1,0,{first},0\n0,1,{middle},0\n1,0,{middle},0\n");
        let sandbox = Sandbox::new(format!("{IDENTITY}evaluate accuracy on load(\"rows\", labels = \"name\")"))
            .with("rows", rows);
        let step = &sandbox.steps("train", "--out out")[0];
        assert_eq!((&step["accuracy"], &step["labels"]), (&0.75.into(), &sorted.into()));
        assert_eq!(step["confusion"], serde_json::json!([[1, 0, 0], [1, 1, 0], [0, 0, 1]]));
        assert_eq!(sandbox.array::<i32>("out/accuracy/values.npy").1, [2, 0, 1, 0]);
    }
}

#[test]
fn labels_stay_with_their_rows_however_they_are_saved_or_derived() {
    for labels in ["c\na\nb\n", "\u{feff}kind\r\n\"c\"\r\n a\r\nb\r\n\r\n", "c, a, b", "c a b", ",kind\n0,c\n1,a\n2,b"]
    {
        let spec = format!(
            "{IDENTITY}data d = load(\"rows\", labels = \"labels\", binarize = 3)
             evaluate accuracy on shuffle(concat(skip(d, 1), corrupt(take(d, 2), 0)))"
        );
        let sandbox = Sandbox::new(spec).with("rows", "0,0,7\n7,0,0\n0,7,0").with("labels", labels);
        assert_eq!(
            sandbox.steps("train", "")[0]["confusion"],
            serde_json::json!([[2, 0, 0], [0, 1, 0], [0, 0, 1]]),
            "{labels}"
        );
    }
}

#[test]
fn an_accent_is_the_same_however_it_is_saved() {
    let spec = format!(
        "{IDENTITY}evaluate accuracy on load(\"rows\", labels = \"cl\u{e9}\")\nsimulate gibbs(clamp = {{y: \"e\u{301}\"}})"
    );
    let sandbox = Sandbox::new(spec).with("rows", "a,b,c,cle\u{301}\n1,0,0,a\n0,1,0,\u{e9}\n0,1,0,e\u{301}");
    assert_eq!(sandbox.steps("simulate", "")[0]["accuracy"], 1.0);
}

#[test]
fn a_file_of_labels_has_one_column() {
    let spec = format!("{IDENTITY}evaluate accuracy on load(\"rows\", labels = \"labels\")");
    let with = |labels: &[u8]| Sandbox::new(&spec).with("rows", "1,0,0\n0,1,0").with("labels", labels);
    with(b"id,kind\n1,a\n2,b").run("check spec.ebm").assert_refused("several columns");
    with(b"\0\0\x08\x02\0\0\0\x02\0\0\0\x02\x01\0\0\x01").run("check spec.ebm").assert_refused("it is 2 x 2");
    assert_eq!(with(b"\"a, one\"\n\"b, two\"").steps("train", "")[0]["accuracy"], 1.0);
}

#[test]
fn numbers_of_classes_keep_their_place_when_one_is_missing() {
    let spec = format!("{IDENTITY}evaluate accuracy on load(\"rows\", labels = 4)");
    for rows in ["1,0,0,0\n0,0,1,2", "1,0,0,0.0\n0,0,1,2.0", "1,0,0,00\n0,0,1,02"] {
        assert_eq!(Sandbox::new(&spec).with("rows", rows).steps("train", "")[0]["accuracy"], 1.0);
    }
}

#[test]
fn chosen_items_are_named_as_written() {
    let spec = "data items = load(\"items\", labels = \"code\")\nunits x: binary[count(items)]
                constraint fits = dot(items[:, \"weight\"], x) <= 10\nenergy = -dot(items[:, \"value\"], x)\nsimulate minimize";
    let sandbox = Sandbox::new(spec).with("items", "code,weight,value\n00417,4,9\n417,9,1\n3.10,5,8\n3.1,9,2\n");
    assert!(sandbox.run("simulate spec.ebm").text().contains(" 00417, 3.10\n"));
}

#[test]
fn a_number_is_one_label_however_two_files_write_it() {
    let spec = format!(
        "{IDENTITY}learn exact(rate = 0, epochs = 1) on concat(load(\"a\", labels = 4), load(\"b\", labels = 4))
         evaluate accuracy on load(\"b\", labels = 4)\nevaluate padded = accuracy on load(\"c\", labels = 4)"
    );
    let sandbox = Sandbox::new(spec).with("a", "1,0,0,10\n0,1,0,20").with("b", "0,1,0,20.0\n0,0,1,30.0");
    let output = sandbox.with("c", "1,0,0,010").run("train spec.ebm --json");
    assert!(
        output.err.contains("`010` is taken for the model's `10`") && !output.err.contains("`20"),
        "{}",
        output.err
    );
    let steps = &output.json()["steps"];
    assert_eq!(steps[1]["labels"], serde_json::json!(["10", "20", "30.0"]));
    assert_eq!([&steps[1]["accuracy"], &steps[2]["accuracy"]], [1.0; 2]);
}

#[test]
fn a_clamp_names_a_label_also_without_the_training_rows() {
    for (labels, named) in [(["10", "20", "30"], "30"), (["ant", "bee", "cat"], "\"cat\"")] {
        let rows = format!("1,0,0,{}\n0,1,0,{}\n0,0,1,{}", labels[0], labels[1], labels[2]);
        let sandbox = Sandbox::new(format!(
            "{IDENTITY}learn exact(rate = 0, epochs = 1) on load(\"rows\", labels = 4)
             simulate gibbs(clamp = {{y: {named}}}, temperature = 0.1)"
        ));
        let sandbox = sandbox.with("rows", rows);
        sandbox.simulate("--out out");
        std::fs::remove_file(sandbox.path("rows")).unwrap();
        sandbox.simulate("--weights out/weights.safetensors --out again");
        assert!(sandbox.array::<i8>("again/gibbs/states.npy").1.chunks(4).all(|state| state[2..] == [1, 2]));
    }
}

#[test]
fn labels_that_do_not_fit_are_refused() {
    let learn = "learn pcd(epochs = 1) on load(\"rows\", labels = 4)\n";
    for (steps, rows, cause) in [
        (learn.into(), "1,0,0,a\n1,0,0,b\n1,0,0,c\n1,0,0,d", "4 different labels, and `y` has 3 classes"),
        ("evaluate accuracy on load(\"rows\", labels = 4)".into(), "1,0,0,a\n1,0,0,?", "the label of row 2 is unknown"),
        ("learn pcd on load(\"rows\")".into(), "1,0,0", "these rows have none"),
        ("learn pcd on load(\"rows\")".into(), "1,0,0,3", "not a state of a `categorical(3)` unit"),
        ("learn pcd on load(\"rows\", labels = \"other\")".into(), "1,0,0\n1,0,0\n1,0,0", "it has 1 label, for 3 rows"),
        (
            format!("{learn}evaluate accuracy on load(\"other\", labels = 4)"),
            "1,0,0,a",
            "`z`, which the model did not learn",
        ),
        (format!("{learn}simulate gibbs(clamp = {{y: 1}})"), "1,0,0,a\n1,0,0,b", "1 is not a label of `y`"),
    ] {
        let other = if cause.contains("1 label") { "z" } else { "1,0,0,z" };
        Sandbox::new(format!("{IDENTITY}{steps}"))
            .with("rows", rows)
            .with("other", other)
            .run("check spec.ebm")
            .assert_refused(cause);
    }
}
