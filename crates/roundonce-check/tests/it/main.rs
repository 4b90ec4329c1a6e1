//! Runs the suite on the interpreter and through the passes, and tests the suite itself.
mod faults;
mod generator;
mod math;
mod passes;
mod rewrite;
mod vectors;

// Here and in `passes`, a math function would only be interpreted twice, and compared with itself.
mod interpreter {
    roundonce_check::conformance_tests!(roundonce_check::reference; without "math.");
}
