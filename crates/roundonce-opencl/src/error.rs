//! What can go wrong between here and a device.

use roundonce_opencl_c::Refusal;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a device cannot be used, or stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The system has no OpenCL library, or that finds no driver.
    #[error("no OpenCL driver was found")]
    NoDriver,
    /// No device has this number.
    #[error("{}", match *.count {
        0 => "the OpenCL drivers find no device".into(),
        1 => format!("there is no OpenCL device {number}; the only one is opencl:0"),
        count => format!("there is no OpenCL device {number}; the last is opencl:{}", count - 1),
    })]
    NoDevice {
        /// The number that was asked for.
        number: u32,
        /// How many devices there are.
        count: usize,
    },
    /// The device would give wrong results, or lacks something that every kernel needs.
    #[error("{0}")]
    Unfit(String),
    /// The kernel has no form for this device.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The kernel exceeds a limit of the device.
    #[error("{0}")]
    Limit(String),
    /// One allocation would exceed the device's limit.
    #[error("the OpenCL device allocates at most {most} bytes at once, and {bytes} are needed")]
    LargeAllocation {
        /// The size that was asked for.
        bytes: usize,
        /// `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
        most: usize,
    },
    /// Memory of the device or of its driver has run out.
    #[error("the OpenCL driver has no memory left")]
    OutOfMemory,
    /// The address lies in no allocation of this device.
    #[error("no array on this OpenCL device has the address {0:#x}")]
    UnknownAddress(usize),
    /// The driver's threads do not exist in a child of the process that started them.
    #[error("OpenCL cannot be used after a fork from a process that had used it")]
    Forked,
    /// The driver's compiler failed, with this log.
    #[error("the OpenCL driver cannot compile the kernel: {0}")]
    Build(String),
    /// Any other failure.
    #[error("the OpenCL driver failed in {call}: {} ({code})", cl3::error_codes::error_text(*.code))]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// What that returned.
        code: i32,
    },
}
