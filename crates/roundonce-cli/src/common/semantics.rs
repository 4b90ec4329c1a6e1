//! The options that decide a kernel's bits, shared by `eval` and `compile`.

use roundonce::{Backend, Compute, Fusion, Options};

#[derive(Default, clap::Args)]
pub struct Semantics {
    /// Whether mul_add rounds once; with always or never the bits are the same on every machine
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    fuse: Fuse,
    /// What each step is rounded to: auto computes f16 and bf16 in f32, storage in their own type,
    /// and f32 or f64 casts narrower inputs up and the result back down
    #[arg(long, value_name = "TYPE", default_value = "auto")]
    compute: Compute,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Fuse {
    #[default]
    Auto,
    Always,
    Never,
}

impl Semantics {
    pub fn options(&self) -> Options {
        Options::new().fusion(self.fusion()).compute(self.compute)
    }

    /// The options that give these bits on any machine.
    pub fn words(&self, backend: Backend) -> impl Iterator<Item = [String; 2]> {
        let fuse = if self.fusion().fuses(backend.mul_add_fuses()) { "always" } else { "never" };
        [["--fuse", fuse], ["--compute", self.compute.name()]]
            .into_iter()
            .map(|words| words.map(String::from))
    }

    fn fusion(&self) -> Fusion {
        match self.fuse {
            Fuse::Auto => Fusion::Auto,
            Fuse::Always => Fusion::Always,
            Fuse::Never => Fusion::Never,
        }
    }
}
