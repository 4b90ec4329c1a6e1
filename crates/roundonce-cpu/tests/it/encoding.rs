//! Our x86 encodings against a decoder and against the GNU assembler.
//!
//! The listing is what iced decodes from our bytes. Assembled again, it must decode alike, which
//! an invalid or a misprinted instruction does not.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};
use roundonce_check::{random_memory_program, random_program};
use roundonce_cpu::{Code, Processor};
use roundonce_ir::{Builder, DType, Module, Op, Rounding};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// Each operation on each type, and programs with branches, calls, spills and indexed memory.
fn modules() -> Vec<Module> {
    use Op::*;
    let modes = [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up];
    let rounding = [Add, Sub, Mul, Div, Sqrt, Fma, Round].map(|op| modes.map(op));
    let casts: Vec<_> = DType::NATIVE.iter().map(|&to| modes.map(|mode| Cast(to, mode))).collect();
    let others = [
        Neg,
        Abs,
        CopySign,
        Min,
        Max,
        Eq,
        Ne,
        Lt,
        Le,
        Not,
        And,
        Or,
        Xor,
        Shl,
        Shr,
        LeadingZeros,
        MulHalves,
    ];
    let ops = [rounding.as_flattened(), casts.as_flattened(), &others].concat();
    let all_on = |ty: DType| {
        let builder = Builder::new();
        let a = builder.load(builder.input(ty));
        let operands = [a, builder.load(builder.scalar(ty)), builder.constant(ty, 1)];
        for &op in ops.iter().filter(|op| op.result_type(ty).is_some()) {
            for b in operands {
                let result = builder.op(op, &[a, b, a][..op.arity()]);
                builder.store(builder.output(builder.ty(result)), result);
            }
        }
        builder.finish()
    };
    let programs = (0..12).flat_map(|seed| [random_program(seed), random_memory_program(seed)]);
    DType::NATIVE
        .iter()
        .copied()
        .map(all_on)
        .chain(programs)
        .chain([crate::host::KERNEL.parse().unwrap()])
        .collect()
}

fn run(command: &mut Command) {
    let output = command.output().expect("binutils, which come with the linker");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn text_section(object: &Path) -> Vec<u8> {
    run(Command::new("objcopy").args(["-O", "binary", "-j", ".text"]).arg(object));
    std::fs::read(object).unwrap()
}

/// The first instructions, without padding.
fn decode(bytes: &[u8], count: usize) -> Vec<Instruction> {
    let all = Decoder::new(64, bytes, DecoderOptions::NONE).into_iter();
    all.filter(|inst| inst.mnemonic() != Mnemonic::Nop).take(count).collect()
}

/// What does not depend on the choice of encoding: a constant counts by its value, not its place.
fn meaning<'a>(inst: &Instruction, bytes: &'a [u8]) -> impl PartialEq + std::fmt::Debug + use<'a> {
    let registers: Vec<_> = (0..inst.op_count()).map(|i| inst.op_register(i)).collect();
    let immediate =
        inst.op_kinds().any(|kind| kind == OpKind::Immediate8).then(|| inst.immediate8());
    let memory = match inst.is_ip_rel_memory_operand() {
        true => Err(&bytes[inst.ip_rel_memory_address() as usize..][..8]),
        false => Ok(inst.op_kinds().any(|kind| kind == OpKind::Memory).then(|| {
            (
                inst.memory_base(),
                inst.memory_index(),
                inst.memory_index_scale(),
                inst.memory_displacement64(),
            )
        })),
    };
    let evex =
        (inst.op_mask(), inst.zeroing_masking(), inst.rounding_control(), inst.is_broadcast());
    (inst.mnemonic(), registers, immediate, memory, evex)
}

#[test]
fn every_listing_assembles_to_the_same_instructions() {
    let path = |name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("encoding-{name}"));
    let modules = modules();
    for (processor, least) in [(Processor::Avx2, 110), (Processor::Avx512, 150)] {
        let mut seen = BTreeSet::new();
        for module in &modules {
            let code = Code::compile(module, true, processor);
            let listing = code.assembly("k");
            let lines = listing.lines().filter_map(|line| line.strip_prefix('\t'));
            let lines: Vec<&str> = lines.filter(|line| !line.starts_with('.')).collect();
            assert!(!listing.contains("(bad)"), "{listing}");
            std::fs::write(path("ours.o"), code.object("k")).unwrap();
            std::fs::write(path("gnu.s"), &listing).unwrap();
            run(Command::new("as")
                .arg("--fatal-warnings")
                .arg(path("gnu.s"))
                .arg("-o")
                .arg(path("gnu.o")));
            let [ours, gnu] = ["ours.o", "gnu.o"].map(|name| text_section(&path(name)));
            let [our_insts, gnu_insts] = [&ours, &gnu].map(|bytes| decode(bytes, lines.len()));
            for (i, line) in lines.iter().enumerate() {
                assert_eq!(meaning(&our_insts[i], &ours), meaning(&gnu_insts[i], &gnu), "{line}");
                seen.insert(our_insts[i].mnemonic());
            }
        }
        assert!(seen.len() >= least, "{} mnemonics", seen.len());
    }
}
