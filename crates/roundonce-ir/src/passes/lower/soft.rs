//! The last resort: the soft float, compiled into a function of the kernel.

use super::missing;
use crate::{DType, Op, Val, Value, Values};
use roundonce_core::soft;

/// Calls the function that does `op` in integer arithmetic. Its operands or its result are floats.
pub(super) fn call<'b>(op: Op, args: &[Val<'b>]) -> Val<'b> {
    let (cx, ty) = (args[0].builder, args[0].ty());
    let result_type = op.result_type(ty).expect("the builder checked the types");
    let format = ty.format().or(result_type.format()).expect("one is a float");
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
            Op::Cast(_, mode) if ty.is_integer() => {
                soft::from_integer(cx, ty.is_signed(), format, mode, arg(0))
            }
            Op::Cast(to, mode) => match to.format() {
                Some(to) => soft::convert(cx, format, to, mode, arg(0)),
                None => soft::to_integer(cx, format, to.is_signed(), to.bits(), mode, arg(0)),
            },
            _ => missing(op, ty),
        };
        Values::from_slice(&[outcome.bits.val().value])
    };
    let name = format!("soft.{op:?}.{ty}").replace('(', ".").replace(", ", ".").replace(')', "");
    let function = cx.function(&name.to_lowercase(), &[DType::U64; 3][..args.len()], build);
    let word = |&arg: &Val<'b>| if ty.is_float() { arg.peek() } else { arg }.cast(DType::U64).value;
    let args: Values = args.iter().map(word).collect();
    cx.val(cx.call(function, &args)[0]).cast(result_type.unsigned()).bitcast(result_type)
}
