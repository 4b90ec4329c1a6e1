//! Finds what a device gets wrong, by comparing a kernel of probes with the interpreter.
//!
//! Each ability that fails is taken away, so that software does its work, and the probes run again.
//! A device is refused if they fail with nothing left to take away.

mod operands;
mod probes;

use crate::{Abilities, Ability, Argument, Context, Description, Error, Result, Routine};
use operands::{Column, ROWS};
use probes::Probe;
use roundonce_ir::{DType, Executable, Interpreter, Module, Role};
use std::fmt;
use std::ops::Range;

/// An ability that a device is not trusted with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortcoming {
    /// What it is not asked to do.
    pub ability: Ability,
    /// Why not.
    pub reason: String,
}

impl fmt::Display for Shortcoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.ability, self.reason)
    }
}

/// The abilities that are left to a device with these shortcomings.
pub(crate) fn remaining(shortcomings: &[Shortcoming]) -> Abilities {
    Abilities::without(shortcomings.iter().map(|it| it.ability))
}

pub(crate) fn shortcomings(context: &'static Context) -> Result<Vec<Shortcoming>> {
    find(admitted(&context.description), |module, abilities, columns| {
        on_device(&Routine::load(context, module, true, abilities)?, module, columns)
    })
}

/// What the device does not promise. A sample cannot show that a quotient is always right, so for
/// that both the promise and the test are needed.
fn admitted(description: &Description) -> Vec<Shortcoming> {
    let has = |extension| description.has_extension(extension);
    let has_atomics = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics");
    let (absent, inexact) = ("the device has none", "the device does not promise to round it");
    let promises = [
        (has("cl_khr_fp64"), Ability::Arithmetic(DType::F64), absent),
        (description.rounds_division, Ability::Division(DType::F32), inexact),
        (description.rounds_division, Ability::SquareRoot(DType::F32), inexact),
        (has_atomics, Ability::WideAtomics, absent),
    ];
    let broken = promises.into_iter().filter(|promise| !promise.0);
    broken.map(|(_, ability, reason)| Shortcoming { ability, reason: reason.into() }).collect()
}

/// Adds to what is `known` until the probes pass. `run` fills the columns of a module's outputs.
fn find(
    mut known: Vec<Shortcoming>,
    run: impl Fn(&Module, &Abilities, &mut [Column]) -> Result<()>,
) -> Result<Vec<Shortcoming>> {
    let (module, probes) = probes::all();
    let operands = operands::columns(&module);
    let mut expected = operands.clone();
    interpret(&module, &mut expected);
    loop {
        let (abilities, mut actual) = (remaining(&known), operands.clone());
        let double = Ability::Arithmetic(DType::F64);
        match run(&module, &abilities, &mut actual) {
            Err(Error::Build(_)) if abilities.has(double) => {
                known.push(Shortcoming { ability: double, reason: "it does not compile".into() });
                continue;
            }
            outcome => outcome?,
        }
        let failure = |probe: &Probe| Some((probe.ability, probe.failure(&expected, &actual)?));
        let failures = Vec::from_iter(probes.iter().filter_map(failure));
        let Some((_, first_reason)) = failures.first().cloned() else { return Ok(known) };
        let before = known.len();
        for (ability, reason) in failures {
            if let Some(ability) = ability.filter(|&ability| remaining(&known).has(ability)) {
                known.push(Shortcoming { ability, reason });
            }
        }
        if known.len() == before {
            return Err(Error::Unfit(format!("the device fails its self-test: {first_reason}")));
        }
    }
}

fn interpret(module: &Module, columns: &mut [Column]) {
    let args = Vec::from_iter(columns.iter_mut().map(Column::first));
    // SAFETY: each parameter is an array, and has a column of its type.
    unsafe { Interpreter::new(module.clone(), true).run(&args, ROWS, false) }
        .expect("the interpreter cannot fail");
}

fn on_device(routine: &Routine, module: &Module, columns: &mut [Column]) -> Result<()> {
    let transfers = columns.iter_mut().zip(&module.params).map(|(column, param)| {
        let (first, size) = (column.first(), param.ty.size());
        move |rows: Range<usize>, packed: *mut u8| {
            let own = first.wrapping_add(rows.start * size);
            let (from, to) = if param.role == Role::Input { (own, packed) } else { (packed, own) };
            // SAFETY: the column has these rows, and the device gives room for them.
            unsafe { to.copy_from_nonoverlapping(from, rows.len() * size) }
        }
    });
    let transfers = Vec::from_iter(transfers);
    let args = Vec::from_iter(transfers.iter().map(|transfer| Argument::Host(transfer)));
    // SAFETY: each parameter is an array on the host.
    unsafe { routine.launch(&args, ROWS) }
}

#[cfg(test)]
mod tests;
