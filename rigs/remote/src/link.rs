//! Places an object's sections at the guest's address for code, and applies its relocations.
//!
//! A linker would cost a process for each of thousands of kernels.

use crate::ENTRY;
use crate::job::{CODE, JOB};
use object::read::elf::ElfFile64;
use object::{
    Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, SectionFlags, elf,
};
use roundonce_ir::Fault;
use std::collections::HashMap;

pub struct Linked {
    pub bytes: Vec<u8>,
    pub entry: usize,
    pub streaming_entry: Option<usize>,
    pub scratch_bytes: usize,
}

/// A place in the bytes that refers to an address.
struct Reference {
    kind: u32,
    offset: usize,
    target: i64,
}

impl Reference {
    fn distance(&self) -> i64 {
        self.target - (CODE + self.offset) as i64
    }
}

pub fn link(object: &[u8]) -> Result<Linked, Fault> {
    let file = ElfFile64::<LittleEndian>::parse(object)?;
    let (mut bytes, mut starts) = (Vec::new(), HashMap::new());
    for section in file.sections() {
        let SectionFlags::Elf { sh_flags } = section.flags() else { continue };
        if sh_flags & u64::from(elf::SHF_ALLOC) != 0 && section.name()? != ".eh_frame" {
            let start = bytes.len().next_multiple_of(section.align().max(1) as usize);
            bytes.resize(start, 0);
            bytes.extend_from_slice(section.data()?);
            bytes.resize(start + section.size() as usize, 0);
            starts.insert(section.index(), start);
        }
    }
    if bytes.len() > JOB - CODE {
        Err("the code is too large")?;
    }
    let address = |symbol: object::read::elf::ElfSymbol64<LittleEndian>| {
        let start = symbol.section_index().and_then(|section| starts.get(&section));
        let undefined = || format!("`{}` is undefined", symbol.name().unwrap_or_default());
        start.map(|start| CODE + start + symbol.address() as usize).ok_or_else(undefined)
    };
    let mut references = Vec::new();
    for (&section, start) in &starts {
        for (offset, relocation) in file.section_by_index(section)?.relocations() {
            // Those with no symbol only permit a linker to shorten the code.
            if let RelocationTarget::Symbol(symbol) = relocation.target()
                && let RelocationFlags::Elf { r_type: kind } = relocation.flags()
            {
                let target = address(file.symbol_by_index(symbol)?)? as i64 + relocation.addend();
                references.push(Reference { kind, offset: start + offset as usize, target });
            }
        }
    }
    for reference in &references {
        let place = &mut bytes[reference.offset..];
        let applied = match file.architecture() {
            Architecture::X86_64 => x86_64(place, reference),
            Architecture::Aarch64 => aarch64(place, reference),
            Architecture::Riscv64 => riscv64(place, reference, &references),
            _ => None,
        };
        applied.ok_or_else(|| format!("cannot apply a relocation of type {}", reference.kind))?;
    }
    let named = |suffix: &str| {
        let name = format!("{ENTRY}{suffix}");
        file.symbol_by_name(&name).ok_or(format!("`{name}` is missing")).and_then(address)
    };
    let scratch_bytes = bytes[named("_scratch_bytes")? - CODE..].first_chunk().ok_or("no size")?;
    Ok(Linked {
        entry: named("")?,
        streaming_entry: named("_streaming").ok(),
        scratch_bytes: u64::from_le_bytes(*scratch_bytes) as usize,
        bytes,
    })
}

/// Adds to a little-endian number of `size` bytes. In an instruction, the field is still zero.
fn add(place: &mut [u8], size: usize, value: i64) -> Option<()> {
    let mut word = [0; 8];
    word[..size].copy_from_slice(place.get(..size)?);
    let sum = i64::from_le_bytes(word).wrapping_add(value);
    place[..size].copy_from_slice(&sum.to_le_bytes()[..size]);
    Some(())
}

fn x86_64(place: &mut [u8], reference: &Reference) -> Option<()> {
    match reference.kind {
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => add(place, 4, reference.distance()),
        elf::R_X86_64_32 | elf::R_X86_64_32S => add(place, 4, reference.target),
        elf::R_X86_64_64 => add(place, 8, reference.target),
        _ => None,
    }
}

fn aarch64(place: &mut [u8], reference: &Reference) -> Option<()> {
    let low = |scale: u32| (reference.target & 0xfff) >> scale << 10;
    let field = match reference.kind {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => (reference.distance() >> 2) & 0x3ff_ffff,
        elf::R_AARCH64_ADR_PREL_PG_HI21 => {
            let pages = (reference.target >> 12) - ((CODE + reference.offset) >> 12) as i64;
            (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => low(0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => low(1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => low(2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => low(3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => low(4),
        _ => return None,
    };
    add(place, 4, field)
}

fn riscv64(place: &mut [u8], reference: &Reference, all: &[Reference]) -> Option<()> {
    let high = |value: i64| (value + 0x800) & !0xfff;
    // The low part of a distance refers to the instruction that has the high part.
    let paired = || {
        let is_pair = |other: &&Reference| {
            other.kind == elf::R_RISCV_PCREL_HI20
                && (CODE + other.offset) as i64 == reference.target
        };
        all.iter().find(is_pair).map(Reference::distance)
    };
    let distance = reference.distance();
    match reference.kind {
        elf::R_RISCV_CALL | elf::R_RISCV_CALL_PLT => {
            add(place, 4, high(distance))?;
            add(&mut place[4..], 4, distance << 20)
        }
        elf::R_RISCV_PCREL_HI20 => add(place, 4, high(distance)),
        elf::R_RISCV_PCREL_LO12_I => add(place, 4, paired()? << 20),
        elf::R_RISCV_HI20 => add(place, 4, high(reference.target)),
        elf::R_RISCV_LO12_I => add(place, 4, reference.target << 20),
        elf::R_RISCV_32 | elf::R_RISCV_ADD32 => add(place, 4, reference.target),
        elf::R_RISCV_SUB32 => add(place, 4, -reference.target),
        _ => None,
    }
}
