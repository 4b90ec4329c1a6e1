//! Writes a module as text. An ill-formed one prints too, so that a verifier error can show it.

use super::names::ROLES;
use super::{Literal, Mnemonic, VERSION};
use crate::{Array, Block, Function, Inst, Kind, Module, Value};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "version {VERSION}")?;
        for (index, param) in self.params.iter().enumerate() {
            let role = ROLES.iter().find(|(_, role)| *role == param.role).ok_or(fmt::Error)?.0;
            writeln!(f, "{role} @p{index}: {}", param.ty)?;
        }
        for (index, local) in self.locals.iter().enumerate() {
            let word = if self.clears(index) { "local" } else { "scratch" };
            writeln!(f, "{word} @l{index}: {} [{}]", local.ty, local.length)?;
        }
        for (index, array) in self.shared.iter().enumerate() {
            writeln!(f, "shared @s{index}: {} [{}]", array.ty, array.length)?;
        }
        for (index, table) in self.tables.iter().enumerate() {
            writeln!(f, "table @t{index}: {} = [", table.ty)?;
            for row in table.entries.chunks(4) {
                f.write_str(" ")?;
                row.iter().try_for_each(|&bits| write!(f, " {},", Literal(table.ty, bits)))?;
                writeln!(f)?;
            }
            writeln!(f, "]")?;
        }
        for function in &self.functions {
            write!(f, "\nfunction @{}", function.name)?;
            Printer::print(self, function, f)?;
        }
        f.write_str("\nkernel")?;
        Printer::print(self, &self.kernel, f)
    }
}

struct Printer<'a, 'f> {
    module: &'a Module,
    function: &'a Function,
    /// Values are numbered as they first appear, so equal structure gives equal text.
    numbers: FxHashMap<Value, usize>,
    f: &'a mut Formatter<'f>,
}

impl<'a, 'f> Printer<'a, 'f> {
    fn print(module: &'a Module, function: &'a Function, f: &'a mut Formatter<'f>) -> fmt::Result {
        let mut printer = Self { module, function, numbers: FxHashMap::default(), f };
        printer.block(&function.body, 0)?;
        writeln!(printer.f)
    }

    fn block(&mut self, block: &Block, indent: usize) -> fmt::Result {
        if !block.params.is_empty() {
            self.values(" (", &block.params, true)?;
            self.f.write_str(")")?;
        }
        self.f.write_str(" {\n")?;
        block.insts.iter().try_for_each(|inst| self.inst(inst, indent + 2))?;
        if !block.yields.is_empty() {
            write!(self.f, "{:indent$}  yield", "")?;
            self.values(" ", &block.yields, false)?;
            writeln!(self.f)?;
        }
        write!(self.f, "{:indent$}}}", "")
    }

    fn inst(&mut self, inst: &Inst, indent: usize) -> fmt::Result {
        write!(self.f, "{:indent$}", "")?;
        if !inst.results.is_empty() {
            self.values("", &inst.results, true)?;
            self.f.write_str(" = ")?;
        }
        Mnemonic(inst.kind).fmt(self.f)?;
        let symbol = self.symbol(inst.kind);
        if let Some(symbol) = &symbol {
            write!(self.f, " @{symbol}")?;
        }
        self.values(if symbol.is_some() { ", " } else { " " }, &inst.args, false)?;
        for (index, block) in inst.blocks.iter().enumerate() {
            self.f.write_str(if index == 0 { "" } else { " else" })?;
            self.block(block, indent)?;
        }
        writeln!(self.f)
    }

    /// The name of the parameter, table or function that an instruction refers to.
    fn symbol(&self, kind: Kind) -> Option<String> {
        match kind {
            Kind::Load(param) | Kind::Store(param) | Kind::Atomic(_, param) | Kind::Host(param) => {
                Some(format!("p{}", param.0))
            }
            Kind::Read(array) | Kind::Write(array) => Some(match array {
                Array::Buffer(param) => format!("p{}", param.0),
                Array::Local(local) => format!("l{}", local.0),
                Array::Shared(shared) => format!("s{}", shared.0),
            }),
            Kind::Lookup(table) => Some(format!("t{}", table.0)),
            Kind::Call(id) => {
                Some(self.module.functions.get(id.index()).map_or("?", |f| &f.name).into())
            }
            Kind::Op(_) | Kind::Index | Kind::Barrier | Kind::If(_) | Kind::Loop => None,
        }
    }

    fn values(&mut self, before: &str, values: &[Value], typed: bool) -> fmt::Result {
        for (index, &value) in values.iter().enumerate() {
            self.f.write_str(if index == 0 { before } else { ", " })?;
            self.value(value, typed)?;
        }
        Ok(())
    }

    fn value(&mut self, value: Value, typed: bool) -> fmt::Result {
        if value.index() >= self.function.value_count() {
            return self.f.write_str("%?");
        }
        let ty = self.function.ty(value);
        if let Some(bits) = self.function.constant(value) {
            return write!(self.f, "{ty}:{}", Literal(ty, bits));
        }
        let next = self.numbers.len();
        write!(self.f, "%{}", self.numbers.entry(value).or_insert(next))?;
        if typed { write!(self.f, ": {ty}") } else { Ok(()) }
    }
}
