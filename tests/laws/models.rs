//! Random models, as the text of their declarations.

use ebmc_core::random::Key;
use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;

/// Integer and decimal weights make ties and take the exact paths; the others must be rounded.
pub const WEIGHTS: [&str; 6] = [
    "choice([-1, 1])",
    "choice([-1, 0, 0.5])",
    "choice([-0.3, 0.1, 0.2])",
    "choice([-0.701, 0.333, 0.701])",
    "normal(0, 0.6)",
    "choice([-sqrt(0.5), sqrt(0.5), 0.5, -0.5])",
];

/// Their sums are too wide for f32, so only f64 can tell the sign of a field.
pub const WIDE_WEIGHTS: [&str; 2] = ["choice([-1e9, 1e9, -1, 1])", "choice([-1, 1, 1e-9 * sqrt(2)])"];

#[derive(Clone, Debug)]
pub struct RandomModel {
    pub text: String,
    pub units: usize,
    pub seed: u64,
}

/// Up to 9 units, whose states can be listed.
pub fn tiny() -> impl Strategy<Value = RandomModel> {
    of_sizes(vec![1, 2, 3], WEIGHTS.to_vec())
}

/// Sizes around the widths of a vector, a block and a tile.
pub fn medium(weights: Vec<&'static str>) -> impl Strategy<Value = RandomModel> {
    of_sizes(vec![1, 4, 15, 17, 63, 64, 65, 130], weights)
}

/// Layers of both types, under any mix of connections, overlapping or not.
fn of_sizes(sizes: Vec<usize>, weights: Vec<&'static str>) -> impl Strategy<Value = RandomModel> {
    let layers = prop::collection::vec((select(vec!["spin", "binary"]), select(sizes), any::<bool>()), 1..=3);
    let connections = prop::collection::vec((0..6usize, 0..3usize, select(vec!["coupling", "coupling", "cut"])), 1..=3);
    (layers, connections, select(weights), any::<u64>()).prop_map(|(layers, connections, weights, seed)| {
        let (mut text, mut terms) = (String::new(), Vec::new());
        for (id, (kind, size, has_bias)) in layers.iter().enumerate() {
            text += &format!("units x{id}: {kind}[{size}]\n");
            terms.extend(has_bias.then(|| format!("bias(x{id}, values = {weights})")));
        }
        for (id, (kind, first, term)) in connections.into_iter().enumerate() {
            let named: Vec<String> =
                (0..layers.len()).map(|layer| format!("x{}", (first + layer) % layers.len())).collect();
            let call = match (kind, named.len()) {
                (0, 2..) => format!("bipartite({}, {})", named[0], named[1]),
                (1, 2..) => format!("layered({})", named.join(", ")),
                (2, _) => format!("full({})", named.join(", ")),
                (3, _) => format!("lattice({})", named[0]),
                (4, _) => format!("random({}, {})", named[0], (layers[first % layers.len()].1 - 1).min(5)),
                _ => format!("full({})", named[0]),
            };
            text += &format!("connect c{id} = {call}\n");
            terms.push(format!("{term}(c{id}, weights = {weights})"));
        }
        text += &format!("energy = 2 - ({})\n", terms.join(" + "));
        RandomModel { text, units: layers.iter().map(|layer| layer.1).sum(), seed }
    })
}

/// Degrees that need each width of counter, with biases that make odd and even offsets, and residuals.
fn integer_couplings() -> impl Strategy<Value = RandomModel> {
    let graphs =
        select(vec!["lattice(x)", "lattice(x, periodic = false)", "random(x, 3)", "random(x, 12)", "random(x, 40)"]);
    let weights = select(vec!["0.3", "-0.3", "choice([-0.3, 0.3])", "choice([-0.3, 0, 0.3, 0.6])"]);
    let biases = select(vec!["0", "choice([-0.9, 0, 0.3])", "choice([-0.07, 0, 0.41])"]);
    (select(vec!["spin", "binary"]), graphs, weights, biases, any::<u64>()).prop_map(|(kind, graph, weights, biases, seed)| {
        let text = format!(
            "units x: {kind}[9, 10]\nconnect c = {graph}\nenergy = 1 - coupling(c, weights = {weights}) - bias(x, values = {biases})\n"
        );
        RandomModel { text, units: 90, seed }
    })
}

/// Lattices whose rows are long enough for sixteen neighbours to be one load.
fn lattices() -> impl Strategy<Value = RandomModel> {
    (select([&WEIGHTS[..], &WIDE_WEIGHTS, &["1"]].concat()), select(vec![64, 67]), any::<u64>()).prop_map(
        |(weights, row, seed)| {
            let text = format!(
                "units x: spin[4, {row}]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = {weights})\n"
            );
            RandomModel { text, units: 4 * row, seed }
        },
    )
}

fn hebbian_models() -> impl Strategy<Value = RandomModel> {
    hebbian_models_of(vec![7, 64, 99], vec![1, 4, 9, 70])
}

fn hebbian_models_of(units: Vec<usize>, patterns: Vec<usize>) -> impl Strategy<Value = RandomModel> {
    (select(units), select(patterns), any::<u64>()).prop_map(|(units, count, seed)| {
        let text = format!(
            "units x: spin[{units}]\nconnect w = full(x)\nlearn hebbian on random_patterns({count}, {units})\n"
        );
        RandomModel { text, units, seed }
    })
}

/// Up to 9 units that store a few patterns.
pub fn tiny_hebbian_models() -> impl Strategy<Value = RandomModel> {
    hebbian_models_of(vec![3, 6, 9], vec![1, 2, 3])
}

/// Spins and bits, of every family that some kernel specialises in.
pub fn families_of_bits() -> impl Strategy<Value = RandomModel> {
    prop_oneof![integer_couplings(), lattices(), hebbian_models(), medium([&WEIGHTS[..], &WIDE_WEIGHTS].concat())]
}

pub fn any_family() -> impl Strategy<Value = RandomModel> {
    prop_oneof![4 => families_of_bits(), 1 => mixed(&["", "hidden"])]
}

/// Numbers of chains that fill one, two and four vectors, or spill into another group.
pub fn chains() -> impl Strategy<Value = usize> {
    select(vec![1, 16, 17, 33, 70])
}

/// Layers of any type and role, with so few states that each can be listed, and the rows `rows` to suit them. The first
/// layer is visible. Gaussians are coupled weakly enough to stay bounded.
pub fn mixed(roles: &'static [&'static str]) -> impl Strategy<Value = RandomModel> {
    const LAYERS: [(&str, usize); 7] = [
        ("spin", 2),
        ("binary", 1),
        ("binary", 3),
        ("categorical(3)", 1),
        ("categorical(3)", 2),
        ("gaussian", 1),
        ("gaussian", 2),
    ];
    let layers = prop::collection::vec((select(&LAYERS), select(roles)), 1..=3);
    (layers, 0..4usize, any::<u64>()).prop_map(|(mut layers, shape, seed)| {
        layers[0].1 = "";
        let (mut text, mut terms) = (String::new(), Vec::new());
        for (id, ((kind, size), role)) in layers.iter().enumerate() {
            text += &format!("units x{id}: {role} {kind}[{size}]\n");
            terms.push(format!("bias(x{id}, values = normal(0, 0.5))"));
        }
        let names = (0..layers.len()).rev().map(|id| format!("x{id}")).collect::<Vec<_>>().join(", ");
        let connections = match (shape, layers.len()) {
            (0, _) | (1, 1) => vec![format!("full({names})")],
            (_, 1) => vec!["lattice(x0)".into()],
            (1 | 2, _) => vec![format!("layered({names})")],
            _ => vec![format!("layered({names})"), "lattice(x1)".into()],
        };
        let gaussians: usize =
            layers.iter().filter(|((kind, _), _)| *kind == "gaussian").map(|((_, size), _)| size).sum();
        let max_weight = 0.6 / (gaussians.max(2) - 1) as f64;
        for (id, call) in connections.iter().enumerate() {
            text += &format!("connect c{id} = {call}\n");
            terms.push(format!("coupling(c{id}, weights = uniform(-{max_weight}, {max_weight}))"));
        }
        let mut rng = Key::from_seed(seed).stream(0);
        let mut row = || {
            let observed = layers.iter().filter(|(_, role)| *role != "hidden");
            let cells = observed.flat_map(|&((kind, size), role)| std::iter::repeat_n((kind, role), size));
            let cell = |cell| match cell {
                ("gaussian", _) => f64::from(rng.random_range(-6..6)) / 4.0,
                ("categorical(3)", _) => rng.random_range(0..3).into(),
                (_, "input") => f64::from(rng.random_range(0..=4)) / 4.0,
                _ => rng.random_range(0..2).into(),
            };
            cells.map(cell).collect::<Vec<f64>>()
        };
        text += &format!("energy = 2 - ({})\ndata rows = {:?}\n", terms.join(" + "), [row(), row(), row(), row()]);
        RandomModel { text, units: layers.iter().map(|((_, size), _)| size).sum(), seed }
    })
}

/// Gives the visible gaussians of every other model variances of their own, which a `Trial` then draws.
pub fn with_variances(model: RandomModel) -> RandomModel {
    if model.seed.is_multiple_of(2) {
        return model;
    }
    RandomModel { text: model.text.replace(":  gaussian[", ":  gaussian(variance = learned)["), ..model }
}

/// A clamp that gives every input one value.
pub fn inputs(text: &str) -> String {
    let layers = text.lines().filter_map(|line| line.strip_prefix("units ")?.split_once(": input "));
    let entries: Vec<String> =
        layers.map(|(name, kind)| format!("{name}: {}", if kind.starts_with("cat") { 2.0 } else { 0.25 })).collect();
    if entries.is_empty() { String::new() } else { format!("clamp = {{{}}}, ", entries.join(", ")) }
}
