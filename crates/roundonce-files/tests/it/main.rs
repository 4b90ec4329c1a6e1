//! Files as people save them, damaged files, and output.

mod blocks;
mod checkpoints;
mod npy;
mod npz;
mod output;
mod support;
