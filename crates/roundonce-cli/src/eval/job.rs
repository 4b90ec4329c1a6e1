//! A kernel applied to stored arrays, one tile at a time unless it reduces.

use super::plan::Reason;
use super::reduction::Reduction;
use crate::common::stream::{Buffer, Pass, Workers};
use anyhow::Result;
use roundonce::{Arg, ArgType, DType, Kernel, Number, View, ViewMut};
use roundonce_files::{Array, Entry, Tile};
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Number(&'a Number),
    Stored(&'a Array),
    /// An array that the wanted result does not depend on.
    Unread(DType),
}

impl Operand<'_> {
    pub fn arg_type(self) -> ArgType {
        match self {
            Self::Number(number) => number.arg_type(),
            Self::Stored(array) => array.storage().0.into(),
            Self::Unread(dtype) => dtype.into(),
        }
    }

    /// The argument, with a zero in place of any array.
    pub fn stand_in(self) -> roundonce::Result<Arg<'static>> {
        let zero =
            |dtype: DType| View::from_bytes(&[0; 8][..dtype.size()], dtype, &[]).map(Arg::from);
        match self {
            Self::Number(number) => Ok((*number).into()),
            Self::Stored(array) => zero(array.storage().0),
            Self::Unread(dtype) => zero(dtype),
        }
    }
}

/// One array of the output.
pub struct Job<'a> {
    pub name: Cow<'a, str>,
    /// The type and shape of its elements: for an opaque array, bytes.
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub work: Work<'a>,
}

pub enum Work<'a> {
    Tiled(Tiled<'a>),
    Whole { reduction: Reduction<'a>, result: usize },
}

/// Work that gives any tile of the output from that tile of its operands.
pub enum Tiled<'a> {
    Copy { array: &'a Array, from: &'a str, reason: Reason },
    Compute { kernel: Kernel, operands: Vec<Operand<'a>>, result: usize },
}

/// One tile of each result, in C order, and of each stored operand.
pub struct Computed<'b> {
    pub results: Vec<&'b [u8]>,
    pub operands: Vec<View<'b>>,
}

impl<'a> Job<'a> {
    pub fn copy(name: &'a str, array: &'a Array, from: &'a str, reason: Reason) -> Self {
        let (dtype, shape) = array.storage();
        Self {
            name: name.into(),
            dtype,
            shape,
            work: Work::Tiled(Tiled::Copy { array, from, reason }),
        }
    }

    /// The kernel's result of this number, which has this `shape`.
    pub fn compute(
        name: Cow<'a, str>,
        kernel: &Kernel,
        operands: &[Operand<'a>],
        result: usize,
        shape: Vec<usize>,
    ) -> Self {
        let (dtype, kernel) = (kernel.result_types()[result], kernel.clone());
        if kernel.reduces() {
            let reduction = Reduction { kernel, operands: operands.to_vec() };
            return Self { name, dtype, shape, work: Work::Whole { reduction, result } };
        }
        // The results of a tuple have shapes of their own. What does not fit this one is no part of it.
        let keep_if_it_fits = |operand: &Operand<'a>| match *operand {
            Operand::Stored(array) if !broadcasts(array.shape(), &shape) => {
                Operand::Unread(array.storage().0)
            }
            operand => operand,
        };
        let operands = operands.iter().map(keep_if_it_fits).collect();
        Self { name, dtype, shape, work: Work::Tiled(Tiled::Compute { kernel, operands, result }) }
    }

    pub fn bytes(&self) -> u64 {
        self.shape.iter().fold(self.dtype.size() as u64, |bytes, &len| bytes * len as u64)
    }

    pub fn entry(&self) -> Entry {
        match self.copied() {
            Some(array) => Entry::like(&self.name, array),
            None => Entry::new(&self.name, self.dtype, &self.shape),
        }
    }

    /// The array that it copies, if that is all it does.
    pub fn copied(&self) -> Option<&'a Array> {
        match self.work {
            Work::Tiled(Tiled::Copy { array, .. }) => Some(array),
            _ => None,
        }
    }
}

impl Tiled<'_> {
    pub fn pass(&self, shape: &[usize], workers: Workers) -> Pass {
        match self {
            Self::Copy { array, .. } => workers.pass(shape, &[array], &[]),
            Self::Compute { kernel, operands, .. } => {
                workers.pass(shape, &Vec::from_iter(stored(operands)), kernel.result_types())
            }
        }
    }

    /// The elements of a `tile` of the output, in C order.
    pub fn tile<'b>(&self, tile: &Tile, buffer: &'b mut Buffer) -> Result<&'b [u8]> {
        Ok(self.tiles(tile, buffer)?.results[self.result()])
    }

    /// Its place in a tuple of results, or else 0.
    pub fn result(&self) -> usize {
        match *self {
            Self::Compute { result, .. } => result,
            Self::Copy { .. } => 0,
        }
    }

    /// That tile of each of the kernel's results. Only those of this job's shape are right.
    pub fn tiles<'b>(&self, tile: &Tile, buffer: &'b mut Buffer) -> Result<Computed<'b>> {
        let (kernel, operands) = match self {
            Self::Compute { kernel, operands, .. } => (kernel, operands),
            Self::Copy { array, .. } => {
                let size = array.storage().0.size();
                let part = buffer.parts(&[tile.elements() * size]).swap_remove(0);
                array.read(tile, part)?;
                return Ok(Computed { results: vec![part], operands: Vec::new() });
            }
        };
        let inputs: Vec<_> =
            stored(operands).map(|array| (array, tile.project(array.shape()))).collect();
        let input_lengths =
            inputs.iter().map(|(array, tile)| tile.elements() * array.storage().0.size());
        let output_lengths =
            kernel.result_types().iter().map(|dtype| tile.elements() * dtype.size());
        let mut parts = buffer.parts(&Vec::from_iter(input_lengths.chain(output_lengths)));
        let mut output_parts = parts.split_off(inputs.len());

        let args = arguments(operands, &inputs, parts)?;
        let outputs = output_parts.iter_mut().zip(kernel.result_types());
        let outputs = outputs.map(|(part, &dtype)| ViewMut::from_bytes(part, dtype, tile.shape()));
        kernel.run(&args, &mut outputs.collect::<Result<Vec<_>, _>>()?)?;
        let results = output_parts.into_iter().map(|part| &*part).collect();
        Ok(Computed { results, operands: stored_views(operands, args) })
    }
}

/// A kernel's arguments, with the tile of each stored operand in `inputs` read into one of `parts`.
pub fn arguments<'b>(
    operands: &[Operand<'_>],
    inputs: &[(&Array, Tile)],
    parts: Vec<&'b mut [u8]>,
) -> Result<Vec<Arg<'b>>> {
    let mut args = operands.iter().map(|it| it.stand_in()).collect::<Result<Vec<_>, _>>()?;
    let stored_args =
        args.iter_mut().zip(operands).filter(|(_, it)| matches!(it, Operand::Stored(_)));
    for (((arg, _), (array, tile)), part) in stored_args.zip(inputs).zip(parts) {
        if !part.is_empty() {
            array.read(tile, part)?;
        }
        *arg = View::from_bytes(part, array.storage().0, tile.shape())?.into();
    }
    Ok(args)
}

/// Those of a kernel's arguments that were read from files.
pub fn stored_views<'b>(operands: &[Operand<'_>], args: Vec<Arg<'b>>) -> Vec<View<'b>> {
    let view = |pair| match pair {
        (&Operand::Stored(_), Arg::Array(view)) => Some(view),
        _ => None,
    };
    operands.iter().zip(args).filter_map(view).collect()
}

pub fn stored<'a>(operands: &[Operand<'a>]) -> impl Iterator<Item = &'a Array> {
    operands.iter().filter_map(|operand| match operand {
        Operand::Stored(array) => Some(*array),
        _ => None,
    })
}

fn broadcasts(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len()
        && from.iter().rev().zip(to.iter().rev()).all(|(from, to)| from == to || *from == 1)
}
