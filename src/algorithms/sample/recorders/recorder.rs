//! When a group calls its recorders.

use ebmc_engine::{Archive, Pass};

use crate::sample::Sampled;
use crate::sample::group_state::GroupState;

pub trait Recorder<W>: Send {
    fn at_start(&mut self, _current: &mut GroupState<W>) {}

    fn after_pass(&mut self, _current: &mut GroupState<W>, _pass: &Pass) {}

    fn after_sweep(&mut self, _current: &mut GroupState<W>) {}

    /// After the last sweep, which may come early.
    fn at_end(&mut self, _current: &mut GroupState<W>) {}

    /// Saves or restores all that it holds before `at_end`.
    fn archive(&mut self, archive: &mut Archive);

    /// The same for what format 1 lacks. It follows all the rest, and is left as it is if the bytes end before it.
    fn archive_appendix(&mut self, _archive: &mut Archive) {}

    /// Called for each group in turn, in the order of the chains.
    fn merge_into(self: Box<Self>, all: &mut Sampled);
}
