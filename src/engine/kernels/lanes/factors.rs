//! The kernel for formulas of spins and bits. Each [kind of term](TermKinds) adds its part of a ΔE in its own way.

use ebmc_core::bits::LANES;
use ebmc_core::graph::formula::{Kind, Moves, Terms};
use ebmc_core::graph::{Dynamics, Graph, Order};
use ebmc_core::model::Form;

use super::chains::{GapSource, start_chains, sweep_cycles};
use super::factor_rows::{FactorRows, GapTerms};
use super::moves::{MoveRows, start_moves};
use super::sums::{SumRows, WithSums};
use crate::formula::measure;
use crate::gaps::GapContext;
use crate::scale::Scale;
use crate::term_kinds::{PowerFamily, TermKinds};
use crate::{
    AnyEngine, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, SimdLevel, Start, VALUE_LANES,
    Workload,
};

#[derive(Debug)]
pub struct Factors;

impl Kernel for Factors {
    fn kind(&self) -> EngineKind {
        EngineKind::Sparse
    }

    fn field_error(&self, work: &Workload) -> f64 {
        GapParts::of(work).map_or(0.0, |parts| parts.scale.likely_error)
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        let graph = work.graph;
        if !work.is_bits() || !work.is_pairs() && graph.formulas.general().is_none() {
            return None;
        }
        let kinds = work.term_kinds();
        let has_exchanges = graph.formulas.has_exchanges();
        let simulation = work.simulation;
        let has_moves = has_exchanges || kinds.has_more_than_gaps();
        if has_moves && simulation.order == Order::Synchronous {
            return None;
        }
        let is_frozen = simulation.dynamics() == Dynamics::Hopfield
            || simulation.schedule().is_some_and(|schedule| schedule.lowest(simulation.sweeps) == 0.0);
        // At T = 0, a tie in rounded gaps is checked, which here takes two evaluations of the whole formula.
        let has_slow_ties = is_frozen
            && (has_moves || kinds.has_sums())
            && GapParts::of(work).is_none_or(|parts| parts.scale.rounding.is_some());
        let units = work.units();
        let costs = graph.formulas.general().into_iter().flat_map(|general| &general.costs);
        let of_polynomial = costs.filter(|cost| matches!(cost.kind, Kind::Pairs | Kind::Factors));
        let factors = units * of_polynomial.map(|cost| cost.per_update).sum::<f64>() + 2.0 * work.edges();
        let counted = kinds.counts.iter().flat_map(|count| count.polynomial.iter()).map(|term| term.degree());
        let counted = counted.sum::<usize>() as f64;
        let looking_up = if kinds.counts.is_empty() { 0.0 } else { 100.0 * units };
        let bounded: usize = kinds.bounds.iter().map(|sum| sum.polynomial.len()).sum();
        let replicas = work.replicas();
        let moves = if has_exchanges { 2.0 } else { 1.0 };
        let of_powers = replicas as f64 * units * kinds.powers.iter().map(|family| family.cycles()).sum::<f64>();
        let in_lanes =
            moves * (sweep_cycles(work, 2.0 * (factors + counted) + looking_up + 20.0 * bounded as f64) + of_powers);
        let blocks = replicas.div_ceil(VALUE_LANES) as f64;
        let (in_f64, block_bytes) = if kinds.has_rest() { rest_costs(graph, kinds) } else { (0.0, 0.0) };
        let powers = kinds.powers.iter().map(|family| family.sums.len() + 32).sum::<usize>() as f64;
        let size = work.terms_size();
        Some(Costs {
            is_suited: !work.is_pairs() && !has_slow_ties,
            layout: match () {
                _ if kinds.has_rest() => "factors, and other terms in f64",
                _ if has_exchanges || !kinds.bounds.is_empty() => "factors, under constraints on sums",
                _ if !kinds.powers.is_empty() => "factors, and powers of sums",
                _ if kinds.has_sums() => "factors, and tables of counts",
                _ => "factors, as parities and conjunctions",
            },
            reason: None,
            sweep: in_lanes + moves * blocks * in_f64,
            measurement: work.measurement(|chains| chains.div_ceil(VALUE_LANES) as f64 * (4.0 * size + 20.0 * units)),
            start: 1.0,
            grouping: grouping(graph, moves * blocks * in_f64 > in_lanes),
            wants_colouring: true,
            weight_bytes: 100.0 * factors
                + 30.0 * (counted + bounded as f64)
                + (40.0 + 8.0 * powers) * units
                + 150.0 * kinds.rest.size() as f64,
            set_bytes: 80.0 * units
                + 140.0 * kinds.counts.len() as f64
                + 512.0 * kinds.bounds.len() as f64
                + blocks.min(4.0) * block_bytes,
            chain_bytes: 8.0 * powers,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let graph = work.graph;
        let kinds = work.term_kinds();
        let GapParts { polynomial, sums, scale } = GapParts::of(work)?;
        let rows = match sums {
            Some(sums) => GapRows::WithSums(polynomial.rows(&scale), sums),
            None if scale.fits_i8 => GapRows::Bytes(polynomial.rows(&scale)),
            None => GapRows::Floats(polynomial.rows(&scale)),
        };
        let moves = match (work.model?.form(), graph.formulas.general()) {
            (Form::Formula(model), Some(general)) if kinds.has_more_than_gaps() || graph.formulas.has_exchanges() => {
                Some(MoveRows::new(model, &general.moves, kinds))
            }
            _ => None,
        };
        Some(AnyEngine::Bits(Box::new(FactorEngine {
            graph,
            terms: kinds.without_powers.as_ref().or(work.terms())?,
            context: GapContext::new(work.model?, scale, simd),
            rows,
            moves,
        })))
    }
}

/// The chains of a group share their partners, and the draws of any connecting moves. Where those moves or the terms in
/// f64 are most of the work, small groups lose nothing.
fn grouping(graph: &Graph, is_mostly_f64: bool) -> Grouping {
    let general = graph.formulas.general();
    if general.is_some_and(|general| !Moves::surely_connect(&general.terms, &graph.layers)) {
        Grouping::Fixed(VALUE_LANES)
    } else if graph.formulas.has_exchanges() {
        Grouping::Fixed(if is_mostly_f64 { VALUE_LANES } else { LANES })
    } else {
        Grouping::WholeVectors
    }
}

/// For sixteen chains: the cycles of one sweep of the terms in f64, and their bytes.
fn rest_costs(graph: &Graph, kinds: &TermKinds) -> (f64, f64) {
    let units = graph.units();
    let rest = &kinds.rest;
    let read = kinds.read_by_rest(units).into_iter().filter(|&is_read| is_read).count();
    let reads: f64 = rest.costs(&rest.general, units).iter().map(|cost| cost.per_update).sum();
    let nodes = rest.general.ids().len() + 2 * rest.sums.len();
    (100.0 * read as f64 + 25.0 * reads * units as f64, 64.0 * units as f64 + 140.0 * nodes as f64)
}

struct GapParts<'w> {
    polynomial: GapTerms,
    sums: Option<SumRows<'w>>,
    scale: Scale,
}

impl<'w> GapParts<'w> {
    fn of(work: &'w Workload) -> Option<Self> {
        let polynomial = GapTerms::of(work.graph, work.terms()?);
        let kinds = work.term_kinds();
        if !kinds.has_sums() {
            return Some(Self { scale: polynomial.scale(), polynomial, sums: None });
        }
        let sums = SumRows::new(work.graph, kinds);
        let mut ranges = polynomial.ranges();
        // In f64 the sums err as little as so much smaller a term does in f32. But they are rounded before the rest is
        // added, which may cancel them.
        let share = if kinds.has_rest() { 1.0 } else { f64::from(f32::EPSILON) };
        for (unit, range) in ranges.iter_mut().enumerate() {
            range.add(share * sums.magnitude(unit));
        }
        let scale = if kinds.powers.iter().all(PowerFamily::is_whole) {
            Scale::of_gaps(&ranges, 1.0, |common| {
                polynomial.values().chain(kinds.values()).for_each(|it| common.include(it))
            })
        } else {
            Scale::rounded(&ranges)
        };
        Some(Self { polynomial, sums: Some(sums), scale })
    }
}

enum GapRows<'w> {
    /// Every gap is a whole number that fits a byte, so one add serves 64 chains.
    Bytes(FactorRows<i8>),
    Floats(FactorRows<f32>),
    WithSums(FactorRows<f32>, SumRows<'w>),
}

struct FactorEngine<'w> {
    graph: &'w Graph,
    /// All but the powers, which measure themselves.
    terms: &'w Terms,
    context: GapContext<'w>,
    rows: GapRows<'w>,
    /// `None` if the gaps are all that a sweep needs.
    moves: Option<MoveRows<'w>>,
}

impl FactorEngine<'_> {
    fn start_with<'e, F>(&'e self, source: F, start: Start) -> Box<dyn Chains + 'e>
    where
        F: GapSource<1> + GapSource<2> + GapSource<4> + 'e,
    {
        match &self.moves {
            Some(moves) => start_moves(&self.context, source, moves, start),
            None => start_chains(&self.context, source, start),
        }
    }
}

impl Engine for FactorEngine<'_> {
    fn start(&self, start: Start) -> Box<dyn Chains + '_> {
        match &self.rows {
            GapRows::Bytes(rows) => self.start_with(rows.view(), start),
            GapRows::Floats(rows) => self.start_with(rows.view(), start),
            GapRows::WithSums(rows, sums) => self.start_with(WithSums::new(rows.view(), sums, &self.context), start),
        }
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        let mut measured = measure(self.context.simd, self.graph, self.terms, states, chains);
        if let GapRows::WithSums(_, sums) = &self.rows {
            sums.add_powers(self.context.simd, states, &mut measured);
        }
        measured
    }
}
