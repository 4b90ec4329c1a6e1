//! From an opcode and its operands to an [`Action`].

mod compare;
mod convert;
mod floating;
mod integer;
mod movement;
mod operand;

pub use operand::Operand;

use crate::Fallible;
use crate::code::{Action, Function, Register, Source, Space, Variable};
use crate::scope::Symbol;
use crate::types::{Isa, Type};
use rustc_apfloat::Round;

pub struct Context<'a> {
    pub isa: Isa,
    pub functions: &'a [Function],
    pub owner: &'a Function,
}

/// An instruction while it is decoded. Each modifier must be taken by whatever obeys it.
struct Decoder<'a> {
    isa: Isa,
    name: &'a str,
    modifiers: Vec<&'a str>,
    operands: &'a [Operand],
}

pub fn instruction(opcode: &str, operands: &[Operand], context: &Context) -> Fallible<Action> {
    let mut parts = opcode.split('.');
    let name = parts.next().unwrap_or_default();
    let mut decoder = Decoder { isa: context.isa, name, modifiers: parts.collect(), operands };
    let action = decoder.action(context)?;
    match decoder.modifiers.first() {
        Some(modifier) => Err(format!("`.{modifier}` is refused")),
        None => Ok(action),
    }
}

fn unknown<T>() -> Fallible<T> {
    Err("unknown instruction".into())
}

impl<'a> Decoder<'a> {
    fn action(&mut self, context: &Context) -> Fallible<Action> {
        if matches!(self.name, "bra" | "call" | "ret") {
            self.take("uni");
        }
        match (self.name, self.operands) {
            ("bra", &[Operand::Named(Symbol::Label(label))]) => return Ok(Action::Branch(label)),
            ("call", _) => return self.call(context),
            ("ret", []) => return Ok(Action::Return),
            ("exit", []) if context.owner.is_entry => return Ok(Action::Return),
            ("bar", [Operand::Integer(0)]) if context.owner.is_entry && self.take("sync") => {
                return Ok(Action::Barrier);
            }
            ("trap", []) => return Ok(Action::Trap),
            _ => {}
        }
        let ty = self.last_type()?;
        match self.name {
            "ld" | "st" => self.load_or_store(ty),
            "atom" | "red" => self.atomic(ty),
            "cvt" => self.convert(ty),
            "cvta" => self.convert_address(ty),
            _ if ty.bits == 8 => unknown(),
            "mov" => self.copy(ty),
            "setp" => self.compare(ty),
            "selp" if ty != Type::PRED && !ty.is_half() => {
                self.compute(ty, &[ty, ty, Type::PRED], |[a, b, c, _]| if c != 0 { a } else { b })
            }
            _ => match ty.format() {
                Some(format) => self.floating(ty, format),
                None => self.integer(ty),
            },
        }
    }

    fn last_type(&mut self) -> Fallible<Type> {
        self.modifiers.pop().and_then(Type::named).map_or_else(unknown, Ok)
    }

    fn take(&mut self, modifier: &str) -> bool {
        let position = self.modifiers.iter().position(|&other| other == modifier);
        position.map(|position| self.modifiers.remove(position)).is_some()
    }

    fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(modifier, _)| self.take(modifier)).map(|&(_, choice)| choice)
    }

    /// The modifiers are for nearest, zero, down and up.
    fn rounding(&mut self, [rn, rz, rm, rp]: [&str; 4]) -> Fallible<Round> {
        let modes = [
            (rn, Round::NearestTiesToEven),
            (rz, Round::TowardZero),
            (rm, Round::TowardNegative),
            (rp, Round::TowardPositive),
        ];
        self.choose(&modes).ok_or_else(|| format!("needs a rounding mode such as `.{rn}`"))
    }

    fn float_rounding(&mut self) -> Fallible<Round> {
        self.rounding(["rn", "rz", "rm", "rp"])
    }

    fn exactly<const N: usize>(&self) -> Fallible<&'a [Operand; N]> {
        self.operands.try_into().map_err(|_| format!("takes {N} operands"))
    }

    /// An instruction whose operands are a result and then sources, of these types.
    fn compute(
        &self,
        result: Type,
        sources: &[Type],
        formula: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
    ) -> Fallible<Action> {
        let (destination, sources) = self.typed_operands(result, sources)?;
        Ok(Action::Compute(destination, sources, Box::new(formula)))
    }

    fn typed_operands(&self, result: Type, sources: &[Type]) -> Fallible<(Register, Vec<Source>)> {
        if self.operands.len() != 1 + sources.len() {
            return Err(format!("takes {} operands", 1 + sources.len()));
        }
        let sources =
            self.operands[1..].iter().zip(sources).map(|(operand, &ty)| operand.source(ty));
        Ok((self.operands[0].destination(result)?, sources.collect::<Fallible<_>>()?))
    }

    fn call(&self, context: &Context) -> Fallible<Action> {
        let (results, rest) = match self.operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let (callee, arguments) = match *rest {
            [Operand::Named(Symbol::Function(callee))] => (callee, &[][..]),
            [Operand::Named(Symbol::Function(callee)), Operand::List(ref list)] => {
                (callee, &list[..])
            }
            _ => return unknown(),
        };
        let function = &context.functions[callee];
        let matched = |given: &[Operand], formal: &[Variable]| -> Fallible<Vec<Variable>> {
            let fitting = |(operand, formal): (&Operand, &Variable)| match *operand {
                Operand::Named(Symbol::Variable(_, actual)) if actual.space == Space::Param => {
                    ((actual.size, actual.align) == (formal.size, formal.align)).then_some(actual)
                }
                _ => None,
            };
            let variables: Option<Vec<_>> = given.iter().zip(formal).map(fitting).collect();
            let variables = variables.filter(|_| given.len() == formal.len() && !function.is_entry);
            variables
                .ok_or_else(|| format!("does not match the declaration of `{}`", function.name))
        };
        let results = matched(results, function.results())?;
        Ok(Action::Call { callee, results, arguments: matched(arguments, function.parameters())? })
    }
}
