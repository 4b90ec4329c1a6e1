//! The device functions of one row of the C library's table.

use anyhow::{Context, Result};
use roundonce::{ArgType, Compute, DType, Expr, Options};
use roundonce_core::Rounding;
use roundonce_ir::Module;
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form, Type};

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

/// What differs between the headers of two vendors.
pub trait Dialect {
    /// The start of the file, which opens the include guard and defines `ROUNDONCE_FUNCTION_`.
    const PROLOGUE: &str;
    /// The vendor's type for a bf16. Its type for a pair has a `2` at the end.
    const BFLOAT16: &str;
    /// The preprocessor's condition for `ushort2` and its like, unless they always exist.
    const HAS_VECTORS: Option<&str>;

    /// Statements that set `result` to what a module computes.
    fn compute(&mut self, computation: &Computation) -> String;
    /// Statements that set `result` to a bit pattern.
    fn constant(ty: Type, bits: u64) -> String;
    /// The definitions of `join` and `split`, and of whatever the statements so far refer to.
    fn detail(&self) -> String;
}

/// One element of a row, in one rounding mode.
pub struct Computation<'a> {
    pub row: &'a EntryPoint,
    /// An identifier that no other computation has.
    pub name: String,
    pub module: Module,
    /// The row's parameters, in the order of the module's inputs.
    pub inputs: Vec<(&'a str, Type)>,
}

/// The definitions, under the row's line of documentation.
pub fn define<D: Dialect>(row: &EntryPoint, dialect: &mut D) -> Result<String> {
    let definitions = match row.form {
        Form::Plain if is_on_bf16(row) => {
            plain(row, dialect)? + &bfloat16_overload(row, D::BFLOAT16)
        }
        Form::Plain => plain(row, dialect)?,
        Form::Rounded => rounded(row, dialect)?,
        Form::Array => array(row)?,
    };
    Ok(format!("\n/* {} */\n{definitions}", row.doc.replace("roundonce_", "")))
}

/// Overloads for the vector types, if the row is a bf16 function that has a packed form. They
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
            _ => {
                // In some versions of HIP, a component is a proxy.
                let (ty, component) = (word(row.result), components[0]);
                let value = call(row, |name| format!("static_cast<{ty}>({name}.{component})"));
                format!("  result.{component} = {value};\n")
            }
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

/// How C++ spells a type without any header.
pub fn word(ty: Type) -> &'static str {
    match ty.element {
        DType::F64 => "double",
        DType::F32 => "float",
        DType::I64 => "long long",
        DType::I32 => "int",
        _ => unsigned(ty.element.size() * ty.elements as usize),
    }
}

pub fn unsigned(bytes: usize) -> &'static str {
    match bytes {
        8 => "unsigned long long",
        4 => "unsigned",
        _ => "unsigned short",
    }
}

pub fn is_storage(ty: Type) -> bool {
    matches!(ty.element, DType::F16 | DType::Bf16)
}

fn parameter_type(ty: Type) -> String {
    if is_storage(ty) { format!("bits{}", 16 * ty.elements) } else { word(ty).into() }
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
pub fn plain_twin(row: &EntryPoint, elements: u32) -> Option<&'static EntryPoint> {
    let wanted = (Form::Plain, row.expression, row.result.element, elements);
    let is_twin = |other: &&EntryPoint| {
        (other.form, other.expression, other.result.element, other.result.elements) == wanted
    };
    ENTRY_POINTS.iter().find(is_twin)
}

/// Sets `result` to the value of the row's expression.
fn compute(row: &EntryPoint, mode: Option<&str>, dialect: &mut impl Dialect) -> Result<String> {
    Ok(dialect.compute(&computation(row, mode)?))
}

pub fn computation<'a>(row: &'a EntryPoint, mode: Option<&str>) -> Result<Computation<'a>> {
    let types: Vec<(_, ArgType)> =
        row.parameters.iter().map(|&(name, ty)| (name, ty.element.into())).collect();
    let expr = Expr::parse(&row.expression.replace("MODE", mode.unwrap_or_default()))?;
    let (module, inputs) = expr.module(&types, &Options::new().compute(Compute::Storage))?;
    let inputs = inputs.into_iter().map(|position| row.parameters[position]).collect();
    let name = mode.map_or(name(row).into(), |mode| format!("{}_{mode}", name(row)));
    Ok(Computation { row, name, module, inputs })
}

fn plain(row: &EntryPoint, dialect: &mut impl Dialect) -> Result<String> {
    let body = compute(row, None, dialect)?;
    Ok(returning(word(row.result), row, &parameters(row, parameter_type), &body))
}

/// A constant mode leaves only its own case once the function is inlined.
fn rounded<D: Dialect>(row: &EntryPoint, dialect: &mut D) -> Result<String> {
    let mut body = String::from("  switch (rounding) {\n");
    for mode in Rounding::ALL.map(Rounding::name) {
        let statement = compute(row, Some(mode), dialect)?;
        body += &format!("  case ROUNDONCE_{}:\n{statement}  break;\n", mode.to_uppercase());
    }
    let invalid = row.result.element.format().map_or(0, |format| format.nan());
    body += &format!("  default:\n{}  }}\n", D::constant(row.result, invalid));
    let parameters = parameters(row, parameter_type) + ", int rounding";
    Ok(returning(word(row.result), row, &parameters, &body))
}

fn array(row: &EntryPoint) -> Result<String> {
    let inputs = parameters(row, |ty| format!("const {} *", word(ty)));
    let twin = plain_twin(row, row.result.elements).context("no row computes one element")?;
    let element = call(twin, |name| format!("{name}[i]"));
    let (name, ty) = (name(row), word(row.result));
    Ok(format!(
        "ROUNDONCE_FUNCTION_ void {name}({inputs}, {ty} *out, size_t count) {{\n  \
         for (size_t i = 0; i < count; i++) out[i] = {element};\n}}\n"
    ))
}

/// A template, because the type is incomplete until the caller includes its header.
fn bfloat16_overload(row: &EntryPoint, bfloat16: &str) -> String {
    let number = format!("{bfloat16}{}", if row.result.elements == 2 { "2" } else { "" });
    let bits = call(row, |name| format!("detail::to_word<{}>({name})", word(row.result)));
    let (name, parameters) = (name(row), parameters(row, |_| "T".into()));
    format!(
        "template <class T>\n\
         ROUNDONCE_FUNCTION_ typename detail::only<T, {number}>::type {name}({parameters}) {{\n  \
         return detail::from_word<T>({bits});\n}}\n"
    )
}
