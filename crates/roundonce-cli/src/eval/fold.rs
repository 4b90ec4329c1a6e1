//! `roundonce fold`.

use super::binding::Binding;
use super::output::{self, Output, Recipe};
use super::{Running, plan};
use crate::Status;
use crate::common::report;
use anyhow::{Context, Result, ensure};
use roundonce::Options;
use roundonce_files::Lora;
use std::ffi::OsString;
use std::time::Instant;

#[derive(clap::Args)]
#[command(mut_arg("output", output::for_a_model))]
#[command(mut_arg("like", |it| it.hide(true)))]
pub struct Args {
    /// The model that was tuned: a folder, an index or a .safetensors file
    base: OsString,
    /// The folder that PEFT saved, with its adapter_config.json
    adapter: OsString,
    #[command(flatten)]
    output: output::Args,
    #[command(flatten)]
    running: Running,
}

pub fn run(args: &Args) -> Result<Status> {
    let (start, workers) = (Instant::now(), args.running.workers());
    let bindings = [Binding::model("base", &args.base)?, Binding::model("adapter", &args.adapter)?];
    let [base, adapter] = bindings.each_ref().map(|it| it.checkpoint().expect("it was checked"));
    let lora = Lora::read(adapter)?;
    base.refuse_adapter().context("the base")?;
    report::passed_over(base);
    let options = Options::new().backend(args.running.backend).threads(workers.count());
    let (plan, output) =
        (plan::folding(base, &lora, &options)?, args.output.resolve(&bindings, None, 1)?);
    ensure!(
        output.as_ref().and_then(Output::like) != Some("adapter"),
        "the output would take the adapter's place or its side files; name another"
    );
    let metadata = |output: &Output<'_>| {
        let recipe = Recipe { expression: plan::FORMULA, options: Vec::new() };
        let mut metadata = output.metadata(&recipe, workers)?;
        // Some of the adapter's keys would make the model pass for an adapter.
        metadata.retain(|key, _| base.metadata().contains_key(key) || key == output::RECORD_KEY);
        Ok(metadata)
    };
    args.running.finish(&plan, output, &bindings, metadata, start)
}
