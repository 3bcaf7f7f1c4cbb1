//! The progress bar.

use std::sync::Mutex;
use std::time::Duration;

use ebmc_core::observer::{Interrupted, Observer};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::signals::{is_interrupted, is_outdated};

/// A task that is over sooner shows no bar.
const DELAY: Duration = Duration::from_millis(400);

pub struct Progress {
    is_shown: bool,
    /// What stands before each task's name.
    prefix: String,
    bar: Mutex<Option<ProgressBar>>,
}

impl Progress {
    pub fn new(is_shown: bool, label: Option<&str>) -> Self {
        Self { is_shown, prefix: label.map(|label| format!("{label}: ")).unwrap_or_default(), bar: Mutex::new(None) }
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
        if is_interrupted() || is_outdated() { Err(Interrupted) } else { Ok(()) }
    }

    fn end(&self) {
        self.with_bar(|bar| bar.take().iter().for_each(ProgressBar::finish_and_clear));
    }
}
