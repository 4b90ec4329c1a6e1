//! What is known of one result after some of its terms.

use super::kernel::identity;
use crate::plan::Fold;
use crate::{Accumulator, DType};
use roundonce_core::Format;
use roundonce_ir::{Op, evaluate};

pub(super) enum Partial {
    Exact(Box<Accumulator>),
    Value(Op, Option<u64>),
    /// The best term, and its position.
    Position(Op, Option<(u64, usize)>),
    /// The position and the product of each run, in any order.
    Runs(Vec<(usize, u64)>),
}

impl Partial {
    pub fn new(fold: Fold) -> Self {
        match fold {
            Fold::Sum | Fold::Mean | Fold::Dot => Self::Exact(Box::default()),
            Fold::Combine(op) => Self::Value(op, None),
            Fold::Position(op) => Self::Position(op, None),
            Fold::Product => Self::Runs(Vec::new()),
        }
    }

    /// Takes in the state of a lane, whose terms of type `ty` start at `position`, `stride` apart.
    #[inline]
    pub fn absorb(&mut self, ty: DType, state: &[u64], position: usize, stride: usize) {
        match self {
            Self::Exact(_) => self.add_words(&state[..1], &state[1..]),
            Self::Value(op, value) => {
                *value = Some(value.map_or(state[0], |it| evaluate(*op, ty, &[it, state[0]])));
            }
            Self::Position(op, best) => {
                let new = (state[0], position + state[1] as usize * stride);
                *best = Some(best.map_or(new, |old| first_extreme(*op, ty, old, new)));
            }
            Self::Runs(runs) => runs.push((position, state[0])),
        }
    }

    /// Takes in the first and the lower words of any lanes of an exact sum.
    pub fn add_words(&mut self, first: &[u64], lower: &[u64]) {
        let Self::Exact(sum) = self else { unreachable!("only an exact sum has words") };
        sum.add_terms(Format::F64, first.iter().copied());
        // A lower word of zero says nothing about the sign of the sum.
        sum.add_terms(
            Format::F64,
            lower.iter().map(|&word| if word == 0 { 1 << 63 } else { word }),
        );
    }

    pub fn merge(&mut self, ty: DType, other: Self) {
        match (&mut *self, other) {
            (Self::Exact(sum), Self::Exact(other)) => sum.merge(&other),
            (Self::Runs(runs), Self::Runs(others)) => runs.extend(others),
            (_, Self::Value(_, Some(value))) => self.absorb(ty, &[value], 0, 0),
            (_, Self::Position(_, Some((value, at)))) => self.absorb(ty, &[value, 0], at, 0),
            _ => {}
        }
    }

    /// Appends its record: an exact sum, or a value of type `ty` and then 8 bytes for any position.
    /// It has met a term, and then starts again from nothing.
    pub fn write(&mut self, ty: DType, records: &mut Vec<u8>) {
        let (value, position) = match self {
            Self::Exact(sum) => {
                sum.write_record(records);
                return sum.clear();
            }
            Self::Value(_, value) => (value.take(), None),
            Self::Position(_, best) => best.take().unzip(),
            Self::Runs(_) => unreachable!("a product has no shards"),
        };
        records.extend(&value.expect("it has met a term").to_le_bytes()[..ty.size()]);
        records.extend(position.iter().flat_map(|&at| (at as u64).to_le_bytes()));
    }

    /// Takes in the first of the records, whose position is `moved`. `None` if it is damaged.
    pub fn read(
        &mut self,
        ty: DType,
        records: &mut &[u8],
        moved: impl FnOnce(usize) -> Option<usize>,
    ) -> Option<()> {
        if let Self::Exact(sum) = self {
            return sum.add_record(records);
        }
        let mut number = |size: usize| {
            let bytes = records.split_off(..size)?;
            Some(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
        };
        let value = number(ty.size()).filter(|&value| ty != DType::Bool || value < 2)?;
        let position = match self {
            Self::Position(..) => moved(number(8)?.try_into().ok()?)?,
            _ => 0,
        };
        self.absorb(ty, &[value, 0], position, 0);
        Some(())
    }

    /// The bits of the result of `count` elements. It then starts again from nothing.
    pub fn finish(&mut self, fold: Fold, result: DType, count: usize) -> u64 {
        match self {
            Self::Exact(sum) => {
                sum.count_elements(count as u64);
                let bits = sum.rounded(result.format().expect("a float"), fold == Fold::Mean);
                sum.clear();
                bits
            }
            Self::Value(op, value) => value.take().unwrap_or_else(|| identity(*op, result)),
            Self::Position(_, best) => best.take().map_or(0, |(_, position)| position as u64),
            Self::Runs(runs) => {
                runs.sort_unstable();
                let mut products = Vec::from_iter(runs.drain(..).map(|(_, product)| product));
                let multiply = |a, b| evaluate(Op::MUL, result, &[a, b]);
                while products.len() > 1 {
                    let runs = products.chunks(Fold::RUN);
                    products =
                        runs.filter_map(|run| run.iter().copied().reduce(multiply)).collect();
                }
                products.pop().unwrap_or_else(|| identity(Op::MUL, result))
            }
        }
    }
}

/// A NaN wins, then the smaller or the larger, and among equals the earlier.
fn first_extreme(op: Op, ty: DType, a: (u64, usize), b: (u64, usize)) -> (u64, usize) {
    let beats = |this: u64, that: u64| match ty.format() {
        Some(format) if format.is_nan(this) => !format.is_nan(that),
        _ => evaluate(if op == Op::Min { Op::Lt } else { Op::Gt }, ty, &[this, that]) != 0,
    };
    let (earlier, later) = if a.1 < b.1 { (a, b) } else { (b, a) };
    if beats(later.0, earlier.0) { later } else { earlier }
}
