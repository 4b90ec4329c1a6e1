//! A pass on the CPU, as a nest of loops around the packed kernel.
//!
//! The innermost few dimensions form a *run*, along which each operand is packed, constant, or
//! staged through a block. An operand that lies *crosswise*, as a transposed one does, would waste
//! most of each cache line on one run, so it is staged for a band of several runs at once.

use super::pass::{LINE, Operand, Pass, Role, locate};
use super::transfer::{Band, Walk};
use super::{Compiled, Few};
use crate::Result;
use crate::array::layout::Shape;
use crate::error::stopped;
use roundonce_ir::Executable;
use smallvec::{SmallVec, smallvec};
use std::mem::MaybeUninit;
use std::ops::Range;

/// The fewest elements that pay for a call of the kernel.
const SHORTEST_RUN: usize = 128;
/// The fewest elements that pay for the fence after streaming stores.
const SHORTEST_STREAM: usize = 4096;
/// The blocks of all staged operands together should stay in the first-level cache.
const STAGING_BYTES: usize = 16 << 10;
/// The most runs in a band.
const BAND_ROWS: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it only takes up room")] [u8; LINE]);

pub(super) struct Nest<'a> {
    executable: &'a dyn Executable,
    pub(super) pass: Pass,
    scalars: &'a [*mut u8],
    run_len: usize,
    /// The most elements for one call of the kernel.
    block_len: usize,
    /// The most runs that are staged together. Above 1, a run is the innermost dimension.
    band_rows: usize,
    staging_bytes: usize,
    streaming: bool,
}

// SAFETY: the pointers are used only by `run`, whose callers keep their ranges apart.
unsafe impl Sync for Nest<'_> {}

impl<'a> Nest<'a> {
    pub(super) fn new(
        code: &'a Compiled,
        table: Option<&'a dyn Executable>,
        Pass { mut shape, mut operands }: Pass,
        scalars: &'a [*mut u8],
        streaming: bool,
    ) -> Self {
        let band_rows = choose_band(&mut shape, &mut operands);

        let (mut run_start, mut run_len) = (shape.len(), 1);
        while run_start > 0 && run_len < SHORTEST_RUN {
            run_start -= 1;
            run_len *= shape[run_start];
        }
        let is_constant = |operand: &Operand| operand.strides[run_start..].iter().all(|&s| s == 0);
        let constant: Few<bool> =
            operands.iter().filter(|it| it.role == Role::Input).map(is_constant).collect();
        let specialised = (run_len >= SHORTEST_RUN && constant.contains(&true))
            .then(|| code.with_uniform_inputs(&constant))
            .flatten();

        let is_staged = |index: usize, operand: &Operand| {
            let is_scalar = specialised.is_some() && constant.get(index) == Some(&true);
            operand.role == Role::Discarded || !(is_scalar || operand.is_packed(&shape, run_start))
        };
        let staged =
            operands.iter().enumerate().filter(|&(index, operand)| is_staged(index, operand));
        let rows = |operand: &Operand| if operand.crosswise { band_rows } else { 1 };
        let bytes_per_element: usize = staged.map(|(_, it)| rows(it) * it.size).sum();
        let block_len = match STAGING_BYTES.checked_div(bytes_per_element) {
            Some(len) => len.clamp(SHORTEST_RUN, 2048).min(run_len).next_multiple_of(64),
            None => run_len,
        };
        let mut staging_bytes = 0;
        for (index, operand) in operands.iter_mut().enumerate() {
            if is_staged(index, operand) {
                operand.block = Some(staging_bytes);
                staging_bytes += rows(operand) * operand.pitch(block_len);
            }
        }

        let executable = specialised.or(table).unwrap_or(code.executable());
        let streaming = streaming && block_len >= SHORTEST_STREAM;
        Self {
            executable,
            pass: Pass { shape, operands },
            scalars,
            run_len,
            block_len,
            band_rows,
            staging_bytes,
            streaming,
        }
    }

    /// Computes these positions, which count through the nest's own order.
    ///
    /// # Safety
    ///
    /// The range is within `len`, and no other thread has part of it. The operands are as
    /// [`execute`](super::execute) requires, and an output overlaps an input only exactly.
    pub(super) unsafe fn run(&self, range: Range<usize>) -> Result<()> {
        let mut memory = Box::<[CacheLine]>::new_uninit_slice(self.staging_bytes / LINE);
        let staging = memory.as_mut_ptr().cast::<MaybeUninit<u8>>().cast::<u8>();
        let mut args: SmallVec<[_; 16]> = smallvec![staging; self.pass.operands.len()];
        args.extend_from_slice(self.scalars);
        let mut index: Shape = smallvec![0; self.pass.shape.len()];

        let mut position = range.start;
        while position < range.end {
            locate(&self.pass.shape, position, &mut index);
            let (left, left_in_run) =
                (range.end - position, self.run_len - position % self.run_len);
            if self.band_rows > 1 && left_in_run == self.run_len && left >= self.run_len {
                let axis = self.pass.shape.len() - 2;
                let rows = self
                    .band_rows
                    .min(left / self.run_len)
                    .min(self.pass.shape[axis] - index[axis]);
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
            let band = |operand: &Operand, index: &[usize]| Band {
                at: operand.at(index),
                strides: [operand.strides[down], operand.strides[across]],
                shape: [rows, columns],
                size: operand.size,
                block: staging.wrapping_add(operand.block.unwrap_or(0)),
                pitch: operand.pitch(self.block_len),
            };
            let crosswise =
                |role| self.pass.operands.iter().filter(move |it| it.crosswise && it.role == role);
            (index[down], index[across]) = (top, column);
            // SAFETY: the band is within the shape and is this thread's alone. A crosswise operand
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

    /// Calls the kernel once. For a `band_row`, the caller moves the crosswise operands.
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
        let moves = |operand: &Operand, role| {
            operand.role == role
                && operand.block.is_some()
                && !(operand.crosswise && band_row.is_some())
        };
        for (arg, operand) in args.iter_mut().zip(&self.pass.operands) {
            let at = operand.at(index);
            let row = band_row.filter(|_| operand.crosswise).unwrap_or(0);
            let staged =
                |offset| staging.wrapping_add(offset + row * operand.pitch(self.block_len));
            *arg = operand.block.map_or(at, staged);
            if moves(operand, Role::Input) {
                // SAFETY: the walk is within the shape, and no longer than a block.
                unsafe { walk.gather(at, &operand.strides, operand.size, *arg) };
            }
        }
        // SAFETY: each pointer is to `count` packed elements, or to one for a scalar parameter.
        unsafe { self.executable.run(args, count, self.streaming) }.map_err(stopped)?;
        for (arg, operand) in args.iter().zip(&self.pass.operands) {
            if moves(operand, Role::Output) {
                // SAFETY: as for the gather, and these positions are this thread's alone.
                unsafe { walk.scatter(operand.at(index), &operand.strides, operand.size, *arg) };
            }
        }
        Ok(())
    }
}

impl Operand {
    /// The bytes from one row of its block to the next. A spare line spreads them over the cache.
    fn pitch(&self, block_len: usize) -> usize {
        block_len * self.size + LINE
    }
}

/// Finds the dimension along which most operands lie crosswise, moves it next to the innermost,
/// and marks them. Gives the rows of a band, or 1 if bands would not help.
fn choose_band(shape: &mut [usize], operands: &mut [Operand]) -> usize {
    let [ref outer @ .., (SHORTEST_RUN..)] = *shape else { return 1 };
    let inner = outer.len();
    let lies_along = |operand: &Operand, axis: usize| {
        operand.strides[inner].unsigned_abs() >= LINE
            && (1..LINE).contains(&operand.strides[axis].unsigned_abs())
    };
    let votes =
        |axis| (operands.iter().filter(|it| lies_along(it, axis)).count(), shape[axis], axis);
    let Some((1.., extent, axis)) = (0..inner).map(votes).max() else { return 1 };
    shape[axis..inner].rotate_left(1);
    for operand in operands {
        operand.crosswise = lies_along(operand, axis);
        operand.strides[axis..inner].rotate_left(1);
    }
    extent.min(BAND_ROWS)
}
