//! The arguments and outputs of a kernel, as the [parts](crate::plan::parts) that its plan takes.

use super::Kernel;
use crate::array::RawView;
use crate::array::layout::Few;
use crate::plan::{parts, weak};
use crate::{Arg, ArgType, Error, ErrorKind, Number, Result, View};
use std::borrow::Cow;

impl Kernel {
    fn declared_types(&self) -> impl Iterator<Item = ArgType> + Clone {
        self.0.declared.iter().copied()
    }

    /// One item for each part, given one for each argument.
    pub(super) fn for_each_part<T: Copy>(&self, items: &[T]) -> Result<Few<T>> {
        self.check_count(items.len())?;
        Ok(parts::listed(self.declared_types(), |(at, _)| items[at]))
    }

    /// The parts of the arguments. A source stands for each of its parts, and so does whatever has another
    /// type than it should.
    #[inline]
    pub(super) fn split<'s, 'a>(&self, args: &'s [Arg<'a>]) -> Result<Cow<'s, [Arg<'a>]>> {
        self.check_count(args.len())?;
        Ok(if self.0.has_parts { Cow::Owned(self.parts_of(args)) } else { Cow::Borrowed(args) })
    }

    fn parts_of<'a>(&self, args: &[Arg<'a>]) -> Vec<Arg<'a>> {
        parts::listed(self.declared_types(), |(at, part)| match (&args[at], self.0.declared[at]) {
            (Arg::Array(view), ty) if ty == view.dtype().into() => {
                let ArgType::Array(dtype) = self.0.args[at].1 else {
                    unreachable!("a part of an array is one")
                };
                Arg::Array(View::new(view.raw.part(part, dtype)))
            }
            (&Arg::Number(Number::Complex(real, imaginary)), ArgType::Complex) => {
                [real, imaginary][part].into()
            }
            (&Arg::Number(real), ArgType::Complex) => [weak::to_f64(real), 0.0][part].into(),
            (&Arg::Output(output), _) if part == 1 => Arg::Output(parts::imaginary(
                self.result_types().iter().map(|&it| it.into()),
                output,
            )),
            (other, _) => other.clone(),
        })
    }

    /// Checks what the parts' own types would not show.
    pub(super) fn check_wholes(&self, args: &[Arg<'_>], outputs: &[&RawView]) -> Result<()> {
        self.check_count(args.len())?;
        for (at, (arg, declared)) in args.iter().zip(self.declared_types()).enumerate() {
            let given = match *arg {
                Arg::Output(output) => {
                    outputs.get(output).ok_or_else(|| no_output(output))?.dtype().into()
                }
                _ => arg.arg_type().expect("it is no output"),
            };
            let is_foreign = |ty| matches!(ty, ArgType::Array(dtype) if !dtype.is_native());
            let is_read = self
                .0
                .plan
                .all()
                .flat_map(|it| &it.inputs)
                .any(|it| self.whole_of(it.source) == Some(at));
            if given != declared && (is_foreign(given) || is_foreign(declared)) && is_read {
                return Err(self.wrong_type(at, given));
            }
        }
        Ok(())
    }

    /// The argument that a part belongs to.
    pub(super) fn whole_of(&self, part: usize) -> Option<usize> {
        let complex = self.declared_types().enumerate().filter(|it| it.1.is_complex());
        (0..self.0.declared.len()).chain(complex.map(|it| it.0)).nth(part)
    }
}

pub(super) fn no_output(index: usize) -> Error {
    Error::new(ErrorKind::Value, format!("there is no output of index {index}"))
}
