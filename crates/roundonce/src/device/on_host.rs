//! A device's code behind the interface of the host's, which the conformance suite calls.

use super::program::{Argument, Program};
use roundonce_ir::{Executable, Fault, Param, Role};
use std::ops::Range;

pub(super) struct OnHost {
    pub(super) program: Program,
    pub(super) params: Vec<Param>,
    /// The elements of each buffer.
    pub(super) buffer_length: usize,
}

impl Executable for OnHost {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        let transfer = |(&array, &Param { role, ty }): (&*mut u8, &Param)| {
            move |range: Range<usize>, packed: *mut u8| {
                let part = array.wrapping_add(range.start * ty.size());
                let (from, to) = if role == Role::Input { (part, packed) } else { (packed, part) };
                // SAFETY: the range is within `count`, and the packed memory is the device's own.
                unsafe { to.copy_from_nonoverlapping(from, range.len() * ty.size()) };
            }
        };
        let transfers = Vec::from_iter(args.iter().zip(&self.params).map(transfer));
        let args = args.iter().zip(&self.params).zip(&transfers);
        let args = args.map(|((&first, param), transfer)| match param.role {
            // SAFETY: a scalar's argument points to one element.
            Role::Scalar => unsafe { Argument::scalar_at(first, param.ty.size()) },
            Role::Buffer => {
                let bytes = self.buffer_length * param.ty.size();
                Argument::Whole { first, bytes, is_read: true, is_written: true }
            }
            _ => Argument::Streamed(transfer),
        });
        // SAFETY: the caller's promises are passed on.
        Ok(unsafe { self.program.launch(&Vec::from_iter(args), count) }?)
    }
}
