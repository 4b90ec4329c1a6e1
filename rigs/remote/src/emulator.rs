//! Builds the guest program, starts its emulator, and trades jobs with it.

use crate::Model;
use crate::job::{CODE, END, JOB};
use crate::watchdog::{PATIENCE, Watchdog};
use roundonce_ir::Fault;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use tempfile::TempDir;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/guest");
/// Clear of the addresses that jobs use.
const LINUX_FLAGS: &str = "linux.c -static -Wl,-Ttext-segment=0x40000000";
const BARE_FLAGS: &str = "bare.c boot.S -static -nostdlib -ffreestanding -mgeneral-regs-only \
    -fno-stack-protector -fcf-protection=none -Wl,-T,rom.ld,--oformat=binary,--build-id=none";

pub struct Emulator {
    watchdog: Watchdog,
    link: Link,
}

struct Link {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The disk of Bochs.
    disk: Option<File>,
    folder: TempDir,
}

impl Emulator {
    pub fn start(model: Model) -> Result<Self, Fault> {
        let folder = tempfile::tempdir()?;
        let path = |name| folder.path().join(name);
        build(model, &path("guest"))?;
        let (mut command, mut disk);
        match model {
            Model::Qemu(architecture, cpu) => {
                command = Command::new(format!("qemu-{}", architecture.name));
                command.args(["-cpu", cpu, "./guest"]);
                disk = None;
            }
            Model::Bochs(cpu) => {
                command = Command::new("bochs");
                command.args(["-q", "-debugger", "-f"]).arg(Path::new(SOURCES).join("bochsrc"));
                command.env("CPU", cpu).env("TERM", "dumb");
                disk = Some(File::create(path("disk"))?);
            }
        }
        disk.as_mut().map(|disk| disk.set_len(END as u64)).transpose()?;
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = (command.stderr(File::create(path("log"))?).spawn())
            .map_err(|error| format!("cannot start {:?}: {error}", command.get_program()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are pipes");
        let link = Link { input, output: BufReader::new(output), disk, folder };
        Ok(Self { watchdog: Watchdog::new(child), link })
    }

    /// The job's memory after the guest has run it.
    pub fn exchange(&mut self, job: &[u8]) -> Result<Vec<u8>, Fault> {
        let reply = self.watchdog.guard(|| self.link.exchange(job));
        reply.ok_or_else(|| format!("no answer in {PATIENCE:?}"))?.map_err(|error| {
            let log = fs::read(self.link.folder.path().join("log")).unwrap_or_default();
            let ending = String::from_utf8_lossy(&log[log.len().saturating_sub(2000)..]);
            let too_old = ending.contains("Usage: bochs");
            let hint = if too_old { ", and must be Bochs 3.0: see get-emulators" } else { "" };
            format!("the emulator stopped ({error}){hint}:\n{ending}").into()
        })
    }
}

impl Link {
    fn exchange(&mut self, job: &[u8]) -> io::Result<Vec<u8>> {
        let mut reply = vec![0; job.len()];
        let Some(disk) = &mut self.disk else {
            self.input.write_all(job)?;
            self.output.read_exact(&mut reply)?;
            return Ok(reply);
        };
        disk.rewind()?;
        disk.write_all(job)?;
        // The debugger runs the guest to its breakpoint and dumps the job. A sum marks the end.
        let commands = format!("c\nwritemem \"reply\" {JOB} {}\ncalc 0x5eec + 1\n", job.len());
        self.input.write_all(commands.as_bytes())?;
        let mut line = String::new();
        while !line.contains("0x5eed 24301") {
            line.clear();
            if self.output.read_line(&mut line)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let path = self.folder.path().join("reply");
        File::open(&path)?.read_exact(&mut reply)?;
        // Some file systems write a file out whenever it is overwritten.
        fs::remove_file(path)?;
        Ok(reply)
    }
}

fn build(model: Model, program: &Path) -> Result<(), Fault> {
    let compiler = format!("{}-linux-gnu-gcc", model.architecture().name);
    let flags = if matches!(model, Model::Bochs(_)) { BARE_FLAGS } else { LINUX_FLAGS };
    let addresses = [("CODE", CODE), ("JOB", JOB), ("END", END)];
    let output = Command::new(&compiler)
        .current_dir(SOURCES)
        .args(["-O1", "-Wall", "-fno-pie", "-no-pie", "call.S"])
        .args(flags.split(' '))
        .args(addresses.map(|(name, address)| format!("-D{name}={address:#x}")))
        .arg("-o")
        .arg(program)
        .output()
        .map_err(|error| format!("cannot start {compiler}: {error}"))?;
    if !output.status.success() {
        Err(format!("{compiler} failed:\n{}", String::from_utf8_lossy(&output.stderr)))?;
    }
    Ok(())
}
