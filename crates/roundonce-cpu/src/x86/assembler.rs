//! Encodes instructions into bytes.

use super::Width;

pub(super) const RAX: u8 = 0;
pub(super) const RCX: u8 = 1;
pub(super) const RDX: u8 = 2;
pub(super) const RBX: u8 = 3;
pub(super) const RSP: u8 = 4;
pub(super) const RBP: u8 = 5;
pub(super) const RSI: u8 = 6;
pub(super) const RDI: u8 = 7;

/// The register-or-memory operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(u8),
    /// `[base + index * scale + offset]`.
    Memory {
        base: u8,
        index: Option<(u8, u8)>,
        offset: i32,
    },
    /// An offset in the pool.
    Pool(u32),
    /// The same, of one element that EVEX repeats.
    Broadcast(u32),
}

pub(super) fn at(base: u8, offset: usize) -> Operand {
    Operand::Memory { base, index: None, offset: offset as i32 }
}

/// The condition field of a jump.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Below = 2,
    AboveOrEqual = 3,
    Zero = 4,
    NotZero = 5,
    BelowOrEqual = 6,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
}

/// The opcode extension of an integer operation with an immediate.
#[derive(Clone, Copy)]
pub(super) enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

pub(super) struct Assembler {
    pub width: Width,
    pub bytes: Vec<u8>,
    labels: Vec<usize>,
    /// The position of each 32-bit distance to a label.
    jumps: Vec<(usize, Label)>,
    /// The position of each 32-bit distance to the pool, which holds the rest of the sum.
    pool_uses: Vec<usize>,
}

impl Assembler {
    pub fn new(width: Width) -> Self {
        Self {
            width,
            bytes: Vec::new(),
            labels: Vec::new(),
            jumps: Vec::new(),
            pool_uses: Vec::new(),
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.bytes.len();
    }

    /// Fills in every distance, given where the pool will start.
    pub fn link(&mut self, pool_start: usize) {
        let jumps = self.jumps.iter().map(|&(position, label)| (position, self.labels[label.0]));
        for (position, target) in
            jumps.chain(self.pool_uses.iter().map(|&position| (position, pool_start)))
        {
            let field = self.bytes[position..].first_chunk_mut().expect("a whole field");
            *field =
                (i32::from_le_bytes(*field) + (target as i32 - position as i32 - 4)).to_le_bytes();
        }
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Pads with instructions that do nothing.
    pub fn align(&mut self, boundary: usize) {
        while !self.bytes.len().is_multiple_of(boundary) {
            match boundary - self.bytes.len() % boundary {
                8.. => self.raw(&[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0]),
                4.. => self.raw(&[0x0f, 0x1f, 0x40, 0]),
                2.. => self.raw(&[0x66, 0x90]),
                _ => self.raw(&[0x90]),
            }
        }
    }

    fn relative(&mut self, opcode: &[u8], target: Label) {
        self.raw(opcode);
        self.jumps.push((self.bytes.len(), target));
        self.raw(&[0; 4]);
    }

    pub fn jump(&mut self, target: Label) {
        self.relative(&[0xe9], target);
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.relative(&[0x0f, 0x80 | condition as u8], target);
    }

    pub fn jump_unless(&mut self, condition: Condition, target: Label) {
        self.relative(&[0x0f, 0x80 | condition as u8 ^ 1], target);
    }

    pub fn call(&mut self, target: Label) {
        self.relative(&[0xe8], target);
    }

    pub fn ret(&mut self) {
        self.raw(&[0xc3]);
    }

    pub fn push(&mut self, register: u8) {
        self.short(0x50, register);
    }

    pub fn pop(&mut self, register: u8) {
        self.short(0x58, register);
    }

    /// Sets a register to a 32-bit number.
    pub fn set(&mut self, register: u8, value: u32) {
        self.short(0xb8, register);
        self.raw(&value.to_le_bytes());
    }

    fn short(&mut self, opcode: u8, register: u8) {
        if register >= 8 {
            self.raw(&[0x41]);
        }
        self.raw(&[opcode | register & 7]);
    }

    pub fn load(&mut self, register: u8, from: Operand) {
        self.integer(true, &[0x8b], register, from, &[]);
    }

    pub fn store(&mut self, to: Operand, register: u8) {
        self.integer(true, &[0x89], register, to, &[]);
    }

    pub fn lea(&mut self, register: u8, address: Operand) {
        self.integer(true, &[0x8d], register, address, &[]);
    }

    /// `register = register op operand`.
    pub fn alu(&mut self, op: Alu, register: u8, operand: Operand) {
        self.integer(true, &[(op as u8) << 3 | 3], register, operand, &[]);
    }

    /// `register = register op value`.
    pub fn alu_immediate(&mut self, op: Alu, register: u8, value: i32) {
        match i8::try_from(value) {
            Ok(small) => {
                self.integer(true, &[0x83], op as u8, Operand::Register(register), &[small as u8])
            }
            Err(_) => self.integer(
                true,
                &[0x81],
                op as u8,
                Operand::Register(register),
                &value.to_le_bytes(),
            ),
        }
    }

    /// An instruction on general registers, of 64 bits if `wide`.
    pub fn integer(
        &mut self,
        wide: bool,
        opcode: &[u8],
        register: u8,
        operand: Operand,
        immediate: &[u8],
    ) {
        let rex = u8::from(wide) << 3 | extension_bits(register, operand);
        if rex != 0 {
            self.raw(&[0x40 | rex]);
        }
        self.raw(opcode);
        self.operands(register, operand, 1, immediate);
    }

    /// Everything after the opcode. A one-byte displacement counts in steps of `unit`.
    pub fn operands(&mut self, register: u8, operand: Operand, unit: i32, immediate: &[u8]) {
        let register = (register & 7) << 3;
        match operand {
            Operand::Register(other) => self.raw(&[0xc0 | register | other & 7]),
            Operand::Pool(offset) | Operand::Broadcast(offset) => {
                self.raw(&[register | 5]);
                self.pool_uses.push(self.bytes.len());
                self.raw(&(offset as i32 - immediate.len() as i32).to_le_bytes());
            }
            Operand::Memory { base, index, offset } => {
                let units = offset >> unit.ilog2();
                let (mode, size, offset) = match units {
                    _ if units * unit != offset => (0x80, 4, offset),
                    0 if base & 7 != RBP => (0x00, 0, 0),
                    -128..128 => (0x40, 1, units),
                    _ => (0x80, 4, offset),
                };
                match index.or((base & 7 == RSP).then_some((RSP, 1))) {
                    Some((index, scale)) => {
                        self.raw(&[
                            mode | register | 4,
                            (scale.ilog2() as u8) << 6 | (index & 7) << 3 | base & 7,
                        ]);
                    }
                    None => self.raw(&[mode | register | base & 7]),
                }
                self.raw(&offset.to_le_bytes()[..size]);
            }
        }
        self.raw(immediate);
    }
}

/// The R, X and B bits, which extend the three register fields to 16 registers.
pub(super) fn extension_bits(register: u8, operand: Operand) -> u8 {
    let (index, base) = match operand {
        Operand::Register(other) => (0, other),
        Operand::Memory { base, index, .. } => (index.map_or(0, |(index, _)| index), base),
        Operand::Pool(_) | Operand::Broadcast(_) => (0, 0),
    };
    (register & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3
}
