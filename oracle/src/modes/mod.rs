//! The check of the rounding modes other than the default, and of the flags.

mod every_input;
mod exact;

use crate::double::{self, Args};
use crate::format::Format;
use crate::library::{Path, Tested};
use crate::{pairs, sweep};
use roundonce_check::Random;
use roundonce_check::math::{BLOCK, Operands, Subject, digest};
use roundonce_check::vectors::VectorFile;
use roundonce_ir::{DType, Math};
use roundonce_math::{Bf16, F16, Flags, Float, Rounding, rounded};

fn rows(subject: Subject, operands: &Operands) -> Vec<[u64; 2]> {
    let [first, second] = [0, subject.function.arity() - 1].map(|i| subject.unpack(&operands[i]));
    first.into_iter().zip(second).map(<[u64; 2]>::from).collect()
}

fn decode(subject: Subject, row: [u64; 2]) -> Args {
    row.map(|bits| match subject.ty {
        DType::F64 if f64::from_bits(bits).is_nan() => f64::NAN,
        DType::F64 => f64::from_bits(bits),
        ty => Format::of(ty).decode(bits as u32),
    })
}

/// The right result and flags of each row, in each of the five modes.
fn expected(subject: Subject, rows: &[[u64; 2]]) -> [Vec<(u64, Flags)>; 5] {
    let (format, mut columns) = (subject.format(), <[Vec<_>; 5]>::default());
    for &row in rows {
        let args = decode(subject, row);
        let value = exact::value(subject.function, args);
        let is_signalling =
            row.iter().any(|&bits| format.is_nan(bits) && bits & format.quiet_mask() == 0);
        let exception = if is_signalling || value.is_nan() && !args.iter().any(|arg| arg.is_nan()) {
            Flags::INVALID
        } else if value.is_infinite() && args.iter().all(|arg| arg.is_finite()) {
            Flags::DIVIDE_BY_ZERO
        } else {
            Flags::NONE
        };
        for (column, mode) in columns.iter_mut().zip(Rounding::ALL) {
            let (bits, flags) = exact::rounded(Subject { mode, ..subject }, &value);
            column.push((bits, flags | exception));
        }
    }
    columns
}

fn packed(subject: Subject, column: &[(u64, Flags)]) -> Vec<u32> {
    subject.pack(&Vec::from_iter(column.iter().map(|&(bits, _)| bits)))
}

/// The digest of the sample in each of the [other modes](Subject::in_other_modes), which all have the same one.
pub fn sample_digests(subject: Subject) -> [u64; 4] {
    let [_, others @ ..] = expected(subject, &rows(subject, &subject.in_other_modes()[0].sample()));
    others.map(|column| digest(0, &packed(subject, &column)))
}

macro_rules! by_name {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        fn with_flags<T: Float>(function: Math, args: [T; 2], mode: Rounding) -> (T, Flags) {
            match function {$(
                Math::$variant => {
                    let [$($arg,)* ..] = args;
                    rounded::$name($($arg,)* mode)
                }
            )*}
        }
    };
}
roundonce_math::functions!(by_name);

/// What `roundonce_math::rounded` gives.
fn scalar(Subject { function, ty, mode }: Subject, row: [u64; 2]) -> (u64, Flags) {
    macro_rules! in_type {
        ($float:ty) => {{
            let (result, flags) =
                with_flags(function, row.map(|bits| <$float>::from_bits(bits as _)), mode);
            (result.to_bits().into(), flags)
        }};
    }
    match ty {
        DType::F64 => in_type!(f64),
        DType::F32 => in_type!(f32),
        DType::F16 => in_type!(F16),
        _ => in_type!(Bf16),
    }
}

/// Counts the wrong results and flags of the scalar library in all five modes, and of some `kernels`.
fn count_wrong(subject: Subject, operands: &Operands, kernels: &[Tested]) -> u64 {
    let (rows, mut wrong) = (rows(subject, operands), 0);
    for (column, mode) in expected(subject, &rows).iter().zip(Rounding::ALL) {
        let subject = Subject { mode, ..subject };
        for (&row, &right) in
            rows.iter().zip(column).filter(|&(&row, &right)| scalar(subject, row) != right)
        {
            if wrong < 3 {
                eprintln!(
                    "scalar {subject}{row:x?} is {:x?}, not {right:x?}",
                    scalar(subject, row)
                );
            }
            wrong += 1;
        }
        for kernel in kernels.iter().filter(|kernel| kernel.subject == subject) {
            wrong += kernel.count_wrong(
                operands,
                &packed(subject, column),
                &mut vec![0; operands[0].len()],
            );
        }
    }
    wrong
}

/// The sample, the constructed and some random inputs, and those of the files in the folders of `vectors`.
fn inputs(
    subject @ Subject { function, ty, .. }: Subject,
    vectors: &std::path::Path,
) -> Result<Operands, String> {
    let mut all = subject.sample();
    let mut append =
        |more: Operands| all.iter_mut().zip(more).for_each(|(column, more)| column.extend(more));
    append(subject.in_other_modes()[0].sample());
    match (ty, function.arity()) {
        (DType::F64, _) => {
            let random = &mut Random::named(function.name());
            let count = sweep::setting("COUNT").unwrap_or(BLOCK as u64);
            append(double::operands(
                subject,
                &Vec::from_iter((0..count).map(|_| double::inputs::any(function, random))),
            ));
            append(double::operands(subject, &double::families::all(function)));
        }
        (DType::F32, 2) => {
            let mut random = Operands::default();
            (0..4).for_each(|block| pairs::append_random(function, block, &mut random));
            append(random);
            append(
                pairs::constructed(function).map(|column| column.into_iter().step_by(7).collect()),
            );
        }
        _ => {}
    }
    let folders = vectors
        .read_dir()
        .map_err(|cause| format!("cannot read {}: {cause}", vectors.display()))?;
    for path in folders
        .flatten()
        .map(|folder| folder.path().join(format!("{subject}.txt")))
        .filter(|path| path.exists())
    {
        let file = VectorFile::read(&path).map_err(|cause| cause.to_string())?;
        append([0, 1].map(|i| {
            subject.pack(&Vec::from_iter(
                file.cases().iter().filter_map(|case| case.operands.get(i).copied()),
            ))
        }));
    }
    Ok(all)
}

/// Checks a function and a format in every mode, and says whether all is right.
pub fn check(subject: Subject, vectors: &std::path::Path) -> Result<bool, String> {
    let (operands, kernels) =
        (inputs(subject, vectors)?, subject.in_other_modes().map(|it| Tested::new(it, Path::Jit)));
    let (count, mut wrong) =
        (operands[0].len() / subject.words(), count_wrong(subject, &operands, &kernels));
    print!("{subject}: {count} inputs with flags");
    if subject.ty == DType::F32 && subject.function.arity() == 1 {
        let (count, more) = every_input::check(subject);
        print!(", and all {count} on the JIT");
        wrong += more;
    }
    println!(", {wrong} wrong");
    Ok(wrong == 0)
}

#[test]
fn the_recorded_digests_are_those_of_mpfr_and_the_flags_are_right() {
    let mut random = Random::named(&roundonce_check::seed());
    let drawn = Vec::from_iter(Subject::all())
        .chunks(4)
        .map(|formats| random.pick(formats))
        .collect::<Vec<_>>();
    assert_eq!(drawn.len(), Math::ALL.len());
    for subject in drawn {
        let others = subject.in_other_modes();
        assert_eq!(
            others.map(|it| it.recorded().expect("a digest").sample),
            sample_digests(subject),
            "{subject}"
        );
        assert_eq!(count_wrong(subject, &others[0].sample(), &[]), 0, "{subject}");
    }
}
