//! A short call of compiled code costs no allocation.

use crate::counting::ALLOCATIONS;
use roundonce::{ArgType, Backend, DType, Expr, Options};

#[test]
fn a_short_call_allocates_nothing() {
    let types = [("a", DType::F32.into()), ("b", DType::F32.into()), ("t", ArgType::Float)];
    let kernel = Expr::parse("(1 - t)*a + t*b").unwrap().compile(&types, &Options::new()).unwrap();
    let (a, b, mut out) = ([1.0f32; 1000], [5.0f32; 1000], [0.0f32; 1000]);
    let before = ALLOCATIONS.get();
    kernel.run(&[(&a).into(), (&b).into(), 0.25.into()], &mut [(&mut out).into()]).unwrap();
    let allocations = ALLOCATIONS.get() - before;
    assert_eq!(out, [2.0; 1000]);
    assert!(allocations == 0 || kernel.backend() == Backend::Reference, "{allocations}");
}
