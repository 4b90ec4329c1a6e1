//! NumPy's `.npy` format: a Python dictionary literal, then the elements.

use crate::array::count_elements;
use crate::source::Source;
use crate::{Array, Element, MAX_NPY_HEADER, Result};
use roundonce_core::DType;
use std::ops::Range;
use std::sync::Arc;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// What to do with an array of strings, records or another type without arithmetic.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OtherTypes {
    Refuse,
    CarryAsBytes,
}

/// The array that occupies `place` in `source`. Errors begin with `subject`.
pub(crate) fn read(
    source: &Arc<Source>,
    place: Range<u64>,
    subject: &str,
    other_types: OtherTypes,
) -> Result<Array> {
    let invalid = |reason: &str| source.invalid(format!("{subject}{reason}"));
    let available = place.end - place.start;
    let prefix = source.read_up_to(place.start, available.min(12))?;
    let (text_start, text_len) = match prefix.strip_prefix(MAGIC) {
        None => return Err(invalid("is not in the .npy format")),
        Some(&[1, 0, a, b, ..]) => (10, u64::from(u16::from_le_bytes([a, b]))),
        Some(&[2 | 3, 0, a, b, c, d]) => (12, u64::from(u32::from_le_bytes([a, b, c, d]))),
        Some(&[major, minor, _, _, _, _]) => {
            return Err(invalid(&format!("has the unknown .npy version {major}.{minor}")));
        }
        Some(_) => return Err(invalid("is truncated in its header")),
    };
    if text_len > MAX_NPY_HEADER {
        return Err(invalid(&format!(
            "has a header of {text_len} bytes; the limit is {MAX_NPY_HEADER}"
        )));
    }
    let data_start = text_start + text_len;
    if data_start > available {
        return Err(invalid("is truncated in its header"));
    }
    let text = source.read_up_to(place.start + text_start, text_len)?;
    let text = String::from_utf8_lossy(&text);
    let Header { descr, fortran, shape } =
        Literal(&text).header().ok_or_else(|| invalid("has a malformed .npy header"))?;
    let elements = count_elements(&shape).map_err(|reason| invalid(&reason))?;
    let (offset, following) = (place.start + data_start, available - data_start);
    let (element, bytes, fortran, big_endian) = match parse_descr(descr) {
        Ok((dtype, big_endian)) => {
            (Element::Typed(dtype), elements * dtype.size() as u64, fortran, big_endian)
        }
        Err(reason) if other_types == OtherTypes::Refuse => return Err(invalid(&reason)),
        // Bytes are not reordered, so the order is part of what they mean.
        Err(_) => {
            let order = if fortran { " in Fortran order" } else { "" };
            (Element::Opaque(format!("{descr}{order}").into()), following, false, false)
        }
    };
    if bytes > following {
        return Err(invalid(&format!(
            "is truncated: {element} {shape:?} needs {bytes} bytes, and {following} follow the header"
        )));
    }
    Ok(Array {
        element,
        shape: shape.into(),
        fortran,
        big_endian,
        source: source.clone(),
        offset,
        bytes,
        key: None,
    })
}

/// The bytes before the elements of a little-endian array in C order.
pub(crate) fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let mut axes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    if shape.len() == 1 {
        axes.push(',');
    }
    let code = dtype.elsewhere().npy;
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({axes}), }}");
    // With at most 64 axes the length fits version 1. The elements start on a multiple of 64.
    let len = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let padded = format!("{text:0$}\n", len - 1);
    [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), padded.as_bytes()].concat()
}

/// The type, and whether it is big-endian.
fn parse_descr(descr: &str) -> std::result::Result<(DType, bool), String> {
    let unsupported =
        |what| format!("holds {what}; only bool, integer, float and complex arrays are read");
    if descr.starts_with('[') {
        return Err(unsupported("records (a structured type)".into()));
    }
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    if let Some(&dtype) =
        DType::ALL.iter().find(|dtype| !code.is_empty() && dtype.elsewhere().npy == code)
    {
        return Ok((dtype, descr.starts_with('>')));
    }
    let what = match code.chars().next() {
        Some('O') => "pickled Python objects",
        Some('S' | 'U' | 'a' | 'T') => "strings",
        Some('c') => "complex numbers of another width",
        Some('M') => "dates",
        Some('m') => "time spans",
        Some('V') => "untyped bytes",
        Some('f') => "floats of another width",
        _ => "an unknown type",
    };
    Err(unsupported(format!("{what} ({descr:.40?})")))
}

struct Header<'a> {
    /// A type's code, or the text of a list of fields.
    descr: &'a str,
    fortran: bool,
    shape: Vec<usize>,
}

/// The unread rest of a Python literal.
struct Literal<'a>(&'a str);

impl<'a> Literal<'a> {
    fn header(mut self) -> Option<Header<'a>> {
        let (mut descr, mut fortran, mut shape) = (None, None, None);
        self.take("{")?;
        while self.take("}").is_none() {
            let key = self.string()?;
            self.take(":")?;
            match key {
                "descr" => descr = Some(self.string().or_else(|| self.list())?),
                "fortran_order" => fortran = Some(self.boolean()?),
                "shape" => shape = Some(self.tuple()?),
                _ => return None,
            }
            self.separator('}')?;
        }
        Some(Header { descr: descr?, fortran: fortran?, shape: shape? })
    }

    fn take(&mut self, token: &str) -> Option<()> {
        self.0 = self.0.trim_start();
        self.0 = self.0.strip_prefix(token)?;
        Some(())
    }

    fn separator(&mut self, close: char) -> Option<()> {
        self.take(",").or(self.0.starts_with(close).then_some(()))
    }

    fn string(&mut self) -> Option<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.take(quote).is_some())?;
        let (text, rest) = self.0.split_once(quote)?;
        self.0 = rest;
        Some(text)
    }

    /// The text of a list, whatever is in it.
    fn list(&mut self) -> Option<&'a str> {
        let (whole, mut depth) = (self.0.trim_start(), 1);
        self.take("[")?;
        while depth > 0 {
            self.0 = &self.0[self.0.find(['[', ']', '\'', '"'])?..];
            if self.take("[").is_some() {
                depth += 1;
            } else if self.take("]").is_some() {
                depth -= 1;
            } else {
                self.string()?;
            }
        }
        Some(&whole[..whole.len() - self.0.len()])
    }

    fn boolean(&mut self) -> Option<bool> {
        self.take("True").map(|()| true).or_else(|| self.take("False").map(|()| false))
    }

    fn tuple(&mut self) -> Option<Vec<usize>> {
        let mut numbers = Vec::new();
        self.take("(")?;
        while self.take(")").is_none() {
            let (digits, rest) = self.0.split_at(self.0.find(|c: char| !c.is_ascii_digit())?);
            numbers.push(digits.parse().ok()?);
            // Python 2 wrote long integers with a suffix.
            self.0 = rest.strip_prefix('L').unwrap_or(rest);
            self.separator(')')?;
        }
        Some(numbers)
    }
}
