//! One reduction in progress: its terms, its tiles' lanes, and the launch of a loop on one tile.

use super::tile::{Domain, Elements, Lanes, Tile};
use crate::device::{Argument, Place, Program};
use crate::loops::Loop;
use crate::loops::fixed::as_u32;
use crate::plan::Fold;
use crate::runtime::cache::Compiled;
use crate::runtime::pool::Threads;
use crate::{Error, ErrorKind, Result};
use smallvec::SmallVec;

/// The threads of one launch on a device. The host takes in the state of each.
pub(super) const DEVICE_LANES: usize = 1 << 14;

#[derive(Clone, Copy)]
pub(super) struct Folding<'a> {
    pub code: &'a Compiled,
    pub fold: Fold,
    pub scalars: &'a [u64],
    pub bias: Option<&'a [u64]>,
    pub domain: &'a Domain,
    /// The position of the domain's first term among all those of its result.
    pub first: usize,
    pub lanes: Lanes,
    pub place: Place,
    pub threads: Threads,
}

impl Folding<'_> {
    /// Fills `state` with each of a general loop's words, for all lanes.
    ///
    /// # Safety
    ///
    /// This is the program of `kind`, and the elements are those of the tile.
    pub unsafe fn run_loop(
        &self,
        (kind, program): (Loop, &Program),
        tile: Tile,
        inputs: &[Elements],
        state: &mut [u64],
    ) -> Result<()> {
        if self.place != Place::Host && inputs.iter().any(|input| input.reach(tile) > 1 << 31) {
            let message =
                "a tile of this reduction spans 2^31 elements, which is the limit on a GPU";
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let span =
            if let Loop::Exact(exact) = kind { exact.span(self.code.map(), tile.steps) } else { 0 };
        let counts = inputs.iter().flat_map(|input| input.pitches).chain([tile.steps]);
        let own = counts.map(as_u32).chain([((1023 + span) as u64) << 52]);
        // SAFETY: these are the loop's parameters, and it indexes only the tile.
        unsafe { self.launch(program, tile, inputs, own, state) }
    }

    /// # Safety
    ///
    /// The program takes these buffers, the map's scalars, its `own`, and outputs that fill `state`.
    /// It indexes only the tile.
    pub unsafe fn launch(
        &self,
        program: &Program,
        tile: Tile,
        inputs: &[Elements],
        own: impl Iterator<Item = u64>,
        state: &mut [u64],
    ) -> Result<()> {
        let types = self.code.map().input_types.iter().cycle();
        let buffers = inputs.iter().zip(types).map(|(input @ &Elements { first, .. }, dtype)| {
            let bytes = input.reach(tile) * dtype.size();
            match input.place == self.place {
                true => Argument::Packed(first),
                false => Argument::Whole { first, bytes, is_read: true, is_written: false },
            }
        });
        let mut args = SmallVec::<[_; 32]>::from_iter(buffers);
        args.extend(self.scalars.iter().copied().chain(own).map(Argument::Scalar));
        args.extend(state.chunks_mut(tile.lanes).map(|words| {
            let (first, bytes) = (words.as_mut_ptr().cast(), size_of_val(words));
            Argument::Whole { first, bytes, is_read: false, is_written: true }
        }));
        // SAFETY: the caller vouches for the arguments. Elements that are uploaded have no gaps.
        unsafe { program.launch(&args, tile.lanes) }
    }
}
