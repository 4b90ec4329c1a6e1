//! Ctrl-C and other requests to end, which wait while there are files to remove.

use anyhow::{Result, ensure};
#[cfg(unix)]
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

/// The signal that is waiting, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// Fails if a signal is waiting, so that the work unwinds and its destructors run.
pub fn check() -> Result<()> {
    ensure!(CAUGHT.load(Ordering::Relaxed) == 0, "interrupted");
    Ok(())
}

/// Holds back the signals that would end the process. When it is dropped, one that came meanwhile
/// ends it after all, so a shell sees the usual status and stops its script.
pub struct Deferral(#[cfg(unix)] Vec<c_int>);

#[cfg(unix)]
impl Deferral {
    pub fn start() -> Self {
        extern "C" fn note(signal: c_int) {
            CAUGHT.store(signal, Ordering::Relaxed);
        }
        let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
        // SAFETY: the handler only stores to an atomic.
        Self(signals.into_iter().filter(|&signal| unsafe { handle(signal, note) }).collect())
    }
}

#[cfg(not(unix))]
impl Deferral {
    pub fn start() -> Self {
        Self()
    }
}

#[cfg(unix)]
impl Drop for Deferral {
    fn drop(&mut self) {
        for &signal in &self.0 {
            // SAFETY: the default action installs no code.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        if let signal @ 1.. = CAUGHT.swap(0, Ordering::Relaxed) {
            // SAFETY: the call takes no pointers.
            unsafe { libc::raise(signal) };
        }
    }
}

/// Installs `handler` and says so, unless the signal is ignored, as under `nohup`, or is handled.
///
/// # Safety
/// The handler may do only what is safe in one.
#[cfg(unix)]
pub unsafe fn handle(signal: c_int, handler: extern "C" fn(c_int)) -> bool {
    // SAFETY: zeros are a valid `sigaction`, which outlives the call that fills it. The caller
    // answers for the handler.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut old) == 0
            && old.sa_sigaction == libc::SIG_DFL
            && libc::signal(signal, handler as libc::sighandler_t) != libc::SIG_ERR
    }
}
