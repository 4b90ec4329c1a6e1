//! Collapses a costly expression of one 16-bit array into a table of all its results.

use super::{Compiled, Few};
use roundonce_ir::{DType, Executable, Fault, Module, Role};
use std::sync::atomic::{Ordering, compiler_fence};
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
        let suits = input.role == Role::Input && input.ty.size() == 2;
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
    /// The bytes of each result.
    results: Vec<u8>,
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
        Some(Self { results })
    }

    /// Plain loads, which measure as fast as AVX2's gather.
    ///
    /// # Safety
    ///
    /// Results have `SIZE` bytes, and the arrays are as for [`Executable::run`].
    unsafe fn look_up<const SIZE: usize>(
        &self,
        input: *const u16,
        output: *mut [u8; SIZE],
        count: usize,
    ) {
        const AT_ONCE: usize = 16;
        let entries: &[[u8; SIZE]; ENTRIES] =
            self.results.as_chunks().0.try_into().expect("a whole table");
        let whole = count - count % AT_ONCE;
        // SAFETY: every index is below `count`, and each element is read before it is written.
        unsafe {
            for start in (0..whole).step_by(AT_ONCE) {
                for i in (0..AT_ONCE / 2).map(|pair| start + 2 * pair) {
                    let pair = input.add(i).cast::<u32>().read_unaligned();
                    let [first, second] =
                        if cfg!(target_endian = "big") { [16, 0] } else { [0, 16] }
                            .map(|shift| (pair >> shift) as u16);
                    output.add(i).write(entries[usize::from(first)]);
                    // Otherwise the two stores are merged, which takes more instructions.
                    compiler_fence(Ordering::SeqCst);
                    output.add(i + 1).write(entries[usize::from(second)]);
                }
            }
            for i in whole..count {
                output.add(i).write(entries[usize::from(input.add(i).read_unaligned())]);
            }
        }
    }
}

impl Executable for Table {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        let (input, output) = (args[0].cast(), args[1]);
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match self.results.len() / ENTRIES {
                1 => self.look_up::<1>(input, output.cast(), count),
                2 => self.look_up::<2>(input, output.cast(), count),
                4 => self.look_up::<4>(input, output.cast(), count),
                _ => self.look_up::<8>(input, output.cast(), count),
            }
        }
        Ok(())
    }
}
