//! The legends, axes and scales of figures.

use std::collections::BTreeSet;

use crate::sandbox::Sandbox;

fn attribute<'t>(element: &'t str, name: &str) -> &'t str {
    element.split_once(&format!(" {name}=\"")).unwrap().1.split('"').next().unwrap()
}

#[test]
fn every_line_of_a_scan_has_its_own_colour_and_its_whole_name() {
    let names: Vec<String> = (10..24).map(|line| format!("{}{line}", "a-long-name/".repeat(8))).collect();
    let sandbox = Sandbox::new("param note = \"\"\nparam h = 1\nunits x: spin\nenergy = bias(x, values = h)");
    sandbox.run(&format!("exact spec.ebm --scan note={} --scan h=1,2 --out out", names.join(","))).text();
    let svg = String::from_utf8(sandbox.bytes("out/scan-exact-mean-energy.svg")).unwrap();
    let colours: BTreeSet<&str> = svg.split("<circle").skip(1).map(|dot| attribute(dot, "fill")).collect();
    assert_eq!(colours.len(), names.len());

    let texts = svg.split("<text").skip(1).map(|text| (text, text.split(['>', '<']).nth(1).unwrap().trim()));
    let joined: String = texts.clone().map(|(_, words)| words).collect();
    assert!(names.iter().all(|name| joined.contains(name)));
    for (text, words) in texts.filter(|(_, words)| words.contains("name")) {
        assert!(attribute(text, "x").parse::<usize>().unwrap() + 6 * words.len() <= 560, "{words}");
    }
}

/// Doubling every weight leaves the colours as they were, so only the scale can tell the pictures apart.
#[test]
fn pictures_of_weights_show_their_scale() {
    for (shape, file) in [("4", "weights.png"), ("2, 2", "filters.png")] {
        let picture = |weight: f64| {
            let sandbox = Sandbox::new(format!(
                "units v: binary[{shape}]\nunits h: hidden binary[2]\nconnect c = bipartite(v, h)\n\
                 energy = -coupling(c, weights = {weight})\nlearn exact(epochs = 1, rate = 1e-9) on [1, 0, 0, 1]"
            ));
            sandbox.steps("train", "--out out");
            sandbox.bytes(&format!("out/exact/{file}"))
        };
        assert!(picture(1.0) != picture(2.0), "{file}");
    }
}
