//! Calls that do not wait for the GPU. These need a driver, real or fake.

use crate::backends::has_gpu;
use crate::traffic::Traffic;
use roundonce::{Arg, DType, DeviceArray, Expr, Kernel, Options, View, with_cuda_stream};
use std::ffi::c_void;
use std::ptr::without_provenance_mut;

const PER_THREAD_STREAM: *mut c_void = without_provenance_mut(2);

fn increment() -> Option<Kernel> {
    let types = [("x", DType::I32.into())];
    has_gpu().then(|| Expr::parse("x + 1").unwrap().compile(&types, &Options::new()).unwrap())
}

fn apply(kernel: &Kernel, x: &mut DeviceArray, times: usize) {
    for _ in 0..times {
        kernel.run(&[Arg::Output(0)], &mut [x.view_mut()]).unwrap();
    }
}

fn values(array: &DeviceArray) -> Vec<i32> {
    array.download().unwrap().into_vec().unwrap()
}

#[test]
fn a_call_on_resident_arrays_only_launches() {
    let Some(kernel) = increment() else { return };
    let mut x = DeviceArray::upload(&[0; 1000]).unwrap();
    apply(&kernel, &mut x, 1);
    if let Some(traffic) = Traffic::of(|| apply(&kernel, &mut x, 5)) {
        assert_eq!(traffic, Traffic { launches: 5, ..Traffic::default() });
    }
    assert_eq!(values(&x), [6; 1000]);
}

#[test]
fn reductions_and_products_stay_on_the_card() {
    let Some(_) = increment() else { return };
    let text = "s = x @ x.T; p = exp(s - max(s, -1, keepdims=True))
        p / sum(p, -1, keepdims=True), cumsum(x, 1), std(x)";
    let kernel = Expr::parse(text).unwrap().compile(&[("x", DType::F32.into())], &Options::new());
    let (kernel, on_host) = (kernel.unwrap(), Vec::from_iter((0..120).map(|i| (i % 7) as f32)));
    let on_host = View::from(&on_host).reshape(&[10, 12]).unwrap();
    let x = DeviceArray::upload(on_host.clone()).unwrap();
    let mut results = kernel.eval_on_device(&[(&x).into()]).unwrap();
    let again = || {
        let mut outputs = Vec::from_iter(results.iter_mut().map(DeviceArray::view_mut));
        kernel.run(&[(&x).into()], &mut outputs).unwrap();
    };
    if let Some(traffic) = Traffic::of(again) {
        assert_eq!(traffic, Traffic { launches: traffic.launches.max(1), ..Traffic::default() });
    }
    for (found, expected) in results.iter().zip(kernel.eval(&[on_host.into()]).unwrap()) {
        assert_eq!(found.download().unwrap().as_bytes(), expected.as_bytes());
    }
}

#[test]
fn an_array_passes_between_threads_without_a_wait() {
    let Some(kernel) = increment() else { return };
    let mut x = DeviceArray::upload(&[0; 1000]).unwrap();
    for _ in 0..4 {
        std::thread::scope(|scope| drop(scope.spawn(|| apply(&kernel, &mut x, 10))));
    }
    assert_eq!(values(&x), [40; 1000]);
}

#[test]
fn calls_go_on_a_stream_that_is_named() {
    let Some(kernel) = increment() else { return };
    let mut x = DeviceArray::upload(&[0; 1000]).unwrap();
    // SAFETY: CUDA orders this stream with the legacy one.
    unsafe { with_cuda_stream(PER_THREAD_STREAM, || apply(&kernel, &mut x, 10)) };
    apply(&kernel, &mut x, 1);
    x.wait().unwrap();
    assert_eq!(values(&x), [11; 1000]);
}
