//! Cluster updates, overlaps, ladders, disorder and crossings.

use serde_json::Value;

use crate::sandbox::{ROOT, Sandbox, number, run_in};

const GLASS: &str = "units s: spin[3, 3]\nconnect c = lattice(s)\nenergy = -coupling(c, weights = normal(0, 1))\n";

#[track_caller]
fn assert_near(estimate: &Value, exact: f64) {
    let (mean, stderr) = (number(&estimate["mean"]), number(&estimate["stderr"]));
    assert!((mean - exact).abs() < 5.0 * stderr && stderr < 0.02 * exact.abs(), "{estimate}, against {exact}");
}

#[test]
fn clusters_agree_with_kaufman_and_pass_verify() {
    let step =
        &run_in(ROOT, "simulate specs/critical.ebm --set L=16 --set T=2.269185314213022 --json").json()["steps"][0];
    assert_near(&step["energy"], -1.45306485281 * 256.0);
    let potts = "units s: categorical(3)[3, 3]\nconnect c = lattice(s)\nenergy = sum(normal(0, 1) * (s[i] == s[j]) for i, j in c)\n";
    for model in [GLASS, potts] {
        let spec = model.replace("energy = ", "energy = bias(s, values = normal(0, 1)) + ");
        let sandbox = Sandbox::new(spec + "simulate swendsen_wang(2, clamp = [1, ?, ?, ?, ?, ?, ?, ?, ?])");
        assert_eq!(sandbox.run("verify spec.ebm --json").json()["passed"], true);
    }
}

#[test]
fn clusters_and_overlaps_refuse_what_they_cannot_do() {
    let cases = [
        ("units x: spin[3]\nenergy = x[0] * x[1] * x[2]\nsimulate swendsen_wang", "`swendsen_wang` takes"),
        ("units x: gaussian[3]\nenergy = bias(x)\nsimulate swendsen_wang", "takes spins and bits"),
        ("units x: categorical(3)[2]\nenergy = (x[0] == 1) * (x[1] == 2)\nsimulate swendsen_wang", "needs Potts terms"),
        ("units x: spin[3]\nenergy = sum(x)\nsimulate gibbs(overlap = true, chains = 3)", "their number is odd"),
        ("units x: gaussian[3]\nenergy = bias(x)\nsimulate gibbs(overlap = true)", "real values"),
    ];
    cases.iter().for_each(|(spec, cause)| Sandbox::new(spec).run("simulate spec.ebm").assert_refused(cause));
}

/// ⟨q²⟩ is the mean of ⟨s_i s_j⟩² over all i and j.
#[test]
fn each_temperature_of_a_ladder_has_its_exact_energy_and_overlap() {
    let pairs = "measure pair = s[i] * s[j] for i in range(9) for j in range(9)\n";
    let exact = Sandbox::new(format!("{GLASS}{pairs}"));
    for replicas in ["3", "auto"] {
        let sandbox =
            Sandbox::new(format!("{GLASS}simulate tempering(4, 0.7, {replicas}, overlap = true, sweeps = 20000)"));
        let step = sandbox.simulate("--out out");
        let levels = step["by_temperature"].as_array().unwrap();
        assert!(levels.len() == step["temperatures"].as_array().unwrap().len() && number(&step["round_trips"]) > 0.0);
        for level in levels {
            let exact = exact.run(&format!("exact spec.ebm --json --temperature {}", level["temperature"])).json();
            let squares = exact["measures"]["pair"]["mean"].as_array().unwrap().iter().map(|mean| number(mean).powi(2));
            assert_near(&level["energy"], number(&exact["mean_energy"]));
            assert_near(&level["overlap"]["m2"], squares.sum::<f64>() / 81.0);
        }
        let (shape, overlaps) = sandbox.array::<f64>("out/tempering/overlap.npy");
        let mean = overlaps.iter().map(|overlap| overlap.abs()).sum::<f64>() / overlaps.len() as f64;
        assert!(shape[0] == 32 && (mean - number(&step["overlap"]["abs"]["mean"])).abs() < 1e-9);
    }
}

#[test]
fn a_tuned_ladder_has_even_swap_rates_and_a_short_run_no_round_trips() {
    let glass = GLASS.replace("3, 3", "10, 10");
    let step = Sandbox::new(format!("{glass}simulate tempering(3, 0.1, auto, sweeps = 4000, chains = 8)")).simulate("");
    let rates: Vec<f64> = step["swap_rates"].as_array().unwrap().iter().map(number).collect();
    assert!(rates.iter().all(|rate| (0.3..0.7).contains(rate)), "{rates:?}");
    let short = Sandbox::new(format!("{glass}simulate tempering(3, 2, 30, sweeps = 40)")).run("simulate spec.ebm");
    assert!(short.err.contains("no replica went from the first temperature to the last and back"), "{}", short.err);
}

#[test]
fn the_disorder_draws_the_model_and_the_seed_the_chains() {
    let sandbox = Sandbox::new(format!("{GLASS}simulate gibbs(start = random_patterns(2, 9), sweeps = 1)"));
    let log_z = |flags: &str| sandbox.run(&format!("exact spec.ebm --json {flags}")).json()["log_z"].take();
    assert!(log_z("--seed 4") == log_z("--seed 9 --disorder 4") && log_z("--seed 4") != log_z("--seed 4 --disorder 9"));
    let means = |flags: &str| sandbox.simulate(flags)["means"].take();
    assert!(means("--seed 4") == means("--seed 4 --disorder 4") && means("--seed 4") != means("--seed 9 --disorder 4"));
    assert_eq!(means("--seed 9 --disorder 4 --out out"), means("--params out/run.toml"));

    let named = Sandbox::new(format!("param disorder = 1\n{}", GLASS.replace("0, 1", "0, disorder")));
    assert_eq!(named.run("exact spec.ebm --scan disorder=0.5,2 --json").json()["scan"][0]["params"]["disorder"], 0.5);
    sandbox.run("exact spec.ebm --scan disorder=0.5,2").assert_refused("whole numbers");
}

#[test]
fn a_stored_run_with_a_disorder_replays() {
    let summary = run_in(ROOT, "simulate tests/stored/spec.ebm --params tests/stored/run-3.toml --json").json();
    assert!(summary["seed"] == 42 && summary["disorder"] == 7, "{summary}");
}

#[test]
fn an_average_over_disorder_is_the_cumulant_of_the_averaged_moments() {
    let sandbox = Sandbox::new(format!("{GLASS}simulate gibbs(overlap = true)"));
    let summary = sandbox.run("simulate spec.ebm --scan disorder=1:6:6 --out out --json").json();
    let overlaps = || summary["scan"].as_array().unwrap().iter().map(|run| &run["steps"][0]["overlap"]);
    let [m2, m4] = ["m2", "m4"].map(|key| overlaps().map(|overlap| number(&overlap[key]["mean"])).sum::<f64>() / 6.0);
    let table = String::from_utf8(sandbox.bytes("out/scan-means.csv")).unwrap();
    let mut cells = table.lines().next().unwrap().split(',').zip(table.lines().nth(1).unwrap().split(','));
    let found: f64 = cells.find(|(name, _)| *name == "gibbs overlap Binder").unwrap().1.parse().unwrap();
    assert!((found - (1.0 - m4 / (3.0 * m2 * m2))).abs() < 1e-12);
}

/// Corrections to scaling move the crossing of such small sizes by up to 1%.
#[test]
fn the_binder_curves_cross_near_the_critical_point() {
    let model =
        "param L = 4\nparam T = 2\nunits s: spin[L, L]\nconnect c = lattice(s)\nenergy = -coupling(c, weights = 1)\n";
    for (step, axes) in [
        ("swendsen_wang(T, sweeps = 600)", "--scan T=2:2.6:5 --scan L=16,8"),
        ("tempering(2.6, T, 8, sweeps = 4000)", "--scan L=8,16 --scan seed=1,2,3"),
    ] {
        let sandbox = Sandbox::new(format!("{model}simulate run = {step}"));
        let summary = sandbox.run(&format!("simulate spec.ebm {axes} --json --out out")).json();
        let [crossing] = &summary["crossings"].as_array().unwrap()[..] else { panic!("{}", summary["crossings"]) };
        let margin = 0.01 * 2.269 + 5.0 * number(&crossing["stderr"]);
        assert!((number(&crossing["mean"]) - 2.269).abs() < margin && margin < 0.1, "{crossing}");
        assert!(
            String::from_utf8(sandbox.bytes("out/report.html")).unwrap().contains("curves of L = 8 and 16 cross at")
        );
    }
}

/// At T = inf, a Gibbs sweep flips each spin on a draw alone, so replayed draws would flip the same spins back.
#[test]
fn going_on_from_saved_states_draws_new_numbers() {
    let spec = "param file = \"first\"\nunits s: spin[200]\nenergy = 0.1 * sum(s)\n\
                simulate gibbs(temperature = inf, sweeps = 1, start = load(file))";
    let sandbox = Sandbox::new(spec).with("first", "1 ".repeat(200));
    sandbox.simulate("--out one");
    sandbox.simulate("--out two --set file=one/gibbs/states.npy");
    let [one, two] = ["one", "two"].map(|run| sandbox.array::<i8>(&format!("{run}/gibbs/states.npy")).1);
    // Each of these sums of 200 fair signs is beyond 80 once in 10^7 tries.
    let sums = [
        two.iter().map(|&spin| i32::from(spin)).sum::<i32>(),
        one.iter().zip(&two).map(|(a, b)| i32::from(a * b)).sum(),
    ];
    assert!(sums.iter().all(|sum| sum.abs() < 80), "{sums:?}");
}

#[test]
fn disorder_samples_are_independent_and_their_seeds_count_once() {
    let sandbox = Sandbox::new(GLASS.replace("normal(0, 1)", "normal(1, 1e-9)") + "simulate gibbs(temperature = 3)");
    let scan = sandbox.run("simulate spec.ebm --scan disorder=1,2 --json").json();
    assert_ne!(scan["scan"][0]["steps"][0]["means"], scan["scan"][1]["steps"][0]["means"]);
    let text = sandbox.run("simulate spec.ebm --scan disorder=1,2,3 --scan seed=4,5").text();
    assert!(text.starts_with("scan: 6 runs, averaged over 3 disorder samples"), "{text}");
}

#[test]
fn tuning_is_brief_beside_a_target() {
    let spec = GLASS.replace("normal(0, 1)", "1") + "simulate tempering(3, 1, auto, target = -18, sweeps = 1e11)";
    assert_eq!(Sandbox::new(spec).simulate("")["stopped"], "target");
}

/// Both models draw the same numbers, and so the same states.
#[test]
fn bits_fluctuate_as_the_same_model_in_spins_does() {
    let figures = |kinds: [&str; 2], step: &str| {
        let [a, b] = [("a", kinds[0]), ("b", kinds[1])]
            .map(|(name, kind)| if kind == "spin" { format!("{name}[i]") } else { format!("(2 * {name}[i] - 1)") });
        let next = a.replace("[i]", "[(i + 1) % 6]");
        let spec = format!(
            "units a: {}[6]\nunits b: {}[6]\nenergy = -sum({a} * ({b} + {next}) for i in range(6))\nsimulate {step}",
            kinds[0], kinds[1]
        );
        let step = Sandbox::new(spec).simulate("");
        let levels = step["by_temperature"].as_array().cloned().unwrap_or(vec![step]);
        let paths =
            ["/binder/mean", "/binder/stderr", "/susceptibility/mean", "/magnetization/abs", "/magnetization/m4"];
        levels.iter().flat_map(|level| paths.map(|path| number(level.pointer(path).unwrap()))).collect::<Vec<_>>()
    };
    for step in ["swendsen_wang(2, chains = 4, sweeps = 200)", "tempering(4, 2, 3, chains = 4, sweeps = 200)"] {
        let of_spins = figures(["spin", "spin"], step);
        assert_eq!(figures(["binary", "binary"], step), of_spins, "{step}");
        assert_eq!(figures(["spin", "binary"], step), of_spins, "{step}");
    }
}

/// The cumulants are 0.646 and 0.03, with errors of 0.002 and 0.025.
#[test]
fn the_binder_cumulant_of_bits_runs_from_two_thirds_to_zero() {
    let spec = "param T = 2\nunits n: binary[8, 8]\nconnect bonds = lattice(n)\n\
                energy = -sum((2 * n[i] - 1) * (2 * n[j] - 1) for i, j in bonds)\nsimulate swendsen_wang(T, chains = 8)";
    let scan = Sandbox::new(spec).run("simulate spec.ebm --scan T=2.1,10 --json").json();
    let [cold, hot] = [0, 1].map(|point| &scan["scan"][point]["steps"][0]);
    assert!((number(&cold["binder"]["mean"]) - 0.646).abs() < 0.01 && number(&hot["binder"]["mean"]).abs() < 0.15);
    assert!((number(&hot["magnetization"]["mean"]) - 0.5).abs() < 0.01, "{hot}");
}
