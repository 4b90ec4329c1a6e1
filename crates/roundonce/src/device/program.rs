//! The interface of a device, and the one way to launch compiled code on it or on the host.

use super::pool;
use crate::Result;
use crate::error::stopped;
use roundonce_ir::{Executable, Module};
use smallvec::SmallVec;
use std::ops::Range;

/// Moves a range of positions between an array on the host and packed, aligned memory.
pub(crate) type Transfer<'a> = &'a dyn Fn(Range<usize>, *mut u8);

/// Work goes into the calling thread's [queue](Self::queue), and runs in that order while the host goes
/// on. A method returns once it has no more use for the host's memory. The host cannot use a
/// device's addresses.
pub(crate) trait Device: Sync {
    /// The memory may be dropped while work that uses it is still queued.
    fn allocate(&'static self, bytes: usize) -> Result<Memory>;

    /// A number for the queue that this thread's work now goes into.
    fn queue(&self) -> usize;

    /// Waits for the work in that queue, and reports any failure in it.
    fn wait(&'static self) -> Result<()>;

    /// Copies in `bytes`, which `pack` gives in ranges that start at multiples of 16.
    ///
    /// # Safety
    ///
    /// Those bytes are allocated, and nothing else uses them meanwhile.
    unsafe fn upload(&'static self, to: *mut u8, bytes: usize, pack: Transfer<'_>) -> Result<()>;

    /// Copies out `bytes`, which `unpack` takes in ranges that start at multiples of 16.
    ///
    /// # Safety
    ///
    /// Those bytes are allocated, and nothing writes to them meanwhile.
    unsafe fn download(
        &'static self,
        from: *mut u8,
        bytes: usize,
        unpack: Transfer<'_>,
    ) -> Result<()>;

    /// Lowers the module by the device's own table of native operations, and loads it.
    fn compile(&'static self, module: &Module, fused: bool) -> Result<Box<dyn DeviceCode>>;
}

/// Bytes that are aligned to 64, and hold anything at first.
pub(crate) struct Memory {
    pub(crate) first: *mut u8,
    /// Frees them when it is dropped.
    pub(crate) _owner: Box<dyn Send + Sync>,
}

// SAFETY: the owner may be shared, and going through the address is unsafe in itself.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

pub(crate) trait DeviceCode: Send + Sync {
    /// # Safety
    ///
    /// As for [`Program::launch`], but no argument is [`Argument::Whole`]. If it finds no memory, it has
    /// changed nothing.
    unsafe fn launch(&self, args: &[Argument<'_>], count: usize) -> Result<()>;
}

/// What a launch gives for one parameter.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code, reason = "only a device reads the rest"))]
pub(crate) enum Argument<'a> {
    /// A scalar, in the first bytes of a word whose others are zero.
    Scalar(u64),
    /// Packed elements in the memory of whatever runs the code.
    Packed(*mut u8),
    /// Packed elements on the host. A device works on a copy of them.
    Whole { first: *mut u8, bytes: usize, is_read: bool, is_written: bool },
    /// An input or an output on the host, which passes through the device in parts.
    Streamed(Transfer<'a>),
    /// An output on a device that nobody wants.
    Discarded,
}

impl Argument<'_> {
    /// # Safety
    ///
    /// The `size` bytes at `element` are readable, and at most 8.
    pub(crate) unsafe fn scalar_at(element: *const u8, size: usize) -> Self {
        let mut bytes = [0; 8];
        // SAFETY: the caller vouches for the size.
        unsafe { element.copy_to_nonoverlapping(bytes.as_mut_ptr(), size) };
        Self::Scalar(u64::from_ne_bytes(bytes))
    }
}

/// A module that is ready to run.
pub(crate) enum Program {
    Host(Box<dyn Executable>),
    Device(&'static dyn Device, Box<dyn DeviceCode>),
}

impl Program {
    /// The code for the host, whose short loops call it without a list of arguments to convert.
    #[inline]
    pub(crate) fn executable(&self) -> Option<&dyn Executable> {
        match self {
            Self::Host(executable) => Some(&**executable),
            Self::Device(..) => None,
        }
    }

    /// Runs `count` invocations.
    ///
    /// # Safety
    ///
    /// There is an argument for each parameter, with memory as [`Executable::run`] requires. What
    /// lies on a device is aligned. The host takes only scalars and packed elements.
    pub(crate) unsafe fn launch(&self, args: &[Argument<'_>], count: usize) -> Result<()> {
        let executable = match self {
            Self::Host(executable) => executable,
            Self::Device(device, code) => {
                // SAFETY: the caller's promises are passed on.
                return unsafe { launch_on_copies(*device, &**code, args, count) };
            }
        };
        let pointer = |arg: &Argument<'_>| match arg {
            Argument::Scalar(word) => std::ptr::from_ref(word).cast_mut().cast(),
            Argument::Packed(first) | Argument::Whole { first, .. } => *first,
            _ => unreachable!("the host takes only scalars and packed elements"),
        };
        let pointers = SmallVec::<[_; 32]>::from_iter(args.iter().map(pointer));
        // SAFETY: the caller's promises are passed on.
        unsafe { executable.run(&pointers, count, false) }.map_err(stopped)
    }
}

/// # Safety
///
/// As for [`Program::launch`].
unsafe fn launch_on_copies(
    device: &'static dyn Device,
    code: &dyn DeviceCode,
    args: &[Argument<'_>],
    count: usize,
) -> Result<()> {
    let (mut args, mut copies) = (args.to_vec(), Vec::<(Memory, _, _, _)>::new());
    // SAFETY: each copy has as many bytes as its original, and each range lies within both.
    unsafe {
        for arg in &mut args {
            let Argument::Whole { first, bytes, is_read, is_written } = *arg else { continue };
            // An input and an output may be one array.
            if let Some((copy, ..)) = copies.iter().find(|it| it.1 == first && it.2 == bytes) {
                *arg = Argument::Packed(copy.first);
                continue;
            }
            let copy = pool::borrow(device, bytes)?;
            device.upload(copy.first, if is_read { bytes } else { 0 }, &|range, packed| {
                packed.copy_from_nonoverlapping(first.add(range.start), range.len())
            })?;
            *arg = Argument::Packed(copy.first);
            copies.push((copy, first, bytes, is_written));
        }
        pool::making_room(|| code.launch(&args, count))?;
        copies.iter().filter(|it| it.3).try_for_each(|&(ref copy, first, bytes, _)| {
            device.download(copy.first, bytes, &|range, packed| {
                first.add(range.start).copy_from_nonoverlapping(packed, range.len())
            })
        })
    }
}
