//! Transformations of a module. None changes a result that [`Fusion`] has not left open.
//!
//! A back end calls [`prepare`]. The single passes are public for tests.

mod dead_code;
mod fold;
mod fusion;
mod lower;
mod nan;
mod rebuild;

pub use dead_code::remove_dead_code;
pub use fusion::Fusion;
pub(crate) use lower::{odd_sum, to_odd};
pub use nan::defer_nans;

use crate::{Builder, DType, Module, Op, Value};
use lower::Lowering;
use rebuild::rebuild;

/// Whether a target does an operation exactly, on operands of a type. A NaN that it computes
/// may be any NaN, except from [`Op::Canonicalize`].
///
/// Every target has these, and the rest is built from them:
/// - on 32- and 64-bit integers: add, sub, and, or, xor, shl, unsigned shr, `==`, signed `<`,
///   32-bit mul and [`Op::MulHalves`];
/// - on f32 and f64, to nearest even: add, sub, mul, div, sqrt, `==`, `!=`, `<`, `<=`, peek,
///   casts between the two and from i32, and the truncating cast to i32;
/// - on `bool`: not, and, or, xor; on every type: select; on every float: canonicalize;
/// - casts between a 32-bit integer and an integer of another width, and bit casts between an
///   unsigned integer and another type, save between the 8- and 16-bit integers.
///
/// A target that has unsigned `quot` and `leading_zeros` on 32- and 64-bit integers may lack div,
/// sqrt or the casts between f32 and f64. It may also lack add in either format, and then needs
/// only peek, select, canonicalize and bit casts there. The soft float does the rest.
pub trait Native: Fn(Op, DType) -> bool + 'static {}

impl<F: Fn(Op, DType) -> bool + 'static> Native for F {}

/// Runs every pass. The result has only native operations, and is right even where they compute
/// other NaNs than the canonical one.
pub fn prepare(module: &Module, fused: bool, native: impl Native) -> Module {
    prepare_for_tables(module, fused, Builder::USUAL_SMALL_TABLE, native)
}

/// The same for a target that reads a table of `small_table` 32-bit entries from its registers.
pub fn prepare_for_tables(
    module: &Module,
    fused: bool,
    small_table: usize,
    native: impl Native,
) -> Module {
    let lowering = Lowering::new(native);
    let rule = move |builder: &Builder, op, args: &[Value]| {
        fusion::resolve(fused, builder, op, args)
            .or_else(|| fold::fold(builder, op, args))
            .or_else(|| lowering.lower(builder, op, args))
    };
    let mut builder = Builder::with_rule(Some(Box::new(rule)), true);
    builder.small_table = small_table;
    let mut module = rebuild(module, builder);
    remove_dead_code(&mut module);
    defer_nans(&mut module);
    module
}

/// Replaces `mul_add` with `fma`, or with a product and a sum.
pub fn resolve_mul_add(module: &Module, fused: bool) -> Module {
    apply(module, move |builder, op, args| fusion::resolve(fused, builder, op, args))
}

/// Computes what is constant, and simplifies where no input can tell.
pub fn fold_constants(module: &Module) -> Module {
    apply(module, fold::fold)
}

/// Computes each repeated expression once.
pub fn share_subexpressions(module: &Module) -> Module {
    rebuild(module, Builder::with_rule(None, true))
}

/// Replaces each operation that is not native, except `mul_add`, with ones that are.
pub fn lower(module: &Module, native: impl Native) -> Module {
    let lowering = Lowering::new(native);
    apply(module, move |builder, op, args| lowering.lower(builder, op, args))
}

fn apply(
    module: &Module,
    rule: impl Fn(&Builder, Op, &[Value]) -> Option<Value> + 'static,
) -> Module {
    rebuild(module, Builder::with_rule(Some(Box::new(rule)), false))
}
