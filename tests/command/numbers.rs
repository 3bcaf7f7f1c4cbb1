//! Integers, real units and angles, against known answers.

use std::f64::consts::TAU;

use serde_json::Value;

use crate::sandbox::{Sandbox, in_turn, number};

#[track_caller]
fn assert_within_error(estimate: &Value, expected: f64) {
    let [mean, stderr] = ["mean", "stderr"].map(|key| number(&estimate[key]));
    assert!((mean - expected).abs() < 5.0 * stderr && stderr < 0.03 * expected.abs(), "{estimate} for {expected}");
}

/// The mean of `quantity` under exp(-`energy`), by the midpoint rule.
fn integral([low, high]: [f64; 2], energy: impl Fn(f64) -> f64, quantity: impl Fn(f64) -> f64) -> f64 {
    let points = (0..20_000).map(|cell| low + (high - low) * (f64::from(cell) + 0.5) / 20_000.0);
    let weighted: f64 = points.clone().map(|x| quantity(x) * (-energy(x)).exp()).sum();
    weighted / points.map(|x| (-energy(x)).exp()).sum::<f64>()
}

/// ⟨cos⟩ = I₁(1 / T) / I₀(1 / T). The coldest runs in f64, and so does the term that is no plain cosine.
#[test]
fn an_open_xy_chain_has_the_ratio_of_bessel_functions() {
    for (temperature, term) in [(2.0, "cos(d)"), (0.5, "cos(d)"), (0.5, "(1 - 2 * sin(d / 2) ^ 2)"), (0.001, "cos(d)")]
    {
        let term = term.replace('d', "(x[i] - x[j])");
        let spec = format!(
            "units x: angle[5]\nconnect c = lattice(x, periodic = false)\nenergy = -sum({term} for i, j in c)
             measure slack = 1 - mean(cos(x[i] - x[j]) for i, j in c)
             simulate metropolis(temperature = {temperature}, sweeps = 2000)"
        );
        let expected = integral([0.0, TAU], |x| (1.0 - x.cos()) / temperature, |x| 1.0 - x.cos());
        assert_within_error(&Sandbox::new(spec).simulate("")["measures"]["slack"], expected);
    }
}

#[test]
fn the_magnetization_of_angles_is_the_length_of_their_mean_direction() {
    let spec = "units x: angle[2]\nenergy = cos(x[0] - x[1])\nsimulate metropolis(clamp = {x: [-1, 7]}, sweeps = 8)";
    let magnetization = number(&Sandbox::new(spec).simulate("")["magnetization"]["mean"]);
    assert!((magnetization - 4f64.cos().abs()).abs() < 1e-6, "{magnetization}");
}

#[test]
fn the_mean_of_an_angle_is_its_mean_direction() {
    let spec = "units s: spin\nunits x: angle[2]\nenergy = -5 * cos(x[0] - 0.2) - 5 * cos(x[1] + 0.2) - s";
    let means = &Sandbox::new(spec).simulate("")["means"][0];
    for (slot, expected) in [1f64.tanh(), 0.2, TAU - 0.2].into_iter().enumerate() {
        assert!((number(&means[slot]) - expected).abs() < 0.03, "{means}");
    }
}

/// Sixteen chains run together, and the lanes that hold none are 0, which is not a value of these.
#[test]
fn a_range_without_zero_takes_any_number_of_chains() {
    let spec = "param t = [i for i in range(18)]\nunits x: integer(-20, -3)[2]\nunits y: integer(-3, -1)\nweight w[18]
        energy = t[x[0] + 20] / 9 + w[x[1] + 20] + y\nconstraint next = x[0] + 1 == x[1]
        learn pcd(epochs = 2, chains = 3) on [[-5, -4, -1]]
        evaluate free_energy\nsimulate draw(count = 3)\nsimulate gibbs(clamp = {y: -2}, chains = 1)";
    assert_eq!(Sandbox::new(spec).steps("simulate", "").as_array().unwrap().len(), 4);
}

#[test]
fn steps_find_any_scale_under_every_rule() {
    for (kind, scale) in [("real", 1e-9), ("real", 1e7), ("real(-1000, 1000)", 1e-3), ("integer(-1e9, 1e9)", 500.0)] {
        for rule in ["metropolis(sweeps = 2000)", "tempering(4, 1, 3, sweeps = 2000)", "draw"] {
            let spec = format!("units x: {kind}\nlet z = x / {scale:e} - 3\nenergy = z ^ 2 / 2 + 2\nsimulate {rule}");
            assert_within_error(&Sandbox::new(spec).simulate("")["energy"], 2.5);
        }
    }
}

/// The energy is not finite at an end, or where two units meet.
#[test]
fn poles_are_no_faults() {
    let beta = "units x: real(0, 1)\nenergy = -2 * ln(x) - ln(1 - x)\nmeasure m = x";
    assert_within_error(&Sandbox::new(beta).simulate("")["measures"]["m"], 0.6);
    // There are only 1,600 values in f32, so they meet often.
    let pair = "units x: real(10000, 10001.6)[2]\nenergy = -ln(abs(x[0] - x[1]))\nmeasure m = abs(x[0] - x[1])";
    assert_within_error(&Sandbox::new(pair).simulate("")["measures"]["m"], 0.8);
}

#[test]
fn a_constraint_on_real_units_has_no_slack() {
    let spec = "units x: real(0, 1)[2]\nconstraint under = sum(x) <= 1\nenergy = 0\nmeasure m = x[0]";
    assert_within_error(&Sandbox::new(spec).simulate("")["measures"]["m"], 1.0 / 3.0);
    let at_the_limit = "units x: real(0, 1)\nunits y: real[2]\nconstraint a = x <= 0.1\nconstraint b = sum(y) <= 0.3
        energy = dot(y, y)\nmeasure m = x == 0.1\nsimulate metropolis(clamp = [0.1, 0.1, 0.2], sweeps = 8)";
    assert_eq!(Sandbox::new(at_the_limit).simulate("")["measures"]["m"]["mean"], 1.0);
}

#[test]
fn verify_refines_its_grid_for_a_rugged_energy() {
    let text = Sandbox::new("units x: real(0, 20)\nenergy = 3 * cos(10 * x)").run("verify spec.ebm").text();
    assert!(text.contains("invariance") && !text.contains("FAIL"), "{text}");
}

#[test]
fn a_unit_that_runs_off_is_an_error() {
    for (energy, rule) in [
        ("x[0] ^ 2 - x[1]", "metropolis"),
        ("x[0] ^ 2 - x[1]", "hopfield"),
        ("x[0] ^ 2 + cos(x[1])", "draw"),
        ("dot(x, x) + 3 * x[0] * x[1]", "metropolis"),
    ] {
        let spec = format!("units x: real[2]\nenergy = {energy}\nsimulate {rule}");
        Sandbox::new(spec).run("simulate spec.ebm").assert_refused("runs off to infinity");
    }
    let heavy_tails = "units x: real\nenergy = ln(1 + x ^ 2)\nmeasure near = abs(x) < 1";
    assert_within_error(&Sandbox::new(heavy_tails).simulate("")["measures"]["near"], 0.5);
    let student = "units x: real\nenergy = 2 * ln(1 + x ^ 2)\nmeasure near = abs(x) < 1\nsimulate draw";
    assert_within_error(&Sandbox::new(student).simulate("")["measures"]["near"], 0.5 + 2.0 / TAU);
}

#[test]
fn hopfield_descends_to_the_nearest_minimum() {
    let spec = "units x: real(-1e9, 1e9)[2]\nunits n: integer(0, 1000000)\nunits t: angle
        energy = (x[0] ^ 2 - 1) ^ 2 + (x[1] - 2 * x[0]) ^ 2 + abs(n - 765432) - cos(t - 6)
        simulate hopfield(start = [-0.6, -1, 5, 1])";
    let sandbox = Sandbox::new(spec);
    sandbox.simulate("--out run");
    let (_, state) = sandbox.array::<f32>("run/hopfield/states.npy");
    let errors = state.iter().zip([-1.0, -2.0, 765_432.0, 6.0]).map(|(found, expected)| (found - expected).abs());
    assert!(errors.fold(0.0, f32::max) < 1e-3, "{state:?}");
}

#[test]
fn a_modern_hopfield_network_recalls_real_patterns() {
    let row =
        |row: usize| format!("{:?}", Vec::from_iter((0..60).map(|cell| ((row + 2) * cell * cell % 61) as f64 / 20.0)));
    let spec = format!(
        "data stored = [{}]\nunits q: real[60]
         energy = dot(q, q) / 2 - ln(sum(exp(dot(row, q) - dot(row, row) / 2) for row in stored))
         simulate hopfield(start = erase(stored, 0.1), patterns = stored)",
        Vec::from_iter((0..4).map(row)).join(", ")
    );
    assert_eq!(Sandbox::new(spec).run("simulate spec.ebm").text().matches("  the pattern").count(), 4);
}

/// Every rule sees an integer as it sees a categorical unit less the lowest value.
#[test]
fn an_integer_is_summed_solved_and_sampled_as_a_class_is() {
    let model = |units: &str, shift: i32| {
        format!(
            "units k: {units}[4]\nlet s[i] = k[i] - {shift} for i in range(4)\ndata t = [1, 0, 3, 0.5]
             energy = 0.4 * sum(s[i] ^ 2 - s[i] * s[(i + 1) % 4] / 2 for i in range(4)) + (s[0] == -1) + t[s[1] + 2] + 3
             constraint total = s[0] + s[1] + 2 * s[2] == -2\nconstraint apart = s[3] != s[0]
             evaluate free_energy(clamp = {{k: [?, ?, ?, {}]}})\nsimulate minimize(keep = 5)",
            shift - 2
        )
    };
    let classes = Sandbox::new(model("categorical(4)", 2));
    let expected = classes.steps("simulate", "");
    let mean_energy = number(&classes.run("exact spec.ebm --json").json()["mean_energy"]);
    for (units, shift) in [("integer(-2, 1)", 0), ("integer(298, 301)", 300)] {
        let sandbox = Sandbox::new(model(units, shift) + "\nsimulate gibbs\nsimulate metropolis\nsimulate draw");
        let steps = sandbox.steps("simulate", "");
        assert!((number(&steps[0]["log_z"]) - number(&expected[0]["log_z"])).abs() < 1e-9);
        for place in 0..5 {
            assert!((number(&steps[1]["energies"][place]) - number(&expected[1]["energies"][place])).abs() < 1e-9);
        }
        (2..5).for_each(|step| assert_within_error(&steps[step]["energy"], mean_energy));
    }
}

#[test]
fn an_integer_is_fitted_as_a_class_is() {
    let fitted = |units: &str, shift: i32| {
        let cells = [[0, 0], [1, 1], [2, 2], [0, 1], [2, 1], [2, 2], [1, 0], [2, 0]];
        let rows = cells.map(|row| row.map(|cell| cell + shift - 1));
        let spec = format!(
            "units k: {units}[2]\nweight w\nweight d\nlet s[i] = k[i] - {shift} for i in range(2)
             energy = -w * s[0] * s[1] + d * s[0] ^ 2\nlearn fit on {rows:?}\nevaluate likelihood on {rows:?}"
        );
        number(&Sandbox::new(spec).steps("train", "")[1]["mean"])
    };
    assert!((fitted("integer(-1, 1)", 0) - fitted("categorical(3)", 1)).abs() < 1e-6);
}

#[test]
fn integers_under_an_equation_reach_their_optimum() {
    let spec = "units q: integer(0, 9999)[4]\nconstraint total = dot([3, 5, 7, 11], q) == 100003
        energy = sum((q[i] - 4000) ^ 2 for i in range(4))\nsimulate minimize(target = 78315)";
    assert_eq!(number(&Sandbox::new(spec).simulate("")["energy"]["best"]), 78315.0);
}

/// Exchanges alone would keep the values that a chain began with.
#[test]
fn transfers_share_out_a_total() {
    let spec = "units n: integer(0, 100000)[3]\nconstraint total = sum(n) == 30000\nenergy = 0
        measure square = mean((n[i] / 30000) ^ 2 for i in range(3))\nsimulate metropolis(sweeps = 20000)";
    let step = Sandbox::new(spec).simulate("");
    assert_within_error(&step["measures"]["square"], 1.0 / 6.0);
    assert_eq!(step["mixed"], true);
}

/// f32 lacks these values. The unit is read by a built-in term, a monomial, a sum, a constraint and the general graph.
#[test]
fn an_integer_far_from_zero_behaves_as_one_near_it() {
    let model = |offset: i32| {
        format!(
            "units n: integer({offset} - 4, {offset} + 5)[3]\nunits s: spin\nlet d[i] = n[i] - ({offset}) for i in range(3)
             energy = bias(n, values = [1, -1, 0]) / 4 + s * (n[0] - n[2]) / 4 + d[1] ^ 2 / 8 + max(d[0], d[2]) / 2 + 3
             constraint total = d[0] + 2 * d[1] - d[2] == 1\nmeasure odd = d[0] % 2\nsimulate best = minimize(keep = 4)
             evaluate energy on [{offset} + 1, {offset} - 1, {offset} - 2, 1]"
        )
    };
    let near = Sandbox::new(model(0));
    let expected = near.steps("simulate", "--out run");
    let (_, best) = near.array::<i8>("run/best/best.npy");
    let exact = near.run("exact spec.ebm --json").json();
    for &offset in in_turn(&[-777_777_777, 999_999_991, 16_777_215, 50_000], 0) {
        let samplers = "\nsimulate gibbs\nsimulate metropolis\nsimulate tempering(3, 1, 3)\nsimulate draw";
        let sandbox = Sandbox::new(model(offset) + samplers + "\nsimulate hopfield(start = best)");
        let steps = sandbox.steps("simulate", "--out run");
        assert_eq!(steps[0]["energies"], expected[0]["energies"]);
        assert_eq!(steps[1]["mean"], expected[1]["mean"]);
        for step in 2..6 {
            assert_within_error(&steps[step]["energy"], number(&exact["mean_energy"]));
            assert_within_error(&steps[step]["measures"]["odd"], number(&exact["measures"]["odd"]["mean"]));
            assert!((number(&steps[step]["means"][0][1]) - f64::from(offset)).abs() < 4.0);
        }
        let shifted: Vec<i32> = best[..3].iter().map(|&value| offset + i32::from(value)).collect();
        assert_eq!(sandbox.array::<i32>("run/best/best.npy").1[..3], shifted);
        assert_eq!(sandbox.array::<i32>("run/hopfield/states.npy").1[..3], shifted);
        assert!(sandbox.bytes("run/best/layers/n.csv").starts_with(shifted[0].to_string().as_bytes()));
    }
}

/// The equation is 300 million times the weights' sum away from that of the small integers, and so is the optimum.
#[test]
fn minimize_takes_a_range_of_a_billion() {
    let spec = "units q: integer(0, 1e9)[4]\nconstraint total = dot([3, 5, 7, 11], q) == 100003 + 26 * 3e8
        energy = sum((q[i] - 300004000) ^ 2 for i in range(4))\nsimulate minimize(target = 78315)";
    assert_eq!(number(&Sandbox::new(spec).simulate("")["energy"]["best"]), 78315.0);

    let clamped =
        "units q: integer(0, 1e9)[2]\nunits p: permutation[3]\nenergy = abs(q[0] - q[1] - 6) + (p[0] != 2) + p[1]
        simulate minimize(clamp = {q: [?, 123456789]})";
    let sandbox = Sandbox::new(clamped);
    assert_eq!(sandbox.simulate("--out run")["proved"], true);
    assert_eq!(sandbox.array::<i32>("run/minimize/best.npy").1, [123_456_795, 123_456_789, 2, 0, 1]);

    let odd = "units q: integer(0, 1e9)[2]\nconstraint a = 2 * q[0] - 4 * q[1] == 5\nenergy = 0\nsimulate minimize(sweeps = 1)";
    let step = Sandbox::new(odd).simulate("");
    assert_eq!((&step["feasible"], number(&step["broken"][0]["by"])), (&false.into(), 1.0));
}

#[test]
fn a_large_integer_keeps_its_digits_beside_a_real_unit() {
    let spec = "units n: integer(0, 1e9)\nunits x: real\nenergy = abs(n - 987654321) + (x - 0.5) ^ 2\nsimulate hopfield(chains = 1)";
    let sandbox = Sandbox::new(spec);
    sandbox.simulate("--out run");
    assert_eq!(sandbox.array::<f64>("run/hopfield/states.npy").1[0], 987_654_321.0);
}

/// Chains start up to 10^9 away, where the energy is 10^18.
#[test]
fn a_narrow_well_in_a_wide_range_is_found_and_verified() {
    let sandbox =
        Sandbox::new("units q: integer(0, 1e9)[2]\nenergy = sum(((q[i] - 923456789) / 5) ^ 2 for i in range(2))");
    assert_within_error(&sandbox.simulate("")["energy"], 1.0);
    let text = sandbox.run("verify spec.ebm").text();
    assert!(text.contains("invariance") && !text.contains("FAIL"), "{text}");
}

/// Rounding a weight of 1/3 or √2 would move these sums by many steps.
#[test]
fn a_constraint_with_fractions_holds_for_large_values() {
    for (units, value) in [
        ("units q: integer(0, 1e9)\nunits r: integer(0, 1)", "q - 777777777"),
        ("units q: integer(9990, 9999)\nunits r: integer(9990, 9999)", "q * r - 9995 ^ 2 + 3"),
        ("units q: real(0, 1e9)\nunits r: binary", "q - 3"),
    ] {
        for divisor in ["3", "sqrt(9.000001)"] {
            let spec = format!(
                "{units}\nlet d = {value}\nconstraint c = d / {divisor} >= 0.9\nenergy = abs(d) + r / 1000\nmeasure low = d < 2.6
                 simulate metropolis(chains = 16)"
            );
            let step = Sandbox::new(&spec).simulate("");
            assert_eq!(step["measures"]["low"]["mean"], 0.0, "{spec}");
            assert!(number(&step["energy"]["best"]) < 13.1, "{spec}");
        }
    }
}

/// The energy is 7.5 x 10^17, where f64 has steps of 128.
#[test]
fn minimize_tells_apart_neighbours_that_f64_cannot() {
    let sandbox = Sandbox::new(
        "units x: integer(0, 1e9)[3]\nconstraint total = sum(x) == 1.5e9\nenergy = dot(x, x)\nsimulate minimize(sweeps = 100)",
    );
    sandbox.simulate("--out run");
    assert_eq!(sandbox.array::<i32>("run/minimize/best.npy").1, [500_000_000; 3]);
}

#[test]
fn digits_beyond_f64_are_refused() {
    let check = |line: &str| Sandbox::new(format!("units x: integer(1, 1e9)[3]\n{line}")).run("check spec.ebm");
    for line in [
        "energy = x[0] ^ 2 % 7",
        "constraint c = x[0] * x[1] == 999999937 * 999999929",
        "measure m = x[0] ^ 2 > x[1] * x[2]",
    ] {
        check(line).assert_refused("may pass 2^53");
    }
    check("energy = (x[0] % 7) ^ 2 % 7\nconstraint c = x[1] * x[2] + x[0] ^ 2 <= 91").text();
}

#[test]
fn a_far_range_is_verified_and_recalled_as_a_near_one() {
    let sandbox = Sandbox::new(
        "param C = 999999991\nparam t = [3, 1, 0, 1, 2, 4]\nunits q: integer(C, C + 5)[2]\nenergy = t[q[0] - C] + t[q[1] - C]
        data near = [[C + 2, C + 3]]\ndata both = [[C + 2, C + 3], [C + 2, C + 2]]
        simulate hopfield(start = near, patterns = near)\nsimulate hopfield(start = near, patterns = both)\nsimulate metropolis",
    );
    let steps = sandbox.steps("simulate", "");
    assert_eq!(steps[0]["recall"][0]["outcome"], "spurious");
    assert_eq!((&steps[1]["recall"][0]["outcome"], &steps[1]["recall"][0]["nearest"]), (&"pattern".into(), &1.into()));
    sandbox.run("verify spec.ebm --only metropolis").text();
}

/// No change or exchange keeps both the rows and the columns. The 6 matrices have 3, 1, 1, 1, 0 and 0 on the diagonal.
#[test]
fn connecting_moves_work_beside_units_that_have_no_list() {
    let weights = [3.0, 1.0, 1.0, 1.0, 0.0, 0.0].map(|diagonal: f64| (diagonal, diagonal.exp() / (1.0 + diagonal)));
    let expected =
        weights.iter().map(|(d, weight)| d * weight).sum::<f64>() / weights.iter().map(|it| it.1).sum::<f64>();
    for (kind, value) in [("real(0)", "r"), ("integer(0, 1e9)", "r / 1e6"), ("real", "abs(r)")] {
        let spec = format!(
            "units x: binary[3, 3]\nunits r: {kind}\nmeasure d = sum(x[i, i] for i in range(3))
             constraint rows = sum(x[i, :]) == 1 for i in range(3)\nconstraint columns = sum(x[:, i]) == 1 for i in range(3)
             energy = (1 + d) * {value} - d\nsimulate metropolis(start = {{x: [0, 1, 0, 0, 0, 1, 1, 0, 0]}}, chains = 16)"
        );
        assert_within_error(&Sandbox::new(spec).simulate("")["measures"]["d"], expected);
    }
}

#[test]
fn a_wide_integer_leaves_an_assignment_solvable() {
    let best = |high: u32| {
        let spec = format!(
            "units x: binary[8, 8]\nunits r: integer(0, {high})
             constraint rows = sum(x[i, :]) == 1 for i in range(8)\nconstraint columns = sum(x[:, i]) == 1 for i in range(8)
             energy = sum((i * j * 7 + 3 * i + j * j) % 11 * x[i, j] for i in range(8) for j in range(8)) + r\nsimulate minimize"
        );
        number(&Sandbox::new(spec).simulate("")["energy"]["best"])
    };
    assert_eq!(best(20_000), best(3));
}

#[test]
fn a_driven_real_unit_finds_its_scale_and_has_no_best_state() {
    for scale in [1e3, 1e-4] {
        let sandbox = Sandbox::new(format!(
            "units x: real[16]\nschedule c = linear(0, 1e-9)\nmeasure v = dot(x, x) / {scale} ^ 2 / 16
             energy = 8 * v - c * x[0]\nsimulate metropolis(sweeps = 1000, chains = 256)"
        ));
        let measure = &sandbox.simulate("--out run")["measures"]["v"];
        assert_within_error(measure, 1.0);
        assert!(measure["best"].is_null() && !sandbox.path("run/metropolis/best.npy").exists());
    }
}

#[test]
fn an_offset_changes_neither_ties_nor_correlations() {
    let results = |offset: i32| {
        let ties = format!(
            "units x: integer({offset}, {offset} + 20)[3]\nenergy = dot([0.1, 0.2, -0.3], x)
             constraint above = x[i] >= x[2] for i in range(2)"
        );
        let rows = [[0, 0, 1], [1, 1, 3], [2, 3, 0], [3, 3, 2], [0, 1, 1]].map(|row| row.map(|cell| cell + offset));
        let moments = format!(
            "units x: integer({offset}, {offset} + 3)[3]\nenergy = abs(x[0] - x[1]) + abs(x[1] - x[2]) / 3\nevaluate moments on {rows:?}"
        );
        let degeneracy = number(&Sandbox::new(ties).run("exact spec.ebm --json").json()["degeneracy"]);
        (degeneracy, number(&Sandbox::new(moments).steps("train", "")[0]["slope"]))
    };
    let [near, far] = [0, 9000].map(results);
    assert_eq!((near.0, far.0), (21.0, 21.0));
    assert!((near.1 - far.1).abs() < 0.05, "{near:?} and {far:?}");
    Sandbox::new("units x: real(100000, 100010)[3]\nenergy = 0.3 * (x[0] * x[1] - x[1] * x[2])")
        .run("verify spec.ebm")
        .text();
}

#[test]
fn a_row_of_angles_is_taken_around_the_circle() {
    let spec = "units t: angle[2]\nenergy = (t[0] - t[1]) ^ 2\nevaluate energy on [-1, 1]";
    assert!((number(&Sandbox::new(spec).steps("train", "")[0]["mean"]) - (TAU - 2.0).powi(2)).abs() < 1e-9);
}

#[test]
fn what_cannot_run_on_these_units_has_one_error() {
    for (rest, cause) in [
        ("units h: hidden real(0, 1)\nenergy = h * sum(x)\nevaluate energy on [0, 1]", "needs a list"),
        ("energy = sum(x)\nsimulate mean_field", "needs a list"),
        ("constraint c = sum(x) == 1 and x[0] >= 0.2", "could keep this equation"),
        ("units n: integer(0, 9999)\nenergy = n ^ 5 % 1000 + sum(x)", "may pass 2^53"),
    ] {
        let output = Sandbox::new(format!("units x: real(0, 1)[2]\n{rest}")).run("check spec.ebm");
        assert_eq!(output.err.matches('×').count(), 1, "{}", output.err);
        output.assert_refused(cause);
    }
}

#[test]
fn pictures_span_the_values_that_they_show() {
    let sandbox = Sandbox::new(
        "units n: integer(0, 1e6)[2, 2]\nenergy = sum(abs(n[k] - 1000 - k) for k in range(4))\nsimulate hopfield\nsimulate minimize",
    );
    sandbox.simulate("--out run");
    let page = String::from_utf8(sandbox.bytes("run/report.html")).unwrap();
    assert!(page.contains("Black is 1000, and white is 1003.") && page.contains("fill-opacity=\"0.33\""));
}

/// The rows are spread as a normal distribution of deviation 60 would be, whose mean log p is -5.52.
#[test]
fn gradient_steps_suit_the_range_of_an_integer() {
    let spec = "units x: integer(0, 1000)\nweight a\nweight b\nenergy = a * x + b * x ^ 2
        data rows = [[400 + 10 * p] for p in range(21)]\nlearn exact on rows\nevaluate likelihood on rows";
    let mean = number(&Sandbox::new(spec).steps("train", "")[1]["mean"]);
    assert!(mean > -6.0, "{mean}");
}
