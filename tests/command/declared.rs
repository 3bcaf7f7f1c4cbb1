//! The `weight` statement, crossed with the rules and the commands.

use serde_json::Value;

use crate::sandbox::{Sandbox, in_turn, number};

const ROWS: &str = "[[1, 1, 0, 0], [0, 1, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0], [1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]]";
const MODEL: &str = "units x: binary[4]\nweight a\nweight b[2]
    energy = -a * sum(x[i] * x[i + 1] for i in range(3)) - b[0] * x[0] - b[1] * abs(sum(x) - 1) + 0.3 * x[3]";

/// The last weights of a schedule average about 350 gradients, each from as many chains as there are rows. Three weights
/// then lose χ²₃ / (2 x 350) nats over all 7 rows, and χ²₃ passes 25 about once in 70,000 tries.
const SAMPLING_LOSS: f64 = 25.0 / (2.0 * 350.0 * 7.0);

fn mean_likelihood(model: &str, rule: &str, rows: &str) -> f64 {
    let spec = format!("data rows = {rows}\n{model}\nlearn {rule} on rows\nevaluate likelihood on rows");
    number(&Sandbox::new(spec).steps("train", "")[1]["mean"])
}

#[test]
fn every_rule_reaches_the_greatest_likelihood() {
    let constrained = format!("{MODEL}\nconstraint few = sum(x) <= 2");
    let with_inputs =
        format!("{} - a * u * x[2]", MODEL.replace("units x: binary[4]", "units u: input spin\nunits x: binary[4]"));
    let ranked = "units p: permutation[3]\nweight a\nenergy = a * sum(abs(p[i] - i) for i in range(3))";
    for (model, rows) in [
        (MODEL, ROWS.into()),
        (&constrained, ROWS.replace("[1, 0, 0, 1]", "[1, ?, 0, ?]")),
        (&with_inputs, ROWS.replace("[1,", "[1, 1,").replace("[0,", "[-1, 0,")),
        (ranked, "[[0, 1, 2], [0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 0, 1]]".into()),
    ] {
        let best = mean_likelihood(model, "fit", &rows);
        for rule in [
            "exact(weight_decay = 0)",
            "pcd(weight_decay = 0, epochs = 1500)",
            "cd(weight_decay = 0, k = 20, epochs = 1500)",
        ] {
            let found = mean_likelihood(model, rule, &rows);
            assert!((best - SAMPLING_LOSS..best + 1e-6).contains(&found), "{rule}: {found} for {best}\n{model}");
        }
    }
}

/// The one weight sets how often the three spins agree, which in the rows is three times in four.
#[test]
fn a_tied_weight_of_hidden_units_is_learned() {
    let model = "units v: spin[3]\nunits h: hidden spin\nweight w\nenergy = -w * h * sum(v)";
    let rows = "[[1, 1, 1], [1, 1, 1], [1, 1, 1], [-1, -1, -1], [-1, -1, -1], [-1, -1, -1], [1, -1, 1], [-1, -1, 1]]";
    let best = 0.75 * (0.75f64 / 2.0).ln() + 0.25 * (0.25f64 / 6.0).ln();
    for rule in ["exact", "pcd(epochs = 1500)", "fit"] {
        let found = mean_likelihood(model, rule, rows);
        assert!((best - SAMPLING_LOSS..best + 1e-6).contains(&found), "{rule}: {found} for {best}");
    }
}

#[test]
fn a_tied_coupling_is_learned_as_the_built_in_one_is() {
    let rows = "[[1, 1], [1, 1], [1, -1], [-1, -1], [-1, -1], [-1, 1], [1, 1]]";
    let pair = "units s: spin[2]\nconnect c = full(s)";
    for rule in ["fit", "pseudolikelihood(l2 = 0.1)"] {
        let built_in = mean_likelihood(&format!("{pair}\nenergy = -coupling(c)"), rule, rows);
        let tied = mean_likelihood(&format!("{pair}\nweight J\nenergy = -coupling(c, weights = J)"), rule, rows);
        assert!((tied - built_in).abs() < 1e-5 && tied > -(4f64.ln()) + 0.05, "{rule}: {tied} for {built_in}");
    }
}

#[test]
fn a_row_of_weight_two_counts_as_two_rows() {
    let fit = |rows: &str| {
        let table = "p,q,r,s,n\n1,1,0,0,2\n0,1,1,0,2\n1,0,0,1,1\n0,1,0,0,1\n1,0,1,0,1\n0,0,0,0,1\n1,1,1,1,0";
        Sandbox::new(format!("{MODEL}\nlearn fit on {rows}")).with("t.csv", table).steps("train", "")[0].take()
    };
    let repeated = fit(&ROWS.replace("]]", "], [0, 1, 1, 0]]"));
    let weighted = fit("load(\"t.csv\", weights = \"n\")");
    assert_eq!((&weighted["weights"], &weighted["bic"]), (&repeated["weights"], &repeated["bic"]));
}

#[test]
fn a_row_that_breaks_a_constraint_is_named() {
    for step in ["learn fit", "learn exact", "learn pcd", "learn pseudolikelihood", "evaluate likelihood"] {
        let spec = format!("{MODEL}\nconstraint apart = x[1] + x[2] <= 1\n{step} on {ROWS}");
        let output = Sandbox::new(&spec).run("train spec.ebm");
        assert!(output.err.contains("`apart`"), "{}", output.err);
        output.assert_refused("row 2");
        if step != "learn pseudolikelihood" {
            Sandbox::new(spec.replace("[0, 1, 1, 0]", "[?, 1, 1, 0]")).run("train spec.ebm").assert_refused("row 2");
        }
    }
}

#[test]
fn learned_weights_are_saved_by_name_and_serve_every_command() {
    let spec = format!(
        "{MODEL}\nmeasure twice = 2 * a\nlearn fit on {ROWS}\nevaluate likelihood on {ROWS}\nsimulate minimize"
    );
    let sandbox = Sandbox::new(spec);
    let steps = sandbox.steps("simulate", "--out out");
    let saved = sandbox.weights();
    let [a, b] = [&saved["a"], &saved["b"]];
    assert_eq!((&a.0[..], &b.0[..]), (&[][..], &[2][..]));
    assert_eq!(number(&steps[0]["weights"]["b"]["value"][1]), f64::from(b.1[1]));
    assert_eq!(number(&steps[2]["measures"]["twice"]["best"]), 2.0 * f64::from(a.1[0]));

    let loaded = "--weights out";
    assert_eq!(sandbox.steps("simulate", loaded)[0]["mean"], steps[1]["mean"]);
    let energies = sandbox.energies(loaded);
    let [a, b0, b1] = [a.1[0], b.1[0], b.1[1]].map(f64::from);
    assert!((energies[15] - (0.3 - 3.0 * a - b0 - 3.0 * b1)).abs() < 1e-12);
    assert!((number(&steps[2]["energy"]["best"]) - energies.into_iter().fold(0.0, f64::min)).abs() < 1e-12);

    let resized = sandbox.with("spec.ebm", MODEL.replace("b[2]", "b[3]"));
    resized.run(&format!("simulate spec.ebm {loaded}")).assert_refused("`b`");
}

#[test]
fn a_start_is_the_energy_until_something_is_learned() {
    let energies = |spec: &str| Sandbox::new(format!("units x: categorical(2)[2]\n{spec}")).energies("");
    assert_eq!(energies("weight A[2, 2] = [[1, 2], [3, 4]]\nenergy = A[x[0], x[1]]"), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(energies("weight weight = 2\nweight a\nenergy = weight * x[0] + a * x[1]"), [0.0, 0.0, 2.0, 2.0]);
}

#[test]
fn the_report_draws_lists_and_filters() {
    let spec = "units v: binary[3, 3]\nunits h: hidden binary[2, 2, 2]\nweight W[2, 2, 2]\nweight V[10]
        energy = -V[sum(v)] - sum(
          W[f, a, b] * h[f, i, j] * v[i + a, j + b]
          for f in range(2) for i in range(2) for j in range(2) for a in range(2) for b in range(2)
        )
        learn pcd(epochs = 20) on bars_and_stripes(3)";
    let sandbox = Sandbox::new(spec);
    let step: Value = sandbox.steps("train", "--out out")[0].take();
    assert!(sandbox.path("out/pcd/weight-1.png").exists() && sandbox.path("out/pcd/weight-2.svg").exists());
    // Filters that started alike would stay alike.
    assert_ne!(step["weights"]["W"]["value"][0], step["weights"]["W"]["value"][1]);
    let log_z = |file: &str| sandbox.run(&format!("exact spec.ebm --json --weights out/{file}")).json()["log_z"].take();
    assert_eq!(log_z("pcd/checkpoint.safetensors"), log_z("weights.safetensors"));
}

#[test]
fn a_weight_that_the_energy_leaves_out_changes_nothing() {
    let pair = "units s: spin[2]\nconnect c = full(s)";
    let rows = "[[1, 1], [1, 1], [1, -1], [-1, -1], [-1, -1], [-1, 1], [1, 1]]";
    for rule in ["fit", "exact(weight_decay = 0)", "pseudolikelihood"] {
        let with_weight = mean_likelihood(&format!("{pair}\nweight a[3] = 2\nmeasure m = a[0] * s[0]"), rule, rows);
        assert!((with_weight - mean_likelihood(pair, rule, rows)).abs() < 1e-5, "{rule}");
    }
}

#[test]
fn a_checkpoint_of_built_in_terms_serves_a_spec_that_adds_formulas() {
    let model = "units x: binary[4]\nconnect c = full(x)\nenergy = -coupling(c) - bias(x)";
    let sandbox = Sandbox::new(format!("{model}\nlearn pcd(epochs = 20) on {ROWS}"));
    sandbox.run("train spec.ebm --out out").text();
    let sandbox = sandbox.with("spec.ebm", format!("{model} + product(x)"));
    let from_checkpoint = sandbox.energies("--weights out/pcd/checkpoint.safetensors");
    assert_eq!(from_checkpoint, sandbox.energies("--weights out/weights.safetensors"));
}

/// A fixed bias shifts the learned one and nothing else, so the two specs take the same steps.
#[test]
fn a_fixed_bias_is_learned_beside_as_a_stated_one_would_be() {
    let visible = "units x: binary[4]\nconnect J = full(x)\nenergy = -coupling(J)";
    let potts = "units x: categorical(2)[4]\nconnect J = full(x)\nenergy = -coupling(J)";
    let rbm = "units x: binary[4]\nunits h: hidden spin[2]\nconnect J = bipartite(x, h)
        energy = -coupling(J, weights = normal(0, 0.5)) - bias(h)";
    for (model, values, formula, rules) in [
        (visible, "[1, 0, 0, -2]", "x[0] + 2 * x[3]", ["pseudolikelihood(l2 = 0)", "exact(epochs = 20)"]),
        (potts, "[0, 1, 0, 0, 0, 0, 0, 0]", "(x[0] == 1)", ["pseudolikelihood(l2 = 0)", "pcd(epochs = 20)"]),
        (rbm, "[1, 0, 0, -2]", "x[0] + 2 * x[3]", ["pcd(epochs = 20)", "fit(validate = rows)"]),
    ] {
        for rule in in_turn(&rules, 0) {
            let rows = ROWS.replace("[0, 0, 0, 0]", "[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1]");
            let stated = mean_likelihood(&format!("{model} - bias(x, values = {values})"), rule, &rows);
            let fixed = mean_likelihood(&format!("{model} - bias(x, values = 0) - {formula}"), rule, &rows);
            assert!((fixed - stated).abs() < 1e-4, "{rule}: {fixed} for {stated}\n{model}");
        }
    }
}

#[test]
fn a_fixed_bias_is_not_saved_with_the_learned_ones() {
    let model = "units x: binary[4]\nunits h: hidden binary[2]\nconnect J = bipartite(x, h)
        energy = -coupling(J) - bias(x)";
    let with_biases = format!("{model} + 0.3 * x[0] + 0.7 * h[1]");
    let evaluate = format!("evaluate likelihood on {ROWS}");
    let sandbox = Sandbox::new(format!("{with_biases}\nlearn pcd on {ROWS}\n{evaluate}"));
    let trained = sandbox.steps("train", "--out out");
    assert!(sandbox.weights().get("h.bias").is_none_or(|(_, values)| values == &[0.0; 2]));
    let sandbox = sandbox.with("spec.ebm", format!("{with_biases}\n{evaluate}"));
    assert_eq!(sandbox.steps("train", "--weights out/weights.safetensors")[0]["mean"], trained[1]["mean"]);
    let sandbox = sandbox.with("spec.ebm", format!("{model} + 2 * x[1]"));
    let from_checkpoint = sandbox.energies("--weights out/pcd/checkpoint.safetensors");
    assert_eq!(from_checkpoint, sandbox.energies("--weights out/weights.safetensors"));
}
