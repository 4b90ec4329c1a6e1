//! The back ends that the tests run on.

use roundonce::{Backend, Expr, Options};

/// Those that are usable, with the interpreter first. LLVM takes a hundred times as long to compile,
/// so it counts only where `auto` would pick it or `ROUNDONCE_LLVM` asks for it.
pub fn usable_backends() -> impl Iterator<Item = Backend> {
    let chosen = Expr::parse("1").unwrap().compile(&[], &Options::new()).unwrap().backend();
    let with_llvm = chosen == Backend::Llvm || std::env::var_os("ROUNDONCE_LLVM").is_some();
    let wanted = move |backend: &Backend| with_llvm || *backend != Backend::Llvm;
    Backend::ALL.iter().copied().filter(wanted).filter(|backend| backend.usable().is_ok())
}
