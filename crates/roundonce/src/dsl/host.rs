//! Calls from a kernel to Rust.

use super::bundle::{self, Bundle, Words};
use super::data::to_bits;
use super::interface::Slot;
use super::tape::Statement;
use super::{Builder, Value};
use crate::{DType, Element, Error, ErrorKind};
use roundonce_ir::{HostFunction, Role};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

type Closure = dyn Fn(&[u64]) -> u64 + Send + Sync;

/// A closure on bit patterns of these types.
pub(super) struct HostClosure {
    types: Vec<DType>,
    closure: Arc<Closure>,
}

/// The functions for one launch, so that a panic reaches that launch's caller and no other. The
/// first tells whether none has panicked, and after a panic the rest do nothing.
pub(super) fn bind(closures: &[HostClosure]) -> Vec<HostFunction> {
    let panicked = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&panicked);
    let no_panic = HostFunction::new(Vec::new(), move |_| (!seen.load(Relaxed)).into());
    let guarded = closures.iter().map(|HostClosure { types, closure }| {
        let (panicked, closure) = (Arc::clone(&panicked), Arc::clone(closure));
        HostFunction::new(types.clone(), move |args| {
            if panicked.load(Relaxed) {
                return 0;
            }
            catch_unwind(AssertUnwindSafe(|| closure(args))).unwrap_or_else(|panic| {
                panicked.store(true, Relaxed);
                resume_unwind(panic)
            })
        })
    });
    std::iter::once(no_panic).chain(guarded).collect()
}

impl<'k> Builder<'k> {
    /// Calls a Rust function on the plain data of `args`, and gives the scalar that it returns.
    ///
    /// Invocations call it in no particular order, and from several threads. If it panics, the
    /// launch winds down and the panic resumes in its caller. On a GPU, compiling is an error.
    ///
    /// ```
    /// # use roundonce::dsl::*;
    /// let program = Program::<(In<u32>, Out<u32>)>::new(["x", "ones"], |k, (x, ones)| {
    ///     ones.set(k.host(x, |x| x.count_ones()));
    /// });
    /// let mut ones = [0];
    /// program.compile(&Default::default())?.launch(1, (&[0b1011], &mut ones))?;
    /// assert_eq!(ones, [3]);
    /// # Ok::<(), roundonce::Error>(())
    /// ```
    #[track_caller]
    pub fn host<A: Bundle<'k>, R: Element>(
        self,
        args: A,
        function: impl Fn(A::Host) -> R + Send + Sync + 'static,
    ) -> Value<'k, R> {
        let take = A::TAKE_HOST;
        let closure = erase(take, function);
        let (args, mut recorder) = (bundle::nodes(args), self.recorder());
        if recorder.capabilities.is_gpu {
            let at = Location::caller();
            let message = format!("a kernel on a GPU cannot call the host or print, as at {at}");
            let help = "use a CPU back end, or leave the call out where `k.is_gpu()`";
            recorder.fail(Error::new(ErrorKind::Unsupported, message).with_help(help));
        }
        if recorder.hosts.is_empty() {
            recorder.tape.no_panic = Some(recorder.param(Role::Host, DType::Bool, Slot::Host(0)));
        }
        recorder.hosts.push(HostClosure { types: bundle::types::<A>(), closure });
        let slot = Slot::Host(recorder.hosts.len());
        let function = recorder.param(Role::Host, R::DTYPE, slot);
        recorder.used(&args);
        recorder.keep_inline();
        let result = recorder.define(R::DTYPE, |result| Statement::Host { function, args, result });
        Value::from_nodes(self, &[result])
    }

    /// As [`host`](Self::host), for a function that returns nothing.
    #[track_caller]
    pub fn inspect<A: Bundle<'k>>(
        self,
        args: A,
        function: impl Fn(A::Host) + Send + Sync + 'static,
    ) {
        _ = self.host(args, returning_true(function));
    }

    /// Prints a line such as `[17] speed = (0.5, 2)` to standard error, after the invocation's
    /// number. It is a [host call](Self::host).
    #[track_caller]
    pub fn print<A: Bundle<'k, Host: Debug>>(self, label: &str, values: A) {
        self.inspect((self.index(), values), printer::<A::Host>(label.to_owned()));
    }
}

// A closure made in a method of `Builder<'k>` would not be `'static`, so these are made outside.

fn erase<A: 'static, R: Element>(
    take: fn(&mut Words<'_>) -> A,
    function: impl Fn(A) -> R + Send + Sync + 'static,
) -> Arc<Closure> {
    Arc::new(move |words| to_bits(function(take(&mut Words(words.iter().copied())))))
}

fn returning_true<A>(function: impl Fn(A)) -> impl Fn(A) -> bool {
    move |args| {
        function(args);
        true
    }
}

fn printer<A: Debug>(label: String) -> impl Fn((u32, A)) {
    move |(invocation, values)| eprintln!("[{invocation}] {label} = {values:?}")
}
