//! PTX that the driver has compiled, and a bounded cache of it.

use crate::device::{lock, out_of_memory_for};
use crate::driver::{call, text_in};
use crate::types::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES as STACK_BYTES;
use crate::types::{CUfunction, CUjit_option, CUmodule};
use crate::{Device, Error, Result};
use std::collections::HashMap;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

const MAX_MODULES: usize = 256;
/// Bounds the cache when its kernels are huge.
const MAX_TEXT_BYTES: usize = 32 << 20;

/// A kernel's entry. Its module is unloaded once the cache and every user have let go.
pub struct Function {
    module: Arc<Module>,
    raw: CUfunction,
}

struct Module {
    device: &'static Device,
    raw: CUmodule,
}

// SAFETY: any thread may use a module, and the driver does its own locking.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}
// SAFETY: as above.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Function {
    /// The entry of this name in `ptx`, from the cache if it is there.
    ///
    /// Other threads never wait for a compilation.
    pub fn load(device: &'static Device, ptx: &str, entry: &str) -> Result<Arc<Self>> {
        let _current = device.enter()?;
        let key = (format!("{ptx}\0"), entry.to_owned());
        if let Some(function) = lock(&device.modules).get(&key) {
            return Ok(function);
        }
        let function = Arc::new(Self::compile(device, &key)?);
        // Unloading waits for the device, so it happens outside the lock.
        let evicted = lock(&device.modules).insert(key, Arc::clone(&function));
        drop(evicted);
        Ok(function)
    }

    fn compile(device: &'static Device, (ptx, entry): &Key) -> Result<Self> {
        let driver = device.enter()?;
        let mut log = [0u8; 1024];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), without_provenance_mut(log.len())];
        let (options, values, mut module) = (options.as_mut_ptr(), values.as_mut_ptr(), null_mut());
        // SAFETY: the text ends in a zero, and each of the two options has its value.
        let loaded = unsafe {
            call!(driver, cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, options, values))
        };
        loaded.map_err(|mut error| {
            if let Error::Driver { reason, .. } = &mut error
                && log[0] != 0
            {
                *reason = format!("{reason}: {}", text_in(&log));
            }
            out_of_memory_for(|| "a kernel on the GPU".into())(error)
        })?;
        Self::find(Arc::new(Module { device, raw: module }), entry)
    }

    /// Another entry of the same PTX, which is not compiled again.
    pub fn sibling(&self, entry: &str) -> Result<Self> {
        Self::find(Arc::clone(&self.module), entry)
    }

    fn find(module: Arc<Module>, entry: &str) -> Result<Self> {
        let (driver, name, mut raw) = (module.device.enter()?, format!("{entry}\0"), null_mut());
        let mut stack_bytes = 0;
        // SAFETY: the module is loaded, the name ends in a zero, and the results go to locals.
        unsafe {
            call!(driver, cuModuleGetFunction(&mut raw, module.raw, name.as_ptr().cast()))?;
            call!(driver, cuFuncGetAttribute(&mut stack_bytes, STACK_BYTES, raw))?;
        }
        module.device.admit_stack(stack_bytes as usize)?;
        Ok(Self { module, raw })
    }

    pub(crate) fn raw(&self) -> CUfunction {
        self.raw
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(driver) = self.device.enter() {
            driver.drain();
            // SAFETY: no work is left that could use it.
            let _ = unsafe { call!(driver, cuModuleUnload(self.raw)) };
        }
    }
}

/// The PTX as a C string, and the entry's name.
type Key = (String, String);

/// Evicts the least recently used.
#[derive(Default)]
pub(crate) struct ModuleCache {
    entries: HashMap<Key, (Arc<Function>, u64)>,
    clock: u64,
}

impl ModuleCache {
    fn get(&mut self, key: &Key) -> Option<Arc<Function>> {
        let (function, last_used) = self.entries.get_mut(key)?;
        self.clock += 1;
        *last_used = self.clock;
        Some(Arc::clone(function))
    }

    /// Gives what had to make room.
    fn insert(&mut self, key: Key, function: Arc<Function>) -> Vec<Arc<Function>> {
        self.clock += 1;
        let mut evicted = Vec::from_iter(self.entries.insert(key, (function, self.clock)));
        while (self.entries.len() > MAX_MODULES
            || self.entries.keys().map(|key| key.0.len()).sum::<usize>() > MAX_TEXT_BYTES)
            && let Some(oldest) = self.entries.values().map(|entry| entry.1).min()
        {
            evicted.extend(self.entries.extract_if(|_, entry| entry.1 == oldest).map(|it| it.1));
        }
        evicted.into_iter().map(|entry| entry.0).collect()
    }
}
