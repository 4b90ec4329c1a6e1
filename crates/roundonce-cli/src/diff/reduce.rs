//! The sums and the histogram of one block, in vectors.
//!
//! Sums are kept in a fixed number of lanes, so every processor gives the same figures.

use super::element::two_to;
use super::tally::{Tally, binade};
use std::iter::zip;
use std::ops::{Add, Mul, RangeInclusive, Sub};

const LANES: usize = 32;
/// The bytes that are counted at a time.
const ROW: usize = 128;
/// How many binades below a block's largest error are counted by a vector pass each.
const DEPTH: u8 = 40;

/// The type that differences are taken in.
pub trait Real:
    bytemuck::Pod + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// Sums of squares in which no term that matters has overflowed or underflowed.
    const ORDINARY: RangeInclusive<f64>;
    /// Ordered as the magnitudes are.
    type Size: Copy + Ord + Default;

    fn size(self) -> Self::Size;
    fn from_size(size: Self::Size) -> Self;
    fn exponent(self) -> i32;
}

macro_rules! real {
    ($real:ty, $size:ty, $range:literal) => {
        impl Real for $real {
            const ORDINARY: RangeInclusive<f64> = two_to(-$range)..=two_to($range);
            type Size = $size;

            #[inline(always)]
            fn size(self) -> $size {
                self.abs().to_bits() as $size
            }

            #[inline(always)]
            fn from_size(size: $size) -> Self {
                Self::from_bits(size as _)
            }

            #[inline(always)]
            fn exponent(self) -> i32 {
                (self.size() >> (Self::MANTISSA_DIGITS - 1)) as i32
            }
        }
    };
}

real!(f32, i32, 110);
real!(f64, i64, 900);

/// The sum, unless a value is not finite or the squares leave the range.
#[inline(always)]
pub fn sum_of_squares<T: Copy, R: Real>(items: &[T], value: impl Fn(T) -> R) -> Option<f64> {
    let (rows, rest) = items.as_chunks::<LANES>();
    let mut lanes = [R::zeroed(); LANES];
    for row in rows {
        for lane in 0..LANES {
            lanes[lane] = lanes[lane] + value(row[lane]) * value(row[lane]);
        }
    }
    // Without this the compiler gives up the vectors for the sake of the ordered sums below.
    let lanes = std::hint::black_box(lanes);
    let eighth = |at: usize| (0..LANES / 8).map(|row| lanes[8 * row + at].into()).sum::<f64>();
    let squares = rest.iter().map(|&item| (value(item) * value(item)).into());
    let sum = (0..8).map(eighth).sum::<f64>() + squares.sum::<f64>();
    let is_zero = |all: bool, &item: &T| all & (value(item).size() == R::Size::default());
    (R::ORDINARY.contains(&sum) || sum == 0.0 && items.iter().fold(true, is_zero)).then_some(sum)
}

/// Errors crowd into a few binades, so comparing bytes for each beats a table indexed by them.
/// At most `left` of the errors are not zero.
#[inline(always)]
pub fn count_binades<R: Real>(
    errors: &[R],
    largest: R,
    mut left: u64,
    depths: &mut [u8],
    tally: &mut Tally,
) {
    let depths = &mut depths[..errors.len().next_multiple_of(ROW)];
    depths[errors.len()..].fill(u8::MAX);
    // The largest is ordinary, so zeros and subnormals lie deeper than `DEPTH`.
    for (depth, error) in zip(&mut *depths, errors) {
        *depth = (largest.exponent() - error.exponent()).clamp(0, 255) as u8;
    }
    for depth in 0..DEPTH {
        let count = occurrences(depths.as_chunks().0, depth);
        tally.binades.add(binade(largest.into()) - i32::from(depth), count);
        left -= count;
        if left == 0 {
            return;
        }
    }
    for (&depth, &error) in zip(&*depths, errors) {
        if depth >= DEPTH && error.into() != 0.0 {
            tally.binades.add(binade(error.into().abs()), 1);
        }
    }
}

#[inline(always)]
fn occurrences(rows: &[[u8; ROW]], byte: u8) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { occurrences_avx2(rows, byte) };
    }
    let in_row = |row: &[u8; ROW]| row.iter().map(|&it| u8::from(it == byte)).sum::<u8>();
    rows.iter().map(|row| u64::from(in_row(row))).sum()
}

/// The compiler would sum across the lanes after each row; here that happens once in a block.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn occurrences_avx2(rows: &[[u8; ROW]], byte: u8) -> u64 {
    use std::arch::x86_64::*;
    let (wanted, zero) = (_mm256_set1_epi8(byte as i8), _mm256_setzero_si256());
    let mut lanes = zero;
    for row in rows {
        for part in row.as_chunks::<32>().0 {
            lanes = _mm256_sub_epi8(lanes, _mm256_cmpeq_epi8(bytemuck::cast(*part), wanted));
        }
    }
    bytemuck::cast::<_, [u64; 4]>(_mm256_sad_epu8(lanes, zero)).iter().sum()
}
