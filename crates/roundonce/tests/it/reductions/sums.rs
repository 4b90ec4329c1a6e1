//! Sums, means and dot products that any inexact method gets wrong.

use super::data::{
    FLOATS, buried, float, floats, negated, ordinary, spread, together_and_alone, whole_range,
};
use crate::exact::{Total, Value, product};
use crate::support::{Data, Random, bits, check, eval_with, random_element, usable_backends};
use roundonce::{DType, Expr, Options, View};

#[track_caller]
fn check_sums(dtype: DType, elements: &[u64]) {
    check_sums_as(&[dtype], dtype, elements);
}

/// Checks the sum and the mean, in each of `types`.
#[track_caller]
fn check_sums_as(types: &[DType], dtype: DType, elements: &[u64]) {
    let (x, total) = (Data::new(dtype, elements.to_vec()), Total::of_elements(dtype, elements));
    let head = &elements[..elements.len().min(8)];
    let texts = Vec::from_iter(
        types.iter().flat_map(|to| ["sum", "mean"].map(|it| format!("{it}(x, dtype={to})"))),
    );
    let expected: Vec<_> = types.iter().flat_map(|&to| [total.sum(to), total.mean(to)]).collect();
    for backend in usable_backends() {
        for found in together_and_alone(&texts, &[("x", x.arg())], &Options::new().backend(backend))
        {
            assert_eq!(found, expected, "{} {dtype} from {head:x?} on {backend}", elements.len());
        }
    }
}

#[track_caller]
fn check_dots(dtype: DType, a: &[u64], b: &[u64]) {
    let total = Total::of(a.iter().zip(b).map(|(&a, &b)| product([(dtype, a), (dtype, b)])));
    let [x, y] = [a, b].map(|elements| Data::new(dtype, elements.to_vec()));
    let own = if dtype.is_float() { dtype } else { DType::F32 };
    let heads = [a, b].map(|elements| &elements[..elements.len().min(4)]);
    let texts = [
        format!("dot(x, y, dtype={own})"),
        "dot(y, x, dtype=f64)".into(),
        "dot(x, y, dtype=bf16)".into(),
    ];
    let expected = [own, DType::F64, DType::Bf16].map(|to| total.sum(to));
    for backend in usable_backends() {
        let options = Options::new().backend(backend);
        for found in together_and_alone(&texts, &[("x", x.arg()), ("y", y.arg())], &options) {
            assert_eq!(found, expected, "{} {dtype} from {heads:x?} on {backend}", a.len());
        }
    }
}

#[test]
fn sums_that_other_libraries_get_wrong() {
    let tenths = vec![0.1f32; 1_000_000];
    check("sum(x)", &[("x", (&tenths).into())], DType::F32, 100_000f32.to_bits().into());
    let ones = Data::new(DType::Bf16, [0x3f80; 1000]);
    check("sum(x)", &[("x", ones.arg())], DType::Bf16, 0x447a);
    check("sum(x)", &[("x", (&[1e308, 1e308, -1e308]).into())], DType::F64, 1e308f64.to_bits());
}

#[test]
fn a_long_ramp_cancels_at_any_thread_count() {
    let ramp: Vec<_> = (0..4_096_000).map(|i| i as f32 - 2_047_999.5).collect();
    for threads in [1, 2, 7] {
        let options = Options::new().threads(threads);
        let sum = Expr::parse("sum(x)").unwrap().eval(&[("x", (&ramp).into())], &options).unwrap();
        assert_eq!(bits(&sum[0]), [0], "{threads} threads");
    }
}

#[test]
fn ill_conditioned_sums_are_exact() {
    let random = &mut Random::new(1);
    for dtype in FLOATS {
        let top = 2 * dtype.format().unwrap().bias();
        for pairs in [0, 1, 15, 130, 1100] {
            let kept = [
                vec![],
                ordinary(random, dtype, 5),
                spread(random, dtype, [0, 0], 40),
                spread(random, dtype, [0, 2], 40),
                spread(random, dtype, [top - 1, top], 7),
                whole_range(random, dtype, 300),
            ];
            for kept in kept {
                check_sums_as(
                    &[dtype, random.pick(&FLOATS)],
                    dtype,
                    &buried(random, dtype, &kept, pairs),
                );
            }
        }
    }
}

#[test]
fn a_far_smaller_term_decides_a_tie() {
    let random = &mut Random::new(2);
    for dtype in FLOATS {
        let format = dtype.format().unwrap();
        let shift = format.fraction_bits();
        // The last lies halfway to infinity.
        for even_or_odd in [format.one(), format.one() + 1, format.infinity() - 1] {
            let half_ulp = ((even_or_odd >> shift) - u64::from(shift) - 1) << shift;
            for (nudge, up) in [(0, even_or_odd & 1), (1, 1), (negated(dtype, 1), 0)] {
                for pairs in [0, 200] {
                    let elements = buried(random, dtype, &[even_or_odd, half_ulp, nudge], pairs);
                    let x = Data::new(dtype, elements.clone());
                    check("sum(x)", &[("x", x.arg())], dtype, even_or_odd + up);
                    check("sum(-x)", &[("x", x.arg())], dtype, negated(dtype, even_or_odd + up));
                    check_sums(dtype, &elements);
                }
            }
        }
    }
}

#[test]
fn a_narrower_result_is_rounded_once() {
    for half_ulp in [2f64.powi(-8), 2f64.powi(-11), 2f64.powi(-24)] {
        for nudge in [5e-324, 0.0, -5e-324] {
            check_sums_as(&FLOATS, DType::F64, &floats(DType::F64, &[1.0, half_ulp, nudge]));
            check_sums_as(&FLOATS, DType::F64, &floats(DType::F64, &[3.0, 3.0 * half_ulp, nudge]));
        }
    }
    check_sums_as(&FLOATS, DType::I64, &[1 << 62, 1 << 62, 1 << 62, 1 << 10, 1]);
    check_sums_as(&FLOATS, DType::U64, &[u64::MAX; 300]);
    check_sums_as(&FLOATS, DType::I64, &[1 << 63; 300]);
}

/// A method that guesses the scale of a block from the last one must notice when it is wrong.
#[test]
fn the_scale_may_change_anywhere() {
    let random = &mut Random::new(3);
    for dtype in FLOATS {
        let top = 2 * dtype.format().unwrap().bias();
        for _ in 0..4 {
            let mut elements = Vec::new();
            for _ in 0..4 {
                let (low, len) = (random.bits() % top, random.pick(&[1, 31, 256, 700, 1500]));
                let high = top.min(low + random.pick(&[0, 3, 20, 45, 70, 110]));
                elements.extend(spread(random, dtype, [low, high], len));
            }
            // All but the smallest cancel, so a bit lost anywhere shows.
            let mut opposite: Vec<_> = elements.iter().map(|&it| negated(dtype, it)).collect();
            opposite.sort_by_key(|bits| bits & dtype.format().unwrap().magnitude_mask());
            let mut weights = ordinary(random, dtype, 1).repeat(2 * elements.len() - 1);
            elements.extend(&opposite[1..]);
            check_sums(dtype, &elements);
            check_dots(dtype, &elements, &weights);
            weights =
                elements.iter().map(|it| it & dtype.format().unwrap().magnitude_mask()).collect();
            check_dots(dtype, &elements, &weights);
        }
    }
}

/// Full significands of one sign fill any spare bits soonest.
#[test]
fn long_runs_of_one_sign_carry() {
    for dtype in FLOATS {
        let format = dtype.format().unwrap();
        let below_two = format.one() | format.fraction_mask();
        for element in [below_two, format.infinity() - 1, format.fraction_mask()] {
            let mut elements = [[element; 8200], [negated(dtype, element); 8200]].concat();
            elements.push(1);
            let total = Total::of([Value::new(dtype, 1)]);
            let [x, y] = [Data::new(dtype, elements), Data::new(dtype, vec![element; 16401])];
            let args = [("x", x.arg()), ("y", y.arg())];
            check("sum(x)", &args, dtype, total.sum(dtype));
            check("mean(y)", &args, dtype, element);
            let last = product([(dtype, 1), (dtype, element)]);
            check("dot(x, y, dtype=f64)", &args, DType::F64, last.rounded(DType::F64));
        }
    }
}

#[test]
fn products_are_not_rounded_and_neither_overflow_nor_underflow() {
    let (tiny, above_one) = (5e-324, 1.0 + f64::EPSILON);
    let cases: [(&[f64], &[f64], f64); 8] = [
        (&[1e300, 1e300, 3.0], &[1e300, -1e300, 0.5], 1.5),
        (&[f64::MAX, -f64::MAX], &[2.0, 1.0], f64::MAX),
        (&[1e300, -1e300], &[1e300, 1e299], f64::INFINITY),
        (&[above_one, -1.0], &[above_one, 1.0 + 2.0 * f64::EPSILON], f64::EPSILON * f64::EPSILON),
        (&[tiny; 4], &[0.25; 4], tiny),
        (&[tiny, tiny], &[0.5, tiny], tiny),
        (&[tiny], &[-tiny], -0.0),
        (&[1.0, f64::EPSILON, tiny], &[1.0, 0.5, tiny], above_one),
    ];
    for (a, b, expected) in cases {
        check("dot(a, b)", &[("a", a.into()), ("b", b.into())], DType::F64, expected.to_bits());
    }
    let random = &mut Random::new(4);
    for dtype in FLOATS {
        let bias = dtype.format().unwrap().bias();
        let ranges = [[0, 2 * bias], [0, 1], [bias / 2 - 6, bias / 2], [bias - 3, bias + 3]];
        for (left, right) in ranges.iter().flat_map(|&left| ranges.map(|right| (left, right))) {
            let len = random.pick(&[1, 33, 600]);
            let (a, b) = (spread(random, dtype, left, len), spread(random, dtype, right, len));
            check_dots(dtype, &a, &b);
            // Less the rounded products, only their errors are left.
            let rounded = a.iter().zip(&b).map(|(&a, &b)| product([(dtype, a), (dtype, b)]));
            let rounded: Vec<_> = rounded.map(|it| it.rounded(dtype)).collect();
            check_dots(dtype, &[a, rounded].concat(), &[b, vec![float(dtype, -1.0); len]].concat());
        }
    }
}

#[test]
fn products_of_integers_are_exact_in_a_float_result() {
    check_dots(DType::I64, &[(1 << 53) + 1, 1], &[1, (-1i64 << 53) as u64]);
    let random = &mut Random::new(8);
    for &dtype in DType::NATIVE.iter().filter(|dtype| !dtype.is_float()) {
        check_dots(dtype, &[0], &[u64::MAX]);
        for len in [1, 2, 3, 300] {
            let [a, b] =
                [0; 2].map(|_| Vec::from_iter((0..len).map(|_| random_element(random, dtype))));
            check_dots(dtype, &a, &b);
        }
    }
}

/// Long arrays that no few words can hold are added by exponent.
#[test]
fn long_arrays_over_the_whole_range_keep_every_term() {
    let random = &mut Random::new(10);
    for dtype in [DType::F32, DType::Bf16] {
        let format = dtype.format().unwrap();
        let weights = whole_range(random, dtype, 700).repeat(3);
        let half = whole_range(random, dtype, 700);
        let opposite = Vec::from_iter(half.iter().map(|&it| negated(dtype, it)));
        let mut elements = [half, opposite, spread(random, dtype, [0, 2], 700)].concat();
        for special in [0, format.infinity(), format.nan()] {
            elements[1500] = special;
            check_sums(dtype, &elements);
            check_dots(dtype, &elements, &weights);
        }
        // The next arrays start the way that the last ones ended.
        let mut zeros = vec![format.sign_mask(); 2100];
        for last in [format.sign_mask(), 0] {
            zeros[2000] = last;
            check_sums(dtype, &zeros);
            check_dots(dtype, &zeros, &[format.one(); 2100]);
        }
    }
}

#[test]
fn special_values_follow_ieee_addition() {
    let random = &mut Random::new(5);
    for dtype in FLOATS {
        let format = dtype.format().unwrap();
        let positive = [0, format.one(), format.infinity() - 1, format.infinity()];
        let specials = [positive, positive.map(|it| negated(dtype, it))].concat();
        let specials = [specials, vec![negated(dtype, format.infinity() | 1)]].concat();
        for (&a, &b) in specials.iter().flat_map(|a| specials.iter().map(move |b| (a, b))) {
            check_sums(dtype, &[a, b]);
            check_dots(dtype, &[a], &[b]);
            let len = random.pick(&[31, 32, 70, 300]);
            let mut elements = vec![format.sign_mask(); len];
            let mut weights = vec![format.one(); len];
            let [first, second] = [0; 2].map(|_| random.below(len));
            (elements[first], weights[first], elements[second]) = (a, b, b);
            check_sums(dtype, &elements);
            check_dots(dtype, &elements, &weights);
        }
    }
}

#[test]
fn no_order_or_thread_count_shows() {
    let random = &mut Random::new(6);
    for dtype in FLOATS {
        let kept = ordinary(random, dtype, 9);
        let mut elements = buried(random, dtype, &kept, 4200);
        let expected = Total::of_elements(dtype, &kept).sum(dtype);
        for (threads, grain) in [(1, 1), (2, 1), (3, 17), (4, 1000), (5, 8192)] {
            random.shuffle(&mut elements);
            let x = Data::new(dtype, elements.clone());
            let options = Options::new().threads(threads).grain(grain);
            assert_eq!(bits(&eval_with("sum(x)", &[("x", x.arg())], &options)), [expected]);
        }
    }
}

#[test]
fn a_product_of_three_levels_keeps_its_order() {
    let random = &mut Random::new(1);
    let factor = |_| f32::from_bits(0x3f7f_f000 + random.below(0x1b00) as u32);
    let factors: Vec<_> = (0..2 * 256 * 256 + 256 + 3).map(factor).collect();
    let mut level = factors.clone();
    while level.len() > 1 {
        level = level.chunks(256).map(|run| run.iter().product()).collect();
    }
    assert!(level[0].is_normal() && level[0] != factors.iter().product::<f32>());
    for (threads, grain) in [(1, 1), (3, 100), (4, 70_000)] {
        let options = Options::new().threads(threads).grain(grain);
        let found = eval_with("prod(x)", &[("x", (&factors).into())], &options);
        assert_eq!(bits(&found), [level[0].to_bits().into()]);
    }
}

#[test]
#[ignore = "takes many minutes unless it is built for release"]
fn more_than_four_billion_terms() {
    const ROWS: usize = (1 << 20) + 1;
    for (text, dtype) in [("sum(x)", DType::F64), ("mean(x, dtype=f64)", DType::F32)] {
        let format = dtype.format().unwrap();
        let mut row = vec![format.one() | format.fraction_mask(); 4096];
        row[..100].copy_from_slice(&ordinary(&mut Random::new(7), dtype, 100));
        let copies = |total: Total, &bits: &u64| total.plus(Value::new(dtype, bits), ROWS as u64);
        let total = row.iter().fold(Total::default(), copies);
        let expected =
            if text == "sum(x)" { total.sum(DType::F64) } else { total.mean(DType::F64) };
        let (x, strides) = (Data::new(dtype, row), [0, dtype.size() as isize]);
        let x = View::from_strided_bytes(&x.bytes, 0, dtype, &[ROWS, 4096], &strides).unwrap();
        assert_eq!(bits(&roundonce::eval(text, &[("x", x.into())]).unwrap()), [expected], "{text}");
    }
}
