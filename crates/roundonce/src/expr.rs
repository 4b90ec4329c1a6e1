//! A parsed expression, and the shortest ways to evaluate one.

use crate::lang::{self, Program};
use crate::{Arg, ArgType, Array, Emit, Error, ErrorKind, Kernel, Options, Result, Target};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// An expression whose syntax is right. It has no types yet, and is cheap to clone.
#[derive(Clone)]
pub struct Expr(pub(crate) Arc<Program>);

impl Expr {
    /// Parses `text`.
    pub fn parse(text: &str) -> Result<Self> {
        lang::parse(text).map(|program| Self(Arc::new(program)))
    }

    /// The text that it was parsed from, which the spans of errors and warnings refer to.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The names that it reads but does not define, in order of first use.
    ///
    /// The constants `pi`, `e`, `inf` and `nan` are among them, since a variable of the same name
    /// wins. Those may be left without a value.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.variables.iter().map(|&span| self.0.source(span))
    }

    /// How many results it has: more than one if it ends in a tuple.
    pub fn result_count(&self) -> usize {
        self.0.results.len()
    }

    /// Compiles it for arguments of these names and types, which calls then pass in this order.
    ///
    /// An argument that the expression does not use is ignored.
    pub fn compile(&self, args: &[(&str, ArgType)], options: &Options) -> Result<Kernel> {
        Kernel::new(self, args, options)
    }

    /// Compiles it for these arguments, or finds it in the cache, and gives each result.
    pub fn eval(&self, args: &[(&str, Arg<'_>)], options: &Options) -> Result<Vec<Array>> {
        let mut types = Vec::with_capacity(args.len());
        for (name, arg) in args {
            types.push((*name, arg.arg_type().ok_or_else(crate::kernel::in_place_needs_run)?));
        }
        let values: Vec<_> = args.iter().map(|(_, arg)| arg.clone()).collect();
        self.compile(&types, options)?.eval(&values)
    }

    /// Compiles it for a target that need not be this machine, and gives the file's contents.
    ///
    /// Of the options, only `fusion` and `compute` apply.
    pub fn emit(
        &self,
        args: &[(&str, ArgType)],
        options: &Options,
        target: Target,
        emit: Emit,
    ) -> Result<Vec<u8>> {
        options.validate()?;
        let fused = options.fusion.fuses(target.has_fma());
        let plan = lang::plan(&self.0, args, options, fused)?;
        if let Some((_, span)) = plan.stages.iter().find_map(|stage| stage.reduction.as_ref()) {
            let message = "a reduction needs the library to run, so it cannot be emitted";
            return Err(Error::new(ErrorKind::Unsupported, message).at(*span));
        }
        target.emit(&plan.last.map.module(&[]), fused, emit, "roundonce_kernel")
    }
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expr").field(&self.text()).finish()
    }
}

/// Evaluates an expression of one result, with the default options.
pub fn eval(text: &str, args: &[(&str, Arg<'_>)]) -> Result<Array> {
    let expr = Expr::parse(text)?;
    if expr.result_count() != 1 {
        let message = format!("the expression has {} results", expr.result_count());
        return Err(Error::new(ErrorKind::Type, message).with_help("`Expr::eval` gives them all"));
    }
    Ok(expr.eval(args, &Options::new())?.swap_remove(0))
}
