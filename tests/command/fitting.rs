//! `learn fit`, against estimates that are known in closed form or from other programs.

use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Sandbox, number, warns};

const TRIANGLES: &str = "sum(y[i, j] * y[j, k] * y[i, k] for i in range(n) for j in range(i) for k in range(j))";

const TANGLE: &str = "tangle * 1e-9 * sum(cos(i * j) * s[i] * s[j] for i in range(size(s)) for j in range(i))";

fn fitted(sandbox: &Sandbox) -> Value {
    sandbox.steps("train", "")[0].take()
}

/// A weight's value and its error.
fn estimate(step: &Value, name: &str) -> [f64; 2] {
    ["value", "stderr"].map(|key| number(&step["weights"][name][key]))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} for {expected}");
}

fn florence(energy: &str) -> Sandbox {
    let read = |name: &str| std::fs::read_to_string(Path::new(ROOT).join("specs").join(name)).unwrap();
    let spec = read("network.ebm").replace("-density * ties - wealth * riches - closure * triangles", energy);
    ["data/marriages.csv", "data/families.csv"].iter().fold(Sandbox::new(spec), |it, name| it.with(name, read(name)))
}

fn table(size: usize, is_tie: impl Fn(usize, usize) -> bool) -> String {
    let row = |i| Vec::from_iter((0..size).map(|j| u8::from(i != j && is_tie(i, j)).to_string())).join(",") + "\n";
    (0..size).map(row).collect()
}

/// The figures are from R's ergm, and each tolerance is one unit of the last digit.
#[test]
fn independent_ties_are_a_logistic_regression() {
    let step = fitted(&florence("-density * ties - wealth * riches"));
    assert_eq!(
        (&step["method"], &step["converged"], &step["held"]),
        (&json!("newton"), &json!(true), &json!(["closure"]))
    );
    let found = [estimate(&step, "density"), estimate(&step, "wealth")].concat();
    for (found, expected) in found.into_iter().zip([-2.59493, 0.53606, 0.01055, 0.00467]) {
        assert_near(found, expected, 1e-5);
    }
    assert_near(number(&step["log_likelihood"]), -51.5543, 1e-4);
    assert_near(number(&step["aic"]), 2.0 * 2.0 + 2.0 * 51.5543, 2e-4);
    assert_near(number(&step["bic"]), 2.0 * 120f64.ln() + 2.0 * 51.5543, 2e-4);
}

/// The three kinds of pair are a multinomial, whose log-odds have the variances Σ c² / count.
#[test]
fn reciprocity_has_its_closed_form_at_any_magnitude() {
    let is_tie = |i: usize, j: usize| (3 * i + j * j) % 5 < 2;
    let mut counts = [0f64; 3];
    for (i, j) in (0..14).flat_map(|i| (0..i).map(move |j| (i, j))) {
        counts[usize::from(is_tie(i, j)) + usize::from(is_tie(j, i))] += 1.0;
    }
    let [none, one, both] = counts;
    let spec = "param k = 1\nunits y: binary[pairs(14, ordered = true)]\nweight density\nweight mutual
        energy = -density * sum(y) - mutual * k * sum(y[i, j] * y[j, i] for i in range(14) for j in range(i))
        learn fit on load(\"ties\")";
    let sandbox = Sandbox::new(spec).with("ties", table(14, is_tie));
    for k in [1.0, 1e-12, 1e12] {
        let [value, stderr] = estimate(&sandbox.steps("train", &format!("--set k={k}"))[0], "mutual");
        // A weight is kept in f32.
        assert_near(value * k, (4.0 * none * both / (one * one)).ln(), 1e-6);
        assert_near(stderr * k, (1.0 / none + 4.0 / one + 1.0 / both).sqrt(), 1e-6);
    }
}

/// An open chain's bonds are independent, with a mean of tanh J. Its states are too many to list. With `tangle`, a term of
/// no effect keeps them from being drawn by elimination.
#[test]
fn monte_carlo_finds_the_coupling_of_a_chain() {
    let spin = |row: usize, site: usize| ((site + row) / (2 + row % 3) + site / 7) % 2;
    let rows = Vec::from_iter((0..6).map(|row| Vec::from_iter((0..50).map(|site| spin(row, site)))));
    let bonds = 6.0 * 49.0;
    let agreement = rows.iter().flat_map(|row| row.windows(2)).map(|it| if it[0] == it[1] { 1.0 } else { -1.0 });
    let mean: f64 = agreement.sum::<f64>() / bonds;
    let [coupling, error] = [mean.atanh(), (bonds * (1.0 - mean * mean)).sqrt().recip()];
    let likelihood = bonds * (coupling * mean - (2.0 * coupling.cosh()).ln()) - 6.0 * 2f64.ln();
    let sandbox = Sandbox::new(format!(
        "param k = 1\nparam tangle = 0\nunits s: spin[50]\nconnect c = lattice(s, periodic = false)\nweight J
         energy = -k * coupling(c, weights = J) + {TANGLE}\nlearn fit on {rows:?}"
    ));
    for (k, tangle) in [(1.0, 0), (1e12, 0), (1.0, 1), (1e-12, 1)] {
        let flags = format!("--set k={k} --set tangle={tangle}");
        let step = sandbox.steps("train", &format!("{flags} --threads 1"))[0].take();
        assert_eq!((&step["method"], &step["converged"]), (&json!("monte_carlo"), &json!(true)));
        // The Monte Carlo variance is about a thousandth of the statistical one, and this allows six of its errors.
        let [value, stderr] = estimate(&step, "J");
        assert_near(value * k, coupling, 0.2 * error);
        assert_near(stderr * k, error, 0.1 * error);
        let sampling_error = number(&step["log_likelihood_stderr"]);
        assert!(sampling_error < 0.2 && (sampling_error > 0.0) == (tangle == 1), "{step}");
        // An estimate that is 0.2 errors off loses 0.02 nats.
        assert_near(number(&step["log_likelihood"]), likelihood, 6.0 * sampling_error + 0.02);
        assert_eq!(sandbox.steps("train", &format!("{flags} --threads 3"))[0]["weights"], step["weights"]);
    }
}

/// ergm's estimates are themselves by Monte Carlo.
#[test]
fn triangles_agree_with_ergm() {
    let step = fitted(&florence("-density * ties - closure * triangles"));
    for (name, expected, error) in [("density", -1.68, 0.34), ("closure", 0.17, 0.54)] {
        assert_near(estimate(&step, name)[0], expected, 0.2 * error);
    }
    assert_near(number(&step["log_likelihood"]), -54.03, 0.05);
}

#[test]
fn a_sparse_network_of_cliques_makes_a_count_of_triangles_degenerate() {
    let spec = format!(
        "param n = 24\nunits y: binary[pairs(n)]\nweight density\nweight closure
         energy = -density * sum(y) - closure * {TRIANGLES}\nlearn fit on load(\"ties\")"
    );
    let step = fitted(&Sandbox::new(spec).with("ties", table(24, |i, j| i / 6 == j / 6)));
    assert_eq!((&step["converged"], &step["degenerate"]), (&json!(false), &json!(true)));
    assert!(warns(&step, "degenerate") && step["weights"]["closure"].get("stderr").is_none(), "{step}");
}

/// With a weight for each count, the model is the counts' frequencies, shared among the states that have each.
#[test]
fn a_level_is_held_and_a_count_that_no_row_has_is_named() {
    let spec = "units x: binary[3]\nweight V[4]\nenergy = -V[sum(x)]
        learn fit on [[0, 0, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 1, 1]]";
    let sandbox = Sandbox::new(spec);
    let step = fitted(&sandbox);
    assert_eq!((&step["held"], &step["infinite"]), (&json!(["V[0]"]), &json!(["V[3]"])));
    for (count, odds) in [(0, 1.0), (1, 1.0 / 2.0), (2, 1.0 / 6.0)] {
        assert_near(number(&step["weights"]["V"]["value"][count]), f64::ln(odds), 1e-4);
    }
    assert!(warns(&step, "no finite estimate of `V[3]`") && step["weights"]["V"]["stderr"][3].is_null());
    assert!(sandbox.run("train spec.ebm").text().contains("cannot tell `V[0]` apart"));
    // The count that is held is one that some row has.
    let step = fitted(&Sandbox::new(spec.replace("[0, 0, 0]", "[1, 1, 1]")));
    assert_eq!((&step["held"], &step["infinite"]), (&json!(["V[1]"]), &json!(["V[0]"])));
    assert_near(number(&step["weights"]["V"]["stderr"][3]), f64::sqrt(1.0 / 3.0 + 1.0 / 2.0), 1e-4);
}

/// Rows with these numbers of bits on, at places that vary.
fn rows_with_counts(units: usize, counts: &[usize]) -> String {
    let row = |(row, &count)| Vec::from_iter((0..units).map(|unit: usize| u8::from((7 * unit + row) % units < count)));
    format!("{:?}", Vec::from_iter((0usize..).zip(counts).map(row)))
}

/// No chain would ever reach a unanimous state. Its odds are those of the rows, over 2 states in 2^100.
#[test]
fn groups_of_rows_that_no_chain_joins_are_weighed_exactly_or_said_to_be_unmixed() {
    let rows = rows_with_counts(100, &[0, 100, 47, 50, 52, 55, 44, 49]);
    let spec = format!(
        "param tangle = 0\nunits s: spin[100]\nweight w\nenergy = -w * (abs(sum(s)) == 100) + {TANGLE}\nlearn fit on {rows}"
    );
    let sandbox = Sandbox::new(spec);
    let [value, stderr] = estimate(&fitted(&sandbox), "w");
    let error = f64::sqrt(1.0 / 2.0 + 1.0 / 6.0);
    assert_near(value, (2.0f64 / 6.0).ln() + 99.0 * 2f64.ln(), 0.2 * error);
    assert_near(stderr, error, 0.1 * error);
    let step = sandbox.steps("train", "--set tangle=1")[0].take();
    assert!(step["converged"] == false && warns(&step, "have not mixed"), "{step}");
}

#[test]
fn weights_that_are_infinite_only_together_are_named() {
    for (units, counts, infinite) in
        [(12, [4, 5, 5, 4], json!(["a", "b"])), (30, [4, 5, 5, 4], json!(["a", "b"])), (30, [4, 5, 6, 4], json!([]))]
    {
        let model = format!("units x: binary[{units}]\nweight a\nweight b\nenergy = a * sum(x) + b * sum(x)^2");
        let step = fitted(&Sandbox::new(format!("{model}\nlearn fit on {}", rows_with_counts(units, &counts))));
        assert_eq!(step["infinite"], infinite, "{units} units, {counts:?}");
    }
}

#[test]
fn an_event_that_is_never_seen_is_made_rarer() {
    let rows = rows_with_counts(30, &[14, 15, 17]);
    let step = fitted(&Sandbox::new(format!(
        "units x: binary[30]\nweight w\nenergy = w * (sum(x) == 0)\nlearn fit on {rows}"
    )));
    assert!(step["infinite"] == json!(["w"]) && number(&step["weights"]["w"]["value"]) > 0.0, "{step}");
}

/// The ends of three spins agree with a mean of tanh² J, so J = 0 is a saddle.
#[test]
fn unknown_cells_do_not_leave_it_at_a_saddle() {
    let spec = "units s: spin[3]\nweight J\nenergy = -J * s[1] * (s[0] + s[2])
        learn fit on [[1, ?, 1], [-1, ?, -1], [1, ?, 1], [1, ?, -1], [?, 1, ?]]";
    assert_near(estimate(&fitted(&Sandbox::new(spec)), "J")[0].abs(), 0.5f64.sqrt().atanh(), 1e-4);
}

#[test]
fn a_weight_that_f32_could_not_hold_is_refused() {
    for (rule, factor) in [("fit", 1e-42), ("pcd", 1e50), ("pseudolikelihood", 1e-42)] {
        let spec =
            format!("units x: binary[2]\nweight a\nenergy = a * {factor:e} * sum(x)\nlearn {rule} on [[0, 1], [1, 1]]");
        Sandbox::new(spec).run("train spec.ebm").assert_refused("what `a` multiplies is too large or too small");
    }
}

/// The variance that scales a step needs more chains than the one row, and a covariate near 0 must not set the scale.
#[test]
fn the_gradient_rules_learn_from_one_network() {
    let energy = "-density * ties - wealth * (riches + 1e-80 * y[0, 1] * y[0, 2])";
    for rule in ["cd(epochs = 1500)", "pcd(epochs = 1500, optimizer = adam, rate = linear(0.05, 0))"] {
        let sandbox = florence(energy);
        let spec = String::from_utf8(sandbox.bytes("spec.ebm")).unwrap().replace("learn fit", &format!("learn {rule}"));
        let step = fitted(&sandbox.with("spec.ebm", spec));
        // The penalty and the noise of the last steps leave it within half an error.
        assert_near(number(&step["weights"]["density"]["value"]), -2.59493, 0.27);
        assert_near(number(&step["weights"]["wealth"]["value"]), 0.01055, 0.0023);
    }
}

#[test]
fn a_graph_a_table_and_a_flat_row_are_the_same_network() {
    let spec = |rows: &str| format!("units y: binary[pairs(4)]\nweight a[4]\nenergy = {STUBS}\nlearn fit on {rows}");
    const STUBS: &str = "-sum(y[i, j] * (a[i] + a[j]) for i in range(4) for j in range(4)) / 2";
    let weights = |rows: &str| {
        let sandbox = Sandbox::new(spec(rows)).with("g.txt", "4 3\n1 2 1\n2 3 1\n4 3 1\n");
        fitted(&sandbox.with("t.csv", table(4, |i, j| i.abs_diff(j) == 1)))["weights"].take()
    };
    assert_eq!(weights("graph(\"g.txt\", gset)"), weights("load(\"t.csv\")"));
    assert_eq!(weights("[0, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0]"), weights("{y: load(\"t.csv\")}"));
    let directed = Sandbox::new(spec("load(\"t.csv\")")).with("t.csv", table(4, |i, j| i + 1 == j));
    directed.run("check spec.ebm").assert_refused("must be symmetric");
    let path = table(4, |i, j| i.abs_diff(j) == 1);
    let valued = directed.with("t.csv", path.replace('1', "2"));
    valued.run("check spec.ebm").assert_refused("row 1, column 2 holds 2");
    assert_eq!(fitted(&valued.with("t.csv", path.repeat(2)))["rows"], 2);
}

#[test]
fn rows_to_validate_make_it_follow_the_gradient() {
    let spec =
        "units x: binary[2]\nweight a\nenergy = a * x[0] * x[1]\nlearn fit(validate = [1, 1]) on [[0, 1], [1, 1]]";
    let step = fitted(&Sandbox::new(spec));
    assert_eq!((&step["method"], &step["curve_rows"]), (&json!("gradient"), &json!("validation")));
}
