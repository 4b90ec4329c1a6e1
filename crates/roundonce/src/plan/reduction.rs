//! What a reduction does to its terms, and to their shape.

use crate::array::layout::{self, Shape};
use crate::{DType, Error, ErrorKind, Result};
use roundonce_ir::Op;

/// How terms become one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    /// The exact sum of floats, of which each element has one or more.
    Sum,
    /// That over the count of elements.
    Mean,
    /// The exact sum of the products of two floats.
    Dot,
    /// An operation whose order cannot show.
    Combine(Op),
    /// The first index of what `Op::Min` or `Op::Max` would give.
    Position(Op),
    /// The product of floats, in runs of [`RUN`](Self::RUN) from left to right, and then of those alike.
    Product,
}

impl Fold {
    pub(crate) const RUN: usize = 256;

    pub(crate) fn depends_on_order(self) -> bool {
        matches!(self, Self::Position(_) | Self::Product)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Reduction {
    pub(crate) fold: Fold,
    pub(crate) result: DType,
    /// `None` for all. A negative one counts from the last.
    pub(crate) axes: Option<Box<[i64]>>,
    pub(crate) keepdims: bool,
}

/// The shapes of one stage in one call.
#[derive(Clone)]
pub(crate) struct Extents {
    /// That of its terms.
    pub(crate) domain: Shape,
    /// The same, with 1 for each axis that is reduced.
    pub(crate) kept: Shape,
    pub(crate) result: Shape,
}

impl Reduction {
    pub(crate) fn extents(&self, domain: Shape) -> Result<Extents> {
        let refuse = |message: String| Error::new(ErrorKind::Shape, message);
        let rank = domain.len() as i64;
        let mut reduced = vec![self.axes.is_none(); domain.len()];
        // As in NumPy, a single value passes for a row of one.
        let is_lone_axis = rank == 0 && matches!(self.axes.as_deref(), Some([0 | -1]));
        for &axis in self.axes.iter().flatten().filter(|_| !is_lone_axis) {
            if !(-rank..rank).contains(&axis) {
                let shape = layout::display(&domain);
                return Err(refuse(format!("there is no axis {axis} in shape {shape}")));
            }
            if std::mem::replace(&mut reduced[axis.rem_euclid(rank) as usize], true) {
                return Err(refuse(format!("axis {axis} is named twice")));
            }
        }
        let axes = || domain.iter().copied().zip(reduced.iter().copied());
        let needs_a_term =
            matches!(self.fold, Fold::Position(_) | Fold::Combine(Op::Min | Op::Max));
        if needs_a_term && axes().any(|(extent, reduced)| reduced && extent == 0) {
            let shape = layout::display(&domain);
            return Err(refuse(format!("an empty axis of shape {shape} has no least or greatest")));
        }
        let kept: Shape =
            axes().map(|(extent, reduced)| if reduced { 1 } else { extent }).collect();
        let result = match self.keepdims {
            true => kept.clone(),
            false => axes().filter(|axis| !axis.1).map(|axis| axis.0).collect(),
        };
        Ok(Extents { domain, kept, result })
    }
}
