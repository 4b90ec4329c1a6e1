//! The plans that turn a model's weights into codes with a scale for each row, and back.
//!
//! The layout is that of compressed-tensors, which `transformers` and vLLM read.

use super::matching::{Reason, is_float};
use super::quantised::{Quantised, split};
use super::{Kind, Plan};
use crate::common::report::refuse;
use crate::common::selection::Selection;
use crate::eval::job::Job;
use crate::eval::per_tensor::numbered;
use crate::eval::side::is_codes;
use crate::eval::ties;
use anyhow::{Context, Result, bail, ensure};
use roundonce::{Arg, Options};
use roundonce_files::{Checkpoint, Config, Quantisation};
use serde_json::json;
use std::collections::BTreeSet;

/// What the name of a weight's scales adds to its own.
const SCALE: &str = "_scale";
/// The names of linear layers, beside those that end in `_proj`.
const LINEAR: &str = "query key value query_key_value dense dense_h_to_4h dense_4h_to_h fc1 fc2 \
    q k v o wi wi_0 wi_1 wo w1 w2 w3 q_lin k_lin v_lin out_lin lin1 lin2";
/// The scales of activations, which mean nothing once the weights are floats.
const OF_ACTIVATIONS: [&str; 5] = ["input_scale", "output_scale", "q_scale", "k_scale", "v_scale"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Codes {
    /// float8_e4m3fn
    #[value(alias = "float8_e4m3fn")]
    Fp8,
    /// From -127 to 127
    #[value(alias = "i8")]
    Int8,
}

impl Codes {
    /// The codes and the scales of a matrix `w`. A loader keeps scales in the type of the weights, and
    /// rounding them up keeps every code in range. A quotient in `wide` rounds again as the exact one would.
    pub fn formula(self, own: &str, wide: &str) -> String {
        let (largest, codes) = match self {
            Self::Fp8 => (448, "float8_e4m3fn(quotient)"),
            Self::Int8 => (127, "i8(rint(quotient))"),
        };
        format!(
            "most = {wide}(max(abs(w), axis=1, keepdims=True)); \
             scale = {own}(where(most == 0, 1, div(most, {largest}, rounding='rup')), rounding='rup'); \
             quotient = {wide}(w) / scale; ({codes}, scale)"
        )
    }

    fn config(self, ignored: BTreeSet<&str>) -> serde_json::Value {
        let (kind, format) = match self {
            Self::Fp8 => ("float", "float-quantized"),
            Self::Int8 => ("int", "int-quantized"),
        };
        let weights = json!({ "num_bits": 8, "type": kind, "strategy": "channel", "symmetric": true, "dynamic": false });
        json!({
            "quant_method": "compressed-tensors",
            "format": format,
            "quantization_status": "compressed",
            "config_groups": { "group_0": { "targets": ["Linear"], "format": format, "weights": weights } },
            "ignore": ignored,
        })
    }
}

pub fn quantising<'a>(
    model: &'a Checkpoint,
    codes: Codes,
    selection: &Selection,
    options: &Options,
) -> Result<Plan<'a>> {
    let quantised = Quantised::find([model].into_iter());
    if let Some((name, array)) = model
        .tensors()
        .find(|(name, it)| quantised.contains(name, it) || it.storage().0.is_float8())
    {
        bail!(
            "the model is quantised already: {name:?} is {}\n  help: run `roundonce dequantize` first",
            array.element()
        );
    }
    ensure!(
        model.config().is_none_or(Config::is_of_transformers),
        "the model's config.json is not that of `transformers`, so its loader would not know the layout"
    );
    let (mut plan, mut ignored) =
        (Plan { kind: Kind::Model, ..Plan::default() }, BTreeSet::from(["lm_head"]));
    for (name, array) in model.tensors() {
        let (layer, own) = split(name);
        let is_matrix = own == "weight" && is_float(array) && array.shape().len() == 2;
        let is_linear = is_linear(layer)
            || selection.is_explicit()
                && !layer.contains("embed")
                && !ties::is_head(name)
                && !is_transposed(layer);
        let Some(dtype) = array
            .element()
            .dtype()
            .filter(|_| is_matrix && is_linear && array.elements() > 0 && selection.selects(name))
        else {
            ignored.extend(is_matrix.then_some(layer));
            let reason =
                if selection.selects(name) { Reason::NotLinear } else { Reason::Unselected };
            plan.jobs.push(Job::copy(name, array, "model", reason));
            continue;
        };
        let text = codes.formula(dtype.name(), if dtype.size() == 2 { "f32" } else { "f64" });
        let named =
            |result| if result == 0 { name.into() } else { format!("{name}{SCALE}").into() };
        let jobs = Job::of_text(named, &text, vec![("w", Arg::Source(array))], options);
        plan.jobs.extend(jobs.with_context(|| format!("for the tensor {name:?}"))?);
    }
    ensure!(
        plan.jobs.len() > model.tensors().len(),
        "no selected tensor is named as the weight of a linear layer\n  help: --only GLOB names those that are"
    );
    Ok(Plan { quantisation: Quantisation::Described(codes.config(ignored)), ..plan })
}

/// A loader decodes only linear layers, and would take the codes of any other for its weights.
fn is_linear(layer: &str) -> bool {
    let own = split(layer).1;
    numbered(layer).is_some()
        && !is_transposed(layer)
        && (own.ends_with("_proj") || LINEAR.split_whitespace().any(|it| it == own))
}

/// GPT-2 has these names for a class of its own.
fn is_transposed(layer: &str) -> bool {
    split(layer).1.starts_with("c_")
}

pub fn dequantising<'a>(model: &'a Checkpoint, options: &Options) -> Result<Plan<'a>> {
    let quantised = Quantised::find([model].into_iter());
    let scales_of = |name: &str| {
        let (codes, scales) = (model.get(name)?, model.get(&format!("{name}{SCALE}"))?);
        let is_by_row =
            matches!((codes.shape(), scales.shape()), ([rows, _], [same, 1]) if rows == same);
        (is_codes(codes)
            && is_float(scales)
            && (is_by_row || scales.elements() == 1 && scales.shape().len() <= codes.shape().len()))
        .then_some(scales)
    };
    let floats = model.tensors().filter(|(name, it)| is_float(it) && !quantised.contains(name, it));
    let usual = floats.map(|it| it.1).max_by_key(|it| it.elements());
    let (mut plan, mut faults) = (
        Plan { kind: Kind::Model, quantisation: Quantisation::None, ..Plan::default() },
        Vec::new(),
    );
    for (name, array) in model.tensors() {
        if let Some(scales) = scales_of(name) {
            let text = format!("{}(f64(codes) * scales)", usual.unwrap_or(scales).element());
            let args = vec![("codes", Arg::Source(array)), ("scales", Arg::Source(scales))];
            plan.jobs.extend(Job::of_text(|_| name.into(), &text, args, options)?);
        } else if name.strip_suffix(SCALE).and_then(scales_of).is_some()
            || OF_ACTIVATIONS.contains(&split(name).1)
        {
            plan.omitted.push((name, Reason::Serves));
        } else if quantised.contains(name, array) {
            faults.push((name, format!("{} {:?}", array.element(), array.shape())));
        } else {
            plan.jobs.push(Job::copy(name, array, "model", Reason::NotLinear));
        }
    }
    refuse(
        "the model is quantised in another layout than FP8 or int8 codes with a `weight_scale` for each row or tensor",
        faults,
        "convert it with the library that wrote it, or write its formula for `roundonce eval --side`",
    )?;
    ensure!(
        plan.jobs.iter().any(|job| job.copied().is_none()),
        "the model has no codes, so it is not quantised"
    );
    Ok(plan)
}
