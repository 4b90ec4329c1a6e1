//! Maps an object into this process, with LLVM's own linker.

use super::api::Ref;
use super::{Library, Target, c_string};
use crate::Error;
use roundonce_ir::float_state;

/// A linker with one object in it, and the address of one symbol. Dropping it unmaps the code.
#[derive(Debug)]
pub(crate) struct Linked {
    library: &'static Library,
    linker: Ref,
    address: u64,
}

// SAFETY: the linker is tied to no thread, and is used again only to dispose of it.
unsafe impl Send for Linked {}
// SAFETY: a shared reference gives nothing but the address.
unsafe impl Sync for Linked {}

impl Target {
    /// Links an object of this target, which must be the host's, and looks up `name` in it.
    pub fn link(&self, object: &[u8], name: &str) -> Result<Linked, Error> {
        const STEP: &str = "load the code";
        let (library, name) = (Library::get()?, c_string(name)?);
        let (api, mut linker) = (&library.api, std::ptr::null_mut());
        // SAFETY: each call takes over the machine, builder or buffer that it is given, and the
        // linker is used only once it exists.
        float_state::with_default(|| unsafe {
            let machine = library.target_machine(self)?.release();
            let machine = (api.LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine)(machine);
            let builder = (api.LLVMOrcCreateLLJITBuilder)();
            (api.LLVMOrcLLJITBuilderSetJITTargetMachineBuilder)(builder, machine);
            library.check(STEP, (api.LLVMOrcCreateLLJIT)(&mut linker, builder))?;
            let mut linked = Linked { library, linker, address: 0 };
            let home = (api.LLVMOrcLLJITGetMainJITDylib)(linker);
            library.check(
                STEP,
                (api.LLVMOrcLLJITAddObjectFile)(linker, home, library.buffer(object)),
            )?;
            library.check(
                STEP,
                (api.LLVMOrcLLJITLookup)(linker, &mut linked.address, name.as_ptr()),
            )?;
            Ok(linked)
        })
    }
}

impl Linked {
    pub fn address(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.address as usize)
    }
}

impl Drop for Linked {
    fn drop(&mut self) {
        // SAFETY: the linker is ours, and nothing can still run its code.
        let _ = float_state::with_default(|| unsafe {
            self.library.check("free the code", (self.library.api.LLVMOrcDisposeLLJIT)(self.linker))
        });
    }
}
