//! Decimal text to and from a 16-bit format, built on `core`'s exact routines for `f64`.

use crate::lanes::{Plain, Scalar};
use crate::{Format, Rounding, soft};
use core::cmp::Ordering;
use core::fmt::{self, Write};
use core::num::ParseFloatError;

/// No midpoint has more significant digits: the longest, near 2^-126 in bf16, has 97.
const MIDPOINT_DIGITS: usize = 100;

/// These digits give a number to well within half an `f64` step.
const ESTIMATE_DIGITS: usize = 19;

/// Five significant digits tell any two numbers of 11 bits apart.
const DISTINCT_DIGITS: usize = 5;

fn convert(from: Format, to: Format, bits: u64) -> u64 {
    soft::convert(Scalar, from, to, Rounding::NearestEven, Plain(bits)).bits.0
}

/// The nearest value of `format` to the number in `text`.
pub(super) fn parse(format: Format, text: &str) -> Result<u64, ParseFloatError> {
    // `f64` checks the syntax and reads the words. It misreads exponents from 655,360 up, which
    // enough zeros make meaningful, so the digits are read again.
    let loose: f64 = text.parse()?;
    let sign = if loose.is_sign_negative() { format.sign_mask() } else { 0 };
    Ok(match Decimal::scan(text).and_then(|decimal| decimal.round(format)) {
        Some(magnitude) => sign | magnitude,
        None => convert(Format::F64, format, loose.to_bits()),
    })
}

/// The shortest decimal that reads back as `bits`, the nearest if there are several.
///
/// An `f64` keeps so short a decimal, and prints it unchanged.
pub(super) fn shortest(format: Format, bits: u64) -> Option<f64> {
    let exact = f64::from_bits(convert(format, Format::F64, bits));
    if exact == 0.0 || !exact.is_finite() {
        return Some(exact);
    }
    for length in 1..=DISTINCT_DIGITS {
        let nearest = Text::new(format_args!("{exact:.*e}", length - 1))?;
        let (digits, exponent) = Decimal::scan(nearest.as_str()?)?.leading(length);
        // A power of two has more room above than below, so the farther decimal may be the one.
        for digits in [digits, digits + 1] {
            let candidate = Text::new(format_args!("{digits}e{exponent}"))?;
            let candidate = candidate.as_str()?;
            if parse(format, candidate) == Ok(bits & format.magnitude_mask()) {
                return Some(candidate.parse::<f64>().ok()?.copysign(exact));
            }
        }
    }
    None
}

/// The positive number `0.digits · 10^exponent`.
#[derive(Clone, Copy)]
struct Decimal<'a> {
    /// From the first that is not zero, with the point wherever the text had it.
    digits: &'a str,
    exponent: i64,
}

impl<'a> Decimal<'a> {
    /// The magnitude of well-formed `text`; `None` for zero, infinity and NaN.
    fn scan(text: &'a str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let beyond_any_text = if exponent.starts_with('-') { i64::MIN } else { i64::MAX };
        let exponent = exponent.parse().unwrap_or(beyond_any_text);
        let first = mantissa.find(|c| matches!(c, '1'..='9'))?;
        let point = mantissa.find('.').unwrap_or(mantissa.len());
        let places = point as i64 - first as i64 + i64::from(point < first);
        // Every format has long since reached zero or infinity at these bounds.
        let exponent = exponent.saturating_add(places).clamp(-999, 999);
        Some(Self { digits: mantissa.get(first..)?, exponent })
    }

    fn digits(self) -> impl Iterator<Item = u8> {
        let significant = self.digits.trim_end_matches(['0', '.']);
        significant.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0')
    }

    /// The first `length` digits as an integer, and the power of ten that scales it.
    fn leading(self, length: usize) -> (u64, i64) {
        let digits = self.digits().chain(core::iter::repeat(0)).take(length);
        (digits.fold(0, |sum, digit| 10 * sum + u64::from(digit)), self.exponent - length as i64)
    }

    fn compare(self, other: Decimal<'_>) -> Ordering {
        self.exponent.cmp(&other.exponent).then_with(|| self.digits().cmp(other.digits()))
    }

    fn round(self, format: Format) -> Option<u64> {
        let (digits, exponent) = self.leading(ESTIMATE_DIGITS);
        let estimate: f64 =
            Text::new(format_args!("{digits}e{exponent}"))?.as_str()?.parse().ok()?;
        let round = |value: f64| convert(Format::F64, format, value.to_bits());
        let (below, above) = (round(estimate.next_down().max(0.0)), round(estimate.next_up()));
        if below == above {
            return Some(below);
        }
        // Next to a midpoint, rounding the estimate would round twice: all the digits decide.
        // The midpoint is the estimate or its neighbour, and ends in zero bits.
        let midpoint = f64::from_bits((estimate.to_bits() + 1) & !3);
        let expansion = Text::new(format_args!("{midpoint:.MIDPOINT_DIGITS$e}"))?;
        Some(match self.compare(Decimal::scan(expansion.as_str()?)?) {
            Ordering::Less => below,
            Ordering::Equal => round(midpoint),
            Ordering::Greater => above,
        })
    }
}

/// A formatted number on the stack.
struct Text {
    bytes: [u8; MIDPOINT_DIGITS + 8],
    length: usize,
}

impl Text {
    fn new(number: fmt::Arguments<'_>) -> Option<Self> {
        let mut text = Self { bytes: [0; MIDPOINT_DIGITS + 8], length: 0 };
        text.write_fmt(number).ok().map(|()| text)
    }

    fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.bytes.get(..self.length)?).ok()
    }
}

impl Write for Text {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        let end = self.length + part.len();
        self.bytes.get_mut(self.length..end).ok_or(fmt::Error)?.copy_from_slice(part.as_bytes());
        self.length = end;
        Ok(())
    }
}
