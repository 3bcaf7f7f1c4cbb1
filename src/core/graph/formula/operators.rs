//! The operations of a formula, on plain numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Abs,
    Floor,
    Round,
    Sqrt,
    Ln,
    Exp,
    Sin,
    Cos,
}

impl Unary {
    #[inline(always)]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Abs => x.abs(),
            Self::Floor => x.floor(),
            Self::Round => x.round(),
            Self::Sqrt => x.sqrt(),
            Self::Ln => x.ln(),
            Self::Exp => x.exp(),
            Self::Sin => zero_within_rounding(x.sin(), x),
            Self::Cos => zero_within_rounding(x.cos(), x),
        }
    }
}

/// cos(π / 2) is 0, although f64 misses π / 2.
#[inline(always)]
pub fn zero_within_rounding(value: f64, angle: f64) -> f64 {
    if value.abs() < 2.0 * f64::EPSILON * angle.abs().min(1e3) { 0.0 } else { value }
}

/// ln Σ exp(term), for terms of any size.
pub fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, |a, b| Binary::Max.apply(a, b));
    if !largest.is_finite() {
        return largest;
    }
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Divide,
    /// The result has the sign of the divisor.
    Modulo,
    Power,
    Min,
    Max,
    /// The first argument where the second is not 0. Elsewhere it is 0, even if the first is not finite.
    Where,
}

impl Binary {
    /// Except for `Where`, the result is NaN if the first argument is.
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Divide => a / b,
            Self::Modulo if (0.0..b).contains(&a) => a,
            Self::Modulo => match a % b {
                rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
                rest => rest + 0.0,
            },
            Self::Power => a.powf(b),
            Self::Min if a < b || a.is_nan() => a,
            Self::Max if a > b || a.is_nan() => a,
            Self::Min | Self::Max => b,
            Self::Where if b == 0.0 => 0.0,
            Self::Where => a,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    #[inline(always)]
    pub fn holds(self, a: f64, b: f64, tolerance: Tolerance) -> bool {
        let is_near = (a == b) | ((a - b).abs() < tolerance.around(a.abs().max(b.abs())));
        let [if_less, if_near, if_greater] = self.outcomes();
        (is_near & if_near) | (!is_near & ((a < b) & if_less | (a > b) & if_greater))
    }

    /// Whether it holds for a < b, for a = b and for a > b.
    #[inline(always)]
    pub fn outcomes(self) -> [bool; 3] {
        match self {
            Self::Equal => [false, true, false],
            Self::Unequal => [true, false, true],
            Self::Less => [true, false, false],
            Self::AtMost => [true, true, false],
            Self::Greater => [false, false, true],
            Self::AtLeast => [false, true, true],
        }
    }
}

/// How far apart two numbers may be, and still compare as equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// For whole numbers.
    Exact,
    /// What rounding can cause.
    Near { absolute: f64, relative: f64 },
}

impl Tolerance {
    #[inline(always)]
    pub fn around(self, size: f64) -> f64 {
        match self {
            Self::Exact => 0.0,
            Self::Near { absolute, relative } => absolute + relative * size,
        }
    }
}
