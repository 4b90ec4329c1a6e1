//! A kernel that packs part of a strided or broadcast array, or unpacks it, without leaving the device.

use crate::{Device, Function, Grid, Result, Stream};
use roundonce_ptx::{Chip, ENTRY};
use std::ops::Range;
use std::sync::Arc;

/// Which way the elements go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Pack,
    Unpack,
}

pub(crate) struct Gather {
    pub(crate) direction: Direction,
    function: Arc<Function>,
    /// The first element's address, then the extent and the stride of each axis, innermost first.
    layout: Vec<u64>,
}

impl Gather {
    /// For elements of `size` bytes. Each axis is an extent and a stride in bytes.
    pub(crate) fn new(
        device: &'static Device,
        direction: Direction,
        first: u64,
        size: usize,
        axes: &[(usize, isize)],
    ) -> Result<Self> {
        let text = ptx(device.chip(), direction, size, axes.len());
        let function = Function::load(device, &text, ENTRY)?;
        let axes = axes.iter().rev().flat_map(|&(extent, stride)| [extent as u64, stride as u64]);
        Ok(Self { direction, function, layout: [first].into_iter().chain(axes).collect() })
    }

    /// Queues moving these positions, which count in C order.
    ///
    /// # Safety
    ///
    /// They lie within the array, and `packed` has room for them, as [`Stream::launch`] requires.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        range: Range<usize>,
        packed: u64,
    ) -> Result<()> {
        let words = [&[packed, range.start as u64, range.len() as u64], &*self.layout].concat();
        // SAFETY: these are the entry's parameters, and the caller vouches for the memory.
        unsafe { stream.launch(&self.function, Grid::linear(range.len()), &words) }
    }
}

fn ptx(chip: Chip, direction: Direction, size: usize, rank: usize) -> String {
    let ((major, minor), target) = (chip.ptx_version(), chip.generation());
    let (bits, register_bits) = (8 * size, 8 * size.max(2));
    let (from, to) = match direction {
        Direction::Pack => ("%address", "%packed"),
        Direction::Unpack => ("%packed", "%address"),
    };
    let (mut params, mut steps) = (String::new(), String::new());
    for axis in 0..rank {
        params += &format!(", .param .u64 extent{axis}, .param .u64 stride{axis}");
        // What is left at the outermost axis is its coordinate.
        let coordinate = if axis + 1 == rank { "%rest" } else { "%coordinate" };
        if axis + 1 < rank {
            steps += &format!(
                "
    ld.param.u64 %word, [extent{axis}];
    div.u64 %quotient, %rest, %word;
    mul.lo.u64 %word, %quotient, %word;
    sub.u64 %coordinate, %rest, %word;
    mov.b64 %rest, %quotient;"
            );
        }
        steps += &format!(
            "
    ld.param.u64 %word, [stride{axis}];
    mad.lo.u64 %address, {coordinate}, %word, %address;"
        );
    }
    format!(
        ".version {major}.{minor}
.target {target}
.address_size 64

.visible .entry {ENTRY}(.param .u64 packed, .param .u64 start, .param .u64 count, .param .u64 first{params})
{{
    .reg .pred %done;
    .reg .b32 %thread, %size, %block, %blocks;
    .reg .b64 %index, %threads, %word, %rest, %quotient, %coordinate, %address, %packed;
    .reg .b{register_bits} %element;
    mov.u32 %thread, %tid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %block, %ctaid.x;
    mov.u32 %blocks, %nctaid.x;
    cvt.u64.u32 %index, %thread;
    mad.wide.u32 %index, %block, %size, %index;
    mul.wide.u32 %threads, %blocks, %size;
again:
    ld.param.u64 %word, [count];
    setp.ge.u64 %done, %index, %word;
    @%done bra finished;
    ld.param.u64 %word, [start];
    add.u64 %rest, %word, %index;
    ld.param.u64 %address, [first];{steps}
    cvta.to.global.u64 %address, %address;
    ld.param.u64 %packed, [packed];
    cvta.to.global.u64 %packed, %packed;
    mad.lo.u64 %packed, %index, {size}, %packed;
    ld.global.u{bits} %element, [{from}];
    st.global.u{bits} [{to}], %element;
    add.u64 %index, %index, %threads;
    bra again;
finished:
    ret;
}}
"
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    #[ignore = "needs ptxas"]
    fn ptxas_assembles_it() {
        let object = std::env::temp_dir().join(format!("gather-{}.cubin", std::process::id()));
        for chip in Chip::GENERATIONS {
            for (size, rank) in [(1, 0), (1, 1), (2, 2), (4, 3), (8, 64)] {
                let direction = if rank % 2 == 0 { Direction::Pack } else { Direction::Unpack };
                let (arch, text) = (chip.to_string(), ptx(chip, direction, size, rank));
                let args = ["-Werror", "-arch", &arch, "--input-as-string", &text, "-o"];
                assert!(
                    Command::new("ptxas").args(args).arg(&object).status().unwrap().success(),
                    "{text}"
                );
            }
        }
        std::fs::remove_file(object).unwrap();
    }
}
