//! How an expression is compiled and run.

use crate::plan::{Rules, Storage};
use crate::{Backend, Compute, Error, ErrorKind, Fusion, Result, runtime};

/// The choices that go into a [`Kernel`](crate::Kernel), each with a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub(crate) backend: Backend,
    pub(crate) fusion: Fusion,
    pub(crate) compute: Compute,
    pub(crate) threads: usize,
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

    /// What the steps of an expression are rounded to; by default [`Compute::Auto`]. A type stands
    /// for [`Compute::Widened`].
    #[must_use]
    pub fn compute(self, compute: impl Into<Compute>) -> Self {
        Self { compute: compute.into(), ..self }
    }

    /// The most threads that a call uses, the caller's included, up to 1,024. The default, 0,
    /// means [`default_threads`]. No result depends on it.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// How the arrays of a call differ from the types that the kernel computes with.
    #[doc(hidden)]
    #[must_use]
    pub fn storage(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    /// Makes so few elements worth a thread or a block, so that tests can split short arrays.
    #[doc(hidden)]
    #[must_use]
    pub fn grain(self, elements: usize) -> Self {
        Self { grain: Some(elements.max(1)), ..self }
    }

    /// What decides the bits, on a machine where `mul_add` may fuse or not.
    pub(crate) fn rules(&self, fma_is_fast: bool) -> Rules<'_> {
        Rules {
            compute: self.compute,
            fused: self.fusion.fuses(fma_is_fast),
            storage: &self.storage,
        }
    }

    pub(crate) fn thread_limit(&self) -> runtime::Threads {
        runtime::Threads { limit: self.threads, grain: self.grain }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.threads > runtime::MAX_THREADS {
            let message =
                format!("{} threads are over the limit of {}", self.threads, runtime::MAX_THREADS);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.compute.validate()
    }
}

/// The number of processors that this process may use, given its affinity and its container's quota.
pub fn default_threads() -> usize {
    runtime::available_threads()
}
