//! The exported functions. Handles are plain numbers, and a panic in any of them aborts.

use crate::card::*;
use crate::float_state;
use crate::memory::{pointer, protect};
use roundonce_ptx_sim::Program;
use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::sync::Arc;

/// That of the first device. The others follow it.
const CONTEXT: u64 = 0xc0;
const MOST_PARAMETER_BYTES: usize = 4096;

thread_local!(static CONTEXTS: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });

fn current() -> Option<u64> {
    CONTEXTS.with_borrow(|stack| stack.last().copied())
}

fn exists(device: i32) -> bool {
    (0..setting("DEVICES", 1) as i32).contains(&device)
}

/// The stream that a handle names on this thread.
fn stream_of(card: &mut Card, handle: u64) -> u64 {
    card.streams.named(handle, current().expect("a context is current"))
}

fn queue(card: &mut Card, handle: u64, work: Work) {
    let stream = stream_of(card, handle);
    card.queue(stream, work);
}

fn own(card: &mut Card, handle: u64) {
    card.owners.extend(current().map(|context| (handle, context)));
}

/// What must have happened before a call.
#[derive(PartialEq, PartialOrd)]
enum Needs {
    Nothing,
    Init,
    Context,
}

fn serve(name: &str, needs: Needs, body: impl FnOnce(&mut Card) -> Outcome) -> u32 {
    float_state::compute();
    let card = &mut *card();
    card.count(name, 1);
    let calls = *card.counter(name);
    let injected = card.failures.get(name).filter(|failure| failure.0 == calls).map(|it| it.1);
    let outcome = match (injected, card.spoilt) {
        _ if needs >= Needs::Init && !card.started => Err(NOT_INITIALIZED),
        _ if needs == Needs::Context && current().is_none() => Err(INVALID_CONTEXT),
        (Some(ILLEGAL_ADDRESS), _) => card.spoil(ILLEGAL_ADDRESS),
        (Some(code), _) => Err(code),
        (_, Some(code)) if needs == Needs::Context => Err(code),
        _ => body(card),
    };
    outcome.err().unwrap_or(0)
}

fn ensure(condition: bool, code: u32) -> Outcome {
    if condition { Ok(()) } else { Err(code) }
}

/// # Safety
///
/// `text` is a C string.
unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_str().expect("text is UTF-8").into()
}

/// # Safety
///
/// `buffer` has `room` bytes, which is not zero.
unsafe fn write_string(buffer: *mut u8, room: usize, text: &str) {
    let len = text.len().min(room - 1);
    // SAFETY: the text was cut to fit.
    unsafe {
        buffer.copy_from(text.as_ptr(), len);
        buffer.add(len).write(0);
    }
}

macro_rules! export {
    ($($needs:ident fn $name:ident($card:pat $(, $arg:ident: $ty:ty)*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $name($($arg: $ty),*) -> u32 {
            serve(stringify!($name), Needs::$needs, |$card| {
                // SAFETY: the caller's pointers are valid as the driver's manual requires.
                unsafe { $body };
                Ok(())
            })
        }
    )*};
}

export! {
    Nothing fn cuInit(card, flags: u32) {
        ensure(flags == 0, INVALID_VALUE)?;
        ensure(setting("DEVICES", 1) > 0, NO_DEVICE)?;
        card.started = true;
    }
    Nothing fn cuDriverGetVersion(_, version: &mut i32) {
        *version = setting("VERSION", 12040) as i32;
    }
    Nothing fn cuGetErrorString(_, code: u32, text: &mut *const c_char) {
        *text = std::ptr::null();
        *text = match code {
            INVALID_PTX => c"a PTX JIT compilation failed".as_ptr(),
            ILLEGAL_ADDRESS => c"an illegal memory access was encountered".as_ptr(),
            ..1000 => c"an error of the fake driver".as_ptr(),
            _ => return Err(INVALID_VALUE),
        };
    }
    Init fn cuDeviceGetCount(_, count: &mut i32) {
        *count = setting("DEVICES", 1) as i32;
    }
    Init fn cuDeviceGet(_, device: &mut i32, ordinal: i32) {
        ensure(exists(ordinal), INVALID_DEVICE)?;
        *device = ordinal;
    }
    Init fn cuDeviceGetName(_, name: *mut u8, room: i32, device: i32) {
        ensure(exists(device), INVALID_DEVICE)?;
        write_string(name, room as usize, "fake driver on the PTX executor");
    }
    Init fn cuDeviceGetAttribute(_, value: &mut i32, attribute: u32, device: i32) {
        ensure(exists(device), INVALID_DEVICE)?;
        let chip = setting("CHIP", 90) as i32;
        *value = match attribute {
            16 => PROCESSORS as i32,
            39 => THREADS_PER_PROCESSOR as i32,
            75 => chip / 10,
            76 => chip % 10,
            _ => return Err(INVALID_VALUE),
        };
    }
    Init fn cuDeviceTotalMem_v2(_, bytes: &mut usize, device: i32) {
        ensure(exists(device), INVALID_DEVICE)?;
        *bytes = total_memory();
    }
    Init fn cuDevicePrimaryCtxRetain(_, context: &mut u64, device: i32) {
        ensure(exists(device), INVALID_DEVICE)?;
        *context = CONTEXT + device as u64;
    }
    Init fn cuCtxPushCurrent_v2(_, context: u64) {
        ensure(exists(context.wrapping_sub(CONTEXT) as i32), INVALID_CONTEXT)?;
        CONTEXTS.with_borrow_mut(|stack| stack.push(context));
    }
    Init fn cuCtxPopCurrent_v2(_, context: &mut u64) {
        *context = CONTEXTS.with_borrow_mut(Vec::pop).expect("a context is current");
    }
    Context fn cuMemAlloc_v2(card, address: &mut u64, len: usize) {
        ensure(len > 0, INVALID_VALUE)?;
        ensure(len <= card.free_bytes(), OUT_OF_MEMORY)?;
        *address = card.memory.allocate(len).ok_or(OUT_OF_MEMORY)?;
        own(card, *address);
        card.count("allocations", 1);
        protect(*address, len, false);
    }
    Context fn cuMemFree_v2(card, address: u64) {
        card.count("frees", 1);
        let range = card.memory.free(address);
        assert!(!card.awaits(range), "memory was freed before its work was waited for");
    }
    Init fn cuPointerGetAttribute(card, value: &mut i32, attribute: u32, address: u64) {
        let start = card.memory.start_of(address).filter(|_| attribute == 9).ok_or(INVALID_VALUE)?;
        *value = (card.owners[&start] - CONTEXT) as i32;
    }
    Context fn cuMemHostAlloc(card, address: &mut u64, len: usize, flags: u32) {
        ensure(len > 0 && flags < 8, INVALID_VALUE)?;
        *address = card.pinned.allocate(len).ok_or(OUT_OF_MEMORY)?;
        card.count("allocations", 1);
    }
    Context fn cuMemFreeHost(card, address: u64) {
        card.count("frees", 1);
        let range = card.pinned.free(address);
        assert!(!card.awaits(range), "pinned memory was freed before its work was waited for");
    }
    Context fn cuMemcpyHtoDAsync_v2(card, to: u64, from: u64, len: usize, stream: u64) {
        assert!(card.memory.holds(to, len) && card.pinned.holds(from, len), "a bad copy in");
        card.count("bytes in", len);
        queue(card, stream, Work::Copy { to, from, len });
    }
    Context fn cuMemcpyDtoHAsync_v2(card, to: u64, from: u64, len: usize, stream: u64) {
        assert!(card.pinned.holds(to, len) && card.memory.holds(from, len), "a bad copy out");
        card.count("bytes out", len);
        queue(card, stream, Work::Copy { to, from, len });
    }
    Context fn cuMemcpyDtoDAsync_v2(card, to: u64, from: u64, len: usize, stream: u64) {
        assert!(card.memory.holds(to, len) && card.memory.holds(from, len), "a bad copy");
        assert!(to.abs_diff(from) >= len as u64, "a copy overlaps itself");
        queue(card, stream, Work::Copy { to, from, len });
    }
    Context fn cuStreamCreate(card, stream: &mut u64, flags: u32) {
        ensure(flags < 2, INVALID_VALUE)?;
        *stream = card.handle();
        card.streams.create(*stream, current().expect("it was checked"), flags == 0);
    }
    Context fn cuStreamSynchronize(card, stream: u64) {
        let stream = stream_of(card, stream);
        let work = card.streams.take_through(stream);
        card.finish(work)?;
    }
    Context fn cuCtxSynchronize(card) {
        let work = card.streams.take_all(current().expect("it was checked"));
        card.finish(work)?;
    }
    Context fn cuStreamDestroy_v2(card, stream: u64) {
        card.streams.destroy(stream);
    }
    Context fn cuStreamGetId(card, stream: u64, id: &mut u64) {
        *id = stream_of(card, stream);
    }
    Context fn cuStreamBeginCapture_v2(card, stream: u64, _mode: u32) {
        let stream = stream_of(card, stream);
        *card.streams.is_capturing(stream) = true;
    }
    Context fn cuStreamIsCapturing(card, stream: u64, status: &mut u32) {
        let stream = stream_of(card, stream);
        *status = (*card.streams.is_capturing(stream)).into();
    }
    Context fn cuEventCreate(card, event: &mut u64, flags: u32) {
        ensure(flags < 8, INVALID_VALUE)?;
        *event = card.handle();
        card.events.insert(*event, None);
    }
    Context fn cuEventRecord(card, event: u64, stream: u64) {
        let stream = stream_of(card, stream);
        let task = card.streams.push(stream, None, None);
        card.events.insert(event, Some(task)).expect("an event is one that was created");
    }
    Context fn cuStreamWaitEvent(card, stream: u64, event: u64, flags: u32) {
        ensure(flags == 0, INVALID_VALUE)?;
        let stream = stream_of(card, stream);
        card.streams.push(stream, None, card.events[&event]);
    }
    Context fn cuEventDestroy_v2(card, event: u64) {
        card.events.remove(&event).expect("an event is one that was created");
    }
    Context fn cuModuleLoadDataEx(
        card, module: &mut u64, text: *const c_char, count: u32, options: *const u32, values: *const u64
    ) {
        let option = |wanted| {
            let index = (0..count as usize).find(|&index| *options.add(index) == wanted)?;
            Some(*values.add(index))
        };
        let program = Program::parse(&string(text)).map_err(|error| {
            if let (Some(log), Some(room @ 1..)) = (option(5), option(6)) {
                write_string(pointer(log), room as usize, &error.to_string());
            }
            INVALID_PTX
        })?;
        let newest = match setting("VERSION", 12040) as u32 {
            version @ 11000.. => (version / 1000 - 4, version % 1000 / 10),
            _ => (6, 0),
        };
        ensure(program.version() <= newest, UNSUPPORTED_PTX_VERSION)?;
        ensure(u64::from(program.target()) <= setting("CHIP", 90), INVALID_PTX)?;
        *module = card.handle();
        own(card, *module);
        if let Some(folder) = std::env::var_os("FAKE_CUDA_KEEP") {
            let file = Path::new(&folder).join(format!("{}-{module:x}.ptx", std::process::id()));
            std::fs::write(file, string(text)).expect("FAKE_CUDA_KEEP names a folder");
        }
        card.modules.insert(*module, Arc::new(program));
    }
    Context fn cuModuleGetFunction(card, function: &mut u64, module: u64, name: *const c_char) {
        let (program, entry) = (Arc::clone(&card.modules[&module]), string(name));
        ensure(program.parameter_sizes(&entry).is_some(), NOT_FOUND)?;
        *function = card.handle();
        card.functions.insert(*function, Function { module, program, entry });
    }
    Context fn cuFuncGetAttribute(card, value: &mut i32, attribute: u32, function: u64) {
        ensure(attribute == 3, INVALID_VALUE)?;
        *value = card.functions[&function].stack_bytes() as i32;
    }
    Context fn cuModuleUnload(card, module: u64) {
        assert!(!card.awaits_module(module), "a module was unloaded before its work was waited for");
        card.modules.remove(&module).expect("a module is one that was loaded");
        card.functions.retain(|_, function| function.module != module);
    }
    Context fn cuLaunchKernel(
        card, function: u64, grid: u32, grid_y: u32, grid_z: u32, block: u32, block_y: u32,
        block_z: u32, shared: u32, stream: u64, params: *const *const u64, extra: u64
    ) {
        let function = card.functions[&function].clone();
        let sizes = function.program.parameter_sizes(&function.entry).expect("it was found before");
        assert!(sizes.iter().all(|&size| size == 8), "only 64-bit parameters are modelled");
        assert_eq!([grid_y, grid_z, block_y, block_z], [1; 4], "only rows of threads are modelled");
        ensure(shared == 0 && extra == 0 && 8 * sizes.len() <= MOST_PARAMETER_BYTES, INVALID_VALUE)?;
        ensure((1..1 << 31).contains(&grid) && (1..=1024).contains(&block), INVALID_VALUE)?;
        let words: Vec<_> = (0..sizes.len()).map(|index| **params.add(index)).collect();
        let allocations = words.iter().filter_map(|&word| card.memory.start_of(word));
        for handle in allocations.chain([function.module]) {
            assert_eq!(card.owners.get(&handle).copied(), current(), "a launch mixes devices");
        }
        card.reserve_stacks(function.stack_bytes())?;
        *card.counter("last threads") = u64::from(grid) * u64::from(block);
        *card.counter("last word") = words.last().copied().unwrap_or(0);
        queue(card, stream, Work::Launch { function, grid, block, words });
    }
}

/// How often a function was called, or another figure by its name.
#[unsafe(no_mangle)]
unsafe extern "C" fn fakeCudaCount(name: *const c_char) -> u64 {
    let card = &mut *card();
    // SAFETY: the caller passes a C string.
    match &*unsafe { string(name) } {
        "buffers" => card.memory.count() as u64,
        "pinned buffers" => card.pinned.count() as u64,
        "stack bytes" => card.stacks as u64,
        "streams" => card.streams.created_count() as u64,
        "events" => card.events.len() as u64,
        "modules" => card.modules.len() as u64,
        "queued" => card.streams.work().count() as u64,
        "current contexts" => CONTEXTS.with_borrow(Vec::len) as u64,
        name => *card.counter(name),
    }
}

/// The calling thread's share of a counter, which tests that run side by side can rely on.
#[unsafe(no_mangle)]
unsafe extern "C" fn fakeCudaThreadCount(name: *const c_char) -> u64 {
    // SAFETY: the caller passes a C string.
    let name = unsafe { string(name) };
    THREAD_COUNTERS.with_borrow(|all| all.get(&name).copied().unwrap_or(0))
}

/// Makes the `nth` call of a function from now on, counting from 1, fail with `code`.
#[unsafe(no_mangle)]
unsafe extern "C" fn fakeCudaFail(name: *const c_char, nth: u64, code: u32) {
    // SAFETY: the caller passes a C string.
    let (card, name) = (&mut *card(), unsafe { string(name) });
    let at = *card.counter(&name) + nth;
    card.failures.insert(name, (at, code));
}
