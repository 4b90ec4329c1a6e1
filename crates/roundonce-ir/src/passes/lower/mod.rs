//! Expresses the operations that a target lacks by those that it has.
//!
//! Each expansion is built through the same builder, so its own operations are lowered in turn.

mod arithmetic;
mod cast;
mod division;
mod float;
mod floatless;
mod integer;
mod soft;

pub(crate) use arithmetic::{odd_sum, to_odd};

use super::Native;
use crate::{Builder, DType, Op, Val, Value};

pub(super) struct Lowering {
    native: Box<dyn Fn(Op, DType) -> bool>,
}

impl Lowering {
    pub fn new(native: impl Native) -> Self {
        Self { native: Box::new(native) }
    }

    pub fn lower(&self, builder: &Builder, op: Op, args: &[Value]) -> Option<Value> {
        let ty = builder.ty(args[args.len() - 1]);
        if op == Op::MulAdd || (self.native)(op, ty) {
            return None;
        }
        let vals: Vec<Val> = args.iter().map(|&arg| builder.val(arg)).collect();
        let lacks = |format| !(self.native)(Op::ADD, format);
        if let Some(expansion) = floatless::expand(op, &vals, lacks) {
            return Some(expansion.value);
        }
        let expansion = match op {
            Op::Gt => vals[1].lt(vals[0]),
            Op::Ge => vals[1].le(vals[0]),
            Op::Cast(to, mode) => cast::cast(vals[0], to, mode),
            Op::Bitcast(to) => cast::bitcast(vals[0], to),
            Op::Math(function, mode) => crate::math::expand(function, mode, &vals),
            Op::HighHalf => (vals[0] >> 16).cast(DType::U16).bitcast(DType::Bf16),
            _ if ty == DType::Bool => integer::boolean(op, vals[0], vals[1]),
            _ if ty.is_integer() => integer::integer(op, &vals),
            _ => match op.arithmetic_rounding() {
                Some(mode) => {
                    arithmetic::arithmetic(op, mode, &vals, (self.native)(Op::FMA, DType::F32))
                }
                None => float::float(op, &vals),
            },
        };
        Some(expansion.value)
    }
}

/// Applies `op` to the operands cast to `ty`.
fn apply_in<'b>(ty: DType, op: Op, args: &[Val<'b>]) -> Val<'b> {
    let builder = args[0].builder;
    let args: Vec<Value> = args.iter().map(|arg| arg.cast(ty).value).collect();
    builder.val(builder.op(op, &args))
}

/// The 32-bit type that holds every value of an 8- or 16-bit integer.
fn promoted(ty: DType) -> DType {
    if ty.is_signed() { DType::I32 } else { DType::U32 }
}

/// Integers below 2^52 are the low bits of this f64 plus themselves.
const TWO_TO_52: f64 = (1_u64 << 52) as f64;

/// A `u64` below 2^52 as an `f64`.
fn small_to_f64(small: Val<'_>) -> Val<'_> {
    (small | TWO_TO_52.to_bits()).bitcast(DType::F64) - TWO_TO_52
}

fn missing(op: Op, ty: DType) -> ! {
    unreachable!("every target does {op:?} on {ty} natively")
}
