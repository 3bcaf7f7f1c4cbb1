//! What `report.html` says, and in which order.

use crate::sandbox::{ROOT, Sandbox, number};

fn page(spec: &str, command: &str) -> String {
    let sandbox = Sandbox::new(spec);
    sandbox.run(&format!("{command} spec.ebm --out out")).text();
    String::from_utf8(sandbox.bytes("out/report.html")).unwrap().split_once("<body>").unwrap().1.into()
}

/// What lies between each `opener` and the next `closer`.
fn between<'t>(text: &'t str, opener: &str, closer: &str) -> Vec<&'t str> {
    text.split(opener).skip(1).map(|rest| rest.split_once(closer).unwrap().0).collect()
}

/// The text of some markup, with a space in place of its tags.
fn words(markup: &str) -> String {
    let parts = markup.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The rows of the table of minima.
fn minima(page: &str) -> Vec<String> {
    let table = between(page, "states</th></tr></thead>", "</table>")[0];
    between(table, "<tr>", "</tr>").into_iter().map(words).collect()
}

#[test]
fn it_opens_with_the_warnings_and_the_findings_and_ends_with_the_spec() {
    let spec = "data idle = [1]\nunits x: binary[3]\nmeasure count = sum(x)\nconstraint two = count == 2\n\
                energy = -dot([4, 1, 7], x)\nsimulate minimize(keep = 5)";
    let page = page(spec, "simulate");
    let top = words(page.split_once("<h2>").unwrap().0);
    for part in [
        "line 1 of the spec:  nothing uses",
        "only 3 feasible states",
        "best energy, proved -11 count 2 best state 1 0 1",
    ] {
        assert!(top.contains(part), "no `{part}` in {top}");
    }
    assert_eq!(between(&page, "<h2>", "</h2>"), ["simulate minimize", "The energy landscape", "The model", "The spec"]);
    assert_eq!(page.matches("<pre").count(), 1);
    assert!(page.contains("scope=\"row\">3 states kept</th><td"));
}

#[test]
fn a_scan_opens_with_the_warnings_of_its_runs() {
    let spec = "param k = 1\nunits x: binary[2]\nenergy = sum(x)\nsimulate minimize(keep = k)";
    let top = words(page(spec, "simulate --scan k=1,9").split_once("<h2>").unwrap().0);
    assert!(
        top.contains("minimize at k = 9, seed = 0: the model has only 4") && top.contains("runs finished 2 of 2"),
        "{top}"
    );
}

#[test]
fn the_energy_is_typeset_with_the_brackets_that_it_needs() {
    let typeset = |energy: &str| {
        let declarations = "param n = 3\nunits s: spin[n]\nunits h: hidden binary[2]\nconnect c = bipartite(s, h)";
        let page = page(&format!("{declarations}\n{energy}\nsimulate gibbs(sweeps = 2)"), "simulate");
        let equation = between(&page, "<div class=\"equation\" tabindex=\"0\">", "</div>").pop().unwrap();
        words(&equation.replace("<mfrac>", "frac<a>").replace("<msup>", "<a>pow<a>")).replace(' ', "")
    };
    for (energy, expected) in [
        ("", "E=−∑i,j∈cwijsihj−∑ibisi−∑ibihi"),
        ("energy = 2 - 0.5 * cut(c)", "E=−0.5∑i,j∈cwij[si≠hj]+2"),
        ("energy = -sum(s[i] * s[(i + 1) % n] - 1 for i in range(n) if i != 1)", "E=−∑i=0i≠1n−1(sis(i+1)modn−1)"),
        (
            "energy = sum(s) * (s[0] - (s[1] - 2)) - -s[0]^2 - coupling(c, weights = 1)",
            "E=(∑s)(s0−(s1−2))−(−pows02)−∑i,j∈cwijsihj",
        ),
        ("energy = (-dot(s, s))^2 + (h[0] or not h[1] and s[0] > 0)", "E=pow(−(s⋅s))2+[h0∨(¬h1∧s0&gt;0)]"),
        (
            "param mu = 1\nenergy = 2e-7 * mu * sum(s[0] for i in [0, 2] for j in range(n + 5))",
            "E=2⋅pow10−7μ∑i∈{0,2}∑j=0n+4s0",
        ),
        ("constraint few = abs(s[i] + h[0]) <= 1 for i in range(1, n)", "few:|si+h0|≤1for1≤i&lt;n"),
    ] {
        assert_eq!(typeset(energy), expected);
    }
}

/// Three orthogonal patterns have the eight mixtures sign(±a ± b ± c). In eight spins, each has E = -1.5, and no field
/// is against it.
#[test]
fn the_minima_of_a_memory_are_its_fixed_points() {
    let spec = std::fs::read_to_string(format!("{ROOT}/specs/landscape.ebm")).unwrap();
    let (page, states) = (page(&spec, "simulate"), 0..256);
    let every = states.map(|state: u32| format!("{:?}", Vec::from_iter((0..8).map(|unit| state >> unit & 1))));
    let stability = Sandbox::new(format!("{spec}evaluate stability on [{}]", every.collect::<Vec<_>>().join(", ")));
    let minima = minima(&page);
    assert_eq!(number(&stability.simulate("")["fixed_points"]), minima.len() as f64);
    let sizes = minima.iter().map(|row| row.rsplit(' ').next().unwrap().parse::<usize>().unwrap());
    assert_eq!((sizes.sum::<usize>(), page.matches("</title></circle>").count()), (256, 256));
    for row in ["++++−−−− pattern 1 -2.5", "−−++−−++ inverse of pattern 2 -2.5", "+++−+−−− spurious -1.5"]
    {
        assert!(minima.iter().any(|found| found.contains(row)), "no `{row}` in {minima:?}");
    }
}

#[test]
fn a_basin_follows_the_steepest_descent_and_swaps_keep_a_count() {
    // E is 0, -1, -2 and 3 in 00, 01, 10 and 11.
    let two = "units x: binary[2]\nenergy = -2 * x[0] - x[1] + 6 * x[0] * x[1]";
    assert_eq!(minima(&page(two, "exact")), ["1 10 ground state -2 3", "2 01 local minimum -1 1"]);
    let one_hot = "units x: binary[3]\nconstraint one = sum(x) == 1\nenergy = dot([3, 1, 2], x)";
    assert_eq!(minima(&page(one_hot, "exact")), ["1 010 ground state 1 3"]);
    // Only the units of the count exchange their values, whichever layers they are in.
    let pair = "units x: binary[2]\nunits y: binary[2]\nconstraint one = sum(x) == 1\nenergy = x[0] - y[0] - 2 * y[1] + 5 * y[0] * y[1]";
    assert_eq!(minima(&page(pair, "exact")), ["1 0101 ground state -2 6", "2 0110 local minimum -1 2"]);
    let across = "units x: binary\nunits y: binary\nconstraint one = x + y == 1\nenergy = x";
    assert_eq!(minima(&page(across, "exact")), ["1 01 ground state 0 2"]);
    let penalty = "units x: binary[2]\nenergy = 1e9 * (x[0] + x[1] - 1)^2 - x[0]";
    assert_eq!(minima(&page(penalty, "exact")), ["1 10 ground state -1 3", "2 01 local minimum 0 1"]);
    // From 00, a move to 01 or 10 costs nothing, and both descend.
    let plateau = "units x: binary[2]\nenergy = -x[0] * x[1]";
    assert_eq!(minima(&page(plateau, "exact")), ["1 11 ground state -1 3", "2 00 plateau 0 1"]);
    assert!(!page("units x: spin[11]\nenergy = sum(x)", "exact").contains("The energy landscape"));
}

#[test]
fn exact_draws_each_samplers_frequencies_beside_the_probabilities() {
    let model = "units x: binary[2]\nenergy = ln(3) * x[0] + ln(2) * x[1]\n";
    let steps = "simulate gibbs\nsimulate held = metropolis(temperature = 0.5, clamp = [1, ?])\nsimulate cooled = gibbs(temperature = anneal)";
    let bars = |page: &str| -> Vec<Vec<f64>> {
        let figures = between(page, "Boltzmann probability", "</svg>").into_iter();
        let shares = |figure| between(figure, "font-size=\"11\">", "<").iter().map(|it| it.parse().unwrap()).collect();
        figures.map(shares).collect()
    };
    let drawn = bars(&page(&format!("{model}{steps}"), "exact"));
    let expected: [&[f64]; 2] = [&[0.5, 0.25, 0.1667, 0.0833], &[0.8, 0.2]];
    assert_eq!(drawn.iter().map(|bars| Vec::from_iter(bars.iter().copied().step_by(2))).collect::<Vec<_>>(), expected);
    // 48,000 samples, independent or anticorrelated, give a share an error of at most 0.0023. This is five times that.
    assert!(drawn.concat().chunks(2).all(|pair| (pair[0] - pair[1]).abs() < 0.0115 && pair[0] != pair[1]), "{drawn:?}");

    assert_eq!(bars(&page(&format!("{model}{steps}"), "exact --temperature inf"))[0][0], 0.25);
    // The probabilities at the page's own temperature are always drawn, and a step that cannot run only gets a warning.
    assert_eq!(bars(&page(&format!("{model}simulate gibbs(temperature = 3)"), "exact"))[0], expected[0]);
    for (steps, warnings) in [("", 0), ("simulate gibbs(start = load(\"missing.csv\"))", 1)] {
        let page = page(&format!("{model}{steps}"), "exact");
        assert_eq!(
            (bars(&page), page.matches("lacks the frequencies").count()),
            (vec![expected[0].to_vec()], warnings)
        );
    }
}
