//! Moving elements between a strided array and a packed block.

use super::pass::LINE;
use crate::array::layout::Shape;
use std::ptr;

/// `count` consecutive positions of `shape` in C order, from the index `start`.
pub(super) struct Walk<'a> {
    pub(super) shape: &'a [usize],
    pub(super) start: &'a [usize],
    pub(super) count: usize,
}

impl Walk<'_> {
    /// Packs elements of `size` bytes into `block`. `at` is the array's element at `start`.
    ///
    /// # Safety
    ///
    /// The walk stays within the array, which is readable. `block` has aligned room for it
    /// elsewhere.
    pub(super) unsafe fn gather(
        &self,
        at: *mut u8,
        strides: &[isize],
        size: usize,
        block: *mut u8,
    ) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.transfer::<true>(at, strides, size, block) }
    }

    /// The inverse of [`gather`](Self::gather).
    ///
    /// # Safety
    ///
    /// As for `gather`, and the array is writable.
    pub(super) unsafe fn scatter(
        &self,
        at: *mut u8,
        strides: &[isize],
        size: usize,
        block: *mut u8,
    ) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.transfer::<false>(at, strides, size, block) }
    }

    /// # Safety
    ///
    /// As for [`gather`](Self::gather) or [`scatter`](Self::scatter), whichever it does.
    unsafe fn transfer<const GATHER: bool>(
        &self,
        at: *mut u8,
        strides: &[isize],
        size: usize,
        block: *mut u8,
    ) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match size {
                1 => self.rows::<u8, GATHER>(at, strides, block.cast()),
                2 => self.rows::<u16, GATHER>(at, strides, block.cast()),
                4 => self.rows::<u32, GATHER>(at, strides, block.cast()),
                _ => self.rows::<u64, GATHER>(at, strides, block.cast()),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`transfer`](Self::transfer), with elements of the size of `T`.
    unsafe fn rows<T: Copy, const GATHER: bool>(
        &self,
        mut at: *mut u8,
        strides: &[isize],
        mut block: *mut T,
    ) {
        let (&width, outer) = self.shape.split_last().unwrap_or((&1, &[]));
        let step = strides.last().copied().unwrap_or(0);
        let mut index = Shape::from_slice(&self.start[..outer.len()]);
        let index = index.as_mut_slice();
        let mut column = self.start.last().copied().unwrap_or(0);
        let mut left = self.count;
        while left > 0 {
            let len = left.min(width - column);
            // SAFETY: these `len` elements are part of the walk.
            unsafe { row::<T, GATHER>(at.cast(), step, block, len) };
            block = block.wrapping_add(len);
            left -= len;
            at = at.wrapping_offset(-step * column as isize);
            column = 0;
            for ((position, &extent), &stride) in index.iter_mut().zip(outer).zip(strides).rev() {
                if *position + 1 < extent {
                    *position += 1;
                    at = at.wrapping_offset(stride);
                    break;
                }
                at = at.wrapping_offset(-stride * *position as isize);
                *position = 0;
            }
        }
    }
}

/// A rectangle of an array whose columns are close-packed, and a block whose rows are.
pub(super) struct Band {
    /// The array's element at the top left.
    pub(super) at: *mut u8,
    pub(super) strides: [isize; 2],
    pub(super) shape: [usize; 2],
    pub(super) size: usize,
    pub(super) block: *mut u8,
    /// The bytes from one row of the block to the next.
    pub(super) pitch: usize,
}

impl Band {
    /// # Safety
    ///
    /// The rectangle is within the array, which is readable. The block has room for it elsewhere.
    pub(super) unsafe fn gather(&self) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.copy((self.at, self.strides), self.block_side()) }
    }

    /// # Safety
    ///
    /// As for [`gather`](Self::gather), and the array is writable.
    pub(super) unsafe fn scatter(&self) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.copy(self.block_side(), (self.at, self.strides)) }
    }

    fn block_side(&self) -> Side {
        (self.block, [self.pitch as isize, self.size as isize])
    }

    /// # Safety
    ///
    /// As for [`by_columns`].
    unsafe fn copy(&self, from: Side, to: Side) {
        let copy = match self.size {
            1 => by_columns::<u8>,
            2 => by_columns::<u16>,
            4 => by_columns::<u32>,
            _ => by_columns::<u64>,
        };
        // SAFETY: both sides hold the rectangle.
        unsafe { copy(self.shape, from, to, (self.at, self.strides)) }
    }
}

/// Asks for the cache line at any address, where Rust has a way to.
#[inline(always)]
pub(super) fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
}

/// The first element of a rectangle, and its strides down and across.
type Side = (*mut u8, [isize; 2]);

/// # Safety
///
/// Both sides hold a rectangle of this shape, apart from each other. The third is one of them.
unsafe fn by_columns<T: Copy>(
    [rows, columns]: [usize; 2],
    from: Side,
    to: Side,
    (array, [down, across]): Side,
) {
    /// The processor cannot foresee steps from page to page, so it is told this many columns ahead.
    const AHEAD: isize = 12;
    for column in 0..columns as isize {
        let later = array.wrapping_offset((column + AHEAD).wrapping_mul(across));
        let last = down * (rows as isize - 1);
        [0, last / 2, last].into_iter().for_each(|offset| prefetch(later.wrapping_offset(offset)));
        for row in 0..rows as isize {
            let element = |(first, [down, across]): Side| {
                first.wrapping_offset(row * down + column * across).cast::<T>()
            };
            // SAFETY: the element is within the rectangle, and no alignment is assumed.
            unsafe { element(to).write_unaligned(element(from).read_unaligned()) };
        }
    }
}

/// # Safety
///
/// `array` has `len` elements `step` bytes apart, and `block` has `len` aligned ones elsewhere.
#[inline(always)]
unsafe fn row<T: Copy, const GATHER: bool>(array: *mut T, step: isize, block: *mut T, len: usize) {
    /// Below this, a call to `memcpy` costs more than the copy.
    const SHORT: usize = 8;
    // SAFETY: every access is to one of those elements, and assumes no alignment of `array`.
    unsafe {
        if step == size_of::<T>() as isize && len > SHORT {
            let (from, to) = if GATHER { (array, block) } else { (block, array) };
            ptr::copy_nonoverlapping(from.cast::<u8>(), to.cast::<u8>(), len * size_of::<T>());
        } else if GATHER && step == 0 {
            let value = array.read_unaligned();
            (0..len).for_each(|i| block.add(i).write(value));
        } else {
            let is_alternate = step == 2 * size_of::<T>() as isize;
            let done = if is_alternate { alternate::<T, GATHER>(array, block, len) } else { 0 };
            for i in done..len {
                let element = array.byte_offset(step * i as isize);
                match GATHER {
                    true => block.add(i).write(element.read_unaligned()),
                    false => element.write_unaligned(block.add(i).read()),
                }
            }
        }
    }
}

/// Moves every other element, as one part of complex numbers lies, in whole runs. It gives how many it moved.
///
/// # Safety
///
/// As for [`row`], with a step of two elements.
#[inline(always)]
unsafe fn alternate<T: Copy, const GATHER: bool>(
    array: *mut T,
    block: *mut T,
    len: usize,
) -> usize {
    const RUN: usize = 8;
    for start in (0..len / RUN).map(|run| run * RUN) {
        // SAFETY: these are among the caller's elements.
        unsafe {
            let (array, block) = (array.add(2 * start), block.add(start).cast::<[T; RUN]>());
            // The lines for the next block can arrive while the kernel works on this one.
            for line in 0..(2 * size_of::<[T; RUN]>()).div_ceil(LINE) {
                prefetch(array.wrapping_add(2 * len).cast::<u8>().wrapping_add(line * LINE));
            }
            if GATHER {
                block.write(std::array::from_fn(|at| array.add(2 * at).read_unaligned()));
            } else {
                block
                    .read()
                    .into_iter()
                    .enumerate()
                    .for_each(|(at, it)| array.add(2 * at).write_unaligned(it));
            }
        }
    }
    len / RUN * RUN
}
