//! A whole formula that is evaluated as in mathematics, and rounded once.
//!
//! Each value is a fraction of two sums of products, so only a *ring* of numbers is needed.
//! An element goes through up to three of those, until one is sure of the result.
//!
//! 1. The `estimate` has one or two `words` of f64, with a running error bound.
//! 2. The second try, `settle`, has three words, and follows zeros, infinities and NaN. It settles ties.
//! 3. The last is the same code on `digits`, numbers of any length, which is never in doubt.

mod digits;
mod estimate;
mod extent;
mod fractions;
mod ring;
mod settle;
mod signs;
mod steps;
mod words;

pub use steps::{Step, StepId};

use crate::on_words::OnWords;
use crate::{Builder, DType, Val, Value, Values, float_state};
use digits::Digits;
use extent::Extents;
use fractions::Fractions;
use words::Words;

/// The steps of a formula. The last gives its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Exact {
    /// Each comes after its operands.
    pub steps: Vec<Step>,
    /// Whether the result is the square root of that value.
    pub is_rooted: bool,
}

/// What a formula has too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    /// Over [`Exact::MAX_DEGREE`].
    Degree,
    /// Over [`Exact::MAX_DIGITS`].
    Digits,
}

impl Exact {
    /// The highest degree of a numerator or a denominator.
    pub const MAX_DEGREE: u32 = 64;
    /// The most digits of 32 bits in the values that are needed at once, for the worst operands. The rest of
    /// the room for local arrays is left to the loop that the formula is in.
    pub const MAX_DIGITS: u32 = 30_000;
    /// The words of the second try. They hold a product of two differences of f64.
    const WORDS: usize = 3;

    /// Checks the limits, for operands of these types.
    pub fn check(&self, types: &[DType]) -> Result<(), Excess> {
        let builder = Builder::new();
        let args = Vec::from_iter(types.iter().map(|&ty| builder.load(builder.input(ty))));
        let (args, extents) = (vals(&builder, &args), Extents::new(&builder));
        steps::evaluate(&self.steps, &Fractions(&extents), &args);
        extents.check()?;
        let to = if self.gives_truth() { DType::Bool } else { DType::F64 };
        let digits = Digits::new(&builder);
        settle::settled(self, &digits, to, &args);
        if digits.room() > Self::MAX_DIGITS { Err(Excess::Digits) } else { Ok(()) }
    }

    /// Whether its value is a truth value, and not a number.
    pub fn gives_truth(&self) -> bool {
        self.steps.last().is_some_and(Step::is_truth)
    }

    /// Records the result in `to`, which is a float type, or `bool` for a truth value. It has been checked.
    pub fn record(&self, builder: &Builder, to: DType, args: &[Value]) -> Value {
        // The error bounds are worked out in the host's floats.
        float_state::with_default(|| {
            let (estimate, is_sure) = estimate::estimate(self, to, &vals(builder, args));
            let rare = || {
                let second_try = |args: &[Value]| {
                    let words = Words::new(builder, Self::WORDS, words::Quanta::Exact);
                    let (value, is_sure) = settle::settled(self, &words, to, &vals(builder, args));
                    Values::from_slice(&[value.value, is_sure.value])
                };
                let name = builder.new_name("exact");
                let function = builder.function(&name, &builder.types(args), second_try);
                let tried = vals(builder, &builder.call(function, args));
                tried[0].patch(!tried[1], || {
                    settle::settled(self, &Digits::new(builder), to, &vals(builder, args)).0
                })
            };
            estimate.patch(!is_sure, rare).value
        })
    }
}

fn vals<'b>(builder: &'b Builder, values: &[Value]) -> Vec<Val<'b>> {
    values.iter().map(|&value| builder.val(value)).collect()
}

/// A formula that the host evaluates on single numbers, whatever its floating-point state.
pub struct OnNumbers {
    formula: Exact,
    types: Vec<DType>,
    code: OnWords,
}

impl OnNumbers {
    /// The formula has been checked for operands of these types.
    pub fn new(formula: Exact, types: Vec<DType>) -> Self {
        Self { formula, types, code: OnWords::new() }
    }

    /// The types of the operands.
    pub fn types(&self) -> &[DType] {
        &self.types
    }

    /// Whether it gives 0 or 1, and not the bits of an f64.
    pub fn gives_truth(&self) -> bool {
        self.formula.gives_truth()
    }

    /// The result for the bits of the operands, of which there is at least one.
    pub fn evaluate(&self, args: &[u64]) -> u64 {
        self.code.run(&self.types, args, |args| {
            let (builder, args) = (args[0].builder, Vec::from_iter(args.iter().map(|it| it.value)));
            builder.val(match self.gives_truth() {
                true => {
                    builder
                        .val(self.formula.record(builder, DType::Bool, &args))
                        .cast(DType::U8)
                        .value
                }
                false => self.formula.record(builder, DType::F64, &args),
            })
        })
    }
}
