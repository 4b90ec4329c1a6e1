//! A pass on the CPU, as a nest of loops around the packed kernel.
//!
//! The innermost few dimensions form a *run*, along which each array is packed, constant, or
//! staged through a block. An array that lies *crosswise*, as a transposed one does, would waste
//! most of each cache line on one run, so it is staged for a band of several runs at once.

use super::cache::Compiled;
use super::pass::{Cursor, LINE, Pass, Role};
use super::transfer::{Band, Walk};
use crate::Result;
use crate::array::layout::{Few, Shape, locate};
use crate::device::Place;
use crate::error::stopped;
use roundonce_ir::Executable;
use smallvec::{SmallVec, smallvec};
use std::mem::MaybeUninit;
use std::ops::Range;

/// The fewest elements that pay for a call of the kernel.
const SHORTEST_RUN: usize = 128;
/// The same where one call of a cheap kernel takes many runs, which it can if none is staged.
const SHORTEST_ROW: usize = 32;
/// The fewest elements that pay for the fence after streaming stores.
const SHORTEST_STREAM: usize = 4096;
/// The blocks of all staged arrays together should stay in the first-level cache.
const STAGING_BYTES: usize = 16 << 10;
/// The most runs in a band.
const BAND_ROWS: usize = 16;
/// A band only fits the second-level cache, since the arrays beside it need long runs to be prefetched.
const BAND_BYTES: usize = 272 << 10;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it only takes up room")] [u8; LINE]);

/// What is known of the outputs of a pass.
#[derive(Clone, Copy)]
pub(super) struct Outputs {
    /// They are too large to keep in the cache.
    pub(super) are_streamed: bool,
    /// None of them overlaps an input.
    pub(super) are_apart: bool,
}

pub(super) struct Nest<'a> {
    executable: &'a dyn Executable,
    pass: Pass,
    scalars: &'a [*mut u8],
    run_len: usize,
    /// The most elements for one call of the kernel.
    block_len: usize,
    /// The most runs that are staged together. Above 1, a run is the innermost dimension.
    band_rows: usize,
    staging_bytes: usize,
    streaming: bool,
    /// The dimension just outside a run, if one call of the kernel may step along it.
    row_axis: Option<usize>,
}

// SAFETY: the pointers are used only by `run`, whose callers keep their ranges apart.
unsafe impl Sync for Nest<'_> {}

impl<'a> Nest<'a> {
    pub(super) fn new(
        code: &'a Compiled,
        table: Option<&'a dyn Executable>,
        Pass { mut shape, mut arrays }: Pass,
        scalars: &'a [*mut u8],
        Outputs { are_streamed, are_apart }: Outputs,
    ) -> Self {
        let band_rows = choose_band(&mut shape, &mut arrays);

        let lies_in_rows = |array: &Cursor| {
            let step = array.strides.last().copied();
            step == Some(array.size as isize) || step == Some(0) && array.role == Role::Input
        };
        let takes_rows = are_apart
            && shape.last().is_some_and(|&it| it >= SHORTEST_ROW)
            && arrays.iter().all(lies_in_rows)
            && !code.map().is_costly();
        let shortest = if takes_rows { SHORTEST_ROW } else { SHORTEST_RUN };
        let (mut run_start, mut run_len) = (shape.len(), 1);
        while run_start > 0 && run_len < shortest {
            run_start -= 1;
            run_len *= shape[run_start];
        }
        let is_constant = |array: &Cursor| array.strides[run_start..].iter().all(|&s| s == 0);
        let constant: Few<bool> =
            arrays.iter().filter(|it| it.role == Role::Input).map(is_constant).collect();
        let specialised = (run_len >= shortest && constant.contains(&true))
            .then(|| code.with_uniform_inputs(Place::Host, &constant)?.executable())
            .flatten();

        let is_staged = |index: usize, array: &Cursor| {
            let is_scalar = specialised.is_some() && constant.get(index) == Some(&true);
            array.role == Role::Discarded || !(is_scalar || array.is_packed(&shape, run_start))
        };
        let staged = arrays.iter().enumerate().filter(|&(index, array)| is_staged(index, array));
        let rows = |array: &Cursor| if array.crosswise { band_rows } else { 1 };
        let bytes_per_element: usize = staged.map(|(_, it)| rows(it) * it.size).sum();
        let block_len = match if band_rows > 1 { BAND_BYTES } else { STAGING_BYTES }
            .checked_div(bytes_per_element)
        {
            Some(len) => len.clamp(SHORTEST_RUN, 2048).min(run_len).next_multiple_of(64),
            None => run_len,
        };
        let mut staging_bytes = 0;
        for (index, array) in arrays.iter_mut().enumerate() {
            if is_staged(index, array) {
                array.staged = Some(staging_bytes);
                staging_bytes += rows(array) * array.pitch(block_len);
            }
        }

        let executable =
            specialised.or(table).or(code.executable()).expect("the pass is on the host");
        let streaming = are_streamed && are_apart && block_len >= SHORTEST_STREAM;
        let row_axis =
            run_start.checked_sub(1).filter(|_| are_apart && staging_bytes == 0 && !streaming);
        Self {
            executable,
            pass: Pass { shape, arrays },
            scalars,
            run_len,
            block_len,
            band_rows,
            staging_bytes,
            streaming,
            row_axis,
        }
    }

    /// Computes these positions, which count through the nest's own order.
    ///
    /// # Safety
    ///
    /// The range is within `len`, and no other thread has part of it. The arrays are as
    /// [`execute`](super::execute) requires, and an output overlaps an input only exactly.
    pub(super) unsafe fn run(&self, range: Range<usize>) -> Result<()> {
        let mut memory = Box::<[CacheLine]>::new_uninit_slice(self.staging_bytes / LINE);
        let staging = memory.as_mut_ptr().cast::<MaybeUninit<u8>>().cast::<u8>();
        let mut args: SmallVec<[_; 16]> = smallvec![staging; self.pass.arrays.len()];
        args.extend_from_slice(self.scalars);
        let mut index = Shape::from_elem(0, self.pass.shape.len());

        let mut position = range.start;
        while position < range.end {
            locate(&self.pass.shape, position, &mut index);
            let (left, left_in_run) =
                (range.end - position, self.run_len - position % self.run_len);
            let rows_along =
                |axis: usize| (left / self.run_len).min(self.pass.shape[axis] - index[axis]);
            let has_whole_run = left_in_run == self.run_len && left >= self.run_len;
            if let Some(axis) = self.row_axis.filter(|_| has_whole_run) {
                let (rows, mut pitches) =
                    (rows_along(axis), SmallVec::<[_; 16]>::from_elem(0, args.len()));
                for (at, array) in self.pass.arrays.iter().enumerate() {
                    (args[at], pitches[at]) = (array.at(&index), array.strides[axis]);
                }
                // SAFETY: these whole runs are within the range, and need no staging.
                unsafe { self.executable.run_rows(&args, &pitches, [rows, self.run_len]) }
                    .map_err(stopped)?;
                position += rows * self.run_len;
            } else if self.band_rows > 1 && has_whole_run {
                let rows = rows_along(self.pass.shape.len() - 2).min(self.band_rows);
                // SAFETY: these whole runs are within the range.
                unsafe { self.run_band(&mut index, rows, staging, &mut args)? };
                position += rows * self.run_len;
            } else {
                let count = left_in_run.min(self.block_len).min(left);
                // SAFETY: these positions are within the range, one run and one block.
                unsafe { self.run_block(&index, count, None, staging, &mut args)? };
                position += count;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), of the `rows` whole runs from `index` on, which fit a band.
    unsafe fn run_band(
        &self,
        index: &mut [usize],
        rows: usize,
        staging: *mut u8,
        args: &mut [*mut u8],
    ) -> Result<()> {
        let (down, across) = (index.len() - 2, index.len() - 1);
        let top = index[down];
        for column in (0..self.run_len).step_by(self.block_len) {
            let columns = self.block_len.min(self.run_len - column);
            let band = |array: &Cursor, index: &[usize]| Band {
                at: array.at(index),
                strides: [array.strides[down], array.strides[across]],
                shape: [rows, columns],
                size: array.size,
                block: staging.wrapping_add(array.staged.unwrap_or(0)),
                pitch: array.pitch(self.block_len),
            };
            let crosswise =
                |role| self.pass.arrays.iter().filter(move |it| it.crosswise && it.role == role);
            (index[down], index[across]) = (top, column);
            // SAFETY: the band is within the shape and is this thread's alone. A crosswise array
            // is never packed or constant, so it has a block, with room for the band.
            unsafe {
                crosswise(Role::Input).for_each(|input| band(input, index).gather());
                for row in 0..rows {
                    index[down] = top + row;
                    self.run_block(index, columns, Some(row), staging, args)?;
                }
                index[down] = top;
                crosswise(Role::Output).for_each(|output| band(output, index).scatter());
            }
        }
        Ok(())
    }

    /// Calls the kernel once. For a `band_row`, the caller moves the crosswise arrays.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), of the `count` positions from `index` on, which are within one
    /// run and fit a block.
    #[inline]
    unsafe fn run_block(
        &self,
        index: &[usize],
        count: usize,
        band_row: Option<usize>,
        staging: *mut u8,
        args: &mut [*mut u8],
    ) -> Result<()> {
        let walk = Walk { shape: &self.pass.shape, start: index, count };
        let moves = |array: &Cursor, role| {
            array.role == role && array.staged.is_some() && !(array.crosswise && band_row.is_some())
        };
        for (arg, array) in args.iter_mut().zip(&self.pass.arrays) {
            let at = array.at(index);
            let row = band_row.filter(|_| array.crosswise).unwrap_or(0);
            let staged = |offset| staging.wrapping_add(offset + row * array.pitch(self.block_len));
            *arg = array.staged.map_or(at, staged);
            if moves(array, Role::Input) {
                // SAFETY: the walk is within the shape, and no longer than a block.
                unsafe { walk.gather(at, &array.strides, array.size, *arg) };
            }
        }
        // SAFETY: each pointer is to `count` packed elements, or to one for a scalar parameter.
        unsafe { self.executable.run(args, count, self.streaming) }.map_err(stopped)?;
        for (arg, array) in args.iter().zip(&self.pass.arrays) {
            if moves(array, Role::Output) {
                // SAFETY: as for the gather, and these positions are this thread's alone.
                unsafe { walk.scatter(array.at(index), &array.strides, array.size, *arg) };
            }
        }
        Ok(())
    }
}

impl Cursor {
    /// The bytes from one row of its block to the next. A spare line spreads them over the cache.
    fn pitch(&self, block_len: usize) -> usize {
        block_len * self.size + LINE
    }
}

/// Finds the dimension along which most arrays lie crosswise, moves it next to the innermost,
/// and marks them. Gives the rows of a band, or 1 if bands would not help.
fn choose_band(shape: &mut [usize], arrays: &mut [Cursor]) -> usize {
    let [ref outer @ .., (SHORTEST_RUN..)] = *shape else { return 1 };
    let inner = outer.len();
    let lies_along = |array: &Cursor, axis: usize| {
        array.strides[inner].unsigned_abs() >= LINE
            && (1..LINE).contains(&array.strides[axis].unsigned_abs())
    };
    let votes = |axis| (arrays.iter().filter(|it| lies_along(it, axis)).count(), shape[axis], axis);
    let Some((1.., extent, axis)) = (0..inner).map(votes).max() else { return 1 };
    shape[axis..inner].rotate_left(1);
    for array in arrays {
        array.crosswise = lies_along(array, axis);
        array.strides[axis..inner].rotate_left(1);
    }
    extent.min(BAND_ROWS)
}
