//! Generates `include/roundonce.h`, and checks that the committed one is current.

use roundonce_capi::{BAD_POINTER, FAILED, MODES, OK, OVERLAP};
use roundonce_core::Flags;
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form};
use std::fmt::Display;
use std::{env, fs};

const UPDATE: &str = "UPDATE_HEADER=1 cargo test -p roundonce-capi header";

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

fn header() -> String {
    let declarations = |form| {
        ENTRY_POINTS.iter().filter(|row| row.form == form).map(declaration).collect::<String>()
    };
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
    )
}

#[test]
fn header_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/include/roundonce.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(path, header()).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(header().lines()), "the header is out of date: run `{UPDATE}`");
}
