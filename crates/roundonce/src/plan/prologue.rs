//! The arithmetic on weak arguments that the host does once a call, ahead of the kernel.

use super::weak::{self, Conversion};
use crate::array::layout::Few;
use crate::error::Span;
use crate::graph::functions::Rule;
use crate::{Error, ErrorKind, Number, Result, Warning};
use roundonce_core::Rounding;
use roundonce_ir::exact::OnNumbers;
use smallvec::SmallVec;

/// A weak operand.
#[derive(Clone, Copy)]
pub(super) enum Weak {
    Constant(Number),
    /// The value of a step, and a number of its kind to stand in for it while compiling.
    Step(usize, Number),
}

impl Weak {
    pub(super) fn example(self) -> Number {
        let (Self::Constant(number) | Self::Step(_, number)) = self;
        number
    }

    /// Its value, given those of the earlier steps.
    fn value(self, steps: &[Number]) -> Number {
        match self {
            Self::Constant(number) => number,
            Self::Step(step, _) => steps[step],
        }
    }
}

pub(super) enum Step {
    Argument(usize),
    Apply {
        rule: Rule,
        rounding: Option<Rounding>,
        operands: Box<[Weak]>,
        is_float: bool,
        span: Span,
    },
    Exact(Box<OnNumbers>, Box<[Weak]>, Span),
}

/// One of the kernel's scalar parameters.
pub(super) struct Parameter {
    pub(super) step: usize,
    pub(super) conversion: Conversion,
    pub(super) text: String,
    pub(super) span: Span,
}

#[derive(Default)]
pub(crate) struct Prologue {
    pub(super) steps: Vec<Step>,
    pub(super) parameters: Vec<Parameter>,
    /// Whether the shape of some view depends on a step.
    pub(crate) shapes_views: bool,
}

impl Prologue {
    /// The value of each step.
    #[inline]
    pub(crate) fn values(&self, argument: impl Fn(usize) -> Result<Number>) -> Result<Few<Number>> {
        let mut values = Few::new();
        for step in &self.steps {
            let value = match step {
                Step::Argument(index) => argument(*index)?,
                Step::Apply { rule, rounding, operands, is_float, span } => {
                    apply(*rule, *rounding, operands, *is_float, &values)
                        .map_err(|e| e.at(*span))?
                }
                Step::Exact(formula, operands, span) => {
                    exactly(formula, operands, &values).map_err(|e| e.at(*span))?
                }
            };
            values.push(value);
        }
        Ok(values)
    }

    /// Each scalar parameter, in the first bytes of a `u64`.
    #[inline]
    pub(crate) fn scalars(
        &self,
        values: &[Number],
        mut warnings: Option<&mut Vec<Warning>>,
    ) -> Result<Few<u64>> {
        let mut scalars = Few::new();
        for Parameter { step, conversion, text, span } in &self.parameters {
            let bits = conversion.apply(values[*step]).map_err(|error| error.at(*span))?;
            let unused = 64 - 8 * conversion.dtype().size();
            scalars.push(if cfg!(target_endian = "big") { bits << unused } else { bits });
            if let Some(warnings) = &mut warnings {
                warnings.extend(conversion.warning(values[*step], text, *span));
            }
        }
        Ok(scalars)
    }
}

fn apply(
    rule: Rule,
    rounding: Option<Rounding>,
    operands: &[Weak],
    is_float: bool,
    values: &[Number],
) -> Result<Number> {
    let value = |operand: &Weak| operand.value(values);
    match weak::apply(rule, rounding, &operands.iter().map(value).collect::<SmallVec<[_; 3]>>())? {
        // A power is the one function whose kind depends on a value, and the kernel's types are set.
        Number::Float(_) if !is_float => Err(negative_power()),
        result => Ok(result),
    }
}

pub(super) fn exactly(formula: &OnNumbers, operands: &[Weak], values: &[Number]) -> Result<Number> {
    let bits = |(operand, &ty): (&Weak, _)| Conversion::Meeting(ty).apply(operand.value(values));
    let bits = operands.iter().zip(formula.types()).map(bits).collect::<Result<Few<_>>>()?;
    let result = formula.evaluate(&bits);
    Ok(if formula.gives_truth() { (result != 0).into() } else { f64::from_bits(result).into() })
}

pub(super) fn negative_power() -> Error {
    Error::new(ErrorKind::Range, "an integer cannot be raised to a negative power")
        .with_help("divide by the positive power, as in `1 / x**2`")
}
