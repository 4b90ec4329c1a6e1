//! The long check.

use crate::journal::{Journal, Tally};
use crate::library::Tested;
use crate::{hardest, oracle, pairs};
use roundonce_check::math::{BLOCK, Operands, Subject, digest};
use roundonce_ir::DType;
use std::sync::Mutex;
use std::thread;

/// The blocks in a line of the journal.
const CHUNK: u32 = 1 << 10;

fn blocks(subject: Subject) -> u32 {
    subject.blocks().unwrap_or(pairs::RANDOM_BLOCKS)
}

fn chunks(subject: Subject) -> std::ops::Range<u32> {
    0..blocks(subject).div_ceil(CHUNK)
}

/// The sum of a subject's chunks, if there is a tally of each.
pub fn total<'a>(subject: Subject, tally: impl Fn(u32) -> Option<&'a Tally>) -> Option<Tally> {
    let mut total = Tally::default();
    for chunk in chunks(subject) {
        total.absorb(tally(chunk)?);
    }
    let bits = subject.ty.bits() * subject.function.arity() as u32;
    assert!(if bits <= 32 { total.inputs == 1 << bits } else { total.inputs >= 1_000_000_000 });
    Some(total)
}

/// Checks each chunk that the journal lacks or has as wrong, and says whether all are now right.
pub fn run(journal: &mut Journal, tested @ &Tested { subject, path, .. }: &Tested) -> bool {
    let is_right =
        |chunk| journal.checked.get(&(subject, path, chunk)).is_some_and(|tally| tally.wrong == 0);
    let with_known = |chunk| (chunk, journal.known.get(&(subject, chunk)).cloned());
    let left: Vec<_> = chunks(subject).filter(|&chunk| !is_right(chunk)).map(with_known).collect();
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
    let threads = std::env::var("THREADS").map(|count| count.parse().expect("THREADS"));
    let threads =
        threads.unwrap_or_else(|_| thread::available_parallelism().map_or(1, usize::from));
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));

    let Tally { inputs, mut wrong, .. } =
        total(subject, |chunk| journal.checked.get(&(subject, path, chunk)))
            .expect("every chunk has run");
    if subject.blocks().is_some() {
        println!("{path} {subject}: all {inputs} inputs, {wrong} wrong");
    } else {
        let Tally { inputs: count, wrong: more, .. } = constructed(tested);
        wrong += more;
        println!("{path} {subject}: {inputs} random and {count} constructed pairs, {wrong} wrong");
    }
    wrong == 0
}

/// Checks the exact and halfway pairs of f32.
pub fn constructed(tested: &Tested) -> Tally {
    let operands = pairs::constructed(tested.subject.function);
    let [mut expected, mut results] = [(); 2].map(|()| vec![0; operands[0].len()]);
    oracle::each(tested.subject, [&operands[0], &operands[1]], &mut expected);
    let wrong = tested.count_wrong(&operands, &expected, &mut results);
    Tally { inputs: expected.len() as u64, wrong, ..Tally::default() }
}

/// Sums up what `check` says of each block, given its number and its operands.
fn each_block(
    subject: Subject,
    chunk: u32,
    mut check: impl FnMut(u32, &Operands) -> Tally,
) -> Tally {
    let (mut tally, mut operands) = (Tally::default(), Operands::default());
    for block in chunk * CHUNK..blocks(subject).min((chunk + 1) * CHUNK) {
        operands.iter_mut().for_each(Vec::clear);
        match subject.blocks() {
            Some(_) => subject.append_block(block, &mut operands),
            None => pairs::append_random(subject.function, block, &mut operands),
        }
        tally.absorb(&Tally { inputs: operands[0].len() as u64, ..check(block, &operands) });
    }
    Tally { hardest: hardest::select(tally.hardest, usize::MAX), ..tally }
}

fn by_digest(tested: &Tested, chunk: u32, known: Tally) -> Option<Tally> {
    let mut results = vec![0; BLOCK];
    let tally = each_block(tested.subject, chunk, |block, operands| {
        tested.run(operands, &mut results);
        Tally { digest: digest(block, &results), ..Tally::default() }
    });
    (tally.digest == known.digest).then_some(Tally { hardest: known.hardest, ..tally })
}

fn by_oracle(tested @ &Tested { subject, .. }: &Tested, chunk: u32) -> Tally {
    let [mut expected, mut results] = [vec![0; BLOCK], vec![0; BLOCK]];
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
