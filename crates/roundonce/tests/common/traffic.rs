//! What a call asks of the stand-in for NVIDIA's driver.

use std::ffi::CStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub launches: u64,
    /// The times that the host waited for a stream or for the device.
    pub waits: u64,
    /// Of memory on the device, and of pinned memory.
    pub allocations: u64,
    pub frees: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

impl Traffic {
    /// What `work` asks on this thread. It always runs, but only the stand-in counts.
    pub fn of(work: impl FnOnce()) -> Option<Self> {
        let names =
            [c"cuLaunchKernel", c"waits", c"allocations", c"frees", c"bytes in", c"bytes out"];
        let before = names.map(count);
        work();
        count(names[0])?;
        let [launches, waits, allocations, frees, bytes_in, bytes_out] =
            std::array::from_fn(|at| count(names[at]).unwrap_or(0) - before[at].unwrap_or(0));
        Some(Self { launches, waits, allocations, frees, bytes_in, bytes_out })
    }
}

#[cfg(target_os = "linux")]
fn count(name: &CStr) -> Option<u64> {
    type Count = unsafe extern "C" fn(*const std::ffi::c_char) -> u64;
    // SAFETY: the names are C strings, nothing new is loaded, and that is the function's type.
    unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        let symbol =
            libc::dlsym(std::ptr::NonNull::new(driver)?.as_ptr(), c"fakeCudaThreadCount".as_ptr());
        Some(std::mem::transmute::<*mut std::ffi::c_void, Option<Count>>(symbol)?(name.as_ptr()))
    }
}

#[cfg(not(target_os = "linux"))]
fn count(_name: &CStr) -> Option<u64> {
    None
}
