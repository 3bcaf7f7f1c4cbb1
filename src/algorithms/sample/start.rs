//! The first state of each chain: its cues, random values for the rest, and then a search if there are constraints.

use std::ops::Range;

use ebmc_core::bits::{BitRows, low_bits};
use ebmc_core::graph::formula::General;
use ebmc_core::graph::{Cues, Graph, Simulation};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_core::random::Key;
use ebmc_engine::formula::{Packed, find_feasible, in_lane};
use ebmc_engine::{SimdLevel, Start, VALUE_LANES, Vector};
use rayon::prelude::*;

use super::word::Word;

/// `cues_of` gives a chain's cues, and its row of them.
pub fn start<'c, W: Word>(
    graph: &Graph,
    chains: Range<usize>,
    cues_of: impl Fn(usize) -> (&'c Cues, usize),
    key: Key,
) -> Start<W> {
    let key = key.child("chains");
    let mut streams: Vec<_> = chains.clone().map(|chain| key.stream(chain)).collect();
    let rows: Vec<(&Cues, usize)> = chains.map(cues_of).collect();
    let mut clamped = BitRows::zeros(0, graph.units());
    for (cues, row) in &rows {
        if let Some(clamp) = &cues.clamp {
            clamped.push(clamp.row(*row).0);
        }
    }
    let mut free = None;
    if clamped.rows() > 0 {
        free = Some(clamped.to_lanes().into_iter().map(|clamped| !clamped & low_bits(rows.len())).collect());
    }
    Start { states: W::start(graph, &rows, &mut streams), free, streams }
}

pub struct FeasibleStarts {
    /// For each sixteen chains, a vector for each unit.
    blocks: Vec<Vec<Vector>>,
    /// For each chain, the one whose state it takes: itself, or another of its row if its own search failed.
    sources: Vec<usize>,
}

impl FeasibleStarts {
    /// Each state has a value for every unit.
    pub fn given(units: usize, states: impl Iterator<Item: IntoIterator<Item = f32>>) -> Self {
        let mut starts = Self { blocks: Vec::new(), sources: Vec::new() };
        for (chain, state) in states.enumerate() {
            starts.blocks.resize_with(chain / VALUE_LANES + 1, || vec![Vector::ZERO; units]);
            for (values, value) in starts.blocks[chain / VALUE_LANES].iter_mut().zip(state) {
                values.0[chain % VALUE_LANES] = value;
            }
            starts.sources.push(chain);
        }
        starts
    }

    /// The cells that `start` and `clamp` give are kept, and the others are searched over. `None` without constraints.
    pub fn find(
        model: &Model,
        simulation: &Simulation,
        simd: SimdLevel,
        key: Key,
        observer: &dyn Observer,
    ) -> Result<Option<Self>, Failure> {
        let graph = model.graph();
        let chains = simulation.chains();
        let cues = &simulation.cues;
        let Some(General { terms, moves, .. }) =
            graph.formulas.general().filter(|general| general.terms.has_constraints())
        else {
            return Ok(None);
        };
        let violation = terms.violation();
        let key = key.child("feasible");
        let search = |first: usize| -> Result<(Vec<Vector>, u64), Interrupted> {
            let block = first..chains.min(first + VALUE_LANES);
            let Start { states, mut streams, .. } =
                start::<Vector>(graph, block.clone(), |chain| (cues, simulation.row_of(chain)), key);
            let is_unknown = |unit, chain| u16::from(cues.cell(simulation.row_of(chain), unit).is_none());
            let free = |unit| block.clone().rev().fold(0, |lanes, chain| lanes << 1 | is_unknown(unit, chain));
            let free = cues.given().next().map(|_| (0..graph.units()).map(free).collect());
            let mut values = Vector::unpack(graph, &states, 0);
            let found = find_feasible(simd, graph, &violation, moves, (&mut values, free, &mut streams), observer)?;
            Ok((values, found))
        };
        // The first block goes alone, so that a hopeless search is made only once.
        let (values, lanes) = search(0)?;
        if lanes & low_bits(simulation.chains_per_row.min(VALUE_LANES)) == 0 {
            return Err(failure(model, simulation, 0, &values, 0));
        }
        let rest = (VALUE_LANES..chains).into_par_iter().step_by(VALUE_LANES).map(search);
        let (blocks, found): (Vec<_>, Vec<u64>) =
            [(values, lanes)].into_iter().chain(rest.collect::<Result<Vec<_>, _>>()?).unzip();
        let is_found = |chain: &usize| found[chain / VALUE_LANES] >> (chain % VALUE_LANES) & 1 == 1;
        let mut sources = Vec::with_capacity(chains);
        for row in 0..cues.rows() {
            let own = row * simulation.chains_per_row..(row + 1) * simulation.chains_per_row;
            let successes: Vec<usize> = own.clone().filter(is_found).collect();
            if successes.is_empty() {
                return Err(failure(model, simulation, row, &blocks[own.start / VALUE_LANES], own.start % VALUE_LANES));
            }
            sources.extend(own.map(|chain| if is_found(&chain) { chain } else { successes[chain % successes.len()] }));
        }
        Ok(Some(Self { blocks, sources }))
    }

    /// Puts the states of some chains in the lanes of `words`, in order.
    pub fn write<W: Word>(&self, graph: &Graph, chains: impl Iterator<Item = usize>, words: &mut [W]) {
        let sources: Vec<usize> = chains.map(|chain| self.sources[chain]).collect();
        for (index, sources) in sources.chunks(VALUE_LANES).enumerate() {
            let mut values = vec![Vector::ZERO; graph.units()];
            for (lane, source) in sources.iter().enumerate() {
                let block = &self.blocks[source / VALUE_LANES];
                values.iter_mut().zip(block).for_each(|(to, from)| to.0[lane] = from.0[source % VALUE_LANES]);
            }
            W::pack(graph, &values, index * VALUE_LANES, words);
        }
    }
}

fn failure(model: &Model, simulation: &Simulation, row: usize, block: &[Vector], lane: usize) -> Failure {
    let graph = model.graph();
    let cues = &simulation.cues;
    let state = graph.by_slot(in_lane(graph, block, lane));
    let broken = model.broken_constraint(&state).unwrap_or_else(|| "a constraint".into());
    let is_whole = (0..graph.units()).all(|unit| cues.cell(row, unit).is_some());
    let row = (cues.rows() > 1).then_some(row + 1);
    if is_whole { Failure::InfeasibleStart { broken, row } } else { Failure::NoneFound { broken, row } }
}
