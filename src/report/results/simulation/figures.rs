//! The figures of a `simulate` step.

use ebmc_algorithms::sample::animated_layer;
use ebmc_algorithms::verify::Subsystem;
use ebmc_core::graph::{Dynamics, Layer, Role, UnitKind};
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::counted;

use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Bins, Mark, Series};
use crate::report::figures::tiles::{self, Tiling, UNKNOWN};
use crate::run::Simulated;

pub fn figures(model: &Model, simulated: &Simulated) -> Vec<Figure> {
    [states, animation, energy, histogram, overlap, swaps]
        .iter()
        .filter_map(|figure| figure(model, simulated))
        .collect()
}

/// Cue beside result where the layer has cues, and otherwise the final states.
fn states(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Figure> {
    let (graph, cues) = (model.graph(), &simulation.cues);
    let drawable = graph
        .layers
        .iter()
        .enumerate()
        .filter(|(_, layer)| layer.role != Role::Input && tiles::size_of(layer).is_some());
    let (id, layer) = drawable.min_by_key(|(_, layer)| (layer.shape.len() != 2, layer.role == Role::Hidden))?;
    let is_cued = cues.given().any(|given| given.layers.contains(&id));
    let tiling = Tiling { size: tiles::size_of(layer)?, group: 1 + usize::from(is_cued) };
    let result =
        |chain| layer.units().map(|unit| tiles::colour(layer.kind, sampled.states.value(graph, chain, unit))).collect();
    if !is_cued {
        layer.shape.get(1)?;
        let max = tiling.capacity(if simulation.is_stationary() { 32 } else { 8 });
        let pictures: Vec<Vec<u8>> =
            (0..simulation.chains()).step_by(simulation.chains().div_ceil(max)).map(result).collect();
        let caption =
            format!("The final state of {} in {}.{}", layer.name, counted(pictures.len(), "chain"), key(layer));
        return Some(Figure::new("samples.png", caption, tiling.png(&pictures)));
    }
    let cue = |row| {
        layer
            .units()
            .map(|unit| cues.value(row, unit, layer.kind).map_or(UNKNOWN, |value| tiles::colour(layer.kind, value)))
            .collect()
    };
    let rows = 0..cues.rows().min(tiling.capacity(48) / 2);
    let pictures: Vec<Vec<u8>> = rows.flat_map(|row| [cue(row), result(row * simulation.chains_per_row)]).collect();
    let unknown = if pictures.iter().flatten().any(|&colour| colour == UNKNOWN) { " Orange is unknown." } else { "" };
    Some(Figure::new(
        "recall.png",
        format!("Each cue, and to its right where it ended.{}{unknown}", key(layer)),
        tiling.png(&pictures),
    ))
}

fn key(layer: &Layer) -> &'static str {
    match layer.kind {
        UnitKind::Categorical(_) => " Each class has a colour.",
        UnitKind::Gaussian => " Black is -2, and white is 2.",
        UnitKind::Permutation(_) => " Black is 0, and white is the last number.",
        _ => " White is on.",
    }
}

fn animation(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Figure> {
    let layer = animated_layer(model.graph())?;
    let tiling = Tiling { size: tiles::size_of(layer)?, group: 1 };
    let animations = &sampled.animations[..sampled.animations.len().min(tiling.capacity(8))];
    let frame = |index: usize| -> Vec<Vec<u8>> {
        let frames = animations.iter().map(|animation| &animation.frames[index.min(animation.frames.len() - 1)]);
        frames.map(|values| values.iter().map(|&value| tiles::colour(layer.kind, value)).collect()).collect()
    };
    let mut frames: Vec<_> = (0..animations.iter().map(|animation| animation.frames.len()).max()?).map(frame).collect();
    frames.dedup();
    let (name, caption) = match simulation.stops_at_fixed_point() {
        true => ("recall.gif", "From the start to rest, a few updates at a time."),
        false => ("annealing.gif", "From the first sweep to the last."),
    };
    Some(Figure::new(name, caption, tiling.gif(frames.into_iter())))
}

fn energy(_: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Figure> {
    const MAX_CHAINS: usize = 6;
    let (chains, measured_at) = (&sampled.series.measurements, &sampled.measured_at);
    let start = |chain: usize| {
        sampled.start_energies.get(chain).filter(|_| !simulation.is_stationary()).map(|&energy| (0.0, energy))
    };
    let trajectory = |chain: usize| {
        start(chain)
            .into_iter()
            .chain(measured_at.iter().zip(&chains[chain]).map(|(moment, state)| (moment.sweeps as f64, state.energy)))
    };
    let name = |chain| if chain == 0 && chains.len() > 1 { "single chains" } else { "" };
    let mut series: Vec<Series> = (0..chains.len().min(MAX_CHAINS))
        .map(|chain| Series::new(name(chain), Mark::Faint, trajectory(chain)))
        .collect();
    let mean = |index: usize| chains.iter().map(|chain| chain[index].energy).sum::<f64>() / chains.len() as f64;
    let means = measured_at.iter().enumerate().map(|(index, moment)| (moment.sweeps as f64, mean(index)));
    let first = start(0).map(|_| (0.0, Estimate::of(&sampled.start_energies).mean));
    series.push(Series::new(
        &format!("mean of {}", counted(chains.len(), "chain")),
        Mark::Line,
        first.into_iter().chain(means),
    ));
    let temperatures = measured_at
        .iter()
        .map(|moment| (moment.sweeps as f64, sampled.schedule.at(moment.time - 1, simulation.sweeps)));
    let is_scheduled = sampled.schedule.fixed().is_none() && simulation.dynamics() != Dynamics::Hopfield;
    let svg = plot::draw(
        ["sweep", "energy"],
        &series,
        is_scheduled.then(|| Series::new("temperature", Mark::Line, temperatures)),
    )?;
    Some(Figure::new(
        "energy.svg",
        if simulation.is_stationary() { "The energy, after the warm-up." } else { "The energy, sweep by sweep." },
        svg,
    ))
}

/// Each state's energy and probability, if they are few.
fn exact_distribution(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Vec<(f64, f64)>> {
    const MAX_STATES: f64 = 65_536.0;
    let (graph, clamp) = (model.graph(), simulation.cues.clamp.as_ref());
    let temperature =
        sampled.schedule.fixed().filter(|&temperature| temperature > 0.0 && simulation.is_stationary())?;
    let free = graph.kinds().enumerate().filter(|&(unit, _)| clamp.is_none_or(|clamp| clamp.cell(0, unit).is_none()));
    let (units, kinds): (Vec<usize>, Vec<UnitKind>) = free.take(17).unzip();
    let is_listable = kinds.iter().map(|kind| kind.states() as f64).product::<f64>() <= MAX_STATES
        && kinds.iter().all(|&kind| kind != UnitKind::Gaussian && kind.slots() <= 32)
        && clamp.is_none_or(|clamp| clamp.known.rows() == 1);
    let is_quick = graph.formulas.general().map_or(model.pairs().is_some(), |general| general.written.size() < 5000);
    let subsystem = (is_listable && is_quick).then(|| Subsystem::new(model, sampled.states.slots(graph, 0), &units))?;
    Some(
        subsystem
            .energies
            .iter()
            .map(|energy| energy + subsystem.offset)
            .zip(subsystem.boltzmann(temperature))
            .collect(),
    )
}

fn histogram(model: &Model, simulated: &Simulated) -> Option<Figure> {
    let (is_stationary, chains) = (simulated.simulation.is_stationary(), &simulated.sampled.series.measurements);
    let counted = chains.iter().flat_map(|chain| if is_stationary { chain } else { &chain[chain.len() - 1..] });
    let (energies, exact) = (counted.map(|state| state.energy), exact_distribution(model, simulated));
    energies.clone().nth(15)?;
    let likely = exact.iter().flatten().filter(|(_, probability)| *probability > 1e-4).map(|(energy, _)| *energy);
    let bins = Bins::covering(energies.clone().chain(likely))?;
    let mut series = vec![Series::new(
        if exact.is_some() { "sampled" } else { "" },
        Mark::Bars(bins.width),
        bins.fractions(energies.map(|energy| (energy, 1.0))),
    )];
    let caption = match (&exact, is_stationary) {
        (Some(_), _) => "The energies that were sampled, against the exact Boltzmann distribution.",
        (None, true) => "The energies that were sampled.",
        (None, false) => "Where the chains ended.",
    };
    series.extend(exact.map(|exact| {
        Series::new(
            "exact",
            Mark::Dots,
            bins.fractions(exact.into_iter()).into_iter().filter(|(_, fraction)| *fraction > 0.0),
        )
    }));
    let titles =
        if is_stationary { ["energy", "share of the samples"] } else { ["final energy", "share of the chains"] };
    Some(Figure::new("histogram.svg", caption, plot::draw(titles, &series, None)?))
}

fn overlap(_: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Figure> {
    let pairs = sampled.series.overlaps.iter();
    let overlaps = pairs.flat_map(|pair| if simulation.is_stationary() { pair } else { &pair[pair.len() - 1..] });
    let svg = plot::histogram(["overlap q", "share of the samples"], overlaps.copied())?;
    Some(Figure::new("overlap.svg", "P(q), the distribution of the overlap between two chains.", svg))
}

fn swaps(_: &Model, Simulated { sampled, .. }: &Simulated) -> Option<Figure> {
    let rates = sampled
        .temperatures
        .windows(2)
        .zip(&sampled.swap_rates)
        .map(|(pair, &rate)| ((pair[0] * pair[1]).sqrt(), rate));
    let svg = plot::draw(["temperature", "share of swaps made"], &[Series::new("", Mark::Measured, rates)], None)?;
    Some(Figure::new("swaps.svg", "The swap rate between each two replicas.", svg))
}
