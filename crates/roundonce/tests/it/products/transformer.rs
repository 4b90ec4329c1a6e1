//! A model that was exported from PyTorch's reproducible mode has its bits on any processor.
//!
//! `python/tests/test_torch_exact.py` writes the two files, and finds the logits in exact arithmetic.

use crate::support::{bits, eval_with, usable_backends};
use roundonce::Options;

#[test]
fn the_logits_are_those_of_exact_arithmetic() {
    let (words, _) = include_bytes!("transformer.f32").as_chunks();
    let numbers = Vec::from_iter(words.iter().copied().map(f32::from_le_bytes));
    let (logits, constants) = numbers.split_at(5 * 11);
    let right = Vec::from_iter(logits.iter().map(|it| u64::from(it.to_bits())));
    for backend in usable_backends() {
        let options = Options::new().backend(backend);
        let found =
            eval_with(include_str!("transformer.txt"), &[("w", constants.into())], &options);
        assert_eq!(bits(&found), right, "on {backend}");
    }
}
