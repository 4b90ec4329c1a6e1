//! Runs a folder of vector files through the scalar library: bits and flags, on every path.

#[path = "../it/paths.rs"]
mod paths;

use roundonce_check::vectors::{Error, VectorFile, find};
use roundonce_core::{Bf16, DType, F16, fma_is_fast};
use std::process::ExitCode;

macro_rules! by_name {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        /// The result of the math function with this name, if there is one in f32 or f64.
        fn elementary(name: &str, ty: DType, operands: &[u64]) -> Option<u64> {
            match (name, ty, operands) {
                $((stringify!($name), DType::F32, &[$($arg),*]) => {
                    Some(roundonce_math::$c_name($(f32::from_bits($arg as u32)),*).to_bits().into())
                })*
                $((stringify!($name), DType::F64, &[$($arg),*]) => {
                    Some(roundonce_math::$name($(f64::from_bits($arg)),*).to_bits())
                })*
                _ => None,
            }
        }
    };
}
roundonce_core::functions!(by_name);

fn main() -> Result<ExitCode, Error> {
    let folders: Vec<_> = std::env::args_os().skip(1).map(Into::into).collect();
    let (mut cases, mut results, mut with_flags, mut wrong) = (0, 0, 0, 0);
    for path in find(&folders)?.runnable {
        let file = VectorFile::read(&path)?;
        let answers = match file.subject().result {
            DType::F64 => paths::answers::<f64>,
            DType::F32 => paths::answers::<f32>,
            DType::F16 => paths::answers::<F16>,
            DType::Bf16 => paths::answers::<Bf16>,
            other => panic!("{}: no scalar path for {other}", path.display()),
        };
        for case in file.cases() {
            let operation = &file.subject().operation;
            let math = elementary(operation, file.subject().result, &case.operands);
            let answers = match math {
                Some(bits) => vec![("roundonce-math", bits, None)],
                None => answers(operation, case.rounding, &case.operands),
            };
            assert!(!answers.is_empty(), "{}: no scalar path", path.display());
            cases += 1;
            for (name, bits, flags) in answers {
                let both = flags.map(u64::from).zip(case.flags);
                results += 1;
                with_flags += u64::from(both.is_some());
                if bits != case.expected || both.is_some_and(|(ours, theirs)| ours != theirs) {
                    wrong += 1;
                    println!(
                        "{}:{}: {name} gives {bits:x}, flags {flags:?}",
                        path.display(),
                        case.line
                    );
                }
            }
        }
    }
    let fma = if fma_is_fast() { "hardware and software" } else { "software" };
    println!(
        "{cases} cases, {results} results ({with_flags} with flags), {wrong} wrong; {fma} fma"
    );
    Ok(if wrong == 0 && with_flags > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
