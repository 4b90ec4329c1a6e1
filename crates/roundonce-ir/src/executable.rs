//! What the runtime needs from a kernel that runs on the host.

use crate::DType;
use crate::op::ones;
use smallvec::SmallVec;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

/// Why a kernel stopped, such as a device that failed.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// A kernel that is ready to run over host memory.
pub trait Executable: Send + Sync {
    /// Runs invocations `0..count`. The caller's floating-point state neither matters nor changes.
    ///
    /// `streaming` hints that the outputs are too large to be worth keeping in the cache.
    /// After a fault, any part of the outputs may have been written.
    ///
    /// # Safety
    /// `args` has one pointer for each parameter of the module, in order: to one element for a
    /// scalar, and to `count` contiguous elements for an input or output. None need be aligned.
    /// Nothing else writes to them, or reads the outputs, during the call. An output overlaps
    /// nothing, or is exactly an input with elements of the same size. A buffer is aligned to its
    /// elements, and holds each one that the kernel indexes, all below 2^31. Where a kernel runs
    /// on copies, a buffer is writable and has the length that loading was told. A
    /// [`HostFunction`] is valid.
    unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool) -> Result<(), Fault>;

    /// Runs `count` invocations for each of some `rows`, and moves each argument on by its pitch in
    /// bytes from one to the next.
    ///
    /// # Safety
    /// As for [`run`](Self::run), in each row. An invocation may run twice, so no output overlaps
    /// an input, and the kernel changes nothing else.
    unsafe fn run_rows(
        &self,
        args: &[*mut u8],
        pitches: &[isize],
        [rows, count]: [usize; 2],
    ) -> Result<(), Fault> {
        // SAFETY: the caller's promises are passed on.
        unsafe { run_row_by_row(self, args, pitches, [rows, count]) }
    }

    /// The invocations in one group, which run side by side. Whole groups are the fastest.
    fn lanes(&self) -> usize {
        1
    }

    /// The instructions that a group takes if no loop repeats and no cold block runs, where that is known.
    fn instructions(&self) -> Option<usize> {
        None
    }
}

/// [`Executable::run_rows`], by a call for each row.
///
/// # Safety
/// As for that.
pub unsafe fn run_row_by_row(
    code: &(impl Executable + ?Sized),
    args: &[*mut u8],
    pitches: &[isize],
    [rows, count]: [usize; 2],
) -> Result<(), Fault> {
    let mut args = SmallVec::<[_; 16]>::from_slice(args);
    for _ in 0..rows {
        // SAFETY: the caller vouches for each row.
        unsafe { code.run(&args, count, false)? };
        args.iter_mut().zip(pitches).for_each(|(arg, &pitch)| *arg = arg.wrapping_offset(pitch));
    }
    Ok(())
}

/// Takes the function itself, and the bit pattern of argument `k` at `args[k * stride]`. Only the
/// low bits of each pattern count, in the result too.
type HostCall = unsafe extern "C" fn(*const HostFunction, *const u64, usize) -> u64;

type Closure = dyn Fn(&[u64]) -> u64 + Send + Sync;

/// A closure that a kernel can call, from any thread.
#[repr(C)]
pub struct HostFunction {
    /// First, where machine code finds it.
    call: HostCall,
    types: Vec<DType>,
    closure: Box<Closure>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl HostFunction {
    /// A function of arguments of these types, which it gets as zero-extended bit patterns.
    pub fn new(types: Vec<DType>, closure: impl Fn(&[u64]) -> u64 + Send + Sync + 'static) -> Self {
        Self { call: host_call, types, closure: Box::new(closure), panic: Mutex::new(None) }
    }

    /// The first panic since the last time of asking. A call that panics returns zero.
    pub fn take_panic(&self) -> Option<Box<dyn Any + Send>> {
        self.panic.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub(crate) fn apply(&self, args: impl Iterator<Item = u64>) -> u64 {
        let args: SmallVec<[u64; 8]> =
            self.types.iter().zip(args).map(|(&ty, bits)| bits & ones(ty)).collect();
        catch_unwind(AssertUnwindSafe(|| (self.closure)(&args))).unwrap_or_else(|panic| {
            self.panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(panic);
            0
        })
    }
}

unsafe extern "C" fn host_call(
    function: *const HostFunction,
    args: *const u64,
    stride: usize,
) -> u64 {
    // SAFETY: the kernel passes its parameter, and has written one word for each type.
    unsafe { (*function).apply((0..(*function).types.len()).map(|k| args.add(k * stride).read())) }
}
