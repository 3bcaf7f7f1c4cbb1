//! Units, in named layers.
//!
//! Weights and biases belong to *slots*. A categorical unit has one for each class, of which one is on. Every other
//! unit is its own slot.

use std::ops::Range;

use crate::data::Vartype;

pub type LayerId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Spin,
    Binary,
    Categorical(u16),
    /// Adds x²/2 to the energy.
    Gaussian,
    /// One of this many units, which hold the numbers from 0, each once. Its one slot holds its number.
    Permutation(u16),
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

    /// The number of states of a discrete unit. They are numbered by class, or 0 for off and 1 for on.
    #[inline]
    pub fn states(self) -> usize {
        if let Self::Permutation(size) = self { size.into() } else { self.slots().max(2) }
    }

    /// The value of a discrete unit in one of its states.
    #[inline]
    pub fn value_of(self, state: usize) -> f64 {
        if self == Self::Spin && state == 0 { -1.0 } else { state as f64 }
    }

    /// Whether a discrete unit can take this whole number.
    #[inline]
    pub fn has_value(self, value: f64) -> bool {
        if self == Self::Spin { value.abs() == 1.0 } else { (0.0..self.states() as f64).contains(&value) }
    }

    /// Whether an alphabet of this many letters has one for each of its states.
    #[inline]
    pub fn has_letters(self, letters: usize) -> bool {
        matches!(self, Self::Spin | Self::Binary | Self::Categorical(_)) && self.states() == letters
    }

    /// Whether its value counts towards the magnetisation.
    #[inline]
    pub fn is_magnetic(self) -> bool {
        self.is_two_valued() || self == Self::Gaussian
    }

    /// The value of one of a unit's slots in one of its states.
    #[inline]
    pub fn slot_value(self, state: usize, slot: usize) -> f64 {
        if let Self::Categorical(_) = self { (state == slot).into() } else { self.value_of(state) }
    }

    #[inline]
    pub fn write(self, state: usize, slots: &mut [f64]) {
        for (slot, value) in slots.iter_mut().enumerate() {
            *value = self.slot_value(state, slot);
        }
    }

    /// The slots' means, given the probability of each state.
    #[inline]
    pub fn write_means(self, probabilities: &[f64], slots: &mut [f64]) {
        if let [mean] = slots {
            *mean = self.low() * probabilities[0] + probabilities[1]
        } else {
            slots.copy_from_slice(probabilities)
        }
    }

    /// The energy of each state, given the slots' fields.
    #[inline]
    pub fn energies(self, fields: &[f64]) -> impl Iterator<Item = f64> + Clone {
        let energy =
            move |state| if let [field] = fields { -field * self.slot_value(state, 0) } else { -fields[state] };
        (0..self.states()).map(energy)
    }

    /// The value of a slot that is on or off.
    #[inline]
    pub fn value(self, on: bool) -> i8 {
        if on { 1 } else { -i8::from(self == Self::Spin) }
    }

    /// The value of a slot that is off.
    #[inline]
    pub fn low(self) -> f64 {
        self.value(false).into()
    }

    /// How much the value rises when the slot turns on.
    #[inline]
    pub fn span(self) -> f64 {
        1.0 - self.low()
    }

    /// The field that gives a slot this base rate: its probability of being on, or a gaussian's mean.
    pub fn field_for(self, rate: f64) -> f64 {
        match self {
            Self::Spin | Self::Binary => (rate / (1.0 - rate)).ln() / self.span(),
            Self::Categorical(_) => rate.ln(),
            Self::Gaussian | Self::Permutation(_) => rate,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Spin => "spin".into(),
            Self::Binary => "binary".into(),
            Self::Categorical(classes) => format!("categorical({classes})"),
            Self::Gaussian => "gaussian".into(),
            Self::Permutation(_) => "permutation".into(),
        }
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
    /// The indices of its first unit and its first slot in the whole model.
    pub start: usize,
    pub first_slot: usize,
    /// 2 for a layer that DBM pretraining doubles, with tied weights. Its values are then summed over the copies.
    pub copies: u8,
}

impl Layer {
    /// The one of a model's layers that holds a unit.
    #[inline]
    pub fn of_unit(layers: &[Self], unit: usize) -> &Self {
        &layers[layers.partition_point(|layer| layer.start <= unit) - 1]
    }

    /// "spin[8, 8]"
    pub fn type_name(&self) -> String {
        self.kind.name() + &if self.shape.is_empty() { String::new() } else { format!("{:?}", self.shape) }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn units(&self) -> Range<usize> {
        self.start..self.start + self.size()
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
