//! The driver layer by itself.

use crate::support::*;
use roundonce::{Backend, Fusion};
use roundonce_check::{BUFFER_LENGTH, Executable, Module, Part, Suite};
use roundonce_cuda::{Argument, Buffer, Device, Function, Grid, Routine, Stream};
use roundonce_ir::{Builder, DType, Op};
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

fn device() -> &'static Device {
    Device::get(0).unwrap()
}

fn conform(part: Part) {
    let backend = |module: &Module, fused| -> Result<Box<dyn Executable>, String> {
        let fusion = if fused { Fusion::Always } else { Fusion::Never };
        Backend::Cuda.executable(module, fusion, BUFFER_LENGTH).map_err(|error| error.to_string())
    };
    Suite::new(&backend).run(part).assert_passed();
    assert_nothing_is_held();
}

#[test]
fn written_kernels_conform_in_chunks() {
    with_fake(&[("CHIP", 75), ("MEMORY", 8192)], || conform(Part::Files));
}

#[test]
fn kernels_with_buffers_conform() {
    with_fake(&[], || conform(Part::Memory));
}

/// A kernel that stores a byte.
fn store(byte: u32) -> roundonce_cuda::Result<Arc<Function>> {
    let ptx = format!(
        ".version 6.0\n.target sm_70\n.address_size 64
        .visible .entry store(.param .u64 to) {{
            .reg .b64 %to;
            .reg .b16 %byte;
            ld.param.u64 %to, [to];
            mov.b16 %byte, {byte};
            st.global.u8 [%to], %byte;
            ret;
        }}"
    );
    Function::load(device(), &ptx, "store")
}

#[test]
fn any_ptx_runs_once_its_stream_is_waited_for() {
    with_fake(&[], || {
        let (mut buffer, stream) =
            (Buffer::new(device(), 3).unwrap(), Stream::new(device()).unwrap());
        buffer.upload(0, &[1, 2, 3]).unwrap();
        let (function, mut bytes) = (store(9).unwrap(), [0; 2]);
        // SAFETY: the byte is within the buffer. The fake driver runs nothing until it must.
        unsafe { stream.launch(&function, Grid::linear(1), &[buffer.address() + 2]) }.unwrap();
        buffer.download(1, &mut bytes).unwrap();
        assert_eq!(bytes, [2, 3]);
        stream.synchronize().unwrap();
        buffer.download(1, &mut bytes).unwrap();
        assert_eq!(bytes, [2, 9]);
    });
}

#[test]
fn refused_ptx_gives_the_drivers_log() {
    with_fake(&[], || {
        let error = Function::load(device(), "nonsense", "store").err().unwrap().to_string();
        assert!(error.contains("a PTX JIT compilation failed: line 1"), "{error}");
    });
}

#[test]
fn the_module_cache_is_bounded() {
    with_fake(&[], || {
        let held = store(1).unwrap();
        for byte in 2..400 {
            store(byte).unwrap();
            store(0).unwrap();
        }
        assert_eq!([c"cuModuleLoadDataEx", c"modules"].map(count), [400, 257]);
        drop(held);
        assert_eq!(count(c"modules"), 256);
    });
}

fn add_bytes() -> Routine {
    let builder = Builder::new();
    let operands = [(); 2].map(|()| builder.load(builder.input(DType::U8)));
    builder.store(builder.output(DType::U8), builder.op(Op::ADD, &operands));
    Routine::load(device(), &builder.finish(), true).unwrap()
}

#[test]
fn positions_go_past_32_bits() {
    with_fake(&[], || {
        const START: usize = (1 << 32) + 3;
        let mut long = Buffer::new(device(), START + 100).unwrap();
        long.upload(START, &[100; 100]).unwrap();
        let packed = Argument::Packed(long.address());
        let mut sums = [0; 100];
        // SAFETY: both inputs have these positions, and the output is exactly one of them.
        unsafe { add_bytes().compute(&[packed; 3], START..START + 100) }.unwrap();
        long.download(START, &mut sums).unwrap();
        assert_eq!(sums, [200; 100]);

        // The executor would take hours over the whole, so that launch is only looked at.
        let launches = count(c"cuLaunchKernel");
        // SAFETY: as above.
        unsafe { add_bytes().compute(&[packed; 3], 0..START) }.unwrap();
        fail(c"cuStreamSynchronize", 1, ILLEGAL_ADDRESS);
        device().wait().unwrap_err();
        assert_eq!([c"cuLaunchKernel", c"last word"].map(count), [launches + 1, START as u64]);
    });
}

#[test]
fn a_failure_leaves_the_later_outputs_untouched() {
    with_fake(&[("MEMORY", 4096)], || {
        let written = RefCell::new(Vec::new());
        // SAFETY: there is room for the range.
        let ones = |range: Range<usize>, to: *mut u8| unsafe { to.write_bytes(1, range.len()) };
        let note = |range, _| written.borrow_mut().extend(range);
        let operands = [Argument::Host(&ones), Argument::Host(&ones), Argument::Host(&note)];
        fail(c"cuLaunchKernel", 6, ILLEGAL_ADDRESS);
        // SAFETY: the operands are on the host, and take any range.
        unsafe { add_bytes().compute(&operands, 10..10_000) }.unwrap_err();
        let written = written.take();
        assert!(
            (1..9990).contains(&written.len())
                && written.iter().copied().eq(10..10 + written.len())
        );
    });
}
