//! Patterns over tensors' names.
//!
//! The glob crates have no ranges of numbers, and layers are chosen by those.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Bounds the recursion.
const MAX_BRACES: usize = 64;

/// `*`, `?`, `[a-c]`, `[!a-c]`, `{this,that}` and `{20..29}`, matched against a whole name.
#[derive(Clone)]
pub struct Glob {
    text: String,
    pieces: Vec<Piece>,
}

#[derive(Clone)]
enum Piece {
    Char(char),
    Star,
    Class {
        is_negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
    /// A whole run of digits, so that `*{2..3}.*` leaves 12 alone.
    Number(RangeInclusive<u64>),
    Choice(Vec<Vec<Piece>>),
}

impl Glob {
    pub fn matches(&self, name: &str) -> bool {
        ends(&self.pieces, name, vec![0]).contains(&name.len())
    }

    /// For each alternative in braces, the glob that has it alone in their place.
    pub fn narrowed(&self) -> Vec<Self> {
        let text = &self.text;
        let narrow = |(open, _)| {
            let (alternatives, after) = alternatives(&text[open + 1..])?;
            let glob = |it: &str| [&text[..open], it, after].concat().parse().ok();
            (alternatives.len() > 1)
                .then(|| Vec::from_iter(alternatives.into_iter().filter_map(glob)))
        };
        text.match_indices('{').filter_map(narrow).flatten().collect()
    }

    /// For each class like `[12]`, its digits, and the glob that has them as one number instead.
    pub fn as_numbers(&self) -> impl Iterator<Item = (&str, Self)> {
        self.text.match_indices('[').filter_map(|(open, _)| {
            let (digits, after) = self.text[open + 1..].split_once(']')?;
            let number = number(digits).filter(|_| digits.len() > 1 && !digits.starts_with('0'))?;
            let text = format!("{}{{{number}..{number}}}{after}", &self.text[..open]);
            Some((digits, text.parse().ok()?))
        })
    }
}

/// Where in `name` a match of `pieces` can end, if it begins at one of `starts`. Both ascend.
fn ends(pieces: &[Piece], name: &str, mut starts: Vec<usize>) -> Vec<usize> {
    for piece in pieces {
        let Some(&first) = starts.first() else { break };
        let step = |takes: &dyn Fn(char) -> bool, at: &mut usize| {
            let next = name[*at..].chars().next().filter(|&it| takes(it));
            next.inspect(|it| *at += it.len_utf8()).is_some()
        };
        match piece {
            Piece::Char(wanted) => starts.retain_mut(|at| step(&|it| it == *wanted, at)),
            Piece::Class { is_negated, ranges } => starts.retain_mut(|at| {
                step(&|it| ranges.iter().any(|range| range.contains(&it)) != *is_negated, at)
            }),
            Piece::Star => {
                starts = (first..=name.len()).filter(|&at| name.is_char_boundary(at)).collect()
            }
            Piece::Number(range) => starts.retain_mut(|at| {
                let (before, rest) = name.split_at(*at);
                let digits = rest.split(|it: char| !it.is_ascii_digit()).next().unwrap_or("");
                *at += digits.len();
                !before.ends_with(|it: char| it.is_ascii_digit())
                    && number(digits).is_some_and(|it| range.contains(&it))
            }),
            Piece::Choice(choices) => {
                starts = choices.iter().flat_map(|it| ends(it, name, starts.clone())).collect();
                starts.sort_unstable();
                starts.dedup();
            }
        }
    }
    starts
}

impl FromStr for Glob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.matches('{').count() > MAX_BRACES {
            return Err(format!("a glob may have at most {MAX_BRACES} pairs of braces"));
        }
        Ok(Self { text: text.into(), pieces: pieces(text)? })
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn pieces(mut text: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let rest = &text[first.len_utf8()..];
        let piece;
        (piece, text) = match first {
            '*' => (Piece::Star, rest),
            '?' => (Piece::Class { is_negated: true, ranges: Vec::new() }, rest),
            '[' => class(rest)?,
            '{' => braces(rest)?,
            _ => (Piece::Char(first), rest),
        };
        pieces.push(piece);
    }
    Ok(pieces)
}

/// Reads what follows a `[`, and gives the text after the `]`.
fn class(text: &str) -> Result<(Piece, &str), String> {
    let (is_negated, text) = text.strip_prefix(['!', '^']).map_or((false, text), |it| (true, it));
    // A `]` that comes first is a member.
    let close = text.char_indices().skip(1).find(|it| it.1 == ']');
    let (close, _) = close.ok_or("a [ starts a range of characters, and no ] ends it")?;
    let members = &text[..close];
    if let Some(braces) = meant_as_numbers(members) {
        let advice = if is_negated { "give --skip" } else { "write" };
        return Err(format!(
            "[{members}] matches one character, not those numbers; for them, {advice} {braces}"
        ));
    }
    let (chars, mut ranges) = (Vec::from_iter(members.chars()), Vec::new());
    let mut rest = &chars[..];
    while let [low, after @ ..] = rest {
        let high;
        (high, rest) =
            if let ['-', high, after @ ..] = after { (high, after) } else { (low, after) };
        if high < low {
            return Err(format!("the range {low}-{high} runs backwards"));
        }
        ranges.push(*low..=*high);
    }
    Ok((Piece::Class { is_negated, ranges }, &text[close + 1..]))
}

/// The braces that say what a class like `[20-29]` or `[9,10]` seems to.
fn meant_as_numbers(members: &str) -> Option<String> {
    let list = members.replace("..", "-").replace(':', "-");
    let items = list.split([',', '|', ' ']).filter(|it| !it.is_empty());
    let items = Vec::from_iter(items.map(|it| it.split_once('-').unwrap_or((it, it))));
    let bounds = || items.iter().flat_map(|&(low, high)| [low, high]);
    let misleads = list != members || bounds().any(|it| it.len() > 1 && it != members);
    if !misleads || items.is_empty() || bounds().any(|it| number(it).is_none()) {
        return None;
    }
    let item = |&(low, high): &(&str, &str)| match low == high {
        true => low.to_owned(),
        false => format!("{{{low}..{high}}}"),
    };
    let listed = Vec::from_iter(items.iter().map(item)).join(",");
    Some(if items.len() == 1 { listed } else { format!("{{{listed}}}") })
}

/// Reads what follows a `{`, and gives the text after the `}`.
fn braces(text: &str) -> Result<(Piece, &str), String> {
    let Some((alternatives, after)) = alternatives(text) else {
        return Ok((Piece::Char('{'), text));
    };
    let choice = |text: &str| match range(text, "..") {
        Some(range) => Ok(vec![Piece::Number(range)]),
        None if range(text, "-").is_some() => {
            Err(format!("a range of numbers is written {{{}}}", text.replace('-', "..")))
        }
        None => pieces(text),
    };
    let choices = alternatives.into_iter().map(choice).collect::<Result<Vec<_>, _>>()?;
    Ok(match &choices[..] {
        // As in a shell, braces with no choice in them are ordinary characters.
        [only] if !matches!(only[..], [Piece::Number(_)]) => (Piece::Char('{'), text),
        _ => (Piece::Choice(choices), after),
    })
}

/// Splits what follows a `{` at its own commas, and gives the text after its `}`.
fn alternatives(text: &str) -> Option<(Vec<&str>, &str)> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, char) in text.char_indices() {
        match char {
            '{' | '[' => depth += 1,
            ',' | '}' if depth == 0 => {
                found.push(&text[start..at]);
                start = at + 1;
                if char == '}' {
                    return Some((found, &text[start..]));
                }
            }
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn range(text: &str, separator: &str) -> Option<RangeInclusive<u64>> {
    let (first, last) = text.split_once(separator)?;
    let (first, last) = (number(first)?, number(last)?);
    Some(first.min(last)..=first.max(last))
}

fn number(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}
