//! Conditionals, ranges in an index, `all_different` and `let`, each against the same formula written without it.

use crate::sandbox::{Sandbox, number};

#[track_caller]
fn assert_same_energies(head: &str, short: &str, long: &str) {
    let [short_energies, long_energies] =
        [short, long].map(|rest| Sandbox::new(format!("{head}\n{rest}")).energies(""));
    assert_eq!(short_energies.len(), long_energies.len(), "{short}");
    for (a, b) in short_energies.iter().zip(&long_energies) {
        assert!((a - b).abs() <= 1e-12 * b.abs().max(1.0), "{short}: {a} for {b}");
    }
}

#[test]
fn a_conditional_is_the_value_that_its_condition_chooses() {
    for (short, long) in [
        ("2 if x[0] else 3 * x[1]", "2 * x[0] + 3 * x[1] * (1 - x[0])"),
        ("1 if x[0] else 2 if x[1] else x[2]", "x[0] + (1 - x[0]) * (2 * x[1] + (1 - x[1]) * x[2])"),
        (
            "sum(x[i - 1] * x[i] if i > 0 else 5 * x[i] for i in range(4) if i != 2)",
            "5 * x[0] + x[0] * x[1] + x[2] * x[3]",
        ),
        ("ln(sum(x)) if sum(x) > 0 else -1", "ln(max(sum(x), 1)) - (sum(x) == 0)"),
        ("x[0] / sum(x) if sum(x) > 0 else 7", "x[0] / max(sum(x), 1) + 7 * (sum(x) == 0)"),
        ("d[2 if x[0] else x[1] + 1]", "d[1 + max(x[0], x[1])]"),
        ("1e30 if x[0] else 1e-3 * x[1]", "1e30 * x[0] + 1e-3 * x[1] * (not x[0])"),
        ("coupling(c, weights = 2) if flag else 0", "2 * coupling(c, weights = 1)"),
    ] {
        let head = "param flag = true\ndata d = [5, 7, 11]\nunits x: binary[4]\nconnect c = full(x)";
        assert_same_energies(head, &format!("energy = {short}"), &format!("energy = {long}"));
    }
    assert_same_energies(
        "units x: binary[3]\nweight w[2] = [2, 3]",
        "energy = w[x[0]] * ln(sum(x)) + 1 / sum(x) if sum(x) > 0 else w[1]",
        "energy = (2 + x[0]) * ln(max(sum(x), 1)) + 1 / max(sum(x), 1) + 2 * (sum(x) == 0)",
    );
    assert_same_energies(
        "units x: binary[3]",
        "energy = sum(x) + (inf if x[0] and x[1] else 0)",
        "energy = sum(x)\nconstraint apart = not (x[0] and x[1])",
    );
}

#[test]
fn a_value_that_is_not_chosen_may_have_none_under_every_rule() {
    let model = "units x: binary[12]\nenergy = 0.4 * sum(x) + (ln(sum(x) - x[0] * x[1]) if sum(x) > 0 else -2)";
    let exact = Sandbox::new(model).run("exact spec.ebm --json").json();
    let steps = Sandbox::new(format!("{model}\nsimulate gibbs\nsimulate minimize")).steps("simulate", "");
    let error = number(&steps[0]["energy"]["mean"]) - number(&exact["mean_energy"]);
    assert!(error.abs() < 5.0 * number(&steps[0]["energy"]["stderr"]), "{error}");
    assert_eq!(steps[1]["energy"]["best"], -2.0);
}

#[test]
fn a_conditional_chooses_among_values_of_any_type() {
    let sandbox = Sandbox::new(
        "param hot = true\nunits x: spin[4]\nenergy = -sum(x)\nschedule cooling = linear(3, 1)
        simulate gibbs(temperature = 5 if hot else cooling, sweeps = 10)",
    );
    assert_eq!(sandbox.simulate("")["temperature"]["schedule"], "5");
    assert_eq!(sandbox.simulate("--set hot=false")["temperature"]["schedule"], "linear(3, 1)");
}

#[test]
fn a_range_in_an_index_picks_a_block() {
    for (short, long) in [
        ("sum(x[0:1, :])^2", "(x[0] + x[1] + x[2])^2"),
        ("dot([1, 2, 4, 8], x[:, 1:])", "x[0, 1] + 2 * x[0, 2] + 4 * x[1, 1] + 8 * x[1, 2]"),
        ("dot(d[1, :2], x[4:])", "4 * x[4] + 5 * x[5]"),
        ("dot(d[0:2, 1:3], x[1:5])", "2 * x[1] + 3 * x[2] + 5 * x[3] + 6 * x[4]"),
        ("sum(dot(row, x[1, :]) for row in d[1:, :])", "11 * x[3] + 13 * x[4] + 15 * x[5]"),
        ("sum(x[i] * sum(x[0:i]) for i in range(3))", "x[1] * x[0] + x[2] * (x[0] + x[1])"),
        ("dot(list[1:], x[0, :][1:3])", "20 * x[1] + 30 * x[2]"),
        ("sum(x[:, :])", "sum(x)"),
    ] {
        let head = "param list = [10, 20, 30]\ndata d = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]\nunits x: binary[2, 3]";
        assert_same_energies(head, &format!("energy = {short}"), &format!("energy = {long}"));
    }
}

#[test]
fn all_different_counts_the_known_designs() {
    let count = |spec: &str| Sandbox::new(spec).run("exact spec.ebm --json").json()["feasible_states"].clone();
    let sudoku = "units x: categorical(4)[4, 4]
        constraint rows = all_different(x[i, :]) for i in range(4)
        constraint columns = all_different(x[:, i]) for i in range(4)";
    assert_eq!(count(sudoku), 576);
    let boxes = "constraint boxes = all_different(x[i:i + 2, j:j + 2]) for i in [0, 2] for j in [0, 2]";
    assert_eq!(count(&format!("{sudoku}\n{boxes}")), 288);
    let queens = "constraint diagonals = all_different(q[i] + sign * i for i in range(6)) for sign in [-1, 1]";
    assert_eq!(count(&format!("units q: permutation[6]\n{queens}")), 4);
    assert_eq!(count("units x: categorical(30)[3]\nconstraint apart = all_different(x)"), 30 * 29 * 28);
    assert_eq!(count("units x: categorical(5)[3]\nconstraint apart = all_different(x[i] / 2 for i in range(3))"), 60);
    let term = "(x[0] != x[1]) * (x[0] != x[2]) * (x[1] != x[2])";
    assert_same_energies("units x: categorical(3)[3]", "energy = all_different(x)", &format!("energy = {term}"));
}

#[test]
fn a_let_stands_for_its_expression() {
    for (short, long) in [
        ("let m = mean(x)\nenergy = m^2 - m", "mean(x)^2 - mean(x)"),
        (
            "let h[t] = x[t] + (h[t - 1] / 2 if t > 0 else 0) for t in range(4)\nenergy = h[3]^2",
            "(x[3] + x[2] / 2 + x[1] / 4 + x[0] / 8)^2",
        ),
        (
            "let p[i, j] = x[i] * x[j] for i in range(4) for j in range(i)\nenergy = sum(p) + 3 * sum(p[3, :])",
            "sum(x[i] * x[j] for i in range(4) for j in range(i)) + 3 * x[3] * (x[0] + x[1] + x[2])",
        ),
        (
            "let h[t] = x[t] + sum(h[0:t]) for t in range(3)\nenergy = max(h)",
            "max(max(x[0], x[0] + x[1]), 2 * x[0] + x[1] + x[2])",
        ),
    ] {
        assert_same_energies("units x: spin[4]", short, &format!("energy = {long}"));
    }
    let step = Sandbox::new("units x: spin[4]\nlet m = mean(x)\nenergy = m\nsimulate gibbs").simulate("");
    assert!(step["measures"].is_null());
}

#[test]
fn a_long_recurrence_is_searched_and_sampled() {
    let spec = "param n = 3000\nunits x: spin[n]
        let height[t] = x[t] + (height[t - 1] if t > 0 else 0) for t in range(n)
        energy = (height[n - 1] - 100)^2\nsimulate minimize(target = 0)\nsimulate gibbs(sweeps = 10, chains = 2)";
    let steps = Sandbox::new(spec).steps("simulate", "");
    assert_eq!(steps[0]["energy"]["best"], 0.0);
    assert!(number(&steps[1]["energy"]["mean"]) < 20.0);
}

#[test]
fn hard_clauses_in_a_let_bind_only_if_the_energy_uses_it() {
    let head = "data f = clauses(\"f.wcnf\")\nunits x: binary[2]\nlet cost = unsatisfied(f, x)";
    let states = |rest| Sandbox::new(format!("{head}\n{rest}")).with("f.wcnf", "h 1 2 0\n3 -1 0\n").energies("").len();
    assert_eq!(states("energy = sum(x)\nmeasure m = cost"), 4);
    assert_eq!(states("energy = cost"), 3);
    assert_eq!(states("energy = unsatisfied(f, x[0:2])"), 3);
}

#[test]
fn the_new_words_are_names_too_and_the_formatter_keeps_their_forms() {
    let tidy = "param let = 1\nparam else = 2\nunits x: binary[2, 3]
let h[i, j] = else if x[i, j] else let for i in range(2) for j in range(3)\nenergy = sum(h[:, 1:]) + sum(x[0:1, :2])\n";
    let sandbox = Sandbox::new(tidy.replace(':', " : ").replace("h[", "h [ "));
    sandbox.run("fmt spec.ebm").text();
    assert_eq!(String::from_utf8(sandbox.bytes("spec.ebm")).unwrap(), tidy);
    assert_eq!(sandbox.energies("")[0], 4.0);
}
