//! Long rows are added in fixed point, at a guessed scale. These sit on either side of each of its checks.

use super::data::{FLOATS, float, negated, ordinary, spread, together_and_alone};
use crate::exact::{Total, product};
use crate::support::{Data, Random, bits, eval_with, usable_backends};
use roundonce::{Backend, DType, Expr, Options, View};

/// The sum of `a` and its dot product with `b`, as f64. Each call starts from the guess that the last one left.
#[track_caller]
fn check(backends: &[Backend], dtype: DType, a: &[u64], b: &[u64]) {
    let products = Total::of(a.iter().zip(b).map(|(&a, &b)| product([(dtype, a), (dtype, b)])));
    let expected = [Total::of_elements(dtype, a), products].map(|total| total.sum(DType::F64));
    let [x, y] = [a, b].map(|elements| Data::new(dtype, elements.to_vec()));
    for &backend in backends {
        let options = Options::new().backend(backend).threads(1);
        let texts = ["sum(x, dtype=f64)", "dot(x, y, dtype=f64)"].map(String::from);
        for found in together_and_alone(&texts, &[("x", x.arg()), ("y", y.arg())], &options) {
            assert_eq!(found, expected, "{} {dtype} from {:x?} on {backend}", a.len(), &a[..4]);
        }
    }
}

fn compiled_backends() -> Vec<Backend> {
    usable_backends().filter(|&backend| backend != Backend::Reference).collect()
}

/// The float with this exponent field and every bit of its fraction set.
fn full(dtype: DType, field: u64) -> u64 {
    let format = dtype.format().unwrap();
    field << format.fraction_bits() | format.fraction_mask()
}

/// Large terms that cancel, and two that differ only in their last place, which is all that is left.
fn last_place(dtype: DType, large: u64, small: u64) -> [Vec<u64>; 2] {
    let mut a = [[large; 256], [negated(dtype, large); 256]].concat();
    let mut b = vec![full(dtype, dtype.format().unwrap().bias()); 512];
    (a[70], a[300]) = (small, negated(dtype, small - 1));
    (b[70], b[300]) = (b[0], b[0] - 1);
    [a, b]
}

#[test]
fn the_last_place_counts_at_every_span() {
    let backends = compiled_backends();
    for dtype in FLOATS {
        let top = dtype.format().unwrap().bias() + 10;
        for span in 0..top.min(110) {
            let [a, b] = last_place(dtype, full(dtype, top), full(dtype, top - span));
            // Ordinary rows lead back to the narrowest loop, at a scale a little too high.
            let [c, d] = last_place(dtype, full(dtype, top + span % 3), full(dtype, top));
            let [c, d] = [c, d].map(|elements| Data::new(dtype, elements));
            let calm = Expr::parse("sum(x, dtype=f64), dot(x, y, dtype=f64)").unwrap();
            for _ in 0..16 {
                calm.eval(&[("x", c.arg()), ("y", d.arg())], &Options::new()).unwrap();
            }
            check(&backends, dtype, &a, &b);
        }
    }
}

#[test]
fn the_last_place_counts_at_both_ends_of_the_range() {
    let backends = compiled_backends();
    for dtype in FLOATS {
        let top = 2 * dtype.format().unwrap().bias();
        // Each end is approached from within, while the fixed point still serves.
        for field in (2..top.min(170)).rev().chain(top - 14..=top) {
            let [a, b] = last_place(dtype, full(dtype, field), full(dtype, field - 2));
            check(&backends, dtype, &a, &b);
        }
    }
}

/// Terms of one sign fill the first word, and those just below half of its unit fill the next.
#[test]
fn words_may_fill_up_and_magnitudes_jump() {
    let (random, backends) = (&mut Random::new(1), compiled_backends());
    for dtype in FLOATS {
        let format = dtype.format().unwrap();
        for jump in [0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 12, 0] {
            for sign in [0, format.sign_mask()] {
                let field = format.bias() + jump;
                let mut a = spread(random, dtype, [field; 2], 1024);
                a.iter_mut().for_each(|it| *it = *it & format.magnitude_mask() | sign);
                check(&backends, dtype, &a, &[format.one(); 1024]);
                let b = [full(dtype, format.bias() - 1); 1024];
                check(&backends, dtype, &[full(dtype, field) | sign; 1024], &b);
            }
        }
        for below in 1..format.bias().min(60) {
            let mut a = vec![full(dtype, format.bias() - below); 1024];
            (a[0], a[1]) = (format.one(), negated(dtype, format.one()));
            a[1023] -= 1;
            check(&backends, dtype, &a, &[format.one(); 1024]);
        }
    }
}

#[test]
fn the_scale_may_change_between_launches() {
    let (random, backends) = (&mut Random::new(2), compiled_backends());
    for dtype in [DType::F64, DType::Bf16] {
        let bias = dtype.format().unwrap().bias();
        let pieces =
            [bias, bias + 9, bias - 30].map(|it| spread(random, dtype, [it - 9, it], 17_000));
        let half = pieces.concat();
        let opposite = half.iter().map(|&it| negated(dtype, it));
        let mut a = Vec::from_iter(half.iter().copied().chain(opposite));
        a[50_000] ^= 1;
        check(&backends, dtype, &a, &spread(random, dtype, [bias; 2], 17_000).repeat(6));
    }
}

/// Less the rounded products, only their errors are left.
#[test]
fn the_errors_of_products_count_at_every_span() {
    let (random, backends) = (&mut Random::new(3), compiled_backends());
    for dtype in FLOATS {
        let bias = dtype.format().unwrap().bias();
        for span in (0..bias.min(90)).step_by(3) {
            let [a, b] = [span, 0].map(|span| spread(random, dtype, [bias - span, bias], 256));
            let rounded = |(&a, &b)| product([(dtype, a), (dtype, b)]).rounded(dtype);
            let rounded = Vec::from_iter(a.iter().zip(&b).map(rounded));
            let b = [b, vec![float(dtype, -1.0); 256]].concat();
            check(&backends, dtype, &[a, rounded].concat(), &b);
        }
    }
}

#[test]
fn long_rows_may_be_strided_broadcast_and_uneven() {
    const ROW: usize = 4096 + 77;
    let random = &mut Random::new(4);
    for dtype in FLOATS {
        let (bias, size) = (dtype.format().unwrap().bias(), dtype.size() as isize);
        let (a, b) = (ordinary(random, dtype, 4 * ROW), spread(random, dtype, [bias - 9, bias], 2));
        let row = |row: usize| {
            let terms = a[2 * ROW * row..][..2 * ROW].iter().step_by(2);
            Total::of(terms.map(|&a| product([(dtype, a), (dtype, b[row])]))).sum(DType::F64)
        };
        let [x, y] = [&a, &b].map(|elements| Data::new(dtype, elements.clone()));
        let strides = [2 * ROW as isize * size, 2 * size];
        for backend in compiled_backends() {
            let x = View::from_strided_bytes(&x.bytes, 0, dtype, &[2, ROW], &strides).unwrap();
            let y = View::from_strided_bytes(&y.bytes, 0, dtype, &[2, 1], &[size, 0]).unwrap();
            let (args, options) =
                ([("x", x.into()), ("y", y.into())], Options::new().backend(backend));
            let found = eval_with("dot(x, y, axis=1, dtype=f64)", &args, &options);
            assert_eq!(bits(&found), [row(0), row(1)], "{dtype} on {backend}");
        }
    }
}

#[test]
fn zeros_and_rare_terms_are_noticed() {
    let backends = Vec::from_iter(usable_backends());
    for dtype in FLOATS {
        let format = dtype.format().unwrap();
        let (one, minus_zero) = (format.one(), format.sign_mask());
        let tiny = full(dtype, 1);
        // The product of two tiny terms underflows, and then decides the sign of a zero.
        let rare = [0, minus_zero, 1, tiny, negated(dtype, tiny), format.infinity(), format.nan()];
        for (rare, factor) in rare.into_iter().flat_map(|it| [(it, one), (it, tiny), (it, 0)]) {
            let (mut a, mut b) = (vec![minus_zero; 512], vec![one; 512]);
            (a[200], b[200]) = (rare, factor);
            check(&backends, dtype, &a, &b);
            (a[3], a[400]) = (float(dtype, 1.5), float(dtype, -1.5));
            check(&backends, dtype, &a, &b);
        }
    }
}
