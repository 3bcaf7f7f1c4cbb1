//! The energy of a model with integer couplings, by counting bits in every chain at once.
//!
//! With s_i s_j = (s_i + s_j - [s_i ≠ s_j]) / 2, the energy is the constant plus half a step for each pair that
//! differs and each unit that is on, with a sign.

use std::sync::OnceLock;

use ebmc_core::bits::{LANES, transpose};
use ebmc_core::model::BitForm;

use super::decide::full_add;
use crate::integer_couplings::{IntegerCouplings, MAX_CLASSES};
use crate::{Measurement, Workload};

pub struct IntegerEnergy<'w> {
    pub form: &'w BitForm<'w>,
    pub couplings: &'w IntegerCouplings,
    terms: OnceLock<CountedTerms>,
}

/// The pairs and the single units to count: first those that raise the energy, then those that lower it.
#[derive(Default)]
struct CountedTerms {
    pairs: [Vec<[u32; 2]>; 2],
    singles: [Vec<u32>; 2],
    /// The units of each class that has a residual.
    by_class: [Vec<u32>; MAX_CLASSES],
}

impl CountedTerms {
    fn new(form: &BitForm, couplings: &IntegerCouplings) -> Self {
        let mut terms = Self::default();
        couplings.for_each(form, |i, j, is_negative| terms.pairs[usize::from(is_negative)].push([i as u32, j as u32]));
        for (unit, (&bits, &offset)) in (0u32..).zip(couplings.bits.iter().zip(&couplings.offsets)) {
            let linear = i32::from(bits) - i32::from(offset);
            terms.singles[usize::from(linear > 0)].extend(std::iter::repeat_n(unit, linear.unsigned_abs() as usize));
        }
        for (unit, &class) in (0..).zip(&couplings.classes).filter(|&(_, &class)| class >= 2) {
            terms.by_class[usize::from(class)].push(unit);
        }
        terms
    }
}

impl<'w> IntegerEnergy<'w> {
    pub fn new(form: &'w BitForm, couplings: &'w IntegerCouplings) -> Self {
        Self { form, couplings, terms: OnceLock::new() }
    }

    /// The cycles that [`measure`](Self::measure) takes.
    pub fn cycles(work: &Workload, chains: usize) -> f64 {
        chains.div_ceil(LANES) as f64 * (3000.0 + 3.0 * work.units() + 2.5 * work.edges()) + 40.0 * chains as f64
    }

    /// `on` gives the number of a class's units that are on.
    pub fn of_counts(&self, half_steps: f64, on: impl Fn(usize) -> f64) -> f64 {
        let IntegerCouplings { step, residuals, .. } = self.couplings;
        let of_residuals: f64 = (2..residuals.len()).map(|class| residuals[class] * on(class)).sum();
        self.form.constant + half_steps * (step / 2.0) - of_residuals * step
    }

    pub fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        let form = self.form;
        let terms = self.terms.get_or_init(|| CountedTerms::new(form, self.couplings));
        let pairs = terms.pairs.each_ref().map(|pairs| count(pairs, |[i, j]| states[i as usize] ^ states[j as usize]));
        let singles = terms.singles.each_ref().map(|units| count(units, |unit| states[unit as usize]));
        let classes = &terms.by_class[2..self.couplings.residuals.len()];
        let by_class: Vec<_> = classes.iter().map(|units| count(units, |unit| states[unit as usize])).collect();
        let mut totals = vec![0.0; chains];
        for layer in &form.model.graph.layers {
            let on = count(&states[layer.units()], |word| word);
            let all_off = layer.kind.low() * layer.size() as f64;
            for (total, on) in totals.iter_mut().zip(on) {
                *total += all_off + layer.kind.span() * on as f64;
            }
        }
        let measurement = |(chain, total): (usize, f64)| {
            let halves = (pairs[0][chain] + singles[0][chain]) as f64 - (pairs[1][chain] + singles[1][chain]) as f64;
            let energy = self.of_counts(halves, |class| by_class[class - 2][chain] as f64);
            Measurement { energy, magnetization: total / states.len() as f64 }
        };
        totals.into_iter().enumerate().map(measurement).collect()
    }
}

/// For each bit, how many of the items' words have it set.
fn count<T: Copy>(items: &[T], word: impl Fn(T) -> u64) -> [u64; 64] {
    let mut planes = [0; 64];
    let mut done = 3;
    let mut eights = add_in_eights(items, word, &mut planes[..3]);
    while !eights.is_empty() && eights != [0] {
        eights = add_in_eights(&eights, |word| word, &mut planes[done..done + 3]);
        done += 3;
    }
    transpose(&mut planes);
    planes
}

/// A Harley-Seal adder. Leaves the lowest three bits of each count in `planes`, and returns the carries of 8.
#[inline(always)]
fn add_in_eights<T: Copy>(items: &[T], word: impl Fn(T) -> u64, planes: &mut [u64]) -> Vec<u64> {
    let (whole, rest) = items.as_chunks::<8>();
    let last = (!rest.is_empty()).then(|| std::array::from_fn(|index| rest.get(index).map_or(0, |&item| word(item))));
    let [mut ones, mut twos, mut fours] = [0; 3];
    let add = |[a, b, c, d, e, f, g, h]: [u64; 8]| {
        let (first, ab) = full_add(a, b, c);
        let (second, cd) = full_add(d, e, f);
        let (third, ef) = full_add(first, second, g);
        let (gh, low, high, eights);
        (ones, gh) = full_add(third, h, ones);
        (low, high) = full_add(ab, cd, ef);
        let (sum, carry) = full_add(low, gh, twos);
        twos = sum;
        (fours, eights) = full_add(high, carry, fours);
        eights
    };
    let eights = whole
        .iter()
        .map(|&[a, b, c, d, e, f, g, h]| [word(a), word(b), word(c), word(d), word(e), word(f), word(g), word(h)])
        .chain(last)
        .map(add)
        .collect();
    planes.copy_from_slice(&[ones, twos, fours]);
    eights
}
