//! Machine instructions over unlimited vector registers, each defined once.

use roundonce_ir::Rounding;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The kind of register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Vector,
    /// One bit for each lane, where the instruction set has such registers.
    Mask,
}

impl Class {
    pub const ALL: [Self; 2] = [Self::Vector, Self::Mask];
}

/// A number of registers for each [`Class`].
pub(crate) type PerClass = [usize; 2];

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct VReg(u32);

impl VReg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The registers of one value, in lane order.
pub(crate) type Parts = SmallVec<[VReg; 8]>;

/// What the register allocator needs to know of an instruction.
pub(crate) trait Operation: Copy {
    /// Whether the source at `position` may stay in memory. At most one does.
    fn reads_memory_at(self, position: usize) -> bool;
    /// Whether it overwrites a source, and so costs a copy unless one of them ends here.
    fn overwrites_source(self) -> bool;
    /// Whether the result may take the register of the source at `position`.
    fn may_overwrite(self, _position: usize) -> bool {
        true
    }
    /// The position of a source that must be in one of the first 16 registers.
    fn low_source(self) -> Option<usize> {
        None
    }
    /// Whether it needs a spare register, which is a mask register if there are any. Neither that
    /// nor the result then shares one with a source.
    fn needs_spare(self) -> bool;
}

/// A stretch of code that may be skipped or repeated, as the last test before the branch says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    /// Runs if the test before its start holds.
    Conditional { cold: bool },
    /// Runs again if the test before its end holds.
    Loop,
}

#[derive(Clone, Debug)]
pub(crate) enum Inst<O> {
    /// One without a result has an effect: a store, a test, a change of rounding mode.
    Op { op: O, result: Option<VReg>, sources: SmallVec<[VReg; 4]> },
    /// Opens a region that ends at position `end`. Its `state` starts as a copy of `sources`.
    Begin { region: Region, end: u32, sources: Vec<VReg>, state: Vec<VReg> },
    /// Closes it, with `sources` as the new state. After the region that is `state`.
    End { sources: Vec<VReg>, state: Vec<VReg> },
    /// Writes an argument or a result where the other side of a call reads it.
    Export { position: u32, source: VReg },
    /// Reads one.
    Import { position: u32, result: VReg },
    /// Calls a function, which may overwrite every vector register.
    Call(usize),
    /// Leaves no value in a vector register, for an operation that overwrites them all.
    Clobber,
}

impl<O> Inst<O> {
    pub fn sources(&self) -> &[VReg] {
        match self {
            Self::Op { sources, .. } => sources,
            Self::Begin { sources, .. } | Self::End { sources, .. } => sources,
            Self::Export { source, .. } => std::slice::from_ref(source),
            Self::Import { .. } | Self::Call(_) | Self::Clobber => &[],
        }
    }

    pub fn results(&self) -> &[VReg] {
        match self {
            Self::Op { result, .. } => result.as_slice(),
            Self::Begin { state, .. } | Self::End { state, .. } => state,
            Self::Import { result, .. } => std::slice::from_ref(result),
            Self::Export { .. } | Self::Call(_) | Self::Clobber => &[],
        }
    }
}

/// The read-only data that follows a kernel's code.
#[derive(Default)]
pub(crate) struct Pool {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<Vec<u8>, u32>,
    words: FxHashMap<u64, u32>,
}

impl Pool {
    /// Entries start at a multiple of this, or of a cache line if they are as long, so that a
    /// vector never spans two lines.
    pub const ALIGNMENT: usize = 32;

    /// The offset of an entry with these bytes.
    pub fn intern(&mut self, bytes: &[u8]) -> u32 {
        if let Some(&offset) = self.offsets.get(bytes) {
            return offset;
        }
        let alignment = if bytes.len() >= 64 { 64 } else { Self::ALIGNMENT };
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
        let offset = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(Self::ALIGNMENT), 0);
        self.offsets.insert(bytes.to_vec(), offset);
        offset
    }

    /// The offset of eight bytes that stand for a register full of them.
    pub fn intern_word(&mut self, word: u64) -> u32 {
        *self.words.entry(word).or_insert_with(|| {
            self.bytes.extend(word.to_le_bytes());
            self.bytes.len() as u32 - 8
        })
    }

    /// The entry at `offset`, if it came from [`intern_word`](Self::intern_word).
    pub fn word(&self, offset: u32) -> Option<u64> {
        let word = u64::from_le_bytes(*self.bytes[offset as usize..].first_chunk()?);
        (self.words.get(&word) == Some(&offset)).then_some(word)
    }
}

#[derive(Clone, Copy)]
enum Origin {
    /// The instruction at this position, or the start or end of a region.
    Inst(u32),
    /// The pool entry at this offset.
    Constant(u32),
}

/// The instructions of one function.
pub(crate) struct Listing<'p, O> {
    pub insts: Vec<Inst<O>>,
    pub pool: &'p mut Pool,
    /// The current mode, for an instruction set that writes it into each instruction.
    pub rounding: Rounding,
    /// The most cursors that a loop has.
    pub cursors: usize,
    origins: Vec<(Origin, Class)>,
    constants: FxHashMap<(u32, bool), VReg>,
}

impl<'p, O: Copy> Listing<'p, O> {
    pub fn new(pool: &'p mut Pool) -> Self {
        Self {
            insts: Vec::new(),
            pool,
            rounding: Rounding::NearestEven,
            cursors: 0,
            origins: Vec::new(),
            constants: FxHashMap::default(),
        }
    }

    pub fn register_count(&self) -> usize {
        self.origins.len()
    }

    pub fn registers(&self) -> impl Iterator<Item = VReg> {
        (0..self.origins.len() as u32).map(VReg)
    }

    pub fn class(&self, register: VReg) -> Class {
        self.origins[register.index()].1
    }

    /// A register for the next instruction to define.
    pub fn fresh(&mut self, class: Class) -> VReg {
        self.origins.push((Origin::Inst(self.insts.len() as u32), class));
        VReg(self.origins.len() as u32 - 1)
    }

    pub fn emit(&mut self, op: O, sources: &[VReg]) -> VReg {
        self.emit_in(Class::Vector, op, sources)
    }

    pub fn emit_in(&mut self, class: Class, op: O, sources: &[VReg]) -> VReg {
        let result = self.fresh(class);
        self.insts.push(Inst::Op {
            op,
            result: Some(result),
            sources: SmallVec::from_slice(sources),
        });
        result
    }

    pub fn effect(&mut self, op: O, sources: &[VReg]) {
        self.insts.push(Inst::Op { op, result: None, sources: SmallVec::from_slice(sources) });
    }

    /// A register that holds these bytes wherever it is used.
    pub fn constant(&mut self, bytes: &[u8]) -> VReg {
        let offset = self.pool.intern(bytes);
        self.constant_at(Class::Vector, offset)
    }

    /// The same for an entry of the pool.
    pub fn constant_at(&mut self, class: Class, offset: u32) -> VReg {
        *self.constants.entry((offset, class == Class::Mask)).or_insert_with(|| {
            self.origins.push((Origin::Constant(offset), class));
            VReg(self.origins.len() as u32 - 1)
        })
    }

    /// Where a constant lies in the pool.
    pub fn pool_offset(&self, register: VReg) -> Option<u32> {
        match self.origins[register.index()].0 {
            Origin::Constant(offset) => Some(offset),
            Origin::Inst(_) => None,
        }
    }

    /// The first eight bytes of a constant: all that there is to one with equal lanes.
    pub fn constant_bits(&self, register: VReg) -> Option<u64> {
        let bytes = &self.pool.bytes[self.pool_offset(register)? as usize..];
        bytes.first_chunk().copied().map(u64::from_le_bytes)
    }

    /// The position of the instruction that defines a register; `None` for a constant.
    pub fn position(&self, register: VReg) -> Option<u32> {
        match self.origins[register.index()].0 {
            Origin::Inst(position) => Some(position),
            Origin::Constant(_) => None,
        }
    }

    /// The operation that defines a register, and its sources.
    pub fn definition(&self, register: VReg) -> Option<(O, &[VReg])> {
        match self.insts.get(self.position(register)? as usize)? {
            Inst::Op { op, sources, .. } => Some((*op, sources)),
            _ => None,
        }
    }
}
