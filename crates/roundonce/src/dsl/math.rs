//! The math functions, and the other functions of floats that take several steps.

use super::tape::Statement;
use super::{Data, Double, Int, Operand, Real, Rounding, Value};
use crate::{DType, Element};
use roundonce_core::Format;
use roundonce_ir::{Math, Op};

macro_rules! methods {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($first:ident $(, $other:ident)*);)*) => {
        /// Each function is rounded once, to nearest even unless it takes a mode. They have C's names, so `log` is Rust's `ln`.
        impl<'k, D: Data<Scalar: Real>> Value<'k, D> {$(
            $(#[$doc])*
            #[doc = concat!("Here ", stringify!($first), " is `self`.")]
            pub fn $name(self $(, $other: impl Operand<'k, D>)*) -> Self {
                self.apply(Op::math(Math::$variant), &[$($other.operand(self.k)),*])
            }

            pastey::paste! {
                #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), with this rounding.")]
                pub fn [<$name _rounded>](self, $($other: impl Operand<'k, D>,)* rounding: Rounding) -> Self {
                    self.apply(Op::Math(Math::$variant, rounding), &[$($other.operand(self.k)),*])
                }
            }
        )*}
    };
}
roundonce_core::functions!(methods);

impl<'k, D: Data<Scalar: Real>> Value<'k, D> {
    /// This number in every lane.
    fn like(self, number: f64) -> Self {
        let lane = self.k.constant(number).cast::<D::Scalar>();
        Self::from_lanes(self.k, |_| lane.nodes()[0])
    }

    /// `1 / self`.
    pub fn recip(self) -> Self {
        self.like(1.0) / self
    }

    /// `self - self.trunc()`, as in Rust. It has the sign of `self`.
    pub fn fract(self) -> Self {
        self - self.trunc()
    }

    /// `self - self.floor()`, which is a shader's `fract`. For a tiny negative number that rounds to 1.
    pub fn fract_gl(self) -> Self {
        self - self.floor()
    }

    /// `self + t * (end - self)`, rounded once. So it is exactly `self` at 0 and `end` at 1, and monotone.
    pub fn lerp(self, end: impl Operand<'k, D>, t: impl Operand<'k, D>) -> Self {
        let (operands, ty) = ([self, end.operand(self.k), t.operand(self.k)], D::Scalar::DTYPE);
        let widen = Op::Cast(if ty == DType::F64 { ty } else { DType::F32 }, Rounding::NearestEven);
        let mut recorder = self.k.recorder();
        Self::from_lanes(self.k, |lane| {
            let args = operands.map(|operand| recorder.op(widen, &[operand.nodes()[lane]]));
            recorder.define(ty, |result| Statement::Lerp { args, result })
        })
    }

    /// `t * t * (3 - 2 * t)`, where `t` is `(self - low) / (high - low)` [clamped](Self::clamp) from 0 to 1.
    pub fn smoothstep(self, low: impl Operand<'k, D>, high: impl Operand<'k, D>) -> Self {
        let (low, high) = (low.operand(self.k), high.operand(self.k));
        let t = ((self - low) / (high - low)).clamp(self.like(0.0), self.like(1.0));
        t * t * (self.like(3.0) - self.like(2.0) * t)
    }

    /// `self` times 2 to the power `exponent`, rounded once.
    pub fn ldexp(self, exponent: impl Operand<'k, D::With<i32>>) -> Self {
        let exponent = exponent.operand(self.k);
        self.map(|x, lane| {
            let (fraction, own) = split(x.cast::<f64>());
            let total = (own + exponent.lane(lane).clamp(-2200, 2200)).clamp(-1100, 1100);
            // The first product is exact. So is the second, wherever a narrower format can tell.
            (fraction * power_of_two(total >> 1) * power_of_two(total - (total >> 1)))
                .cast::<D::Scalar>()
        })
    }

    /// `m` and `e`, where `self` is `m` times 2 to the power `e` and ½ ≤ |m| < 1. A zero, an infinity and a NaN
    /// give themselves and 0.
    pub fn frexp(self) -> (Self, Value<'k, D::With<i32>>) {
        let parts = |x: Value<'k, D::Scalar>| split(x.cast::<f64>());
        (self.map(|x, _| parts(x).0.cast::<D::Scalar>()), self.map(|x, _| parts(x).1))
    }
}

/// 2^exponent, for a normal result.
fn power_of_two(exponent: Int<'_>) -> Double<'_> {
    ((exponent + 1023).cast::<u64>() << 52).bitcast()
}

fn split(x: Double<'_>) -> (Double<'_>, Int<'_>) {
    let boost = x.abs().lt(f64::MIN_POSITIVE).select(64, 0);
    let bits = (x * power_of_two(boost)).bitcast::<u64>();
    let fraction = (bits & !Format::F64.infinity() | 0.5_f64.to_bits()).bitcast::<f64>();
    let exponent = (bits >> 52 & 0x7ff).cast::<i32>() - 1022 - boost;
    let is_ordinary = x.is_finite() & x.ne(0.0);
    (is_ordinary.select(fraction, x), is_ordinary.select(exponent, 0))
}
