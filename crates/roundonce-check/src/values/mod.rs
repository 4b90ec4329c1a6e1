//! Operands on which implementations go wrong.

mod edges;
mod ties;

use crate::random::Random;
pub use edges::{edges, key_values, wide_edges};
use roundonce_ir::{DType, Op, Rounding, evaluate};
pub use ties::{near_tie, traps};

/// All bits of a value of this type.
pub fn ones(ty: DType) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

/// The value of `ty` nearest to a number.
fn nearest(ty: DType, number: f64) -> u64 {
    evaluate(Op::Cast(ty, Rounding::NearestEven), DType::F64, &[number.to_bits()])
}

/// Uniform bits for a float. An integer gets a random length, so that small ones occur.
pub fn random_bits(ty: DType, random: &mut Random) -> u64 {
    let bits = random.bits() & ones(ty);
    if !ty.is_integer() || random.percent(30) {
        return bits;
    }
    let short = bits >> random.below(ty.bits() as usize);
    if random.percent(30) { !short & ones(ty) } else { short }
}

/// Mostly values that survive a chain of operations, with edges and random bits among them.
pub fn mixed_column(ty: DType, count: usize, random: &mut Random) -> Vec<u64> {
    let edges = edges(ty);
    let value = |_| match random.below(10) {
        // In memory, any byte but zero is true.
        _ if ty == DType::Bool => random.pick(&[0, 0, 0, 0, 1, 2, 0x80, 0xff]),
        0 | 1 => random.pick(edges),
        2 => nearest(ty, random.between(-9, 9).into()),
        3.. if ty.is_float() && random.percent(90) => {
            nearest(ty, random.bits() as i64 as f64 / (1u64 << 60) as f64)
        }
        _ => random_bits(ty, random),
    };
    (0..count).map(value).collect()
}
