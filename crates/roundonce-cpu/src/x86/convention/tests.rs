//! Code in the Windows convention, called by its rules on any x86-64 system.

use super::{Convention, caller};
use crate::Processor;
use crate::x86::Width;
use memmap2::{Mmap, MmapMut};
use roundonce_check::{Part, Suite};
use roundonce_ir::{Executable, Fault, Module};
use std::arch::naked_asm;

struct Windows {
    code: Mmap,
    streaming_entry: Option<usize>,
    scratch_bytes: usize,
}

impl Windows {
    fn new(module: &Module, fused: bool, width: Width) -> Self {
        let image = width.encode(&width.lower(module, fused), Convention::Windows);
        let mut pages = MmapMut::map_anon(image.bytes.len()).unwrap();
        pages.copy_from_slice(&image.bytes);
        let code = pages.make_exec().unwrap();
        Self { code, streaming_entry: image.streaming_entry, scratch_bytes: image.scratch_bytes }
    }
}

impl Executable for Windows {
    unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool) -> Result<(), Fault> {
        let aligned = args.iter().all(|arg| arg.addr().is_multiple_of(64));
        let entry = self.streaming_entry.filter(|_| streaming && aligned).unwrap_or(0);
        let entry = self.code[entry..].as_ptr();
        // SAFETY: the arguments are those of `Routine::run`.
        Ok(unsafe { caller::call(entry, args.as_ptr(), count, self.scratch_bytes, false) }?)
    }
}

fn usable_widths() -> impl Iterator<Item = Width> {
    [Processor::Avx2, Processor::Avx512]
        .into_iter()
        .filter(|each| each.usable().is_ok())
        .map(Width::of)
}

fn run<const N: usize>(module: &Module, width: Width, args: [*mut u8; N], count: usize) {
    // SAFETY: each test passes what its module takes.
    unsafe { Windows::new(module, true, width).run(&args, count, false) }.unwrap();
}

#[test]
fn kernels_compute_the_same_and_preserve_the_registers() {
    for width in usable_widths() {
        let backend =
            |module: &Module, fused| Ok(Box::new(Windows::new(module, fused, width)) as _);
        Suite::new(&backend).run(Part::Files).assert_passed();
    }
}

#[test]
fn a_frame_may_span_pages_or_lie_in_scratch_memory() {
    for (width, length) in usable_widths().flat_map(|width| [(width, 100), (width, 5000)]) {
        let text = format!(
            "version 1\ninput @x: u32\noutput @y: u32\nlocal @a: u32 [{length}]\nkernel {{\n\
             %x = load @x\n%i = index\nwrite @a, bool:true, %i, %x\n\
             %y = read @a, bool:true, %i\nstore @y, %y\n}}"
        );
        let module = text.parse().unwrap();
        assert_eq!(Windows::new(&module, true, width).scratch_bytes > 0, length > 1000);
        let (mut x, mut y): (Vec<u32>, _) = ((1000..1077).collect(), vec![0_u32; 77]);
        run(&module, width, [x.as_mut_ptr().cast(), y.as_mut_ptr().cast()], 77);
        assert_eq!(x, y);
    }
}

/// Adds two arguments, the function's second word and the misalignment of the stack. It uses all
/// of its shadow space and the general registers that it may.
#[unsafe(naked)]
unsafe extern "win64" fn sum(function: *const usize, args: *const u64, stride: usize) -> u64 {
    naked_asm!(
        "lea rax, [rsp + 8]",
        "and eax, 15",
        "add rax, [rcx + 8]",
        "add rax, [rdx]",
        "add rax, [rdx + 8 * r8]",
        ".irp offset, 8, 16, 24, 32",
        "mov qword ptr [rsp + \\offset], -1",
        ".endr",
        ".irp register, rcx, rdx, r8, r9, r10, r11",
        "mov \\register, -1",
        ".endr",
        "ret",
    )
}

#[test]
fn a_host_function_gets_its_arguments_and_its_shadow_space() {
    let text = "version 1\ninput @x: u64\noutput @y: u64\nhost @h: u64\nkernel {\n\
                %x = load @x\n%twice = add %x, %x\n%y = host @h, %x, %twice\nstore @y, %y\n}";
    for width in usable_widths() {
        let mut function = [sum as *const () as usize, 1000];
        let (mut x, mut y): (Vec<u64>, _) = ((0..150).collect(), vec![0_u64; 150]);
        let args = [x.as_mut_ptr().cast(), y.as_mut_ptr().cast(), function.as_mut_ptr().cast()];
        run(&text.parse().unwrap(), width, args, 150);
        assert!(y.into_iter().eq((0..150).map(|x| 3 * x + 1000)));
    }
}
