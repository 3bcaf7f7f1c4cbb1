//! The states of categorical units, as a group of chains hands them over.

use bytemuck::{Pod, Zeroable};
use ebmc_core::bits::ones;

/// The chains, of up to 64, in which one slot is on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct OneHot(pub u64);

impl OneHot {
    /// The class that a unit's slots give to each of the sixteen chains from lane `first` on. An idle lane gets 0.
    #[inline(always)]
    pub fn classes(slots: &[Self], first: usize) -> [u32; 16] {
        let mut classes = [0; 16];
        for (slot, class) in slots.iter().zip(0..) {
            ones(slot.0 >> first & 0xFFFF).for_each(|lane| classes[lane] = class);
        }
        classes
    }

    #[inline(always)]
    pub fn set_classes(slots: &mut [Self], first: usize, classes: [u32; 16]) {
        slots.iter_mut().for_each(|slot| slot.0 &= !(0xFFFF << first));
        classes.into_iter().zip(first..).for_each(|(class, lane)| slots[class as usize].0 |= 1 << lane);
    }
}
