//! Results in the user's own names and shapes.

use crate::sandbox::{Sandbox, number};

fn text_of(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.bytes(name)).unwrap()
}

/// The first two columns agree in eight rows of ten, and the others are independent of them.
fn symptoms(header: &str) -> String {
    let row = |row: usize| {
        let second = if row % 10 < 8 { row % 2 } else { 1 - row % 2 };
        format!("{},{second},{},{}\n", row % 2, row / 10 % 2, row / 20 % 2)
    };
    format!("{header}\n{}", (0..40).map(row).collect::<String>())
}

const LEARNING: &str = "data rows = load(\"rows.csv\")\nunits x: binary[4]\nconnect J = full(x)
    learn fit on rows\nevaluate couplings\nsimulate minimize";

#[test]
fn learned_units_go_by_their_columns_and_stay_text() {
    let sandbox = Sandbox::new(LEARNING).with("rows.csv", symptoms("\"fever, high\",=1+1,<b>cough,rash"));
    let printed = sandbox.run("simulate spec.ebm --out out").text();
    assert!(printed.contains("fever, high") && !printed.contains("x["), "{printed}");
    let pairs = text_of(&sandbox, "out/couplings/pairs.csv");
    assert!(pairs.starts_with("i,j,score,first,second\n0,1,") && pairs.contains(",\"fever, high\",'=1+1\n"), "{pairs}");
    assert!(text_of(&sandbox, "out/minimize/layers/x.csv").starts_with("name,x\n\"fever, high\","));
    let network = text_of(&sandbox, "out/fit/network.svg");
    assert!(network.contains("&lt;b&gt;cough") && network.contains("<title>fever, high, =1+1: 2.77<"), "{network}");
    assert_eq!(network.matches("<path").count(), 1);
    assert!(!text_of(&sandbox, "out/report.html").contains("<b>cough"));
    let sandbox = sandbox.with("spec.ebm", "units x: binary[4]\nconnect J = full(x)\nsimulate gibbs");
    assert!(sandbox.run("simulate spec.ebm --weights out/weights.safetensors").text().contains("rash"));
}

#[test]
fn a_name_that_two_columns_share_is_not_used() {
    let printed = Sandbox::new(LEARNING).with("rows.csv", symptoms("a,a,cough,rash")).run("simulate spec.ebm").text();
    assert!(printed.contains("x[0]") && printed.contains("x[1]") && !printed.contains("x[2]"), "{printed}");
}

#[test]
fn other_units_are_written_as_in_a_formula() {
    let spec = "units g: spin[2, 2]\nunits y: binary[pairs(3)]\nunits z: spin\nenergy = -sum(g) - sum(y) - z";
    let printed = Sandbox::new(spec).run("exact spec.ebm").text();
    assert!(["g[1, 0]", "y[1, 2]", " z "].iter().all(|name| printed.contains(name)), "{printed}");
}

#[test]
fn minimize_writes_each_layer_in_its_shape_and_draws_tables() {
    let sandbox = Sandbox::new(
        "units a: categorical(6)[2, 3]\nunits A: permutation[3]\nunits y: binary[pairs(3)]\nunits big: spin[2, 70]
        units cube: binary[2, 2, 2]
        energy = sum((a[k] - k)^2 for k in range(6)) + dot([1, 2, 3], A) + sum(y) - 2 * y[0, 2] - sum(big) + sum(cube) - 2 * cube[1, 0, 1]
        simulate minimize",
    );
    sandbox.simulate("--out out");
    for (layer, table) in [
        ("a", "0,1,2\n3,4,5\n"),
        ("A-2", "2\n1\n0\n"),
        ("y", "0,0,1\n0,0,0\n1,0,0\n"),
        ("cube", "0,0\n0,0\n0,1\n0,0\n"),
    ] {
        assert_eq!(text_of(&sandbox, &format!("out/minimize/layers/{layer}.csv")), table);
    }
    assert!(text_of(&sandbox, "out/minimize/layers/a.svg").contains(">5</text>"));
    assert!(sandbox.path("out/minimize/layers/big.png").exists());
    let sandbox =
        sandbox.with("spec.ebm", "units a: binary[2, 3]\nconstraint odd = 2 * sum(a) == 3\nsimulate minimize");
    sandbox.run("simulate spec.ebm --out out");
    assert!(!sandbox.path("out/minimize/layers/a.csv").exists(), "an earlier answer must not pass for this one");
}

#[test]
fn solve_takes_a_target_and_sweeps() {
    let ring: String = (1..=200).map(|node| format!("{node} {} 1\n", node % 200 + 1)).collect();
    let sandbox = Sandbox::new("").with("ring.txt", format!("200 200\n{ring}"));
    let step = sandbox.run("solve ring.txt --target -150 --sweeps 300 --json --out out").json()["steps"][0].take();
    assert!(number(&step["best_cut"]) >= 150.0);
    assert!(text_of(&sandbox, "out/solve.ebm").contains("minimize(sweeps = 300, target = -150)"));
    assert_eq!(sandbox.run("solve ring.txt --target nan").status, Some(2));
}

#[test]
fn a_scan_of_two_parameters_is_mapped_and_its_warnings_are_grouped() {
    let sandbox = Sandbox::new(
        "param a = 1\nparam b = 1\nunits x: binary[2]\nenergy = -a * x[0] - b * x[1]\nsimulate minimize(target = -1000)",
    );
    sandbox.run("simulate spec.ebm --scan a=20,10 --scan b=1,2,3 --out out").text();
    let map = text_of(&sandbox, "out/map-minimize-best-energy.svg");
    let places = ["-21", "-22", "-23", "-11", "-12", "-13"].map(|value| map.find(&format!(">{value}</text>")).unwrap());
    assert!(places.is_sorted(), "the first parameter rises up the page");
    let page = text_of(&sandbox, "out/report.html");
    assert_eq!(page.matches("short of the target").count(), 1);
    assert!(page.contains("Likewise in 5 other runs"));
}

/// Only the first pattern is stored, so the cue of the second falls to it.
#[test]
fn the_overlap_with_the_cued_pattern_shows_a_lost_recall() {
    let step = Sandbox::new(
        "data both = [[1, 1, 1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 1, -1, -1, -1]]\nunits x: spin[8]\nconnect w = full(x)
        learn hebbian on take(both, 1)
        simulate hopfield(start = [[-1, -1, -1, -1, -1, -1, -1, -1], [1, 1, 1, 1, 1, -1, -1, -1]], patterns = both, order = [7, 6, 5, 4, 3, 2, 1, 0])",
    )
    .simulate("");
    assert_eq!(step["mean_overlap"], 1.0);
    assert_eq!(step["recall"][1]["cue_overlap"], 0.25);
    assert_eq!(step["mean_cue_overlap"], 0.625);
}
