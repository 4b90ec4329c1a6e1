//! Which devices there are, and what each says of itself.

use crate::Result;
use crate::driver::{self, Handle, failed_in, number_in, text_in};
use cl3::device::*;
use cl3::platform::{CL_PLATFORM_NAME, get_platform_data, get_platform_ids};

/// What a device says of itself. Only the self-test shows what it computes.
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) id: Handle,
    /// The name of the device, with that of its driver.
    pub name: String,
    is_gpu: bool,
    /// Why no kernel can run on it, if that shows without trying.
    pub(crate) obstacle: Option<String>,
    extensions: String,
    /// Whether it takes the option for correctly rounded quotients and roots in f32.
    pub(crate) rounds_division: bool,
    pub(crate) most_allocation_bytes: usize,
    pub(crate) most_argument_bytes: usize,
}

impl Description {
    /// Every device, with the GPUs first and those that cannot serve last.
    pub(crate) fn all() -> Result<Vec<Self>> {
        driver::call(|| {
            let mut devices = Vec::new();
            for platform in get_platform_ids().map_err(failed_in("clGetPlatformIDs"))? {
                let driver = get_platform_data(platform, CL_PLATFORM_NAME).unwrap_or_default();
                // A driver that is installed without its hardware must not hide the others.
                let ids = get_device_ids(platform, CL_DEVICE_TYPE_ALL).unwrap_or_default();
                devices.extend(ids.into_iter().map(|id| Self::of(Handle(id), &text_in(&driver))));
            }
            devices.sort_by_key(|device| (device.obstacle.is_some(), !device.is_gpu));
            Ok(devices)
        })
    }

    fn of(id: Handle, driver: &str) -> Self {
        let query = |name| get_device_data(id.0, name).unwrap_or_default();
        let (text, number) = (|name| text_in(&query(name)), |name| number_in(&query(name)));
        let size = |name| usize::try_from(number(name)).unwrap_or(usize::MAX);
        let language = text(CL_DEVICE_OPENCL_C_VERSION);
        let is_old = ["OpenCL C 1.0", "OpenCL C 1.1"].iter().any(|old| language.starts_with(old));
        let obstacle = match () {
            _ if number(CL_DEVICE_AVAILABLE) == 0 => Some("the device is not available".into()),
            _ if number(CL_DEVICE_COMPILER_AVAILABLE) == 0 => {
                Some("the device has no compiler".into())
            }
            _ if number(CL_DEVICE_ENDIAN_LITTLE) == 0 || cfg!(target_endian = "big") => {
                Some("the device or the host is big-endian".into())
            }
            _ => is_old.then(|| format!("the device has {language}, but 1.2 or later is needed")),
        };
        let (kind, floats) = (number(CL_DEVICE_TYPE), number(CL_DEVICE_SINGLE_FP_CONFIG));
        Self {
            id,
            name: format!("{} ({driver})", text(CL_DEVICE_NAME)),
            is_gpu: kind & CL_DEVICE_TYPE_GPU != 0,
            obstacle,
            extensions: text(CL_DEVICE_EXTENSIONS),
            rounds_division: floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            most_allocation_bytes: size(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            most_argument_bytes: size(CL_DEVICE_MAX_PARAMETER_SIZE),
        }
    }

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|extension| extension == name)
    }
}
