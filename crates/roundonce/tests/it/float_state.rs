//! The caller's MXCSR neither shows in a result nor is changed by a call.
//!
//! Rust assumes the default state, so one assembly block sets another, makes the call and restores
//! it, as a foreign caller would.

use crate::support::{Data, bits, usable_backends};
use roundonce::{DType, Expr, Options, View};

/// Flush-to-zero with denormals-are-zero; up; down; all of that toward zero; no exception masked.
pub const STATES: [u32; 5] = [0x9fc0, 0x5f80, 0x3f80, 0xffc0, 0x0000];

/// Runs `work` under `state`, and gives the state that it left.
pub fn under(state: u32, mut work: &mut dyn FnMut()) -> u32 {
    extern "sysv64" fn trampoline(work: &mut &mut dyn FnMut()) {
        work();
    }
    let mut words = [state, 0];
    // SAFETY: the block restores MXCSR, and declares what the call clobbers; the call preserves r12.
    unsafe {
        std::arch::asm!(
            "stmxcsr [r12 + 4]",
            "ldmxcsr [r12]",
            "call {trampoline}",
            "stmxcsr [r12]",
            "ldmxcsr [r12 + 4]",
            trampoline = sym trampoline,
            in("r12") words.as_mut_ptr(),
            in("rdi") &raw mut work,
            clobber_abi("sysv64"),
        );
    }
    words[0]
}

#[test]
fn results_do_not_depend_on_the_callers_state() {
    let cases: [(&str, u64); 9] = [
        ("a + a", 6),
        ("a*0.5", 2),
        ("f32(f64(a))", 3),
        ("a + t", 4),
        ("a*0 + 1e-45", 1),
        ("(a + 1)/3", (1.0f32 / 3.0).to_bits().into()),
        ("f64(a > 0)*0.1", 0.1f64.to_bits()),
        ("f64(a > 0)*0.3", 0.3f64.to_bits()),
        ("f64(a > 0)*(n/3 + 5e-324)", (1.0f64 / 3.0).to_bits()),
    ];
    let a = Data::new(DType::F32, [3; 150]);
    for (round, state) in STATES.into_iter().enumerate() {
        for backend in usable_backends() {
            // More threads than any other test uses, so that the workers start in this state too.
            let options = Options::new().backend(backend).threads(6 + round).grain(8);
            for (text, expected) in cases {
                // The unused statement makes each round miss the cache, and compile in its state.
                let text = format!("unused = a + {round}; {text}");
                let mut results = None;
                let left = under(state, &mut || {
                    let t = std::hint::black_box(f32::from_bits(1));
                    let args = [("a", a.arg()), ("t", t.into()), ("n", 1.into())];
                    results = Some(Expr::parse(&text).and_then(|expr| expr.eval(&args, &options)));
                });
                let result = &results.unwrap().unwrap()[0];
                assert_eq!(bits(result), [expected; 150], "{text} on {backend} under {state:x}");
                assert_eq!(left & !0x3f, state, "{text} on {backend}");
            }
        }
    }
}

/// Every kind of stage, on arrays that take several blocks. With no exception masked, any float that the host
/// computes in the caller's state ends the process.
#[test]
fn whole_programs_raise_no_flag_and_never_trap() {
    let texts = [
        "p = exp(x - max(x, -1, keepdims=True)); p / sum(p, -1, keepdims=True)",
        "(x*x)[1:] + roll(x, 1, 0)[:-1] / sum(x, 0), (x + 1).T[::2]",
        "x @ x.T, x @ x[0], f64(x[:9]) @ f64(x.T), conv(x[None, None], x[None, None, :2, :2])",
        "var(x, 0), std(x), norm(x, 1), nanmean(x), logsumexp(x, 1), prod(x, 1)",
        "cumsum(x, 1), cumsum(x), moving_mean(x, 5, 0), segment_sum(x[0], i32(x[1]), 9)",
        "quantile(x, 0.3), median(x, 1), argmax(x, 0)",
        "sin(x), log(x, rounding='rup'), tanh(f16(x)), erf(f64(x)), lgamma(x), x**x, lerp(x, 2, 0.1), 2**0.5*x",
        "exact(x*x - x/3), round(x, 1), float8_e4m3fn(x), abs(complex(x, 0.1)*x), x**-3, random_normal(1, i32(x))",
    ];
    let values = Vec::from_iter((0..300 * 301).map(|i| (i % 23) as f32 / 3.0));
    let args = [("x", View::from(&values).reshape(&[300, 301]).unwrap().into())];
    for (text, threads) in texts.into_iter().flat_map(|text| [(text, 1), (text, 3)]) {
        let run = || {
            let results =
                Expr::parse(text).unwrap().eval(&args, &Options::new().threads(threads)).unwrap();
            Vec::from_iter(results.iter().map(|result| result.as_bytes().to_vec()))
        };
        let mut found = Vec::new();
        assert_eq!(under(0, &mut || found = run()), 0, "{text}");
        assert!(found == run(), "{text}");
    }
}
