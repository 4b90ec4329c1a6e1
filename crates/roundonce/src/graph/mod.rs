//! An expression without types: what every front end builds, and the table of what it may call.
//!
//! ```
//! use roundonce::graph::{Argument, Builder};
//!
//! let mut builder = Builder::new();
//! let x = builder.variable("x")?;
//! let square = builder.call("*", [x.clone(), x], [])?;
//! let total = builder.call("sum", [square], [("axis", Argument::Number(0.into()))])?;
//! let expr = roundonce::Expr::from(builder.finish([total])?);
//! let results = expr.eval(&[("x", (&[3.0, 4.0]).into())], &Default::default())?;
//! assert_eq!(results[0].as_slice::<f64>()?, [25.0]);
//! # Ok::<(), roundonce::Error>(())
//! ```

mod builder;
pub(crate) mod functions;
mod keywords;
mod names;
mod terms;

pub use builder::Builder;
pub(crate) use builder::{Given, MAX_RESULTS, MAX_TERMS, over_limit};
pub(crate) use functions::dtype_named;
pub use functions::{FUNCTIONS, Function};
pub use keywords::Keyword;
pub(crate) use keywords::Method;
pub(crate) use names::CONSTANTS;
pub use names::{constant, normalised};
pub use terms::{Argument, Call, Graph, Term, TermId};
