//! The memory limit of a kernel: the same streams with no arithmetic, and non-temporal stores.

use std::arch::x86_64::{
    __m256i, _mm_sfence, _mm256_loadu_si256, _mm256_setzero_si256, _mm256_stream_si256,
    _mm256_xor_si256,
};
use std::sync::Mutex;

const VECTOR: usize = size_of::<__m256i>();
const LINE: usize = 2 * VECTOR;

/// Small parts keep a late thread from lowering the limit.
const PART: usize = 1 << 21;

/// Writes the XOR of `inputs` to `output`, whose first byte starts a cache line.
pub(crate) fn stream(inputs: &[&[u8]], output: &mut [u8], threads: usize) -> bool {
    if !is_x86_feature_detected!("avx2") {
        return false;
    }
    let parts = Mutex::new(output.chunks_mut(PART).enumerate());
    let next = || parts.lock().unwrap().next();
    let take_parts = || {
        while let Some((index, part)) = next() {
            let start = index * PART;
            // SAFETY: the processor has AVX2.
            unsafe {
                // A constant count keeps the pointers in registers.
                match *inputs {
                    [a] => xor([a], start, part),
                    [a, b] => xor([a, b], start, part),
                    [a, b, c] => xor([a, b, c], start, part),
                    [a, b, c, d] => xor([a, b, c, d], start, part),
                    _ => xor(inputs, start, part),
                }
            }
        }
    };
    rayon_core::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| take_parts()));
        take_parts();
    });
    true
}

#[target_feature(enable = "avx2")]
fn xor<'a>(inputs: impl AsRef<[&'a [u8]]>, start: usize, output: &mut [u8]) {
    let inputs = inputs.as_ref();
    assert!(output.as_ptr().addr().is_multiple_of(LINE));
    assert!(inputs.iter().all(|input| input.len() >= start + output.len()));
    let whole = output.len() / LINE * LINE;
    for line in (0..whole).step_by(LINE) {
        for at in [line, line + VECTOR] {
            // SAFETY: lengths and alignment are asserted above.
            unsafe {
                let sum = inputs.iter().fold(_mm256_setzero_si256(), |sum, input| {
                    _mm256_xor_si256(sum, _mm256_loadu_si256(input.as_ptr().add(start + at).cast()))
                });
                _mm256_stream_si256(output.as_mut_ptr().add(at).cast(), sum);
            }
        }
    }
    #[allow(unused_unsafe)]
    // SAFETY: every x86-64 has this fence.
    unsafe {
        _mm_sfence();
    }
    for (at, byte) in output.iter_mut().enumerate().skip(whole) {
        *byte = inputs.iter().fold(0, |sum, input| sum ^ input[start + at]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A loop that skipped bytes would overstate the limit.
    #[test]
    fn every_byte_of_every_stream_is_used() {
        let len = PART + LINE + 3;
        let data: Vec<u8> = (0..len + 5).map(|at| (at % 251) as u8).collect();
        for count in [1, 3, 5] {
            let inputs: Vec<_> = (0..count).map(|shift| &data[shift..][..len]).collect();
            let mut output = vec![0xff; len + LINE];
            let start = output.as_ptr().align_offset(LINE);
            let output = &mut output[start..][..len];
            let ran = stream(&inputs, output, 2);
            assert_eq!(ran, is_x86_feature_detected!("avx2"));
            let expected = (0..len).map(|at| inputs.iter().fold(0, |sum, input| sum ^ input[at]));
            assert_eq!(expected.eq(output.iter().copied()), ran);
        }
    }
}
