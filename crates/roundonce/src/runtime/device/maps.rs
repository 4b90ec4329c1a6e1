//! Passes on a device, and copies to and from it.

use super::OnDevice;
use super::space::Space;
use crate::array::layout::{Few, Shape, locate};
use crate::array::{Allocation, Block, RawView};
use crate::device::{Argument, Place};
use crate::loops::device::{Found, Task};
use crate::runtime::pass::{Cursor, Pass, Role};
use crate::runtime::pool::Threads;
use crate::runtime::transfer::Walk;
use crate::{DType, ErrorKind, Result};
use std::ops::Range;

/// A shorter pass over the host's arrays stages its constant inputs, which is quicker than compiling for them.
const SHORTEST_SPECIALISED: usize = 1 << 16;
/// A device cannot divide a kernel with strided arrays, so that takes this many of the host's elements at most.
const MOST_STREAMED: usize = 1 << 20;

impl OnDevice<'_> {
    /// # Safety
    ///
    /// As for [`Nest::run`](crate::runtime::nest::Nest::run), of the whole pass.
    pub(in crate::runtime) unsafe fn map(&self, pass: &Pass) -> Result<()> {
        let specialises = pass.len() >= self.threads.grain.unwrap_or(SHORTEST_SPECIALISED)
            || pass.arrays.iter().any(|array| array.place != Place::Host);
        let found = |array: &Cursor| match array.place {
            Place::Host if array.role == Role::Input && specialises && array.is_constant() => {
                Found::Constant
            }
            Place::Device(..) if !array.is_packed(&pass.shape, 0) => Found::Strided,
            _ => Found::Packed,
        };
        let mut found = Few::from_iter(pass.arrays.iter().map(found));
        if found.contains(&Found::Strided) {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.strided(pass, &found) };
        }
        let inputs = &found[..self.code.map().input_types.len()];
        let constant = Few::from_iter(inputs.iter().map(|&it| it == Found::Constant));
        let specialised = constant.contains(&true);
        let specialised = specialised.then(|| self.code.with_uniform_inputs(self.place, &constant));
        let program = specialised.flatten().map_or_else(
            || {
                found.fill(Found::Packed);
                self.code.general(self.place)
            },
            Ok,
        )?;
        // SAFETY: these match the map's parameters, and the caller vouches for their memory.
        unsafe {
            self.with_arguments(pass, &found, |mut args| {
                args.extend(self.scalars.iter().copied().map(Argument::Scalar));
                program.launch(&args, pass.len())
            })
        }
    }

    /// Runs a pass in one launch if it fits, and otherwise each half of it.
    ///
    /// # Safety
    ///
    /// As for [`map`](Self::map).
    unsafe fn strided(&self, pass: &Pass, found: &Few<Found>) -> Result<()> {
        let (map, rank) = (self.code.map(), pass.shape.len());
        let (mut space, mut is_streamed) = (Space::new(&pass.shape), false);
        let types = map.input_types.iter().chain(&map.result_types);
        for ((array, &found), &dtype) in pass.arrays.iter().zip(found).zip(types) {
            is_streamed |= found == Found::Packed && array.place == Place::Host;
            if found == Found::Strided {
                let strides = Some(&array.strides[..]);
                space.add(
                    &RawView::new(array.first, array.place, dtype, &pass.shape, strides)?,
                    rank,
                );
            }
        }
        let tracks = space.tracks(&[&Shape::from_iter(0..rank)]);
        if let Some(tracks) =
            tracks.as_ref().filter(|_| !is_streamed || pass.len() <= MOST_STREAMED)
        {
            let task = (Task::Map(found.clone()), tracks);
            // SAFETY: the tracks and the arguments are the task's, and the caller vouches for the memory.
            match unsafe {
                self.with_arguments(pass, found, |it| self.launch(task, it, pass.len()))
            } {
                Err(error) if error.kind() == ErrorKind::Memory && pass.len() > 1 => {}
                outcome => return outcome,
            }
        }
        let reach = |axis: &usize| {
            let strides = pass.arrays.iter().map(|it| it.strides[*axis].unsigned_abs());
            strides.max().unwrap_or(0).saturating_mul(pass.shape[*axis] - 1)
        };
        let axis = (0..rank).max_by_key(reach).expect("a single element always fits");
        let (mut half, extent) = (Block::whole(&pass.shape), pass.shape[axis]);
        [0..extent / 2, extent / 2..extent].into_iter().try_for_each(|range| {
            (half.start[axis], half.shape[axis]) = (range.start, range.len());
            // SAFETY: the halves lie within the pass, and apart from each other.
            unsafe { self.map(&pass.block(&half)) }
        })
    }

    /// Calls `launch` with an argument for each array that is not strided.
    ///
    /// # Safety
    ///
    /// As for [`map`](Self::map).
    unsafe fn with_arguments(
        &self,
        pass: &Pass,
        found: &[Found],
        launch: impl FnOnce(Vec<Argument<'_>>) -> Result<()>,
    ) -> Result<()> {
        let threads = self.threads;
        // SAFETY: the device asks for each position once, and has room for it.
        let transfer =
            |index| move |range, packed| unsafe { transfer(pass, index, threads, range, packed) };
        let transfers: Few<_> = (0..pass.arrays.len()).map(transfer).collect();
        // A device that must find room for a discarded output itself also waits for the launch.
        let is_resident = pass.arrays.iter().zip(found).all(|(array, &found)| {
            array.place != Place::Host || array.role == Role::Discarded || found == Found::Constant
        });
        let room = |array: &Cursor| {
            let allocate =
                || Allocation::temporary(self.place, DType::U8, &[pass.len(), array.size]).ok();
            (is_resident && array.role == Role::Discarded).then(allocate)?
        };
        let rooms = Vec::from_iter(pass.arrays.iter().map(room));
        let arrays = pass.arrays.iter().zip(found).zip(&transfers).zip(&rooms);
        let args = arrays.filter_map(|(((array, found), transfer), room)| match found {
            Found::Strided => None,
            // SAFETY: an input is readable.
            Found::Constant => Some(unsafe { Argument::scalar_at(array.first, array.size) }),
            _ if array.role == Role::Discarded => Some(
                room.as_ref().map_or(Argument::Discarded, |it| Argument::Packed(it.raw().first)),
            ),
            _ if array.place == Place::Host => Some(Argument::Streamed(transfer)),
            _ => Some(Argument::Packed(array.first)),
        });
        launch(args.collect())
    }
}

/// Packs positions of an input on the host, or unpacks those of an output. One thread's copy is
/// slower than the bus, so several share it.
///
/// # Safety
///
/// The range is within the pass and is the caller's alone. `packed` has aligned room for it.
unsafe fn transfer(
    pass: &Pass,
    array: usize,
    threads: Threads,
    range: Range<usize>,
    packed: *mut u8,
) {
    let packed = packed.expose_provenance();
    let copy = |part: Range<usize>| {
        let Cursor { role, strides, size, .. } = &pass.arrays[array];
        let mut start = Shape::from_elem(0, pass.shape.len());
        locate(&pass.shape, part.start, &mut start);
        let at = pass.arrays[array].at(&start);
        let block =
            std::ptr::with_exposed_provenance_mut(packed + (part.start - range.start) * size);
        let walk = Walk { shape: &pass.shape, start: &start, count: part.len() };
        // SAFETY: the parts are disjoint, and within the range.
        unsafe {
            match role {
                Role::Input => walk.gather(at, strides, *size, block),
                _ => walk.scatter(at, strides, *size, block),
            }
        }
        Ok::<_, std::convert::Infallible>(())
    };
    let Ok(()) = threads.split(range.clone(), 2 * pass.arrays[array].size, copy);
}

/// Copies between the host and a packed array on a device, which needs no code. False, with nothing
/// done, for any other pair.
///
/// # Safety
///
/// As for [`copy`](crate::runtime::copy), and `to` is not empty.
pub(in crate::runtime) unsafe fn transfer_packed(
    from: &RawView,
    to: &RawView,
    threads: Threads,
) -> Result<bool> {
    let (remote, host) = if to.place == Place::Host { (from, 1) } else { (to, 0) };
    let suits = [from, to][host].place == Place::Host
        && remote.layout.contiguous
        && from.layout.len == to.layout.len;
    let Some(device) = remote.place.device()?.filter(|_| suits) else { return Ok(false) };
    let (pass, size) = (Pass::over(to.shape(), &[from], Some(to), false), to.dtype().size());
    // SAFETY: the ranges hold whole elements of the pass, whose order is that of the packed array.
    unsafe {
        let transfer = |bytes: Range<usize>, packed| {
            transfer(&pass, host, threads, bytes.start / size..bytes.end / size, packed)
        };
        match host {
            0 => device.upload(remote.first, pass.len() * size, &transfer)?,
            _ => device.download(remote.first, pass.len() * size, &transfer)?,
        }
    }
    Ok(true)
}
