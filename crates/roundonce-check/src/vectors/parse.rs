//! Reads one vector file.

use super::{Case, Error, Subject, VectorFile};
use roundonce_core::soft::flag;
use roundonce_ir::{DType, Op, Rounding};
use std::path::Path;

pub(super) const BAD_NAME: &str = "the name is not <operation>.<format>.txt, such as fma.f32.txt";

const FLAGS: [(char, u64); 5] = [
    ('i', flag::INVALID),
    ('z', flag::DIVIDE_BY_ZERO),
    ('o', flag::OVERFLOW),
    ('u', flag::UNDERFLOW),
    ('x', flag::INEXACT),
];

impl Subject {
    /// What a file with this name tests, if it is named as a vector file.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_ascii_lowercase();
        let (operation, format) = name.strip_suffix(".txt")?.split_once('.')?;
        let number_type = |name| DType::from_name(name).filter(|&ty| ty != DType::Bool);
        let result = number_type(format)?;
        let operand = operation.strip_prefix("from_").map_or(Some(result), number_type)?;
        Some(Self { operation: operation.into(), operand, result })
    }
}

impl VectorFile {
    /// Reads a file of any operation, also one that kernels lack.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(|cause| Error::Io { path: path.into(), cause })?;
        Self::parse(path, &decode(&bytes))
    }

    /// Parses the text of the file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Error::File { path: path.into(), problem: problem.into() };
        let subject = Subject::of(path).ok_or_else(|| refuse(BAD_NAME))?;
        let mut arity = subject.op(Rounding::default()).map(Op::arity);
        let mut cases = Vec::new();
        for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let content = text.split('#').next().unwrap_or_default();
            if let [mode, fields @ ..] = &content.split_whitespace().collect::<Vec<_>>()[..] {
                let case = parse_case(&subject, &mut arity, line, mode, fields);
                cases.push(case.map_err(|problem| Error::Line {
                    path: path.into(),
                    line,
                    problem,
                })?);
            }
        }
        if cases.is_empty() {
            return Err(refuse("the file has no cases"));
        }
        Ok(Self { path: path.into(), subject, cases })
    }
}

/// UTF-8, or UTF-16 with a byte order mark as PowerShell writes. Comments may hold anything.
fn decode(bytes: &[u8]) -> String {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into(),
    };
    let units: Vec<u16> = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
    String::from_utf16_lossy(&units)
}

fn quote(field: &str) -> String {
    format!("`{}`", field.escape_debug().take(40).collect::<String>())
}

/// An unknown `arity` is set by the first case.
fn parse_case(
    subject: &Subject,
    arity: &mut Option<usize>,
    line: usize,
    mode: &str,
    fields: &[&str],
) -> Result<Case, String> {
    let rounding = Rounding::from_name(mode).ok_or_else(|| {
        format!("{} is not a rounding mode (rne, rtz, rup, rdn, rna)", quote(mode))
    })?;
    let flags = fields.last().and_then(|field| parse_flags(field));
    let values = fields[..fields.len() - usize::from(flags.is_some())].iter();
    let count = *arity.get_or_insert(values.len().max(2) - 1);
    if values.len() != count + 1 {
        let (operation, found) = (&subject.operation, values.len());
        let wanted =
            format!("{} values (operands and result) and optional flags among `izoux`", count + 1);
        return Err(format!("{operation} takes {wanted}, but the line has {found} values"));
    }
    let operands = values.take(count).map(|field| parse_bits(subject.operand, field));
    let operands = operands.collect::<Result<_, _>>()?;
    let expected = match subject.result.format() {
        Some(format) if fields[count].eq_ignore_ascii_case("nan") => format.nan(),
        _ => parse_bits(subject.result, fields[count])?,
    };
    Ok(Case { line, rounding, operands, expected, flags })
}

fn parse_flags(field: &str) -> Option<u64> {
    let bit = |letter| FLAGS.iter().find(|(known, _)| *known == letter).map(|(_, bit)| bit);
    if field == "-" { Some(0) } else { field.chars().try_fold(0, |all, c| Some(all | bit(c)?)) }
}

/// Every digit must be there: a short value is more likely cut off, or of another format.
fn parse_bits(ty: DType, field: &str) -> Result<u64, String> {
    let (digits, width) = (field.strip_prefix("0x").unwrap_or(field), 2 * ty.size());
    let bits = u64::from_str_radix(digits, 16).ok();
    bits.filter(|_| digits.len() == width && !digits.starts_with('+')).ok_or_else(|| {
        format!("{} is not the {width} hexadecimal digits of one {ty}", quote(field))
    })
}
