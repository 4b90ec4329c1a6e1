//! Python's functions are written from the table. `UPDATE_PYTHON=1` writes them again.

use roundonce::graph::{FUNCTIONS, Function, Keyword};
use std::fmt::Write;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../python/roundonce/_functions.py");
const PREAMBLE: &str = r#""""The functions of the expression language, as Python functions.

`UPDATE_PYTHON=1 cargo test -p roundonce python_functions` writes this file from their table.
"""

# fmt: off
from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._apply import apply, given

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._types import Axis, Options, Rounding

"#;

fn parameter(function: &Function, keyword: Keyword) -> String {
    let (annotation, default) = match keyword {
        Keyword::Rounding => ("Rounding | None", "None"),
        Keyword::DType => ("Any", "None"),
        Keyword::Axis if function.name() == "diff" => ("Axis", "-1"),
        Keyword::Axis => ("Axis", "None"),
        Keyword::Axes
        | Keyword::Shape
        | Keyword::Shift
        | Keyword::Index
        | Keyword::Where
        | Keyword::Add
        | Keyword::Subscripts => ("Any", "None"),
        Keyword::Ddof | Keyword::Decimals | Keyword::Window | Keyword::Count => ("int", "0"),
        Keyword::Times | Keyword::Groups => ("int", "1"),
        Keyword::Stride | Keyword::Dilation => ("Any", "1"),
        Keyword::Padding => ("Any", "0"),
        Keyword::KeepDims | Keyword::Saturate => ("bool", "False"),
        Keyword::Share => ("Any", "None"),
        Keyword::Method => ("str", "\"linear\""),
    };
    match function.required_keywords().contains(&keyword) {
        true => format!("{}: {annotation}", keyword.name()),
        false => format!("{}: {annotation} = {default}", keyword.name()),
    }
}

fn definition(function: &Function) -> String {
    let (name, keywords) = (function.name(), function.keywords());
    let (positional, named) = keywords.split_at(function.positional_keywords().len());
    let parameters =
        |keywords: &[_]| Vec::from_iter(keywords.iter().map(|&it| parameter(function, it)));
    let signature = [
        function.operands().map(|operand| format!("{operand}: Any")).collect(),
        vec!["/".into()],
        parameters(positional),
        Vec::from_iter((!named.is_empty()).then(|| "*".into())),
        parameters(named),
        vec!["**options: Unpack[Options]".into()],
    ];
    let operands = Vec::from_iter(function.operands()).join(", ");
    let comma = if operands.contains(',') { "" } else { "," };
    let (last, plain): (Vec<Keyword>, Vec<_>) = keywords.iter().partition(|it| it.is_operand());
    let mask = last.first().map_or(String::new(), |it| format!(", {0}={0}", it.name()));
    let settings = Vec::from_iter(plain.iter().map(|it| format!("{0}={0}", it.name()))).join(", ");
    let settings = if settings.is_empty() { "()".into() } else { format!("given({settings})") };
    let mut text = format!(
        "def {name}({}) -> Any:\n    \"\"\"{}\"\"\"\n    return apply(\"{name}\", ({operands}{comma}), {settings}, options{mask})\n",
        signature.concat().join(", "),
        function.summary(),
    );
    function.names().skip(1).for_each(|other| writeln!(text, "{other} = {name}").unwrap());
    text
}

#[test]
fn the_package_has_each_function() {
    // `cast`, `clip`, `concatenate` and `einsum` are written by hand, and a subscript is an operator.
    let is_plain = |it: &&Function| {
        !it.is_cast()
            && !["clip", "concatenate", "einsum"].contains(&it.name())
            && it.names().next().is_some()
    };
    let functions = || FUNCTIONS.iter().filter(is_plain);
    let mut names =
        Vec::from_iter(functions().flat_map(Function::names).map(|it| format!("{it:?}")));
    // Ruff wants `exp2` before `exp10`.
    names.sort_by_key(|name| {
        let (letters, rest) = name.split_at(name.find(char::is_numeric).unwrap_or(name.len()));
        let number: u32 = rest.trim_end_matches(|it: char| !it.is_numeric()).parse().unwrap_or(0);
        format!("{letters}{number:03}")
    });
    let lines = Vec::from_iter(names.chunks(8).map(|line| line.join(", "))).join(",\n    ");
    let definitions = Vec::from_iter(functions().map(definition)).join("\n");
    let text = format!("{PREAMBLE}__all__ = [\n    {lines},\n]\n\n{definitions}");
    if std::env::var_os("UPDATE_PYTHON").is_some() {
        std::fs::write(PATH, &text).unwrap();
    }
    assert!(std::fs::read_to_string(PATH).unwrap().lines().eq(text.lines()), "set UPDATE_PYTHON=1");
}
