//! The sweep of a model with exchanges, or with terms that have no gaps of their own. Each kind of term adds its part of a
//! move's ΔE.

use ebmc_core::graph::Dynamics;
use ebmc_core::graph::formula::Moves;
use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use super::chains::{BATCH_VECTORS, GapSource, LaneChains, exact_signs, flip, join};
use super::move_rule::{Move, MoveRule};
use super::proposals::Proposals;
use super::rest::{RestRows, RestState};
use crate::gaps::GapContext;
use crate::{Archive, Chains, Pass, Start, Unsupported, Vector};

/// Starts a group on the fewest vectors that hold it.
pub fn start_moves<'e, F>(
    context: &'e GapContext,
    source: F,
    (moves, rest): (&'e Moves, Option<&'e RestRows>),
    start: Start,
) -> Box<dyn Chains + 'e>
where
    F: GapSource<1> + GapSource<2> + GapSource<4> + 'e,
{
    match start.streams.len() {
        ..=16 => MoveChains::<_, 1>::boxed(context, source, moves, rest, start),
        17..=32 => MoveChains::<_, 2>::boxed(context, source, moves, rest, start),
        _ => MoveChains::<_, 4>::boxed(context, source, moves, rest, start),
    }
}

struct MoveChains<'e, F, const V: usize> {
    lanes: LaneChains<'e, F, V>,
    rest: Option<RestState<'e>>,
    proposals: Proposals<'e>,
    batch: Vec<Move>,
}

impl<'e, F: GapSource<V> + 'e, const V: usize> MoveChains<'e, F, V> {
    fn boxed(
        context: &'e GapContext,
        source: F,
        moves: &'e Moves,
        rest: Option<&'e RestRows>,
        mut start: Start,
    ) -> Box<dyn Chains + 'e> {
        let mut rest = rest.map(|rows| RestState::new(rows, context.simd, start.streams.len()));
        let lanes = LaneChains::new(context, source, &mut start);
        if let Some(rest) = &mut rest {
            rest.write(&start.states, lanes.in_use);
        }
        let proposals = Proposals::new(moves, lanes.free.as_deref(), &mut start.streams[0]);
        Box::new(Self { lanes, rest, proposals, batch: Vec::new() })
    }

    /// Takes moves from the front of the list and tries them, until the `drawn` thresholds of each run are used. Returns the
    /// lanes of the chains that change.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, moves: &mut std::slice::Iter<Move>, drawn: usize, rule: &MoveRule) -> u64 {
        let LaneChains { context, source, in_use, states, free, thresholds, .. } = &mut self.lanes;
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
            let active = differing & free.map_or(in_use, |free| free[unit] & free[partner]);
            if active == 0 {
                // Without exchanges, a chain's draws must not depend on the others in its group.
                used += usize::from(!is_exchange);
                continue;
            }
            let position = used;
            used += 1;
            let mut gaps = source.gaps(simd, unit, states);
            if is_exchange {
                // The partner's gap is found with the unit flipped, and its flip goes the other way.
                flip(simd, source, unit, &mut states[unit], active);
                for (gaps, others) in gaps.iter_mut().zip(source.gaps(simd, partner, states)) {
                    *gaps -= others;
                }
            }
            let own_thresholds = |vector: usize| &thresholds[vector * drawn + position];
            let kept = match self.rest.as_mut().filter(|rest| rest.reads(proposed)) {
                Some(rest) => {
                    let mut deltas = [Vector::ZERO; V];
                    let mut thresholds = [Vector::ZERO; V];
                    for vector in 0..V {
                        let on = mask32x16::from_bitmask(simd, on >> (16 * vector) & 0xFFFF);
                        deltas[vector].store(on.select(gaps[vector], -gaps[vector]));
                        thresholds[vector] = *own_thresholds(vector);
                    }
                    let exact_sign = |lane: usize| {
                        let sign = context.exact_sign(unit, &|other| join(states[other]) >> lane & 1 == 1);
                        f64::from(if on >> lane & 1 == 1 { sign } else { -sign })
                    };
                    rest.decide((proposed, on, active), &deltas, rule, &thresholds, &exact_sign)
                }
                None => {
                    let mut kept = 0;
                    for (vector, &(mut gaps)) in gaps.iter().enumerate() {
                        if let Some(bound) = rule.rounding_bound {
                            let uncertain = gaps.abs().simd_le(bound).to_bitmask() & active >> (16 * vector);
                            gaps =
                                f32x16::simd_from(simd, exact_signs(context, *gaps, uncertain, unit, vector, states));
                        }
                        let on = (on >> (16 * vector)) as u16;
                        let flips = rule.at_one.flips(simd, gaps * rule.reduced_step, on, own_thresholds(vector));
                        kept |= u64::from(flips) << (16 * vector);
                    }
                    kept & active
                }
            };
            if is_exchange {
                flip(simd, source, unit, &mut states[unit], active ^ kept);
            }
            flip(simd, source, partner, &mut states[partner], kept);
            changed |= kept;
        }
        changed
    }
}

impl<'e, F: GapSource<V> + 'e, const V: usize> Chains for MoveChains<'e, F, V> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let context = self.lanes.context;
        let rule = MoveRule::new(context, dynamics, temperature);
        let mut changed = 0;
        let mut batch = std::mem::take(&mut self.batch);
        let turns = self.proposals.begin(pass);
        let mut turn = 0;
        while turn < turns {
            turn = self.proposals.list(turn, dynamics, context.simd, &mut batch);
            let mut moves = batch.iter();
            while moves.len() > 0 {
                let drawn = moves.len().min(BATCH_VECTORS / V);
                self.lanes.draw(rule.at_one, drawn);
                changed |= dispatch!(context.simd.level, simd => self.decide(simd, &mut moves, drawn, &rule));
            }
        }
        self.batch = batch;
        self.rest.iter_mut().for_each(RestState::end_pass);
        changed
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        self.lanes.set_ratios(ratios);
        Ok(())
    }

    fn write(&mut self, states: &[u64]) {
        self.lanes.set_states(states);
        if let Some(rest) = &mut self.rest {
            rest.write(states, self.lanes.in_use);
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.lanes.rng_state);
        archive.value(&mut self.proposals.rng_state);
        if let Some(rest) = &mut self.rest {
            rest.archive(archive);
        }
    }

    fn read(&self, states: &mut [u64]) {
        self.lanes.get_states(states);
    }

    fn fault(&self) -> Option<&[f32]> {
        self.rest.as_ref()?.fault()
    }
}
