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

impl DataType {
    pub fn ours(self) -> Option<DType> {
        DType::ALL.iter().copied().find(|&dtype| Self::from(dtype) == self)
    }
}

impl From<DType> for DataType {
    fn from(dtype: DType) -> Self {
        Self { code: dtype.elsewhere().dlpack, bits: (8 * dtype.size()) as u8, lanes: 1 }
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

impl Tensor {
    pub fn first(&self) -> *mut u8 {
        self.data.wrapping_add(self.byte_offset as usize)
    }

    /// Its shape, its type and its bytes, if it has memory and is packed in C order.
    ///
    /// # Safety
    ///
    /// The shape, and the strides unless they are null, have `ndim` entries for `'a`.
    pub unsafe fn packed<'a>(&self) -> Option<(&'a [i64], DType, *mut [u8])> {
        if self.ndim < 1 || self.strides.is_null() || self.data.is_null() {
            return None;
        }
        // SAFETY: the caller vouches for both.
        let [shape, strides] = [self.shape, self.strides]
            .map(|it| unsafe { std::slice::from_raw_parts(it, self.ndim as usize) });
        let mut axes = shape.iter().zip(strides).rev();
        let count = axes.try_fold(1, |step: i64, (&extent, &stride)| {
            step.checked_mul(extent).filter(|_| extent == 1 || stride == step)
        })?;
        let dtype = self.dtype.ours()?;
        Some((
            shape,
            dtype,
            std::ptr::slice_from_raw_parts_mut(self.first(), count as usize * dtype.size()),
        ))
    }
}

/// The functions by which a library shares its arrays without a call of Python.
#[repr(C)]
pub struct ExchangeApi {
    pub version: [u32; 2],
    /// An earlier version, and three functions that allocate or take over.
    unused: [*const c_void; 4],
    /// Describes an array for as long as that is unchanged. Unless it gives 0, it has raised.
    pub describe: Option<unsafe extern "C" fn(*mut pyo3::ffi::PyObject, *mut Tensor) -> i32>,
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
