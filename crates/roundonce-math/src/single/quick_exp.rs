//! A first try at the exponential of an f32 in f32 alone, which has twice the lanes of f64.
//!
//! **Reduction.** x = k·ln 2/8 + r, where r is exact but for a small rest. A table gives 2^(k/8) as
//! an f32 t, and adds the error of t to that rest. Then t·(1 + r) is taken exactly, as two words.
//!
//! **Error.** Each rounding of the higher terms is in proportion to r², and so is the margin. It is
//! a little below the sum of their worst cases, 6.6·2^-24·r², so it rests on the sweep of all inputs.
//! About one result in 300 is left in doubt.

use crate::coefficients::{EXP_QUICK, LN_2, LOG2_E};
use crate::tables::EXP2_EIGHTHS;
use roundonce_core::lanes::polynomial::horner;
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real};

const ROUNDER: f32 = (3 << 22) as f32;
const STEP: f32 = (LN_2[0] / 8.0) as f32;
const STEP_REST: f32 = (LN_2[0] / 8.0 - STEP as f64) as f32;
const MARGIN: f32 = 5.0 / (1 << 24) as f32;
const LEAST_MARGIN: f32 = 1.0 / (1_u64 << 40) as f32;

static POWERS: [u32; 8] = column(0);
static CORRECTIONS: [u32; 8] = column(1);

const fn column(index: usize) -> [u32; 8] {
    let (mut entries, mut i) = ([0; 8], 0);
    while i < 8 {
        entries[i] = (f64::from_bits(EXP2_EIGHTHS[index][i]) as f32).to_bits();
        i += 1;
    }
    entries
}

/// The result, and whether it is in doubt.
#[inline(always)]
pub fn estimate<L: Lanes>(cx: L, x: L::F32) -> (L::F32, L::Mask) {
    let rounded = x.fma((8.0 * LOG2_E[0]) as f32, ROUNDER);
    let (whole, k) = (rounded - ROUNDER, rounded.to_bits());
    let exact = whole.fma(-STEP, x);
    let rest = whole.fma(-STEP_REST, L::F32::from_bits(cx.lookup_u32(&CORRECTIONS, k)));
    let (r, t) = (exact + rest, L::F32::from_bits(cx.lookup_u32(&POWERS, k)));
    let (square, hi) = (r * r, t.fma(exact, t));
    let higher = square.fma(horner(r, &EXP_QUICK.map(|it| it as f32)), rest);
    let lo = t.fma(higher, t.fma(exact, t - hi));

    let margin = square.fma(MARGIN, LEAST_MARGIN);
    let (above, below) = (hi + (lo + margin), hi + (lo - margin));
    let value = L::F32::from_bits(above.to_bits() + ((k >> 3_u32) << 23_u32));
    // A mask in a softmax gives many of these.
    let vanishes = x.lt(-104.0_f32);
    let is_sure = above.eq(below) & x.abs().lt(87.0_f32) | vanishes;
    (vanishes.select(cx.f32(0.0), value), !is_sure)
}
