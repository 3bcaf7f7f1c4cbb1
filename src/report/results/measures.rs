//! What the reports of `simulate` and `exact` share for measures. Each takes one result for each item of each measure.

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::Measure;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::grouped;
use serde::Serialize;

use super::{Finding, Metric};
use crate::report::grid::row;
use crate::report::record::{Record, record};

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
    /// One figure or, for a measure with `for`, a list of them.
    pub fn each<F: Serialize>(&self, figure: impl Fn(&T) -> F) -> serde_json::Value {
        match self.items {
            [only] if !self.measure.is_list => serde_json::json!(figure(only)),
            items => serde_json::json!(items.iter().map(figure).collect::<Vec<_>>()),
        }
    }
}

pub fn by_measure<'r, T>(graph: &'r Graph, results: &'r [T]) -> impl Iterator<Item = MeasureResults<'r, T>> {
    graph.formulas.measures.iter().scan(0, move |next, measure| {
        let first = std::mem::replace(next, *next + measure.items.len());
        Some(MeasureResults { measure, first, items: &results[first..*next] })
    })
}

pub fn record<T>(graph: &Graph, results: &[T], fields: impl Fn(&MeasureResults<T>) -> Record) -> Option<Record> {
    let named =
        by_measure(graph, results).fold(Record::default(), |all, one| all.with(&one.measure.name, fields(&one)));
    (!graph.formulas.measures.is_empty()).then(|| record! {"measures": named})
}

pub fn lines<T>(graph: &Graph, results: &[T], text: impl Fn(&T) -> String) -> Vec<Vec<String>> {
    let mut lines = Vec::new();
    for MeasureResults { measure: Measure { name, is_list, .. }, items, .. } in by_measure(graph, results) {
        let title = |index| if *is_list { format!("{name}[{index}]") } else { name.clone() };
        lines.extend(items.iter().take(MAX_PRINTED).enumerate().map(|(index, item)| row([&title(index), &text(item)])));
        if items.len() > MAX_PRINTED {
            lines.push(row(["", &format!("... and {} more; --json has them all", grouped(items.len() - MAX_PRINTED))]));
        }
    }
    lines
}

/// The first few without `for`.
pub fn findings<T>(graph: &Graph, results: &[T], text: impl Fn(&T) -> String) -> Vec<Finding> {
    let single = by_measure(graph, results).filter(|one| !one.measure.is_list).take(MAX_FINDINGS);
    single.map(|one| Finding::new(&one.measure.name, text(&one.items[0]))).collect()
}

/// Those without `for`.
pub fn metrics<'r>(graph: &'r Graph, means: &'r [Estimate]) -> impl Iterator<Item = Metric> {
    by_measure(graph, means).filter(|one| !one.measure.is_list).map(|one| Metric::new(&one.measure.name, one.items[0]))
}

/// Those with `for`, whose lists a record would leave out of `scan.csv`.
pub fn columns<T>(graph: &Graph, results: &[T], key: &str, figure: impl Fn(&T) -> f64) -> Vec<(String, f64)> {
    let mut columns = Vec::new();
    for MeasureResults { measure, items, .. } in by_measure(graph, results).filter(|one| one.measure.is_list) {
        let column = |(index, item)| (format!("measures.{}.{key}.{index}", measure.name), figure(item));
        columns.extend(items.iter().take(MAX_COLUMNS).enumerate().map(column));
    }
    columns
}
