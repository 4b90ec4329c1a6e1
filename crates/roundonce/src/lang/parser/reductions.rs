//! The keywords of a reduction: `axis`, `keepdims` and `dtype`.

use super::{Parser, syntax};
use crate::error::{Span, shortened};
use crate::lang::functions::Reducer;
use crate::lang::lexer::Token;
use crate::lang::{Call, dtype_named};
use crate::{Error, ErrorKind, Number, Result};

/// As many as an array can have.
const MAX_AXES: usize = 64;

impl Parser<'_> {
    /// Takes the value of a keyword, or an axis that follows the operands without one.
    pub(super) fn reduction_argument(
        &mut self,
        reducer: Reducer,
        keyword: Option<(&str, Span)>,
    ) -> Result<()> {
        let name = self.open_call().name;
        let name = self.source(name);
        let refuse = |message: String, span| Error::new(ErrorKind::Type, message).at(span);
        let (keyword, span) = match (keyword, self.token) {
            (Some(keyword), _) => keyword,
            (
                None,
                Token::Name("None") | Token::Number(Number::Int(_)) | Token::Symbol("(" | "-"),
            ) => ("axis", self.span),
            (None, _) => {
                let error = refuse(format!("`{name}` takes an axis here"), self.span);
                return Err(match reducer {
                    Reducer::Extreme(_) => error.with_help(
                        "for the smaller or larger of two values, write `minimum` or `maximum`",
                    ),
                    _ => error.with_help("write a whole number, as in `axis=-1`"),
                });
            }
        };
        let repeated = match keyword {
            "axis" => {
                let axes = self.axes(reducer)?;
                self.open_call().axes.replace(axes).is_some()
            }
            "keepdims" => {
                let Token::Name(truth @ ("True" | "False")) = self.token else {
                    return Err(self.expected("`True` or `False`"));
                };
                self.advance()?;
                self.open_call().keepdims.replace(truth == "True").is_some()
            }
            "dtype"
                if matches!(
                    reducer,
                    Reducer::Sum | Reducer::Mean | Reducer::Dot | Reducer::Prod
                ) =>
            {
                let (Token::Text(dtype) | Token::Name(dtype)) = self.token else {
                    return Err(self.expected("a type"));
                };
                let span = self.advance()?;
                let dtype = dtype_named(dtype)
                    .ok_or_else(|| super::arguments::unknown_type(dtype).at(span))?;
                self.open_call().dtype.replace(dtype).is_some()
            }
            other => {
                let error =
                    refuse(format!("`{name}` takes no keyword `{}`", shortened(other)), span);
                return Err(error.suggesting(other, ["axis", "keepdims", "dtype"]));
            }
        };
        if repeated { Err(syntax(format!("`{keyword}` is given twice"), span)) } else { Ok(()) }
    }

    fn open_call(&mut self) -> &mut Call {
        self.group().call.as_mut().expect("a call is open")
    }

    fn axes(&mut self, reducer: Reducer) -> Result<Option<Box<[i64]>>> {
        match self.token {
            Token::Name("None") => self.advance().map(|_| None),
            Token::Symbol("(") if !matches!(reducer, Reducer::Position(_)) => {
                let mut axes = Vec::new();
                self.advance()?;
                while self.token != Token::Symbol(")") && axes.len() < MAX_AXES {
                    axes.push(self.axis()?);
                    if self.token != Token::Symbol(",") {
                        break;
                    }
                    self.advance()?;
                }
                if self.token != Token::Symbol(")") {
                    return Err(self.expected("`,` or `)`"));
                }
                self.advance().map(|_| Some(axes.into()))
            }
            _ => Ok(Some([self.axis()?].into())),
        }
    }

    fn axis(&mut self) -> Result<i64> {
        let negative = self.token == Token::Symbol("-");
        if negative {
            self.advance()?;
        }
        let Token::Number(Number::Int(axis)) = self.token else {
            return Err(self.expected("an axis, as a whole number"));
        };
        self.advance()?;
        let axis = i64::try_from(axis).unwrap_or(i64::MAX);
        Ok(if negative { -axis } else { axis })
    }
}
