//! The sweep of a model with exchanges, constraints, or terms that have no gaps of their own. Each kind of term adds its part of a
//! move's ΔE.

use ebmc_core::bits::ones;
use ebmc_core::graph::Dynamics;
use ebmc_core::graph::formula::Moves;
use ebmc_core::model::FormulaModel;
use fearless_simd::{dispatch, mask32x16, prelude::*};

use super::bounds::{BoundRows, BoundSums};
use super::chains::{BATCH_VECTORS, GapSource, LaneChains, Word, flip, join};
use super::move_rule::{Move, MoveRule};
use super::proposals::Proposals;
use super::rest::{RestRows, RestState};
use crate::gaps::GapContext;
use crate::term_kinds::TermKinds;
use crate::{Archive, Chains, Pass, Start, Unsupported, Vector};

/// What a move must be tested against, beside the gaps.
pub struct MoveRows<'w> {
    model: &'w FormulaModel,
    moves: &'w Moves,
    bounds: Option<BoundRows>,
    rest: Option<RestRows<'w>>,
}

impl<'w> MoveRows<'w> {
    pub fn new(model: &'w FormulaModel, moves: &'w Moves, kinds: &'w TermKinds) -> Self {
        let graph = &model.graph;
        let bounds = (!kinds.bounds.is_empty()).then(|| BoundRows::new(graph, &kinds.bounds));
        Self { model, moves, bounds, rest: kinds.has_rest().then(|| RestRows::new(graph, kinds)) }
    }
}

/// Starts a group on the fewest vectors that hold it.
pub fn start_moves<'e, F>(context: &'e GapContext, source: F, rows: &'e MoveRows, start: Start) -> Box<dyn Chains + 'e>
where
    F: GapSource<1> + GapSource<2> + GapSource<4> + 'e,
{
    match start.streams.len() {
        ..=16 => MoveChains::<_, 1>::boxed(context, source, rows, start),
        17..=32 => MoveChains::<_, 2>::boxed(context, source, rows, start),
        _ => MoveChains::<_, 4>::boxed(context, source, rows, start),
    }
}

struct MoveChains<'e, F, const V: usize> {
    model: &'e FormulaModel,
    lanes: LaneChains<'e, F, V>,
    bounds: Option<BoundSums<'e, V>>,
    rest: Option<RestState<'e>>,
    proposals: Proposals<'e>,
    batch: Vec<Move>,
}

impl<'e, F: GapSource<V> + 'e, const V: usize> MoveChains<'e, F, V> {
    fn boxed(
        context: &'e GapContext,
        source: F,
        MoveRows { model, moves, bounds, rest }: &'e MoveRows,
        mut start: Start,
    ) -> Box<dyn Chains + 'e> {
        let bounds = bounds.as_ref().map(|rows| BoundSums::new(rows, context.simd));
        let rest = rest.as_ref().map(|rows| RestState::new(rows, context.simd, start.streams.len()));
        let lanes = LaneChains::new(context, source, &mut start);
        let proposals = Proposals::new(moves, lanes.free.as_deref(), &mut start.streams[0]);
        let mut chains = Self { model, lanes, bounds, rest, proposals, batch: Vec::new() };
        chains.write_other_terms(&start.states);
        Box::new(chains)
    }

    fn write_other_terms(&mut self, states: &[u64]) {
        if let Some(bounds) = &mut self.bounds {
            bounds.write(states);
        }
        if let Some(rest) = &mut self.rest {
            rest.write(states, self.lanes.in_use);
        }
    }

    /// Takes moves from the front of the list and tries them, until the `drawn` thresholds of each run are used. Returns the
    /// lanes of the chains that change.
    #[inline(always)]
    fn decide<S: Simd, const HAS_ONLY_GAPS: bool>(
        &mut self,
        simd: S,
        moves: &mut std::slice::Iter<Move>,
        drawn: usize,
        rule: &MoveRule,
    ) -> u64 {
        let LaneChains { source, in_use, states, free, thresholds, .. } = &mut self.lanes;
        let states = states.as_mut_slice();
        let free = free.as_deref();
        let in_use = *in_use;
        let mut changed = 0;
        let mut used = 0;
        while used < drawn
            && let Some(&proposed) = moves.next()
        {
            let unit = proposed.unit as usize;
            let partner = proposed.partner as usize;
            let is_exchange = unit != partner;
            let on = join(states[unit]);
            let differing = if is_exchange { on ^ join(states[partner]) } else { u64::MAX };
            let tried = differing & free.map_or(in_use, |free| free[unit] & free[partner]);
            if tried == 0 {
                // Without exchanges, a chain's draws must not depend on the others in its group.
                used += usize::from(!is_exchange);
                continue;
            }
            let position = used;
            used += 1;
            let bounds = self.bounds.as_mut().filter(|bounds| !HAS_ONLY_GAPS && bounds.reads([unit, partner]));
            let active = tried & bounds.as_ref().map_or(u64::MAX, |bounds| bounds.allows([unit, partner], on));
            let mut deltas = match is_exchange {
                true => source.begin_exchange(simd, [unit, partner], states, active),
                false => source.gaps(simd, unit, states),
            };
            let own_thresholds = |vector: usize| &thresholds[vector * drawn + position];
            let exact_sign = |lane: usize| exact_sign(self.model, states, proposed, on, lane);
            for (vector, deltas) in deltas.iter_mut().enumerate() {
                *deltas = mask32x16::from_bitmask(simd, on >> (16 * vector) & 0xFFFF).select(*deltas, -*deltas);
            }
            let kept = if let Some(rest) = self.rest.as_mut().filter(|rest| !HAS_ONLY_GAPS && rest.reads(proposed)) {
                let thresholds: [Vector; V] = std::array::from_fn(|vector| *own_thresholds(vector));
                let deltas = deltas.map(|deltas| Vector(*deltas));
                rest.decide(proposed, [on, active], &deltas, rule, &thresholds, &exact_sign)
            } else {
                let mut kept = 0;
                for (vector, &(mut deltas)) in deltas.iter().enumerate() {
                    if let Some(bound) = rule.rounding_bound.filter(|_| !HAS_ONLY_GAPS) {
                        for lane in ones(deltas.abs().simd_le(bound).to_bitmask() & active >> (16 * vector)) {
                            deltas[lane] = exact_sign(16 * vector + lane);
                        }
                    }
                    let is_kept = rule.at_one.flips(simd, deltas * rule.reduced_step, u16::MAX, own_thresholds(vector));
                    kept |= u64::from(is_kept) << (16 * vector);
                }
                kept & active
            };
            if is_exchange {
                flip(simd, source, unit, &mut states[unit], active ^ kept);
            }
            flip(simd, source, partner, &mut states[partner], kept);
            if let Some(bounds) = bounds.filter(|_| kept != 0) {
                bounds.make([unit, partner], kept, on);
            }
            changed |= kept;
        }
        changed
    }
}

/// The sign of a move's ΔE in one lane, by the formula as it was written. `on` has the lanes in which its unit was on.
#[cold]
fn exact_sign<const V: usize>(model: &FormulaModel, states: &[Word<V>], proposed: Move, on: u64, lane: usize) -> f32 {
    let kinds = model.graph.kinds().zip(states);
    let mut from: Vec<f64> = kinds.map(|(kind, &word)| kind.value(join(word) >> lane & 1 == 1).into()).collect();
    let value = |is_on: bool| f64::from(model.graph.kind_of(proposed.unit as usize).value(is_on));
    let was_on = on >> lane & 1 == 1;
    from[proposed.unit as usize] = value(was_on);
    let mut to = from.clone();
    to[proposed.partner as usize] = value(was_on);
    to[proposed.unit as usize] = value(!was_on);
    let change = model.energy_change(&from, &to);
    if change == 0.0 { 0.0 } else { change.signum() as f32 }
}

impl<'e, F: GapSource<V> + 'e, const V: usize> Chains for MoveChains<'e, F, V> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let context = self.lanes.context;
        let rule = MoveRule::new(context, dynamics, temperature);
        let mut changed = 0;
        let has_only_gaps = self.bounds.is_none() && self.rest.is_none() && rule.rounding_bound.is_none();
        let mut batch = std::mem::take(&mut self.batch);
        let turns = self.proposals.begin(pass);
        let mut turn = 0;
        while turn < turns {
            turn = self.proposals.list(turn, dynamics, context.simd, &mut batch);
            let mut moves = batch.iter();
            while moves.len() > 0 {
                let drawn = moves.len().min(BATCH_VECTORS / V);
                self.lanes.draw(rule.at_one, drawn);
                changed |= dispatch!(context.simd.level, simd => match has_only_gaps {
                    true => self.decide::<_, true>(simd, &mut moves, drawn, &rule),
                    false => self.decide::<_, false>(simd, &mut moves, drawn, &rule),
                });
            }
        }
        self.batch = batch;
        self.rest.iter_mut().for_each(RestState::end_pass);
        changed
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        self.lanes.set_temperature_ratios(ratios)
    }

    fn write(&mut self, states: &[u64]) {
        self.lanes.write(states);
        self.write_other_terms(states);
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.lanes.rng_state);
        archive.value(&mut self.proposals.rng_state);
        if let Some(rest) = &mut self.rest {
            rest.archive(archive);
        }
    }

    fn read(&self, states: &mut [u64]) {
        self.lanes.read(states);
    }

    fn fault(&self) -> Option<&[f32]> {
        self.rest.as_ref()?.fault()
    }
}
