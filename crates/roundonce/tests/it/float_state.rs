//! The caller's MXCSR neither shows in a result nor is changed by a call.
//!
//! Rust assumes the default state, so one assembly block sets another, makes the call and restores
//! it, as a foreign caller would.

use crate::support::{Data, bits, usable_backends};
use roundonce::{DType, Expr, Options};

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
