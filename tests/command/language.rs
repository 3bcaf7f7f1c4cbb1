//! What specs mean.

use serde_json::json;

use crate::sandbox::{Sandbox, number};

#[test]
fn arithmetic_follows_the_usual_rules() {
    for (text, value) in [
        ("-2 ^ 2", -4.0),
        ("2 ^ 3 ^ 2", 512.0),
        ("2 ^ -1", 0.5),
        ("7 - 2 - 1 + 12 / 3 / 2 * 3", 10.0),
        ("(1 + 2) * --3", 9.0),
        ("round(2.5) + sqrt(16) + ln(exp(2)) + 1 / inf", 9.0),
        ("1_000 + .5 + 2. + 25e-2", 1002.75),
        ("size([[1, 1, 1], [0, 0, 0]]) * 10 + count(skip(random_patterns(7, 2), 3))", 34.0),
    ] {
        assert_eq!(Sandbox::new(format!("units x: spin\nenergy = {text}")).energies("")[0], value, "{text}");
    }
}

#[test]
fn terms_add_with_the_signs_written_and_each_pair_once() {
    let sandbox = Sandbox::new(
        "units x: spin[2]\nconnect a = full(x)\nconnect b = lattice(x)
         energy = 10 - 3 * coupling(a, weights = [[0, 1], [1, 0]]) + coupling(b, weights = 4) / 2 + bias(x, values = [0.25, 0])",
    );
    assert_eq!(sandbox.energies(""), [8.75, 10.75, 11.25, 9.25]);
}

#[test]
fn a_matrix_follows_the_order_in_which_layers_are_named() {
    let layers = "units a: binary\nunits b: binary[2]\n";
    let full = Sandbox::new(format!(
        "{layers}connect c = full(b, a)\nenergy = coupling(c, weights = [[0, 1, 2], [1, 0, 4], [2, 4, 0]])"
    ));
    assert_eq!(full.energies(""), [0.0, 0.0, 0.0, 1.0, 0.0, 4.0, 2.0, 7.0]);
    let across =
        Sandbox::new(format!("{layers}connect c = bipartite(b, a)\nenergy = coupling(c, weights = [[2], [4]])"));
    assert_eq!(across.energies(""), [0.0, 0.0, 0.0, 0.0, 0.0, 4.0, 2.0, 6.0]);
}

#[test]
fn a_list_of_weights_follows_the_lattice_by_unit_and_then_by_axis() {
    let sandbox =
        Sandbox::new("units x: binary[2, 2]\nconnect c = lattice(x)\nenergy = coupling(c, weights = [1, 2, 4, 8])");
    let energies = sandbox.energies("");
    assert_eq!([0b1010, 0b1100, 0b0101, 0b0011, 0b1001].map(|state| energies[state]), [1.0, 2.0, 4.0, 8.0, 0.0]);
}

#[test]
fn connections_have_the_edges_that_they_should() {
    for (shape, connection, edges) in [
        ("4, 5", "lattice(x)", 40),
        ("4, 5", "lattice(x, periodic = false)", 31),
        ("1, 2, 3", "lattice(x)", 9),
        ("7", "random(x, 3)", 11),
        ("7", "random(x, 6)", 21),
    ] {
        // With every unit on, the energy counts the edges.
        let spec = format!(
            "units x: spin[{shape}]\nconnect c = {connection}\nenergy = coupling(c, weights = 1)\nsimulate gibbs(clamp = {{x: 1}}, sweeps = 1)"
        );
        let summary = Sandbox::new(spec).run("simulate spec.ebm --json").json();
        assert_eq!(
            (&summary["model"]["edges"], number(&summary["steps"][0]["energy"]["mean"])),
            (&edges.into(), edges.into())
        );
    }
    let complete = |call| {
        Sandbox::new(format!("units x: spin[5]\nconnect c = {call}\nenergy = coupling(c, weights = 1)")).energies("")
    };
    assert_eq!(complete("random(x, 4)"), complete("full(x)"));
}

#[test]
fn a_graph_serves_as_a_cut_or_as_its_own_objective() {
    let run = |term: &str| {
        let spec = format!("data g = graph(\"g\", gset)\nunits x: binary[size(g)]\nconnect c = edges(x, g)\n{term}");
        Sandbox::new(spec).with("g", "2 2\n1 2 3\n2 2 -5\n")
    };
    assert_eq!(run("energy = quadratic(c)").energies(""), [0.0, -5.0, 0.0, -2.0]);
    assert_eq!(run("energy = -cut(c)").energies(""), [0.0, -3.0, -3.0, 0.0]);
    assert_eq!(run("").energies(""), [0.0, 0.0, 0.0, -3.0]);
    assert!(run("").run("check spec.ebm").err.contains("leaves out the graph's 1 diagonal value"));
}

#[test]
fn built_in_names_are_not_reserved() {
    let sandbox = Sandbox::new(
        "param anneal = 3\nparam random = 2\nunits full: spin[random]\nconnect coupling = full(full)
         simulate gibbs = metropolis(temperature = anneal, order = random, start = random)\nsimulate gibbs\nsimulate gibbs",
    );
    let steps = &sandbox.run("simulate spec.ebm --json").json()["steps"];
    assert_eq!([0, 1, 2].map(|step| steps[step]["name"].as_str().unwrap()), ["gibbs", "gibbs-2", "gibbs-3"]);
    assert_eq!(steps[0]["temperature"]["from"], 3.0);
}

#[test]
fn a_path_is_relative_to_where_it_was_written() {
    let spec = "param folder = \"data\"\nunits x: binary\nenergy = bias(x, values = load(path(folder, \"b.csv\")))";
    let sandbox = (Sandbox::new("").with("specs/s.ebm", spec).with("specs/data/b.csv", "1").with("data/b.csv", "2"))
        .with("settings/p.toml", "[params]\nfolder = \"data\"")
        .with("settings/data/b.csv", "3");
    for (flags, bias) in [
        ("", 1.0),
        ("--set folder=data", 2.0),
        ("--params settings/p.toml", 3.0),
        ("--set folder=data --params settings/p.toml", 2.0),
    ] {
        assert_eq!(
            sandbox.run(&format!("exact specs/s.ebm --json {flags}")).json()["states"][1]["energy"],
            bias,
            "{flags}"
        );
    }
}

#[test]
fn set_reads_its_value_as_the_type_of_the_default() {
    let sandbox = Sandbox::new(
        "param b = [0, 0]\nparam k = 1\nparam file = \"none\"\nunits x: binary[2]\nenergy = k * bias(x, values = b) + size(load(file))",
    );
    assert_eq!(sandbox.with("12", "5").energies("--set b=[1,2] --set k=1/4 --set file=12"), [1.0, 1.5, 1.25, 1.75]);
}

#[test]
fn data_is_read_only_for_the_steps_that_run() {
    let sandbox = Sandbox::new(
        "units x: spin[2]\nconnect c = full(x)\nsimulate a = gibbs\nsimulate b = gibbs(start = load(\"none\"))",
    );
    assert_eq!(sandbox.simulate("--only a")["name"], "a");
    assert_eq!(sandbox.energies(""), [0.0; 4]);
    sandbox.run("simulate spec.ebm").assert_refused("cannot read none");
}

#[test]
fn corrupt_and_erase_change_exactly_the_fraction_asked() {
    let ones = format!("[[{0}], [{0}]]", ["1"; 20].join(", "));
    for (cues, on) in [
        (format!("corrupt({ones}, 0.25)"), 15),
        (format!("erase({ones}, 0.4)"), 12),
        (format!("erase({ones}, where = corrupt({ones}, 0.1))"), 2),
    ] {
        // Free units turn off.
        let sandbox = Sandbox::new(format!(
            "units x: binary[20]\nenergy = bias(x, values = 1)\nsimulate s = hopfield(clamp = {cues})"
        ));
        sandbox.simulate("--out out");
        let (_, states) = sandbox.array::<i8>("out/s/states.npy");
        assert_eq!(states.chunks(20).map(|row| row.iter().sum()).collect::<Vec<i8>>(), [on, on], "{cues}");
        assert_ne!(states[..20], states[20..]);
    }
}

#[test]
fn layers_that_the_start_does_not_cover_update_first() {
    let steps = [
        "gibbs(temperature = 0, ",
        "gibbs(temperature = 0, order = sequential, ",
        "hopfield(",
        "hopfield(order = synchronous, ",
    ];
    for (step, engine) in steps.into_iter().flat_map(|step| ["dense", "sparse"].map(|engine| (step, engine))) {
        let sandbox = Sandbox::new(format!(
            "units v: spin[3]\nunits h: hidden spin[3]\nconnect c = bipartite(v, h)\nenergy = -coupling(c, weights = 1)
             simulate {step}start = [1, 1, 1], chains = 100)"
        ));
        assert_eq!(sandbox.simulate(&format!("--engine {engine}"))["magnetization"]["mean"], 1.0, "{step} on {engine}");
    }
}

#[test]
fn anneal_scales_with_the_weights_and_ignores_one_tiny_coupling() {
    let range = |factor: f64, last: f64| {
        let spec = format!(
            "units x: spin[8]\nconnect c = lattice(x)\nenergy = {factor} * coupling(c, weights = [1, -1, 1, 1, -1, 1, 1, {last}])
             simulate metropolis(temperature = anneal, sweeps = 2)"
        );
        let temperature = &Sandbox::new(spec).simulate("")["temperature"];
        [number(&temperature["from"]), number(&temperature["to"])]
    };
    assert_eq!(range(1024.0, 1.0), range(1.0, 1.0).map(|temperature| 1024.0 * temperature));
    assert_eq!(range(1.0, 1e-9), [1.75f64.sqrt(), range(1.0, 1.0)[1]]);
}

#[test]
fn a_spec_with_no_simulation_ends_with_a_default_one() {
    let model = "units x: spin[4]\nconnect c = full(x)\n";
    let sampling = Sandbox::new(model).simulate("");
    assert_eq!(json!([sampling["name"], sampling["chains"], sampling["sweeps"]]), json!(["gibbs", 64, 1000]));
    let recalling = Sandbox::new(format!("{model}learn hebbian on [1, 1, -1, 1]")).simulate("");
    assert_eq!(json!([recalling["name"], recalling["recall"][0]["outcome"]]), json!(["hopfield", "pattern"]));
}
