//! Elementary functions, which are defined by their generic source.

use crate::on_words::OnWords;
use crate::{DType, Likelihood, Math, Op, Rounding, Val, Value};
use roundonce_core::Rounding::{NearestAway, NearestEven};
use roundonce_core::lanes::Lanes;
use roundonce_core::math::whole_power;
use smallvec::smallvec;

/// Records the function's source in place of the operation.
pub(crate) fn expand<'b>(function: Math, mode: Rounding, args: &[Val<'b>]) -> Val<'b> {
    if mode != NearestEven && (mode != NearestAway || function.has_ties()) {
        return in_format(function, mode, args[0].ty(), args);
    }
    let Some(n) = whole_exponent(function, args) else {
        return with_first_try(function, args)
            .unwrap_or_else(|| in_format(function, NearestEven, args[0].ty(), args));
    };
    let (builder, x) = (args[0].builder, args[0]);
    // Products settle nearly every result, and are never sure of a NaN.
    let rare = || in_format(function, NearestEven, x.ty(), args);
    if x.ty() == DType::F64 {
        let (value, doubtful) = whole_power::of_f64(builder, x.typed(), n);
        builder.patch(value, doubtful, || rare().typed()).val()
    } else {
        let (value, doubtful) = whole_power::of_f32(builder, x.typed(), n);
        builder.patch(value, doubtful, || rare().typed()).val()
    }
}

/// The function's cheaper estimate, if it has one, and a call of the usual code where that leaves doubt.
fn with_first_try<'b>(function: Math, args: &[Val<'b>]) -> Option<Val<'b>> {
    let &[x] = args else { return None };
    let (builder, ty) = (x.builder, x.ty());
    let single = match ty {
        DType::F64 => return None,
        DType::F32 => x,
        _ => x.cast(DType::F32),
    };
    let (value, doubtful) = function.first_try(builder, x.format(), single.typed())?;
    // A NaN is in doubt, and so is a tie. So these bits need neither be canonical nor round to even.
    let value = match ty {
        DType::F32 => value.val().peek().bitcast(ty),
        DType::Bf16 => (value.val().peek() + 0x8000_u64).unary(Op::HighHalf),
        _ => value.val().cast(ty),
    };
    let usual = || {
        let body = |params: &[Value]| {
            smallvec![in_format(function, NearestEven, ty, &[builder.val(params[0])]).value]
        };
        let name = format!("math.{ty}.{}", function.name());
        builder.call(builder.function(&name, &[ty], body), &[x.value])
    };
    Some(value.patch(doubtful.val(), || {
        // A mask in a softmax gives many of these, which are spared the call.
        let Some(limit) = function.vanishes_below() else { return builder.val(usual()[0]) };
        let (vanishes, zero) = (single.lt(f64::from(limit)), || smallvec![builder.constant(ty, 0)]);
        builder.val(builder.branch(Likelihood::Usual, vanishes.value, zero, usual)[0])
    }))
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
pub(crate) fn in_format<'b>(
    function: Math,
    mode: Rounding,
    ty: DType,
    args: &[Val<'b>],
) -> Val<'b> {
    let builder = args[0].builder;
    if ty == DType::F64 {
        let args: Vec<_> = args.iter().map(|arg| arg.typed()).collect();
        return function.apply_f64(builder, mode, &args).val();
    }
    let single =
        |arg: &Val<'b>| if arg.ty() == DType::F32 { *arg } else { arg.cast(DType::F32) }.typed();
    let singles: Vec<_> = args.iter().map(single).collect();
    let result = function.apply(builder, ty.format().expect("a float"), mode, &singles).val();
    if ty == DType::F32 { result.unary(Op::Canonicalize) } else { result.unary(Op::Cast(ty, mode)) }
}

/// Interprets that record, so that the result does not depend on the floating-point state.
pub(crate) fn evaluate(function: Math, mode: Rounding, ty: DType, args: &[u64]) -> u64 {
    const FORMATS: [DType; 4] = [DType::F64, DType::F32, DType::F16, DType::Bf16];
    const MODES: usize = Rounding::ALL.len();
    static KERNELS: [[[OnWords; MODES]; FORMATS.len()]; Math::ALL.len()] =
        [const { [const { [const { OnWords::new() }; MODES] }; FORMATS.len()] }; Math::ALL.len()];

    let format = FORMATS.iter().position(|&format| format == ty).expect("a checked type");
    KERNELS[function as usize][format][mode as usize]
        .run(&[ty; 2][..args.len()], args, |args| expand(function, mode, args))
}
