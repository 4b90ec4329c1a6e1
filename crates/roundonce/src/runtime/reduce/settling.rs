//! The state of many estimates, and the launch that rounds it.

use crate::array::layout::Few;
use crate::device::{Argument, Program};
use crate::loops::estimate::Scheme;
use crate::loops::fixed::as_u32;
use crate::{DType, Result};
use roundonce_core::Rounding::NearestEven;
use roundonce_ir::{Op, evaluate};

/// An array for each word of a scheme.
pub(in crate::runtime) struct State {
    /// It is empty until the host looks at it, since kernels need no values in it.
    memory: Vec<u64>,
    sizes: Few<usize>,
    /// The `u64`s from one array to the next.
    pitch: usize,
}

impl State {
    pub fn new(scheme: Scheme, lanes: usize) -> Self {
        // A spare cache line keeps the arrays out of each other's sets.
        let (sizes, pitch) = (
            Few::from_iter(scheme.types().iter().map(|ty| ty.size())),
            lanes.next_multiple_of(8) + 8,
        );
        Self { memory: Vec::with_capacity(sizes.len() * pitch), sizes, pitch }
    }

    /// Each array, if its words have 64 bits. The first call sets them to zero.
    pub fn words(&mut self) -> impl Iterator<Item = &mut [u64]> {
        self.memory.resize(self.sizes.len() * self.pitch, 0);
        self.memory.chunks_mut(self.pitch)
    }

    /// The address of each array, and the size of its words.
    pub fn arrays(&mut self) -> impl Iterator<Item = (*mut u8, usize)> {
        let (first, pitch) = (self.memory.as_mut_ptr(), self.pitch);
        self.sizes
            .iter()
            .enumerate()
            .map(move |(word, &size)| (first.wrapping_add(word * pitch).cast(), size))
    }

    /// Rounds a result for each of the `doubts`, from so many `lanes` each, and sets those to 0 or 1.
    ///
    /// # Safety
    ///
    /// The program settles this scheme, and merges unless `lanes` is 1. The state has that many lanes, any `bias` an f64 for each result,
    /// and `results` is writable for as many elements of `size` bytes.
    pub unsafe fn settle(
        &mut self,
        program: &Program,
        [elements, additions, lanes]: [usize; 3],
        bias: Option<&[u64]>,
        (results, size): (*mut u8, usize),
        doubts: &mut [u8],
    ) -> Result<()> {
        let count = doubts.len();
        let array =
            |first, bytes, is_read| Argument::Whole { first, bytes, is_read, is_written: !is_read };
        let float =
            |count: usize| evaluate(Op::Cast(DType::F64, NearestEven), DType::U64, &[count as u64]);
        let mut args = smallvec::SmallVec::<[_; 16]>::from_iter(
            self.arrays().map(|(first, size)| array(first, count * lanes * size, true)),
        );
        args.extend([float(elements), float(additions), as_u32(lanes)].map(Argument::Scalar));
        args.extend(bias.map(|bias| array(bias.as_ptr().cast_mut().cast(), 8 * count, true)));
        args.extend([
            array(results, count * size, false),
            array(doubts.as_mut_ptr(), count, false),
        ]);
        // SAFETY: these are the program's parameters.
        unsafe { program.launch(&args, count) }
    }
}

/// The positions of the doubts that are set.
pub(in crate::runtime) fn doubtful(doubts: &[u8]) -> impl Iterator<Item = usize> {
    let has_any = doubts.iter().fold(0, |any, doubt| any | doubt) != 0;
    (0..if has_any { doubts.len() } else { 0 }).filter(|&at| doubts[at] != 0)
}
