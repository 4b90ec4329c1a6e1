//! The caller's MXCSR neither shows in a result nor is changed by a call.
//!
//! Rust assumes the default state, so one assembly block sets another, makes the call and restores
//! it, as a foreign caller would.

use crate::support::{Data, bits, usable_backends};
use roundonce::internal::with_grain;
use roundonce::{Accumulator, DType, Expr, Options};

/// Flush-to-zero with denormals-are-zero; up; down; all of that toward zero; no exception masked.
const STATES: [u32; 5] = [0x9fc0, 0x5f80, 0x3f80, 0xffc0, 0x0000];

/// Runs `work` under `state`, and gives the state that it left.
fn under(state: u32, mut work: &mut dyn FnMut()) -> u32 {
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
            let options = with_grain(Options::new().backend(backend).threads(6 + round), 8);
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

#[test]
fn reductions_do_not_depend_on_the_callers_state() {
    let third = (1.0f32 / 3.0).to_bits().into();
    let cases: [(&str, u64); 9] = [
        ("sum(a)", 450),
        ("mean(a)", 3),
        ("max(a)", 3),
        ("all(a)", 1),
        ("argmax(a*b)", 2),
        ("dot(a, b)", 150),
        ("mean(b)", third),
        ("prod(where(b > 0, 1, f32(1)) + a) * min(a)", 3),
        ("sum(f64(a) * 2.0**-925 + b) - 50", 0),
    ];
    let a = Data::new(DType::F32, [3; 150]);
    let b = [0.0f32, 0.0, 1.0].repeat(50);
    for state in STATES {
        for (backend, threads) in usable_backends().flat_map(|it| [(it, 1), (it, 3)]) {
            let options = with_grain(Options::new().backend(backend).threads(threads), 8);
            for (text, expected) in cases {
                let (args, mut results) = ([("a", a.arg()), ("b", (&b).into())], None);
                let left = under(state, &mut || {
                    results = Some(Expr::parse(text).and_then(|expr| expr.eval(&args, &options)));
                });
                let result = &results.unwrap().unwrap()[0];
                assert_eq!(bits(result), [expected], "{text} on {backend} under {state:x}");
                assert_eq!(left & !0x3f, state, "{text} on {backend}");
            }
        }
        let mut found = [0; 3];
        under(state, &mut || {
            let (mut tiny, mut ones) = (Accumulator::new(), Accumulator::new());
            tiny.add_array(a.view()).unwrap();
            ones.add_array(&b).unwrap();
            let mut least = Accumulator::new();
            least.add_product(f64::from_bits(3), 0.5);
            least.add(f64::from_bits(1));
            let [sum, mean] = [tiny.sum::<f32>(), ones.mean()].map(|x| x.to_bits().into());
            found = [sum, mean, least.sum::<f64>().to_bits()];
        });
        assert_eq!(found, [450, third, 2], "under {state:x}");
    }
}
