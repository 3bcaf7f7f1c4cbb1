//! Huge numbers beside small ones: constants, penalties, forbidden choices and exponentials.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, number};

/// The best energy, whether it is proved, and the best state.
fn minimum(spec: &str) -> (f64, bool, Vec<i8>) {
    let sandbox = Sandbox::new(format!("{spec}\nsimulate minimize"));
    let step = sandbox.simulate("--out out");
    (number(&step["energy"]["best"]), step["proved"] == true, sandbox.array("out/minimize/best.npy").1)
}

fn exact(spec: &str, flags: &str) -> Value {
    Sandbox::new(spec).run(&format!("exact spec.ebm --json {flags}")).json()
}

#[track_caller]
fn assert_within_errors(estimate: &Value, expected: f64) {
    let allowed = 6.0 * number(&estimate["stderr"]) + 1e-9;
    assert!((number(&estimate["mean"]) - expected).abs() <= allowed, "{estimate} for {expected}");
}

#[test]
fn a_constant_changes_no_answer() {
    const KNAPSACK: &str =
        "units x: binary[4]\nconstraint fits = dot([5, 4, 6, 3], x) <= 10\nenergy = -dot([10, 40, 30, 50], x)";
    const PAIRS: &str = "units x: binary[4]\nconnect c = full(x)\nenergy = coupling(c, weights = 0.3) - bias(x, values = [0.1, 0.7, 0.2, 0.8])";
    for model in [KNAPSACK, PAIRS] {
        let plain = exact(model, "--temperature 9");
        for constant in [1e14, -1e17, 1e100] {
            let spec = format!("{model} + {constant:e}");
            let (energy, is_proved, state) = minimum(&spec);
            assert_eq!(
                (energy, is_proved, state),
                (constant + number(&plain["ground_energy"]), true, vec![0, 1, 0, 1])
            );
            let shifted = exact(&spec, "--temperature 9");
            assert_eq!((&shifted["degeneracy"], &shifted["ground_state"]), (&json!(1), &plain["ground_state"]));
            let probability = |exact: &Value| number(&exact["states"][3]["probability"]);
            assert!((probability(&shifted) / probability(&plain) - 1.0).abs() < 1e-12, "{spec}");
        }
    }
}

#[test]
fn a_constant_that_cancels_a_huge_cost_hides_no_small_one() {
    let rest = "units x: spin[2]\nconstraint c = x[0] + x[1] <= 1\nenergy = 2.8 * x[0] - 0.5 * x[0] * x[1]";
    let spec = format!("{rest} + 1e18 * x[1] + 1e18");
    let solved = exact(&spec, "");
    assert_eq!((&solved["degeneracy"], &solved["ground_state"]), (&json!(1), &json!([-1, -1])));
    assert!((number(&solved["log_z"]) - f64::ln(2.0 * f64::cosh(3.3))).abs() < 1e-12);
    assert_eq!(minimum(&spec).2, [-1, -1]);
}

#[test]
fn a_constant_changes_no_sample() {
    let run = |constant: &str| {
        let model = format!("units s: spin[6]\nconnect c = full(s)\nenergy = {constant} - coupling(c, weights = 0.25)");
        Sandbox::new(model + "\nsimulate tempering(from = 4, to = 1, replicas = 4, sweeps = 200, chains = 8)")
            .simulate("")
    };
    let (plain, shifted) = (run("0"), run("1e17"));
    for key in ["swap_rates", "heat_capacity", "magnetization"] {
        assert!(!plain[key].is_null() && shifted[key] == plain[key], "{key}");
    }
    assert_eq!(number(&shifted["energy"]["mean"]), 1e17);
}

#[test]
fn huge_clauses_do_not_hide_light_ones() {
    let solve = |clauses: &str| {
        let step = Sandbox::new("").with("f.wcnf", clauses).run("solve f.wcnf --json").json()["steps"][0].take();
        (number(&step["energy"]["best"]), step["proved"] == true)
    };
    assert_eq!(solve("100000000000000 -1 2 0\n100000000000000 1 -2 0\n4 2 0\n"), (0.0, true));
    assert_eq!(solve("100000000000000000 1 2 0\n100000000000000000 2 3 0\n5 -2 0\n1 -1 0\n1 -3 0\n"), (2.0, true));
}

#[test]
fn a_square_keeps_its_digits_at_any_scale() {
    for scale in ["", "e-2", "e-9"] {
        let [a, b, c, d, total] =
            [300000001, 300000002, 300000004, 300000008, 600000006].map(|n| format!("{n}{scale}"));
        let spec = format!("units x: binary[4]\nmeasure gap = dot([{a}, {b}, {c}, {d}], x) - {total}\nenergy = gap^2");
        assert_eq!(minimum(&spec).2, [0, 1, 1, 0], "{spec}");
        if scale.is_empty() {
            assert_eq!((minimum(&spec).0, minimum(&spec).1), (0.0, true));
            assert_eq!(exact(&spec, "")["degeneracy"], 1);
        }
    }
}

#[test]
fn a_comparison_allows_only_rounding() {
    let feasible = |condition: &str| {
        exact(&format!("units x: binary[2]\nconstraint c = {condition}\nenergy = -sum(x)"), "")["feasible_states"]
            .take()
    };
    let cases = [
        ("dot([30000000.02, 20000000.02], x) <= 50000000", 3),
        ("dot([0.1, 0.2], x) <= 0.3", 4),
        ("dot([0.1, 0.2], x) < 0.3", 3),
        ("dot([0.1, 0.2], x) == 100.3 - 100", 1),
        ("dot([1 / 3, 2 / 3], x) >= 1", 1),
        ("dot([0.5, 0.500000000001], x) <= 1", 3),
        ("1e12 + dot([0.5, 0.25], x) <= 1e12 + 0.5", 3),
        ("0.7 * x[0] <= 0.69 + 1e15 * x[1]", 3),
        ("(dot([30000000.01, 30000000.02], x) - 30000000)^2 <= 0.0001", 1),
        ("exp(90 * x[0] + x[1]) <= 2", 1),
        ("dot([9007199254740991, 2], x) <= 9007199254740991", 3),
        ("dot([1e-60, 2e-60], x) <= 2.5e-60", 3),
        ("dot([1e60, 2e60], x) / 3 <= 0.8e60", 3),
    ];
    for (condition, states) in cases {
        assert_eq!(feasible(condition), states, "{condition}");
    }
    let budget = "units x: binary[2]\nconstraint c = dot([30000000.02, 20000000.02], x) <= 50000000\nenergy = -sum(x)";
    assert_eq!((minimum(budget).0, minimum(budget).1), (-1.0, true));
}

/// One round trip costs 1 a road, and the other open roads cost from 2 to 99.
#[test]
fn closed_roads_do_not_hide_the_open_ones() {
    for closed in ["9223372036854775807", "1e9", "1e15 * (1 + (i * j) % 7 / 3)"] {
        let next = "((j - i) % 24 == 7)";
        let open = format!("(1 - {next}) * ((i * i + 3 * j) % 3 == 0)");
        let cell = format!("{next} + {open} * (2 + (5 * i + j * j) % 98) + (1 - {next} - {open}) * ({closed})");
        let table = format!("data d = [[{cell} for j in range(24)] for i in range(24)]\nunits c: permutation[24]");
        let tour = "sum(d[c[i], c[(i + 1) % 24]] for i in range(24))";
        // The second is not seen to be a tour, and is left to the searches that take any model.
        for energy in [tour.into(), format!("{tour} + (c[0] != 0)")] {
            let step = Sandbox::new(format!("{table}\nenergy = {energy}\nsimulate minimize(target = 24)")).simulate("");
            assert_eq!(step["energy"]["best"], 24.0, "{closed}: {energy}");
        }
    }
}

#[test]
fn a_huge_penalty_does_not_hide_the_objective() {
    // Each row's cheapest cell costs 1.
    let objective =
        "units x: binary[12, 6]\nenergy = sum((1 + (i + 5 * j) % 6) * x[i, j] for i in range(12) for j in range(6))";
    for penalty in ["1e9", "1e18"] {
        let spec = format!("{objective} + {penalty} * sum((sum(x[i, :]) - 1)^2 for i in range(12))");
        let step = Sandbox::new(spec + "\nsimulate minimize(target = 12)").simulate("");
        assert_eq!(step["energy"]["best"], 12.0, "{penalty}");
    }
}

#[test]
fn a_target_of_whole_numbers_is_met_exactly() {
    let model =
        "units x: binary[1]\nenergy = 1e14 - 5 * x[0]\nsimulate gibbs(temperature = 0, sweeps = 10, target = 1e14 - 6)";
    assert_ne!(Sandbox::new(model).simulate("")["stopped"], "target");
}

#[test]
fn exact_sums_past_a_huge_bond() {
    let spec = "units s: spin[40]\nconnect c = lattice(s, periodic = false)\n\
                energy = -coupling(c, weights = [1 + (i == 20) * 1e17 for i in range(39)])\nmeasure c01 = s[0] * s[1]";
    let found = exact(spec, "");
    assert_eq!(found["degeneracy"], 2);
    assert!((number(&found["measures"]["c01"]["mean"]) - 1f64.tanh()).abs() < 1e-13, "{found}");
}

#[test]
fn exact_measures_keep_their_digits_at_any_temperature() {
    let chain = "units s: spin[100]\nconnect b = lattice(s, periodic = false)\nenergy = -coupling(b, weights = 1)\nmeasure c = s[0] * s[1]";
    let star = "units s: spin[1]\nunits h: hidden spin[60]\nconnect b = bipartite(s, h)\nenergy = -coupling(b, weights = 1)\nmeasure c = s * h[7]";
    for spec in [chain, star] {
        for temperature in [1e-9, 1.0, 1e6] {
            let mean = number(&exact(spec, &format!("--temperature {temperature}"))["measures"]["c"]["mean"]);
            // The mean is a difference of probabilities, each of which is right to 1e-16.
            assert!((mean - f64::tanh(1.0 / temperature)).abs() < 1e-14, "{mean} at {temperature}");
        }
    }
}

#[test]
fn a_logarithm_of_a_sum_of_exponentials_is_sampled_for_exponents_of_any_size() {
    let forms = [
        "-ln(1 + sum(exp(b * dot(row, x)) for row in stored)) / b",
        "-ln(mean(0.5 * 2^(b * dot(row, x) - 2000) for row in stored)) / b",
    ];
    for (form, exponent) in forms.into_iter().flat_map(|form| [(form, 4), (form, 400)]) {
        let model =
            format!("param b = {exponent}\ndata stored = random_patterns(10, 12)\nunits x: spin[12]\nenergy = {form}");
        let expected = number(&exact(&model, "--temperature 2")["mean_energy"]);
        let step = Sandbox::new(model + "\nsimulate gibbs(temperature = 2, sweeps = 300, chains = 32)").simulate("");
        assert_within_errors(&step["energy"], expected);
    }
    let softplus = "units x: spin[1]\nenergy = ln(1 + exp(5000 * x))\nmeasure p = exp(5000 * x) / (1 + exp(5000 * x))";
    let found = exact(softplus, "--temperature inf");
    assert_eq!((number(&found["mean_energy"]), number(&found["measures"]["p"]["mean"])), (2500.0, 0.5));
}

#[test]
fn the_modern_hopfield_energy_recalls_its_patterns() {
    for exponent in [1, 10, 1000] {
        let spec = format!(
            "data stored = random_patterns(10, 100)\nunits x: spin[100]\n\
             energy = -ln(sum(exp({exponent} * dot(row, x)) for row in stored))\n\
             simulate hopfield(start = corrupt(stored, 0.2), patterns = stored)"
        );
        assert_eq!(
            Sandbox::new(spec).run("simulate spec.ebm").text().matches("the pattern\n").count(),
            10,
            "{exponent}"
        );
    }
}

/// The pulls of two pinned spins cancel on each of the others, which are left with a field of 0.7.
#[test]
fn fields_are_summed_in_f64_where_f32_cannot_resolve_the_temperature() {
    let model = |pull: &str| {
        format!(
            "units p: spin[2]\nunits s: spin[10]\nconnect c = bipartite(p, s)\n\
             energy = -coupling(c, weights = {pull}) - bias(p, values = [30 * {pull}, -30 * {pull}]) - bias(s, values = 0.7)\n\
             measure m = mean(s)\n"
        )
    };
    let mean = |pull: &str, step: &str| Sandbox::new(model(pull) + step).simulate("")["measures"]["m"].take();
    for pull in ["1e7", "1e18"] {
        assert_within_errors(&mean(pull, "simulate gibbs(sweeps = 100)"), 0.7f64.tanh());
    }
    assert!(number(&mean("1e7", "simulate metropolis(temperature = anneal)")["mean"]) > 0.95);
    assert!((number(&mean("1e7", "simulate mean_field")["mean"]) - 0.7f64.tanh()).abs() < 1e-5);
}

/// A pinned spin pulls on all three classes alike. The gaussian keeps the model off the kernel for formulas.
#[test]
fn a_huge_field_on_every_class_hides_no_small_one() {
    let model = "units p: spin\nunits x: categorical(3)\nunits g: gaussian\nmeasure m = x == 1\n\
                 energy = -1e12 * p - 1e9 * p * sum(x == k for k in range(3)) - 0.7 * m + 0.1 * g\n";
    let mean = |step: &str| Sandbox::new(format!("{model}{step}")).simulate("")["measures"]["m"].take();
    let expected = 1.0 / (1.0 + 2.0 * f64::exp(-0.7));
    assert_within_errors(&mean("simulate gibbs(sweeps = 100)"), expected);
    assert!((number(&mean("simulate mean_field")["mean"]) - expected).abs() < 1e-5);
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_permutation_needs_memory_only_for_its_terms() {
    let spec = "units c: permutation[5000]\nenergy = sum(abs(c[i] - c[(i + 1) % 5000]) for i in range(5000))\nsimulate minimize(sweeps = 1)";
    let summary = Sandbox::new(spec).run_after("ulimit -d 500000", "simulate spec.ebm --json --threads 1").json();
    assert_eq!(summary["steps"][0]["feasible"], true);
}
