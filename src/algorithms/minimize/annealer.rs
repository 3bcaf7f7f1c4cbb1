//! A model of bits, compiled for the kernels of `simulate`, which anneal 64 chains at once.

use ebmc_core::bits::{BitRows, LANES, bit};
use ebmc_core::random::Stream;
use ebmc_engine::{AnyEngine, Chains, Engine, Pass, Start, Workload};
use rand::{RngExt, SeedableRng};

use super::ising::Reduced;
use super::problem::Problem;
use super::state::State;
use crate::plan::{Detail, Plan, Settings, SweepOrder, Temperatures};

/// Factors on the ends of the range that `anneal` takes. Little is gained at either end.
const NARROWING: [f64; 2] = [0.8, 1.2];

pub struct Annealer<'a> {
    problem: &'a Problem<'a>,
    /// If there is one, a *row* has a bit for each of its spins, and otherwise for each unit.
    pub reduced: Option<&'a Reduced>,
    engine: Box<dyn Engine + 'a>,
    width: usize,
    pub pass: Pass,
    temperatures: [f64; 2],
    pub sweep_cycles: f64,
    pub reading_cycles: f64,
}

impl<'a> Annealer<'a> {
    pub fn new(problem: &'a Problem, reduced: Option<&'a Reduced>, work: &'a Workload) -> Self {
        let model = work.model.expect("its weights exist");
        let plan = Plan::cheapest(work, Settings { engine: None, threads: 1, detail: Detail::Summary });
        let (Some(AnyEngine::Bits(engine)), Some(Temperatures { schedule, .. })) =
            (plan.kernel.compile(work, problem.simd), Temperatures::of(work))
        else {
            unreachable!("the model is of bits, with explicit weights")
        };
        Self {
            problem,
            reduced,
            engine,
            width: model.units(),
            pass: SweepOrder::new(model, work.simulation, plan.is_by_colour).later,
            temperatures: [0, 1].map(|end| NARROWING[end] * schedule.at(end, 2)),
            sweep_cycles: plan.costs.sweep,
            reading_cycles: plan.costs.measurement[0] + 20.0 * model.units() as f64,
        }
    }

    /// It falls geometrically, as `position` goes from 0 to 1.
    pub fn temperature(&self, position: f64) -> f64 {
        let [hot, cold] = self.temperatures;
        hot.powf(1.0 - position) * cold.powf(position)
    }

    /// Chains in random states.
    pub fn start(&self, stream: &mut Stream) -> Box<dyn Chains + '_> {
        let clamped = if self.reduced.is_some() { &[] } else { &self.problem.clamped[..] };
        let in_all_lanes = |is_set: bool| if is_set { u64::MAX } else { 0 };
        let word = |unit: usize| {
            clamped.get(unit).copied().flatten().map_or(stream.random(), |state| in_all_lanes(state == 1))
        };
        let states = (0..self.width).map(word).collect();
        let mut free = None;
        if clamped.iter().any(Option::is_some) {
            free = Some(clamped.iter().map(|state| in_all_lanes(state.is_none())).collect());
        }
        self.engine.start(Start { states, free, streams: (0..LANES).map(|_| Stream::from_rng(stream)).collect() })
    }

    /// Each chain's row, and its energy.
    pub fn read(&self, chains: &mut dyn Chains) -> (BitRows, Vec<f64>) {
        let mut words = vec![0; self.width];
        chains.read(&mut words);
        (
            BitRows::from_lanes(&words, LANES),
            self.engine.measure(&words, LANES).iter().map(|measured| measured.energy).collect(),
        )
    }

    pub fn state(&self, row: &[u64]) -> State {
        match self.reduced {
            Some(reduced) => reduced.expand(|spin| bit(row, spin)),
            None => (0..self.width).map(|unit| bit(row, unit).into()).collect(),
        }
    }

    pub fn row(&self, state: &State) -> Vec<u64> {
        let mut row = BitRows::zeros(1, self.width);
        for place in 0..self.width {
            row.set(0, place, state[self.reduced.map_or(place, |reduced| reduced.unit_of(place))] == 1);
        }
        row.row(0).into()
    }
}
