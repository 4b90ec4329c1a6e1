//! A short call of compiled code costs no allocation.

use roundonce::{ArgType, Backend, DType, Expr, Options};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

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
