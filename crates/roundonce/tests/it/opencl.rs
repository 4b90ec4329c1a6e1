//! Choosing an OpenCL device, and arrays that stay on it. Those run if `CHECK_OPENCL` numbers one.

use crate::backends::opencl;
use roundonce::{Arg, Backend, DType, DeviceArray, Emit, ErrorKind, Expr, Options, Target};

#[test]
fn a_device_is_named_by_its_number() {
    assert_eq!("opencl".parse(), Ok(Backend::OpenCl(0)));
    assert_eq!("opencl:12".parse(), Ok(Backend::OpenCl(12)));
    assert_eq!(Backend::OpenCl(12).to_string(), "opencl:12");
    for name in ["opencl:", "opencl:-1", "opencl:gpu", "opencl:4294967296", "cuda:0"] {
        assert_eq!(name.parse::<Backend>().unwrap_err().kind(), ErrorKind::Value, "{name}");
    }
}

#[test]
fn an_array_needs_a_device() {
    for (backend, kind) in [
        (Backend::Auto, ErrorKind::Value),
        (Backend::Reference, ErrorKind::Value),
        (Backend::OpenCl(u32::MAX), ErrorKind::Unsupported),
    ] {
        assert_eq!(DeviceArray::upload_to(backend, &[1]).unwrap_err().kind(), kind);
    }
}

#[test]
fn source_is_emitted_without_a_driver() {
    let (expr, target) = (Expr::parse("mul_add(secret, secret, 1)").unwrap(), "opencl".parse());
    assert_eq!((&target, Target::OpenCl.to_string()), (&Ok(Target::OpenCl), "opencl".into()));
    let emit =
        |form| expr.emit(&[("secret", DType::F32.into())], &Options::new(), Target::OpenCl, form);
    let source = String::from_utf8(emit(Emit::Asm).unwrap()).unwrap();
    assert!(source.contains("__kernel void roundonce_kernel(") && source.contains("fma("));
    assert!(!source.contains("secret"));
    assert_eq!(emit(Emit::Object).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
#[ignore = "needs OpenCL"]
fn arrays_stay_on_the_device_between_calls() {
    let device = opencl().unwrap();
    let types = [("total", DType::I32.into()), ("row", DType::I32.into())];
    let compile = |backend| {
        Expr::parse("total + row")
            .unwrap()
            .compile(&types, &Options::new().backend(backend))
            .unwrap()
    };
    let mut total = DeviceArray::zeros_on(device, DType::I32, &[2, 3]).unwrap();
    let row = DeviceArray::upload_to(device, &[1, 2, 3]).unwrap();
    for backend in [Backend::Auto, device] {
        compile(backend).run(&[Arg::Output(0), (&row).into()], &mut [total.view_mut()]).unwrap();
    }
    let values = |array: &DeviceArray| array.download().unwrap().into_vec::<i32>().unwrap();
    let next = compile(Backend::Auto).eval_on_device(&[(&total).into(), (&[10]).into()]).unwrap();
    assert_eq!((next[0].backend(), values(&next[0])), (device, vec![12, 14, 16, 12, 14, 16]));
    let fresh = compile(device).eval_on_device(&[(&[1]).into(), (&[2]).into()]).unwrap();
    assert_eq!((fresh[0].backend(), values(&fresh[0])), (device, vec![3]));

    let error = compile(Backend::Reference).eval(&[(&total).into(), (&row).into()]).unwrap_err();
    assert_eq!(error.message(), format!("the reference back end cannot use an array on {device}"));
    let error = DeviceArray::zeros_on(device, DType::U8, &[isize::MAX as usize / 2]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Memory);
}
