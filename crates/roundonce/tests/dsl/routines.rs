//! Calling compiled code, and calls back to the host.

use crate::counting::ALLOCATIONS;
use crate::support::*;
use roundonce::dsl::*;
use roundonce::{Backend, Bf16, ErrorKind, Fusion, Options, Target};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

fn lookup() -> Program<'static, (Uniform<u32>, Buffer<u32>, InOut<u32>)> {
    Program::new(["offset", "table", "x"], |_, args: (UInt, Slice<u32>, Var<u32>)| {
        let (offset, table, x) = args;
        x.update(|x| table.get(x) + offset);
    })
}

#[test]
fn a_short_launch_allocates_nothing() {
    let routine = lookup().compile(&Options::new()).unwrap();
    let mut x = [1; 100];
    let before = ALLOCATIONS.get();
    routine.launch(100, (3, &[10, 20], &mut x)).unwrap();
    let allocations = ALLOCATIONS.get() - before;
    assert_eq!(x, [23; 100]);
    assert!(allocations == 0 || routine.backend() == Backend::Reference, "{allocations}");
}

#[test]
fn threads_share_a_routine_but_not_its_errors() {
    for routine in routines(&lookup()) {
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let (shared, owned) = (&routine, routine.clone());
                scope.spawn(move || {
                    for routine in [shared, &owned].repeat(10) {
                        let mut x = [thread; 50];
                        let outcome = routine.launch(50, (thread, &[10, 20], &mut x));
                        assert_eq!(outcome.is_ok(), thread < 2);
                        assert_eq!(x, [[10, 21, 2, 3][thread as usize]; 50]);
                    }
                });
            }
        });
    }
}

#[test]
fn the_body_sees_each_targets_capabilities() {
    let seen = Cell::new([false; 3]);
    let program = Program::<(Out<u8>,)>::new(["y"], |k, _| {
        seen.set([k.fma_is_fast(), k.mul_add_fuses(), k.is_gpu()]);
    });
    program.compile(&Options::new().backend(Backend::Reference).fusion(Fusion::Always)).unwrap();
    assert_eq!(seen.get(), [roundonce_core::fma_is_fast(), true, false]);
    program.compile_for("f", Target::Sm(80), &Options::new().fusion(Fusion::Never)).unwrap();
    assert_eq!(seen.get(), [true, false, true]);
}

#[test]
fn only_invocations_that_get_there_call_the_host() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let program =
        Program::<(In<[f32; 2]>, Out<f64>)>::new(["x", "y"], |k, (x, y)| {
            k.if_((k.index() % 3).eq(0), || k.return_());
            let args = (x, x.x().cast::<Bf16>(), [x.y().gt(0.0)], -k.index().cast::<i8>());
            y.set(k.host(args, |([x, _], narrow, [positive], index)| {
                if positive { f64::from(x) - narrow.to_f64() } else { index.into() }
            }));
            let calls = Arc::clone(&calls);
            k.inspect(k.index(), move |index| calls.lock().unwrap().push(index));
        });
    let x = floats::<2>();
    let expected = |(index, &[x, y]): (usize, &[f32; 2])| match index % 3 {
        0 => 0.0,
        _ if y > 0.0 => f64::from(x) - Bf16::from_f32(x).to_f64(),
        _ => -(index as f64),
    };
    for routine in cpu_routines(&program) {
        let mut y = vec![1.0; x.len()];
        routine.launch(x.len(), (&x, &mut y)).unwrap();
        assert_eq!(y, x.iter().enumerate().map(expected).collect::<Vec<_>>());
        let mut calls = std::mem::take(&mut *calls.lock().unwrap());
        calls.sort();
        assert!(calls.into_iter().eq((0..101).filter(|index| index % 3 != 0)));
    }
    assert_eq!(Arc::strong_count(&calls), 1, "dropping a routine drops its host functions");
    let error = program.compile_for("f", Target::Sm(80), &Options::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().contains(file!()), "{error}");
}

#[test]
fn a_panic_in_the_host_ends_loops_and_resumes_in_the_caller() {
    let program = Program::<(Uniform<u32>, Out<u32>)>::new(["bad", "y"], |k, (bad, y)| {
        let ready = |(index, bad): (u32, u32)| index != bad || resume_unwind(Box::new(index));
        k.while_(|| !k.host((k.index(), bad), ready), || {});
        y.set(1);
    });
    for routine in cpu_routines(&program) {
        let mut y = [0; 70];
        let panic =
            catch_unwind(AssertUnwindSafe(|| routine.launch(70, (41, &mut y)))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&41_u32));
        routine.launch(70, (70, &mut y)).unwrap();
        assert_eq!(y, [1; 70]);
    }
}

#[test]
fn print_writes_a_line_for_each_invocation() {
    const CHILD: &str = "ROUNDONCE_TEST_PRINTS";
    if std::env::var_os(CHILD).is_some() {
        let program =
            Program::<(In<[f32; 2]>,)>::new(["v"], |k, (v,)| k.print("v {}", (v, v.x().gt(1.0))));
        let routine = program.compile(&Options::new()).unwrap();
        return routine.launch(2, (&[[0.5, 1.0], [2.0, -3.0]],)).unwrap();
    }
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["routines::print_writes", "--nocapture"])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8(child.stderr).unwrap();
    assert_eq!(printed, "[0] v {} = ([0.5, 1.0], false)\n[1] v {} = ([2.0, -3.0], true)\n");
}

#[test]
fn a_kernel_may_call_hundreds_of_host_functions() {
    let program = Program::<(InOut<u32>,)>::new(["x"], |k, (x,)| {
        (1..=300).for_each(|step| x.set(k.host(x.get(), move |x| x + step)));
    });
    for routine in cpu_routines(&program) {
        let mut x = [0, 7];
        routine.launch(2, (&mut x,)).unwrap();
        assert_eq!(x, [45_150, 45_157]);
    }
}
