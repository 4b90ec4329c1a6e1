//! Runs a fold's kernel on one tile, on the CPU or on the GPU.

use super::Job;
use super::kernel::Loop;
use super::tile::{Block, Tile};
use crate::Result;
use crate::error::stopped;
use roundonce_ir::Executable;
use smallvec::SmallVec;

/// The threads of one launch on a GPU. The host takes in the state of each.
pub(super) const GPU_LANES: usize = 1 << 14;

pub(super) type Scalars = SmallVec<[u64; 16]>;

/// Each scalar lies in the first bytes of its word.
pub(super) fn as_u32(count: usize) -> u64 {
    (count as u64) << if cfg!(target_endian = "big") { 32 } else { 0 }
}

pub(super) enum Code<'a> {
    Cpu(&'a dyn Executable),
    #[cfg(feature = "cuda")]
    Gpu(&'a roundonce_cuda::Routine),
}

impl<'a> Code<'a> {
    pub fn of(job: &Job<'a>, kind: Loop) -> Result<Self> {
        #[cfg(feature = "cuda")]
        if job.on_gpu {
            return job.code.routines.fold(kind).map(Self::Gpu);
        }
        job.code.fold(kind).map(Self::Cpu)
    }

    /// The lanes that it runs at once.
    pub fn lanes(&self) -> usize {
        match self {
            Self::Cpu(code) => code.lanes().max(4),
            #[cfg(feature = "cuda")]
            Self::Gpu(_) => GPU_LANES,
        }
    }

    /// Fills `state` with each of its words for all lanes.
    ///
    /// # Safety
    ///
    /// This is the code of `kind`, and the blocks hold the tile.
    pub unsafe fn run(
        &self,
        job: &Job<'_>,
        kind: Loop,
        tile: Tile,
        blocks: &[Block],
        state: &mut [u64],
    ) -> Result<()> {
        let span =
            if let Loop::Exact(exact) = kind { exact.span(job.code.map(), tile.steps) } else { 0 };
        let counts = blocks.iter().flat_map(|block| block.pitches).chain([tile.steps]);
        let mut scalars = Scalars::from_slice(job.scalars);
        scalars.extend(counts.map(as_u32));
        scalars.push(((1023 + span) as u64) << 52);
        match self {
            // SAFETY: these are the kernel's parameters, and it indexes only the tile.
            Self::Cpu(code) => unsafe { on_cpu(*code, tile.lanes, blocks, &mut scalars, state) },
            #[cfg(feature = "cuda")]
            // SAFETY: as above.
            Self::Gpu(routine) => unsafe { on_gpu(routine, job, tile, blocks, &scalars, state) },
        }
    }
}

/// # Safety
///
/// The code takes these buffers, scalars and outputs, and indexes only the blocks.
pub(super) unsafe fn on_cpu(
    code: &dyn Executable,
    lanes: usize,
    blocks: &[Block],
    scalars: &mut [u64],
    state: &mut [u64],
) -> Result<()> {
    let mut args = SmallVec::<[*mut u8; 24]>::from_iter(blocks.iter().map(|it| it.first));
    args.extend(scalars.iter_mut().map(|word| std::ptr::from_mut(word).cast()));
    args.extend(state.chunks_mut(lanes).map(|words| words.as_mut_ptr().cast()));
    // SAFETY: the caller vouches for the arguments.
    unsafe { code.run(&args, lanes, false) }.map_err(stopped)
}

/// # Safety
///
/// As for [`Code::run`].
#[cfg(feature = "cuda")]
unsafe fn on_gpu(
    routine: &roundonce_cuda::Routine,
    job: &Job<'_>,
    tile: Tile,
    blocks: &[Block],
    scalars: &[u64],
    state: &mut [u64],
) -> Result<()> {
    use crate::runtime::gpu;
    use crate::{Error, ErrorKind};
    use roundonce_cuda::Operand;

    let (mut operands, mut copies) = (Vec::new(), Vec::new());
    for (block, dtype) in blocks.iter().zip(&job.code.map().input_types) {
        let last = (tile.steps - 1) * block.pitches[0] + (tile.lanes - 1) * block.pitches[1];
        if last >= 1 << 31 {
            let message =
                "a tile of this reduction spans 2^31 elements, which is the limit on a GPU";
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let mut address = block.first.addr() as u64;
        if !block.on_device {
            // SAFETY: a block on the host has no gaps.
            let bytes =
                unsafe { std::slice::from_raw_parts(block.first, (last + 1) * dtype.size()) };
            let mut copy = gpu::allocate(bytes.len())?;
            copy.upload(0, bytes).map_err(gpu::error)?;
            address = copy.address();
            copies.push(copy);
        }
        operands.push(Operand::Packed(address));
    }
    operands.extend(scalars.iter().map(|&bits| Operand::Scalar(bits)));
    let words = gpu::allocate(size_of_val(state))?;
    let starts = (0..state.len()).step_by(tile.lanes);
    operands.extend(starts.map(|start| Operand::Packed(words.address() + 8 * start as u64)));
    // SAFETY: these are the kernel's parameters, and it indexes only the tile. Any bytes make a `u64`.
    unsafe {
        routine.compute(&operands, 0..tile.lanes).map_err(|stop| gpu::error(stop.error))?;
        let bytes = std::slice::from_raw_parts_mut(state.as_mut_ptr().cast(), size_of_val(state));
        words.download(0, bytes).map_err(gpu::error)
    }
}
