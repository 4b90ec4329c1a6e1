//! Integer arithmetic, logic, shifts and bit fields.

use super::{Decoder, unknown};
use crate::Fallible;
use crate::code::Action;
use crate::types::{Kind, Type};

/// What dividing by zero gives.
const JUNK: u64 = 0xdead_beef_dead_beef;

impl Decoder<'_> {
    pub(super) fn integer(&mut self, ty: Type) -> Fallible<Action> {
        let (two, value) = (&[ty, ty], move |bits| ty.value(bits));
        let (number, untyped) = (ty.is_integer(), ty.kind == Kind::Bits);
        let (word, count, width) = (ty.bits >= 32, Type::U32, u64::from(ty.bits));
        match self.name {
            "add" if number => self.compute(ty, two, |[a, b, ..]| a.wrapping_add(b)),
            "sub" if number => self.compute(ty, two, |[a, b, ..]| a.wrapping_sub(b)),
            "mul" | "mad" if number => self.multiply(ty),
            "div" if number => self.compute(ty, two, move |[a, b, ..]| {
                value(a).checked_div(value(b)).map_or(JUNK, |quotient| quotient as u64)
            }),
            // The manual leaves the sign of a signed remainder to the machine.
            "rem" if ty.kind == Kind::Unsigned => {
                self.compute(ty, two, |[a, b, ..]| a.checked_rem(b).unwrap_or(JUNK))
            }
            "min" if number => {
                self.compute(ty, two, move |[a, b, ..]| value(a).min(value(b)) as u64)
            }
            "max" if number => {
                self.compute(ty, two, move |[a, b, ..]| value(a).max(value(b)) as u64)
            }
            "abs" if ty.kind == Kind::Signed => {
                self.compute(ty, &[ty], move |[a, ..]| value(a).unsigned_abs() as u64)
            }
            "neg" if ty.kind == Kind::Signed => self.compute(ty, &[ty], |[a, ..]| a.wrapping_neg()),
            "and" if !number => self.compute(ty, two, |[a, b, ..]| a & b),
            "or" if !number => self.compute(ty, two, |[a, b, ..]| a | b),
            "xor" if !number => self.compute(ty, two, |[a, b, ..]| a ^ b),
            "not" if !number => self.compute(ty, &[ty], |[a, ..]| !a),
            "shl" if untyped => self.compute(ty, &[ty, count], move |[a, b, ..]| {
                (u128::from(a) << b.min(width)) as u64
            }),
            "shr" if untyped || number => {
                self.compute(ty, &[ty, count], move |[a, b, ..]| (value(a) >> b.min(width)) as u64)
            }
            "clz" if untyped && word => {
                self.compute(count, &[ty], move |[a, ..]| u64::from(a.leading_zeros()) + width - 64)
            }
            "popc" if untyped && word => {
                self.compute(count, &[ty], |[a, ..]| a.count_ones().into())
            }
            "bfe" if number && word => {
                self.compute(ty, &[ty, count, count], move |[a, start, length, _]| {
                    extract(ty, a, start as u8, length as u8)
                })
            }
            "bfi" if untyped && word => {
                self.compute(ty, &[ty, ty, count, count], |[a, b, start, length]| {
                    insert(a, b, start as u8, length as u8)
                })
            }
            "prmt" if untyped && width == 32 => {
                self.compute(ty, &[ty; 3], |[a, b, selectors, _]| permute(b << 32 | a, selectors))
            }
            _ => unknown(),
        }
    }

    fn multiply(&mut self, ty: Type) -> Fallible<Action> {
        let parts = [("lo", (0, ty.bits)), ("hi", (ty.bits, ty.bits)), ("wide", (0, 2 * ty.bits))];
        let Some((shift, bits @ ..=64)) = self.choose(&parts) else { return unknown() };
        let result = Type { bits, ..ty };
        let sources = &[ty, ty, result][..if self.name == "mad" { 3 } else { 2 }];
        self.compute(result, sources, move |[a, b, c, _]| {
            ((ty.value(a).wrapping_mul(ty.value(b)) >> shift) as u64).wrapping_add(c)
        })
    }
}

/// Past the top of `a`, a field goes on with its sign or with zeros.
fn extract(ty: Type, a: u64, start: u8, length: u8) -> u64 {
    if length == 0 {
        return 0;
    }
    let field = Type { bits: length.min(64).into(), ..ty };
    field.value((ty.value(a) >> start.min(64)) as u64) as u64
}

fn insert(field: u64, into: u64, start: u8, length: u8) -> u64 {
    let place = |bits: u128| (bits << start.min(64)) as u64;
    let hole = place((1 << length.min(64)) - 1);
    into & !hole | place(field.into()) & hole
}

/// Each nibble picks one of eight bytes, and its top bit asks for that byte's sign instead.
fn permute(bytes: u64, selectors: u64) -> u64 {
    let pick = |selector: u64| {
        let byte = bytes.to_le_bytes()[selector as usize & 7];
        if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    };
    u32::from_le_bytes([0, 4, 8, 12].map(|shift| pick(selectors >> shift))).into()
}
