//! Stored elements as numbers. The conversions have no branches, so that loops over them vectorise.

use roundonce_core::{DType, Format};

/// 2 to a power in the range of normal numbers.
pub const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[inline(always)]
pub fn from_bf16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline(always)]
fn from_f16(bits: u16) -> f32 {
    let (sign, magnitude) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
    let subnormal = (magnitude as i32 as f32 * two_to(-24) as f32).to_bits();
    let rebias = if magnitude >= 0x7c00 { 255 - 31 } else { 127 - 15 };
    let normal = (magnitude << 13) + (rebias << 23);
    f32::from_bits(sign | if magnitude < 0x400 { subnormal } else { normal })
}

/// The values of f16 elements, at the start of `room`.
#[inline(always)]
pub fn widen_f16<'a>(words: &[u16], room: &'a mut [f32]) -> &'a [f32] {
    let values = &mut room[..words.len()];
    let mut rest = (words, &mut *values);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        #[target_feature(enable = "f16c")]
        fn with_f16c(words: &[[u16; 8]], values: &mut [[f32; 8]]) {
            for (values, &words) in values.iter_mut().zip(words) {
                *values = bytemuck::cast(std::arch::x86_64::_mm256_cvtph_ps(bytemuck::cast(words)));
            }
        }
        let (words, values) = (rest.0.as_chunks(), rest.1.as_chunks_mut());
        // SAFETY: the processor has F16C.
        unsafe { with_f16c(words.0, values.0) };
        rest = (words.1, values.1);
    }
    let (words, remaining) = &mut rest;
    remaining.iter_mut().zip(*words).for_each(|(value, &bits)| *value = from_f16(bits));
    values
}

/// Each element as the nearest `f64`, which is exact except for 64-bit integers.
#[inline(always)]
pub fn widen(dtype: DType, bytes: &[u8], values: &mut [f64]) {
    macro_rules! each {
        ($stored:ty, $convert:expr) => {
            for (value, bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
                *value = $convert(<$stored>::from_ne_bytes(*bytes)) as f64;
            }
        };
    }
    use std::convert::identity;
    match dtype {
        DType::Bf16 => each!(u16, from_bf16),
        DType::F16 => each!(u16, from_f16),
        DType::F32 => each!(f32, identity),
        DType::F64 => each!(f64, identity),
        DType::I8 => each!(i8, identity),
        DType::I16 => each!(i16, identity),
        DType::I32 => each!(i32, identity),
        DType::I64 => each!(i64, identity),
        DType::U16 => each!(u16, identity),
        DType::U32 => each!(u32, identity),
        DType::U64 => each!(u64, identity),
        _ => each!(u8, identity),
    }
}

/// One element.
#[derive(Clone, Copy)]
pub struct Element {
    pub dtype: DType,
    pub bits: u64,
}

impl Element {
    #[inline]
    pub fn at(dtype: DType, bytes: &[u8], index: usize) -> Self {
        let bits = match dtype.size() {
            1 => bytes[index].into(),
            2 => u16::from_ne_bytes(bytes.as_chunks().0[index]).into(),
            4 => u32::from_ne_bytes(bytes.as_chunks().0[index]).into(),
            _ => u64::from_ne_bytes(bytes.as_chunks().0[index]),
        };
        Self { dtype, bits }
    }

    #[inline]
    pub fn integer(self) -> Option<i128> {
        let unused = 64 - 8 * self.dtype.size();
        match self.dtype {
            dtype if dtype.is_float() => None,
            dtype if dtype.is_signed() => Some(((self.bits << unused) as i64 >> unused).into()),
            _ => Some(self.bits.into()),
        }
    }

    /// The nearest `f64` and the rest, whose sum is exact.
    #[inline]
    pub fn split(self) -> (f64, f64) {
        match (self.integer(), self.dtype) {
            (Some(whole), _) if whole.abs() < 1 << 53 => (whole as i64 as f64, 0.0),
            (Some(whole), _) => (whole as f64, (whole - whole as f64 as i128) as f64),
            (_, DType::Bf16) => (from_bf16(self.bits as u16).into(), 0.0),
            (_, DType::F16) => (from_f16(self.bits as u16).into(), 0.0),
            (_, DType::F32) => (f32::from_bits(self.bits as u32).into(), 0.0),
            _ => (f64::from_bits(self.bits), 0.0),
        }
    }
}

/// The values of one float format, on which ulps are counted.
#[derive(Clone, Copy)]
pub struct Grid {
    smallest_normal: f64,
    /// The sum with this has a subnormal's last place as its own.
    aligner: f64,
    dropped_bits: u32,
    infinity: i64,
}

impl Grid {
    pub fn new(format: Format) -> Self {
        let (least, dropped_bits) = (1 - format.bias() as i32, 52 - format.fraction_bits());
        Self {
            smallest_normal: two_to(least),
            aligner: two_to(least + dropped_bits as i32),
            dropped_bits,
            infinity: format.infinity() as i64,
        }
    }

    /// The steps between two numbers, each rounded to the nearest value of the format.
    #[inline(always)]
    pub fn steps(self, a: f64, b: f64) -> u64 {
        self.rank(a).abs_diff(self.rank(b))
    }

    #[inline(always)]
    fn rank(self, value: f64) -> i64 {
        let size = value.abs();
        let subnormal = (size + self.aligner).to_bits().wrapping_sub(self.aligner.to_bits());
        let rebiased = (size.to_bits() + (1 << 52)).wrapping_sub(self.smallest_normal.to_bits());
        let dropped = (1 << self.dropped_bits) - 1;
        let to_even = (dropped >> 1) + ((rebiased >> self.dropped_bits) & dropped & 1);
        let normal = rebiased.wrapping_add(to_even) >> self.dropped_bits;
        let rank = if size < self.smallest_normal { subnormal } else { normal } as i64;
        if value < 0.0 { -rank.min(self.infinity) } else { rank.min(self.infinity) }
    }
}
