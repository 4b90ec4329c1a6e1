//! Puts the operands of a vector instruction in the fields that its form has for them.

use super::assembler::Operand;
use super::emit::Emitter;
use super::opcodes::*;
use super::prefixes::WriteMask;

/// The truth tables of the three operands of `vpternlog`. A function of these is its own table.
pub(super) const LOGIC_INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// Applies a truth table to three others.
pub(super) fn compose(table: u8, [a, b, c]: [u8; 3]) -> u8 {
    let row = |bit: u8| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
    (0..8).map(|bit| (table >> row(bit) & 1) << bit).sum()
}

pub(super) fn register(operand: Operand) -> u8 {
    let Operand::Register(register) = operand else {
        unreachable!("this operand is never in memory")
    };
    register
}

fn in_memory(operand: Operand) -> bool {
    !matches!(operand, Operand::Register(_))
}

impl Emitter<'_> {
    pub(super) fn copy(&mut self, register: u8, from: Operand) {
        match from {
            Operand::Register(other) if other == register => {}
            Operand::Broadcast(offset) => {
                self.asm.vector(VPBROADCASTQ, register, 0, Operand::Pool(offset), 0)
            }
            _ => self.asm.vector(VMOVUPS, register, 0, from, 0),
        }
    }

    pub(super) fn instruction(
        &mut self,
        opcode: Opcode,
        immediate: u8,
        result: u8,
        [a, b, c]: [Operand; 3],
        mask: WriteMask,
    ) {
        let (first, second, last) = match opcode.form {
            Form::Unary => (result, 0, a),
            Form::Commutative if in_memory(a) => (result, register(b), a),
            Form::Binary | Form::Commutative => (result, register(a), b),
            Form::Blend => {
                return self.asm.vector(opcode, result, register(a), b, register(c) << 4);
            }
            Form::Shift(extension) => (extension, result, a),
            Form::Extract => (register(a), 0, Operand::Register(result)),
            Form::Tied => {
                self.copy(result, a);
                (result, register(b), c)
            }
        };
        self.asm.masked(opcode, first, second, last, immediate, mask);
    }

    /// Picks the operand order that overwrites whichever source shares the result's register.
    pub(super) fn fma(&mut self, opcode_132: Opcode, result: u8, [mut a, mut b, c]: [Operand; 3]) {
        let target = Operand::Register(result);
        if b == target || a != target && in_memory(b) {
            (a, b) = (b, a);
        }
        if a != target && c != target {
            self.copy(result, a);
            a = target;
        }
        let (order, second, third) = match () {
            _ if a != target => (0x20, b, a),
            _ if in_memory(b) => (0x00, c, b),
            _ => (0x10, b, c),
        };
        let opcode = Opcode { byte: opcode_132.byte + order, ..opcode_132 };
        self.asm.vector(opcode, result, register(second), third, 0);
    }

    /// The same for `vpternlog`, whose table follows the order.
    pub(super) fn logic(&mut self, table: u8, result: u8, sources: [Operand; 3]) {
        let mut order = [0, 1, 2];
        order.sort_by_key(|&i| (sources[i] != Operand::Register(result), in_memory(sources[i])));
        let mut inputs = [0; 3];
        order.into_iter().zip(LOGIC_INPUTS).for_each(|(source, input)| inputs[source] = input);
        self.instruction(
            VPTERNLOGQ,
            compose(table, inputs),
            result,
            order.map(|i| sources[i]),
            WriteMask::NONE,
        );
    }
}
