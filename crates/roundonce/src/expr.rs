//! A parsed expression, and the shortest ways to evaluate one.

use crate::graph::Graph;
use crate::plan::{self, Plan};
use crate::{Arg, ArgType, Array, Emit, Error, ErrorKind, Kernel, Options, Result, Target};
use crate::{Warning, syntax};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// An expression whose syntax is right. It has no types yet, and is cheap to clone.
#[derive(Clone)]
pub struct Expr(Arc<Graph>);

impl Expr {
    /// Parses `text`.
    pub fn parse(text: &str) -> Result<Self> {
        syntax::parse(text).map(Self::from)
    }

    /// Its terms.
    pub fn graph(&self) -> &Graph {
        &self.0
    }

    /// The text that it was parsed from or that describes it, which the spans of errors and warnings refer to.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The names that it reads but does not define, as they are first spelt and in that order.
    ///
    /// The constants `pi`, `inf` and `nan` are among them, since a variable of the same name
    /// wins. Those may be left without a value.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = &str> {
        Vec::from_iter(self.0.variables()).into_iter()
    }

    /// How many results it has: more than one if it ends in a tuple.
    pub fn result_count(&self) -> usize {
        self.0.results.len()
    }

    /// Compiles it for arguments of these names and types, which calls then pass in this order.
    ///
    /// An argument that the expression does not use is ignored.
    pub fn compile(&self, args: &[(&str, ArgType)], options: &Options) -> Result<Kernel> {
        Kernel::new(&self.0, args, options)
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
        let plan = self.plan(args, options, target.has_fma())?;
        if let Some(stage) = plan.stages.first() {
            let message = "a reduction or a view needs the library to run, so it cannot be emitted";
            return Err(Error::new(ErrorKind::Unsupported, message).at(stage.span));
        }
        if args.iter().any(|it| it.1.is_complex())
            || plan.result_types.iter().any(|it| it.is_complex())
        {
            let error = Error::new(
                ErrorKind::Unsupported,
                "emitted code takes and gives no complex numbers",
            );
            return Err(
                error.with_help("pass their parts, with `complex(a, b)`, `real` and `imag`")
            );
        }
        let fused = options.fusion.fuses(target.has_fma());
        target.emit(&plan.result_map().module(&[]), fused, emit, "roundonce_kernel")
    }

    /// The warnings that it draws for these types, whatever the values of the arguments.
    pub fn warnings(&self, args: &[(&str, ArgType)], options: &Options) -> Result<Vec<Warning>> {
        Ok(self.plan(args, options, options.backend.mul_add_fuses())?.warnings)
    }

    /// The IR of the map that gives its results, and the position in `args` of each of its inputs.
    #[doc(hidden)]
    pub fn module(
        &self,
        args: &[(&str, ArgType)],
        options: &Options,
    ) -> Result<(roundonce_ir::Module, Vec<usize>)> {
        let plan = self.plan(args, options, true)?;
        Ok((plan.result_map().module(&[]), plan.last.inputs.iter().map(|it| it.source).collect()))
    }

    fn plan(&self, args: &[(&str, ArgType)], options: &Options, has_fma: bool) -> Result<Plan> {
        options.validate()?;
        plan::plan(&self.0, args, options.rules(has_fma))
    }
}

impl From<Graph> for Expr {
    fn from(mut graph: Graph) -> Self {
        if graph.text.is_empty() {
            syntax::describe(&mut graph);
        }
        Self(Arc::new(graph))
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
