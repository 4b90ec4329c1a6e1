//! What the fuzz targets share.

pub mod grammar;

use roundonce::{Arg, ArgType, Compute, DType, Fusion, Options};

/// Makes choices from a fuzzer's bytes, and always the first once those run out.
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    /// From zero up to, but not including, `limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.split_off_first().map_or(0, |&byte| usize::from(byte) % limit)
    }

    /// One of the items.
    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Options that bear on results.
    pub fn options(&mut self) -> Options {
        let fusion = self.pick(&[Fusion::Always, Fusion::Never]);
        let compute =
            self.pick(&[Compute::Auto, Compute::Storage, DType::F32.into(), DType::F64.into()]);
        Options::new().threads(1).fusion(fusion).compute(compute)
    }

    /// The type of an array, or less often of a plain number.
    pub fn arg_type(&mut self) -> ArgType {
        let arrays = DType::NATIVE.iter().map(|&dtype| dtype.into());
        self.pick(&Vec::from_iter(arrays.chain([ArgType::Float, ArgType::Int, ArgType::Bool])))
    }

    /// A plain number of this type.
    pub fn number(&mut self, ty: ArgType) -> Arg<'static> {
        match ty {
            ArgType::Bool => self.pick(&[false, true]).into(),
            ArgType::Int => self.pick(&[3, 0, -1, 64, 1 << 63, i128::MIN, i128::MAX]).into(),
            _ => self.pick(&[0.3, -0.0, 1e-320, 1e300, f64::INFINITY, f64::NAN]).into(),
        }
    }
}

/// Writes a file in the working directory, which no other fuzzer may share.
pub fn scratch_file(name: &str, bytes: &[u8]) -> std::path::PathBuf {
    use std::io::Write;
    let path = std::path::PathBuf::from(name);
    // Truncating to nothing first would make some file systems flush each time.
    let file = std::fs::File::options().write(true).create(true).truncate(false).open(&path);
    let mut file = file.unwrap();
    file.write_all(bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
    path
}
