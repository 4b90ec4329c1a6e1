//! What one lane keeps of its terms while a reduction is first tried.

use crate::DType;
use crate::array::layout::Few;
use crate::loops::estimate::{Precision, Scheme, Words};
use crate::loops::settle::Settle;
use crate::loops::{beats, identity};
use crate::plan::{Fold, Map};
use roundonce_ir::control::{always, take_if};
use roundonce_ir::{Builder, Op, Val};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tally {
    /// The words of the scheme, and then whether a term was a NaN. That spares a retry for data with gaps.
    Exact(Fold, Scheme),
    Combine(Op, DType),
    /// The best term, and its position.
    Position(Op, DType),
}

impl Tally {
    pub(crate) fn new(fold: Fold, map: &Map, precision: Precision) -> Self {
        let ty = map.result_types[0];
        match fold {
            Fold::Combine(op) => Self::Combine(op, ty),
            Fold::Product => Self::Combine(Op::MUL, ty),
            Fold::Position(op) => Self::Position(op, ty),
            _ => {
                let mut scheme = Scheme::new(fold, map, precision).expect("the fold is exact");
                // A count in f32 would stop at 2^24.
                scheme.0[2] = scheme.0[2].and(Some(Words::Whole(Op::ADD, DType::F64)));
                Self::Exact(fold, scheme)
            }
        }
    }

    pub(crate) fn types(self) -> Few<DType> {
        match self {
            Self::Exact(_, scheme) => scheme.types().into_iter().chain([DType::Bool]).collect(),
            Self::Combine(_, ty) => Few::from_slice(&[ty]),
            Self::Position(_, ty) => Few::from_slice(&[ty, DType::U32]),
        }
    }

    pub(super) fn start(self, builder: &Builder) -> Vec<Val<'_>> {
        match self {
            Self::Exact(_, scheme) => [scheme.start(builder), vec![!always(builder)]].concat(),
            Self::Combine(op, ty) => vec![builder.bits(ty, identity(op, ty))],
            Self::Position(op, ty) => {
                vec![builder.bits(ty, identity(op, ty)), builder.bits(DType::U32, u64::MAX)]
            }
        }
    }

    pub(super) fn add<'b>(self, state: &mut [Val<'b>], terms: &[Val<'b>], position: Val<'b>) {
        let Self::Exact(fold, scheme) = self else {
            return self.merge(state, &[terms[0], position]);
        };
        let (has_nan, words) = state.split_last_mut().expect("the flag is last");
        *has_nan = terms.iter().fold(*has_nan, |any, &term| any | term.ne(term));
        scheme.add(fold, words, terms, words[0].constant(1.0));
    }

    pub(super) fn merge<'b>(self, state: &mut [Val<'b>], other: &[Val<'b>]) {
        match self {
            Self::Exact(_, scheme) => {
                let flag = state.len() - 1;
                scheme.merge(state, other);
                state[flag] = state[flag] | other[flag];
            }
            Self::Combine(op, _) => state[0] = state[0].binary(op, other[0]),
            Self::Position(op, _) => {
                let is_first_of_equals = !beats(op, state[0], other[0]) & other[1].lt(state[1]);
                take_if(beats(op, other[0], state[0]) | is_first_of_equals, state, other);
            }
        }
    }

    /// The result, and whether it is certain. The counts are as for [`Settle`].
    pub(super) fn finish<'b>(
        self,
        state: &[Val<'b>],
        result: DType,
        counts: [Val<'b>; 2],
        bias: Option<Val<'b>>,
    ) -> (Val<'b>, Val<'b>) {
        let last = state[state.len() - 1];
        match self {
            Self::Exact(fold, scheme) => {
                let (statistic, has_bias) = (fold.statistic(), bias.is_some());
                let settle = Settle { scheme, statistic, result, merges: false, has_bias };
                let counts = counts.map(|count| count.cast(DType::F64));
                let bias = bias.map(|bias| bias.cast(DType::F64));
                let (value, is_sure) =
                    settle.rounded(statistic.expect("the fold is exact"), state, counts, bias);
                (last.select(value.constant(value.format().nan()), value), is_sure | last)
            }
            Self::Combine(..) => (last, always(last.builder)),
            Self::Position(..) => (last.cast(result), always(last.builder)),
        }
    }
}
