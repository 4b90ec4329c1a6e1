//! Passes on a device, and copies to and from it.

use super::cache::Compiled;
use super::pass::{Cursor, Pass, Role};
use super::pool::Threads;
use super::transfer::Walk;
use crate::Result;
use crate::array::RawView;
use crate::array::layout::{Few, Shape, locate};
use crate::device::{Argument, Place};
use std::ops::Range;

/// A shorter pass stages its constant inputs, which is quicker than compiling for them.
const SHORTEST_SPECIALISED: usize = 1 << 16;

/// # Safety
///
/// As for [`Nest::run`](super::nest::Nest::run), of the whole pass.
pub(super) unsafe fn run(
    code: &Compiled,
    place: Place,
    pass: &Pass,
    scalars: &[u64],
    threads: Threads,
) -> Result<()> {
    let inputs = pass.arrays.iter().filter(|array| array.role == Role::Input);
    let constant: Few<bool> = inputs.map(|it| it.strides.iter().all(|&step| step == 0)).collect();
    let worthwhile = pass.len() >= threads.grain.unwrap_or(SHORTEST_SPECIALISED);
    let specialised = (worthwhile && constant.contains(&true))
        .then(|| code.with_uniform_inputs(place, &constant))
        .flatten();
    let program = specialised.map_or_else(|| code.general(place), Ok)?;

    // SAFETY: the device asks for each position once, and has room for it.
    let transfer =
        |index| move |range, packed| unsafe { transfer(pass, index, threads, range, packed) };
    let transfers: Few<_> = (0..pass.arrays.len()).map(transfer).collect();
    let axes =
        |array: &Cursor| pass.shape.iter().copied().zip(array.strides.iter().copied()).collect();
    let axes: Few<Few<_>> = pass.arrays.iter().map(axes).collect();
    let mut args = Few::new();
    for (index, array) in pass.arrays.iter().enumerate() {
        args.push(if specialised.is_some() && constant.get(index) == Some(&true) {
            // SAFETY: an input is readable.
            unsafe { first_element(array)? }
        } else if array.role == Role::Discarded {
            Argument::Discarded
        } else if array.place == Place::Host {
            Argument::Streamed(&transfers[index])
        } else if array.is_packed(&pass.shape, 0) {
            Argument::Packed(array.first)
        } else {
            Argument::Strided(array.first, &axes[index])
        });
    }
    args.extend(scalars.iter().copied().map(Argument::Scalar));
    // SAFETY: these match the map's parameters, and the caller vouches for their memory.
    unsafe { program.launch(&args, pass.len()) }
}

/// # Safety
///
/// The element is readable.
unsafe fn first_element(&Cursor { first, size, place, .. }: &Cursor) -> Result<Argument<'static>> {
    let mut word = [0_u8; 8];
    let copy = word.as_mut_ptr();
    // SAFETY: an element fits the word.
    unsafe {
        let Some(device) = place.device()? else { return Ok(Argument::scalar_at(first, size)) };
        device.download(first, size, &|_, from| copy.copy_from_nonoverlapping(from, size))?;
        Ok(Argument::scalar_at(copy, size))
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
/// As for [`copy`](super::copy), and `to` is not empty.
pub(super) unsafe fn transfer_packed(
    from: &RawView,
    to: &RawView,
    threads: Threads,
) -> Result<bool> {
    let (remote, host) = if to.place == Place::Host { (from, 1) } else { (to, 0) };
    let suits = [from, to][host].place == Place::Host
        && remote.layout.contiguous
        && remote.layout.len == to.layout.len;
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
