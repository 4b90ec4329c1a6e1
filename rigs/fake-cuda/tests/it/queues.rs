//! Work that the host does not wait for, and its order.

use crate::support::*;
use roundonce::{Arg, Backend, DType, DeviceArray, ErrorKind};
use roundonce_cuda::{Argument, Buffer, Device, Queue, Routine, Stream};
use roundonce_ir::{Builder, Op};
use std::ffi::c_void;
use std::mem::transmute;

const PER_THREAD: usize = 2;

fn device() -> &'static Device {
    Device::get(0).unwrap()
}

/// A stream that is ordered with no other.
fn side_stream() -> Stream {
    Stream::new(device()).unwrap()
}

fn on<T>(stream: &Stream, calls: impl FnOnce() -> T) -> T {
    // SAFETY: the stream is alive. Where a test leaves work unordered, the fake driver runs it in turn.
    unsafe { roundonce::with_cuda_stream(stream.raw(), calls) }
}

fn update(text: &str, x: &mut DeviceArray) {
    compile(text, Backend::Auto).unwrap().run(&[Arg::Output(0)], &mut [x.view_mut()]).unwrap();
}

fn values(array: &DeviceArray) -> Vec<i32> {
    array.download().unwrap().into_vec().unwrap()
}

#[test]
fn work_on_a_stream_is_seen_there_and_elsewhere_only_after_a_wait() {
    with_fake(&[], || {
        let (stream, mut x) = (side_stream(), DeviceArray::upload(&[1, 2]).unwrap());
        on(&stream, || update("x*10", &mut x));
        assert_eq!((values(&x), count(c"queued")), (vec![1, 2], 1));
        assert_eq!(on(&stream, || values(&x)), [10, 20]);
        on(&stream, || update("x + 1", &mut x));
        on(&stream, || x.wait()).unwrap();
        assert_eq!(values(&x), [11, 21]);
    });
}

#[test]
fn chunks_of_host_arrays_run_after_the_callers_stream() {
    with_fake(&[("MEMORY", 30_000)], || {
        let (stream, host) = (side_stream(), ramp(5000));
        let mut x = DeviceArray::upload(&host).unwrap();
        let sums = on(&stream, || {
            update("-x", &mut x);
            compile("x + y", Backend::Auto).unwrap().eval(&[(&x).into(), (&host).into()]).unwrap()
        });
        assert_eq!(sums[0].as_slice::<i32>().unwrap(), [0; 5000]);
        assert!(count(c"cuLaunchKernel") > 3);
    });
}

/// The fake driver aborts if queued work loses its memory or its code.
#[test]
fn memory_and_code_may_be_dropped_under_queued_work() {
    with_fake(&[], || {
        let (stream, x) = (side_stream(), DeviceArray::upload(&[1, 2]).unwrap());
        let negate = compile("-x", Backend::Auto).unwrap();
        let y = on(&stream, || negate.eval_on_device(&[(&x).into()])).unwrap().remove(0);
        drop(x);
        assert_eq!(on(&stream, || values(&y)), [-1, -2]);

        let word = Buffer::new(device(), 8).unwrap();
        on(&stream, || store_sum(&sum_of_scalars(1), &word, &[7]));
        // These push its module out of the cache.
        let empty =
            |number| format!(".version 6.0 .target sm_70 .address_size 64 .entry e{number}() {{}}");
        for number in 0..260 {
            roundonce_cuda::Function::load(device(), &empty(number), &format!("e{number}"))
                .unwrap();
        }
        assert_eq!(word_in(&word), 7);
    });
}

fn sum_of_scalars(count: usize) -> Routine {
    let builder = Builder::new();
    let output = builder.output(DType::U64);
    let terms = (0..count).map(|_| builder.load(builder.scalar(DType::U64)));
    builder.store(output, terms.reduce(|a, b| builder.op(Op::ADD, &[a, b])).unwrap());
    Routine::load(device(), &builder.finish(), true).unwrap()
}

fn store_sum(routine: &Routine, to: &Buffer, terms: &[u64]) {
    let terms = terms.iter().copied().map(Argument::Scalar);
    let args = Vec::from_iter([Argument::Packed(to.address())].into_iter().chain(terms));
    // SAFETY: the buffer has a word.
    unsafe { routine.compute(&args, 0..1) }.unwrap();
}

fn word_in(buffer: &Buffer) -> u64 {
    let mut bytes = [0; 8];
    buffer.download(0, &mut bytes).unwrap();
    u64::from_ne_bytes(bytes)
}

#[test]
fn tables_and_scratch_memory_take_no_wait_and_streams_use_them_in_turn() {
    with_fake(&[], || {
        let with_local = "version 1\noutput @y: u64\nscalar @x: u64\nlocal @a: u64 [200]\nkernel {
            %x = load @x\n%i = index\nwrite @a, bool:true, %i, %x\n%y = read @a, bool:true, %i
            store @y, %y\n}";
        let scratch = Routine::load(device(), &with_local.parse().unwrap(), true).unwrap();
        let (table, terms) = (sum_of_scalars(600), Vec::from_iter(1..=600));
        let streams = [(); 2].map(|()| side_stream());
        let words = [(); 3].map(|()| Buffer::new(device(), 8).unwrap());
        store_sum(&table, &words[0], &[0; 600]);

        let costs = || [c"waits", c"allocations", c"frees", c"bytes in"].map(count);
        let before = costs();
        store_sum(&table, &words[0], &terms);
        on(&streams[0], || store_sum(&scratch, &words[1], &[5]));
        on(&streams[1], || store_sum(&table, &words[2], &[2; 600]));
        assert_eq!(costs(), before);
        streams[1].synchronize().unwrap();
        assert_eq!(count(c"queued"), 0);
        assert_eq!(words.each_ref().map(word_in), [600 * 601 / 2, 5, 1200]);
    });
}

#[test]
fn only_queues_that_are_one_stream_have_one_number() {
    with_fake(&[], || {
        let streams = [(); 2].map(|()| side_stream());
        let handles = [0, 1, PER_THREAD, streams[0].raw().addr(), streams[1].raw().addr()];
        // SAFETY: the streams are alive.
        let number = |handle| unsafe { Queue::of_stream(handle) }.scope(|| device().queue_number());
        let here = handles.map(number);
        let there = std::thread::spawn(move || handles.map(number)).join().unwrap();
        assert_eq!([here[1], device().queue_number()], [here[0]; 2]);
        assert_eq!([0, 2, 3, 4].map(|at| here[at] == there[at]), [true, false, true, true]);
        let distinct = std::collections::HashSet::<_>::from_iter(here.into_iter().chain(there));
        assert_eq!(distinct.len(), 5);
    });
}

#[test]
fn a_panic_restores_the_queue() {
    with_fake(&[], || {
        let (stream, before) = (side_stream(), Queue::current());
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| on(&stream, || panic!())))
            .unwrap_err();
        assert_eq!(Queue::current(), before);
    });
}

#[test]
fn a_stream_that_is_being_captured_is_refused() {
    with_fake(&[], || {
        type OnHandle = unsafe extern "C" fn(*mut c_void, u32) -> u32;
        type Retain = unsafe extern "C" fn(&mut *mut c_void, i32) -> u32;
        type Push = unsafe extern "C" fn(*mut c_void) -> u32;
        let (stream, mut x) = (side_stream(), DeviceArray::upload(&[1]).unwrap());
        let mut context = std::ptr::null_mut();
        // SAFETY: these are the functions' types.
        unsafe {
            transmute::<*mut c_void, Retain>(symbol(c"cuDevicePrimaryCtxRetain"))(&mut context, 0);
            transmute::<*mut c_void, Push>(symbol(c"cuCtxPushCurrent_v2"))(context);
            transmute::<*mut c_void, OnHandle>(symbol(c"cuStreamBeginCapture_v2"))(stream.raw(), 0);
        }
        let kernel = compile("-x", Backend::Auto).unwrap();
        let launch = on(&stream, || kernel.run(&[Arg::Output(0)], &mut [x.view_mut()]));
        for error in [launch.unwrap_err(), on(&stream, || x.download()).unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.message().contains("CUDA graph"), "{error}");
        }
    });
}
