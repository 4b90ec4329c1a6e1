//! Elementary functions, which are defined by their generic source.

use crate::on_words::OnWords;
use crate::{DType, Math, Op, Val};
use roundonce_core::lanes::Lanes;
use roundonce_math::whole_power;

/// Records the function's source in place of the operation.
pub(crate) fn expand<'b>(function: Math, args: &[Val<'b>]) -> Val<'b> {
    let Some(n) = whole_exponent(function, args) else {
        return in_format(function, args[0].ty(), args);
    };
    let (builder, x) = (args[0].builder, args[0]);
    // Products settle nearly every result, and are never sure of a NaN.
    let rare = || in_format(function, x.ty(), args);
    if x.ty() == DType::F64 {
        let (value, doubtful) = whole_power::of_f64(builder, x.typed(), n);
        builder.patch(value, doubtful, || rare().typed()).val()
    } else {
        let (value, doubtful) = whole_power::of_f32(builder, x.typed(), n);
        builder.patch(value, doubtful, || rare().typed()).val()
    }
}

fn whole_exponent(function: Math, args: &[Val<'_>]) -> Option<i32> {
    let (Math::Pow, &[_, y]) = (function, args) else { return None };
    let bits = y.builder.as_constant(y.value)?;
    whole_power::exponent(match y.ty() {
        DType::F64 => f64::from_bits(bits),
        DType::F32 => f32::from_bits(bits as u32).into(),
        _ => return None,
    })
}

/// The function in `ty`, which is that of the arguments, or has 16 bits where they are f32.
pub(crate) fn in_format<'b>(function: Math, ty: DType, args: &[Val<'b>]) -> Val<'b> {
    let builder = args[0].builder;
    if ty == DType::F64 {
        let args: Vec<_> = args.iter().map(|arg| arg.typed()).collect();
        return function.apply_f64(builder, &args).val();
    }
    let single =
        |arg: &Val<'b>| if arg.ty() == DType::F32 { *arg } else { arg.cast(DType::F32) }.typed();
    let singles: Vec<_> = args.iter().map(single).collect();
    let result = function.apply(builder, ty.format().expect("a float"), &singles).val();
    match (ty, function) {
        // It never passes its argument on, and makes a NaN only on its cold path.
        (DType::F32, Math::Exp) => result,
        (DType::F32, _) => result.unary(Op::Canonicalize),
        _ => result.cast(ty),
    }
}

/// Interprets that record, so that the result does not depend on the floating-point state.
pub(crate) fn evaluate(function: Math, ty: DType, args: &[u64]) -> u64 {
    const FORMATS: [DType; 4] = [DType::F64, DType::F32, DType::F16, DType::Bf16];
    static KERNELS: [[OnWords; FORMATS.len()]; Math::ALL.len()] =
        [const { [const { OnWords::new() }; FORMATS.len()] }; Math::ALL.len()];

    let format = FORMATS.iter().position(|&format| format == ty).expect("a checked type");
    KERNELS[function as usize][format]
        .run(&[ty; 2][..args.len()], args, |args| expand(function, args))
}
