//! The file of finished chunks, from which a run resumes.

use crate::hardest::Hard;
use crate::library::Path;
use roundonce_check::math::Subject;
use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};

const HEADER: &str = "roundonce-oracle journal 1\n";

/// What the oracle gave for some inputs, and how often the library differed.
#[derive(Clone, Default)]
pub struct Tally {
    pub inputs: u64,
    pub wrong: u64,
    pub digest: u64,
    pub hardest: Vec<Hard>,
}

impl Tally {
    pub fn absorb(&mut self, other: &Self) {
        self.inputs += other.inputs;
        self.wrong += other.wrong;
        self.digest = self.digest.wrapping_add(other.digest);
        self.hardest.extend(&other.hardest);
    }
}

/// A subject, a path, and the number of a chunk of inputs.
pub type Key = (Subject, Path, u32);

pub struct Journal {
    file: File,
    /// Identifies this executable, and so the library in it.
    build: String,
    /// The latest tally of each chunk that this build has checked.
    pub checked: HashMap<Key, Tally>,
    /// The oracle's digest and hardest inputs hold for every build and path.
    pub known: HashMap<(Subject, u32), Tally>,
}

impl Journal {
    pub fn open(path: &str) -> io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        if text.is_empty() {
            file.write_all(HEADER.as_bytes())?;
        } else if !text.starts_with(HEADER) {
            return Err(io::Error::other("it is not a journal of this version"));
        } else if !text.ends_with('\n') {
            file.write_all(b"\n")?;
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(&std::fs::read(std::env::current_exe()?)?);
        let build = format!("{:016x}", hasher.finish());
        let mut journal = Self { file, build, checked: HashMap::new(), known: HashMap::new() };
        for (build, line) in text.lines().filter_map(|line| line.split_once(' ')) {
            let Some((key @ (subject, _, chunk), tally)) = parse(line) else { continue };
            journal.known.insert((subject, chunk), tally.clone());
            journal.checked.extend((build == journal.build).then_some((key, tally)));
        }
        Ok(journal)
    }

    pub fn add(&mut self, key @ (subject, path, chunk): Key, tally: Tally) -> io::Result<()> {
        let mut line = format!(
            "{subject} {path} {chunk} {} {} {:016x}",
            tally.inputs, tally.wrong, tally.digest
        );
        line.extend(
            tally.hardest.iter().map(|hard| format!(" {:08x}:{:.2}", hard.input, hard.closeness)),
        );
        self.known.insert((subject, chunk), tally.clone());
        self.checked.insert(key, tally);
        self.file.write_all(format!("{} {line};\n", self.build).as_bytes())
    }
}

/// A line that was cut short lacks its semicolon, so its chunk runs again.
fn parse(line: &str) -> Option<(Key, Tally)> {
    let mut words = line.strip_suffix(';')?.split(' ');
    let (subject, path) = (Subject::from_name(words.next()?)?, words.next()?);
    let key = (
        subject,
        Path::ALL.into_iter().find(|known| known.to_string() == path)?,
        words.next()?.parse().ok()?,
    );
    let (inputs, wrong) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let digest = u64::from_str_radix(words.next()?, 16).ok()?;
    let hard = |word: &str| {
        let (input, closeness) = word.split_once(':')?;
        Some(Hard {
            input: u32::from_str_radix(input, 16).ok()?,
            closeness: closeness.parse().ok()?,
        })
    };
    Some((key, Tally { inputs, wrong, digest, hardest: words.map(hard).collect::<Option<_>>()? }))
}
