//! `--watch`: runs a command again whenever a file that it has read is saved.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::arguments::Command;
use super::console::Console;
use super::signals::{self, INTERRUPTED_STATUS};
use crate::formats::Stamps;

/// Polling also sees an editor that saves by renaming, and a file on a network drive.
const POLLING_INTERVAL: Duration = Duration::from_millis(100);

/// `run` records each file that it reads. Returns the exit status, after Ctrl-C.
pub fn repeat(command: &Command, run: impl Fn(&Arc<Stamps>)) -> u8 {
    signals::catch_interrupts();
    let console = Console { is_quiet: false };
    // A run may replace a file that it has read, such as the states that it starts from.
    let absolute = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    let is_output = |path: &Path| {
        path != command.input().spec && command.out().is_some_and(|out| absolute(path).starts_with(absolute(out)))
    };
    loop {
        let (stamps, is_running) = (Arc::new(Stamps::default()), AtomicBool::new(true));
        command.input().params.iter().for_each(|path| stamps.record(path));
        thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                while is_running.load(Ordering::Relaxed) {
                    signals::set_outdated(!stamps.changed().iter().all(|path| is_output(path)));
                    thread::park_timeout(POLLING_INTERVAL);
                }
            });
            run(&stamps);
            is_running.store(false, Ordering::Relaxed);
            watcher.thread().unpark();
        });
        signals::set_outdated(false);
        stamps.renew(is_output);
        if stamps.changed().is_empty() && !signals::is_interrupted() {
            console.eprint("\nwatching for changes; Ctrl-C stops\n");
        }
        let Some(changed) = wait_for_change(&stamps) else { return INTERRUPTED_STATUS };
        console.eprint(&format!("\n{changed} has changed; running again\n\n"));
    }
}

/// Names a file that has changed, once none is still being written. `None` after Ctrl-C.
fn wait_for_change(stamps: &Stamps) -> Option<String> {
    let mut first = None;
    while !signals::is_interrupted() {
        match stamps.changed().into_iter().next() {
            Some(path) => first = first.or(Some(path.display().to_string())),
            None if first.is_some() => return first,
            None => {}
        }
        stamps.renew(|_| first.is_some());
        thread::sleep(POLLING_INTERVAL);
    }
    None
}
