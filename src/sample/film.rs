//! How the first two-dimensional layer of a few chains changed, frame by frame.

use std::ops::Range;

use super::word::Word;
use crate::engine::{Manner, Pass};
use crate::graph::{Graph, Layer, Simulation, unit_value};

const MOST_CHAINS: usize = 8;
const MOST_UNITS: usize = 512 * 512;
const FRAMES: usize = 48;

/// Dynamics that come to rest take a sweep or two, so each pass is shown in this many parts.
const PARTS: usize = 8;

/// One chain's frames, each with a value for every unit of the layer.
pub struct Reel {
    pub chain: usize,
    pub frames: Vec<Vec<f32>>,
}

pub fn filmed_layer(graph: &Graph) -> Option<&Layer> {
    graph.layers.iter().find(|layer| layer.shape.len() == 2 && layer.size() <= MOST_UNITS)
}

pub struct Camera<'c> {
    layer: &'c Layer,
    first_chain: usize,
    pub reels: Vec<Reel>,
}

impl<'c> Camera<'c> {
    /// It follows the first chain of each of the first rows of the cues, if those are among `chains`.
    pub fn new(graph: &'c Graph, simulation: &Simulation, chains: Range<usize>, start: &[impl Word]) -> Option<Self> {
        let layer = filmed_layer(graph).filter(|_| !simulation.is_stationary())?;
        let followed =
            (0..MOST_CHAINS).map(|row| row * simulation.chains_per_row).filter(|chain| chains.contains(chain));
        let reels = followed.map(|chain| Reel { chain, frames: vec![frame(layer, start, chain - chains.start)] });
        Some(Self { layer, first_chain: chains.start, reels: reels.collect() })
            .filter(|camera| !camera.reels.is_empty())
    }

    /// Whether a frame is due after `time` of the schedule's sweeps.
    pub fn is_due(&self, simulation: &Simulation, time: usize, lanes: u64) -> bool {
        let mut moving = self.reels.iter().filter(|reel| lanes >> (reel.chain - self.first_chain) & 1 == 1);
        let Some(taken) = moving.next().map(|reel| reel.frames.len()) else { return false };
        if simulation.comes_to_rest() {
            taken <= FRAMES
        } else {
            time as f64 * FRAMES as f64 >= taken as f64 * simulation.sweeps as f64
        }
    }

    /// With a pass, its updates are shown a few at a time, in its order.
    pub fn shoot(&mut self, states: &[impl Word], pass: Option<&Pass>, lanes: u64) {
        let pass = pass.filter(|pass| pass.manner != Manner::Together);
        let units = pass.iter().flat_map(|pass| pass.units.iter()).map(|&unit| unit as usize);
        let order: Vec<usize> =
            units.filter(|unit| self.layer.units().contains(unit)).map(|unit| unit - self.layer.start).collect();
        for Reel { chain, frames } in
            self.reels.iter_mut().filter(|reel| lanes >> (reel.chain - self.first_chain) & 1 == 1)
        {
            let after = frame(self.layer, states, *chain - self.first_chain);
            for part in order.chunks(order.len().div_ceil(PARTS).max(1)).rev().skip(1).rev() {
                let mut between = frames[frames.len() - 1].clone();
                part.iter().for_each(|&unit| between[unit] = after[unit]);
                frames.push(between);
            }
            frames.push(after);
        }
    }
}

fn frame(layer: &Layer, states: &[impl Word], lane: usize) -> Vec<f32> {
    let values: Vec<f64> = states[layer.slots()].iter().map(|word| word.value(layer.kind, lane)).collect();
    values.chunks(layer.kind.slots()).map(|slots| unit_value(slots) as f32).collect()
}
