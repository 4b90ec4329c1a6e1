//! The operators' symbols.

/// Python's order, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Precedence {
    Comparison,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    Product,
    Prefix,
    Power,
}

/// How tightly an infix operator binds, and the function that it stands for.
pub(super) fn infix(symbol: &str) -> Option<(Precedence, &'static str)> {
    Some(match symbol {
        "<" => (Precedence::Comparison, "less"),
        "<=" => (Precedence::Comparison, "less_equal"),
        ">" => (Precedence::Comparison, "greater"),
        ">=" => (Precedence::Comparison, "greater_equal"),
        "==" => (Precedence::Comparison, "equal"),
        "!=" => (Precedence::Comparison, "not_equal"),
        "|" => (Precedence::Or, "bitwise_or"),
        "^" => (Precedence::Xor, "bitwise_xor"),
        "&" => (Precedence::And, "bitwise_and"),
        "<<" => (Precedence::Shift, "left_shift"),
        ">>" => (Precedence::Shift, "right_shift"),
        "+" => (Precedence::Sum, "add"),
        "-" => (Precedence::Sum, "sub"),
        "*" => (Precedence::Product, "mul"),
        "/" => (Precedence::Product, "div"),
        "//" => (Precedence::Product, "floor_divide"),
        "%" => (Precedence::Product, "mod"),
        "**" => (Precedence::Power, "pow"),
        _ => return None,
    })
}

/// The function that a prefix operator stands for.
pub(super) fn prefix(symbol: &str) -> Option<&'static str> {
    match symbol {
        "-" => Some("negative"),
        "+" => Some("positive"),
        "~" => Some("invert"),
        _ => None,
    }
}
