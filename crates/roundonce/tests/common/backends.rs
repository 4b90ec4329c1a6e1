//! The back ends that the tests run on.

use roundonce::{Backend, Expr, Options};
use std::env;
use std::sync::OnceLock;

/// The back ends that this processor can run, with the interpreter first. Each must then be usable.
///
/// LLVM takes a hundred times as long to compile, so it counts only where `auto` would pick it or
/// `ROUNDONCE_LLVM` asks for it. An OpenCL driver is slower still, so only the device that
/// `CHECK_OPENCL` numbers counts. CUDA counts wherever it is usable.
pub fn usable_backends() -> impl Iterator<Item = Backend> {
    static BACKENDS: OnceLock<Vec<Backend>> = OnceLock::new();
    let list = || {
        let chosen = Expr::parse("1").unwrap().compile(&[], &Options::new()).unwrap().backend();
        let is_wanted = |backend: &Backend| match backend {
            Backend::Reference => true,
            Backend::Llvm => chosen == Backend::Llvm || env::var_os("ROUNDONCE_LLVM").is_some(),
            Backend::Cuda => backend.usable().is_ok(),
            _ => suits_the_processor(*backend),
        };
        let backends =
            Vec::from_iter(Backend::ALL.iter().copied().filter(is_wanted).chain(opencl()));
        backends.iter().for_each(|backend| backend.usable().unwrap());
        let names = Vec::from_iter(backends.iter().map(Backend::to_string));
        roundonce_check::announce(format_args!("all tests use {}", names.join(", ")));
        backends
    };
    BACKENDS.get_or_init(list).iter().copied()
}

/// Whether the processor has the instructions of a direct back end, by the standard library's detection.
fn suits_the_processor(backend: Backend) -> bool {
    #[cfg(target_arch = "x86_64")]
    use std::arch::is_x86_feature_detected as has;
    match backend {
        #[cfg(target_arch = "x86_64")]
        Backend::Avx2 => has!("avx2") && has!("fma") && has!("f16c"),
        #[cfg(target_arch = "x86_64")]
        Backend::Avx512 => has!("avx512vl") && has!("avx512bw") && has!("avx512dq"),
        Backend::Neon => cfg!(target_arch = "aarch64"),
        _ => false,
    }
}

/// The OpenCL device that `CHECK_OPENCL` numbers, which must then be usable.
pub fn opencl() -> Option<Backend> {
    let backend = Backend::OpenCl(env::var("CHECK_OPENCL").ok()?.parse().unwrap());
    backend.usable().unwrap();
    Some(backend)
}

/// Whether it computes in a memory of its own.
pub fn is_device(backend: Backend) -> bool {
    matches!(backend, Backend::Cuda | Backend::OpenCl(_))
}

/// Whether `cuda` is usable. If it is not, the running test is announced as skipped.
#[cfg(feature = "cuda")]
pub fn has_gpu() -> bool {
    Backend::Cuda.usable().inspect_err(|reason| roundonce_check::skip("cuda", reason)).is_ok()
}
