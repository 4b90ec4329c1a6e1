//! A kernel linked into this process.

use crate::library::Linked;
use roundonce_ir::{Executable, Fault};

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*const *mut u8, usize, usize, *mut u8);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*const *mut u8, usize, usize, *mut u8);

/// A kernel that is ready to call. Dropping it frees the code.
#[derive(Debug)]
pub struct Routine {
    code: Linked,
    scratch_bytes: usize,
    lanes: usize,
}

impl Routine {
    /// `code` is an entry for this processor.
    pub(crate) fn new(code: Linked, scratch_bytes: usize, lanes: usize) -> Self {
        Self { code, scratch_bytes, lanes }
    }
}

impl Executable for Routine {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        let mut scratch = Vec::<u8>::with_capacity(self.scratch_bytes);
        // SAFETY: the address is that of a function of this type, which `self` keeps mapped. It
        // touches only `scratch` and the elements that our caller vouches for.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.code.address());
            entry(args.as_ptr(), 0, count, scratch.as_mut_ptr());
        }
        Ok(())
    }

    fn lanes(&self) -> usize {
        self.lanes
    }
}
