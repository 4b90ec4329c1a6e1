//! Launches on the GPU, to which slices are copied whole.

use super::interface::{Declared, Interface, NO_FAULT, Shape, Slot, Usage};
use super::memory::atomic::Update;
use super::signature::{Raw, sealed};
use super::{Atomic, AtomicInteger, Buffer, Chunks, Data, In, InOut, Out};
use crate::error::shortened;
use crate::runtime::gpu;
use crate::{Backend, DeviceArray, Error, ErrorKind, Result};
use roundonce_cuda::{self as cuda, Operand};
use roundonce_ir::Module;
use std::slice;
use std::sync::OnceLock;

/// A kernel's code for the GPU. Under `Auto`, the driver is not loaded until a launch needs it.
pub(super) struct Gpu {
    module: Module,
    fused: bool,
    /// The back end that was asked for.
    backend: Backend,
    routine: OnceLock<cuda::Routine>,
}

impl Gpu {
    pub fn new(module: Module, fused: bool, backend: Backend) -> Result<Self> {
        let gpu = Self { module, fused, backend, routine: OnceLock::new() };
        if backend == Backend::Cuda {
            gpu.routine()?;
        }
        Ok(gpu)
    }

    fn routine(&self) -> Result<&cuda::Routine> {
        if let Some(routine) = self.routine.get() {
            return Ok(routine);
        }
        if !matches!(self.backend, Backend::Auto | Backend::Cuda) {
            return Err(gpu::cannot_use_array(self.backend));
        }
        let routine = gpu::load(&self.module, self.fused).map_err(|reason| {
            Error::new(reason.kind(), format!("the cuda back end is unusable: {reason}"))
        })?;
        Ok(self.routine.get_or_init(|| routine))
    }

    /// # Safety
    ///
    /// There is a valid argument for each parameter, of its type unless it is on the GPU. Those that
    /// the kernel writes overlap no other.
    pub unsafe fn launch(
        &self,
        interface: &Interface,
        extents: [usize; 3],
        args: &[Raw],
    ) -> Result<()> {
        let routine = self.routine()?;
        let parameters = || interface.declared.iter().zip(args);
        let lengths = parameters().map(|(declared, arg)| elements(declared, arg));
        let mut shape = Shape::default();
        interface.measure(extents, lengths.collect::<Result<Vec<_>>>()?.into_iter(), &mut shape)?;
        if shape.count == 0 {
            return Ok(());
        }

        let bytes = |declared: &Declared, arg: &Raw| arg.len * declared.element_bytes();
        let mut copies = Vec::new();
        for (declared, arg) in parameters() {
            copies.push(match declared.usage {
                _ if arg.on_device.is_some() => None,
                Usage::Uniform => None,
                Usage::Out => Some(gpu::allocate(bytes(declared, arg))?),
                // SAFETY: the argument is a slice of this many bytes.
                _ => Some(upload(unsafe {
                    slice::from_raw_parts(arg.address, bytes(declared, arg))
                })?),
            });
        }
        let mut word = NO_FAULT.to_le_bytes();
        let checks = interface.slots.iter().any(|slot| matches!(slot, Slot::Fault));
        let fault = checks.then(|| upload(&word)).transpose()?;

        let operand = |&slot: &Slot| match slot {
            Slot::Argument { position, offset, .. } => {
                let (declared, address) = (&interface.declared[position], args[position].address);
                match (declared.usage, &copies[position]) {
                    // SAFETY: this is one of the uniform's lanes.
                    (Usage::Uniform, _) => unsafe {
                        Operand::scalar_at(address.add(offset), declared.ty.size())
                    },
                    (_, Some(copy)) => Operand::Packed(copy.address()),
                    (_, None) => Operand::Packed(address.addr() as u64),
                }
            }
            Slot::First => Operand::Scalar(0),
            Slot::Extent(axis) => Operand::Scalar(shape.extents[axis].into()),
            Slot::Length(position) => Operand::Scalar(shape.lengths[position].into()),
            Slot::Fault => Operand::Packed(fault.as_ref().map_or(0, cuda::Buffer::address)),
            Slot::Host(_) => unreachable!("a kernel that calls the host does not load"),
        };
        let operands: Vec<_> = interface.slots.iter().map(operand).collect();
        // SAFETY: the lengths fit the size, every array is aligned to 256 bytes, and the kernel
        // checks every index.
        unsafe { routine.compute(&operands, 0..shape.count) }
            .map_err(|stop| gpu::error(stop.error))?;

        for ((declared, arg), copy) in parameters().zip(&copies) {
            if let Some(copy) = copy.as_ref().filter(|_| declared.usage.is_written()) {
                // SAFETY: the slice is borrowed exclusively, and the copy holds valid elements.
                let slice = unsafe { slice::from_raw_parts_mut(arg.address, copy.size()) };
                copy.download(0, slice).map_err(gpu::error)?;
            }
        }
        fault.map_or(Ok(()), |fault| fault.download(0, &mut word)).map_err(gpu::error)?;
        interface.outcome(u64::from_le_bytes(word), &shape)
    }
}

fn upload(bytes: &[u8]) -> Result<cuda::Buffer> {
    let mut buffer = gpu::allocate(bytes.len())?;
    buffer.upload(0, bytes).map_err(gpu::error)?;
    Ok(buffer)
}

/// The count of an argument's elements. Rust has not checked the type of an array on the GPU.
fn elements(&Declared { ref name, ty, width, .. }: &Declared, arg: &Raw) -> Result<usize> {
    let (name, len) = (|| shortened(name), arg.len);
    match arg.on_device {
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
                Raw { address: view.first, len: view.layout.len, on_device: Some(view.layout.dtype) }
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
