//! How an expression is compiled and run.

use crate::lang::Storage;
use crate::{Backend, DType, Error, ErrorKind, Fusion, Result, runtime};

/// The choices that go into a [`Kernel`](crate::Kernel), each with a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub(crate) backend: Backend,
    pub(crate) fusion: Fusion,
    pub(crate) compute: Option<DType>,
    pub(crate) threads: usize,
    /// Overrides how few elements are worth a thread, so that tests can split short arrays.
    pub(crate) grain: Option<usize>,
    pub(crate) storage: Storage,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The back end; by default [`Backend::Auto`].
    #[must_use]
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Whether `mul_add` fuses; by default [`Fusion::Auto`].
    #[must_use]
    pub fn fusion(self, fusion: Fusion) -> Self {
        Self { fusion, ..self }
    }

    /// Casts narrower float inputs up to `f32` or `f64`, and each result back down to the type it
    /// would otherwise have had. By default each operation rounds to its own format.
    #[must_use]
    pub fn compute(self, compute: impl Into<Option<DType>>) -> Self {
        Self { compute: compute.into(), ..self }
    }

    /// The most threads that a call uses, the caller's included, up to 1,024. The default, 0,
    /// means [`default_threads`]. No result depends on it.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.threads > runtime::MAX_THREADS {
            let message =
                format!("{} threads are over the limit of {}", self.threads, runtime::MAX_THREADS);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        match self.compute {
            None | Some(DType::F32 | DType::F64) => Ok(()),
            Some(other) => {
                Err(Error::new(ErrorKind::Value, format!("`compute` is f32 or f64, not {other}")))
            }
        }
    }
}

/// The number of processors that this process may use, given its affinity and its container's quota.
pub fn default_threads() -> usize {
    runtime::available_threads()
}
