//! Named tensors, wherever they are stored.

use crate::{Array, Config, InputFile};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The free text in a `.safetensors` header.
pub type Metadata = BTreeMap<String, String>;

type Tensors = Vec<(Box<str>, Array)>;

/// Named tensors from one file or from shards.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    tensors: Tensors,
    /// Positions in `tensors`, sorted by name.
    by_name: Vec<usize>,
    metadata: Metadata,
    /// Never empty.
    files: Vec<InputFile>,
    pub(crate) setting: Setting,
}

/// What lies around a checkpoint's own files.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setting {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) config: Option<Config>,
    pub(crate) passed_over: Option<PathBuf>,
}

/// A tensor that two checkpoints do not share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch<'a> {
    /// The tensor's name.
    pub name: &'a str,
    /// Its shape in each checkpoint that has it.
    pub shapes: [Option<&'a [usize]>; 2],
}

impl Checkpoint {
    /// Fails with the reason if a name occurs twice.
    pub(crate) fn new(
        mut tensors: Tensors,
        metadata: Metadata,
        files: Vec<InputFile>,
    ) -> Result<Self, String> {
        tensors.shrink_to_fit();
        let mut checkpoint = Self {
            by_name: (0..tensors.len()).collect(),
            tensors,
            metadata,
            files,
            setting: Setting::default(),
        };
        checkpoint.sort_names().map(|()| checkpoint)
    }

    fn sort_names(&mut self) -> Result<(), String> {
        let name = |position: usize| &self.tensors[position].0;
        self.by_name.sort_unstable_by_key(|&position| name(position));
        match self.by_name.windows(2).find(|pair| name(pair[0]) == name(pair[1])) {
            Some(pair) => Err(format!("has two tensors named {:?}", name(pair[0]))),
            None => Ok(()),
        }
    }

    /// Gives each tensor its new name, if it has one, and counts those. Fails with the reason if a
    /// name then occurs twice.
    pub fn rename(&mut self, new_name: impl Fn(&str) -> Option<String>) -> Result<usize, String> {
        let renamed = self
            .tensors
            .iter_mut()
            .filter_map(|(name, _)| new_name(name).map(|new| *name = new.into()));
        let count = renamed.count();
        self.sort_names().map(|()| count)
    }

    /// Lets the tensor `stored` stand for `name` too, if there is the one and not yet the other.
    pub fn tie(&mut self, name: &str, stored: &str) {
        if let (Some(array), Err(rank)) = (self.get(stored).cloned(), self.rank(name)) {
            self.by_name.insert(rank, self.tensors.len());
            self.tensors.push((name.into(), array));
        }
    }

    /// Each tensor with its name, in the order that they are stored.
    pub fn tensors(&self) -> impl ExactSizeIterator<Item = (&str, &Array)> {
        self.tensors.iter().map(|(name, array)| (&**name, array))
    }

    /// The tensor with this `name`.
    pub fn get(&self, name: &str) -> Option<&Array> {
        Some(&self.tensors[self.by_name[self.rank(name).ok()?]].1)
    }

    /// Where `name` is in the sorted names, or where it would go.
    fn rank(&self, name: &str) -> Result<usize, usize> {
        self.by_name.binary_search_by_key(&name, |&position| &*self.tensors[position].0)
    }

    /// The metadata. Of shards that disagree on a key, the first by file name wins.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Its one file, or its index and then the shards.
    pub fn files(&self) -> &[InputFile] {
        &self.files
    }

    /// Its folder, if it was opened by that name and not by a file's.
    pub fn folder(&self) -> Option<&Path> {
        self.setting.folder.as_deref()
    }

    /// The config that describes it: its folder's, or the one beside a file that is named as a
    /// model's weights are.
    pub fn config(&self) -> Option<&Config> {
        self.setting.config.as_ref()
    }

    /// Other whole weights in its [folder](Self::folder), which a loader would take if these
    /// were not there.
    pub fn passed_over(&self) -> Option<&Path> {
        self.setting.passed_over.as_deref()
    }

    /// The tensors that only one of the two has, or whose shapes differ.
    pub fn mismatches<'a>(&'a self, other: &'a Self) -> Vec<Mismatch<'a>> {
        let extra = other.tensors().filter(|(name, _)| self.get(name).is_none());
        let compare = |(name, _)| Mismatch {
            name,
            shapes: [self, other].map(|checkpoint| checkpoint.get(name).map(Array::shape)),
        };
        self.tensors().chain(extra).map(compare).filter(|it| it.shapes[0] != it.shapes[1]).collect()
    }

    pub(crate) fn into_parts(self) -> (Tensors, Metadata, Vec<InputFile>) {
        (self.tensors, self.metadata, self.files)
    }
}
