//! Times the math functions in the cache, beside SLEEF and the correctly rounded scalar libraries.
//!
//! The arguments are `f32` or `f64`, a folder of vector files or an empty one, and any functions to
//! narrow it to. It prints a line of tab-separated ns an element for each: the JIT, SLEEF, our
//! scalar function, `core-math` and `pxfm`, with NaN where a library lacks it. In f64 there follow
//! the share of cold inputs, and the times of the JIT and of `core-math` on two arrays of hard cases.

mod contenders;
mod hard;

use contenders::{Real, Run, jit, scalar, sleef};
use roundonce_core::math::function::Function;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

/// Enough inputs to hold a fair share of hard cases, in the second-level cache.
const BYTES: usize = 1 << 17;
const ROUNDS: usize = 60;

/// The least ns an element of each contender, in turns.
fn measure<T: Real, const N: usize>(
    name: &str,
    inputs: &[[f64; 2]],
    rounds: usize,
    mut contenders: [&mut Option<Run<T>>; N],
) -> [f64; N] {
    let [x, y] = [0, 1].map(|i| inputs.iter().map(|args| T::nearest(args[i])).collect::<Vec<_>>());
    let (mut ours, mut out) = (Vec::new(), vec![T::nearest(0.0); inputs.len()]);
    let mut least = [f64::NAN; N];
    for _ in 0..if inputs.is_empty() { 0 } else { rounds } {
        for (position, run) in contenders.iter_mut().enumerate() {
            let Some(run) = run else { continue };
            let start = Instant::now();
            run(black_box(&x), black_box(&y), black_box(&mut out));
            least[position] =
                least[position].min(start.elapsed().as_secs_f64() * 1e9 / inputs.len() as f64);
            if position == 0 {
                ours.clone_from(&out);
            }
            let near = |(a, b): (&T, &T)| a.bits().abs_diff(b.bits()) <= 4;
            assert!(
                ours.iter().zip(&out).all(near),
                "contender {position} computes another {name}"
            );
        }
    }
    least
}

struct Bench {
    sleef: libloading::Library,
    vectors: Option<PathBuf>,
}

impl Bench {
    fn row<T: Real>(
        &self,
        name: &str,
        (low, high): (f64, f64),
        scalars: [Option<Run<'static, T>>; 3],
    ) {
        let function = Function::from_name(name).expect("a math function");
        let mut random = fastrand::Rng::with_seed(1);
        let mut ordinary = std::iter::repeat_with(|| {
            [low + (high - low) * random.f64(), 6.0 * random.f64() - 3.0]
        });
        let inputs: Vec<_> = ordinary.by_ref().take(BYTES / size_of::<T>()).collect();
        let (jit, sleef) = (&mut jit(name, function.arity()), &mut sleef(&self.sleef, name));
        let [ours, core, pxfm] = &mut { scalars };
        let mut cells = measure(name, &inputs, ROUNDS, [jit, sleef, ours, core, pxfm]).to_vec();
        if T::TYPE == roundonce::DType::F64 {
            let (share, cold) = hard::cold(function, ordinary);
            let hardest = self.vectors.as_ref().map(|folder| hard::hardest(function, folder));
            cells.push(share);
            for inputs in [cold, hardest.unwrap_or_default()] {
                cells.extend(measure(name, &inputs, ROUNDS / 10, [jit, core]));
            }
        }
        println!("{name}{}", cells.iter().map(|cell| format!("\t{cell}")).collect::<String>());
    }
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

/// A row has the function, its arity, the span of its first argument, and the names in f32 and f64
/// of `core-math` and `pxfm`.
macro_rules! rows {
    ($($name:ident $arity:tt $span:expr $(, $core32:ident $core64:ident $pxfm32:ident $pxfm64:ident)?;)*) => {
        fn main() {
            let args: Vec<String> = std::env::args().skip(1).collect();
            let [format, vectors, only @ ..] = &args[..] else { panic!("a format and a folder come first") };
            // SAFETY: loading SLEEF runs nothing harmful.
            let sleef = unsafe { libloading::Library::new("libsleef.so.3") }.expect("SLEEF is installed");
            let bench = Bench { sleef, vectors: (!vectors.is_empty()).then(|| vectors.into()) };
            for name in only {
                assert!(Function::from_name(name).is_some(), "no math function is named {name}");
            }
            $(if only.is_empty() || only.iter().any(|name| name == stringify!($name)) {
                match format.as_str() {
                    "f32" => bench.row::<f32>(stringify!($name), $span, [
                        scalar!($arity, roundonce_math::Elementary::$name),
                        scalar!($arity $(, core_math::$core32)?),
                        scalar!($arity $(, pxfm::$pxfm32)?),
                    ]),
                    "f64" => bench.row::<f64>(stringify!($name), $span, [
                        scalar!($arity, roundonce_math::Elementary::$name),
                        scalar!($arity $(, core_math::$core64)?),
                        scalar!($arity $(, pxfm::$pxfm64)?),
                    ]),
                    _ => panic!("the format is f32 or f64"),
                }
            })*
        }
    };
}

const USUAL: (f64, f64) = (-3.0, 3.0);
const UNIT: (f64, f64) = (-0.999, 0.999);
const POSITIVE: (f64, f64) = (0.01, 100.0);

rows! {
    sin 1 USUAL, sinf sin f_sinf f_sin;
    cos 1 USUAL, cosf cos f_cosf f_cos;
    tan 1 USUAL, tanf tan f_tanf f_tan;
    asin 1 UNIT, asinf asin f_asinf f_asin;
    acos 1 UNIT, acosf acos f_acosf f_acos;
    atan 1 USUAL, atanf atan f_atanf f_atan;
    atan2 2 USUAL, atan2f atan2 f_atan2f f_atan2;
    sinh 1 USUAL, sinhf sinh f_sinhf f_sinh;
    cosh 1 USUAL, coshf cosh f_coshf f_cosh;
    tanh 1 USUAL, tanhf tanh f_tanhf f_tanh;
    asinh 1 USUAL, asinhf asinh f_asinhf f_asinh;
    acosh 1 (1.0, 100.0), acoshf acosh f_acoshf f_acosh;
    atanh 1 UNIT, atanhf atanh f_atanhf f_atanh;
    exp 1 USUAL, expf exp f_expf f_exp;
    exp2 1 USUAL, exp2f exp2 f_exp2f f_exp2;
    exp10 1 USUAL, exp10f exp10 f_exp10f f_exp10;
    expm1 1 USUAL, expm1f expm1 f_expm1f f_expm1;
    log 1 POSITIVE, logf log f_logf f_log;
    log2 1 POSITIVE, log2f log2 f_log2f f_log2;
    log10 1 POSITIVE, log10f log10 f_log10f f_log10;
    log1p 1 POSITIVE, log1pf log1p f_log1pf f_log1p;
    pow 2 POSITIVE, powf pow f_powf f_pow;
    cbrt 1 USUAL, cbrtf cbrt f_cbrtf f_cbrt;
    hypot 2 USUAL, hypotf hypot f_hypotf f_hypot;
    rsqrt 1 POSITIVE, rsqrtf rsqrt f_rsqrtf f_rsqrt;
    erf 1 USUAL, erff erf f_erff f_erf;
    erfc 1 USUAL, erfcf erfc f_erfcf f_erfc;
    tgamma 1 (0.01, 30.0), tgammaf tgamma f_tgammaf f_tgamma;
    lgamma 1 (3.0, 100.0), lgammaf lgamma f_lgammaf f_lgamma;
    sigmoid 1 USUAL;
    silu 1 USUAL;
    gelu 1 USUAL;
    softplus 1 USUAL;
}
