//! An exact sum in fixed point: the IR, and the conditions under which it loses nothing.
//!
//! A lane keeps a few floats of p bits, its *words*. Each starts a run of n terms at 1.5·2^e, and while it
//! stays within [2^e, 2^(e+1)] it counts units of u = 2^(e+1-p). A term x enters a word s by
//!
//! ```text
//! t = s + x;  q = t - s;  r = x - q;  s = t
//! ```
//!
//! and r enters the next word. The last only adds. After each run the words' bit patterns, less their starts,
//! are added to integers. Nothing is lost, for these reasons:
//!
//! 1. If s and t are in that range, q is exact, and is a multiple of u nearest to x. So |r| ≤ u/2. And r is
//!    exact, since |r| ≤ |x| and r is 0 or a multiple of the last place of x. A product of two floats of at
//!    most p/2 bits is such an x, and enters by `fma`.
//! 2. The first word stays in range if the |x| of a run add up to at most 2^(e-1) - n·u/2. The loop adds them
//!    with a relative error below 2^-18, and [`Extent::least_scale`] leaves a margin of 2^-6.
//! 3. A later word has 2^(e-1) = n·u'/2, where u' is the unit of the word before. Neither the r that it takes
//!    nor their q exceed u'/2, so it stays in range.
//! 4. A term of b bits whose leading bit is 2^k is a multiple of 2^(k+1-b). If the last unit divides that for
//!    the least term, it divides every r too, and the last word's additions are exact. So is any product of
//!    (1) or (5), as no unit is below the least subnormal. The loop sees a product rounded, which can raise k
//!    only if the product has a bit fewer than b.
//! 5. A product of two f64 is two terms: the rounded product, and its error. That is below u/2 of the first
//!    word, and enters the second. The later words so take 2n terms, and have room for them.
//! 6. With three words, r and that error c enter the second as one rounded sum, and (r - q) + c enters the third.
//!    That is what is left of the product. It is a multiple of the last unit and at most the second's, u, so it
//!    is exact. So is r - q: if |c| ≤ u it is such a multiple and at most 2u, and otherwise r and q are both
//!    multiples of u, and below twice the first word's unit.
//!
//! The host chooses the *scale*, which is the first word's e. The loop reports the [`Extent`] of its terms, which
//! does not depend on the scale, and the host then checks (2) and (4).

use crate::DType;
use crate::plan::{Map, Node};
use roundonce_core::Format;
use roundonce_ir::{Array, Builder, Module, Op, Val, Value, Values};
use std::ops::RangeInclusive;

/// The terms of a run.
pub(crate) const RUN: usize = 32;
/// The most runs of a launch. Each adds at most 2^(p-2) to an integer as wide as the word.
pub(crate) const RUNS: usize = 128;
/// Memory delivers this many streams faster than one.
const STREAMS: usize = 4;
/// A longer map is not bound by memory, and is not worth a copy for each stream.
const SHORT_MAP: usize = 8;

/// The parameters are the buffers of each step of a round, the map's scalars, [`Self::scalars`], and the outputs: each word's
/// count of units, and the two bounds of an [`Extent`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Fixed {
    /// The type of the terms, or of their factors.
    pub ty: DType,
    pub products: bool,
    /// Whether it has a word more than ordinary data needs.
    pub wide: bool,
    /// Whether some input may be the same at every step.
    pub broadcasts: bool,
}

/// The bits of two f64 that are not negative.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    /// The greatest sum of the magnitudes of a run. It is not finite if a term is not.
    pub greatest: u64,
    /// The least magnitude of a term that is not zero. If there is none, it is above `greatest`.
    pub least: u64,
}

fn exponent(bits: u64) -> i32 {
    (bits >> 52) as i32 - 1023
}

fn precision(format: Format) -> i32 {
    format.fraction_bits() as i32 + 1
}

impl Extent {
    pub fn is_zero(self) -> bool {
        self.greatest == 0 && self.least != 0
    }

    fn least_scale(self) -> i32 {
        exponent(self.greatest + (1 << 47)) + 2
    }
}

impl Fixed {
    pub(crate) fn streams(map: &Map) -> usize {
        let inputs = map.input_types.len().max(1);
        if is_short(map) { (STREAMS / inputs).max(1) } else { 1 }
    }

    /// The steps of each stream in one round of the loop, which so has four terms if it can.
    pub(crate) fn stride(map: &Map) -> usize {
        if is_short(map) && map.input_types.len() == 2 { 2 } else { 1 }
    }

    /// The bits of a term.
    fn bits(self) -> i32 {
        precision(self.ty.format().expect("a float")) << i32::from(self.products)
    }

    fn word(self) -> DType {
        if self.bits() <= 24 { DType::F32 } else { DType::F64 }
    }

    fn format(self) -> Format {
        self.word().format().expect("a float")
    }

    /// The type in which magnitudes are measured.
    fn measure(self) -> DType {
        if self.ty == DType::F64 { DType::F64 } else { DType::F32 }
    }

    fn splits_products(self) -> bool {
        self.products && self.ty == DType::F64
    }

    /// How far each word's e is below that of the one before.
    fn spacing(self) -> i32 {
        precision(self.format()) - 1 - RUN.ilog2() as i32 - i32::from(self.splits_products())
    }

    pub(crate) fn words(self) -> usize {
        /// The binary orders from the scale down to the least term that ordinary data needs.
        const ORDINARY_SPAN: i32 = 30;
        let lacking = ORDINARY_SPAN + self.bits() - precision(self.format());
        1 + (lacking as usize).div_ceil(self.spacing() as usize) + usize::from(self.wide)
    }

    pub(crate) fn outputs(self) -> usize {
        self.words() + 2
    }

    /// The exponent of a word's unit.
    pub(crate) fn unit(self, scale: i32, word: usize) -> i32 {
        scale - word as i32 * self.spacing() + 1 - precision(self.format())
    }

    /// The scales at which every word is a normal number.
    pub(crate) fn scales(self) -> RangeInclusive<i32> {
        let bias = self.format().bias() as i32;
        1 - bias + (self.words() as i32 - 1) * self.spacing()..=bias - 1
    }

    /// Those at which terms of this extent add up exactly.
    pub(crate) fn exact_scales(self, extent: Extent) -> RangeInclusive<i32> {
        let (all, least) = (self.scales(), exponent(extent.least));
        let normal = 1 - self.measure().format().expect("a float").bias() as i32;
        let most = least + 1 - self.bits() - self.unit(0, self.words() - 1);
        // A product that underflows is measured too coarsely.
        let most = if least < normal { i32::MIN } else { most };
        extent.least_scale().max(*all.start())..=most.min(*all.end())
    }

    /// The values of its own parameters. `moves` says of each input whether a step changes it.
    pub(crate) fn scalars(
        self,
        scale: i32,
        map: &Map,
        [lanes, steps]: [usize; 2],
        moves: impl Iterator<Item = bool>,
    ) -> impl Iterator<Item = u64> {
        let format = self.format();
        let start = move |word| {
            let field = scale - word as i32 * self.spacing() + format.bias() as i32;
            (2 * field as u64 + 1) << (format.fraction_bits() - 1)
        };
        let counts =
            [Self::stride(map), RUN / Self::streams(map), steps].map(|steps| as_u32(steps * lanes));
        let masks = moves.map(|moves| if moves { u64::MAX } else { 0 });
        counts.into_iter().chain(masks).chain([format.one()]).chain((0..self.words()).map(start))
    }

    pub(crate) fn module(self, map: &Map) -> Module {
        let owner = Builder::new();
        let builder = &owner;
        let scalar = |ty| builder.val(builder.load(builder.scalar(ty)));
        let buffers = |_| Vec::from_iter(map.input_types.iter().map(|&ty| builder.buffer(ty)));
        let streams = Vec::from_iter((0..Self::streams(map) * Self::stride(map)).map(buffers));
        let scalars: Vec<_> = map.scalar_types.iter().map(|&ty| scalar(ty).value).collect();
        let narrowed = |ty| convert(scalar(DType::U64), ty);
        let [pitch, run, end] = [DType::U32; 3].map(scalar);
        let masks = Vec::from_iter(map.input_types.iter().map(|_| narrowed(DType::U32)));
        let (word, measure) = (self.word(), self.measure());
        let one = narrowed(word.unsigned()).bitcast(word);
        let starts = Vec::from_iter((0..self.words()).map(|_| narrowed(word.unsigned())));
        let (lane, always) = (builder.val(builder.index()), builder.constant(DType::Bool, 1));

        let vals = |values: &[Value]| Vec::from_iter(values.iter().map(|&it| builder.val(it)));
        let values = |vals: &[Val<'_>]| Values::from_iter(vals.iter().map(|val| val.value));
        // Both loops' states are the offset, the least term, a measure of the magnitudes, and the words.
        let one_run = |at: Val<'_>, least: Val<'_>| {
            let (at, least) = (builder.val(at.value), builder.val(least.value));
            let limit = (at + run).binary(Op::Min, end);
            let mut first = vec![at, least, builder.bits(measure, 0)];
            first.extend(starts.iter().map(|start| start.bitcast(word)));
            vals(&builder.repeat(&values(&first), |current| {
                let mut next = vals(current);
                let ([at, least, sum], words) = next.split_first_chunk_mut().expect("the state");
                for buffers in &streams {
                    let read = |(&buffer, &mask)| {
                        let index = lane + if self.broadcasts { *at & mask } else { *at };
                        builder.read(Array::Buffer(buffer), always, index.value)
                    };
                    let elements = Vec::from_iter(buffers.iter().zip(&masks).map(read));
                    let factors = map.build(builder, |at| elements[at], |at| scalars[at]);
                    let factors =
                        Vec::from_iter(vals(&factors).into_iter().map(|it| convert(it, measure)));
                    self.track(least, sum, &factors);
                    self.add(words, &factors, one);
                }
                *at = *at + pitch;
                values(&[&[at.lt(limit)], &next[..]].concat())
            }))
        };

        let zero = |ty: DType| builder.bits(ty.unsigned(), 0);
        let mut first = vec![zero(DType::U32), self.no_least(builder), zero(measure)];
        first.extend(starts.iter().map(|_| zero(word)));
        let last = vals(&builder.repeat(&values(&first), |current| {
            let current = vals(current);
            let after = one_run(current[0], current[1]);
            // As integers, so that a NaN is the greatest.
            let greatest = current[2].binary(Op::Max, after[2].peek());
            let mut next = vec![after[0].lt(end), after[0], after[1], greatest];
            let words = after[3..].iter().zip(&starts).map(|(word, &start)| word.peek() - start);
            next.extend(words.zip(&current[3..]).map(|(units, &total)| total + units));
            values(&next)
        }));

        let totals = last[3..].iter().map(|total| convert(total.signed(), DType::I64));
        let bounds = [last[2], self.least_bits(last[1])];
        let bounds = bounds.map(|bits| convert(bits.bitcast(measure), DType::F64).abs());
        for output in totals.chain(bounds) {
            builder.store(builder.output(DType::U64), output.unsigned().value);
        }
        owner.finish()
    }

    fn add<'b>(self, words: &mut [Val<'b>], factors: &[Val<'b>], one: Val<'b>) {
        // A factor of 1 that no pass can see moves subtractions to the multipliers, where those are idle.
        let minus = |a: Val<'b>, b: Val<'b>| (-b).fma(one, a);
        let enter = |words: &mut [Val<'b>], mut term: Val<'b>| {
            let (last, upper) = words.split_last_mut().expect("there is a word");
            for word in upper {
                let sum = *word + term;
                let taken = if self.products { sum - *word } else { minus(sum, *word) };
                (term, *word) = (minus(term, taken), sum);
            }
            *last = *last + term;
        };
        match *Vec::from_iter(factors.iter().map(|&it| convert(it, self.word()))) {
            [a, b] if self.splits_products() => {
                let product = a * b;
                let error = a.fma(b, -product);
                if let [first, second, third] = words {
                    let sum = *first + product;
                    let rest = minus(product, sum - *first);
                    let lower = *second + (rest + error);
                    *third = *third + error.fma(one, minus(rest, lower - *second));
                    (*first, *second) = (sum, lower);
                } else {
                    enter(words, product);
                    enter(&mut words[1..], error);
                }
            }
            [a, b] => {
                let sum = a.fma(b, words[0]);
                let rest = a.fma(b, -(sum - words[0]));
                words[0] = sum;
                enter(&mut words[1..], rest);
            }
            ref term => enter(words, term[0]),
        }
    }

    /// `least` is a key that one instruction orders, and in which a zero is never the least.
    fn track<'b>(self, least: &mut Val<'b>, sum: &mut Val<'b>, factors: &[Val<'b>]) {
        let key = if let [a, b] = *factors {
            // This is +0 only if a factor is zero. A product that underflows keeps its minus sign.
            let negated = (-a.abs()).fma(b.abs(), 0.0);
            *sum = *sum - negated;
            if self.splits_products() { mirrored(negated.peek()) } else { negated.peek() }
        } else {
            *sum = *sum + factors[0].abs();
            factors[0].abs().peek() - 1_u64
        };
        let key = if key.ty() == least.ty() { key } else { key.bitcast(least.ty()) };
        *least = match least.ty() {
            DType::F64 => key.lt(*least).select(key, *least),
            _ => key.binary(Op::Min, *least),
        };
    }

    /// The key of a huge term.
    fn no_least(self, builder: &Builder) -> Val<'_> {
        match (self.measure(), self.products) {
            (DType::F64, true) => builder.bits(DType::F64, Format::F64.sign_mask()),
            (DType::F64, false) => builder.bits(DType::F64, Format::F64.infinity() - 1),
            (_, true) => builder.bits(DType::I32, Format::F32.sign_mask() | Format::F32.infinity()),
            (_, false) => builder.bits(DType::U32, Format::F32.infinity() - 1),
        }
    }

    /// The bits of the term that has this key, but for the sign.
    fn least_bits(self, key: Val<'_>) -> Val<'_> {
        match (self.products, key.unsigned()) {
            (true, key) if self.splits_products() => mirrored(key),
            (true, key) => key,
            (false, key) => key + 1_u64,
        }
    }
}

/// A count as a `u32` scalar, which lies in the first bytes of its word.
pub(crate) fn as_u32(count: usize) -> u64 {
    (count as u64) << if cfg!(target_endian = "big") { 32 } else { 0 }
}

fn is_short(map: &Map) -> bool {
    map.nodes.len() <= SHORT_MAP && !map.nodes.iter().any(Node::is_costly)
}

/// Reverses the order of the f64 from -0 to -2^1023, and leaves +0 positive. It is its own inverse.
fn mirrored(bits: Val<'_>) -> Val<'_> {
    bits.constant(0x7fe_u64 << 52) - bits
}

pub(super) fn convert(value: Val<'_>, ty: DType) -> Val<'_> {
    if value.ty() == ty { value } else { value.cast(ty) }
}
