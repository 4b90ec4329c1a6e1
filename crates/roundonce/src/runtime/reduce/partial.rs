//! What is known of one result after some of its terms.

use crate::accumulator::rounded_statistic;
use crate::array::layout::Few;
use crate::loops::identity;
use crate::plan::{Fold, Moments};
use crate::{Accumulator, DType};
use roundonce_core::Format;
use roundonce_core::Rounding::TowardZero;
use roundonce_ir::{Op, evaluate};

pub(in crate::runtime) enum Partial {
    Exact(Box<Accumulator>),
    Value(Op, Option<u64>),
    /// The best term, and its position.
    Position(Op, Option<(u64, usize)>),
    /// In any order, the position and the product of each run, as far as one block had it. Any later
    /// terms of that run have entries of their own.
    Runs(Vec<(usize, u64)>),
    /// The exact sum of each of the [parts](Fold::parts).
    Moments(Vec<Self>),
}

impl Partial {
    pub fn new(fold: Fold) -> Self {
        match fold {
            Fold::Sum | Fold::Mean | Fold::Dot => Self::Exact(Box::default()),
            Fold::Combine(op) => Self::Value(op, None),
            Fold::Position(op) => Self::Position(op, None),
            Fold::Product => Self::Runs(Vec::new()),
            Fold::Moments(_) => Self::Moments(
                fold.parts(0).iter().flatten().map(|part| Self::new(part.0)).collect(),
            ),
            Fold::Quantile(..) => unreachable!("a quantile is searched for, not folded"),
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
            Self::Moments(_) => unreachable!("each of its parts is folded by itself"),
        }
    }

    pub fn sum(&mut self) -> &mut Accumulator {
        let Self::Exact(sum) = self else { unreachable!("it is an exact sum") };
        sum
    }

    /// Takes the bits of an f64 into an exact sum.
    pub fn add_bias(&mut self, bits: u64) {
        self.sum().add(f64::from_bits(bits));
    }

    /// Takes in the first and the lower words of any lanes of an exact sum.
    pub fn add_words(&mut self, first: &[u64], lower: &[u64]) {
        let sum = self.sum();
        sum.add_terms(Format::F64, first.iter().copied());
        // A lower word of zero says nothing about the sign of the sum.
        sum.add_terms(
            Format::F64,
            lower.iter().map(|&word| if word == 0 { 1 << 63 } else { word }),
        );
    }

    /// Takes the terms out of another.
    pub fn merge(&mut self, ty: DType, other: &mut Self) {
        match (&mut *self, other) {
            (Self::Exact(sum), Self::Exact(other)) => {
                sum.merge(other);
                other.clear();
            }
            (Self::Runs(runs), Self::Runs(others)) => runs.append(others),
            (Self::Moments(parts), Self::Moments(others)) => {
                parts.iter_mut().zip(others).for_each(|(part, other)| part.merge(ty, other))
            }
            (_, Self::Value(_, value)) => {
                value.take().into_iter().for_each(|it| self.absorb(ty, &[it], 0, 0))
            }
            (_, Self::Position(_, best)) => {
                best.take().into_iter().for_each(|(value, at)| self.absorb(ty, &[value, 0], at, 0))
            }
            _ => {}
        }
    }

    /// Appends its record: an exact sum, or a value of type `ty` and then 8 bytes for any position.
    /// That of a product is 8 bytes for a count, and then so many values with their positions.
    /// It has met a term, and then starts again from nothing.
    pub fn write(&mut self, ty: DType, records: &mut Vec<u8>) {
        let (value, position) = match self {
            Self::Exact(sum) => {
                sum.write_record(records);
                return sum.clear();
            }
            Self::Moments(parts) => {
                return parts.iter_mut().for_each(|part| part.write(ty, records));
            }
            Self::Value(_, value) => (value.take(), None),
            Self::Position(_, best) => best.take().unzip(),
            Self::Runs(runs) => {
                // A shard's terms are consecutive, so it has all of a run from that run's start on.
                runs.sort_unstable();
                runs.dedup_by(|(position, value), (start, product)| {
                    let continues = *start == *position / Fold::RUN * Fold::RUN;
                    if continues {
                        *product = evaluate(Op::MUL, ty, &[*product, *value]);
                    }
                    continues
                });
                records.extend((runs.len() as u64).to_le_bytes());
                let words = runs.drain(..).flat_map(|(position, value)| [value, position as u64]);
                return records.extend(words.flat_map(u64::to_le_bytes));
            }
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
        } else if let Self::Moments(parts) = self {
            return parts.iter_mut().try_for_each(|part| part.sum().add_record(records));
        }
        let mut number = |size: usize| {
            let bytes = records.split_off(..size)?;
            Some(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
        };
        if let Self::Runs(runs) = self {
            for _ in 0..number(8)? {
                let value = number(8).filter(|value| value.unbounded_shr(ty.bits()) == 0)?;
                runs.push((number(8)?.try_into().ok()?, value));
            }
            return Some(());
        }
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
            Self::Moments(parts) => {
                let Fold::Moments(Moments { statistic, is_counted, .. }) = fold else {
                    unreachable!("the fold made it")
                };
                let mut sums = Few::from_iter(parts.iter_mut().map(Self::sum));
                let counted = is_counted.then(|| sums[sums.len() - 1].rounded(Format::F64, false));
                let count = counted.map_or(count as u64, whole);
                let squares = sums.len() - 1 - usize::from(is_counted);
                let bits = rounded_statistic(
                    statistic,
                    [sums[0], sums[squares]],
                    count,
                    result.format().expect("a float"),
                );
                sums.iter_mut().for_each(|sum| sum.clear());
                bits
            }
            Self::Value(op, value) => value.take().unwrap_or_else(|| identity(*op, result)),
            Self::Position(_, best) => best.take().map_or(0, |(_, position)| position as u64),
            Self::Runs(runs) => {
                runs.sort_unstable();
                let multiply = |a, b| evaluate(Op::MUL, result, &[a, b]);
                let whole = runs.chunk_by(|a, b| a.0 / Fold::RUN == b.0 / Fold::RUN);
                let mut products = Vec::from_iter(
                    whole.filter_map(|run| run.iter().map(|it| it.1).reduce(multiply)),
                );
                runs.clear();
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

/// The count that the bits of an f64 stand for.
pub(in crate::runtime) fn whole(count: u64) -> u64 {
    evaluate(Op::Cast(DType::U64, TowardZero), DType::F64, &[count])
}
