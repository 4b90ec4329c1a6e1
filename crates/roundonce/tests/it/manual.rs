//! The manual's examples that need a device, which its doctests only compile.

use crate::backends::has_gpu;
use roundonce::{
    Arg, ArgType, Backend, DType, DeviceArray, Expr, Options, Result, with_cuda_stream,
};

#[test]
fn arrays_on_a_gpu() -> Result<()> {
    if !has_gpu() {
        return Ok(());
    }
    let types = [("w", DType::F32.into()), ("g", DType::F32.into()), ("rate", ArgType::Float)];
    let step = Expr::parse("w - rate*g")?.compile(&types, &Options::new())?;

    let mut w = DeviceArray::upload(&[1.0f32; 4])?;
    let g = DeviceArray::upload(&[0.5f32; 4])?;
    step.run(&[Arg::Output(0), (&g).into(), 0.5.into()], &mut [w.view_mut()])?;
    let next = step.eval_on_device(&[(&w).into(), (&g).into(), 0.25.into()])?;
    assert_eq!(next[0].download()?.as_slice::<f32>()?, [0.625; 4]);
    Ok(())
}

#[test]
fn a_stream_of_the_callers() -> Result<()> {
    if !has_gpu() {
        return Ok(());
    }
    let stream = std::ptr::null_mut();
    let halve = Expr::parse("x/2")?.compile(&[("x", DType::F32.into())], &Options::new())?;
    let mut x = DeviceArray::upload(&[1.0f32; 4])?;
    // SAFETY: `stream` is a live `CUstream` of the GPU's primary context, and no other uses `x` meanwhile.
    unsafe {
        with_cuda_stream(stream, || {
            halve.run(&[Arg::Output(0)], &mut [x.view_mut()])?;
            x.wait()
        })
    }?;
    assert_eq!(x.download()?.as_slice::<f32>()?, [0.5; 4]);
    Ok(())
}

#[test]
#[ignore = "needs OpenCL"]
fn arrays_on_an_opencl_device() -> Result<()> {
    let types = [("w", DType::F32.into()), ("g", DType::F32.into()), ("rate", ArgType::Float)];
    let step = Expr::parse("w - rate*g")?.compile(&types, &Options::new())?;

    let mut w = DeviceArray::upload_to(Backend::OpenCl(0), &[1.0f32; 4])?;
    let g = DeviceArray::upload_to(Backend::OpenCl(0), &[0.5f32; 4])?;
    step.run(&[Arg::Output(0), (&g).into(), 0.5.into()], &mut [w.view_mut()])?;
    let next = step.eval_on_device(&[(&w).into(), (&g).into(), 0.25.into()])?;
    assert_eq!(next[0].download()?.as_slice::<f32>()?, [0.625; 4]);
    Ok(())
}
