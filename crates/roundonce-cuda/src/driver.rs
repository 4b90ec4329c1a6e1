//! The driver's functions. Each returns a plain number, since a newer driver has more error codes.

use crate::types::{
    CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction,
    CUfunction_attribute, CUjit_option, CUmodule, CUpointer_attribute, CUresult, CUstream,
    CUstreamCaptureStatus,
};
use crate::{Error, Result};
use libloading::Library;
use roundonce_ir::float_state;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

macro_rules! functions {
    ({ $($name:ident($($arg:ty),*);)* } optional { $($newer:ident($($newer_arg:ty),*);)* }) => {
        #[expect(non_snake_case, reason = "these are the driver's names")]
        pub(crate) struct Driver {
            $(pub(crate) $name: unsafe extern "system" fn($($arg),*) -> u32,)*
            $(pub(crate) $newer: Option<unsafe extern "system" fn($($newer_arg),*) -> u32>,)*
            cuGetErrorString: unsafe extern "system" fn(u32, *mut *const c_char) -> u32,
        }

        $(#[cfg(test)] const _: unsafe fn($($arg),*) -> CUresult = cudarc::driver::sys::$name;)*
        $(#[cfg(test)] const _: unsafe fn($($newer_arg),*) -> CUresult = cudarc::driver::sys::$newer;)*

        impl Driver {
            /// # Safety
            ///
            /// The library is NVIDIA's driver, and is never unloaded.
            unsafe fn resolve(library: &Library) -> Result<Self> {
                // SAFETY: each of the driver's symbols has its field's type.
                unsafe {
                    Ok(Self {
                        $($name: symbol(library, stringify!($name))?,)*
                        $($newer: symbol(library, stringify!($newer)).ok(),)*
                        cuGetErrorString: symbol(library, "cuGetErrorString")?,
                    })
                }
            }
        }
    };
}

functions! {{
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuCtxPushCurrent_v2(CUcontext);
    cuCtxPopCurrent_v2(*mut CUcontext);
    cuCtxSynchronize();
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuPointerGetAttribute(*mut c_void, CUpointer_attribute, CUdeviceptr);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamSynchronize(CUstream);
    cuStreamDestroy_v2(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventDestroy_v2(CUevent);
    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleUnload(CUmodule);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
} optional {
    cuStreamIsCapturing(CUstream, *mut CUstreamCaptureStatus);
    cuStreamGetId(CUstream, *mut u64);
}}

/// Calls a function of a [`Driver`], which is unsafe, and gives a `Result<()>`. An optional
/// function is named with a `?`, and gives `None` if the driver lacks it.
///
/// Any of them may compile or start a thread, so all run in the default floating-point state.
macro_rules! call {
    ($driver:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let driver: &$crate::driver::Driver = &$driver;
        roundonce_ir::float_state::with_default(|| {
            driver.check(stringify!($name), (driver.$name)($($arg),*))
        })
    }};
    ($driver:expr, $name:ident?($($arg:expr),*)) => {{
        let driver: &$crate::driver::Driver = &$driver;
        roundonce_ir::float_state::with_default(|| {
            Some(driver.check(stringify!($name), driver.$name?($($arg),*)))
        })
    }};
}
pub(crate) use call;

/// # Safety
///
/// `F` is the symbol's type, and the library is never unloaded.
unsafe fn symbol<F: Copy>(library: &Library, name: &'static str) -> Result<F> {
    // SAFETY: the caller vouches for the type.
    let symbol = unsafe { library.get::<F>(name.as_bytes()) };
    symbol.map(|symbol| *symbol).map_err(|_| Error::MissingSymbol(name))
}

impl Driver {
    /// The driver, loaded and started by the first call.
    pub(crate) fn get() -> Result<&'static Self> {
        static OWNER: AtomicU32 = AtomicU32::new(0);
        static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
        let process = std::process::id();
        let owner = OWNER.compare_exchange(0, process, Ordering::Relaxed, Ordering::Relaxed);
        // A child of `fork` must not wait for this or any lock that its parent's threads held.
        if owner.is_err_and(|owner| owner != process) {
            return Err(DRIVER
                .get()
                .and_then(|it| it.as_ref().err().cloned())
                .unwrap_or(Error::Forked));
        }
        DRIVER.get_or_init(|| float_state::with_default(Self::start)).as_ref().map_err(Error::clone)
    }

    fn start() -> Result<Self> {
        // SAFETY: loading the system's driver runs only its initialisers, it is never dropped, and
        // `cuInit` takes 0.
        unsafe {
            // Our PTX has 64-bit addresses.
            if cfg!(not(target_pointer_width = "64")) {
                return Err(Error::NoDriver);
            }
            let library = Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" });
            let library = ManuallyDrop::new(library.map_err(|_| Error::NoDriver)?);
            let driver = Self::resolve(&library)?;
            call!(driver, cuInit(0))?;
            Ok(driver)
        }
    }

    pub(crate) fn check(&self, call: &'static str, code: u32) -> Result<()> {
        let is = |result: CUresult| code == result as u32;
        if is(CUresult::CUDA_SUCCESS) {
            Ok(())
        } else if is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            Err(Error::OutOfMemory(format!("{call} on the GPU")))
        } else if is(CUresult::CUDA_ERROR_NO_DEVICE) {
            Err(Error::NoDevice)
        } else if is(CUresult::CUDA_ERROR_STUB_LIBRARY) {
            Err(Error::NoDriver)
        } else {
            Err(Error::Driver { call, code, reason: self.describe(code) })
        }
    }

    fn describe(&self, code: u32) -> String {
        let mut text = std::ptr::null();
        // SAFETY: the driver stores a static C string, or null for a code that it does not know.
        unsafe {
            (self.cuGetErrorString)(code, &mut text);
            if text.is_null() {
                "no reason given".into()
            } else {
                CStr::from_ptr(text).to_string_lossy().into()
            }
        }
    }
}

/// The text that the driver left in `buffer`, on one line.
pub(crate) fn text_in(buffer: &[u8]) -> String {
    let text = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).split_whitespace().collect::<Vec<_>>().join(" ")
}
