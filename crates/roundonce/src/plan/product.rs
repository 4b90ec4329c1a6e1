//! How the axes of `matmul`, `einsum` and `conv` meet, and their shapes in one call.

use super::contraction::{Contraction, Subscript};
use super::view::Count;
use crate::array::layout::{Layout, Shape, display};
use crate::{DType, Error, ErrorKind, Number, Result};
use smallvec::{SmallVec, smallvec};

/// Stands for `...` among the letters of some subscripts.
const ELLIPSIS: u8 = b'.';
/// A stride, a padding, a dilation or a count of groups is at most this, so that no index overflows.
const LARGEST_SETTING: i128 = 1 << 31;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Product {
    Matmul,
    /// The letters of each factor, and then those of the result.
    Einsum([Vec<u8>; 3]),
    Conv(Box<Convolution>),
    /// The sum of two such products. Each factor has a further first axis, which tells them apart.
    Twice(Box<Self>),
}

/// Each list has a number for every spatial axis, or one for all.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Convolution {
    pub stride: Vec<Count>,
    /// `None` for as much as keeps the input's size.
    pub padding: Option<Vec<Count>>,
    pub dilation: Vec<Count>,
    /// With groups, the result has an axis for those before that of each group's channels.
    pub groups: Option<Count>,
}

/// An axis is named by a letter, or by how far before the end of a `...` it lies.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Letter(u8),
    Batch(usize),
}

fn refuse(message: String) -> Error {
    Error::new(ErrorKind::Shape, message)
}

impl Product {
    pub(crate) fn einsum(subscripts: &str) -> Result<Self> {
        let refuse = |message: &str| {
            Error::new(ErrorKind::Value, message)
                .with_help("write, say, `einsum('ij,jk->ik', a, b)`")
        };
        let letters = |text: &str| {
            let text = text.replace(' ', "").replacen("...", "\0", 1);
            let letter = |byte: u8| {
                if byte == 0 { Some(ELLIPSIS) } else { byte.is_ascii_alphabetic().then_some(byte) }
            };
            let letters = text
                .bytes()
                .map(letter)
                .collect::<Option<Vec<_>>>()
                .filter(|_| !subscripts.contains('\0'));
            letters.filter(|it| it.len() <= 65).ok_or_else(|| {
                refuse("an operand's subscripts are up to 64 letters, and at most one `...`")
            })
        };
        let (operands, result) =
            subscripts.split_once("->").map_or((subscripts, None), |it| (it.0, Some(it.1)));
        let [a, b] = Vec::from_iter(operands.split(','))[..] else {
            return Err(refuse("`einsum` takes the subscripts of two operands"));
        };
        let (a, b) = (letters(a)?, letters(b)?);
        let uses = |letter: u8| a.iter().chain(&b).filter(|&&it| it == letter).count();
        let Some(result) = result.map(letters).transpose()? else {
            let result =
                [ELLIPSIS].into_iter().chain((b'A'..=b'z').filter(|&it| uses(it) == 1)).collect();
            return Ok(Self::Einsum([a, b, result]));
        };
        for (at, &letter) in result.iter().enumerate().filter(|it| *it.1 != ELLIPSIS) {
            let shown = char::from(letter);
            if uses(letter) == 0 {
                return Err(refuse(&format!(
                    "the result has the subscript `{shown}`, but no operand does"
                )));
            } else if result[..at].contains(&letter) {
                return Err(refuse(&format!("the result has the subscript `{shown}` twice")));
            }
        }
        Ok(Self::Einsum([a, b, result]))
    }

    /// Its form for operands of these shapes, and these values of the prologue's steps.
    pub(crate) fn contraction(&self, shapes: &[&[usize]], steps: &[Number]) -> Result<Contraction> {
        let (factors, bias) = ([shapes[0], shapes[1]], shapes.get(2).copied());
        let mut contraction = match self {
            Self::Conv(convolution) => convolution.contraction(factors, bias, steps)?,
            Self::Einsum(letters) => labelled(letters.each_ref().map(Vec::as_slice), factors)?,
            Self::Matmul => matmul(factors)?,
            Self::Twice(product) => {
                let shapes = Vec::from_iter(factors.iter().map(|shape| &shape[1..]).chain(bias));
                product.contraction(&shapes, steps)?.twice()
            }
        };
        if let Some(bias) = bias.filter(|_| !contraction.has_bias()) {
            let result = contraction.result();
            if !crate::array::layout::broadcasts_to(bias, result) {
                let [bias, result] = [bias, result].map(display);
                return Err(refuse(format!(
                    "`add` of shape {bias} does not broadcast to the product's shape {result}"
                )));
            }
            let along = |(axis, &extent)| Subscript::of(extent, (extent != 1).then_some((axis, 1)));
            contraction.operands.push((result.len() - bias.len()..).zip(bias).map(along).collect());
        }
        Layout::c_order(DType::U8, &contraction.space)?;
        Layout::c_order(DType::F64, contraction.result()).map(|_| contraction)
    }
}

fn matmul([a, b]: [&[usize]; 2]) -> Result<Contraction> {
    let shapes = || format!("shapes {} and {}", display(a), display(b));
    let (Some(&columns), Some(&rows)) = (a.last(), b.get(b.len().saturating_sub(2))) else {
        return Err(refuse(format!("{} have no matrix product, since one has no axis", shapes()))
            .with_help("`*` multiplies by a single value"));
    };
    if columns != rows {
        let error = refuse(format!(
            "{} have no matrix product: rows of {columns} meet columns of {rows}",
            shapes()
        ));
        return Err(if b.len() == 2 && b[1] == columns {
            error.with_help("perhaps the second needs `.T`")
        } else {
            error
        });
    }
    let letters: [&[u8]; 3] = match (a.len(), b.len()) {
        (1, 1) => [b"k", b"k", b""],
        (1, _) => [b"k", b".kj", b".j"],
        (_, 1) => [b".ik", b"k", b".i"],
        _ => [b".ik", b".kj", b".ij"],
    };
    labelled(letters, [a, b])
}

/// NumPy's rules for `einsum`.
fn labelled(letters: [&[u8]; 3], shapes: [&[usize]; 2]) -> Result<Contraction> {
    let expanded = |letters: &[u8], batch: usize| -> SmallVec<[Label; 8]> {
        let labels = |&letter: &u8| {
            (0..if letter == ELLIPSIS { batch } else { 1 }).rev().map(move |at| {
                if letter == ELLIPSIS { Label::Batch(at) } else { Label::Letter(letter) }
            })
        };
        letters.iter().flat_map(labels).collect()
    };
    let (mut labels, mut batch) = (SmallVec::<[_; 2]>::new(), 0);
    for (letters, shape) in letters.into_iter().zip(shapes) {
        let named = letters.iter().filter(|&&it| it != ELLIPSIS).count();
        let spare = shape.len().checked_sub(named).filter(|&it| it == 0 || named < letters.len());
        let spare = spare.ok_or_else(|| {
            refuse(format!("{named} subscripts do not fit shape {}", display(shape)))
        })?;
        labels.push(expanded(letters, spare));
        batch = batch.max(spare);
    }
    if batch > 0 && !letters[2].contains(&ELLIPSIS) {
        return Err(refuse(
            "the result needs a `...` for the axes that an operand's stands for".into(),
        ));
    }
    let mut axes = expanded(letters[2], batch);
    let kept = axes.len();
    for label in labels.iter().flatten() {
        if !axes.contains(label) {
            axes.push(*label);
        }
    }
    let (mut space, mut operands) = (Shape::from_elem(1, axes.len()), SmallVec::new());
    for (labels, shape) in labels.iter().zip(shapes) {
        let mut subscripts = Vec::with_capacity(shape.len());
        for (label, &extent) in labels.iter().zip(shape) {
            let axis = axes.iter().position(|it| it == label).expect("each label has an axis");
            // A diagonal does not broadcast.
            let is_uneven = labels.iter().zip(shape).any(|it| it.0 == label && *it.1 != extent);
            if is_uneven || extent != 1 && space[axis] != 1 && space[axis] != extent {
                let [a, b] = shapes.map(display);
                return Err(refuse(match label {
                    Label::Letter(letter) => format!(
                        "shapes {a} and {b} give the subscript `{}` different lengths",
                        char::from(*letter)
                    ),
                    Label::Batch(_) => {
                        format!("the batches of shapes {a} and {b} do not broadcast together")
                    }
                }));
            }
            if extent != 1 {
                space[axis] = extent;
            }
            subscripts.push(Subscript::of(extent, (extent != 1).then_some((axis, 1))));
        }
        operands.push(subscripts);
    }
    Ok(Contraction { space, kept, operands })
}

impl Convolution {
    /// The space has the axes of any batch, any groups, a group's filters and the positions, and then
    /// those of a group's channels and the taps.
    fn contraction(
        &self,
        [input, weights]: [&[usize]; 2],
        bias: Option<&[usize]>,
        steps: &[Number],
    ) -> Result<Contraction> {
        let shapes = || {
            format!(
                "an input of shape {} and weights of shape {}",
                display(input),
                display(weights)
            )
        };
        let rank = weights.len().saturating_sub(2);
        let Some(batch) = input.len().checked_sub(rank + 1).filter(|&it| it < 2 && rank > 0) else {
            let help = "the input is (batch, channels, length) and the weights are (filters, channels, taps), with one more axis each for images";
            return Err(refuse(format!("`conv` cannot take {}", shapes())).with_help(help));
        };
        let each = |counts: &[Count], least: i128, name: &str| {
            if counts.len() != 1 && counts.len() != rank {
                return Err(refuse(format!(
                    "`{name}` has {} numbers for {rank} spatial axes",
                    counts.len()
                )));
            }
            counts
                .iter()
                .cycle()
                .take(rank)
                .map(|&count| setting(count, steps, least, name))
                .collect::<Result<Shape>>()
        };
        let (stride, dilation) =
            (each(&self.stride, 1, "stride")?, each(&self.dilation, 1, "dilation")?);
        let padding = self.padding.as_ref().map(|it| each(it, 0, "padding")).transpose()?;
        let groups = self.groups.map_or(Ok(1), |it| setting(it, steps, 1, "groups"))?;
        let (filters, channels) = (weights[0] / groups, weights[1]);
        if filters * groups != weights[0] || channels.checked_mul(groups) != Some(input[batch]) {
            let help = "the weights' first axis is a multiple of `groups`, and their second the input's channels over `groups`";
            return Err(refuse(format!(
                "the channels of {} do not fit, in {groups} group(s)",
                shapes()
            ))
            .with_help(help));
        }

        let filter = batch + usize::from(self.groups.is_some());
        let (kept, group) = (filter + 1 + rank, |size| self.groups.map(|_| (batch, size)));
        let mut space = Shape::from_slice(&input[..batch]);
        space.extend(self.groups.map(|_| groups).into_iter().chain([filters]));
        let per_filter = Subscript::of(weights[0], group(filters).into_iter().chain([(filter, 1)]));
        let mut operands: SmallVec<[Vec<_>; 3]> = smallvec![
            (0..batch).map(|axis| Subscript::of(input[axis], [(axis, 1)])).collect(),
            vec![per_filter.clone(), Subscript::of(channels, [(kept, 1)])],
        ];
        operands[0]
            .push(Subscript::of(input[batch], group(channels).into_iter().chain([(kept, 1)])));
        for (axis, (&length, &taps)) in input[batch + 1..].iter().zip(&weights[2..]).enumerate() {
            let spread = (taps.max(1) as i128 - 1) * dilation[axis] as i128;
            let (before, added) = match &padding {
                Some(padding) => (padding[axis] as i128, 2 * padding[axis] as i128),
                None if stride[axis] == 1 => (spread / 2, spread),
                None => {
                    return Err(Error::new(
                        ErrorKind::Value,
                        "`padding='same'` needs a stride of 1",
                    ));
                }
            };
            let room = length as i128 + added - spread;
            if room < 1 || taps == 0 || length as i128 + added > 1 << 62 {
                return Err(refuse(format!(
                    "the filter does not fit within the padded input, for {}",
                    shapes()
                )));
            }
            space.push((room as usize).div_ceil(stride[axis]));
            let terms = [(filter + 1 + axis, stride[axis]), (kept + 1 + axis, dilation[axis])];
            operands[0]
                .push(Subscript { padding: before as usize, ..Subscript::of(length, terms) });
            operands[1].push(Subscript::of(taps, [(kept + 1 + axis, 1)]));
        }
        space.extend_from_slice(&weights[1..]);
        match bias {
            None => {}
            Some([]) => operands.push(Vec::new()),
            Some(&[length]) if length == weights[0] => operands.push(vec![per_filter]),
            Some(other) => {
                let message = format!(
                    "`add` has shape {}, and needs one value for each of {} filters",
                    display(other),
                    weights[0]
                );
                return Err(refuse(message));
            }
        }
        Ok(Contraction { space, kept, operands })
    }
}

fn setting(count: Count, steps: &[Number], least: i128, name: &str) -> Result<usize> {
    match count.value(steps)? {
        value if (least..=LARGEST_SETTING).contains(&value) => Ok(value as usize),
        value => Err(Error::new(
            ErrorKind::Value,
            format!("`{name}` is {value}, and must be from {least} to 2^31"),
        )),
    }
}
