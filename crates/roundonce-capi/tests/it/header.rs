//! Generates `include/roundonce.h`, and checks that the committed one is current.

use roundonce_capi::{BAD_POINTER, FAILED, MODES, OK, OVERLAP};
use roundonce_core::{DType, Flags};
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form, ROUNDED_MATH, Type};
use std::fmt::Display;
use std::{env, fs};

pub const UPDATE: &str = "UPDATE_HEADER=1 cargo test -p roundonce-capi header";

fn constants<T: Display>(values: impl IntoIterator<Item = (impl Display, T)>) -> String {
    let line = |(name, value)| format!("#define ROUNDONCE_{name} {value}");
    values.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn declaration(row: &EntryPoint) -> String {
    let parameters = row.parameters.iter().map(|(name, ty)| match row.form {
        Form::Array => format!("const {} *{name}", ty.c_name),
        _ => format!("{} {name}", ty.c_name),
    });
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    let (result, more) = match row.form {
        Form::Plain => (row.result.c_name, String::new()),
        Form::Rounded => (row.result.c_name, ", int rounding, unsigned *flags".into()),
        Form::Array => ("int", format!(", {} *out, size_t count", row.result.c_name)),
    };
    format!("/* {} */\n{result} {}({parameters}{more});\n", row.doc, row.name)
}

/// The width of a type that holds the bits of f16 or bf16 values.
pub fn width_of_bits(ty: Type) -> Option<u32> {
    matches!(ty.element, DType::F16 | DType::Bf16).then_some(16 * ty.elements)
}

/// The macro that checks a function's arguments, if it takes any bits by value.
fn checking_macro(row: &EntryPoint) -> Option<String> {
    let takes_bits = row.parameters.iter().any(|&(_, ty)| width_of_bits(ty).is_some());
    let checked = |&(name, ty): &(&str, Type)| match width_of_bits(ty) {
        Some(width) => format!("ROUNDONCE_BITS_({width}, {name})"),
        None => name.into(),
    };
    let names: Vec<_> = row.parameters.iter().map(|&(name, _)| name).collect();
    let arguments: Vec<_> = row.parameters.iter().map(checked).collect();
    let (names, arguments) = (names.join(", "), arguments.join(", "));
    let (more_names, more_arguments) =
        if row.form == Form::Rounded { (", ...", ", __VA_ARGS__") } else { ("", "") };
    let name = row.name;
    (takes_bits && row.form != Form::Array).then(|| {
        format!("#define {name}({names}{more_names}) {name}({arguments}{more_arguments})\n")
    })
}

fn header() -> String {
    let rows = || ENTRY_POINTS.iter().chain(ROUNDED_MATH);
    let declarations =
        |form| rows().filter(|row| row.form == form).map(declaration).collect::<String>();
    let flags =
        [Flags::INVALID, Flags::DIVIDE_BY_ZERO, Flags::OVERFLOW, Flags::UNDERFLOW, Flags::INEXACT];
    format!(
        include_str!("roundonce.h.in"),
        update = UPDATE,
        version = env!("CARGO_PKG_VERSION"),
        modes = constants(MODES.map(|mode| mode.name().to_uppercase()).into_iter().zip(0..)),
        flags = constants(flags.map(|flag| (format!("{flag:?}"), format!("{}u", flag.bits())))),
        statuses = constants([("OK", OK), ("BAD_POINTER", BAD_POINTER), ("OVERLAP", OVERLAP)]),
        failed = constants([("FAILED", FAILED)]),
        plain = declarations(Form::Plain),
        rounded = declarations(Form::Rounded),
        arrays = declarations(Form::Array),
        bits = include_str!("bits.h.in"),
        macros = rows().filter_map(checking_macro).collect::<String>(),
    )
}

/// Checks that a file in `include` has this text, after writing it there if that is asked for.
pub fn keep_current(name: &str, text: &str) {
    let path = format!("{}/include/{name}", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, text).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(text.lines()), "{name} is out of date: run `{UPDATE}`");
}

#[test]
fn header_is_current() {
    keep_current("roundonce.h", &header());
}
