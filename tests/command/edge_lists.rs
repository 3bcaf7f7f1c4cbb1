//! The columns, the directions and the comments of graph files.

use crate::sandbox::{Sandbox, number};

/// A spec that measures what a loop over the graph gives.
fn looped(format: &str, content: &str) -> Sandbox {
    let spec = format!(
        "data g = graph(\"g\", format = {format})\nunits x: binary\nenergy = x
         measure first = i for i, j in g\nmeasure second = j for i, j in g\nmeasure weight = w for i, j, w in g"
    );
    Sandbox::new(spec).with("g", content)
}

/// `[i, j, weight]` as a loop gives them, and the warnings.
#[track_caller]
fn edges(format: &str, content: &str) -> (Vec<[f64; 3]>, String) {
    let output = looped(format, content).run("exact spec.ebm --json");
    let warnings = output.err.clone();
    let measures = &output.json()["measures"];
    let edge = |index: usize| ["first", "second", "weight"].map(|name| number(&measures[name]["mean"][index]));
    ((0..measures["first"]["mean"].as_array().unwrap().len()).map(edge).collect(), warnings)
}

fn solved(content: &str, flags: &str) -> serde_json::Value {
    Sandbox::new("").with("f", content).run(&format!("solve f --json {flags}")).json()["steps"][0].take()
}

#[test]
fn only_the_ends_and_the_weight_are_read() {
    for text in [
        ",source,target\n0,2,0\n1,0,1\n",
        "Unnamed: 0,a,b\n0,2,0\n1,0,1\n",
        ",0,1\n0,2,0\n1,0,1\n",
        "id;from;to\n7;2;0\n8;0;1\n",
        "target,source,year\n0,2,1990\n1,0,1991\n",
        "Edges,,\nsource,target,note\n-,-,-\n2,0,\"a, b\"\n0,1,#ff0000\n",
        "# source,target,year\n2,0,1990\n0,1,1991\n",
        "\"a\" \"b\"\n\"1\" 2 0\n\"2\" 0 1\n",
        "2 0 {'year': 1990}\n0 1 {'color': '#ff0000'}\n",
        "2 0 # first, of two\n0 1\n",
        "# edges i j\n2 0 1\n0 1 1\n",
        "a,b,user_id\n2,0,55\n0,1,56\n",
        "id,parent\n2,0\n0,1\n",
    ] {
        assert_eq!(edges("edgelist", text), (vec![[2.0, 0.0, 1.0], [0.0, 1.0, 1.0]], String::new()), "{text:?}");
    }
    for text in [
        "weight,id,source,target,year\n1.5,0,2,0,1990\n1200,1,0,1,1991\n",
        ",0,1,2\n0,2,0,1.5\n1,0,1,1200\n",
        "u v\n2 0 1.5\n0 1 1200 # far\n",
        "a;b;cost\n0;0;0\n2;0;1,5\n0;1;1.200\n",
        "2 0 {'weight': np.float64(1.5)}\n0 1 {'n': 3, 'weight': np.int64(1200)}\n",
    ] {
        assert_eq!(edges("edgelist", text), (vec![[2.0, 0.0, 1.5], [0.0, 1.0, 1200.0]], String::new()), "{text:?}");
    }
    assert_eq!(edges("coo", ",value,j,i\n0,1.5,2,0\n").0, [[0.0, 2.0, 1.5]]);
    assert!(edges("edgelist", "source,target,floor\n0,1,3\n").1.contains("`floor` is taken as the edges' weights"));
    assert!(edges("coo", "i,j,k,value\n0,1,2,3\n").1.contains("`k` is not read"));
    assert_eq!(solved(",source,target\n0,1,2\n1,2,3\n2,3,0\n3,0,1\n", "--format edgelist")["best_cut"], 4.0);
}

#[test]
fn columns_and_numbers_that_stay_in_doubt_are_refused() {
    for (format, text, cause) in [
        ("edgelist", "source,target,cost,length\n0,1,2,3\n", "either `cost` or `length` may be the weight"),
        ("edgelist", "n,a,b\n0,1,2\n1,2,3\n2,3,0\n", "the column `n` may number the rows"),
        ("edgelist", "a b\n1 1 2\n2 2 3\n3 3 0\n", "the first may number the rows"),
        ("edgelist", "id,year\n0,1990\n", "does not name two ends"),
        ("edgelist", "a,b\nb,c\n0,1\n", "line 2 has `b`, which is not the number of a node"),
        ("edgelist", "0,1\n#REF!,2\n", "line 2 has `#REF!`"),
        ("edgelist", "0;1;1.200\n", "may be 1.2 or 1200"),
        ("coo", "i,j,year\n0,1,1990\n", "names no column of values"),
        ("gset", "2 1\n1 2 9007199254740993\n", "rounds to 9007199254740992"),
        ("dimacs", "p edge 2 1\nv 1 5\ne 1 2\n", "line 2 should be `e i j`"),
    ] {
        looped(format, text).run("check spec.ebm").assert_refused(cause);
    }
}

#[test]
fn a_loop_keeps_the_direction_of_an_arc() {
    let spec = "data g = graph(\"arcs.csv\", format = edgelist)\nunits t: categorical(3)[size(g)]
                constraint before = t[i] < t[j] for i, j in g\nenergy = sum(t)\nsimulate minimize";
    let sandbox = Sandbox::new(spec).with("arcs.csv", "source,target\n2,0\n0,1\n");
    sandbox.simulate("--out out");
    assert_eq!(sandbox.array::<i8>("out/minimize/best.npy").1, [1, 2, 0]);
    let arcs = (vec![[0.0, 1.0, 1.0], [2.0, 0.0, 1.0]], String::new());
    assert_eq!(edges("mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 2\n3 1\n1 2\n"), arcs);
    assert_eq!(edges("matrix", "0 1 0\n0 0 0\n1 0 0\n"), arcs);
    let undirected = (vec![[0.0, 2.0, 1.0]], String::new());
    assert_eq!(edges("edgelist", "2 0\n0 2\n"), undirected);
    assert_eq!(edges("dimacs", "p edge 3 1\ne 3 1\n"), undirected);
    assert!(edges("edgelist", "0 1\n1 0\n2 1\n").1.contains("1 edge in both directions"));
}

#[test]
fn descriptors_are_skipped_and_an_offset_is_added() {
    let descriptors = "p edge 2 1\nd 2 L2\nv 0.1 0.2\nv 0.3 0.4\nx 1 2\ne 1 2\n";
    assert_eq!(edges("dimacs", descriptors).0, [[0.0, 1.0, 1.0]]);
    let qoblib = "# ObjectiveOffset 10\n2 3\n1 1 -1\n1 2 1\n2 2 -2\n";
    assert_eq!(solved(qoblib, "--format gset --vartype binary --both-halves")["best_objective"], 8.0);
    assert!(edges("qubo", "c offset : 2.5\np qubo 0 2 0 1\n0 1 1\n").1.contains("adds nothing to the objective"));
}
