//! Weighted and incomplete rows, standard errors, moments and the ranking of couplings.

use serde_json::Value;

use crate::sandbox::{Sandbox, number};

const SPINS: &str = "units x: spin[3]\nconnect w = full(x)\n";
const COUNTS: [(&str, usize); 7] =
    [("1,1,1", 9), ("1,1,-1", 3), ("1,-1,1", 2), ("-1,1,1", 0), ("-1,-1,1", 4), ("-1,1,-1", 1), ("-1,-1,-1", 6)];

fn with_counts(steps: &str) -> Sandbox {
    let counted: String = COUNTS.iter().map(|(row, count)| format!("{row},{count}\n")).collect();
    let repeated: String = COUNTS.iter().map(|&(row, count)| format!("{row}\n").repeat(count)).collect();
    let data = "data counted = load(\"counted.csv\", weights = \"count\")\ndata repeated = load(\"repeated.csv\")";
    Sandbox::new(format!("{data}\n{SPINS}{steps}"))
        .with("counted.csv", format!("a,b,c,count\n{counted}"))
        .with("repeated.csv", format!("a,b,c\n{repeated}"))
}

fn figures(list: &Value, key: &str) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|entry| number(&entry[key])).collect()
}

#[test]
fn a_weighted_row_counts_as_that_many_rows() {
    // The sampled rules differ by their noise, and the rest by rounding.
    for (rule, tolerance) in
        [("exact", 1e-4), ("pseudolikelihood", 1e-4), ("hebbian", 1e-6), ("storkey", 1e-6), ("pcd", 0.05), ("cd", 0.05)]
    {
        let [weighted, plain] = ["counted", "repeated"].map(|rows| {
            let sandbox =
                with_counts(&format!("learn {rule} on {rows}\nevaluate likelihood on {rows}\nevaluate couplings"));
            let steps = sandbox.steps("train", "--out out");
            assert_eq!(steps[1]["effective_rows"], 25.0);
            [sandbox.array::<f64>("out/couplings/values.npy").1, vec![number(&steps[1]["mean"])]].concat()
        });
        assert!(weighted.iter().zip(&plain).all(|(a, b)| (a - b).abs() < tolerance), "{rule}: {weighted:?} {plain:?}");
    }
}

#[test]
fn a_weight_must_be_a_number_that_is_not_negative() {
    for cell in ["-1", "?", "inf"] {
        let sandbox =
            with_counts("learn exact on counted").with("counted.csv", format!("a,b,c,count\n1,1,1,2\n1,1,1,{cell}\n"));
        sandbox.run("check spec.ebm").assert_refused("counted.csv");
    }
}

/// The rows span two blocks of 32, and their cells two words of 64.
#[test]
fn reweight_divides_by_the_number_of_similar_rows() {
    let cell = |row: usize, column: usize| {
        if column * 7 % 70 + column / 10 < row * 5 % 47 { 2 } else { (row % 3 + column) % 3 }
    };
    let rows: Vec<Vec<usize>> = (0..45).map(|row| (0..70).map(|column| cell(row, column)).collect()).collect();
    for (similarity, agreements) in [(0.7, 49), (0.9, 63), (1.0, 70), (0.0, 0)] {
        let is_similar = |a: &[usize], b: &[usize]| a.iter().zip(b).filter(|(a, b)| a == b).count() >= agreements;
        let expected: f64 = rows.iter().map(|a| 1.0 / rows.iter().filter(|b| is_similar(a, b)).count() as f64).sum();
        let spec =
            format!("units x: categorical(3)[70]\nevaluate energy on reweight({rows:?}, similarity = {similarity})");
        let found = number(&Sandbox::new(spec).steps("train", "")[0]["effective_rows"]);
        assert!((found - expected).abs() < 1e-12, "{similarity}: {found} against {expected}");
    }
}

/// Two spins that agree in a share (1 + c) / 2 of N rows have w = atanh c, with the error 1 / √(N (1 - c²)).
#[test]
fn a_standard_error_follows_from_the_fisher_information() {
    let rows = |agreeing: usize| format!("[{}{}]", "[1, 1], ".repeat(agreeing), "[1, -1], ".repeat(20 - agreeing));
    let parameter = |agreeing| {
        let model = "units x: spin[2]\nconnect w = full(x)\nenergy = -coupling(w)";
        let rule = "exact(weight_decay = 0, optimizer = sgd, rate = 0.5, epochs = 300)";
        Sandbox::new(format!("{model}\nlearn {rule} on {}", rows(agreeing))).steps("train", "")[0]["parameters"][0]
            .take()
    };
    let found = parameter(16);
    assert!((number(&found["value"]) - 0.6f64.atanh()).abs() < 1e-5, "{found}");
    assert!((number(&found["stderr"]) - 1.0 / (20.0f64 * 0.64).sqrt()).abs() < 1e-5, "{found}");
}

#[test]
fn a_parameter_that_the_rows_do_not_fix_has_no_error() {
    for (model, rows) in [
        ("units v: spin\nunits h: hidden spin\nconnect w = bipartite(v, h)\nenergy = -coupling(w)", "[[1], [-1]]"),
        (SPINS, "[[1, 1, 1], [-1, -1, 1], [1, 1, -1], [-1, -1, -1]]"),
        (SPINS, "[[?, 1, 1], [?, -1, 1], [?, 1, -1], [?, -1, -1], [?, 1, 1]]"),
    ] {
        let parameters =
            &Sandbox::new(format!("{model}\nlearn exact on {rows}")).steps("train", "--quiet")[0]["parameters"];
        assert!(parameters[0]["value"].is_number() && parameters[0]["stderr"].is_null(), "{parameters}");
    }
}

#[test]
fn a_unit_that_no_row_gives_is_named() {
    let output = Sandbox::new(format!("{SPINS}learn pcd on [[?, ?, 1], [1, ?, 1]]")).run("check spec.ebm");
    assert!(output.err.contains("no row gives the value of `x[1]`"), "{}", output.err);
}

#[test]
fn a_planted_model_is_recovered_from_rows_with_unknown_cells() {
    let (model, planted) = ("units x: spin[4]\nconnect w = lattice(x)\n", [0.6, -0.5, 0.0, 0.3]);
    let source =
        format!("{model}energy = -coupling(w, weights = {planted:?})\nsimulate s = gibbs(chains = 3000, sweeps = 40)");
    let rows = "erase(load(\"drawn/s/states.npy\"), 0.25)";
    let steps = format!(
        "learn exact(epochs = 40, rate = linear(0.1, 0), batch = 1000) on {rows}\nlearn pcd(epochs = 30) on {rows}"
    );
    let sandbox = Sandbox::new(format!("{model}energy = -coupling(w)\n{steps}")).with("source.ebm", source);
    sandbox.run("simulate source.ebm --out drawn").text();
    let parameters = &sandbox.steps("train", "--out out")[0]["parameters"];
    let (exact, errors, sampled) =
        (figures(parameters, "value"), figures(parameters, "stderr"), &sandbox.weights()["w"].1);
    for (edge, planted) in planted.into_iter().enumerate() {
        // Only half of the rows give both ends of an edge.
        assert!(errors[edge] > 1.2 / 3000f64.sqrt() && errors[edge] < 0.04, "{errors:?}");
        assert!((exact[edge] - planted).abs() < 4.0 * errors[edge], "{exact:?}");
        assert!((f64::from(sampled[edge]) - planted).abs() < 4.0 * errors[edge], "{sampled:?}");
    }
}

#[test]
fn moments_compare_a_model_with_rows() {
    let moments = |weights: &str| {
        let model = format!("units x: spin[4]\nconnect w = lattice(x)\nenergy = -coupling(w, weights = {weights})\n");
        let source = "units x: spin[4]\nconnect w = lattice(x)\nenergy = -coupling(w, weights = [0.8, 0, 0, 0])
                      simulate s = gibbs(chains = 20000, sweeps = 20)";
        let sandbox =
            Sandbox::new(model + "evaluate moments on load(\"drawn/s/states.npy\")").with("source.ebm", source);
        sandbox.run("simulate source.ebm --out drawn").text();
        let step = &sandbox.steps("train", "--out out")[0];
        assert!(sandbox.path("out/moments/moments.svg").exists() && step["mixed"] == true);
        [number(&step["pearson"]), number(&step["slope"])]
    };
    // Each correlation has an error of 0.007 on either side, against the one of tanh 0.8 that is not 0.
    for (weights, expected) in [
        ("[0.8, 0, 0, 0]", [1.0, 1.0]),
        ("[-0.4, 0, 0, 0]", [-1.0, -0.4f64.tanh() / 0.8f64.tanh()]),
        ("[0, 0, 0.8, 0]", [-0.2, 0.0]),
    ] {
        let found = moments(weights);
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.06), "{weights}: {found:?}");
    }
}

/// Each edge has k [[1, -1], [-1, 1]], of norm 2k, and terms of one unit, which the gauge removes.
#[test]
fn couplings_are_norms_in_the_zero_sum_gauge_less_the_average_product() {
    let term = |i: usize, j: usize, k: f64| {
        format!(
            "{} * (x[{i}] == x[{j}]) + 7 * (x[{i}] == 0) * (x[{j}] == 0) + 7 * (x[{i}] == 0) * (x[{j}] == 1)",
            2.0 * k
        )
    };
    let terms = [term(0, 1, 0.5), term(0, 2, 1.0), term(1, 2, -3.0)].join(" + ");
    let sandbox = Sandbox::new(format!("units x: categorical(2)[3]\nenergy = {terms}\nevaluate couplings"));
    let strongest = &sandbox.steps("train", "--out out")[0]["strongest"];
    // The norms are 1, 2 and 6, so the units' means are 1.5, 3.5 and 4, and the mean of all is 3.
    let expected = [6.0 - 3.5 * 4.0 / 3.0, 2.0 - 1.5 * 4.0 / 3.0, 1.0 - 1.5 * 3.5 / 3.0];
    assert!(figures(strongest, "score").iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{strongest}");
    assert!(sandbox.bytes("out/couplings/pairs.csv").starts_with(b"i,j,score\n1,2,1.333"));
}

#[test]
fn the_pseudolikelihood_refuses_what_it_cannot_condition_on() {
    let hidden =
        "units v: spin[2]\nunits h: hidden spin\nconnect w = bipartite(v, h)\nlearn pseudolikelihood on [1, 1]";
    Sandbox::new(hidden).run("check spec.ebm").assert_refused("`h` is hidden");
    Sandbox::new(format!("{SPINS}learn pseudolikelihood on [1, ?, 1]")).run("check spec.ebm").assert_refused("unknown");
}
