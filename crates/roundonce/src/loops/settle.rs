//! Rounds an [estimate](super::estimate) in vector code, and says where that may be wrong.
//!
//! Each sum becomes an interval that holds its exact value, and so does the statistic of the sums.
//! Where both ends round alike, that is the result. An interval is a single point when nothing was
//! lost, so exact ties and zeros are settled too. Below, u is 2^-53.

use super::estimate::{Scheme, Words};
use super::fixed::convert;
use crate::DType;
use crate::plan::Statistic;
use roundonce_core::lanes::exact::{Double, two_sum};
use roundonce_core::{Format, odd};
use roundonce_ir::{Array, Builder, Module, Op, Typed, Val, Value, Values};

pub(super) const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Between this and its reciprocal, no lower word of a product or a quotient underflows or overflows.
const SMALL: f64 = two_to(-800);

/// The parameters are the state's words, the count of elements and the most additions that a term goes through, as f64, the count
/// of lanes to merge, any bias as f64, the result, and whether it is in doubt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Settle {
    pub scheme: Scheme,
    /// `None` if the one word is the result.
    pub statistic: Option<Statistic>,
    pub result: DType,
    /// Whether each result has several lanes side by side, in buffers, and not one in inputs.
    pub merges: bool,
    /// Whether each sum has one more term.
    pub has_bias: bool,
}

/// The exact value is within `radius` of `hi + lo`. A radius that is a NaN says nothing.
#[derive(Clone, Copy)]
pub(super) struct Interval<'b> {
    pub hi: Val<'b>,
    pub lo: Option<Val<'b>>,
    pub radius: Val<'b>,
}

impl Settle {
    pub(crate) fn module(self) -> Module {
        let owner = Builder::new();
        let builder = &owner;
        let declare = |ty| if self.merges { builder.buffer(ty) } else { builder.input(ty) };
        let words = Vec::from_iter(self.scheme.types().into_iter().map(declare));
        let [elements, additions, lanes] = [DType::F64, DType::F64, DType::U32]
            .map(|ty| builder.val(builder.load(builder.scalar(ty))));
        let vals = |values: &[Value]| Vec::from_iter(values.iter().map(|&it| builder.val(it)));
        let state = if self.merges {
            let (first, always) =
                (builder.val(builder.index()) * lanes, builder.constant(DType::Bool, 1));
            let start = [builder.bits(DType::U32, 0)].into_iter().chain(self.scheme.start(builder));
            let end = builder.repeat(&Values::from_iter(start.map(|it| it.value)), |current| {
                let mut next = vals(current);
                let (lane, state) = next.split_first_mut().expect("the lane is first");
                let index = (first + *lane).value;
                let other =
                    Vec::from_iter(words.iter().map(|&word| {
                        builder.val(builder.read(Array::Buffer(word), always, index))
                    }));
                self.scheme.merge(state, &other);
                *lane = *lane + 1_u64;
                [lane.lt(lanes)].iter().chain(&next).map(|val| val.value).collect()
            });
            vals(&end[1..])
        } else {
            words.iter().map(|&word| builder.val(builder.load(word))).collect()
        };
        let bias = self.has_bias.then(|| builder.val(builder.load(builder.input(DType::F64))));
        let (result, is_sure) = match self.statistic {
            Some(statistic) => self.rounded(statistic, &state, [elements, additions], bias),
            None => (state[0], builder.bits(DType::Bool, 1)),
        };
        [result, !is_sure]
            .into_iter()
            .for_each(|it| builder.store(builder.output(it.ty()), it.value));
        owner.finish()
    }

    /// The result, and whether it is certain.
    pub(super) fn rounded<'b>(
        self,
        statistic: Statistic,
        state: &[Val<'b>],
        [mut count, additions]: [Val<'b>; 2],
        bias: Option<Val<'b>>,
    ) -> (Val<'b>, Val<'b>) {
        let (mut sums, mut is_nan) = (Vec::new(), count.builder.bits(DType::Bool, 0));
        for (_, words, place) in self.scheme.places() {
            match (words, &state[place]) {
                (Words::Plain { bits, .. }, &[sum, total, least]) => {
                    // Magnitudes add up to a NaN only if a term is one.
                    is_nan = is_nan | total.ne(total);
                    sums.push(Interval::of_plain(sum, [total, least], bits, additions));
                }
                (Words::Rough, &[hi, total]) => {
                    is_nan = is_nan | total.ne(total);
                    // In f32, each of up to 2^16 products loses less than 2^-149 to underflow.
                    let radius =
                        convert(total, DType::F64).fma(plain_error(additions), two_to(-130));
                    sums.push(Interval { hi, lo: None, radius });
                }
                (Words::Double { may_underflow }, &[hi, lo, errors]) => {
                    // The lower word is a plain sum. Neither that bound nor a product's error may underflow.
                    let radius = errors.fma((additions + 2.0) * two_to(-52), SMALL);
                    sums.push(Interval {
                        hi,
                        lo: Some(lo),
                        radius: if may_underflow {
                            radius
                        } else {
                            errors.eq(0.0).select(errors, radius)
                        },
                    })
                }
                (Words::Compensated, &[hi, lo, lost]) => {
                    sums.push(Interval { hi, lo: Some(lo), radius: lost + lost })
                }
                (_, words) => count = convert(words[0], DType::F64),
            }
        }
        let value = match statistic {
            Statistic::Sum => bias.map_or(sums[0], |bias| sums[0].plus(bias)),
            Statistic::Mean => {
                is_nan = is_nan | count.eq(0.0);
                sums[0].over(count)
            }
            Statistic::Norm => sums[0].root(),
            Statistic::Variance { ddof, is_rooted } => {
                let freedom = count - f64::from(ddof);
                is_nan = is_nan | freedom.le(0.0);
                let variance = Interval::spread(sums[0], sums[1], count).over(count * freedom);
                if is_rooted { variance.root() } else { variance }
            }
        };
        let (result, is_sure) = value.rounded(self.result);
        let nan = result.constant(self.result.format().expect("a float").nan());
        (is_nan.select(nan, result), is_sure | is_nan)
    }
}

/// If no term goes through more than n additions, the error is at most n·u·Σ|x|. That sum is known to within 2^-7.
fn plain_error(additions: Val<'_>) -> Val<'_> {
    (additions + 2.0) * (two_to(-53) * (1.0 + two_to(-6)))
}

impl<'b> Interval<'b> {
    /// `total` is the sum of the terms' magnitudes. All terms are multiples of a unit above `least`·2^-`bits`, and every sum below 2^53 such units is exact.
    fn of_plain(sum: Val<'b>, measures: [Val<'b>; 2], bits: u32, additions: Val<'b>) -> Self {
        let [total, least] = measures.map(|it| convert(it, DType::F64));
        let radius = total * plain_error(additions);
        let radius = match bits {
            // A product of f64 has been rounded, perhaps to zero.
            106 => radius + SMALL,
            // Then the radius could underflow.
            53 => total.eq(0.0).select(total, radius + SMALL),
            _ => total.lt(least * two_to(52 - bits as i32)).select(sum.constant(0.0), radius),
        };
        Self { hi: sum, lo: None, radius }
    }

    /// With one more term. The error of each addition is known exactly.
    pub(super) fn plus(self, term: Val<'b>) -> Self {
        let sum = two_sum(self.hi.typed::<f64>(), term.typed());
        let moved = Self { hi: sum.hi.val(), lo: Some(sum.lo.val()), ..self };
        let moved = self.lo.map_or(moved, |lo| moved.plus_small(lo));
        let (lo, radius) = (moved.lo.expect("it has two words"), moved.radius);
        // Beside a term that is not finite, it is enough to know that the others' sum is, or what it is instead.
        let is_known = self.radius.eq(0.0) | (self.hi + self.radius).unary(Op::IsFinite);
        let is_special = is_known & !(term.unary(Op::IsFinite) & self.hi.unary(Op::IsFinite));
        let radius = lo.unary(Op::IsFinite).select(radius, Format::F64.nan());
        let [lo, radius] = [lo, radius].map(|word| is_special.select(word.constant(0.0), word));
        Self { hi: is_special.select(sum.hi.val(), moved.hi), lo: Some(lo), radius }
    }

    /// With one more term, which joins the lower word.
    pub(super) fn plus_small(self, term: Val<'b>) -> Self {
        let Double { hi, lo } = self.pair();
        let lower = two_sum(lo, term.typed());
        let radius = lower.lo.val().abs().fma(2.0, self.radius * (1.0 + two_to(-50)));
        Self { hi: hi.val(), lo: Some(lower.hi.val()), radius }
    }

    fn pair(self) -> Double<Typed<'b, f64>> {
        let Some(lo) = self.lo else {
            return Double { hi: self.hi.typed(), lo: self.hi.constant(0.0).typed() };
        };
        let sum = two_sum(self.hi.typed::<f64>(), lo.typed());
        Double { hi: lo.eq(0.0).select(self.hi, sum.hi.val()).typed(), lo: sum.lo }
    }

    fn is_zero(self) -> Val<'b> {
        self.pair().hi.val().eq(0.0) & self.radius.eq(0.0)
    }

    /// The same, but saying nothing unless `size` is moderate or the value is exactly zero.
    fn if_moderate(self, size: Val<'b>, is_zero: Val<'b>) -> Self {
        let is_moderate = size.abs().ge(SMALL) & size.abs().le(1.0 / SMALL);
        Self { radius: (is_moderate | is_zero).select(self.radius, Format::F64.nan()), ..self }
    }

    /// The quotient by a whole number from 1 to 2^53. The error of each step is known exactly.
    fn over(self, divisor: Val<'b>) -> Self {
        let Double { hi, lo } = self.pair();
        let head = hi.val() / divisor;
        let rest = two_sum((-head).fma(divisor, hi.val()).typed::<f64>(), lo);
        let tail = rest.hi.val() / divisor;
        let lost = (-tail).fma(divisor, rest.hi.val()).abs() + rest.lo.val().abs();
        // Far below the head, those errors could underflow.
        let is_lost = rest.hi.val().ne(0.0) & rest.hi.val().abs().lt(two_to(-900));
        let radius = self.radius + lost + is_lost.select(head.constant(two_to(-900)), 0.0);
        let radius = radius.eq(0.0).select(radius, (radius + radius) / divisor + two_to(-1000));
        let quotient =
            Self { hi: head, lo: Some(tail), radius }.if_moderate(hi.val(), self.is_zero());
        // An infinity or a NaN that is known exactly stays as it is.
        let is_special = self.radius.eq(0.0) & !self.hi.unary(Op::IsFinite);
        let [tail, radius] =
            [tail, quotient.radius].map(|word| is_special.select(word.constant(0.0), word));
        Self { hi: head, lo: Some(tail), radius }
    }

    /// n·Σx² - (Σx)². The two products and their difference lose less than 16u² of the first.
    fn spread(sum: Self, squares: Self, count: Val<'b>) -> Self {
        let (first, scaled) = (sum.pair(), squares.pair().mul_word(count.typed()));
        let Double { hi, lo } = scaled - first * first;
        let inherited =
            squares.radius * count + sum.radius * first.hi.val().abs().fma(2.0, sum.radius);
        let radius = scaled.hi.val().fma(two_to(-100), inherited + inherited);
        Self { hi: hi.val(), lo: Some(lo.val()), radius }
            .if_moderate(scaled.hi.val(), squares.is_zero())
    }

    /// Since |√a - √b| ≤ |a - b|/√a, and the root in two words is within 4u².
    fn root(self) -> Self {
        let (square, is_zero) = (self.pair(), self.is_zero());
        let Double { hi, lo } = square.sqrt();
        let radius = hi.val().fma(two_to(-100), (self.radius + self.radius) / hi.val());
        let [hi, lo, radius] =
            [hi.val(), lo.val(), radius].map(|word| is_zero.select(word.constant(0.0), word));
        Self { hi, lo: Some(lo), radius }.if_moderate(square.hi.val(), is_zero)
    }

    /// The value rounded to `to`, and whether all of the interval rounds to that.
    pub(super) fn rounded(self, to: DType) -> (Val<'b>, Val<'b>) {
        let (is_exact, lowest) = (self.radius.eq(0.0), self.lo.unwrap_or(self.hi));
        // This margin also covers the rounding of each end's lowest word.
        let margin = is_exact
            .select(self.radius, lowest.abs().fma(two_to(-51), self.radius * (1.0 + two_to(-20))));
        let Some(lo) = self.lo else {
            let [below, above] = [self.hi - margin, self.hi + margin].map(|end| end.cast(to));
            return (
                below,
                below.unsigned().eq(above.unsigned()) & self.radius.unary(Op::IsFinite) | is_exact,
            );
        };
        // Taking away a lower word of +0 leaves the sign of a zero as it is.
        let [below, above] = [margin - lo, (margin.constant(0.0) - margin) - lo];
        if to == DType::F64 {
            let below = self.hi - below;
            return (below, below.eq(self.hi - above) & margin.lt(f64::INFINITY) | is_exact);
        }
        let odd = |end: Val<'b>| {
            end.eq(0.0).select(
                self.hi,
                odd::sum(end.builder, self.hi.typed::<f64>(), (-end).typed()).val(),
            )
        };
        let [below, above] = [below, above].map(|end| odd(end).cast(to));
        let may_overflow = lo.ne(0.0) & !self.hi.abs().lt(two_to(1023));
        (below, below.unsigned().eq(above.unsigned()) & margin.lt(two_to(1000)) & !may_overflow)
    }
}
