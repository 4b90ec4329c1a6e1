//! First tries for f16 and bf16, in plain f32 and without tables.
//!
//! An estimate here is within a few ulps of f32, which is 2^13 times finer than f16. It is in doubt within
//! [`MARGIN`] of them of a tie. That rests on no derived bound: a format has only 65,536 arguments, and the
//! tests try them all.

use crate::Format;
use crate::lanes::polynomial::horner;
use crate::lanes::{Lane, Lanes, Mask, Ordered, Real};
use crate::math::coefficients::{
    FRAC_1_SQRT_2, LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2, LOG10_E, PI, ROUGH_ERF, ROUGH_ERFC,
    ROUGH_EXP, ROUGH_LOG, ROUGH_SIN,
};
use crate::math::function::Function;
use crate::math::kit::{SINGLE_ROUNDER, at_most, two_singles};
use crate::math::single::steps::{Attempt, is_edge, outside, scaled, split_binade, times_sign};

/// In ulps of f32, and a power of two.
const MARGIN: u32 = 4;
/// Up to here a power of e is normal.
const LARGEST: f32 = 87.0;

pub fn estimate<L: Lanes>(
    function: Function,
    cx: L,
    format: Format,
    x: L::F32,
) -> Option<Attempt<L>> {
    let (one, is_nan) = (cx.f32(1.0), x.ne(x));
    let past_range = !x.ge(-LARGEST);
    let one_plus_falling = || Power::<L>::of_e(-at_most(x, LARGEST)).value() + one;
    let (value, unusual) = match function {
        Function::Exp => Power::<L>::of_e(x).anywhere(x, LOG2_E[0]),
        Function::Exp2 => Power::<L>::in_base(x, 1.0, 1.0, LN_2[0]).anywhere(x, 1.0),
        Function::Exp10 => {
            Power::<L>::in_base(x, LOG2_10[0], LOG10_2[0], LN_10[0]).anywhere(x, LOG2_10[0])
        }
        Function::Sigmoid => (one / one_plus_falling(), past_range),
        Function::Silu => (x / one_plus_falling(), past_range),
        Function::Tanh => {
            let excess = Power::<L>::of_e(at_most(x.abs(), 10.0) * 2.0_f32).less_one();
            (times_sign::<L>(excess / (excess + 2.0_f32), x.to_bits()), is_nan)
        }
        Function::Log => logarithm::<L>(x, LN_2[0], 1.0),
        Function::Log2 => logarithm::<L>(x, 1.0, LOG2_E[0]),
        Function::Log10 => logarithm::<L>(x, LOG10_2[0], LOG10_E[0]),
        Function::Sin => shifted_sine::<L>(x, 0.0),
        Function::Cos => shifted_sine::<L>(x, 0.5),
        Function::Rsqrt => (one / x.sqrt(), is_edge::<L>(x)),
        Function::Erf => {
            let a = at_most(x.abs(), 3.0);
            let value = horner(one / a.fma(a, 8.0_f32) - 0.125_f32, &ROUGH_ERF) * a;
            (times_sign::<L>(value, x.to_bits()), is_nan)
        }
        Function::Gelu => {
            let a = at_most(x.abs(), 13.0);
            let t = one / a.fma(FRAC_1_SQRT_2[0] as f32, 2.0_f32);
            // The square of a 16-bit number is exact.
            let tail = horner(t - 0.3125_f32, &ROUGH_ERFC)
                * t
                * Power::<L>::of_e(a * a * -0.5_f32).value();
            (x.lt(0.0_f32).select(tail, one - tail) * x, !x.ge(-12.0_f32))
        }
        _ => return None,
    };
    Some((value, unusual | is_near_tie::<L>(format, value)))
}

fn is_near_tie<L: Lanes>(format: Format, mut value: L::F32) -> L::Mask {
    if format == Format::F16 {
        // Adding the least normal number moves the ties between subnormals to the usual place.
        const LEAST_NORMAL: f32 = 1.0 / 16384.0;
        value = value.abs().lt(LEAST_NORMAL).select(value.abs() + LEAST_NORMAL, value);
    }
    let half = 1_u32 << (Format::F32.fraction_bits() - format.fraction_bits() - 1);
    ((value.to_bits() + (half + MARGIN)) & (2 * half - 2 * MARGIN)).eq(0_u32)
}

/// A power of two times 1 + `excess`, for |excess| < ½.
struct Power<L: Lanes> {
    excess: L::F32,
    /// In the place of an exponent field, without its bias.
    exponent: L::U32,
}

impl<L: Lanes> Power<L> {
    fn of_e(x: L::F32) -> Self {
        Self::in_base(x, LOG2_E[0], LN_2[0], 1.0)
    }

    /// b^x, given log₂ b, its reciprocal and ln b.
    fn in_base(x: L::F32, factor: f64, step: f64, logarithm: f64) -> Self {
        let rounded = x.fma(factor as f32, SINGLE_ROUNDER);
        let r = reduced(x, rounded - SINGLE_ROUNDER, &two_singles(step)) * logarithm as f32;
        Self {
            excess: (r * r).fma(horner(r, &ROUGH_EXP), r),
            exponent: rounded.to_bits() << 23_u32,
        }
    }

    fn scale(&self) -> L::F32 {
        L::F32::from_bits(self.exponent + 1.0_f32.to_bits())
    }

    fn value(self) -> L::F32 {
        self.excess.fma(self.scale(), self.scale())
    }

    fn less_one(self) -> L::F32 {
        self.excess.fma(self.scale(), self.scale() - 1.0_f32)
    }

    fn anywhere(self, x: L::F32, factor: f64) -> Attempt<L> {
        scaled::<L>((self.excess + 1.0_f32, x.lanes().mask(false)), self.exponent, x, factor)
    }
}

/// `x` less `count` times the sum of some words.
fn reduced<R: Real<Scalar = f32>>(x: R, count: R, words: &[f32]) -> R {
    words.iter().filter(|&&word| word != 0.0).fold(x, |rest, &word| count.fma(-word, rest))
}

/// In the base in which 2 and e have these logarithms.
fn logarithm<L: Lanes>(x: L::F32, of_2: f64, of_e: f64) -> Attempt<L> {
    let (n, m, _) = split_binade::<L>(x, core::f32::consts::FRAC_1_SQRT_2.to_bits());
    let z = m - 1.0_f32;
    let natural = (z * z).fma(horner(z, &ROUGH_LOG), z);
    (n.fma(of_2 as f32, natural * of_e as f32), outside::<L>(x, f32::MIN_POSITIVE, f32::INFINITY))
}

/// sin(x + π·shift).
fn shifted_sine<L: Lanes>(x: L::F32, shift: f32) -> Attempt<L> {
    const WORDS: [f32; 2] = two_singles(PI[0]);
    const LAST: f32 = (PI[0] - WORDS[0] as f64 - WORDS[1] as f64) as f32;
    // Of the magnitude, which keeps the sign of a zero out of it.
    let a = x.abs();
    let inverse = (1.0 / PI[0]) as f32;
    let rounded = if shift == 0.0 {
        a.fma(inverse, SINGLE_ROUNDER)
    } else {
        a.fma(inverse, shift) + SINGLE_ROUNDER
    };
    let count =
        if shift == 0.0 { rounded - SINGLE_ROUNDER } else { rounded - SINGLE_ROUNDER - shift };
    let r = reduced(a, count, &[WORDS[0], WORDS[1], LAST]);
    let value = (r * r * r).fma(horner(r * r, &ROUGH_SIN), r);
    let turns = rounded.to_bits() << 31_u32;
    (
        times_sign::<L>(value, if shift == 0.0 { turns ^ x.to_bits() } else { turns }),
        !a.lt(65536.0_f32),
    )
}
