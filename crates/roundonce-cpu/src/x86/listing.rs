//! An image as source for the GNU assembler.

use crate::program::Image;
use crate::source::{label, source};
use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind,
    SymbolResolver, SymbolResult,
};
use std::collections::BTreeSet;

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
            .then(|| SymbolResult::with_string(address, label(address)))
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

    let line = |inst: &Instruction| {
        let mut text = String::new();
        // The only padding is before a loop.
        if inst.mnemonic() != Mnemonic::Nop {
            formatter.format(inst, &mut text);
        } else if inst.next_ip().is_multiple_of(32) || targets.contains(&inst.ip()) {
            text += ".p2align 5";
        }
        (!text.is_empty()).then_some((inst.ip(), text))
    };
    source(image, name, &targets, insts.iter().filter_map(line))
}
