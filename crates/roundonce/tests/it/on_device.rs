//! Reductions, scans and products that a device computes whole, against the CPU's, whose exact sums
//! share no code with them. They need a device, real or emulated.

use crate::backends::is_device;
use crate::support::{Data, Random, bits, random_element, usable_backends};
use roundonce::DType::{self, Bf16, F16, F32, F64, I8, I64};
use roundonce::{Arg, Backend, ErrorKind, Expr, Options};

fn devices() -> Vec<Backend> {
    let devices = Vec::from_iter(usable_backends().filter(|&it| is_device(it)));
    if devices.is_empty() {
        roundonce_check::skip("cuda", "no device is usable");
    }
    devices
}

/// What the elements of an array are like.
#[derive(Clone, Copy, Debug)]
enum Values {
    Ordinary,
    /// Sums are ties or zeros.
    Whole,
    /// Every exponent, and most elements have their negative two places on, so that no estimate will do.
    Cancelling,
    /// The same among the subnormals.
    Tiny,
    /// A few are infinite, NaN or extreme.
    Special,
    /// All the same, so that a variance is exactly zero.
    Constant,
    MinusZeros,
}

const ALL: &[Values] = {
    use Values::*;
    &[Ordinary, Whole, Cancelling, Tiny, Special, Constant, MinusZeros]
};

fn data(random: &mut Random, values: Values, dtype: DType, length: usize) -> Data {
    let Some(format) = dtype.format() else {
        return Data::new(dtype, (0..length).map(|_| random_element(random, dtype)));
    };
    let (sign, shift) = (format.sign_mask(), format.fraction_bits());
    let mut elements: Vec<u64> = Vec::new();
    for at in 0..length {
        let (any, near_one) = (random.bits(), format.one() - ((random.bits() % 4) << shift));
        let ordinary = near_one | any & (sign | format.fraction_mask());
        elements.push(match values {
            Values::Cancelling | Values::Tiny if at % 4 > 1 && random.below(length) > 1 => {
                elements[at - 2] ^ sign
            }
            Values::Cancelling => any & sign | (random.bits() % format.infinity()),
            Values::Tiny => any & sign | (random.bits() % (3 << shift)),
            Values::Special if random.below(length) < 6 => random_element(random, dtype),
            Values::Ordinary | Values::Special => ordinary,
            Values::Whole => near_one | any & sign,
            Values::Constant => elements.first().copied().unwrap_or(ordinary),
            Values::MinusZeros => sign,
        });
    }
    Data::new(dtype, elements)
}

/// Compares each device with the CPU. The variables have these shapes. The first has each kind of
/// `values`, `g` holds groups, and any other has small factors that keep the first one's pairs cancelling.
#[track_caller]
fn agree(text: &str, shapes: &[(&str, &[usize])], types: &[DType], values: &[Values]) {
    agree_with(text, shapes, types, values, &Options::new());
}

#[track_caller]
fn agree_with(
    text: &str,
    shapes: &[(&str, &[usize])],
    types: &[DType],
    values: &[Values],
    options: &Options,
) {
    let (expr, random, devices) = (Expr::parse(text).unwrap(), &mut Random::new(23), devices());
    for &dtype in types.iter().filter(|_| !devices.is_empty()) {
        for &values in &values[..if dtype.is_float() { values.len() } else { 1 }] {
            let arrays = Vec::from_iter(shapes.iter().enumerate().map(|(at, (name, shape))| {
                let length = shape.iter().product();
                match (at, *name, values) {
                    (0, ..) => data(random, values, dtype, length),
                    (_, "g", _) => Data::new(I64, (0..length).map(|_| random.bits() % 5)),
                    (.., Values::Cancelling) => data(random, Values::Constant, dtype, length),
                    (.., Values::Whole | Values::Tiny) => data(random, values, dtype, length),
                    _ => data(random, Values::Special, dtype, length),
                }
            }));
            let args = Vec::from_iter(shapes.iter().zip(&arrays).map(|((name, shape), array)| {
                (*name, Arg::from(array.view().reshape(shape).unwrap()))
            }));
            let expected = expr.eval(&args, &Options::new()).unwrap();
            for &device in &devices {
                let found = expr.eval(&args, &options.clone().backend(device)).unwrap();
                assert_eq!(found.len(), expected.len());
                for (at, (found, expected)) in found.iter().zip(&expected).enumerate() {
                    let pairs = bits(found).into_iter().zip(bits(expected));
                    let wrong = pairs.enumerate().find(|(_, (found, right))| found != right);
                    let case = format!("result {at} of `{text}`, {values:?} {dtype} on {device}");
                    assert_eq!(found.shape(), expected.shape(), "{case}");
                    assert!(wrong.is_none(), "{case}: (index, (found, right)) = {wrong:x?}");
                }
            }
        }
    }
}

#[test]
fn sums_of_rows_and_of_columns() {
    let shapes: &[(_, &[_])] = &[("x", &[3, 36]), ("w", &[36])];
    agree("sum(x, 1), sum(x, 0), dot(x, w, axis=1)", shapes, &[F32, F64], ALL);
}

#[test]
fn sums_of_other_types_and_layouts() {
    let text = "sum(x[::-1, :, ::2], (0, 2), dtype=f16), mean(x, 1, dtype=f64)";
    agree(text, &[("x", &[3, 4, 8])], &[Bf16, I64], ALL);
}

#[test]
fn long_sums_take_several_levels() {
    let values = [Values::Ordinary, Values::Cancelling];
    agree("sum(x), argmin(x)", &[("x", &[70_001])], &[F32], &values);
    agree("sum(x, 0)", &[("x", &[70, 40])], &[F32], &values[..1]);
}

#[test]
fn statistics() {
    let shapes: &[(_, &[_])] = &[("x", &[3, 12])];
    agree("mean(x, 1), std(x, 1), norm(x, 1)", shapes, &[F32, F64], ALL);
    agree("nanvar(x, 1, ddof=1)", shapes, &[F16, I64], ALL);
}

#[test]
fn folds_that_are_not_sums() {
    let text = "argmax(x, 1), nanmin(x, 0), any(x > 1), prod(x)";
    agree(text, &[("x", &[9, 70])], &[F32, I8], ALL);
}

#[test]
fn prefixes_and_windows() {
    let text =
        "cumsum(x, 1), moving_mean(x, 3, where=x < 1), moving_sum(x, 150), moving_sum(x, 2, 0)";
    agree(text, &[("x", &[2, 600])], &[F32, F64], ALL);
    agree("cumsum(x), moving_sum(x, 70)", &[("x", &[2, 300])], &[I8], ALL);
}

#[test]
fn groups() {
    let text = "segment_sum(x, g, 6, 1), segment_mean(x, g, 6, 1, where=x < 1)";
    agree(text, &[("x", &[2, 40, 3]), ("g", &[40])], &[F32, F64, I64], ALL);
    for device in devices() {
        let args = [("x", (&[1.0_f32; 3]).into()), ("g", (&[0_i64, 7, 1]).into())];
        let sums = Expr::parse("segment_sum(x, g, 2)").unwrap();
        let error = sums.eval(&args, &Options::new().backend(device)).unwrap_err();
        let message = "group 7 is out of range for a count of 2, in `segment_sum(x, g, 2)`";
        assert_eq!((error.kind(), error.message()), (ErrorKind::Bounds, message));
    }
}

#[test]
fn softmax_and_take() {
    let text =
        "y = (x + x)[g - 2]; p = exp(y - max(y, -1, keepdims=True)); p / sum(p, -1, keepdims=True)";
    agree(text, &[("x", &[3, 50]), ("g", &[2, 4])], &[F32], &[Values::Ordinary, Values::Special]);
}

#[test]
fn products_by_tiles() {
    let shapes: &[(_, &[_])] = &[("a", &[8, 20]), ("b", &[9, 20]), ("c", &[9])];
    agree("matmul(a, b.T, add=c)", shapes, &[F32], ALL);
    let values = [Values::Ordinary, Values::Whole];
    agree("a @ b", &[("a", &[2, 9, 260]), ("b", &[260, 67])], &[Bf16], &values);
    let shapes: &[(_, &[_])] = &[("a", &[11, 130]), ("b", &[11, 65])];
    agree_with("a.T @ b", shapes, &[F32], &values, &Options::new().grain(1));
}

#[test]
fn products_as_reductions() {
    let shapes: &[(_, &[_])] = &[("a", &[3, 20]), ("b", &[20, 2]), ("c", &[2])];
    agree("matmul(a, b, add=c)", shapes, &[F64, I8], ALL);
}

#[test]
fn convolutions() {
    let text = "conv(x, w, add=c, padding=(1, 2), stride=(1, 2), dilation=(2, 1))";
    let shapes: &[(_, &[_])] = &[("x", &[2, 2, 5, 4]), ("w", &[8, 2, 2, 3]), ("c", &[8])];
    agree(text, shapes, &[F32, F64], &[Values::Ordinary, Values::Special]);
}
