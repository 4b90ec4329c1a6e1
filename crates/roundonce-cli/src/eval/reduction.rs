//! A kernel that reduces. Any element of a result may depend on all of an operand, so it has no tiles.

use super::job::{Operand, arguments, stored, stored_views};
use crate::common::stream::Buffer;
use anyhow::{Context, Result};
use roundonce::{Kernel, View};
use roundonce_files::Tile;

pub struct Reduction<'a> {
    pub kernel: Kernel,
    pub operands: Vec<Operand<'a>>,
}

impl Reduction<'_> {
    /// Reads each operand whole into `buffer`, and computes every result on the kernel's threads.
    /// It gives the operands too.
    pub fn results<'b>(
        &self,
        buffer: &'b mut Buffer,
    ) -> Result<(Vec<roundonce::Array>, Vec<View<'b>>)> {
        let inputs: Vec<_> =
            stored(&self.operands).map(|array| (array, Tile::whole(array.shape()))).collect();
        let length =
            |array: &roundonce_files::Array| array.bytes().try_into().unwrap_or(usize::MAX);
        let lengths: Vec<_> = inputs.iter().map(|(array, _)| length(array)).collect();
        buffer.reserve(&lengths).with_context(|| {
            let bytes = lengths.iter().fold(0, |all: usize, &len| all.saturating_add(len));
            format!("a reduction holds its operands in memory, and {bytes} bytes do not fit")
        })?;
        let args = arguments(&self.operands, &inputs, buffer.parts(&lengths))?;
        Ok((self.kernel.eval(&args)?, stored_views(&self.operands, args)))
    }
}
