//! Draws each cue beside its result, in the characters that `patterns` reads.

use ebmc_core::graph::{Graph, Layer, Role};

use crate::report::body::{Align, grid};
use crate::run::Simulated;

const MAX_SIDE: usize = 40;
const LINE_WIDTH: usize = 100;
const MAX_CUES: usize = 12;

/// Each small 2-D layer that the cues fill, for the first chain of each of the first cues.
pub fn cues_and_results(graph: &Graph, simulated: &Simulated) -> String {
    let is_cued = |id: &usize| simulated.simulation.cues.given().any(|given| given.layers.contains(id));
    // A label is a cue for the whole picture.
    let is_labelled = graph.label_layer().is_some_and(|label| is_cued(&label));
    let layers = (0..graph.layers.len())
        .filter(|id| is_cued(id) || is_labelled && graph.layers[*id].role == Role::Visible)
        .map(|id| &graph.layers[id]);
    let small = layers
        .filter(|layer| layer.role != Role::Input && layer.kind.is_two_valued())
        .filter(|layer| layer.shape.len() == 2 && layer.shape.iter().all(|&side| side <= MAX_SIDE));
    small.map(|layer| draw_layer(layer, simulated)).collect()
}

fn draw_layer(layer: &Layer, simulated: &Simulated) -> String {
    let Simulated { simulation, sampled, .. } = simulated;
    let height = layer.shape[0];
    let width = layer.shape[1];
    let cues: Vec<usize> = (0..simulation.cues.rows().min(MAX_CUES)).collect();
    let line = |y: usize, state: &dyn Fn(usize) -> Option<bool>| -> String {
        let marks = (0..width).map(|x| state(layer.start + y * width + x));
        marks.map(|state| state.map_or('?', |on| if on { '#' } else { '.' })).collect()
    };
    let band = |cues: &[usize]| {
        let titles = cues.iter().flat_map(|cue| [format!("cue {}", cue + 1), "result".into(), String::new()]);
        let lines = (0..height).map(|y| {
            let pair = |&cue: &usize| {
                let result = line(y, &|unit| Some(sampled.states.on.get(cue * simulated.states_per_row(), unit)));
                [line(y, &|unit| simulation.cues.cell(cue, unit)), result, String::new()]
            };
            cues.iter().flat_map(pair).collect()
        });
        format!("\n{}", grid(&[Align::Left], &Vec::from_iter([titles.collect()].into_iter().chain(lines))))
    };
    cues.chunks(LINE_WIDTH / (2 * width.max(6) + 6)).map(band).collect()
}
