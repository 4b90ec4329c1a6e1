//! Long rows whose terms span too many binary orders for fixed point. Unless they cancel, the small
//! terms hardly matter, and an estimate settles the result much sooner than the exact loops would.

use super::estimating::{Estimating, LONGEST_ROW};
use super::folding::Folding;
use super::partial::Partial;
use super::results::store;
use super::tile::index;
use super::worker::Worker;
use crate::array::RawView;
use crate::loops::estimate::Precision;
use crate::plan::Fold;
use crate::{Accumulator, Error, Result};
use roundonce_core::Format;
use std::sync::{Mutex, PoisonError};

/// So many terms show how wide a row is.
const SAMPLE: usize = 4096;
/// A shorter row is not sampled, unless the last one was wide.
const WORTH_SAMPLING: usize = 1 << 17;

impl Folding<'_> {
    /// Rounds all the results, if they are wide sums that estimates settle. Otherwise it gives false.
    ///
    /// # Safety
    ///
    /// As for [`reduce`](super::reduce), on the host.
    pub(super) unsafe fn settle_wide_rows(&self, output: &RawView) -> Result<bool> {
        let &[count @ (LONGEST_ROW..)] = &self.domain.reduced.shape[..] else { return Ok(false) };
        let is_sum =
            matches!(self.fold, Fold::Sum | Fold::Mean | Fold::Dot) && self.fixed().is_some();
        if !is_sum || self.bias.is_some() || count < WORTH_SAMPLING && !self.was_wide() {
            return Ok(false);
        }
        // SAFETY: the sample lies within the first row.
        unsafe { Worker::new(self).fold(0, &mut [Partial::new(self.fold)], 0..SAMPLE)? };
        let estimating = self.was_wide().then(|| Estimating::of_any_length(self, output)).flatten();
        let Some(estimating) = estimating.filter(Estimating::is_along_rows) else {
            return Ok(false);
        };
        let format = output.dtype().format().expect("a float");
        for result in 0..self.domain.kept.len() {
            // SAFETY: the result is within the domain.
            let ends = unsafe { self.bounds(&estimating, result)? };
            let [below, above] =
                ends.map(|end| end.rounded_over(count as u64, format, self.fold == Fold::Mean));
            if below != above || below & format.magnitude_mask() == 0 || format.is_nan(below) {
                return Ok(false);
            }
            // SAFETY: the output has each result.
            unsafe { store(output, self.domain.output_index(result), below) };
        }
        Ok(true)
    }

    /// Two sums between which that of a row lies. They are NaN if the estimate failed.
    ///
    /// # Safety
    ///
    /// The result is within the domain, whose inputs are readable.
    unsafe fn bounds(
        &self,
        estimating: &Estimating<'_>,
        result: usize,
    ) -> Result<[Accumulator; 2]> {
        let (count, result) = (self.domain.reduced.len(), index(&self.domain.kept, result));
        let (parts, total) =
            (count / LONGEST_ROW, Mutex::new([Accumulator::new(), Accumulator::new()]));
        self.threads.split_items(parts, self.code.cost() * LONGEST_ROW, |numbers| {
            let (mut estimator, mut ends) = (
                estimating.estimator(Precision::Compensated, 1)?,
                [Accumulator::new(), Accumulator::new()],
            );
            // The host reads these states, so they are set before any kernel writes to them.
            estimator.states.iter_mut().for_each(|state| drop(state.words()));
            for start in numbers.map(|number| number * LONGEST_ROW) {
                let length =
                    if count - start < 2 * LONGEST_ROW { count - start } else { LONGEST_ROW };
                // SAFETY: these terms lie within the row.
                unsafe {
                    estimating.advance(&mut estimator, (&result, &[start]), [1, length], false)?
                };
                let words = Vec::from_iter(
                    estimator.states[0].words().map(|words| &words[..estimator.lanes]),
                );
                for (end, sign) in ends.iter_mut().zip([Format::F64.sign_mask(), 0]) {
                    // Twice what was lost bounds the error.
                    for (words, sign) in
                        [(words[0], 0), (words[1], 0), (words[2], sign), (words[2], sign)]
                    {
                        end.add_terms(Format::F64, words.iter().map(|word| word ^ sign));
                    }
                }
                if words[2].iter().any(|&lost| Format::F64.is_nan(lost)) {
                    break;
                }
            }
            total
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .iter_mut()
                .zip(&ends)
                .for_each(|(all, own)| all.merge(own));
            Ok::<_, Error>(())
        })?;
        Ok(total.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
