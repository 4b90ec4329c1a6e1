//! The conditions under which a driver is called.

use crate::{Error, Result};
use cl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_PLATFORM_NOT_FOUND_KHR,
    DLOPEN_RUNTIME_LOAD_FAILED,
};
use cl3::types::cl_event;
use roundonce_ir::float_state;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Fails in a child of a process that has used OpenCL. Another thread may have held a lock at the
/// fork, so this comes before taking any.
pub(crate) fn check_process() -> Result<()> {
    static FIRST_USER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    match FIRST_USER.compare_exchange(0, process, Ordering::Relaxed, Ordering::Relaxed) {
        Err(first) if first != process => Err(Error::Forked),
        _ => Ok(()),
    }
}

/// Calls the driver in the default floating-point state. Its compiler folds constants with the
/// host's floats, and the threads that a CPU's driver starts inherit that state.
pub(crate) fn call<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    check_process()?;
    float_state::with_default(work)
}

/// Makes an error of what the driver's function `call` returned.
pub(crate) fn failed_in(call: &'static str) -> impl Fn(i32) -> Error {
    move |code| match code {
        DLOPEN_RUNTIME_LOAD_FAILED | CL_PLATFORM_NOT_FOUND_KHR => Error::NoDriver,
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Error::OutOfMemory,
        _ => Error::Driver { call, code },
    }
}

/// Checks that `call` has queued a command. The queue is in order, so its event is not needed.
pub(crate) fn queued(call: &'static str, event: Result<cl_event, i32>) -> Result<()> {
    let event = event.map_err(failed_in(call))?;
    // SAFETY: the driver has just made the event, and nothing else refers to it.
    unsafe { cl3::event::release_event(event) }.map_err(failed_in("clReleaseEvent"))
}

/// The text in the answer to a query, which ends at a zero.
pub(crate) fn text_in(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().into()
}

/// The unsigned integer in the answer to a query.
pub(crate) fn number_in(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
        _ => bytes.try_into().map_or(0, u64::from_ne_bytes),
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One of the driver's objects.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle(pub *mut std::ffi::c_void);

// SAFETY: any thread may use an object of OpenCL, and only the driver goes through the pointer.
unsafe impl Send for Handle {}
// SAFETY: as above. A context makes its calls one at a time, which `clSetKernelArg` requires.
unsafe impl Sync for Handle {}
