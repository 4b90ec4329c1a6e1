//! `roundonce header`.

mod cuda;
mod function;
mod hip;
mod opencl;
mod statement;

use crate::Status;
use crate::common::report;
use anyhow::{Context, Result, bail, ensure};
use cuda::Cuda;
use function::Dialect;
use hip::Hip;
use roundonce_core::Rounding;
use roundonce_files::AtomicFile;
use roundonce_math::entry_points::ENTRY_POINTS;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The kind of GPU: sm_NN for CUDA, which is the default, gfxNNN for HIP, or opencl
    #[arg(long, value_parser = parse_vendor)]
    target: Option<Vendor>,
    /// Write the LLVM IR that the HIP header calls, in place of the header
    #[arg(long)]
    library: bool,
    /// The file to write, in place of standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

/// One file serves all the chips of a vendor.
#[derive(Clone, Copy, PartialEq)]
enum Vendor {
    Nvidia,
    Amd,
    Any,
}

fn parse_vendor(name: &str) -> Result<Vendor> {
    let vendor = if name.starts_with("gfx") {
        name.parse::<roundonce_llvm::amdgpu::Chip>().map(|_| Vendor::Amd)
    } else if name.starts_with("sm_") {
        name.parse::<roundonce_ptx::Chip>().map(|_| Vendor::Nvidia)
    } else if name == "opencl" {
        Ok(Vendor::Any)
    } else {
        bail!("a header is for a GPU, such as sm_90, gfx942 or opencl; a CPU has the C library")
    };
    vendor.map_err(anyhow::Error::msg)
}

pub fn run(args: &Args) -> Result<Status> {
    let text = if args.target == Some(Vendor::Amd) {
        let mut hip = Hip::default();
        let header = header(&mut hip)?;
        if args.library { hip.library() } else { header }
    } else {
        ensure!(!args.library, "this header needs no library; --library is for --target gfxNNN");
        match args.target {
            Some(Vendor::Any) => opencl::header(&modes())?,
            _ => header(&mut Cuda::default())?,
        }
    };
    match &args.output {
        Some(path) => {
            let file = AtomicFile::create(path, text.len() as u64)?;
            file.write_at(0, text.as_bytes())?;
            file.commit()?;
        }
        None => report::print(text)?,
    }
    Ok(Status::Success)
}

/// The lines that define the rounding modes.
fn modes() -> String {
    let define = |(number, mode): (usize, &Rounding)| {
        format!("#define ROUNDONCE_{} {number}", mode.name().to_uppercase())
    };
    Vec::from_iter(Rounding::ALL.iter().enumerate().map(define)).join("\n")
}

fn header<D: Dialect>(dialect: &mut D) -> Result<String> {
    let (mut functions, mut overloads) = (String::new(), String::new());
    for row in ENTRY_POINTS {
        functions += &function::define(row, dialect).context(row.name)?;
        overloads.extend(function::vector_overloads(row));
    }
    if let Some(condition) = D::HAS_VECTORS {
        overloads = format!("\n#if {condition}\n{overloads}\n#endif\n");
    }
    Ok(include_str!("header.in")
        .replace("@PROLOGUE@", D::PROLOGUE)
        .replace("@BFLOAT16@", D::BFLOAT16)
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@MODES@", &modes())
        .replace("@DETAIL@", &dialect.detail())
        .replace("@FUNCTIONS@", &(functions + &overloads)))
}
