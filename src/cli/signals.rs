//! Ctrl-C, and whatever else ends a run early.

use std::ffi::c_int;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::status::INTERRUPTED;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Whether Ctrl-C now ends the process at once.
static IS_STOPPING: AtomicBool = AtomicBool::new(false);

/// A signal that comes within this time of the first is taken for the same one. GNU `timeout` sends each to the process
/// and then to its group.
const ECHO: Duration = Duration::from_millis(250);

/// Under `--watch`, whether a file has been saved since the run read it.
static IS_OUTDATED: AtomicBool = AtomicBool::new(false);

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

pub fn is_outdated() -> bool {
    IS_OUTDATED.load(Ordering::Relaxed)
}

pub fn set_outdated(is_outdated: bool) {
    IS_OUTDATED.store(is_outdated, Ordering::Relaxed);
}

/// The first signal stops the run at its next report of progress, where it saves a checkpoint. Only a later Ctrl-C stops
/// it at once. A signal that was ignored at the start, as SIGHUP is under `nohup`, stays ignored.
pub fn catch_interrupts() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(register_handlers);
}

fn register_handlers() {
    let ignored = ignored_signals();
    // Where there is no telling, SIGHUP is left as it is.
    #[cfg(unix)]
    let hang_up = ignored.map(|_| signal_hook::consts::SIGHUP);
    #[cfg(not(unix))]
    let hang_up = None;
    let is_ignored = |signal: c_int| ignored.is_some_and(|mask| mask >> (signal - 1) & 1 == 1);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up).filter(|&signal| !is_ignored(signal)) {
        // If a handler cannot be set, the signal still ends the process.
        let _ = flag::register(signal, &IS_INTERRUPTED);
    }
    if !is_ignored(SIGINT) {
        let _ = flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), &IS_STOPPING);
        // The run itself cannot keep this time, since a second Ctrl-C is for when it does not respond.
        let _ = thread::Builder::new().spawn(await_first_signal);
    }
}

fn await_first_signal() {
    while !is_interrupted() {
        thread::sleep(ECHO / 2);
    }
    thread::sleep(ECHO);
    IS_STOPPING.store(true, Ordering::Relaxed);
}

/// On Linux, a mask with bit n - 1 set if signal n is ignored.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
}

/// A write past `ulimit -f` then fails with an error, instead of ending the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::new(AtomicBool::new(false)));
}
