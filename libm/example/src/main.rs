//! glam and num-traits, unchanged, with roundonce in place of the `libm` crate.

use glam::Vec2;
use num_traits::Float;
use roundonce_core::F16;
use std::hint::black_box;

fn main() {
    // The `libm` crate gives a neighbour of each of these two. The bits here are mpmath's.
    assert_eq!(Vec2::splat(black_box(1.25)).exp().x.to_bits(), 0x405f_61c7);
    assert_eq!(Float::exp(black_box(1.0_f64)).to_bits(), 0x4005_bf0a_8b14_5769);
    assert_eq!(Float::abs_sub(3.0_f32, 1.0), 2.0);
    assert_eq!(Float::exp(F16::ONE), F16::E);
    println!("glam and num-traits round correctly");
}
