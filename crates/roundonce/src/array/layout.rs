//! Shapes, strides and broadcasting, apart from any memory.

use super::per_axis::PerAxis;
use crate::{DType, Error, ErrorKind, Result};
use smallvec::SmallVec;
use std::ops::Range;

/// NumPy's limit.
const MAX_DIMENSIONS: usize = 64;

/// One item for each operand, which in most calls needs no allocation.
pub(crate) type Few<T> = SmallVec<[T; 8]>;
pub(crate) type Shape = PerAxis<usize>;
pub(crate) type Strides = PerAxis<isize>;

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
        let shape = Shape::from_elem(len, 1);
        let strides = Strides::from_elem(dtype.size() as isize, 1);
        Self { dtype, shape, strides, len, contiguous: true }
    }

    pub(crate) fn c_order(dtype: DType, shape: &[usize]) -> Result<Self> {
        let len = element_count(dtype, shape)?;
        let mut strides = Strides::from_elem(0, shape.len());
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

    /// That of elements which are known to lie within some array.
    #[inline]
    pub(crate) fn within(dtype: DType, shape: &[usize], strides: &[isize]) -> Self {
        let (mut contiguous, mut len) = (true, 1);
        for (&extent, &stride) in shape.iter().zip(strides).rev() {
            contiguous &= extent == 1 || stride == (len * dtype.size()) as isize;
            len *= extent;
        }
        Self {
            dtype,
            shape: shape.into(),
            strides: strides.into(),
            len,
            contiguous: contiguous || len == 0,
        }
    }

    fn checked(dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Self> {
        if shape.len() != strides.len() {
            let message = format!("shape {} has {} strides", display(shape), strides.len());
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let len = element_count(dtype, shape)?;
        let spans = shape.iter().zip(strides).filter(|_| len > 0);
        let spans = spans.map(|(extent, stride)| stride.unsigned_abs().saturating_mul(extent - 1));
        let reach = spans.fold(dtype.size(), usize::saturating_add);
        if reach > isize::MAX as usize {
            let message = format!("strides {strides:?} reach beyond the address space");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        Ok(Self::within(dtype, shape, strides))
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
    let added = &other[..other.len().saturating_sub(shape.len())];
    shape.insert_from_slice(0, added);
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

/// The elements of a shape, or as many as can be counted.
pub(crate) fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &extent| size.saturating_mul(extent))
}

/// Sets `index` to the coordinates of a position in C order.
#[inline]
pub(crate) fn locate(shape: &[usize], mut position: usize, index: &mut [usize]) {
    for (coordinate, &extent) in index.iter_mut().zip(shape).rev() {
        (*coordinate, position) = (position % extent, position / extent);
    }
}

/// The position in C order of these coordinates.
pub(crate) fn position(shape: &[usize], index: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |position, (coordinate, extent)| position * extent + coordinate)
}

/// A shape as NumPy prints it.
pub(crate) fn display(shape: &[usize]) -> String {
    let extents: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}
