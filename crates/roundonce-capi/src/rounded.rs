//! The rounding mode and the flags, as C passes them.

use roundonce_core::{Bf16, F16, Flags, Rounding};
use std::ffi::{c_int, c_uint};

/// The modes, by their numbers in C.
pub const MODES: [Rounding; 5] = [
    Rounding::NearestEven,
    Rounding::TowardZero,
    Rounding::Up,
    Rounding::Down,
    Rounding::NearestAway,
];

/// A result type, and its value for an unknown mode: the canonical NaN, or what that converts to.
pub trait Undefined {
    const UNDEFINED: Self;
}

macro_rules! undefined {
    ($($type:ty = $value:expr;)*) => {$(
        impl Undefined for $type {
            const UNDEFINED: Self = $value;
        }
    )*};
}
undefined! {
    f64 = f64::from_bits(roundonce_core::Format::F64.nan());
    f32 = f32::from_bits(roundonce_core::Format::F32.nan() as u32);
    F16 = F16::NAN;
    Bf16 = Bf16::NAN;
    i64 = 0;
    u64 = 0;
}

/// Runs `operation` in the mode with the number `rounding`, and stores its flags.
///
/// # Safety
///
/// `flags` is null or valid to write.
#[inline(always)]
pub unsafe fn call<T: Undefined>(
    operation: impl FnOnce(Rounding) -> (T, Flags),
    rounding: c_int,
    flags: *mut c_uint,
) -> T {
    let mode = usize::try_from(rounding).ok().and_then(|number| MODES.get(number).copied());
    let (result, raised) = mode.map_or((T::UNDEFINED, Flags::INVALID), operation);
    if !flags.is_null() {
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { flags.write(raised.bits().into()) };
    }
    result
}
