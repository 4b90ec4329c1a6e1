//! The stages that only rearrange elements, and their shapes in one call.

use super::arrangement::{Arrangement, Part, Window};
use crate::array::layout::{self, Layout, Shape};
use crate::{DType, Error, ErrorKind, Number, Result};
use smallvec::SmallVec;

/// A whole number that shapes a view.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Count {
    Fixed(i128),
    /// The value of a step of the prologue.
    Step(usize),
}

/// The start, the stop and the step.
pub(crate) type Slice = [Option<Count>; 3];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Subscript {
    At(Count),
    Slice(Slice),
    NewAxis,
    Ellipsis,
}

/// An axis counts from the last if it is negative.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum View {
    Subscript(Vec<Subscript>),
    Along(i64, Slice),
    /// Without an order, the axes are reversed.
    Transpose(Option<Vec<Count>>),
    Reshape(Vec<Count>),
    /// The first input in the shape of the second.
    ReshapeLike,
    Roll(i64, Count),
    Concatenate(i64),
    Take(i64),
    /// The first input, laid along this axis of the second if it has only one itself.
    Align(i64),
    /// A convolution by the second input, with the axes of its groups and of their channels joined.
    Ungroup,
    /// The first input, laid along the channels of a convolution by the second.
    PerChannel,
}

fn refuse(message: String) -> Error {
    Error::new(ErrorKind::Shape, message)
}

/// An index from 0 up, where a negative one counts from the end.
pub(crate) fn checked_index(index: i128, axis: usize, extent: usize) -> Result<usize> {
    usize::try_from(if index < 0 { index + extent as i128 } else { index })
        .ok()
        .filter(|&it| it < extent)
        .ok_or_else(|| {
            let message =
                format!("index {index} is out of range for axis {axis} of length {extent}");
            Error::new(ErrorKind::Bounds, message)
        })
}

pub(super) fn checked_axis(axis: i128, shape: &[usize]) -> Result<usize> {
    let missing =
        |_| refuse(format!("there is no axis {axis} in shape {}", layout::display(shape)));
    checked_index(axis, 0, shape.len()).map_err(missing)
}

impl Count {
    pub(super) fn value(self, steps: &[Number]) -> Result<i128> {
        let number = match self {
            Self::Fixed(value) => return Ok(value),
            Self::Step(step) => steps.get(step),
        };
        let Some(&Number::Int(value)) = number else {
            let error = Error::new(ErrorKind::Value, "this shape depends on the value of a number");
            return Err(error.with_help("`Kernel::shapes_for` takes the arguments themselves"));
        };
        Ok(value)
    }
}

impl View {
    /// How many of its inputs it has elements of. Any other holds indices or lends its shape.
    pub(crate) fn moved(&self, inputs: usize) -> usize {
        if let Self::Concatenate(_) = self { inputs } else { 1 }
    }

    /// Whether it may put the axes in another order.
    pub(crate) fn transposes(&self) -> bool {
        matches!(self, Self::Transpose(_))
    }

    /// Its shape and arrangement, for inputs of these shapes and these values of the prologue's steps.
    pub(crate) fn arrange(
        &self,
        inputs: &[&[usize]],
        steps: &[Number],
    ) -> Result<(Shape, Arrangement)> {
        let input = inputs[0];
        let values = |counts: &[Count]| {
            counts.iter().map(|it| it.value(steps)).collect::<Result<SmallVec<[_; 4]>>>()
        };
        let (shape, arrangement) = match self {
            Self::Subscript(items) => subscript(input, items, steps)?,
            Self::Along(axis, slice) => {
                let mut items =
                    vec![Subscript::Slice([None; 3]); checked_axis((*axis).into(), input)?];
                items.push(Subscript::Slice(*slice));
                subscript(input, &items, steps)?
            }
            Self::Transpose(Some(order)) => transpose(input, &values(order)?)?,
            Self::Transpose(None) => {
                transpose(input, &Vec::from_iter((0..input.len() as i128).rev()))?
            }
            Self::Reshape(extents) => (reshape(input, &values(extents)?)?, Arrangement::Reshaped),
            Self::ReshapeLike => (inputs[1].into(), Arrangement::Reshaped),
            Self::Roll(axis, shift) => {
                let axis = checked_axis((*axis).into(), input)?;
                let shift = shift.value(steps)?.rem_euclid(input[axis].max(1) as i128) as usize;
                let rest = input[axis] - shift;
                (input.into(), joined(axis, [(0, rest, shift), (0, 0, rest)].into_iter()))
            }
            Self::Concatenate(axis) => concatenate(inputs, checked_axis((*axis).into(), input)?)?,
            Self::Align(axis) if input.len() == 1 && inputs[1].len() > 1 => {
                let later = inputs[1].len() - 1 - checked_axis((*axis).into(), inputs[1])?;
                subscript(
                    input,
                    &[vec![Subscript::Ellipsis], vec![Subscript::NewAxis; later]].concat(),
                    steps,
                )?
            }
            Self::Align(_) => subscript(input, &[], steps)?,
            Self::Ungroup => {
                let (mut shape, groups) = (Shape::from_slice(input), input.len() - inputs[1].len());
                let channels = shape.remove(groups + 1);
                shape[groups] *= channels;
                (shape, Arrangement::Reshaped)
            }
            Self::PerChannel if input.len() > 1 => {
                return Err(refuse(format!(
                    "`add` has shape {}, and needs one value for each filter",
                    layout::display(input)
                )));
            }
            Self::PerChannel => {
                let later = vec![Subscript::NewAxis; inputs[1].len().saturating_sub(2)];
                subscript(input, &[vec![Subscript::Ellipsis], later].concat(), steps)?
            }
            Self::Take(axis) => {
                let axis = checked_axis((*axis).into(), input)?;
                (
                    [&input[..axis], inputs[1], &input[axis + 1..]].concat().into(),
                    Arrangement::Taken { axis },
                )
            }
        };
        Layout::c_order(DType::U8, &shape).map(|_| (shape, arrangement))
    }
}

fn subscript(
    input: &[usize],
    items: &[Subscript],
    steps: &[Number],
) -> Result<(Shape, Arrangement)> {
    let used =
        items.iter().filter(|it| matches!(it, Subscript::At(_) | Subscript::Slice(_))).count();
    let spare = input.len().checked_sub(used).ok_or_else(|| {
        let message = format!("{used} indices are too many for shape {}", layout::display(input));
        Error::new(ErrorKind::Bounds, message)
    })?;
    let (mut shape, mut window) =
        (Shape::new(), Window { start: Shape::new(), axes: SmallVec::new() });
    let implied = (!items.contains(&Subscript::Ellipsis)).then_some(&Subscript::Ellipsis);
    for item in items.iter().chain(implied) {
        let (slice, count) = match item {
            Subscript::At(index) => {
                let axis = window.start.len();
                window.start.push(checked_index(index.value(steps)?, axis, input[axis])?);
                continue;
            }
            Subscript::NewAxis => {
                shape.push(1);
                window.axes.push(None);
                continue;
            }
            Subscript::Slice(slice) => (*slice, 1),
            Subscript::Ellipsis => ([None; 3], spare),
        };
        for (axis, &extent) in input.iter().enumerate().skip(window.start.len()).take(count) {
            let (start, step, length) = clipped(slice, extent, steps)?;
            shape.push(length);
            window.start.push(start);
            window.axes.push(Some((axis, step)));
        }
    }
    Ok((shape, Arrangement::Window(window)))
}

/// The first index, the step and the length of a slice, by Python's rules.
fn clipped(slice: Slice, extent: usize, steps: &[Number]) -> Result<(usize, isize, usize)> {
    let [start, stop, step] = slice.map(|part| part.map(|count| count.value(steps)).transpose());
    let (extent, limit) = (extent as isize, extent.max(1) as i128);
    let step = step?.unwrap_or(1).clamp(-limit, limit) as isize;
    if step == 0 {
        return Err(Error::new(ErrorKind::Value, "the step of a slice cannot be zero"));
    }
    let (lowest, highest) = if step > 0 { (0, extent) } else { (-1, extent - 1) };
    let place = |index: i128| {
        (if index < 0 { index + extent as i128 } else { index })
            .clamp(lowest as i128, highest as i128) as isize
    };
    let ends = if step > 0 { [lowest, highest] } else { [highest, lowest] };
    let (start, stop) = (start?.map_or(ends[0], place), stop?.map_or(ends[1], place));
    let length =
        ((stop - start) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs());
    Ok((if length == 0 { 0 } else { start as usize }, step, length))
}

fn transpose(input: &[usize], order: &[i128]) -> Result<(Shape, Arrangement)> {
    let axes = order.iter().map(|&axis| checked_axis(axis, input)).collect::<Result<Shape>>()?;
    if axes.len() != input.len() || (0..input.len()).any(|axis| !axes.contains(&axis)) {
        let shape = layout::display(input);
        return Err(refuse(format!("{order:?} does not name each axis of shape {shape} once")));
    }
    let window = Window {
        start: Shape::from_elem(0, input.len()),
        axes: axes.iter().map(|&it| Some((it, 1))).collect(),
    };
    Ok((axes.iter().map(|&axis| input[axis]).collect(), Arrangement::Window(window)))
}

/// One extent may be -1, for whatever is left.
fn reshape(input: &[usize], extents: &[i128]) -> Result<Shape> {
    let (size, mut given) = (layout::size(input), extents.iter().filter(|&&extent| extent != -1));
    let known = given.try_fold(1_usize, |all, &extent| all.checked_mul(extent.try_into().ok()?));
    let left = match (known, extents.iter().filter(|&&extent| extent == -1).count()) {
        (Some(known), 0) if known == size => 1,
        (Some(known @ 1..), 1) if size.is_multiple_of(known) => size / known,
        _ => {
            return Err(refuse(format!(
                "shape {} cannot be reshaped to {extents:?}",
                layout::display(input)
            )));
        }
    };
    Ok(extents.iter().map(|&extent| if extent == -1 { left } else { extent as usize }).collect())
}

fn concatenate(inputs: &[&[usize]], axis: usize) -> Result<(Shape, Arrangement)> {
    let mut shape = Shape::from_slice(inputs[0]);
    for other in &inputs[1..] {
        if other.len() != shape.len()
            || (0..shape.len()).any(|it| it != axis && other[it] != shape[it])
        {
            let [a, b] = [inputs[0], other].map(layout::display);
            return Err(refuse(format!("shapes {a} and {b} do not join along axis {axis}")));
        }
        shape[axis] = shape[axis].saturating_add(other[axis]);
    }
    Ok((
        shape,
        joined(axis, inputs.iter().enumerate().map(|(input, shape)| (input, 0, shape[axis]))),
    ))
}

/// Each part is its input, its first index there, and its length.
fn joined(axis: usize, parts: impl Iterator<Item = (usize, usize, usize)>) -> Arrangement {
    let mut end = 0_usize;
    let parts = parts.filter(|part| part.2 > 0).map(|(input, from, length)| {
        let start = end;
        end = end.saturating_add(length);
        Part { input, from, range: start..end }
    });
    Arrangement::Joined { axis, parts: parts.collect() }
}
