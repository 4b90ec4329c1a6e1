//! The CPUs that code can be made for.

use crate::library::Target;
use crate::native::Abilities;
use crate::{Error, Library};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Architecture {
    X86,
    Aarch64,
    Riscv,
}

/// A CPU and its system, in LLVM's terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    architecture: Architecture,
    target: Target,
}

const X86_LINUX: &str = "x86_64-unknown-linux-gnu";
const RISCV_LINUX: &str = "riscv64-unknown-linux-gnu";

impl Machine {
    /// A machine as `llc` takes it. `features`, such as `+avx2,+fma`, must name each extension
    /// that lowering is to count on, even one that `cpu` implies. RISC-V starts from rv64gc.
    pub fn new(triple: &str, cpu: &str, features: &str) -> Result<Self, Error> {
        let architecture = match triple.split('-').next().unwrap_or_default() {
            "x86_64" => Architecture::X86,
            "aarch64" | "arm64" => Architecture::Aarch64,
            "riscv64" => Architecture::Riscv,
            other => return Err(Error::Architecture(other.into())),
        };
        Ok(Self::with(architecture, triple, cpu, features))
    }

    fn with(architecture: Architecture, triple: &str, cpu: &str, features: &str) -> Self {
        // Without `64bit`, LLVM ends the process when it does not know the CPU's name.
        let baseline = match architecture {
            Architecture::X86 => "+64bit,+sse2",
            Architecture::Aarch64 => "+neon",
            // Linux lets a program load from any address.
            Architecture::Riscv => "+64bit,+m,+a,+f,+d,+c,+unaligned-scalar-mem",
        };
        let features = format!("{baseline},{features}").trim_end_matches(',').to_owned();
        Self { architecture, target: Target { triple: triple.into(), cpu: cpu.into(), features } }
    }

    /// This CPU, with all its extensions. It takes LLVM to tell what they are.
    pub fn host() -> Result<Self, Error> {
        let (library, architecture) = (Library::get()?, std::env::consts::ARCH);
        if architecture == "riscv64" {
            return Self::new(RISCV_LINUX, "generic-rv64", if has_riscv_v() { "+v" } else { "" });
        }
        // The code calls no library, so Windows can run what is made for Linux.
        let system =
            if cfg!(target_vendor = "apple") { "apple-macosx" } else { "unknown-linux-gnu" };
        let (cpu, mut features) = library.host_cpu();
        if architecture == "aarch64" {
            // Most systems but Linux keep that register for themselves.
            features = format!("+reserve-x18,{features}");
        }
        Self::new(&format!("{architecture}-{system}"), &cpu, &features)
    }

    /// Linux on rv64gc.
    pub fn riscv64() -> Self {
        Self::with(Architecture::Riscv, RISCV_LINUX, "generic-rv64", "")
    }

    /// Linux on any x86-64 CPU: SSE2 alone.
    pub fn x86_64() -> Self {
        Self::with(Architecture::X86, X86_LINUX, "x86-64", "")
    }

    /// Linux on x86-64 with SSE4.2, but no AVX or FMA.
    pub fn nehalem() -> Self {
        Self::with(Architecture::X86, X86_LINUX, "nehalem", "+sse4.1,+sse4.2,+popcnt")
    }

    /// Whether it has hardware FMA for f32 and f64.
    pub fn has_fma(&self) -> bool {
        self.architecture != Architecture::X86 || self.has("fma")
    }

    /// The last mention of a feature decides.
    fn has(&self, feature: &str) -> bool {
        let mut mentions = self.target.features.rsplit(',');
        mentions
            .find(|each| each.get(1..) == Some(feature))
            .is_some_and(|last| last.starts_with('+'))
    }

    pub(crate) fn architecture(&self) -> Architecture {
        self.architecture
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    /// The 32-bit lanes of a vector register, or 1 without vectors.
    pub(crate) fn register_lanes(&self) -> u32 {
        match self.architecture {
            Architecture::X86 if self.has("avx512vl") => 16,
            Architecture::X86 if self.has("avx") || self.has("avx2") => 8,
            Architecture::Riscv if !self.has("v") => 1,
            _ => 4,
        }
    }

    pub(crate) fn abilities(&self) -> Abilities {
        let arm = self.architecture == Architecture::Aarch64;
        Abilities {
            fma: self.has_fma(),
            round: arm || self.has("sse4.1"),
            convert_f16: arm || self.has("f16c"),
            half_arithmetic: false,
            amdgpu: false,
            min_max: arm,
            vectors: self.register_lanes() > 1,
        }
    }

    /// The calling convention of this process's host functions. On x86-64, Windows runs code that is
    /// made for Linux, and so is not in that convention itself.
    pub(crate) fn host_convention(&self) -> &'static str {
        if cfg!(windows) && self.architecture == Architecture::X86 { "win64cc" } else { "ccc" }
    }

    /// Refuses a machine whose instructions this CPU may lack.
    pub(crate) fn check_runs_here(&self) -> Result<(), Error> {
        let host = Self::host()?;
        let system = |machine: &Self| machine.target.triple.contains("-apple-");
        let mut wanted = self.target.features.split(',').filter_map(|each| each.strip_prefix('+'));
        let known = [&host, &Self::x86_64(), &Self::nehalem(), &Self::riscv64()]
            .iter()
            .any(|known| known.target.cpu == self.target.cpu);
        let runs = known
            && (self.architecture, system(self)) == (host.architecture, system(&host))
            && wanted.all(|feature| host.has(feature));
        runs.then_some(()).ok_or_else(|| {
            Error::OtherMachine(format!("{} ({})", self.target.cpu, self.target.triple))
        })
    }
}

/// Whether the CPU has the vector extension, and the kernel keeps its registers.
#[cfg(all(target_arch = "riscv64", target_os = "linux"))]
fn has_riscv_v() -> bool {
    unsafe extern "C" {
        safe fn getauxval(key: u64) -> u64;
    }
    const HARDWARE_CAPABILITIES: u64 = 16;
    getauxval(HARDWARE_CAPABILITIES) >> (b'v' - b'a') & 1 == 1
}

#[cfg(not(all(target_arch = "riscv64", target_os = "linux")))]
fn has_riscv_v() -> bool {
    false
}
