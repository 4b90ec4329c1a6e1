//! Each way in which the GPU cannot be used, or stops.

use crate::support::*;
use roundonce::{Arg, Backend, DType, DeviceArray, ErrorKind};

/// An explicit `cuda` and an upload give this reason, and `auto` runs on the CPU.
fn assert_unusable(reason: &str) {
    assert_eq!(Backend::Cuda.usable().unwrap_err(), reason);
    let error = compile("x", Backend::Cuda).unwrap_err();
    assert_eq!(error.to_string(), format!("the cuda back end is unusable: {reason}"));
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(DeviceArray::upload(&[1]).unwrap_err().message(), reason);
    let sum = compile("x + 1", Backend::Auto).unwrap().eval(&[(&[1]).into()]).unwrap();
    assert_eq!(sum[0].as_slice::<i32>().unwrap(), [2]);
}

#[test]
fn a_toolkits_stub_is_no_driver() {
    with_fake(&[], || {
        fail(c"cuInit", 1, 34);
        assert_unusable("no NVIDIA driver was found");
    });
}

#[test]
fn missing_symbols() {
    let reason = "the NVIDIA driver has no `cuInit`; install a newer one";
    with_library(&loaded("/libc.so").unwrap(), &[], || assert_unusable(reason));
}

#[test]
fn no_device() {
    with_fake(&[("DEVICES", 0)], || assert_unusable("the NVIDIA driver finds no GPU"));
}

#[test]
fn an_old_chip() {
    with_fake(&[("CHIP", 61)], || {
        assert_unusable("the GPU is sm_61, but sm_70 or later is needed")
    });
}

#[test]
fn an_old_driver() {
    let reason = "the NVIDIA driver supports CUDA 11.7, but sm_90 needs 11.8; install a newer one";
    with_fake(&[("VERSION", 11070)], || assert_unusable(reason));
}

#[test]
fn that_driver_serves_an_older_chip() {
    with_fake(&[("VERSION", 11070), ("CHIP", 86)], || Backend::Cuda.usable().unwrap());
}

#[test]
fn no_memory_left() {
    with_fake(&[("MEMORY", 4000)], || {
        let error = DeviceArray::zeros(DType::I32, &[1001]).unwrap_err();
        assert_eq!(error.message(), "no memory is left for 4004 bytes on the GPU");
        let kernel = compile("x + 1", Backend::Cuda).unwrap();
        kernel.eval(&[(&[1]).into()]).unwrap();

        // The staging memory of that call gives way, and a full card still runs what is on it.
        let mut all = DeviceArray::upload(&ramp(1000)).unwrap();
        kernel.run(&[Arg::Output(0)], &mut [all.view_mut()]).unwrap();
        assert_eq!(all.download().unwrap().as_slice::<i32>().unwrap(), &ramp(1001)[1..]);
        assert_eq!(kernel.eval(&[(&[1]).into()]).unwrap_err().kind(), ErrorKind::Memory);
        drop(all);
        kernel.eval(&[(&[1]).into()]).unwrap();
        assert_nothing_is_held();
    });
}

#[test]
fn any_call_may_fail_in_mid_run() {
    with_fake(&[("MEMORY", 4096)], || {
        let (x, kernel) = (ramp(2000), compile("x + 1", Backend::Cuda).unwrap());
        for (function, nth) in [
            (c"cuMemAlloc_v2", 2),
            (c"cuMemHostAlloc", 2),
            (c"cuStreamCreate", 2),
            (c"cuMemcpyHtoDAsync_v2", 5),
            (c"cuLaunchKernel", 5),
            (c"cuMemcpyDtoHAsync_v2", 5),
            (c"cuStreamSynchronize", 5),
            (c"cuEventCreate", 1),
            (c"cuEventRecord", 1),
            (c"cuStreamWaitEvent", 2),
        ] {
            // No driver has had this code, so it is no value of any enum.
            fail(function, nth, 4321);
            let error = kernel.eval(&[(&x).into()]).unwrap_err();
            let name = function.to_str().unwrap();
            assert_eq!(
                error.message(),
                format!("the NVIDIA driver failed in {name}: no reason given (error 4321)")
            );
            assert_eq!(error.kind(), ErrorKind::Device);
            assert_nothing_is_held();
        }
        fail(c"cuMemHostAlloc", 1, OUT_OF_MEMORY);
        assert_eq!(
            kernel.eval(&[(&x).into()]).unwrap()[0].as_slice::<i32>().unwrap(),
            &ramp(2001)[1..]
        );
    });
}

#[test]
fn a_fault_on_the_device_is_an_error_from_then_on() {
    with_fake(&[], || {
        let (x, kernel) =
            (DeviceArray::upload(&[1]).unwrap(), compile("-x", Backend::Auto).unwrap());
        fail(c"cuStreamSynchronize", 1, ILLEGAL_ADDRESS);
        for error in [kernel.eval(&[(&x).into()]).unwrap_err(), x.download().unwrap_err()] {
            assert!(
                error.message().ends_with("an illegal memory access was encountered (error 700)"),
                "{error}"
            );
        }
        assert_eq!(kernel.eval(&[(&[1]).into()]).unwrap()[0].as_slice::<i32>().unwrap(), [-1]);
    });
}

#[test]
fn a_forked_child_gets_an_error() {
    with_fake(&[], || {
        let (x, kernel) =
            (DeviceArray::upload(&[1]).unwrap(), compile("-x", Backend::Cuda).unwrap());
        let mut status = -1;
        // SAFETY: the only other thread is the harness's, which waits and holds no lock.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let refused =
                    kernel.eval(&[(&x).into()]).is_err_and(|it| it.message().contains("fork"));
                drop(x);
                libc::_exit(i32::from(!refused || count(c"cuMemFree_v2") != 0));
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
    });
}
