//! Decides what `mul_add` means.

use crate::{Builder, Op, Value};

/// Whether `mul_add` rounds once or twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Fusion {
    /// Once, in every format, exactly when the target has hardware FMA for f32 and f64.
    #[default]
    Auto,
    /// Once on every target, in software where need be.
    Always,
    /// Twice on every target: a product, then a sum.
    Never,
}

impl Fusion {
    /// Whether `mul_add` rounds once on a target with or without hardware FMA.
    #[doc(hidden)]
    pub fn fuses(self, hardware_fma: bool) -> bool {
        self == Self::Always || self == Self::Auto && hardware_fma
    }
}

pub(super) fn resolve(fused: bool, builder: &Builder, op: Op, args: &[Value]) -> Option<Value> {
    (op == Op::MulAdd).then(|| match fused {
        true => builder.op(Op::FMA, args),
        false => builder.op(Op::ADD, &[builder.op(Op::MUL, &args[..2]), args[2]]),
    })
}
