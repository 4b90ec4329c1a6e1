//! Any bytes as a `.npy` file: refused, or an array that can be read whole.
#![no_main]

use roundonce_files::{Contents, Grid, open};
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
            for grid in [Grid::contiguous(&shape, 256), Grid::square(&shape, 256)] {
                let read = |number| {
                    let block = grid.block(number);
                    let mut buffer = vec![0; block.elements() * dtype.size()];
                    array.read(&block, &mut buffer).unwrap();
                    buffer.len() as u64
                };
                assert_eq!((0..grid.count()).map(read).sum::<u64>(), array.bytes());
            }
        }
        Ok(_) => {}
    }
}
