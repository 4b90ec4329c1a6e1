//! What surrounds the instructions in source for the GNU assembler: symbols, labels and constants.

use crate::program::Image;
use std::collections::BTreeSet;
use std::fmt::Write;

/// The name of an offset in the image.
pub(crate) fn label(offset: u64) -> String {
    format!(".L{offset:x}")
}

/// Defines the symbols of an object file from `instructions`, each with its offset in the image.
/// The offsets in `targets` get labels.
pub(crate) fn source(
    image: &Image,
    name: &str,
    targets: &BTreeSet<u64>,
    instructions: impl Iterator<Item = (u64, String)>,
) -> String {
    const ROW: u64 = 32;
    let symbol = |suffix: &str| format!("\"{}{suffix}\"", name.escape_default());
    let (entry, scratch) = (symbol(""), symbol("_scratch_bytes"));
    // A row of constants ends where a label is due.
    let mut next = image.pool_start as u64;
    let pool = std::iter::from_fn(|| {
        let (offset, size) = (next, image.bytes.len() as u64);
        next = targets.range(offset + 1..).next().map_or(size, |&target| target).min(offset + ROW);
        let words = image.bytes[offset as usize..next as usize].as_chunks().0.iter();
        let words: Vec<_> =
            words.map(|&word| format!("{:#018x}", u64::from_le_bytes(word))).collect();
        (offset < size).then(|| (offset, format!(".quad {}", words.join(", "))))
    });

    let mut text =
        format!("\t.text\n\t.globl {entry}\n\t.type {entry}, @function\n\t.p2align 6\n{entry}:\n");
    for (offset, line) in instructions.chain([(u64::MAX, ".p2align 6".to_owned())]).chain(pool) {
        if targets.contains(&offset) {
            let _ = writeln!(text, "{}:", label(offset));
        }
        let _ = writeln!(text, "\t{line}");
    }
    text + &format!(
        "\t.section .rodata\n\t.globl {scratch}\n\t.p2align 3\n{scratch}:\n\t.quad {}\n\t.section .note.GNU-stack, \"\", @progbits\n",
        image.scratch_bytes
    )
}
