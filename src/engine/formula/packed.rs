//! Converts between the words that hold a group's slots and the values of sixteen of its chains' units.

use ebmc_core::graph::Graph;

use crate::{OneHot, VALUE_LANES, Vector};

pub trait Packed: Copy + Send + Sync + 'static {
    /// The chains from lane `first` on, with a vector for each unit.
    fn unpack(graph: &Graph, words: &[Self], first: usize) -> Vec<Vector>;

    fn pack(graph: &Graph, values: &[Vector], first: usize, words: &mut [Self]);
}

impl Packed for u64 {
    #[inline(always)]
    fn unpack(graph: &Graph, words: &[Self], first: usize) -> Vec<Vector> {
        let mut values = vec![Vector::ZERO; words.len()];
        for layer in &graph.layers {
            let low = layer.kind.low() as f32;
            for (values, word) in values[layer.units()].iter_mut().zip(&words[layer.units()]) {
                let bits = (word >> first) as u32;
                for lane in 0..VALUE_LANES {
                    values.0[lane] = if bits & 1 << lane != 0 { 1.0 } else { low };
                }
            }
        }
        values
    }

    #[inline(always)]
    fn pack(_: &Graph, values: &[Vector], first: usize, words: &mut [Self]) {
        for (word, values) in words.iter_mut().zip(values) {
            let mut bits = 0u32;
            for lane in 0..VALUE_LANES {
                bits |= if values.0[lane] > 0.0 { 1 << lane } else { 0 };
            }
            *word = *word & !(0xFFFF << first) | u64::from(bits) << first;
        }
    }
}

impl Packed for Vector {
    /// A categorical unit gets the class of its largest slot.
    #[inline(always)]
    fn unpack(graph: &Graph, words: &[Self], _: usize) -> Vec<Vector> {
        let mut values = Vec::with_capacity(graph.units());
        for layer in &graph.layers {
            for slots in words[layer.slots()].chunks_exact(layer.kind.slots()) {
                let mut largest = slots[0];
                let mut classes = Self::ZERO;
                for (class, slot) in slots.iter().enumerate().skip(1) {
                    for lane in 0..VALUE_LANES {
                        let is_larger = slot.0[lane] > largest.0[lane];
                        classes.0[lane] = if is_larger { class as f32 } else { classes.0[lane] };
                        largest.0[lane] = if is_larger { slot.0[lane] } else { largest.0[lane] };
                    }
                }
                values.push(if slots.len() == 1 { largest } else { classes });
            }
        }
        values
    }

    #[inline(always)]
    fn pack(graph: &Graph, values: &[Vector], _: usize, words: &mut [Self]) {
        for layer in &graph.layers {
            for (slots, values) in words[layer.slots()].chunks_exact_mut(layer.kind.slots()).zip(&values[layer.units()])
            {
                if let [slot] = slots {
                    *slot = *values;
                    continue;
                }
                for (class, slot) in slots.iter_mut().enumerate() {
                    for lane in 0..VALUE_LANES {
                        slot.0[lane] = if values.0[lane] == class as f32 { 1.0 } else { 0.0 };
                    }
                }
            }
        }
    }
}

impl Packed for OneHot {
    #[inline(always)]
    fn unpack(graph: &Graph, words: &[Self], first: usize) -> Vec<Vector> {
        let units = graph.layers.iter().flat_map(|layer| words[layer.slots()].chunks_exact(layer.kind.slots()));
        units.map(|slots| Vector(Self::classes(slots, first).map(|class| class as f32))).collect()
    }

    #[inline(always)]
    fn pack(graph: &Graph, values: &[Vector], first: usize, words: &mut [Self]) {
        for layer in &graph.layers {
            for (slots, values) in words[layer.slots()].chunks_exact_mut(layer.kind.slots()).zip(&values[layer.units()])
            {
                Self::set_classes(slots, first, values.0.map(|class| class as u32));
            }
        }
    }
}

/// Sixteen copies of a state that has a value for each unit.
pub fn in_every_lane(graph: &Graph, values: impl IntoIterator<Item = f64>) -> Vec<Vector> {
    graph.kinds().zip(values).map(|(kind, value)| Vector([kind.encode(value); VALUE_LANES])).collect()
}

/// The value of each unit in one of sixteen states.
pub fn in_lane(graph: &Graph, values: &[Vector], lane: usize) -> impl Iterator<Item = f64> {
    graph.kinds().zip(values).map(move |(kind, values)| kind.decode(values.0[lane]))
}
