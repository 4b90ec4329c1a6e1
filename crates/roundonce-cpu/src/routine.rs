//! Machine code mapped into this process.

use crate::function_table::Registration;
use crate::pages::Pages;
use crate::program::Image;
use roundonce_ir::{Executable, Fault, Param, Role, run_row_by_row};
use smallvec::SmallVec;

type Entry = unsafe extern "C" fn(*const *mut u8, usize, usize, *mut u8);

/// A kernel that is ready to call. Dropping it frees the code.
#[derive(Debug)]
pub struct Routine {
    /// It points into `code`, so it comes first and is dropped first.
    _unwind_data: Registration,
    code: Pages,
    streaming_entry: Option<usize>,
    rows_entry: Option<usize>,
    scratch_bytes: usize,
    lanes: usize,
    instructions: usize,
    /// The position and the element size of each output.
    outputs: Vec<(usize, usize)>,
}

impl Routine {
    /// The processor must have the image's instruction set.
    pub(crate) fn load(image: &Image, params: &[Param]) -> std::io::Result<Self> {
        let outputs = params.iter().enumerate().filter(|(_, param)| param.role == Role::Output);
        let code = Pages::new(&image.bytes)?;
        // SAFETY: the pages are a copy of the image, and the order of the fields keeps them longer.
        let unwind_data = unsafe { Registration::new(code.start(), image.function_table.clone()) }?;
        Ok(Self {
            _unwind_data: unwind_data,
            code,
            streaming_entry: image.streaming_entry,
            rows_entry: image.rows_entry,
            scratch_bytes: image.scratch_bytes,
            lanes: image.lanes,
            instructions: image.instructions,
            outputs: outputs.map(|(position, param)| (position, param.ty.size())).collect(),
        })
    }

    /// Where an offset in the image is in this process.
    #[inline]
    pub(crate) fn address(&self, offset: usize) -> *const u8 {
        self.code.start().wrapping_add(offset)
    }

    /// # Safety
    ///
    /// `entry` is one of the image's, and the arguments are as it needs them for `start..end`.
    #[inline]
    unsafe fn call(&self, entry: usize, args: *const *mut u8, start: usize, end: usize) {
        let mut scratch = Vec::<u8>::with_capacity(self.scratch_bytes);
        // SAFETY: this is a function of that type, in pages that `self` keeps executable, for a
        // processor that was checked. It touches only `scratch` and the arguments.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.address(entry));
            entry(args, start, end, scratch.as_mut_ptr());
        }
    }

    /// The first index at which every output starts a cache line.
    fn aligned_start(&self, args: &[*mut u8]) -> Option<usize> {
        (0..Image::ALIGNMENT).find(|index| {
            let aligned = |&(position, size): &(usize, usize)| {
                (args[position].addr() + index * size).is_multiple_of(Image::ALIGNMENT)
            };
            self.outputs.iter().all(aligned)
        })
    }
}

impl Executable for Routine {
    unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool) -> Result<(), Fault> {
        // SAFETY: our caller vouches for these elements.
        let call = |entry, start, end| unsafe { self.call(entry, args.as_ptr(), start, end) };
        let entry = self.streaming_entry.filter(|_| streaming);
        match entry.and_then(|entry| Some((entry, self.aligned_start(args)?))) {
            Some((entry, start)) if start < count => {
                call(0, 0, start);
                call(entry, start, count);
            }
            _ => call(0, 0, count),
        }
        Ok(())
    }

    unsafe fn run_rows(
        &self,
        args: &[*mut u8],
        pitches: &[isize],
        [rows, count]: [usize; 2],
    ) -> Result<(), Fault> {
        let Some(entry) = self.rows_entry.filter(|_| count >= self.lanes && rows > 0) else {
            // SAFETY: the caller's promises are passed on.
            return unsafe { run_row_by_row(self, args, pitches, [rows, count]) };
        };
        let numbers = pitches[..args.len()].iter().map(|&pitch| pitch as usize).chain([rows]);
        let mut table = SmallVec::<[_; 32]>::from_slice(args);
        table.extend(numbers.map(std::ptr::without_provenance_mut));
        // SAFETY: the table is as this entry needs it, and the caller vouches for each row.
        unsafe { self.call(entry, table.as_mut_ptr(), 0, count) };
        Ok(())
    }

    fn lanes(&self) -> usize {
        self.lanes
    }

    fn instructions(&self) -> Option<usize> {
        Some(self.instructions)
    }
}
