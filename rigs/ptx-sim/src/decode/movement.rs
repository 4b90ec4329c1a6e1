//! Copies, loads, stores and atomics.

use super::{Decoder, Operand, unknown};
use crate::Fallible;
use crate::code::{Action, Formula, Register, Space};
use crate::memory::LOCAL_WINDOW;
use crate::types::{Kind, Type};

const SPACES: &[(&str, Space)] = &[
    ("global", Space::Global),
    ("local", Space::Local),
    ("param", Space::Param),
    ("shared", Space::Shared),
];

fn destinations(
    operands: &[Operand],
    ty: impl Fn(&Operand) -> Type,
) -> Fallible<Vec<Option<Register>>> {
    let destination = |operand: &Operand| match operand {
        Operand::Sink => Ok(None),
        _ => operand.destination(ty(operand)).map(Some),
    };
    operands.iter().map(destination).collect()
}

impl Decoder<'_> {
    pub(super) fn copy(&mut self, ty: Type) -> Fallible<Action> {
        let field = |fields: &[Operand]| match (ty.kind, fields.len()) {
            (Kind::Bits, count @ (2 | 4)) => Ok(Type { bits: ty.bits / count as u32, ..ty }),
            _ => unknown(),
        };
        match self.exactly()? {
            _ if ty.is_half() => unknown(),
            [Operand::Vector(fields), source] => {
                let (field, source) = (field(fields)?, source.source(ty)?);
                Ok(Action::Unpack {
                    fields: destinations(fields, |_| field)?,
                    bits: field.bits,
                    source,
                })
            }
            [result, Operand::Vector(fields)] => {
                let field = field(fields)?;
                let sources =
                    fields.iter().map(|operand| operand.source(field)).collect::<Fallible<_>>()?;
                let pack = move |fields: [u64; 4]| {
                    fields.iter().rfold(0, |high, low| high << field.bits | low)
                };
                Ok(Action::Compute(result.destination(ty)?, sources, Box::new(pack)))
            }
            [result, source] => Ok(Action::Compute(
                result.destination(ty)?,
                vec![source.movable(ty)?],
                Box::new(|[a, ..]| a),
            )),
        }
    }

    pub(super) fn convert_address(&mut self, ty: Type) -> Fallible<Action> {
        let window = match (self.choose(SPACES), ty) {
            (Some(Space::Global), Type::U64) => 0,
            (Some(Space::Local), Type::U64) => LOCAL_WINDOW,
            _ => return unknown(),
        };
        let shift = if self.take("to") { window.wrapping_neg() } else { window };
        let [result, address] = self.exactly()?;
        let formula = move |[a, ..]: [u64; 4]| a.wrapping_add(shift);
        Ok(Action::Compute(result.destination(ty)?, vec![address.movable(ty)?], Box::new(formula)))
    }

    pub(super) fn load_or_store(&mut self, ty: Type) -> Fallible<Action> {
        let space = self.choose(SPACES).unwrap_or(Space::Generic);
        let count = self.choose(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
        let [first, second] = self.exactly()?;
        let (values, address) = if self.name == "ld" { (first, second) } else { (second, first) };
        let (values, access) = (values.elements(), address.access(space, ty)?);
        if ty == Type::PRED || ty.is_half() || values.len() != count || count * ty.size() > 16 {
            return unknown();
        }
        // These only advise the caches.
        self.choose(&[("cs", ()), ("cg", ())]);
        if self.name == "st" {
            let sources = values.iter().map(|value| value.source(value.relaxed(ty)));
            return Ok(Action::Store(access, sources.collect::<Fallible<_>>()?));
        }
        if space == Space::Global {
            self.take("nc");
        }
        Ok(Action::Load(access, destinations(values, |value| value.relaxed(ty))?))
    }

    pub(super) fn atomic(&mut self, ty: Type) -> Fallible<Action> {
        let space = if self.take("global") { Space::Global } else { Space::Generic };
        self.take("relaxed");
        self.choose(&[("cta", ()), ("gpu", ()), ("sys", ())]);
        let (number, untyped) = (ty.is_integer(), ty.kind == Kind::Bits);
        let formula: Formula = match self.modifiers.pop() {
            _ if ty.bits < 32 => return unknown(),
            Some("add") if number && (ty.kind, ty.bits) != (Kind::Signed, 64) => {
                Box::new(|[a, b, ..]| a.wrapping_add(b))
            }
            Some("min") if number => {
                Box::new(move |[a, b, ..]| ty.value(a).min(ty.value(b)) as u64)
            }
            Some("max") if number => {
                Box::new(move |[a, b, ..]| ty.value(a).max(ty.value(b)) as u64)
            }
            Some("and") if untyped => Box::new(|[a, b, ..]| a & b),
            Some("or") if untyped => Box::new(|[a, b, ..]| a | b),
            Some("xor") if untyped => Box::new(|[a, b, ..]| a ^ b),
            _ => return unknown(),
        };
        let (old, address, operand) = match (self.name, self.operands) {
            ("atom", [old, address, operand]) => (Some(old.destination(ty)?), address, operand),
            ("red", [address, operand]) => (None, address, operand),
            _ => return unknown(),
        };
        Ok(Action::Atomic(address.access(space, ty)?, old, operand.source(ty)?, formula))
    }
}
