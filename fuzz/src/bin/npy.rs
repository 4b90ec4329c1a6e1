//! Any bytes as a `.npy` file: refused, or an array that can be read whole.
#![no_main]

use roundonce_files::{Contents, Tiling, open};
use roundonce_fuzz::scratch_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // As a header with the right length before it, which few mutations would keep.
    let length = (bytes.len() as u32).to_le_bytes();
    check(&[b"\x93NUMPY\x03\x00", &length[..], bytes, &[1; 1024]].concat());
});

fn check(bytes: &[u8]) {
    match open(scratch_file("input.npy", bytes)) {
        Err(error) => assert!(error.to_string().contains("input.npy"), "{error}"),
        Ok(Contents::Array(array)) => {
            let (dtype, shape) = array.storage();
            for tiling in [Tiling::contiguous(&shape, 256), Tiling::square(&shape, 256)] {
                let read = |number| {
                    let tile = tiling.tile(number);
                    let mut buffer = vec![0; tile.elements() * dtype.size()];
                    array.read(&tile, &mut buffer).unwrap();
                    buffer.len() as u64
                };
                assert_eq!((0..tiling.count()).map(read).sum::<u64>(), array.bytes());
            }
        }
        Ok(_) => {}
    }
}
