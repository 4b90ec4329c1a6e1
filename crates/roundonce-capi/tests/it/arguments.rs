//! Flags, bad arguments and overlapping arrays.

use roundonce_capi::*;
use std::ffi::c_int;
use std::ptr::{null, null_mut};

#[test]
fn flags_are_replaced_by_each_call() {
    let cases = [
        (0.0, 0.0, 16),
        (1.0, 0.0, 8),
        (f32::MAX, 0.5, 4 | 1),
        (f32::MIN_POSITIVE, 3.0, 2 | 1),
        (1.0, 3.0, 1),
        (1.0, 2.0, 0),
    ];
    for (a, b, expected) in cases {
        let mut flags = !0;
        // SAFETY: `flags` is writable.
        unsafe { roundonce_div_f32(a, b, 0, &mut flags) };
        assert_eq!(flags, expected, "{a} / {b}");
    }
}

#[test]
fn an_unknown_mode_is_an_invalid_operation() {
    for mode in [5, -1, 0x400, c_int::MIN, c_int::MAX] {
        let mut flags = [0; 5];
        // SAFETY: each pointer is writable or null.
        let results = unsafe {
            [
                roundonce_add_f64(1.0, 1.0, mode, &mut flags[0]).to_bits(),
                roundonce_sqrt_f32(1.0, mode, &mut flags[1]).to_bits().into(),
                roundonce_f32_to_f16(1.0, mode, &mut flags[2]).into(),
                roundonce_i64_to_bf16(1, mode, &mut flags[3]).into(),
                roundonce_f64_to_u64(1.0, mode, &mut flags[4]),
                roundonce_f64_to_bf16(1.0, mode, null_mut()).into(),
            ]
        };
        assert_eq!(results, [0x7ff8 << 48, 0x7fc0_0000, 0x7e00, 0x7fc0, 0, 0x7fc0]);
        assert_eq!(flags, [16; 5]);
    }
}

#[test]
fn the_output_may_be_any_input() {
    const LEN: usize = 2501;
    // Whole numbers below 256 are exact, and so is each result.
    let bf16 = |number: usize| ((number as f32).to_bits() >> 16) as u16;
    let expected: Vec<_> = (0..LEN).map(|i| bf16(i % 13 * (i % 11) + i % 7)).collect();
    for replaced in 0..3 {
        let mut arrays = [13, 11, 7].map(|n| (0..LEN).map(|i| bf16(i % n)).collect::<Vec<_>>());
        let pointers @ [a, b, c] = arrays.each_mut().map(|array| array.as_mut_ptr());
        // SAFETY: each array has `LEN` values.
        assert_eq!(unsafe { roundonce_bf16_fma_array(a, b, c, pointers[replaced], LEN) }, OK);
        assert_eq!(arrays[replaced], expected);
    }
}

#[test]
fn bad_arrays_are_refused_untouched() {
    let mut memory = [0xbf80_bf80_u32; 8];
    let (at, fabs) = (memory.as_mut_ptr(), roundonce_bf16x2_fabs_array);
    // SAFETY: a call that is not refused stays within `memory`.
    unsafe {
        assert_eq!(fabs(null(), null_mut(), 0), OK);
        assert_eq!(fabs(null(), at, 1), BAD_POINTER);
        assert_eq!(fabs(at, null_mut(), 1), BAD_POINTER);
        assert_eq!(fabs(at, at.byte_add(6), 1), BAD_POINTER);
        assert_eq!(fabs(at, at, usize::MAX), BAD_POINTER);
        assert_eq!(fabs(at, at.add(3), 4), OVERLAP);
        assert_eq!(fabs(at.add(3), at, 4), OVERLAP);
        assert_eq!(at.cast::<[u32; 8]>().read(), [0xbf80_bf80; 8]);
        assert_eq!(fabs(at, at.add(4), 4), OK);
    }
    assert_eq!(memory.as_chunks().0, [[0xbf80_bf80; 4], [0x3f80_3f80; 4]]);
}
