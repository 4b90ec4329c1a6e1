//! The device functions of one row of the C library's table.

use super::statement::Statements;
use anyhow::{Context, Result};
use roundonce::{ArgType, DType, Expr};
use roundonce_core::Rounding;
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form, Type};

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

/// The definitions, under the row's line of documentation.
pub fn define(row: &EntryPoint, statements: &mut Statements) -> Result<String> {
    let definitions = match row.form {
        Form::Plain if is_on_bf16(row) => plain(row, statements)? + &bfloat16_overload(row),
        Form::Plain => plain(row, statements)?,
        Form::Rounded => rounded(row, statements)?,
        Form::Array => array(row)?,
    };
    Ok(format!("\n/* {} */\n{definitions}", row.doc.replace("roundonce_", "")))
}

/// Overloads for CUDA's vector types, if the row is a bf16 function that has a packed form. They
/// call other rows, so they come last.
pub fn vector_overloads(row: &EntryPoint) -> Option<String> {
    let packed = plain_twin(row, 2).filter(|_| is_on_bf16(row))?;
    let is_packed = row.result.elements == 2;
    let overload = |length: usize| {
        let vector = format!("{}{length}", if is_packed { "uint" } else { "ushort" });
        let step = |components: &[&str]| match *components {
            [low, high] => {
                let pairs =
                    call(packed, |name| format!("detail::join({name}.{low}, {name}.{high})"));
                format!("  detail::split({pairs}, result.{low}, result.{high});\n")
            }
            _ => format!(
                "  result.{} = {};\n",
                components[0],
                call(row, |name| format!("{name}.{}", components[0]))
            ),
        };
        let body: String =
            COMPONENTS[..length].chunks(if is_packed { 1 } else { 2 }).map(step).collect();
        returning(&vector, row, &parameters(row, |_| vector.clone()), &body)
    };
    let overloads: String = (1..=COMPONENTS.len()).map(overload).collect();
    Some(format!("\n/* {} on each component. */\n{overloads}", name(row)))
}

fn is_on_bf16(row: &EntryPoint) -> bool {
    let has_one_type = row.parameters.iter().all(|&(_, ty)| ty == row.result);
    row.form == Form::Plain && row.result.element == DType::Bf16 && has_one_type
}

fn name(row: &EntryPoint) -> &'static str {
    row.name.trim_start_matches("roundonce_")
}

/// How C++ spells a type without any header, and its constraint in `asm`.
fn word(ty: Type) -> (&'static str, char) {
    match (ty.element, ty.element.size() * ty.elements as usize) {
        (DType::F64, _) => ("double", 'd'),
        (DType::F32, _) => ("float", 'f'),
        (DType::I64, _) => ("long long", 'l'),
        (DType::I32, _) => ("int", 'r'),
        (_, 8) => ("unsigned long long", 'l'),
        (_, 4) => ("unsigned", 'r'),
        _ => ("unsigned short", 'h'),
    }
}

fn is_storage(ty: Type) -> bool {
    matches!(ty.element, DType::F16 | DType::Bf16)
}

fn parameter_type(ty: Type) -> String {
    if is_storage(ty) { format!("bits{}", 16 * ty.elements) } else { word(ty).0.into() }
}

fn parameters(row: &EntryPoint, spell: impl Fn(Type) -> String) -> String {
    let declare = |&(name, ty): &(&str, Type)| format!("{} {name}", spell(ty)).replace("* ", "*");
    row.parameters.iter().map(declare).collect::<Vec<_>>().join(", ")
}

fn call(row: &EntryPoint, argument: impl Fn(&str) -> String) -> String {
    let arguments: Vec<_> = row.parameters.iter().map(|(name, _)| argument(name)).collect();
    format!("{}({})", name(row), arguments.join(", "))
}

/// A function whose body sets `result`.
fn returning(ty: &str, row: &EntryPoint, parameters: &str, body: &str) -> String {
    let name = name(row);
    format!(
        "ROUNDONCE_FUNCTION_ {ty} {name}({parameters}) {{\n  {ty} result;\n{body}  return result;\n}}\n"
    )
}

/// The function of values that computes the same as a row, on this many elements at once.
fn plain_twin(row: &EntryPoint, elements: u32) -> Option<&'static EntryPoint> {
    let wanted = (Form::Plain, row.expression, row.result.element, elements);
    let is_twin = |other: &&EntryPoint| {
        (other.form, other.expression, other.result.element, other.result.elements) == wanted
    };
    ENTRY_POINTS.iter().find(is_twin)
}

/// Sets `result` to the value of an expression of the row's parameters.
fn compute(row: &EntryPoint, expression: &str, statements: &mut Statements) -> Result<String> {
    let types: Vec<(_, ArgType)> =
        row.parameters.iter().map(|&(name, ty)| (name, ty.element.into())).collect();
    let (module, inputs) = roundonce::internal::module(&Expr::parse(expression)?, &types)?;
    let input = |position: usize| {
        let (name, ty) = row.parameters[position];
        format!("\"{}\"({name}{})", word(ty).1, if is_storage(ty) { ".word" } else { "" })
    };
    let output = format!("\"={}\"(result)", word(row.result).1);
    let operands: Vec<_> = [output].into_iter().chain(inputs.into_iter().map(input)).collect();
    Ok(statements.write(&module, row.result.elements == 2, &operands))
}

fn plain(row: &EntryPoint, statements: &mut Statements) -> Result<String> {
    let body = compute(row, row.expression, statements)?;
    Ok(returning(word(row.result).0, row, &parameters(row, parameter_type), &body))
}

/// A constant mode leaves only its own case once the function is inlined.
fn rounded(row: &EntryPoint, statements: &mut Statements) -> Result<String> {
    let mut body = String::from("  switch (rounding) {\n");
    for mode in Rounding::ALL.map(Rounding::name) {
        let statement = compute(row, &row.expression.replace("MODE", mode), statements)?;
        body += &format!("  case ROUNDONCE_{}:\n{statement}  break;\n", mode.to_uppercase());
    }
    let ((ty, constraint), element) = (word(row.result), row.result.element);
    let (bits, invalid) = (element.bits(), element.format().map_or(0, |format| format.nan()));
    body += &format!(
        "  default:\n  asm(\"mov.b{bits} %0, {invalid:#x};\" : \"={constraint}\"(result));\n  }}\n"
    );
    Ok(returning(ty, row, &(parameters(row, parameter_type) + ", int rounding"), &body))
}

fn array(row: &EntryPoint) -> Result<String> {
    let inputs = parameters(row, |ty| format!("const {} *", word(ty).0));
    let twin = plain_twin(row, row.result.elements).context("no row computes one element")?;
    let element = call(twin, |name| format!("{name}[i]"));
    let (name, ty) = (name(row), word(row.result).0);
    Ok(format!(
        "ROUNDONCE_FUNCTION_ void {name}({inputs}, {ty} *out, size_t count) {{\n  \
         for (size_t i = 0; i < count; i++) out[i] = {element};\n}}\n"
    ))
}

/// A template, because the type is incomplete until the caller includes `cuda_bf16.h`.
fn bfloat16_overload(row: &EntryPoint) -> String {
    let number = if row.result.elements == 2 { "__nv_bfloat162" } else { "__nv_bfloat16" };
    let bits = call(row, |name| format!("detail::to_word<{}>({name})", word(row.result).0));
    let (name, parameters) = (name(row), parameters(row, |_| "T".into()));
    format!(
        "template <class T>\n\
         ROUNDONCE_FUNCTION_ typename detail::only<T, {number}>::type {name}({parameters}) {{\n  \
         return detail::from_word<T>({bits});\n}}\n"
    )
}
