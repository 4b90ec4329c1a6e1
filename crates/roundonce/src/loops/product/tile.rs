//! The register-blocked loop: some rows of the first factor times the columns of the second.

use super::super::compensated::two_sum;
use super::super::settle::two_to;
use super::{PITCHES, stepping};
use crate::DType;
use roundonce_core::Format;
use roundonce_ir::{Array, Builder, Op, Val};

/// What the middle of three words takes from a block, at most, in proportion to the magnitudes of its products.
pub(super) const MIDDLE_SCALE: f64 = two_to(-42);

/// How the sums are kept. [`round`](super::round) derives the error of each.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sums {
    /// In an integer type that wraps. For `bool`, 0 and 1 are held as `u32`.
    Wrapping(DType),
    /// In one f64.
    Plain,
    /// In two, at a scale that the norms of the row and the column give.
    Double,
    /// In two, at the scale of the sum of the products' magnitudes, which is kept as a last word.
    Measured,
    /// The same in three.
    Triple,
}

/// The parameters are the two factors; the norms of the rows, as a buffer, and of the columns; the count
/// of terms; whether it adds to earlier sums; and each word of each row, as inputs and then as outputs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tile {
    pub sums: Sums,
    pub rows: usize,
}

impl Sums {
    /// The type of the packed factors and of the words.
    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Wrapping(dtype) if dtype.size() < 4 => DType::U32,
            Self::Wrapping(dtype) => dtype,
            _ => DType::F64,
        }
    }

    pub(crate) fn words(self) -> usize {
        match self {
            Self::Wrapping(_) | Self::Plain => 1,
            Self::Double => 2,
            Self::Measured => 3,
            Self::Triple => 4,
        }
    }

    pub(super) fn has_magnitudes(self) -> bool {
        matches!(self, Self::Measured | Self::Triple)
    }
}

impl Tile {
    pub(super) fn record(self, builder: &Builder) {
        let (ty, rows) = (self.sums.dtype(), self.rows);
        let [first, second, row_norms] =
            [ty, ty, DType::F64].map(|ty| Array::Buffer(builder.buffer(ty)));
        let column_norms = builder.input(DType::F64);
        let [steps, resumes] =
            [(); 2].map(|()| builder.val(builder.load(builder.scalar(DType::U32))));
        let earlier = Vec::from_iter((0..rows * self.sums.words()).map(|_| builder.input(ty)));

        let always = builder.constant(DType::Bool, 1);
        let read = |array, index| builder.val(builder.read(array, always, index));
        // Calls `add` with the two factors of each term, and the state of its row.
        let each_term = |start: &[_], add: &dyn for<'b> Fn([Val<'b>; 2], &mut [Val<'b>])| {
            stepping(steps, steps.constant(PITCHES[1] as u64), start, |step, index, state| {
                let b = read(second, index);
                for (row, words) in state.chunks_mut(start.len() / rows).enumerate() {
                    let index = if row == 0 { step } else { step + (row * PITCHES[0]) as u64 };
                    add([read(first, index.value), b], words);
                }
            })
        };
        // From -0, a sum stays -0 only if every term is.
        let nothing = builder.bits(ty, if ty.is_float() { Format::F64.sign_mask() } else { 0 });
        let so_far = |word: usize| {
            resumes.ne(0_u64).select(builder.val(builder.load(earlier[word])), nothing)
        };
        let plus = if self.sums == Sums::Wrapping(DType::Bool) { Op::Or } else { Op::ADD };
        let bounds = match self.sums {
            Sums::Double => {
                let column = builder.val(builder.load(column_norms));
                Some(Vec::from_iter(
                    (0..rows).map(|row| read(row_norms, steps.constant(row as u64).value) * column),
                ))
            }
            Sums::Measured | Sums::Triple => {
                Some(each_term(&vec![nothing; rows], &|[a, b], sum| {
                    sum[0] = a.abs().fma(b.abs(), sum[0])
                }))
            }
            _ => None,
        };
        let words = if let Some(bounds) = bounds {
            // Each word but the lowest starts far above all that it will take, and so rounds to a fixed unit.
            let scales = if self.sums == Sums::Triple { &[1.0, MIDDLE_SCALE][..] } else { &[1.0] };
            let starts = Vec::from_iter(bounds.iter().map(|&bound| {
                Vec::from_iter(scales.iter().map(|&scale| start_above(bound, scale)))
            }));
            let or_nothing = |&start: &Val<'_>| {
                builder.val(start.value).eq(0.0).select(nothing, builder.val(start.value))
            };
            let start = Vec::from_iter(
                starts.iter().flat_map(|starts| starts.iter().map(or_nothing).chain([nothing])),
            );
            // A factor of 1 that no pass can see moves subtractions to the multipliers.
            let one = steps.ne(0_u64).select(nothing.constant(1.0), nothing).value;
            let sums = each_term(&start, &|factors, words| {
                add_to_fixed_words(factors, words, factors[0].builder.val(one))
            });
            let mut words = Vec::new();
            for (row, (sums, starts)) in sums.chunks(scales.len() + 1).zip(&starts).enumerate() {
                let (mut errors, word) =
                    (Vec::new(), |at: usize| so_far(row * self.sums.words() + at));
                for (at, (&sum, &start)) in sums.iter().zip(starts).enumerate() {
                    errors.push(sum - start);
                    words.push(errors.iter_mut().fold(word(at), |total, term| {
                        let (total, error) =
                            two_sum(total.typed::<f64>(), term.typed(), |a, b| a - b);
                        *term = error.val();
                        total.val()
                    }));
                }
                words.push(
                    word(scales.len())
                        + errors.into_iter().fold(sums[scales.len()], |sum, error| sum + error),
                );
                words.extend(
                    self.sums.has_magnitudes().then(|| word(scales.len() + 1) + bounds[row]),
                );
            }
            words
        } else {
            let sums = each_term(&vec![nothing; rows], &|[a, b], sum| {
                sum[0] = if ty.is_float() { a.fma(b, sum[0]) } else { sum[0].binary(plus, a * b) }
            });
            Vec::from_iter(
                sums.into_iter().enumerate().map(|(row, sum)| so_far(row).binary(plus, sum)),
            )
        };
        for word in words {
            // Which NaN a word is never shows.
            let word = if ty.is_float() { word.peek() } else { word };
            builder.store(builder.output(word.ty()), word.value);
        }
    }
}

/// Takes a product into two or three words, of which all but the lowest have a fixed unit.
fn add_to_fixed_words<'b>([a, b]: [Val<'b>; 2], words: &mut [Val<'b>], one: Val<'b>) {
    let [hi, middle, lo] = words else {
        let sum = a.fma(b, words[0]);
        return (words[0], words[1]) = (sum, words[1] + a.fma(b, words[0] - sum));
    };
    let left_by = |word: &mut Val<'b>, term: Val<'b>| {
        let earlier = std::mem::replace(word, *word + term);
        term + (-*word).fma(one, earlier)
    };
    let product = a * b;
    let rest = left_by(hi, product);
    *lo = *lo + (left_by(middle, rest) + left_by(middle, a.fma(b, -product)));
}

/// The 1.5·2^e that keeps its exponent while sums within about `bound · scale` are added. It is 0 below the
/// normal range.
fn start_above(bound: Val<'_>, scale: f64) -> Val<'_> {
    ((bound * (scale * (1.0 + two_to(-10)))).peek() & Format::F64.infinity()).bitcast(DType::F64)
        * 6.0
}
