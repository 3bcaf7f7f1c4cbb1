//! `--scan`.

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Sandbox, number, run_in};

const SPEC: &str =
    "param h = 1\nparam n = 2\nparam note = \"\"\nunits x: spin[n]\nenergy = -bias(x, values = h)\nsimulate gibbs";

/// A few roundings of f64, in values of order 1.
const ROUNDING: f64 = 1e-14;

fn runs(summary: &Value) -> &[Value] {
    summary["scan"].as_array().unwrap()
}

#[test]
fn each_point_of_a_grid_is_the_run_that_set_would_give() {
    let sandbox = Sandbox::new(SPEC);
    let summary = sandbox.run("simulate spec.ebm --scan h=0.1:0.3:3 --scan n=2,5 --seed 4 --json --out out").json();
    let (point, alone) = (&runs(&summary)[3], sandbox.simulate("--set h=0.2 --set n=5 --seed 4"));
    assert_eq!((runs(&summary).len(), &point["params"], &point["seed"]), (6, &json!({"h": 0.2, "n": 5}), &json!(4)));
    assert_eq!((&point["steps"][0]["energy"], &point["model"]["units"]), (&alone["energy"], &json!(5)));
    assert_eq!(sandbox.simulate("--params out/scan/3/run.toml")["energy"], alone["energy"]);
    let replayed = sandbox.run("simulate spec.ebm --params out/run.toml --json").json();
    assert_eq!(runs(&replayed)[3]["steps"][0]["energy"], alone["energy"]);

    let mut table = csv::Reader::from_path(sandbox.path("out/scan.csv")).unwrap();
    let column = table.headers().unwrap().iter().position(|name| name == "gibbs.energy.mean").unwrap();
    let line = table.records().nth(3).unwrap().unwrap();
    assert_eq!((&line[0], &line[1], line[column].parse().unwrap()), ("0.2", "5", number(&alone["energy"]["mean"])));
}

#[test]
fn seeds_are_averaged_and_text_stays_text() {
    let sandbox = Sandbox::new(SPEC);
    let text = sandbox.run("simulate spec.ebm --scan seed=1:4:4 --scan note==1+1,b --out out").text();
    assert!(text.starts_with("scan: 8 runs, averaged over 4 seeds") && text.lines().count() == 6, "{text}");
    let means = String::from_utf8(sandbox.bytes("out/scan-means.csv")).unwrap();
    let cells: Vec<&str> = means.lines().nth(1).unwrap().split(',').collect();
    let energies = (1..=4).map(|seed| number(&sandbox.simulate(&format!("--seed {seed}"))["energy"]["mean"]));
    assert_eq!(cells[..2], ["'=1+1", "4"]);
    assert!((cells[2].parse::<f64>().unwrap() - energies.sum::<f64>() / 8.0).abs() < ROUNDING);
}

#[test]
fn a_bad_point_is_refused_before_any_has_run() {
    let sandbox = Sandbox::new(SPEC);
    sandbox.run("simulate spec.ebm --scan n=2,2.5 --out out").assert_refused("refused at n = 2.5");
    sandbox.run("simulate spec.ebm --scan H=1,2 --out out").assert_refused("did you mean `h`?");
    assert!(!sandbox.path("out").exists());
    for flags in ["--scan h=1,2 --set h=3", "--scan h=1 --scan h=2", "--scan h=0:1:0.1"] {
        assert_eq!(sandbox.run(&format!("simulate spec.ebm {flags}")).status, Some(2));
    }
}

#[test]
fn exact_scans_its_temperature() {
    let summary = Sandbox::new(SPEC).run("exact spec.ebm --scan temperature=1,2 --json").json();
    assert!((number(&runs(&summary)[1]["mean_energy"]) + 2.0 * 0.5f64.tanh()).abs() < ROUNDING);
}

#[test]
fn a_stored_scan_replays() {
    let summary = run_in(ROOT, "simulate tests/stored/spec.ebm --params tests/stored/run-2.toml --json").json();
    assert_eq!(runs(&summary).iter().map(|run| number(&run["seed"])).collect::<Vec<_>>(), [3.0, 8.0]);
}

#[test]
fn recall_collapses_past_the_capacity() {
    let summary = run_in(ROOT, "simulate specs/capacity.ebm --scan alpha=0.1,0.185 --json").json();
    let [low, high] = [0, 1].map(|point| &runs(&summary)[point]["steps"]);
    // In theory the overlap is 0.998 at a load of 0.1, and falls towards 0.35 past 0.138.
    assert!(number(&low[2]["mean_overlap"]) > 0.99 && number(&high[2]["mean_overlap"]) < 0.6);
    // Φ(-1 / √0.185) is 0.010037, to six places.
    assert!((number(&high[1]["random_rate"]) - 0.010037).abs() < 1e-6);
    // The count of unstable bits among 185,000 is nearly Poisson with mean 1,850. This allows six standard deviations.
    assert!((number(&high[1]["unstable_rate"]) - 0.01).abs() * 185_000.0 < 6.0 * 1850f64.sqrt());
}

/// The energies agree, so the warning is of the other quantities. One seed that has not mixed must not be averaged away.
#[test]
fn the_rhat_column_is_the_highest_that_a_warning_gives() {
    let spec = "param J = 1\nunits s: spin[40]\nconnect w = full(s)\n\
                energy = -coupling(w, weights = J) - bias(s, values = 0.001)\nsimulate gibbs(chains = 16)";
    let ran = Sandbox::new(spec).run("simulate spec.ebm --scan J=0.01,0.04,1 --scan seed=1,2");
    let warned = |coupling: &str| {
        let own = ran.err.lines().filter(|line| line.contains(&format!("J = {coupling},")));
        let rhats = own.map(|line| line.split("R-hat is ").nth(1).unwrap().split(',').next().unwrap().parse::<f64>());
        rhats.map(Result::unwrap).reduce(f64::max)
    };
    let rows: Vec<&str> = ran.out.lines().skip_while(|line| !line.ends_with("R-hat")).skip(1).collect();
    let column: Vec<f64> = rows.iter().map(|row| row.rsplit(' ').next().unwrap().parse().unwrap()).collect();
    assert!(column[0] < 1.05 && warned("0.01").is_none(), "{}{}", ran.out, ran.err);
    assert!((column[1] - warned("0.04").unwrap()).abs() < 0.001, "{}{}", ran.out, ran.err);
    assert!(column[2] == f64::INFINITY && warned("1") == Some(f64::INFINITY), "{}{}", ran.out, ran.err);
}
