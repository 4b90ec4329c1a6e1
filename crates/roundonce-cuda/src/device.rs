//! One GPU, and its context.

use crate::driver::{Driver, call, text_in};
use crate::module::ModuleCache;
use crate::pipeline::Slot;
use crate::types::{CUcontext, CUdevice_attribute};
use crate::workspace::Workspace;
use crate::{Error, Result};
use roundonce_ptx::Chip;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A GPU that can run our kernels.
///
/// It uses the device's primary context, so addresses are shared with other CUDA libraries.
pub struct Device {
    ordinal: i32,
    name: String,
    chip: Chip,
    /// The size of its memory in bytes.
    pub(crate) memory: usize,
    /// The most threads that it runs at once.
    pub(crate) resident_threads: usize,
    context: CUcontext,
    pub(crate) modules: Mutex<ModuleCache>,
    pub(crate) idle: Mutex<Vec<Slot>>,
    pub(crate) workspace: Mutex<Workspace>,
}

// SAFETY: any thread may make a context current, and the driver does its own locking.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

impl Device {
    /// The device of this number among those visible, opened by the first call and then kept.
    pub fn get(ordinal: i32) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Device>> = Mutex::new(Vec::new());
        let driver = Driver::get()?;
        let mut open = lock(&OPEN);
        if let Some(device) = open.iter().find(|device| device.ordinal == ordinal) {
            return Ok(device);
        }
        let device = Box::leak(Box::new(Self::open(driver, ordinal)?));
        open.push(device);
        Ok(device)
    }

    fn open(driver: &Driver, ordinal: i32) -> Result<Self> {
        use CUdevice_attribute::{
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR as THREADS_EACH,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT as PROCESSORS,
        };
        let (mut version, mut count, mut device, mut major, mut minor) = (0, 0, 0, 0, 0);
        let (mut processors, mut threads_each, mut memory) = (0, 0, 0);
        let mut name = [0u8; 256];
        // SAFETY: each pointer is to a local of the size that the call fills.
        unsafe {
            call!(driver, cuDriverGetVersion(&mut version))?;
            call!(driver, cuDeviceGetCount(&mut count))?;
            if count == 0 {
                return Err(Error::NoDevice);
            }
            call!(driver, cuDeviceGet(&mut device, ordinal))?;
            call!(driver, cuDeviceGetAttribute(&mut major, MAJOR, device))?;
            call!(driver, cuDeviceGetAttribute(&mut minor, MINOR, device))?;
            call!(driver, cuDeviceGetAttribute(&mut processors, PROCESSORS, device))?;
            call!(driver, cuDeviceGetAttribute(&mut threads_each, THREADS_EACH, device))?;
            call!(driver, cuDeviceTotalMem_v2(&mut memory, device))?;
            call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        }
        let number = (10 * major + minor) as u32;
        let chip = Chip::new(number).ok_or(Error::UnsupportedChip(number))?;
        let (found, needed) = (version as u32, first_driver(chip.ptx_version()));
        if found < needed {
            return Err(Error::OldDriver { found, needed, chip });
        }
        let mut context = null_mut();
        // SAFETY: the driver gave this device.
        unsafe { call!(driver, cuDevicePrimaryCtxRetain(&mut context, device)) }
            .map_err(out_of_memory_for(|| "a context on the GPU".into()))?;
        let (modules, idle, workspace) = Default::default();
        let (name, resident_threads) =
            (text_in(&name), processors as usize * threads_each as usize);
        Ok(Self {
            ordinal,
            name,
            chip,
            memory,
            resident_threads,
            context,
            modules,
            idle,
            workspace,
        })
    }

    /// The product's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The compute capability.
    pub fn chip(&self) -> Chip {
        self.chip
    }

    /// Makes the context current on this thread for a while. It fails in a child of `fork`, so it
    /// comes before taking any of the device's locks.
    pub(crate) fn enter(&self) -> Result<Current> {
        let driver = Driver::get()?;
        // SAFETY: the context is never released.
        unsafe { call!(driver, cuCtxPushCurrent_v2(self.context))? };
        Ok(Current(driver))
    }

    /// Frees the streams and the memory that are kept between calls.
    pub fn release_idle(&self) {
        if let Ok(_current) = self.enter() {
            let idle = std::mem::take(&mut *lock(&self.idle));
            drop(idle);
        }
        self.release_workspace();
    }

    /// Does nothing while a launch holds the workspace, since that may be what is short of memory.
    pub(crate) fn release_workspace(&self) {
        if let Ok(_current) = self.enter()
            && let Ok(mut workspace) = self.workspace.try_lock()
        {
            *workspace = Workspace::default();
        }
    }
}

/// The driver, while a device's context is current. It stays in the function that made it.
pub(crate) struct Current(&'static Driver);

impl Current {
    /// Waits for every stream, before something that any of them may be using is given up. The
    /// driver's manual does not promise that freeing and unloading wait by themselves. A failure
    /// in the work lasts, so the next call reports it.
    pub(crate) fn drain(&self) {
        // SAFETY: a context is current.
        let _ = unsafe { call!(self.0, cuCtxSynchronize()) };
    }
}

impl Deref for Current {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.0
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread.
        let _ = unsafe { call!(self.0, cuCtxPopCurrent_v2(&mut null_mut())) };
    }
}

/// The first release of CUDA that reads this version of PTX.
fn first_driver((major, minor): (u32, u32)) -> u32 {
    if major < 7 { 9000 } else { 1000 * (major + 4) + 10 * minor }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Says what the memory was for, if that is what ran out.
pub(crate) fn out_of_memory_for(what: impl FnOnce() -> String) -> impl FnOnce(Error) -> Error {
    |error| match error {
        Error::OutOfMemory(_) => Error::OutOfMemory(what()),
        other => other,
    }
}
