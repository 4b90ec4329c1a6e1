//! What the `cuda` and `auto` back ends ask of the driver.

use crate::support::*;
use roundonce::{Arg, Backend, DType, DeviceArray, View, ViewMut};

#[test]
fn auto_leaves_the_driver_unloaded_for_ordinary_host_arrays() {
    with_fake(&[], || {
        let kernel = compile("x*x + x", Backend::Auto).unwrap();
        for len in [1, 1 << 16] {
            kernel.eval(&[(&ramp(len)).into()]).unwrap();
        }
        assert_eq!(loaded("libroundonce_fake_cuda.so"), None);
        kernel.eval_on_device(&[(&[1]).into()]).unwrap();
        assert!(loaded("libroundonce_fake_cuda.so").is_some());
    });
}

#[test]
fn resident_arrays_are_not_copied() {
    with_fake(&[], || {
        let mut x = DeviceArray::upload(&ramp(1000)).unwrap();
        let kernel = compile("x + 1", Backend::Auto).unwrap();
        for _ in 0..5 {
            x = kernel.eval_on_device(&[(&x).into()]).unwrap().remove(0);
        }
        let counts =
            [c"bytes in", c"bytes out", c"cuLaunchKernel", c"cuModuleLoadDataEx"].map(count);
        assert_eq!(counts, [4000, 0, 5, 1]);
        assert_eq!(x.download().unwrap().as_slice::<i32>().unwrap(), &ramp(1005)[5..]);
        drop(x);
        assert_nothing_is_held();
    });
}

/// `x.T + row`, written backwards, where `x` is 300 by 70.
fn add_transposed(row: Arg<'_>) {
    let x: Vec<u8> = ramp(21_000).iter().flat_map(|n| n.to_ne_bytes()).collect();
    let x = View::from_strided_bytes(&x, 0, DType::I32, &[70, 300], &[4, 280]).unwrap();
    let mut bytes = vec![0; 84_000];
    let out = ViewMut::from_strided_bytes(&mut bytes, 83_996, DType::I32, &[70, 300], &[-1200, -4]);
    compile("x + row", Backend::Cuda).unwrap().run(&[x.into(), row], &mut [out.unwrap()]).unwrap();
    let expected = (0..21_000).rev().flat_map(|n: i32| (n % 300 * 71 + n / 300).to_ne_bytes());
    assert!(bytes.into_iter().eq(expected));
}

#[test]
fn strided_host_arrays_take_one_launch() {
    with_fake(&[], || {
        add_transposed((&ramp(300)).into());
        assert_eq!(
            [c"cuMemcpyHtoDAsync_v2", c"cuLaunchKernel", c"cuMemcpyDtoHAsync_v2"].map(count),
            [1; 3]
        );
    });
}

#[test]
fn arrays_larger_than_the_card_go_in_overlapped_chunks() {
    with_fake(&[("MEMORY", 20_000)], || {
        add_transposed((&ramp(300)).into());
        assert_eq!(count(c"most busy streams"), 3);
        add_transposed((&DeviceArray::upload(&ramp(300)).unwrap()).into());

        let mut x = ramp(50_001);
        compile("x + 1", Backend::Cuda)
            .unwrap()
            .run(&[Arg::Output(0)], &mut [(&mut x).into()])
            .unwrap();
        assert_eq!(x, &ramp(50_002)[1..]);
        assert_nothing_is_held();
    });
}

#[test]
fn long_uploads_and_downloads_overlap_too() {
    with_fake(&[], || {
        let x = ramp(9_000_001);
        let back = DeviceArray::upload(&x).unwrap().download().unwrap();
        assert!(back.as_slice::<i32>().unwrap() == x);
        assert_eq!([c"most busy streams", c"cuMemHostAlloc"].map(count), [3, 3]);
    });
}

#[test]
fn threads_share_a_kernel_and_its_staging_memory() {
    with_fake(&[], || {
        let kernel = &compile("x + 1", Backend::Cuda).unwrap();
        std::thread::scope(|scope| {
            for len in 100..104 {
                scope.spawn(move || {
                    for _ in 0..50 {
                        let result = kernel.eval(&[(&ramp(len)).into()]).unwrap();
                        assert_eq!(result[0].as_slice::<i32>().unwrap(), &ramp(len + 1)[1..]);
                    }
                });
            }
        });
        assert!(count(c"cuMemAlloc_v2") <= 16);
        assert_nothing_is_held();
    });
}
