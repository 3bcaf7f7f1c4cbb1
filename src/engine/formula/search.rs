//! Short runs that prepare a step: finding feasible states, and finding how large the changes in energy are.

use ebmc_core::bits::{low_bits, ones};
use ebmc_core::graph::formula::{Moves, Terms};
use ebmc_core::graph::{Dynamics, Graph, Schedule};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_core::random::Stream;
use rand::RngExt;

use super::block::FormulaBlock;
use super::evaluate::Evaluator;
use super::incidence::Incidence;
use super::lanes::Lanes;
use super::transfers::{Rate, Transfers};
use crate::{Pass, SimdLevel, UpdateMode, VALUE_LANES, Vector};

/// The search gives up after about this many terms have been read, or two anneals if those take more.
const SEARCH_WORK: f64 = 3e8;
const FIRST_SWEEPS: usize = 16;

pub fn every_unit(graph: &Graph) -> Pass {
    Pass { units: (0..graph.units() as u32).collect(), mode: UpdateMode::OneByOne }
}

/// Anneals the constraints' [violation](Terms::violation) from `values`, for longer each time, and leaves each chain
/// at its first feasible state or else its last. Returns the lanes that are feasible. Once some are, the others get one
/// more anneal.
pub fn find_feasible(
    simd: SimdLevel,
    graph: &Graph,
    violation: &Terms,
    moves: &Moves,
    (values, free, streams): (&mut [Vector], Option<Vec<u16>>, &mut [Stream]),
    observer: &dyn Observer,
) -> Result<u64, Interrupted> {
    let mut evaluator = Evaluator::new(simd);
    let all = low_bits(streams.len());
    let is_met = |(violations, _): ([f64; 16], u64)| Lanes(violations).test(|violation| violation == 0.0).bits();
    let mut found = is_met(evaluator.evaluate(violation, values)) & all;
    if found == all || free.as_ref().is_some_and(|free| free.iter().all(|&lanes| lanes == 0)) {
        return Ok(found);
    }
    let incidence = Incidence::new(graph, violation);
    let moves = moves.with_any_change(&graph.layers);
    let mut block = FormulaBlock::new(&incidence, &moves, simd, values.to_vec(), free, streams);
    let pass = every_unit(graph);
    let sweep_work = 2000.0 + 4.0 * violation.size() as f64 + 40.0 * graph.units() as f64;
    let mut sweeps = FIRST_SWEEPS;
    loop {
        let is_last = sweeps > FIRST_SWEEPS && (found != 0 || 4.0 * sweeps as f64 * sweep_work > SEARCH_WORK);
        for sweep in 0..sweeps {
            observer.advance(0)?;
            // Each broken constraint costs at least 1. The first anneal is a plain descent, which is often enough.
            let schedule = Schedule::Geometric { from: if sweeps == FIRST_SWEEPS { 0.1 } else { 0.7 }, to: 0.1 };
            let temperature = if sweep < sweeps * 3 / 4 { schedule.at(sweep, sweeps * 3 / 4) } else { 0.0 };
            block.update(&pass, Dynamics::Metropolis, temperature);
            let is_now_met = is_met(evaluator.evaluate(violation, block.values()));
            let to_keep = if sweep + 1 == sweeps { all } else { is_now_met };
            for lane in ones(all & !found & to_keep) {
                for (value, reached) in values.iter_mut().zip(block.values()) {
                    value.0[lane] = reached.0[lane];
                }
            }
            found |= is_now_met & all;
            if found == all {
                return Ok(found);
            }
        }
        if is_last {
            return Ok(found);
        }
        sweeps *= 2;
    }
}

/// The finite ΔE of a sample of the moves, over sixteen chains.
pub struct EnergyChanges {
    pub at_start: Vec<f64>,
    pub at_minima: Vec<f64>,
    /// The energy of each chain's minimum.
    pub energies: [f64; VALUE_LANES],
}

/// Tries moves in the given states, and again in the local minima below them.
pub fn energy_changes(
    simd: SimdLevel,
    graph: &Graph,
    terms: &Terms,
    moves: &Moves,
    values: Vec<Vector>,
    streams: &mut [Stream],
) -> EnergyChanges {
    const MAX_SWEEPS: usize = 100;
    /// As fractions of the interval of an integer, and of a real unit. An integer's is at least 1.
    const LONG_STEPS: [f64; 2] = [0.3, 0.3];
    const SHORT_STEPS: [f64; 2] = [0.0, 0.01];
    let partners = (100_000 / graph.units()).clamp(1, 32);
    let incidence = Incidence::new(graph, terms);
    let pass = every_unit(graph);
    let mut block = FormulaBlock::new(&incidence, moves, simd, values, None, streams);
    let mut changes = |block: &mut FormulaBlock, [whole_step, real_step]: [f64; 2]| {
        let mut found = Vec::new();
        let rng = &mut streams[0];
        for (unit, kind) in graph.kinds().enumerate() {
            let own = block.values()[unit];
            let mut proposals = Vec::new();
            let mut directions: Vec<Vec<Rate>> = Vec::new();
            for (weight, members) in incidence.transfers.of(unit) {
                let others = (0..partners.min(members.len())).map(|_| members[rng.random_range(0..members.len())]);
                directions.extend(others.filter_map(|it| Transfers::direction((unit, weight), it)).map(Vec::from));
            }
            if kind.moves_by_steps() {
                directions.push(vec![(unit, 1.0)]);
            } else {
                let domain = kind.expect_finite();
                let shift = rng.random_range(1..domain.states());
                let shifted = |value: f32| usize::from(domain.state_of(value.into())) + shift;
                let shifted = Vector(own.0.map(|value| domain.value_of(shifted(value) % domain.states()) as f32));
                if moves.changes_alone[unit] {
                    proposals.push(vec![(unit, shifted)]);
                }
            }
            let step = if kind.is_continuous() { real_step } else { whole_step };
            for (direction, step) in directions.iter().flat_map(|it| [(it, step), (it, -step)]) {
                found.extend(block.try_step(direction, step).into_iter().filter(|delta| delta.is_finite()));
            }
            for group in moves.groups_of.row(unit).iter().map(|&group| &moves.groups[group as usize]) {
                for _ in 0..partners.min(group.len() / 2) {
                    let other = group[rng.random_range(0..group.len())] as usize;
                    if other != unit {
                        proposals.push(vec![(unit, block.values()[other]), (other, own)]);
                    }
                }
            }
            for proposal in proposals {
                let is_active = Lanes::of(&own).test_with(Lanes::of(&proposal[0].1), |old, new| old != new);
                found.extend(
                    block.try_move(&proposal, is_active.bits(), 0).into_iter().filter(|delta| delta.is_finite()),
                );
            }
        }
        found
    };
    let at_start = changes(&mut block, LONG_STEPS);
    let sweeps = (SEARCH_WORK / (4.0 * terms.size() as f64 + 40.0 * graph.units() as f64)) as usize;
    for _ in 0..sweeps.clamp(10, MAX_SWEEPS) {
        if block.update(&pass, Dynamics::Metropolis, 0.0) == 0 {
            break;
        }
    }
    let at_minima = changes(&mut block, SHORT_STEPS);
    let (energies, _) = Evaluator::new(simd).evaluate(terms, block.values());
    EnergyChanges { at_start, at_minima, energies }
}
