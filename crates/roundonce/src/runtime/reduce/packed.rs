//! The sum, the mean or the dot product of whole packed arrays, in the [fixed-point loop](super::guess) alone.
//!
//! On some thousands of terms, working out a domain and its tiles would take longer than adding.

use super::guess::{Attempt, Guess, MOST_LANES, Outcome};
use super::results::MANY_TERMS;
use super::worker::add_elements;
use crate::array::RawView;
use crate::error::stopped;
use crate::loops::fixed::Fixed;
use crate::plan::Fold;
use crate::runtime::cache::Compiled;
use crate::{Accumulator, DType, Result};
use smallvec::SmallVec;

/// The bits of the result over all axes. `None` if the general way is needed.
///
/// # Safety
///
/// The inputs are readable on the host, and have the types that the code takes.
pub(crate) unsafe fn total(
    code: &Compiled,
    fold: Fold,
    inputs: &[&RawView],
    result: DType,
) -> Result<Option<u64>> {
    let (map, products) = (code.map(), fold == Fold::Dot);
    let (Some(first), Some(format)) = (inputs.first(), result.format()) else { return Ok(None) };
    let (ty, count) = (first.dtype(), first.layout.len);
    let is_term = |(position, input): (usize, &&RawView)| {
        map.repeated_input(position) == Some(position)
            && input.layout.contiguous
            && input.first.addr().is_multiple_of(ty.size())
            && (input.dtype(), input.shape()) == (ty, first.shape())
    };
    let suits = matches!(fold, Fold::Sum | Fold::Mean | Fold::Dot)
        && ty.is_float()
        && (1..MANY_TERMS).contains(&count)
        && [inputs.len(), map.results.len()] == [1 + usize::from(products); 2]
        && map.scalar_types.is_empty()
        && inputs.iter().enumerate().all(is_term);
    let mut guess = Guess::latest(code);
    if !suits || guess.is_hopeless() {
        return Ok(None);
    }

    let (streams, stride) = (Fixed::streams(map), Fixed::stride(map));
    let length = count / (streams * stride * MOST_LANES) * stride * MOST_LANES;
    let at = |input: &RawView, position: usize| input.first.wrapping_add(position * ty.size());
    let (narrow, mut sum, mut done) =
        (Fixed { ty, products, wide: false, broadcasts: false }, Accumulator::new(), 0);
    while done < length {
        let launch = |Attempt { fixed, program, scale, lanes, steps }: Attempt<'_>,
                      state: &mut [u64]| {
            let (mut args, mut scalars) =
                (SmallVec::<[*mut u8; 32]>::new(), SmallVec::<[u64; 16]>::new());
            for (step, stream) in
                (0..stride).flat_map(|step| (0..streams).map(move |it| (step, it)))
            {
                args.extend(
                    inputs.iter().map(|input| at(input, stream * length + done + step * lanes)),
                );
            }
            scalars.extend(fixed.scalars(scale, map, [lanes, steps], inputs.iter().map(|_| true)));
            args.extend(scalars.iter_mut().map(|word| std::ptr::from_mut(word).cast()));
            args.extend(state.chunks_mut(lanes).map(|words| words.as_mut_ptr().cast()));
            // SAFETY: these are the loop's parameters, and it stays within each stream.
            unsafe { program.executable().expect("it is for the host").run(&args, lanes, false) }
                .map_err(stopped)
        };
        let outcome = guess.add(code, narrow, length - done, &mut sum, launch)?;
        guess.keep(code);
        let Outcome::Added(terms) = outcome else { return Ok(None) };
        done += terms;
    }
    let whole = streams * length;
    // SAFETY: these are the last elements of a packed input.
    let rest = |input: &&RawView| unsafe {
        std::slice::from_raw_parts(at(input, whole), (count - whole) * ty.size())
    };
    if whole < count {
        add_elements(
            &mut sum,
            ty,
            products,
            &SmallVec::<[_; 2]>::from_iter(inputs.iter().map(rest)),
            0,
            1,
        );
    }
    Ok(Some(sum.rounded_over(count as u64, format, fold == Fold::Mean)))
}
