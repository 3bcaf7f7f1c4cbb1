//! `simulate minimize` and `ebmc solve`.

use serde_json::json;

use crate::sandbox::{Sandbox, number};

const KNAPSACK: &str = "units x: binary[5]\nmeasure weight = dot([12, 2, 1, 4, 1], x)\nconstraint fits = weight <= 15
                        energy = -dot([4, 2, 1, 10, 2.5], x)\n";
const GLASS: &str = "units s: spin[14, 14, 14]\nconnect c = lattice(s)\nenergy = coupling(c, weights = normal(0, 1))\n";

#[test]
fn it_keeps_the_best_states_in_order() {
    let sandbox = Sandbox::new(format!("{KNAPSACK}simulate minimize(keep = 3)"));
    let step = sandbox.simulate("--out out");
    assert_eq!((&step["energy"]["best"], &step["energies"]), (&json!(-15.5), &json!([-15.5, -14.5, -13.5])));
    assert!(step["feasible"] == true && step["proved"] == true && step["warnings"] == json!([]), "{step}");
    assert!(number(&step["found_after"]) <= number(&step["seconds"]) && step["measures"]["weight"]["best"] == 8.0);
    let states = vec![0, 1, 1, 1, 1, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1];
    assert_eq!(sandbox.array::<i8>("out/minimize/states.npy"), (vec![3, 5], states));
    assert_eq!(sandbox.array::<f64>("out/minimize/measures/weight.npy").1, [8.0, 7.0, 6.0]);
    assert!(String::from_utf8(sandbox.bytes("out/report.html")).unwrap().contains("against time"));
    sandbox.run("verify spec.ebm").assert_refused("draws no samples");

    let program = ebmc::Program::open(sandbox.path("spec.ebm"), &ebmc::Options::default()).unwrap();
    assert_eq!(program.simulate().unwrap().states("minimize").unwrap()[2], [0, 0, 1, 1, 1]);
}

#[test]
fn each_row_of_a_clamp_is_a_problem_of_its_own() {
    let step =
        Sandbox::new(format!("{KNAPSACK}simulate minimize(clamp = [[1, ?, ?, ?, ?], [?, ?, ?, 0, 0]])")).simulate("");
    assert_eq!((&step["energies"], &step["rows"]), (&json!([-8.5, -7.0]), &json!([0, 1])));
}

#[test]
fn it_says_what_it_could_not_do() {
    let colouring = |n: usize| {
        format!(
            "units c: categorical({})[{n}]\nconstraint proper = c[i] != c[j] for i in range({n}) for j in range(i)\n",
            n - 1
        )
    };
    for (nodes, is_proved) in [(4, true), (30, false)] {
        let sandbox = Sandbox::new(colouring(nodes) + "simulate minimize(sweeps = 2000, target = 0)");
        let step = sandbox.simulate("--out out");
        assert!(step["feasible"] == false && step["energy"]["best"].is_null() && step["proved"] == is_proved, "{step}");
        let ([broken], nearest) =
            (&step["broken"].as_array().unwrap()[..], sandbox.array::<i8>("out/minimize/nearest.npy").1)
        else {
            panic!("{step}")
        };
        let [first, second] = ["i", "j"].map(|name| nearest[number(&broken["at"][name]) as usize]);
        assert!(
            broken["name"] == "proper" && first == second && step["warnings"].to_string().contains("`proper` at i =")
        );
    }
    let step = Sandbox::new(
        "units x: binary[40]\nconstraint many = sum(x) >= 33\nsimulate minimize(sweeps = 500, clamp = load(\"clamp\"))",
    )
    .with("clamp", "0,".repeat(10) + &["?"; 30].join(","))
    .simulate("");
    assert_eq!(step["broken"], json!([{"name": "many", "at": {}, "by": 3.0}]));
    for (arguments, words) in [("target = -16", "short of the target"), ("keep = 99", "has only 23 feasible states")] {
        let step = Sandbox::new(format!("{KNAPSACK}simulate minimize({arguments})")).simulate("");
        assert!(step["warnings"].to_string().contains(words), "{step}");
    }
    Sandbox::new("units x: binary[3]\nenergy = 1 / sum(x)\nsimulate minimize")
        .run("simulate spec.ebm")
        .assert_refused("not finite");
}

#[test]
fn it_stops_at_a_target_and_is_never_worse_than_its_start() {
    let sandbox = Sandbox::new(format!("{GLASS}simulate minimize(target = -4400)"));
    let first = sandbox.simulate("--out out");
    assert!(first["stopped"] == "target" && number(&first["energy"]["best"]) <= -4400.0, "{first}");
    let sandbox = sandbox
        .with("spec.ebm", format!("{GLASS}simulate minimize(start = load(\"out/minimize/states.npy\"), sweeps = 1)"));
    assert!(number(&sandbox.simulate("")["energy"]["best"]) <= number(&first["energy"]["best"]));
}

#[test]
fn a_long_permutation_is_written_whole() {
    let sandbox = Sandbox::new(
        "units p: permutation[200]\nenergy = p[0]\nsimulate minimize(sweeps = 5)\nsimulate gibbs(sweeps = 2, chains = 1)",
    );
    sandbox.simulate("--out out");
    for step in ["minimize", "gibbs"] {
        let mut numbers = sandbox.array::<i16>(&format!("out/{step}/states.npy")).1;
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(0..200));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_search_keeps_its_best_state() {
    use std::process::{Command, Stdio};

    let sandbox = Sandbox::new(format!("{GLASS}simulate minimize(seconds = 1000)\nsimulate gibbs"));
    let mut child = sandbox
        .shell("true", "simulate spec.ebm --out out")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // The searches run on threads that have done nothing before them.
    let ticks = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("stat")).ok()?.split(' ').nth(13)?.parse().ok()
    };
    let threads = || std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
    while threads().skip(1).filter_map(ticks).max() < Some(10) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let summary: serde_json::Value = serde_json::from_slice(&sandbox.bytes("out/summary.json")).unwrap();
    let [step] = &summary["steps"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert!(step["stopped"] == "interrupted" && number(&step["energy"]["best"]) < -4000.0, "{step}");
    assert_eq!(sandbox.array::<i8>("out/minimize/best.npy").0, [2744]);
}

#[test]
fn solve_takes_couplings_or_clauses_with_no_spec() {
    let sandbox = Sandbox::new("")
        .with("ring.txt", "5 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 1\n")
        .with("two.qubo", "p qubo 0 2 2 1\n0 0 1\n1 1 2\n0 1 -4\n")
        .with("several.txt", "2\n1 1\n1 1 3\n1 1\n1 1 7\n")
        .with("f.cnf", "c three clauses\np cnf 2 3\n1 2 0\n-1 0\n-2 0\n")
        .with("hard.txt", "h 1 2 0\n3 -1 0\n5 -2 0\n");
    let cases = [
        ("ring.txt --seconds 5 --seed 2 --threads 1", "best_cut", json!(4.0)),
        ("two.qubo --keep 4", "energies", json!([-1.0, 0.0, 1.0, 2.0])),
        ("two.qubo --maximize", "best_objective", json!(2.0)),
        ("several.txt --problem 2", "best_objective", json!(7.0)),
        ("f.cnf", "energies", json!([1.0])),
        ("hard.txt --keep 9", "energies", json!([3.0, 5.0, 8.0])),
    ];
    for (arguments, key, expected) in cases {
        assert_eq!(
            sandbox.run(&format!("solve {arguments} --json --out out")).json()["steps"][0][key],
            expected,
            "{arguments}"
        );
        let replay = sandbox.run("simulate out/solve.ebm --params out/run.toml --json");
        assert!(!replay.err.contains("recorded"), "{}", replay.err);
        assert_eq!(replay.json()["steps"][0][key], expected, "{arguments}");
    }
    assert!(sandbox.run("solve several.txt").err.contains("this is the first"));
    sandbox.run("solve several.txt --problem 3").assert_refused("it holds 2 problems");
    sandbox.run("solve f.cnf --maximize").assert_refused("it holds clauses");
    assert_eq!(sandbox.run("solve f.cnf --seconds -1").status, Some(2));
    let imported = sandbox.run("import f.cnf").text();
    assert_eq!(sandbox.with("spec.ebm", imported).simulate("")["energy"]["best"], 1.0);
}

#[test]
fn a_permutation_with_one_free_unit_has_one_state() {
    let sandbox =
        Sandbox::new("units p: permutation[3]\nenergy = p[2]\nsimulate minimize(clamp = [[0, 1, ?], [?, 0, 1]])");
    let step = sandbox.simulate("--out out");
    assert!(step["feasible"] == true && step["proved"] == true, "{step}");
    assert_eq!(sandbox.array::<i8>("out/minimize/states.npy").1, [0, 1, 2, 2, 0, 1]);
}

#[test]
fn an_infeasible_run_replaces_an_earlier_best_state() {
    let spec =
        "param k = 1\nunits x: binary[4]\nconstraint a = sum(x) >= k\nconstraint b = sum(x) <= 2\nsimulate minimize";
    let sandbox = Sandbox::new(format!("{spec}\nenergy = sum(x)"));
    for (least, length) in [(1, 4), (3, 0)] {
        sandbox.simulate(&format!("--set k={least} --out out"));
        assert_eq!(sandbox.array::<i8>("out/minimize/best.npy").0, [length]);
    }
}

#[test]
fn an_equation_with_large_coefficients_does_not_hide_the_energy() {
    let draws = |modulus: usize| (1..=36).map(move |item: usize| 1 + item.pow(3) * 7919 % modulus);
    let (sizes, costs, total): (Vec<_>, Vec<_>, _) = (draws(997).collect(), draws(101).collect(), 8000);
    // The lowest cost of each total, by dynamic programming.
    let mut lowest = [vec![0], vec![usize::MAX; total]].concat();
    for (&size, &cost) in sizes.iter().zip(&costs) {
        (size..=total).rev().for_each(|sum| lowest[sum] = lowest[sum].min(lowest[sum - size].saturating_add(cost)));
    }
    let spec =
        format!("units x: binary[36]\nconstraint exact = dot({sizes:?}, x) == {total}\nenergy = dot({costs:?}, x)");
    // A search that heeds only the equation ends about 10% above the optimum.
    let target = 1.02 * lowest[total] as f64;
    let sandbox = Sandbox::new(format!("{spec}\nsimulate minimize(target = {target}, sweeps = 200000)"));
    for seed in 0..4 {
        assert_eq!(sandbox.simulate(&format!("--seed {seed}"))["stopped"], "target");
    }
}

#[test]
fn the_text_says_which_units_are_on() {
    let lines = |spec: &str| -> Vec<String> {
        let text =
            Sandbox::new(spec).with("d.csv", "name,value\ntent,4\nrope,1\nlamp,2\n").run("simulate spec.ebm").text();
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    };
    let items = "data d = load(\"d.csv\", labels = \"name\")\n";
    let two = "units x: binary[count(d)]\nconstraint two = sum(x) == 2\nenergy = -dot(d[:, 0], x)\nsimulate minimize(keep = 2)";
    let kept = lines(&format!("{items}{two}"));
    assert!(kept.contains(&"x is 1 for tent, lamp".into()), "{kept:?}");
    assert_eq!(kept[kept.len() - 3..], ["energy x is 1 for", "-6 tent, lamp", "-5 tent, rope"]);
    for (model, expected) in [
        (
            "units c: categorical(5)[count(d)]\nenergy = sum((c[i] - d[i])^2 for i in range(3))",
            "c tent = 4, rope = 1, lamp = 2",
        ),
        ("units x: binary[2, 3]\nenergy = sum(x) - 2 * x[1, 2] - 2 * x[0, 1]", "x is 1 at [0, 1], [1, 2]"),
        ("units x: binary[40]\nenergy = sum(x) - 2 * x[37]", "x is 1 at [37]"),
    ] {
        let printed = lines(&format!("{items}{model}\nsimulate minimize"));
        assert!(printed.contains(&expected.into()), "{printed:?}");
    }
}
