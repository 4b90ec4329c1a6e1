//! Values that are hard to round, in shapes that take each method.

use super::{FLOATS, Tensor, check_matmul, signed};
use crate::support::{Random, random_element};
use roundonce::DType::{self, *};
use roundonce_check::{Suite, reference};

/// Rows, terms and columns: packed in one block of terms and in two; a vector on either side; and tiny.
const SHAPES: [[usize; 3]; 5] = [[13, 40, 19], [7, 300, 10], [1, 300, 20], [20, 70, 1], [3, 4, 2]];

/// Checks products of the matrices that `make` gives for a type and a shape, rounded to several types.
fn each_case(seed: u64, make: impl Fn(&mut Random, DType, [usize; 3]) -> [Tensor; 2]) {
    let (random, mut cases) = (&mut Random::new(seed), 0);
    for (dtype, shape) in FLOATS.into_iter().flat_map(|dtype| SHAPES.map(|shape| (dtype, shape))) {
        let ([a, b], other) = (make(random, dtype, shape), random.pick(&FLOATS));
        check_matmul(random, [&a, &b], None, dtype);
        check_matmul(random, [&a, &b], None, other);
        let bias_shape =
            random.pick(&[&[shape[0], shape[2]][..], &[shape[0], 1], &[shape[2]], &[]]).to_vec();
        let bias = Tensor::new(dtype, &bias_shape, |_| match random.below(3) {
            0 => random_element(random, dtype),
            _ => a.bits[random.below(a.bits.len())],
        });
        check_matmul(random, [&a, &b], Some(&bias), dtype);
        cases += 1;
    }
    assert_eq!(cases, 20);
}

fn both(dtype: DType, [m, k, n]: [usize; 3], mut number: impl FnMut() -> f64) -> [Tensor; 2] {
    [[m, k], [k, n]].map(|shape| Tensor::of(dtype, &shape, |_| number()))
}

fn precision(dtype: DType) -> i32 {
    dtype.format().unwrap().fraction_bits() as i32 + 1
}

fn bias(dtype: DType) -> i32 {
    dtype.format().unwrap().bias() as i32
}

fn two_to(exponent: i32) -> f64 {
    2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2)
}

#[test]
fn ordinary_numbers() {
    each_case(1, |random, dtype, shape| both(dtype, shape, || signed(random)));
}

#[test]
fn whole_numbers_with_their_ties_and_zeros() {
    each_case(2, |random, dtype, shape| {
        let most = random.pick(&[
            1.5,
            5.0,
            two_to(precision(dtype) / 2 - 1),
            two_to(precision(dtype) / 2 + 1),
        ]);
        both(dtype, shape, || (signed(random) * most).trunc())
    });
}

/// Each sum is an odd number and a half, in units of its last place, and then perhaps a trace more or less.
#[test]
fn ties_and_their_neighbours() {
    each_case(3, |random, dtype, [m, k, n]| {
        let (half, trace) = (two_to(-precision(dtype)), two_to(2 - bias(dtype)));
        let a = Tensor::of(dtype, &[m, k], |index| match index[1] {
            0 => 1.0 + 2.0 * half * random.below(8) as f64,
            1 => half.sqrt().log2().floor().exp2(),
            last if last == k - 1 => trace * random.pick(&[-1.0, 0.0, 1.0]),
            _ => 0.0,
        });
        let b = Tensor::of(dtype, &[k, n], |index| match index[0] {
            0 => 1.0,
            1 => half / half.sqrt().log2().floor().exp2(),
            last if last == k - 1 => random.pick(&[-trace, 0.0, 1.0]),
            _ => signed(random),
        });
        [a, b]
    });
}

/// The later half of the terms takes the earlier away, but for a last place here and there.
#[test]
fn cancellation_to_the_last_bit() {
    each_case(4, |random, dtype, [m, k, n]| {
        let ([a, b], sign) =
            (both(dtype, [m, k, n], || signed(random)), dtype.format().unwrap().sign_mask());
        let mirrored = |at: usize| at.min(k - 1 - at);
        let a = Tensor::new(dtype, &[m, k], |index| {
            a.at(&[index[0], mirrored(index[1])]).1 ^ if 2 * index[1] < k { 0 } else { sign }
        });
        [
            a,
            Tensor::new(dtype, &[k, n], |index| {
                b.at(&[mirrored(index[0]), index[1]]).1 ^ u64::from(random.below(k) == 0)
            }),
        ]
    });
}

#[test]
fn every_scale() {
    each_case(5, |random, dtype, shape| {
        let range = random.pick(&[bias(dtype) / 2, bias(dtype) + precision(dtype)]);
        both(dtype, shape, || {
            signed(random)
                * two_to((random.below(2 * range as usize) as i32 - range).min(bias(dtype)))
        })
    });
}

/// The norms are then far above the sums' magnitudes.
#[test]
fn scales_that_undo_each_other() {
    each_case(6, |random, dtype, [m, k, n]| {
        let scales = Vec::from_iter(
            (0..k).map(|_| two_to((signed(random) * f64::from(bias(dtype) - 4)) as i32)),
        );
        [
            Tensor::of(dtype, &[m, k], |index| signed(random) * scales[index[1]]),
            Tensor::of(dtype, &[k, n], |index| signed(random) / scales[index[0]]),
        ]
    });
}

#[test]
fn overflow_on_the_way_to_a_finite_result() {
    each_case(7, |random, dtype, [m, k, n]| {
        let huge = two_to(bias(dtype));
        let a = Tensor::of(dtype, &[m, k], |index| {
            if index[1] == 0 {
                huge
            } else if index[1] == k - 1 {
                -huge
            } else {
                signed(random)
            }
        });
        [
            a,
            Tensor::of(dtype, &[k, n], |index| {
                if index[0] % (k - 1) == 0 { huge / (1 + index[1]) as f64 } else { signed(random) }
            }),
        ]
    });
}

#[test]
fn sums_at_both_ends_of_the_range() {
    each_case(8, |random, dtype, shape| {
        let scale = two_to(
            random.pick(&[-bias(dtype) - precision(dtype) - 2, -bias(dtype), bias(dtype) - 1]) / 2,
        );
        both(dtype, shape, || signed(random) * scale)
    });
}

/// Most terms are zeros of either sign, and in some sums all are -0.
#[test]
fn zeros_keep_their_signs() {
    each_case(9, |random, dtype, [m, k, n]| {
        let size = |random: &mut Random, at: usize, side: usize| {
            if at % 2 == side || random.below(40 * k) == 0 { signed(random).abs() } else { 0.0 }
        };
        let a = Tensor::of(dtype, &[m, k], |index| {
            size(random, index[1], 0) * if index[0] % 3 == 2 { signed(random) } else { -1.0 }
        });
        [
            a,
            Tensor::of(dtype, &[k, n], |index| {
                size(random, index[0], 1) * f64::from(u8::from(index[1] != 1))
            }),
        ]
    });
}

#[test]
fn infinities_and_nans() {
    each_case(10, |random, dtype, shape| {
        let rarity = random.pick(&[3, shape[1], 4 * shape[1]]);
        both(dtype, shape, || {
            if random.below(rarity) == 0 {
                random.pick(&[f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.0, 1e300])
            } else {
                signed(random)
            }
        })
    });
    each_case(11, |random, dtype, [m, k, n]| {
        [[m, k], [k, n]].map(|shape| Tensor::new(dtype, &shape, |_| random_element(random, dtype)))
    });
}

#[test]
fn no_terms_give_zero_or_the_bias() {
    let random = &mut Random::new(12);
    for dtype in FLOATS {
        let ([a, b], bias) = (
            both(dtype, [20, 0, 30], || 1.0),
            Tensor::new(dtype, &[30], |_| random_element(random, dtype)),
        );
        check_matmul(random, [&a, &b], None, dtype);
        check_matmul(random, [&a, &b], Some(&bias), dtype);
        check_matmul(
            random,
            [&b, &Tensor::ordinary(&mut Random::new(1), dtype, &[30, 20])],
            None,
            dtype,
        );
    }
}

#[test]
fn every_remainder_of_the_tiles() {
    let random = &mut Random::new(13);
    let rows = (2..=26).map(|m| [m, 140, 33]);
    let columns = (2..=34).chain([127, 128, 129, 385]).map(|n| [8, 8192_usize.div_ceil(8 * n), n]);
    let terms = (1..=9)
        .map(|k| [91, k, 91])
        .chain([31, 32, 33, 63, 65, 255, 256, 257, 513].map(|k| [14, k, 20]));
    let shapes = Vec::from_iter(rows.chain(columns).chain(terms).chain([[385, 9, 11]]));
    for (&shape, dtype) in shapes.iter().flat_map(|shape| [(shape, F32), (shape, F64)]) {
        let [a, b] = both(dtype, shape, || signed(random));
        check_matmul(random, [&a, &b], None, dtype);
    }
    assert_eq!(shapes.len(), 81);
}

#[test]
fn types_mix_and_integers_wrap() {
    let random = &mut Random::new(14);
    let mixed = [
        [Bf16, F32, F32],
        [F16, Bf16, F32],
        [F32, F64, F64],
        [I8, F16, F16],
        [U16, I16, F32],
        [I32, I32, F64],
        [Bool, Bool, Bf16],
    ];
    let integers = [I8, U8, I16, U16, I32, U32, I64, U64, Bool].map(|it| [it; 3]);
    let types =
        mixed.into_iter().chain(integers).chain([[I8, I8, I32], [U8, I8, I64], [I32, I32, I8]]);
    for [first, second, result] in
        Suite::from_env(&reference).share_of(types, |it| format!("{it:?}"))
    {
        for [m, k, n] in SHAPES {
            let (a, b) = (
                Tensor::ordinary(random, first, &[m, k]),
                Tensor::ordinary(random, second, &[k, n]),
            );
            let bias = Tensor::ordinary(random, second, &[n]);
            check_matmul(random, [&a, &b], None, result);
            check_matmul(random, [&a, &b], Some(&bias), result);
        }
    }
}
