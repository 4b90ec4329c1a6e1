//! A digest of results, which must be the same on every target.

mod exercise;

use roundonce_core::{Bf16, F16};

#[unsafe(no_mangle)]
pub extern "C" fn digest() -> u64 {
    let mut run = exercise::Run::new();
    (0..100_000).for_each(|_| run.step());
    for bits in 0..=u16::MAX {
        let text = format!("{} {:e}", F16::from_bits(bits), Bf16::from_bits(bits));
        text.bytes().for_each(|byte| run.note(byte.into()));
    }
    run.digest
}

#[cfg(not(target_family = "wasm"))]
fn main() {
    println!("{:016x}", digest());
}
