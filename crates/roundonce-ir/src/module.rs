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
        matches!(self.kind, Kind::Store(_))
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
