//! Conversions from and to `ndarray`, without copies.

use super::RawView;
use super::layout::{Layout, Strides};
use crate::{Arg, Array, Element, Error, ErrorKind, Result, View, ViewMut};
use ndarray::{ArrayBase, ArrayD, ArrayView, ArrayViewMut, Data, DataMut, Dimension};

fn raw_view<T: Element>(first: *mut T, shape: &[usize], strides: &[isize]) -> RawView {
    // The stride of an extent of 1 is arbitrary, and never used.
    let strides: Strides =
        strides.iter().map(|s| s.wrapping_mul(size_of::<T>() as isize)).collect();
    let layout = Layout::strided(T::DTYPE, shape, &strides)
        .unwrap_or_else(|error| panic!("cannot view this ndarray: {error}"));
    RawView::on_host(first.cast(), layout)
}

/// # Panics
///
/// All conversions from `ndarray` panic past 64 dimensions or `isize::MAX` bytes.
impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for View<'a> {
    fn from(array: ArrayView<'a, T, D>) -> Self {
        Self::new(raw_view(array.as_ptr().cast_mut(), array.shape(), array.strides()))
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for ViewMut<'a> {
    fn from(mut array: ArrayViewMut<'a, T, D>) -> Self {
        Self::new(raw_view(array.as_mut_ptr(), array.shape(), array.strides()))
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for View<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a, S: DataMut<Elem: Element>, D: Dimension> From<&'a mut ArrayBase<S, D>> for ViewMut<'a> {
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        array.view_mut().into()
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Arg<'a> {
    fn from(array: ArrayView<'a, T, D>) -> Self {
        Self::Array(array.into())
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for Arg<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        Self::Array(array.into())
    }
}

impl Array {
    /// The result as an `ndarray`, if its elements are of type `T`, without a copy.
    pub fn into_ndarray<T: Element>(self) -> Result<ArrayD<T>> {
        let shape = self.shape().to_vec();
        ArrayD::from_shape_vec(shape, self.into_vec()?)
            .map_err(|error| Error::new(ErrorKind::Shape, error.to_string()))
    }
}
