// Code that knows only the `half` crate. It is compiled once with that crate, and once with ours under its name.

use half::prelude::*;
use num_traits::{Float, FloatConst, FromBytes, NumCast, ToBytes};

const THIRD: f16 = f16::from_f32_const(1.0 / 3.0);
const WIDE: f64 = bf16::from_f64_const(0.1).to_f64_const();

fn softmax<T: Float + FloatConst + std::iter::Sum>(scores: &[T]) -> Vec<T> {
    let top = scores.iter().copied().fold(T::neg_infinity(), T::max);
    let total: T = scores.iter().map(|&x| (x - top).exp()).sum();
    scores.iter().map(|&x| (x - top).exp() / total * T::PI()).collect()
}

fn every_function<T: Float + ToBytes<Bytes = [u8; 2]> + FromBytes<Bytes = [u8; 2]>>() -> Vec<[u8; 2]> {
    let [x, y] = [0.625, 1.75].map(|it| <T as NumCast>::from(it).unwrap());
    let of_one = [
        T::sin, T::cos, T::tan, T::asin, T::acos, T::atan, T::sinh, T::cosh, T::tanh, T::asinh, T::atanh, T::exp,
        T::exp2, T::exp_m1, T::ln, T::log2, T::log10, T::ln_1p, T::cbrt, T::sqrt, T::recip, T::fract, T::to_degrees,
    ];
    let of_two = [T::powf, T::atan2, T::hypot, T::log, T::abs_sub, T::copysign, T::min];
    let others = [y.acosh(), x.powi(-3), x.mul_add(y, x), x.sin_cos().1, T::from_le_bytes(&[1, 2])];
    let results = of_one.map(|f| f(x)).into_iter().chain(of_two.map(|f| f(x, y))).chain(others);
    results.map(|result| result.to_be_bytes()).collect()
}

pub fn run() -> Vec<String> {
    let mut scores = Vec::<f16>::from_f32_slice(&[1.0, -2.5, 0.25]);
    scores[1..].convert_from_f64_slice(&[-1.0, 1.0]);
    scores.reinterpret_cast_mut()[0] ^= 0x8000;
    let mut singles = [0.0; 3];
    scores.convert_to_f32_slice(&mut singles);
    let bits: Vec<u16> = softmax(&scores).reinterpret_into();
    let constants = [f16::E, f16::LN_10, f16::SQRT_2, f16::NEG_ONE, f16::MAX_SUBNORMAL, f16::MIN_POSITIVE_SUBNORMAL, THIRD];
    vec![
        format!("{singles:?} {bits:?} {:?} {WIDE}", bits.reinterpret_cast::<bf16>().to_f64_vec()),
        format!("{:?} {:?}", constants.reinterpret_cast(), bf16::FRAC_PI_3.to_ne_bytes()),
        format!("{THIRD:x} {THIRD:b} {THIRD:o} {:X} {}", bf16::NEG_ZERO, THIRD.clamp(f16::ONE, f16::PI)),
        format!("{:?} {:?}", every_function::<f16>(), every_function::<bf16>()),
    ]
}
