//! Leaves Python's symbols for the interpreter to supply, which macOS must be told.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
