//! The error of a product's estimate, and the kernel that rounds where that cannot show.
//!
//! Let u be 2^-53, and let one result's terms come in J blocks of at most n. B is a bound on the sum of their
//! magnitudes: that sum itself, or by Cauchy and Schwarz the norm of the row times that of the column. Either way
//! the blocks' own bounds add up to at most B. Computed with fewer than 2^32 blocks, B is within 2^-10 of its
//! true value, which [`SLACK`] covers with all terms of second order.
//!
//! **One word.** A fused multiply-add errs by at most u times its result, which is at most its block's B. So the
//! blocks err by n·u·B together, and adding them up by J·u·B.
//!
//! **Two words.** A block's upper word starts at 1.5·2^e, where 2^e is between 2 and 4 times its B, so it keeps its
//! exponent, and its spacing is at most 8u·B. The difference of two of its values is therefore exact. What a term
//! leaves over is at most r = 4u·B, and is rounded once, by u·r. After i terms the lower word is at most i·r, so its
//! additions err by u·r·n(n + 1)/2. The upper words of the blocks are added without error. What is left joins the
//! lower words, in at most 3J additions whose results stay below L = (n + J + J²/2048)·r. In all, the error is at
//! most u·(r·n(n + 3)/2 + 3J·L).
//!
//! **Three words.** Each product is split exactly in two. What the upper word leaves of the larger part, and the
//! smaller part, come to (4n + 1)·u·B in a block, which is below 2^-42·B. The middle word takes both at that scale, and
//! leaves at most 4u·2^-42·B of each. So the bound is the same as for two words, with r = 8u·2^-42·B.
//!
//! **No error.** Every product, and so every word, is a multiple of q, the unit of the row times that of the column.
//! A word that stays below 2^53·q is then exact. This settles the ties and the zeros of whole numbers.
//!
//! **The ends of the range.** Products of narrower floats neither overflow nor underflow in f64. With f64, an
//! overflow leaves the result in doubt, and each underflow adds at most 2^-1075 to the error, which [`FLOOR`] covers.

use super::super::settle::{Interval, two_to};
use super::tile::{MIDDLE_SCALE, Sums};
use crate::DType;
use roundonce_core::Format;
use roundonce_ir::{Builder, Likelihood, Op, Val, Values};

const SLACK: f64 = 1.0 + two_to(-8);
const FLOOR: f64 = two_to(-1000);

/// What the error of an estimate is, in proportion to B.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub error: f64,
    /// There is no error if B times this is below q.
    pub spacing: f64,
}

impl Bound {
    /// For `blocks` of at most so many `terms`. The float state is the default one.
    pub(crate) fn new(sums: Sums, terms: usize, blocks: u64) -> Self {
        let (n, j, u) = (terms as f64, blocks as f64, two_to(-53));
        let left = if sums == Sums::Triple { 8.0 * u * MIDDLE_SCALE } else { 4.0 * u };
        let lowest = (n + j + j * j / 2048.0) * left;
        let (error, largest) = match sums {
            _ if blocks >> 32 > 0 => (f64::NAN, f64::NAN),
            Sums::Plain => ((n + j) * u, 1.0),
            _ => (u * (left * n * (n + 3.0) / 2.0 + 3.0 * j * lowest), lowest),
        };
        Self { error: error * SLACK, spacing: largest * u * SLACK }
    }
}

/// The parameters are the words of the sums; the norm and the unit of the row, as scalars, and of each column;
/// the two numbers of the [`Bound`]; any bias as f64; the result, and whether it is in doubt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Round {
    pub sums: Sums,
    /// Whether both factors came from formats narrower than f64.
    pub is_narrow: bool,
    pub has_bias: bool,
    pub result: DType,
}

impl Round {
    pub(super) fn record(self, builder: &Builder) {
        let input = || builder.val(builder.load(builder.input(DType::F64)));
        let scalar = || builder.val(builder.load(builder.scalar(DType::F64)));
        let words = Vec::from_iter((0..self.sums.words()).map(|_| input()));
        let measures = [[scalar(), scalar()], [input(), input()]];
        let (bound, bias) = ([scalar(), scalar()], self.has_bias.then(input));
        for output in self.rounded(&words, measures, bound, bias) {
            builder.store(builder.output(output.ty()), output.value);
        }
    }

    /// The bits of one result, and whether it is in doubt.
    pub(in crate::loops) fn rounded<'b>(
        self,
        words: &[Val<'b>],
        [[row_norm, row_unit], [column_norm, column_unit]]: [[Val<'b>; 2]; 2],
        [error, spacing]: [Val<'b>; 2],
        bias: Option<Val<'b>>,
    ) -> [Val<'b>; 2] {
        let builder = error.builder;
        let (words, magnitudes) =
            words.split_at(words.len() - usize::from(self.sums.has_magnitudes()));
        let bound = magnitudes.first().copied().unwrap_or_else(|| row_norm * column_norm);
        let radius = if self.is_narrow { bound * error } else { bound.fma(error, FLOOR) };
        let carefully = || {
            let has_nan = if magnitudes.is_empty() {
                row_norm.ne(row_norm) | column_norm.ne(column_norm)
            } else {
                bound.ne(bound)
            };
            let sum = self.interval(words, [bound, radius], spacing, row_unit * column_unit);
            let (result, is_sure) = bias.map_or(sum, |bias| sum.plus(bias)).rounded(self.result);
            let result = has_nan.select(result.constant(result.format().nan()), result);
            Values::from_slice(&[result.unsigned().value, (!(is_sure | has_nan)).value])
        };
        let outputs = if let [sum] = *words {
            // Nearly every interval lies well inside the numbers that round to one finite result.
            let sum = bias.map_or(sum, |bias| sum + bias);
            let margin = sum.abs().fma(two_to(-51), radius);
            let [below, above] = [sum - margin, sum + margin].map(|end| end.cast(self.result));
            let is_clear = below.eq(above) & below.ne(0.0);
            let clear =
                || Values::from_slice(&[below.peek().value, builder.constant(DType::Bool, 0)]);
            builder.branch(Likelihood::Cold, (!is_clear).value, carefully, clear)
        } else {
            carefully()
        };
        [outputs[0], outputs[1]].map(|it| builder.val(it))
    }

    /// Where the sum of the products lies, given B and the error that follows from it.
    fn interval<'b>(
        self,
        words: &[Val<'b>],
        [bound, radius]: [Val<'b>; 2],
        spacing: Val<'b>,
        unit: Val<'b>,
    ) -> Interval<'b> {
        let (hi, mut is_exact) = (words[0], (bound * spacing).lt(unit));
        if self.sums == Sums::Double {
            // The start of the upper word hides whether every term was -0.
            is_exact = is_exact & (hi.ne(0.0) | bound.eq(0.0));
        }
        if !self.is_narrow {
            is_exact = is_exact & unit.ge(FLOOR);
        }
        let is_finite = words[1..].iter().fold(hi, |sum, &word| sum + word).unary(Op::IsFinite);
        // In one word, only an infinite or invalid product of narrow factors gives what is not finite.
        let otherwise = if self.is_narrow && words.len() == 1 { 0 } else { Format::F64.nan() };
        let radius = is_finite.select(is_exact.select(radius.constant(0.0), radius), otherwise);
        let sum = Interval { hi, lo: words.get(1).copied(), radius };
        words.get(2).map_or(sum, |&lowest| sum.plus_small(lowest))
    }
}
