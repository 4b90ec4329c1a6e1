//! Complex numbers, as pairs of real values.

mod sums;

use super::composite::{number, plain_call};
use super::exact::whole_constant;
use super::{Mention, Planner, Value};
use crate::error::Span;
use crate::graph::functions::{Parts, Rearranger, Reducer, Rule};
use crate::graph::{Argument, Call, Keyword, constant};
use crate::plan::promote;
use crate::{ArgType, DType, Error, ErrorKind, Result, complex_formulas};
use roundonce_core::Rounding::NearestEven;
use roundonce_ir::Op;
use smallvec::SmallVec;

/// Up to this constant exponent, a whole power is made of products.
const MOST_FACTORS: u128 = 100;

type Operands = SmallVec<[Mention; 3]>;

/// Whether a call takes or gives a complex number.
pub(super) fn is_involved(call: &Call, operands: &[Mention]) -> bool {
    matches!(call.rule(), Rule::Complex(_) | Rule::Cast(DType::C64 | DType::C128))
        || call.dtype().is_some_and(DType::is_complex)
        || operands.iter().any(|it| it.ty().is_complex())
}

/// The type of the parts that these operands meet in, unless all are weak.
fn part_type(operands: &[Mention]) -> Option<DType> {
    let types = operands.iter().map(Mention::ty);
    let is_typed = types.clone().any(|it| matches!(it, ArgType::Array(_)));
    is_typed.then(|| promote::common(types.chain([ArgType::Complex])).part())
}

impl Planner<'_> {
    /// The number of these parts, which are both weak, or else have one type and one shape.
    pub(super) fn pair(&mut self, parts: [Value; 2]) -> Value {
        let ty = match parts[0] {
            Value::Typed(_, dtype) => promote::complex_of(dtype).into(),
            _ => ArgType::Complex,
        };
        self.pairs.push(parts);
        Value::Complex(self.pairs.len() - 1, ty)
    }

    fn parts(&self, z: Mention) -> Option<[Mention; 2]> {
        let Value::Complex(pair, _) = z.0 else { return None };
        Some(self.pairs[pair].map(|part| Mention(part, z.1)))
    }

    /// Those of a real operand are itself and +0, in its type and its shape.
    pub(super) fn both_parts(&mut self, z: Mention) -> Result<[Mention; 2]> {
        if let Some(parts) = self.parts(z) {
            return Ok(parts);
        }
        let zero = if z.ty() == DType::Bool.into() { number(false, z.1) } else { number(0, z.1) };
        Ok([z, self.shaped(zero, z)?])
    }

    /// A value that also has the type and the shape of another.
    fn shaped(&mut self, value: Mention, like: Mention) -> Result<Mention> {
        self.apply("where", &[number(true, value.1), value, like])
    }

    pub(super) fn not_real(&self, z: Mention) -> Error {
        let message =
            format!("`{}` is complex, and a real number is needed here", self.source(z.1));
        Error::new(ErrorKind::Type, message).at(z.1).with_help("take its `real`, `imag` or `abs`")
    }

    /// An operand whose parts have this float type, or without one are weak floats.
    fn with_parts_in(&mut self, z: Mention, dtype: Option<DType>) -> Result<Mention> {
        if let Some([real, imaginary]) = self.parts(z) {
            let parts =
                [self.with_parts_in(real, dtype)?.0, self.with_parts_in(imaginary, dtype)?.0];
            return Ok(Mention(self.pair(parts), z.1));
        }
        match dtype {
            Some(dtype) => Ok(Mention(Value::Typed(self.convert(z, dtype)?, dtype), z.1)),
            None if z.ty() == ArgType::Float => Ok(z),
            None => self.apply("*", &[z, number(1.0, z.1)]),
        }
    }

    /// The operands in the type that they meet in. Those that are weak stay so.
    fn promoted(&mut self, operands: &[Mention], dtype: Option<DType>) -> Result<Operands> {
        let promote = |&it: &Mention| match it.ty() {
            ArgType::Array(_) => self.with_parts_in(it, dtype),
            _ => self.with_parts_in(it, None),
        };
        operands.iter().map(promote).collect()
    }

    /// The number of two real values of any types and shapes.
    fn of_parts(&mut self, parts: [Mention; 2]) -> Result<Value> {
        let dtype = part_type(&parts);
        let [real, imaginary] =
            [self.with_parts_in(parts[0], dtype)?, self.with_parts_in(parts[1], dtype)?];
        let parts = [self.shaped(real, imaginary)?.0, self.shaped(imaginary, real)?.0];
        Ok(self.pair(parts))
    }

    /// A plain call on operands of any types.
    fn of(&mut self, name: &str, operands: &[Mention]) -> Result<Mention> {
        let span = operands[0].1;
        Ok(Mention(self.concluded_call(&plain_call(name, operands)?, operands, span)?, span))
    }

    /// The truth value of any operand.
    fn is_nonzero(&mut self, z: Mention) -> Result<Mention> {
        self.parts(z).map_or(Ok(z), |parts| self.apply("logical_or", &parts))
    }

    /// The call on each part in turn of the operands that `is_split` chooses, and on the others whole.
    fn part_by_part(
        &mut self,
        call: &Call,
        operands: &[Mention],
        is_split: impl Fn(usize) -> bool,
        span: Span,
    ) -> Result<Value> {
        let mut sides = [Operands::new(), Operands::new()];
        for (place, &operand) in operands.iter().enumerate() {
            let parts = if is_split(place) { self.both_parts(operand)? } else { [operand; 2] };
            sides.iter_mut().zip(parts).for_each(|(side, part)| side.push(part));
        }
        if let Some(&complex) = sides[0].iter().find(|it| it.ty().is_complex()) {
            return Err(self.not_real(complex));
        }
        let parts = [
            self.concluded_call(call, &sides[0], span)?,
            self.concluded_call(call, &sides[1], span)?,
        ];
        Ok(self.pair(parts))
    }

    /// A call that [involves](is_involved) complex numbers.
    pub(super) fn complex_call(
        &mut self,
        call: &Call,
        given: &[Mention],
        span: Span,
    ) -> Result<Value> {
        match call.rule() {
            Rule::Complex(which) => return self.parts_call(which, given),
            Rule::Cast(to) if to.is_complex() => {
                let mut cast = plain_call(to.part().name(), given)?;
                cast.keywords.clone_from(&call.keywords);
                return self.part_by_part(&cast, given, |_| true, span);
            }
            Rule::Logical(_) | Rule::Cast(DType::Bool) | Rule::Reduce(Reducer::Logical(_)) => {
                let truths =
                    given.iter().map(|&it| self.is_nonzero(it)).collect::<Result<Operands>>()?;
                return self.concluded_call(call, &truths, span);
            }
            Rule::Cast(_) => return Err(self.not_real(given[0])),
            Rule::Identity => return Ok(given[0].0),
            Rule::Where => {
                let (condition, dtype) = (self.is_nonzero(given[0])?, part_type(&given[1..]));
                if !is_involved(call, &given[1..]) {
                    return self.concluded_call(call, &[condition, given[1], given[2]], span);
                }
                let choices = self.promoted(&given[1..], dtype)?;
                return self.part_by_part(
                    call,
                    &[condition, choices[0], choices[1]],
                    |at| at > 0,
                    span,
                );
            }
            Rule::Rearrange(how) => {
                let moved = if how == Rearranger::Concatenate { given.len() } else { 1 };
                let mut operands = self.promoted(&given[..moved], part_type(&given[..moved]))?;
                operands.extend(given[moved..].iter().copied());
                return self.part_by_part(call, &operands, |at| at < moved, span);
            }
            Rule::Reduce(_) | Rule::Sweep(..) | Rule::Contract(_) => {
                return self.complex_sum(call, given, span);
            }
            _ => {}
        }
        let operands = self.promoted(given, part_type(given))?;
        let is_complex = |at: usize| operands[at].ty().is_complex();
        match call.rule() {
            Rule::Elementwise(Op::Add(_) | Op::Sub(_), ..) if !(is_complex(0) && is_complex(1)) => {
                // As in C, a real operand has no imaginary part, and so leaves the other's zero its sign.
                let (at, mut reals) = (usize::from(is_complex(1)), operands.clone());
                let [real, imaginary] = self.both_parts(operands[at])?;
                reals[at] = real;
                let real = Mention(self.concluded_call(call, &reals, span)?, span);
                let is_negated = at == 1 && call.function.name() == "sub";
                let imaginary = if is_negated { self.apply("-", &[imaginary])? } else { imaginary };
                let imaginary = self.shaped(imaginary, operands[1 - at])?;
                Ok(self.pair([real.0, imaginary.0]))
            }
            Rule::Elementwise(Op::Add(_) | Op::Sub(_) | Op::Neg | Op::Round(NearestEven), ..) => {
                self.part_by_part(call, &operands, |_| true, span)
            }
            Rule::Elementwise(Op::Mul(_), ..) if !is_complex(0) => {
                self.part_by_part(call, &operands, |at| at == 1, span)
            }
            Rule::Elementwise(Op::Mul(_) | Op::Div(_), ..) if !is_complex(1) => {
                self.part_by_part(call, &operands, |at| at == 0, span)
            }
            _ if call.rounding().is_some() => {
                Err(self.refusal(call, given).with_help("leave out `rounding`"))
            }
            Rule::Compare(Op::Ne) => {
                let are_equal = self.of("==", &operands)?;
                Ok(self.apply("logical_not", &[are_equal])?.0)
            }
            Rule::Elementwise(Op::MulAdd, ..) if self.context.rules.fused => {
                Ok(self.of("fma", &operands)?.0)
            }
            Rule::Elementwise(Op::MulAdd, ..) => {
                let product = self.of("*", &operands[..2])?;
                Ok(self.of("+", &[product, operands[2]])?.0)
            }
            Rule::Square => self.whole_power(operands[0], 2),
            Rule::Power => {
                match whole_constant(given[1].0).filter(|it| it.unsigned_abs() <= MOST_FACTORS) {
                    Some(exponent) => self.whole_power(operands[0], exponent),
                    None => self.by_formula(call, given, span),
                }
            }
            _ => self.by_formula(call, given, span),
        }
    }

    fn parts_call(&mut self, which: Parts, operands: &[Mention]) -> Result<Value> {
        if which == Parts::Join {
            return match operands.iter().find(|it| it.ty().is_complex()) {
                Some(&complex) => Err(self.not_real(complex)),
                None => self.of_parts([operands[0], operands[1]]),
            };
        }
        let [real, imaginary] = self.both_parts(operands[0])?;
        Ok(match which {
            Parts::Imaginary => imaginary.0,
            Parts::Angle => self.of("atan2", &[imaginary, real])?.0,
            Parts::Conjugate if operands[0].ty().is_complex() => {
                let negated = self.apply("-", &[imaginary])?;
                self.pair([real.0, negated.0])
            }
            _ => real.0,
        })
    }

    /// By squaring, from the exponent's highest bit down.
    fn whole_power(&mut self, z: Mention, exponent: i128) -> Result<Value> {
        let (one, size) = (number(1, z.1), exponent.unsigned_abs());
        let Some(top) = size.checked_ilog2() else {
            return Ok(self.of("where", &[number(true, z.1), one, z])?.0);
        };
        let mut power = z;
        for bit in (0..top).rev() {
            power = self.of("*", &[power, power])?;
            if size >> bit & 1 == 1 {
                power = self.of("*", &[power, z])?;
            }
        }
        Ok(if exponent < 0 { self.of("/", &[one, power])? } else { power }.0)
    }

    fn by_formula(&mut self, call: &Call, given: &[Mention], span: Span) -> Result<Value> {
        let Some((graph, is_in_f64)) = complex_formulas::find(call.function.name()) else {
            return Err(self
                .refusal(call, given)
                .with_help("take the `real`, `imag` or `abs` of a complex number"));
        };
        let (dtype, mut wholes, mut parts) = (part_type(given), Operands::new(), Vec::new());
        for &operand in given {
            // A weak operand is rounded to the type that it meets, as in any other operation.
            let operand = self.with_parts_in(operand, dtype)?;
            let operand = if is_in_f64 {
                self.with_parts_in(operand, dtype.and(Some(DType::F64)))?
            } else {
                operand
            };
            wholes.push(operand);
            parts.extend(self.both_parts(operand)?);
        }
        let variable = |_: &mut Self, name: &str, _| {
            Ok(match name.as_bytes() {
                b"z" => wholes[0].0,
                b"w" => wholes[1].0,
                &[letter] => parts[usize::from(letter - b'a')].0,
                _ => Value::constant(constant(name).expect("a formula has no other names")),
            })
        };
        let result = match self.evaluate(graph, Some(span), variable)?[..] {
            [real, imaginary] => Mention(self.pair([real.0, imaginary.0]), span),
            [only] if only.ty().is_complex() => only,
            ref real => return Ok(real[0].0),
        };
        Ok(self.with_parts_in(result, dtype)?.0)
    }
}

/// The same call for the parts of its operands.
fn for_parts(call: &Call) -> Call {
    let mut own = call.clone();
    if let Some(dtype) = call.dtype() {
        own.set(Keyword::DType, Argument::DType(dtype.part()));
    }
    own
}
