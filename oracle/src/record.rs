//! Writes the oracle's digests and hard cases into `roundonce-check`.

use crate::format::Format;
use crate::journal::Journal;
use crate::library::Path;
use crate::{double, hardest, modes, oracle, pairs, precise, sweep};
use roundonce_check::Random;
use roundonce_check::math::{BLOCK, Subject, digest};
use roundonce_ir::DType;
use std::{fs, io};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/roundonce-check/cases/math");

const DIGESTS: &str = "\
# Written by `roundonce-oracle record`, from the oracle's results alone.
# A line has a function, the digest of its sample and, where recorded, that of all its inputs.
version 1
";

const CASES: &str = "\
# Written by `roundonce-oracle record`, with results from MPFR.
# A line has a function, its arguments, its result, and how far the exact value is from a tie.
version 1
";

/// Where the journal lacks a subject, what was recorded of it before stays.
pub fn write(journal: &Journal) -> io::Result<()> {
    let (mut digests, mut cases) = (DIGESTS.to_owned(), CASES.to_owned());
    for subject in Subject::all() {
        let total = subject.blocks().and_then(|_| {
            sweep::total(subject, Path::Jit, |chunk| journal.known.get(&(subject, chunk)))
        });
        let all = total.as_ref().map(|total| total.digest).or_else(|| subject.recorded()?.all);
        let all = all.map(|all| format!(" {all:016x}")).unwrap_or_default();
        digests += &format!("{subject} {:016x}{all}\n", sample_digest(subject));

        let in_other_modes =
            subject.in_other_modes().into_iter().zip(modes::sample_digests(subject));
        digests
            .extend(in_other_modes.map(|(subject, digest)| format!("{subject} {digest:016x}\n")));

        if subject.ty == DType::F64 {
            cases.extend(
                double::hard::cases(subject.function)
                    .into_iter()
                    .map(|args| double_line(subject, args)),
            );
            continue;
        }
        let hard = match (subject.ty, subject.function.arity(), total) {
            (DType::F32, 1, Some(total)) => {
                hardest::select(total.hardest, 16).iter().map(|hard| vec![hard.input]).collect()
            }
            (DType::F32, 1, None) => {
                subject.hard_cases().map(|case| subject.pack(&case.args)).collect()
            }
            (DType::F32, ..) => hard_pairs(subject),
            _ => hardest_in_16_bits(subject),
        };
        cases.extend(hard.iter().map(|args| line(subject, args)));
    }
    fs::write(format!("{FOLDER}/digests.txt"), digests)?;
    fs::write(format!("{FOLDER}/hard.txt"), cases)
}

pub fn sample_digest(subject: Subject) -> u64 {
    let mut results = vec![0; subject.sample_size() * subject.words()];
    let [first, second] = subject.sample();
    oracle::each(subject, [&first, &second], &mut results);
    digest(0, &results)
}

pub fn decode(subject: Subject, args: &[u32]) -> [f64; 2] {
    [args[0], args[args.len() - 1]].map(|bits| Format::of(subject.ty).decode(bits))
}

fn line(subject @ Subject { function, ty, .. }: Subject, args: &[u32]) -> String {
    let (format, values) = (Format::of(ty), decode(subject, args));
    let result = precise::rounded(function, format, values);
    let distance = precise::distance_to_tie(function, format, values);
    written(subject, &subject.unpack(args), result.into(), distance.log2())
}

fn double_line(subject @ Subject { function, .. }: Subject, args: [f64; 2]) -> String {
    let (result, closeness) =
        (double::by_mpfr(function, args), double::hard::closeness(function, args));
    written(subject, &args.map(f64::to_bits)[..function.arity()], result, closeness)
}

fn written(subject: Subject, args: &[u64], result: u64, closeness: f64) -> String {
    let digits = 2 * subject.ty.size();
    let words: String =
        args.iter().chain([&result]).map(|bits| format!(" {bits:0digits$x}")).collect();
    let remark = match closeness {
        f64::NEG_INFINITY => "a tie".into(),
        ..-240.0 => "under 2^-240".into(),
        closeness => format!("2^{closeness:.1}"),
    };
    format!("{subject}{words} # {remark}\n")
}

/// The `count` candidates nearest to a tie by the f64 estimate.
fn nearest(
    subject: Subject,
    candidates: impl Iterator<Item = Vec<u32>>,
    count: usize,
) -> Vec<Vec<u32>> {
    let format = Format::of(subject.ty);
    let rank = |args: Vec<u32>| {
        let estimate = oracle::estimate(subject.function, decode(subject, &args)).abs();
        let distance = (format.nearest_tie(estimate) / estimate - 1.0).abs();
        let in_range = format.decode(format.round(estimate)).is_finite() && distance < 1e-4;
        in_range.then_some((distance.to_bits(), args))
    };
    let mut ranked: Vec<_> = candidates.filter_map(rank).collect();
    ranked.sort();
    ranked.into_iter().take(count).map(|(_, args)| args).collect()
}

fn hardest_in_16_bits(subject: Subject) -> Vec<Vec<u32>> {
    if subject.function.arity() == 1 {
        return nearest(subject, (0..BLOCK as u32).map(|bits| vec![bits]), 4);
    }
    let mut random = Random::new(0);
    let pair = |_| vec![random.below(BLOCK) as u32, random.below(BLOCK) as u32];
    nearest(subject, (0..1 << 21).map(pair), 8)
}

/// The hardest of some random pairs, and a spread of the constructed ones.
fn hard_pairs(subject: Subject) -> Vec<Vec<u32>> {
    let mut random = Default::default();
    (0..32).for_each(|block| pairs::append_random(subject.function, block, &mut random));
    let mut hard = nearest(subject, random[0].iter().zip(&random[1]).map(|(&x, &y)| vec![x, y]), 8);
    let [first, second] = pairs::constructed(subject.function);
    let spread = |count| {
        (0..first.len()).step_by(first.len() / count + 1).map(|i| vec![first[i], second[i]])
    };
    hard.extend(spread(8));
    let ties = nearest(subject, spread(4096), 256);
    hard.extend(ties.iter().step_by(ties.len() / 16 + 1).cloned());
    hard
}
