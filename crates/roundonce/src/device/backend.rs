//! The back ends: which exist, where each computes, and how each takes a module.

use super::on_host::OnHost;
use super::program::{Device, Program};
use super::{cuda, opencl};
use crate::error::{shortened, unsupported};
use crate::{Error, ErrorKind, Fusion, Result};
use roundonce_cpu::Processor;
use roundonce_ir::{Builder, Executable, Interpreter, Module};
use roundonce_llvm::Machine;
use std::fmt;
use std::str::FromStr;

/// What runs a kernel. Every back end gives the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The fastest that is usable here. No other choice ever falls back.
    ///
    /// A call runs on a device if any of its arrays is there, and otherwise on the CPU.
    #[default]
    Auto,
    /// The interpreter, in integer arithmetic: slow, and usable everywhere.
    Reference,
    /// Machine code for x86-64 with AVX2 and FMA.
    Avx2,
    /// Machine code for x86-64 with AVX-512 F, CD, VL, DQ and BW.
    Avx512,
    /// Machine code for AArch64.
    Neon,
    /// Machine code for any x86-64, AArch64 or RISC-V CPU, through an installed LLVM. It takes
    /// milliseconds to compile.
    Llvm,
    /// The first visible NVIDIA GPU, of sm_70 or later, through its driver.
    Cuda,
    /// The OpenCL device with this number, of any maker. GPUs have the lowest numbers. It is written
    /// `opencl:N`, and `opencl` is `opencl:0`.
    OpenCl(u32),
}

impl Backend {
    /// Every back end, without [`Auto`](Self::Auto), and with only the first OpenCL device.
    pub const ALL: &'static [Self] = &[
        Self::Reference,
        Self::Avx2,
        Self::Avx512,
        Self::Neon,
        Self::Llvm,
        Self::Cuda,
        Self::OpenCl(0),
    ];

    /// [`ALL`](Self::ALL), and then each further OpenCL device. This loads the OpenCL drivers.
    pub fn with_every_device() -> Vec<Self> {
        let further = (1..opencl::device_count() as u32).map(Self::OpenCl);
        Self::ALL.iter().copied().chain(further).collect()
    }

    /// The name on the command line, without the number of a device.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Reference => "reference",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Llvm => "llvm",
            Self::Cuda => "cuda",
            Self::OpenCl(_) => "opencl",
        }
    }

    /// For an OpenCL device, a line with its name and whatever software does in its place.
    pub fn description(self) -> Option<String> {
        if let Self::OpenCl(number) = self { opencl::describe(number) } else { None }
    }

    /// Whether it can run kernels on this machine, or else why not.
    pub fn usable(self) -> Result<(), String> {
        // Only trying shows whether the system allows executable memory.
        let trial = self.program(self.home(), &Builder::new().finish(), true);
        trial.map(drop).map_err(|error| error.to_string())
    }

    /// Whether its `mul_add` rounds once under [`Fusion::Auto`].
    pub fn mul_add_fuses(self) -> bool {
        match self {
            Self::Auto | Self::Reference | Self::Llvm => roundonce_core::fma_is_fast(),
            Self::Avx2 | Self::Avx512 | Self::Neon | Self::Cuda => true,
            Self::OpenCl(number) => opencl::has_fma(number),
        }
    }

    /// Resolves `fusion` before `Auto` chooses, so that falling back cannot change a result.
    pub(crate) fn fuses(self, fusion: Fusion) -> bool {
        fusion.fuses(self.mul_add_fuses())
    }

    /// Compiles a module for the conformance suite, whose buffers have `buffer_length` elements.
    #[doc(hidden)]
    pub fn executable(
        self,
        module: &Module,
        fusion: Fusion,
        buffer_length: usize,
    ) -> Result<Box<dyn Executable>> {
        Ok(match self.load(self.home(), module, self.fuses(fusion))?.program {
            Program::Host(executable) => executable,
            program => Box::new(OnHost { program, params: module.params.clone(), buffer_length }),
        })
    }

    /// Where it computes when all arrays are on the host.
    pub(crate) fn home(self) -> Place {
        match self {
            Self::Cuda => Place::FIRST_GPU,
            Self::OpenCl(number) => Place::Device(self, number),
            _ => Place::Host,
        }
    }

    /// Itself, or for a device what computes beside that on the host.
    pub(crate) fn on_host(self) -> Self {
        if self.home() == Place::Host { self } else { Self::Auto }
    }

    /// Where it computes a call whose arrays are in these places.
    pub(crate) fn place_for(self, arrays: impl Iterator<Item = Place>) -> Result<Place> {
        let mut devices = arrays.filter(|&place| place != Place::Host);
        let Some(place @ Place::Device(backend, _)) = devices.next() else {
            return Ok(self.home());
        };
        if let Some(other) = devices.find(|&other| other != place) {
            let message = format!("the arrays are on different GPUs, {place} and {other}");
            return Err(Error::new(ErrorKind::Value, message).with_help("move them to one"));
        }
        if self != Self::Auto && self != backend {
            let device = if backend == Self::Cuda { "the GPU".into() } else { place.to_string() };
            let error = unsupported(format!("the {self} back end cannot use an array on {device}"));
            return Err(error.with_help(format!("download it, or choose auto or {backend}")));
        }
        Ok(place)
    }

    /// Compiles `module` for a place where this back end computes.
    pub(crate) fn load(self, place: Place, module: &Module, fused: bool) -> Result<Loaded> {
        if (self, place) == (Self::Auto, Place::Host) {
            return Self::best_for_cpu().load(place, module, fused).or_else(|error| {
                let notice = Some(format!("using the slow reference interpreter, since {error}"));
                Ok(Loaded { notice, ..Self::Reference.load(place, module, fused)? })
            });
        }
        let backend = if let Place::Device(backend, _) = place { backend } else { self };
        let program = self.program(place, module, fused).map_err(|reason| match reason.kind() {
            ErrorKind::Limit => reason,
            kind => Error::new(kind, format!("the {backend} back end is unusable: {reason}")),
        })?;
        Ok(Loaded { program, backend, notice: None })
    }

    /// The widest direct emitter that this CPU runs, or else LLVM.
    fn best_for_cpu() -> Self {
        let runs = |backend: &Self| backend.processor().is_some_and(|it| it.usable().is_ok());
        [Self::Avx512, Self::Avx2, Self::Neon].into_iter().find(runs).unwrap_or(Self::Llvm)
    }

    fn processor(self) -> Option<Processor> {
        match self {
            Self::Avx2 => Some(Processor::Avx2),
            Self::Avx512 => Some(Processor::Avx512),
            Self::Neon => Some(Processor::host_neon()),
            Self::Auto | Self::Reference | Self::Llvm | Self::Cuda | Self::OpenCl(_) => None,
        }
    }

    fn program(self, place: Place, module: &Module, fused: bool) -> Result<Program> {
        if let Some(device) = place.device()? {
            return Ok(Program::Device(device, device.compile(module, fused)?));
        }
        Ok(Program::Host(if let Some(processor) = self.processor() {
            processor.usable().map_err(unsupported)?;
            let code = roundonce_cpu::Code::compile(module, fused, processor);
            Box::new(code.load().map_err(unsupported)?)
        } else if self == Self::Llvm {
            let machine = Machine::host().map_err(unsupported)?;
            let code = roundonce_llvm::Code::compile(module, fused, &machine);
            Box::new(code.load().map_err(unsupported)?)
        } else {
            Box::new(Interpreter::new(module.clone(), fused))
        }))
    }
}

/// Runnable code, and the back end that made it.
pub(crate) struct Loaded {
    pub(crate) program: Program,
    pub(crate) backend: Backend,
    pub(crate) notice: Option<String>,
}

/// The memory that an array lies in, and so what computes on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The memory of the process.
    Host,
    /// That of the device which has this number among those of a back end.
    Device(Backend, u32),
}

impl Place {
    /// The GPU that is used unless an array lies on another.
    pub const FIRST_GPU: Self = Self::Device(Backend::Cuda, 0);

    /// The NVIDIA GPU that has this address, once any `stream` has done its work there.
    ///
    /// # Safety
    ///
    /// The stream is a live handle in that GPU's primary context, or one of the default streams.
    pub unsafe fn of_cuda_address(address: u64, stream: Option<usize>) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        Ok(Self::Device(Backend::Cuda, unsafe { cuda::take_over(address, stream) }?))
    }

    /// Opens its device, unless it is the host.
    pub(crate) fn device(self) -> Result<Option<&'static dyn Device>> {
        match self {
            Self::Host => Ok(None),
            Self::Device(Backend::Cuda, number) => cuda::open(number).map(Some),
            Self::Device(Backend::OpenCl(number), _) => opencl::open(number).map(Some),
            Self::Device(other, _) => Err(unsupported(format!("{other} has no devices"))),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("the host"),
            Self::Device(backend, number) => write!(f, "{}:{number}", backend.name()),
        }
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(number) = name.strip_prefix("opencl:") {
            return number.parse().map(Self::OpenCl).map_err(|_| {
                let message = format!("`{}` is not the number of a device", shortened(number));
                Error::new(ErrorKind::Value, message)
                    .with_help("write opencl:0, opencl:1 and so on")
            });
        }
        let all = || std::iter::once(Self::Auto).chain(Self::ALL.iter().copied());
        all().find(|backend| backend.name() == name).ok_or_else(|| {
            Error::unknown_choice("back end", name, &all().map(Self::name).collect::<Vec<_>>())
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OpenCl(number) => f.pad(&format!("opencl:{number}")),
            _ => f.pad(self.name()),
        }
    }
}
