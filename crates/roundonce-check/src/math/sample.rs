//! The inputs of a quick check. The recorded digests depend on every detail here.

use super::{BLOCK, Operands, Subject};
use crate::random::Random;
use roundonce_ir::{DType, Op, Rounding, evaluate};

impl Subject {
    /// The inputs in its [sample](Self::sample): a block, but fewer of f64, which cost more, and in the other modes.
    pub fn sample_size(self) -> usize {
        match (self.mode, self.ty) {
            (Rounding::NearestEven, DType::F64) => BLOCK / 4,
            (Rounding::NearestEven, _) => BLOCK,
            _ => BLOCK / 16,
        }
    }

    /// Operands for a quick check: all inputs if they fit, or else some from every binade.
    /// For two arguments, it has every pair of the values that C treats specially.
    pub fn sample(self) -> Operands {
        let (format, mut random) =
            (self.format(), Random::named(&Self::nearest(self.function, self.ty).to_string()));
        let (one, binade) = (format.one(), format.fraction_mask() + 1);
        let size = self.sample_size();
        if self.function.arity() == 1 {
            // In most binades of f64 a function is trivial, so half go to those from 2^-12 to 2^10.
            let spread = if self.ty == DType::F64 { size / 2 } else { size };
            let low_bits = format.bits() - spread.ilog2();
            let input = |high| high << low_bits | (random.bits() % (1 << low_bits));
            let mut inputs: Vec<u64> = (0..spread as u64).map(input).collect();
            inputs.resize_with(size, || {
                let magnitude = one - 12 * binade + random.bits() % (22 * binade);
                magnitude | random.bits() & format.sign_mask()
            });
            if self.mode != Rounding::NearestEven {
                let plain = self.special_values().into_iter().chain(self.whole_numbers());
                plain.zip(inputs.iter_mut().step_by(16)).for_each(|(value, input)| *input = value);
            }
            return [self.pack(&inputs), Vec::new()];
        }
        let mut values: Vec<u64> = self.special_values();
        if self.mode != Rounding::NearestEven {
            values.extend(self.whole_numbers().skip(6).step_by(2).take(12));
        }
        while values.len() < size.isqrt() {
            let moderate = one - 4 * binade + random.bits() % (8 * binade);
            let any = random.bits() >> (64 - format.bits());
            values.extend([moderate, any]);
        }
        let pairs = values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y)));
        let (first, second): (Vec<_>, Vec<_>) = pairs.unzip();
        [self.pack(&first), self.pack(&second)]
    }

    /// The values that C treats specially, and their neighbours, with both signs.
    fn special_values(self) -> Vec<u64> {
        let format = self.format();
        let (one, binade, infinity) = (format.one(), format.fraction_mask() + 1, format.infinity());
        let (two, last_odd) =
            (one + binade, one + binade * u64::from(format.fraction_bits() + 1) - 1);
        let special = [
            [0, 1, binade - 1, binade, one - binade, one - 1, one, one + 1, two],
            [
                two + binade / 2,
                last_odd - binade,
                last_odd,
                last_odd + 1,
                last_odd + 2,
                infinity - 1,
                infinity,
                infinity + 1,
                format.nan(),
            ],
        ];
        special.as_flattened().iter().flat_map(|&bits| [bits, bits | format.sign_mask()]).collect()
    }

    /// Small whole numbers and powers of ten, for which many results are exact or ties.
    fn whole_numbers(self) -> impl Iterator<Item = u64> {
        let numbers = (1..=32).chain([100, 1000, 10_000, 100_000]).flat_map(|n: i64| [n, -n]);
        numbers.map(move |n| {
            evaluate(Op::Cast(self.ty, Rounding::NearestEven), DType::I64, &[n as u64])
        })
    }
}
