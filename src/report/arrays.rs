//! A step's arrays, which keep the order of the units.

use std::io::{self, Write};

use crate::engine::Measurement;
use crate::formats::npy;
use crate::graph::Score;
use crate::learn::evaluate::Stability;
use crate::model::Model;
use crate::run::{Outcome, Simulated};
use crate::sample::States;

/// Writes a file's content.
pub type Content<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// Each file's name and content.
pub fn files<'a>(model: &'a Model, outcome: &'a Outcome) -> Vec<(&'static str, Content<'a>)> {
    match outcome {
        Outcome::Simulated(simulated) => simulation_files(model, simulated),
        Outcome::Scored(evaluation, scores) => {
            let (rows, values) = (evaluation.data.count, || scores.values.iter().copied());
            let content = move |out: &mut dyn Write| match evaluation.score {
                Score::Features => npy::write(out, &[rows, scores.values.len() / rows], values()),
                Score::Accuracy => npy::write(out, &[rows], values().map(|class| class as i32)),
                _ => npy::write(out, &[rows], values()),
            };
            vec![("values.npy", Box::new(content))]
        }
        Outcome::Stability(Stability { rows, .. }) => {
            let values = || {
                rows.iter().flat_map(|row| [(row.unstable_bits == 0).into(), row.unstable_bits as f64, row.crosstalk])
            };
            vec![("values.npy", Box::new(move |out| npy::write(out, &[rows.len(), 3], values())))]
        }
        Outcome::Stored(_) | Outcome::Trained(..) | Outcome::Pretrained(..) => Vec::new(),
    }
}

fn simulation_files<'a>(
    model: &'a Model,
    Simulated { simulation, sampled, .. }: &'a Simulated,
) -> Vec<(&'static str, Content<'a>)> {
    let (graph, chains, units, rows) = (model.graph(), simulation.chains(), model.units(), simulation.cues.rows());
    let (is_real, most_classes) =
        (simulation.has_real_values(graph), graph.layers.iter().map(|layer| layer.kind.slots()).max());
    // The narrowest type that holds every value that the units could take.
    let states = |shape: Vec<usize>, states: &'a States| -> Content<'a> {
        let values = move || (0..states.rows()).flat_map(move |row| states.row(graph, row));
        Box::new(move |out| match most_classes {
            _ if is_real => npy::write(out, &shape, values()),
            Some(129..) => npy::write(out, &shape, values().map(|value| value as i16)),
            _ => npy::write(out, &shape, values().map(|value| value as i8)),
        })
    };
    let trace = |quantity: fn(&Measurement) -> f64| -> Content<'a> {
        let values = move || sampled.measurements.iter().flatten().map(quantity);
        Box::new(move |out| npy::write(out, &[chains, sampled.measurements[0].len()], values()))
    };
    let by_row = |values: &'a [f64]| -> Content<'a> {
        Box::new(move |out| npy::write(out, &[rows, values.len() / rows], values.iter().copied()))
    };
    let mut files = vec![
        ("states.npy", states(vec![chains, units], &sampled.states)),
        ("best.npy", states(vec![units], &sampled.best.state)),
        ("trace.npy", trace(|measurement| measurement.energy)),
        ("magnetization.npy", trace(|measurement| measurement.magnetization)),
    ];
    if simulation.samples > 0 {
        files.push(("samples.npy", states(vec![chains, sampled.samples.rows() / chains, units], &sampled.samples)));
    }
    files.extend(sampled.means.as_ref().map(|means| ("means.npy", by_row(&means.slots))));
    if let Some(means) = sampled.means.as_ref().filter(|_| simulation.correlations) {
        let edges = means.edges.clone();
        let ends = move |out: &mut dyn Write| {
            npy::write(out, &[edges.len(), 2], edges.as_flattened().iter().map(|&slot| i64::from(slot)))
        };
        files.extend([("correlations.npy", by_row(&means.products)), ("edges.npy", Box::new(ends))]);
    }
    files
}
