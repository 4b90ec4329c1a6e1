//! The kernels that take more terms into [estimates](super::estimate).

use super::estimate::Scheme;
use crate::DType;
use crate::array::layout::Few;
use crate::plan::{Fold, Map};
use roundonce_ir::{Array, Builder, Module, ParamId, Val, Value, Values};

/// Where the lanes of one step find an input's elements.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// One element serves every lane and step. It is a scalar parameter.
    Constant,
    /// One element serves every lane.
    Shared,
    Consecutive,
    Strided,
}

/// What the lanes of a kernel are, and how it goes through the terms.
#[derive(Clone, PartialEq)]
pub(crate) enum Course {
    /// Each lane is a result, and loops over its terms.
    Columns,
    /// The same for so many terms, without a loop. Each has its own inputs, none of which is strided.
    Band(usize),
    /// The lanes lie along so many rows at once, which have their own inputs, but for those marked as
    /// common. One more step takes the rows' ends: it moves back by the overlap, and leaves out so many lanes.
    Rows { count: usize, is_common: Few<bool> },
}

/// The parameters are the inputs, for each term of a band or each row; the map's scalars; each input's
/// pitches from step to step and from lane to lane; the count of steps; the overlap; whether it resumes; an
/// f64 1; and the state of each row as inputs and then as outputs.
#[derive(Clone, PartialEq)]
pub(crate) struct Advance {
    pub fold: Fold,
    pub scheme: Scheme,
    pub access: Few<Access>,
    pub course: Course,
}

impl Course {
    /// How many sets of inputs it has, and how many of state.
    pub(crate) fn copies(&self) -> [usize; 2] {
        match *self {
            Self::Columns => [1, 1],
            Self::Band(terms) => [terms, 1],
            Self::Rows { count, .. } => [count; 2],
        }
    }
}

impl Advance {
    pub(crate) fn module(&self, map: &Map) -> Module {
        let owner = Builder::new();
        let builder = &owner;
        let ([copies, rows], is_band) =
            (self.course.copies(), matches!(self.course, Course::Band(_)));
        let is_common = |input: usize| matches!(&self.course, Course::Rows { is_common, .. } if is_common[input]);
        let declare = |(input, &ty): (usize, &DType), copy: usize| match self.access[input] {
            // It takes no register for its address.
            _ if copy > 0 && is_common(input) => builder.scalar(ty),
            Access::Constant => builder.scalar(ty),
            Access::Shared if is_band => builder.scalar(ty),
            _ if is_band => builder.input(ty),
            _ => builder.buffer(ty),
        };
        let inputs = Vec::from_iter((0..copies).map(|copy| {
            Vec::from_iter(map.input_types.iter().enumerate().map(|it| declare(it, copy)))
        }));
        let scalar = |ty| builder.val(builder.load(builder.scalar(ty)));
        let scalars = Vec::from_iter(map.scalar_types.iter().map(|&ty| scalar(ty).value));
        let pitches = Vec::from_iter(map.input_types.iter().map(|_| [DType::U32; 2].map(scalar)));
        let [steps, overlap, resumes] = [DType::U32; 3].map(scalar);
        // A factor of 1 that no pass can see moves subtractions to the multipliers.
        let one = scalar(DType::F64);
        let fresh = self.scheme.start(builder).repeat(rows);
        let earlier = Vec::from_iter(fresh.iter().map(|word| builder.input(word.ty())));
        let (lane, always, words) =
            (builder.val(builder.index()), builder.constant(DType::Bool, 1), fresh.len() / rows);

        let vals = |values: &[Value]| Vec::from_iter(values.iter().map(|&it| builder.val(it)));
        let so_far = || {
            let words = earlier.iter().map(|&it| builder.val(builder.load(it))).zip(&fresh);
            Vec::from_iter(words.map(|(earlier, &fresh)| resumes.ne(0_u64).select(earlier, fresh)))
        };
        let mut state = if self.scheme.adds_launches() { fresh.clone() } else { so_far() };
        let constants = Vec::from_iter(inputs.iter().map(|own| {
            let load = |(input, &param): (usize, &ParamId)| {
                (self.access[input] == Access::Constant).then(|| builder.load(param))
            };
            Vec::from_iter(own.iter().enumerate().map(load))
        }));
        // One step of each row, at these offsets into the inputs.
        let step = |state: &[Value], offsets: &[Value]| {
            let read = |row: usize, input: usize| {
                let offset = builder.val(offsets[input]);
                let index = match self.access[input] {
                    Access::Consecutive => lane + offset,
                    Access::Strided => lane * pitches[input][1] + offset,
                    _ => offset,
                };
                constants[row][input].unwrap_or_else(|| {
                    builder.read(Array::Buffer(inputs[row][input]), always, index.value)
                })
            };
            let (mut state, common) = (
                vals(state),
                Vec::from_iter((0..offsets.len()).map(|it| is_common(it).then(|| read(0, it)))),
            );
            for (row, own) in state.chunks_mut(words).enumerate() {
                let terms = map.build(
                    builder,
                    |it| common[it].unwrap_or_else(|| read(row, it)),
                    |at| scalars[at],
                );
                self.scheme.add(self.fold, own, &vals(&terms), one);
            }
            state
        };
        let values = |vals: &[Val<'_>]| Values::from_iter(vals.iter().map(|it| it.value));

        if is_band {
            for own in &inputs {
                self.scheme.add(
                    self.fold,
                    &mut state,
                    &vals(&map.build(builder, |it| builder.load(own[it]), |at| scalars[at])),
                    one,
                );
            }
        } else {
            let counters = 1 + pitches.len();
            let start = [vec![builder.bits(DType::U32, 0); counters], state].concat();
            let end = builder.repeat(&values(&start), |current| {
                let (next, done) = (
                    step(&current[counters..], &current[1..counters]),
                    builder.val(current[0]) + 1_u64,
                );
                let offsets = current[1..]
                    .iter()
                    .zip(&pitches)
                    .map(|(&offset, pitches)| builder.val(offset) + pitches[0]);
                values(&[vec![done.lt(steps), done], offsets.collect(), next].concat())
            });
            // The counters are not read after the loop, which lets them stay out of the vector registers.
            state = vals(&end[counters..]);
        }
        if let Course::Rows { .. } = self.course {
            let offsets =
                Vec::from_iter(pitches.iter().map(|it| (steps * it[0] - overlap * it[1]).value));
            let after = step(&values(&state), &offsets);
            state
                .iter_mut()
                .zip(after)
                .for_each(|(word, after)| *word = lane.lt(overlap).select(*word, after));
        }
        if self.scheme.adds_launches() {
            for (own, earlier) in state.chunks_mut(words).zip(so_far().chunks(words)) {
                self.scheme.merge(own, earlier);
            }
        }
        for word in state {
            // Which NaN a word is never shows, since the kernel that settles it computes the result anew.
            let word = if self.fold.statistic().is_some() { word.peek() } else { word };
            builder.store(builder.output(word.ty()), word.value);
        }
        owner.finish()
    }
}
