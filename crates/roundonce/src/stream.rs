//! Choosing the stream that a GPU's work is queued on, and waiting for that work.

use crate::device::{Place, cuda};
use crate::{Backend, DeviceArray, Result};
use std::ffi::c_void;

/// Runs `calls`, and queues what they give an NVIDIA GPU on a stream of yours.
///
/// It holds for the calling thread, and does not wait. `stream` is a `CUstream` or a `cudaStream_t`.
/// Null is the legacy default stream, which all other calls use. While the stream is captured into a
/// graph, a call is an error.
///
/// # Safety
///
/// - The stream is a default stream, or lives in the GPU's primary context until this returns.
/// - Work on one array in two streams is ordered by you, unless both only read it. That includes work
///   from before this call and after it. [`DeviceArray::wait`] is one way, and CUDA's events are another.
/// - With a driver older than CUDA 12.0, the stream's work is complete before it is destroyed.
pub unsafe fn with_cuda_stream<T>(stream: *mut c_void, calls: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promises are passed on.
    unsafe { cuda::with_stream(stream.expose_provenance(), calls) }
}

impl DeviceArray {
    /// Waits for the work in the calling thread's queue on this array's GPU, and reports any failure
    /// in it. [`download`](Self::download) and later calls need no wait before them.
    pub fn wait(&self) -> Result<()> {
        self.raw().place().wait()
    }
}

impl Place {
    /// Waits for the work in the calling thread's queue on this device.
    pub fn wait(self) -> Result<()> {
        self.device()?.map_or(Ok(()), |device| device.wait())
    }

    /// On an NVIDIA GPU, makes later work on the legacy default stream run after what the calling
    /// thread has queued.
    pub fn hand_to_default_stream(self) -> Result<()> {
        match self {
            Self::Device(Backend::Cuda, number) => cuda::hand_to_default_stream(number),
            _ => Ok(()),
        }
    }
}

#[cfg(all(test, feature = "cuda"))]
mod tests {
    use super::*;
    use crate::Error;
    use crate::runtime::Threads;
    use roundonce_cuda::Queue;
    use std::sync::{Barrier, Mutex};

    /// A helper cannot reach the caller's per-thread stream, 2, but the legacy one is ordered with it.
    #[test]
    fn the_helpers_of_a_call_queue_their_work_with_the_callers() {
        for (named, expected) in [(0x1000, 0x1000), (2, 0)] {
            let (both, seen) = (Barrier::new(2), Mutex::new(Vec::new()));
            let note = |_| {
                both.wait();
                seen.lock().unwrap().push(Queue::current());
                Ok::<_, Error>(())
            };
            let share = || Threads { limit: 2, grain: Some(1) }.split_items(2, 1, note).unwrap();
            // SAFETY: no device is used.
            unsafe {
                with_cuda_stream(std::ptr::without_provenance_mut(named), share);
                assert_eq!(*seen.lock().unwrap(), [Queue::of_stream(expected); 2]);
            }
        }
    }
}
