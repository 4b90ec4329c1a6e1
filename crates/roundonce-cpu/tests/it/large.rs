//! Kernels whose state fits neither the registers nor the stack.

use crate::{host, load};
use roundonce_cpu::Code;
use roundonce_ir::{Builder, DType, Executable};

/// Every input is loaded before any is used, and they are summed last to first with weights.
fn weighted_sum(operands: u64) {
    let builder = Builder::new();
    let params: Vec<_> = (0..operands).map(|_| builder.input(DType::U64)).collect();
    let loaded: Vec<_> = params.iter().map(|&param| builder.val(builder.load(param))).collect();
    let sum = loaded.into_iter().rev().reduce(|sum, term| sum * 3 + term).unwrap();
    builder.store(builder.output(DType::U64), sum.value);
    let code = Code::compile(&builder.finish(), true, host());
    let uses_scratch = !code.assembly("k").contains("_scratch_bytes\":\n\t.quad 0\n");
    assert_eq!(uses_scratch, operands > 1000);
    let Some(routine) = load(&code) else { return };

    const COUNT: u64 = 21;
    let mut arrays: Vec<Vec<u64>> =
        (0..=operands).map(|array| (0..COUNT).map(|i| array * 1009 + i).collect()).collect();
    let args: Vec<*mut u8> = arrays.iter_mut().map(|array| array.as_mut_ptr().cast()).collect();
    // SAFETY: there is one array of `COUNT` elements for each parameter.
    unsafe { routine.run(&args, COUNT as usize, false) }.unwrap();
    let expected = (0..COUNT).map(|i| {
        (0..operands)
            .rev()
            .fold(0, |sum: u64, array| sum.wrapping_mul(3).wrapping_add(array * 1009 + i))
    });
    assert!(expected.eq(arrays.pop().unwrap()));
}

#[test]
fn frames_of_several_pages_and_frames_in_scratch_memory() {
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    small_stack.spawn(|| [40, 200, 5000].map(weighted_sum)).unwrap().join().unwrap();
}
