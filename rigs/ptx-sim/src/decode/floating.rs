//! Floating-point arithmetic, on one number or on two halves.

use super::{Decoder, unknown};
use crate::Fallible;
use crate::code::Action;
use crate::float::{Arithmetic, Format};
use crate::types::Type;
use rustc_apfloat::Round;
use std::cmp::Ordering;

impl Decoder<'_> {
    pub(super) fn floating(&mut self, ty: Type, format: Format) -> Fallible<Action> {
        match (self.name, format) {
            ("add" | "sub" | "mul", Format::Bf16) => self.isa.require((7, 8), 90)?,
            (_, Format::Bf16) | ("min" | "max", Format::F16) => self.isa.require((7, 0), 80)?,
            ("abs", Format::F16) => self.isa.require((6, 5), 53)?,
            _ => {}
        }
        let (operation, operands) = match self.name {
            "abs" => return self.on_each(ty, 1, move |[a, ..]| format.abs(a)),
            "neg" => return self.on_each(ty, 1, move |[a, ..]| format.neg(a)),
            "min" => return self.extreme(ty, format, Ordering::Less),
            "max" => return self.extreme(ty, format, Ordering::Greater),
            "add" => (Arithmetic::Add, 2),
            "sub" => (Arithmetic::Sub, 2),
            "mul" => (Arithmetic::Mul, 2),
            "fma" => (Arithmetic::Fma, 3),
            "div" if !ty.is_half() => (Arithmetic::Div, 2),
            "sqrt" if !ty.is_half() => (Arithmetic::Sqrt, 1),
            _ => return unknown(),
        };
        // The manual lets `add`, `sub` and `mul` go without a mode, but then they may be fused.
        let round = self.float_rounding()?;
        if ty.is_half() && round != Round::NearestTiesToEven {
            return Err("16-bit arithmetic has only `.rn`".into());
        }
        self.on_each(ty, operands, move |[a, b, c, _]| format.compute(operation, [a, b, c], round))
    }

    fn extreme(&mut self, ty: Type, format: Format, side: Ordering) -> Fallible<Action> {
        let propagates_nan = format != Format::F64 && self.take("NaN");
        if propagates_nan {
            self.isa.require((7, 0), 80)?;
        }
        self.on_each(ty, 2, move |[a, b, ..]| format.extreme(side, propagates_nan, a, b))
    }

    fn on_each(
        &self,
        ty: Type,
        operands: usize,
        formula: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
    ) -> Fallible<Action> {
        let sources = &[ty; 3][..operands];
        if !ty.is_pair() {
            return self.compute(ty, sources, formula);
        }
        self.compute(ty, sources, move |pairs| {
            formula(pairs.map(|pair| pair >> 16)) << 16 | formula(pairs.map(|pair| pair & 0xffff))
        })
    }
}
