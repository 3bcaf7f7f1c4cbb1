//! The terms and constraints that only the evaluator of formulas can sum. It sees only the moves of their own units.

use ebmc_core::graph::Graph;
use fearless_simd::dispatch;

use super::move_rule::{Move, MoveRule};
use crate::formula::{BlockState, Evaluator, Incidence, Lanes};
use crate::term_kinds::TermKinds;
use crate::{Archive, SimdLevel, VALUE_LANES, Vector};

pub struct RestRows<'t> {
    graph: &'t Graph,
    incidence: Incidence<'t>,
    is_read: Vec<bool>,
}

impl<'t> RestRows<'t> {
    pub fn new(graph: &'t Graph, kinds: &'t TermKinds) -> Self {
        Self { graph, incidence: Incidence::new(graph, &kinds.rest), is_read: kinds.read_by_rest(graph.units()) }
    }
}

pub struct RestState<'r> {
    rows: &'r RestRows<'r>,
    simd: SimdLevel,
    /// One for each sixteen chains. The values of the units that it does not read may be out of date.
    blocks: Vec<BlockState<'r>>,
    passes: u64,
}

impl<'r> RestState<'r> {
    pub fn new(rows: &'r RestRows, simd: SimdLevel, chains: usize) -> Self {
        let blocks = (0..chains.div_ceil(VALUE_LANES)).map(|_| BlockState::new(&rows.incidence, simd)).collect();
        Self { rows, simd, blocks, passes: 0 }
    }

    #[inline(always)]
    pub fn reads(&self, Move { unit, partner }: Move) -> bool {
        self.rows.is_read[unit as usize] | self.rows.is_read[partner as usize]
    }

    pub fn write(&mut self, states: &[u64], in_use: u64) {
        for (block, first) in self.blocks.iter_mut().zip((0..).step_by(VALUE_LANES)) {
            block.write(Evaluator::new(self.simd).unpack(self.rows.graph, states, first), in_use >> first);
        }
    }

    /// Returns the `active` lanes that make a move. `on` has those in which its unit is on, and `deltas` has the ΔE of the
    /// other terms, in steps. `exact_sign` gives the sign of a whole ΔE in one lane.
    #[inline(never)]
    pub fn decide(
        &mut self,
        Move { unit, partner }: Move,
        [on, active]: [u64; 2],
        deltas: &[Vector],
        rule: &MoveRule,
        thresholds: &[Vector],
        exact_sign: &dyn Fn(usize) -> f32,
    ) -> u64 {
        let low = self.rows.incidence.kinds[unit as usize].low();
        let mut kept = 0;
        dispatch!(self.simd.level, simd => for (index, block) in self.blocks.iter_mut().enumerate() {
            let first = VALUE_LANES * index;
            if active >> first & 0xFFFF == 0 {
                continue;
            }
            let is_on = Lanes::of_bits(on >> first);
            let old = is_on.select(Lanes::ONE, Lanes::splat(low));
            let changes = [(unit as usize, (Lanes::splat(1.0 + low) - old).narrowed()), (partner as usize, old.narrowed())];
            let own = block.propose(&changes[..1 + usize::from(unit != partner)], Lanes::of_bits(active >> first));
            let others = Lanes::of(&deltas[index]) * rule.step;
            let mut delta = (own + others).zip(
                others,
                #[inline(always)]
                |delta, others| if delta.abs() <= 4.0 * f64::EPSILON * others.abs() { 0.0 } else { delta },
            );
            if let Some(bound) = rule.rounding_bound {
                check_signs(&mut delta, f64::from(bound) * rule.step, first, exact_sign);
            }
            let reduced = (delta * rule.inverse_temperature).narrowed().load(simd);
            let is_kept = rule.at_one.flips(simd, reduced, u16::MAX, &thresholds[index]);
            block.settle(Lanes::of_bits(is_kept.into()));
            kept |= u64::from(is_kept) << first;
        });
        kept
    }

    pub fn end_pass(&mut self) {
        self.passes += 1;
        if self.passes.is_multiple_of(BlockState::REFRESH_INTERVAL) {
            self.blocks.iter_mut().for_each(BlockState::refresh);
        }
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.passes);
        for block in &mut self.blocks {
            block.archive(archive);
        }
    }

    pub fn fault(&self) -> Option<&[f32]> {
        self.blocks.iter().find_map(|block| block.fault.as_deref())
    }
}

/// Replaces each ΔE that is within `bound` of zero with its true sign.
#[cold]
fn check_signs(deltas: &mut Lanes, bound: f64, first: usize, exact_sign: &dyn Fn(usize) -> f32) {
    for (delta, lane) in deltas.0.iter_mut().zip(first..).filter(|(delta, _)| delta.abs() <= bound) {
        *delta = exact_sign(lane).into();
    }
}
