//! A kernel that is compiled ahead of time.

use super::header;
use super::interface::{Interface, Slot, Usage};
use super::program::Recording;
use crate::{Emit, Error, ErrorKind, Result, Target};
use std::fmt::{self, Write};

/// A [`Program`](super::Program) compiled [for a target](super::Program::compile_for), to be
/// written to files or read.
///
/// ```
/// use roundonce::dsl::*;
/// use roundonce::{Emit, Options, Target};
///
/// let program = Program::<(Uniform<f32>, InOut<f32>)>::new(["by", "x"], |_, (by, x)| {
///     x.set(x.get() * by);
/// });
/// let artifact = program.compile_for("scale", Target::X86_64V3, &Options::new())?;
/// assert!(artifact.emit(Emit::Object)?.starts_with(b"\x7fELF"));
/// assert!(artifact.c_header()?.contains("scale_launch("));
/// println!("{}", String::from_utf8_lossy(&artifact.emit(Emit::Asm)?));
/// # Ok::<(), roundonce::Error>(())
/// ```
pub struct Artifact {
    name: String,
    target: Target,
    recording: Recording,
}

impl Artifact {
    pub(super) fn new(name: &str, target: Target, recording: Recording) -> Result<Self> {
        header::check_identifier("kernel", name)?;
        if recording.interface.has_sums() {
            let message =
                "a kernel that adds to a buffer of floats cannot be compiled ahead of time";
            let help = "its sums are rounded by the launch; add integers, in fixed point";
            return Err(Error::new(ErrorKind::Unsupported, message).with_help(help));
        }
        Ok(Self { name: name.to_owned(), target, recording })
    }

    /// The contents of a file: the IR, an assembly listing, or an object file. The kernel's symbol
    /// is `NAME_kernel`.
    ///
    /// For an NVIDIA GPU the listing is PTX, and for OpenCL it is source. Each starts with a comment
    /// on the entry's parameters.
    pub fn emit(&self, emit: Emit) -> Result<Vec<u8>> {
        let Recording { module, fused, interface, .. } = &self.recording;
        let code = self.target.emit(module, *fused, emit, &format!("{}_kernel", self.name))?;
        if self.target.is_gpu() && emit == Emit::Asm {
            return Ok([describe_parameters(interface, self.target).into_bytes(), code].concat());
        }
        Ok(code)
    }

    /// A header for C and C++ that goes with the object file, and needs no library.
    ///
    /// Its inline function `NAME_launch` takes the width, height and depth, and then the arguments,
    /// with a length after each that is indexed. It runs on the calling thread, and its result
    /// reports an index out of bounds as a [launch](super::Routine::launch) does.
    ///
    /// # Errors
    ///
    /// If the target is a GPU, the kernel calls the host, or a parameter's name is not one for C.
    pub fn c_header(&self) -> Result<String> {
        let refuse = |message: String| Err(Error::new(ErrorKind::Unsupported, message));
        if self.target.is_gpu() {
            return refuse(format!("a C header is for a CPU, not for {}", self.target));
        }
        if !self.recording.hosts.is_empty() {
            return refuse("C cannot launch a kernel that calls the host or prints".into());
        }
        header::write(&self.name, self.target, &self.recording.interface)
    }
}

fn describe_parameters(interface: &Interface, target: Target) -> String {
    let name = |position: usize| match target {
        Target::OpenCl => format!("parameter {position}"),
        _ => header::string_literal(&interface.declared[position].name),
    };
    let mut text = String::from(match target {
        Target::OpenCl => {
            "// The kernel takes these buffers and ulongs, then the number of invocations. Launch at\n\
             // least as many work items, in one dimension.\n"
        }
        _ => {
            "// The entry takes these 64-bit words, then the number of invocations. Any 1-D grid runs\n\
             // them all. Each array is aligned to 8 bytes.\n"
        }
    });
    for (word, &slot) in interface.slots.iter().enumerate() {
        let meaning = match slot {
            Slot::Argument { position, offset, .. } => match &interface.declared[position] {
                declared if declared.usage != Usage::Uniform => {
                    format!("the address of {}", name(position))
                }
                declared => {
                    format!(
                        "the bits of lane {} of {}",
                        offset / declared.ty.size(),
                        name(position)
                    )
                }
            },
            Slot::First => "zero".into(),
            Slot::Extent(axis) => format!("the launch's {}", ["width", "height", "depth"][axis]),
            Slot::Length(position) => {
                format!("how many elements of {} an invocation can index", name(position))
            }
            Slot::Fault => {
                "the address of a u64 that is all ones; if an index is out of bounds, its \
                            upper half becomes the lowest such invocation"
                    .into()
            }
            Slot::Host(_) => unreachable!("a kernel for a GPU does not call the host"),
        };
        let _ = writeln!(text, "//   {word}: {meaning}");
    }
    text
}

impl fmt::Debug for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Artifact")
            .field("name", &self.name)
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}
