//! Memory that another library hands over as a bare address.

use crate::driver::{Driver, call};
use crate::types::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL as ORDINAL;
use crate::{Device, Result};
use std::ptr::without_provenance_mut;

/// The number of the GPU that has this address, once any `stream` has done its work there.
///
/// # Safety
///
/// The stream is a live handle in that GPU's primary context, or one of the default streams.
pub unsafe fn take_over(address: u64, stream: Option<usize>) -> Result<i32> {
    let (driver, mut ordinal) = (Driver::get()?, 0i32);
    // SAFETY: this attribute is an `int`, and the driver looks the address up without reading it.
    unsafe { call!(driver, cuPointerGetAttribute((&raw mut ordinal).cast(), ORDINAL, address))? };
    if let Some(stream) = stream {
        let driver = Device::get(ordinal)?.enter()?;
        // SAFETY: the caller vouches for the stream.
        unsafe { call!(driver, cuStreamSynchronize(without_provenance_mut(stream)))? };
    }
    Ok(ordinal)
}
