//! Launches on a device, to which slices are copied whole.

use super::interface::{Declared, Interface, NO_FAULT, Shape, Slot, Usage};
use super::memory::atomic::Update;
use super::signature::{Raw, sealed};
use super::sums::{Pool, Sums};
use super::{Atomic, AtomicInteger, Buffer, Chunks, Data, In, InOut, Out};
use crate::device::{Argument, Place, Program};
use crate::error::shortened;
use crate::{DeviceArray, Error, ErrorKind, Result};

/// # Safety
///
/// There is a valid argument for each parameter, of its type unless it is on the device. Those that
/// the kernel writes overlap no other.
pub(super) unsafe fn launch(
    program: &Program,
    (interface, pool): (&Interface, &Pool),
    extents: [usize; 3],
    args: &[Raw],
) -> Result<()> {
    let lengths =
        interface.declared.iter().zip(args).map(|(declared, arg)| elements(declared, arg));
    let mut shape = Shape::default();
    interface.measure(extents, lengths.collect::<Result<Vec<_>>>()?.into_iter(), &mut shape)?;
    if shape.count == 0 {
        return Ok(());
    }
    let sums = Sums::new(interface, pool, args, shape.count)?;
    let mut share = sums.share()?;
    let mut fault = NO_FAULT;
    let fault_at = (&raw mut fault).cast();
    let argument = |&slot: &Slot| match slot {
        Slot::Argument { position, offset, .. } => {
            let (declared, Raw { address: first, len, place, .. }) =
                (&interface.declared[position], args[position]);
            match declared.usage {
                // SAFETY: this is one of the uniform's lanes.
                Usage::Uniform => unsafe {
                    Argument::scalar_at(first.add(offset), declared.ty.size())
                },
                Usage::Sum => {
                    let digits = share.digits(position);
                    let (first, bytes) = (digits.as_mut_ptr().cast(), size_of_val(digits));
                    Argument::Whole { first, bytes, is_read: true, is_written: true }
                }
                _ if place != Place::Host => Argument::Packed(first),
                usage => Argument::Whole {
                    first,
                    bytes: len * declared.element_bytes(),
                    is_read: usage != Usage::Out,
                    is_written: usage.is_written(),
                },
            }
        }
        Slot::First => Argument::Scalar(0),
        Slot::Extent(axis) => Argument::Scalar(shape.extents[axis].into()),
        Slot::Length(position) => Argument::Scalar(shape.lengths[position].into()),
        Slot::Fault => {
            Argument::Whole { first: fault_at, bytes: 8, is_read: true, is_written: true }
        }
        Slot::Host(_) => unreachable!("a kernel that calls the host does not load"),
    };
    // SAFETY: the lengths fit the size, and the kernel checks every index.
    unsafe { program.launch(&Vec::from_iter(interface.slots.iter().map(argument)), shape.count)? };
    sums.give_back(share);
    // SAFETY: the arguments are valid, and no kernel runs.
    unsafe { sums.finish()? };
    interface.outcome(fault, &shape)
}

/// The count of an argument's elements. Rust has not checked the type of an array on the GPU.
fn elements(&Declared { ref name, ty, width, .. }: &Declared, arg: &Raw) -> Result<usize> {
    let (name, len) = (|| shortened(name), arg.len);
    match arg.dtype {
        None => Ok(len),
        Some(given) if given != ty => {
            let message =
                format!("`{}` holds {ty}, but its array on the GPU holds {given}", name());
            Err(Error::new(ErrorKind::Type, message))
        }
        Some(_) if !len.is_multiple_of(width) => {
            let message =
                format!("`{}` has {len} scalars, which are not vectors of {width}", name());
            Err(Error::new(ErrorKind::Shape, message))
        }
        Some(_) => Ok(len / width),
    }
}

macro_rules! device_arguments {
    ($([$($generics:tt)*] $kind:ty: $reference:ty;)*) => {$(
        impl<$($generics)*> sealed::Argument<$kind> for $reference {
            fn raw(&mut self) -> Raw {
                let view = DeviceArray::raw(self);
                Raw { address: view.first, len: view.layout.len, place: view.place, dtype: Some(view.dtype()) }
            }
        }
    )*};
}

device_arguments! {
    [D: Data] In<D>: &DeviceArray;
    [D: Data] Buffer<D>: &DeviceArray;
    [D: Data] Out<D>: &mut DeviceArray;
    [D: Data] InOut<D>: &mut DeviceArray;
    [D: Data] Chunks<D>: &mut DeviceArray;
    [T: AtomicInteger, U: Update] Atomic<T, U>: &mut DeviceArray;
}
