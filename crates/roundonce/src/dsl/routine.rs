//! A compiled kernel, and its launch.

use super::host::{self, HostClosure};
use super::interface::{Interface, MOST_PARAMETERS, NO_FAULT, Shape, Slot};
use super::neighbours::{Neighbours, Plan};
use super::program::Recording;
use super::signature::Raw;
use super::sums::{Pool, Sums};
use super::{Arguments, Signature, on_device};
use crate::device::{Loaded, Place, Program};
use crate::error::stopped;
use crate::runtime::{INTERPRETER_SLOWDOWN, Threads, Variants};
use crate::{Backend, Options, Result};
use roundonce_ir::{Executable, HostFunction, Module};
use std::fmt;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// Invocations may take very different times, so threads take small parts as they come free.
const PARTS_PER_THREAD: usize = 64;
/// Enough for any signature, so that only a great many host functions need a longer table.
const LONGEST_STACK_TABLE: usize = 16 * MOST_PARAMETERS + 8;

/// The size of a launch: a count, `[width, height]` or `[width, height, depth]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size([usize; 3]);

impl From<usize> for Size {
    fn from(count: usize) -> Self {
        Self([count, 1, 1])
    }
}

impl From<[usize; 2]> for Size {
    fn from([width, height]: [usize; 2]) -> Self {
        Self([width, height, 1])
    }
}

impl From<[usize; 3]> for Size {
    fn from(extents: [usize; 3]) -> Self {
        Self(extents)
    }
}

/// A compiled [`Program`](super::Program) with the [`Signature`] `S`.
///
/// It is cheap to clone, and any number of threads may launch it at once. Dropping the last clone
/// frees the code.
pub struct Routine<S> {
    inner: Arc<Inner>,
    signature: PhantomData<fn(S)>,
}

struct Inner {
    interface: Interface,
    /// Present if the kernel adds to floats.
    pool: Option<Pool>,
    /// Absent if the GPU was asked for.
    cpu: Option<Cpu>,
    /// Under `Auto`, no device is opened until a launch needs it.
    devices: Variants<Place, Program>,
    module: Module,
    requested: Backend,
    backend: Backend,
    notice: Option<String>,
    fused: bool,
}

struct Cpu {
    executable: Box<dyn Executable>,
    interior: Option<(Box<dyn Executable>, Neighbours)>,
    addresses: Vec<Address>,
    hosts: Vec<HostClosure>,
    threads: Threads,
    cost: usize,
}

impl<S: Signature> Routine<S> {
    pub(super) fn new(recording: Recording, options: &Options) -> Result<Self> {
        let Recording { module, interior, fused, interface, hosts, cost } = recording;
        let (requested, devices) = (options.backend, Variants::default());
        let Loaded { program, backend, notice } =
            requested.load(requested.home(), &module, fused)?;
        let cpu = match program {
            Program::Host(executable) => {
                let slowdown = if backend == Backend::Reference { INTERPRETER_SLOWDOWN } else { 1 };
                let (threads, cost) = (options.thread_limit(), cost.saturating_mul(slowdown));
                let addresses = interface.slots.iter().map(|&slot| Address::of(slot)).collect();
                // The interpreter stays literal, as the reference for everything else.
                let interior = match interior.filter(|_| backend != Backend::Reference) {
                    Some((module, neighbours)) => {
                        match backend.load(Place::Host, &module, fused)?.program {
                            Program::Host(executable) => Some((executable, neighbours)),
                            _ => None,
                        }
                    }
                    None => None,
                };
                Some(Cpu { executable, interior, addresses, hosts, threads, cost })
            }
            program => devices.get(requested.home(), || Ok(program)).map(|_| None)?,
        };
        let pool = interface.has_sums().then(Pool::default);
        let inner =
            Inner { interface, pool, cpu, devices, module, requested, backend, notice, fused };
        Ok(Self { inner: Arc::new(inner), signature: PhantomData })
    }

    /// The back end that runs it on slices, which is never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        self.inner.backend
    }

    /// Why [`Backend::Auto`] fell back to the slow reference interpreter, if it did.
    pub fn notice(&self) -> Option<&str> {
        self.inner.notice.as_deref()
    }

    /// Whether `mul_add` rounds once in this routine.
    pub fn mul_add_fuses(&self) -> bool {
        self.inner.fused
    }

    /// Runs one invocation for each position in `size`, and waits for them all.
    ///
    /// On a CPU, a short launch allocates nothing and takes no lock, unless the kernel calls the
    /// host, adds to floats, or has a state that outgrows the stack.
    ///
    /// A reference to a `DeviceArray` of the same scalar type can stand for any slice. Under
    /// [`Backend::Auto`], one of those moves the launch to the GPU.
    ///
    /// # Errors
    ///
    /// - [`Shape`](crate::ErrorKind::Shape) or [`Limit`](crate::ErrorKind::Limit) if an argument
    ///   does not fit the size. Nothing has run.
    /// - [`Bounds`](crate::ErrorKind::Bounds) if an index was out of bounds. The error names the
    ///   lowest such invocation and the first array that it overran, whatever the back end and the
    ///   threads. The other invocations have run as usual. A failed one starts no more rounds of
    ///   any loop, and what it writes from then on means nothing, but is the same everywhere.
    ///
    /// # Panics
    ///
    /// If a [host function](super::Builder::host) does.
    #[inline]
    pub fn launch(&self, size: impl Into<Size>, mut args: impl Arguments<S>) -> Result<()> {
        // SAFETY: the arguments fit the signature, and stay borrowed and in place.
        unsafe { self.inner.launch(size.into().0, args.raw().as_ref()) }
    }
}

impl Inner {
    /// # Safety
    ///
    /// There is a valid argument for each parameter, of its type unless it is on the GPU. Those that
    /// the kernel writes overlap no other.
    unsafe fn launch(&self, extents: [usize; 3], args: &[Raw]) -> Result<()> {
        let on_host = args.iter().all(|arg| arg.place == Place::Host);
        let Some(cpu) = self.cpu.as_ref().filter(|_| on_host) else {
            let place = self.requested.place_for(args.iter().map(|arg| arg.place))?;
            let load = || Ok(self.requested.load(place, &self.module, self.fused)?.program);
            let program = self.devices.get(place, load)?;
            let unused = Pool::default();
            let kernel = (&self.interface, self.pool.as_ref().unwrap_or(&unused));
            // SAFETY: the caller's promises are passed on.
            return unsafe { on_device::launch(program, kernel, extents, args) };
        };
        let mut shape = Shape::default();
        self.interface.measure(extents, args.iter().map(|arg| arg.len), &mut shape)?;
        // 32-bit x86 aligns 8-byte numbers to 4, which is too little for an atomic.
        if align_of::<u64>() < align_of::<AtomicU64>() {
            self.interface.check_atomics(args.iter().map(|arg| arg.address.addr()))?;
        }
        let hosts = if cpu.hosts.is_empty() { Vec::new() } else { host::bind(&cpu.hosts) };
        let fault = AtomicU64::new(NO_FAULT);
        // SAFETY: the arguments are valid, and on the host.
        let plan = cpu.interior.as_ref().and_then(|it| unsafe { it.1.plan(&shape, args) });
        let interior = cpu.interior.as_ref().map(|it| &*it.0).zip(plan.as_ref());
        let launch = Launch { cpu, interior, args, shape: &shape, hosts: &hosts, fault };
        if let Some(pool) = &self.pool {
            let sums = Sums::new(&self.interface, pool, args, shape.count)?;
            cpu.threads.split_into(
                PARTS_PER_THREAD,
                0..shape.count,
                cpu.cost,
                |range| -> Result<()> {
                    let mut share = sums.share()?;
                    // SAFETY: the lengths fit the size, the ranges are disjoint and within it, and the share is this thread's.
                    unsafe { launch.run(range, |addresses| share.stand_in(addresses))? };
                    sums.give_back(share);
                    Ok(())
                },
            )?;
            // SAFETY: the arguments are valid, and every thread has finished.
            unsafe { sums.finish()? };
        } else {
            // SAFETY: the lengths fit the size, and the ranges are disjoint and within it.
            let run = |range| unsafe { launch.run(range, |_| ()) };
            cpu.threads.split_into(PARTS_PER_THREAD, 0..shape.count, cpu.cost, run)?;
        }
        if let Some(panic) = hosts.iter().find_map(HostFunction::take_panic) {
            std::panic::resume_unwind(panic);
        }
        self.interface.outcome(launch.fault.into_inner(), &shape)
    }
}

/// A [`Slot`] as a sum, so that a launch finds its address without a branch.
struct Address {
    /// The position of an argument, or one of the constants below.
    base: usize,
    offset: usize,
    /// The bytes for each earlier invocation.
    stride: usize,
}

impl Address {
    const FIRST: usize = MOST_PARAMETERS;
    const SHAPE: usize = MOST_PARAMETERS + 1;
    const FAULT: usize = MOST_PARAMETERS + 2;
    const HOSTS: usize = MOST_PARAMETERS + 3;

    fn of(slot: Slot) -> Self {
        const WORD: usize = size_of::<u32>();
        let (base, offset, stride) = match slot {
            Slot::Argument { position, offset, stride } => (position, offset, stride),
            Slot::First => (Self::FIRST, 0, 0),
            Slot::Extent(axis) => (Self::SHAPE, offset_of!(Shape, extents) + axis * WORD, 0),
            Slot::Length(arg) => (Self::SHAPE, offset_of!(Shape, lengths) + arg * WORD, 0),
            Slot::Fault => (Self::FAULT, 0, 0),
            Slot::Host(function) => (Self::HOSTS, function * size_of::<HostFunction>(), 0),
        };
        Self { base, offset, stride }
    }
}

/// The address of each base that an [`Address`] can have.
type Bases = [*mut u8; Address::HOSTS + 1];

/// What the threads of one launch share.
struct Launch<'a> {
    cpu: &'a Cpu,
    interior: Option<(&'a dyn Executable, &'a Plan<'a>)>,
    args: &'a [Raw],
    shape: &'a Shape,
    hosts: &'a [HostFunction],
    fault: AtomicU64,
}

// SAFETY: an argument is read-only, split among the invocations, or updated atomically.
unsafe impl Sync for Launch<'_> {}

impl Launch<'_> {
    /// # Safety
    ///
    /// The arguments fit the shape, and no other call has any of these invocations. `replace` may change the
    /// address of each argument, and must for those that are sums.
    #[inline]
    unsafe fn run(
        &self,
        invocations: Range<usize>,
        replace: impl FnOnce(&mut [*mut u8]),
    ) -> Result<()> {
        let mut bases = [std::ptr::null_mut::<u8>(); Address::HOSTS + 1];
        bases.iter_mut().zip(self.args).for_each(|(base, arg)| *base = arg.address);
        replace(&mut bases);
        bases[Address::SHAPE] = std::ptr::from_ref(self.shape).cast_mut().cast();
        bases[Address::FAULT] = self.fault.as_ptr().cast();
        bases[Address::HOSTS] = self.hosts.as_ptr().cast_mut().cast();

        // SAFETY: the caller's promises are passed on, and the general code checks every index.
        unsafe {
            match self.interior {
                None => self.call(&*self.cpu.executable, invocations, &mut bases, &[]),
                Some(interior) => self.run_in_parts(interior, invocations, &mut bases),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline(never)]
    unsafe fn run_in_parts(
        &self,
        (interior, plan): (&dyn Executable, &Plan),
        invocations: Range<usize>,
        bases: &mut Bases,
    ) -> Result<()> {
        plan.each_part(invocations, |part, further| {
            let code = if further.is_some() { interior } else { &*self.cpu.executable };
            // SAFETY: the plan has found the interior's reads to be in bounds.
            unsafe { self.call(code, part, bases, further.unwrap_or_default()) }
        })
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), and `further` has the addresses of the interior's own parameters.
    #[inline(always)]
    unsafe fn call(
        &self,
        code: &dyn Executable,
        invocations: Range<usize>,
        bases: &mut Bases,
        further: &[*mut u8],
    ) -> Result<()> {
        let (first, addresses) = (invocations.start as u32, &self.cpu.addresses);
        bases[Address::FIRST] = (&raw const first).cast_mut().cast();
        let (mut short, mut long) = ([MaybeUninit::uninit(); LONGEST_STACK_TABLE], Vec::new());
        let len = addresses.len() + further.len();
        let table = short.get_mut(..len).unwrap_or_else(|| {
            long.resize(len, MaybeUninit::uninit());
            &mut long
        });
        for (entry, Address { base, offset, stride }) in table.iter_mut().zip(addresses) {
            entry.write(bases[*base].wrapping_add(offset + stride * invocations.start));
        }
        for (entry, &address) in table[addresses.len()..].iter_mut().zip(further) {
            entry.write(address);
        }
        // SAFETY: every entry now has what its parameter takes.
        unsafe {
            let table = std::slice::from_raw_parts(table.as_ptr().cast(), table.len());
            code.run(table, invocations.len(), false).map_err(stopped)
        }
    }
}

impl<S> Clone for Routine<S> {
    fn clone(&self) -> Self {
        Self { inner: Arc::clone(&self.inner), signature: PhantomData }
    }
}

impl<S> fmt::Debug for Routine<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.inner.interface.declared.iter().map(|it| &it.name).collect();
        f.debug_struct("Routine")
            .field("parameters", &names)
            .field("backend", &self.inner.backend)
            .finish_non_exhaustive()
    }
}
