//! Running out of disk, descriptors or memory, and being killed.

use crate::support::*;
use safetensors::Dtype;

pub fn under_ulimit(folder: &Folder, limit: &str, args: &str) -> Outcome {
    let script = format!("ulimit {limit} && exec \"$0\" \"$@\"");
    Outcome::of(folder.command("sh").args(["-c", &script, BINARY]).args(args.split(' ')))
}

#[test]
fn a_full_disk_leaves_the_old_file() {
    let folder = Folder::new();
    folder.put_npy("x.npy", "|u1", "(100000,)", &[1; 100_000]);
    under_ulimit(&folder, "-f 20", "eval a+a a=x.npy -o x.npy").refused(&["cannot write x.npy"]);
    folder.assert_npy("x.npy", "|u1", "(100000,)", &[1; 100_000]);
    assert_eq!(folder.names(), ["x.npy"]);
}

#[test]
fn a_thousand_operands_need_few_descriptors() {
    let folder = Folder::new();
    let names: Vec<_> = (0..1000).map(|number| format!("x{number}")).collect();
    for (number, name) in names.iter().enumerate() {
        folder.put_tensors(name, &[("w", Dtype::F32, &[2], &f32s([number as f32, 1.0]))]);
    }
    let bindings: Vec<_> = names.iter().map(|name| format!("{name}={name}")).collect();
    let args = format!("eval {} {}", names.join("+"), bindings.join(" "));
    assert_eq!(under_ulimit(&folder, "-n 64", &args).ok(), "w  f32 [2]  499500.0, 1000.0\n");
}

#[test]
fn a_pipe_is_neither_waited_for_nor_replaced() {
    let folder = Folder::new();
    Outcome::of(folder.command("mkfifo").arg("pipe.npy")).ok();
    folder.eval("a", "a=pipe.npy").refused(&["not a regular file"]);
    folder.eval("1.0", "-o pipe.npy").refused(&["not a regular file"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_array_larger_than_memory_streams() {
    const BYTES: u64 = 64 << 20;
    let folder = Folder::new();
    folder.put_npy("zeros.npy", "<u8", &format!("({},)", BYTES / 8), &[]);
    let file = std::fs::File::options().write(true).open(folder.path("zeros.npy")).unwrap();
    file.set_len(128 + BYTES).unwrap();
    under_ulimit(&folder, "-d 32768", "eval ~a a=zeros.npy --threads 2 -o ones.npy").ok();
    folder.assert_npy("ones.npy", "<u8", &format!("({},)", BYTES / 8), &vec![0xff; BYTES as usize]);
    let sum = under_ulimit(&folder, "-d 32768", "eval sum(a>0) a=ones.npy --threads 2");
    assert_eq!(sum.ok(), format!("{}\n", BYTES / 8));
    under_ulimit(&folder, "-d 32768", "eval a//max(a) a=ones.npy --threads 2 -o zeros.npy").ok();
    assert!(folder.read("zeros.npy")[128..].chunks(8).all(|it| it == 1_u64.to_le_bytes()));
}

#[cfg(target_os = "linux")]
#[test]
fn little_memory_means_fewer_threads_or_an_error() {
    let folder = Folder::new();
    let filled = |value| f32s([value; 1 << 10]).repeat(1 << 11);
    folder.put_npy("x.npy", "<f4", "(2097152,)", &filled(1.5));
    let run = |kilobytes: u32| {
        under_ulimit(&folder, &format!("-v {kilobytes}"), "eval x+x x=x.npy --threads 16 -o y.npy")
    };
    run(150_000).ok();
    folder.assert_npy("y.npy", "<f4", "(2097152,)", &filled(3.0));
    for kilobytes in (60_000..150_000).step_by(10_000) {
        let outcome = run(kilobytes);
        assert!(matches!(outcome.status, Some(0 | 2)), "{kilobytes}: {outcome:?}");
        assert_eq!(folder.names(), ["x.npy", "y.npy"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_in_mid_write_leaves_the_old_file() {
    use std::fs;

    let folder = Folder::new();
    folder.put_npy("row.npy", "<f4", "(4096,)", &f32s([3.0; 4096]));
    folder.put_npy("column.npy", "<f4", "(4096, 1)", &f32s([7.0; 4096]));
    fs::create_dir(folder.path("out")).unwrap();
    folder.put("out/x.npy", "old");
    let args =
        "eval sqrt(a/b)/a/b a=row.npy b=column.npy --backend reference --threads 1 -o out/x.npy";
    let mut child = folder.command(BINARY).args(args.split(' ')).spawn().unwrap();

    // The child's descriptor leads to its output, which has no name to find it by.
    let (descriptors, out) =
        (format!("/proc/{}/fd", child.id()), folder.path("out").canonicalize().unwrap());
    let staged_with_data = |entry: fs::DirEntry| {
        let target = fs::read_link(entry.path()).ok().filter(|it| it.starts_with(&out))?;
        let mut start = [0; 132];
        std::io::Read::read_exact(&mut fs::File::open(entry.path()).ok()?, &mut start).ok()?;
        (start[128..] != [0; 4]).then_some(target)
    };
    let staged = loop {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
        match fs::read_dir(&descriptors).unwrap().flatten().find_map(staged_with_data) {
            Some(target) => break target,
            None => std::thread::sleep(std::time::Duration::from_millis(1)),
        }
    };
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folder.read("out/x.npy"), b"old");
    // Only a file system without unnamed files is left with the temporary one.
    let is_named = staged.extension().is_some_and(|it| it == "tmp");
    assert_eq!(fs::read_dir(out).unwrap().count(), 1 + usize::from(is_named));
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn without_executable_memory_auto_falls_back_with_a_note() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    use std::os::unix::process::CommandExt;

    // As systemd's MemoryDenyWriteExecute does, fail each `mprotect` that asks for `PROT_EXEC`.
    let deny = || {
        let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let (call, third_argument) = (0, 32);
        let mut steps = [
            step(BPF_LD | BPF_W | BPF_ABS, call, 0),
            step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 3),
            step(BPF_LD | BPF_W | BPF_ABS, third_argument, 0),
            step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1),
            step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
            step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
        ];
        let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
        // SAFETY: the filter outlives the call, which copies it.
        let denied = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) == 0
                && libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) == 0
        };
        if denied { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    let folder = Folder::new();
    folder.put_npy("x.npy", "<f4", "(2,)", &f32s([1.5, 2.0]));
    let eval = |backend| {
        let mut command = folder.command(BINARY);
        command.args(["eval", "x*x", "x=x.npy", "--backend", backend]);
        // SAFETY: `deny` only makes system calls.
        Outcome::of(unsafe { command.pre_exec(deny) })
    };
    let reason = match roundonce::Backend::Avx2.usable() {
        Ok(()) => "denies executable memory".into(),
        Err(reason) => reason,
    };
    eval("avx2").refused(&[&reason]);
    let auto = eval("auto");
    assert!(auto.stderr.starts_with("note:") && auto.stderr.contains(&reason), "{auto:?}");
    assert_eq!(auto.ok(), "f32 [2]\n[2.25, 4.0]\n");
}
