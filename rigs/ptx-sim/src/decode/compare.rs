//! `setp`.

use super::{Decoder, unknown};
use crate::Fallible;
use crate::code::Action;
use crate::float::Format;
use crate::types::{Kind, Type};
use std::cmp::Ordering;

// A comparison is the set of outcomes for which it is true.
const LT: u8 = 1;
const EQ: u8 = 2;
const GT: u8 = 4;
const NAN: u8 = 8;

const EQUALITIES: &[(&str, u8)] = &[("eq", EQ), ("ne", LT | GT)];
const ORDERS: &[(&str, u8)] = &[("lt", LT), ("le", LT | EQ), ("gt", GT), ("ge", GT | EQ)];
const UNSIGNED: &[(&str, u8)] = &[("lo", LT), ("ls", LT | EQ), ("hi", GT), ("hs", GT | EQ)];
const UNORDERED: &[(&str, u8)] = &[
    ("equ", EQ | NAN),
    ("neu", LT | GT | NAN),
    ("ltu", LT | NAN),
    ("leu", LT | EQ | NAN),
    ("gtu", GT | NAN),
    ("geu", GT | EQ | NAN),
    ("num", LT | EQ | GT),
    ("nan", NAN),
];

impl Decoder<'_> {
    pub(super) fn compare(&mut self, ty: Type) -> Fallible<Action> {
        let families: &[&[_]] = match ty.kind {
            Kind::Bits => &[EQUALITIES],
            Kind::Signed => &[EQUALITIES, ORDERS],
            Kind::Unsigned => &[EQUALITIES, ORDERS, UNSIGNED],
            Kind::Float(_) if !ty.is_pair() => &[EQUALITIES, ORDERS, UNORDERED],
            _ => &[],
        };
        let Some(outcomes) = families.iter().find_map(|family| self.choose(family)) else {
            return unknown();
        };
        if ty.format() == Some(Format::Bf16) {
            self.isa.require((7, 8), 90)?;
        }
        self.compute(Type::PRED, &[ty, ty], move |[a, b, ..]| {
            let order = match ty.format() {
                Some(format) => format.compare(a, b),
                None => Some(ty.value(a).cmp(&ty.value(b))),
            };
            let outcome = match order {
                Some(Ordering::Less) => LT,
                Some(Ordering::Equal) => EQ,
                Some(Ordering::Greater) => GT,
                None => NAN,
            };
            u64::from(outcomes & outcome != 0)
        })
    }
}
