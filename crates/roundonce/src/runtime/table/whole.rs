//! A table of all the results of an expression of one 16-bit array.

use super::ENTRIES;
use crate::runtime::Compiled;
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
    pub(super) unsafe fn new(code: &Compiled, scalars: &[*mut u8], result: DType) -> Option<Self> {
        let mut inputs: Vec<u16> = (0..=u16::MAX).collect();
        let mut results = vec![0_u8; ENTRIES * result.size()];
        let mut args = vec![inputs.as_mut_ptr().cast(), results.as_mut_ptr()];
        args.extend_from_slice(scalars);
        // SAFETY: both arrays have that many elements.
        unsafe { code.executable().run(&args, ENTRIES, false) }.ok()?;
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
        const AT_ONCE: usize = 16;
        let entries: &[[u8; SIZE]; ENTRIES] =
            self.results.as_chunks().0.try_into().expect("a whole table");
        let whole = count - count % AT_ONCE;
        // SAFETY: every index is below `count`, and each element is read before it is written.
        unsafe {
            for start in (0..whole).step_by(AT_ONCE) {
                for i in (0..AT_ONCE / 2).map(|pair| start + 2 * pair) {
                    let pair = input.add(i).cast::<u32>().read_unaligned();
                    let [first, second] =
                        if cfg!(target_endian = "big") { [16, 0] } else { [0, 16] }
                            .map(|shift| (pair >> shift) as u16);
                    output.add(i).write(entries[usize::from(first)]);
                    // Otherwise the two stores are merged, which takes more instructions.
                    compiler_fence(Ordering::SeqCst);
                    output.add(i + 1).write(entries[usize::from(second)]);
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
