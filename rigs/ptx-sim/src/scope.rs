//! What names mean at a point in the text.

use crate::Fallible;
use crate::code::{Register, Variable};
use std::collections::HashMap;

#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    Register(Register),
    /// With its position among its function's variables.
    Variable(usize, Variable),
    /// A variable of the module or of a block, with its address.
    Global(u64),
    Function(usize),
    Label(usize),
}

#[derive(Default)]
struct Scope<'a> {
    names: HashMap<&'a str, Symbol>,
    /// Each `prefix<count>`, with its first register.
    families: Vec<(&'a str, u32, Register)>,
}

/// The module's scope and those within it, innermost last.
pub struct Scopes<'a>(Vec<Scope<'a>>);

impl<'a> Scopes<'a> {
    pub fn new() -> Self {
        Self(vec![Scope::default()])
    }

    pub fn open(&mut self) {
        self.0.push(Scope::default());
    }

    pub fn close(&mut self) {
        self.0.pop();
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.0.last_mut().expect("the module's scope stays open")
    }

    pub fn declare(&mut self, name: &'a str, symbol: Symbol) -> Fallible<()> {
        match self.innermost().names.insert(name, symbol) {
            Some(_) => Err(format!("`{name}` is declared twice")),
            None => Ok(()),
        }
    }

    pub fn declare_family(&mut self, prefix: &'a str, count: u32, first: Register) -> Fallible<()> {
        let families = &mut self.innermost().families;
        if families.iter().any(|family| family.0 == prefix) {
            return Err(format!("`{prefix}` is declared twice"));
        }
        families.push((prefix, count, first));
        Ok(())
    }

    pub fn find(&self, name: &str) -> Fallible<Symbol> {
        let (prefix, digits) =
            name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let number = digits.parse::<u32>().ok();
        let in_family = |&(family, count, first): &(&str, u32, Register)| {
            let number = number.filter(|&number| family == prefix && number < count)?;
            Some(Symbol::Register(Register { index: first.index + number, ..first }))
        };
        let in_scope = |scope: &Scope| {
            scope.families.iter().find_map(in_family).or_else(|| scope.names.get(name).copied())
        };
        self.0.iter().rev().find_map(in_scope).ok_or_else(|| format!("`{name}` is not declared"))
    }
}
