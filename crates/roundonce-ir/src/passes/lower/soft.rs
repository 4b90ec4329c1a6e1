//! The last resort: the soft float, compiled into a function of the kernel.

use super::missing;
use crate::{DType, Op, Val, Value, Values};
use roundonce_core::soft;

/// Calls the function that does `op` on floats in integer arithmetic.
pub(super) fn call<'b>(op: Op, args: &[Val<'b>]) -> Val<'b> {
    let (cx, ty, format) = (args[0].builder, args[0].ty(), args[0].format());
    let result_type = op.result_type(ty).expect("the builder checked the types");
    let build = |params: &[Value]| {
        let arg = |position: usize| cx.val(params[position]).typed();
        let outcome = match op {
            Op::Add(mode) => soft::add(cx, format, mode, arg(0), arg(1)),
            Op::Sub(mode) => soft::sub(cx, format, mode, arg(0), arg(1)),
            Op::Mul(mode) => soft::mul(cx, format, mode, arg(0), arg(1)),
            Op::Div(mode) => soft::div(cx, format, mode, arg(0), arg(1)),
            Op::Sqrt(mode) => soft::sqrt(cx, format, mode, arg(0)),
            Op::Fma(mode) => soft::fma(cx, format, mode, arg(0), arg(1), arg(2)),
            Op::Rem => soft::fmod(cx, format, arg(0), arg(1)),
            Op::Round(mode) => soft::round_to_integral(cx, format, mode, arg(0)),
            Op::Cast(to, mode) => {
                soft::convert(cx, format, to.format().expect("a float"), mode, arg(0))
            }
            _ => missing(op, ty),
        };
        Values::from_slice(&[outcome.bits.val().value])
    };
    let name = format!("soft.{op:?}.{ty}").replace('(', ".").replace(", ", ".").replace(')', "");
    let function = cx.function(&name.to_lowercase(), &[DType::U64; 3][..args.len()], build);
    let args: Values = args.iter().map(|arg| arg.peek().cast(DType::U64).value).collect();
    cx.val(cx.call(function, &args)[0]).cast(result_type.unsigned()).bitcast(result_type)
}
