//! The stream that a call on an NVIDIA GPU is queued on.

use crate::errors::raise;
use pyo3::prelude::*;
use roundonce::foreign::Place;
use roundonce::{Backend, with_cuda_stream};

/// Gives what `call` gives, whose work on this GPU goes on `stream`. The legacy default stream is
/// made to follow that work. Without a stream it goes on the legacy one, and is complete on return.
#[pyfunction]
pub fn on_cuda_stream<'py>(
    gpu: u32,
    stream: Option<usize>,
    call: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let place = Place::Device(Backend::Cuda, gpu);
    let work = || {
        // A call that fails may have queued part of its work.
        let outcome = call.call0();
        let ordered = match stream {
            Some(_) => place.hand_to_default_stream(),
            None => call.py().detach(|| place.wait()),
        };
        outcome.and_then(|result| ordered.map(|()| result).map_err(raise))
    };
    // SAFETY: the stream is the current one of the arrays' library, which keeps it alive and whose
    // rules for other streams the program follows.
    unsafe { with_cuda_stream(std::ptr::with_exposed_provenance_mut(stream.unwrap_or(0)), work) }
}
