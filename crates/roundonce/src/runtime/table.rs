//! Collapses a costly expression of one 16-bit array into a table of all its results.

use super::{Compiled, Few};
use roundonce_ir::{Array, Builder, DType, Executable, Fault, Module, Role};
use std::sync::{Arc, Mutex};

const ENTRIES: usize = 1 << 16;
/// A lookup takes about as long as this many vector instructions.
const LOOKUP_WORK: usize = 36;
/// The table is made once this many elements have come with the same scalars, in one call or in
/// several, so that it never adds more than a quarter to the work.
const ELEMENTS_TO_PAY: usize = 4 * ENTRIES;

/// The table of one expression, for the latest values of its scalars.
pub(super) struct Collapse {
    result: DType,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    scalars: Few<u64>,
    elements: usize,
    table: Option<Arc<Table>>,
}

impl Collapse {
    /// `None` unless the module has one 16-bit input and one result, and is more `work` than a lookup.
    pub(super) fn new(module: &Module, work: usize) -> Option<Self> {
        let arrays: Few<_> = module.params.iter().filter(|param| param.role.is_stream()).collect();
        let &[input, output] = &arrays[..] else { return None };
        let suits = input.role == Role::Input && input.ty.size() == 2 && output.ty.size() <= 4;
        (suits && work > LOOKUP_WORK).then(|| Self { result: output.ty, state: Mutex::default() })
    }

    pub(super) fn is_made(&self) -> bool {
        self.state.lock().is_ok_and(|state| state.table.is_some())
    }

    /// The table that stands in for `code` on `count` more elements, if it pays by now.
    ///
    /// # Safety
    ///
    /// Each of `scalars` points to a `u64`, and they are the scalar parameters of `code`.
    pub(super) unsafe fn get(
        &self,
        code: &Compiled,
        scalars: &[*mut u8],
        count: usize,
    ) -> Option<Arc<Table>> {
        // Never waiting also means that a `fork` while this is locked does no harm.
        let mut state = self.state.try_lock().ok()?;
        // SAFETY: the caller vouches for the pointers.
        let values: Few<u64> =
            scalars.iter().map(|word| unsafe { word.cast::<u64>().read() }).collect();
        if state.scalars != values {
            *state = State { scalars: values, ..State::default() };
        }
        state.elements = state.elements.saturating_add(count);
        if state.table.is_none() && state.elements >= ELEMENTS_TO_PAY {
            // SAFETY: as above.
            state.table = unsafe { Table::new(code, scalars, self.result) }.map(Arc::new);
        }
        state.table.clone()
    }
}

/// Takes the same arguments as the code that it was made from.
pub(super) struct Table {
    /// Each result in a word of its own, which is what vector gathers read.
    entries: Vec<u32>,
    lookup: Box<dyn Executable>,
}

impl Table {
    /// # Safety
    ///
    /// `code` takes a 16-bit input, an output of type `result` and then `scalars`.
    unsafe fn new(code: &Compiled, scalars: &[*mut u8], result: DType) -> Option<Self> {
        let mut inputs: Vec<u16> = (0..=u16::MAX).collect();
        let mut results = vec![0_u8; ENTRIES * result.size()];
        let mut args = vec![inputs.as_mut_ptr().cast(), results.as_mut_ptr()];
        args.extend_from_slice(scalars);
        // SAFETY: both arrays have that many elements.
        unsafe { code.executable().run(&args, ENTRIES, false) }.ok()?;
        let entry = |bytes: &[u8]| match *bytes {
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            _ => bytes[0].into(),
        };

        let builder = Builder::new();
        let (input, output) = (builder.input(DType::U16), builder.output(result.unsigned()));
        let (table, always) =
            (Array::Buffer(builder.buffer(DType::U32)), builder.constant(DType::Bool, 1));
        let index = builder.val(builder.load(input)).cast(DType::U32);
        let found = builder.val(builder.read(table, always, index.value));
        builder.store(output, found.cast(result.unsigned()).value);
        let lookup = code.backend().load(&builder.finish(), true).ok()?.executable;
        Some(Self { entries: results.chunks(result.size()).map(entry).collect(), lookup })
    }
}

impl Executable for Table {
    unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool) -> Result<(), Fault> {
        let args = [args[0], args[1], self.entries.as_ptr().cast_mut().cast()];
        // SAFETY: the arrays are the caller's, and every 16-bit index is in the table, which is only read.
        unsafe { self.lookup.run(&args, count, streaming) }
    }
}
