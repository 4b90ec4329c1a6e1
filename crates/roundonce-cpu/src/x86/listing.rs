//! An image as source for the GNU assembler.

use crate::program::Image;
use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind,
    SymbolResolver, SymbolResult,
};
use std::collections::BTreeSet;
use std::fmt::Write;

/// Names the targets of jumps and the constants by their offsets.
struct Labels;

fn target(inst: &Instruction) -> Option<u64> {
    let jumps = inst.op0_kind() == OpKind::NearBranch64;
    let constant = inst.is_ip_rel_memory_operand().then(|| inst.ip_rel_memory_address());
    jumps.then(|| inst.near_branch_target()).or(constant)
}

impl SymbolResolver for Labels {
    fn symbol(
        &mut self,
        inst: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_address = matches!(inst.op_kind(operand?), OpKind::NearBranch64 | OpKind::Memory);
        (is_address && target(inst).is_some())
            .then(|| SymbolResult::with_string(address, format!(".L{address:x}")))
    }
}

pub(crate) fn assembly(image: &Image, name: &str) -> String {
    let insts: Vec<Instruction> =
        Decoder::new(64, &image.bytes[..image.code_size], DecoderOptions::NONE)
            .into_iter()
            .collect();
    let targets: BTreeSet<u64> = insts.iter().filter_map(target).collect();
    let mut formatter = GasFormatter::with_options(Some(Box::new(Labels)), None);
    formatter.options_mut().set_rip_relative_addresses(true);
    formatter.options_mut().set_space_after_operand_separator(true);
    formatter.options_mut().set_uppercase_hex(false);

    let symbol = |suffix: &str| format!("\"{}{suffix}\"", name.escape_default());
    let (entry, scratch) = (symbol(""), symbol("_scratch_bytes"));
    let mut text =
        format!("\t.text\n\t.globl {entry}\n\t.type {entry}, @function\n\t.p2align 6\n{entry}:\n");
    let mut line = |offset: u64, line: &str| {
        if targets.contains(&offset) {
            let _ = writeln!(text, ".L{offset:x}:");
        }
        let _ = writeln!(text, "\t{line}");
    };
    for inst in &insts {
        let mut formatted = String::new();
        formatter.format(inst, &mut formatted);
        // The only padding is before a loop.
        match inst.mnemonic() {
            Mnemonic::Nop
                if !inst.next_ip().is_multiple_of(32) && !targets.contains(&inst.ip()) => {}
            Mnemonic::Nop => line(inst.ip(), ".p2align 5"),
            _ => line(inst.ip(), &formatted),
        }
    }
    line(u64::MAX, ".p2align 6");
    let mut offset = image.pool_start as u64;
    while let rest @ [_, ..] = &image.bytes[offset as usize..] {
        let next = targets.range(offset + 1..).next().map_or(u64::MAX, |next| next - offset);
        let words = rest[..rest.len().min(next.min(32) as usize)].as_chunks().0;
        let numbers = words.iter().map(|&word| format!("{:#018x}", u64::from_le_bytes(word)));
        line(offset, &format!(".quad {}", numbers.collect::<Vec<_>>().join(", ")));
        offset += 8 * words.len() as u64;
    }
    text + &format!(
        "\t.section .rodata\n\t.globl {scratch}\n\t.p2align 3\n{scratch}:\n\t.quad {}\n\t.section .note.GNU-stack, \"\", @progbits\n",
        image.scratch_bytes
    )
}
