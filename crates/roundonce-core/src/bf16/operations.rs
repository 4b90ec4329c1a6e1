//! The four builtins, as loops without branches that the compiler turns into SIMD.

use crate::float::canonical;
use crate::lanes::{Host, Lanes, Plain, Scalar};
use crate::{Format, Rounding, odd};

const MAGNITUDE: u16 = Format::BF16.magnitude_mask() as u16;
const INFINITY: u16 = Format::BF16.infinity() as u16;
const NAN: u16 = Format::BF16.nan() as u16;

/// A builtin of `N` operands.
pub trait Operation<const N: usize>: Copy {
    /// Fills `out` from inputs of the same length.
    fn apply(self, cx: impl Host, inputs: [&[u16]; N], out: &mut [u16]);
}

#[derive(Clone, Copy)]
pub struct Abs;

impl Operation<1> for Abs {
    #[inline(always)]
    fn apply(self, _: impl Host, [x]: [&[u16]; 1], out: &mut [u16]) {
        for (out, x) in out.iter_mut().zip(x) {
            *out = x & MAGNITUDE;
        }
    }
}

/// `fmin` or `fmax`, wholly in 16 bits so that a vector holds as many as it can.
#[derive(Clone, Copy)]
pub struct Extreme<const LEAST: bool>;
pub const MIN: Extreme<true> = Extreme;
pub const MAX: Extreme<false> = Extreme;

impl<const LEAST: bool> Operation<2> for Extreme<LEAST> {
    #[inline(always)]
    fn apply(self, _: impl Host, [a, b]: [&[u16]; 2], out: &mut [u16]) {
        // Turns patterns into integers of the same order, and back.
        let flip = |x: i16| x ^ (x >> 15 & MAGNITUDE as i16);
        let loser = if LEAST { i16::MAX } else { i16::MIN };
        let rank = |x: u16| if x & MAGNITUDE > INFINITY { loser } else { flip(x as i16) };
        for (out, (&a, &b)) in out.iter_mut().zip(a.iter().zip(b)) {
            let winner = if LEAST { rank(a).min(rank(b)) } else { rank(a).max(rank(b)) };
            *out = if winner == loser { NAN } else { flip(winner) as u16 };
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fma;

impl Operation<3> for Fma {
    #[inline(always)]
    fn apply(self, cx: impl Host, [a, b, c]: [&[u16]; 3], out: &mut [u16]) {
        /// Long enough to hide the test for doubt, short enough that a doubt costs little.
        const BLOCK: usize = 128;
        let (blocks, rest) = out.as_chunks_mut::<BLOCK>();
        let (a, a_rest) = a.as_chunks::<BLOCK>();
        let (b, b_rest) = b.as_chunks::<BLOCK>();
        let (c, c_rest) = c.as_chunks::<BLOCK>();
        for (out, (a, (b, c))) in blocks.iter_mut().zip(a.iter().zip(b.iter().zip(c))) {
            fma_block(cx, [a, b, c], out);
        }
        fma_block(cx, [a_rest, b_rest, c_rest], rest);
    }
}

#[inline(always)]
fn fma_block(cx: impl Host, inputs: [&[u16]; 3], out: &mut [u16]) {
    if round_each(inputs, out, plain_sum) {
        round_each(
            inputs,
            out,
            #[inline(always)]
            |a, b, c| odd_sum(cx, a, b, c),
        );
    }
}

/// `a * b + c` in `f32`, which rounds to the right bf16 whenever `c` changes the product.
///
/// The product has 16 bits and `c` has 8, so the sum is a false tie only if the product is a tie
/// and `c` vanishes beside it. A product that loses bits to underflow is too small to move any `c`
/// but zero. Overflow of the product and NaNs fail the same test.
#[inline(always)]
fn plain_sum(a: f32, b: f32, c: f32) -> (f32, bool) {
    let product = a * b;
    let sum = product + c;
    (sum, !((sum < product) | (sum > product)))
}

/// The same rounded to odd, which is never in doubt.
#[inline(always)]
fn odd_sum(cx: impl Host, a: f32, b: f32, c: f32) -> (f32, bool) {
    (canonical(odd::bf16_fma(cx, cx.f32(a), cx.f32(b), cx.f32(c)).0), false)
}

/// Stores each `sum` as a bf16, and tells whether any of them is in doubt.
#[inline(always)]
fn round_each(
    [a, b, c]: [&[u16]; 3],
    out: &mut [u16],
    sum: impl Fn(f32, f32, f32) -> (f32, bool),
) -> bool {
    const UPPER: u32 = 0xffff_0000;
    // Counted, because the compiler does not vectorise two ORs in one loop.
    let mut doubts = 0_u32;
    let mut rounded = inlined(
        #[inline(always)]
        |a: u32, b: u32, c: u32| {
            let (sum, doubt) = sum(f32::from_bits(a), f32::from_bits(b), f32::from_bits(c));
            doubts = doubts.wrapping_add(doubt.into());
            odd::round_upper_half(Scalar, Rounding::NearestEven, Plain(sum.to_bits())).0
        },
    );

    // A shift or a mask makes an `f32` of either half of a pair, so vectors need no shuffle.
    let word = |pair: &[u16; 2]| {
        // SAFETY: the pair is four readable bytes.
        unsafe { pair.as_ptr().cast::<u32>().read_unaligned() }
    };
    let (pairs, last) = out.as_chunks_mut::<2>();
    let ((a, a_last), (b, b_last), (c, c_last)) = (a.as_chunks(), b.as_chunks(), c.as_chunks());
    for (out, (a, (b, c))) in pairs.iter_mut().zip(a.iter().zip(b.iter().zip(c))) {
        let (a, b, c) = (word(a), word(b), word(c));
        let low = rounded(a << 16, b << 16, c << 16) >> 16;
        let high = rounded(a & UPPER, b & UPPER, c & UPPER) & UPPER;
        // SAFETY: the pair is four writable bytes.
        unsafe { out.as_mut_ptr().cast::<u32>().write_unaligned(high | low) };
    }
    if let ([out], &[a], &[b], &[c]) = (last, a_last, b_last, c_last) {
        let upper = |element: u16| u32::from(element) << 16;
        *out = (rounded(upper(a), upper(b), upper(c)) >> 16) as u16;
    }
    doubts != 0
}

/// Stable Rust allows an attribute on a closure only where it is an argument.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}
