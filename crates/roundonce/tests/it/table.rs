//! A table of a 16-bit expression gives what the expression gives.

use crate::support::{Data, bits};
use roundonce::{Arg, ArgType, Backend, DType, Expr, Kernel, Options, View};

const PERIOD: u64 = 1031;

/// Patterns of every kind, NaNs included, that repeat.
fn patterns(dtype: DType, count: u64) -> Data {
    Data::new(dtype, (0..count).map(|i| i % PERIOD * 40_503 % 65_536))
}

fn compile(text: &str, dtype: DType, backend: Backend) -> Kernel {
    let args = [("x", dtype.into()), ("t", ArgType::Float)];
    Expr::parse(text).unwrap().compile(&args, &Options::new().backend(backend)).unwrap()
}

fn run(kernel: &Kernel, data: &Data, t: f64) -> Vec<u64> {
    bits(&kernel.eval(&[data.arg(), Arg::from(t)]).unwrap()[0])
}

#[test]
fn long_arrays_use_a_table_that_follows_the_scalars() {
    if Backend::Avx2.usable().is_err() {
        return eprintln!("skipped: the interpreter makes no tables");
    }
    let cases = [
        ("-tanh(x*t)", DType::Bf16),
        ("exp(f32(x)) - t", DType::F16),
        ("sin(x) < t", DType::I16),
        ("f64(erf(x))*t", DType::Bf16),
    ];
    for (text, dtype) in cases {
        let [kernel, reference] =
            [Backend::Avx2, Backend::Reference].map(|backend| compile(text, dtype, backend));
        let (short, long) = (patterns(dtype, PERIOD), patterns(dtype, 150_001));
        for t in [0.5, -0.25] {
            let expected = run(&reference, &short, t);
            for made in [false, true, true] {
                let results = run(&kernel, &long, t);
                assert_eq!(kernel.has_table(), made, "{text}");
                assert!(
                    results.iter().eq(expected.iter().cycle().take(150_001)),
                    "{text}, t = {t}"
                );
            }
        }
    }
}

#[test]
fn cheap_expressions_make_none() {
    let kernel = compile("x*t", DType::Bf16, Backend::Auto);
    run(&kernel, &patterns(DType::Bf16, 300_000), 2.0);
    assert!(!kernel.has_table());
}

#[test]
fn parts_that_depend_on_one_array_each_are_looked_up() {
    if Backend::Avx2.usable().is_err() {
        return eprintln!("skipped: the interpreter makes no tables");
    }
    let cases = [
        ("x/(1 + exp(-x))*y", DType::Bf16, Some(DType::F32)),
        ("copysign(t, -log(x)) + cos(y*t), -sin(y)", DType::F16, None),
        ("f64(exp(x))*y", DType::I16, None),
    ];
    for (text, dtype, compute) in cases {
        let args = [("x", dtype.into()), ("y", dtype.into()), ("t", ArgType::Float)];
        let [kernel, reference] = [Backend::Avx2, Backend::Reference].map(|backend| {
            // A short call would otherwise skip the tables.
            let options = Options::new().backend(backend).compute(compute).threads(1).grain(64);
            Expr::parse(text).unwrap().compile(&args, &options).unwrap()
        });
        let x = patterns(dtype, PERIOD);
        let y = Data::new(dtype, (0..PERIOD).map(|i| i * 25_013 % 65_536));
        let run = |kernel: &Kernel, t: f64| {
            Vec::from_iter(kernel.eval(&[x.arg(), y.arg(), t.into()]).unwrap().iter().map(bits))
        };
        let many = vec![0_u8; 2 << 20];
        let many = View::from_bytes(&many, dtype, &[1 << 20]).unwrap();
        for call in 1..=8 {
            kernel.eval(&[many.clone().into(), many.clone().into(), 1.0.into()]).unwrap();
            assert_eq!(kernel.has_table(), call == 8, "{text}");
        }
        for t in [0.5, -0.25] {
            assert_eq!(run(&kernel, t), run(&reference, t), "{text}, t = {t}");
        }
    }
}
