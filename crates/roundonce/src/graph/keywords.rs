//! The keywords, and the forms that the value of each may have.

use super::functions::{Rearranger, Reducer, Rule, dtype_named};
use super::terms::{Argument, Call};
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding;

/// As many as an array can have. A subscript may drop that many, and add as many more.
const MAX_AXES: usize = 64;

/// An argument that says how a function works, and is not computed with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keyword {
    /// The rounding mode.
    Rounding,
    /// The type of the result.
    DType,
    /// The axis or the axes to work along.
    Axis,
    /// Whether a reduced axis stays, with a length of 1.
    KeepDims,
    /// The order that `transpose` puts the axes in.
    Axes,
    /// The shape that `reshape` gives.
    Shape,
    /// How far `roll` moves the elements.
    Shift,
    /// How many times `diff` is taken.
    Times,
    /// What stands between the brackets of a subscript.
    Index,
    /// Which elements a reduction takes. Its value is kept as the call's last operand.
    Where,
    /// How much less than the count of elements a variance is divided by.
    Ddof,
    /// The length of a moving window.
    Window,
    /// How many groups there are.
    Count,
    /// The decimal places to round to.
    Decimals,
    /// What joins each sum of a product before it is rounded. Its value is kept as the call's last operand.
    Add,
    /// The letters that name the axes of an `einsum`.
    Subscripts,
    /// How far a convolution's filter moves from one result to the next.
    Stride,
    /// How many zeros surround a convolution's input.
    Padding,
    /// How far apart the elements lie that a convolution's filter meets.
    Dilation,
    /// How many independent parts a convolution's channels fall into.
    Groups,
    /// The share of the elements that lie below a quantile.
    Share,
    /// What a quantile is between two elements.
    Method,
    /// Whether a cast to FP8 gives the largest number for any beyond it.
    Saturate,
}

/// What a quantile is where it falls between two elements, by NumPy's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    Linear,
    Lower,
    Higher,
    Nearest,
    Midpoint,
}

impl Method {
    const NAMES: [&str; 5] = ["linear", "lower", "higher", "nearest", "midpoint"];

    pub(crate) fn named(name: &str) -> Result<Self> {
        let all = [Self::Linear, Self::Lower, Self::Higher, Self::Nearest, Self::Midpoint];
        let found = all.into_iter().find(|&it| Self::NAMES[it as usize] == name);
        found.ok_or_else(|| Error::unknown_choice("method", name, &Self::NAMES))
    }
}

impl Keyword {
    /// Its name in a call.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rounding => "rounding",
            Self::DType => "dtype",
            Self::Axis => "axis",
            Self::KeepDims => "keepdims",
            Self::Axes => "axes",
            Self::Shape => "shape",
            Self::Shift => "shift",
            Self::Times => "n",
            Self::Index => "index",
            Self::Where => "where",
            Self::Ddof => "ddof",
            Self::Window => "window",
            Self::Count => "count",
            Self::Decimals => "decimals",
            Self::Add => "add",
            Self::Subscripts => "subscripts",
            Self::Stride => "stride",
            Self::Padding => "padding",
            Self::Dilation => "dilation",
            Self::Groups => "groups",
            Self::Share => "q",
            Self::Method => "method",
            Self::Saturate => "saturate",
        }
    }

    /// Whether its value is computed with. A function has at most one such keyword.
    pub fn is_operand(self) -> bool {
        matches!(self, Self::Where | Self::Add)
    }

    /// Refuses a value of another form. `is_positional` says that it came without the keyword.
    pub(super) fn check(self, value: &Argument, call: &Call, is_positional: bool) -> Result<()> {
        let expected = match (self, value) {
            (Self::Rounding, Argument::Text(mode)) => {
                let names = Rounding::ALL.map(Rounding::name);
                let unknown = || Error::unknown_choice("rounding mode", mode, &names);
                return Rounding::from_name(mode).map(drop).ok_or_else(unknown);
            }
            (Self::DType, Argument::Text(name)) => {
                let names = Vec::from_iter(DType::ALL.iter().map(|dtype| dtype.name()));
                let unknown = || Error::unknown_choice("type", name, &names);
                return dtype_named(name).map(drop).ok_or_else(unknown);
            }
            (Self::Method, Argument::Text(name)) => return Method::named(name).map(drop),
            (Self::DType, Argument::DType(_))
            | (Self::Share, Argument::Term(_) | Argument::Number(_))
            | (Self::KeepDims | Self::Saturate, Argument::Number(Number::Bool(_)))
            | (Self::Axis, Argument::None) => return Ok(()),
            (Self::Axis, _) if is_axes(value, call.rule()) => return Ok(()),
            (Self::Axes, Argument::None) | (Self::Times, Argument::Number(Number::Int(0..))) => {
                return Ok(());
            }
            (Self::Axes | Self::Shape | Self::Shift, _) if all(value, is_count) => return Ok(()),
            (Self::Window | Self::Count | Self::Groups, _) if is_count(value) => return Ok(()),
            (Self::Ddof, Argument::Number(Number::Int(0..=0xffff_ffff)))
            | (Self::Decimals, Argument::Number(Number::Int(_))) => return Ok(()),
            (Self::Where, Argument::Term(_) | Argument::Number(Number::Bool(_))) => return Ok(()),
            (Self::Where, _) => "an array of truth values",
            (Self::Add, Argument::Term(_) | Argument::Number(_))
            | (Self::Subscripts, Argument::Text(_)) => return Ok(()),
            (Self::Add, _) => "an array or a number",
            (Self::Padding, Argument::Text(name)) => {
                let names = ["same", "valid"];
                return names
                    .contains(&&**name)
                    .then_some(())
                    .ok_or_else(|| Error::unknown_choice("padding", name, &names));
            }
            (Self::Stride | Self::Padding | Self::Dilation, _) if all(value, is_count) => {
                return Ok(());
            }
            (Self::Window | Self::Count | Self::Decimals | Self::Groups, _) => "a whole number",
            (Self::Index, _) if all(value, is_subscript) => return Ok(()),
            (Self::Index, _) => {
                let message =
                    "an index is a whole number, an array of those, a slice, `None` or `...`";
                return Err(Error::new(ErrorKind::Type, message));
            }
            (
                Self::Axes
                | Self::Shape
                | Self::Shift
                | Self::Stride
                | Self::Padding
                | Self::Dilation,
                _,
            ) => "a whole number or a tuple of those",
            (Self::Times | Self::Ddof, _) => "a count that is written out",
            (Self::Rounding | Self::Subscripts | Self::Method, _) => "a string",
            (Self::Share, _) => "one number from 0 to 1",
            (Self::DType, _) => "a type",
            (Self::KeepDims | Self::Saturate, _) => "`True` or `False`",
            (Self::Axis, _) => "an axis, as a whole number or a name in quotes",
        };
        let (written, name) = (call.written, self.name());
        let help = match call.rule() {
            Rule::Reduce(Reducer::Extreme(_)) if is_positional => {
                "for the smaller or larger of two values, write `minimum` or `maximum`".into()
            }
            _ => format!("write, say, `{name}={}`", self.example()),
        };
        let error = match is_positional {
            true => Error::new(ErrorKind::Type, format!("`{written}` takes {expected} here")),
            false => Error::new(ErrorKind::Syntax, format!("expected {expected} for `{name}`")),
        };
        Err(error.with_help(help))
    }

    pub(super) fn example(self) -> &'static str {
        match self {
            Self::Rounding => "\"rtz\"",
            Self::DType => "\"u16\"",
            Self::Axis | Self::Shape => "-1",
            Self::Axes => "(1, 0)",
            Self::Shift | Self::Times | Self::Index | Self::Ddof => "1",
            Self::Window | Self::Count | Self::Decimals => "3",
            Self::Where => "x > 0",
            Self::Add => "bias",
            Self::Subscripts => "\"ij,jk->ik\"",
            Self::Stride | Self::Padding | Self::Dilation | Self::Groups => "2",
            Self::KeepDims | Self::Saturate => "True",
            Self::Share => "0.9",
            Self::Method => "\"lower\"",
        }
    }
}

fn is_axes(value: &Argument, rule: Rule) -> bool {
    let is_axis =
        |item: &Argument| matches!(item, Argument::Number(Number::Int(_)) | Argument::Text(_));
    match rule {
        Rule::Reduce(Reducer::Position(_)) => is_axis(value),
        Rule::Reduce(_) | Rule::Rearrange(Rearranger::Roll) => all(value, is_axis),
        _ => is_axis(value),
    }
}

fn all(value: &Argument, accepts: impl Fn(&Argument) -> bool) -> bool {
    value.items().len() <= 2 * MAX_AXES && value.items().iter().all(accepts)
}

/// A term's type is not known yet.
fn is_count(value: &Argument) -> bool {
    matches!(value, Argument::Number(Number::Int(_)) | Argument::Term(_))
}

fn is_subscript(value: &Argument) -> bool {
    match value {
        Argument::Slice(parts) => {
            parts.iter().all(|part| *part == Argument::None || is_count(part))
        }
        _ => matches!(value, Argument::None | Argument::Ellipsis) || is_count(value),
    }
}
