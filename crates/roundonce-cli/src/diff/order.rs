//! The order in which people count layers.

use std::cmp::Ordering;

/// Compares runs of digits as numbers, of any length, and the rest byte by byte.
pub fn natural(left: &str, right: &str) -> Ordering {
    pieces(left).cmp(pieces(right)).then_with(|| left.cmp(right))
}

/// Each piece as what decides its order. Without leading zeros, the longer number is the larger.
fn pieces(name: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
        let digits = &piece[piece.iter().take_while(|&&byte| byte == b'0').count()..];
        if piece[0].is_ascii_digit() { (b'0', digits.len(), digits) } else { (piece[0], 0, piece) }
    })
}
