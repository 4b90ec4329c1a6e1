//! Exact additions to a buffer of floats, whose order cannot show.
//!
//! The kernel does not touch the floats. It adds each term's significand to a *digit*: a 64-bit integer, of which
//! each element has one for every few binades. When the launch ends, the digits and the old element are added up
//! and rounded once. Each thread of a CPU has digits of its own, so that it needs no locks.
//!
//! After two words of bookkeeping, the digits lie in *planes*, each with one digit of every element. Real data
//! stays within a few planes, and the memory of the others is never touched.

mod kernel;
mod launch;

pub(super) use kernel::add;
pub(super) use launch::{Pool, Sums};

use crate::DType;
use roundonce_core::Format;

/// The word that has a bit for each plane in use, or for f64 for each pair of planes where a term starts.
const USED: usize = 0;
/// The word that counts the additions made in loops.
const ADDITIONS: usize = 1;
const HEADER: usize = 2;

/// A term adds under 2^32 to a digit, so up to here none overflows.
const MOST_ADDITIONS: u64 = i32::MAX as u64;
/// So that every digit has an index below 2^31.
pub(super) const MOST_ELEMENTS: usize = 30_000_000;

/// The bits that the last plane collects. A NaN counts as both.
const PLUS_INFINITY: u64 = 1;
const MINUS_INFINITY: u64 = 2;
/// The bit of [`USED`] for that plane.
const ANY_SPECIAL: u64 = 1 << 63;

/// How the terms of one type are cut into digits.
#[derive(Clone, Copy)]
struct Cut {
    /// The 16-bit types are added as f32.
    term: DType,
    /// The binades from one plane to the next.
    stride: u32,
    /// The neighbouring planes that one term reaches.
    reach: u32,
    /// Log₂ of the planes that share a bit of [`USED`].
    sharing: u32,
    /// The planes of finite terms, after which comes that of the others.
    planes: u32,
}

impl Cut {
    fn of(ty: DType) -> Self {
        match ty {
            DType::F64 => Self { term: ty, stride: 32, reach: 3, sharing: 1, planes: 66 },
            _ => Self { term: DType::F32, stride: 8, reach: 1, sharing: 0, planes: 32 },
        }
    }

    fn format(self) -> Format {
        self.term.format().expect("a float")
    }

    /// The exponent of the unit of the first plane, which is the least subnormal.
    fn least_exponent(self) -> i64 {
        1 - self.format().bias() as i64 - i64::from(self.format().fraction_bits())
    }
}
