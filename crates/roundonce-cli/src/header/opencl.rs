//! The header for OpenCL C. That has no overloading, so its functions have their names in C.

use super::function::{Computation, computation, is_storage, plain_twin};
use anyhow::{Context, Result};
use roundonce_core::{DType, Rounding};
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form, Type};
use roundonce_opencl_c::{Abilities, Unit};

/// `modes` are the lines that define the rounding modes.
pub fn header(modes: &str) -> Result<String> {
    let (mut unit, mut functions) = (Unit::new(&Abilities::portable()), String::new());
    for row in ENTRY_POINTS {
        let definition = match row.form {
            Form::Plain | Form::Rounded => of_values(row, &mut unit),
            Form::Array => of_arrays(row),
        };
        functions += &format!("\n/* {} */\n{}", row.doc, definition.context(row.name)?);
    }
    Ok(include_str!("opencl.in")
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@MODES@", modes)
        .replace("@DETAIL@", &unit.finish())
        .replace("@FUNCTIONS@", &functions))
}

fn c_type(ty: Type) -> &'static str {
    match (ty.element, ty.elements) {
        (DType::F64, _) => "double",
        (DType::F32, _) => "float",
        (DType::I64, _) => "long",
        (DType::U64, _) => "ulong",
        (_, 1) => "ushort",
        _ => "uint",
    }
}

fn list(row: &EntryPoint, item: impl Fn(&str, Type) -> String) -> String {
    Vec::from_iter(row.parameters.iter().map(|&(name, ty)| item(name, ty))).join(", ")
}

/// The expression for the row's result in one mode.
fn value(row: &EntryPoint, mode: Option<&str>, unit: &mut Unit) -> Result<String> {
    let Computation { module, inputs, .. } = computation(row, mode)?;
    let function = unit.function(&module, true);
    let call = |shift: &str| {
        let arguments = Vec::from_iter(inputs.iter().map(|(name, _)| format!("{name}{shift}")));
        format!("{function}({})", arguments.join(", "))
    };
    Ok(match row.result.elements {
        2 => format!("upsample({}, {})", call(" >> 16"), call("")),
        _ => call(""),
    })
}

fn of_values(row: &EntryPoint, unit: &mut Unit) -> Result<String> {
    let (name, result) = (row.name, c_type(row.result));
    let (body, mode_parameter, mode_argument) = match row.form {
        Form::Rounded => (by_mode(row, unit)?, ", int rounding", ", rounding"),
        _ => (format!("  return {};\n", value(row, None, unit)?), "", ""),
    };
    let parameters = list(row, |name, ty| format!("{} {name}", c_type(ty)));
    let function =
        format!("static inline {result} {name}({parameters}{mode_parameter}) {{\n{body}}}\n");
    if !row.parameters.iter().any(|&(_, ty)| is_storage(ty)) {
        return Ok(function);
    }
    let names = list(row, |name, _| name.into());
    let checked = list(row, |name, ty| format!("ROUNDONCE_BITS_({}, {name})", c_type(ty)));
    Ok(format!(
        "{function}#define {name}({names}{mode_argument}) \\\n  {name}({checked}{mode_argument})\n"
    ))
}

/// A constant mode leaves only its own case once the function is inlined.
fn by_mode(row: &EntryPoint, unit: &mut Unit) -> Result<String> {
    let mut body = String::new();
    for mode in Rounding::ALL.map(Rounding::name) {
        let value = value(row, Some(mode), unit)?;
        body += &format!("  if (rounding == ROUNDONCE_{}) return {value};\n", mode.to_uppercase());
    }
    let invalid = row.result.element.format().map_or(0, |format| format.nan());
    Ok(body
        + &match row.result.element {
            DType::F64 => format!("  return as_double({invalid:#x}ul);\n"),
            DType::F32 => format!("  return as_float({invalid:#x}u);\n"),
            _ => format!("  return {invalid:#x};\n"),
        })
}

fn of_arrays(row: &EntryPoint) -> Result<String> {
    let twin = plain_twin(row, row.result.elements).context("no row computes one element")?;
    let inputs = list(row, |name, ty| format!("__global const {} *{name}", c_type(ty)));
    Ok(format!(
        "static inline void {}({inputs}, __global {} *out, size_t count) {{\n  \
         for (size_t i = 0; i < count; i++) out[i] = {}({});\n}}\n",
        row.name,
        c_type(row.result),
        twin.name,
        list(twin, |name, _| format!("{name}[i]"))
    ))
}
