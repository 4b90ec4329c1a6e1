//! Shapes, strides and broadcasting, apart from any memory.

use crate::{DType, Error, ErrorKind, Result};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// NumPy's limit.
const MAX_DIMENSIONS: usize = 64;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Where each element lies, in bytes from the first. Its length and its reach fit `isize`.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
    pub(crate) strides: Strides,
    pub(crate) len: usize,
    /// Whether the elements are packed in C order.
    pub(crate) contiguous: bool,
}

impl Layout {
    /// The layout of a slice.
    #[inline]
    pub(crate) fn vector(dtype: DType, len: usize) -> Self {
        let shape = Shape::from_buf_and_len([len, 0, 0, 0], 1);
        let strides = Strides::from_buf_and_len([dtype.size() as isize, 0, 0, 0], 1);
        Self { dtype, shape, strides, len, contiguous: true }
    }

    pub(crate) fn c_order(dtype: DType, shape: &[usize]) -> Result<Self> {
        let len = element_count(dtype, shape)?;
        let mut strides: Strides = smallvec![0; shape.len()];
        let mut step = dtype.size();
        for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
            *stride = step as isize;
            step *= extent;
        }
        Ok(Self { dtype, shape: Shape::from_slice(shape), strides, len, contiguous: true })
    }

    #[inline]
    pub(crate) fn strided(dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Self> {
        match (shape, strides) {
            (&[len @ 1..=0xfff_ffff], &[stride]) if stride == dtype.size() as isize => {
                Ok(Self::vector(dtype, len))
            }
            _ => Self::checked(dtype, shape, strides),
        }
    }

    fn checked(dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Self> {
        if shape.len() != strides.len() {
            let message = format!("shape {} has {} strides", display(shape), strides.len());
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let len = element_count(dtype, shape)?;
        let (mut contiguous, mut step, mut reach) = (true, dtype.size(), dtype.size());
        for (&extent, &stride) in shape.iter().zip(strides).rev().filter(|_| len > 0) {
            contiguous &= extent == 1 || stride == step as isize;
            step *= extent;
            reach = reach.saturating_add(stride.unsigned_abs().saturating_mul(extent - 1));
        }
        if reach > isize::MAX as usize {
            let message = format!("strides {strides:?} reach beyond the address space");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let (shape, strides) = (Shape::from_slice(shape), Strides::from_slice(strides));
        Ok(Self { dtype, shape, strides, len, contiguous })
    }

    /// The bytes that the elements lie within, relative to the first.
    #[inline]
    pub(crate) fn reach(&self) -> Range<isize> {
        if self.contiguous {
            return 0..(self.len * self.dtype.size()) as isize;
        }
        let mut reach = 0..self.dtype.size() as isize;
        for (&extent, &stride) in self.shape.iter().zip(&self.strides) {
            let farthest = stride * (extent as isize - 1);
            reach = reach.start + farthest.min(0)..reach.end + farthest.max(0);
        }
        reach
    }

    /// Checks that every element lies within `available` bytes when the first is at `offset`.
    pub(crate) fn check_within(&self, offset: usize, available: usize) -> Result<()> {
        let reach = self.reach();
        let end = offset.checked_add_signed(reach.end);
        if offset.checked_add_signed(reach.start).is_some() && end.is_some_and(|e| e <= available) {
            return Ok(());
        }
        let message = format!(
            "{} of shape {} with strides {:?} from byte {offset} does not lie within {available} bytes",
            self.dtype,
            display(&self.shape),
            self.strides,
        );
        Err(Error::new(ErrorKind::Shape, message))
    }

    /// Checks that no two elements share a byte, by requiring that the dimensions nest.
    pub(crate) fn check_writable(&self) -> Result<()> {
        if self.contiguous {
            return Ok(());
        }
        let steps = self.strides.iter().map(|stride| stride.unsigned_abs());
        let mut dimensions: SmallVec<[_; 4]> = steps.zip(self.shape.iter().copied()).collect();
        dimensions.sort_unstable();
        let mut covered = self.dtype.size();
        for (step, extent) in dimensions.into_iter().filter(|&(_, extent)| extent > 1) {
            if step < covered {
                let message = format!(
                    "an output's elements may overlap: shape {} with strides {:?}",
                    display(&self.shape),
                    self.strides,
                );
                return Err(Error::new(ErrorKind::Shape, message));
            }
            covered += step * (extent - 1);
        }
        Ok(())
    }

    /// The stride along `axis` of a shape of `rank` dimensions that this layout broadcasts to.
    #[inline]
    pub(crate) fn broadcast_stride(&self, rank: usize, axis: usize) -> isize {
        match (axis + self.shape.len()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }
}

fn element_count(dtype: DType, shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_DIMENSIONS {
        let message = format!("{} dimensions are over the limit of {MAX_DIMENSIONS}", shape.len());
        return Err(Error::new(ErrorKind::Limit, message));
    }
    // An empty array's other extents must fit too, or its strides would overflow.
    let bytes = shape.iter().fold(dtype.size(), |bytes, &n| bytes.saturating_mul(n.max(1)));
    if bytes > isize::MAX as usize {
        let message = format!("{dtype} of shape {} is too large to address", display(shape));
        return Err(Error::new(ErrorKind::Shape, message));
    }
    Ok(shape.iter().product())
}

/// Broadcasts `shape` with `other`, as NumPy does. It is left unchanged if they do not agree.
pub(crate) fn broadcast(shape: &mut Shape, other: &[usize]) -> bool {
    if shape.iter().eq(other) {
        return true;
    } else if !compatible(shape, other) {
        return false;
    }
    shape.insert_from_slice(0, &other[..other.len().saturating_sub(shape.len())]);
    for (extent, &theirs) in shape.iter_mut().rev().zip(other.iter().rev()) {
        if *extent == 1 {
            *extent = theirs;
        }
    }
    true
}

pub(crate) fn compatible(a: &[usize], b: &[usize]) -> bool {
    a.iter().rev().zip(b.iter().rev()).all(|(&a, &b)| a == b || a == 1 || b == 1)
}

/// Whether `shape` can be stretched to exactly `target`.
pub(crate) fn broadcasts_to(shape: &[usize], target: &[usize]) -> bool {
    shape.len() <= target.len()
        && shape.iter().rev().zip(target.iter().rev()).all(|(&a, &b)| a == b || a == 1)
}

/// A shape as NumPy prints it.
pub(crate) fn display(shape: &[usize]) -> String {
    let extents: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}
