//! Forms of some code, each compiled when it is first needed.

use crate::Result;
use std::sync::OnceLock;

/// A list that only grows, and is read without a lock.
pub(crate) struct Variants<K, T>(OnceLock<Box<(K, T, Self)>>);

impl<K, T> Default for Variants<K, T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<K: PartialEq, T> Variants<K, T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&K, &T)> {
        std::iter::successors(self.0.get(), |entry| entry.2.0.get())
            .map(|entry| (&entry.0, &entry.1))
    }

    #[inline]
    pub(crate) fn find(&self, key: &K) -> Option<&T> {
        self.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// Compiling happens outside any cell, so that a `fork` meanwhile leaves nothing locked.
    pub(crate) fn get(&self, key: K, compile: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(found) = self.find(&key) {
            return Ok(found);
        }
        let (mut new, mut link) = (Some(Box::new((key, compile()?, Self::default()))), self);
        loop {
            let entry = link.0.get_or_init(|| new.take().expect("it is stored only once"));
            if new.as_ref().is_none_or(|new| new.0 == entry.0) {
                return Ok(&entry.1);
            }
            link = &entry.2;
        }
    }
}
