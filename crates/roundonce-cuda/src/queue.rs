//! Which stream a thread's work goes into.

use crate::driver::call;
use crate::types::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as NOT_CAPTURING;
use crate::{Device, Error, Result, Stream};
use std::cell::Cell;
use std::ptr::without_provenance_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The driver's handle of a stream that someone else owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queue(usize);

thread_local!(static CURRENT: Cell<Queue> = const { Cell::new(Queue::LEGACY) });

impl Queue {
    /// All threads share it, and it is ordered with every stream that was not made non-blocking.
    const LEGACY: Self = Self(1);
    /// On each thread it names another stream, which is ordered with the legacy one.
    const PER_THREAD: Self = Self(2);

    /// # Safety
    ///
    /// The handle is that of a default stream, or of a live one in the primary context of each device
    /// that is used in its [scope](Self::scope).
    pub unsafe fn of_stream(handle: usize) -> Self {
        if handle == 0 { Self::LEGACY } else { Self(handle) }
    }

    /// The queue of the calling thread, which at first is the legacy default stream.
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// A queue in which work from any thread is ordered with this one's.
    pub fn for_any_thread(self) -> Self {
        if self == Self::PER_THREAD { Self::LEGACY } else { self }
    }

    /// Makes it the calling thread's queue during `work`.
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Queue);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        work()
    }

    fn on(self, device: &'static Device) -> Stream {
        Stream::borrowed(device, without_provenance_mut(self.0))
    }
}

impl Device {
    /// The stream of the calling thread's queue.
    pub fn stream(&'static self) -> Result<Stream> {
        let stream = Queue::current().on(self);
        // The legacy stream cannot be captured, and neither can any in a driver that cannot say.
        if Queue::current() != Queue::LEGACY {
            let (driver, mut status) = (self.enter()?, NOT_CAPTURING as u32);
            let answer = (&raw mut status).cast();
            // SAFETY: the stream is alive, and a status has 32 bits.
            unsafe { call!(driver, cuStreamIsCapturing?(stream.raw(), answer)) }.transpose()?;
            if status != NOT_CAPTURING as u32 {
                return Err(Error::Capturing);
            }
        }
        Ok(stream)
    }

    /// A number for the calling thread's queue. Work under one number runs in order.
    pub fn queue_number(&self) -> usize {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        let (number, kind) = match Queue::current() {
            Queue::LEGACY => (0, 0),
            Queue::PER_THREAD => (THREAD.with(|&number| number), 1),
            Queue(handle) => self.stream_id(handle).map_or((handle, 2), |id| (id as usize, 3)),
        };
        number << 2 | kind
    }

    /// A new stream may get the handle of a destroyed one whose work is still running, but never its id.
    fn stream_id(&self, handle: usize) -> Option<u64> {
        let (driver, mut id) = (self.enter().ok()?, 0);
        // SAFETY: the stream is alive, and the pointer is to a local.
        unsafe { call!(driver, cuStreamGetId?(without_provenance_mut(handle), &mut id)) }?.ok()?;
        Some(id)
    }

    /// Waits for the calling thread's queue, and reports any failure in it.
    pub fn wait(&'static self) -> Result<()> {
        self.stream()?.synchronize()?;
        match Queue::current().for_any_thread() {
            same if same == Queue::current() => Ok(()),
            of_helpers => of_helpers.on(self).synchronize(),
        }
    }

    /// Lends `work` the calling thread's stream, and waits for it, whether or not `work` fails.
    pub fn on_stream(&'static self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
        work(&self.stream()?).and(self.wait())
    }

    /// Makes later work on the legacy default stream run after what the calling thread has queued.
    pub fn hand_to_default_stream(&'static self) -> Result<()> {
        match Queue::current() {
            Queue::LEGACY | Queue::PER_THREAD => Ok(()),
            _ => Queue::LEGACY.on(self).follow(&self.stream()?.mark()?),
        }
    }
}
