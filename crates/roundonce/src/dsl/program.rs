//! A kernel's source, and its recording for one target.

use super::host::HostClosure;
use super::interface::Interface;
use super::neighbours::Neighbours;
use super::recorder::{Capabilities, Recorder};
use super::signature::Name;
use super::{Artifact, Builder, Routine, Signature, ssa};
use crate::device::Place;
use crate::{Error, ErrorKind, Options, Result, Target};
use roundonce_ir::Module;
use std::cell::RefCell;
use std::fmt;

type Body<'a, S> = dyn for<'k> Fn(Builder<'k>, <S as Signature>::Handles<'k>) + 'a;

/// A kernel with the [`Signature`] `S`, ready to be compiled for any machine.
///
/// ```
/// use roundonce::dsl::*;
///
/// type Scale = (Uniform<[f32; 4]>, InOut<[f32; 4]>);
/// let program = Program::<Scale>::new(["gain", "color"], |_, (gain, color)| {
///     color.set(color.get().mul_add(gain, 0.5));
/// });
/// let mut colors = [[1.0, 2.0, 3.0, 4.0]];
/// program.compile(&Default::default())?.launch(1, ([2.0, 2.0, 2.0, 0.0], &mut colors))?;
/// assert_eq!(colors, [[2.5, 4.5, 6.5, 0.5]]);
/// # Ok::<(), roundonce::Error>(())
/// ```
pub struct Program<'a, S: Signature> {
    names: Vec<Name>,
    body: Box<Body<'a, S>>,
}

/// A kernel as the IR, with what it takes to launch it.
pub(super) struct Recording {
    pub module: Module,
    /// The copy of the module for the interior, if the kernel reads neighbours.
    pub interior: Option<(Module, Neighbours)>,
    pub fused: bool,
    pub interface: Interface,
    pub hosts: Vec<HostClosure>,
    /// A guess at the operations that an invocation runs.
    pub cost: usize,
}

impl<'a, S: Signature> Program<'a, S> {
    /// A kernel whose parameters have these names, for errors and C headers.
    ///
    /// `body` gets the [`Builder`] and a tuple with a handle for each parameter. Each compilation
    /// calls it once.
    pub fn new(
        names: S::Names<'_>,
        body: impl for<'k> Fn(Builder<'k>, S::Handles<'k>) + 'a,
    ) -> Self {
        let names = names.as_ref().iter().map(|&name| Name(name.to_owned())).collect();
        Self { names, body: Box::new(body) }
    }

    /// Compiles it to run here. Of the options, `backend`, `fusion` and `threads` apply.
    ///
    /// # Errors
    ///
    /// The first mistake that Rust's types cannot catch, such as the use of a value outside its
    /// block; a limit; or a back end that cannot run it.
    pub fn compile(&self, options: &Options) -> Result<Routine<S>> {
        let backend = options.backend;
        Routine::new(
            self.record(options, backend.mul_add_fuses(), backend.home() != Place::Host)?,
            options,
        )
    }

    /// Compiles it ahead of time, or to be read, for a target that need not be this machine. Of the
    /// options, only `fusion` applies.
    ///
    /// `name` starts each symbol. It is a letter followed by letters, digits and `_`, all ASCII.
    pub fn compile_for(&self, name: &str, target: Target, options: &Options) -> Result<Artifact> {
        Artifact::new(name, target, self.record(options, target.has_fma(), target.is_gpu())?)
    }

    fn record(&self, options: &Options, fma_is_fast: bool, is_gpu: bool) -> Result<Recording> {
        options.validate()?;
        if options.compute != crate::Compute::Auto {
            return Err(Error::new(ErrorKind::Value, "`compute` applies only to expressions")
                .with_help("cast the kernel's values"));
        }
        let fused = options.fusion.fuses(fma_is_fast);
        let capabilities = Capabilities { fma_is_fast, mul_add_fuses: fused, is_gpu };
        let recorder = RefCell::new(Recorder::new(capabilities));
        let k = Builder::new(&recorder);
        let handles = S::declare(k, &self.names);
        // As a function, so that an early return still stores the outputs.
        k.function(|(), _| (self.body)(k, handles)).call(());
        let mut recorder = recorder.into_inner();
        recorder.store_outputs();
        recorder.finish()?;
        let Recorder { tape, interface, hosts, neighbours, .. } = recorder;
        let module_with = |interior: Option<&Neighbours>| {
            let module = ssa::module(&tape, interior);
            debug_assert_eq!(roundonce_ir::verify(&module), Ok(()));
            module
        };
        let has_interior = !is_gpu && neighbours.has_reads();
        let interior = has_interior.then(|| (module_with(Some(&neighbours)), neighbours));
        Ok(Recording {
            module: module_with(None),
            interior,
            fused,
            interface,
            hosts,
            cost: tape.kernel.cost,
        })
    }
}

impl<S: Signature> fmt::Debug for Program<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.names.iter().map(|name| &name.0).collect();
        f.debug_struct("Program").field("parameters", &names).finish_non_exhaustive()
    }
}
