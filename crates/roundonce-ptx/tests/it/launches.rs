//! What is particular to a launch on a GPU: grids, alignment, many parameters and long arrays.

use crate::simulated::{Simulated, mutable_range_of, range_of};
use roundonce_ir::{Builder, DType, Module, Op};
use roundonce_ptx::Chip;

#[repr(align(16))]
struct Aligned<T>(T);

fn subtraction() -> Module {
    "version 1\ninput @a: u16\nscalar @b: u16\noutput @c: u16
    kernel {\n%a = load @a\n%b = load @b\n%c = sub %a, %b\nstore @c, %c\n}"
        .parse()
        .unwrap()
}

fn ampere(module: &Module) -> Simulated {
    Simulated::compile(module, true, Chip::new(80).unwrap()).unwrap()
}

#[test]
fn any_grid_runs_each_invocation_once_at_any_alignment() {
    let kernel = ampere(&subtraction());
    for grid in [(1, 1), (1, 1024), (7, 3), (300, 1), (2, 33)] {
        for (offset, count) in
            (0..=8).flat_map(|offset| [0, 1, 8, 15, 251].map(|count| (offset, count)))
        {
            // In place, a second run of an invocation would show.
            let mut array = Aligned([1000u16; 264]);
            let range = mutable_range_of(&mut array.0[offset..][..count]);
            let words = [range.start, 7, range.start];
            // SAFETY: the range lies in `array`.
            unsafe { kernel.launch(&words, count as u64, &[range], grid, 0..grid.0) }.unwrap();
            let expected = |i| if (offset..offset + count).contains(&i) { 993 } else { 1000 };
            assert_eq!(array.0, std::array::from_fn(expected), "{grid:?}, {count} from {offset}");
        }
    }
}

/// How many elements the first of two threads takes shows which path ran.
#[test]
fn only_aligned_arrays_move_128_bits_at_a_time() {
    let kernel = ampere(&subtraction());
    assert_eq!(kernel.code.elements_per_thread(), 8);
    for (from, to, expected) in [(0, 0, 0x00ff), (8, 8, 0x00ff), (4, 0, 0x5555), (0, 1, 0x5555)] {
        let (input, mut output) = (Aligned([2u16; 24]), Aligned([0u16; 24]));
        let memory =
            [range_of(&input.0[from..][..16]), mutable_range_of(&mut output.0[to..][..16])];
        // SAFETY: the ranges lie in the arrays.
        unsafe { kernel.launch(&[memory[0].start, 1, memory[1].start], 16, &memory, (2, 1), 0..1) }
            .unwrap();
        let written = output.0[to..][..16].iter().rfold(0, |bits, &one| bits << 1 | one);
        assert_eq!(written, expected, "offsets {from} and {to}");
    }
}

/// Only the last block of a huge grid runs, and only its part of the array exists.
#[test]
fn indices_go_past_32_bits() {
    const THREADS: usize = 1024;
    let (kernel, grid) = (ampere(&subtraction()), (1u32 << 23) + 1);
    for (offset, per_thread) in [(0, 8), (1, 1)] {
        let (first, length) =
            (u64::from(grid - 1) * (THREADS * per_thread) as u64, THREADS * per_thread - 8);
        let mut array = Aligned(std::array::from_fn::<u16, { 8 * THREADS }, _>(|i| i as u16));
        let range = mutable_range_of(&mut array.0[offset..][..length]);
        let start = range.start.wrapping_sub(2 * first);
        let (count, shape) = (first + length as u64, (grid, THREADS as u32));
        // SAFETY: the range lies in `array`.
        unsafe { kernel.launch(&[start, 5, start], count, &[range], shape, grid - 1..grid) }
            .unwrap();
        let expected = |i: usize| {
            (i as u16).wrapping_sub(5 * u16::from((offset..offset + length).contains(&i)))
        };
        assert!(first > 1 << 32 && array.0 == std::array::from_fn(expected), "offset {offset}");
    }
}

/// Cut to 32 bits, a stride of 2^32 + 1024 would bring the first block back to the array.
#[test]
fn strides_go_past_32_bits() {
    let (kernel, grid) = (ampere(&subtraction()), ((1 << 22) + 1, 1024));
    let mut array = Aligned([9u16; 2049]);
    let range = mutable_range_of(&mut array.0[1..]);
    // SAFETY: the range lies in `array`.
    unsafe { kernel.launch(&[range.start, 5, range.start], 2048, &[range], grid, 0..1) }.unwrap();
    assert_eq!(array.0, std::array::from_fn(|i| if (1..=1024).contains(&i) { 4 } else { 9 }));
}

/// The sum of many inputs and as many scalars.
pub fn wide_sum(terms: usize) -> Module {
    let builder = Builder::new();
    let params = (0..terms).flat_map(|_| [builder.input(DType::U32), builder.scalar(DType::U32)]);
    let sum = params.map(|param| builder.load(param)).reduce(|a, b| builder.op(Op::ADD, &[a, b]));
    builder.store(builder.output(DType::U32), sum.unwrap());
    builder.finish()
}

#[test]
fn hundreds_of_parameters_come_in_a_table() {
    for (terms, passes_table) in [(200, false), (300, true)] {
        let kernel = ampere(&wide_sum(terms));
        assert_eq!(kernel.code.passes_table(), passes_table);
        let inputs: Vec<_> =
            (0..terms as u32).map(|term| Aligned([1, 2, 3, 4, 5].map(|i| i * term))).collect();
        let mut output = Aligned([0u32; 5]);
        let mut memory: Vec<_> = inputs.iter().map(|input| range_of(&input.0)).collect();
        let mut words: Vec<_> = memory.iter().flat_map(|range| [range.start, 1_000_000]).collect();
        memory.push(mutable_range_of(&mut output.0));
        words.push(memory[terms].start);
        // SAFETY: the ranges are the arrays.
        unsafe { kernel.launch(&words, 5, &memory, (1, 2), 0..1) }.unwrap();
        let n = terms as u32;
        assert_eq!(output.0, [1, 2, 3, 4, 5].map(|i| i * n * (n - 1) / 2 + 1_000_000 * n));
    }
}
