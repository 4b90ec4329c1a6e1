//! Files as people save them, damaged files, and output.

mod checkpoints;
mod npy;
mod npz;
mod output;
mod support;
mod tiles;
