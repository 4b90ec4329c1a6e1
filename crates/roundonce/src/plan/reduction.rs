//! What a reduction does to its terms, and to their shape.

use super::arrangement::Arrangement;
use super::contraction::Contraction;
use super::view::{Count, checked_axis};
use crate::array::Block;
use crate::array::layout::{self, Layout, Shape};
use crate::graph::Method;
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_ir::Op;
use std::ops::Range;
use std::sync::Arc;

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
    /// What is rounded once from several exact sums.
    Moments(Moments),
    /// What lies at a rank among the terms, which are unsigned keys in the order of some floats.
    Quantile(Quantile),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Quantile {
    /// The map's scalar that is the share of the terms below it, as an f64.
    pub(crate) share: usize,
    pub(crate) method: Method,
}

impl Quantile {
    /// The key of a NaN, and that of an element which is left out, as the top bits of a word. Any other key is
    /// half the range, plus or minus the bits of a magnitude. Both zeros thus have one key.
    pub(crate) const NAN: u64 = 0xfffe << 48;
    pub(crate) const SKIPPED: u64 = 0xffff << 48;
}

/// The map of the terms gives the addends, then the terms of the squares, and then any weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Moments {
    pub(crate) statistic: Statistic,
    /// How many floats add up to one element.
    pub(crate) addends: u8,
    /// How many make its square. Two are factors, and more are addends.
    pub(crate) squares: u8,
    /// Whether a last result is 1 for an element that counts and 0 for another.
    pub(crate) is_counted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Statistic {
    Sum,
    Mean,
    /// Over the count less `ddof`, and then perhaps its square root.
    Variance {
        ddof: u32,
        is_rooted: bool,
    },
    Norm,
}

impl Fold {
    pub(crate) const RUN: usize = 256;

    /// That of a product whose terms have this type.
    pub(crate) fn of_product(dtype: DType) -> Self {
        match dtype {
            _ if dtype.is_float() => Self::Dot,
            DType::Bool => Self::Combine(Op::Or),
            _ => Self::Combine(Op::ADD),
        }
    }

    /// What it rounds, if it is exact.
    pub(crate) fn statistic(self) -> Option<Statistic> {
        match self {
            Self::Sum | Self::Dot => Some(Statistic::Sum),
            Self::Mean => Some(Statistic::Mean),
            Self::Moments(moments) => Some(moments.statistic),
            _ => None,
        }
    }

    /// Whether it can round its exact result to any float type.
    pub(crate) fn rounds_once(self) -> bool {
        self.statistic().is_some() || self.is_quantile()
    }

    /// Such a fold has no partial results. The scheduler goes through its terms in a way of its own.
    pub(crate) fn is_quantile(self) -> bool {
        matches!(self, Self::Quantile(_))
    }

    /// The simple folds that it consists of, each with its share of a map's `results`. Those of
    /// [`Moments`] are the sum, the sum of the squares and the count, as far as it has them.
    pub(crate) fn parts(self, results: usize) -> [Option<(Self, Range<usize>)>; 3] {
        let Self::Moments(Moments { addends, squares, is_counted, .. }) = self else {
            return [Some((self, 0..results)), None, None];
        };
        let (first, second) = (usize::from(addends), usize::from(addends + squares));
        let of_squares = if squares == 2 { Self::Dot } else { Self::Sum };
        [
            (Self::Sum, 0..first),
            (of_squares, first..second),
            (Self::Sum, second..second + usize::from(is_counted)),
        ]
        .map(|part| Some(part).filter(|part| !part.1.is_empty()))
    }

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
    /// Whether it is a `dot` without an axis. Its node then lists the two factors after the terms.
    pub(crate) needs_equal_ranks: bool,
    /// Whether it has no value over an empty axis.
    pub(crate) needs_a_term: bool,
    /// If its one axis has a result for each of many sets of terms, which sets.
    pub(crate) sweep: Option<Sweep<Count>>,
}

/// The sets of terms along an axis that each have a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sweep<N> {
    /// Each term and all before it.
    Prefixes,
    /// The whole windows of this length.
    Windows(N),
    /// So many groups. The map's last result is each term's, as an `i64`.
    Groups(N),
}

/// The shapes of one stage in one call.
#[derive(Clone)]
pub(crate) struct Extents {
    /// The shape that its map runs over.
    pub(crate) domain: Shape,
    /// The same, with 1 for each axis that is reduced.
    pub(crate) kept: Shape,
    pub(crate) result: Shape,
    /// Where the elements come from, if it is a view.
    pub(crate) arrangement: Option<Arrangement>,
    /// Its sums, if it is a product. The domain is then that of the results.
    pub(crate) contraction: Option<Arc<Contraction>>,
    /// The axis and the sets of terms, if it sweeps. No axis then counts as reduced.
    pub(crate) sweep: Option<(usize, Sweep<usize>)>,
    /// A bit for each axis that is reduced.
    reduced_axes: u64,
}

impl Extents {
    /// Those of a stage that reduces nothing.
    pub(crate) fn whole(shape: Shape, arrangement: Option<Arrangement>) -> Self {
        Self {
            domain: shape.clone(),
            kept: shape.clone(),
            result: shape,
            arrangement,
            contraction: None,
            sweep: None,
            reduced_axes: 0,
        }
    }

    pub(crate) fn of_product(contraction: Contraction) -> Self {
        let whole = Self::whole(contraction.result().into(), None);
        Self { contraction: Some(contraction.into()), ..whole }
    }

    /// Those of the reduction of all axes but so many leading ones.
    pub(crate) fn keeping(kept: usize, domain: &[usize]) -> Self {
        let reduced_axes = u64::MAX.unbounded_shl(kept as u32);
        Self { reduced_axes, ..Self::whole(Shape::new(), None) }.of_block(&Block::whole(domain))
    }

    pub(crate) fn is_reduced(&self, axis: usize) -> bool {
        self.reduced_axes >> axis & 1 == 1
    }

    /// The domain, with 1 for each axis that is kept.
    pub(crate) fn reduced(&self) -> Shape {
        (0..)
            .zip(&self.domain)
            .map(|(axis, &all)| if self.is_reduced(axis) { all } else { 1 })
            .collect()
    }

    /// How many terms each result has.
    pub(crate) fn terms(&self) -> usize {
        layout::size(&self.reduced())
    }

    /// Whether the terms of each result follow one another in C order.
    pub(crate) fn reduces_rows(&self) -> bool {
        (0..self.domain.len())
            .filter(|&axis| self.domain[axis] > 1)
            .map(|it| self.is_reduced(it))
            .is_sorted()
    }

    /// The block of the domain that a block of the result is computed from.
    pub(crate) fn terms_of(&self, block: &Block) -> Block {
        if let Some((axis, sweep)) = self.sweep {
            let (mut terms, start, length) = (block.clone(), block.start[axis], block.shape[axis]);
            (terms.start[axis], terms.shape[axis]) = match sweep {
                Sweep::Prefixes => (0, start + length),
                Sweep::Windows(window) => (start, length + window - 1),
                Sweep::Groups(_) => (0, self.domain[axis]),
            };
            return terms;
        }
        let (mut terms, keeps_axes) =
            (Block::whole(&self.domain), self.result.len() == self.domain.len());
        let axes = (0..self.domain.len()).filter(|&axis| keeps_axes || !self.is_reduced(axis));
        for (own, axis) in axes.enumerate().filter(|&(_, axis)| !self.is_reduced(axis)) {
            (terms.start[axis], terms.shape[axis]) = (block.start[own], block.shape[own]);
        }
        terms
    }

    /// The last block of the result that has the shape of this one.
    pub(crate) fn last_like(&self, Block { shape, .. }: &Block) -> Block {
        Block {
            start: self
                .result
                .iter()
                .zip(shape)
                .map(|(all, own)| all.saturating_sub(*own))
                .collect(),
            shape: shape.clone(),
        }
    }

    /// The extents of a block of the domain, whose result keeps the reduced axes.
    pub(crate) fn of_block(&self, Block { shape, .. }: &Block) -> Self {
        let kept = (0..).zip(shape).map(|(axis, &all)| if self.is_reduced(axis) { 1 } else { all });
        let kept = Shape::from_iter(kept);
        Self {
            domain: shape.clone(),
            result: kept.clone(),
            kept,
            arrangement: None,
            contraction: None,
            ..*self
        }
    }
}

impl Reduction {
    pub(crate) fn of_last_axis(fold: Fold, result: DType) -> Self {
        Self {
            fold,
            result,
            axes: Some([-1].into()),
            keepdims: false,
            needs_equal_ranks: false,
            needs_a_term: false,
            sweep: None,
        }
    }

    /// Its shapes for terms of this shape, and these values of the prologue's steps.
    pub(crate) fn extents(&self, domain: Shape, steps: &[Number]) -> Result<Extents> {
        let (Some(sweep), Some(&[axis])) = (self.sweep, self.axes.as_deref()) else {
            return self.over_axes(domain);
        };
        Layout::c_order(DType::U8, &domain)?;
        let (axis, mut result) = (checked_axis(axis.into(), &domain)?, domain.clone());
        let at_least = |count: Count, least: usize, what: &str| {
            let value = count.value(steps)?;
            let refusal = || {
                Error::new(
                    ErrorKind::Value,
                    format!("{what} is {value}, and must be {least} or more"),
                )
            };
            usize::try_from(value.min(isize::MAX as i128))
                .ok()
                .filter(|&it| it >= least)
                .ok_or_else(refusal)
        };
        let sweep = match sweep {
            Sweep::Prefixes => Sweep::Prefixes,
            Sweep::Windows(window) => Sweep::Windows(at_least(window, 1, "the window")?),
            Sweep::Groups(count) => Sweep::Groups(at_least(count, 0, "the count of groups")?),
        };
        result[axis] = match sweep {
            Sweep::Prefixes => domain[axis],
            Sweep::Windows(window) => (domain[axis] + 1).saturating_sub(window),
            Sweep::Groups(count) => count,
        };
        Layout::c_order(self.result, &result)?;
        Ok(Extents { domain, sweep: Some((axis, sweep)), ..Extents::whole(result, None) })
    }

    /// Those that it would have if it reduced its axes whole.
    pub(crate) fn over_axes(&self, domain: Shape) -> Result<Extents> {
        let refuse = |message: String| Error::new(ErrorKind::Shape, message);
        Layout::c_order(DType::U8, &domain)?;
        let rank = domain.len() as i64;
        let mut reduced_axes = if self.axes.is_none() { u64::MAX } else { 0 };
        // As in NumPy, a single value passes for a row of one.
        let is_lone_axis = rank == 0 && matches!(self.axes.as_deref(), Some([0 | -1]));
        for &axis in self.axes.iter().flatten().filter(|_| !is_lone_axis) {
            if !(-rank..rank).contains(&axis) {
                let shape = layout::display(&domain);
                return Err(refuse(format!("there is no axis {axis} in shape {shape}")));
            }
            if reduced_axes >> axis.rem_euclid(rank) & 1 == 1 {
                return Err(refuse(format!("axis {axis} is named twice")));
            }
            reduced_axes |= 1 << axis.rem_euclid(rank);
        }
        let axes = || {
            domain.iter().zip(0..).map(|(&extent, axis)| (extent, reduced_axes >> axis & 1 == 1))
        };
        if self.needs_a_term && axes().any(|(extent, reduced)| reduced && extent == 0) {
            let shape = layout::display(&domain);
            return Err(refuse(format!("an empty axis of shape {shape} has no least or greatest")));
        }
        let kept: Shape =
            axes().map(|(extent, reduced)| if reduced { 1 } else { extent }).collect();
        let result = match self.keepdims {
            true => kept.clone(),
            false => axes().filter(|axis| !axis.1).map(|axis| axis.0).collect(),
        };
        Ok(Extents {
            domain,
            kept,
            result,
            arrangement: None,
            contraction: None,
            sweep: None,
            reduced_axes,
        })
    }
}
