//! A device's context, with its one queue.

use crate::driver::{self, Handle, failed_in, lock};
use crate::memory::Allocations;
use crate::{Description, Result};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

/// The driver's state for one device, which lasts as long as the process.
///
/// All threads share its queue, which runs commands in the order in which they came.
pub struct Context {
    pub(crate) description: Description,
    pub(crate) handle: Handle,
    queue: Mutex<Handle>,
    pub(crate) allocations: Mutex<Allocations>,
}

impl Context {
    pub(crate) fn open(description: &Description) -> Result<&'static Self> {
        let id = description.id.0;
        let (handle, queue) = driver::call(|| {
            let context = cl3::context::create_context(&[id], null(), None, null_mut())
                .map_err(failed_in("clCreateContext"))?;
            // SAFETY: the context has this device.
            let queue = unsafe { cl3::command_queue::create_command_queue(context, id, 0) };
            Ok((Handle(context), Handle(queue.map_err(failed_in("clCreateCommandQueue"))?)))
        })?;
        let (description, queue) = (description.clone(), Mutex::new(queue));
        Ok(Box::leak(Box::new(Self { description, handle, queue, allocations: Mutex::default() })))
    }

    /// Calls the driver, with the queue. Threads take turns, since a kernel's arguments are shared
    /// state, and some drivers are not safe for threads at all.
    pub(crate) fn call<T>(&self, work: impl FnOnce(Handle) -> Result<T>) -> Result<T> {
        driver::call(|| {
            let queue = lock(&self.queue);
            work(*queue)
        })
    }

    /// Waits for all that is queued.
    pub fn wait(&self) -> Result<()> {
        self.call(|queue| cl3::command_queue::finish(queue.0).map_err(failed_in("clFinish")))
    }
}
