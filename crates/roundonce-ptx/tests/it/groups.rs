//! Kernels whose invocations work together.

use crate::simulated::{Simulated, mutable_range_of, range_of};
use crate::tools;
use roundonce_ptx::{Chip, Code};

const GROUP_SUMS: &str = include_str!("group_sums.ir");

fn compile(text: &str, chip: Chip, stack_bytes: usize) -> Code {
    Code::compile_with_scratch(&text.parse().unwrap(), true, chip, stack_bytes)
}

/// Checks three groups on a grid of these blocks and threads.
fn run(text: &str, stack_bytes: usize, grid: (u32, u32)) -> Result<(), String> {
    let kernel = Simulated::new(compile(text, crate::chip(), stack_bytes))?;
    let (x, mut y) = (Vec::from_iter((0..768u32).map(|i| i * i)), vec![0u32; 768]);
    let memory = [range_of(&x), mutable_range_of(&mut y)];
    // SAFETY: the ranges are the arrays.
    unsafe { kernel.launch(&[memory[0].start, memory[1].start], 768, &memory, grid, 0..grid.0) }?;
    let others =
        x.chunks(256).flat_map(|group| group.iter().map(|x| group.iter().sum::<u32>() - x));
    assert!(others.eq(y), "{grid:?}");
    Ok(())
}

#[test]
fn a_block_runs_a_group() {
    run(GROUP_SUMS, usize::MAX, (3, 256)).unwrap();
    assert!(run(GROUP_SUMS, usize::MAX, (6, 128)).unwrap_err().contains("blocks of 256"));
}

#[test]
fn with_scratch_memory_a_block_runs_groups_in_turn() {
    for blocks in [1, 2, 4] {
        run(GROUP_SUMS, 0, (blocks, 256)).unwrap();
    }
}

#[test]
fn a_missing_barrier_is_a_race() {
    let text = GROUP_SUMS.replace("    barrier\n", "");
    assert!(run(&text, usize::MAX, (3, 256)).unwrap_err().contains("a race"));
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn ptxas_keeps_the_shared_memory_and_the_barriers() {
    for chip in Chip::GENERATIONS {
        tools::assemble("groups", compile(GROUP_SUMS, chip, 0).text(), chip, 3);
    }
    let hopper = Chip::new(90).unwrap();
    let opcodes = tools::opcodes("groups", compile(GROUP_SUMS, hopper, usize::MAX).text(), hopper);
    for start in ["LDS", "STS", "BAR.SYNC"] {
        assert!(opcodes.iter().any(|opcode| opcode.starts_with(start)), "{start}: {opcodes:?}");
    }
}
