//! Tensors that serve another, as its scales do, and that broadcast to it.

use super::binding::{Binding, Value, check_name};
use super::plan::is_float;
use anyhow::{Context, Result, ensure};
use roundonce::{DType, Expr};
use roundonce_files::{Array, Checkpoint};
use std::str::FromStr;

/// A name, in which `*` stands for that of a tensor.
#[derive(Clone)]
pub struct Pattern(String);

impl Pattern {
    pub fn of(&self, tensor: &str) -> String {
        self.0.replace('*', tensor)
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_valid = text.matches('*').count() == 1;
        is_valid
            .then(|| Self(text.into()))
            .ok_or("a name needs one *, which stands for the tensor's own, as in '*_scale'")
    }
}

/// One `--side`.
#[derive(Clone)]
pub struct Request {
    name: String,
    pattern: Pattern,
}

impl FromStr for Request {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, pattern) = text.split_once('=').unwrap_or((text, "*"));
        Ok(Self { name: name.into(), pattern: pattern.parse()? })
    }
}

impl Request {
    pub fn words(&self) -> [String; 2] {
        ["--side".into(), format!("{}={}", self.name, self.pattern.0)]
    }
}

pub struct Side {
    pub checkpoint: Checkpoint,
    pattern: Pattern,
    /// Whether its tensors lie among those that they serve.
    pub is_inside: bool,
}

impl Side {
    /// The name of the one that serves `tensor`.
    pub fn name_for(&self, tensor: &str) -> String {
        self.pattern.of(tensor)
    }

    pub fn of(&self, tensor: &str) -> Option<&Array> {
        self.checkpoint.get(&self.name_for(tensor))
    }
}

/// Makes sides of what was requested, and of any checkpoint that can only be the scales of another's codes.
pub fn bind(bindings: &mut Vec<Binding>, requests: &[Request], expr: &Expr) -> Result<()> {
    let implied = bindings.iter().filter(|it| {
        has_only_scales(it, bindings) && requests.iter().all(|own| own.name != it.name)
    });
    let implied = Vec::from_iter(
        implied.map(|it| Request { name: it.name.clone(), pattern: Pattern("*".into()) }),
    );
    for Request { name, pattern } in requests.iter().cloned().chain(implied) {
        check_name(&name)?;
        ensure!(
            expr.variables().any(|it| it == name),
            "--side {name}: the expression does not use `{name}`"
        );
        let own = bindings.iter().position(|it| it.name == name);
        let holder = own.or(bindings.iter().position(|it| it.is_used && it.checkpoint().is_some()));
        let checkpoint = holder.and_then(|it| bindings[it].checkpoint().cloned());
        let checkpoint = checkpoint.with_context(|| {
            format!("--side {name} needs a checkpoint to take its tensors from")
        })?;
        ensure!(
            own.is_some() || pattern.0 != "*",
            "--side {name}: bind `{name}` to a checkpoint, or name its tensors, as in --side {name}='*_scale'"
        );
        let value = Value::Side(Side { checkpoint, pattern, is_inside: own.is_none() });
        match own {
            Some(own) => bindings[own].value = value,
            None => bindings.push(Binding { name, value, is_used: true }),
        }
    }
    Ok(())
}

/// Whether each of its tensors is a float, and smaller than codes of the same name in one other operand.
fn has_only_scales(binding: &Binding, all: &[Binding]) -> bool {
    let Some(scales) = binding.checkpoint().filter(|it| binding.is_used && it.tensors().len() > 0)
    else {
        return false;
    };
    all.iter().filter(|it| it.is_used).filter_map(Binding::checkpoint).any(|other| {
        scales.tensors().all(|(name, scale)| {
            is_float(scale)
                && other
                    .get(name)
                    .is_some_and(|it| is_codes(it) && it.elements() > scale.elements())
        })
    })
}

/// Whether each element is a number of one byte, which a scale turns into a weight.
pub fn is_codes(array: &Array) -> bool {
    array.element().dtype().is_some_and(|it| it.is_float8() || it == DType::I8)
}
