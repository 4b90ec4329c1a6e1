//! `roundonce backends`.

use crate::Status;
use crate::common::report::{self, printable};
use anyhow::Result;
use roundonce::Backend;

pub fn run() -> Result<Status> {
    report::print(Backend::with_every_device().into_iter().map(line).collect::<String>())?;
    Ok(Status::Success)
}

fn line(backend: Backend) -> String {
    let state = match backend.usable() {
        Ok(()) if backend.mul_add_fuses() => "usable; mul_add fuses".into(),
        Ok(()) => "usable; mul_add does not fuse".into(),
        Err(reason) => format!("not usable: {reason}"),
    };
    let device = backend.description().map(|it| format!("; {it}")).unwrap_or_default();
    // A driver chooses the device's name, and the words of any error.
    printable(&format!("{backend:10} {state}{device}")) + "\n"
}
