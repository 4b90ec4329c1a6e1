//! Any text as IR: refused at one of its lines, or well formed and the same after printing.
#![no_main]

use roundonce_ir::{Module, verify};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match text.parse::<Module>() {
        Err(error) => assert!((1..=text.split('\n').count()).contains(&error.line), "{error}"),
        Ok(module) => {
            verify(&module).unwrap();
            let printed = module.to_string();
            let again: Module =
                printed.parse().unwrap_or_else(|error| panic!("{error}\n{printed}"));
            assert_eq!(again.to_string(), printed);
            assert_eq!((again.params, again.tables), (module.params, module.tables));
        }
    }
});
