//! Sixteen chains with their kept sums and nodes. A move is proposed, which gives its ΔE, and then kept or undone.

use std::hint::select_unpredictable;

use fearless_simd::dispatch;

use super::evaluate::{Evaluator, functions, is_allowed, lookup, polynomial};
use super::graph::{GraphState, ProposalEffect};
use super::incidence::{CofactorRun, Incidence, Neighbour};
use super::lanes::Lanes;
use crate::{Archive, SimdLevel, VALUE_LANES, Vector};

pub struct BlockState<'i> {
    incidence: &'i Incidence<'i>,
    simd: SimdLevel,
    /// One for each unit, [encoded](ebmc_core::graph::UnitKind::encode).
    pub values: Vec<Vector>,
    /// Each kept sum, and the total of its functions.
    sums: Vec<[Lanes; 2]>,
    graph: GraphState,
    /// The units that the move changes, with their new and old values. A choice between two copies compiles to a plain
    /// store, where one between a copy and the original compiles to a masked store, which is far slower on AVX2.
    changed: Vec<(usize, [Vector; 2])>,
    /// The sums that the move changes. `places` gives each sum's position here, from 1.
    touched: Vec<TouchedSum>,
    places: Vec<u32>,
    scratch: Vec<Lanes>,
    /// The first feasible state met whose energy was not finite.
    pub fault: Option<Vec<f32>>,
}

struct TouchedSum {
    sum: usize,
    new: [Lanes; 2],
    old: [Lanes; 2],
}

impl<'i> BlockState<'i> {
    /// The kept sums are recomputed after this many passes, so that rounding does not build up in them.
    pub const REFRESH_INTERVAL: u64 = 32;

    /// It must be [written](Self::write) before any move.
    pub fn new(incidence: &'i Incidence, simd: SimdLevel) -> Self {
        let sums = incidence.terms.sums.len();
        Self {
            incidence,
            simd,
            values: Vec::new(),
            sums: vec![[Lanes::ZERO; 2]; sums],
            graph: GraphState::default(),
            changed: Vec::new(),
            touched: Vec::new(),
            places: vec![0; sums],
            scratch: Vec::new(),
            fault: None,
        }
    }

    /// The lanes that are not `in_use` may hold any state.
    pub fn write(&mut self, values: Vec<Vector>, in_use: u64) {
        self.values = values;
        let (energies, _) = Evaluator::new(self.simd).evaluate(self.incidence.terms, &self.values);
        self.record_fault(Lanes(energies).test(|energy| !energy.is_finite()).bits() & in_use);
        self.refresh();
    }

    /// Recomputes the sums and nodes from the values.
    #[inline(never)]
    pub fn refresh(&mut self) {
        let terms = self.incidence.terms;
        dispatch!(self.simd.level, _ => {
            for (sum, kept) in terms.sums.iter().zip(&mut self.sums) {
                let value = polynomial(self.simd, &sum.polynomial, &self.values);
                *kept = [value, functions(self.simd, sum, value, &mut self.scratch)];
            }
            self.graph.refresh(self.simd, &terms.general, &self.values);
        });
    }

    /// The ΔE of giving one or two units new values. It is ∞ where that is infeasible, and in lanes that are not active.
    #[inline(always)]
    pub fn propose(&mut self, changes: &[(usize, Vector)], is_active: Lanes) -> Lanes {
        self.propose_given(changes, is_active, None)
    }

    /// The same, given the polynomial's part of it if that is known.
    #[inline(always)]
    pub fn propose_given(&mut self, changes: &[(usize, Vector)], is_active: Lanes, known: Option<Lanes>) -> Lanes {
        let Incidence { terms, links, rounding, .. } = self.incidence;
        let delta_energy = known.unwrap_or(Lanes::ZERO);
        let mut effect = ProposalEffect { delta_energy, magnitude: Lanes::ZERO, is_feasible: is_active };
        let mut fixed_rounding = 0.0;
        for (unit, value) in changes {
            effect.delta_energy += self.set(*unit, value, known.is_none());
            self.graph.set(&terms.general, links, *unit, value);
            fixed_rounding += rounding[*unit];
        }
        for TouchedSum { sum, new: [value, total], old: [_, old] } in &mut self.touched {
            let sum = &terms.sums[*sum];
            let old = *old;
            if sum.allowed.is_some() {
                effect.is_feasible = effect.is_feasible * is_allowed(sum, *value);
            } else {
                *total = functions(self.simd, sum, *value, &mut self.scratch);
                effect.delta_energy += *total - old;
                effect.magnitude += total.abs() + old.abs();
            }
        }
        self.graph.propagate(self.simd, &terms.general, links, &mut effect);

        let ProposalEffect { delta_energy, magnitude, is_feasible } = effect;
        let is_finite = delta_energy.test(f64::is_finite);
        let mut is_fault = is_feasible - is_feasible * is_finite;
        if self.incidence.is_continuous {
            // f32 sometimes hits a pole, such as that of 1 / |x - y|, which real numbers never would.
            is_fault = is_fault
                * delta_energy.test(
                    #[inline(always)]
                    |delta| delta != f64::INFINITY,
                );
        }
        if is_fault.any() {
            self.record_fault(is_fault.bits());
        }
        let tie = magnitude * (2.0 * f64::EPSILON) + Lanes::splat(fixed_rounding);
        (is_feasible * is_finite).select(self.without_ties(delta_energy, tie), Lanes::splat(f64::INFINITY))
    }

    /// A ΔE that is within its rounding of 0 becomes 0.
    #[inline(always)]
    pub fn without_ties(&self, delta_energy: Lanes, rounding: Lanes) -> Lanes {
        let max_tie = self.incidence.max_tie;
        delta_energy.zip(
            rounding,
            #[inline(always)]
            |delta, tie| if (delta.abs() <= tie) & (delta.abs() <= max_tie) { 0.0 } else { delta },
        )
    }

    /// The polynomial's part of the ΔE of giving a unit each of its values, from the lowest.
    #[inline(always)]
    pub fn polynomial_changes(&self, unit: usize, lowest: i16, changes: &mut [Lanes]) {
        changes.fill(Lanes::ZERO);
        let mut own = Lanes::ZERO;
        for run in self.incidence.runs.row(unit).iter().take_while(|run| run.sum.is_none()) {
            let slope = self.slope(run);
            own += Lanes::of_literal(run.literal, &self.values[unit]) * slope;
            match run.literal.equals() {
                Some(value) => {
                    changes.get_mut((value - lowest) as usize).into_iter().for_each(|change| *change += slope)
                }
                None => {
                    let mut value = f64::from(lowest);
                    for change in &mut *changes {
                        *change += slope * value;
                        value += 1.0;
                    }
                }
            }
        }
        for change in changes {
            *change = *change - own;
        }
    }

    #[inline(always)]
    fn slope(&self, run: &CofactorRun) -> Lanes {
        let Incidence { neighbours, cofactors, literals, .. } = self.incidence;
        let mut slope = Lanes::ZERO;
        for neighbour in &neighbours[run.values.start as usize..run.values.end as usize] {
            slope += Lanes::of(&self.values[neighbour.unit as usize]) * neighbour.weight;
        }
        for &Neighbour { weight, unit, equals } in &neighbours[run.tests.start as usize..run.tests.end as usize] {
            let values = &self.values[unit as usize];
            slope += Lanes::from_fn(
                #[inline(always)]
                |lane| if values.0[lane] == equals { weight } else { 0.0 },
            );
        }
        for cofactor in &cofactors[run.cofactors.start as usize..run.cofactors.end as usize] {
            let others = &literals[cofactor.literals.start as usize..cofactor.literals.end as usize];
            slope += Lanes::of_monomial(cofactor.weight, others, &self.values);
        }
        slope
    }

    #[cold]
    pub fn record_fault(&mut self, lanes: u64) {
        if lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            self.fault.get_or_insert_with(|| self.values.iter().map(|value| value.0[lane]).collect());
        }
    }

    /// Writes a unit's new value, adds its effect to the kept sums, and returns the ΔE of the look-ups and, if it
    /// is wanted, of the polynomial.
    #[inline(always)]
    fn set(&mut self, unit: usize, new: &Vector, with_polynomial: bool) -> Lanes {
        let Incidence { terms, runs, lookups, .. } = self.incidence;
        let old = self.values[unit];
        let mut delta_energy = Lanes::ZERO;
        for run in runs.row(unit) {
            if run.sum.is_none() && !with_polynomial {
                continue;
            }
            let change = Lanes::of_literal(run.literal, new) - Lanes::of_literal(run.literal, &old);
            if run.literal.equals().is_some() && !change.any() {
                continue;
            }
            let slope = self.slope(run);
            match run.sum {
                None => delta_energy += change * slope,
                Some(sum) => match &mut self.places[sum as usize] {
                    place @ 0 => {
                        let old = self.sums[sum as usize];
                        self.touched.push(TouchedSum {
                            sum: sum as usize,
                            new: [old[0] + change * slope, old[1]],
                            old,
                        });
                        *place = self.touched.len() as u32;
                    }
                    place => self.touched[*place as usize - 1].new[0] += change * slope,
                },
            }
        }
        // Each look-up's own change is found first, so that a huge cell which stays leaves no rounding.
        for term in lookups.row(unit).iter().map(|&index| &terms.lookups[index as usize]) {
            self.values[unit] = old;
            let before = lookup(term, &self.values);
            self.values[unit] = *new;
            delta_energy += lookup(term, &self.values) - before;
        }
        self.values[unit] = *new;
        self.changed.push((unit, [*new, old]));
        delta_energy
    }

    /// Keeps the proposed move in some lanes, and undoes it in the others.
    #[inline(always)]
    pub fn settle(&mut self, is_kept: Lanes) {
        let narrow_mask = is_kept.narrowed();
        for (unit, [new, old]) in &self.changed {
            let values = &mut self.values[*unit];
            for lane in 0..VALUE_LANES {
                values.0[lane] = select_unpredictable(narrow_mask.0[lane] != 0.0, new.0[lane], old.0[lane]);
            }
        }
        self.changed.clear();
        for TouchedSum { sum, new, old } in &self.touched {
            self.sums[*sum] = [is_kept.select(new[0], old[0]), is_kept.select(new[1], old[1])];
            self.places[*sum] = 0;
        }
        self.touched.clear();
        self.graph.settle(is_kept);
    }

    /// The kept sums and nodes, which may differ by rounding from those of a [`refresh`](Self::refresh).
    pub fn archive(&mut self, archive: &mut Archive) {
        for lanes in self.sums.as_flattened_mut().iter_mut().chain(&mut self.graph.nodes) {
            archive.value(&mut lanes.0);
        }
        // A constraint's sum is exact, and a checkpoint may hold it in other units.
        for (sum, [value, _]) in self.incidence.terms.sums.iter().zip(&mut self.sums) {
            if archive.is_restoring() && sum.allowed.is_some() {
                *value = polynomial(self.simd, &sum.polynomial, &self.values);
            }
        }
    }
}
