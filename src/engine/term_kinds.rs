//! Sorts what is not the polynomial, in a model of spins and bits, by the fastest way to find its part of a ΔE.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebmc_core::graph::formula::{Function, KeptSum, Monomial, Moves, Operand, Terms};
use ebmc_core::graph::{Graph, UnitKind};

/// A count is held in 16 bits.
const MAX_CELLS: f64 = 65_536.0;

#[derive(Default)]
pub struct TermKinds {
    pub counts: Vec<Count>,
    pub powers: Vec<PowerFamily>,
    /// The constraints on linear sums, apart from those that no move can break.
    pub bounds: Vec<KeptSum>,
    pub rest: Terms,
    /// All the terms but the powers, if there are any of those.
    pub without_powers: Option<Terms>,
}

/// `factor` times a table of a whole sum.
pub struct Count {
    pub polynomial: Arc<[Monomial]>,
    /// The sum whose value is the first cell.
    pub lowest: i32,
    pub cells: Arc<[f64]>,
    pub factor: f64,
}

/// `weight` times the total of one power of many linear sums, which share most of their units.
pub struct PowerFamily {
    pub exponent: u32,
    pub weight: f64,
    pub sums: Vec<Arc<[Monomial]>>,
}

impl TermKinds {
    pub fn of(graph: &Graph, terms: &Terms, moves: &Moves) -> Self {
        let kinds: Vec<UnitKind> = graph.kinds().collect();
        let mut families = BTreeMap::<_, PowerFamily>::new();
        for (sum, (exponent, weight)) in terms.sums.iter().filter_map(|sum| Some((sum, power_of(sum)?))) {
            let new = || PowerFamily { exponent, weight, sums: Vec::new() };
            families.entry((exponent, weight.to_bits())).or_insert_with(new).sums.push(sum.polynomial.clone());
        }
        families.retain(|_, family| family.is_worthwhile(kinds.len()));
        let is_in_family =
            |sum| power_of(sum).is_some_and(|(exponent, weight)| families.contains_key(&(exponent, weight.to_bits())));
        let mut tabulator = Tabulator { kinds: &kinds, cells_left: 4096.0 + 16.0 * terms.size() as f64, last: None };
        let mut counts = Vec::new();
        let mut bounds = Vec::new();
        let mut sums = Vec::new();
        let others = terms.sums.iter().filter(|sum| !is_in_family(sum));
        for sum in others.clone() {
            if sum.functions.is_empty() && sum.allowed.is_some() && sum.is_linear() {
                if !is_kept_by_moves(sum, &kinds, moves) {
                    bounds.push(sum.clone());
                }
            } else if let Some(count) = tabulator.count_of(sum) {
                counts.push(count);
            } else {
                sums.push(sum.clone());
            }
        }
        let without_powers = (!families.is_empty()).then(|| Terms { sums: others.cloned().collect(), ..terms.clone() });
        let rest = Terms {
            polynomial: Vec::new(),
            lookups: terms.lookups.clone(),
            sums,
            general: terms.general.clone(),
            outputs: terms.outputs.clone(),
            conditions: terms.conditions.clone(),
            resolution: terms.resolution,
        };
        Self { counts, powers: families.into_values().collect(), bounds, rest, without_powers }
    }

    pub fn has_sums(&self) -> bool {
        !self.counts.is_empty() || !self.powers.is_empty()
    }

    /// The counts, and any powers of whole sums, change by whole multiples of these.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        let tables = self.counts.chunk_by(|a, b| Arc::ptr_eq(&a.cells, &b.cells) && a.factor == b.factor);
        let cells = tables.flat_map(|alike| alike[0].cells.iter().map(|cell| cell * alike[0].factor));
        cells.chain(self.powers.iter().map(|family| family.weight))
    }

    pub fn has_rest(&self) -> bool {
        !self.rest.is_polynomial()
    }

    /// Whether a move's ΔE is more than a sum of gaps.
    pub fn has_more_than_gaps(&self) -> bool {
        self.has_rest() || !self.bounds.is_empty()
    }

    /// For each unit, whether the rest reads it.
    pub fn read_by_rest(&self, units: usize) -> Vec<bool> {
        let in_sums = self.rest.monomials().flat_map(|term| &term.literals).map(|literal| literal.unit);
        let in_lookups = self.rest.lookups.iter().flat_map(|lookup| lookup.units());
        let mut is_read = vec![false; units];
        for unit in in_sums.chain(in_lookups).chain(self.rest.general.units().map(|(_, unit, _)| unit)) {
            is_read[unit as usize] = true;
        }
        is_read
    }
}

impl PowerFamily {
    pub fn is_whole(&self) -> bool {
        self.sums.iter().flat_map(|sum| sum.iter()).all(|term| term.weight.fract() == 0.0)
    }

    /// For one update of one chain.
    pub fn cycles(&self) -> f64 {
        30.0 + 0.15 * self.sums.len() as f64
    }

    /// Otherwise each sum would take about two cycles for each unit that is in it.
    fn is_worthwhile(&self, units: usize) -> bool {
        self.cycles() * (units as f64) < 2.0 * self.sums.iter().map(|sum| sum.len() as f64).sum::<f64>()
    }
}

/// The exponent and the weight, if the term is a power of a linear sum and cannot overflow.
fn power_of(sum: &KeptSum) -> Option<(u32, f64)> {
    let (&[(weight, Function::Power(exponent))], None) = (&sum.functions[..], sum.allowed) else { return None };
    let largest = sum.polynomial.iter().map(|term| term.weight.abs()).sum::<f64>().powi(exponent as i32);
    (sum.is_linear() && largest.max(largest * weight.abs()) < 1e250).then_some((exponent, weight))
}

/// Whether the units of a linear sum change only by exchanges with units of the same weight.
fn is_kept_by_moves(sum: &KeptSum, kinds: &[UnitKind], moves: &Moves) -> bool {
    let is_only_exchanged = |term: &Monomial| !moves.changes_alone[term.literals[0].unit as usize];
    if !sum.variables().iter().all(is_only_exchanged) {
        return false;
    }
    let mut rises = BTreeMap::new();
    for term in sum.variables() {
        let unit = term.literals[0].unit;
        *rises.entry(unit).or_insert(0.0) += term.rise(kinds[unit as usize]);
    }
    let mut groups: Vec<u32> = rises.keys().flat_map(|&unit| moves.groups_of.row(unit as usize)).copied().collect();
    groups.sort_unstable();
    groups.dedup();
    let is_even = |group: &[u32]| group.iter().all(|unit| rises.get(unit) == rises.get(&group[0]));
    groups.into_iter().all(|group| is_even(&moves.groups[group as usize]))
}

struct Tabulator<'t> {
    kinds: &'t [UnitKind],
    /// Many different tables would take longer to fill than they save.
    cells_left: f64,
    /// The terms of a loop mostly share one table.
    last: Option<KnownTable<'t>>,
}

/// A function, the range of its sum, and its values.
type KnownTable<'t> = (&'t Function, [f64; 2], Arc<[f64]>);

impl<'t> Tabulator<'t> {
    /// `None` unless the term is one finite function of a whole sum with few values.
    fn count_of(&mut self, sum: &'t KeptSum) -> Option<Count> {
        let ([(factor, function)], None) = (&sum.functions[..], sum.allowed) else { return None };
        if sum.polynomial.iter().any(|term| term.weight.fract() != 0.0 || term.weight.abs() > MAX_CELLS) {
            return None;
        }
        let (lowest, cells) = match function {
            Function::Table(cells) if cells.len() as f64 > MAX_CELLS => return None,
            Function::Table(cells) => (0, cells.clone()),
            _ => {
                let range = self.range_of(sum, function);
                (range[0] as i32, self.cells(function, range)?)
            }
        };
        Some(Count { polynomial: sum.polynomial.clone(), lowest, cells, factor: *factor })
    }

    fn range_of(&self, sum: &KeptSum, function: &Function) -> [f64; 2] {
        let mut range = [sum.constant(); 2];
        for Monomial { weight, literals } in sum.variables() {
            let is_signed = literals.iter().any(|it| it.at(self.kinds[it.unit as usize].low()) < 0.0);
            let other = if is_signed { -weight } else { 0.0 };
            range = [range[0] + weight.min(other), range[1] + weight.max(other)];
        }
        // A function may read a table of data, which has no cells beyond the bounds of its argument.
        let Function::Other(formula) = function else { return range };
        let bounds = formula.bounds(Operand::of(1));
        [range[0].max(bounds.low.ceil()), range[1].min(bounds.high.floor())]
    }

    fn cells(&mut self, function: &'t Function, range: [f64; 2]) -> Option<Arc<[f64]>> {
        if let Some((known, known_range, cells)) = &self.last
            && *known_range == range
            && known.is_same_as(function)
        {
            return Some(cells.clone());
        }
        let count = range[1] - range[0] + 1.0;
        if !(1.0..=MAX_CELLS.min(self.cells_left)).contains(&count) || range[0].abs() > 1e9 {
            return None;
        }
        self.cells_left -= count;
        let mut nodes = Vec::new();
        let cells: Arc<[f64]> =
            (0..count as u32).map(|cell| function.at(range[0] + f64::from(cell), &mut nodes)).collect();
        if !cells.iter().all(|cell| cell.abs() < 1e250) {
            return None;
        }
        self.last = Some((function, range, cells.clone()));
        Some(cells)
    }
}
