//! A table of all the results of an expression of one 16-bit array.

use super::ENTRIES;
use roundonce_ir::{DType, Executable, Fault};
use std::sync::atomic::{Ordering, compiler_fence};

/// Takes the same arguments as the code that it was made from.
pub(super) struct Table {
    /// The bytes of each result.
    results: Vec<u8>,
}

impl Table {
    /// # Safety
    ///
    /// `code` takes a 16-bit input, an output of type `result` and then `scalars`.
    pub(super) unsafe fn new(
        code: &dyn Executable,
        scalars: &[*mut u8],
        result: DType,
    ) -> Option<Self> {
        let mut inputs: Vec<u16> = (0..=u16::MAX).collect();
        let mut results = vec![0_u8; ENTRIES * result.size()];
        let mut args = vec![inputs.as_mut_ptr().cast(), results.as_mut_ptr()];
        args.extend_from_slice(scalars);
        // SAFETY: both arrays have that many elements.
        unsafe { code.run(&args, ENTRIES, false) }.ok()?;
        Some(Self { results })
    }

    /// Plain loads, which measure as fast as AVX2's gather.
    ///
    /// # Safety
    ///
    /// Results have `SIZE` bytes, and the arrays are as for [`Executable::run`].
    unsafe fn look_up<const SIZE: usize>(
        &self,
        input: *const u16,
        output: *mut [u8; SIZE],
        count: usize,
    ) {
        const AT_ONCE: usize = 32;
        const AHEAD: usize = 1024;
        let entries: &[[u8; SIZE]; ENTRIES] =
            self.results.as_chunks().0.try_into().expect("a whole table");
        let whole = count - count % AT_ONCE;
        // SAFETY: every index is below `count`, and each element is read before it is written.
        unsafe {
            for start in (0..whole).step_by(AT_ONCE) {
                prefetch(input.wrapping_add(start + AHEAD));
                prefetch(output.wrapping_add(start + AHEAD));
                // Two elements at a load and at a store take the fewest instructions.
                for i in (0..AT_ONCE / 2).map(|pair| start + 2 * pair) {
                    let pair = input.add(i).cast::<u32>().read_unaligned();
                    let shifts = if cfg!(target_endian = "big") { [16, 0] } else { [0, 16] };
                    let results = shifts.map(|shift| entries[usize::from((pair >> shift) as u16)]);
                    output.add(i).cast::<[_; 2]>().write(results);
                    // Otherwise more are packed together, at a loss.
                    compiler_fence(Ordering::SeqCst);
                }
            }
            for i in whole..count {
                output.add(i).write(entries[usize::from(input.add(i).read_unaligned())]);
            }
        }
    }
}

impl Executable for Table {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        let (input, output) = (args[0].cast(), args[1]);
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match self.results.len() / ENTRIES {
                1 => self.look_up::<1>(input, output.cast(), count),
                2 => self.look_up::<2>(input, output.cast(), count),
                4 => self.look_up::<4>(input, output.cast(), count),
                _ => self.look_up::<8>(input, output.cast(), count),
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn prefetch<T>(#[allow(unused_variables)] address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
