//! The vector files that the programs in `tests/cpp` run.

use crate::compiler::{CRATE, Scratch};
use fastrand::Rng;
use roundonce_core::bf16;
use std::path::PathBuf;
use std::{env, fs};

const SIGN: u16 = 0x8000;
/// The magnitudes at the ends of each class, and those beside one.
const EDGES: [u16; 16] = [
    0, 1, 3, 0x7f, 0x80, 0x81, 0x3f00, 0x3f7f, 0x3f80, 0x3f81, 0x7f00, 0x7f7f, 0x7f80, 0x7f81,
    0x7fc0, 0x7fff,
];

pub struct Cases {
    pub files: Vec<PathBuf>,
    /// How many lines round to nearest even, and so are run.
    pub count: usize,
    _scratch: Scratch,
}

impl Cases {
    /// What Rust's builtins give, and the outside vectors where they lie beside the repository.
    pub fn new() -> Self {
        let scratch = Scratch::new();
        let write = |name: &str, text: String| scratch.put(&format!("{name}.bf16.txt"), &text);
        let mut files = vec![
            write("fabs", lines((0..=u16::MAX).map(|x| [x]), |[x]| bf16::fabs(x))),
            write("fmin", lines(pairs(), |[a, b]| bf16::fmin(a, b))),
            write("fmax", lines(pairs(), |[a, b]| bf16::fmax(a, b))),
            write("fma", lines(triples(), |[a, b, c]| bf16::fma(a, b, c))),
        ];
        let (own, outside) = (count(&files), outside_vectors());
        let edges = 2 * EDGES.len();
        assert_eq!(own, (1 << 16) + 2 * (edges.pow(2) + (1 << 17)) + edges.pow(3) + (10 << 14));
        println!("{own} cases from Rust's builtins, and {} outside vectors", count(&outside));
        files.extend(outside);
        Self { count: count(&files), files, _scratch: scratch }
    }
}

fn crossed_edges<const N: usize>() -> impl Iterator<Item = [u16; N]> {
    let edges = [EDGES, EDGES.map(|edge| edge | SIGN)].concat();
    let count = edges.len();
    (0..count.pow(N as u32))
        .map(move |i| std::array::from_fn(|place| edges[i / count.pow(place as u32) % count]))
}

/// Each value beside a random one, and beside one that differs in a single bit.
fn pairs() -> impl Iterator<Item = [u16; 2]> {
    let mut rng = Rng::with_seed(2);
    let with = move |x| [[x, rng.u16(..)], [x ^ 1 << rng.u32(..16), x]];
    crossed_edges().chain((0..=u16::MAX).flat_map(with))
}

/// Each two significands at a scale near one and at any scale. The addends leave a tie as it is,
/// break it either way, cancel the product, or overlap it.
fn triples() -> impl Iterator<Item = [u16; 3]> {
    let mut rng = Rng::with_seed(3);
    let with_addends = move |i: u16| {
        let fields = if i & 1 == 0 { 120..135 } else { 0..512 };
        let [a, b] =
            [i >> 8, i >> 1 & 0x7f].map(|fraction| rng.u16(fields.clone()) << 7 | fraction);
        let product = bf16::fma(a, b, 0);
        let near = product.wrapping_add_signed(rng.i16(-0x900..0x900)) ^ rng.u16(..) & SIGN;
        [0, 1, SIGN | 1, product ^ SIGN, near].map(|c| [a, b, c])
    };
    crossed_edges().chain((0..1 << 15).flat_map(with_addends))
}

fn lines<const N: usize>(
    cases: impl Iterator<Item = [u16; N]>,
    builtin: impl Fn([u16; N]) -> u16,
) -> String {
    let line = |case: [u16; N]| {
        format!("rne {} {:04x}\n", case.map(|bits| format!("{bits:04x}")).join(" "), builtin(case))
    };
    cases.map(line).collect()
}

fn outside_vectors() -> Vec<PathBuf> {
    let named = env::var_os("VECTORS").map(PathBuf::from);
    let folder =
        PathBuf::from(CRATE).join("../..").join(named.unwrap_or("../shared/vectors".into()));
    let Ok(sources) = fs::read_dir(&folder) else {
        println!("no vectors at {}", folder.display());
        return Vec::new();
    };
    let files_of = |source: PathBuf| {
        ["fmin", "fmax", "fma"].map(|name| source.join(format!("{name}.bf16.txt")))
    };
    let files = sources.flat_map(|source| files_of(source.unwrap().path()));
    let files: Vec<_> = files.filter(|file| file.is_file()).collect();
    assert!(!files.is_empty(), "{} has no bf16 vectors", folder.display());
    files
}

fn count(files: &[PathBuf]) -> usize {
    let in_file = |file| {
        fs::read_to_string(file).unwrap().lines().filter(|line| line.starts_with("rne ")).count()
    };
    files.iter().map(in_file).sum()
}
