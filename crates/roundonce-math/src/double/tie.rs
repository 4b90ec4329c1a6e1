//! Which way a result rounds in a narrower format, where its own rounding has landed on a tie.

use crate::accurate::{Number, QUAD_BITS, Quad, Scaled};
use crate::function::Function;
use crate::kit::{clamp, power_of_two, two_to};
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real};

/// A number with the sign of the exact value less `nearest`, or zero if the tie is exact.
pub fn side<L: Lanes, const N: usize>(
    cx: L,
    function: Function,
    args: [L::F64; N],
    is_edge: L::Mask,
    nearest: L::F64,
    accurate: impl FnOnce([L::F64; N]) -> Scaled<L, Quad<L>>,
) -> L::F64 {
    // The only edge cases that can be ties return their argument: near zero, or far up an
    // activation. The function stays on one side of its argument there, so a milder one tells which.
    let mild = nearest.abs().lt(1.0_f64).select(cx.f64(two_to(-60)), cx.f64(8.0)).copysign(nearest);
    let (args, nearest) = is_edge.select(([mild; N], mild), (args, nearest));

    let (value, k) = accurate(args);
    let tie = nearest * power_of_two::<L>(clamp(-k, -1000.0, 1000.0));
    let excess = (value - Quad::word(tie)).hi();
    // The sum of squares in `hypot` is exact, so its excess is real however small.
    let error = if function == Function::Hypot { 0.0 } else { two_to(-QUAD_BITS) };
    excess.abs().lt(tie.abs() * error).select(cx.f64(0.0), excess)
}
