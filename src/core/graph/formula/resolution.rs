//! Whether f64 can tell a sum's smallest terms beside its largest.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::nodes::{Formula, NodeId, Op, Operand};
use super::operators::{Binary, Tolerance, Unary};
use crate::precise::{MAX_WHOLE, is_whole};

/// Whole numbers that total up to this add exactly, with four bits to spare for rewriting spins as bits.
const MAX_EXACT_TOTAL: f64 = MAX_WHOLE / 16.0;
/// Up to this many steps, the rounding of a sum is under a hundredth of a step.
const MAX_STEPS: f64 = 1e12;
/// A sum of real numbers is wide if one is this many steps.
const MAX_RATIO: f64 = 1e10;
/// Real weights often tail off to nothing. Those below this do not make a sum wide.
const MIN_REAL_STEP: f64 = 1e-3;

/// The sizes of a sum's terms, as they are when it is multiplied out.
#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// The greatest common divisor of whole terms, or else the smallest term. It is ∞ if there is none.
    step: f64,
    largest: f64,
    /// Σ |term|
    total: f64,
    is_whole: bool,
}

impl Default for Resolution {
    fn default() -> Self {
        Self { step: f64::INFINITY, largest: 0.0, total: 0.0, is_whole: true }
    }
}

impl Resolution {
    /// Of terms that are each a weight times 0 or ±1. Unknown ones are passed over.
    pub fn of(weights: impl IntoIterator<Item = f64>) -> Self {
        let mut sizes = weights.into_iter().map(f64::abs).filter(|&size| size > 0.0);
        let mut all = Self::default();
        while all.is_whole
            && let Some(size) = sizes.next()
        {
            all = all.plus(Self::of_term(size, 1.0));
        }
        // After one real weight there is no divisor to find.
        sizes.fold(all, |all, size| Self {
            step: if size < all.step { size } else { all.step },
            largest: if size > all.largest { size } else { all.largest },
            total: all.total + size,
            is_whole: false,
        })
    }

    /// Of a weight times a whole number whose size is up to `reach`.
    #[inline]
    pub fn of_term(weight: f64, reach: f64) -> Self {
        let size = weight.abs();
        if size > 0.0 {
            let is_whole = size >= MAX_WHOLE || is_whole(size);
            Self { step: size, largest: size * reach, total: size * reach, is_whole }
        } else {
            Self::default()
        }
    }

    /// Of a real number that is about this large.
    pub fn of_real(size: f64) -> Self {
        Self { is_whole: size == 0.0, ..Self::of_term(size, 1.0) }
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        let is_whole = self.is_whole && other.is_whole;
        let step = if is_whole { greatest_common_divisor(self.step, other.step) } else { self.step.min(other.step) };
        Self { step, largest: self.largest.max(other.largest), total: self.total + other.total, is_whole }
    }

    #[inline]
    pub fn times(self, other: Self) -> Self {
        if self.total == 0.0 || other.total == 0.0 {
            return Self::default();
        }
        Self {
            step: self.step * other.step,
            largest: self.largest * other.largest,
            total: self.total * other.total,
            is_whole: self.is_whole && other.is_whole,
        }
    }

    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        self.times(Self::of_term(factor, 1.0))
    }

    /// Of a sum that takes any one of these terms, `count` times.
    pub fn chosen(self, count: f64) -> Self {
        Self { total: count * self.largest, ..self }
    }

    pub fn step(self) -> f64 {
        self.step
    }

    pub fn total(self) -> f64 {
        self.total
    }

    pub fn is_whole(self) -> bool {
        self.is_whole
    }

    /// Whether its terms add without any rounding, in any order.
    pub fn is_exact(self) -> bool {
        self.is_whole && self.total <= MAX_EXACT_TOTAL
    }

    /// Whether rounding is far below every term, as a proof in f64 needs.
    pub fn is_resolved(self) -> bool {
        self.is_exact() || self.total <= MAX_STEPS * self.step
    }

    /// Whether its large terms take digits from its small ones, so that they must be kept apart.
    #[inline]
    pub fn is_wide(self) -> bool {
        if self.is_whole { !self.is_resolved() } else { self.largest > MAX_RATIO * self.step.max(MIN_REAL_STEP) }
    }

    /// Whether its small terms survive if every term is rounded.
    pub fn bears_rounding(self) -> bool {
        if self.is_whole { self.total <= MAX_STEPS * self.step } else { !self.is_wide() }
    }

    /// Whether a running sum of its terms keeps their digits, when a huge one has come and gone.
    pub fn can_run(self) -> bool {
        if self.is_whole { self.total <= MAX_WHOLE / 4.0 } else { !self.is_wide() }
    }

    /// What the rounding of its sum may come to.
    #[inline]
    pub fn rounding(self) -> f64 {
        if self.is_exact() { 0.0 } else { 16.0 * f64::EPSILON * self.total }
    }

    /// A difference that is far below every term.
    #[inline]
    pub fn negligible(self) -> f64 {
        if self.is_whole { 0.01 * self.step } else { 0.001 * self.step }
    }

    /// The same, but for terms that tail off to nothing.
    #[inline]
    pub fn negligible_beside_huge_terms(self) -> f64 {
        self.negligible().max(0.001 * MIN_REAL_STEP.min(self.largest))
    }

    /// How far apart two values of about this size may be, and still be one value that was summed in two ways.
    #[inline]
    pub fn tie(self, size: f64) -> f64 {
        // A sum of 10^7 terms errs by about 1e-12 of itself.
        self.rounding().min(1e-12 * size.abs()).min(self.negligible())
    }
}

/// Of whole numbers, where ∞ stands for none.
#[inline]
pub fn greatest_common_divisor(mut a: f64, mut b: f64) -> f64 {
    if a == 1.0 || a == b || a.max(b).is_infinite() {
        return a.min(b);
    }
    while b > 0.0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The resolution of each node of a formula.
pub struct NodeResolutions {
    /// That of the part that varies, and the constant that is added to it.
    nodes: Vec<(Resolution, f64)>,
}

impl NodeResolutions {
    pub fn new(formula: &Formula) -> Self {
        let mut resolutions = Self { nodes: Vec::with_capacity(formula.ids().len()) };
        let mut tables = BTreeMap::new();
        for node in formula.ids() {
            resolutions.nodes.push(match (formula.op(node), formula.as_linear(node)) {
                (Op::One, _) => (Resolution::default(), 1.0),
                (Op::Cell(data), _) => {
                    // An infinite cell takes no digits from the states that do not read it.
                    let of_finite = || Resolution::of(data.values().filter(|cell| cell.is_finite()));
                    let cells = *tables.entry(Arc::as_ptr(data)).or_insert_with(of_finite);
                    let reach = formula.bounds(Operand::of(node)).magnitude().min(cells.largest);
                    (Resolution { largest: reach, total: reach, ..cells }, 0.0)
                }
                (_, Some((terms, scale))) => {
                    let varying = terms.iter().fold(Resolution::default(), |all, &term| all.plus(resolutions.of(term)));
                    let constant: f64 = terms.iter().map(|&term| resolutions.constant(term)).sum();
                    (varying.scaled(scale), constant * scale)
                }
                (_, None) => (resolutions.of_function(formula, node), 0.0),
            });
        }
        resolutions
    }

    /// An added constant is left out.
    #[inline]
    pub fn of(&self, operand: Operand) -> Resolution {
        self.nodes[operand.node as usize].0.scaled(operand.factor)
    }

    fn constant(&self, operand: Operand) -> f64 {
        self.nodes[operand.node as usize].1 * operand.factor
    }

    fn with_constant(&self, operand: Operand) -> Resolution {
        self.of(operand).plus(Resolution::of_term(self.constant(operand), 1.0))
    }

    fn of_function(&self, formula: &Formula, node: NodeId) -> Resolution {
        let bounds = formula.bounds(Operand::of(node));
        let inputs = formula.inputs(node).iter().map(|&input| self.with_constant(input));
        let one = Resolution::of_term(1.0, 1.0);
        match (formula.op(node), formula.inputs(node)) {
            (Op::Product, _) => inputs.fold(one, Resolution::times),
            (Op::Unary(Unary::Abs) | Op::Binary(Binary::Min | Binary::Max), _) => {
                inputs.fold(Resolution::default(), Resolution::plus)
            }
            (Op::Binary(Binary::Power), &[base, exponent]) if let Some(power) = exponent.as_small_power() => {
                std::iter::repeat_n(self.with_constant(base), power).fold(one, Resolution::times)
            }
            _ if bounds.is_whole => Resolution::of_term(1.0, bounds.magnitude()),
            _ => Resolution::of_real(1.0),
        }
    }

    /// Whether a comparison or another function, below `roots`, takes a sum that f64 cannot hold to its smallest term.
    /// The error of the result then has no bound.
    pub fn has_wide_arguments(&self, formula: &Formula, roots: &[Operand]) -> bool {
        let mut is_used = vec![false; self.nodes.len()];
        for root in roots {
            is_used[root.node as usize] = true;
        }
        for node in formula.ids().rev() {
            if !is_used[node as usize] {
                continue;
            }
            let inputs = formula.inputs(node);
            let passes_error_on = match formula.op(node) {
                Op::Sum | Op::Product | Op::Unary(Unary::Abs) | Op::Binary(Binary::Min | Binary::Max) => true,
                Op::Binary(Binary::Power) => inputs[1].as_small_power().is_some(),
                _ => formula.as_linear(node).is_some(),
            };
            let is_wide = |&input: &Operand| {
                let argument = self.with_constant(input);
                input.as_constant().is_none() && (argument.is_wide() || argument.is_whole && !argument.is_exact())
            };
            if !passes_error_on && inputs.iter().any(is_wide) {
                return true;
            }
            for input in inputs {
                is_used[input.node as usize] = true;
            }
        }
        false
    }
}

impl Formula {
    /// Whether a remainder or a comparison depends on the last digits of whole numbers beyond 2^53, which f64 lacks.
    pub fn needs_digits_beyond_f64(&self) -> bool {
        self.ids().any(|node| match (self.op(node), self.inputs(node)) {
            (Op::Binary(Binary::Modulo), &[dividend, _]) => {
                let bounds = self.bounds(dividend);
                bounds.is_whole && bounds.magnitude() > MAX_WHOLE
            }
            (Op::Compare(_, Tolerance::Exact), &[a, b]) => {
                // A huge side is compared rightly, unless something as large may cancel it.
                let mut huge = Vec::new();
                for side in [a, b.scaled(-1.0)] {
                    self.for_each_summand(side, |term| huge.push(self.bounds(term)));
                }
                huge.retain(|bounds| bounds.magnitude() > MAX_WHOLE);
                huge.len() > 1 && huge.iter().any(|it| it.high > MAX_WHOLE) && huge.iter().any(|it| it.low < -MAX_WHOLE)
            }
            _ => false,
        })
    }
}
