//! The energy as it was written: a constant plus terms, each with a factor.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{ConnectionId, LayerId};
use crate::data::Dataset;
use crate::random::Stream;

#[derive(Clone, Debug, Default)]
pub struct Energy {
    pub terms: Vec<Term>,
    pub constant: f64,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub factor: f64,
    pub kind: TermKind,
    pub values: Initializer,
    /// Whether the spec leaves the values to be learned.
    pub awaits_learning: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    /// Σ w x_i x_j
    Coupling(ConnectionId),
    /// Σ w [x_i ≠ x_j]
    Cut(ConnectionId),
    /// Σ w x_i x_j + Σ d_i x_i + c, with the diagonal d and constant c of the connection's graph. A matrix has d_i x_i².
    Quadratic(ConnectionId),
    /// Σ b x_i
    Bias(LayerId),
}

/// How to make a term's weights or biases.
#[derive(Clone, Debug)]
pub enum Initializer {
    /// Biases that the spec gave no values: zero, until learning starts them from the data.
    Unset,
    Constant(f64),
    Normal {
        mean: f64,
        sd: f64,
    },
    Uniform {
        low: f64,
        high: f64,
    },
    Choice(Arc<[f64]>),
    /// One number for each edge or unit, in order.
    List(Arc<Dataset>),
    /// One number for each pair of slots.
    Matrix(WeightTable),
    /// One number for each pair of classes, which every edge shares.
    ByClass(WeightTable),
    /// The values in the connection's graph file.
    FromGraph,
}

impl Initializer {
    /// Roughly the size of its largest value.
    pub fn largest(&self) -> f64 {
        let largest = |values: &mut dyn Iterator<Item = f64>| values.fold(0.0, |max, value| value.abs().max(max));
        match self {
            Self::Unset => 0.0,
            Self::Constant(value) => value.abs(),
            Self::Normal { mean: a, sd: b } | Self::Uniform { low: a, high: b } => a.abs().max(b.abs()),
            Self::Choice(values) => largest(&mut values.iter().copied()),
            Self::List(data) => largest(&mut data.values()),
            Self::Matrix(table) | Self::ByClass(table) => largest(&mut table.data.values()),
            // The file's reader has checked these against the limit.
            Self::FromGraph => 1.0,
        }
    }

    /// The value at one position, for the kinds that need no edge.
    pub fn value(&self, position: usize, rng: &mut Stream) -> f64 {
        match self {
            Self::Unset => 0.0,
            Self::Constant(value) => *value,
            Self::Normal { mean, sd } => mean + sd * rng.sample::<f64, _>(StandardNormal),
            Self::Uniform { low, high } => low + (high - low) * rng.random::<f64>(),
            Self::Choice(values) => values[rng.random_range(0..values.len())],
            Self::List(values) => values.flat(position),
            Self::Matrix(_) | Self::ByClass(_) | Self::FromGraph => {
                unreachable!("the checker gives these to edge terms that can use them")
            }
        }
    }
}

/// Weights as the spec gives them.
#[derive(Clone, Debug)]
pub struct WeightTable {
    pub data: Arc<Dataset>,
    /// Whether the rows belong to the connection's second layer.
    pub is_transposed: bool,
}

impl WeightTable {
    /// `first` and `second` are positions at the two ends of an edge.
    #[inline]
    pub fn weight(&self, first: usize, second: usize) -> f64 {
        if self.is_transposed { self.data.cell(second, first) } else { self.data.cell(first, second) }
    }
}

impl TermKind {
    /// As a spec writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Coupling(_) => "coupling",
            Self::Cut(_) => "cut",
            Self::Quadratic(_) => "quadratic",
            Self::Bias(_) => "bias",
        }
    }
}

impl Term {
    pub fn connection(&self) -> Option<ConnectionId> {
        match self.kind {
            TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => Some(id),
            TermKind::Bias(_) => None,
        }
    }
}

impl Energy {
    pub fn scaled(mut self, factor: f64) -> Self {
        self.constant *= factor;
        for term in &mut self.terms {
            term.factor *= factor;
        }
        self
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.constant += other.constant;
        self.terms.extend(other.terms);
        self
    }
}
