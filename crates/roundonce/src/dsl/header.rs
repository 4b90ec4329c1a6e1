//! The C header of a kernel. Users' names get a prefix or a suffix, so none can be a keyword.

use super::interface::{Declared, Interface, Slot, Usage};
use super::tape::ARRAY_BITS;
use crate::error::shortened;
use crate::{DType, Error, ErrorKind, Result, Target};

pub(super) fn check_identifier(what: &str, name: &str) -> Result<()> {
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_valid {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Name, format!("`{}` cannot name a {what} in C", shortened(name)))
        .with_help("start with an ASCII letter, and go on with letters, digits and `_`"))
}

/// Any text as a C string, with nothing in it that could end the string, a comment or the line.
pub(super) fn string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' ' | b'_' | b'-' | b'.' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn c_type(ty: DType) -> String {
    match ty {
        DType::Bool => "bool".into(),
        DType::F32 => "float".into(),
        DType::F64 => "double".into(),
        _ if ty.is_integer() && ty.is_signed() => format!("int{}_t", ty.bits()),
        _ => format!("uint{}_t", ty.bits()),
    }
}

fn declaration(Declared { name, usage, ty, width }: &Declared) -> String {
    let (ty, constant) = (c_type(*ty), if usage.is_written() { "" } else { "const " });
    match usage {
        Usage::Uniform if *width == 1 => format!("{ty} arg_{name}"),
        Usage::Uniform => format!("const {ty} arg_{name}[{width}]"),
        _ if usage.is_elementwise() => format!("{constant}{ty} *arg_{name}"),
        _ => format!("{constant}{ty} *arg_{name}, size_t len_{name}"),
    }
}

fn description(Declared { name, usage, ty, width }: &Declared) -> String {
    let element = if *width == 1 { ty.to_string() } else { format!("[{ty}; {width}]") };
    let usage = match usage {
        Usage::Uniform => "one for all invocations",
        Usage::In => "one for each invocation, read",
        Usage::Out => "one for each invocation, written",
        Usage::InOut => "one for each invocation, updated",
        Usage::Buffer => "any number, read",
        Usage::Chunks => "an equal number for each invocation, updated",
        Usage::Atomic | Usage::Sum => "any number, updated atomically",
    };
    format!(" *   {name}: {element}, {usage}\n")
}

/// The statement that refuses an argument which does not fit the launch.
fn length_check(declared: &Declared) -> String {
    let (name, most) = (&declared.name, declared.most_elements());
    let misfits = match declared.usage {
        Usage::Uniform => return String::new(),
        Usage::In | Usage::Out | Usage::InOut if declared.streamed_as().is_some() => {
            return String::new();
        }
        Usage::In | Usage::Out | Usage::InOut => format!("count > {most}u"),
        Usage::Buffer | Usage::Atomic | Usage::Sum => format!("len_{name} > {most}u"),
        Usage::Chunks => {
            format!("len_{name} > {most}u || (count ? len_{name} % count : len_{name})")
        }
    };
    format!(
        "    if ({misfits}) {{\n        result.array = \"{name}\";\n        return result;\n    }}\n"
    )
}

pub(super) fn write(name: &str, target: Target, interface: &Interface) -> Result<String> {
    let Interface { declared, slots, arrays, .. } = interface;
    declared.iter().try_for_each(|declared| check_identifier("parameter", &declared.name))?;
    let (mut words, mut table) = (Vec::new(), Vec::new());
    for &slot in slots {
        let mut word = |value: String| {
            words.push(format!("(uint32_t){value}"));
            format!("&words[{}]", words.len() - 1)
        };
        table.push(match slot {
            Slot::Argument { position, offset, .. } => match &declared[position] {
                Declared { name, usage: Usage::Uniform, width: 1, .. } => format!("&arg_{name}"),
                Declared { name, ty, .. } => format!("&arg_{name}[{}]", offset / ty.size()),
            },
            Slot::First => word("0".into()),
            Slot::Extent(axis) => word(["width", "height", "depth"][axis].into()),
            Slot::Length(position) => word(match &declared[position] {
                Declared { name, usage: Usage::Chunks, .. } => {
                    format!("(count ? len_{name} / count : 0)")
                }
                Declared { name, .. } => format!("len_{name}"),
            }),
            Slot::Fault => "&fault".into(),
            Slot::Host(_) => unreachable!("a kernel that calls the host has no header"),
        });
    }
    let names = arrays.iter().map(|(name, _)| string_literal(name)).chain(["NULL".into()]);
    let table = table.iter().map(|address| format!("(void *)(uintptr_t){address}"));
    Ok(format!(
        include_str!("header.h.in"),
        name = name,
        target = target,
        descriptions = declared.iter().map(description).collect::<String>(),
        declarations = declared.iter().map(declaration).collect::<Vec<_>>().join(",\n    "),
        length_checks = declared.iter().map(length_check).collect::<String>(),
        words = words.join(",\n        "),
        table = table.collect::<Vec<_>>().join(",\n        "),
        names = names.collect::<Vec<_>>().join(", "),
        array_mask = (1 << ARRAY_BITS) - 1,
    ))
}
