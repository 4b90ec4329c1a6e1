//! Code objects for AMD GPUs, and functions for HIP programs to link. They need no GPU and no ROCm.

mod chip;
mod device_library;
mod kernel;
mod link;
#[cfg(all(test, target_arch = "x86_64", unix))]
mod on_host;

pub use chip::Chip;
pub use device_library::DeviceLibrary;

use crate::library::{Output, Target};
use crate::{Error, Library};
use roundonce_ir::{Module, Role};

const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// The oldest LLVM that is checked. Up to 17, a square root is the hardware's approximation.
const OLDEST: u32 = 19;
/// A thread has just under 128 KiB of private memory, and spilled registers go there too.
const MOST_LOCAL_BYTES: usize = 112 << 10;

/// One kernel for one chip.
///
/// The entry takes a 64-bit word for each parameter of the IR module, which is the address of an
/// array or the bits of a scalar, and then the number of invocations. Any one-dimensional grid
/// runs them all. Arrays are aligned to their elements.
#[derive(Clone, Debug)]
pub struct Code {
    lowered: Module,
    chip: Chip,
}

impl Code {
    /// Lowers a well-formed module, which needs no LLVM. `fused` says whether `mul_add` rounds once.
    pub fn compile(module: &Module, fused: bool, chip: Chip) -> Result<Self, Error> {
        let refuse = |message| Err(Error::Refused { step: "compile for an AMD GPU", message });
        if module.params.iter().any(|param| param.role == Role::Host) {
            return refuse("the kernel calls a host function, which only a CPU can do".into());
        }
        let bytes: usize = module.locals.iter().map(|&local| chip::STYLE.local_bytes(local)).sum();
        if bytes > MOST_LOCAL_BYTES {
            return refuse(format!(
                "the kernel's local arrays take {bytes} bytes, and the limit is {MOST_LOCAL_BYTES}"
            ));
        }
        Ok(Self { lowered: chip::lower(module, fused), chip })
    }

    /// The IR that the text is written from.
    pub fn lowered(&self) -> &Module {
        &self.lowered
    }

    /// The LLVM IR, before optimisation, with the entry `name`.
    pub fn text(&self, name: &str) -> String {
        kernel::module(&self.lowered, name)
    }

    /// The assembly, with the kernel descriptor and the metadata as directives.
    pub fn assembly(&self, name: &str) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.generate(name, Output::Assembly)?).into_owned())
    }

    /// The object as LLVM writes it, which must be linked before it can be loaded.
    pub fn relocatable(&self, name: &str) -> Result<Vec<u8>, Error> {
        self.generate(name, Output::Object)
    }

    /// A code object of version 5, with the kernel `name` and its descriptor `name.kd`.
    pub fn object(&self, name: &str) -> Result<Vec<u8>, Error> {
        link::link(&self.relocatable(name)?)
            .map_err(|cause| Error::Refused { step: "link the kernel", message: cause.to_string() })
    }

    fn generate(&self, name: &str, output: Output) -> Result<Vec<u8>, Error> {
        let library = Library::get()?;
        if library.version() < OLDEST {
            let message = format!(
                "it takes LLVM {OLDEST} or later to round rightly there, and this is {library:?}"
            );
            return Err(Error::Refused { step: "compile for an AMD GPU", message });
        }
        let (cpu, features) = (self.chip.name().into(), String::new());
        Target { triple: TRIPLE.into(), cpu, features }.compile(&self.text(name), output)
    }
}
