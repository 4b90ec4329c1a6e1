//! Global state that a forked child starts afresh.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A lazy global. A child of `fork` has none of its parent's other threads, nor anyone to release
/// the locks that they held, so it leaks the parent's value and makes its own.
pub(super) struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    shared: PhantomData<T>,
}

impl<T: Default + Send + Sync> PerProcess<T> {
    pub(super) const fn new() -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), shared: PhantomData }
    }

    pub(super) fn get(&'static self) -> &'static T {
        let process = std::process::id();
        loop {
            let seen = self.current.load(Ordering::Acquire);
            // SAFETY: a published pointer came from a box that is never freed.
            if let Some((owner, value)) = unsafe { seen.as_ref() }
                && *owner == process
            {
                return value;
            }
            let fresh = Box::into_raw(Box::new((process, T::default())));
            if self
                .current
                .compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire)
                .is_err()
            {
                // SAFETY: another thread won, so this box was never published.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}
