//! Passes on the GPU, and copies to and from it.

use super::cache::Variants;
use super::offload::Job;
use super::pass::{Operand, Pass, Role, locate};
use super::reduce::Loop;
use super::transfer::Walk;
use super::{Few, Threads};
use crate::array::RawView;
use crate::array::layout::{Layout, Shape};
use crate::plan::Map;
use crate::{Array, Backend, DeviceArray, Error, ErrorKind, Result};
use roundonce_cuda::{self as cuda, Buffer, Device, Interrupted, Routine};
use roundonce_ir::Module;
use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A shorter pass stages its constant inputs, which is quicker than compiling for them.
const SHORTEST_SPECIALISED: usize = 1 << 16;
const ALL_THREADS: Threads = Threads { limit: 0, grain: None };

thread_local! {
    /// The GPU that this thread's calls use. A call speaks to the driver from its own thread only.
    pub(crate) static ORDINAL: Cell<i32> = const { Cell::new(0) };
}

pub(crate) fn device() -> cuda::Result<&'static Device> {
    Device::get(ORDINAL.get())
}

#[cold]
pub(crate) fn error(error: cuda::Error) -> Error {
    let kind = match error {
        cuda::Error::OutOfMemory(_) => ErrorKind::Memory,
        cuda::Error::Driver { .. } => ErrorKind::Device,
        _ => ErrorKind::Unsupported,
    };
    Error::new(kind, error.to_string())
}

pub(crate) fn cannot_use_array(backend: Backend) -> Error {
    let message = format!("the {backend} back end cannot use an array on the GPU");
    Error::new(ErrorKind::Unsupported, message).with_help("download it, or choose auto or cuda")
}

pub(crate) fn load(module: &Module, fused: bool) -> Result<Routine> {
    device().and_then(|device| Routine::load(device, module, fused)).map_err(error)
}

pub(crate) fn allocate(bytes: usize) -> Result<Buffer> {
    device().and_then(|device| Buffer::new(device, bytes)).map_err(error)
}

/// A map's code for the GPU. Neither it nor the driver is loaded until a call needs it.
pub(super) struct Routines {
    map: Arc<Map>,
    /// The back end that was asked for.
    backend: Backend,
    fused: bool,
    loaded: OnceLock<Box<Loaded>>,
}

/// The routines on one GPU, and a list of those on others.
#[derive(Default)]
struct Loaded {
    ordinal: i32,
    general: OnceLock<Routine>,
    variants: Variants<Few<bool>, Routine>,
    folds: Variants<Loop, Routine>,
    next: OnceLock<Box<Loaded>>,
}

impl Routines {
    pub(super) fn new(map: &Arc<Map>, backend: Backend, fused: bool) -> Self {
        Self { map: Arc::clone(map), backend, fused, loaded: OnceLock::new() }
    }

    /// Those on this thread's GPU.
    fn loaded(&self) -> &Loaded {
        let (ordinal, mut link) = (ORDINAL.get(), &self.loaded);
        loop {
            let loaded = link.get_or_init(|| Box::new(Loaded { ordinal, ..Loaded::default() }));
            if loaded.ordinal == ordinal {
                return loaded;
            }
            link = &loaded.next;
        }
    }

    /// Whether a call has to run on the GPU. It is an error if it has to, but may not.
    pub(super) fn must_run(&self, inputs: &[&RawView], outputs: &[&RawView]) -> Result<bool> {
        match (self.backend, inputs.iter().chain(outputs).any(|view| view.on_device)) {
            (Backend::Cuda, _) | (Backend::Auto, true) => Ok(true),
            (_, false) => Ok(false),
            (other, true) => Err(cannot_use_array(other)),
        }
    }

    /// A pass over host arrays, if it may move to the GPU and is long enough to be worth timing.
    pub(super) fn candidate(&self, len: usize, cost: usize) -> Option<Job> {
        Job::new(len, self.map.bytes_per_element(), cost).filter(|_| self.backend == Backend::Auto)
    }

    fn general(&self) -> cuda::Result<&Routine> {
        if let Some(routine) = self.loaded().general.get() {
            return Ok(routine);
        }
        let routine = Routine::load(device()?, &self.map.module(&[]), self.fused)?;
        Ok(self.loaded().general.get_or_init(|| routine))
    }

    /// The code that folds the results.
    pub(super) fn fold(&self, kind: Loop) -> Result<&Routine> {
        self.loaded()
            .folds
            .get(&kind, || load(&kind.module(&self.map, true), self.fused))
            .expect("every fold has room")
    }

    /// Computes these positions of a pass.
    ///
    /// # Safety
    ///
    /// As for [`Nest::run`](super::Nest::run).
    pub(super) unsafe fn run(
        &self,
        pass: &Pass,
        scalars: &[*mut u8],
        threads: Threads,
        range: Range<usize>,
    ) -> Result<(), Interrupted> {
        let stop = |error| Interrupted { at: range.start, error };
        let inputs = pass.operands.iter().filter(|operand| operand.role == Role::Input);
        let constant: Few<bool> =
            inputs.map(|input| input.strides.iter().all(|&step| step == 0)).collect();
        let worthwhile = pass.len() >= threads.grain.unwrap_or(SHORTEST_SPECIALISED);
        let specialised = (worthwhile && constant.contains(&true))
            .then(|| {
                self.loaded()
                    .variants
                    .get(&constant, || load(&self.map.module(&constant), self.fused))
            })
            .and_then(|variant| variant?.ok());
        let routine = specialised.map_or_else(|| self.general(), Ok).map_err(stop)?;

        // SAFETY: the pipeline asks for each position once, and has room for it.
        let transfer =
            |index| move |range, packed| unsafe { transfer(pass, index, threads, range, packed) };
        let transfers: Few<_> = (0..pass.operands.len()).map(transfer).collect();
        let axes =
            |operand: &Operand| pass.shape.iter().copied().zip(operand.strides.clone()).collect();
        let axes: Few<Few<_>> = pass.operands.iter().map(axes).collect();
        let mut operands = Few::new();
        for (index, operand) in pass.operands.iter().enumerate() {
            let address = operand.first.addr() as u64;
            operands.push(if specialised.is_some() && constant.get(index) == Some(&true) {
                // SAFETY: an input is readable.
                unsafe { first_element(operand) }.map_err(stop)?
            } else if operand.role == Role::Discarded {
                cuda::Operand::Discarded
            } else if !operand.on_device {
                cuda::Operand::Host(&transfers[index])
            } else if operand.is_packed(&pass.shape, 0) {
                cuda::Operand::Packed(address)
            } else {
                cuda::Operand::Strided(address, &axes[index])
            });
        }
        // SAFETY: each scalar lies in a word of its own, whose other bytes are zero.
        operands.extend(scalars.iter().map(|&word| unsafe { cuda::Operand::scalar_at(word, 8) }));
        // SAFETY: these match the map's parameters, and the caller vouches for their memory.
        unsafe { routine.compute(&operands, range) }
    }
}

/// # Safety
///
/// The element is readable.
unsafe fn first_element(input: &Operand) -> cuda::Result<cuda::Operand<'static>> {
    let mut word = [0u8; 8];
    let copy = word.as_mut_ptr();
    // SAFETY: an element fits the word.
    unsafe {
        if input.on_device {
            let unpack = |_, from: *mut u8| copy.copy_from_nonoverlapping(from, input.size);
            device()?.download(input.first.addr() as u64, input.size, &unpack)?;
        }
        Ok(cuda::Operand::scalar_at(if input.on_device { copy } else { input.first }, input.size))
    }
}

/// Packs positions of an input on the host, or unpacks those of an output. One thread's copy is
/// slower than the bus, so several share it.
///
/// # Safety
///
/// The range is within the pass and is the caller's alone. `packed` has aligned room for it.
unsafe fn transfer(
    pass: &Pass,
    operand: usize,
    threads: Threads,
    range: Range<usize>,
    packed: *mut u8,
) {
    let packed = packed.expose_provenance();
    let copy = |part: Range<usize>| {
        let Operand { role, strides, size, .. } = &pass.operands[operand];
        let mut start = Shape::from_elem(0, pass.shape.len());
        locate(&pass.shape, part.start, &mut start);
        let at = pass.operands[operand].at(&start);
        let block =
            std::ptr::with_exposed_provenance_mut(packed + (part.start - range.start) * size);
        let walk = Walk { shape: &pass.shape, start: &start, count: part.len() };
        // SAFETY: the parts are disjoint, and within the range.
        unsafe {
            match role {
                Role::Input => walk.gather(at, strides, *size, block),
                _ => walk.scatter(at, strides, *size, block),
            }
        }
        Ok::<_, std::convert::Infallible>(())
    };
    let Ok(()) = threads.split(range.clone(), 2 * pass.operands[operand].size, copy);
}

/// [`transfer`] for the first operand, with the range in bytes.
///
/// # Safety
///
/// As for `transfer`, and the range holds whole elements.
unsafe fn transfer_bytes(pass: &Pass, bytes: Range<usize>, packed: *mut u8) {
    let size = pass.operands[0].size;
    // SAFETY: the caller's promises are passed on.
    unsafe { transfer(pass, 0, ALL_THREADS, bytes.start / size..bytes.end / size, packed) }
}

/// Fills `to`, which is the packed form of `from`.
///
/// # Safety
///
/// `from` is readable. `to` is on the device, and is the caller's alone.
pub(crate) unsafe fn upload(from: &RawView, to: &RawView) -> Result<()> {
    let (len, address) = (to.layout.len * to.layout.dtype.size(), to.first.addr() as u64);
    let device = device().map_err(error)?;
    // SAFETY: `to` has room for the elements of `from`, and a view on the device is aligned.
    let outcome = unsafe {
        if len == 0 {
            Ok(())
        } else if from.on_device && !from.layout.contiguous {
            let Layout { dtype, shape, strides, .. } = &from.layout;
            let axes: Few<_> = shape.iter().copied().zip(strides.iter().copied()).collect();
            device.pack(address, from.first.addr() as u64, dtype.size(), &axes)
        } else if from.on_device {
            device.on_stream(|stream| stream.copy(address, from.first.addr() as u64, len))
        } else {
            let pass = Pass::new(&to.layout.shape, &[from], &[to]);
            device.upload(address, len, &|bytes, packed| transfer_bytes(&pass, bytes, packed))
        }
    };
    outcome.map_err(error)
}

/// A copy on the host that broadcasts to the same values.
///
/// # Safety
///
/// `from` is on the device, and readable.
pub(crate) unsafe fn download(from: &RawView) -> Result<Array> {
    if !from.layout.contiguous {
        // SAFETY: the view is readable, and so is its copy.
        return unsafe { download(DeviceArray::packed(from)?.raw()) };
    }
    let (layout, device) = (&from.layout, device().map_err(error)?);
    let len = layout.len * layout.dtype.size();
    // SAFETY: the download writes every element, or the array is dropped unread.
    unsafe {
        let array = Array::uninitialized(layout.dtype, &layout.shape)?;
        if len > 0 {
            let pass = Pass::new(&layout.shape, &[], &[array.raw()]);
            let unpack = |bytes, packed| transfer_bytes(&pass, bytes, packed);
            device.download(from.first.addr() as u64, len, &unpack).map_err(error)?;
        }
        Ok(array)
    }
}
