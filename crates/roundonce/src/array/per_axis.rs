//! A number for each axis of an array.

use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

const INLINE: usize = 4;

/// A `SmallVec` whose short forms are made and copied without a loop or a call. A short call makes
/// hundreds of them.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct PerAxis<T: Copy + Default>(SmallVec<[T; INLINE]>);

impl<T: Copy + Default> PerAxis<T> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self(SmallVec::new())
    }

    #[inline]
    pub(crate) fn from_elem(value: T, len: usize) -> Self {
        Self(if len <= INLINE {
            SmallVec::from_buf_and_len([value; INLINE], len)
        } else {
            SmallVec::from_elem(value, len)
        })
    }

    #[inline]
    pub(crate) fn from_slice(values: &[T]) -> Self {
        let inline = || std::array::from_fn(|at| values.get(at).copied().unwrap_or_default());
        Self(if values.len() <= INLINE {
            SmallVec::from_buf_and_len(inline(), values.len())
        } else {
            SmallVec::from_slice(values)
        })
    }

    pub(crate) fn into_vec(self) -> Vec<T> {
        self.0.into_vec()
    }
}

impl<T: Copy + Default> Clone for PerAxis<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::from_slice(self)
    }
}

impl<T: Copy + Default> FromIterator<T> for PerAxis<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let (mut values, mut inline) = (values.into_iter(), [T::default(); INLINE]);
        for len in 0..INLINE {
            match values.next() {
                Some(value) => inline[len] = value,
                None => return Self(SmallVec::from_buf_and_len(inline, len)),
            }
        }
        let mut all = SmallVec::from_buf(inline);
        values.for_each(|value| all.push(value));
        Self(all)
    }
}

impl<T: Copy + Default> From<&[T]> for PerAxis<T> {
    #[inline]
    fn from(values: &[T]) -> Self {
        Self::from_slice(values)
    }
}

impl<T: Copy + Default> From<Vec<T>> for PerAxis<T> {
    fn from(values: Vec<T>) -> Self {
        Self::from_slice(&values)
    }
}

impl<T: Copy + Default> Deref for PerAxis<T> {
    type Target = SmallVec<[T; INLINE]>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: Copy + Default> DerefMut for PerAxis<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'a, T: Copy + Default> IntoIterator for &'a PerAxis<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
