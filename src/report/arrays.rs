//! A step's arrays, which keep the order of the units.

use std::io::{self, Write};

use crate::bits::{BitRows, bit};
use crate::formats::npy;
use crate::graph::{Graph, Score};
use crate::run::{Outcome, Simulated};

/// Writes a file's content.
pub type Content<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// One row of states in the units' own values.
pub fn values(graph: &Graph, row: &[u64]) -> impl Iterator<Item = i8> {
    graph.kinds().enumerate().map(|(unit, kind)| kind.value(bit(row, unit)))
}

/// Each file's name and content.
pub fn files<'a>(graph: &'a Graph, outcome: &'a Outcome) -> Vec<(&'static str, Content<'a>)> {
    match outcome {
        Outcome::Simulated(simulated) => simulation_files(graph, simulated),
        Outcome::Scored(evaluation, scores) => {
            let rows = evaluation.data.count();
            let shape =
                if evaluation.score == Score::Features { vec![rows, scores.values.len() / rows] } else { vec![rows] };
            vec![("values.npy", Box::new(move |out| npy::write(out, &shape, scores.values.iter().copied())))]
        }
        Outcome::Stored | Outcome::Trained(..) => Vec::new(),
    }
}

fn simulation_files<'a>(
    graph: &'a Graph,
    Simulated { simulation, sampled, .. }: &'a Simulated,
) -> Vec<(&'static str, Content<'a>)> {
    let (chains, units) = (simulation.chains(), graph.units());
    let states = |shape: Vec<usize>, rows: &'a BitRows| -> Content<'a> {
        Box::new(move |out| npy::write(out, &shape, rows.iter().flat_map(|row| values(graph, row))))
    };
    let trace: Content = Box::new(move |out| {
        let energies = sampled.measurements.iter().flatten().map(|measurement| measurement.energy);
        npy::write(out, &[chains, sampled.measurements[0].len()], energies)
    });
    let mut files = vec![
        ("states.npy", states(vec![chains, units], &sampled.states)),
        ("best.npy", states(vec![units], &sampled.best_state)),
        ("trace.npy", trace),
    ];
    if simulation.samples > 0 {
        files.push(("samples.npy", states(vec![chains, simulation.samples, units], &sampled.samples)));
    }
    if let Some(means) = &sampled.means {
        files.push((
            "means.npy",
            Box::new(move |out| npy::write(out, &[means.len() / units, units], means.iter().copied())),
        ));
    }
    files
}
