//! The system's own unwinder walks from generated code back to its caller.

use crate::x86::convention::caller::{self, Patterns, TRAP_FLAG};
use crate::{Code, Processor, Routine};
use roundonce_ir::{DType, HostFunction};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use windows_sys::Win32::Foundation::EXCEPTION_SINGLE_STEP;
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, CONTEXT, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH,
    EXCEPTION_POINTERS, RemoveVectoredExceptionHandler, RtlCaptureContext, RtlLookupFunctionEntry,
    RtlVirtualUnwind, UNW_FLAG_NHANDLER,
};

/// The lengths of a local array that give a small frame, one of several pages, and one in scratch
/// memory.
const LOCAL_LENGTHS: [usize; 3] = [1, 100, 5000];

/// A kernel with all that moves the stack: an inner function, an atomic update and a host call.
/// Its inputs take every register that an array can have.
fn compile(processor: Processor, local_length: usize) -> Code {
    let inputs: String = (1..INPUTS).map(|n| format!("input @x{n}: u32\n")).collect();
    let loads: String = (1..INPUTS).map(|n| format!("%x{n} = load @x{n}\n")).collect();
    let sums: String = (1..INPUTS).map(|n| format!("%s{n} = add %s{}, %x{n}\n", n - 1)).collect();
    let text = format!(
        "version 1
        input @x: u32
        {inputs}
        output @y: u32
        buffer @total: u32
        host @h: u32
        local @a: u32 [{local_length}]
        function @square (%v: u32) {{
          %square = mul %v, %v
          yield %square
        }}
        kernel {{
          %s0 = load @x
          {loads}{sums}
          %odd = cast.bool %s0
          %v = if.cold %odd {{
            %square = call @square, %s{last}
            yield %square
          }} else {{
            yield %s0
          }}
          %i = rem %s0, u32:{local_length}
          write @a, bool:true, %i, %v
          %w = read @a, bool:true, %i
          atomic.add @total, bool:true, u32:0, %w
          %y = host @h, %w
          store @y, %y
        }}",
        last = INPUTS - 1
    );
    let code = Code::compile(&text.parse().unwrap(), true, processor);
    assert!(!code.lowered.functions.is_empty(), "the function was inlined");
    assert_eq!(code.image.scratch_bytes > 0, local_length > 1000);
    code
}

const INPUTS: usize = 9;

/// Each such kernel that this processor can run, loaded.
fn kernels() -> Vec<(Code, Routine)> {
    Processor::Avx2.usable().unwrap();
    let usable = [Processor::Avx2, Processor::Avx512].into_iter().filter(|it| it.usable().is_ok());
    let codes = usable.flat_map(|processor| LOCAL_LENGTHS.map(|length| compile(processor, length)));
    codes.map(|code| (code.clone(), code.load().unwrap())).collect()
}

/// Keeps other tests from mapping a kernel where one was just freed.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn instructions(code: &Code, routine: &Routine) -> Range<u64> {
    routine.address(0) as u64..routine.address(code.image.code_size) as u64
}

/// Runs a whole group and a partial one through each entry, and returns the count of invocations.
fn run_each_entry(code: &Code, routine: &Routine, host: &HostFunction, trap: bool) -> usize {
    #[repr(align(64))]
    struct Array([u32; 128]);
    let image = &code.image;
    let entries = [0, image.streaming_entry.unwrap(), image.rows_entry.unwrap()];
    let count = image.lanes + 3;
    for entry in entries {
        let (mut ones, mut y, mut total) = (Array([1; 128]), Array([0; 128]), 0_u32);
        let mut args = vec![ones.0.as_mut_ptr().cast::<u8>(); INPUTS];
        args.extend([y.0.as_mut_ptr().cast(), (&raw mut total).cast::<u8>()]);
        args.push(std::ptr::from_ref(host).cast_mut().cast());
        // Only the entry for rows reads on: a pitch for each argument, and the count of rows.
        args.resize(2 * args.len(), null_mut());
        args.push(std::ptr::without_provenance_mut(1));
        let (entry, scratch_bytes) = (routine.address(entry), image.scratch_bytes);
        // SAFETY: these are the kernel's arguments, and the arrays are aligned and long enough.
        unsafe { caller::call(entry, args.as_mut_ptr(), count, scratch_bytes, trap) }.unwrap();
        assert_eq!(y.0[..count], vec![(INPUTS * INPUTS) as u32; count]);
    }
    entries.len() * count
}

/// The system wants more alignment than the binding has.
#[repr(align(16))]
struct Context(CONTEXT);

impl Context {
    /// Steps out of one frame.
    fn unwind(&mut self) -> Result<(), String> {
        let (address, mut base) = (self.0.Rip, 0);
        // SAFETY: the context is that of a live frame of this thread, and the row is the one for it.
        unsafe {
            let row = RtlLookupFunctionEntry(address, &mut base, null_mut());
            if row.is_null() {
                return Err(format!("no unwind data at {address:x}"));
            }
            let (kind, context) = (UNW_FLAG_NHANDLER, &mut self.0);
            RtlVirtualUnwind(
                kind,
                base,
                address,
                row,
                context,
                &mut null_mut(),
                &mut 0,
                null_mut(),
            );
        }
        Ok(())
    }

    /// Whether this is where [`caller::call`] goes on, with its stack.
    fn is_at_caller(&self) -> bool {
        (self.0.Rip, self.0.Rsp) == (self.0.Rbp, self.0.Rbx)
    }

    /// Steps into generated code and out of it, and checks that the caller's registers are back.
    fn walk_to_caller(mut self, generated: &Range<u64>) -> Result<(), String> {
        while !generated.contains(&self.0.Rip) {
            self.unwind()?;
        }
        let start = self.0.Rip - generated.start;
        while generated.contains(&self.0.Rip) {
            self.unwind().map_err(|error| format!("from offset {start}: {error}"))?;
        }
        let CONTEXT { Rsi, Rdi, R12, R13, R14, R15, .. } = self.0;
        // SAFETY: the union holds plain numbers.
        let vectors = unsafe { self.0.Anonymous.FltSave.XmmRegisters };
        let vector = |n: usize| (vectors[n].High as u128) << 64 | u128::from(vectors[n].Low);
        let found =
            Patterns([Rsi, Rdi, R12, R13, R14, R15], std::array::from_fn(|n| vector(6 + n)));
        let arrived = self.is_at_caller();
        (arrived && found == Patterns::of_caller())
            .then_some(())
            .ok_or_else(|| format!("from offset {start}: at the caller: {arrived}, {found:x?}"))
    }
}

#[test]
fn a_host_function_can_walk_the_stack_to_the_caller() {
    let _alone = alone();
    for (code, routine) in kernels() {
        let walks = Arc::new(Mutex::new(Vec::new()));
        let (log, generated) = (walks.clone(), instructions(&code, &routine));
        let host = HostFunction::new(vec![DType::U32], move |args| {
            let mut context = Context(CONTEXT::default());
            // SAFETY: the context is aligned.
            unsafe { RtlCaptureContext(&mut context.0) };
            log.lock().unwrap().push(context.walk_to_caller(&generated));
            args[0]
        });
        let invocations = run_each_entry(&code, &routine, &host, false);
        let walks = walks.lock().unwrap();
        assert!(walks.len() >= invocations);
        assert_eq!(walks.iter().find(|walk| walk.is_err()), None);
    }
}

/// What the handler of the traps works with.
#[derive(Default)]
struct Steps {
    generated: Range<u64>,
    visited: BTreeSet<u64>,
    first_failure: Option<String>,
}

thread_local!(static STEPS: RefCell<Steps> = RefCell::default());

unsafe extern "system" fn walk_after_each_instruction(trap: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes records that are ours until we return.
    let (cause, live) =
        unsafe { ((*(*trap).ExceptionRecord).ExceptionCode, &mut *(*trap).ContextRecord) };
    if cause != EXCEPTION_SINGLE_STEP {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    let context = Context(*live);
    live.EFlags &= !TRAP_FLAG;
    if !context.is_at_caller() {
        live.EFlags |= TRAP_FLAG;
    }
    STEPS.with_borrow_mut(|steps| {
        if steps.generated.contains(&live.Rip) && steps.first_failure.is_none() {
            steps.visited.insert(live.Rip - steps.generated.start);
            steps.first_failure = context.walk_to_caller(&steps.generated).err();
        }
    });
    EXCEPTION_CONTINUE_EXECUTION
}

/// A profiler or a fault may stop a kernel anywhere, also halfway through a prologue.
#[test]
fn the_walk_succeeds_from_every_instruction_that_runs() {
    let _alone = alone();
    let host = HostFunction::new(vec![DType::U32], |args| args[0]);
    // SAFETY: the handler passes on every exception but the traps of this test.
    let handler = unsafe { AddVectoredExceptionHandler(1, Some(walk_after_each_instruction)) };
    for (code, routine) in kernels() {
        STEPS.set(Steps { generated: instructions(&code, &routine), ..Steps::default() });
        run_each_entry(&code, &routine, &host, true);
        let Steps { visited, first_failure, .. } = STEPS.take();
        assert_eq!(first_failure, None);
        for stretch in super::stretches(&code.image.bytes[..code.image.code_size]) {
            assert!(visited.contains(&(stretch.start as u64)), "{} never ran", stretch.start);
        }
        println!("{:?}: walked from {} instructions", code.processor, visited.len());
    }
    // SAFETY: it was added above.
    unsafe { RemoveVectoredExceptionHandler(handler) };
}

#[test]
fn all_instructions_have_unwind_data_until_the_code_is_freed() {
    let _alone = alone();
    // SAFETY: the call only looks the address up.
    let has_row =
        |address| !unsafe { RtlLookupFunctionEntry(address, &mut 0, null_mut()) }.is_null();
    for (code, routine) in kernels() {
        let generated = instructions(&code, &routine);
        assert!(generated.clone().all(has_row));
        drop(routine);
        assert!(!generated.clone().any(has_row));
    }
}
