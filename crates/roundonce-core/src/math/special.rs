//! The case analysis of `pow`, `atan2` and the gamma function, which is the same in every format.

use crate::lanes::{Lanes, Mask, Real, Word};

/// A float of the context `L` in which an f32 constant can be written.
pub trait Float<L: Lanes>: Real<Lanes = L, Scalar: From<f32>> {
    #[inline(always)]
    fn of(cx: L, value: f32) -> Self {
        Self::splat(cx, value.into())
    }
}

impl<L: Lanes, R: Real<Lanes = L, Scalar: From<f32>>> Float<L> for R {}

#[inline(always)]
pub fn is_fractional<L: Lanes, R: Float<L>>(cx: L, y: R) -> L::Mask {
    // From here up every float is whole.
    let units = R::of(cx, if R::DTYPE.bits() == 32 { 1_u64 << 23 } else { 1 << 52 } as f32);
    y.abs().lt(units) & (y.abs() + units - units).ne(y.abs())
}

/// -1 for a negative x to an odd power, and otherwise 1.
#[inline(always)]
pub fn power_sign<L: Lanes, R: Float<L>>(cx: L, x: R, y: R) -> R {
    let (one, odd) =
        (R::of(cx, 1.0), !is_fractional(cx, y) & is_fractional(cx, y * R::of(cx, 0.5)));
    odd.select(one.copysign(x), one)
}

/// Whether x and y are finite, and x is not zero.
#[inline(always)]
pub fn is_ordinary_power<L: Lanes, R: Float<L>>(cx: L, x: R, y: R) -> L::Mask {
    let infinity = R::of(cx, f32::INFINITY);
    x.abs().gt(R::of(cx, 0.0)) & x.abs().lt(infinity) & y.abs().lt(infinity)
}

/// The power for any operands, given |x|^y for [ordinary](is_ordinary_power) ones.
#[inline(always)]
pub fn any_power<L: Lanes, R: Float<L>>(cx: L, x: R, y: R, magnitude: R) -> R {
    let [zero, one, infinity] = [R::of(cx, 0.0), R::of(cx, 1.0), R::of(cx, f32::INFINITY)];
    // For the rest, only the direction counts. A NaN comes through as well.
    let growth = y * (x.abs() - one);
    let limit = growth.lt(zero).select(zero, growth * infinity);
    let ordinary = is_ordinary_power(cx, x, y);
    let signed = ordinary.select(magnitude, limit).copysign(power_sign(cx, x, y));

    let value = (x.lt(zero) & ordinary & is_fractional(cx, y)).select(R::of(cx, f32::NAN), signed);
    (y.eq(zero) | x.eq(one) | x.abs().eq(one) & y.abs().eq(infinity)).select(one, value)
}

/// quarters, small and large, where the angle of the point (x, |y|) is
/// quarters·π/2 + atan(small/large) and |small| ≤ large.
#[inline(always)]
pub fn octant<L: Lanes, R: Float<L>>(cx: L, y: R, x: R) -> [R; 3] {
    let [zero, one, infinity] = [R::of(cx, 0.0), R::of(cx, 1.0), R::of(cx, f32::INFINITY)];
    let (steep, left) = (x.abs().lt(y.abs()), x.to_bits().lt_signed(zero.to_bits()));
    let (small, large) = steep.select((x.abs(), y.abs()), (y.abs(), x.abs()));
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let diagonal = small.eq(infinity) & large.eq(infinity);
    let (small, large) =
        (diagonal.select(one, small), (diagonal | large.eq(zero)).select(one, large));
    let quarters = steep.select(one, left.select(R::of(cx, 2.0), zero));
    let sign = (steep ^ left).select(-zero, zero);
    [quarters, R::from_bits(small.to_bits() ^ sign.to_bits()), large]
}

/// Whether x is zero, a negative whole number or -∞.
#[inline(always)]
pub fn is_pole_of_gamma<L: Lanes, R: Float<L>>(cx: L, x: R) -> L::Mask {
    x.le(R::of(cx, 0.0)) & !is_fractional(cx, x)
}
