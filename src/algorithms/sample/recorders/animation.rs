//! An animation of the first two-dimensional layer, for the first chain of each of the first few cues.

use std::ops::Range;

use ebmc_core::graph::{Graph, Layer, unit_value};
use ebmc_engine::{Archive, Pass, Start, UpdateMode};

use super::Recorder;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::sampled::Animation;
use crate::sample::word::Word;

const MAX_CHAINS: usize = 8;
const MAX_UNITS: usize = 512 * 512;
const FRAMES: usize = 48;
/// A fixed point is reached in a sweep or two, so each pass on the way is shown in this many frames.
const FRAMES_PER_PASS: usize = 8;

pub fn animated_layer(graph: &Graph) -> Option<&Layer> {
    graph.layers.iter().find(|layer| layer.shape.len() == 2 && layer.size() <= MAX_UNITS)
}

pub struct AnimationRecorder<'j> {
    layer: &'j Layer,
    /// Each with the lane of its chain.
    animations: Vec<(usize, Animation)>,
}

impl<'j> AnimationRecorder<'j> {
    pub fn new(job: &'j SimulationJob, chains: Range<usize>, start: &Start<impl Word>) -> Option<Self> {
        if !job.plan.pictures || job.simulation.is_stationary() {
            return None;
        }
        let layer = animated_layer(job.graph)?;
        let animated =
            (0..MAX_CHAINS).map(|row| row * job.simulation.chains_per_row).filter(|chain| chains.contains(chain));
        let animation = |lane| (lane, Animation { frames: vec![frame(layer, &start.states, lane)] });
        Some(Self { layer, animations: animated.map(|chain| animation(chain - chains.start)).collect() })
    }
}

impl<W: Word> Recorder<W> for AnimationRecorder<'_> {
    fn after_pass(&mut self, current: &mut GroupState<W>, pass: &Pass) {
        let simulation = current.job.simulation;
        let running = current.running;
        let mut animations = self.animations.iter_mut().filter(|(lane, _)| running >> *lane & 1 == 1).peekable();
        let Some(taken) = animations.peek().map(|(_, animation)| animation.frames.len()) else { return };
        let is_due = if simulation.stops_at_fixed_point() {
            taken <= FRAMES
        } else {
            (current.now.time + 1) as f64 * FRAMES as f64 >= taken as f64 * simulation.sweeps as f64
        };
        if !is_due {
            return;
        }
        let is_split = simulation.stops_at_fixed_point() && pass.mode != UpdateMode::Synchronous;
        let units =
            pass.units.iter().map(|&unit| unit as usize).filter(|unit| is_split && self.layer.units().contains(unit));
        let order: Vec<usize> = units.map(|unit| unit - self.layer.start).collect();
        for (lane, Animation { frames }) in animations {
            let after = frame(self.layer, current.states(), *lane);
            for part in order.chunks(order.len().div_ceil(FRAMES_PER_PASS).max(1)).rev().skip(1).rev() {
                let mut between = frames[frames.len() - 1].clone();
                for &unit in part {
                    between[unit] = after[unit];
                }
                frames.push(between);
            }
            frames.push(after);
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        for (_, animation) in &mut self.animations {
            archive.lists(&mut animation.frames);
        }
    }

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.animations.extend(self.animations.into_iter().map(|(_, animation)| animation));
    }
}

fn frame(layer: &Layer, states: &[impl Word], lane: usize) -> Vec<f32> {
    let values: Vec<f64> = states[layer.slots()].iter().map(|word| word.value(layer.kind, lane)).collect();
    values.chunks(layer.kind.slots()).map(|slots| layer.kind.encode(unit_value(slots))).collect()
}
