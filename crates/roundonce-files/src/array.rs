//! One array in a file.

use crate::runs::{reversed, transposed};
use crate::source::Source;
use crate::{Block, InputFile, MAX_AXES, Result};
use roundonce_core::DType;
use std::fmt;
use std::sync::Arc;

/// The type of a stored array's elements.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// A type that kernels compute in.
    Typed(DType),
    /// Any other, such as `F8_E8M0`, under its name in the file. It is carried as bytes.
    Opaque(Box<str>),
}

impl Element {
    /// The type, unless it is opaque.
    pub fn dtype(&self) -> Option<DType> {
        match self {
            Self::Typed(dtype) => Some(*dtype),
            Self::Opaque(_) => None,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed(dtype) => dtype.fmt(f),
            Self::Opaque(name) => f.pad(&name.escape_debug().to_string()),
        }
    }
}

/// An array in a file: its description, and the means to read any part of it.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) element: Element,
    /// Shared by the tensors of a file that have the same.
    pub(crate) shape: Arc<[usize]>,
    pub(crate) fortran: bool,
    pub(crate) big_endian: bool,
    pub(crate) source: Arc<Source>,
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
    pub(crate) key: Option<Arc<String>>,
}

impl Array {
    /// The type of the elements.
    pub fn element(&self) -> &Element {
        &self.element
    }

    /// The length on each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn elements(&self) -> u64 {
        self.shape.iter().map(|&len| len as u64).product()
    }

    /// The size of the data.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The file that holds the array.
    pub fn file(&self) -> InputFile {
        InputFile(self.source.clone())
    }

    /// The key that chose the array, if it was opened as `PATH:KEY`.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref().map(String::as_str)
    }

    /// Whether the file is in Fortran order, which [`Grid::square`](crate::Grid::square)
    /// reads well.
    pub fn is_fortran(&self) -> bool {
        self.fortran && self.shape.iter().filter(|&&len| len > 1).count() > 1
    }

    /// What [`read`](Self::read) takes this array for: itself, or if it is opaque, a row of `u8`.
    pub fn storage(&self) -> (DType, Vec<usize>) {
        storage(&self.element, &self.shape, self.bytes)
    }

    /// Fills `buffer` with a `block` of the [storage](Self::storage), in C order and native byte
    /// order whatever the file's.
    ///
    /// # Panics
    /// If the block is outside the array, or the buffer is not of the block's size.
    pub fn read(&self, block: &Block, buffer: &mut [u8]) -> Result<()> {
        let (dtype, shape) = self.storage();
        let size = dtype.size();
        assert_eq!(buffer.len(), block.elements() * size, "the buffer holds exactly the block");
        if self.is_fortran() {
            let mut stored = vec![0; buffer.len()];
            self.read_runs(&transposed(block), &reversed(&shape), size, &mut stored)?;
            let transpose = match size {
                1 => fortran_to_c::<1>,
                2 => fortran_to_c::<2>,
                4 => fortran_to_c::<4>,
                8 => fortran_to_c::<8>,
                _ => fortran_to_c::<16>,
            };
            transpose(block.shape(), &stored, size, buffer);
        } else {
            self.read_runs(block, &shape, size, buffer)?;
        }
        if self.big_endian != cfg!(target_endian = "big") {
            swap_bytes(buffer, dtype);
        }
        Ok(())
    }

    fn read_runs(&self, block: &Block, full: &[usize], size: usize, into: &mut [u8]) -> Result<()> {
        let (run_len, runs) = crate::runs::runs(block, full);
        runs.enumerate().try_for_each(|(run, first)| {
            let part = &mut into[run * run_len * size..][..run_len * size];
            self.source.read_at(self.offset + first * size as u64, part)
        })
    }
}

/// An array with arithmetic is an argument of a kernel as it stands.
impl roundonce::blocks::Source for Array {
    fn dtype(&self) -> DType {
        self.storage().0
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn is_fortran(&self) -> bool {
        self.is_fortran()
    }

    fn read(&self, block: &Block, elements: &mut [u8]) -> std::result::Result<(), String> {
        self.read(block, elements).map_err(|error| error.to_string())
    }
}

pub(crate) fn storage(element: &Element, shape: &[usize], bytes: u64) -> (DType, Vec<usize>) {
    match element.dtype() {
        Some(dtype) => (dtype, shape.to_vec()),
        None => (DType::U8, vec![bytes as usize]),
    }
}

pub(crate) fn swap_bytes(elements: &mut [u8], dtype: DType) {
    elements.chunks_exact_mut(dtype.part().size()).for_each(<[u8]>::reverse);
}

/// Reorders elements of `SIZE` bytes, which lie `stride` bytes apart on the first axis of `from`.
fn fortran_to_c<const SIZE: usize>(shape: &[usize], from: &[u8], stride: usize, to: &mut [u8]) {
    match shape {
        _ if to.is_empty() => {}
        [] | [_] => {
            for (index, element) in to.chunks_exact_mut(SIZE).enumerate() {
                element.copy_from_slice(&from[index * stride..][..SIZE]);
            }
        }
        [len, rest @ ..] => {
            for (index, part) in to.chunks_exact_mut(to.len() / len).enumerate() {
                fortran_to_c::<SIZE>(rest, &from[index * stride..], stride * len, part);
            }
        }
    }
}

/// The elements in `shape`, provided that no product of its axes and an element size overflows.
pub(crate) fn count_elements(shape: &[usize]) -> std::result::Result<u64, String> {
    if shape.len() > MAX_AXES {
        return Err(format!("has {} axes; the limit is {MAX_AXES}", shape.len()));
    }
    let bits = shape.iter().try_fold(128_u64, |bits, &len| bits.checked_mul(len.max(1) as u64));
    match bits {
        Some(_) => Ok(shape.iter().map(|&len| len as u64).product()),
        None => Err(format!("has the shape {shape:?}, which is too large")),
    }
}
