//! Runs a `simulate` step. An engine holds the chains, a *transition* moves them, and *recorders* watch them.
//!
//! Groups of chains run in parallel, and their results are merged in the order of the chains.

mod best;
mod checkpoint;
mod connecting;
mod convergence;
mod detached;
mod driver;
mod ensemble;
mod group;
mod group_state;
mod job;
mod modes;
mod observables;
mod overlap;
mod permutation;
mod recall;
mod recorders;
mod sampled;
mod series;
mod start;
mod states;
mod statistics;
mod transitions;
mod tuning;
mod unit_means;
mod warnings;
mod watch;
mod word;

pub use checkpoint::ChainStore;
pub use connecting::Excursions;
pub(crate) use connecting::{ConditionalExcursions, ConnectingMoves, Lane};
pub use convergence::{Attractor, Convergence};
pub(crate) use detached::{DetachedChains, SlotBlocks, detached_chains};
pub use driver::{Context, simulate, simulate_from};
pub(crate) use ensemble::{Draws, Ensemble, Origin};
pub use observables::Observable;
pub use overlap::Overlap;
pub(crate) use permutation::shuffled_rest;
pub use recall::{Recall, RecallOutcome, recall};
pub use recorders::{MAX_TRACE_UPDATES, animated_layer};
pub use sampled::{Sampled, Stop, Trace, Update, Warning};
pub(crate) use start::FeasibleStarts;
pub use start::start;
pub use states::States;
pub use statistics::{GOOD_RHAT, MAX_RHAT, MIN_EFFECTIVE_SIZE, Statistics};
pub(crate) use tuning::equal_swap_positions;
pub use tuning::tune;
pub use word::Word;
