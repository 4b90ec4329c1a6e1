//! Scalars, vectors and their operations.

use crate::support::*;
use roundonce::dsl::*;
use roundonce::{Bf16, F16, Fusion};
use roundonce_core::rounded;
use std::array::from_fn;

#[test]
fn mul_add_on_float4_gives_both_legal_results() {
    type Signature = (In<[f32; 4]>, Uniform<[f32; 4]>, InOut<[f32; 4]>);
    let program = Program::<Signature>::new(["a", "b", "c"], |_, (a, b, c)| {
        c.set(a.mul_add(b, c.get()));
    });
    let (a, b) = (floats::<4>(), [0.1, 0.7, -3.3, 1e-3]);
    let c: Vec<[f32; 4]> = a.iter().map(|a| from_fn(|i| -(a[i] * b[i]))).collect();
    let once: Vec<[f32; 4]> =
        a.iter().zip(&c).map(|(a, c)| from_fn(|i| a[i].mul_add(b[i], c[i]))).collect();
    let twice = vec![[0.0; 4]; a.len()];
    assert_ne!(once, twice);
    for options in everywhere() {
        for (fusion, expected) in [(Fusion::Always, &once), (Fusion::Never, &twice)] {
            let routine = program.compile(&options.clone().fusion(fusion)).unwrap();
            let mut c = c.clone();
            routine.launch(a.len(), (&a, b, &mut c)).unwrap();
            assert_eq!(bytes(&c), bytes(expected), "{options:?} {fusion:?}");
            assert_eq!(routine.mul_add_fuses(), fusion == Fusion::Always);
        }
    }
}

/// Checks an expression of `a` and `b` that reads the same in a kernel and in Rust.
macro_rules! same {
    ($inputs:expr, |$a:ident, $b:ident| $($expression:expr),*) => {
        check(
            &$inputs,
            |_, pair| {
                let [$a, $b] = pair.to_array();
                Value::new([$($expression),*])
            },
            |[$a, $b]| [$($expression),*],
        )
    };
}

#[test]
fn float_operators_and_methods_are_rusts() {
    macro_rules! on {
        ($inputs:expr) => {
            same!(
                $inputs,
                |a, b| a + b,
                a - b,
                a * b + a,
                a / b,
                a % b,
                -a,
                2.5 - a,
                1.0 / b,
                a * 0.1
            );
            same!(
                $inputs,
                |a, b| a.abs().sqrt(),
                a.min(b),
                a.max(b),
                a.copysign(b),
                b.clamp(-1.0, 2.0)
            );
            same!($inputs, |a, b| a.floor(), a.ceil(), a.trunc(), b.round(), b.round_ties_even());
        };
    }
    let mut singles = floats::<2>();
    singles.extend([[0.5, 2.5], [-1.5, -0.5], [1e-40, 3.0]]);
    let doubles: Vec<[f64; 2]> = singles.iter().map(|pair| pair.map(f64::from)).collect();
    on!(singles);
    on!(doubles);
    check(&floats::<3>(), |_, v| v.x().fma(v.y(), v.z()), |[a, b, c]| a.mul_add(b, c));
}

#[test]
fn special_floats_follow_the_contract() {
    let (nan, odd_nan) = (f32::from_bits(0x7fc0_0000), f32::from_bits(0xffc0_1234));
    let specials = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, odd_nan];
    check(
        &specials,
        |_, x| Bool4::new([x.is_nan(), x.is_infinite(), x.is_finite(), x.is_sign_negative()]),
        |x| [x.is_nan(), x.is_infinite(), x.is_finite(), x.is_sign_negative()],
    );
    check(
        &[odd_nan],
        |_, x| Value::new([x + 1.0, x.min(2.0), x.max(2.0), x.minimum(2.0), x.maximum(2.0), -x]),
        |x| [nan, 2.0, 2.0, nan, nan, -x],
    );
}

#[test]
fn integers_wrap_and_never_trap() {
    macro_rules! on {
        ($($ty:ident)*) => {$(
            let mut inputs = samples(|random| [random.bits() as $ty, (random.bits() as $ty) >> random.below($ty::BITS as usize)]);
            inputs.extend([[$ty::MIN, !0], [$ty::MAX, 0], [0, 1]]);
            same!(inputs, |a, b| a & b, a | b, a ^ b, !a, 5 ^ a, a >> 3, a << 2, a.min(b), a.max(7));
            check(
                &inputs,
                |_, pair| {
                    let [a, b] = pair.to_array();
                    Value::new([a + b, a - b, a * b, a / b, a % b, 100 - a, a << b, a.leading_zeros()])
                },
                |[a, b]| {
                    let count = u32::try_from(i128::from(b)).unwrap_or(u32::MAX);
                    [
                        a.wrapping_add(b),
                        a.wrapping_sub(b),
                        a.wrapping_mul(b),
                        if b == 0 { 0 } else { a.wrapping_div(b) },
                        if b == 0 { 0 } else { a.wrapping_rem(b) },
                        $ty::wrapping_sub(100, a),
                        a.checked_shl(count).unwrap_or(0),
                        a.leading_zeros() as $ty,
                    ]
                },
            );
        )*};
    }
    on!(i8 u8 i16 u16 i32 u32 i64 u64);
    let words = samples(Random::bits);
    check(&words, |_, a| a.mul_high(a), |a| ((u128::from(a) * u128::from(a)) >> 64) as u64);
    check(&[i32::MIN, -4, 9], |_, a| -a.abs(), |a| a.wrapping_abs().wrapping_neg());
}

#[test]
fn comparisons_give_bools() {
    check(
        &samples(|random| [random.below(3) as i64 - 1, random.below(3) as i64 - 1]),
        |_, pair| {
            let [a, b] = pair.to_array();
            let (less, zero) = (a.lt(b), a.eq(0));
            Value::new([
                less,
                a.le(b),
                a.gt(b),
                a.ge(b),
                a.ne(b),
                less & !zero,
                less | zero,
                true ^ zero,
            ])
        },
        |[a, b]| [a < b, a <= b, a > b, a >= b, a != b, a < b && a != 0, a < b || a == 0, a != 0],
    );
}

#[test]
fn narrow_floats_round_each_operation_and_take_f64_literals() {
    macro_rules! on {
        ($($ty:ident)*) => {$(
            let inputs: Vec<_> = floats::<2>().iter().map(|pair| pair.map($ty::from_f32)).collect();
            same!(inputs, |a, b| a + b, a * b - a, a / b, a.fma(b, a), $ty::from_f64(3.0) * a);
            let tenth = $ty::from_f64(0.1);
            check(&inputs, |_, v| (0.1 - v) * 0.1, |v| v.map(|x| (tenth - x) * tenth));
        )*};
    }
    on!(F16 Bf16);
}

#[test]
fn casts_are_rusts_as() {
    let mut inputs = samples(|random| f64::from(float(random)).powi(13));
    inputs.extend([f64::NAN, f64::INFINITY, -0.9]);
    check(&inputs, |_, x| x.cast::<i32>(), |x| x as i32);
    check(&inputs, |_, x| x.cast::<u8>(), |x| x as u8);
    check(&inputs, |_, x| x.cast::<Bf16>(), Bf16::from_f64);
    let words = samples(|random| [random.bits(), random.bits() & 1]);
    check(&words, |_, v| v.cast::<f32>(), |v| v.map(|x| x as f32));
    check(&words, |_, v| v.cast::<i16>(), |v| v.map(|x| x as i16));
    check(&words, |_, v| v.cast::<bool>().cast::<u16>(), |v| v.map(|x| u16::from(x != 0)));
}

#[test]
fn every_rounding_mode_applies() {
    for mode in Rounding::ALL {
        check(
            &floats::<3>(),
            |_, v| {
                let [a, b, c] = v.to_array();
                Value::new([
                    a.add_rounded(b, mode),
                    a.sub_rounded(b, mode),
                    a.mul_rounded(b, mode),
                    a.div_rounded(b, mode),
                    a.abs().sqrt_rounded(mode),
                    a.fma_rounded(b, c, mode),
                    a.cast_rounded::<Bf16>(mode).cast::<f32>(),
                ])
            },
            |[a, b, c]| {
                [
                    rounded::add(a, b, mode).0,
                    rounded::sub(a, b, mode).0,
                    rounded::mul(a, b, mode).0,
                    rounded::div(a, b, mode).0,
                    rounded::sqrt(a.abs(), mode).0,
                    rounded::fma(a, b, c, mode).0,
                    rounded::convert::<f32, Bf16>(a, mode).0.to_f32(),
                ]
            },
        );
    }
}

#[test]
fn bit_casts_put_lane_0_lowest() {
    let words = samples(Random::bits);
    check(&words, |_, x| x.bitcast::<f64>(), f64::from_bits);
    check(&words, |_, x| x.bitcast::<[u8; 8]>(), u64::to_le_bytes);
    check(
        &words,
        |_, x| x.bitcast::<[Bf16; 4]>().swizzle([3, 0]).bitcast::<i32>(),
        |x| x.rotate_left(16) as i32,
    );
    check(
        &floats::<4>(),
        |_, v| v.bitcast::<[i64; 2]>().y(),
        |v| (u64::from(v[2].to_bits()) | u64::from(v[3].to_bits()) << 32) as i64,
    );
}

fn vectors_of<const N: usize>() {
    let inputs = floats::<N>();
    let reversed: [usize; N] = from_fn(|lane| N - 1 - lane);
    check(
        &inputs,
        |_, v| {
            (v.y() * v.swizzle(reversed) + 1.0).insert(N - 1, v.extract(0)) / Value::splat(v.x())
        },
        |v| -> [f32; N] {
            from_fn(|i| if i == N - 1 { v[0] } else { v[1] * v[N - 1 - i] + 1.0 } / v[0])
        },
    );
    check(
        &inputs,
        |_, v| v.gt(v.x()).select(v, 0.5),
        |v| v.map(|x| if x > v[0] { x } else { 0.5 }),
    );
    check(
        &inputs,
        |_, v| v.x().lt(0.0).select(2.0 * v, v.abs()),
        |v| v.map(|x| if v[0] < 0.0 { 2.0 * x } else { x.abs() }),
    );
    check(
        &inputs,
        |_, v| Bool2::new([v.gt(6.0).any(), v.gt(-6.0).all()]),
        |v| [v.iter().any(|&x| x > 6.0), v.iter().all(|&x| x > -6.0)],
    );
    check(
        &inputs,
        |_, v| v.dot(v + 1.0),
        |v| v.map(|x| x * (x + 1.0)).into_iter().reduce(|sum, x| sum + x).unwrap(),
    );
}

#[test]
fn vectors_work_at_every_width() {
    vectors_of::<2>();
    vectors_of::<3>();
    vectors_of::<4>();
    vectors_of::<8>();
    vectors_of::<16>();
    check(&floats::<4>(), |_, v| v.w() - v.z(), |v| v[3] - v[2]);
}

#[test]
fn bf16_builtins_match_the_scalar_library() {
    macro_rules! on {
        ($($ty:ident)*) => {$(
            let mut inputs = samples(|random| [(); 3].map(|()| random.bits() as $ty));
            inputs.extend([[0x7fc1, 0xff81, 0], [0x8000, 0, 0x8000], [0x4000, 0x4040, 0x3f80]]);
            check(
                &inputs,
                |_, v| {
                    let [a, b, c] = v.to_array();
                    Value::new([bf16::fabs(v).y(), bf16::fmin(a, b), bf16::fmax(a, b), bf16::fma(a, b, c)])
                },
                |[a, b, c]| {
                    use roundonce_core::bf16::*;
                    [fabs(b), fmin(a, b), fmax(a, b), fma(a, b, c)]
                },
            );
        )*};
    }
    on!(u16 u32);
}

#[test]
fn elementary_functions_match_the_scalar_library() {
    let inputs = &floats::<2>()[..11];
    macro_rules! each {
        ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($first:ident $(, $other:ident)*);)*) => {$(
            check(
                inputs,
                |_, v| {
                    $(let $other = v.y();)*
                    v.x().$name($($other),*)
                },
                |v| {
                    $(let $other = v[1];)*
                    roundonce_math::$c_name(v[0] $(, $other)*)
                },
            );
        )*};
    }
    roundonce_core::functions!(each);
    let pairs: Vec<_> = inputs.iter().map(|pair| pair.map(f64::from)).collect();
    check(
        &pairs,
        |_, v| v.x().atan2(v.y().exp()),
        |[x, y]| roundonce_math::atan2(x, roundonce_math::exp(y)),
    );
    let pairs: Vec<_> = inputs.iter().map(|pair| pair.map(Bf16::from_f32)).collect();
    check(&pairs, |_, v| v.exp(), |v| v.map(|x| Bf16::from_f64(x.to_f64().exp())));
    let pairs: Vec<_> = inputs.iter().map(|pair| pair.map(F16::from_f32)).collect();
    check(&pairs, |_, v| v.hypot(2.0), |v| v.map(|x| F16::from_f64(x.to_f64().hypot(2.0))));
}
