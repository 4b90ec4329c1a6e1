//! Checks that a module is well formed. Passes and back ends may then rely on all of this:
//!
//! - Every value, parameter, table and function that is named exists.
//! - A value that is not a constant is defined once, by a block parameter or an instruction, and
//!   is used only after that, inside the defining block. A constant is never defined.
//! - An operation has the operands that [`Op::check`](crate::Op::check) takes, and its result.
//! - A table has entries of 32 or 64 bits that fit its type, and their count is a power of two.
//!   Its index is unsigned and as wide as an entry.
//! - An `if` has a `bool` argument and two blocks without parameters that yield its results.
//! - A `loop` has one block. Arguments, block parameters and results have the same types, and
//!   the block yields a `bool` and then those types.
//! - No other instruction has blocks, and blocks nest at most [`MAX_NESTING`] deep.
//! - A call passes what its callee takes, and a function calls only earlier ones.
//! - Function names are unique and made of letters, digits, `_` and `.`. The kernel has no name,
//!   no block parameters and no yields.
//! - Only the kernel loads and stores. It loads inputs and scalars, and never after a store. It
//!   stores each output exactly once, in its outermost block.
//! - Only the kernel has an index, uses buffers and locals, and calls the host. Atomics are on
//!   integers of 32 or 64 bits. Locals are not empty, and hold at most [`Local::MOST_ELEMENTS`].
//! - Shared arrays are not empty, and take at most [`Local::MOST_SHARED_BYTES`]. Only a kernel that
//!   has some has barriers.
//!
//! It does not check that loops end, that indices are in range or that invocations do not race.

use crate::op::ones;
use crate::text::Mnemonic;
use crate::{
    Array, Block, DType, Function, Inst, Kind, Local, Module, ParamId, Role, Table, Value,
};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

/// How many `if`s and `loop`s may enclose an instruction.
pub const MAX_NESTING: usize = 128;

/// The first broken invariant of a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{site}: {message}")]
pub struct VerifyError {
    pub(crate) site: Site,
    pub(crate) message: String,
}

/// A part of a module. Instructions count from 0, in the order of [`Block::walk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum Site {
    #[error("parameter {0}")]
    Param(usize),
    #[error("local {0}")]
    Local(usize),
    #[error("shared array {0}")]
    Shared(usize),
    #[error("table {0}")]
    Table(usize),
    #[error("{0}")]
    Body(Owner),
    #[error("instruction {1} of {0}")]
    Inst(Owner, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum Owner {
    #[error("function {0}")]
    Function(usize),
    #[error("the kernel")]
    Kernel,
}

pub(crate) type Types = SmallVec<[DType; 4]>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

impl Site {
    fn blame<T>(self, outcome: Result<T, String>) -> Result<T, VerifyError> {
        outcome.map_err(|message| VerifyError { site: self, message })
    }
}

/// Checks every invariant of a module, in time linear in its size.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    for (index, table) in module.tables.iter().enumerate() {
        Site::Table(index).blame(check_table(table))?;
    }
    let mut elements = 0;
    for (index, local) in module.locals.iter().enumerate() {
        elements += u64::from(local.length);
        if local.length == 0 || elements > Local::MOST_ELEMENTS.into() {
            let most = Local::MOST_ELEMENTS;
            return Site::Local(index)
                .blame(Err(format!("locals hold from 1 to {most} elements in all")));
        }
    }
    if let Some(scratch) = module.scratch.filter(|it| it.index() >= module.locals.len()) {
        return Site::Local(scratch.index()).blame(Err("no such local".into()));
    }
    let mut bytes = 0;
    for (index, array) in module.shared.iter().enumerate() {
        bytes += u64::from(array.length) * array.ty.size() as u64;
        if array.length == 0 || bytes > Local::MOST_SHARED_BYTES as u64 {
            let most = Local::MOST_SHARED_BYTES;
            return Site::Shared(index)
                .blame(Err(format!("shared arrays take from 1 to {most} bytes in all")));
        }
    }
    let mut names = FxHashSet::default();
    for (index, function) in module.functions.iter().enumerate() {
        let owner = Owner::Function(index);
        Site::Body(owner).blame(check_name(&function.name, &mut names))?;
        Checker::new(module, function, owner).block(&function.body, Site::Body(owner), 0)?;
    }
    let site = Site::Body(Owner::Kernel);
    site.blame(check_kernel_header(&module.kernel))?;
    let mut checker = Checker::new(module, &module.kernel, Owner::Kernel);
    checker.block(&module.kernel.body, site, 0)?;
    for (index, param) in module.params.iter().enumerate() {
        if param.role == Role::Output && !checker.stored.contains(&index) {
            return Site::Param(index).blame(Err("this output is never stored".into()));
        }
    }
    Ok(())
}

fn check_table(Table { ty, entries }: &Table) -> Result<(), String> {
    require!(ty.bits() >= 32, "a table has entries of 32 or 64 bits, not {ty}");
    let count = entries.len();
    require!(count.is_power_of_two(), "the count of entries, {count}, is not a power of two");
    require!(entries.iter().all(|&bits| bits <= ones(*ty)), "an entry does not fit {ty}");
    Ok(())
}

fn check_name<'a>(name: &'a str, taken: &mut FxHashSet<&'a str>) -> Result<(), String> {
    let valid = !name.is_empty() && name.chars().all(crate::text::is_name_char);
    require!(valid, "{name:?} is not a name of letters, digits, `_` and `.`");
    require!(taken.insert(name), "the name {name} is taken");
    Ok(())
}

fn check_kernel_header(kernel: &Function) -> Result<(), String> {
    require!(kernel.name.is_empty(), "the kernel has no name");
    require!(kernel.body.params.is_empty(), "the kernel has no block parameters");
    require!(kernel.body.yields.is_empty(), "the kernel yields nothing");
    Ok(())
}

fn types(function: &Function, values: &[Value]) -> Types {
    values.iter().map(|&value| function.ty(value)).collect()
}

fn list(types: &[DType]) -> String {
    format!("({})", types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", "))
}

fn expect(what: &str, expected: &[DType], found: &[DType]) -> Result<(), String> {
    require!(expected == found, "{what} must be {}, not {}", list(expected), list(found));
    Ok(())
}

/// The types that an instruction's results must have, if its arguments and blocks fit its kind.
///
/// Every value that it names, and every value of `callees`, must exist.
pub(crate) fn result_types(
    module: &Module,
    callees: &[Function],
    function: &Function,
    inst: &Inst,
) -> Result<Types, String> {
    let args = types(function, &inst.args);
    let takes = |expected: &[DType]| expect("the arguments", expected, &args);
    let param = |index: usize| module.params.get(index).ok_or("no such parameter");
    let name = Mnemonic(inst.kind);
    let with_role = |id: ParamId, role: Role| -> Result<DType, String> {
        require!(
            param(id.index())?.role == role,
            "`{name}` takes a parameter of the role {role:?}"
        );
        Ok(param(id.index())?.ty)
    };
    let element = |array| match array {
        Array::Buffer(id) => with_role(id, Role::Buffer),
        Array::Local(id) => Ok(module.locals.get(id.index()).ok_or("no such local")?.ty),
        Array::Shared(id) => Ok(module.shared.get(id.index()).ok_or("no such shared array")?.ty),
    };
    let blocks = match inst.kind {
        Kind::If(_) => 2,
        Kind::Loop => 1,
        _ => 0,
    };
    require!(
        inst.blocks.len() == blocks,
        "`{name}` has {blocks} blocks, not {}",
        inst.blocks.len()
    );
    Ok(match inst.kind {
        Kind::Op(op) => {
            let refusal = || format!("`{name}` does not take {}", list(&args));
            smallvec![op.check(&args).ok_or_else(refusal)?]
        }
        Kind::Load(id) => {
            let param = param(id.index())?;
            require!(param.role != Role::Output, "an output cannot be loaded");
            require!(
                matches!(param.role, Role::Input | Role::Scalar),
                "only inputs and scalars are loaded"
            );
            takes(&[])?;
            smallvec![param.ty]
        }
        Kind::Store(id) => {
            let param = param(id.index())?;
            require!(param.role == Role::Output, "only an output can be stored");
            takes(&[param.ty])?;
            Types::new()
        }
        Kind::Index => {
            takes(&[])?;
            smallvec![DType::U32]
        }
        Kind::Barrier => {
            require!(module.has_groups(), "a barrier needs a shared array");
            takes(&[])?;
            Types::new()
        }
        Kind::Read(array) => {
            takes(&[DType::Bool, DType::U32])?;
            smallvec![element(array)?]
        }
        Kind::Write(array) => {
            takes(&[DType::Bool, DType::U32, element(array)?])?;
            Types::new()
        }
        Kind::Atomic(_, id) => {
            let ty = with_role(id, Role::Buffer)?;
            require!(ty.is_integer() && ty.bits() >= 32, "there are no atomics on {ty}");
            takes(&[DType::Bool, DType::U32, ty])?;
            Types::new()
        }
        Kind::Host(id) => smallvec![with_role(id, Role::Host)?],
        Kind::Lookup(id) => {
            let table = module.tables.get(id.index()).ok_or("no such table")?;
            takes(&[table.ty.unsigned()])?;
            smallvec![table.ty]
        }
        Kind::Call(id) => {
            let callee = callees.get(id.index()).ok_or("only an earlier function can be called")?;
            takes(&types(callee, &callee.body.params))?;
            types(callee, &callee.body.yields)
        }
        Kind::If(_) => {
            takes(&[DType::Bool])?;
            let plain = inst.blocks.iter().all(|block| block.params.is_empty());
            require!(plain, "the blocks of an `if` have no parameters");
            let [first, second] = [0, 1].map(|side| types(function, &inst.blocks[side].yields));
            expect("the yields of the second block", &first, &second)?;
            first
        }
        Kind::Loop => {
            let body = &inst.blocks[0];
            expect("the block parameters", &args, &types(function, &body.params))?;
            let yields = [&[DType::Bool], &args[..]].concat();
            expect("the yields", &yields, &types(function, &body.yields))?;
            args
        }
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Undefined,
    Visible,
    OutOfScope,
}

/// Walks one function.
struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    owner: Owner,
    lives: Vec<Life>,
    stored: FxHashSet<usize>,
    next_inst: usize,
}

impl<'a> Checker<'a> {
    fn new(module: &'a Module, function: &'a Function, owner: Owner) -> Self {
        let lives = vec![Life::Undefined; function.value_count()];
        Self { module, function, owner, lives, stored: FxHashSet::default(), next_inst: 0 }
    }

    fn block(&mut self, block: &Block, site: Site, depth: usize) -> Result<(), VerifyError> {
        if depth > MAX_NESTING {
            return site.blame(Err(format!("blocks nest more than {MAX_NESTING} deep")));
        }
        site.blame(self.define(&block.params))?;
        for inst in &block.insts {
            let site = Site::Inst(self.owner, self.next_inst);
            self.next_inst += 1;
            site.blame(self.read(&inst.args))?;
            inst.blocks.iter().try_for_each(|nested| self.block(nested, site, depth + 1))?;
            site.blame(self.inst(inst, depth))?;
        }
        site.blame(self.read(&block.yields))?;
        let results = block.insts.iter().flat_map(|inst| &inst.results);
        for value in block.params.iter().chain(results) {
            self.lives[value.index()] = Life::OutOfScope;
        }
        Ok(())
    }

    fn inst(&mut self, inst: &Inst, depth: usize) -> Result<(), String> {
        let callees = match self.owner {
            Owner::Function(index) => &self.module.functions[..index],
            Owner::Kernel => &self.module.functions,
        };
        let expected = result_types(self.module, callees, self.function, inst)?;
        self.define(&inst.results)?;
        expect("the results", &expected, &types(self.function, &inst.results))?;
        match inst.kind {
            Kind::Load(_) | Kind::Store(_) if self.owner != Owner::Kernel => {
                return Err("only the kernel loads and stores".into());
            }
            kind if (kind.is_access() || matches!(kind, Kind::Index | Kind::Barrier))
                && self.owner != Owner::Kernel =>
            {
                return Err(format!("only the kernel has `{}`", Mnemonic(kind)));
            }
            Kind::Load(_) => require!(self.stored.is_empty(), "a load follows a store"),
            Kind::Store(param) => {
                require!(depth == 0, "a store belongs in the kernel's outermost block");
                require!(self.stored.insert(param.index()), "this output is stored twice");
            }
            _ => {}
        }
        Ok(())
    }

    fn life(&self, value: Value) -> Result<Life, String> {
        let life = self.lives.get(value.index()).copied();
        life.ok_or_else(|| format!("value {} does not exist", value.0))
    }

    fn define(&mut self, values: &[Value]) -> Result<(), String> {
        for &value in values {
            require!(self.life(value)? == Life::Undefined, "value {} is defined twice", value.0);
            require!(self.function.constant(value).is_none(), "value {} is a constant", value.0);
            self.lives[value.index()] = Life::Visible;
        }
        Ok(())
    }

    fn read(&self, values: &[Value]) -> Result<(), String> {
        for &value in values {
            let life = self.life(value)?;
            require!(life != Life::OutOfScope, "value {} is used outside its block", value.0);
            let defined = life == Life::Visible || self.function.constant(value).is_some();
            require!(defined, "value {} is used before it is defined", value.0);
        }
        Ok(())
    }
}
