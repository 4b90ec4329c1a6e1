//! The grid of a kernel whose invocations work together.

use crate::support::*;
use roundonce_cuda::{Argument, Buffer, Device, Result, Routine};

const GROUP_SUMS: &str = include_str!("../../../../crates/roundonce-ptx/tests/it/group_sums.ir");

/// Checks five groups, and gives the number of threads that ran them.
fn threads_for(text: &str) -> Result<u64> {
    let device = Device::get(0)?;
    let routine = Routine::load(device, &text.parse().unwrap(), true)?;
    let x = ramp(5 * 256);
    let mut bytes = Vec::from_iter(x.iter().flat_map(|x| x.to_ne_bytes()));
    let mut buffer = Buffer::new(device, bytes.len())?;
    buffer.upload(0, &bytes)?;
    // SAFETY: the output is exactly the input.
    unsafe { routine.compute(&[Argument::Packed(buffer.address()); 2], 0..x.len()) }?;
    buffer.download(0, &mut bytes)?;
    let others =
        x.chunks(256).flat_map(|group| group.iter().map(|x| group.iter().sum::<i32>() - x));
    assert!(others.flat_map(i32::to_ne_bytes).eq(bytes));
    Ok(count(c"last threads"))
}

#[test]
fn each_invocation_has_a_thread() {
    with_fake(&[], || assert_eq!(threads_for(&GROUP_SUMS.replace("[300]", "[256]")), Ok(1280)));
}

#[test]
fn scratch_memory_is_for_whole_groups() {
    with_fake(&[("MEMORY", 700_000)], || {
        assert_eq!(threads_for(GROUP_SUMS), Ok(512));
        assert_eq!(threads_for(&GROUP_SUMS.replace("[300]", "[600]")), Ok(256));
        let error = threads_for(&GROUP_SUMS.replace("[300]", "[700]")).unwrap_err();
        assert_eq!(error.to_string(), "no memory is left for 716800 bytes on the GPU");
    });
}
