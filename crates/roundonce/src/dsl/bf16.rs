//! bf16 builtins on the integers that store it.
//!
//! A `u16` is one bf16 and a `u32` is a pair, with element 0 in the low half. Vectors of either
//! work too. Any other type is a compile error:
//!
//! ```compile_fail,E0277
//! # use roundonce::dsl::*;
//! fn magnitude(x: Float<'_>) -> Float<'_> { bf16::fabs(x) }
//! ```

use super::tape::Nodes;
use super::{Data, Operand, Unsigned, Value};
use crate::{DType, Element};
use roundonce_ir::Op;

/// `u16` or `u32`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bf16 storage type",
    note = "use `u16`, or `u32` for a packed pair"
)]
pub trait Storage: Unsigned {}

impl Storage for u16 {}
impl Storage for u32 {}

/// Clears the sign bit, even of a NaN, and changes nothing else.
pub fn fabs<D: Data<Scalar: Storage>>(x: Value<'_, D>) -> Value<'_, D> {
    apply(Op::Abs, &[x])
}

/// The lesser of two. Any NaN is skipped, two NaNs give `0x7fc0`, and -0 is below +0.
pub fn fmin<'k, D: Data<Scalar: Storage>>(a: Value<'k, D>, b: impl Operand<'k, D>) -> Value<'k, D> {
    apply(Op::MinNumber, &[a, b.operand(a.k)])
}

/// The greater of two. Any NaN is skipped, two NaNs give `0x7fc0`, and +0 is above -0.
pub fn fmax<'k, D: Data<Scalar: Storage>>(a: Value<'k, D>, b: impl Operand<'k, D>) -> Value<'k, D> {
    apply(Op::MaxNumber, &[a, b.operand(a.k)])
}

/// `a * b + c`, rounded once to nearest even. Subnormals are kept, and a NaN result is `0x7fc0`.
pub fn fma<'k, D: Data<Scalar: Storage>>(
    a: Value<'k, D>,
    b: impl Operand<'k, D>,
    c: impl Operand<'k, D>,
) -> Value<'k, D> {
    apply(Op::FMA, &[a, b.operand(a.k), c.operand(a.k)])
}

fn apply<'k, D: Data>(op: Op, operands: &[Value<'k, D>]) -> Value<'k, D> {
    let k = operands[0].k;
    let mut recorder = k.recorder();
    let floats: Vec<_> = operands.iter().map(|x| recorder.repack(x.nodes(), DType::Bf16)).collect();
    let lane = |lane: usize| recorder.op(op, &floats.iter().map(|x| x[lane]).collect::<Nodes>());
    let results: Nodes = (0..floats[0].len()).map(lane).collect();
    Value::from_nodes(k, &recorder.repack(&results, D::Scalar::DTYPE))
}
