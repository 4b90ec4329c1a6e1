//! What a sweep keeps of one set of terms. Its floats are computed in the default state.

use super::reading::Chunk;
use crate::Accumulator;
use crate::loops::compensated::Compensated;
use roundonce_core::Format;
use roundonce_core::lanes::Plain;

pub(super) const MINUS_ZERO: u64 = Format::F64.sign_mask();

pub(super) trait Running: Copy {
    const EMPTY: Self;

    /// Takes in an element of the chunk, or with `LEAVES` takes it out again.
    fn take<const LEAVES: bool>(&mut self, chunk: &Chunk<'_>, at: usize);

    /// The words of the sweep's scheme, and anything after those, for a set of so many elements.
    fn words(&self, elements: usize) -> [u64; 4];

    /// Whether its first word must give way to +0, since it has no term that counts.
    fn is_empty(&self) -> bool {
        false
    }
}

/// A sum of integers, which wraps.
impl Running for u64 {
    const EMPTY: Self = 0;

    #[inline(always)]
    fn take<const LEAVES: bool>(&mut self, chunk: &Chunk<'_>, at: usize) {
        *self = if LEAVES {
            self.wrapping_sub(chunk.first[at])
        } else {
            self.wrapping_add(chunk.first[at])
        };
    }

    #[inline(always)]
    fn words(&self, _: usize) -> [u64; 4] {
        [*self, 0, 0, 0]
    }
}

/// A sum of floats, and how many of them count.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Estimate {
    pub sum: Compensated<Plain<f64>>,
    pub count: f64,
}

impl Estimate {
    #[inline(always)]
    fn add<const LEAVES: bool>(&mut self, bits: u64) {
        self.sum = self
            .sum
            .plus(Plain(f64::from_bits(if LEAVES { bits ^ MINUS_ZERO } else { bits })), |a, b| {
                a - b
            });
    }

    #[inline(always)]
    fn count<const LEAVES: bool>(&mut self, chunk: &Chunk<'_>, at: usize) {
        let weight = chunk.weights.map_or(1.0, |weights| f64::from_bits(weights[at]));
        self.count += if LEAVES { -weight } else { weight };
    }

    /// Starts again from the exact sum of the same finite terms.
    pub fn restart(&mut self, exact: &Accumulator) {
        let mut rest = exact.clone();
        let mut next = || {
            let word = rest.rounded_over(0, Format::F64, false);
            rest.add_terms(Format::F64, [word ^ MINUS_ZERO].into_iter());
            word
        };
        let [hi, lo, lost] =
            [next(), next(), next() & !MINUS_ZERO].map(|bits| Plain(f64::from_bits(bits)));
        self.sum = Compensated { hi, lo, lost };
    }
}

impl Running for Estimate {
    /// From -0, a sum stays -0 only if every term is. So that of no terms must be told by its count.
    const EMPTY: Self =
        Self { sum: Compensated { hi: Plain(-0.0), lo: Plain(0.0), lost: Plain(0.0) }, count: 0.0 };

    #[inline(always)]
    fn take<const LEAVES: bool>(&mut self, chunk: &Chunk<'_>, at: usize) {
        self.add::<LEAVES>(chunk.first[at]);
        if let Some(second) = chunk.second {
            self.add::<LEAVES>(second[at]);
        }
        self.count::<LEAVES>(chunk, at);
    }

    #[inline(always)]
    fn words(&self, _: usize) -> [u64; 4] {
        [self.sum.hi.0, self.sum.lo.0, self.sum.lost.0, self.count].map(f64::to_bits)
    }

    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.count.to_bits() == 0
    }
}

/// An estimate that terms may leave again. So it only counts those that a subtraction would not undo.
#[derive(Clone, Copy)]
pub(super) struct Reversible {
    pub finite: Estimate,
    /// How many are NaN, +∞, -∞ and -0.
    unusual: [i64; 4],
    /// Whether none of those decides the sum.
    pub is_ordinary: bool,
}

impl Reversible {
    /// One that goes on from the exact sum of some earlier terms.
    pub fn after(earlier: &Accumulator) -> Self {
        let mut running = Self::EMPTY;
        if earlier.is_finite() {
            running.finite.restart(earlier);
        } else {
            running.unusual =
                Self::counted(running.unusual, earlier.rounded_over(0, Format::F64, false), 1);
            running.is_ordinary = false;
        }
        // After any other term, the sum is never -0.
        running.unusual[3] = if earlier.ignores_zeros() { i64::MIN } else { 0 };
        running
    }

    #[cold]
    fn counted(mut unusual: [i64; 4], bits: u64, change: i64) -> [i64; 4] {
        let kind = if Format::F64.is_nan(bits) {
            0
        } else if bits == MINUS_ZERO {
            3
        } else {
            1 + (bits >> 63) as usize
        };
        unusual[kind] += change;
        unusual
    }
}

impl Running for Reversible {
    const EMPTY: Self = Self {
        finite: Estimate { sum: Compensated { hi: Plain(0.0), ..Estimate::EMPTY.sum }, count: 0.0 },
        unusual: [0; 4],
        is_ordinary: true,
    };

    #[inline(always)]
    fn take<const LEAVES: bool>(&mut self, chunk: &Chunk<'_>, at: usize) {
        let bits = chunk.first[at];
        if are_ordinary(&[bits]) {
            return self.finite.take::<LEAVES>(chunk, at);
        }
        self.finite.count::<LEAVES>(chunk, at);
        self.unusual = Self::counted(self.unusual, bits, if LEAVES { -1 } else { 1 });
        self.is_ordinary = self.unusual.iter().all(|&count| count <= 0);
    }

    #[inline(always)]
    fn words(&self, elements: usize) -> [u64; 4] {
        let Estimate { sum, count } = self.finite;
        let special = match self.unusual {
            _ if self.is_ordinary => None,
            [0, 0, 0, minus_zeros] => (minus_zeros == elements as i64).then_some(-0.0),
            [0, _, 0, _] => Some(f64::INFINITY),
            [0, 0, _, _] => Some(f64::NEG_INFINITY),
            _ => Some(f64::NAN),
        };
        special
            .map_or([sum.hi.0, sum.lo.0, sum.lost.0, count], |special| [special, 0.0, 0.0, count])
            .map(f64::to_bits)
    }
}

/// Adds an element of the chunk exactly, with this sign bit flipped.
pub(super) fn add_exactly(sum: &mut Accumulator, chunk: &Chunk<'_>, at: usize, sign: u64) {
    for addends in [chunk.first].into_iter().chain(chunk.second) {
        sum.add_terms(Format::F64, [addends[at] ^ sign].into_iter());
    }
}

/// Whether all are finite, and none is -0. It has no branch or comparison, so that it vectorises.
#[inline(always)]
pub(super) fn are_ordinary(terms: &[u64]) -> bool {
    // The exponent carries into the sign only if it is all ones, and only a zero borrows from that.
    let sign_if_unusual = |bits: u64| {
        ((bits & !MINUS_ZERO) + (1 << 52)) | bits & (bits & !MINUS_ZERO).wrapping_sub(1)
    };
    terms.iter().fold(0, |any, &bits| any | sign_if_unusual(bits)) & MINUS_ZERO == 0
}
