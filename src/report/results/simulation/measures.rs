//! The measures of a `simulate` step.

use ebmc_algorithms::sample::Observable;
use ebmc_core::graph::Graph;
use ebmc_core::wording::significant;

use crate::report::array::Array;
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Mark, Series};
use crate::report::record::{Record, record};
use crate::report::results::measures::{self, MeasureResults, by_measure};
use crate::report::text::estimate_text;
use crate::run::Simulated;

/// The report draws this many measures.
const MAX_FIGURES: usize = 32;

pub fn record(graph: &Graph, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Record> {
    measures::record(graph, &sampled.statistics.measures, |results| {
        let diagnostics = record! {
            "interval": results.each(|item| item.interval),
            "rhat": results.each(|item| item.mixing.map(|mixing| mixing.rhat)),
            "ess": results.each(|item| item.mixing.map(|mixing| mixing.effective_size)),
        };
        let figures = record! {
            "mean": results.each(|item| item.estimate.mean),
            "stderr": results.each(|item| item.estimate.stderr),
            "best": results.each(|item| item.best),
        };
        figures.and(simulation.is_stationary().then_some(diagnostics))
    })
}

pub fn columns(graph: &Graph, Simulated { sampled, .. }: &Simulated) -> Vec<(String, f64)> {
    let results = &sampled.statistics.measures;
    let means = measures::columns(graph, results, "mean", |item| item.estimate.mean);
    [means, measures::columns(graph, results, "stderr", |item| item.estimate.stderr)].concat()
}

pub fn lines(graph: &Graph, Simulated { simulation, sampled, .. }: &Simulated) -> Vec<Vec<String>> {
    measures::lines(graph, &sampled.statistics.measures, |&Observable { estimate, best, .. }| {
        match simulation.is_stationary() || !sampled.free_energies.is_empty() {
            true => estimate_text(estimate),
            false => format!("{}, and {} in the best state", estimate_text(estimate), significant(best, 10)),
        }
    })
}

/// chains x measured sweeps, and then the items of a measure with `for`.
pub fn arrays<'r>(graph: &'r Graph, Simulated { sampled, .. }: &'r Simulated) -> impl Iterator<Item = Array<'r>> {
    let all = &sampled.statistics.measures;
    by_measure(graph, all).map(move |MeasureResults { measure, first, items }| {
        let shape = [sampled.series.measured.len(), sampled.measured_at.len(), items.len()];
        let measurements = sampled.series.measured.iter().flat_map(move |chain| chain.chunks(all.len().max(1)));
        let values = measurements.flat_map(move |values| values[first..][..items.len()].iter().copied());
        Array::of_f64(&format!("measures/{}", measure.name), &shape[..2 + usize::from(measure.is_list)], values)
    })
}

/// A histogram or, for a measure with `for`, a curve of its means.
pub fn figures(graph: &Graph, Simulated { simulation, sampled, .. }: &Simulated) -> Vec<Figure> {
    let (all, is_stationary) = (&sampled.statistics.measures, simulation.is_stationary());
    let figure = |MeasureResults { measure, first, items }: MeasureResults<Observable>| {
        let (name, file) = (&measure.name, format!("measures/{}.svg", measure.name));
        if measure.is_list {
            let points =
                items.iter().zip(0..).map(|(item, index)| [index.into(), item.estimate.mean, item.estimate.stderr]);
            let svg = plot::draw(["item", name], &[Series::with_errors("", Mark::Measured, points)], None)?;
            return Some(Figure::new(&file, format!("The mean of each item of {name}, with its standard error."), svg));
        }
        let skipped = if is_stationary { 0 } else { sampled.measured_at.len() - 1 };
        let values = sampled
            .series
            .measured
            .iter()
            .flat_map(|chain| chain.chunks(all.len()).skip(skipped).map(|values| values[first]));
        let svg = plot::histogram([name, "share"], values.filter(|value| value.is_finite()))?;
        let states = if is_stationary { "the states that were sampled" } else { "the final states" };
        Some(Figure::new(&file, format!("The values of {name} in {states}."), svg))
    };
    by_measure(graph, all).take(MAX_FIGURES).filter_map(figure).collect()
}
