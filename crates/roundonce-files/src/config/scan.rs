//! Finds the values in a config's text.
//!
//! A JSON parser would refuse Python's `NaN` and `Infinity`, and would not say where a value lies.

use std::ops::Range;

/// Stands among a value's keys for an array that it is in.
pub(super) const IN_ARRAY: &[u8] = b"[]";
/// No config nests this deep.
const MAX_DEPTH: usize = 64;

/// A string, a number or a word such as `true`.
pub(super) struct Scalar<'a> {
    /// The keys that lead to it, from the top level down.
    pub(super) keys: &'a [&'a [u8]],
    /// Where the last key starts in the config.
    pub(super) key_start: usize,
    /// Its text, with any quotes.
    pub(super) text: &'a [u8],
    pub(super) place: Range<usize>,
}

impl Scalar<'_> {
    pub(super) fn string(&self) -> Option<String> {
        serde_json::from_slice(self.text).ok()
    }
}

/// Calls `visit` on each scalar in order. Of malformed text it visits what looks like one.
pub(super) fn scan(config: &[u8], mut visit: impl FnMut(Scalar<'_>)) {
    let (mut keys, mut key_start, mut start) = (Vec::<&[u8]>::new(), 0, 0);
    while start < config.len() && keys.len() <= MAX_DEPTH {
        let (text, rest) = config[start..].split_at(token_len(&config[start..]));
        match text {
            b"{" => keys.push(b""),
            b"[" => keys.push(IN_ARRAY),
            b"}" | b"]" => drop(keys.pop()),
            [byte] if is_punctuation(byte) => {}
            [b'"', key @ .., b'"'] if rest.trim_ascii_start().starts_with(b":") => {
                keys.pop();
                keys.push(key);
                key_start = start;
            }
            _ => visit(Scalar { keys: &keys, key_start, text, place: start..start + text.len() }),
        }
        start += text.len();
    }
}

/// Where the top level's member of this key lies, with the comma that parts it from the others.
pub(super) fn member(config: &[u8], key: &[u8]) -> Option<Range<usize>> {
    let (mut depth, mut start, mut separator, mut is_found) = (0, 0, 0, false);
    while start < config.len() {
        let (text, rest) = config[start..].split_at(token_len(&config[start..]));
        match (text, depth) {
            (b",", 1) if is_found => return Some(separator + 1..start + 1),
            (b"}", 1) if is_found => {
                let first = separator + usize::from(config[separator] == b'{');
                return Some(first..config[..start].trim_ascii_end().len());
            }
            (b",", 1) => separator = start,
            (b"{", 0) => (depth, separator) = (1, start),
            (b"{" | b"[", _) => depth += 1,
            (b"}" | b"]", _) => depth -= 1,
            ([b'"', name @ .., b'"'], 1) => {
                is_found |= name == key && rest.trim_ascii_start().starts_with(b":")
            }
            _ => {}
        }
        start += text.len();
    }
    None
}

fn is_punctuation(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"{}[],:".contains(byte)
}

fn token_len(text: &[u8]) -> usize {
    if text[0] != b'"' {
        return text.iter().position(is_punctuation).unwrap_or(text.len()).max(1);
    }
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}
