//! Chooses the connecting moves of a step, and how often they are made.

use std::sync::Arc;

use ebmc_core::graph::formula::Moves;
use ebmc_core::graph::{Cues, Graph};
use ebmc_core::model::{Form, Model};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Stream;
use ebmc_engine::{Chains, SimdLevel, VALUE_LANES, Vector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::conditional::ConditionalExcursions;
use super::excursion::Excursions;
use crate::factors::{Blocks, BucketTree, Elimination, EliminationPlan, FactorGraph, Limits};
use crate::sample::word::Word;

/// For the messages at all the temperatures of a step, and for the entries of its factor graph.
const WHOLE: Limits = Limits { nanoseconds: 1e9, bytes: 5e8 };
const MAX_GRAPH_ENTRIES: f64 = 1e7;
const BLOCK_SIZES: std::ops::RangeInclusive<usize> = 4..=32;
/// A chain redraws one block for this many variables.
const VARIABLES_PER_BLOCK: usize = 512;
const MAX_BLOCK_NANOSECONDS: f64 = 3e5;
/// The moves may take this long in all, however quick the sweeps are.
const FREE_NANOSECONDS: f64 = 5e8;
/// If no other move is left, they may take this many times as long as the sweeps.
const FROZEN_FACTOR: f64 = 50.0;

/// One chain's row of the cues, and its temperature.
#[derive(Clone, Copy)]
pub struct Lane {
    pub row: usize,
    pub temperature: f64,
}

pub struct ConnectingMoves<'c> {
    graph: &'c Graph,
    cues: &'c Cues,
    simd: SimdLevel,
    method: Method<'c>,
    /// Roughly, for sixteen chains.
    nanoseconds: f64,
    /// Whether some unit is in two sums that are bounded on both sides, so that no exchange keeps both.
    is_frozen: bool,
}

enum Method<'c> {
    /// With its messages at each of the step's fixed temperatures.
    Whole(Arc<BucketTree>, Vec<(f64, Elimination)>),
    InParts(Option<Blocks>, Box<Excursions<'c>>),
    /// Some unit has no list of states.
    Conditional(Box<ConditionalExcursions<'c>>),
}

impl<'c> ConnectingMoves<'c> {
    /// `None` if they are not needed. `temperatures` is empty if the temperature keeps changing.
    pub fn new(model: &'c Model, cues: &'c Cues, temperatures: &[f64], simd: SimdLevel) -> Option<Self> {
        let graph = &**model.graph();
        let Form::Formula(formula) = model.form() else { return None };
        let terms = &formula.terms;
        let moves = &graph.formulas.general()?.moves;
        let is_frozen =
            || (0..graph.units()).any(|unit| !moves.changes_alone[unit] && moves.groups_of.row(unit).len() > 1);
        if !graph.is_discrete() {
            let excursions = ConditionalExcursions::new(graph, terms, simd)?;
            let nanoseconds = VALUE_LANES as f64 * excursions.nanoseconds;
            return Some(Self {
                graph,
                cues,
                simd,
                method: Method::Conditional(excursions.into()),
                nanoseconds,
                is_frozen: is_frozen(),
            });
        }
        if Moves::surely_connect(terms, &graph.layers) {
            return None;
        }
        let has_one_clamp = cues.clamp.as_ref().is_none_or(|clamp| clamp.known.rows() == 1);
        let clamped = if has_one_clamp { cues.clamped_states(graph, 0) } else { vec![None; graph.units()] };
        let factors = FactorGraph::of(graph, terms, &[], &clamped, MAX_GRAPH_ENTRIES).and_then(|it| it.simplified());
        if factors.as_ref().is_some_and(|factors| factors.variable_count() == 0) {
            return None;
        }
        let blocks = factors.map(Blocks::new);
        let excursions = Excursions::new(graph, terms, simd);
        let of_blocks = blocks.as_ref().map_or(0.0, |blocks| block_count(blocks) as f64 * blocks.nanoseconds(18));
        let in_parts = VALUE_LANES as f64 * (of_blocks + excursions.nanoseconds());
        let whole =
            blocks.as_ref().filter(|_| has_one_clamp).and_then(|it| whole(&it.graph, temperatures, in_parts, simd));
        let (method, nanoseconds) = whole.unwrap_or((Method::InParts(blocks, excursions.into()), in_parts));
        let is_frozen = matches!(method, Method::InParts(..)) && is_frozen();
        Some(Self { graph, cues, simd, method, nanoseconds, is_frozen })
    }

    /// The sweeps from one use to the next, so that the moves take about as long as the sweeps of a run.
    pub fn interval(&self, chains: usize, sweeps: usize, sweep_cycles: f64) -> usize {
        /// A run uses them at least this often.
        const MIN_USES: usize = 100;
        let of_sweep = sweep_cycles / 4.0 * if self.is_frozen { FROZEN_FACTOR } else { 1.0 };
        let interval = self.cycles(chains) / 4.0 / of_sweep.max(FREE_NANOSECONDS / sweeps as f64);
        (interval as usize).min(sweeps / MIN_USES).max(1)
    }

    /// Roughly, for one use.
    pub fn cycles(&self, chains: usize) -> f64 {
        4.0 * self.nanoseconds * chains.div_ceil(VALUE_LANES) as f64
    }

    /// Moves the first chains of a set, which are feasible.
    pub fn apply<W: Word>(&self, chains: &mut dyn Chains<W>, lanes: &[Lane], stream: &mut Stream) {
        let graph = self.graph;
        let mut rng = Xoshiro256PlusPlus::from_rng(stream);
        let mut words = vec![W::OFF; graph.slots()];
        chains.read(&mut words);
        for (lanes, first) in lanes.chunks(VALUE_LANES).zip((0..).step_by(VALUE_LANES)) {
            let mut values = W::unpack(graph, &words, first);
            self.move_chains(&mut values, lanes, &mut rng);
            W::pack(graph, &values, first, &mut words);
        }
        chains.write(&words);
    }

    fn move_chains(&self, values: &mut [Vector], lanes: &[Lane], rng: &mut Xoshiro256PlusPlus) {
        match &self.method {
            Method::Whole(tree, prepared) => self.as_states(values, lanes.len(), |states| {
                let mut states = states.iter_mut();
                for same in lanes.chunk_by(|a, b| a.temperature == b.temperature) {
                    let temperature = same[0].temperature;
                    let states = states.by_ref().take(same.len()).collect();
                    match prepared.iter().find(|(known, _)| *known == temperature) {
                        Some((_, elimination)) => draw_into(elimination, states, rng),
                        None => self.redraw(tree, temperature, states, rng),
                    }
                }
            }),
            Method::InParts(blocks, excursions) => self.as_states(values, lanes.len(), |states| {
                for (state, &Lane { row, temperature }) in states.iter_mut().zip(lanes) {
                    let is_free = |unit: u32| self.cues.is_free(row, unit as usize);
                    for blocks in blocks.iter().flat_map(|blocks| std::iter::repeat_n(blocks, block_count(blocks))) {
                        let block = blocks.grow(rng.random_range(BLOCK_SIZES), usize::MAX, is_free, rng);
                        // The plan depends only on the units outside the block, so to skip some keeps the distribution.
                        if let Some(plan) = blocks.plan_given(&block, state, MAX_BLOCK_NANOSECONDS) {
                            self.redraw(&plan.into_tree(), temperature, vec![state], rng);
                        }
                    }
                    excursions.make(state, is_free, temperature, rng);
                }
            }),
            Method::Conditional(excursions) => {
                for (lane, &Lane { row, temperature }) in lanes.iter().enumerate() {
                    excursions.make(values, lane, |unit| self.cues.is_free(row, unit as usize), temperature, rng);
                }
            }
        }
    }

    /// Lets `change` move the first chains, as the states of their units.
    fn as_states(&self, values: &mut [Vector], chains: usize, change: impl FnOnce(&mut [Vec<u16>])) {
        let units = || values.iter().zip(self.graph.finite_domains());
        let state_in = |lane: usize| units().map(|(value, domain)| domain.state_of(value.0[lane].into())).collect();
        let mut states: Vec<Vec<u16>> = (0..chains).map(state_in).collect();
        change(&mut states);
        for (unit, (value, domain)) in values.iter_mut().zip(self.graph.finite_domains()).enumerate() {
            for (lane, state) in states.iter().enumerate() {
                value.0[lane] = domain.value_of(state[unit].into()) as f32;
            }
        }
    }

    fn redraw(&self, tree: &Arc<BucketTree>, temperature: f64, states: Vec<&mut Vec<u16>>, rng: &mut impl RngExt) {
        if let Ok(elimination) = Elimination::summing(tree, temperature, self.simd, &Unobserved) {
            draw_into(&elimination, states, rng);
        }
    }
}

fn block_count(blocks: &Blocks) -> usize {
    blocks.graph.variable_count().div_ceil(VARIABLES_PER_BLOCK)
}

fn draw_into(elimination: &Elimination, states: Vec<&mut Vec<u16>>, rng: &mut impl RngExt) {
    let (particles, _) = elimination.draw(states.len(), rng);
    for (particle, state) in states.into_iter().enumerate() {
        particles.write(particle, state);
    }
}

/// With its nanoseconds for sixteen chains. Messages that are found anew each time may take `to_beat`.
fn whole<'c>(graph: &FactorGraph, temperatures: &[f64], to_beat: f64, simd: SimdLevel) -> Option<(Method<'c>, f64)> {
    const NANOSECONDS_PER_DRAW: f64 = 2000.0;
    let count = temperatures.len() as f64;
    let limits = match temperatures {
        [] => Limits { nanoseconds: to_beat, ..WHOLE },
        _ => Limits { nanoseconds: WHOLE.nanoseconds / count, bytes: WHOLE.bytes / count },
    };
    let plan = EliminationPlan::exact(graph, limits)?;
    let of_messages = if temperatures.is_empty() { plan.nanoseconds() } else { 0.0 };
    let of_draws = NANOSECONDS_PER_DRAW * graph.variable_count() as f64 * count.clamp(1.0, VALUE_LANES as f64);
    let tree = plan.into_tree();
    let prepare =
        |&temperature: &f64| Some((temperature, Elimination::summing(&tree, temperature, simd, &Unobserved).ok()?));
    let prepared = temperatures.iter().map(prepare).collect::<Option<_>>()?;
    Some((Method::Whole(tree, prepared), of_messages + of_draws))
}
