//! The back ends that the tests run on.

use roundonce::{Backend, Expr, Options};

/// Those that are usable, with the interpreter first. LLVM takes a hundred times as long to compile,
/// so it counts only where `auto` would pick it or `ROUNDONCE_LLVM` asks for it. An OpenCL driver is
/// slower still, so only the device that `CHECK_OPENCL` numbers counts.
pub fn usable_backends() -> impl Iterator<Item = Backend> {
    let chosen = Expr::parse("1").unwrap().compile(&[], &Options::new()).unwrap().backend();
    let with_llvm = chosen == Backend::Llvm || std::env::var_os("ROUNDONCE_LLVM").is_some();
    let wanted = move |backend: &Backend| match backend {
        Backend::Llvm => with_llvm,
        Backend::OpenCl(_) => false,
        _ => true,
    };
    let usable = Backend::ALL.iter().copied().filter(wanted).filter(|it| it.usable().is_ok());
    usable.chain(opencl())
}

/// The OpenCL device that `CHECK_OPENCL` numbers, which must then be usable.
pub fn opencl() -> Option<Backend> {
    let backend = Backend::OpenCl(std::env::var("CHECK_OPENCL").ok()?.parse().unwrap());
    backend.usable().unwrap();
    Some(backend)
}

/// Whether it computes in a memory of its own.
pub fn is_device(backend: Backend) -> bool {
    matches!(backend, Backend::Cuda | Backend::OpenCl(_))
}
