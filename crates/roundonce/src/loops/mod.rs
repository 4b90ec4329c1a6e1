//! The IR of a fold: each invocation reduces one column of a tile, with its terms fused in.
//!
//! The parameters are a buffer for each input, the map's scalars, each input's pitches from step to
//! step and from lane to lane, the count of steps, an exact sum's [`span`](Exact::span), and then a `u64`
//! output for each word of the state.

pub(crate) mod advance;
pub(crate) mod compensated;
pub(crate) mod device;
pub(crate) mod estimate;
pub(crate) mod fixed;
pub(crate) mod product;
pub(crate) mod settle;

use crate::DType;
use crate::plan::{Fold, Map};
use fixed::Fixed;
use roundonce_core::Format;
use roundonce_core::lanes::exact::{Double, two_sum};
use roundonce_ir::{Array, Builder, Module, Op, Val, Value, Values, evaluate};

/// The most words of state.
pub(crate) const MAX_WORDS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Loop {
    Exact(Exact),
    /// A faster exact sum, with parameters of its own.
    Fixed(Fixed),
    Combine(Op),
    /// The state is the value and its step.
    Position(Op),
}

/// An exact sum in a few f64 words, each of which takes the rounding errors of the one before.
///
/// Only the last word's additions can round. They do not if the terms span few enough binary orders,
/// which the loop checks by their greatest and least magnitude. Where that fails, the first word is NaN.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Exact {
    pub words: usize,
    pub products: bool,
}

impl Exact {
    /// The most binary orders that the terms of so many steps of `map` may span.
    ///
    /// With n terms of p bits, word k stays below n^k·2^(-53(k-1)) times the greatest, and every word
    /// is a multiple of a unit that is above 2^-p times the least.
    pub(crate) fn span(self, map: &Map, steps: usize) -> i32 {
        let format = map.result_types[0].format().expect("the terms are floats");
        let precision = (format.fraction_bits() as i32 + 1) << i32::from(self.products);
        // A product of f64 is two terms.
        let terms = steps * if self.products && precision <= 53 { 1 } else { map.results.len() };
        self.words as i32 * (53 - terms.next_power_of_two().ilog2() as i32) - precision
    }

    fn start(self, builder: &Builder, ty: DType) -> Values {
        let tracked = if self.products || ty == DType::F64 { DType::F64 } else { DType::F32 };
        let infinity = tracked.format().expect("a float").infinity();
        // From -0, a sum stays -0 only if every term is.
        let mut state = Values::from_elem(builder.constant(DType::F64, 1 << 63), self.words);
        state.extend([0, infinity].map(|bits| builder.constant(tracked, bits)));
        state
    }

    fn step<'b>(self, state: &mut [Val<'b>], terms: &[Val<'b>]) {
        let (words, [greatest, least]) = state.split_last_chunk_mut().expect("the state has both");
        let mut add = |from: usize, mut term: Val<'b>| {
            let (last, upper) = words[from..].split_last_mut().expect("there is a word");
            for word in upper {
                let Double { hi, lo } = two_sum(word.typed::<f64>(), term.typed());
                (*word, term) = (hi.val(), lo.val());
            }
            *last = *last + term;
        };
        // A zero becomes a NaN in `nonzero`, which is never the least.
        let mut track = |magnitude: Val<'b>, nonzero: Val<'b>| {
            *greatest = greatest.lt(magnitude).select(magnitude, *greatest);
            *least = nonzero.lt(*least).select(nonzero, *least);
        };
        let just_below = |magnitude: Val<'b>| (magnitude.peek() - 1_u64).bitcast(magnitude.ty());
        let as_type = |term: Val<'b>, ty| if term.ty() == ty { term } else { term.cast(ty) };
        match *terms {
            [a, b] if self.products && a.ty() == DType::F64 => {
                let product = a * b;
                add(0, product);
                add(1, a.fma(b, -product));
                // A product that underflows to zero counts as the least.
                let skipped = a.eq(0.0) | b.eq(0.0);
                track(product.abs(), skipped.select(a.constant(f64::INFINITY), product.abs()));
            }
            [a, b] if self.products => {
                let product = a.cast(DType::F64) * b.cast(DType::F64);
                add(0, product);
                track(product.abs(), just_below(product.abs()));
            }
            _ => {
                for &term in terms {
                    let term = if term.ty().size() == 2 { term.cast(DType::F32) } else { term };
                    add(0, as_type(term, DType::F64));
                    track(term.abs(), just_below(term.abs()));
                }
            }
        }
    }

    fn finish<'b>(self, state: &mut Vec<Val<'b>>, ratio: Val<'b>) {
        let range = state.split_off(self.words);
        let [greatest, least] = [range[0], range[1]].map(|bound| bound.cast(DType::F64));
        let mut exact = greatest.le(least * ratio);
        if self.products {
            // Below this, the error of a product can underflow.
            exact = exact & least.constant(f64::from_bits((1023 - 960) << 52)).le(least);
        }
        state[0] = exact.select(state[0], Format::F64.nan());
    }
}

/// What leaves any term unchanged under `op`.
pub(crate) fn identity(op: Op, ty: DType) -> u64 {
    let cast = |to_f64: f64| {
        let mode = roundonce_core::Rounding::TowardZero;
        evaluate(Op::Cast(ty, mode), DType::F64, &[to_f64.to_bits()])
    };
    match op {
        Op::Min => cast(f64::INFINITY),
        Op::Max => cast(f64::NEG_INFINITY),
        Op::MinNumber | Op::MaxNumber => cast(f64::NAN),
        Op::Mul(_) | Op::And => cast(1.0),
        _ => 0,
    }
}

/// Whether `term` comes before `best` for `argmin` or `argmax`: a NaN first, and then as `op` has it.
fn beats<'b>(op: Op, term: Val<'b>, best: Val<'b>) -> Val<'b> {
    let is_beyond = if op == Op::Min { term.lt(best) } else { best.lt(term) };
    if term.ty().is_float() { is_beyond | term.ne(term) & best.eq(best) } else { is_beyond }
}

impl Loop {
    /// The loop of a fold that has only one.
    pub(crate) fn only(fold: Fold) -> Option<Self> {
        match fold {
            Fold::Combine(op) => Some(Self::Combine(op)),
            Fold::Position(op) => Some(Self::Position(op)),
            Fold::Product => Some(Self::Combine(Op::MUL)),
            Fold::Sum | Fold::Mean | Fold::Dot | Fold::Moments(_) | Fold::Quantile(..) => None,
        }
    }

    pub(crate) fn words(self) -> usize {
        match self {
            Self::Exact(exact) => exact.words,
            Self::Fixed(fixed) => fixed.outputs(),
            Self::Combine(_) => 1,
            Self::Position(_) => 2,
        }
    }

    /// Unless `spread`, the lanes' elements are neighbours, whatever their pitch says.
    pub(crate) fn module(self, map: &Map, spread: bool) -> Module {
        if let Self::Fixed(fixed) = self {
            return fixed.module(map);
        }
        let owner = Builder::new();
        let builder = &owner;
        let scalar = |ty| builder.val(builder.load(builder.scalar(ty)));
        let buffers: Vec<_> = map.input_types.iter().map(|&ty| builder.buffer(ty)).collect();
        let scalars: Vec<_> = map.scalar_types.iter().map(|&ty| scalar(ty).value).collect();
        let pitches: Vec<_> = buffers.iter().map(|_| [DType::U32; 2].map(scalar)).collect();
        let (steps, ratio) = (scalar(DType::U32), scalar(DType::F64));
        let (lane, ty) = (builder.val(builder.index()), map.result_types[0]);

        let (zero, always) = (builder.constant(DType::U32, 0), builder.constant(DType::Bool, 1));
        let mut start = Values::from_elem(zero, 1 + buffers.len());
        start.extend(match self {
            Self::Exact(exact) => exact.start(builder, ty),
            Self::Fixed(_) => unreachable!("it has a module of its own"),
            Self::Combine(op) => Values::from_slice(&[builder.constant(ty, identity(op, ty))]),
            Self::Position(op) => {
                Values::from_slice(&[builder.constant(ty, identity(op, ty)), zero])
            }
        });
        let vals =
            |values: &[Value]| Vec::from_iter(values.iter().map(|&value| builder.val(value)));
        let end = builder.repeat(&start, |current| {
            let mut next = vals(current);
            let (counters, state) = next.split_at_mut(1 + buffers.len());
            let (step, offsets) = counters.split_first_mut().expect("the step is first");
            let mut elements = Vec::new();
            for ((&buffer, offset), &[down, across]) in buffers.iter().zip(offsets).zip(&pitches) {
                let index = (if spread { lane * across } else { lane }) + *offset;
                elements.push(builder.read(Array::Buffer(buffer), always, index.value));
                *offset = *offset + down;
            }
            let terms = vals(&map.build(builder, |input| elements[input], |index| scalars[index]));
            self.step(state, &terms, *step);
            *step = *step + 1_u64;
            [step.lt(steps)].iter().chain(&next).map(|val| val.value).collect()
        });

        let mut state = vals(&end[1 + buffers.len()..]);
        if let Self::Exact(exact) = self {
            exact.finish(&mut state, ratio);
        }
        for word in state {
            let bits = if word.ty() == DType::Bool { word } else { word.unsigned() };
            builder.store(builder.output(DType::U64), bits.cast(DType::U64).value);
        }
        owner.finish()
    }

    fn step<'b>(self, state: &mut [Val<'b>], terms: &[Val<'b>], step: Val<'b>) {
        match self {
            Self::Exact(exact) => exact.step(state, terms),
            Self::Fixed(_) => unreachable!("it has a module of its own"),
            Self::Combine(op) => state[0] = state[0].binary(op, terms[0]),
            Self::Position(op) => {
                let (best, term) = (state[0], terms[0]);
                let better = beats(op, term, best);
                (state[0], state[1]) = (better.select(term, best), better.select(step, state[1]));
            }
        }
    }
}
