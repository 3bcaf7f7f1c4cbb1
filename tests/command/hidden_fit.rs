//! `learn fit` by gradient, learned variances, and the defaults of `cd` and `pcd` on rows that once broke them.

use std::f64::consts::{E, LN_2, TAU};
use std::path::Path;

use crate::sandbox::{ROOT, Sandbox, in_turn, number};

/// A quarter of the rows are near all ones, and the rest near all zeros.
fn clusters(name: &str, rows: usize, units: usize, noise: f64) -> String {
    format!("data {name} = corrupt([[r % 4 == 0 for i in range({units})] for r in range({rows})], {noise})")
}

fn entropy(p: f64) -> f64 {
    -p * p.ln() - (1.0 - p) * (1.0 - p).ln()
}

/// No Gibbs sweep crosses between the clusters, and the model is too wide for an exact sum.
#[test]
fn clusters_keep_their_shares_in_the_model_its_draws_and_its_file() {
    let sandbox = Sandbox::new(format!(
        "{}\n{}\nunits v: binary[60]\nunits h: hidden binary[30]\nconnect c = bipartite(v, h)
         learn fit(validate = other) on rows\nevaluate likelihood(steps = 2000, bracket = true) on other\nsimulate draw",
        clusters("rows", 800, 60, 0.1),
        clusters("other", 400, 60, 0.1),
    ));
    let steps = sandbox.steps("simulate", "--out out");
    assert!(
        steps[0]["method"] == "gradient" && steps[0]["converged"] == true && number(&steps[0]["penalty"]) > 0.0,
        "{steps}"
    );
    // One cluster alone would lose over 10 nats, and the mean of 400 rows has an error of 0.26.
    let truth = -60.0 * entropy(0.1) - entropy(0.25);
    assert!((number(&steps[1]["mean"]) - truth).abs() < 1.0, "{steps}");
    assert!((number(&steps[1]["mean"]) - number(&steps[1]["conservative"])).abs() < 0.2, "{steps}");
    assert!(steps[2]["method"] == "annealing" && steps[2]["mixed"] == true, "{steps}");
    let (_, states) = sandbox.array::<i8>("out/draw/states.npy");
    let small = states.chunks(90).filter(|state| state[..60].iter().sum::<i8>() > 30).count();
    assert!((180..=320).contains(&small), "{small}");

    let picture = String::from_utf8(sandbox.bytes("out/fit/components.svg")).unwrap();
    assert_eq!(picture.matches("<circle").count(), 1000);
    sandbox.steps("simulate", "--weights out/weights.safetensors --out again");
    assert!(sandbox.bytes("again/draw/states.npy") == sandbox.bytes("out/draw/states.npy"));
}

/// The maximum has the rows' covariance, [[2.5, 1.5], [1.5, 2.5]] times the scale squared.
#[test]
fn learned_variances_reach_the_closed_form_at_any_scale() {
    for &(scale, offset) in in_turn(&[(1e5, 3e6), (1e-6, 0.0), (1.0, 0.0)], 0) {
        let rows =
            [[2.0, 2.0], [-2.0, -2.0], [1.0, -1.0], [-1.0, 1.0]].map(|row: [f64; 2]| row.map(|x| scale * x + offset));
        let sandbox = Sandbox::new(format!(
            "units g: gaussian(variance = learned)[2]\nconnect c = full(g)\nlearn fit on {rows:?}\nevaluate likelihood on {rows:?}"
        ));
        let steps = sandbox.steps("train", "--out out");
        let maximum = -(TAU * E).ln() - LN_2 - 2.0 * scale.ln();
        assert!((number(&steps[1]["mean"]) - maximum).abs() < 0.002, "{steps}");
        assert!((number(&steps[0]["log_likelihood"]) - 4.0 * maximum).abs() < 0.008, "{steps}");
        assert!((number(&steps[0]["aic"]) - (10.0 - 8.0 * maximum)).abs() < 0.016, "{steps}");
        let baseline = -(TAU * E * 2.5 * scale * scale).ln();
        assert!((number(&steps[1]["baseline"]) - baseline).abs() < 1e-4, "{steps}");
        let variances = &sandbox.weights()["g.variance"].1;
        assert!(
            variances.iter().all(|&variance| (f64::from(variance) / scale / scale - 1.6).abs() < 0.08),
            "{variances:?}"
        );
    }
}

#[test]
fn narrow_blobs_are_learned() {
    let cases = [(4, 0.25, 0.15), (8, 0.05, 0.4)];
    for &(blobs, sd, tolerance) in in_turn(&cases, 0) {
        let angle = format!("{TAU} * (r % {blobs}) / {blobs}");
        let rows = format!("[[cos({angle}) + normal(0, {sd}), sin({angle}) + normal(0, {sd})] for r in range(1001)]");
        let spec = format!(
            "data rows = {rows}\ndata other = {rows}\nunits v: gaussian(variance = learned)[2]\nunits h: hidden binary[12]
             connect c = bipartite(v, h)\nlearn fit on rows\nevaluate likelihood on other"
        );
        let steps = Sandbox::new(spec).steps("train", "");
        let truth = -(f64::from(blobs) * TAU * E * sd * sd).ln();
        assert!((number(&steps[1]["mean"]) - truth).abs() < tolerance, "{steps}");
    }
}

/// The gradient between inputs and labels starts near 0, so a penalty that came too soon would leave every weight there.
#[test]
fn a_few_hidden_units_between_inputs_and_labels_start_to_learn() {
    let spec = "data digits = load(\"digits.csv\", labels = \"digit\", scale = 16)
        units pixels: input binary[8, 8]\nunits h: hidden binary[4]\nunits label: categorical(10)
        connect net = layered(pixels, h, label)\nlearn fit on take(digits, 1500)\nevaluate accuracy on skip(digits, 1500)";
    let sandbox = Sandbox::new(spec).with("digits.csv", include_bytes!("../../specs/data/digits.csv"));
    let steps = sandbox.steps("train", "--seed 1");
    assert!(number(&steps[1]["accuracy"]) > 0.6, "{steps}");
}

#[test]
fn only_some_rules_and_layers_learn_variances() {
    let units = "units g: gaussian(variance = learned)[2]\nconnect c = full(g)";
    let rows = "[[2, 2], [-2, -2], [1, -1], [-1, 1]]";
    for (spec, cause) in [
        (format!("{units}\nlearn exact on {rows}"), "does not learn variances"),
        (format!("{units}\nlearn pseudolikelihood on {rows}"), "does not learn variances"),
        (format!("{units}\nweight a\nenergy = a * g[0]\nlearn fit on {rows}"), "together with formulas"),
        ("units g: hidden gaussian(variance = learned)".into(), "only a visible unit"),
    ] {
        Sandbox::new(spec).run("check spec.ebm").assert_refused(cause);
    }
    let sandbox = Sandbox::new(format!("{units}\nlearn pcd(epochs = 3000) on {rows}"));
    sandbox.steps("train", "--out out");
    let variances = &sandbox.weights()["g.variance"].1;
    assert!(variances.iter().all(|variance| (variance - 1.6).abs() < 0.2), "{variances:?}");
}

#[test]
fn stored_variances_and_paths_load() {
    let stored = |name: &str| std::fs::read(Path::new(ROOT).join("tests/stored").join(name)).unwrap();
    let sandbox = Sandbox::new(stored("variances.ebm")).with("weights", stored("weights-3.safetensors"));
    let steps = sandbox.steps("simulate", "--weights weights");
    assert!((number(&steps[0]["mean"]) - 0.169970574).abs() < 1e-8 && steps[1]["method"] == "annealing", "{steps}");
}

#[test]
fn the_defaults_of_cd_and_pcd_neither_diverge_on_clusters_nor_learn_noise() {
    let cases = [
        (clusters("rows", 400, 400, 0.25), clusters("other", 100, 400, 0.25), 20, 5.0),
        (clusters("rows", 60, 200, 0.2), clusters("other", 100, 200, 0.2), 1000, 0.0),
    ];
    for (turn, (rows, other, epochs, least_gain)) in cases.iter().enumerate() {
        for rule in in_turn(&["pcd", "cd"], turn) {
            let spec = format!(
                "{rows}\n{other}\nunits v: binary[size(rows)]\nunits h: hidden binary[100]\nconnect c = bipartite(v, h)
                 learn {rule}(epochs = {epochs}) on rows\nevaluate likelihood(steps = 300) on other"
            );
            let steps = Sandbox::new(spec).steps("train", "");
            assert!(number(&steps[1]["mean"]) > number(&steps[1]["baseline"]) + least_gain, "{steps}");
        }
    }
}

/// The fixed term only shifts a bias, so the model should score as the plain one does, 8 nats above independent units.
#[test]
fn a_gaussian_rbm_with_a_fixed_term_learns_under_the_defaults() {
    let sandbox = Sandbox::new(
        "data digits = load(\"digits.csv\", labels = \"digit\")\ndata train = take(digits, 1500)
         units v: gaussian[8, 8]\nunits h: hidden binary[64]\nconnect vh = bipartite(v, h)
         energy = 0.123 * v[0] - coupling(vh) - bias(v) - bias(h)
         learn pcd on standardize(train)
         evaluate likelihood(steps = 1000) on standardize(skip(digits, 1500), like = train)",
    )
    .with("digits.csv", std::fs::read(Path::new(ROOT).join("specs/data/digits.csv")).unwrap());
    let score = &sandbox.steps("train", "")[1];
    assert!(number(&score["mean"]) > number(&score["baseline"]) + 6.0, "{score}");
}
