//! The suite catches back ends with known faults.

use crate::rewrite::{rewrite, with_odd_nans};
use roundonce_check::{Part, Report, Suite, reference};
use roundonce_ir::{DType, Executable, Fault, Interpreter, Module, Op, Role, Rounding};

fn run_changed(part: Part, change: impl Fn(&Module) -> Module + Sync) -> Report {
    Suite::new(&|module, fused| reference(&change(module), fused)).without("math.").run(part)
}

#[test]
fn double_rounding_is_caught_by_many_cases() {
    use DType::*;
    let nearest = |ty| Op::Cast(ty, Rounding::NearestEven);
    let faults = [
        (Op::FMA, Bf16, F64),
        (Op::FMA, F16, F32),
        (Op::FMA, F32, F64),
        (nearest(Bf16), F64, F32),
        (nearest(F16), F64, F32),
        (nearest(Bf16), I32, F32),
        (nearest(F32), U64, F64),
    ];
    let report = run_changed(Part::Operations, |module| {
        rewrite(module, &|emitter, op, args| {
            let ty = emitter.ty(args[0]);
            let &(.., via) = faults.iter().find(|fault| (fault.0, fault.1) == (op, ty))?;
            let wide: Vec<_> = args.iter().map(|&arg| emitter.op(nearest(via), &[arg])).collect();
            let result = if op == Op::FMA { emitter.op(op, &wide) } else { wide[0] };
            Some(emitter.op(nearest(op.result_type(ty)?), &[result]))
        })
    });
    assert_eq!(report.failures.len(), faults.len(), "{report}");
    assert!(report.wrong > 20 * faults.len() as u64, "only {} were wrong", report.wrong);
}

#[test]
fn a_hardware_nan_is_caught_and_the_program_is_cut_down() {
    assert!(!run_changed(Part::Files, with_odd_nans).passed());
    let report = run_changed(Part::Programs, with_odd_nans);
    assert!(report.failures.len() > 40, "only {} programs failed", report.failures.len());
    let first = &report.failures[0];
    let seed = first.test.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
    let smaller: Module = first.module.parse().unwrap();
    assert!(smaller.to_string().len() < roundonce_check::random_program(seed).to_string().len());
}

#[test]
fn an_ignored_policy_is_caught() {
    let report = Suite::new(&|module, _| reference(module, true)).run(Part::Files);
    assert!(!report.passed());
    assert!(report.failures.iter().all(|failure| failure.test.starts_with("mul_add.ir")));
}

#[test]
fn a_panic_is_a_failure() {
    let report = Suite::new(&|_, _| std::panic::resume_unwind(Box::new("no"))).run(Part::Files);
    assert_eq!(report.failures.len() as u64, report.kernels);
    assert_eq!(report.failures[0].problem, "does not compile: panic: no");
}

/// Runs correctly, and then flips a bit near the first parameter with a role.
struct Stray {
    module: Module,
    role: Role,
    offset: isize,
}

impl Executable for Stray {
    unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool) -> Result<(), Fault> {
        let index = self.module.params.iter().position(|param| param.role == self.role).unwrap();
        // SAFETY: the caller's promises carry over. The suite's buffers are all writable, and
        // have a margin before them.
        unsafe {
            Interpreter::new(self.module.clone(), true).run(args, count, streaming)?;
            if count == 77 {
                *args[index].offset(self.offset) ^= 1;
            }
        }
        Ok(())
    }
}

#[test]
fn stray_writes_are_caught() {
    for (role, offset, problem) in
        [(Role::Output, -1, "writes outside"), (Role::Input, 0, "changes")]
    {
        let backend = |module: &Module, _| -> Result<Box<dyn Executable>, String> {
            Ok(Box::new(Stray { module: module.clone(), role, offset }))
        };
        let report = Suite::new(&backend).run(Part::Layouts);
        assert_eq!(report.failures.len() as u64, report.kernels);
        assert!(
            report.failures.iter().all(|failure| failure.problem.contains(problem)),
            "{report}"
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_changed_float_state_is_caught() {
    struct Resetting(Interpreter);
    impl Executable for Resetting {
        unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool) -> Result<(), Fault> {
            // SAFETY: this is the state that Rust assumes, and the caller's promises carry over.
            unsafe {
                std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80u32);
                self.0.run(args, count, streaming)
            }
        }
    }
    let backend = |module: &Module, fused| -> Result<Box<dyn Executable>, String> {
        Ok(Box::new(Resetting(Interpreter::new(module.clone(), fused))))
    };
    let report = Suite::new(&backend).run(Part::Layouts);
    assert_eq!(report.failures.len() as u64, report.kernels);
    assert!(report.failures[0].problem.contains("leaves the float state at 0x1f80"), "{report}");
}
