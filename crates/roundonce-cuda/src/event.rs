//! Order between streams, for which the host does not wait.

use crate::driver::call;
use crate::types::CUevent;
use crate::types::CUevent_flags::CU_EVENT_DISABLE_TIMING as UNTIMED;
use crate::{Device, Result, Stream};
use std::ptr::null_mut;

/// The work that a stream held at one moment.
pub(crate) struct Event {
    device: &'static Device,
    raw: CUevent,
}

// SAFETY: any thread may use an event, and the driver does its own locking.
unsafe impl Send for Event {}

impl Stream {
    pub(crate) fn mark(&self) -> Result<Event> {
        let (driver, mut raw) = (self.device.enter()?, null_mut());
        // SAFETY: the pointer is to a local.
        unsafe { call!(driver, cuEventCreate(&mut raw, UNTIMED as u32))? };
        let event = Event { device: self.device, raw };
        // SAFETY: both are alive.
        unsafe { call!(driver, cuEventRecord(event.raw, self.raw()))? };
        Ok(event)
    }

    /// Makes its later work run after the event's. The event may be dropped at once.
    pub(crate) fn follow(&self, event: &Event) -> Result<()> {
        let driver = self.device.enter()?;
        // SAFETY: both are alive.
        unsafe { call!(driver, cuStreamWaitEvent(self.raw(), event.raw, 0)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(driver) = self.device.enter() {
            // SAFETY: `mark` created it.
            let _ = unsafe { call!(driver, cuEventDestroy_v2(self.raw)) };
        }
    }
}
