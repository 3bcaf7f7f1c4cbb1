//! Where two states differ, the differences fall into connected pieces. No bond joins two pieces, so each can be taken
//! from whichever state is better there (Möbius and others 1999; Tinós, Whitley and Chicano 2015).

use ebmc_core::bits::{bit, low_bits, ones};
use rand::RngExt;

use super::spin_glass::{ROUNDING, SpinGlass};
use crate::minimize::problem::Generator;

/// With more, the search for a piece waits on memory at each spin.
const MAX_CACHED_SPINS: usize = 50_000;

pub struct Recombiner<'r> {
    glass: &'r SpinGlass,
    /// For each spin and the anchor: its value, or 0 while it is in a piece.
    outside: Vec<i8>,
    /// For each spin: whether it is in a piece that has not yet been found.
    is_unvisited: Vec<bool>,
    piece: Vec<u32>,
    pub cycles: usize,
}

impl<'r> Recombiner<'r> {
    pub fn new(glass: &'r SpinGlass) -> Self {
        let size = glass.spins + 1;
        Self { glass, outside: vec![1; size], is_unvisited: vec![false; size], piece: vec![0; size + 1], cycles: 0 }
    }

    /// Gives `own` each piece of `other` that lowers its energy, and half of those that tie. Returns the ΔE, which
    /// takes it to the energy of `other` or below. Without fields, `other` is first inverted if that brings it nearer.
    pub fn recombine(&mut self, own: &mut [u64], other: &[u64], rng: &mut Generator) -> f64 {
        let Self { glass, outside, is_unvisited, piece, .. } = self;
        let differing: usize = own.iter().zip(other).map(|(a, b)| (a ^ b).count_ones() as usize).sum();
        let inversion = if !glass.has_fields() && 2 * differing > glass.spins { u64::MAX } else { 0 };
        let differences =
            |own: u64, index: usize| (own ^ other[index] ^ inversion) & low_bits(glass.spins - 64 * index);
        for (index, (outside, is_unvisited)) in
            outside[..glass.spins].chunks_mut(64).zip(is_unvisited.chunks_mut(64)).enumerate()
        {
            let on = own[index];
            let differs = differences(own[index], index);
            for (position, (outside, is_unvisited)) in outside.iter_mut().zip(is_unvisited).enumerate() {
                *is_unvisited = differs >> position & 1 == 1;
                *outside = if *is_unvisited { 0 } else { 2 * (on >> position & 1) as i8 - 1 };
            }
        }
        let bonds = glass.bonds.rows();
        let mut total = 0.0;
        let slowness = if glass.spins > MAX_CACHED_SPINS { 4 } else { 1 };
        self.cycles += 200 + 3 * glass.spins;
        let in_word = |index: usize| ones(differences(own[index], index)).map(move |position| 64 * index + position);
        for root in (0..own.len()).flat_map(in_word).collect::<Vec<_>>() {
            if !std::mem::take(&mut is_unvisited[root]) {
                continue;
            }
            let mut visited = 0;
            let mut found = 1;
            let mut delta_energy = 0.0;
            let mut size = 0.0;
            piece[0] = root as u32;
            while visited < found {
                let spin = piece[visited] as usize;
                let mut field = 0.0;
                for &(neighbour, coupling) in bonds.row(spin) {
                    field += coupling * f64::from(outside[neighbour as usize]);
                    piece[found] = neighbour;
                    found += usize::from(std::mem::take(&mut is_unvisited[neighbour as usize]));
                }
                delta_energy += if bit(own, spin) { 2.0 * field } else { -2.0 * field };
                size += field.abs();
                visited += 1;
                self.cycles += slowness * (25 + 5 * bonds.row(spin).len());
            }
            let is_taken = if delta_energy.abs() <= ROUNDING * size { rng.random() } else { delta_energy < 0.0 };
            if is_taken {
                piece[..found].iter().for_each(|&spin| own[spin as usize / 64] ^= 1 << (spin % 64));
                total += delta_energy;
            }
        }
        total
    }
}
