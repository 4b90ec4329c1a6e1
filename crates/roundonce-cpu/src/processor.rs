//! The kinds of processor that have an emitter, and whether this is one of them.

use crate::Error;

/// An instruction set, with the optional extensions that the code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Processor {
    /// x86-64-v3: AVX2, FMA and F16C.
    Avx2,
    /// x86-64-v4: AVX-512 F, CD, VL, DQ and BW.
    Avx512,
    /// AArch64.
    Neon {
        /// It has arithmetic on f16.
        fp16: bool,
        /// It has conversions to bf16.
        bf16: bool,
    },
}

impl Processor {
    /// What every AArch64 processor runs.
    pub const NEON_BASELINE: Self = Self::Neon { fp16: false, bf16: false };

    /// AArch64 with the extensions that this processor has.
    pub fn host_neon() -> Self {
        Self::Neon { fp16: has("FP16") == Some(true), bf16: has("BF16") == Some(true) }
    }

    /// Whether this processor can run the code.
    pub fn usable(self) -> Result<(), Error> {
        let (architecture, features): (_, &[_]) = match self {
            Self::Avx2 => ("x86-64", &["AVX2", "FMA", "F16C"]),
            Self::Avx512 => {
                ("x86-64", &["AVX512F", "AVX512CD", "AVX512VL", "AVX512DQ", "AVX512BW"])
            }
            Self::Neon { fp16: false, bf16: false } => ("AArch64", &["NEON"]),
            Self::Neon { fp16: true, bf16: false } => ("AArch64", &["FP16"]),
            Self::Neon { fp16: false, bf16: true } => ("AArch64", &["BF16"]),
            Self::Neon { fp16: true, bf16: true } => ("AArch64", &["FP16", "BF16"]),
        };
        features.iter().try_for_each(|&feature| match has(feature) {
            Some(true) => Ok(()),
            Some(false) => Err(Error::MissingFeature(feature)),
            None => Err(Error::WrongArchitecture(architecture)),
        })
    }
}

/// `None` for a feature of another architecture.
fn has(feature: &str) -> Option<bool> {
    #[cfg(target_arch = "x86_64")]
    let features = [
        ("AVX2", is_x86_feature_detected!("avx2")),
        ("FMA", is_x86_feature_detected!("fma")),
        ("F16C", is_x86_feature_detected!("f16c")),
        ("AVX512F", is_x86_feature_detected!("avx512f")),
        ("AVX512CD", is_x86_feature_detected!("avx512cd")),
        ("AVX512VL", is_x86_feature_detected!("avx512vl")),
        ("AVX512DQ", is_x86_feature_detected!("avx512dq")),
        ("AVX512BW", is_x86_feature_detected!("avx512bw")),
    ];
    #[cfg(target_arch = "aarch64")]
    let features = [
        ("NEON", std::arch::is_aarch64_feature_detected!("neon")),
        ("FP16", std::arch::is_aarch64_feature_detected!("fp16")),
        ("BF16", std::arch::is_aarch64_feature_detected!("bf16")),
    ];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let features: [(&str, bool); 0] = [];
    features.into_iter().find(|&(name, _)| name == feature).map(|(_, present)| present)
}
