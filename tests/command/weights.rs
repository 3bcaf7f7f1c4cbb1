//! Weights that the spec gives: the shapes that they may take, and the slips that get a warning.

use crate::sandbox::Sandbox;

fn warnings(spec: &str) -> String {
    let output = Sandbox::new(spec).with("picture", "1,0,0\n0,1,1").run("check spec.ebm");
    assert_eq!(output.status, Some(0), "{}", output.err);
    output.err
}

/// The energies of a spec that has no warning.
#[track_caller]
fn energies(spec: &str) -> Vec<f64> {
    assert_eq!(warnings(spec), "", "{spec}");
    Sandbox::new(spec).with("picture", "1,0,0\n0,1,1").energies("")
}

#[test]
fn every_edge_shares_a_matrix_over_the_classes() {
    let table = [[1.0, 2.0, 4.0], [8.0, 16.0, 32.0], [64.0, 128.0, 256.0]];
    for (connection, edges) in [("lattice(x)", [[0, 1], [1, 2], [2, 0]]), ("full(x)", [[0, 1], [0, 2], [1, 2]])] {
        let spec = format!(
            "units first: binary\nunits x: categorical(3)[3]\nconnect c = {connection}
             energy = coupling(c, weights = {table:?}) + bias(first)"
        );
        let energy = |state: usize| {
            let classes = [state / 9 % 3, state / 3 % 3, state % 3];
            edges.iter().map(|&[i, j]| table[classes[i]][classes[j]]).sum::<f64>()
        };
        assert_eq!(energies(&spec), (0..54).map(energy).collect::<Vec<_>>(), "{connection}");
    }
    let layers = "units a: categorical(2)[2]\nunits b: categorical(3)\nconnect c = bipartite(a, b)\nenergy = ";
    let whole = energies(&format!("{layers}coupling(c, weights = [[1, 2, 4], [8, 16, 32], [1, 2, 4], [8, 16, 32]])"));
    for weights in ["[[1, 2, 4], [8, 16, 32]]", "[[1, 8], [2, 16], [4, 32]], rows = b"] {
        assert_eq!(energies(&format!("{layers}coupling(c, weights = {weights})")), whole);
    }
}

#[test]
fn a_square_matrix_must_say_which_way_round_it_is() {
    for term in ["coupling", "cut"] {
        let spec = |weights| {
            format!(
                "units v: binary[2]\nunits h: binary[2]\nconnect c = bipartite(v, h)\nenergy = {term}(c, weights = {weights})"
            )
        };
        assert!(warnings(&spec("[[1, 2], [4, 8]]")).contains("fits either way round"));
        assert_eq!(warnings(&spec("[[1, 2], [2, 8]]")), "");
        let stated = energies(&spec("[[1, 2], [4, 8]], rows = v"));
        assert_eq!(stated, Sandbox::new(spec("[[1, 2], [4, 8]]")).energies(""));
        assert_eq!(stated, energies(&spec("[[1, 4], [2, 8]], rows = h")));
    }
}

#[test]
fn an_axis_of_two_is_warned_of_and_can_be_given_its_second_bond() {
    // The energy of the torus, from its definition.
    let torus = |width: usize| -> Vec<f64> {
        let spin = |state: usize, row: usize, column: usize| {
            f64::from((state >> (2 * width - 1 - row % 2 * width - column % width) & 1) as u8) * 2.0 - 1.0
        };
        let sites = || (0..2).flat_map(|row| (0..width).map(move |column| (row, column)));
        let energy =
            |state| sites().map(|(i, j)| spin(state, i, j) * (spin(state, i + 1, j) + spin(state, i, j + 1))).sum();
        (0..1 << (2 * width)).map(energy).collect()
    };
    for (width, periodic, energy) in [
        (2, false, "coupling(c, weights = 1) + coupling(c, weights = 1)"),
        (3, true, "coupling(c, weights = [2, 1, 2, 1, 2, 1, 1, 1, 1])"),
    ] {
        let layer = format!("units s: spin[2, {width}]\n");
        assert!(
            warnings(&format!("{layer}connect c = lattice(s)\nenergy = coupling(c, weights = 1)"))
                .contains("does not wrap")
        );
        assert_eq!(
            energies(&format!("{layer}connect c = lattice(s, periodic = {periodic})\nenergy = {energy}")),
            torus(width)
        );
    }
    assert_eq!(warnings("units s: spin[2, 3]\nconnect c = lattice(s)\nlearn exact on [1, 1, 1, 0, 0, 0]"), "");
}

#[test]
fn pictures_of_0_and_1_on_spins_are_warned_of() {
    let layers = "data p = load(\"picture\")\nunits x: spin[2, 3]\n";
    assert!(warnings(&format!("{layers}energy = bias(x, values = p)")).contains("pixels from 0 to 1"));
    assert_eq!(
        energies(&format!("{layers}energy = (2 * bias(x, values = p) - bias(x, values = 1))")),
        energies("units x: spin[2, 3]\nenergy = bias(x, values = [1, -1, -1, -1, 1, 1])")
    );
    assert_eq!(warnings(&format!("{layers}energy = bias(x, values = p) + bias(x, values = 0)")), "");
    assert_eq!(warnings("units x: spin[3]\nenergy = bias(x, values = [1, 0, 0])"), "");

    let memory = |kind: &str, connection: &str, rest: &str| {
        warnings(&format!(
            "units x: {kind}[4]\nunits h: hidden spin[6]\nconnect c = bipartite({connection})
             energy = coupling(c, weights = bars_and_stripes(2){rest})"
        ))
    };
    assert!(memory("spin", "h, x", "").contains("the weights of the spins `x`"));
    assert!(memory("spin", "x, h", ", rows = h").contains("the weights of the spins `x`"));
    assert_eq!(memory("spin", "h, x", ") * 2 - coupling(c, weights = 1"), "");
    assert_eq!(memory("binary", "h, x", ""), "");
}
