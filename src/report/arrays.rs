//! A step's arrays, which keep the order of the units.

use std::io::{self, Write};

use crate::evaluate::Stability;
use crate::formats::npy;
use crate::graph::{Graph, Score};
use crate::run::{Outcome, Simulated};
use crate::sample::States;

/// Writes a file's content.
pub type Content<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// Each file's name and content.
pub fn files<'a>(graph: &'a Graph, outcome: &'a Outcome) -> Vec<(&'static str, Content<'a>)> {
    match outcome {
        Outcome::Simulated(simulated) => simulation_files(graph, simulated),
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
    graph: &'a Graph,
    Simulated { simulation, sampled, .. }: &'a Simulated,
) -> Vec<(&'static str, Content<'a>)> {
    let (chains, units, slots) = (simulation.chains(), graph.units(), graph.slots());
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
            Box::new(move |out| npy::write(out, &[means.len() / slots, slots], means.iter().copied())),
        ));
    }
    files
}
