//! The launch of `take`.

use super::space::Space;
use super::{OnDevice, counts};
use crate::Result;
use crate::array::RawView;
use crate::array::layout::{Shape, Strides};
use crate::loops::device::Task;

impl OnDevice<'_> {
    /// # Safety
    ///
    /// The elements and the indices are readable on the device, and each index is in range. The output lies
    /// there, apart from them, and has their axes in place of `axis`. It is not empty.
    pub(in crate::runtime) unsafe fn take(
        &self,
        [elements, indices]: [&RawView; 2],
        axis: usize,
        output: &RawView,
    ) -> Result<bool> {
        let (mut space, rank) = (Space::new(output.shape()), output.shape().len());
        let (before, from_axis) = elements.strides().split_at(axis);
        let unmoved = std::iter::repeat_n(&0, indices.shape().len());
        let strides = before.iter().chain(unmoved).chain(&from_axis[1..]);
        space.add_strided(elements, 0, Strides::from_iter(strides.copied()));
        space.add(indices, axis + indices.shape().len());
        space.add(output, rank);
        let Some(tracks) = space.tracks(&[&Shape::from_iter(0..rank)]) else { return Ok(false) };
        let stride = from_axis[0] / elements.dtype().size() as isize;
        let args = counts([elements.shape()[axis], stride as usize]);
        // SAFETY: the caller's promises are passed on.
        unsafe { self.launch((Task::Take, &tracks), args, output.layout.len) }.map(|()| true)
    }
}
