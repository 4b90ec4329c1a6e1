//! The data structures of the IR.

use crate::{DType, Op};
use smallvec::SmallVec;

macro_rules! index_type {
    ($(#[$doc:meta] $name:ident)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the owner's list.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

index_type! {
    /// A constant, block parameter or instruction result of one [`Function`].
    Value
    /// One of [`Module::params`].
    ParamId
    /// One of [`Module::locals`].
    LocalId
    /// One of [`Module::shared`].
    SharedId
    /// One of [`Module::tables`].
    TableId
    /// One of [`Module::functions`].
    FunctionId
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A kernel with everything that it refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Module {
    /// What a launch passes in, in order.
    pub params: Vec<Param>,
    /// Arrays of which each invocation has its own, all zeros at its start.
    pub locals: Vec<Local>,
    /// The one of those that holds anything at the start instead, so that it costs only the invocations that use it.
    pub scratch: Option<LocalId>,
    /// Arrays of which each [group](Self::GROUP) has its own. They hold anything at its start. Only a
    /// device runs a kernel that has any, and only in whole groups.
    pub shared: Vec<Local>,
    /// Constant tables.
    pub tables: Vec<Table>,
    /// Functions without side effects. Each calls only earlier ones, so nothing recurses.
    pub functions: Vec<Function>,
    /// What one invocation does. It has no block parameters and yields nothing.
    pub kernel: Function,
}

/// One argument of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// How invocations use it.
    pub role: Role,
    /// The element type.
    pub ty: DType,
}

/// How invocations use a [`Param`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// An array of which invocation `i` loads element `i`.
    Input,
    /// An array of which invocation `i` stores element `i`.
    Output,
    /// One element that every invocation loads.
    Scalar,
    /// An array of fewer than 2^31 elements that invocations index as they like. Either it takes
    /// only atomics, of one kind, or no element that one invocation writes is used by another.
    Buffer,
    /// A [`HostFunction`](crate::HostFunction) that returns this type. Only CPUs can call it.
    Host,
}

impl Role {
    /// Whether invocation `i` uses element `i` and no other.
    pub fn is_stream(self) -> bool {
        matches!(self, Self::Input | Self::Output)
    }
}

/// An array that belongs to one invocation, or to one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local {
    /// The element type.
    pub ty: DType,
    /// The count of elements, at least 1.
    pub length: u32,
}

impl Local {
    /// The most elements in all the locals of a module.
    pub const MOST_ELEMENTS: u32 = 1 << 15;
    /// The most bytes in all the shared arrays of a module, which every device has.
    pub const MOST_SHARED_BYTES: usize = 32 << 10;
}

/// Memory that a kernel indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Array {
    /// A parameter with [`Role::Buffer`].
    Buffer(ParamId),
    /// A local array.
    Local(LocalId),
    /// An array of the group. No element that one invocation writes is used by another, unless a
    /// [`Kind::Barrier`] lies between.
    Shared(SharedId),
}

impl Module {
    /// So many consecutive invocations, from a multiple of this, are a group.
    pub const GROUP: u32 = 256;

    /// Whether the local array of this number must be all zeros at the start of an invocation.
    pub fn clears(&self, local: usize) -> bool {
        self.scratch.is_none_or(|scratch| scratch.index() != local)
    }

    /// Whether its invocations work together in groups.
    pub fn has_groups(&self) -> bool {
        !self.shared.is_empty()
    }

    /// The element type of an array.
    pub fn element_type(&self, array: Array) -> DType {
        match array {
            Array::Buffer(id) => self.params[id.index()].ty,
            Array::Local(id) => self.locals[id.index()].ty,
            Array::Shared(id) => self.shared[id.index()].ty,
        }
    }
}

/// How an atomic combines a value with an element. The order of updates cannot show in any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Update {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// An addition to a buffer that no other thread of a CPU uses meanwhile, so that it needs no lock there.
    AddUnshared,
}

impl Update {
    /// Every update.
    pub const ALL: [Self; 7] =
        [Self::Add, Self::Min, Self::Max, Self::And, Self::Or, Self::Xor, Self::AddUnshared];

    /// What follows `atomic.` in the text form.
    pub fn name(self) -> &'static str {
        ["add", "min", "max", "and", "or", "xor", "add_unshared"][self as usize]
    }

    /// The operation that gives the new element.
    pub fn op(self) -> Op {
        [Op::ADD, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor, Op::ADD][self as usize]
    }
}

/// Constants that a kernel indexes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// The element type, of 32 or 64 bits.
    pub ty: DType,
    /// The bit patterns; their count is a power of two.
    pub entries: Vec<u64>,
}

/// A body with its own values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    /// Unique in the module: letters, digits, `_` and `.`. The kernel's is empty.
    pub name: String,
    /// Its parameters are the function's arguments, and it yields the results.
    pub body: Block,
    values: Vec<(DType, Option<u64>)>,
}

impl Function {
    /// A new value that a block parameter or an instruction is to define.
    pub fn new_value(&mut self, ty: DType) -> Value {
        self.values.push((ty, None));
        Value(self.values.len() as u32 - 1)
    }

    /// A new constant. No instruction defines it, and it is visible everywhere in the function.
    pub fn new_constant(&mut self, ty: DType, bits: u64) -> Value {
        self.values.push((ty, Some(bits & crate::op::ones(ty))));
        Value(self.values.len() as u32 - 1)
    }

    /// One more than the highest value index.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> DType {
        self.values[value.index()].0
    }

    /// The bit pattern of a constant, zero-extended.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.values[value.index()].1
    }
}

/// Instructions in order. Their results are not visible outside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    /// Values that the owner defines on entry.
    pub params: Values,
    /// The instructions.
    pub insts: Vec<Inst>,
    /// Values handed back to the owner.
    pub yields: Values,
}

impl Block {
    /// Visits every instruction, each before those nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        for inst in &self.insts {
            visit(inst);
            inst.blocks.iter().for_each(|block| block.walk(visit));
        }
    }
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does, and what the other fields hold.
    pub kind: Kind,
    /// The values that it reads.
    pub args: Values,
    /// The values that it defines.
    pub results: Values,
    /// The blocks of an `if` or a `loop`.
    pub blocks: Vec<Block>,
}

impl Inst {
    /// Whether running it shows other than through its results.
    pub fn has_effect(&self) -> bool {
        matches!(self.kind, Kind::Store(_) | Kind::Write(_) | Kind::Atomic(..) | Kind::Host(_))
            || self.kind == Kind::Barrier
            || self.blocks.iter().flat_map(|block| &block.insts).any(Self::has_effect)
    }
}

/// What an [`Inst`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An operation with one result.
    Op(Op),
    /// This invocation's element of an input, or a scalar. Only in the kernel.
    ///
    /// An output may be the same memory as an input, so no load follows a store.
    Load(ParamId),
    /// Sets this invocation's element of an output to its one argument. Only in the kernel's
    /// outermost block, once for each output.
    Store(ParamId),
    /// The entry at its one argument, an unsigned integer as wide as the entries, modulo their
    /// count.
    Lookup(TableId),
    /// The invocation's number in its launch, modulo 2^32, as a `u32`. Only in the kernel, like
    /// the next four.
    Index,
    /// An element, if the first argument is true; else zero, and no memory is touched. The second
    /// is the index, a `u32`. Whoever launches the kernel vouches that it is in range when used.
    Read(Array),
    /// Takes the same arguments and a value, and sets the element.
    Write(Array),
    /// The same on a buffer of 32- or 64-bit integers, but combines the value with the element.
    Atomic(Update, ParamId),
    /// Calls a host function on any arguments. Invocations do so in no particular order.
    Host(ParamId),
    /// Waits until the whole group has come here, in the same round of any loop. Only in a kernel
    /// that has shared arrays.
    Barrier,
    /// Calls a function.
    Call(FunctionId),
    /// Runs the first block if its one `bool` argument is true, else the second. The results are
    /// what that block yields.
    If(Likelihood),
    /// Runs its one block, first on the arguments. The block yields a `bool` and then one value
    /// for each parameter: those are the next parameters if it is true, else the results.
    Loop,
}

/// How often the first block of an `if` runs. It guides code layout and never changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Likelihood {
    /// Often enough to lie on the main path.
    Usual,
    /// Seldom: it goes out of line.
    Cold,
}

impl Kind {
    /// Whether it needs the launch's memory at a place of the invocation's choosing, or the host.
    pub fn is_access(self) -> bool {
        matches!(self, Self::Read(_) | Self::Write(_) | Self::Atomic(..) | Self::Host(_))
    }
}
