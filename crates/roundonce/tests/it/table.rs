//! A table of a 16-bit expression gives what the expression gives.

use crate::support::{Data, bits};
use roundonce::internal::has_table;
use roundonce::{Arg, ArgType, Backend, DType, Expr, Kernel, Options};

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
                assert_eq!(has_table(&kernel), made, "{text}");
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
    assert!(!has_table(&kernel));
}
