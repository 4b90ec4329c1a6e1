//! The options that decide a kernel's bits, shared by `eval` and `compile`.

use roundonce::{Backend, DType, Fusion, Options};

#[derive(clap::Args)]
pub struct Semantics {
    /// Whether mul_add rounds once; with always or never the bits are the same on every machine
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    fuse: Fuse,
    /// Cast narrower float inputs up to this type, and the result back down
    #[arg(long, value_name = "TYPE")]
    compute: Option<Compute>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Fuse {
    Auto,
    Always,
    Never,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Compute {
    F32,
    F64,
}

impl Semantics {
    pub fn options(&self) -> Options {
        Options::new().fusion(self.fusion()).compute(self.compute())
    }

    /// The options that give these bits on any machine.
    pub fn words(&self, backend: Backend) -> impl Iterator<Item = [String; 2]> {
        let fuse = if self.fusion().fuses(backend.mul_add_fuses()) { "always" } else { "never" };
        let compute = self.compute().map(|dtype| ["--compute", dtype.name()]);
        [["--fuse", fuse]].into_iter().chain(compute).map(|words| words.map(String::from))
    }

    fn fusion(&self) -> Fusion {
        match self.fuse {
            Fuse::Auto => Fusion::Auto,
            Fuse::Always => Fusion::Always,
            Fuse::Never => Fusion::Never,
        }
    }

    fn compute(&self) -> Option<DType> {
        self.compute.map(|compute| match compute {
            Compute::F32 => DType::F32,
            Compute::F64 => DType::F64,
        })
    }
}
