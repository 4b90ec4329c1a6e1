//! Rounds an [exact sum](super::digits), or a statistic of such sums, once.
//!
//! Only the leading digits of a magnitude are kept, with a note of whether any lower one is set. The floor
//! of their quotient or root is then that of the whole number's, down to the last digit kept.

use super::digits::{COUNTERS, DIGIT, HIGH, LOW, Sum};
use crate::DType;
use crate::plan::Statistic;
use roundonce_core::{Rounding, soft};
use roundonce_ir::control::{always, count, divided, each, take_if, when};
use roundonce_ir::{Op, Val};

/// The bits of a square root that are computed. With a sticky one, they round rightly to any format.
const ROOT_BITS: u64 = 60;

/// The leading digits of a magnitude, as `u64`, from the most significant on.
struct Leading<'b> {
    digits: Vec<Val<'b>>,
    /// The binary exponent of the first digit's unit, as an `i64`.
    exponent: Val<'b>,
    is_inexact: Val<'b>,
}

impl<'b> Sum<'b> {
    /// The result in this type. Only a variance changes the cells.
    pub(super) fn rounded(self, state: &[Val<'b>], result: DType) -> Val<'b> {
        let (builder, layout) = (self.builder, self.layout);
        let (Some(statistic), Some(format)) = (layout.fold.statistic(), result.format()) else {
            return self.get(count(builder, 0_u64));
        };
        let &[nans, plus, minus, not_minus_zero, elements] = &state[COUNTERS] else {
            unreachable!("there are five counters")
        };
        let [has_nan, has_plus, has_minus] = [nans, plus, minus].map(|it| it.ne(0_u64));
        let mut is_nan = has_nan | has_plus & has_minus;
        let (mut used, mut divisors) = ([state[LOW], state[HIGH]], Vec::new());
        let mut is_negative = !always(builder);
        match statistic {
            Statistic::Sum | Statistic::Mean => is_negative = self.is_negative(used),
            Statistic::Norm => {}
            Statistic::Variance { .. } => used = self.spread(elements),
        }
        if statistic == Statistic::Mean {
            is_nan = is_nan | elements.eq(0_u64);
            divisors.push(elements);
        } else if let Statistic::Variance { ddof, .. } = statistic {
            is_nan = has_nan | has_plus | has_minus | elements.le(u64::from(ddof));
            divisors.extend([elements, elements - u64::from(ddof)]);
        }
        let is_rooted =
            matches!(statistic, Statistic::Norm | Statistic::Variance { is_rooted: true, .. });

        // The first digit may be 1. After it come 64 bits, or 128 for a root, and 32 for each divisor.
        let kept = 3 + 2 * usize::from(is_rooted) + divisors.len();
        let mut leading = self.leading(used, is_negative, kept);
        let is_zero = leading.digits[0].eq(0_u64);
        divisors.iter().for_each(|divisor| leading.divide(divisor.cast(DType::U64)));
        let (whole, exponent) = if is_rooted { leading.root() } else { leading.word() };

        let least =
            1 - (layout.format().bias() as i64 + i64::from(layout.format().fraction_bits()));
        let is_of_products = layout.ends()[1] > layout.of_sum();
        let origin = match is_of_products {
            true => (2 * least - 32 * i64::from(layout.ends()[0])) >> u32::from(is_rooted),
            false => least,
        };
        let is_signed = matches!(statistic, Statistic::Sum | Statistic::Mean);
        let is_minus_zero = is_zero & not_minus_zero.eq(0_u64) & elements.ne(0_u64);
        let is_negative = if is_signed { is_negative | is_minus_zero } else { is_negative };
        let (negative, exponent) = (is_negative.typed(), (exponent + origin as u64).unsigned());
        let finite = soft::from_scaled(
            builder,
            format,
            Rounding::NearestEven,
            negative,
            whole.typed(),
            exponent.typed(),
        );
        let infinity = whole.constant(format.infinity());
        let bits = has_minus.select(infinity | format.sign_mask(), finite.bits.val());
        let bits = is_nan.select(whole.constant(format.nan()), has_plus.select(infinity, bits));
        crate::loops::fixed::convert(bits, result.unsigned()).bitcast(result)
    }

    /// Shows `visit` each digit of the number in some cells, or of its negative, from the lowest on.
    /// It gives the last carry.
    fn carry(
        self,
        cells: [Val<'b>; 2],
        negates: Val<'b>,
        state: &mut [Val<'b>],
        visit: impl FnOnce(Val<'b>, Val<'b>, &mut [Val<'b>]),
    ) -> Val<'b> {
        let mut all = [&[self.builder.bits(DType::I64, 0)], &*state].concat();
        each(cells, &mut all, |cell, all| {
            let (carry, state) = all.split_first_mut().expect("the carry is first");
            let value = self.get(cell);
            let sum = negates.select(-value, value) + *carry;
            visit(cell, (sum & DIGIT).unsigned(), state);
            *carry = sum >> 32_u64;
        });
        state.copy_from_slice(&all[1..]);
        all[0]
    }

    fn is_negative(self, cells: [Val<'b>; 2]) -> Val<'b> {
        self.carry(cells, !always(self.builder), &mut [], |_, _, _| {}).lt(0_u64)
    }

    /// Turns the sum of the squares into n·Σx² - (Σx)², and gives its cells.
    fn spread(self, elements: Val<'b>) -> [Val<'b>; 2] {
        let [first, end] = self.layout.ends().map(|it| count(self.builder, it));
        let (sum, squares) = ([first.constant(0_u64), first], [first, end]);
        self.carry(sum, self.is_negative(sum), &mut [], |cell, digit, _| {
            self.set(cell, digit.signed());
        });
        self.carry(squares, !always(self.builder), &mut [], |cell, digit, _| {
            self.set(cell, (digit * elements.cast(DType::U64)).signed());
        });
        each(sum, &mut [], |left, _| {
            let digit = self.get(left).unsigned();
            when(digit.ne(0_u64), &mut [], |_| {
                each(sum, &mut [], |right, _| {
                    let product = digit * self.get(right).unsigned();
                    for (at, half) in (0_u64..).zip([product & DIGIT, product >> 32_u64]) {
                        let cell = first + left + right + at;
                        self.set(cell, self.get(cell) - half.signed());
                    }
                });
            });
        });
        squares
    }

    /// So many digits of a magnitude. Its exponent counts from the unit of the first cell of all.
    fn leading(self, cells: [Val<'b>; 2], is_negative: Val<'b>, kept: usize) -> Leading<'b> {
        let zero = count(self.builder, 0_u64);
        // Each half is a cell, the digits from there down, and the union of all below them. One half
        // moves up through the cells, and the other stays at the highest digit that is not zero.
        let mut state = vec![zero; 2 * (kept + 2)];
        self.carry(cells, is_negative, &mut state, |cell, digit, state| {
            let (moving, highest) = state.split_at_mut(kept + 2);
            moving[kept + 1] = moving[kept + 1] | moving[kept];
            moving[1..=kept].rotate_right(1);
            (moving[0], moving[1]) = (cell, digit.cast(DType::U32));
            take_if(digit.ne(0_u64), highest, moving);
        });
        let highest = &state[kept + 2..];
        Leading {
            digits: highest[1..=kept].iter().map(|digit| digit.cast(DType::U64)).collect(),
            exponent: highest[0].cast(DType::I64) * 32_u64,
            is_inexact: highest[kept + 1].ne(0_u64),
        }
    }
}

impl<'b> Leading<'b> {
    /// Divides by a number below 2^32, which leaves one digit fewer.
    fn divide(&mut self, divisor: Val<'b>) {
        let mut remainder = divisor.constant(0_u64);
        for digit in &mut self.digits {
            (*digit, remainder) = divided(remainder << 32_u64 | *digit, divisor);
        }
        let (is_shorter, later) = (self.digits[0].eq(0_u64), self.digits[1..].to_vec());
        let last = self.digits.pop().expect("there are digits");
        take_if(is_shorter, &mut self.digits, &later);
        self.exponent = is_shorter.select(self.exponent - 32_u64, self.exponent);
        self.is_inexact = self.is_inexact | remainder.ne(0_u64) | !is_shorter & last.ne(0_u64);
    }

    /// Words of 64 bits, of which the first has its highest bit set, and the exponent of the last one's
    /// unit. Its lowest bit is sticky.
    fn words<const N: usize>(&self) -> ([Val<'b>; N], Val<'b>) {
        let zeros = self.digits[0].unary(Op::LeadingZeros) - 32_u64;
        let mut words: [_; N] = std::array::from_fn(|word| {
            let [upper, lower, next] = [0, 1, 2].map(|at| self.digits[2 * word + at]);
            (upper << 32_u64 | lower) << zeros | next << zeros >> 32_u64
        });
        let is_inexact = self.is_inexact | (self.digits[2 * N] << zeros & DIGIT).ne(0_u64);
        words[N - 1] = words[N - 1] | is_inexact.cast(DType::U64);
        (words, self.exponent - zeros.signed() - (64 * N as u64 - 32))
    }

    fn word(&self) -> (Val<'b>, Val<'b>) {
        let ([word], exponent) = self.words();
        (word, exponent)
    }

    /// The square root, found bit by bit, and the exponent of its unit. Its lowest bit is sticky.
    fn root(&self) -> (Val<'b>, Val<'b>) {
        let ([high, low], exponent) = self.words();
        let zero = high.constant(0_u64);
        let mut state = [zero, zero, high, low];
        let halved = [high >> 1_u64, high << 63_u64 | low >> 1_u64 | low & 1_u64];
        take_if((exponent & 1_u64).ne(0_u64), &mut state[2..], &halved);
        each([0, ROOT_BITS].map(|it| count(high.builder, it)), &mut state, |_, state| {
            let &mut [root, remainder, high, low] = state else {
                unreachable!("it has four words")
            };
            let (remainder, trial) = (remainder << 2_u64 | high >> 62_u64, root << 2_u64 | 1_u64);
            let fits = trial.le(remainder);
            state.copy_from_slice(&[
                root << 1_u64 | fits.cast(DType::U64),
                fits.select(remainder - trial, remainder),
                high << 2_u64 | low >> 62_u64,
                low << 2_u64,
            ]);
        });
        let is_inexact = (state[1] | state[2]).ne(0_u64);
        (state[0] | is_inexact.cast(DType::U64), ((exponent + 1_u64) >> 1_u64) + (64 - ROOT_BITS))
    }
}
