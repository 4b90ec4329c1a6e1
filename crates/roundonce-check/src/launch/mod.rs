//! Runs a kernel in memory that shows what else it touched.

mod buffer;
mod fence;
mod float_state;

use crate::random::Random;
use crate::values::mixed_column;
use buffer::Buffer;
pub use fence::Fenced;
pub use float_state::HOSTILE_STATES;
use roundonce_ir::{Executable, Param, Role};
use std::fmt;

/// The elements in each buffer parameter that the suite passes.
pub const BUFFER_LENGTH: usize = 512;

/// The bit patterns of each parameter, in order. A scalar uses only its first. A buffer always
/// starts with the same contents, and its column is what it holds afterwards.
pub type Columns = Vec<Vec<u64>>;

/// Where arrays lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// On a cache line.
    Aligned,
    /// Some elements past a cache line, a different number for each array.
    Elements(usize),
    /// Some bytes past a cache line, a different number for each array.
    Bytes(usize),
    /// Just before a page that faults, where the system has those.
    Fenced,
}

/// Everything about a launch that must not show in its results, and its length.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub count: usize,
    pub placement: Placement,
    /// Each output overwrites an input with elements of its size, where one is left.
    pub in_place: bool,
    pub streaming: bool,
    /// The caller's floating-point control register, if not the default.
    pub float_state: Option<u64>,
}

impl Layout {
    pub fn plain(count: usize) -> Self {
        let placement = Placement::Aligned;
        Self { count, placement, in_place: false, streaming: false, float_state: None }
    }

    pub fn random(count: usize, random: &mut Random) -> Self {
        let offset = 1 + random.below(63);
        let placements = [
            Placement::Aligned,
            Placement::Elements(offset),
            Placement::Bytes(offset),
            Placement::Fenced,
        ];
        Self {
            count,
            placement: random.pick(&placements),
            in_place: random.percent(30),
            streaming: random.percent(50),
            float_state: HOSTILE_STATES.get(random.below(2 * HOSTILE_STATES.len() + 1)).copied(),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "length {}", self.count)?;
        f.write_str(match self.placement {
            Placement::Aligned => "",
            Placement::Elements(_) => ", offset by elements",
            Placement::Bytes(_) => ", offset by bytes",
            Placement::Fenced => ", at the end of a page",
        })?;
        f.write_str(if self.in_place { ", in place" } else { "" })?;
        f.write_str(if self.streaming { ", streaming" } else { "" })?;
        self.float_state.map_or(Ok(()), |state| write!(f, ", float state {state:#x}"))
    }
}

/// Each output's position and values, or what the kernel did besides writing them.
///
/// `params` are those of the module that `kernel` was compiled from.
pub fn launch(
    kernel: &dyn Executable,
    params: &[Param],
    columns: &Columns,
    layout: Layout,
) -> Result<Vec<(usize, Vec<u64>)>, String> {
    let values = |index: usize| match params[index].role {
        Role::Input => &columns[index][..layout.count],
        Role::Scalar => &columns[index][..1],
        Role::Output | Role::Buffer | Role::Host => &[],
    };
    let buffer = |(index, param): (usize, &Param)| {
        if param.role == Role::Buffer {
            let mut buffer = Buffer::new(param.ty.size(), BUFFER_LENGTH, Placement::Fenced, index);
            buffer.write(&mixed_column(param.ty, BUFFER_LENGTH, &mut Random::new(index as u64)));
            return buffer;
        }
        let count = if param.role == Role::Scalar { 1 } else { layout.count };
        let mut buffer = Buffer::new(param.ty.size(), count, layout.placement, index);
        buffer.write(values(index));
        buffer
    };
    let mut buffers: Vec<Buffer> = params.iter().enumerate().map(buffer).collect();
    let homes = homes(params, layout.in_place);
    let addresses: Vec<*mut u8> = buffers.iter_mut().map(Buffer::address).collect();
    let args: Vec<*mut u8> = homes.iter().map(|&home| addresses[home]).collect();
    let mut outcome = Ok(());
    // SAFETY: each buffer holds its parameter's elements and outlives the call. An output shares
    // memory with at most one input, whose elements have the same size.
    let mut run = || outcome = unsafe { kernel.run(&args, layout.count, layout.streaming) };
    match layout.float_state {
        Some(state) => float_state::call_under(state, &mut run)?,
        None => run(),
    }
    outcome.map_err(|fault| format!("it fails: {fault}"))?;
    let written = |index: usize| matches!(params[index].role, Role::Output | Role::Buffer);
    let outputs = (0..params.len()).filter(|&index| written(index));
    for (index, buffer) in buffers.iter().enumerate() {
        if !buffer.margins_are_intact() {
            return Err(format!("it writes outside @p{index}"));
        }
        let read_only = !written(index) && !outputs.clone().any(|o| homes[o] == index);
        if read_only && buffer.read() != values(index) {
            return Err(format!("it changes its operand @p{index}"));
        }
    }
    Ok(outputs.map(|index| (index, buffers[homes[index]].read())).collect())
}

/// For each parameter, the one whose buffer it uses.
fn homes(params: &[Param], in_place: bool) -> Vec<usize> {
    let mut free: Vec<usize> =
        (0..params.len()).filter(|&index| in_place && params[index].role == Role::Input).collect();
    let home = |(index, param): (usize, &Param)| {
        let fits = |&input: &usize| {
            param.role == Role::Output && params[input].ty.size() == param.ty.size()
        };
        free.iter().position(fits).map_or(index, |position| free.remove(position))
    };
    params.iter().enumerate().map(home).collect()
}
