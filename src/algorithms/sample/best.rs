//! The measured state of lowest energy.

use ebmc_core::bits::ones;
use ebmc_core::model::Ties;
use ebmc_engine::{Archive, Measurement};

use super::States;

/// A tie goes to the earlier sweep, and then the earlier chain, however the chains are grouped.
pub struct Best {
    pub energy: f64,
    sweep: usize,
    /// A single row.
    pub state: States,
    /// The lowest energy of each chain.
    lowest: Vec<f64>,
    pub(super) ties: Ties,
}

impl Best {
    pub(super) fn empty(units: usize, chains: usize) -> Self {
        Self {
            energy: f64::INFINITY,
            sweep: 0,
            state: States::empty(units),
            lowest: vec![f64::INFINITY; chains],
            ties: Ties::default(),
        }
    }

    pub(super) fn update(
        &mut self,
        sweep: usize,
        measured: &[Measurement],
        lanes: u64,
        state: impl Fn(usize) -> States,
    ) {
        let mut best_lane = None;
        for lane in ones(lanes) {
            self.lowest[lane] = self.lowest[lane].min(measured[lane].energy);
            if measured[lane].energy < self.energy || best_lane.is_none() && self.state.rows() == 0 {
                self.energy = measured[lane].energy;
                self.sweep = sweep;
                best_lane = Some(lane);
            }
        }
        if let Some(lane) = best_lane {
            self.state = state(lane);
        }
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.energy);
        archive.count(&mut self.sweep);
        self.state.archive(archive);
        archive.list(&mut self.lowest);
    }

    pub(super) fn merge(&mut self, later: Self) {
        if self.lowest.is_empty() || (later.energy, later.sweep) < (self.energy, self.sweep) {
            self.energy = later.energy;
            self.sweep = later.sweep;
            self.state = later.state;
        }
        self.lowest.extend(later.lowest);
    }

    /// How many chains reached this energy.
    pub fn chains(&self) -> usize {
        self.lowest.iter().filter(|&&lowest| self.ties.reaches(lowest, self.energy)).count()
    }

    pub(super) fn add_constant(&mut self, constant: f64) {
        self.energy += constant;
        self.lowest.iter_mut().for_each(|lowest| *lowest += constant);
    }
}
