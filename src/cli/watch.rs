//! `--watch`: runs a command again whenever a file that it has read is saved.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use ebmc_language::formats::Stamps;

use super::arguments::Command;
use super::console::Console;
use super::signals;
use super::status::INTERRUPTED;

/// Polling also sees an editor that saves by renaming, and a file on a network drive.
const POLLING_INTERVAL: Duration = Duration::from_millis(100);

/// Returns the exit status, after Ctrl-C.
///
/// `run` records each file that it reads or writes, and returns whether it succeeded. It is told to discard an unfinished
/// run only if that is one which it began itself.
pub fn repeat(command: &Command, run: impl Fn(&Arc<Stamps>, bool) -> bool) -> u8 {
    signals::catch_interrupts();
    let console = Console { is_quiet: false };
    let mut has_left_a_run = false;
    loop {
        let stamps = Arc::new(Stamps::default());
        let is_running = AtomicBool::new(true);
        command.input().params.iter().for_each(|path| stamps.record(path));
        thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                while is_running.load(Ordering::Relaxed) {
                    signals::set_outdated(stamps.first_changed().is_some());
                    thread::park_timeout(POLLING_INTERVAL);
                }
            });
            let has_succeeded = run(&stamps, has_left_a_run && !command.is_resuming());
            if stamps.has_written() {
                has_left_a_run = !has_succeeded;
            }
            is_running.store(false, Ordering::Relaxed);
            watcher.thread().unpark();
        });
        signals::set_outdated(false);
        if stamps.first_changed().is_none() && !signals::is_interrupted() {
            console.eprint("\nwatching for changes; Ctrl-C stops\n");
        }
        let Some(changed) = wait_for_change(&stamps) else { return INTERRUPTED };
        console.eprint(&format!("\n{} has changed; running again\n\n", changed.display()));
    }
}

/// Names a file that has changed, once none is still being written. `None` after Ctrl-C.
fn wait_for_change(stamps: &Stamps) -> Option<PathBuf> {
    let mut first = None;
    while !signals::is_interrupted() {
        if let Some(path) = stamps.first_changed() {
            first.get_or_insert(path);
            stamps.renew();
        } else if first.is_some() {
            return first;
        }
        thread::sleep(POLLING_INTERVAL);
    }
    None
}
