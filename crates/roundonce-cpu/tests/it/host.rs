//! Calls from a kernel to the host.

use crate::host;
use roundonce_cpu::{Code, Processor};
use roundonce_ir::{DType, Executable, HostFunction, Interpreter, Module};
use std::sync::{Arc, Mutex};

pub const KERNEL: &str = "version 1
input @x: i8
output @y: f64
host @h: bf16
kernel {
  %x = load @x
  %wide = cast.f64 %x
  %half = cast.f16 %x
  %odd = cast.bool %x
  %negative = lt %x, i8:0
  %y = if %negative {
    %r = host @h, %x, %wide, %half, %odd
    %s = cast.f64 %r
    yield %s
  } else {
    yield f64:0
  }
  %sum = add %y, %wide
  store @y, %sum
}";

#[test]
fn active_lanes_call_once_with_their_own_arguments() {
    let module: Module = KERNEL.parse().unwrap();
    let mut kernels: Vec<Box<dyn Executable>> =
        vec![Box::new(Interpreter::new(module.clone(), true))];
    for processor in [host(), Processor::Avx512].into_iter().filter(|each| each.usable().is_ok()) {
        kernels.push(Box::new(Code::compile(&module, true, processor).load().unwrap()));
    }
    for kernel in kernels {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let function =
            HostFunction::new(vec![DType::I8, DType::F64, DType::F16, DType::Bool], move |args| {
                log.lock().unwrap().push(args.to_vec());
                assert_ne!(args[0], 0xfc, "a panic in the host");
                0xffff_3f00 // 0.5 in the bits that count
            });
        let mut x: Vec<i8> = (0..43).map(|i| [-1, 3, -2, 0, -4][i % 5]).collect();
        let mut y = vec![0.0_f64; x.len()];
        let args =
            [x.as_mut_ptr().cast(), y.as_mut_ptr().cast(), (&raw const function).cast_mut().cast()];
        // SAFETY: both arrays have that many elements, and the function outlives the call.
        unsafe { kernel.run(&args, x.len(), false) }.unwrap();

        assert!((0..43).all(|i| y[i] == [-0.5, 3.0, -1.5, 0.0, -4.0][i % 5]), "{y:?}");
        assert!(function.take_panic().is_some());
        let mut seen = seen.lock().unwrap().clone();
        seen.sort();
        let calls = |count, x: i8, half| {
            vec![vec![u64::from(x as u8), f64::from(x).to_bits(), half, 1]; count]
        };
        assert_eq!(
            seen,
            [calls(8, -4, 0xc400), calls(9, -2, 0xc000), calls(9, -1, 0xbc00)].concat()
        );
    }
}
