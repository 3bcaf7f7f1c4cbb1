//! Runs a job on a thread of its own, since Python hears Ctrl-C only on the thread that made the call.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use ebmc::Monitor;
use pyo3::prelude::*;

use crate::errors::{Error, raised};

const POLL: Duration = Duration::from_millis(50);

/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The job's outcome, and any exception that came while it ran, such as `KeyboardInterrupt`.
pub struct Finished<T> {
    pub outcome: PyResult<T>,
    pub exception: Option<PyErr>,
}

impl<T> Finished<T> {
    pub fn unless_interrupted(self) -> PyResult<T> {
        self.exception.map_or(self.outcome, Err)
    }
}

/// A first exception cancels the job, and a second leaves it to end on its own. Without a monitor, so does the first.
/// `show` is called with the job's progress.
pub fn wait<T: Send + 'static>(
    py: Python,
    monitor: Option<&Monitor>,
    show: Option<&Bound<PyAny>>,
    job: impl FnOnce() -> Result<T, ebmc::Error> + Send + 'static,
) -> PyResult<Finished<T>> {
    // Dropping the sender ends the wait, even if the job panics.
    let (sender, mut receiver) = mpsc::channel::<()>();
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || (job(), drop(sender)).0)?;
    let mut exception = None;
    loop {
        let receiver = &mut receiver;
        if py.detach(move || receiver.recv_timeout(POLL)) != Err(RecvTimeoutError::Timeout) {
            break;
        }
        let shown =
            || show.zip(monitor.and_then(Monitor::progress)).map_or(Ok(()), |(show, at)| show.call1(at).map(drop));
        match (py.check_signals().and_then(|()| shown()), monitor) {
            (Ok(()), _) => {}
            (Err(first), Some(monitor)) if exception.is_none() => {
                monitor.cancel();
                exception = Some(first);
            }
            (Err(last), _) => return Err(last),
        }
    }
    let failed = |_| Error::new_err("ebmc has a fault, and this run met it; standard error has the place");
    Ok(Finished { outcome: worker.join().map_err(failed)?.map_err(raised), exception })
}
