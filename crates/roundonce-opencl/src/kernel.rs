//! OpenCL C that the driver has compiled.

use crate::driver::{Handle, failed_in, number_in, queued, text_in};
use crate::{Context, Error, Result};
use cl3::command_queue::{enqueue_nd_range_kernel, flush};
use cl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use cl3::kernel::{
    CL_KERNEL_WORK_GROUP_SIZE, create_kernel, get_kernel_work_group_data, release_kernel,
    set_kernel_arg,
};
use cl3::program::{
    CL_PROGRAM_BUILD_LOG, build_program, create_program_with_source, get_program_build_data,
    release_program,
};
use std::ffi::CStr;
use std::ops::Range;
use std::ptr::{from_ref, null, null_mut};

/// A compiler's log may quote every line of a long kernel.
const LOG_CHARACTERS: usize = 1000;

/// One argument of a [`Kernel`].
#[derive(Clone, Copy, Debug)]
pub enum Word {
    /// A pointer to the start of the buffer that has this address.
    Buffer(usize),
    /// A `ulong`.
    Number(u64),
}

/// A `__kernel` function on a device. Work that is queued keeps it alive.
pub struct Kernel {
    context: &'static Context,
    handle: Handle,
}

impl Kernel {
    /// Compiles `source`, which defines `entry`.
    pub fn build(context: &'static Context, source: &str, entry: &CStr) -> Result<Self> {
        let device = context.description.id.0;
        // Some drivers print their warnings on the process's standard error.
        let options = match context.description.rounds_division {
            true => c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt",
            false => c"-cl-std=CL1.2 -w",
        };
        context.call(|_| {
            let program = create_program_with_source(context.handle.0, &[source])
                .map_err(failed_in("clCreateProgramWithSource"))?;
            let kernel = match build_program(program, &[device], options, None, null_mut()) {
                Ok(()) => create_kernel(program, entry).map_err(failed_in("clCreateKernel")),
                Err(CL_BUILD_PROGRAM_FAILURE) => {
                    let log = get_program_build_data(program, device, CL_PROGRAM_BUILD_LOG);
                    let log = text_in(&log.unwrap_or_default());
                    Err(Error::Build(log.chars().take(LOG_CHARACTERS).collect()))
                }
                Err(code) => Err(failed_in("clBuildProgram")(code)),
            };
            // SAFETY: the program is not named again, and a kernel keeps its own alive.
            let _ = unsafe { release_program(program) };
            Ok(Self { context, handle: Handle(kernel?) })
        })
    }

    /// The most work items that a work group of this kernel can have.
    pub(crate) fn largest_group(&self) -> Result<usize> {
        let device = self.context.description.id.0;
        let size = self.context.call(|_| {
            get_kernel_work_group_data(self.handle.0, device, CL_KERNEL_WORK_GROUP_SIZE)
                .map_err(failed_in("clGetKernelWorkGroupInfo"))
        })?;
        Ok(number_in(&size) as usize)
    }

    /// Queues the work items with these numbers, in groups of a size that divides their count, or of the driver's choice.
    ///
    /// # Safety
    ///
    /// The words are what the kernel takes, and it keeps within its buffers, which stay alive
    /// during this call.
    pub unsafe fn launch(
        &self,
        words: &[Word],
        items: Range<usize>,
        group: Option<usize>,
    ) -> Result<()> {
        self.context.call(|queue| {
            let kernel = self.handle.0;
            for (position, word) in (0..).zip(words) {
                let buffer;
                let (size, value) = match word {
                    Word::Number(number) => (size_of_val(number), from_ref(number).cast()),
                    &Word::Buffer(address) => {
                        buffer = self.context.locate(address, 0)?.0.0;
                        (size_of_val(&buffer), from_ref(&buffer).cast())
                    }
                };
                // SAFETY: the value has this size, and the driver copies it.
                unsafe { set_kernel_arg(kernel, position, size, value) }
                    .map_err(failed_in("clSetKernelArg"))?;
            }
            let group = group.as_ref().map_or(null(), from_ref);
            // SAFETY: there is one size of each kind, and the caller vouches for the kernel.
            let event = unsafe {
                enqueue_nd_range_kernel(
                    queue.0,
                    kernel,
                    1,
                    &items.start,
                    &items.len(),
                    group,
                    0,
                    null(),
                )
            };
            queued("clEnqueueNDRangeKernel", event)?;
            flush(queue.0).map_err(failed_in("clFlush"))
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this is the only reference to the kernel, apart from the driver's own.
        let _ = self.context.call(|_| Ok(unsafe { release_kernel(self.handle.0) }));
    }
}
