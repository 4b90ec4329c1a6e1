//! Tallies a block of values of ordinary size, in short loops that the compiler vectorises.

use super::element::{from_bf16, two_to, widen, widen_f16};
use super::reduce::{Real, count_binades, sum_of_squares};
use super::scan::Rule;
use super::tally::{Counts, Tally, Tolerance};
use bytemuck::{cast_slice, cast_slice_mut};
use roundonce_core::{DType, Format};
use std::iter::zip;

/// The most elements in a block: it stays in the nearest cache, and no narrow counter overflows.
pub const BLOCK: usize = 4096;

/// Room for one block.
pub struct Scratch<'a> {
    cleaned: [&'a mut [u8]; 2],
    room: Room<'a>,
}

struct Room<'a> {
    widened: [&'a mut [f64]; 2],
    errors: &'a mut [u8],
    depths: &'a mut [u8],
}

impl<'a> Scratch<'a> {
    pub const LENGTHS: [usize; 6] = [8 * BLOCK; 6];

    /// From aligned parts of those lengths.
    pub fn new([a, b, wide_a, wide_b, errors, depths]: [&'a mut [u8]; 6]) -> Self {
        let widened = [wide_a, wide_b].map(cast_slice_mut);
        Self { cleaned: [a, b], room: Room { widened, errors, depths } }
    }
}

/// Adds an aligned block to `tally`; or adds nothing and gives false, if it is not ordinary.
pub fn tally(rule: &Rule, block: [&[u8]; 2], scratch: &mut Scratch, tally: &mut Tally) -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(rule: &Rule, block: [&[u8]; 2], room: &mut Scratch, to: &mut Tally) -> bool {
            attempt(rule, block, room, to)
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(rule, block, scratch, tally) };
    }
    attempt(rule, block, scratch, tally)
}

/// Tries the block as it is, and then without its NaNs.
#[inline(always)]
fn attempt(rule: &Rule, [a, b]: [&[u8]; 2], scratch: &mut Scratch, tally: &mut Tally) -> bool {
    let Scratch { cleaned: [clean_a, clean_b], room } = scratch;
    let mut removed = None;
    loop {
        let block =
            if removed.is_some() { [&clean_a[..a.len()], &clean_b[..b.len()]] } else { [a, b] };
        if by_type(rule, block, room, tally) {
            tally.counts.merge(&removed.unwrap_or_default());
            return true;
        }
        match rule.dtypes[0].format() {
            Some(format) if removed.is_none() && rule.dtypes[0] == rule.dtypes[1] => {
                removed = Some(remove_nans(format, rule.tolerance, [a, b], [clean_a, clean_b]));
            }
            _ => return false,
        }
    }
}

/// Copies a block with zeros for each pair that has a NaN or the same infinity, and counts those.
#[inline(always)]
fn remove_nans(
    format: Format,
    tolerance: Option<Tolerance>,
    [a, b]: [&[u8]; 2],
    [clean_a, clean_b]: [&mut [u8]; 2],
) -> Counts {
    macro_rules! in_words {
        ($word:ty) => {{
            let (infinity, mut counts) = (format.infinity() as $word, [0 as $word; 5]);
            let cleaned = zip(cast_slice_mut::<_, $word>(clean_a), cast_slice_mut(clean_b));
            let pairs = zip(cast_slice::<_, $word>(a), cast_slice::<_, $word>(b));
            for ((&a, &b), (clean_a, clean_b)) in zip(pairs, cleaned) {
                let (size_a, size_b) = (a & <$word>::MAX >> 1, b & <$word>::MAX >> 1);
                let (nan_a, nan_b) = (size_a > infinity, size_b > infinity);
                let removed = nan_a | nan_b | (a == b) & (size_a == infinity);
                (*clean_a, *clean_b) = if removed { (0, 0) } else { (a, b) };
                let flags = [nan_a, nan_b, nan_a & nan_b, removed, removed & (a != b)];
                for (count, flag) in zip(&mut counts, flags) {
                    *count = count.wrapping_add(flag.into());
                }
            }
            counts.map(u64::from)
        }};
    }
    let [nans_a, nans_b, both, not_finite, differing] = match format.bits() {
        16 => in_words!(u16),
        32 => in_words!(u32),
        _ => in_words!(u64),
    };
    let broken = nans_a + nans_b - 2 * both;
    let failing = tolerance.map_or(differing, |it| broken + if it.equal_nan { 0 } else { both });
    Counts { differing, failing, nans: [nans_a, nans_b], not_finite, broken, ..Counts::default() }
}

#[inline(always)]
fn by_type(rule: &Rule, [a, b]: [&[u8]; 2], room: &mut Room, tally: &mut Tally) -> bool {
    let Room { widened: [wide_a, wide_b], errors, depths } = room;
    let block = Block { tolerance: rule.tolerance, errors, depths, tally };
    // Steps are counted in words of the element's own width, for the most lanes.
    macro_rules! floats {
        ($word:ty, $signed:ty, $value:expr) => {
            floats!($word, $signed, $value, [cast_slice(a), cast_slice(b)])
        };
        ($word:ty, $signed:ty, $value:expr, $values:expr) => {{
            let rank = |bits: $word| match bits as $signed {
                negative @ ..0 => <$signed>::MIN.wrapping_sub(negative),
                positive => positive,
            };
            let steps = |a, b| rank(a).abs_diff(rank(b));
            block.add([cast_slice(a), cast_slice(b)], steps, $values, $value)
        }};
    }
    macro_rules! integers {
        ($word:ty, $real:ty) => {{
            let words = [cast_slice::<_, $word>(a), cast_slice(b)];
            block.add(words, <$word>::abs_diff, words, <$real>::from)
        }};
    }
    match rule.dtypes {
        [DType::Bf16, DType::Bf16] => floats!(u16, i16, from_bf16),
        [DType::F16, DType::F16] => {
            let values = [
                widen_f16(cast_slice(a), cast_slice_mut(wide_a)),
                widen_f16(cast_slice(b), cast_slice_mut(wide_b)),
            ];
            floats!(u16, i16, |it| it, values)
        }
        [DType::F32, DType::F32] => floats!(u32, i32, |bits| f64::from(f32::from_bits(bits))),
        [DType::F64, DType::F64] => floats!(u64, i64, f64::from_bits),
        [DType::I8, DType::I8] => integers!(i8, f32),
        [DType::U8, DType::U8] | [DType::Bool, DType::Bool] => integers!(u8, f32),
        [DType::I32, DType::I32] => integers!(i32, f64),
        [left, right] => {
            let len = a.len() / left.size();
            let (wide_a, wide_b) = (&mut wide_a[..len], &mut wide_b[..len]);
            for (dtype, bytes, wide) in [(left, a, &mut *wide_a), (right, b, &mut *wide_b)] {
                widen(dtype, bytes, wide);
                let is_long = matches!(dtype, DType::I64 | DType::U64);
                if is_long && wide.iter().any(|value| value.abs() >= two_to(52)) {
                    return false;
                }
            }
            let values = [&*wide_a, wide_b];
            match rule.grid {
                Some(grid) => block.add(values, |a, b| grid.steps(a, b), values, |it| it),
                None => block.add(values, |a, b| (a - b).abs() as u64, values, |it| it),
            }
        }
    }
}

struct Block<'a> {
    tolerance: Option<Tolerance>,
    errors: &'a mut [u8],
    depths: &'a mut [u8],
    tally: &'a mut Tally,
}

impl Block<'_> {
    /// Takes the same elements twice: as `words`, which are equal or some `steps` apart, and in
    /// a form whose `value` is cheap.
    #[inline(always)]
    fn add<W: Copy + PartialEq, T: Copy, R: Real, S: Copy + Ord + Default + Into<u64>>(
        self,
        words: [&[W]; 2],
        steps: impl Fn(W, W) -> S,
        [a, b]: [&[T]; 2],
        value: impl Fn(T) -> R + Copy,
    ) -> bool {
        let Some(reference) = sum_of_squares(b, value) else { return false };
        let (mut differing, mut max_ulp) = (0_u16, S::default());
        for (&a, &b) in zip(words[0], words[1]) {
            differing = differing.wrapping_add((a != b).into());
            max_ulp = max_ulp.max(steps(a, b));
        }
        if differing == 0 {
            self.tally.reference.add_ordinary(reference);
            return true;
        }

        let errors: &mut [R] = &mut cast_slice_mut(self.errors)[..a.len()];
        let mut largest = R::Size::default();
        for (error, (&a, &b)) in zip(&mut *errors, zip(a, b)) {
            *error = value(a) - value(b);
            largest = largest.max(error.size());
        }
        let Some(error) = sum_of_squares(errors, |it| it) else { return false };
        let largest = R::from_size(largest);

        let failing = self.tolerance.map_or(
            differing.into(),
            #[inline(always)]
            |tolerance| {
                let mut failing = 0_u64;
                let values = zip(a, b).map(|(&a, &b)| [value(a).into(), value(b).into()]);
                match tolerance.max_ulp {
                    Some(most) if max_ulp.into() <= most => {}
                    Some(_) => {
                        for ([a, b], (&left, &right)) in zip(values, zip(words[0], words[1])) {
                            let allowed =
                                tolerance.allows((a - b).abs(), b, steps(left, right).into());
                            failing = failing.wrapping_add((!allowed).into());
                        }
                    }
                    None => {
                        for [a, b] in values {
                            failing = failing
                                .wrapping_add((!tolerance.allows((a - b).abs(), b, 0)).into());
                        }
                    }
                }
                failing
            },
        );
        self.tally.reference.add_ordinary(reference);
        self.tally.error.add_ordinary(error);
        self.tally.counts.merge(&Counts {
            differing: differing.into(),
            failing,
            max_abs: largest.into(),
            max_ulp: max_ulp.into(),
            ..Counts::default()
        });
        if error > 0.0 {
            count_binades(errors, largest, differing.into(), self.depths, self.tally);
        }
        true
    }
}
