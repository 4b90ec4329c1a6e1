//! A kernel's PTX, launched on the executor as a driver would launch it on a GPU.

use roundonce_check::BUFFER_LENGTH;
use roundonce_ir::{Executable, Fault, Module, Role};
use roundonce_ptx::{Chip, Code, ENTRY};
use roundonce_ptx_sim::{Error, Launch, Program};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Blocks and threads. Successive launches take turns with them.
const GRIDS: [(u32, u32); 5] = [(2, 3), (1, 1), (1, 32), (5, 1), (3, 7)];

pub struct Simulated {
    pub code: Code,
    program: Program,
    launches: AtomicUsize,
}

pub fn range_of<T>(items: &[T]) -> Range<u64> {
    let start = items.as_ptr().expose_provenance() as u64;
    start..start + size_of_val(items) as u64
}

pub fn mutable_range_of<T>(items: &mut [T]) -> Range<u64> {
    let start = items.as_mut_ptr().expose_provenance() as u64;
    start..start + size_of_val(items) as u64
}

impl Simulated {
    pub fn compile(module: &Module, fused: bool, chip: Chip) -> Result<Self, String> {
        Self::new(Code::compile(module, fused, chip))
    }

    pub fn new(code: Code) -> Result<Self, String> {
        let program = Program::parse(code.text()).map_err(|error| explain(&code, &error))?;
        Ok(Self { code, program, launches: AtomicUsize::new(0) })
    }

    /// Runs some blocks of a grid on a word for each parameter.
    ///
    /// # Safety
    /// The kernel may use `memory` as its parameters' roles say.
    pub unsafe fn launch(
        &self,
        words: &[u64],
        count: u64,
        memory: &[Range<u64>],
        (grid, block): (u32, u32),
        blocks: Range<u32>,
    ) -> Result<(), String> {
        let (table, mut memory) = (range_of(words), memory.to_vec());
        let mut passed = words.to_vec();
        if self.code.passes_table() {
            passed = vec![table.start];
            memory.push(table);
        }
        passed.push(count);
        let mut scratch = Vec::new();
        if let Some(bytes) = self.code.scratch_bytes_per_thread() {
            scratch.resize(bytes / 8 * (grid * block) as usize, 0xa5a5_a5a5_a5a5_a5a5_u64);
            let range = mutable_range_of(&mut scratch);
            passed.push(range.start);
            memory.push(range);
        }
        let bytes: Vec<_> = passed.into_iter().map(u64::to_le_bytes).collect();
        let parameters: Vec<&[u8]> = bytes.iter().map(|bytes| &bytes[..]).collect();
        let launch = Launch { entry: ENTRY, grid, block, parameters: &parameters, memory: &memory };
        // SAFETY: the caller vouches for its memory, the table is only read, and the scratch is ours.
        unsafe { self.program.launch_blocks(&launch, blocks) }
            .map_err(|error| explain(&self.code, &error))
    }
}

fn explain(code: &Code, error: &Error) -> String {
    let line = code.text().lines().nth((error.line as usize).wrapping_sub(1));
    format!("{error}: {}", line.unwrap_or_default().trim())
}

impl Executable for Simulated {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        // A GPU needs elements aligned, so other arrays are staged. An output in place stays so.
        let mut staged: HashMap<*mut u8, Vec<u64>> = HashMap::new();
        let (mut words, mut memory, mut copies_back) = (Vec::new(), Vec::new(), Vec::new());
        for (param, &pointer) in self.code.lowered().params.iter().zip(args) {
            let (size, bytes) = (param.ty.size(), count * param.ty.size());
            if param.role == Role::Scalar {
                // Only the low bits of the word may matter.
                let mut word = [0xa5; 8];
                // SAFETY: it points to one element.
                unsafe { pointer.copy_to(word.as_mut_ptr(), size) };
                words.push(u64::from_le_bytes(word));
                continue;
            }
            if param.role == Role::Buffer {
                let address = pointer.expose_provenance() as u64;
                words.push(address);
                memory.push(address..address + (size * BUFFER_LENGTH) as u64);
                continue;
            }
            let mut start = pointer;
            if !pointer.addr().is_multiple_of(size) {
                start = staged.entry(pointer).or_insert_with(|| vec![0; count]).as_mut_ptr().cast();
                // SAFETY: both hold `count` elements.
                unsafe { pointer.copy_to(start, bytes) };
                copies_back.extend((param.role == Role::Output).then_some((start, pointer, bytes)));
            }
            let address = start.expose_provenance() as u64;
            words.push(address);
            memory.push(address..address + bytes as u64);
        }
        let grid = GRIDS[(count + self.launches.fetch_add(1, Ordering::Relaxed) * 2) % GRIDS.len()];
        // SAFETY: the kernel keeps to the caller's arrays, or to copies that live until this returns.
        unsafe { self.launch(&words, count as u64, &memory, grid, 0..grid.0) }?;
        for (copy, original, bytes) in copies_back {
            // SAFETY: both hold that many bytes.
            unsafe { copy.copy_to(original, bytes) };
        }
        Ok(())
    }
}
