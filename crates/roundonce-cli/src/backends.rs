//! `roundonce backends`.

use crate::Status;
use crate::common::report;
use anyhow::Result;
use roundonce::Backend;

pub fn run() -> Result<Status> {
    let line = |backend: &Backend| match backend.usable() {
        Ok(()) if backend.mul_add_fuses() => format!("{backend:10} usable; mul_add fuses\n"),
        Ok(()) => format!("{backend:10} usable; mul_add does not fuse\n"),
        Err(reason) => format!("{backend:10} not usable: {reason}\n"),
    };
    report::print(Backend::ALL.iter().map(line).collect::<String>())?;
    Ok(Status::Success)
}
