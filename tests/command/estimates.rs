//! Units that the energy leaves out, and weights that the rows give no finite estimate.

use crate::sandbox::Sandbox;

const JUDGES: &str = "units x: spin[3]\nconnect w = full(x)";
const RULES: [&str; 5] =
    ["exact(epochs = 9)", "cd(epochs = 9)", "pcd(epochs = 9)", "pseudolikelihood", "pseudolikelihood(l2 = 0)"];

/// Its warnings about estimates.
fn learned(model: &str, rule: &str, rows: &str) -> String {
    let step = Sandbox::new(format!("{model}\nlearn {rule} on {rows}")).steps("train", "")[0].take();
    let warnings = step["warnings"].as_array().unwrap().iter().map(|warning| warning.as_str().unwrap());
    warnings.filter(|warning| warning.contains("finite estimate")).collect()
}

#[test]
fn every_rule_names_what_has_no_finite_estimate() {
    // In the third, every pair has all its values, but the three never agree.
    let cases = [
        ("[[1, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]]", "no row has x[0] = -1, so"),
        (
            "[[1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, -1, -1], [-1, -1, 1], [1, -1, -1]]",
            "no row has x[0] = -1 with x[1] = 1, so",
        ),
        (
            "[[1, 1, -1], [1, -1, 1], [-1, 1, 1], [-1, -1, 1], [-1, 1, -1], [1, -1, -1]]",
            "of the weight of x[0] and x[1],",
        ),
    ];
    for rule in RULES {
        for (rows, words) in cases {
            assert!(learned(JUDGES, rule, rows).contains(words), "{rule} on {rows}");
        }
        assert_eq!(learned(JUDGES, rule, "[[a, b, c] for a in [0, 1] for b in [0, 1] for c in [0, 1]]"), "", "{rule}");
    }
}

#[test]
fn inputs_that_separate_the_labels_are_named_and_those_that_overlap_are_not() {
    let model = "units x: input gaussian\nunits y: categorical(3)\nconnect w = bipartite(x, y)";
    for rule in [RULES[0], RULES[4]] {
        assert!(
            learned(model, rule, "[[0, 0], [1, 1], [2, 0], [3, 1], [4, 2], [5, 2]]").contains("separable"),
            "{rule}"
        );
        assert_eq!(learned(model, rule, "[[0, 0], [1, 1], [2, 0], [4.5, 1], [4, 2], [5, 2]]"), "", "{rule}");
    }
}

/// Without biases, a weight is finite if its spins both agree and disagree. An unknown cell may be the missing value.
#[test]
fn only_what_the_model_can_fit_counts() {
    let unbiased = "units x: spin[2]\nconnect w = full(x)\nenergy = -coupling(w)";
    assert_eq!(learned(unbiased, RULES[0], "[[1, 1], [1, -1]]"), "");
    assert!(learned(unbiased, RULES[0], "[[1, 1], [-1, -1]]").contains("x[0] = -1 with x[1] = 1"));
    assert_eq!(learned("units x: spin[2]\nconnect w = full(x)", RULES[0], "[[1, 1], [1, -1], [-1, 1], [-1, ?]]"), "");
}

#[test]
fn a_constant_column_has_its_name_unless_it_is_a_blank_pixel() {
    let rbm = |shape: &str, rule: &str| {
        let spec = format!(
            "units v: binary[{shape}]\nunits h: hidden binary[2]\nconnect w = bipartite(v, h)\nlearn {rule} on load(\"rows.csv\")"
        );
        Sandbox::new(spec).with("rows.csv", "a,b,c,d\n1,0,0,1\n0,1,0,0\n").run("train spec.ebm").err
    };
    assert!(rbm("4", "pcd(epochs = 2)").contains("no row has c = 1"));
    assert!(rbm("4", "layerwise(cd(epochs = 2))").contains("no row has c ="));
    assert!(rbm("2, 2", "pcd(epochs = 2, weight_decay = 0)").contains("no row has c ="));
    assert_eq!(rbm("2, 2", "pcd(epochs = 2)"), "");
}

#[test]
fn a_unit_that_is_in_no_term_is_named() {
    let checked = |energy: &str| {
        let spec = format!(
            "units s: spin[2, 3]\ndata links = graph(\"links\", format = gset)\nconnect w = edges(s, links)\n{energy}"
        );
        let spec = if energy.contains("(w") { spec } else { format!("units s: spin[2, 3]\n{energy}") };
        Sandbox::new(spec).with("links", "6 2\n2 3 1\n4 5 1\n").run("check spec.ebm").err
    };
    let chain = "energy = -sum(s[i] * s[i + 1] for i in range(4))";
    assert!(checked(chain).contains("`s[1, 2]` is in no term"));
    assert!(checked("energy = -cut(w)").contains("`s[0, 0]`, `s[1, 2]` are in no term"));
    assert!(checked("energy = abs(s[0] + s[1] * s[2])").contains("`s[1, 0]`, `s[1, 1]`, `s[1, 2]` are in no term"));
    for energy in
        [format!("{chain} + s[5]"), format!("{chain}\nconstraint c = s[5] <= s[0]"), "energy = bias(s) - cut(w)".into()]
    {
        assert_eq!(checked(&energy), "", "{energy}");
    }
}
