//! Reductions of short rows and of columns on a CPU, which kernels estimate and round for many results
//! at once. Only a result that stays in doubt is computed exactly.

use super::folding::Folding;
use super::partial::Partial;
use super::results::store;
use super::settling::{State, doubtful};
use super::tile::index;
use super::worker::Worker;
use crate::array::layout::{Few, Shape, position};
use crate::array::{Block, Grid, RawView};
use crate::device::Place;
use crate::error::stopped;
use crate::loops::advance::{Access, Advance, Course};
use crate::loops::estimate::{Precision, Scheme};
use crate::loops::fixed::as_u32;
use crate::loops::settle::Settle;
use crate::plan::Fold;
use crate::runtime::pass::Pass;
use crate::runtime::transfer::Walk;
use crate::{DType, Error, Result};
use roundonce_core::Format;
use roundonce_ir::Executable;
use smallvec::SmallVec;

/// The lanes lie along a row of at least this many terms, which is more than they are.
const SHORTEST_ROW: usize = 48;
/// The exact loops add a longer row sooner.
pub(super) const LONGEST_ROW: usize = 1 << 13;
/// With more terms, too many results would be in doubt.
const MOST_TERMS: usize = 1 << 16;
/// The same for a sum in one word.
const MOST_PLAIN_TERMS: usize = 1 << 13;
/// From this many terms on, few sums of f64 are ties.
const SELDOM_TIED: usize = 128;
/// The same for products of 16-bit floats, rounded to f32.
const SELDOM_TIED_PRODUCTS: usize = 512;
/// The results of a batch, whose state stays in the cache.
const ROWS: usize = 128;
const COLUMNS: usize = 4096;
/// Columns advance so many steps at a time, since the processor prefetches only a few streams.
const BAND: usize = 8;
/// So many columns repay a kernel that has no loop over a band.
const WIDE_BAND: usize = 256;
/// Rows with a common factor go so many at once. That keeps more of memory busy, and the factor is read only once.
const TOGETHER: usize = 3;
/// If over one result in this many is in doubt, another precision is tried before the exact loops.
const MANY_DOUBTS: usize = 16;

/// How the inputs' elements lie for the kernels.
pub(super) struct Estimating<'a> {
    folding: Folding<'a>,
    output: &'a RawView,
    /// The axis of the kept pass that a batch of results runs along, if that has any axis.
    batch_axis: Option<usize>,
    /// Whether the lanes are neighbouring terms of a row, and not neighbouring results.
    is_along_rows: bool,
    /// For each input, the elements from term to term and from result to result.
    pitches: Few<[usize; 2]>,
}

/// One thread's kernels and memory for one scheme.
pub(super) struct Estimator<'a> {
    advance: (&'a dyn Executable, Course),
    /// A quicker kernel for a whole band of terms.
    band: Option<(&'a dyn Executable, Course)>,
    scheme: Scheme,
    /// The lanes of one result.
    pub lanes: usize,
    /// The latest state is the first. A launch reads one and writes the other.
    pub states: [State; 2],
}

impl<'a> Estimating<'a> {
    /// `None` if the exact loops suit the reduction better.
    pub fn new(folding: &Folding<'a>, output: &'a RawView) -> Option<Self> {
        let estimating = Self::of_any_length(folding, output)?;
        let (results, count) = (folding.domain.kept.len(), folding.domain.reduced.len());
        let most = if estimating.is_along_rows || results < 8 { LONGEST_ROW } else { MOST_TERMS };
        (count <= most).then_some(estimating)
    }

    /// `None` if the fold depends on the order of its terms, or no kernel can index the inputs.
    pub fn of_any_length(folding: &Folding<'a>, output: &'a RawView) -> Option<Self> {
        let (kept, reduced) = (&folding.domain.kept, &folding.domain.reduced);
        let row = reduced.shape.last().copied().unwrap_or(1);
        let batch_axis = (0..kept.shape.len()).max_by_key(|&axis| kept.shape[axis].min(16));
        let results = batch_axis.map_or(1, |axis| kept.shape[axis]);
        let pitch = |pass: &Pass, input: usize, axis: Option<usize>, count: usize| {
            let array = &pass.arrays[input];
            let bytes = usize::try_from(axis.map_or(0, |axis| array.strides[axis])).ok()?;
            let is_aligned = array.strides.iter().all(|step| step.unsigned_abs() % array.size == 0)
                && array.first.addr().is_multiple_of(array.size);
            (is_aligned && bytes.saturating_mul(count) / array.size < 1 << 29)
                .then_some(bytes / array.size)
        };
        let is_along_rows =
            row >= SHORTEST_ROW && (results < 8 || !folding.domain.results_are_closer());
        let pitches = (0..folding.code.map().input_types.len()).map(|input| {
            let down = pitch(
                reduced,
                input,
                reduced.shape.len().checked_sub(1),
                if is_along_rows { row.min(2 * LONGEST_ROW) } else { BAND.max(SHORTEST_ROW) },
            )?;
            Some([down, pitch(kept, input, batch_axis, if is_along_rows { 1 } else { COLUMNS })?])
        });
        let pitches =
            pitches.collect::<Option<_>>().filter(|_| !folding.fold.depends_on_order())?;
        Some(Self {
            folding: Folding { lanes: super::tile::Lanes::Terms, ..*folding },
            output,
            batch_axis,
            is_along_rows,
            pitches,
        })
    }

    pub fn is_along_rows(&self) -> bool {
        self.is_along_rows
    }

    pub fn estimator(&self, precision: Precision, results: usize) -> Result<Estimator<'a>> {
        let Folding { code, fold, .. } = self.folding;
        let scheme = Scheme::new(fold, code.map(), precision).expect("the order cannot show");
        let access = self.pitches.iter().map(|&[down, across]| {
            match if self.is_along_rows { [down; 2] } else { [down, across] } {
                [0, 0] => Access::Constant,
                [_, 0] => Access::Shared,
                [_, 1] => Access::Consecutive,
                _ => Access::Strided,
            }
        });
        let access = Few::from_iter(access);
        let kernel = |course: Course| {
            Ok::<_, Error>((
                code.advance(Advance {
                    fold,
                    scheme,
                    access: access.clone(),
                    course: course.clone(),
                })?,
                course,
            ))
        };
        let is_common = Few::from_iter(self.pitches.iter().map(|it| it[1] == 0));
        let shares_a_factor = precision == Precision::Rough
            && results >= TOGETHER
            && is_common.contains(&true)
            && !code.map().is_costly();
        let advance = kernel(match self.is_along_rows {
            true if shares_a_factor => Course::Rows { count: TOGETHER, is_common },
            true => Course::Rows { count: 1, is_common: Few::from_elem(false, access.len()) },
            false => Course::Columns,
        })?;
        let suits_band = !self.is_along_rows
            && results >= WIDE_BAND
            && !access.contains(&Access::Strided)
            && access.len() <= 2
            && !code.map().is_costly();
        let band = suits_band.then(|| kernel(Course::Band(self.band()))).transpose()?;
        // With fewer lanes than the kernel has, each would be loaded by itself.
        let most = if self.band() > 64 { 64 } else { 32 };
        let lanes = if self.is_along_rows { advance.0.lanes().clamp(4, most) } else { 1 };
        let states = [(); 2].map(|()| State::new(scheme, results * lanes));
        Ok(Estimator { advance, band, scheme, lanes, states })
    }

    /// The most terms of a result that one launch takes.
    fn band(&self) -> usize {
        let row = self.folding.domain.reduced.shape.last().copied().unwrap_or(1);
        match self.pitches.iter().any(|pitches| pitches[1] > 1) {
            _ if self.is_along_rows || row <= 2 * BAND => row,
            true => row.min(SHORTEST_ROW),
            false => BAND,
        }
    }

    /// Rounds each result into the output, or else hands its position in the kept pass and its partial to `finish`.
    ///
    /// # Safety
    ///
    /// The domain's inputs are readable, and the output is as for [`reduce`](super::reduce).
    pub unsafe fn run(&self, finish: &(impl Fn(usize, &mut Partial) + Sync)) -> Result<()> {
        let Folding { code, fold, domain, threads, .. } = self.folding;
        let (count, mut limits) =
            (domain.reduced.len(), Shape::from_elem(1, domain.kept.shape.len()));
        let width = self.batch_axis.map_or(1, |axis| {
            let (all, most) = (
                domain.kept.shape[axis],
                threads.grain.unwrap_or(usize::MAX).min(if self.is_along_rows {
                    ROWS
                } else {
                    COLUMNS
                }),
            );
            limits[axis] = all.div_ceil(all.div_ceil(most)).next_multiple_of(32).min(most).min(all);
            limits[axis]
        });
        let batches = Grid::of_blocks(&domain.kept.shape, &limits);
        let is_narrow =
            self.output.dtype() != DType::F64 && !code.map().result_types.contains(&DType::F64);
        // A plain sum of f64 settles nothing but NaNs, which are common in some data.
        let precisions: &[_] = match (is_narrow && count <= MOST_PLAIN_TERMS, count >= SELDOM_TIED)
        {
            (true, _) if fold == Fold::Dot && count >= SELDOM_TIED_PRODUCTS => {
                &[Precision::Rough, Precision::Plain, Precision::Compensated]
            }
            (true, _) => &[Precision::Plain, Precision::Compensated],
            (false, true) => &[Precision::Double, Precision::Plain, Precision::Compensated],
            (false, false) => &[Precision::Compensated, Precision::Plain],
        };
        threads.split_items(
            batches.count() as usize,
            code.cost().saturating_mul(count * width),
            |numbers| {
                let (mut first, mut others, mut exact) =
                    (self.estimator(precisions[0], width)?, Vec::new(), None);
                let (mut results, mut doubts) = (
                    SmallVec::<[u64; 8]>::from_elem(0, width),
                    SmallVec::<[u8; 64]>::from_elem(0, width),
                );
                for batch in numbers.map(|number| batches.block(number as u64)) {
                    let ((start, step), doubts) =
                        (self.positions(&batch), &mut doubts[..batch.elements()]);
                    // SAFETY: the batch is within the domain, and no other has its results.
                    unsafe {
                        self.estimate_into_output(&mut first, &batch, &mut results, doubts)?;
                        let mut left = Vec::from_iter(doubtful(doubts));
                        for (turn, &precision) in precisions[1..].iter().enumerate() {
                            if left.len() < 2 || left.len() * MANY_DOUBTS <= doubts.len() {
                                break;
                            } else if others.len() == turn {
                                others.push(self.estimator(precision, width)?);
                            }
                            self.estimate(
                                &mut others[turn],
                                &batch,
                                results.as_mut_ptr().cast(),
                                doubts,
                            )?;
                            for at in left.extract_if(.., |at| doubts[*at] == 0) {
                                store(
                                    self.output,
                                    domain.output_index(start + at * step),
                                    element(&results, at, self.output.dtype()),
                                );
                            }
                        }
                        for result in left.into_iter().map(|at| start + at * step) {
                            let (worker, partial) = exact.get_or_insert_with(|| {
                                (Worker::new(&self.folding), [Partial::new(fold)])
                            });
                            worker.fold(result, partial, 0..count)?;
                            finish(result, &mut partial[0]);
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// The position of a batch's first result in the kept pass, and the step to the next.
    fn positions(&self, batch: &Block) -> (usize, usize) {
        let shape = &self.folding.domain.kept.shape;
        (
            position(shape, &batch.start),
            self.batch_axis.map_or(1, |axis| shape[axis + 1..].iter().product()),
        )
    }

    /// The index of a batch's first result in the output, and the step to the next.
    fn indices(&self, batch: &Block) -> (usize, isize) {
        let indices = &self.folding.domain.kept.arrays[self.pitches.len()];
        (indices.at(&batch.start).addr(), self.batch_axis.map_or(1, |axis| indices.strides[axis]))
    }

    /// # Safety
    ///
    /// As for [`estimate`](Self::estimate), with `spare` for the results. The batch is the caller's alone.
    unsafe fn estimate_into_output(
        &self,
        estimator: &mut Estimator<'_>,
        batch: &Block,
        spare: &mut [u64],
        doubts: &mut [u8],
    ) -> Result<()> {
        let ((first, step), size) = (self.indices(batch), self.output.dtype().size());
        let (first, spare) =
            (self.output.first.wrapping_add(first * size), spare.as_mut_ptr().cast());
        // SAFETY: these are the batch's elements of the output.
        unsafe {
            self.estimate(estimator, batch, if step == 1 { first } else { spare }, doubts)?;
            if step != 1 {
                Walk { shape: &[doubts.len()], start: &[0], count: doubts.len() }.scatter(
                    first,
                    &[step * size as isize],
                    size,
                    spare,
                );
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The batch is within the kept pass, and the estimator, `results` and `doubts` have room for it.
    unsafe fn estimate(
        &self,
        estimator: &mut Estimator<'_>,
        batch: &Block,
        results: *mut u8,
        doubts: &mut [u8],
    ) -> Result<()> {
        let Folding { code, fold, domain, .. } = self.folding;
        let (count, row) =
            (domain.reduced.len(), domain.reduced.shape.last().copied().unwrap_or(1));
        let band = self.band();
        for first in (0..count).step_by(row) {
            for done in (0..row).step_by(band) {
                let (term, length) = (index(&domain.reduced, first + done), band.min(row - done));
                // SAFETY: these terms lie within one row of each result of the batch.
                unsafe {
                    self.advance(
                        estimator,
                        (&batch.start, &term),
                        [doubts.len(), length],
                        first + done > 0,
                    )?
                };
            }
        }
        let (first, step) = self.indices(batch);
        let bias = self.folding.bias.map(|bias| {
            Vec::from_iter(
                (0..doubts.len()).map(|at| bias[first.wrapping_add_signed(at as isize * step)]),
            )
        });
        let Estimator { scheme, lanes, .. } = *estimator;
        let (launches, each) = (
            count / row * row.div_ceil(band),
            band.min(row).div_ceil(lanes) * code.map().results.len(),
        );
        let additions =
            2 * lanes + if scheme.adds_launches() { launches + each } else { launches * each };
        let result = self.output.dtype();
        let program = code.settle(
            Place::Host,
            Settle {
                scheme,
                statistic: fold.statistic(),
                result,
                merges: lanes > 1,
                has_bias: bias.is_some(),
            },
        )?;
        // SAFETY: the state is that of the batch.
        unsafe {
            estimator.states[0].settle(
                program,
                [count, additions, lanes],
                bias.as_deref(),
                (results, result.size()),
                doubts,
            )
        }
    }

    /// Takes `length` terms of each of some `results` into the state, from these indices of both passes on.
    ///
    /// # Safety
    ///
    /// They lie within one row of the reduced pass, and along the batch's axis. Along rows there are
    /// more terms than lanes. The estimator has room for the results.
    pub unsafe fn advance(
        &self,
        estimator: &mut Estimator<'_>,
        (result, term): (&[usize], &[usize]),
        [results, length]: [usize; 2],
        resumes: bool,
    ) -> Result<()> {
        let (Folding { domain, scalars, code, .. }, lanes) = (self.folding, estimator.lanes);
        let steps = if self.is_along_rows { (length - 1) / lanes } else { length };
        let pitches = self.pitches.iter().flat_map(|&[down, across]| {
            if self.is_along_rows { [down * lanes, down] } else { [down, across] }
        });
        let mut words = SmallVec::<[u64; 16]>::from_slice(scalars);
        words.extend(
            pitches
                .chain([steps, length.next_multiple_of(lanes) - length, resumes.into()])
                .map(as_u32)
                .chain([Format::F64.one()]),
        );

        let is_band = |it: &&(_, Course)| it.1 == Course::Band(length);
        let (kernel, course) =
            estimator.band.as_ref().filter(is_band).unwrap_or(&estimator.advance);
        let ([copies, rows], types) = (course.copies(), &code.map().input_types);
        let starts =
            Few::from_iter((0..types.len()).map(|input| domain.address(input, result, term)));
        // Rows that go together lie far apart, so that each reads on through memory. The last may be done twice.
        let share = results.div_ceil(rows);
        let first_row = |row: usize| (row * share).min(results - share);
        let (mut args, mut moves) = (SmallVec::<[_; 48]>::new(), SmallVec::<[_; 48]>::new());
        let mut pass =
            |first: *mut u8, bytes: usize| (args.push(first), moves.push(bytes as isize));
        for copy in 0..copies {
            for ((start, &[down, across]), ty) in starts.iter().zip(&self.pitches).zip(types) {
                let skipped =
                    if self.is_along_rows { first_row(copy) * across } else { copy * down };
                pass(start.wrapping_add(skipped * ty.size()), across * ty.size());
            }
        }
        words.iter_mut().for_each(|word| _ = pass(std::ptr::from_mut(word).cast(), 0));
        for state in &mut estimator.states {
            for row in (0..rows).map(first_row) {
                state.arrays().for_each(|(array, size)| {
                    _ = pass(array.wrapping_add(row * lanes * size), lanes * size)
                });
            }
        }
        // SAFETY: these are the kernel's parameters, and it indexes only those terms.
        let outcome = unsafe {
            match self.is_along_rows {
                true => kernel.run_rows(&args, &moves, [share, lanes]),
                false => kernel.run(&args, results, false),
            }
        };
        estimator.states.swap(0, 1);
        outcome.map_err(stopped)
    }
}

/// The bits of one of the packed elements in `memory`.
fn element(memory: &[u64], at: usize, dtype: DType) -> u64 {
    let (per_word, bits) = (8 / dtype.size(), 8 * dtype.size());
    let place =
        if cfg!(target_endian = "big") { per_word - 1 - at % per_word } else { at % per_word };
    memory[at / per_word] >> (place * bits) & u64::MAX >> (64 - bits)
}
