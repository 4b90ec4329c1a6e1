//! The results that need no computing: C's special cases, tiny arguments and saturated tails.

use crate::lanes::{Lanes, Mask, Operand, Ordered, Real};
use crate::math::coefficients::{LN_2, PI};
use crate::math::kit::{at_most, nearest_whole, two_to};
use crate::math::special::{any_power, is_fractional, is_ordinary_power, is_pole_of_gamma, octant};

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
const QUARTER_TURN: f64 = PI[0] / 2.0;
const TINY: f64 = two_to(-60);

/// The exact value is a little further from zero than the result. So is one that overflows or underflows.
const OUTWARD: f64 = 1.0;
/// The exact value is a little nearer to zero than the result.
const INWARD: f64 = -1.0;
const EXACT: f64 = 0.0;

/// Where an argument is an edge case, and the nearest f64 there. A later rule overrides an earlier one.
#[derive(Clone, Copy)]
pub struct Edge<L: Lanes> {
    cx: L,
    x: L::F64,
    pub found: L::Mask,
    pub value: L::F64,
    /// Its sign is that of [`OUTWARD`], [`INWARD`] or [`EXACT`].
    pub side: L::F64,
    /// Where it is no edge case: the share of its usual error that the accurate path has at most.
    pub error_share: L::F64,
}

impl<L: Lanes> Edge<L> {
    /// A NaN gives a NaN.
    pub fn of(cx: L, x: L::F64) -> Self {
        Self { cx, x, found: x.ne(x), value: x, side: cx.f64(EXACT), error_share: cx.f64(1.0) }
    }

    fn near(
        self,
        condition: L::Mask,
        value: impl Operand<L::F64>,
        side: impl Operand<L::F64>,
    ) -> Self {
        let given = (value.into_lane(self.cx), side.into_lane(self.cx));
        let (value, side) = condition.select(given, (self.value, self.side));
        Self { found: self.found | condition, value, side, ..self }
    }

    /// An exact result.
    pub fn when(self, condition: L::Mask, value: impl Operand<L::F64>) -> Self {
        self.near(condition, value, EXACT)
    }

    fn at(self, point: f64, value: impl Operand<L::F64>) -> Self {
        self.when(self.x.eq(point), value)
    }

    /// π, π/2 or ln 2. The nearest f64 of each is nearer to zero than it.
    fn irrational(self, condition: L::Mask, value: impl Operand<L::F64>) -> Self {
        self.near(condition, value, OUTWARD)
    }

    /// A result that the function approaches, and reaches where the magnitude of its argument is `end`.
    fn approaching(
        self,
        end: f64,
        condition: L::Mask,
        value: impl Operand<L::F64>,
        side: impl Operand<L::F64>,
    ) -> Self {
        let side = self.x.abs().eq(end).select(self.cx.f64(EXACT), side.into_lane(self.cx));
        self.near(condition, value, side)
    }

    /// So near zero that only the first term of a series shows.
    fn tiny(self, value: impl Operand<L::F64>, side: impl Operand<L::F64>) -> Self {
        self.approaching(0.0, self.x.abs().lt(TINY), value, side)
    }

    /// The same for a series that has only every other term.
    fn small(self, value: impl Operand<L::F64>, side: f64) -> Self {
        self.approaching(0.0, self.x.abs().lt(two_to(-27)), value, side)
    }

    /// The same for a series that starts with x/2 and a positive term, as long as halving is exact.
    fn halved(self) -> Self {
        let x = self.x;
        self.near(x.abs().lt(TINY) & x.abs().gt(two_to(-1000)), x * 0.5_f64, x)
    }

    fn below(self, limit: f64, value: impl Operand<L::F64>, side: f64) -> Self {
        self.approaching(INFINITY, self.x.lt(limit), value, side)
    }

    fn above(self, limit: f64, value: impl Operand<L::F64>, side: f64) -> Self {
        self.approaching(INFINITY, self.x.gt(limit), value, side)
    }

    /// For an odd function.
    fn beyond(self, limit: f64, magnitude: f64, side: f64) -> Self {
        let value = self.cx.f64(magnitude).copysign(self.x);
        self.approaching(INFINITY, self.x.abs().gt(limit), value, side)
    }

    fn undefined(self, condition: L::Mask) -> Self {
        self.when(condition, NAN)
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
    sin(x) => [small(x, INWARD), undefined(x.abs().eq(INFINITY))];
    tan(x) => [small(x, OUTWARD), undefined(x.abs().eq(INFINITY))];
    cos(x) => [small(1.0, INWARD), undefined(x.abs().eq(INFINITY))];
    asin(x) => [
        small(x, OUTWARD), irrational(x.abs().eq(1.0_f64), x * QUARTER_TURN), undefined(x.abs().gt(1.0_f64))
    ];
    acos(x) => [
        irrational(x.abs().lt(TINY), QUARTER_TURN), at(1.0, 0.0), irrational(x.eq(-1.0_f64), PI[0]),
        undefined(x.abs().gt(1.0_f64))
    ];
    atan(x) => [
        small(x, INWARD), irrational(x.gt(two_to(100)), QUARTER_TURN), irrational(x.lt(-two_to(100)), -QUARTER_TURN)
    ];
    sinh(x) => [small(x, OUTWARD), beyond(711.0, INFINITY, OUTWARD)];
    cosh(x) => [small(1.0, OUTWARD), below(-711.0, INFINITY, OUTWARD), above(711.0, INFINITY, OUTWARD)];
    tanh(x) => [small(x, INWARD), beyond(20.0, 1.0, INWARD)];
    asinh(x) => [small(x, INWARD), when(x.abs().eq(INFINITY), x)];
    acosh(x) => [undefined(x.lt(1.0_f64)), at(1.0, 0.0), at(INFINITY, x)];
    atanh(x) => [small(x, OUTWARD), at(1.0, INFINITY), at(-1.0, -INFINITY), undefined(x.abs().gt(1.0_f64))];
    exp(x) => [tiny(1.0, x), below(-746.0, 0.0, OUTWARD), above(710.0, INFINITY, OUTWARD)];
    exp2(x) => [tiny(1.0, x), below(-1076.0, 0.0, OUTWARD), above(1025.0, INFINITY, OUTWARD)];
    exp10(x) => [tiny(1.0, x), below(-324.0, 0.0, OUTWARD), above(309.0, INFINITY, OUTWARD)];
    expm1(x) => [tiny(x, x), below(-40.0, -1.0, INWARD), above(710.0, INFINITY, OUTWARD)];
    log | log2 | log10 (x) => [undefined(x.lt(0.0_f64)), at(0.0, -INFINITY), at(1.0, 0.0), at(INFINITY, x)];
    log1p(x) => [tiny(x, -x), undefined(x.lt(-1.0_f64)), at(-1.0, -INFINITY), at(INFINITY, x)];
    cbrt(x) => [at(0.0, x), when(x.abs().eq(INFINITY), x)];
    erf(x) => [at(0.0, x), beyond(6.0, 1.0, INWARD)];
    erfc(x) => [tiny(1.0, -x), below(-6.0, 2.0, INWARD), above(27.3, 0.0, OUTWARD)];
    sigmoid(x) => [tiny(0.5, x), below(-746.0, 0.0, OUTWARD), above(40.0, 1.0, INWARD)];
    silu(x) => [at(0.0, x), halved(), below(-760.0, -0.0, OUTWARD), above(40.0, x, INWARD)];
    gelu(x) => [at(0.0, x), halved(), below(-39.0, -0.0, OUTWARD), above(9.0, x, INWARD)];
    softplus(x) => [irrational(x.abs().lt(TINY), LN_2[0]), below(-746.0, 0.0, OUTWARD), above(40.0, x, OUTWARD)];
}

pub fn tgamma<L: Lanes>(cx: L, x: L::F64) -> Edge<L> {
    // Below zero the function has the sign of sin πx.
    let vanished = cx.f64(0.0).copysign(x * 0.5_f64 - nearest_whole(x * 0.5_f64));
    let tails = Edge::of(cx, x).below(-190.0, vanished, OUTWARD).above(172.0, INFINITY, OUTWARD);
    tails.undefined(is_pole_of_gamma(cx, x)).at(0.0, cx.f64(INFINITY).copysign(x))
}

pub fn lgamma<L: Lanes>(cx: L, x: L::F64) -> Edge<L> {
    Edge::of(cx, x)
        .when(is_pole_of_gamma(cx, x), INFINITY)
        .at(INFINITY, x)
        .at(1.0, 0.0)
        .at(2.0, 0.0)
}

pub fn rsqrt<L: Lanes>(cx: L, x: L::F64) -> Edge<L> {
    Edge::of(cx, x).when(x.le(0.0_f64) | x.eq(INFINITY), cx.f64(1.0) / x.sqrt())
}

pub fn hypot<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> Edge<L> {
    let infinite = x.abs().eq(INFINITY) | y.abs().eq(INFINITY);
    let (large, small) = x.abs().lt(y.abs()).select((y.abs(), x.abs()), (x.abs(), y.abs()));
    let lopsided = Edge::of(cx, large + small).near((small * two_to(30)).le(large), large, small);
    lopsided.when(infinite, INFINITY)
}

pub fn atan2<L: Lanes>(cx: L, y: L::F64, x: L::F64) -> Edge<L> {
    let [quarters, small, large] = octant(cx, y, x);
    let on_axis = small.eq(0.0_f64) | large.eq(INFINITY);
    let edge = Edge::of(cx, x).near(on_axis, (quarters * QUARTER_TURN).copysign(y), quarters);
    edge.when(x.ne(x) | y.ne(y), NAN)
}

pub fn pow<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> Edge<L> {
    let trivial = x.abs().eq(1.0_f64) | y.eq(0.0_f64) | x.lt(0.0_f64) & is_fractional(cx, y);
    // No logarithm reaches 2^10, so such a power is within 2^-60 of 1.
    let side = x.gt(1.0_f64).select(y, -y);
    let near_one = Edge::of(cx, x).near(y.abs().lt(two_to(-70)), 1.0, side);
    let edge =
        near_one.when(trivial | !is_ordinary_power(cx, x, y), any_power(cx, x, y, cx.f64(1.0)));
    // For a base near 1, three terms of the series can cancel and leave a power 2^-204 from a number or a tie. But
    // there the error is relative to the power less 1.
    let excess = (x.abs() - 1.0_f64).abs();
    let share = excess.lt(0.25_f64).select(at_most((excess * y).abs(), 1.0), cx.f64(1.0));
    Edge { error_share: share, ..edge }
}
