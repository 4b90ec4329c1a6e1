//! Finds a quantile among [keys](Quantile), by selection or by counting.

use crate::array::RawView;
use crate::graph::Method;
use crate::number::widen;
use crate::plan::Quantile;
use crate::{Accumulator, DType, Result};
use roundonce_core::{Rounding, two_product};
use roundonce_ir::{Op, evaluate, float_state};
use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;

/// The bits of a key that one pass tells apart.
const DIGIT: u32 = 16;

/// One quantile, and the types of its keys and its result.
#[derive(Clone, Copy)]
pub(super) struct Ranking {
    pub share: f64,
    pub method: Method,
    pub key: DType,
    pub result: DType,
}

/// Keys are handled as the top bits of a `u64`.
fn aligned<K: Into<u64>>(key: K) -> u64 {
    key.into() << (64 - 8 * size_of::<K>())
}

impl Ranking {
    /// The bits of the result, among so many numbers. `key_at` gives that of a rank, and is asked in ascending order.
    fn result<E>(
        self,
        count: u64,
        has_nan: bool,
        mut key_at: impl FnMut(u64) -> Result<u64, E>,
    ) -> Result<u64, E> {
        let format = self.result.format().expect("a float");
        if count == 0 || has_nan {
            return Ok(format.nan());
        }
        let (rank, weight) = float_state::with_default(|| self.place(count));
        let lower = self.value(key_at(rank)?);
        let upper =
            if weight.map(f64::to_bits) == [0; 2] { lower } else { self.value(key_at(rank + 1)?) };
        if lower.to_bits() == upper.to_bits() {
            return Ok(evaluate(
                Op::Cast(self.result, Rounding::NearestEven),
                DType::F64,
                &[lower.to_bits()],
            ));
        }
        let mut sum = Accumulator::new();
        sum.add(lower);
        if lower.is_finite() && upper.is_finite() {
            for word in weight {
                sum.add_product(word, upper);
                sum.add_product(-word, lower);
            }
        } else {
            sum.add(upper);
        }
        Ok(sum.rounded(format, false))
    }

    /// The rank of the lower element, and the weight of the next as the sum of two words.
    fn place(self, count: u64) -> (u64, [f64; 2]) {
        let (place, lost) = two_product(self.share, (count - 1) as f64);
        let whole = |rank: f64| (rank as u64, [0.0; 2]);
        // As in NumPy, the methods that choose an element go by the rounded place.
        match self.method {
            Method::Lower => whole(place.floor()),
            Method::Higher => whole(place.ceil()),
            Method::Nearest => whole(place.round_ties_even()),
            Method::Midpoint => {
                (place as u64, [if place == place.floor() { 0.0 } else { 0.5 }, 0.0])
            }
            Method::Linear => {
                let rank =
                    place.floor() - if place == place.floor() && lost < 0.0 { 1.0 } else { 0.0 };
                (rank as u64, [place - rank, lost + 0.0])
            }
        }
    }

    fn value(self, key: u64) -> f64 {
        const MIDDLE: u64 = 1 << 63;
        let bits = key.abs_diff(MIDDLE) | if key < MIDDLE { MIDDLE } else { 0 };
        if self.key == DType::U64 { f64::from_bits(bits) } else { widen(DType::F32, bits >> 32) }
    }
}

pub(super) enum Keys<'a> {
    Narrow(&'a mut [u32]),
    Wide(&'a mut [u64]),
}

impl Keys<'_> {
    /// # Safety
    ///
    /// They are packed and aligned on the host, and nothing else uses them for as long as the result lives.
    pub(super) unsafe fn of(keys: &RawView) -> Self {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            match keys.dtype() {
                DType::U64 => {
                    Self::Wide(std::slice::from_raw_parts_mut(keys.first.cast(), keys.layout.len))
                }
                _ => {
                    Self::Narrow(std::slice::from_raw_parts_mut(keys.first.cast(), keys.layout.len))
                }
            }
        }
    }

    /// The quantile of some of them, which it reorders.
    pub(super) fn quantile(&mut self, range: Range<usize>, ranking: Ranking) -> u64 {
        match self {
            Self::Narrow(keys) => selected(&mut keys[range], ranking),
            Self::Wide(keys) => selected(&mut keys[range], ranking),
        }
    }
}

fn selected<K: Ord + Copy + Into<u64>>(keys: &mut [K], ranking: Ranking) -> u64 {
    let count_of = |special| keys.iter().filter(|&&key| aligned(key) == special).count();
    let (count, has_nan) = (keys.len() - count_of(Quantile::SKIPPED), count_of(Quantile::NAN) > 0);
    let mut settled = 0;
    let Ok(bits) = ranking.result(count as u64, has_nan, |rank| {
        let key = *keys[settled..].select_nth_unstable(rank as usize - settled).1;
        settled = rank as usize + 1;
        Ok::<_, Infallible>(aligned(key))
    });
    bits
}

/// The leading digits of some keys.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Prefix {
    digits: u64,
    bits: u32,
}

/// For each next digit after a prefix, the count of keys that have only zeros after it, and that of the others.
/// The first spares a further pass, since numbers that came from a narrower type end in zeros.
pub(super) struct Histogram(Box<[u64; 2 << DIGIT]>);

impl Default for Histogram {
    fn default() -> Self {
        Self(vec![0; 2 << DIGIT].try_into().expect("it has that length"))
    }
}

impl Histogram {
    pub(super) fn count(&mut self, keys: &Keys<'_>, prefix: Prefix) {
        match keys {
            Keys::Narrow(keys) => self.count_each(keys, prefix),
            Keys::Wide(keys) => self.count_each(keys, prefix),
        }
    }

    fn count_each<K: Copy + Into<u64>>(&mut self, keys: &[K], Prefix { digits, bits }: Prefix) {
        let mut note = |rest: u64| {
            self.0[2 * (rest >> (64 - DIGIT)) as usize + usize::from(rest << DIGIT != 0)] += 1
        };
        if bits == 0 {
            return keys.iter().for_each(|&key| note(aligned(key)));
        }
        // Few keys have the prefix, and a run without any is passed over in vector code.
        let has_prefix =
            |&key: &K| key.into() >> (8 * size_of::<K>() as u32 - bits) == digits >> (64 - bits);
        for run in
            keys.chunks(16).filter(|run| run.iter().fold(false, |any, key| any | has_prefix(key)))
        {
            run.iter().filter(|key| has_prefix(key)).for_each(|&key| note(aligned(key) << bits));
        }
    }

    pub(super) fn merged(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(own, other)| *own += other);
        self
    }
}

/// Finds keys by their rank, digit by digit. `pass` counts the next digits after a prefix.
pub(super) struct Counted<F> {
    pass: F,
    known: HashMap<Prefix, Histogram>,
}

impl<F: FnMut(Prefix) -> Result<Histogram>> Counted<F> {
    pub(super) fn new(pass: F) -> Self {
        Self { pass, known: HashMap::new() }
    }

    pub(super) fn quantile(&mut self, ranking: Ranking) -> Result<u64> {
        let counts = &self.after(Prefix::default())?.0;
        let nan = 2 * (Quantile::NAN >> (64 - DIGIT)) as usize;
        let (count, has_nan) = (counts[..nan].iter().sum(), counts[nan] > 0);
        ranking.result(count, has_nan, |rank| self.key_at(rank))
    }

    fn after(&mut self, prefix: Prefix) -> Result<&Histogram> {
        if !self.known.contains_key(&prefix) {
            self.known.insert(prefix, (self.pass)(prefix)?);
        }
        Ok(&self.known[&prefix])
    }

    fn key_at(&mut self, mut rank: u64) -> Result<u64> {
        let mut prefix = Prefix::default();
        loop {
            let mut digits = (0..).zip(self.after(prefix)?.0.as_chunks().0);
            let found = digits.find(|(_, [ended, others])| {
                rank.checked_sub(ended + others).inspect(|&it| rank = it).is_none()
            });
            // Only an input that changes during the call has no such digit.
            let (digit, &[ended, _]) = found.unwrap_or((0, &[u64::MAX, 0]));
            let bits = prefix.bits + DIGIT;
            prefix = Prefix { digits: prefix.digits | digit << (64 - bits), bits };
            if rank < ended {
                return Ok(prefix.digits);
            }
        }
    }
}
