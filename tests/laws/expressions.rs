//! Random well-typed formulas and constraints, each with its text and an evaluation that shares no code with ebmc's.

use ebmc_core::graph::UnitKind;
use proptest::prelude::*;
use proptest::sample::select;

/// Every number is a multiple of ¼, so sums and products are exact, and comparisons cannot be broken by rounding.
#[derive(Clone, Debug)]
pub enum Expression {
    Number(f64),
    Unit(usize),
    /// Σ a_i x_i over all the units.
    Linear(Vec<f64>),
    /// Σ x_i x_{i + lag}
    Correlation(usize),
    /// A cell of `TABLE`, at the values of two of the units that can be indices.
    Cell(usize, usize),
    Product(Vec<Self>),
    Unary(&'static str, Box<Self>),
    Binary(&'static str, Box<Self>, Box<Self>),
}

const TABLE: [[f64; 3]; 3] = [[0.5, -2.0, 1.0], [3.0, 0.25, -1.0], [-0.75, 1.5, 2.0]];

/// Layers whose states can be listed. The units after the first layer can be indices.
#[derive(Clone, Copy, Debug)]
pub struct Layers(pub &'static [(&'static str, UnitKind, usize)]);

pub const BITS: Layers = Layers(&[("s", UnitKind::Spin, 4), ("b", UnitKind::Binary, 4)]);
const CLASSES: Layers =
    Layers(&[("s", UnitKind::Spin, 2), ("b", UnitKind::Binary, 3), ("c", UnitKind::Categorical(3), 2)]);
const PERMUTED: Layers = Layers(&[
    ("s", UnitKind::Spin, 1),
    ("b", UnitKind::Binary, 3),
    ("c", UnitKind::Categorical(3), 1),
    ("p", UnitKind::Permutation(3), 3),
]);

impl Layers {
    fn units(self) -> Vec<(String, UnitKind)> {
        self.0
            .iter()
            .flat_map(|&(name, kind, size)| (0..size).map(move |index| (format!("{name}[{index}]"), kind)))
            .collect()
    }

    /// Every state in which each permutation is one.
    pub fn states(self) -> Vec<Vec<f64>> {
        let mut states = vec![Vec::new()];
        for &(_, kind, size) in self.0 {
            let values: &[f64] = match kind {
                UnitKind::Spin => &[-1.0, 1.0],
                UnitKind::Binary => &[0.0, 1.0],
                _ => &[0.0, 1.0, 2.0],
            };
            for index in 0..size {
                let is_taken =
                    |state: &[f64], value| kind.is_permutation() && state[state.len() - index..].contains(value);
                let longer = |state: &Vec<f64>| -> Vec<Vec<f64>> {
                    values
                        .iter()
                        .filter(|value| !is_taken(state, value))
                        .map(|value| [state, &[*value][..]].concat())
                        .collect()
                };
                states = states.iter().flat_map(longer).collect();
            }
        }
        states
    }
}

impl Expression {
    pub fn value(&self, state: &[f64]) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::Unit(unit) => state[*unit],
            Self::Linear(factors) => factors.iter().zip(state).map(|(a, x)| a * x).sum(),
            Self::Correlation(lag) => state.iter().zip(&state[*lag..]).map(|(x, y)| x * y).sum(),
            Self::Cell(row, column) => TABLE[state[*row] as usize][state[*column] as usize],
            Self::Product(factors) => factors.iter().map(|factor| factor.value(state)).product(),
            Self::Unary(form, x) => match (*form, x.value(state)) {
                ("abs(X)", x) => x.abs(),
                ("floor(X / 3)", x) => (x / 3.0).floor(),
                ("(X % 3)", x) => x.rem_euclid(3.0),
                ("(X ^ 2)", x) => x * x,
                ("(X ^ 3)", x) => x * x * x,
                ("(1 - X)" | "(not X)", x) => 1.0 - x,
                ("cos(X)", x) => x.cos(),
                ("(1 / (1 + abs(X)))", x) => 1.0 / (1.0 + x.abs()),
                (form, _) => unreachable!("{form}"),
            },
            Self::Binary(operator, a, b) => match (*operator, a.value(state), b.value(state)) {
                ("+", a, b) => a + b,
                ("-", a, b) => a - b,
                ("*" | "and", a, b) => a * b,
                ("min", a, b) => a.min(b),
                ("max" | "or", a, b) => a.max(b),
                ("==", a, b) => (a == b).into(),
                ("!=", a, b) => (a != b).into(),
                ("<", a, b) => (a < b).into(),
                ("<=", a, b) => (a <= b).into(),
                (">", a, b) => (a > b).into(),
                (">=", a, b) => (a >= b).into(),
                (operator, ..) => unreachable!("{operator}"),
            },
        }
    }

    fn text(&self, units: &[(String, UnitKind)]) -> String {
        let name = |unit: &usize| &units[*unit].0;
        let sum = |terms: Vec<String>| format!("({})", terms.join(" + "));
        match self {
            Self::Number(value) => format!("({value})"),
            Self::Unit(unit) => name(unit).clone(),
            Self::Linear(factors) => sum(factors.iter().zip(units).map(|(a, (x, _))| format!("{a} * {x}")).collect()),
            Self::Correlation(lag) => {
                sum(units.iter().zip(&units[*lag..]).map(|((x, _), (y, _))| format!("{x} * {y}")).collect())
            }
            Self::Cell(row, column) => format!("table[{}, {}]", name(row), name(column)),
            Self::Product(factors) => {
                format!("product([{}])", factors.iter().map(|factor| factor.text(units)).collect::<Vec<_>>().join(", "))
            }
            Self::Unary(form, x) => form.replace('X', &x.text(units)),
            Self::Binary(function @ ("min" | "max"), a, b) => {
                format!("{function}({}, {})", a.text(units), b.text(units))
            }
            Self::Binary(operator, a, b) => format!("({} {operator} {})", a.text(units), b.text(units)),
        }
    }
}

fn unary(forms: &'static [&'static str], x: impl Strategy<Value = Expression> + 'static) -> BoxedStrategy<Expression> {
    (select(forms), x).prop_map(|(form, x)| Expression::Unary(form, x.into())).boxed()
}

fn binary(
    operators: &'static [&'static str],
    a: BoxedStrategy<Expression>,
    b: BoxedStrategy<Expression>,
) -> BoxedStrategy<Expression> {
    (select(operators), a, b).prop_map(|(operator, a, b)| Expression::Binary(operator, a.into(), b.into())).boxed()
}

fn number() -> BoxedStrategy<Expression> {
    select(&[-1.0, 0.0, 0.5, 1.0, 2.0, 3.0]).prop_map(Expression::Number).boxed()
}

fn linear(layers: Layers, factors: &'static [f64]) -> BoxedStrategy<Expression> {
    prop::collection::vec(select(factors), layers.units().len()).prop_map(Expression::Linear).boxed()
}

fn leaf(layers: Layers) -> BoxedStrategy<Expression> {
    let (units, indices) = (layers.units().len(), layers.0[0].2..layers.units().len());
    let sums = prop_oneof![
        linear(layers, &[-1.0, 0.25, 1.0, 2.0]),
        linear(layers, &[0.0, 1.0]),
        (1..4usize).prop_map(Expression::Correlation)
    ];
    prop_oneof![
        6 => (0..units).prop_map(Expression::Unit),
        1 => number(),
        2 => sums.clone(),
        1 => unary(&["(X ^ 2)", "(X ^ 3)"], sums),
        1 => (indices.clone(), indices).prop_map(|(row, column)| Expression::Cell(row, column)),
    ]
    .boxed()
}

fn condition(side: BoxedStrategy<Expression>) -> BoxedStrategy<Expression> {
    let comparison = binary(&["==", "!=", "<", "<=", ">", ">="], side.clone(), prop_oneof![number(), side].boxed());
    prop_oneof![3 => comparison.clone(), 1 => unary(&["(not X)"], comparison.clone()), 1 => binary(&["and", "or"], comparison.clone(), comparison)].boxed()
}

fn expression(layers: Layers) -> BoxedStrategy<Expression> {
    let inner = |inner: BoxedStrategy<Expression>| {
        prop_oneof![
            3 => binary(&["+", "-", "*", "*", "min", "max"], inner.clone(), inner.clone()),
            2 => unary(&["abs(X)", "floor(X / 3)", "(X % 3)", "(1 - X)"], inner.clone()),
            1 => condition(inner),
        ]
    };
    leaf(layers).prop_recursive(2, 8, 2, inner).boxed()
}

/// A product of up to five units, some of them negated.
fn factor(layers: Layers) -> BoxedStrategy<Expression> {
    let unit = (0..layers.units().len()).prop_map(Expression::Unit);
    let literals = prop::collection::vec(prop_oneof![2 => unit.clone(), 1 => unary(&["(1 - X)"], unit)], 1..=5);
    literals.prop_map(Expression::Product).boxed()
}

/// A count of the bits, or any other condition.
fn constraint(layers: Layers) -> BoxedStrategy<Expression> {
    let bits = layers.units().iter().map(|(_, kind)| f64::from(*kind == UnitKind::Binary)).collect();
    let count =
        binary(&["==", "==", "<="], Just(Expression::Linear(bits)).boxed(), Just(Expression::Number(2.0)).boxed());
    prop_oneof![count, condition(leaf(layers)), condition(expression(layers))].boxed()
}

#[derive(Clone, Debug)]
pub struct RandomFormula {
    pub layers: Layers,
    terms: Vec<(f64, Expression)>,
    constraints: Vec<Expression>,
    pub measure: Expression,
    pub seed: u64,
}

impl RandomFormula {
    pub fn energy(&self, state: &[f64]) -> f64 {
        self.terms.iter().map(|(weight, term)| weight * term.value(state)).sum()
    }

    pub fn is_feasible(&self, state: &[f64]) -> bool {
        self.constraints.iter().all(|constraint| constraint.value(state) == 1.0)
    }

    pub fn feasible_states(&self) -> Vec<Vec<f64>> {
        self.layers.states().into_iter().filter(|state| self.is_feasible(state)).collect()
    }

    /// A bound on the rounding of an energy or of a ΔE: a few thousand roundings of the terms at their largest.
    pub fn rounding(&self) -> f64 {
        let sizes = |state: &Vec<f64>| self.terms.iter().map(|(weight, term)| (weight * term.value(state)).abs()).sum();
        1e-12 * self.layers.states().iter().map(sizes).fold(1.0, f64::max)
    }

    /// Each term without its factor.
    pub fn terms(&self) -> impl Iterator<Item = (&Expression, String)> {
        self.terms.iter().map(|(_, term)| (term, term.text(&self.layers.units())))
    }

    /// The declarations, without a step.
    pub fn text(&self) -> String {
        let units = self.layers.units();
        let terms: Vec<String> =
            self.terms.iter().map(|(weight, term)| format!("{weight} * {}", term.text(&units))).collect();
        self.text_without_energy(&[]) + &format!("energy = {}\n", terms.join(" + "))
    }

    /// A layer without one of the `roles` is visible.
    pub fn text_without_energy(&self, roles: &[&str]) -> String {
        let (units, mut text) = (self.layers.units(), format!("data table = {TABLE:?}\n"));
        for (index, (name, kind, size)) in self.layers.0.iter().enumerate() {
            text += &format!("units {name}: {} {}[{size}]\n", roles.get(index).unwrap_or(&""), kind.name());
        }
        text.extend(
            self.constraints
                .iter()
                .zip(0..)
                .map(|(condition, index)| format!("constraint k{index} = {}\n", condition.text(&units))),
        );
        text + &format!("measure m = {}\n", self.measure.text(&units))
    }
}

fn formula(
    layers: Layers,
    term: BoxedStrategy<Expression>,
    terms: usize,
    constraints: usize,
) -> BoxedStrategy<RandomFormula> {
    let weight = select(&[1.0, -1.0, 2.0, 0.3, -std::f64::consts::FRAC_1_SQRT_2]);
    let parts =
        (prop::collection::vec((weight, term), 1..=terms), prop::collection::vec(constraint(layers), 0..=constraints));
    (parts, expression(layers), any::<u64>())
        .prop_map(move |((terms, constraints), measure, seed)| RandomFormula {
            layers,
            terms,
            constraints,
            measure,
            seed,
        })
        .prop_filter("few states are feasible", |formula| {
            20 * formula.feasible_states().len() >= formula.layers.states().len()
        })
        .boxed()
}

/// Polynomials of spins and bits, without constraints.
pub fn polynomials() -> BoxedStrategy<RandomFormula> {
    formula(BITS, factor(BITS), 12, 0)
}

pub fn formulas() -> BoxedStrategy<RandomFormula> {
    let any_terms = select(&[BITS, CLASSES, PERMUTED]).prop_flat_map(|layers| {
        let rounded = unary(&["cos(X)", "(1 / (1 + abs(X)))"], expression(layers));
        formula(layers, prop_oneof![4 => expression(layers), 1 => rounded, 1 => factor(layers)].boxed(), 5, 2)
    });
    prop_oneof![4 => any_terms, 1 => polynomials()].boxed()
}
