//! Finding the library. The search happens once, so each case has a process of its own.

use roundonce_llvm::Library;
use std::process::Command;

#[test]
#[ignore = "shows what this process finds"]
fn show() {
    match Library::get() {
        Ok(library) => println!("found {} at {}", library.version(), library.path().display()),
        Err(error) => println!("{error}"),
    }
}

fn search(path: &str) -> String {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "--nocapture", "library::show"])
        .env("ROUNDONCE_LLVM", path)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_named_library_that_is_missing_is_not_replaced_by_another() {
    let said = search("no-such-library");
    assert!(said.contains("ROUNDONCE_LLVM names no-such-library, which does not load"), "{said}");
    assert!(said.contains("; install LLVM 15 to 22"), "{said}");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn another_library_is_turned_down() {
    let said = search("libm.so.6");
    assert!(said.contains("libm.so.6 is not LLVM 15 or later; install"), "{said}");
}

#[test]
#[ignore = "needs LLVM"]
fn the_library_is_found_again_by_its_path() {
    let library = Library::get().unwrap();
    let path = library.path().to_str().unwrap();
    assert!(search(path).contains(&format!("found {} at {path}", library.version())));
}
