//! `--record`: how an output was made, as JSON in its metadata.

use super::Recipe;
use crate::common::stream::Workers;
use crate::eval::binding::{Binding, Value};
use anyhow::Result;
use roundonce_files::InputFile;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub const KEY: &str = "roundonce.record";
const VERSION: u32 = 1;
/// Enough to hash as fast as a disk reads.
const MAX_THREADS: usize = 8;

pub fn of(recipe: &Recipe<'_>, bindings: &[Binding], workers: Workers) -> Result<String> {
    // An input with no say in the output has become a number by now.
    let has_a_say = |it: &&Binding| match &it.value {
        Value::Checkpoint(_) => true,
        Value::Side(side) => !side.is_inside,
        Value::PerTensor(_) => false,
        _ => it.is_used,
    };
    let bindings = Vec::from_iter(bindings.iter().filter(has_a_say));
    let files: Vec<_> = bindings.iter().map(|it| files_of(&it.value)).collect();
    let hashes = hashes(files.iter().flatten(), workers)?;
    let describe = |file: &InputFile| {
        let name = file.path().file_name().unwrap_or_default().to_string_lossy();
        json!({ "name": name, "sha256": hashes[file.path()] })
    };
    let input = |(Binding { name, value, .. }, files): (&Binding, &Vec<InputFile>)| {
        let files = Vec::from_iter(files.iter().map(describe));
        match value {
            // As text, since JSON has no NaN and its readers round large integers.
            Value::Number(number) => json!({ "name": name, "number": number.to_string() }),
            Value::Array(array) => json!({ "name": name, "files": files, "key": array.key() }),
            _ => json!({ "name": name, "files": files }),
        }
    };
    let record = json!({
        "version": VERSION,
        "roundonce": env!("CARGO_PKG_VERSION"),
        "expression": recipe.expression,
        "options": recipe.options,
        "inputs": Vec::from_iter(bindings.into_iter().zip(&files).map(input)),
    });
    Ok(record.to_string())
}

fn files_of(value: &Value) -> Vec<InputFile> {
    match value {
        Value::Number(_) | Value::PerTensor(_) => Vec::new(),
        Value::Side(side) => side.checkpoint.files().to_vec(),
        Value::Array(array) => vec![array.file()],
        Value::Checkpoint(checkpoint) => checkpoint.files().to_vec(),
    }
}

/// Each file is read once, however many inputs it serves.
fn hashes<'a>(
    files: impl Iterator<Item = &'a InputFile>,
    workers: Workers,
) -> Result<BTreeMap<&'a Path, String>> {
    let files = Vec::from_iter(BTreeMap::from_iter(files.map(|it| (it.path(), it))).into_values());
    let next = AtomicUsize::new(0);
    let work = || {
        let own = std::iter::from_fn(|| files.get(next.fetch_add(1, Ordering::Relaxed)).copied());
        own.map(|file| Ok((file.path(), file.sha256()?))).collect::<Result<BTreeMap<_, _>>>()
    };
    let threads = workers.count().min(MAX_THREADS).min(files.len());
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        others.into_iter().try_fold(work()?, |mut all, other| {
            all.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            Ok(all)
        })
    })
}
