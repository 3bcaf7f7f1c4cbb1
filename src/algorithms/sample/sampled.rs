//! The result of a `simulate` step.

use ebmc_core::bits::BitRows;
use ebmc_core::graph::Schedule;
use ebmc_core::statistics::Estimate;
use ebmc_engine::Archive;

use super::best::Best;
use super::series::Series;
use super::{Convergence, States, Statistics};

pub struct Sampled {
    /// Under tempering, the temperature whose results these are.
    pub schedule: Schedule,
    /// Under tempering: the ladder, and the fraction of the swaps between each two neighbours that were accepted.
    pub temperatures: Vec<f64>,
    pub swap_rates: Vec<f64>,
    /// How often a replica went from the first temperature to the last, and back.
    pub round_trips: u64,
    /// The most sweeps that any chain ran.
    pub sweeps: usize,
    pub stop: Option<Stop>,
    /// The final state of each chain.
    pub states: States,
    /// The kept states of the first chain, then of the second, and so on.
    pub samples: States,
    pub best: Best,
    /// The last measurement of each chain is of its final state.
    pub series: Series,
    /// Under tempering, those at each other temperature, until their statistics are found.
    pub(super) hotter: Vec<Series>,
    /// It is empty if the step stopped before they were measured.
    pub hotter_statistics: Vec<Statistics>,
    /// For each temperature, those of each watched chain, until they have been compared.
    pub(super) snapshots: Vec<Vec<BitRows>>,
    pub measured_at: Vec<SweepCount>,
    /// Each chain's energy before its first sweep, for the pictures of a run that is not stationary.
    pub start_energies: Vec<f64>,
    pub animations: Vec<Animation>,
    pub statistics: Statistics,
    pub means: Option<Means>,
    /// How each chain ended, under dynamics that stop at a fixed point.
    pub convergence: Vec<Convergence>,
    /// Under mean field, each chain's E - T S, which is an upper bound on -T ln Z.
    pub free_energies: Vec<f64>,
    pub trace: Option<Trace>,
    pub warnings: Vec<Warning>,
}

impl Sampled {
    /// The result of no chains, into which those of each group are merged.
    pub(super) fn empty(units: usize, schedule: Schedule, temperatures: Vec<f64>) -> Self {
        Self {
            schedule,
            temperatures,
            swap_rates: Vec::new(),
            round_trips: 0,
            sweeps: 0,
            stop: None,
            states: States::empty(units),
            samples: States::empty(units),
            best: Best::empty(units, 0),
            series: Series::default(),
            hotter: Vec::new(),
            hotter_statistics: Vec::new(),
            snapshots: Vec::new(),
            measured_at: Vec::new(),
            start_energies: Vec::new(),
            animations: Vec::new(),
            statistics: Statistics::default(),
            means: None,
            convergence: Vec::new(),
            free_energies: Vec::new(),
            trace: None,
            warnings: Vec::new(),
        }
    }

    /// Adds it to every energy.
    pub(super) fn add_constant(&mut self, constant: f64) {
        self.best.add_constant(constant);
        let mut energies: Vec<&mut f64> = self.start_energies.iter_mut().chain(&mut self.free_energies).collect();
        energies.extend(self.series.measurements.iter_mut().flatten().map(|measurement| &mut measurement.energy));
        for statistics in self.hotter_statistics.iter_mut().chain([&mut self.statistics]) {
            energies.push(&mut statistics.energy.mean);
            energies.extend(statistics.intervals[0].iter_mut().flatten());
        }
        if let Some(trace) = &mut self.trace {
            energies.push(&mut trace.start_energy);
            energies.extend(trace.updates.iter_mut().map(|update| &mut update.energy));
        }
        for warning in &mut self.warnings {
            if let Warning::StartErased(energy) | Warning::MissedTarget(energy) = warning {
                energies.push(energy);
            }
        }
        energies.into_iter().for_each(|energy| *energy += constant);
    }

    /// The mean and the lowest of the chains' free energies, under mean field.
    pub fn free_energy(&self) -> Option<[f64; 2]> {
        let lowest = self.free_energies.iter().copied().reduce(f64::min)?;
        Some([Estimate::of(&self.free_energies).mean, lowest])
    }

    pub fn heat_capacity_and_susceptibility(&self) -> [Estimate; 2] {
        self.statistics.heat_capacity_and_susceptibility(self.schedule.at(0, 1), self.states.on.width())
    }

    /// Each temperature of the ladder that has statistics.
    pub fn by_temperature(&self) -> impl Iterator<Item = (f64, &Statistics)> {
        let hotter = self.temperatures.iter().copied().zip(&self.hotter_statistics);
        hotter.chain(self.temperatures.last().map(|&last| (last, &self.statistics)))
    }
}

/// Why a step ran fewer sweeps than it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Target,
    Seconds,
}

/// How far a run has come.
#[derive(Clone, Copy, Default)]
pub struct SweepCount {
    /// The sweeps that have been run.
    pub sweeps: usize,
    /// The position in the schedule. It is ahead of `sweeps` if `seconds` made the run skip some.
    pub time: usize,
}

impl SweepCount {
    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.count(&mut self.sweeps);
        archive.count(&mut self.time);
    }
}

/// For each row of the cues, the mean of each slot and of each edge's product.
#[derive(PartialEq, Default)]
pub struct Means {
    /// rows x slots
    pub slots: Vec<f64>,
    /// The two slots of each edge, if `correlations` was asked for.
    pub edges: Vec<[u32; 2]>,
    /// rows x edges
    pub products: Vec<f64>,
    /// Those of angles, until every group has added its own.
    pub(super) sines: Vec<f64>,
}

/// One chain's frames, each with a value for every unit of the animated layer.
pub struct Animation {
    pub frames: Vec<Vec<f32>>,
}

#[derive(Clone, Debug, Default)]
pub struct Update {
    /// Numbered from 1.
    pub sweep: usize,
    pub unit: usize,
    /// For a categorical unit, the field of its new class.
    pub field: f64,
    /// For a categorical unit, the field of each class.
    pub class_fields: Vec<f64>,
    pub old_value: f64,
    pub value: f64,
    /// Relative to the state from which the unit was updated.
    pub delta_energy: f64,
    /// After this update or, in a synchronous pass, after the whole pass.
    pub energy: f64,
}

/// Every update of the first chain.
pub struct Trace {
    /// A value for each unit.
    pub start: Vec<f64>,
    pub start_energy: f64,
    pub updates: Vec<Update>,
}

/// What the user should know before trusting the result.
#[derive(Clone, Copy, Debug)]
pub enum Warning {
    /// The model has edges, and every weight and bias is zero.
    Flat,
    /// This many chains had not reached a fixed point or a cycle.
    Unsettled(usize),
    /// Metropolis accepts nearly every flip, so a sweep only inverts the state.
    Oscillating,
    /// The chains disagree, with this R-hat.
    Unmixed(f64),
    /// The means were still moving after the warm-up.
    Drifting,
    /// A schedule left the chains at a higher mean energy than this, at which `start` put them.
    StartErased(f64),
    /// Few swaps were made between this temperature of the ladder and the next.
    RareSwaps(usize),
    NoRoundTrips,
    MissedTarget(f64),
    /// It stopped with only this many samples from each chain.
    FewSamples(usize),
    /// The states of `draw` are worth only about this many independent ones.
    FewIndependent(usize),
    /// The measure with this index is infinite or NaN in some state.
    MeasureNotFinite(usize),
    /// The trace stopped at this many updates.
    TraceCut(usize),
}
