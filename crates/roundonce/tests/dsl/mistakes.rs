//! What Rust's types let through gets one clear error.

use roundonce::dsl::*;
use roundonce::{DType, Error, ErrorKind, Options};
use std::cell::Cell;

fn compile(
    body: impl for<'k> Fn(Builder<'k>, Var<'k, u32>),
) -> Result<Routine<(InOut<u32>,)>, Error> {
    Program::<(InOut<u32>,)>::new(["x"], |k, (x,)| body(k, x)).compile(&Options::new())
}

#[track_caller]
fn refused(kind: ErrorKind, text: &str, body: impl for<'k> Fn(Builder<'k>, Var<'k, u32>)) {
    let error = compile(body).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(text), "{error}");
}

#[test]
fn nothing_outlives_its_block() {
    let place = format!("a value from the block at {}:{}:", file!(), line!() + 3);
    refused(ErrorKind::Value, &place, |k, x| {
        let sum = Cell::new(x.get());
        k.for_range(0, 4, |i| sum.set(sum.get() + i));
        x.set(sum.get());
    });
    refused(ErrorKind::Value, "a value from", |k, x| {
        let other_arm = Cell::new(x.get());
        k.if_else(x.get().eq(0), || other_arm.set(x.get() + 1), || x.set(other_arm.get()));
    });
    refused(ErrorKind::Value, "a value from", |k, x| {
        let parameter = Cell::new(x.get());
        _ = k.function(|n: UInt, _| parameter.set(n));
        k.if_(parameter.get().eq(0), || {});
    });
    refused(ErrorKind::Value, "a variable from", |k, x| {
        let inner = Cell::new(x);
        k.if_(x.get().eq(0), || inner.set(k.var(1)));
        inner.get().set(2);
    });
    refused(ErrorKind::Value, "an array from", |k, x| {
        let array = Cell::new(None);
        k.if_(x.get().eq(0), || array.set(Some(k.array::<u32>("inner", 2))));
        array.get().unwrap().set(0, 1);
    });
    refused(ErrorKind::Value, "a function from", |k, x| {
        let function = Cell::new(None);
        k.for_range(0, 2, |i| function.set(Some(k.function(|(), _| i + 1))));
        x.set(function.get().unwrap().call(()));
    });
}

#[test]
fn a_jump_needs_somewhere_to_land() {
    refused(ErrorKind::Value, "not in the body of a loop", |k, _| k.break_());
    refused(ErrorKind::Value, "the `continue_` at", |k, _| {
        k.loop_(|| k.function(|(), _| k.continue_()).call(()));
    });
    refused(ErrorKind::Value, "the `break_` at", |k, x| {
        let condition = || {
            k.break_();
            x.get().eq(0)
        };
        k.loop_(|| k.while_(condition, || {}));
    });
    refused(ErrorKind::Value, "in another function", |k, _| {
        k.function(|(), _| k.return_()).call(())
    });
    refused(ErrorKind::Value, "in another function", |k, _| {
        let kept = Cell::new(None);
        k.function(|(), exit| kept.set(Some(exit))).call(());
        kept.get().unwrap().return_(());
    });
}

#[test]
fn a_lane_must_exist() {
    let message = "a vector of 3 lanes has no lane 3";
    refused(ErrorKind::Range, message, |k, x| x.set(k.size().extract(3)));
    refused(ErrorKind::Range, message, |k, x| x.set(k.size().insert(3, 0).x()));
    refused(ErrorKind::Range, message, |k, x| x.set(k.size().swizzle([0, 3]).x()));
}

#[test]
fn nesting_works_up_to_its_limit() {
    fn nest<'k>(k: Builder<'k>, x: Var<'k, u32>, depth: usize) {
        if depth > 0 {
            k.for_range(0, x.get().min(1), |_| {
                x.update(|x| x + 1);
                nest(k, x, depth - 1);
            });
        }
    }
    let mut x = [0, 1];
    compile(|k, x| nest(k, x, 48)).unwrap().launch(2, (&mut x,)).unwrap();
    assert_eq!(x, [0, 49]);
    refused(ErrorKind::Limit, "more than 48 deep", |k, x| nest(k, x, 49));
    refused(ErrorKind::Limit, "more than 48 deep", |k, x| {
        let first = k.function(|(), _| x.set(1));
        (0..100_000).fold(first, |inner, _| k.function(|(), _| inner.call(()))).call(());
    });
}

#[test]
fn sizes_past_the_limits_are_refused() {
    refused(ErrorKind::Limit, "with its functions inlined", |k, x| {
        let first = k.function(|(), _| x.update(|x| x + 1));
        (0..40)
            .fold(first, |half, _| k.function(|(), _| (0..2).for_each(|_| half.call(()))))
            .call(());
    });
    refused(ErrorKind::Limit, "with `second`", |k, _| {
        k.array::<[f32; 4]>("first", 8192);
        k.array::<u8>("second", 1);
    });
    refused(ErrorKind::Limit, "with `huge`", |k, _| _ = k.array::<[f32; 4]>("huge", usize::MAX));
    refused(ErrorKind::Limit, "4096 arrays", |k, _| {
        (0..4097).for_each(|_| _ = k.array::<u8>("a", 1))
    });
}

#[test]
fn a_caught_panic_does_not_leave_half_a_block() {
    refused(ErrorKind::Value, "unfinished", |k, x| {
        let record = || k.if_(x.get().eq(0), || std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(record)).is_err());
    });
}

#[test]
fn names_and_options_are_checked() {
    let twice = Program::<(In<u8>, Out<u8>)>::new(["x", "x"], |_, _| {});
    assert_eq!(
        twice.compile(&Options::new()).unwrap_err().to_string(),
        "two parameters are named `x`"
    );
    let empty = Program::<(Out<u8>,)>::new(["x"], |_, _| {});
    assert_eq!(
        empty.compile(&Options::new().compute(DType::F32)).unwrap_err().kind(),
        ErrorKind::Value
    );
}
