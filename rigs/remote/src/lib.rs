//! Runs compiled kernels on emulated machines, for tests.
//!
//! The host compiles a kernel to an ELF object, and [`Guest::load`] makes an [`Executable`] of it.
//! Each launch is copied into one job, with the code, and sent to a small C program that stays
//! running under qemu-user or Bochs. The program is built on demand from `guest/`.
//!
//! Arrays keep their alignment and their sharing. A launch fails if the kernel faults, hangs,
//! writes around an array, reads past one that ends with its page, or changes a callee-saved
//! register or the floating-point state, which is hostile in most launches.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod architecture;
mod emulator;
mod job;
mod link;
mod watchdog;

use architecture::Architecture;
use emulator::Emulator;
use job::Job;
use link::Linked;
use roundonce_ir::{Executable, Fault, Module, Param};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

/// The name that a kernel must have in its object.
pub const ENTRY: &str = "kernel";

/// An emulated machine. It starts at the first launch, and again after one that ended it.
#[derive(Clone)]
pub struct Guest {
    model: Model,
    running: Arc<Mutex<Option<Running>>>,
}

#[derive(Clone, Copy)]
enum Model {
    Bochs(&'static str),
    Qemu(&'static Architecture, &'static str),
}

struct Running {
    emulator: Emulator,
    /// The code that it holds.
    code: Option<Arc<Linked>>,
}

impl Guest {
    fn new(model: Model) -> Self {
        Self { model, running: Arc::default() }
    }

    /// An x86-64 with AVX-512 F, CD, BW, DQ and VL. The `bochs` in `PATH` must be 3.0 or later,
    /// which the script `get-emulators` fetches.
    pub fn skylake_x() -> Self {
        Self::new(Model::Bochs("corei7_skylake_x"))
    }

    /// `qemu-x86_64 -cpu CPU`, such as `Haswell` or `Nehalem`.
    pub fn x86_64(cpu: &'static str) -> Self {
        Self::new(Model::Qemu(&architecture::X86_64, cpu))
    }

    /// `qemu-aarch64 -cpu CPU`, such as `max` or `cortex-a53`.
    pub fn aarch64(cpu: &'static str) -> Self {
        Self::new(Model::Qemu(&architecture::AARCH64, cpu))
    }

    /// `qemu-riscv64 -cpu CPU`, such as `rv64` or `rv64,v=true,vlen=256,vext_spec=v1.0`.
    pub fn riscv64(cpu: &'static str) -> Self {
        Self::new(Model::Qemu(&architecture::RISCV64, cpu))
    }

    /// The kernel [`ENTRY`] in an object that was compiled from `module`.
    pub fn load(&self, module: &Module, object: &[u8]) -> Result<Box<dyn Executable>, String> {
        let code = link::link(object).map_err(|fault| format!("cannot link: {fault}"))?;
        Ok(Box::new(Remote {
            guest: self.clone(),
            launches: AtomicUsize::new(code.bytes.iter().map(|&byte| usize::from(byte)).sum()),
            code: Arc::new(code),
            params: module.params.clone(),
        }))
    }
}

impl Model {
    fn architecture(self) -> &'static Architecture {
        match self {
            Self::Bochs(_) => &architecture::X86_64,
            Self::Qemu(architecture, _) => architecture,
        }
    }
}

struct Remote {
    guest: Guest,
    code: Arc<Linked>,
    params: Vec<Param>,
    /// Picks the floating-point state. It starts at a number that varies with the code.
    launches: AtomicUsize,
}

impl Executable for Remote {
    unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool) -> Result<(), Fault> {
        let model = self.guest.model;
        let states = model.architecture().float_states;
        let state = states[self.launches.fetch_add(1, Relaxed) % states.len()];
        // SAFETY: the caller vouches for the arguments.
        let mut job = unsafe { Job::new(&self.params, args, count, self.code.scratch_bytes) }?;

        let mut slot = self.guest.running.lock().unwrap_or_else(PoisonError::into_inner);
        let mut running = match slot.take() {
            Some(running) => running,
            None => Running { emulator: Emulator::start(model)?, code: None },
        };
        let held = running.code.replace(self.code.clone());
        let is_new = !held.is_some_and(|held| Arc::ptr_eq(&held, &self.code));
        let reply =
            running.emulator.exchange(job.request(&self.code, is_new, streaming, state)?)?;
        // SAFETY: these are still the caller's arguments.
        unsafe { job.finish(&reply, model) }?;
        // A kernel that failed may have damaged the guest, so only this path keeps it.
        *slot = Some(running);
        Ok(())
    }
}
