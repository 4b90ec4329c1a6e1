//! A model folder stays whole through kills, full disks, other writers and few descriptors.

use crate::folder::{INDEX, put, put_model, tree};
use crate::limits::under_ulimit;
use crate::support::*;
use roundonce_core::DType;
use roundonce_files::{Block, Entry, Metadata, ModelFolder, SideFiles, Writer};
use safetensors::Dtype;
use serde_json::json;

const RUN: &str = "eval a+a a=a -o out/ --max-shard-size 400 --threads 1 --force";

fn with_an_old_output() -> Folder {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    put_model(&folder, "out", 5.0);
    folder
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[track_caller]
fn assert_new_output(folder: &Folder) {
    for number in 0..4 {
        let shard = format!("out/model-0000{}-of-00004.safetensors", number + 1);
        folder.assert_tensors(
            &shard,
            &[(&format!("w{number}"), Dtype::F32, &[100], &f32s([2.0; 100]))],
        );
    }
    assert_eq!(tree(folder, "out").len(), 6);
}

/// A writer in this process, with one of its two shards written.
fn half_written(folder: &Folder) -> Writer {
    let (entries, side_files) =
        (["x", "y"].map(|it| Entry::new(it, DType::U8, &[1])), SideFiles::default());
    let plan = ModelFolder::plan(&folder.path("out"), &entries, 1, &side_files).unwrap();
    let writer = Writer::folder(&plan, &Metadata::new()).unwrap();
    writer.write(0, &Block::whole(&[1]), &[7]).unwrap();
    writer
}

#[test]
fn a_second_writer_is_refused_and_harms_nothing() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    let writer = half_written(&folder);
    folder.eval("a", "a=a -o out/").refused(&["another run"]);
    assert!(!folder.path("out").exists());
    writer.write(1, &Block::whole(&[1]), &[8]).unwrap();
    writer.commit().unwrap();
    folder.assert_tensors("out/model-00001-of-00002.safetensors", &[("x", Dtype::U8, &[1], &[7])]);
    folder.assert_tensors("out/model-00002-of-00002.safetensors", &[("y", Dtype::U8, &[1], &[8])]);
    assert_eq!(folder.names(), ["a", "out"]);
}

#[test]
fn a_file_saved_during_the_run_is_not_lost() {
    let folder = Folder::new();
    let writer = half_written(&folder);
    put(&folder, "out/notes.txt", "mine");
    writer.write(1, &Block::whole(&[1]), &[8]).unwrap();
    assert!(writer.commit().unwrap_err().to_string().contains("notes.txt"));
    assert_eq!(tree(&folder, "."), [("out/notes.txt".into(), "mine".into())].into());
}

#[test]
fn a_limit_on_file_size_leaves_the_old_folder() {
    let folder = with_an_old_output();
    put(&folder, "a/tokenizer.json", [b' '; 100_000]);
    let before = tree(&folder, ".");
    under_ulimit(&folder, "-f 20", RUN).refused(&["cannot write out/tokenizer.json"]);
    assert_eq!(tree(&folder, "."), before);
    under_ulimit(&folder, "-f 1000", RUN).ok();
    assert_eq!(folder.read("out/tokenizer.json"), [b' '; 100_000]);
}

#[test]
fn an_interrupted_run_leaves_nothing() {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    let folder = Folder::new();
    folder.put_tensors(
        "a.safetensors",
        &[("w", Dtype::F32, &[1 << 22], &f32s([0.5; 1 << 10]).repeat(1 << 12))],
    );
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let slow = "eval sin(sin(a)) a=a.safetensors --backend reference -o new/out/";
        let mut command = folder.command(BINARY);
        // A shell starts its background jobs with SIGINT ignored, and the child would inherit that.
        let heed = move || {
            // SAFETY: the default action installs no code.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
            Ok(())
        };
        // SAFETY: `heed` only makes a system call.
        let mut child = unsafe { command.pre_exec(heed) }.args(slow.split(' ')).spawn().unwrap();
        while !folder.path("new/.out.roundonce/new").exists() {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it could be stopped");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        // SAFETY: the process is this test's child, and has not been waited for.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.names(), ["a.safetensors"]);
    }
}

#[test]
fn shards_may_be_written_in_any_order() {
    let (folder, side_files) = (Folder::new(), SideFiles::default());
    let entries = Vec::from_iter((0..12).map(|it| Entry::new(&format!("w{it}"), DType::U8, &[2])));
    let plan = ModelFolder::plan(&folder.path("out"), &entries, 2, &side_files).unwrap();
    let writer = Writer::folder(&plan, &Metadata::new()).unwrap();
    for (at, entry) in [1, 0].into_iter().flat_map(|at| (0..12).map(move |entry| (at, entry))) {
        writer.write(entry, &Block::new(vec![at], vec![1]), &[(entry + at) as u8]).unwrap();
    }
    writer.commit().unwrap();
    for entry in 0..12 {
        let shard = format!("out/model-{:05}-of-00012.safetensors", entry + 1);
        folder.assert_tensors(
            &shard,
            &[(&format!("w{entry}"), Dtype::U8, &[2], &[entry, entry + 1])],
        );
    }
}

#[test]
fn eight_models_of_163_shards_need_few_descriptors() {
    let folder = Folder::new();
    let shard = |number: usize| format!("model-{:05}-of-00163.safetensors", number + 1);
    let places: serde_json::Map<_, _> =
        (0..163).map(|it| (format!("w{it}"), shard(it).into())).collect();
    for model in 0..8 {
        put(&folder, &format!("m{model}/{INDEX}"), json!({ "weight_map": places }).to_string());
        for number in 0..163 {
            let tensor = (
                &*format!("w{number}"),
                Dtype::F32,
                &[2][..],
                &*f32s([number as f32, model as f32]),
            );
            folder.put_tensors(&format!("m{model}/{}", shard(number)), &[tensor]);
        }
    }
    let args = "eval a+b+c+d+e+f+g+h a=m0 b=m1 c=m2 d=m3 e=m4 f=m5 g=m6 h=m7 -o out/ --max-shard-size 8 --threads 64";
    under_ulimit(&folder, "-n 256", args).ok();
    for number in 0..163 {
        let tensor =
            (&*format!("w{number}"), Dtype::F32, &[2][..], &*f32s([8.0 * number as f32, 28.0]));
        folder.assert_tensors(&format!("out/{}", shard(number)), &[tensor]);
    }
}

/// The kernel fails or kills the run at a chosen system call, so nothing depends on timing.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod at_a_system_call {
    use super::*;
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW};
    use std::fs;
    use std::os::unix::process::CommandExt;

    const KILL: u32 = libc::SECCOMP_RET_KILL_PROCESS;

    const fn fail(error: i32) -> u32 {
        libc::SECCOMP_RET_ERRNO | error as u32
    }

    /// A system call, the low half of its fourth argument if that matters, and what it meets.
    type Fault = (libc::c_long, Option<u32>, u32);

    fn run_with(folder: &Folder, faults: &[Fault]) -> Outcome {
        let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let (load, unless) = (BPF_LD | BPF_W | BPF_ABS, BPF_JMP | BPF_JEQ);
        let mut steps = Vec::new();
        for &(call, fourth, action) in faults {
            steps.extend([
                step(load, 0, 0),
                step(unless, call as u32, if fourth.is_some() { 3 } else { 1 }),
            ]);
            steps.extend(
                fourth.iter().flat_map(|&value| [step(load, 40, 0), step(unless, value, 1)]),
            );
            steps.push(step(BPF_RET, action, 0));
        }
        steps.push(step(BPF_RET, SECCOMP_RET_ALLOW, 0));
        let install = move || {
            let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
            let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
            // SAFETY: the limit and the filter outlive the calls, which copy them.
            let installed = unsafe {
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) == 0
                    && libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) == 0
                    && libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) == 0
            };
            if installed { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        };
        let mut command = folder.command(BINARY);
        // SAFETY: `install` only makes system calls.
        Outcome::of(unsafe { command.args(RUN.split(' ')).pre_exec(install) })
    }

    /// Makes `a` two tensors, and gives the offset that tells the write of the second from all others.
    fn second_shards_data(folder: &Folder) -> Option<u32> {
        let data = f32s([1.0; 100]);
        let names = ["w0", "w1_with_a_name_that_lengthens_the_header"];
        folder.put_tensors(
            "a/model.safetensors",
            &names.map(|it| (it, Dtype::F32, &[100][..], &data[..])),
        );
        folder.eval("a+a", "a=a -o trial/ --max-shard-size 400").ok();
        let header = folder.read("trial/model-00002-of-00002.safetensors").len() - 400;
        fs::remove_dir_all(folder.path("trial")).unwrap();
        Some(header as u32)
    }

    #[test]
    fn a_kill_leaves_the_old_folder_and_the_next_run_clears_up() {
        let folder = with_an_old_output();
        let (old, second) = (tree(&folder, "out"), second_shards_data(&folder));
        let kills = [
            (libc::SYS_fallocate, None),
            (libc::SYS_renameat2, None),
            (libc::SYS_pwrite64, second),
        ];
        for (call, fourth) in kills {
            assert_eq!(run_with(&folder, &[(call, fourth, KILL)]).status, None);
            assert_eq!(tree(&folder, "out"), old);
            assert_eq!(folder.names(), [".out.roundonce", "a", "out"]);
        }
        let staged = tree(&folder, ".out.roundonce/new");
        assert!(staged["model-00001-of-00002.safetensors"].ends_with(&f32s([2.0; 100])));
        assert!(staged["model-00002-of-00002.safetensors"].ends_with(&[0; 400]));
        put_model(&folder, "a", 1.0);
        run_with(&folder, &[]).ok();
        assert_new_output(&folder);
        assert_eq!(folder.names(), ["a", "out"]);
    }

    #[test]
    fn a_full_disk_leaves_the_old_folder() {
        let folder = with_an_old_output();
        let (second, before) = (second_shards_data(&folder), tree(&folder, "."));
        for (call, fourth) in
            [(libc::SYS_fallocate, None), (libc::SYS_pwrite64, second), (libc::SYS_fsync, None)]
        {
            run_with(&folder, &[(call, fourth, fail(libc::ENOSPC))])
                .refused(&["cannot write out/", "No space"]);
            assert_eq!(tree(&folder, "."), before);
            assert_eq!(folder.names(), ["a", "out"]);
        }
    }

    #[test]
    fn without_an_exchange_half_a_swap_is_undone() {
        let folder = with_an_old_output();
        let (old, no_exchange) =
            (tree(&folder, "out"), (libc::SYS_renameat2, None, fail(libc::EINVAL)));
        // The state between the two moves: killed at the first, which is then made here.
        assert_eq!(run_with(&folder, &[no_exchange, (libc::SYS_rename, None, KILL)]).status, None);
        fs::rename(folder.path("out"), folder.path(".out.roundonce/old")).unwrap();
        run_with(&folder, &[(libc::SYS_fallocate, None, fail(libc::ENOSPC))])
            .refused(&["No space"]);
        assert_eq!(tree(&folder, "out"), old);
        run_with(&folder, &[no_exchange]).ok();
        assert_new_output(&folder);
        assert_eq!(folder.names(), ["a", "out"]);
    }

    #[test]
    fn without_locks_no_stage_is_cleared() {
        let (folder, no_locks) =
            (with_an_old_output(), (libc::SYS_flock, None, fail(libc::ENOLCK)));
        run_with(&folder, &[no_locks]).ok();
        assert_new_output(&folder);
        assert_eq!(folder.names(), ["a", "out"]);
        put(&folder, ".out.roundonce/new/live", "another's");
        run_with(&folder, &[no_locks]).refused(&["another run", ".out.roundonce"]);
        assert_eq!(folder.read(".out.roundonce/new/live"), b"another's");
    }
}
