//! What the reports share for measures. Each function takes one result for each item of each measure.

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::Measure;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::grouped;
use serde::Serialize;

use crate::report::array::LazyArray;
use crate::report::quantities::{Finding, Quantities};
use crate::report::record::JsonRecord;

/// Of a measure with `for`, the text shows this many items, and `scan.csv` has columns for this many.
const MAX_PRINTED: usize = 16;
const MAX_COLUMNS: usize = 1000;
const MAX_FINDINGS: usize = 4;

pub struct MeasureResults<'r, T> {
    pub measure: &'r Measure,
    /// The position of its first item among those of all the measures.
    pub first: usize,
    pub items: &'r [T],
}

impl<T> MeasureResults<'_, T> {
    /// One value or, for a measure with `for`, a list of them.
    pub fn each<V: Serialize>(&self, value: impl Fn(&T) -> V) -> serde_json::Value {
        match self.items {
            [only] if !self.measure.is_list => serde_json::json!(value(only)),
            items => serde_json::json!(items.iter().map(value).collect::<Vec<_>>()),
        }
    }

    /// A measure with `for` has a third axis, of its items.
    pub fn array<'v>(&self, [rows, columns]: [usize; 2], values: impl Iterator<Item = f64> + 'v) -> LazyArray<'v> {
        let mut shape = vec![rows, columns];
        if self.measure.is_list {
            shape.push(self.items.len());
        }
        LazyArray::of_f64(&format!("measures/{}", self.measure.name), &shape, values)
    }
}

pub fn by_measure<'r, T>(graph: &'r Graph, results: &'r [T]) -> impl Iterator<Item = MeasureResults<'r, T>> {
    graph.formulas.measures.iter().scan(0, move |next, measure| {
        let first = std::mem::replace(next, *next + measure.items.len());
        Some(MeasureResults { measure, first, items: &results[first..*next] })
    })
}

/// Lists each item. A scan shows the measures without `for`.
pub fn declare<T>(
    all: &mut Quantities,
    graph: &Graph,
    results: &[T],
    estimate: impl Fn(&T) -> Estimate,
    text: impl Fn(&T) -> String,
) {
    for MeasureResults { measure, items, .. } in by_measure(graph, results) {
        if !measure.is_list {
            all.estimate(&measure.name, estimate(&items[0])).text(text(&items[0])).scanned_as_measure();
            continue;
        }
        for (index, item) in items.iter().take(MAX_PRINTED).enumerate() {
            all.line(&format!("{}[{index}]", measure.name), text(item));
        }
        if items.len() > MAX_PRINTED {
            all.line("", format!("... and {} more; --json has them all", grouped(items.len() - MAX_PRINTED)));
        }
    }
}

pub fn declare_fields<T>(
    all: &mut Quantities,
    graph: &Graph,
    results: &[T],
    fields: impl Fn(&MeasureResults<T>) -> JsonRecord,
) {
    if !graph.formulas.measures.is_empty() {
        let named = by_measure(graph, results).map(|one| (&one.measure.name, fields(&one)));
        all.field("measures", JsonRecord::from_iter(named));
    }
}

/// For the measures with `for`, whose lists a record would leave out of `scan.csv`.
pub fn declare_columns<T>(all: &mut Quantities, graph: &Graph, results: &[T], key: &str, value: impl Fn(&T) -> f64) {
    for MeasureResults { measure, items, .. } in by_measure(graph, results).filter(|one| one.measure.is_list) {
        for (index, item) in items.iter().take(MAX_COLUMNS).enumerate() {
            all.columns.push((format!("measures.{}.{key}.{index}", measure.name), value(item)));
        }
    }
}

/// The first few without `for`.
pub fn findings<T>(graph: &Graph, results: &[T], text: impl Fn(&T) -> String) -> Vec<Finding> {
    let single = by_measure(graph, results).filter(|one| !one.measure.is_list).take(MAX_FINDINGS);
    single.map(|one| Finding::new(&one.measure.name, text(&one.items[0]))).collect()
}
