//! `cvt`.

use super::{Decoder, unknown};
use crate::Fallible;
use crate::code::Action;
use crate::float::Format::{Bf16, F16, F32};
use crate::types::Type;
use rustc_apfloat::Round;

impl Decoder<'_> {
    pub(super) fn convert(&mut self, from: Type) -> Fallible<Action> {
        let to = self.last_type()?;
        if from.is_pair() || [from, to].iter().any(|ty| !ty.is_integer() && ty.format().is_none()) {
            return unknown();
        }
        if to.is_pair() {
            return self.convert_pair(to, from);
        }
        let [result, operand] = self.exactly()?;
        let (result, operand) = (result.relaxed(to), [operand.relaxed(from)]);
        match (from.format(), to.format()) {
            (Some(F32), Some(Bf16)) => self.isa.require((7, 0), 80)?,
            (Some(Bf16), Some(F32)) => self.isa.require((7, 1), 80)?,
            (Some(Bf16), _) | (_, Some(Bf16)) => self.isa.require((7, 8), 90)?,
            _ => {}
        }
        let integral = ["rni", "rzi", "rmi", "rpi"];
        match (from.format(), to.format()) {
            (None, None) => {
                self.compute(result, &operand, move |[a, ..]| to.value(from.value(a) as u64) as u64)
            }
            (None, Some(format)) => {
                let round = self.float_rounding()?;
                self.compute(result, &operand, move |[a, ..]| {
                    format.round_integer(from.value(a), round)
                })
            }
            (Some(format), None) => {
                let round = self.rounding(integral)?;
                self.compute(result, &operand, move |[a, ..]| {
                    to.value(format.to_integer(to, a, round)) as u64
                })
            }
            (Some(format), Some(same)) if format == same => {
                let round = self.rounding(integral)?;
                self.compute(result, &operand, move |[a, ..]| format.round_to_integral(a, round))
            }
            (Some(source), Some(target)) => {
                let round = match (source, target) {
                    _ if to.bits > from.bits => Round::NearestTiesToEven,
                    (F32, Bf16) => self.nearest_or_zero()?,
                    _ => self.float_rounding()?,
                };
                self.compute(result, &operand, move |[a, ..]| source.convert(target, a, round))
            }
        }
    }

    fn convert_pair(&mut self, to: Type, from: Type) -> Fallible<Action> {
        let (Some(F32), Some(format @ (F16 | Bf16))) = (from.format(), to.format()) else {
            return unknown();
        };
        self.isa.require((7, 0), 80)?;
        let round = self.nearest_or_zero()?;
        self.compute(to, &[from, from], move |[high, low, ..]| {
            F32.convert(format, high, round) << 16 | F32.convert(format, low, round)
        })
    }

    fn nearest_or_zero(&mut self) -> Fallible<Round> {
        let modes = [("rn", Round::NearestTiesToEven), ("rz", Round::TowardZero)];
        self.choose(&modes).ok_or_else(|| "needs `.rn` or `.rz`".into())
    }
}
