//! Units, in named layers.
//!
//! Weights and biases belong to *slots*. A categorical unit has one for each class, of which one is on. Every other
//! unit is its own slot.

use std::ops::Range;

use super::domain::{Domain, Finite, Interval};
use super::pair_index::PairIndex;
use crate::data::Vartype;

pub type LayerId = usize;

/// A type, as a spec declares it. Code asks for the part that it needs: the [`Domain`], the slots that encode a value,
/// the [`Conditional`], or the [`Moves`](super::formula::Moves) that keep a permutation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnitKind {
    Spin,
    Binary,
    Categorical(u16),
    /// Adds x²/2 to the energy.
    Gaussian,
    /// One of this many units, which hold the numbers from 0, each once. Its one slot holds its number.
    Permutation(u16),
    /// With its ends.
    Integer([i32; 2]),
    Real([f32; 2]),
    Angle,
}

// No end is NaN.
impl Eq for UnitKind {}

/// In a model of pairs, the distribution of one unit given the fields on its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conditional {
    Bernoulli,
    Categorical,
    Normal,
}

impl From<Vartype> for UnitKind {
    fn from(vartype: Vartype) -> Self {
        match vartype {
            Vartype::Spin => Self::Spin,
            Vartype::Binary => Self::Binary,
        }
    }
}

impl UnitKind {
    #[inline]
    pub fn domain(self) -> Domain {
        match self {
            Self::Spin => Domain::Finite(Finite::SPIN),
            Self::Binary => Domain::Finite(Finite::below(2)),
            Self::Categorical(states) | Self::Permutation(states) => Domain::Finite(Finite::below(states)),
            Self::Gaussian => Domain::Real,
            Self::Integer([low, high]) if let Some(domain) = Finite::between(low, high) => Domain::Finite(domain),
            Self::Integer(_) | Self::Real(_) | Self::Angle => Domain::Interval(self.interval().expect("it has ends")),
        }
    }

    /// That of an integer, a real unit or an angle.
    #[inline]
    pub fn interval(self) -> Option<Interval> {
        match self {
            Self::Integer([low, high]) => Some(Interval { low: low.into(), high: high.into(), is_whole: true }),
            Self::Real([low, high]) => Some(Interval { low: low.into(), high: high.into(), is_whole: false }),
            Self::Angle => Some(Interval::CIRCLE),
            Self::Spin | Self::Binary | Self::Categorical(_) | Self::Gaussian | Self::Permutation(_) => None,
        }
    }

    /// Whether it is a real unit or an angle.
    #[inline]
    pub fn is_continuous(self) -> bool {
        matches!(self, Self::Real(_) | Self::Angle)
    }

    /// Whether it has an interval of too many values to list. Its model can then be neither summed over nor learned.
    #[inline]
    pub fn is_unlisted(self) -> bool {
        matches!(self.domain(), Domain::Interval(_))
    }

    /// Whether an update adds a step to its value. An integer of a few values tries them all, as if they were classes.
    #[inline]
    pub fn moves_by_steps(self) -> bool {
        const MAX_TRIED: f64 = 16.0;
        self.interval().is_some_and(|interval| interval.width() >= MAX_TRIED || self.is_unlisted())
    }

    /// Whether a model of pairs can hold it. If so, it has a [`Conditional`], and base rates.
    #[inline]
    pub fn suits_pairs(self) -> bool {
        matches!(self, Self::Spin | Self::Binary | Self::Categorical(_) | Self::Gaussian)
    }

    /// The largest size of its value. It is 1 if there is none.
    pub fn reach(self) -> f64 {
        let [low, high] = match self.domain() {
            Domain::Finite(domain) => domain.ends(),
            Domain::Interval(interval) if interval.width().is_finite() => interval.ends(),
            Domain::Interval(_) | Domain::Real => return 1.0,
        };
        high.max(-low)
    }

    /// Its domain, if that is finite.
    #[inline]
    pub fn finite(self) -> Option<Finite> {
        match self.domain() {
            Domain::Finite(domain) => Some(domain),
            Domain::Interval(_) | Domain::Real => None,
        }
    }

    /// The same for code that the checker or the planner gives only discrete units.
    #[inline]
    pub fn expect_finite(self) -> Finite {
        self.finite().expect("only a discrete unit has states")
    }

    #[inline]
    pub fn conditional(self) -> Conditional {
        match self {
            Self::Spin | Self::Binary => Conditional::Bernoulli,
            Self::Categorical(_) => Conditional::Categorical,
            Self::Gaussian => Conditional::Normal,
            Self::Permutation(_) | Self::Integer(_) | Self::Real(_) | Self::Angle => {
                unreachable!("its model is not one of pairs")
            }
        }
    }

    #[inline]
    pub fn is_two_valued(self) -> bool {
        matches!(self, Self::Spin | Self::Binary)
    }

    #[inline]
    pub fn is_permutation(self) -> bool {
        matches!(self, Self::Permutation(_))
    }

    #[inline]
    pub fn slots(self) -> usize {
        if let Self::Categorical(classes) = self { classes.into() } else { 1 }
    }

    /// Whether an alphabet of this many letters has one for each of its states.
    #[inline]
    pub fn has_letters(self, letters: usize) -> bool {
        self.suits_pairs() && self.finite().is_some_and(|domain| domain.states() == letters)
    }

    /// Whether its value counts towards the magnetisation.
    #[inline]
    pub fn is_magnetic(self) -> bool {
        matches!(self, Self::Spin | Self::Binary | Self::Gaussian | Self::Integer(_) | Self::Real(_))
    }

    /// The value of a slot that is on or off.
    #[inline]
    pub fn value(self, on: bool) -> i8 {
        if on { 1 } else { -i8::from(self == Self::Spin) }
    }

    /// The value of a slot that is off, or an integer's lowest.
    #[inline]
    pub fn low(self) -> f64 {
        if let Self::Integer([low, _]) = self { low.into() } else { self.value(false).into() }
    }

    /// How much the value rises when the slot turns on, or an integer goes to its highest.
    #[inline]
    pub fn span(self) -> f64 {
        if let Self::Integer([low, high]) = self { (high - low).into() } else { 1.0 - self.low() }
    }

    /// The field that gives a slot this base rate: its probability of being on, or a gaussian's mean.
    pub fn field_for(self, rate: f64) -> f64 {
        match self.conditional() {
            Conditional::Bernoulli => (rate / (1.0 - rate)).ln() / self.span(),
            Conditional::Categorical => rate.ln(),
            Conditional::Normal => rate,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Spin => "spin".into(),
            Self::Binary => "binary".into(),
            Self::Categorical(classes) => format!("categorical({classes})"),
            Self::Gaussian => "gaussian".into(),
            Self::Permutation(_) => "permutation".into(),
            Self::Integer([low, high]) => format!("integer({low}, {high})"),
            Self::Real([low, high]) => match [low.is_finite(), high.is_finite()] {
                [true, true] => format!("real({low}, {high})"),
                [true, false] => format!("real({low})"),
                [false, true] => format!("real(high = {high})"),
                [false, false] => "real".into(),
            },
            Self::Angle => "angle".into(),
        }
    }
}

/// Chains, cues and stored states hold each unit in an f32. That is its value, unless it is a *large* integer.
impl UnitKind {
    /// Added to a large integer, this gives the bits of a normal positive f32, which compares as the integer does.
    const BIAS: i32 = 1 << 30;

    /// Whether it is an integer with values that f32 lacks.
    #[inline(always)]
    pub fn is_large(self) -> bool {
        matches!(self, Self::Integer([low, high]) if high.max(-low) > 1 << f32::MANTISSA_DIGITS)
    }

    #[inline(always)]
    pub fn encode(self, value: f64) -> f32 {
        if self.is_large() { Self::encode_large(value) } else { value as f32 }
    }

    #[inline(always)]
    pub fn decode(self, held: f32) -> f64 {
        if self.is_large() { Self::decode_large(held) } else { held.into() }
    }

    #[inline(always)]
    pub fn encode_large(value: f64) -> f32 {
        f32::from_bits((value as i32).wrapping_add(Self::BIAS) as u32)
    }

    #[inline(always)]
    pub fn decode_large(held: f32) -> f64 {
        (held.to_bits() as i32).wrapping_sub(Self::BIAS).into()
    }
}

/// The class whose slot is largest. The first wins a tie.
#[inline]
pub fn argmax(slots: &[f64]) -> usize {
    (0..slots.len()).fold(0, |best, class| if slots[class] > slots[best] { class } else { best })
}

/// A unit's value, given its slots. For a categorical unit, that is its class.
#[inline]
pub fn unit_value(slots: &[f64]) -> f64 {
    if let [value] = slots { *value } else { argmax(slots) as f64 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Visible,
    Hidden,
    /// Always clamped: the model is the conditional distribution of the other units.
    Input,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Visible => "visible",
            Self::Hidden => "hidden",
            Self::Input => "input",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub name: String,
    pub role: Role,
    pub kind: UnitKind,
    /// Empty for a single unit.
    pub shape: Vec<usize>,
    /// If it has a unit for each pair of some things. Its shape is then their number.
    pub pairs: Option<PairIndex>,
    /// The indices of its first unit and its first slot in the whole model.
    pub start: usize,
    pub first_slot: usize,
    /// 2 for a layer that DBM pretraining doubles, with tied weights. Its values are then summed over the copies.
    pub copies: u8,
    /// Whether each of its gaussians has a variance of its own, in place of 1.
    pub has_learned_variance: bool,
}

impl Layer {
    /// The one of a model's layers that holds a unit.
    #[inline]
    pub fn of_unit(layers: &[Self], unit: usize) -> &Self {
        &layers[layers.partition_point(|layer| layer.start <= unit) - 1]
    }

    /// "spin[8, 8]"
    pub fn type_name(&self) -> String {
        let shape = match self.pairs {
            Some(PairIndex { things, is_ordered: true }) => format!("[pairs({things}, ordered = true)]"),
            Some(PairIndex { things, is_ordered: false }) => format!("[pairs({things})]"),
            None if self.shape.is_empty() => String::new(),
            None => format!("{:?}", self.shape),
        };
        self.kind.name() + &shape
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn units(&self) -> Range<usize> {
        self.start..self.start + self.size()
    }

    /// Those of a unit that is numbered within the layer.
    pub fn indices_of(&self, unit: usize) -> Vec<usize> {
        if let Some(pair) = self.pairs.and_then(|pairs| pairs.pairs().nth(unit)) {
            return pair.into();
        }
        let stride = |axis: usize| self.shape[axis + 1..].iter().product::<usize>();
        self.shape.iter().enumerate().map(|(axis, length)| unit / stride(axis) % length).collect()
    }

    /// Its number of slots.
    #[inline]
    pub fn width(&self) -> usize {
        self.size() * self.kind.slots()
    }

    #[inline]
    pub fn slots(&self) -> Range<usize> {
        self.first_slot..self.first_slot + self.width()
    }

    /// The class that one of its slots stands for. The slot is numbered in the whole model.
    #[inline]
    pub fn class_of(&self, slot: usize) -> usize {
        (slot - self.first_slot) % self.kind.slots()
    }

    /// The slots of one of its units, both numbered in the whole model.
    #[inline]
    pub fn slots_of(&self, unit: usize) -> Range<usize> {
        let first = self.first_slot + (unit - self.start) * self.kind.slots();
        first..first + self.kind.slots()
    }
}
