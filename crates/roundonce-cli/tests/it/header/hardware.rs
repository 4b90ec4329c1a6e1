//! The callers on a GPU, for `.ci/gpu`. They are compiled first, so that its machine needs no NVRTC.

use super::caller::Caller;
use super::{HEADER, PRELUDE, nvrtc, source};
use roundonce_cuda::{Buffer, Device, Function, Grid, Result};
use roundonce_math::entry_points::ENTRY_POINTS;
use roundonce_ptx::Chip;
use std::path::PathBuf;

fn callers() -> Vec<Caller> {
    ENTRY_POINTS.iter().flat_map(Caller::all).collect()
}

fn file(chip: Chip) -> PathBuf {
    let folder = PathBuf::from(std::env::var_os("CALLERS").expect("CALLERS names a folder"));
    folder.join(format!("callers-{}.ptx", chip.generation()))
}

#[test]
#[ignore = "needs NVRTC"]
fn the_callers_compile() {
    let source = source(PRELUDE, &callers());
    for chip in Chip::GENERATIONS {
        let options = [format!("-arch=compute_{}", chip.number()), "--use_fast_math".into()];
        let ptx = nvrtc::compile(&source, &HEADER, &options).unwrap();
        // NVRTC names its own version, which a driver older than it would refuse.
        let version = ptx.lines().find(|line| line.starts_with(".version")).unwrap();
        let (major, minor) = chip.ptx_version();
        let ptx = ptx.replacen(version, &format!(".version {major}.{minor}"), 1);
        std::fs::write(file(chip), ptx).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_callers_return_the_right_bits() {
    let (device, callers) = (Device::get(0).unwrap(), callers());
    let ptx = std::fs::read_to_string(file(device.chip())).unwrap();
    let first = Function::load(device, &ptx, &callers[0].entry()).unwrap();
    let run = |entry: &str, blocks, arrays: &mut [Vec<u8>], mode| {
        let outcome = first.sibling(entry).and_then(|it| launch(device, &it, blocks, arrays, mode));
        outcome.map_err(|error| format!("{entry}: {error}"))
    };
    let problems: Vec<_> =
        callers.iter().filter_map(|caller| caller.check_with(run).err()).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    println!("{} callers are right on {}", callers.len(), device.name());
}

fn launch(
    device: &'static Device,
    function: &Function,
    blocks: u32,
    arrays: &mut [Vec<u8>],
    mode: u32,
) -> Result<()> {
    let mut buffers = Vec::new();
    for array in &*arrays {
        let mut buffer = Buffer::new(device, array.len())?;
        buffer.upload(0, array)?;
        buffers.push(buffer);
    }
    let words: Vec<_> = buffers.iter().map(Buffer::address).chain([mode.into()]).collect();
    let grid = Grid { blocks: [blocks, 1, 1], threads: [1; 3] };
    // SAFETY: a caller takes its arrays and the mode, and each block has elements of its own.
    device.on_stream(|stream| unsafe { stream.launch(function, grid, &words) })?;
    buffers.iter().zip(arrays).try_for_each(|(buffer, array)| buffer.download(0, array))
}
