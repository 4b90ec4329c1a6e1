//! Encodes instructions into words.

use super::opcodes::*;

/// The general register for an address or a number that does not fit in its instruction.
pub(super) const OVERFLOW: u8 = 17;
pub(super) const STACK: u8 = 31;
/// In an instruction on general registers, makes them 64 bits wide.
pub(super) const WIDE: u32 = 1 << 31;
/// How many words a conditional branch reaches either way.
pub(super) const NEAR: usize = 1 << 18;

/// The condition field of a branch or a choice.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    NotEqual = 1,
    AboveOrEqual = 2,
    Below = 3,
    Above = 8,
    BelowOrEqual = 9,
    Less = 11,
    Greater = 12,
}

/// A register that is loaded or stored, and how many bytes of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Data {
    register: u8,
    size: usize,
    vector: bool,
}

pub(super) fn general(register: u8, size: usize) -> Data {
    Data { register, size, vector: false }
}

pub(super) fn vector(register: u8, size: usize) -> Data {
    Data { register, size, vector: true }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Store = 0,
    Load = 1 << 22,
}

#[derive(Clone, Copy)]
struct Transfer {
    direction: Direction,
    data: Data,
    base: u8,
    offset: usize,
}

impl Transfer {
    /// The one instruction that does this and then `next`, if there is one.
    fn pair(self, next: Self) -> Option<u32> {
        let Self { direction, data, base, .. } = self;
        let alike = (direction, base, data)
            == (next.direction, next.base, Data { register: data.register, ..next.data });
        let overwrites = direction == Direction::Load
            && (data.register == next.data.register || !data.vector && data.register == base);
        let [low, high] = if self.offset < next.offset { [self, next] } else { [next, self] };
        let adjacent = low.offset + data.size == high.offset && low.offset / data.size < 64;
        let size = match (data.vector, data.size) {
            (true, 8) => 1,
            (true, 16) | (false, 8) => 2,
            _ => return None,
        };
        let fields = size << 30
            | u32::from(data.vector) << 26
            | direction as u32
            | ((low.offset / data.size) as u32) << 15
            | u32::from(high.data.register) << 10;
        (alike && adjacent && !overwrites)
            .then(|| word(TRANSFER_PAIR.with(fields), &[low.data.register, base]))
    }
}

fn word(opcode: Opcode, registers: &[u8]) -> u32 {
    let fields = registers.iter().zip([0, 5, 16]);
    fields.fold(opcode.bits, |word, (&register, first)| word | u32::from(register) << first)
}

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

#[derive(Default)]
pub(super) struct Assembler {
    pub words: Vec<u32>,
    /// Whether a label may be beyond the reach of a conditional branch.
    far: bool,
    labels: Vec<usize>,
    /// The position of each instruction that refers to a label.
    references: Vec<(usize, Label)>,
    /// The last instruction, if the next may join it.
    last: Option<Transfer>,
}

impl Assembler {
    pub fn new(far: bool) -> Self {
        Self { far, ..Self::default() }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.words.len();
        self.last = None;
    }

    /// Fills in every distance.
    pub fn link(&mut self) {
        for &(position, label) in &self.references {
            let distance = self.labels[label.0] as isize - position as isize;
            let word = &mut self.words[position];
            let (first, count) = if [B.bits, BL.bits].contains(word) { (0, 26) } else { (5, 19) };
            assert!(distance.abs() < 1 << (count - 1), "a kernel has under 128 MiB of code");
            *word |= (distance as u32 & ((1 << count) - 1)) << first;
        }
    }

    /// An instruction with its registers: the result, then the sources.
    pub fn put(&mut self, opcode: Opcode, registers: &[u8]) {
        self.words.push(word(opcode, registers));
        self.last = None;
    }

    /// Pads with instructions that do nothing.
    pub fn align(&mut self, bytes: usize) {
        while !self.words.len().is_multiple_of(bytes / 4) {
            self.put(NOP, &[]);
        }
    }

    /// An instruction that refers to a label within its reach.
    pub fn refer(&mut self, opcode: Opcode, registers: &[u8], target: Label) {
        self.references.push((self.words.len(), target));
        self.put(opcode, registers);
    }

    /// Jumps if whether `condition` holds is `outcome`.
    pub fn jump_if(&mut self, condition: Condition, outcome: bool, target: Label) {
        let branch = |holds: bool| B_IF.with(condition as u32 ^ u32::from(!holds));
        if self.far {
            self.put(branch(!outcome).with(2 << 5), &[]);
            self.refer(B, &[], target);
        } else {
            self.refer(branch(outcome), &[], target);
        }
    }

    pub fn set(&mut self, register: u8, value: usize) {
        let halfwords = (0..4).map(|i| (i, (value as u64 >> (16 * i)) as u32 & 0xffff));
        let mut opcode = MOVZ;
        for (i, halfword) in
            halfwords.filter(|&(i, halfword)| halfword != 0 || i == 0 && value == 0)
        {
            self.put(opcode.with(i << 21 | halfword << 5), &[register]);
            opcode = MOVK;
        }
    }

    /// An instruction with a 12-bit immediate, which may count in units of 4096.
    pub fn immediate(&mut self, opcode: Opcode, registers: &[u8], value: usize) {
        let field = if value < 4096 { value } else { 1 << 12 | value >> 12 };
        self.put(opcode.with((field as u32) << 10), registers);
    }

    /// `result = base + offset`.
    pub fn add(&mut self, result: u8, base: u8, offset: usize) {
        if offset & !0xfff == 0 || offset & !0xff_f000 == 0 {
            self.immediate(ADD_IMMEDIATE, &[result, base], offset);
        } else {
            self.set(OVERFLOW, offset);
            self.put(ADD.with(WIDE), &[result, base, OVERFLOW]);
        }
    }

    /// `result = base ± index * size`, as `opcode` says.
    pub fn scaled(&mut self, opcode: Opcode, result: u8, base: u8, index: u8, size: usize) {
        self.put(opcode.with(WIDE | size.ilog2() << 10), &[result, base, index]);
    }

    /// `result = base + index * size`, for an index of 32 bits.
    pub fn element(&mut self, result: u8, base: u8, index: u8, size: usize) {
        self.put(ADD_ELEMENT.with(size.ilog2() << 10), &[result, base, index]);
    }

    /// `result = condition ? a : b`.
    pub fn choose(&mut self, width: u32, condition: Condition, registers: [u8; 3]) {
        self.put(CSEL.with(width | (condition as u32) << 12), &registers);
    }

    /// A load or a store in the addressing mode of `opcode`.
    pub fn access(&mut self, opcode: Opcode, direction: Direction, data: Data, address: [u8; 2]) {
        let scale = data.size.ilog2();
        let fields = (scale & 3) << 30 | u32::from(data.vector) << 26 | (scale >> 2) << 23;
        self.put(opcode.with(fields | direction as u32), &[data.register, address[0], address[1]]);
    }

    /// A load or a store at a multiple of its size. It joins the one before it where they make a pair.
    pub fn transfer(&mut self, direction: Direction, data: Data, base: u8, offset: usize) {
        if offset / data.size >= 4096 {
            self.add(OVERFLOW, base, offset & !0xfff);
            return self.transfer(direction, data, OVERFLOW, offset & 0xfff);
        }
        let transfer = Transfer { direction, data, base, offset };
        if let Some(pair) = self.last.take().and_then(|last| last.pair(transfer)) {
            *self.words.last_mut().expect("the first of the pair") = pair;
        } else {
            let opcode = TRANSFER.with(((offset / data.size) as u32) << 10);
            self.access(opcode, direction, data, [base, 0]);
            self.last = Some(transfer);
        }
    }

    /// Loads a general register.
    pub fn load(&mut self, register: u8, base: u8, offset: usize) {
        self.transfer(Direction::Load, general(register, 8), base, offset);
    }

    /// Stores one.
    pub fn store(&mut self, register: u8, base: u8, offset: usize) {
        self.transfer(Direction::Store, general(register, 8), base, offset);
    }

    /// Copies a vector register.
    pub fn copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.put(VMOV, &[to, from, from]);
        }
    }
}
