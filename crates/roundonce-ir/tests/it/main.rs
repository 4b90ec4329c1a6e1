//! Tests of the text form, the verifier and the passes.

mod passes;
mod text;
mod verify;
