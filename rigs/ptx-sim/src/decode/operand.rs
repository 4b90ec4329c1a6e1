//! Operands, and the widths that an instruction's type allows them.

use crate::code::{Access, Register, SPECIAL_REGISTERS, Source, Space};
use crate::lexer::Lexer;
use crate::scope::{Scopes, Symbol};
use crate::types::{Type, mask};
use crate::{Fallible, memory};

#[derive(Debug)]
pub enum Operand {
    Named(Symbol),
    Special(usize),
    Integer(u64),
    /// With its width.
    Float(u32, u64),
    /// `_`
    Sink,
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`
    List(Vec<Operand>),
    /// `[base+offset]`
    Address(Symbol, u64),
}

impl Operand {
    pub fn parse(lexer: &mut Lexer, scopes: &Scopes) -> Fallible<Self> {
        if lexer.at_name() {
            let name = lexer.next();
            match SPECIAL_REGISTERS.iter().position(|&special| special == name) {
                Some(index) => Ok(Self::Special(index)),
                None if name == "_" => Ok(Self::Sink),
                None => scopes.find(name).map(Self::Named),
            }
        } else if lexer.accept("{") {
            lexer.list("}", |lexer| Self::parse(lexer, scopes)).map(Self::Vector)
        } else if lexer.accept("(") {
            lexer.list(")", |lexer| Self::parse(lexer, scopes)).map(Self::List)
        } else if lexer.accept("[") {
            let base = scopes.find(lexer.name()?)?;
            let offset = if lexer.accept("+") { lexer.integer()? } else { 0 };
            i32::try_from(offset as i64).map_err(|_| "the offset does not fit 32 bits")?;
            lexer.expect("]").map(|()| Self::Address(base, offset))
        } else if let Some((width, bits)) = lexer.float() {
            Ok(Self::Float(width, bits))
        } else {
            lexer.integer().map(Self::Integer)
        }
    }

    pub fn destination(&self, ty: Type) -> Fallible<Register> {
        match *self {
            Self::Named(Symbol::Register(register)) if register.bits == ty.bits => Ok(register),
            _ => Err(format!("an operand is not a {}-bit register", ty.bits)),
        }
    }

    pub fn source(&self, ty: Type) -> Fallible<Source> {
        match *self {
            Self::Integer(bits) if ty.format().is_none() => {
                Ok(Source::Constant(if ty == Type::PRED {
                    u64::from(bits != 0)
                } else {
                    bits & mask(ty.bits)
                }))
            }
            Self::Float(width, bits) if width == ty.bits && !ty.is_integer() && !ty.is_half() => {
                Ok(Source::Constant(bits))
            }
            _ => self.destination(ty).map(|register| Source::Register(register.index)),
        }
    }

    /// The type with this register's width: `ld`, `st` and `cvt` allow wider ones for integers.
    pub fn relaxed(&self, ty: Type) -> Type {
        match *self {
            Self::Named(Symbol::Register(Register { bits, .. })) if ty.format().is_none() => {
                Type { bits: bits.max(ty.bits), ..ty }
            }
            _ => ty,
        }
    }

    /// A source of `mov` or `cvta`, which may also be special or a variable's address.
    pub fn movable(&self, ty: Type) -> Fallible<Source> {
        match (self, ty.bits) {
            (&Self::Special(index), 32) => Ok(Source::Special(index)),
            (&Self::Named(Symbol::Global(address)), 64) => Ok(Source::Constant(address)),
            (&Self::Named(Symbol::Variable(index, variable)), 64) => {
                Ok(Source::InFrame(memory::variable_address(index, variable.align)))
            }
            _ => self.source(ty),
        }
    }

    pub fn access(&self, space: Space, ty: Type) -> Fallible<Access> {
        let Self::Address(base, offset) = *self else { return Err("expected an address".into()) };
        Ok(Access { space, base: Self::Named(base).movable(Type::U64)?, offset, ty })
    }

    /// The elements of a vector, or the operand itself.
    pub fn elements(&self) -> &[Self] {
        if let Self::Vector(elements) = self { elements } else { std::slice::from_ref(self) }
    }
}
