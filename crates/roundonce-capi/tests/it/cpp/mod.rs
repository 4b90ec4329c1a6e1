//! `roundonce.hpp`. The CI step `c` runs the ignored tests of `host`, and `.ci/release` those of `sycl`.

mod cases;
mod generate;
mod host;
mod sycl;

const NOT_STORAGE: &str = "takes the bits of bf16 values";
const MIXED: &str = "must have one type";
