//! Stands in for libFuzzer, so that a plain build of a target can run on each file that its arguments name.

#[macro_export]
macro_rules! fuzz_target {
    ($run:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn main() -> std::ffi::c_int {
            $crate::replay($run);
            0
        }
    };
}

pub fn replay(run: fn(&[u8])) {
    let folders = std::env::args_os().skip(1).map(|folder| std::fs::read_dir(folder).unwrap());
    let inputs = Vec::from_iter(folders.flatten().map(|entry| entry.unwrap().path()));
    assert!(!inputs.is_empty(), "there is nothing to replay");
    for input in &inputs {
        let bytes = std::fs::read(input).unwrap();
        assert!(std::panic::catch_unwind(|| run(&bytes)).is_ok(), "{} failed", input.display());
    }
    println!("{} inputs passed", inputs.len());
}
