//! An accumulator's stored form. Version 1 is, with numbers little-endian:
//!
//! | bytes | content |
//! |--:|---|
//! | 4 | `ROAC` |
//! | 1 | the version |
//! | 1 | flags: 1 a NaN, 2 +∞, 4 -∞, 8 a finite term other than -0, 16 the sum is below zero |
//! | 8 | the count of terms |
//! | 2, 2 | the place of the first digit, and the count of digits |
//! | 4 each | the magnitude's digits, lowest first; the digit at place i counts 2^(32i - 2148) |

use super::limbs::{DIGITS, Digits};
use super::{Accumulator, MINUS_INFINITY, NAN, NOT_MINUS_ZERO, PLUS_INFINITY};
use crate::{Error, ErrorKind, Result};

const MAGIC: &[u8] = b"ROAC";
const VERSION: u8 = 1;
const SEEN: u8 = NAN | PLUS_INFINITY | MINUS_INFINITY | NOT_MINUS_ZERO;
const NEGATIVE: u8 = 16;
const HEADER: usize = 18;

impl Accumulator {
    /// Under 600 bytes that any machine and any later version can [read](Self::from_bytes). They
    /// depend on the terms, but not on their order.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (flags, Digits { first, digits, .. }) = self.content();
        let mut bytes = MAGIC.to_vec();
        bytes.extend([VERSION, flags]);
        bytes.extend(self.count.to_le_bytes());
        bytes.extend([first, digits.len()].into_iter().flat_map(|n| (n as u16).to_le_bytes()));
        bytes.extend(digits.iter().flat_map(|digit| digit.to_le_bytes()));
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let refuse = |message: &str| Error::new(ErrorKind::Value, message);
        match bytes.strip_prefix(MAGIC) {
            None => return Err(refuse("these bytes are not an accumulator")),
            Some(&[version, ..]) if version != VERSION => {
                let message = format!("the accumulator has version {version}, not {VERSION}");
                return Err(refuse(&message).with_help("a later roundonce may have written it"));
            }
            Some(_) => {}
        }
        let damaged = || refuse("the accumulator's bytes are cut short or damaged");
        let (header, digits) = bytes.split_first_chunk::<HEADER>().ok_or_else(damaged)?;
        let [_, _, _, _, _, flags, count @ .., low, high, _, _] = *header;
        let digits = digits.as_chunks().0.iter().take(DIGITS).map(|&it| u32::from_le_bytes(it));
        let number = Digits {
            negative: flags & NEGATIVE != 0,
            first: u16::from_le_bytes([low, high]).into(),
            digits: digits.collect(),
        };
        let seen = flags & SEEN;
        let mut accumulator = Self { seen, count: u64::from_le_bytes(count), ..Self::new() };
        // Each content has one form, so writing it again checks every field.
        let whole = accumulator.finite.set(&number) && accumulator.to_bytes() == bytes;
        whole.then_some(accumulator).ok_or_else(damaged)
    }

    /// Appends a short form, for arrays of sums that share a count: a byte each for the flags, the
    /// place and the count of digits, and then the digits.
    pub(crate) fn write_record(&self, records: &mut Vec<u8>) {
        let (flags, Digits { first, digits, .. }) = self.content();
        records.extend([flags, first as u8, digits.len() as u8]);
        records.extend(digits.iter().flat_map(|digit| digit.to_le_bytes()));
    }

    /// Takes the first of the records, and adds it. `None` if it is damaged.
    pub(crate) fn add_record(&mut self, records: &mut &[u8]) -> Option<()> {
        let &[flags, first, count] = records.split_off(..3)? else { return None };
        let (first, count) = (usize::from(first), usize::from(count));
        let digits = records.split_off(..4 * count).filter(|_| first + count <= DIGITS)?;
        let digits = digits.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it));
        let fits = self.finite.add_digits(flags & NEGATIVE != 0, first, digits);
        self.seen |= flags & SEEN;
        self.saturate_unless(fits);
        Some(())
    }

    /// The flags and the number.
    fn content(&self) -> (u8, Digits) {
        // Beside an infinity or a NaN, the finite terms no longer matter.
        let (seen, number) = match self.seen & !NOT_MINUS_ZERO {
            0 => (self.seen, self.finite.digits()),
            special => (special, Digits::default()),
        };
        (seen | if number.negative { NEGATIVE } else { 0 }, number)
    }
}
