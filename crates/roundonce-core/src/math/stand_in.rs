//! A short number that rounds as a function's exact value does, in every format and every mode.

use crate::lanes::{Host, Lanes, Mask, Ordered, Plain, Real, Scalar, Word, bundle};
use crate::math::accurate::{DOUBLE_BITS, Number, QUAD_BITS, Quad, Scaled, Wide};
use crate::math::double::edges::Edge;
use crate::math::kit::{ROUNDER, two_to};
use crate::soft::{self, Outcome, flag};
use crate::{Format, Rounding};

/// The number `(nearest + eighths·ulp/8)·2^exponent`, where the eighths count away from zero.
///
/// An odd count stands for any value between its two even neighbours. Every number and every tie of
/// every format is at an even count, so the stand-in is on the same side of each as the exact value.
/// With a count above zero, an infinity stands for an overflow and a zero for an underflow.
#[derive(Clone, Copy)]
pub struct StandIn<L: Lanes> {
    nearest: L::F64,
    /// In two's complement, like the exponent.
    eighths: L::U64,
    exponent: L::U64,
}
bundle!(StandIn { nearest, eighths, exponent });

/// A whole number below 2^51 in two's complement.
#[inline(always)]
fn as_integer<L: Lanes>(whole: L::F64) -> L::U64 {
    (whole + ROUNDER).to_bits() - ROUNDER.to_bits()
}

/// -1, 0 or 1 in two's complement.
#[inline(always)]
fn sign_of<L: Lanes>(x: L::F64) -> L::U64 {
    L::U64::from_mask(x.gt(0.0_f64)) - L::U64::from_mask(x.lt(0.0_f64))
}

impl<L: Lanes> StandIn<L> {
    /// For a value whose magnitude is above, at or below that of its `nearest` f64, as the sign of
    /// `side` says. The value is no tie.
    #[inline(always)]
    pub(super) fn beside(cx: L, nearest: L::F64, side: L::F64) -> Self {
        Self { nearest, eighths: sign_of::<L>(side), exponent: cx.u64(0) }
    }

    /// For a result of the accurate path, and whether that is within its relative `error` of an even count. It is then
    /// taken to be exactly there.
    fn of<N: Number<L>>(cx: L, (value, k): Scaled<L, N>, error: L::F64) -> (Self, L::Mask) {
        let [nearest, second, third, _] = value.words();
        // This takes the leading word to between 2^54 and 2^55, where its ulp is 4.
        let binade = nearest.to_bits() & Format::F64.infinity();
        let scale = L::F64::from_bits(cx.u64((2 * 1023 + 54) << 52) - binade).copysign(nearest);
        let quarters = second.fma(scale, ROUNDER) - ROUNDER;
        let rest = third.fma(scale, second.fma(scale, -quarters));
        let is_even = rest.abs().lt(error * two_to(55));
        let side = sign_of::<L>(is_even.select(cx.f64(0.0), rest));
        let eighths = as_integer::<L>(quarters + quarters) + side;
        (Self { nearest, eighths, exponent: as_integer::<L>(k) }, is_even)
    }

    /// For a result in four words, which has a share of their usual error.
    pub(super) fn of_quad(cx: L, value: Scaled<L, Quad<L>>, error_share: L::F64) -> Self {
        Self::of(cx, value, error_share * two_to(-QUAD_BITS)).0
    }

    /// The cold path: an edge case, or else the accurate path in two words, and in four if that leaves doubt.
    pub(super) fn settle(
        cx: L,
        edge: Edge<L>,
        double: impl FnOnce() -> Scaled<L, Wide<L>>,
        quad: impl FnOnce() -> Scaled<L, Quad<L>>,
    ) -> Self {
        let accurate = || {
            let (stand_in, doubtful) = Self::of(cx, double(), cx.f64(two_to(-DOUBLE_BITS)));
            cx.patch(stand_in, doubtful, || Self::of_quad(cx, quad(), edge.error_share))
        };
        cx.branch(edge.found, || Self::beside(cx, edge.value, edge.side), accurate)
    }

    /// The bits of the result, and its overflow, underflow and inexact flags.
    #[inline(always)]
    pub fn round(self, cx: L, format: Format, mode: Rounding) -> Outcome<L> {
        const WIDE: Format = Format::F64;
        let Self { nearest, eighths, exponent } = self;
        let (negative, magnitude) = (nearest.to_bits().lt_signed(0_u64), nearest.abs().to_bits());
        let field = magnitude >> 52_u64;
        let binades = field - L::U64::from_mask(field.ne(0_u64));
        let significand = ((magnitude - (binades << 52_u64)) << 3_u64) + eighths;
        let last_place = exponent + binades - (WIDE.bias() - 1 + 52 + 3);
        let rounded = soft::from_scaled(cx, format, mode, negative, significand, last_place);

        let (is_nan, is_infinite) = (nearest.ne(nearest), magnitude.eq(WIDE.infinity()));
        cx.patch(rounded, is_nan | is_infinite & eighths.eq(0_u64), || {
            let infinity = rounded.bits & format.sign_mask() | format.infinity();
            Outcome { bits: is_nan.select(cx.u64(format.nan()), infinity), flags: cx.u64(0) }
        })
    }

    /// The bits of the result [rounded to odd](crate::odd).
    #[inline(always)]
    pub fn odd(self, cx: L, format: Format) -> L::U64 {
        let Outcome { bits, flags } = self.round(cx, format, Rounding::TowardZero);
        bits | L::U64::from_mask((flags & flag::INEXACT).ne(0_u64))
    }
}

impl<H: Host> StandIn<H> {
    /// The same in the context that any processor has.
    #[inline(always)]
    pub fn plain(self) -> StandIn<Scalar> {
        let Self { nearest, eighths, exponent } = self;
        StandIn {
            nearest: Plain(nearest.0),
            eighths: Plain(eighths.0),
            exponent: Plain(exponent.0),
        }
    }
}
