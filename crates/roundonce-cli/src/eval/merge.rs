//! `roundonce merge`, which writes the expression of a method as mergekit defines it.

use super::binding::Binding;
use super::{Running, output};
use crate::Status;
use crate::common::report::{counted, printable};
use crate::common::selection::Selection;
use crate::common::semantics::Semantics;
use anyhow::{Context, Result, ensure};
use roundonce::{Expr, Number};
use std::ffi::OsString;
use std::str::FromStr;
use std::time::Instant;

#[derive(clap::Args)]
#[command(mut_arg("output", output::for_a_model))]
pub struct Args {
    method: Method,
    /// The model that the others were tuned from; for slerp, the one at t = 0. It is named `base`
    base: OsString,
    /// The tuned models, named model1, model2 and so on; for slerp, the one at t = 1
    #[arg(required = true)]
    models: Vec<OsString>,
    /// For slerp, how far to go. Like a weight or a density, it may be a formula, such as
    /// 'layer/(layers - 1)' [default: 0.5]
    #[arg(short, allow_hyphen_values = true)]
    t: Option<Setting>,
    /// The weight of a tuned model; give it once for all, or once for each [default: 1]
    #[arg(long, allow_hyphen_values = true)]
    weight: Vec<Setting>,
    /// The share of a tuned model's changes to keep; give it once for all, or once for each
    #[arg(long, allow_hyphen_values = true)]
    density: Vec<Setting>,
    /// Whether to divide by the sum of the weights [default: true for ties, and otherwise false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    normalize: Option<bool>,
    /// For DARE, what chooses the changes that are kept [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    #[command(flatten)]
    output: output::Args,
    #[command(flatten)]
    selection: Selection,
    /// The model that supplies every tensor that is not computed, such as base
    #[arg(long, value_name = "NAME")]
    rest: Option<String>,
    #[command(flatten)]
    running: Running,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    /// Along the great circle between two models, tensor by tensor
    Slerp,
    /// Keep each model's largest changes, and average those that agree in sign
    Ties,
    /// Keep random changes, rescale them, and add those that agree in sign
    #[value(alias = "dare_ties")]
    DareTies,
    /// Keep random changes, rescale them, and add them
    #[value(alias = "dare_linear")]
    DareLinear,
}

/// A number, or a formula of a tensor's layer.
#[derive(Clone)]
struct Setting(String);

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Text that parses both alone and in brackets cannot reach out of them.
        let [alone, enclosed] = [text.into(), format!("({text})")]
            .map(|it| Expr::parse(&it).map_err(|error| error.to_string()));
        let expr = alone.and(enclosed)?;
        if expr.result_count() > 1 {
            return Err("give one value, and repeat the option for each model".into());
        }
        match expr.variables().find(|name| !["layer", "layers"].contains(name)) {
            Some(name) => Err(format!(
                "a formula may use `layer` and `layers`, but not `{}`",
                printable(name)
            )),
            None => Ok(Self(text.into())),
        }
    }
}

pub fn run(args: Args) -> Result<Status> {
    let (start, text) = (Instant::now(), args.expression()?);
    let tuned = (1..)
        .zip(&args.models)
        .map(|(number, path)| Binding::model(&format!("model{number}"), path));
    let models =
        [Binding::model("base", &args.base)].into_iter().chain(tuned).collect::<Result<_>>()?;
    let expr = Expr::parse(&text).context("there are too many models for one merge")?;
    let Args { output, selection, rest, running, .. } = args;
    let (bindings, side, names, semantics) =
        (Vec::new(), Vec::new(), Vec::new(), Semantics::default());
    let args = super::Args {
        expr: text,
        bindings,
        output,
        selection,
        rest,
        side,
        names,
        running,
        semantics,
    };
    super::evaluate(&args, &expr, models, start)
}

impl Args {
    fn expression(&self) -> Result<String> {
        let is_slerp = self.method == Method::Slerp;
        for (option, is_given, applies) in [
            ("-t", self.t.is_some(), is_slerp),
            ("--weight", !self.weight.is_empty(), !is_slerp),
            ("--density", !self.density.is_empty(), !is_slerp),
            ("--normalize", self.normalize.is_some(), !is_slerp),
            ("--seed", self.seed.is_some(), !is_slerp && self.method != Method::Ties),
        ] {
            ensure!(applies || !is_given, "{option} does not apply to this method");
        }
        if is_slerp {
            ensure!(self.models.len() == 1, "slerp takes two models");
            return Ok(slerp(self.t.as_ref().map_or("0.5", |it| &it.0)));
        }
        ensure!(
            !self.density.is_empty(),
            "this method needs --density, the share of the changes to keep, such as 0.5"
        );
        let count = self.models.len();
        for (option, given) in [("--weight", self.weight.len()), ("--density", self.density.len())]
        {
            let models = counted(count as u64, "tuned model");
            ensure!(given <= 1 || given == count, "{option} is given {given} times, for {models}");
        }
        let changes = (1..=count).map(|number| self.change(number)).collect::<Result<String>>()?;
        Ok(changes + &self.mixture())
    }

    /// The statements that give `change1`, which is the weighted part that is kept of the first model's, and so on.
    fn change(&self, n: usize) -> Result<String> {
        let [weight, density] = [&self.weight, &self.density]
            .map(|it| it.get(n - 1).or(it.first()).map_or("1", |it| &it.0));
        if let Ok(number) = density.parse::<Number>() {
            let is_share = matches!(number, Number::Int(1))
                || matches!(number, Number::Float(it) if it > 0.0 && it <= 1.0);
            ensure!(is_share, "a density is above 0 and at most 1, but not {number}");
        }
        let start = format!(
            "weight{n} = ({weight}); density{n} = ({density}); delta{n} = model{n} - base\n"
        );
        Ok(start
            + &match self.method {
                Method::Ties => format!(
                    "dropped{n} = element_count - clip(floor(density{n}*element_count), 1, maximum(element_count, 1))\n\
                 least{n} = quantile(abs(delta{n}), maximum(dropped{n}, 0)/maximum(element_count - 1, 1), method='nearest')\n\
                 change{n} = where((abs(delta{n}) < least{n}) | (density{n} <= 0), 0, delta{n})*weight{n}\n"
                ),
                _ => format!(
                    "draw{n} = random_uniform(name_hash + {seed}, element_index, dtype=f32)\n\
                 kept{n} = where(draw{n} < density{n}, delta{n}, 0)\n\
                 before{n} = sum(abs(delta{n})); after{n} = sum(abs(kept{n}))\n\
                 change{n} = kept{n}*where(minimum(before{n}, after{n}) < 1e-7, 1, before{n}/after{n})*weight{n}\n",
                    seed = (n as u64) << 32 | u64::from(self.seed.unwrap_or(0)),
                ),
            })
    }

    fn mixture(&self) -> String {
        let numbers = || 1..=self.models.len();
        let sum = |term: &dyn Fn(usize) -> String| Vec::from_iter(numbers().map(term)).join(" + ");
        let (total, normalises) =
            (sum(&|n| format!("change{n}")), self.normalize.unwrap_or(self.method == Method::Ties));
        if self.method == Method::DareLinear {
            return match normalises {
                true => format!(
                    "weights = {}\nbase + ({total})/where(abs(weights) < 1e-8, 1, weights)",
                    sum(&|n| format!("weight{n}"))
                ),
                false => format!("base + ({total})"),
            };
        }
        let agreeing = numbers().map(|n| {
            format!("agrees{n} = maximum(sign(where(total < 0, -change{n}, change{n})), 0)\n")
        });
        let (start, mixed) = (
            format!("total = {total}\n{}", String::from_iter(agreeing)),
            sum(&|n| format!("change{n}*agrees{n}")),
        );
        match normalises {
            true => format!(
                "{start}weights = {}\nbase + ({mixed})/where(weights == 0, 1, weights)",
                sum(&|n| format!("weight{n}*agrees{n}"))
            ),
            false => format!("{start}base + ({mixed})"),
        }
    }
}

/// Tensors that are nearly parallel have no well-defined circle, and are interpolated linearly.
fn slerp(t: &str) -> String {
    format!(
        "t = ({t}); a = base; b = model1\n\
         size_a = sqrt(dot(a, a, axis=None)); size_b = sqrt(dot(b, b, axis=None))\n\
         cosine = dot(a, b, axis=None)/where(size_a > 1e-8, size_a, 1)/where(size_b > 1e-8, size_b, 1)\n\
         is_linear = abs(cosine) > 0.9995; theta = acos(where(is_linear, 0, cosine))\n\
         where(is_linear, 1 - t, sin((1 - t)*theta)/sin(theta))*a + where(is_linear, t, sin(t*theta)/sin(theta))*b"
    )
}
