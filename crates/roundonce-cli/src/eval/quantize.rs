//! `roundonce quantize` and `roundonce dequantize`.

use super::Running;
use super::binding::{Binding, Value};
use super::output::{self, Output, Recipe};
use super::plan::{self, Codes, Plan};
use crate::Status;
use crate::common::report;
use crate::common::selection::Selection;
use anyhow::Result;
use roundonce::Options;
use roundonce_files::Checkpoint;
use std::ffi::OsString;
use std::time::Instant;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The type of the codes
    codes: Codes,
    #[command(flatten)]
    conversion: Conversion,
    #[command(flatten)]
    selection: Selection,
}

#[derive(clap::Args)]
#[command(mut_arg("output", output::for_a_model), mut_arg("like", |it| it.hide(true)))]
pub struct Conversion {
    /// A model folder, an index or a .safetensors file
    model: OsString,
    #[command(flatten)]
    output: output::Args,
    #[command(flatten)]
    running: Running,
}

pub fn quantize(args: &Args) -> Result<Status> {
    let (start, mut binding) = (Instant::now(), Binding::model("model", &args.conversion.model)?);
    if let Value::Checkpoint(model) = &mut binding.value {
        args.selection.apply(&mut [model])?;
    }
    let options = args.selection.words().concat();
    let recipe = Recipe { expression: &args.codes.formula("own", "f64"), options };
    args.conversion.run(&[binding], &recipe, start, |model, options| {
        plan::quantising(model, args.codes, &args.selection, options)
    })
}

pub fn dequantize(args: &Conversion) -> Result<Status> {
    let (start, binding) = (Instant::now(), Binding::model("model", &args.model)?);
    args.run(
        &[binding],
        &Recipe { expression: "codes * scales", options: Vec::new() },
        start,
        plan::dequantising,
    )
}

impl Conversion {
    fn run<'a>(
        &self,
        bindings: &'a [Binding; 1],
        recipe: &Recipe<'_>,
        start: Instant,
        plan: impl FnOnce(&'a Checkpoint, &Options) -> Result<Plan<'a>>,
    ) -> Result<Status> {
        let (model, workers) =
            (bindings[0].checkpoint().expect("it was checked"), self.running.workers());
        model.refuse_adapter()?;
        report::passed_over(model);
        let plan =
            plan(model, &Options::new().backend(self.running.backend).threads(workers.count()))?;
        let metadata = |output: &Output<'_>| {
            let mut metadata = output.metadata(recipe, workers)?;
            metadata.retain(|key, _| !key.contains("quantization"));
            Ok(metadata)
        };
        self.running.finish(
            &plan,
            self.output.resolve(bindings, None, 1)?,
            bindings,
            metadata,
            start,
        )
    }
}
