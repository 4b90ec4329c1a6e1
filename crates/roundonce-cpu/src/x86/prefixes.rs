//! Encodes vector instructions: with VEX for AVX2, and with EVEX for AVX-512.

use super::Width;
use super::assembler::{Assembler, Operand, extension_bits};
use super::opcodes::{Length, Opcode, Span};

/// The lanes that an EVEX instruction writes.
#[derive(Clone, Copy)]
pub(super) struct WriteMask {
    /// A mask register, or 0 for all lanes.
    pub register: u8,
    /// Whether the other lanes become zero.
    pub zeroing: bool,
}

impl WriteMask {
    pub const NONE: Self = Self::merging(0);

    pub const fn merging(register: u8) -> Self {
        Self { register, zeroing: false }
    }
}

impl Assembler {
    /// A vector or mask instruction; `second` is its `vvvv` register, or 0 where it has none.
    pub fn vector(
        &mut self,
        opcode: Opcode,
        register: u8,
        second: u8,
        operand: Operand,
        immediate: u8,
    ) {
        self.masked(opcode, register, second, operand, immediate, WriteMask::NONE);
    }

    /// The same, in some lanes only.
    pub fn masked(
        &mut self,
        opcode: Opcode,
        register: u8,
        second: u8,
        operand: Operand,
        immediate: u8,
        mask: WriteMask,
    ) {
        let length = match opcode.length {
            Length::Xmm => 16,
            Length::Ymm => 32,
            Length::Half => self.width.bytes() as u8 / 2,
            Length::Full => self.width.bytes() as u8,
        };
        let unit = if self.width == Width::Ymm || opcode.vex_only {
            self.vex(opcode, length, register, second, operand);
            1
        } else {
            self.evex(opcode, length, register, second, operand, mask);
            match opcode.span {
                Span::Part(divisor) => length / divisor,
                Span::Bytes(bytes) => bytes,
            }
        };
        self.operands(
            register,
            operand,
            unit.into(),
            &[immediate][..usize::from(opcode.immediate)],
        );
    }

    fn vex(&mut self, opcode: Opcode, length: u8, register: u8, second: u8, operand: Operand) {
        let extension = extension_bits(register, operand);
        let tail = (!second & 15) << 3 | (length / 32) << 2 | opcode.prefix;
        if opcode.map == 1 && !opcode.w && extension & 3 == 0 {
            self.raw(&[0xc5, (!extension & 4) << 5 | tail, opcode.byte]);
        } else {
            self.raw(&[
                0xc4,
                !extension << 5 | opcode.map,
                u8::from(opcode.w) << 7 | tail,
                opcode.byte,
            ]);
        }
    }

    fn evex(
        &mut self,
        opcode: Opcode,
        length: u8,
        register: u8,
        second: u8,
        operand: Operand,
        mask: WriteMask,
    ) {
        // The fifth bit of the last operand is X for a register, and V' for a vector of indices.
        let (x, v) = match operand {
            Operand::Register(other) => (other >> 4, second >> 4),
            Operand::Memory { index: Some((index, _)), .. } => (0, (second | index) >> 4),
            _ => (0, second >> 4),
        };
        let extension = (extension_bits(register, operand) | x << 1) << 1 | register >> 4;
        let special = opcode.rounding.is_some() || matches!(operand, Operand::Broadcast(_));
        let length = opcode.rounding.unwrap_or(length / 32);
        self.raw(&[
            0x62,
            !extension << 4 | opcode.map,
            u8::from(opcode.quad) << 7 | (!second & 15) << 3 | 4 | opcode.prefix,
            u8::from(mask.zeroing) << 7
                | length << 5
                | u8::from(special) << 4
                | (v ^ 1) << 3
                | mask.register,
            opcode.byte,
        ]);
    }
}
