//! The driver's types and constants.
//!
//! The bindings are our own, because `cudarc` 0.19 does not serve a library that must load anywhere:
//!
//! - Its build needs a CUDA version as a feature. Cargo joins features and the highest wins, so ours
//!   could change the bindings of a program that uses `cudarc` itself.
//! - It panics at the first call of a function that the driver lacks. We report that, or do without.
//! - Its functions return `CUresult` as a Rust enum, so a newer driver's error code is undefined behaviour.
//! - It starts at CUDA 11.4, and we at 9.0.
//!
//! The unit tests do depend on it, and there it vouches for each value and each function's signature.

#![allow(non_camel_case_types, reason = "these are the driver's names")]

#[cfg(test)]
pub(crate) use cudarc::driver::sys::{CUcontext, CUevent, CUfunction, CUmodule, CUstream};
#[cfg(not(test))]
pub(crate) use {
    Handle as CUcontext, Handle as CUevent, Handle as CUfunction, Handle as CUmodule,
    Handle as CUstream,
};

#[cfg(not(test))]
pub(crate) type Handle = *mut std::ffi::c_void;
pub(crate) type CUdevice = std::ffi::c_int;
pub(crate) type CUdeviceptr = u64;

macro_rules! enums {
    ($($name:ident { $($variant:ident = $value:literal,)* })*) => {$(
        #[cfg(not(test))]
        #[derive(Clone, Copy)]
        #[repr(u32)]
        pub(crate) enum $name {
            $($variant = $value,)*
        }
        #[cfg(test)]
        pub(crate) use cudarc::driver::sys::$name;
        $(const _: () = assert!($name::$variant as u32 == $value);)*
    )*};
}

enums! {
    CUresult {
        CUDA_SUCCESS = 0,
        CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_STUB_LIBRARY = 34,
        CUDA_ERROR_NO_DEVICE = 100,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    }
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    }
    CUjit_option {
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    }
    CUpointer_attribute {
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    }
    CUstream_flags {
        CU_STREAM_NON_BLOCKING = 1,
    }
    CUstreamCaptureStatus {
        CU_STREAM_CAPTURE_STATUS_NONE = 0,
    }
    CUevent_flags {
        CU_EVENT_DISABLE_TIMING = 2,
    }
}
