//! The arguments of a call: their number, and those that are not values.

use super::{Parser, syntax};
use crate::error::{Span, shortened};
use crate::lang::functions::Rule;
use crate::lang::lexer::Token;
use crate::lang::{Call, dtype_named};
use crate::{DType, Error, ErrorKind, Result};
use roundonce_core::Rounding;

impl Parser<'_> {
    /// Takes `rounding="..."` or `bitcast`'s type, if that comes next.
    pub(super) fn special_argument(&mut self) -> Result<bool> {
        let keyword = self.binding()?;
        let (token, span, operands) = (self.token, self.span, self.operands.len());
        let group = self.groups.last_mut().expect("a call is open");
        let given = operands - group.first_operand;
        let call = group.call.as_mut().expect("a call is open");
        if let Rule::Reduce(reducer) = call.function.rule
            && (keyword.is_some()
                || given == call.function.rule.arity() && token != Token::Symbol(")"))
        {
            return self.reduction_argument(reducer, keyword).map(|()| true);
        }
        let name = &self.text[call.name.range()];
        let wants_type = matches!(call.function.rule, Rule::Bitcast) && call.dtype.is_none();
        match (keyword, token) {
            (Some(("rounding", at)), _) if !call.function.rule.takes_rounding() => {
                let error = Error::new(ErrorKind::Type, format!("`{name}` takes no `rounding`"));
                return Err(error.at(at).with_help("add, sub, mul, div, sqrt, fma and casts do"));
            }
            (Some(("rounding", at)), _) if call.rounding.is_some() => {
                return Err(syntax("`rounding` is given twice", at));
            }
            (Some(("rounding", _)), Token::Text(mode)) => {
                let names = Rounding::ALL.map(Rounding::name);
                let unknown = || Error::unknown_choice("rounding mode", mode, &names).at(span);
                call.rounding = Some(Rounding::from_name(mode).ok_or_else(unknown)?);
            }
            (Some(("rounding", _)), _) => {
                return Err(self.expected("a string").with_help("write, say, `rounding=\"rtz\"`"));
            }
            (Some((other, at)), _) => {
                let message = format!("`{name}` takes no keyword `{}`", shortened(other));
                return Err(Error::new(ErrorKind::Type, message)
                    .at(at)
                    .suggesting(other, ["rounding"]));
            }
            (None, Token::Text(dtype)) if wants_type && given == 1 => {
                call.dtype = Some(dtype_named(dtype).ok_or_else(|| unknown_type(dtype).at(span))?);
            }
            (None, Token::Symbol(")")) => return Ok(false),
            (None, Token::Text(mode)) if Rounding::from_name(mode).is_some() => {
                return Err(self
                    .expected("a value")
                    .with_help(format!("write `rounding=\"{mode}\"`")));
            }
            (None, _) if call.rounding.is_some() => {
                return Err(self.expected("`)` after `rounding`"));
            }
            (None, _) => return Ok(false),
        }
        self.advance()?;
        Ok(true)
    }

    pub(super) fn check_arity(&self, call: &Call, given: usize, span: Span) -> Result<()> {
        let (rule, arity) = (call.function.rule, call.function.rule.arity());
        let message = if matches!(rule, Rule::Bitcast) && (call.dtype.is_none() || given != 1) {
            "`bitcast` takes a value and a type in quotes, as in `bitcast(x, \"u16\")`".into()
        } else if given != arity {
            let plural = if arity == 1 { "" } else { "s" };
            format!("`{}` takes {arity} argument{plural}, not {given}", self.source(call.name))
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Type, message).at(span))
    }
}

pub(super) fn unknown_type(name: &str) -> Error {
    Error::unknown_choice(
        "type",
        name,
        &Vec::from_iter(DType::ALL.iter().map(|dtype| dtype.name())),
    )
}
