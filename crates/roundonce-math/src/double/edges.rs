//! The results that need no computing: C's special cases, tiny arguments and saturated tails.

use crate::coefficients::{LN_2, PI};
use crate::kit::two_to;
use crate::special::{any_power, is_fractional, is_ordinary_power, octant};
use roundonce_core::lanes::{Lanes, Mask, Operand, Ordered, Real};

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
const QUARTER_TURN: f64 = PI[0] / 2.0;

/// Where an argument is an edge case, and the result there. A later rule overrides an earlier one.
#[derive(Clone, Copy)]
pub struct Edge<L: Lanes> {
    cx: L,
    x: L::F64,
    pub found: L::Mask,
    pub value: L::F64,
}

impl<L: Lanes> Edge<L> {
    /// A NaN gives a NaN.
    pub fn of(cx: L, x: L::F64) -> Self {
        Self { cx, x, found: x.ne(x), value: x }
    }

    pub fn when(self, condition: L::Mask, value: impl Operand<L::F64>) -> Self {
        let value = condition.select(value.into_lane(self.cx), self.value);
        Self { found: self.found | condition, value, ..self }
    }

    /// So near zero that only the first term of a series shows.
    fn tiny(self, value: impl Operand<L::F64>) -> Self {
        self.when(self.x.abs().lt(two_to(-60)), value)
    }

    fn below(self, limit: f64, value: impl Operand<L::F64>) -> Self {
        self.when(self.x.lt(limit), value)
    }

    fn above(self, limit: f64, value: impl Operand<L::F64>) -> Self {
        self.when(self.x.gt(limit), value)
    }

    fn at(self, point: f64, value: impl Operand<L::F64>) -> Self {
        self.when(self.x.eq(point), value)
    }

    /// For an odd function.
    fn beyond(self, limit: f64, magnitude: f64) -> Self {
        self.when(self.x.abs().gt(limit), self.cx.f64(magnitude).copysign(self.x))
    }
}

macro_rules! edges {
    ($($($name:ident)|+ ($x:ident) => $rules:tt;)*) => {$($(
        edges!(@ $name $x $rules);
    )+)*};
    (@ $name:ident $x:ident [$($rule:ident($($arg:expr),*)),*]) => {
        pub fn $name<L: Lanes>(cx: L, $x: L::F64) -> Edge<L> {
            Edge::of(cx, $x)$(.$rule($($arg),*))*
        }
    };
}

edges! {
    sin | tan (x) => [tiny(x), beyond(f64::MAX, NAN)];
    cos(x) => [tiny(1.0), beyond(f64::MAX, NAN)];
    asin(x) => [tiny(x), at(1.0, QUARTER_TURN), at(-1.0, -QUARTER_TURN), beyond(1.0, NAN)];
    acos(x) => [tiny(QUARTER_TURN), at(1.0, 0.0), at(-1.0, PI[0]), beyond(1.0, NAN)];
    atan(x) => [tiny(x), beyond(two_to(100), QUARTER_TURN)];
    sinh(x) => [tiny(x), beyond(711.0, INFINITY)];
    cosh(x) => [tiny(1.0), below(-711.0, INFINITY), above(711.0, INFINITY)];
    tanh(x) => [tiny(x), beyond(20.0, 1.0)];
    asinh(x) => [tiny(x), beyond(f64::MAX, INFINITY)];
    acosh(x) => [below(1.0, NAN), at(1.0, 0.0), above(f64::MAX, x)];
    atanh(x) => [tiny(x), at(1.0, INFINITY), at(-1.0, -INFINITY), beyond(1.0, NAN)];
    exp(x) => [tiny(1.0), below(-746.0, 0.0), above(710.0, INFINITY)];
    exp2(x) => [tiny(1.0), below(-1076.0, 0.0), above(1025.0, INFINITY)];
    exp10(x) => [tiny(1.0), below(-324.0, 0.0), above(309.0, INFINITY)];
    expm1(x) => [tiny(x), below(-40.0, -1.0), above(710.0, INFINITY)];
    log | log2 | log10 (x) => [below(0.0, NAN), at(0.0, -INFINITY), at(1.0, 0.0), above(f64::MAX, x)];
    log1p(x) => [tiny(x), below(-1.0, NAN), at(-1.0, -INFINITY), above(f64::MAX, x)];
    cbrt(x) => [at(0.0, x), beyond(f64::MAX, INFINITY)];
    erf(x) => [at(0.0, x), beyond(6.0, 1.0)];
    erfc(x) => [tiny(1.0), below(-6.0, 2.0), above(27.3, 0.0)];
    sigmoid(x) => [tiny(0.5), below(-746.0, 0.0), above(40.0, 1.0)];
    silu(x) => [at(0.0, x), below(-760.0, -0.0), above(40.0, x)];
    gelu(x) => [at(0.0, x), below(-39.0, -0.0), above(9.0, x)];
    softplus(x) => [tiny(LN_2[0]), below(-746.0, 0.0), above(40.0, x)];
}

pub fn rsqrt<L: Lanes>(cx: L, x: L::F64) -> Edge<L> {
    Edge::of(cx, x).when(x.le(0.0_f64) | x.eq(INFINITY), cx.f64(1.0) / x.sqrt())
}

pub fn hypot<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> Edge<L> {
    let infinite = x.abs().eq(INFINITY) | y.abs().eq(INFINITY);
    Edge::of(cx, x.abs() + y.abs()).at(0.0, 0.0).when(infinite, INFINITY)
}

pub fn atan2<L: Lanes>(cx: L, y: L::F64, x: L::F64) -> Edge<L> {
    let [quarters, small, large] = octant(cx, y, x);
    let on_axis = small.eq(0.0_f64) | large.eq(INFINITY);
    let edge = Edge::of(cx, x).when(on_axis, (quarters * QUARTER_TURN).copysign(y));
    edge.when(x.ne(x) | y.ne(y), NAN)
}

pub fn pow<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> Edge<L> {
    let trivial = x.abs().eq(1.0_f64) | y.eq(0.0_f64) | x.lt(0.0_f64) & is_fractional(cx, y);
    Edge::of(cx, x).when(trivial | !is_ordinary_power(cx, x, y), any_power(cx, x, y, cx.f64(1.0)))
}
