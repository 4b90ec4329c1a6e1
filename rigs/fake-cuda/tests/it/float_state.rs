//! The driver never sees the caller's floating-point state, and cannot change it.

use crate::support::*;
use roundonce::{Backend, DType, DeviceArray};
use roundonce_cuda::{Buffer, Device, Function};
use std::ffi::c_int;

const FE_DOWNWARD: c_int = 0x400;
const FE_ALL_EXCEPT: c_int = 0x3d;

/// glibc's `fenv_t`: the x87 unit's environment, and then MXCSR.
type Environment = [u32; 8];

unsafe extern "C" {
    safe fn fesetround(mode: c_int) -> c_int;
    safe fn feclearexcept(flags: c_int) -> c_int;
    safe fn feenableexcept(flags: c_int) -> c_int;
    safe fn fegetenv(environment: &mut Environment) -> c_int;
    safe fn fesetenv(environment: &Environment) -> c_int;
}

fn environment() -> Environment {
    let mut environment = [0; 8];
    fegetenv(&mut environment);
    environment
}

/// Loads the driver, and calls each of its functions.
fn use_the_whole_driver() {
    let x = DeviceArray::upload(&ramp(5)).unwrap();
    let zeros = DeviceArray::zeros(DType::I32, &[2, 1]).unwrap();
    let kernel = compile("x + zeros", Backend::Cuda).unwrap();
    let sums = kernel.eval(&[(&x).into(), (&zeros).into()]).unwrap();
    assert_eq!(sums[0].as_slice::<i32>().unwrap(), [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);

    let device = Device::get(0).unwrap();
    let [from, to] = [(); 2].map(|()| Buffer::new(device, 1).unwrap());
    // SAFETY: each buffer has a byte, and outlives the wait.
    device.on_stream(|stream| unsafe { stream.copy(to.address(), from.address(), 1) }).unwrap();
    // SAFETY: no stream is named.
    assert_eq!(unsafe { roundonce_cuda::take_over(to.address(), None) }, Ok(0));
    // A module that lacks the entry is unloaded again.
    let empty = ".version 6.0\n.target sm_70\n.address_size 64\n";
    assert!(Function::load(device, empty, "absent").is_err());
    device.release_idle();
}

/// The fake driver aborts in any state but the default, and raises a flag in that one.
#[test]
fn a_caller_may_round_down_and_trap() {
    with_fake(&[], || {
        let default = environment();
        fesetround(FE_DOWNWARD);
        feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(FE_ALL_EXCEPT);
        let before = environment();
        use_the_whole_driver();
        let after = environment();
        fesetenv(&default);
        let modes_and_flags = |it: Environment| [it[0] & 0xffff, it[1] & 0xffff, it[7]];
        assert_eq!(modes_and_flags(after), modes_and_flags(before));
        for name in [c"cuModuleUnload", c"cuGetErrorString", c"cuMemFreeHost"] {
            assert_ne!(count(name), 0, "{name:?}");
        }
    });
}
