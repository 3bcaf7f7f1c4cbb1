//! The figures of a `simulate` step.

use ebmc_algorithms::sample::{Observable, animated_layer};
use ebmc_algorithms::verify::Subsystem;
use ebmc_core::graph::{Dynamics, Role, UnitKind};
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::counted;

use super::trajectory::Trajectory;
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Bins, Mark, PlotSeries};
use crate::report::figures::tiles::{self, Tiling, UNKNOWN};
use crate::report::results::measures::{MeasureResults, by_measure};
use crate::run::Simulated;

/// The page draws this many measures.
const MAX_MEASURES: usize = 32;

pub fn figures(model: &Model, simulated: &Simulated) -> Vec<Figure> {
    let mut figures = Vec::new();
    let trajectory = Trajectory::of(model.graph(), simulated).map_or_else(Vec::new, |it| it.figures());
    // A driven model is run for its trajectory, and an annealed one for its final states.
    let (first, last) =
        if simulated.simulation.is_driven { (trajectory, Vec::new()) } else { (Vec::new(), trajectory) };
    figures.extend(first);
    figures.extend(states(model, simulated));
    figures.extend(animation(model, simulated));
    if simulated.sampled.statistics.are_independent.is_none() {
        figures.extend(energy(simulated));
    }
    figures.extend(histogram(model, simulated));
    figures.extend(overlap(simulated));
    figures.extend(swaps(simulated));
    for results in by_measure(model.graph(), &simulated.sampled.statistics.measures).take(MAX_MEASURES) {
        figures.extend(measure(simulated, results));
    }
    figures.extend(last);
    figures
}

/// Cue beside result where the layer has cues, and otherwise the final states.
fn states(model: &Model, simulated: &Simulated) -> Option<Figure> {
    let Simulated { simulation, sampled, .. } = simulated;
    let graph = model.graph();
    let cues = &simulation.cues;
    let drawable = graph
        .layers
        .iter()
        .enumerate()
        .filter(|(_, layer)| layer.role != Role::Input && tiles::size_of(layer).is_some());
    let (id, layer) = drawable.min_by_key(|(_, layer)| (layer.shape.len() != 2, layer.role == Role::Hidden))?;
    let is_cued = cues.given().any(|given| given.layers.contains(&id));
    let tiling = Tiling { size: tiles::size_of(layer)?, group: 1 + usize::from(is_cued) };
    let values = |chain| layer.units().map(move |unit| sampled.states.value(graph, chain, unit));
    let shades = tiles::Shades::new(layer.kind, (0..sampled.states.rows()).flat_map(values));
    let result = |chain| values(chain).map(|value| shades.colour(value)).collect();
    if !is_cued {
        if layer.shape.len() < 2 {
            return None;
        }
        let max = tiling.capacity(if simulation.is_stationary() { 32 } else { 8 });
        let pictures: Vec<Vec<u8>> =
            (0..sampled.states.rows()).step_by(sampled.states.rows().div_ceil(max)).map(result).collect();
        let caption =
            format!("The final state of {} in {}.{}", layer.name, counted(pictures.len(), "chain"), shades.key());
        return Some(Figure::new("samples.png", caption, tiling.png(&pictures)));
    }
    let cue = |row| {
        layer
            .units()
            .map(|unit| cues.value(row, unit, layer.kind).map_or(UNKNOWN, |value| shades.colour(value)))
            .collect()
    };
    let rows = 0..cues.rows().min(tiling.capacity(48) / 2);
    let pictures: Vec<Vec<u8>> = rows.flat_map(|row| [cue(row), result(row * simulated.states_per_row())]).collect();
    let unknown = if pictures.iter().flatten().any(|&colour| colour == UNKNOWN) { " Orange is unknown." } else { "" };
    Some(Figure::new(
        "recall.png",
        format!("Each cue, and to its right where it ended.{}{unknown}", shades.key()),
        tiling.png(&pictures),
    ))
}

fn animation(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Figure> {
    let layer = animated_layer(model.graph())?;
    let tiling = Tiling { size: tiles::size_of(layer)?, group: 1 };
    let animations = &sampled.animations[..sampled.animations.len().min(tiling.capacity(8))];
    let last = animations.iter().filter_map(|animation| animation.frames.last()).flatten();
    let shades = tiles::Shades::new(layer.kind, last.map(|&held| layer.kind.decode(held)));
    let frame = |index: usize| -> Vec<Vec<u8>> {
        let frames = animations.iter().map(|animation| &animation.frames[index.min(animation.frames.len() - 1)]);
        frames.map(|values| values.iter().map(|&held| shades.colour(layer.kind.decode(held))).collect()).collect()
    };
    let mut frames: Vec<_> = (0..animations.iter().map(|animation| animation.frames.len()).max()?).map(frame).collect();
    frames.dedup();
    let (name, caption) = if simulation.stops_at_fixed_point() {
        ("recall.gif", "From the start to rest, a few updates at a time.")
    } else {
        ("annealing.gif", "From the first sweep to the last.")
    };
    Some(Figure::new(name, caption, tiling.gif(frames.into_iter())))
}

fn energy(Simulated { simulation, sampled, .. }: &Simulated) -> Option<Figure> {
    const MAX_CHAINS: usize = 6;
    let chains = &sampled.series.measurements;
    let starts: &[f64] = if simulation.is_stationary() { &[] } else { &sampled.start_energies };
    let sweeps = || sampled.measured_at.iter().map(|moment| moment.sweeps as f64);
    let mut series = Vec::new();
    for (index, chain) in chains.iter().take(MAX_CHAINS).enumerate() {
        let name = if index == 0 && chains.len() > 1 { "single chains" } else { "" };
        let start = starts.get(index).map(|&energy| (0.0, energy));
        let energies = sweeps().zip(chain.iter().map(|state| state.energy));
        series.push(PlotSeries::new(name, Mark::Faint, start.into_iter().chain(energies)));
    }

    let mut means = Vec::new();
    if !starts.is_empty() {
        means.push((0.0, Estimate::of(starts).mean));
    }
    for (index, sweep) in sweeps().enumerate() {
        means.push((sweep, chains.iter().map(|chain| chain[index].energy).sum::<f64>() / chains.len() as f64));
    }
    series.push(PlotSeries::new(&format!("mean of {}", counted(chains.len(), "chain")), Mark::Line, means));

    let temperatures = sampled.measured_at.iter().map(|moment| sampled.schedule.at(moment.time - 1, simulation.sweeps));
    let is_scheduled = sampled.schedule.fixed().is_none() && simulation.dynamics() != Dynamics::Hopfield;
    let right = is_scheduled.then(|| PlotSeries::new("temperature", Mark::Line, sweeps().zip(temperatures)));
    let caption =
        if simulation.is_stationary() { "The energy, after the warm-up." } else { "The energy, sweep by sweep." };
    Some(Figure::new("energy.svg", caption, plot::draw(["sweep", "energy"], &series, right)?))
}

/// Each state's energy and probability, if they are few.
fn exact_distribution(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Vec<(f64, f64)>> {
    const MAX_STATES: f64 = 65_536.0;
    let graph = model.graph();
    let clamp = simulation.cues.clamp.as_ref();
    let temperature =
        sampled.schedule.fixed().filter(|&temperature| temperature > 0.0 && simulation.is_stationary())?;
    let free = graph.kinds().enumerate().filter(|&(unit, _)| clamp.is_none_or(|clamp| clamp.cell(0, unit).is_none()));
    let (units, kinds): (Vec<usize>, Vec<UnitKind>) = free.take(17).unzip();
    let states: f64 = kinds.iter().map(|kind| Some(kind.finite()?.states() as f64)).product::<Option<f64>>()?;
    let is_listable = states <= MAX_STATES
        && kinds.iter().all(|kind| kind.slots() <= 32)
        && clamp.is_none_or(|clamp| clamp.known.rows() == 1);
    let is_quick = graph.formulas.general().map_or(model.pairs().is_some(), |general| general.written.size() < 5000);
    if !is_listable || !is_quick {
        return None;
    }
    let subsystem = Subsystem::new(model, sampled.states.slots(graph, 0), &units);
    let energies = subsystem.energies.iter().map(|energy| energy + subsystem.offset);
    Some(energies.zip(subsystem.boltzmann(temperature)).collect())
}

fn histogram(model: &Model, simulated: &Simulated) -> Option<Figure> {
    const MIN_SAMPLES: usize = 16;
    let is_stationary = simulated.simulation.is_stationary();
    let chains = simulated.sampled.series.measurements.iter();
    let counted = chains.flat_map(|chain| if is_stationary { chain } else { &chain[chain.len() - 1..] });
    let energies = counted.map(|state| state.energy);
    if energies.clone().count() < MIN_SAMPLES {
        return None;
    }
    let exact = exact_distribution(model, simulated);
    let likely = exact.iter().flatten().filter(|(_, probability)| *probability > 1e-4).map(|(energy, _)| *energy);
    let bins = Bins::covering(energies.clone().chain(likely))?;
    let mut series = vec![PlotSeries::new(
        if exact.is_some() { "sampled" } else { "" },
        Mark::Bars(bins.width),
        bins.fractions(energies.map(|energy| (energy, 1.0))),
    )];
    let caption = match (&exact, is_stationary) {
        (Some(_), _) => "The energies that were sampled, against the exact Boltzmann distribution.",
        (None, true) => "The energies that were sampled.",
        (None, false) => "Where the chains ended.",
    };
    if let Some(exact) = exact {
        let fractions = bins.fractions(exact.into_iter()).into_iter().filter(|(_, fraction)| *fraction > 0.0);
        series.push(PlotSeries::new("exact", Mark::Dots, fractions));
    }
    let titles =
        if is_stationary { ["energy", "share of the samples"] } else { ["final energy", "share of the chains"] };
    Some(Figure::new("histogram.svg", caption, plot::draw(titles, &series, None)?))
}

fn overlap(Simulated { simulation, sampled, .. }: &Simulated) -> Option<Figure> {
    let pairs = sampled.series.overlaps.iter();
    let overlaps = pairs.flat_map(|pair| if simulation.is_stationary() { pair } else { &pair[pair.len() - 1..] });
    let svg = plot::histogram(["overlap q", "share of the samples"], overlaps.copied())?;
    Some(Figure::new("overlap.svg", "P(q), the distribution of the overlap between two chains.", svg))
}

fn swaps(Simulated { sampled, .. }: &Simulated) -> Option<Figure> {
    let rates = sampled
        .temperatures
        .windows(2)
        .zip(&sampled.swap_rates)
        .map(|(pair, &rate)| ((pair[0] * pair[1]).sqrt(), rate));
    let svg = plot::draw(["temperature", "share of swaps made"], &[PlotSeries::new("", Mark::Measured, rates)], None)?;
    Some(Figure::new("swaps.svg", "The swap rate between each two replicas.", svg))
}

/// A histogram or, for a measure with `for`, a curve of its means.
fn measure(Simulated { simulation, sampled, .. }: &Simulated, results: MeasureResults<Observable>) -> Option<Figure> {
    let MeasureResults { measure, first, items } = results;
    let name = &measure.name;
    let file = format!("measures/{name}.svg");
    if measure.is_list {
        let points =
            items.iter().zip(0..).map(|(item, index)| [index.into(), item.estimate.mean, item.estimate.stderr]);
        let svg = plot::draw(["item", name], &[PlotSeries::with_errors("", Mark::Measured, points)], None)?;
        return Some(Figure::new(file, format!("The mean of each item of {name}, with its standard error."), svg));
    }
    let skipped = if simulation.is_stationary() { 0 } else { sampled.measured_at.len() - 1 };
    let width = sampled.statistics.measures.len();
    let measurements = sampled.series.measured.iter().flat_map(|chain| chain.chunks(width).skip(skipped));
    let values = measurements.map(|values| values[first]).filter(|value| value.is_finite());
    let svg = plot::histogram([name, "share"], values)?;
    let states = if simulation.is_stationary() { "the states that were sampled" } else { "the final states" };
    Some(Figure::new(file, format!("The values of {name} in {states}."), svg))
}
