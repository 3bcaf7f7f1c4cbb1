//! Evaluates sorted terms in full, in sixteen states at once.

use std::hint::select_unpredictable;

use ebmc_core::data::Dataset;
use ebmc_core::graph::formula::{
    Binary, Formula, Function, Index, KeptSum, Lookup, Monomial, NodeId, Op, Operand, Relation, Terms, Tolerance, Unary,
};
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::precise::two_sum;
use fearless_simd::dispatch;

use super::lanes::Lanes;
use super::packed::Packed;
use super::trigonometry::sine_or_cosine;
use crate::math::direction;
use crate::{Measurement, SimdLevel, VALUE_LANES, Vector};

/// Holds the space that evaluation needs.
pub struct Evaluator {
    pub(super) simd: SimdLevel,
    pub(super) nodes: Vec<Lanes>,
}

impl Evaluator {
    pub fn new(simd: SimdLevel) -> Self {
        Self { simd, nodes: Vec::new() }
    }

    /// The value in each lane, and the lanes that meet every constraint. `values` has a vector for each unit.
    pub fn evaluate(&mut self, terms: &Terms, values: &[Vector]) -> ([f64; VALUE_LANES], u64) {
        dispatch!(self.simd.level, _ => {
            let mut is_feasible = Lanes::ONE;
            let mut total = match terms.resolution.is_wide() {
                true => compensated_polynomial(&terms.polynomial, values),
                false => polynomial(self.simd, &terms.polynomial, values),
            };
            for term in &terms.lookups {
                total += lookup(term, values);
            }
            for sum in &terms.sums {
                let value = polynomial(self.simd, &sum.polynomial, values);
                total += functions(self.simd, sum, value, &mut self.nodes);
                is_feasible = is_feasible * is_allowed(sum, value);
            }
            all_nodes(self.simd, &terms.general, #[inline(always)] |unit, kind| Lanes::decoded(kind, &values[unit]), &mut self.nodes);
            for &output in &terms.outputs {
                total += operand(output, &self.nodes);
            }
            for &condition in &terms.conditions {
                is_feasible = is_feasible * operand(condition, &self.nodes);
            }
            (total.0, if terms.has_constraints() { is_feasible.bits() } else { 0xFFFF })
        })
    }

    /// The values of sixteen chains of a group, from lane `first` on.
    pub fn unpack<W: Packed>(&self, graph: &Graph, words: &[W], first: usize) -> Vec<Vector> {
        dispatch!(self.simd.level, _ => W::unpack(graph, words, first))
    }

    /// The reverse of [`unpack`](Self::unpack).
    pub fn pack<W: Packed>(&self, graph: &Graph, values: &[Vector], first: usize, words: &mut [W]) {
        dispatch!(self.simd.level, _ => W::pack(graph, values, first, words))
    }

    /// The cosine and the sine of each angle.
    pub fn direction(&self, angles: &Vector) -> [Vector; 2] {
        dispatch!(self.simd.level, simd => {
            let [cos, sin] = direction(angles.load(simd));
            [Vector(*cos), Vector(*sin)]
        })
    }

    fn measure(&mut self, graph: &Graph, terms: &Terms, values: &[Vector]) -> [Measurement; VALUE_LANES] {
        let (energies, _) = self.evaluate(terms, values);
        let magnetizations = self.magnetizations(graph, values).0;
        std::array::from_fn(|lane| Measurement { energy: energies[lane], magnetization: magnetizations[lane] })
    }

    /// The mean of the units' values or, if only angles count, the length of their mean direction.
    fn magnetizations(&self, graph: &Graph, values: &[Vector]) -> Lanes {
        let are_angles = !graph.layers.iter().any(|layer| layer.kind.is_magnetic());
        let is_counted = |kind: UnitKind| if are_angles { kind == UnitKind::Angle } else { kind.is_magnetic() };
        let layers = graph.layers.iter().filter(|layer| is_counted(layer.kind));
        let count = layers.clone().map(|layer| layer.size()).sum::<usize>() as f64;
        let [mut along, mut across] = [Lanes::ZERO; 2];
        dispatch!(self.simd.level, _ => for layer in layers {
            for value in &values[layer.units()] {
                if are_angles {
                    // In f32, rounding would outweigh the fluctuations of a cold magnet.
                    along += sine_or_cosine(self.simd, Unary::Cos, Lanes::of(value));
                    across += sine_or_cosine(self.simd, Unary::Sin, Lanes::of(value));
                } else {
                    along += Lanes::decoded(layer.kind, value);
                }
            }
        });
        if are_angles { along.zip(across, f64::hypot) } else { along }.map(|total| total / count)
    }
}

/// The energy and the magnetisation of the first `chains` lanes.
pub fn measure<W: Packed>(
    simd: SimdLevel,
    graph: &Graph,
    terms: &Terms,
    words: &[W],
    chains: usize,
) -> Vec<Measurement> {
    let mut evaluator = Evaluator::new(simd);
    let sixteen = |first: usize| {
        let values = evaluator.unpack(graph, words, first);
        evaluator.measure(graph, terms, &values)
    };
    (0..chains).step_by(VALUE_LANES).flat_map(sixteen).take(chains).collect()
}

/// Inlined, its sum would be split across odd parts of registers.
#[inline(never)]
pub fn polynomial(simd: SimdLevel, monomials: &[Monomial], values: &[Vector]) -> Lanes {
    dispatch!(simd.level, _ => {
        let mut sum = Lanes::ZERO;
        for Monomial { weight, literals } in monomials {
            // The common degrees get loops of known length.
            sum += match literals[..] {
                [a] => Lanes::of_monomial(*weight, &[a], values),
                [a, b] => Lanes::of_monomial(*weight, &[a, b], values),
                _ => Lanes::of_monomial(*weight, literals, values),
            };
        }
        sum
    })
}

/// The same, if huge monomials may cancel.
#[inline(always)]
fn compensated_polynomial(monomials: &[Monomial], values: &[Vector]) -> Lanes {
    let mut sum = Lanes::ZERO;
    let mut remainder = Lanes::ZERO;
    for monomial in monomials {
        let (rounded, lost) = two_sum(sum, Lanes::of_monomial(monomial.weight, &monomial.literals, values));
        sum = rounded;
        remainder += lost;
    }
    sum + remainder
}

#[inline(always)]
pub fn lookup(Lookup { weight, data, indices, .. }: &Lookup, values: &[Vector]) -> Lanes {
    let index = |index: Index| match index {
        Index::Unit(unit) => values[unit as usize],
        Index::Fixed(fixed) => Vector([fixed as f32; VALUE_LANES]),
    };
    let rows = index(indices[0]);
    let columns = index(indices[1]);
    Lanes::from_fn(
        #[inline(always)]
        |lane| data.cell(rows.0[lane] as u32 as usize, columns.0[lane] as u32 as usize),
    ) * *weight
}

/// The total of a sum's functions. `nodes` is scratch space.
#[inline(always)]
pub fn functions(simd: SimdLevel, sum: &KeptSum, value: Lanes, nodes: &mut Vec<Lanes>) -> Lanes {
    let mut total = Lanes::ZERO;
    for (weight, function) in &sum.functions {
        let result = match function {
            Function::Power(exponent) => value.power(*exponent),
            Function::Outside { range: [low, high], scale } => value.map(
                #[inline(always)]
                |value| {
                    let distance = if value < *low { low - value } else { value - high };
                    if distance > 0.0 { 1.0 + distance / scale } else { 0.0 }
                },
            ),
            Function::Table(cells) => value.map(
                #[inline(always)]
                |value| cells[(value as u32 as usize).min(cells.len() - 1)],
            ),
            Function::Other(formula) => {
                let value = value.snapped(formula.bounds(Operand::of(1)).rounding_near_zero());
                all_nodes(
                    simd,
                    formula,
                    #[inline(always)]
                    |_, _| value,
                    nodes,
                );
                nodes[formula.ids().len() - 1]
            }
        };
        total += result * *weight;
    }
    total
}

#[inline(always)]
pub fn is_allowed(sum: &KeptSum, value: Lanes) -> Lanes {
    match sum.allowed {
        Some([low, high]) => value.test(
            #[inline(always)]
            |value| (low <= value) & (value <= high),
        ),
        None => Lanes::ONE,
    }
}

#[inline(always)]
pub fn operand(Operand { factor, node }: Operand, nodes: &[Lanes]) -> Lanes {
    nodes[node as usize] * factor
}

#[inline(always)]
pub fn all_nodes(simd: SimdLevel, formula: &Formula, unit: impl Fn(usize, UnitKind) -> Lanes, nodes: &mut Vec<Lanes>) {
    if nodes.len() < formula.ids().len() {
        nodes.resize(formula.ids().len(), Lanes::ZERO);
    }
    for id in formula.ids() {
        nodes[id as usize] = match formula.op(id) {
            &Op::Unit(index, kind) => unit(index as usize, kind),
            _ => node(simd, formula, id, nodes),
        };
    }
}

/// One operation, from the values of its inputs. A unit keeps the value that it has.
#[inline(always)]
pub fn node(simd: SimdLevel, formula: &Formula, id: NodeId, nodes: &[Lanes]) -> Lanes {
    let inputs = formula.inputs(id);
    let input = |index: usize| operand(inputs[index], nodes);
    match formula.op(id) {
        Op::One => Lanes::ONE,
        Op::Unit(..) => nodes[id as usize],
        Op::Sum => {
            let mut sum = input(0);
            for index in 1..inputs.len() {
                sum += input(index);
            }
            sum
        }
        Op::Product => {
            let mut product = input(0);
            for index in 1..inputs.len() {
                product = product * input(index);
            }
            product
        }
        Op::LogSumExp => log_sum_exp(simd, inputs, nodes),
        Op::Unary(Unary::Abs) => input(0).abs(),
        Op::Unary(Unary::Floor) => input(0).map(f64::floor),
        Op::Unary(Unary::Sqrt) => input(0).map(f64::sqrt),
        Op::Unary(Unary::Round) => input(0).map(f64::round),
        Op::Unary(function @ (Unary::Sin | Unary::Cos)) => sine_or_cosine(simd, *function, input(0)),
        Op::Unary(function) => unary_by_lane(*function, input(0)),
        Op::Binary(Binary::Power) if let Some(exponent @ (2.0 | 3.0 | 4.0)) = inputs[1].as_constant() => {
            input(0).power(exponent as u32)
        }
        Op::Binary(Binary::Divide) => input(0).zip(
            input(1),
            #[inline(always)]
            |a, b| a / b,
        ),
        Op::Binary(Binary::Min) => input(0).zip(
            input(1),
            #[inline(always)]
            |a, b| Binary::Min.apply(a, b),
        ),
        Op::Binary(Binary::Max) => input(0).zip(
            input(1),
            #[inline(always)]
            |a, b| Binary::Max.apply(a, b),
        ),
        Op::Binary(function) => binary_by_lane(*function, input(0), input(1)),
        Op::Compare(relation, tolerance) => compare(*relation, *tolerance, input(0), input(1)),
        Op::Cell(data) => cells(data, input(0), input(1)),
        Op::Weight => unreachable!("sorted terms hold the values of their weights"),
    }
}

/// As [`Relation::holds`], with selections that the compiler can vectorise.
#[inline(always)]
fn compare(relation: Relation, tolerance: Tolerance, a: Lanes, b: Lanes) -> Lanes {
    let [if_less, if_near, if_greater] = relation.outcomes().map(f64::from);
    let exactly = a.zip(
        b,
        #[inline(always)]
        |a, b| {
            let unless_less = select_unpredictable(a > b, if_greater, select_unpredictable(a == b, if_near, 0.0));
            select_unpredictable(a < b, if_less, unless_less)
        },
    );
    let Tolerance::Near { absolute, relative } = tolerance else { return exactly };
    let is_near = a.test_with(
        b,
        #[inline(always)]
        |a, b| (a - b).abs() < absolute + relative * a.abs().max(b.abs()),
    );
    is_near.select(Lanes::splat(if_near), exactly)
}

// `node` is inlined in many places. The operations below take far longer than a call, so those places share them.

#[inline(never)]
fn log_sum_exp(simd: SimdLevel, inputs: &[Operand], nodes: &[Lanes]) -> Lanes {
    dispatch!(simd.level, _ => {
        let mut largest = operand(inputs[0], nodes);
        for &input in &inputs[1..] {
            largest = largest.zip(operand(input, nodes), #[inline(always)] |a, b| Binary::Max.apply(a, b));
        }
        let mut sum = Lanes::ZERO;
        for &input in inputs {
            sum += (operand(input, nodes) - largest).exp_of_negative();
        }
        largest.test(f64::is_finite).select(largest + sum.map(f64::ln), largest)
    })
}

#[inline(never)]
fn unary_by_lane(function: Unary, x: Lanes) -> Lanes {
    x.map(|x| function.apply(x))
}

#[inline(never)]
fn binary_by_lane(function: Binary, a: Lanes, b: Lanes) -> Lanes {
    a.zip(b, |a, b| function.apply(a, b))
}

/// A lane that holds no chain may hold values that its units cannot take, and so point outside the table.
#[inline(never)]
fn cells(data: &Dataset, rows: Lanes, columns: Lanes) -> Lanes {
    let [last_row, last_column] = [data.rows() - 1, data.width() - 1];
    rows.zip(
        columns,
        #[inline(always)]
        |row, column| data.cell(last_row.min(row as u32 as usize), last_column.min(column as u32 as usize)),
    )
}
