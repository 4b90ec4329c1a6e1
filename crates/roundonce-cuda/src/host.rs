//! A routine behind the interface of the CPU's kernels.

use crate::{Buffer, Operand, Routine};
use roundonce_ir::{Executable, Fault, Param, Role};
use std::ops::Range;
use std::slice;

impl Routine {
    /// The routine over packed arrays on the host. Each buffer has `buffer_length` elements.
    pub fn on_host(self, buffer_length: usize) -> impl Executable {
        OnHost { routine: self, buffer_length }
    }
}

struct OnHost {
    routine: Routine,
    buffer_length: usize,
}

impl Executable for OnHost {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        let params = &self.routine.params;
        let transfer = |(&array, &Param { role, ty }): (&*mut u8, &Param)| {
            move |range: Range<usize>, packed: *mut u8| {
                let part = array.wrapping_add(range.start * ty.size());
                let (from, to) = if role == Role::Input { (part, packed) } else { (packed, part) };
                // SAFETY: the range is within `count`, and the pipeline's memory is its own.
                unsafe { to.copy_from_nonoverlapping(from, range.len() * ty.size()) };
            }
        };
        let transfers: Vec<_> = args.iter().zip(params).map(transfer).collect();
        let (mut operands, mut buffers) = (Vec::new(), Vec::new());
        for ((&arg, param), transfer) in args.iter().zip(params).zip(&transfers) {
            operands.push(match param.role {
                // SAFETY: a scalar's argument points to one element.
                Role::Scalar => unsafe { Operand::scalar_at(arg, param.ty.size()) },
                Role::Buffer => {
                    let len = self.buffer_length * param.ty.size();
                    // SAFETY: a buffer has this length, and is this call's alone.
                    let bytes = unsafe { slice::from_raw_parts_mut(arg, len) };
                    let mut buffer = Buffer::new(self.routine.device, len)?;
                    buffer.upload(0, bytes)?;
                    let address = buffer.address();
                    buffers.push((buffer, bytes));
                    Operand::Packed(address)
                }
                _ => Operand::Host(transfer),
            });
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { self.routine.compute(&operands, 0..count) }.map_err(|stop| stop.error)?;
        Ok(buffers.into_iter().try_for_each(|(buffer, bytes)| buffer.download(0, bytes))?)
    }
}
