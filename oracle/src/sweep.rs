//! The long check.

use crate::journal::{Journal, Tally};
use crate::library::{Path, Tested};
use crate::{double, hardest, oracle, pairs, precise};
use roundonce_check::math::{BLOCK, Operands, Subject, digest};
use roundonce_ir::DType;
use std::sync::Mutex;
use std::thread;

/// The blocks in a line of the journal.
fn chunk_blocks(subject: Subject) -> u32 {
    if subject.ty == DType::F64 { 4 } else { subject.blocks().unwrap_or(u32::MAX).min(1 << 10) }
}

/// The least number of inputs to try.
fn wanted(subject: Subject, path: Path) -> u64 {
    if subject.ty != DType::F64 {
        return subject.blocks().map_or(1_000_000_000, |blocks| u64::from(blocks) * BLOCK as u64);
    }
    let count = setting("COUNT").unwrap_or(1_000_000_000);
    let count =
        if precise::is_activation(subject.function) { count.min(10_000_000) } else { count };
    if path == Path::Scalar { count.div_ceil(10) } else { count }
}

/// A positive number from the environment.
pub fn setting(name: &str) -> Option<u64> {
    let number = std::env::var(name).ok()?.parse().ok().filter(|&number| number > 0);
    Some(number.unwrap_or_else(|| panic!("{name} is not a positive whole number")))
}

/// Runs `work` once for each processor, or as often as the variable `THREADS` says, all at once.
pub fn on_every_thread(work: impl Fn() + Sync) {
    let processors = || thread::available_parallelism().map_or(1, |count| count.get() as u64);
    let threads = setting("THREADS").unwrap_or_else(processors);
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(&work))));
}

fn chunks(subject: Subject, path: Path) -> std::ops::Range<u32> {
    0..wanted(subject, path).div_ceil(u64::from(chunk_blocks(subject)) * BLOCK as u64) as u32
}

/// The sum of a subject's chunks, if there is a tally of each.
pub fn total<'a>(
    subject: Subject,
    path: Path,
    tally: impl Fn(u32) -> Option<&'a Tally>,
) -> Option<Tally> {
    let mut total = Tally::default();
    for chunk in chunks(subject, path) {
        total.absorb(tally(chunk)?);
    }
    let bits = subject.ty.bits() * subject.function.arity() as u32;
    assert!(if bits <= 32 {
        total.inputs == 1 << bits
    } else {
        total.inputs >= wanted(subject, path)
    });
    Some(total)
}

/// Checks each chunk that the journal lacks or has as wrong, and says whether all are now right.
pub fn run(journal: &mut Journal, tested @ &Tested { subject, path, .. }: &Tested) -> bool {
    let is_right =
        |chunk| journal.checked.get(&(subject, path, chunk)).is_some_and(|tally| tally.wrong == 0);
    let with_known = |chunk| (chunk, journal.known.get(&(subject, chunk)).cloned());
    let left: Vec<_> =
        chunks(subject, path).filter(|&chunk| !is_right(chunk)).map(with_known).collect();
    let (left, shared) = (Mutex::new(left), Mutex::new(&mut *journal));
    let next = || left.lock().unwrap().pop();
    let work = || {
        while let Some((chunk, known)) = next() {
            // Where the oracle has run before, it is needed again only to find what is wrong.
            let quick = known.and_then(|known| by_digest(tested, chunk, known));
            let tally = quick.unwrap_or_else(|| by_oracle(tested, chunk));
            shared
                .lock()
                .unwrap()
                .add((subject, path, chunk), tally)
                .expect("the journal is writable");
        }
    };
    on_every_thread(work);

    let Tally { inputs, mut wrong, .. } =
        total(subject, path, |chunk| journal.checked.get(&(subject, path, chunk)))
            .expect("every chunk has run");
    if subject.blocks().is_some() {
        println!("{path} {subject}: all {inputs} inputs, {wrong} wrong");
    } else {
        let Tally { inputs: count, wrong: more, .. } = constructed(tested);
        wrong += more;
        println!("{path} {subject}: {inputs} random and {count} constructed inputs, {wrong} wrong");
    }
    wrong == 0
}

/// Checks the exact and halfway pairs of f32, or the families of f64.
pub fn constructed(tested @ &Tested { subject, .. }: &Tested) -> Tally {
    let operands = match subject.ty {
        DType::F64 => double::operands(subject, &double::families::all(subject.function)),
        _ => pairs::constructed(subject.function),
    };
    let [mut expected, mut results] = [(); 2].map(|()| vec![0; operands[0].len()]);
    let columns = [&operands[0][..], &operands[1]];
    match subject.ty {
        DType::F64 => double::fill(subject, columns, &mut expected, double::by_mpfr),
        _ => oracle::each(subject, columns, &mut expected),
    }
    let wrong = tested.count_wrong(&operands, &expected, &mut results);
    Tally { inputs: (expected.len() / subject.words()) as u64, wrong, ..Tally::default() }
}

/// Sums up what `check` says of each block, given its number and its operands.
fn each_block(
    subject: Subject,
    chunk: u32,
    mut check: impl FnMut(u32, &Operands) -> Tally,
) -> Tally {
    let (mut tally, mut operands) = (Tally::default(), Operands::default());
    for block in chunk * chunk_blocks(subject)..(chunk + 1) * chunk_blocks(subject) {
        operands.iter_mut().for_each(Vec::clear);
        match subject.blocks() {
            Some(_) => subject.append_block(block, &mut operands),
            None if subject.ty == DType::F64 => {
                operands =
                    double::operands(subject, &double::inputs::block(subject.function, block));
            }
            None => pairs::append_random(subject.function, block, &mut operands),
        }
        let inputs = (operands[0].len() / subject.words()) as u64;
        tally.absorb(&Tally { inputs, ..check(block, &operands) });
    }
    Tally { hardest: hardest::select(tally.hardest, usize::MAX), ..tally }
}

fn by_digest(tested: &Tested, chunk: u32, known: Tally) -> Option<Tally> {
    let mut results = vec![0; BLOCK * tested.subject.words()];
    let tally = each_block(tested.subject, chunk, |block, operands| {
        tested.run(operands, &mut results);
        Tally { digest: digest(block, &results), ..Tally::default() }
    });
    (tally.digest == known.digest).then_some(Tally { hardest: known.hardest, ..tally })
}

fn by_oracle(tested @ &Tested { subject, .. }: &Tested, chunk: u32) -> Tally {
    let [mut expected, mut results] = [(); 2].map(|()| vec![0; BLOCK * subject.words()]);
    each_block(subject, chunk, |block, operands| {
        let is_plain = oracle::block(subject, operands, &mut expected);
        let search = !is_plain && subject.ty == DType::F32 && subject.function.arity() == 1;
        Tally {
            wrong: tested.count_wrong(operands, &expected, &mut results),
            digest: digest(block, &expected),
            hardest: if search {
                hardest::in_block(subject.function, &operands[0])
            } else {
                Vec::new()
            },
            ..Tally::default()
        }
    })
}
