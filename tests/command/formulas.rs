//! The language of formulas, against values that are worked out by hand or given by the built-in terms.

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Sandbox, number, run_in};

pub fn exact(spec: &str) -> Value {
    Sandbox::new(spec).run("exact spec.ebm --json").json()
}

/// Both are sums of the same few thousand terms in f64, in different orders.
pub fn assert_close(actual: &Value, expected: f64) {
    assert!((number(actual) - expected).abs() <= 1e-11 * (1.0 + expected.abs()), "{actual} is not {expected}");
}

#[test]
fn expressions_have_the_values_that_python_gives_them() {
    let cases = [
        ("-1 % 5", 4.0),
        ("7 % -2", -1.0),
        ("2 * 7 % 4 + 1", 3.0),
        ("1 < 2 <= 2 != 3", 1.0),
        ("3 > 2 > 2", 0.0),
        ("0.1 + 0.2 == 0.3", 1.0),
        ("1e12 + 1 == 1e12", 0.0),
        ("not 1 == 2 and 0 or 1", 1.0),
        ("not (1 or 0) or not not 0", 0.0),
        ("abs(-2) + floor(-0.5) + min(3, 4) + max(list) + cos(pi) + sin(0)", 10.0),
        ("sum(i * j for i in range(4) if i != 2 for j in range(i, 4))", 15.0),
        ("mean(list) + product(i for i in list) + sum(i for i in range(3, 1))", 46.0),
        ("sum(list[i - 1] for i in range(3) if i > 0 and list[i - 1] > 1)", 5.0),
        ("dot(d[1, :], list) + sum(d[:, 2]) + d[0, \"b\"]", 76.0),
        ("sum(a * c for a, b, c in d) + sum(size(row) * row[0] for row in d)", 42.0),
        ("sum(sum(k for k in row) for row in [[1], [2, 3]]) + nested[1][0] + nested[0, 1]", 16.0),
        ("sum(range(7, 0, -3)) + sum(range(1, 6, 2))", 21.0),
        ("sum(10 * i + j for i, j in full(x)) + size(x)", 18.0),
    ];
    let measures: String =
        cases.iter().zip(0..).map(|((text, _), index)| format!("measure m{index} = {text}\n")).collect();
    let head = "param list = [2, 3, 7]\nparam nested = [[i + 3 * j + 3 for i in range(2)] for j in range(2)]\n";
    let spec = format!("{head}data d = load(\"d.csv\")\nunits x: spin[3]\nenergy = 0\n{measures}");
    let results = Sandbox::new(spec).with("d.csv", "a,b,c\n1,2,3\n4,5,6\n").run("exact spec.ebm --json").json();
    for (index, (text, expected)) in cases.into_iter().enumerate() {
        assert!(
            (number(&results["measures"][format!("m{index}")]["mean"]) - expected).abs() < 1e-12,
            "{text}: {}",
            results["measures"][format!("m{index}")]
        );
    }
}

#[test]
fn no_new_word_is_reserved() {
    let spec =
        "param for = 2\nparam not = 3\nparam sum = not - 1\nparam in = [for, not * sum]\nparam if = 1\nparam pi = 3
        param measure = 1\nparam constraint = 1\nunits and: binary[for]
        energy = -bias(and, values = in) - sum(and) * sum + (\n measure - constraint) + if * pi";
    assert_eq!(exact(spec)["ground_energy"], -9.0);
}

#[test]
fn formulas_equal_the_built_in_terms_and_run_on_their_kernels() {
    let pairs = [
        (
            "spin[4, 4]",
            "-coupling(c, weights = 1)",
            "-sum(x[i, j] * (x[(i + 1) % 4, j] + x[i, (j - 1) % 4]) for i in range(4) for j in range(4))",
        ),
        ("binary[3, 3]", "-cut(c) + bias(x, values = 0.5)", "sum(x) / 2 - sum(x[i] != x[j] for i, j in c)"),
        (
            "categorical(3)[3, 3]",
            "-coupling(c, weights = [[1, 0, 0], [0, 1, 0], [0, 0, 1]])",
            "-sum(x[i] == x[j] for i, j in c)",
        ),
        (
            "spin[3, 3]",
            "coupling(c, weights = [i - j for i, j in c])",
            "coupling(c, weights = 2) + sum((i - j - 2) * x[i] * x[j] for i, j in c)",
        ),
    ];
    for (units, built_in, formula) in pairs {
        let [built_in, formula] = [built_in, formula].map(|energy| {
            Sandbox::new(format!(
                "units x: {units}\nconnect c = lattice(x)\nmeasure edges = sum(1 for i, j in c)\nenergy = {energy}"
            ))
        });
        let [expected, actual] = [&built_in, &formula].map(|spec| spec.run("exact spec.ebm --json").json());
        assert_close(&actual["log_z"], number(&expected["log_z"]));
        let [expected, actual] =
            [&built_in, &formula].map(|spec| spec.steps("explain", "--engine sparse")[0]["layout"].take());
        assert_eq!(actual, expected);
    }
}

#[test]
fn a_formula_joins_two_layers_on_either_engine() {
    let spec = "units v: binary[3]\nunits h: hidden spin[2]\nconnect c = bipartite(v, h)\nparam w = [[1, -1], [0.5, 2], [0, 1]]\nenergy = ";
    let expected = exact(&format!("{spec}-coupling(c, weights = w)"));
    let sandbox = Sandbox::new(format!("{spec}-sum(w[i, j] * v[i] * h[j] for i, j in c)"));
    assert_close(&sandbox.run("exact spec.ebm --json").json()["log_z"], number(&expected["log_z"]));
    assert_eq!(sandbox.run("verify spec.ebm --json").json()["passed"], true);
}

/// A draw that was made after multiplying out would give the two bonds of a site different weights.
#[test]
fn a_distribution_is_drawn_once_in_each_turn() {
    let spec = "units x: binary[40]\nenergy = sum(normal(0, 1) * (x[2 * i] + x[2 * i + 1]) for i in range(20))";
    let means = exact(spec)["marginals"].take();
    assert!((0..20).all(|pair| (number(&means[2 * pair]) - number(&means[2 * pair + 1])).abs() < 1e-12));
    assert!((1..20).all(|pair| means[2 * pair] != means[0]));
}

#[test]
fn explain_gives_the_energy_as_written_and_each_kind() {
    let terms =
        ["sum(s[i] * s[i + 1] for i in range(19))", "s[0] * s[1] * s[2]", "dot(a, s)^2", "max(sum(s), dot(a, s))"];
    let sandbox = Sandbox::new(format!(
        "param a = [i + 1 for i in range(20)]\nunits s: spin[20]\nenergy = ({} # note\n)",
        terms.join(" +\n ")
    ));
    let explained = sandbox.run("explain spec.ebm --json").json();
    assert_eq!(explained["formula"], format!("E = ({})", terms.join(" + ")));
    for (index, (kind, per_update)) in
        [("pairs", 1.9), ("factors", 0.15), ("functions_of_sums", 1.0), ("general", 3.0)].into_iter().enumerate()
    {
        let term = &explained["terms"][index];
        assert_eq!((&term["text"], &term["kinds"][0]["kind"]), (&json!(terms[index]), &json!(kind)));
        assert_close(&term["kinds"][0]["per_update"], per_update);
    }
    assert!(sandbox.run("explain spec.ebm").text().contains("functions of sums: 1 sum"));
}

#[test]
fn export_multiplies_a_square_out() {
    let sandbox = Sandbox::new("units s: spin[20]\nenergy = (sum((i + 1) * s[i] for i in range(20)) - 3)^2");
    let exported = sandbox.run("export spec.ebm --format coo --vartype spin").out;
    assert!(
        exported.contains("\n18 19 760\n") && exported.contains("\n4 4 -30\n") && exported.contains("constant 2879"),
        "{exported}"
    );
    let large = Sandbox::new("units s: spin[1e6]\nenergy = sum(s)^2");
    large.run("export spec.ebm --format coo").assert_refused("multiplied out, this has 5e11 terms");
}

/// (1 + 2c) x²/2 - b x has the mean b / (1 + 2c), and ln Z = b² / (2 + 4c) + ln(2π / (1 + 2c)) / 2.
#[test]
fn a_written_square_adds_to_that_of_a_gaussian() {
    let sandbox = Sandbox::new("units g: gaussian\nenergy = g^2 - 3 * g\nsimulate gibbs\nsimulate mean_field");
    let solved = sandbox.run("exact spec.ebm --json");
    assert!(solved.err.contains("adds to the x²/2"));
    let solved: Value = serde_json::from_str(&solved.out).unwrap();
    assert_close(&solved["log_z"], 1.5 + (std::f64::consts::TAU / 3.0).ln() / 2.0);
    assert_close(&solved["marginals"][0], 1.0);
    assert_eq!(sandbox.run("verify spec.ebm").status, Some(0));
}

#[test]
fn a_dense_memory_recalls_twice_as_many_patterns_as_it_has_units() {
    let recalled = |flags: &str| {
        let step = run_in(ROOT, &format!("simulate specs/dense-memory.ebm --json {flags}")).json()["steps"][0].take();
        step["recall"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|chain| chain["outcome"] == "pattern" && chain["nearest"] == chain["cue"])
            .count()
    };
    assert!(recalled("") >= 198 && recalled("--set power=2") == 0);
}

#[test]
fn formulas_add_to_weights_from_a_file() {
    let model = "units x: binary[2]\nconnect c = full(x)\n";
    let sandbox = Sandbox::new(format!("{model}learn exact(epochs = 30) on [[1, 1], [0, 0], [1, 0]]"));
    sandbox.run("train spec.ebm --out out").text();
    let ground = |more: &str| {
        std::fs::write(sandbox.path("more.ebm"), format!("{model}energy = -coupling(c) - bias(x){more}")).unwrap();
        let states = sandbox.run("exact more.ebm --weights out/weights.safetensors --json").json()["states"].take();
        number(&states.as_array().unwrap().last().unwrap()["energy"])
    };
    assert_close(&json!(ground(" + 2 * x[0] * x[1] + x[0]")), ground("") + 3.0);
    assert_close(&json!(ground("\nconstraint some = sum(x) >= 1")), ground(""));
}

#[test]
fn an_energy_that_is_not_finite_stops_the_run_unless_it_is_infeasible() {
    let spec = "units x: binary[9]\nenergy = 1 / sum(x)\n";
    for command in ["simulate", "exact", "verify"] {
        let output = Sandbox::new(spec).run(&format!("{command} spec.ebm"));
        assert!(
            output.status == Some(1) && output.err.contains("not finite in the state x = [0, 0, 0, 0, 0, 0, 0, 0, 0]"),
            "{command}"
        );
    }
    let fenced = Sandbox::new(format!("{spec}constraint some = sum(x) > 0"));
    assert_close(&fenced.simulate("")["energy"]["best"], 1.0 / 9.0);
}

#[test]
fn what_is_too_large_is_refused_with_its_size() {
    for (energy, size) in [
        ("sum(x[0] for i in range(1e12))", "1e12 turns"),
        ("sum(0 for i in range(1e6) for j in range(1e6))", "1e12 turns"),
        ("sum(sum(0 for j in range(i)) for i in range(1e7))", "e13 turns"),
    ] {
        Sandbox::new(format!("units x: spin[2]\nenergy = {energy}")).run("check spec.ebm").assert_refused(size);
    }
    // The mean is one sum that all the turns share, so this is not 10^10 terms.
    let variance = Sandbox::new("units x: binary[1e5]\nenergy = sum((x[i] - mean(x))^2 for i in range(1e5))");
    assert_eq!(variance.run("check spec.ebm").text(), "spec.ebm: ok\n");
}

/// Adding and removing tenths leaves a kept sum a little off, which must not reach a `sqrt` at 0 or a `floor` at a step.
#[test]
fn the_rounding_of_a_kept_sum_is_not_magnified() {
    let head = "param a = [0.1 * (i + 1) for i in range(8)]\nunits x: binary[8]\nenergy = 2 * sum(x) + ";
    for term in ["sqrt(dot(a, x))", "sqrt(dot(a, x)) * (1 + sum(x))", "floor(sum(x) / 3)", "floor(10 * dot(a, x))"] {
        let sandbox = Sandbox::new(format!("{head}{term}"));
        let (sampled, solved) = (sandbox.simulate("")["energy"].take(), sandbox.run("exact spec.ebm --json").json());
        // Five standard errors, estimated from 64 chains, are exceeded once in 200,000 runs.
        assert!(
            (number(&sampled["mean"]) - number(&solved["mean_energy"])).abs() < 5.0 * number(&sampled["stderr"]),
            "{term}"
        );
    }
}
