//! Reads the files that the oracle wrote.

use super::Subject;
use std::sync::LazyLock;

/// The [digests](super::digest) of the oracle's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digests {
    /// For the subject's sample, as block 0.
    pub sample: u64,
    /// For all its blocks, where the long check has been through them.
    pub all: Option<u64>,
}

/// Arguments whose result is at or near a tie, as bit patterns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// The function and its format.
    pub subject: Subject,
    /// The arguments.
    pub args: Vec<u64>,
    /// The oracle's result.
    pub result: u64,
}

/// Each line's subject and hexadecimal numbers.
fn rows(file: &str) -> Vec<(Subject, Vec<u64>)> {
    let mut lines =
        file.lines().filter_map(|line| line.split('#').next().filter(|text| !text.is_empty()));
    assert_eq!(lines.next(), Some("version 1"));
    let row = |line: &str| {
        let mut words = line.split_whitespace();
        let subject = words.next().and_then(Subject::from_name).expect(line);
        (subject, words.map(|word| u64::from_str_radix(word, 16).expect(line)).collect())
    };
    lines.map(row).collect()
}

static DIGESTS: LazyLock<Vec<(Subject, Vec<u64>)>> =
    LazyLock::new(|| rows(include_str!("../../cases/math/digests.txt")));

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let case = |(subject, mut args): (Subject, Vec<u64>)| Case {
        subject,
        result: args.pop().expect("a result"),
        args,
    };
    rows(include_str!("../../cases/math/hard.txt")).into_iter().map(case).collect()
});

impl Subject {
    /// Its recorded digests, unless the function is newer than the record.
    pub fn recorded(self) -> Option<Digests> {
        let (_, numbers) = DIGESTS.iter().find(|row| row.0 == self)?;
        Some(Digests { sample: numbers[0], all: numbers.get(1).copied() })
    }

    /// Its recorded cases.
    pub fn hard_cases(self) -> impl Iterator<Item = &'static Case> {
        CASES.iter().filter(move |case| case.subject == self)
    }
}
