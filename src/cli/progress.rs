//! The progress bar, and Ctrl-C.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::observer::{Interrupted, Observer};

pub const INTERRUPTED_STATUS: u8 = 130;

/// A task that is over sooner shows no bar.
const DELAY: Duration = Duration::from_millis(400);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The first Ctrl-C or SIGTERM stops the run at its next report of progress, where learning saves a checkpoint. A second
/// stops it at once.
pub fn catch_interrupts() {
    // Without the handler, Ctrl-C still ends the process.
    let _ = ctrlc::set_handler(|| {
        if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED_STATUS.into());
        }
    });
}

pub struct Progress {
    is_shown: bool,
    /// What stands before each task's name.
    prefix: String,
    bar: Mutex<Option<ProgressBar>>,
}

impl Progress {
    pub fn new(is_shown: bool, label: Option<String>) -> Self {
        Self { is_shown, prefix: label.map(|label| label + ": ").unwrap_or_default(), bar: Mutex::new(None) }
    }

    fn with_bar(&self, act: impl FnOnce(&mut Option<ProgressBar>)) {
        if self.is_shown {
            act(&mut self.bar.lock().unwrap_or_else(|poisoned| poisoned.into_inner()));
        }
    }
}

impl Observer for Progress {
    fn begin(&self, task: &str, work: u64) {
        self.with_bar(|bar| {
            let style = ProgressStyle::with_template("{prefix}{msg} {wide_bar} {percent:>3}%, {eta} left")
                .expect("a valid template");
            let hidden = ProgressBar::with_draw_target(Some(work), ProgressDrawTarget::hidden());
            *bar = Some(hidden.with_style(style).with_prefix(self.prefix.clone()).with_message(task.to_owned()));
        });
    }

    fn describe(&self, task: &str) {
        self.with_bar(|bar| bar.iter().for_each(|bar| bar.set_message(task.to_owned())));
    }

    fn advance(&self, work: u64) -> Result<(), Interrupted> {
        self.with_bar(|bar| {
            let Some(bar) = bar else { return };
            if bar.is_hidden() && bar.elapsed() > DELAY {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc(work);
        });
        if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }

    fn end(&self) {
        self.with_bar(|bar| bar.take().iter().for_each(ProgressBar::finish_and_clear));
    }
}
