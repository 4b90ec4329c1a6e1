//! Reductions inside expressions give the bits of their steps in separate calls.

use super::data::{FLOATS, ordinary};
use crate::backends::is_device;
use crate::counting::peak_bytes;
use crate::support::{Data, Random, bits, eval_with, usable_backends};
use roundonce::{Arg, Array, Backend, Compute, DType, Expr, Options, View, ViewMut};

/// Each statement is one reduction of names, or has none. `w` is one row.
const SOFTMAX: &str =
    "m = max(x, -1, keepdims=True); p = exp(x - m); s = sum(p, -1, keepdims=True); p / s";
const RMS_NORM: &str = "q = x*x; m = mean(q, -1, keepdims=True); x * rsqrt(m + t) * w";
const VARIANCE: &str = "m = mean(x, -1, keepdims=True); q = (x - m)**2; mean(q, -1)";
const OTHERS: [&str; 10] = [
    "p = exp(x*w); d = dot(p, w, -1); s = sum(p, -1); d / s",
    "r = sum(x, 1); m = max(x, 1); y = r - m; y * t",
    "s = sum(x); x / s",
    "m = mean(x, 0); d = x - m; v = dot(d, d, axis=0); d * rsqrt(v + t)",
    "r = sum(x, 1, keepdims=True); c = max(x, 0); x - r*c",
    "r = dot(x, w, axis=-1); a = abs(r); m = max(a); r / m",
    "r = min(x, 1); s = sum(w); y = r * s; sum(y)",
    "s = sum(w); m = max(x, 1, keepdims=True); x*s + m",
    "i = argmax(x, 1, keepdims=True); p = x > 0; n = sum(p, 1, keepdims=True); where(i > n, x, w)",
    // Without `keepdims`, the sums of the columns meet each row.
    "c = sum(x, 0); y = x * c; p = prod(y, 0); p + w",
];

/// Separate calls round each step to its own type, so one call must too.
fn as_stored() -> Options {
    Options::new().compute(Compute::Storage)
}

fn stepwise(text: &str, args: &[(&str, Arg<'_>)]) -> Array {
    let options = as_stored().threads(1);
    let mut known: Vec<(&str, Array)> = Vec::new();
    for statement in text.split("; ") {
        let (name, step) = statement.split_once(" = ").unwrap_or(("", statement));
        let earlier = known.iter().map(|(name, array)| (*name, array.view().into()));
        let all: Vec<_> = args.iter().cloned().chain(earlier).collect();
        let result = Expr::parse(step).unwrap().eval(&all, &options).unwrap().remove(0);
        known.push((name, result));
    }
    known.pop().unwrap().1
}

fn check_against_steps(random: &mut Random, text: &str, dtype: DType, shape: [usize; 2]) {
    let mut x = Data::new(dtype, ordinary(random, dtype, shape[0] * shape[1]));
    let w = Data::new(dtype, ordinary(random, dtype, shape[1]));
    let matrix = x.view().reshape(&shape).unwrap();
    let args = [("x", matrix.into()), ("w", w.arg()), ("t", 0.001.into())];
    let expected = stepwise(text, &args);
    let options = as_stored().threads(1 + random.below(3)).grain(random.pick(&[1, 500]));
    let case = format!("{text} of {dtype} {shape:?} with {options:?}");
    let found = eval_with(text, &args, &options);
    assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()), "{case}");
    assert!(bits(&found) == bits(&expected), "{case}");
    if expected.shape() == shape {
        let types = args.map(|(name, arg)| (name, arg.arg_type().unwrap()));
        let kernel = Expr::parse(text).unwrap().compile(&types, &options).unwrap();
        let output = ViewMut::from_bytes(&mut x.bytes, dtype, &shape).unwrap();
        kernel.run(&[Arg::Output(0), w.arg(), 0.001.into()], &mut [output]).unwrap();
        assert!(x.bytes == expected.as_bytes(), "in place, {case}");
    }
}

#[test]
fn softmax_rms_norm_and_variance_are_their_steps() {
    let random = &mut Random::new(1);
    let short = [[1, 1], [0, 5], [70, 1], [50, 3], [5, 31], [4, 32], [5, 33], [3, 255], [3, 257]];
    for text in [SOFTMAX, RMS_NORM, VARIANCE] {
        for (index, shape) in short.into_iter().enumerate() {
            check_against_steps(random, text, DType::F32, shape);
            check_against_steps(random, text, FLOATS[[0, 2, 3][index % 3]], shape);
        }
        for shape in [[2, 8191], [1, 8193], [900, 10]] {
            check_against_steps(random, text, DType::F32, shape);
        }
    }
}

#[test]
fn reductions_over_different_axes_mix() {
    let random = &mut Random::new(2);
    for text in OTHERS {
        // In a square, a value that meets the wrong axis still fits.
        for shape in [[1, 1], [7, 7], [33, 33], [3, 300], [300, 3]] {
            let dtype = random.pick(&FLOATS);
            check_against_steps(random, text, dtype, shape);
        }
    }
    for text in ["r = sum(x, 1); x - r", "r = max(x, -1); d = x - r; sum(d, -1)"] {
        check_against_steps(random, text, DType::F32, [40, 40]);
    }
}

#[test]
fn arrays_larger_than_the_cache_are_their_steps() {
    let random = &mut Random::new(3);
    let x = Data::new(DType::F32, ordinary(random, DType::F32, 1009).repeat(300));
    for shape in [[300, 1009], [3, 100_900]] {
        let args = [("x", x.view().reshape(&shape).unwrap().into())];
        for text in [SOFTMAX, VARIANCE] {
            let found = Expr::parse(text).unwrap().eval(&args, &Options::new().threads(2)).unwrap();
            assert!(found[0].as_bytes() == stepwise(text, &args).as_bytes(), "{text} of {shape:?}");
        }
    }
}

#[test]
fn compute_widens_every_step_and_rounds_the_result() {
    let random = &mut Random::new(4);
    let [x, w] = [5 * 70, 70].map(|len| Data::new(DType::Bf16, ordinary(random, DType::Bf16, len)));
    let args =
        [("x", x.view().reshape(&[5, 70]).unwrap().into()), ("w", w.arg()), ("t", 0.1.into())];
    for text in [SOFTMAX, RMS_NORM, VARIANCE] {
        let (steps, last) = text.rsplit_once("; ").unwrap();
        let written = format!("x = f32(x); w = f32(w); {steps}; bf16({last})");
        let found = eval_with(text, &args, &Options::new().compute(DType::F32));
        assert_eq!(bits(&found), bits(&eval_with(&written, &args, &Options::new())), "{text}");
    }
}

#[test]
fn each_result_of_a_tuple_has_its_own_shape() {
    let x = [3, 1, 4, 1, 5, 9];
    let args = [("x", View::from(&x).reshape(&[2, 3]).unwrap().into())];
    let text = "s = sum(x, 1); s, x + 1, max(x, 0), s, argmin(x), x - min(x, 1, keepdims=True), 7";
    let expected: [(&[usize], &[u64]); 7] = [
        (&[2], &[8, 15]),
        (&[2, 3], &[4, 2, 5, 2, 6, 10]),
        (&[3], &[3, 5, 9]),
        (&[2], &[8, 15]),
        (&[], &[1]),
        (&[2, 3], &[2, 0, 3, 0, 4, 8]),
        (&[], &[7]),
    ];
    for backend in usable_backends() {
        let results = Expr::parse(text).unwrap().eval(&args, &Options::new().backend(backend));
        let found = results.unwrap().into_iter().map(|it| (it.shape().to_vec(), bits(&it)));
        let expected = expected.map(|(shape, bits)| (shape.to_vec(), bits.to_vec()));
        assert_eq!(Vec::from_iter(found), expected, "{backend}");
    }
}

#[test]
fn outputs_are_written_after_everything_is_read() {
    let run = |text: &str, backend: Backend| {
        let types = [("x", DType::F64.into()), ("y", DType::F64.into())];
        let kernel = Expr::parse(text).unwrap().compile(&types, &Options::new().backend(backend));
        let (mut x, mut y) = ([1.0, 2.0, 5.0], [10.0, 20.0, 50.0]);
        let mut outputs = [(&mut x).into(), (&mut y).into()];
        kernel.unwrap().run(&[Arg::Output(0), Arg::Output(1)], &mut outputs).unwrap();
        [x, y]
    };
    for backend in usable_backends() {
        assert_eq!(run("sum(y), x + max(x)", backend), [[80.0; 3], [6.0, 7.0, 10.0]]);
        assert_eq!(run("y, x / sum(x)", backend), [[10.0, 20.0, 50.0], [0.125, 0.25, 0.625]]);
        assert_eq!(run("x + y, dot(x, y)", backend), [[11.0, 22.0, 55.0], [300.0; 3]]);
    }
}

#[test]
fn what_stages_store_does_not_pile_up() {
    let row = vec![1.0_f64; 600];
    let column = View::from(&row[..]).reshape(&[600, 1]).unwrap();
    let args = [("c", column.into()), ("r", (&row[..]).into())];
    let (whole, one_thread) = (8 * 600 * 600, Options::new().threads(1));
    let step = "p = p / sum(p, 0, keepdims=True); p = p / sum(p, 1, keepdims=True);";
    let cases = [
        ("p = exp(c - r); dot(p, r, -1) / sum(p, -1)".into(), whole / 2),
        (format!("p = exp(c - r); {} max(p)", step.repeat(5)), 4 * whole),
    ];
    // The interpreter would take minutes.
    for backend in usable_backends().filter(|it| *it != Backend::Reference && !is_device(*it)) {
        for (text, limit) in &cases {
            let run =
                || Expr::parse(text).unwrap().eval(&args, &one_thread.clone().backend(backend));
            run().unwrap();
            let peak = peak_bytes(|| drop(run()));
            assert!(peak < *limit, "{text} takes {peak} bytes");
        }
    }
}
