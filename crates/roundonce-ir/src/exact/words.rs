//! The ring of sums of a few f64, with a running bound on the error.
//!
//! A number's *mass* is what its formula gives for the magnitudes of the operands. Word j is at most a
//! multiple of u^j times the mass, where u = 2^-53, and so is the error. Those multiples are worked out
//! while the code is recorded. The errors of all words but the last are kept in the next, and nothing is normalised.
//!
//! A number's *quantum* is at most a power of two that divides it. That power also divides each word, and
//! so the error. An error below the quantum is therefore zero, which is how ties and zeros are told.
//!
//! An overflow gives an infinite mass, for which nothing is sure.

use super::extent::Extent;
use super::ring::{Approximation, Measured, Ring, Sign, two_sum, two_to};
use crate::{Builder, DType, Val};

/// The relative error of one rounding.
pub(super) const U: f64 = f64::EPSILON / 2.0;
/// Added to the mass of a product, it makes the bound cover what underflows.
const LEAST_MASS: i32 = -800;

/// How the quantum of an operand is found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quanta {
    /// From its magnitude, as if it used every bit of its type. That of a zero is then 0.
    Rough,
    /// From its lowest bit that is set.
    Exact,
}

pub(super) struct Words<'b> {
    builder: &'b Builder,
    count: usize,
    quanta: Quanta,
}

/// A value, and the most that it can be as a share of the mass.
#[derive(Clone, Copy)]
struct Word<'b> {
    value: Val<'b>,
    share: f64,
}

#[derive(Clone)]
pub(super) struct Number<'b> {
    words: Vec<Word<'b>>,
    mass: Val<'b>,
    /// The most that the words' sum is off by, as a share of the mass.
    error: f64,
    pub quantum: Val<'b>,
    pub extent: Extent,
}

/// The terms that are to make one word.
#[derive(Clone, Default)]
struct Level<'b> {
    terms: Vec<Word<'b>>,
    /// Products, which only the last word has: a factor, and the other with the product's share.
    products: Vec<(Val<'b>, Word<'b>)>,
}

impl<'b> Number<'b> {
    fn is_one_exact_word(&self) -> bool {
        self.words.len() == 1 && self.error == 0.0
    }

    fn total_share(&self) -> f64 {
        self.words.iter().map(|word| word.share).sum()
    }

    fn word(&self, level: usize) -> Word<'b> {
        let zero = || Word { value: self.mass.constant(0.0), share: 0.0 };
        self.words.get(level).copied().unwrap_or_else(zero)
    }

    fn map(&self, change: impl Fn(Val<'b>) -> Val<'b>) -> Self {
        let word = |word: &Word<'b>| Word { value: change(word.value), ..*word };
        Self { words: self.words.iter().map(word).collect(), ..self.clone() }
    }

    /// The words as they are.
    pub fn values(&self) -> Vec<Val<'b>> {
        self.words.iter().map(|word| word.value).collect()
    }

    /// One or two words, the first rounded to nearest. The sum of three is within 2^-100.
    pub fn normalised(&self) -> Vec<Val<'b>> {
        match self.values()[..] {
            [first, second] => two_sum(first, second).into(),
            [first, second, third] => {
                let [rest, lower] = two_sum(second, third);
                let [head, upper] = two_sum(first, rest);
                two_sum(head, upper + lower).into()
            }
            _ => self.values(),
        }
    }

    /// Three times the error, with that of adding this to the last of `count` words. It is not finite after an overflow.
    pub fn radius(&self, count: usize) -> Val<'b> {
        let rounding = if self.error == 0.0 { 0.0 } else { U * self.word(count - 1).share };
        self.mass * (3.0 * (self.error + rounding))
    }
}

impl<'b> Words<'b> {
    /// The ring whose numbers have up to three words.
    pub fn new(builder: &'b Builder, count: usize, quanta: Quanta) -> Self {
        Self { builder, count, quanta }
    }

    /// The words of the terms' sum. What the last one loses is added to `error`.
    fn distilled(&self, mut levels: Vec<Level<'b>>, error: &mut f64) -> Vec<Word<'b>> {
        let mut words = Vec::new();
        for level in 0..levels.len() {
            let (Level { terms, products }, mut total) = (std::mem::take(&mut levels[level]), None);
            for term in terms {
                total = Some(total.map_or(term, |earlier: Word<'b>| {
                    let share = earlier.share + term.share;
                    let Some(next) = levels.get_mut(level + 1) else {
                        *error += U * share;
                        return Word { value: earlier.value + term.value, share };
                    };
                    let [value, lost] = two_sum(earlier.value, term.value);
                    next.terms.push(Word { value: lost, share: U * share });
                    Word { value, share }
                }));
            }
            for (factor, Word { value, share }) in products {
                let share = share + total.map_or(0.0, |it| it.share);
                *error += U * share;
                let value = total.map_or_else(|| factor * value, |it| factor.fma(value, it.value));
                total = Some(Word { value, share });
            }
            words.extend(total);
        }
        words
    }

    /// The radius, or 0 if the number is known to be exact.
    fn doubt(&self, a: &Number<'b>) -> Val<'b> {
        let radius = a.radius(self.count);
        match self.quanta {
            Quanta::Rough => radius,
            Quanta::Exact => radius.lt(a.quantum).select(radius.constant(0.0), radius),
        }
    }
}

fn one_exact_word<'b>(value: Val<'b>, quantum: Val<'b>, extent: Extent) -> Number<'b> {
    let words = vec![Word { value, share: 1.0 }];
    Number { words, mass: value.abs(), error: 0.0, quantum, extent }
}

impl<'b> Ring<'b> for Words<'b> {
    type Number = Number<'b>;

    fn builder(&self) -> &'b Builder {
        self.builder
    }

    fn leaf(&self, value: Val<'b>, extent: Extent) -> Number<'b> {
        let size = value.abs();
        let quantum = if self.quanta == Quanta::Exact || extent.is_uniform {
            // Of a power of two, this clears a bit of the exponent, and gives at least half.
            let without_lowest = (size.peek() & (size.peek() - 1_u64)).bitcast(DType::F64);
            size.ne(0.0).select(size - without_lowest, f64::INFINITY)
        } else if extent.low == 0 {
            size.constant(1.0)
        } else {
            size * two_to(-extent.bits as i32)
        };
        one_exact_word(value, quantum, extent)
    }

    fn sum(&self, a: &Number<'b>, b: &Number<'b>) -> Number<'b> {
        let (extent, are_exact) =
            (a.extent.sum(b.extent), a.is_one_exact_word() && b.is_one_exact_word());
        // A quantum is NaN only if its number is zero, and as an integer that is above all others.
        let quantum = a.quantum.peek().min(b.quantum.peek()).bitcast(DType::F64);
        if are_exact && extent.fits_a_word() {
            return one_exact_word(a.words[0].value + b.words[0].value, quantum, extent);
        }
        let mut levels = vec![Level::default(); self.count];
        for (at, level) in levels.iter_mut().enumerate() {
            // The masses add, so the greater share is that of both words together.
            let mut share = a.word(at).share.max(b.word(at).share);
            for word in [a, b].iter().filter_map(|it| it.words.get(at)) {
                level.terms.push(Word { value: word.value, share: std::mem::take(&mut share) });
            }
        }
        let mut error = a.error.max(b.error);
        let words = self.distilled(levels, &mut error);
        let mass = if are_exact { words[0].value.abs() } else { a.mass + b.mass };
        Number { words, mass, error, quantum, extent }
    }

    fn product(&self, a: &Number<'b>, b: &Number<'b>) -> Number<'b> {
        let (extent, quantum) = (a.extent.product(b.extent), a.quantum * b.quantum);
        let are_exact = a.is_one_exact_word() && b.is_one_exact_word();
        if are_exact && extent.fits_a_word() {
            return one_exact_word(a.words[0].value * b.words[0].value, quantum, extent);
        }
        // A power of two, from 1 up, only scales.
        for (number, factor) in [(a, b), (b, a)] {
            if factor.is_one_exact_word() && factor.extent.bits == 1 && factor.extent.low >= 0 {
                let scaled = number.map(|word| word * factor.words[0].value);
                return Number { mass: number.mass * factor.mass, quantum, extent, ..scaled };
            }
        }
        let mut error = a.error * b.total_share() + b.error * (a.total_share() + a.error);
        let mut levels = vec![Level::default(); self.count];
        for (i, x) in a.words.iter().enumerate() {
            for (j, y) in b.words.iter().enumerate() {
                let share = x.share * y.share;
                match &mut levels[(i + j).min(self.count)..] {
                    [] => error += share,
                    [last] => last.products.push((x.value, Word { value: y.value, share })),
                    [own, next, ..] => {
                        let value = x.value * y.value;
                        own.terms.push(Word { value, share });
                        next.terms
                            .push(Word { value: x.value.fma(y.value, -value), share: U * share });
                    }
                }
            }
        }
        let words = self.distilled(levels, &mut error);
        let mass = if extent.may_underflow() {
            error += two_to(-53 * self.count as i32);
            a.mass.fma(b.mass, two_to(LEAST_MASS))
        } else if are_exact {
            words[0].value.abs()
        } else {
            a.mass * b.mass
        };
        Number { words, mass, error, quantum, extent }
    }

    fn negative(&self, a: &Number<'b>) -> Number<'b> {
        a.map(|word| -word)
    }

    /// The error stays within its bound, even if the sign is in doubt.
    fn magnitude(&self, a: &Number<'b>) -> Number<'b> {
        if a.words.len() == 1 {
            return a.map(Val::abs);
        }
        let is_negative = a.normalised()[0].lt(0.0);
        a.map(|word| is_negative.select(-word, word))
    }

    fn select(&self, condition: Val<'b>, yes: &Number<'b>, no: &Number<'b>) -> Number<'b> {
        let word = |level| {
            let [yes, no] = [yes, no].map(|it| it.word(level));
            Word { value: condition.select(yes.value, no.value), share: yes.share.max(no.share) }
        };
        Number {
            words: (0..yes.words.len().max(no.words.len())).map(word).collect(),
            mass: condition.select(yes.mass, no.mass),
            error: yes.error.max(no.error),
            quantum: condition.select(yes.quantum, no.quantum),
            extent: yes.extent.either(no.extent),
        }
    }

    fn sign(&self, a: &Number<'b>) -> Sign<'b> {
        let value = a.normalised()[0];
        // A difference is NaN if both are infinite.
        Sign { value, is_sure: (value.abs() - self.doubt(a)).ge(0.0) }
    }
}

impl<'b> Measured<'b> for Words<'b> {
    fn approximation(&self, a: &Number<'b>) -> Approximation<'b> {
        let words = a.normalised();
        let (hi, lo) = (words[0], words.get(1).copied().unwrap_or(a.mass.constant(0.0)));
        let is_in_range = hi.gt(two_to(-450)) & hi.lt(two_to(450));
        let is_sure = is_in_range & self.doubt(a).le(hi * two_to(-64));
        Approximation { words: [hi, lo], scale: self.builder.bits(DType::I32, 0), is_sure }
    }

    fn scaled(&self, a: Number<'b>, _: Val<'b>) -> Number<'b> {
        a
    }
}
