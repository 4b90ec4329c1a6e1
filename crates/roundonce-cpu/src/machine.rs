//! Machine instructions over unlimited vector registers, each defined once.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A virtual vector register.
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
    /// Whether it needs a spare register. Neither that nor the result then shares one with a source.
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
}

impl Pool {
    /// Entries start at a multiple of this, so that a vector never spans two cache lines.
    pub const ALIGNMENT: usize = 32;

    /// The offset of an entry with these bytes.
    pub fn intern(&mut self, bytes: &[u8]) -> u32 {
        if let Some(&offset) = self.offsets.get(bytes) {
            return offset;
        }
        let offset = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(Self::ALIGNMENT), 0);
        self.offsets.insert(bytes.to_vec(), offset);
        offset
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
    origins: Vec<Origin>,
    constants: FxHashMap<u32, VReg>,
}

impl<'p, O: Copy> Listing<'p, O> {
    pub fn new(pool: &'p mut Pool) -> Self {
        Self { insts: Vec::new(), pool, origins: Vec::new(), constants: FxHashMap::default() }
    }

    pub fn register_count(&self) -> usize {
        self.origins.len()
    }

    pub fn registers(&self) -> impl Iterator<Item = VReg> {
        (0..self.origins.len() as u32).map(VReg)
    }

    /// A register for the next instruction to define.
    pub fn fresh(&mut self) -> VReg {
        self.origins.push(Origin::Inst(self.insts.len() as u32));
        VReg(self.origins.len() as u32 - 1)
    }

    pub fn emit(&mut self, op: O, sources: &[VReg]) -> VReg {
        let result = self.fresh();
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
        *self.constants.entry(offset).or_insert_with(|| {
            self.origins.push(Origin::Constant(offset));
            VReg(self.origins.len() as u32 - 1)
        })
    }

    /// Where a constant lies in the pool.
    pub fn pool_offset(&self, register: VReg) -> Option<u32> {
        match self.origins[register.index()] {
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
        match self.origins[register.index()] {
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
