//! How a fold is estimated with spare precision, with what bounds its error.
//!
//! A lane's state is a few *words* for each part of the fold. [`settle`](super::settle) rounds them.

use super::compensated::{Compensated, two_sum};
use super::fixed::convert;
use super::identity;
use crate::DType;
use crate::array::layout::Few;
use crate::plan::{Fold, Map};
use roundonce_core::Format;
use roundonce_ir::{Builder, Op, Typed, Val};
use std::ops::Range;

/// The error of a smaller product of f64 may underflow, so it is taken to be [`LOST_BELOW`].
const SMALL_PRODUCT: f64 = f64::from_bits((1023 - 960) << 52);
const LOST_BELOW: f64 = f64::from_bits((1023 - 1000) << 52);

/// How one part of a fold is kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Words {
    /// A rounded f64 sum of terms with so many bits; then, in the type of the `measure`, the sum of
    /// their magnitudes and just under the least of those that is not zero.
    Plain { measure: DType, bits: u32 },
    /// A rounded f64 sum of products of narrower floats, and the sum of their magnitudes in f32. It is the
    /// quickest, but cannot tell that it is exact.
    Rough,
    /// A rounded sum, the rounded sum of its errors, and that of their magnitudes. It is quicker than
    /// the next, but cannot tell that its second word is exact.
    Double { may_underflow: bool },
    /// The three words of a [`Compensated`] sum.
    Compensated,
    /// One word, which an operation combines without any error.
    Whole(Op, DType),
}

impl Words {
    pub(crate) fn types(self) -> Few<DType> {
        match self {
            Self::Plain { measure, .. } => Few::from_slice(&[DType::F64, measure, measure]),
            Self::Rough => Few::from_slice(&[DType::F64, DType::F32]),
            Self::Double { .. } | Self::Compensated => Few::from_elem(DType::F64, 3),
            Self::Whole(_, ty) => Few::from_elem(ty, 1),
        }
    }

    /// The state before any term. From -0, a sum stays -0 only if every term is.
    pub(super) fn start(self, builder: &Builder) -> Vec<Val<'_>> {
        let bits = match self {
            Self::Plain { measure, .. } => {
                [Format::F64.sign_mask(), 0, measure.format().expect("a float").infinity()]
            }
            Self::Rough | Self::Double { .. } | Self::Compensated => {
                [Format::F64.sign_mask(), 0, 0]
            }
            Self::Whole(op, ty) => [identity(op, ty); 3],
        };
        self.types().into_iter().zip(bits).map(|(ty, bits)| builder.bits(ty, bits)).collect()
    }

    /// Takes in the terms of one element. With `are_factors`, that is their product.
    pub(super) fn add<'b>(
        self,
        state: &mut [Val<'b>],
        terms: &[Val<'b>],
        are_factors: bool,
        one: Val<'b>,
    ) {
        let wide = |term| convert(term, DType::F64);
        let minus = |a: Typed<'b, f64>, b: Typed<'b, f64>| (-b.val()).fma(one, a.val()).typed();
        match (self, terms) {
            (Self::Whole(op, ty), _) => state[0] = state[0].binary(op, convert(terms[0], ty)),
            (Self::Rough, _) => {
                let [a, b] = [terms[0], terms[1]].map(|factor| convert(factor, DType::F32));
                if terms[0].ty() == DType::F32 {
                    state[1] = a.abs().fma(b.abs(), state[1]);
                    state[0] = wide(a).fma(wide(b), state[0]);
                } else {
                    // Within its range, f32 holds a product of 16-bit floats.
                    let product = a * b;
                    state[1] = state[1] + product.abs();
                    state[0] = wide(product).fma(one, state[0]);
                }
            }
            (Self::Double { .. }, &[a, b]) if are_factors && a.ty() == DType::F64 => {
                let product = a * b;
                add_double(state, product, Some(a.fma(b, -product)), minus);
            }
            (Self::Compensated, &[a, b]) if are_factors && a.ty() == DType::F64 => {
                let product = a * b;
                let sum = compensated(state)
                    .plus(product.typed(), minus)
                    .plus_small(a.fma(b, -product).typed(), minus);
                let may_underflow = product.abs().lt(SMALL_PRODUCT) & a.ne(0.0) & b.ne(0.0);
                state.copy_from_slice(&[
                    sum.hi.val(),
                    sum.lo.val(),
                    sum.lost.val() + may_underflow.select(a.constant(LOST_BELOW), 0.0),
                ]);
            }
            (_, &[a, b]) if are_factors => self.add(state, &[wide(a) * wide(b)], false, one),
            (Self::Double { .. }, _) => {
                terms.iter().for_each(|&term| add_double(state, wide(term), None, minus))
            }
            (Self::Compensated, _) => {
                let sum = terms
                    .iter()
                    .fold(compensated(state), |sum, &term| sum.plus(wide(term).typed(), minus));
                state.copy_from_slice(&[sum.hi, sum.lo, sum.lost].map(Typed::val));
            }
            (Self::Plain { measure, .. }, _) => {
                for &term in terms {
                    let magnitude = convert(term, measure).abs();
                    // A zero becomes a NaN here, which is never the least.
                    let below = (magnitude.peek() - 1_u64).bitcast(measure);
                    state.copy_from_slice(&[
                        state[0] + wide(convert(term, measure)),
                        state[1] + magnitude,
                        lesser(below, state[2]),
                    ]);
                }
            }
        }
    }

    /// Takes in the state of another lane.
    pub(super) fn merge<'b>(self, state: &mut [Val<'b>], other: &[Val<'b>]) {
        match self {
            Self::Whole(op, _) => state[0] = state[0].binary(op, other[0]),
            Self::Rough => state.copy_from_slice(&[state[0] + other[0], state[1] + other[1]]),
            Self::Plain { .. } => state.copy_from_slice(&[
                state[0] + other[0],
                state[1] + other[1],
                lesser(other[2], state[2]),
            ]),
            Self::Double { .. } => {
                add_double(state, other[0], Some(other[1]), |a, b| a - b);
                state[2] = state[2] + other[2];
            }
            Self::Compensated => {
                let sum = compensated(state)
                    .plus(other[0].typed(), |a, b| a - b)
                    .plus_small(other[1].typed(), |a, b| a - b);
                state.copy_from_slice(&[sum.hi.val(), sum.lo.val(), sum.lost.val() + other[2]]);
            }
        }
    }
}

fn compensated<'b>(state: &[Val<'b>]) -> Compensated<Typed<'b, f64>> {
    Compensated { hi: state[0].typed(), lo: state[1].typed(), lost: state[2].typed() }
}

fn add_double<'b>(
    state: &mut [Val<'b>],
    term: Val<'b>,
    rest: Option<Val<'b>>,
    minus: impl Fn(Typed<'b, f64>, Typed<'b, f64>) -> Typed<'b, f64>,
) {
    let (sum, error) = two_sum(state[0].typed(), term.typed(), minus);
    let error = rest.map_or(error.val(), |rest| error.val() + rest);
    state.copy_from_slice(&[sum.val(), state[1] + error, state[2] + error.abs()]);
}

/// How finely the sums of a fold are estimated.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    /// The same as the next, but for products of narrow floats.
    Rough,
    Plain,
    Double,
    Compensated,
}

fn lesser<'b>(new: Val<'b>, old: Val<'b>) -> Val<'b> {
    new.lt(old).select(new, old)
}

/// How each of the [parts](Fold::parts) of a fold is kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Scheme(pub [Option<Words>; 3]);

impl Scheme {
    /// `None` for a fold that depends on the order of its terms.
    pub(crate) fn new(fold: Fold, map: &Map, precision: Precision) -> Option<Self> {
        let words = |part: usize, (fold, terms): (Fold, Range<usize>)| {
            let ty = map.result_types[terms.start];
            let (Some(format), Fold::Sum | Fold::Mean | Fold::Dot) = (ty.format(), fold) else {
                return if let Fold::Combine(op) = fold {
                    Some(Words::Whole(op, ty))
                } else {
                    None
                };
            };
            let (bits, are_factors) = (format.fraction_bits() + 1, fold == Fold::Dot);
            Some(match part {
                2 => Words::Whole(Op::ADD, ty),
                _ if precision == Precision::Compensated => Words::Compensated,
                _ if precision == Precision::Double => {
                    Words::Double { may_underflow: are_factors && ty == DType::F64 }
                }
                _ if precision == Precision::Rough && are_factors && ty != DType::F64 => {
                    Words::Rough
                }
                _ if are_factors || ty == DType::F64 => {
                    Words::Plain { measure: DType::F64, bits: bits << u32::from(are_factors) }
                }
                _ => Words::Plain { measure: DType::F32, bits },
            })
        };
        let mut scheme = [None; 3];
        for (at, part) in fold.parts(map.results.len()).into_iter().enumerate() {
            scheme[at] = if let Some(part) = part { Some(words(at, part)?) } else { None };
        }
        Some(Self(scheme))
    }

    /// Whether each launch starts from nothing, and then joins the earlier state. That costs little in one
    /// word, and a term then goes through far fewer additions.
    pub(crate) fn adds_launches(self) -> bool {
        self.0.iter().flatten().all(|it| matches!(it, Words::Rough | Words::Plain { .. }))
    }

    /// The type of each word of the whole state.
    pub(crate) fn types(self) -> Few<DType> {
        self.0.into_iter().flatten().flat_map(Words::types).collect()
    }

    pub(super) fn start(self, builder: &Builder) -> Vec<Val<'_>> {
        self.0.into_iter().flatten().flat_map(|words| words.start(builder)).collect()
    }

    /// Takes in the terms of one element of the fold that it was made for.
    pub(super) fn add<'b>(
        self,
        fold: Fold,
        state: &mut [Val<'b>],
        terms: &[Val<'b>],
        one: Val<'b>,
    ) {
        let parts = fold.parts(terms.len());
        for (part, words, place) in self.places() {
            let (fold, own) = parts[part].clone().expect("the scheme is the fold's");
            words.add(&mut state[place], &terms[own], fold == Fold::Dot, one);
        }
    }

    /// Takes in the state of another lane.
    pub(super) fn merge<'b>(self, state: &mut [Val<'b>], other: &[Val<'b>]) {
        for (_, words, place) in self.places() {
            words.merge(&mut state[place.clone()], &other[place]);
        }
    }

    /// Each part's number, its form, and its place in the whole state.
    pub(super) fn places(self) -> impl Iterator<Item = (usize, Words, Range<usize>)> {
        let mut end = 0;
        self.0.into_iter().enumerate().filter_map(move |(part, words)| {
            let start = end;
            end += words?.types().len();
            Some((part, words?, start..end))
        })
    }
}
