//! A module after decoding: names are indices, and arithmetic is closures.

use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Local,
    Param,
    Shared,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub space: Space,
    pub align: u64,
    pub size: usize,
    /// Where its bytes start among those of its function.
    pub start: usize,
}

/// A variable of the module. Kernels only read it.
pub struct Global {
    pub align: u64,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_entry: bool,
    /// The first variables are the results, and the parameters follow.
    pub result_count: usize,
    pub parameter_count: usize,
    pub variables: Vec<Variable>,
    /// The variables of an entry of which each block has its own.
    pub shared: Vec<Variable>,
    /// The number in an entry's `.reqntid`.
    pub required_threads: Option<u64>,
    pub register_count: usize,
    /// `None` for a mere declaration.
    pub body: Option<Vec<Instruction>>,
}

impl Function {
    pub fn results(&self) -> &[Variable] {
        &self.variables[..self.result_count]
    }

    pub fn parameters(&self) -> &[Variable] {
        &self.variables[self.result_count..][..self.parameter_count]
    }

    pub fn frame_size(&self) -> usize {
        self.variables.last().map_or(0, |last| last.start + last.size)
    }

    pub fn shared_size(&self) -> usize {
        self.shared.last().map_or(0, |last| last.start + last.size)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub index: u32,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Register(u32),
    Constant(u64),
    /// The address of a variable of the running function, but for the depth of the call.
    InFrame(u64),
    /// An index into [`SPECIAL_REGISTERS`].
    Special(usize),
}

pub const SPECIAL_REGISTERS: [&str; 4] = ["%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x"];

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub base: Source,
    pub offset: u64,
    /// Of one element.
    pub ty: Type,
}

/// From up to four operands, with zeros after them, to a result that is then cut to its register.
pub type Formula = Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>;

pub enum Action {
    Compute(Register, Vec<Source>, Formula),
    /// The lowest field comes first. `None` discards one.
    Unpack {
        fields: Vec<Option<Register>>,
        bits: u32,
        source: Source,
    },
    Load(Access, Vec<Option<Register>>),
    Store(Access, Vec<Source>),
    /// The formula takes the old value and the operand. The register gets the old value.
    Atomic(Access, Option<Register>, Source, Formula),
    /// To a label's number while its function is parsed, and then to an instruction's.
    Branch(usize),
    Call {
        callee: usize,
        results: Vec<Variable>,
        arguments: Vec<Variable>,
    },
    /// Only in an entry.
    Barrier,
    Return,
    Trap,
}

pub struct Instruction {
    pub line: u32,
    /// A predicate, and the value that it must have.
    pub guard: Option<(Source, bool)>,
    pub action: Action,
}
