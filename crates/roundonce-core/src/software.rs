//! What runs on a processor without FMA or square root instructions, callable on any.
//!
//! The results are those of the functions with the same names in the crate's root, and any NaN is
//! the canonical one.

use crate::float::canonical;
use crate::lanes::exact::{Double, split_product, two_sum};
use crate::lanes::{Plain, Scalar};
use crate::{Rounding, odd, rounded};

/// 2⁻⁹⁶⁰. From here up, a product's 106 bits all lie above the least subnormal number.
const LEAST_SAFE_PRODUCT: f64 = f64::from_bits((1023 - 960) << 52);

/// The bits of an `f64` that are zero if it lies halfway between two `f32`s, subnormal or not.
const BELOW_A_TIE: u64 = (1 << 28) - 1;

/// `a * b + c`, rounded once.
#[inline]
pub fn fma(a: f64, b: f64, c: f64) -> f64 {
    // Boldo and Melquiond's method: the exact result is a sum of three numbers, and rounding the
    // two small ones to odd keeps all that the last rounding needs.
    let product = split_product(Plain(a), Plain(b));
    let Double { hi, lo } = two_sum(product.hi, Plain(c));
    let result = (hi + odd::sum(Scalar, lo, product.lo)).0;
    // An overflow at any step reaches the result.
    if product.hi.0.abs() >= LEAST_SAFE_PRODUCT && result.abs() <= f64::MAX {
        result
    } else {
        fma_at_the_extremes(a, b, c)
    }
}

#[cold]
fn fma_at_the_extremes(a: f64, b: f64, c: f64) -> f64 {
    if a == 0.0 || b == 0.0 {
        return canonical(a * b + c);
    }
    rounded::fma(a, b, c, Rounding::NearestEven).0
}

/// [`fma`] for `f32`.
#[inline]
pub fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    // Rounding twice does harm only on a tie.
    if sum.to_bits() & BELOW_A_TIE != 0 && !sum.is_nan() {
        return sum as f32;
    }
    canonical(odd::sum(Scalar, Plain(product), Plain(c)).0 as f32)
}

/// The square root, rounded once.
pub fn sqrt(a: f64) -> f64 {
    rounded::sqrt(a, Rounding::NearestEven).0
}

/// [`sqrt`] for `f32`.
pub fn sqrtf(a: f32) -> f32 {
    rounded::sqrt(a, Rounding::NearestEven).0
}
