//! The `NAME=VALUE` arguments of `eval`.

use super::per_tensor::PerTensor;
use super::side::Side;
use crate::common::report::printable;
use anyhow::{Context, Result, anyhow, bail, ensure};
use roundonce::graph::normalised;
use roundonce::{ErrorKind, Expr, Number};
use roundonce_files::{Array, Checkpoint, Contents, Error};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

pub struct Binding {
    pub name: String,
    pub value: Value,
    /// Whether the expression reads it.
    pub is_used: bool,
}

pub enum Value {
    Number(Number),
    Array(Array),
    Checkpoint(Checkpoint),
    Side(Side),
    PerTensor(PerTensor),
}

impl Binding {
    /// Reads the number, or the headers of the file.
    pub fn load(argument: &OsStr, used: &HashSet<&str>) -> Result<Self> {
        let (name, value) = split(argument).with_context(|| {
            format!("`{}` is not NAME=VALUE, as in a=x.npy or t=0.3; an expression with spaces needs quotes", argument.display())
        })?;
        check_name(name)?;
        Ok(Self {
            name: name.into(),
            is_used: used.iter().any(|it| normalised(it) == normalised(name)),
            value: Value::load(value).with_context(|| format!("`{name}`"))?,
        })
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match &self.value {
            Value::Checkpoint(checkpoint) => Some(checkpoint),
            _ => None,
        }
    }

    pub fn side(&self) -> Option<&Side> {
        if let Value::Side(side) = &self.value { Some(side) } else { None }
    }

    /// The one checkpoint that a subcommand takes as its `name`.
    pub fn model(name: &str, path: &OsStr) -> Result<Self> {
        let value = Value::load(path).with_context(|| format!("the {name}"))?;
        let binding = Self { name: name.into(), value, is_used: true };
        ensure!(
            binding.checkpoint().is_some(),
            "the {name} must be a model folder, an index or a .safetensors file"
        );
        Ok(binding)
    }
}

impl Value {
    pub fn load(value: &OsStr) -> Result<Self> {
        let text = value.to_string_lossy();
        let not_a_number = match text.parse() {
            Ok(number) => return Ok(Self::Number(number)),
            Err(error) => error,
        };
        let path = in_home(Path::new(value));
        match roundonce_files::open(&path) {
            Ok(Contents::Array(array)) => Ok(Self::Array(array)),
            Ok(Contents::Checkpoint(checkpoint)) => Ok(Self::Checkpoint(checkpoint)),
            Ok(Contents::Archive(archive)) => Ok(Self::Array(archive.array(None)?)),
            Err(Error::Read { path: absent, cause })
                if absent == path && cause.kind() == io::ErrorKind::NotFound =>
            {
                if not_a_number.help().is_some() || not_a_number.kind() != ErrorKind::Syntax {
                    return Err(anyhow!("{not_a_number}"));
                }
                bail!("`{}` is not a number, and there is no such file or folder", printable(&text))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// Some shells leave the `~` of `a=~/model` alone.
pub fn in_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// Cuts at the first `=`, since a path may hold more.
fn split(argument: &OsStr) -> Option<(&str, &OsStr)> {
    let bytes = argument.as_encoded_bytes();
    let equals = bytes.iter().position(|&byte| byte == b'=')?;
    // SAFETY: the bytes are those of an `OsStr`, cut just after an ASCII character.
    let value = unsafe { OsStr::from_encoded_bytes_unchecked(&bytes[equals + 1..]) };
    Some((std::str::from_utf8(&bytes[..equals]).ok()?, value))
}

/// Checks that an expression could refer to `name`.
pub fn check_name(name: &str) -> Result<()> {
    let is_word = Expr::parse(&format!("{name} = 0; 0")).is_ok()
        && !name.contains(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_');
    ensure!(is_word, "`{}` is not a name: use letters, digits and `_`", printable(name));
    Ok(())
}
