//! The kernel for any model without gaussian units: every kind of term, constraints and permutations, in f64.

use std::borrow::Cow;
use std::marker::PhantomData;

use ebmc_core::bits::LANES;
use ebmc_core::graph::formula::{Moves, Terms};
use ebmc_core::graph::{Dynamics, Graph, WeightStorage};
use fearless_simd::dispatch;

use crate::formula::{Evaluator, FormulaBlock, Incidence, Packed, measure};
use crate::{
    AnyEngine, Archive, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, Pass, SimdLevel, Start,
    Unsupported, VALUE_LANES, Workload,
};

/// A warm-up that `seconds` shortens is still longer than this.
const MAX_TUNED_PASSES: usize = 1000;

/// With `holds_values`, a group's states are handed over as values and not as bits.
#[derive(Debug)]
pub struct Formulas {
    pub holds_values: bool,
}

impl Kernel for Formulas {
    fn kind(&self) -> EngineKind {
        EngineKind::Sparse
    }

    fn holds_values(&self) -> bool {
        self.holds_values
    }

    fn sums_in_f64(&self) -> bool {
        true
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        let graph = work.graph;
        let dynamics = work.simulation.dynamics();
        let has_states = graph.unlisted_layer().is_some() || !work.simulation.has_real_values(graph);
        let applies = graph.storage == WeightStorage::Explicit && has_states;
        if !applies || self.holds_values == work.is_bits() {
            return None;
        }
        let units = work.units();
        let size = work.terms_size();
        let blocks = work.replicas().div_ceil(VALUE_LANES) as f64;
        let reads = work.formula_reads();
        let classes = if dynamics == Dynamics::Metropolis { 1.0 } else { graph.slots() as f64 / units };
        let moves = if graph.formulas.has_exchanges() { 2.0 } else { 1.0 };
        let general = graph.formulas.general();
        let nodes =
            general.map_or(0, |general| general.terms.general.ids().len() + 2 * general.terms.sums.len()) as f64;
        let block_bytes = 64.0 * units + 140.0 * nodes;
        Some(Costs {
            is_suited: !work.is_pairs() || self.holds_values && dynamics == Dynamics::Hopfield,
            layout: if graph.formulas.keeps_digits { "formulas as written, in f64" } else { "formulas, in f64" },
            reason: None,
            sweep: blocks * moves * (classes * units * (100.0 + 25.0 * reads) + 30.0 * graph.weights()),
            measurement: work
                .measurement(|chains| chains.div_ceil(VALUE_LANES) as f64 * (4.0 * size + 20.0 * graph.slots() as f64)),
            start: 100.0,
            // The chains of a vector share their partners for exchanges.
            grouping: Grouping::Fixed(VALUE_LANES),
            wants_colouring: graph.interval_layer().is_some(),
            weight_bytes: 50.0 * size + 60.0 * units,
            set_bytes: if self.holds_values {
                2.0 * block_bytes + 200.0 * graph.slots() as f64
            } else {
                block_bytes * (1 + work.simulation.replicas().min(LANES).div_ceil(VALUE_LANES)) as f64
            },
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let graph = work.graph;
        let terms = work.terms()?;
        let moves = match graph.formulas.general() {
            Some(general) => Cow::Borrowed(&general.moves),
            None => Cow::Owned(Moves::new(terms, &graph.layers)),
        };
        let warmup = work.simulation.is_stationary().then_some(work.simulation.warmup.min(MAX_TUNED_PASSES) as u64);
        let engine = FormulaEngine { graph, incidence: Incidence::new(graph, terms), moves, simd, warmup };
        Some(if self.holds_values { AnyEngine::Values(Box::new(engine)) } else { AnyEngine::Bits(Box::new(engine)) })
    }
}

/// Its energy is the constraints' [violation](Terms::violation), and its chains may break them.
pub fn violation_engine<'w, W: Packed>(
    graph: &'w Graph,
    violation: &'w Terms,
    moves: &Moves,
    simd: SimdLevel,
) -> Box<dyn Engine<W> + 'w> {
    let moves = Cow::Owned(moves.with_any_change(&graph.layers));
    Box::new(FormulaEngine { graph, incidence: Incidence::new(graph, violation), moves, simd, warmup: Some(0) })
}

struct FormulaEngine<'w> {
    graph: &'w Graph,
    incidence: Incidence<'w>,
    moves: Cow<'w, Moves>,
    simd: SimdLevel,
    warmup: Option<u64>,
}

impl<W: Packed> Engine<W> for FormulaEngine<'_> {
    fn start(&self, Start { states, free, mut streams }: Start<W>) -> Box<dyn Chains<W> + '_> {
        let block = |(streams, first): (_, usize)| {
            let free = free.as_ref().map(|free| free.iter().map(|lanes| (lanes >> first) as u16).collect());
            let values = Evaluator::new(self.simd).unpack(self.graph, &states, first);
            FormulaBlock::new(&self.incidence, &self.moves, self.simd, values, free, streams).with_warmup(self.warmup)
        };
        let blocks = streams.chunks_mut(VALUE_LANES).zip((0..).step_by(VALUE_LANES)).map(block).collect();
        Box::new(FormulaChains { graph: self.graph, simd: self.simd, blocks, word: PhantomData })
    }

    fn measure(&self, states: &[W], chains: usize) -> Vec<Measurement> {
        measure(self.simd, self.graph, self.incidence.terms, states, chains)
    }
}

struct FormulaChains<'e, W> {
    graph: &'e Graph,
    simd: SimdLevel,
    blocks: Vec<FormulaBlock<'e>>,
    word: PhantomData<W>,
}

impl<W: Packed> Chains<W> for FormulaChains<'_, W> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        self.blocks
            .iter_mut()
            .rev()
            .fold(0, |changed, block| changed << VALUE_LANES | block.update(pass, dynamics, temperature))
    }

    fn read(&self, states: &mut [W]) {
        for (index, block) in self.blocks.iter().enumerate() {
            dispatch!(self.simd.level, _ => W::pack(self.graph, block.values(), VALUE_LANES * index, states));
        }
    }

    fn write(&mut self, states: &[W]) {
        for (index, block) in self.blocks.iter_mut().enumerate() {
            block.write(Evaluator::new(self.simd).unpack(self.graph, states, VALUE_LANES * index));
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        for block in &mut self.blocks {
            block.archive(archive);
        }
    }

    fn archive_tuning(&mut self, archive: &mut Archive) {
        for block in &mut self.blocks {
            block.archive_tuning(archive);
        }
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        for (block, ratios) in self.blocks.iter_mut().zip(ratios.as_chunks::<VALUE_LANES>().0) {
            block.temperature_ratios = ratios.map(f64::from);
        }
        Ok(())
    }

    fn fault(&self) -> Option<&[f32]> {
        self.blocks.iter().find_map(FormulaBlock::fault)
    }
}
