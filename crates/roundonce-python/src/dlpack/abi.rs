//! The structures of DLPack, in its legacy form and in version 1.

use roundonce::DType;
use std::ffi::{CStr, c_void};

pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
pub const CUDA_HOST: i32 = 3;
pub const ROCM_HOST: i32 = 11;
pub const CUDA_MANAGED: i32 = 13;

pub const MAJOR_VERSION: u32 = 1;
pub const READ_ONLY: u64 = 1;
pub const IS_COPIED: u64 = 2;

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

impl From<DType> for DataType {
    fn from(dtype: DType) -> Self {
        let code = match dtype {
            DType::Bool => 6,
            DType::Bf16 => 4,
            _ if dtype.is_float() => 2,
            _ => u8::from(dtype.is_unsigned()),
        };
        Self { code, bits: 8 * dtype.size() as u8, lanes: 1 }
    }
}

#[repr(C)]
pub struct Tensor {
    pub data: *mut u8,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub dtype: DataType,
    pub shape: *const i64,
    /// In elements. Null means packed in C order.
    pub strides: *const i64,
    pub byte_offset: u64,
}

pub type Deleter<M> = Option<unsafe extern "C" fn(*mut M)>;

#[repr(C)]
pub struct Legacy {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Deleter<Self>,
}

#[repr(C)]
pub struct Versioned {
    /// Another major version may lay out the rest differently.
    pub version: [u32; 2],
    context: *mut c_void,
    deleter: Deleter<Self>,
    flags: u64,
    tensor: Tensor,
}

/// A tensor, and how to give it back.
pub trait Managed: Sized + 'static {
    /// The name of a capsule that owns one.
    const NAME: &'static CStr;
    /// The name of a capsule whose consumer has taken it over.
    const USED: &'static CStr;

    fn new(tensor: Tensor, deleter: Deleter<Self>) -> Self;
    fn tensor(&self) -> &Tensor;
    fn deleter(&self) -> Deleter<Self>;
    fn flags(&self) -> u64;

    /// # Safety
    ///
    /// The caller owns a valid `managed`, and does not use it again.
    unsafe fn delete(managed: *mut c_void) {
        let managed = managed.cast::<Self>();
        // SAFETY: the caller's promise.
        unsafe { (*managed).deleter().map(|delete| delete(managed)) };
    }
}

impl Managed for Legacy {
    const NAME: &'static CStr = c"dltensor";
    const USED: &'static CStr = c"used_dltensor";

    fn new(tensor: Tensor, deleter: Deleter<Self>) -> Self {
        Self { tensor, context: std::ptr::null_mut(), deleter }
    }

    fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    fn deleter(&self) -> Deleter<Self> {
        self.deleter
    }

    fn flags(&self) -> u64 {
        0
    }
}

impl Managed for Versioned {
    const NAME: &'static CStr = c"dltensor_versioned";
    const USED: &'static CStr = c"used_dltensor_versioned";

    fn new(tensor: Tensor, deleter: Deleter<Self>) -> Self {
        let (version, context) = ([MAJOR_VERSION, 0], std::ptr::null_mut());
        Self { version, context, deleter, flags: 0, tensor }
    }

    fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    fn deleter(&self) -> Deleter<Self> {
        self.deleter
    }

    fn flags(&self) -> u64 {
        self.flags
    }
}
