//! Times each f32 function in the cache, beside SLEEF and the correctly rounded scalar libraries.
//!
//! It prints a line of tab-separated ns an element for each: the JIT, SLEEF, our scalar function,
//! `core-math` and `pxfm`, with NaN where a library lacks it. Arguments narrow it to those functions.

use roundonce::{Arg, DType, Expr, Options, ViewMut};
use std::arch::x86_64::__m256;
use std::hint::black_box;
use std::time::Instant;

/// Enough inputs to hold a fair share of hard cases, in the second-level cache.
const COUNT: usize = 1 << 15;
const ROUNDS: usize = 60;

type Run<'a> = Box<dyn FnMut(&[f32], &[f32], &mut [f32]) + 'a>;

fn scalar(function: impl Fn(f32, f32) -> f32 + 'static) -> Option<Run<'static>> {
    Some(Box::new(move |x, y, out| {
        out.iter_mut().zip(x.iter().zip(y)).for_each(|(out, (&x, &y))| *out = function(x, y));
    }))
}

fn jit(name: &str, arity: usize) -> Option<Run<'static>> {
    let text = format!("{name}({})", ["x", "y"][..arity].join(", "));
    let types = [("x", DType::F32.into()), ("y", DType::F32.into())];
    let kernel = Expr::parse(&text)
        .and_then(|expr| expr.compile(&types[..arity], &Options::new().threads(1)))
        .unwrap();
    Some(Box::new(move |x, y, out| {
        kernel.run(&[Arg::from(x), Arg::from(y)][..arity], &mut [ViewMut::from(out)]).unwrap();
    }))
}

/// The 1-ulp function, or where there is none, the nearest in accuracy.
fn sleef<'a>(library: &'a libloading::Library, name: &str) -> Option<Run<'a>> {
    #[expect(improper_ctypes_definitions, reason = "both sides are built with AVX")]
    type Function = unsafe extern "C" fn(__m256, __m256) -> __m256;
    // SAFETY: the symbols take one or two vectors in registers, and ignore a spare one.
    let find = |ulps| unsafe {
        library.get::<Function>(format!("Sleef_{name}f8_u{ulps}avx2").as_bytes()).ok()
    };
    let function = ["10", "15", "05"].into_iter().find_map(find)?;
    Some(Box::new(move |x, y, out| {
        let inputs = x.as_chunks::<8>().0.iter().zip(y.as_chunks::<8>().0);
        for (out, (&x, &y)) in out.as_chunks_mut::<8>().0.iter_mut().zip(inputs) {
            // SAFETY: a vector is eight floats, and the benchmark needs AVX2.
            unsafe {
                let [x, y] = std::mem::transmute::<[[f32; 8]; 2], [__m256; 2]>([x, y]);
                *out = std::mem::transmute::<__m256, [f32; 8]>(function(x, y));
            }
        }
    }))
}

fn measure(name: &str, (low, high): (f32, f32), mut contenders: [Option<Run>; 5]) {
    let mut random = fastrand::Rng::with_seed(1);
    let x: Vec<f32> = (0..COUNT).map(|_| low + (high - low) * random.f64() as f32).collect();
    let y: Vec<f32> = (0..COUNT).map(|_| (6.0 * random.f64() - 3.0) as f32).collect();
    let (mut ours, mut out) = (Vec::new(), vec![0.0; COUNT]);
    let mut least = [f64::NAN; 5];
    for _ in 0..ROUNDS {
        for (position, run) in contenders.iter_mut().enumerate() {
            let Some(run) = run else { continue };
            let start = Instant::now();
            run(black_box(&x), black_box(&y), black_box(&mut out));
            least[position] =
                least[position].min(start.elapsed().as_secs_f64() * 1e9 / COUNT as f64);
            if position == 0 {
                ours.clone_from(&out);
            }
            let near = |(a, b): (&f32, &f32)| a.to_bits().abs_diff(b.to_bits()) <= 4;
            assert!(
                ours.iter().zip(&out).all(near),
                "contender {position} computes another {name}"
            );
        }
    }
    println!("{name}\t{}", least.map(|time| format!("{time:.3}")).join("\t"));
}

macro_rules! scalar {
    (1, $function:path) => {
        scalar(|x, _| $function(x))
    };
    (2, $function:path) => {
        scalar(|x, y| $function(x, y))
    };
    ($arity:tt) => {
        None
    };
}

macro_rules! rows {
    ($($name:literal $arity:tt $span:expr, $ours:ident $(, $core:ident, $pxfm:ident)?;)*) => {
        fn main() {
            // SAFETY: loading SLEEF runs nothing harmful.
            let library = unsafe { libloading::Library::new("libsleef.so.3") }.expect("SLEEF is installed");
            let only: Vec<String> = std::env::args().skip(1).collect();
            $(if only.is_empty() || only.iter().any(|name| name == $name) {
                measure($name, $span, [
                    jit($name, $arity),
                    sleef(&library, $name),
                    scalar!($arity, roundonce_math::$ours),
                    scalar!($arity $(, core_math::$core)?),
                    scalar!($arity $(, pxfm::$pxfm)?),
                ]);
            })*
        }
    };
}

const USUAL: (f32, f32) = (-3.0, 3.0);
const UNIT: (f32, f32) = (-0.999, 0.999);
const POSITIVE: (f32, f32) = (0.01, 100.0);

rows! {
    "sin" 1 USUAL, sinf, sinf, f_sinf;
    "cos" 1 USUAL, cosf, cosf, f_cosf;
    "tan" 1 USUAL, tanf, tanf, f_tanf;
    "asin" 1 UNIT, asinf, asinf, f_asinf;
    "acos" 1 UNIT, acosf, acosf, f_acosf;
    "atan" 1 USUAL, atanf, atanf, f_atanf;
    "atan2" 2 USUAL, atan2f, atan2f, f_atan2f;
    "sinh" 1 USUAL, sinhf, sinhf, f_sinhf;
    "cosh" 1 USUAL, coshf, coshf, f_coshf;
    "tanh" 1 USUAL, tanhf, tanhf, f_tanhf;
    "asinh" 1 USUAL, asinhf, asinhf, f_asinhf;
    "acosh" 1 (1.0, 100.0), acoshf, acoshf, f_acoshf;
    "atanh" 1 UNIT, atanhf, atanhf, f_atanhf;
    "exp" 1 USUAL, expf, expf, f_expf;
    "exp2" 1 USUAL, exp2f, exp2f, f_exp2f;
    "exp10" 1 USUAL, exp10f, exp10f, f_exp10f;
    "expm1" 1 USUAL, expm1f, expm1f, f_expm1f;
    "log" 1 POSITIVE, logf, logf, f_logf;
    "log2" 1 POSITIVE, log2f, log2f, f_log2f;
    "log10" 1 POSITIVE, log10f, log10f, f_log10f;
    "log1p" 1 POSITIVE, log1pf, log1pf, f_log1pf;
    "pow" 2 POSITIVE, powf, powf, f_powf;
    "cbrt" 1 USUAL, cbrtf, cbrtf, f_cbrtf;
    "hypot" 2 USUAL, hypotf, hypotf, f_hypotf;
    "rsqrt" 1 POSITIVE, rsqrtf, rsqrtf, f_rsqrtf;
    "erf" 1 USUAL, erff, erff, f_erff;
    "erfc" 1 USUAL, erfcf, erfcf, f_erfcf;
    "sigmoid" 1 USUAL, sigmoidf;
    "silu" 1 USUAL, siluf;
    "gelu" 1 USUAL, geluf;
    "softplus" 1 USUAL, softplusf;
}
