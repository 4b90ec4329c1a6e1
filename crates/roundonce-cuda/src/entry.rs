//! A compiled kernel, and its launch on addresses and numbers.

use crate::device::lock;
use crate::thread_memory::{FREE_STACK_BYTES, fit_scratch};
use crate::{Device, Function, Grid, Result, Stream};
use roundonce_ir::{Array, Builder, DType, Module};
use roundonce_ptx::{Code, ENTRY};
use std::sync::Arc;

/// So many words of a table of arguments are written by one launch.
const TABLE_STEP: usize = 256;

pub(crate) struct Entry {
    pub(crate) device: &'static Device,
    function: Arc<Function>,
    elements_per_thread: usize,
    /// The invocations in a group, if they work together.
    group: Option<usize>,
    scratch_bytes_per_thread: Option<usize>,
    /// What writes its table of arguments, if it takes one.
    table_writer: Option<Box<Entry>>,
}

impl Entry {
    pub(crate) fn load(device: &'static Device, module: &Module, fused: bool) -> Result<Self> {
        let code = Code::compile_with_scratch(module, fused, device.chip(), FREE_STACK_BYTES);
        let table_writer = code.passes_table().then(|| Self::load(device, &table_writer(), fused));
        Ok(Self {
            device,
            function: Function::load(device, code.text(), ENTRY)?,
            elements_per_thread: code.elements_per_thread(),
            group: module.has_groups().then_some(Module::GROUP as usize),
            scratch_bytes_per_thread: code.scratch_bytes_per_thread(),
            table_writer: table_writer.transpose()?.map(Box::new),
        })
    }

    fn uses_workspace(&self) -> bool {
        self.table_writer.is_some() || self.scratch_bytes_per_thread.is_some()
    }

    /// Queues `count` invocations, which is not zero.
    ///
    /// # Safety
    ///
    /// There is a word for each parameter, with memory as [`Stream::launch`] requires.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        mut words: Vec<u64>,
        count: usize,
    ) -> Result<()> {
        let whole_grid = match self.group {
            Some(_) => Grid::at_most(count, self.group),
            None => Grid::linear(count.div_ceil(self.elements_per_thread)),
        };
        if !self.uses_workspace() {
            words.push(count as u64);
            // SAFETY: these are the entry's parameters, and the caller vouches for the memory.
            return unsafe { stream.launch(&self.function, whole_grid, &words) };
        }
        if self.table_writer.is_some() {
            words.resize(words.len().next_multiple_of(TABLE_STEP), 0);
        }
        let table_bytes = if self.table_writer.is_some() { size_of_val(&words[..]) } else { 0 };
        let _current = self.device.enter()?;
        let mut workspace = lock(&self.device.workspace);
        let mut reserve = |scratch| workspace.reserve(self.device, table_bytes + scratch);
        let (grid, table) = match self.scratch_bytes_per_thread {
            Some(bytes) => fit_scratch(self.device, bytes, count, self.group, reserve)?,
            None => (whole_grid, reserve(0)?),
        };
        // SAFETY: the workspace has room for the table and then the scratch memory, and is this
        // stream's alone. The words are what each entry takes.
        workspace.lend(stream, || unsafe {
            if let Some(writer) = &self.table_writer {
                let addresses = (table..).step_by(size_of::<[u64; TABLE_STEP]>());
                for (part, address) in words.chunks(TABLE_STEP).zip(addresses) {
                    writer.launch(stream, [&[address], part].concat(), 1)?;
                }
                words = vec![table];
            }
            words.push(count as u64);
            words.extend(self.scratch_bytes_per_thread.map(|_| table + table_bytes as u64));
            stream.launch(&self.function, grid, &words)
        })
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if self.uses_workspace() {
            self.device.release_workspace();
        }
    }
}

/// A kernel that stores its scalars in its buffer. The driver takes a launch's parameters at once,
/// whereas a copy from the host would hold on to pinned memory until the queue reached it.
fn table_writer() -> Module {
    let builder = Builder::new();
    let table = Array::Buffer(builder.buffer(DType::U64));
    for position in 0..TABLE_STEP as u64 {
        let word = builder.load(builder.scalar(DType::U64));
        let (always, position) =
            (builder.constant(DType::Bool, 1), builder.constant(DType::U32, position));
        builder.write(table, always, position, word);
    }
    builder.finish()
}
