//! Which file in a folder stands for its model: the one that `from_pretrained` would load.

use crate::error::first_few;
use crate::open::PICKLE;
use crate::{Config, Error, Result, adapter};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

pub(crate) const FILE_SUFFIX: &str = ".safetensors";
pub(crate) const INDEX_SUFFIX: &str = ".safetensors.index.json";

/// A library that loads model folders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Library {
    Transformers,
    Diffusers,
}

impl Library {
    const ALL: [Self; 2] = [Self::Transformers, Self::Diffusers];

    /// The library that gives weights a name like this file's.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let stem = path.file_name()?.to_str()?.split('.').next()?;
        Self::ALL.into_iter().find(|library| library.stem().eq_ignore_ascii_case(stem))
    }

    pub(crate) fn stem(self) -> &'static str {
        match self {
            Self::Transformers => "model",
            Self::Diffusers => "diffusion_pytorch_model",
        }
    }

    /// The names that it tries, in order, for the plain weights or for a variant such as `fp16`.
    fn names(self, variant: Option<&str>) -> Vec<String> {
        let (stem, tag) = (self.stem(), variant.map(|it| format!(".{it}")).unwrap_or_default());
        let file = format!("{stem}{tag}.safetensors");
        let index = format!("{stem}.safetensors.index{tag}.json");
        match (self, variant) {
            (Self::Transformers, _) => vec![file, index],
            (Self::Diffusers, None) => vec![index, file],
            (Self::Diffusers, _) => {
                vec![index, format!("{stem}.safetensors{tag}.index.json"), file]
            }
        }
    }

    /// What it loads where a folder has none of those.
    fn pickles(self) -> [String; 2] {
        let stem = if self == Self::Transformers { "pytorch_model" } else { self.stem() };
        [format!("{stem}.bin"), format!("{stem}.bin.index.json")]
    }

    /// The variant that a file of this name is the weights or the index of.
    fn variant(self, name: &str) -> Option<&str> {
        let mut parts = name.split('.').filter(|_| !is_shard(name));
        parts.find(|part| self.names(Some(part)).iter().any(|it| it == name))
    }
}

/// The files that could stand for the model in `folder`. There is at least one, and the first does.
pub(crate) fn find_model(folder: &Path, config: Option<&Config>) -> Result<Vec<PathBuf>> {
    if let Some(name) = config.and_then(|config| config.weights.as_deref()) {
        return Ok(vec![named_by_config(folder, name)?]);
    }
    let listing = Listing::of(folder)?;
    let found = match listing.by_a_library(config.and_then(|config| config.library))? {
        Some(found) => found,
        None => vec![listing.only_checkpoint()?],
    };
    Ok(found.into_iter().map(|name| folder.join(name)).collect())
}

/// The index that `transformers` would no longer load if a file appeared at `path`.
pub fn hidden_by(path: &Path) -> Option<PathBuf> {
    let library = Library::Transformers;
    let name = path.file_name()?.to_str()?;
    let [file, index] = library.names(library.variant(name)).try_into().ok()?;
    Some(path.with_file_name(index)).filter(|index| file == name && index.is_file())
}

fn named_by_config(folder: &Path, name: &str) -> Result<PathBuf> {
    let fault = if !stays_inside(name) {
        "is outside the folder"
    } else if !folder.join(name).exists() {
        "is missing"
    } else {
        return Ok(folder.join(name));
    };
    let reason = format!("its config's `transformers_weights` names {name:?}, which {fault}");
    Err(Error::invalid(folder, reason))
}

pub(crate) fn stays_inside(relative: &str) -> bool {
    let mut parts = Path::new(relative).components();
    parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

struct Listing<'a> {
    folder: &'a Path,
    /// Without hidden ones, such as the `._model.safetensors` that macOS leaves on other disks.
    names: BTreeSet<String>,
}

impl<'a> Listing<'a> {
    fn of(folder: &'a Path) -> Result<Self> {
        let failed = |cause| Error::read(folder, cause);
        let mut names = BTreeSet::new();
        for entry in fs::read_dir(folder).map_err(failed)? {
            names.insert(entry.map_err(failed)?.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| !name.starts_with('.'));
        Ok(Self { folder, names })
    }

    fn present(&self, names: impl IntoIterator<Item = String>) -> Vec<String> {
        names.into_iter().filter(|name| self.names.contains(name)).collect()
    }

    /// The weights under a library's names. Where both have some, the `stated` library decides.
    fn by_a_library(&self, stated: Option<Library>) -> Result<Option<Vec<String>>> {
        let plain = |library: Library| self.present(library.names(None));
        let mut models = stated.map(plain).into_iter().collect::<Vec<_>>();
        if models.iter().all(Vec::is_empty) {
            models = Library::ALL.map(plain).into_iter().filter(|it| !it.is_empty()).collect();
        }
        if models.is_empty() {
            self.refuse_what_loaders_prefer()?;
            for library in Library::ALL {
                let variants = self.names.iter().filter_map(|name| library.variant(name));
                let names = |variant| self.present(library.names(Some(variant)));
                models.extend(BTreeSet::from_iter(variants).into_iter().map(names));
            }
        }
        match models.len() {
            0 | 1 => Ok(models.pop()),
            _ => Err(self.several(models.iter().map(|names| &names[0]))),
        }
    }

    /// Any `.safetensors` file in such a folder is not the model that its users get.
    fn refuse_what_loaders_prefer(&self) -> Result<()> {
        if self.names.contains("model_index.json") {
            let parts = self
                .names
                .iter()
                .filter(|name| self.folder.join(name).join(crate::config::CONFIG).exists());
            let parts = first_few(parts.map(String::as_str));
            let reason =
                format!("is a pipeline of several models; name the folder of one: {parts}");
            return Err(Error::invalid(self.folder, reason));
        }
        let pickles = self.present(Library::ALL.into_iter().flat_map(Library::pickles));
        let Some(pickle) = pickles.first() else { return Ok(()) };
        let reason = match self.ending_in(FILE_SUFFIX).first() {
            Some(other) => format!("{PICKLE}, or name another file there, such as {other:?}"),
            None => PICKLE.into(),
        };
        Err(Error::invalid(&self.folder.join(pickle), reason))
    }

    /// For a folder that neither library loads: its one index, or else its one file.
    fn only_checkpoint(&self) -> Result<String> {
        let (indexes, files) = (self.ending_in(INDEX_SUFFIX), self.ending_in(FILE_SUFFIX));
        let reason = match (&indexes[..], &files[..]) {
            ([index], _) => {
                return match files.iter().find(|file| index.starts_with(file.as_str())) {
                    Some(namesake) => Err(self.several([*namesake, *index])),
                    None => Ok(index.to_string()),
                };
            }
            ([_, ..], _) => return Err(self.several(indexes)),
            (_, files) if files.iter().any(|name| is_shard(name)) => {
                let listed = first_few(files.iter().map(|name| name.as_str()));
                format!("has shards ({listed}) but no index of them")
            }
            (_, [file]) => return Ok(file.to_string()),
            (_, [_, ..]) => return Err(self.several(files)),
            _ if self.names.contains(adapter::CONFIG) => adapter::REASON.into(),
            _ if self.folder.join("snapshots").is_dir() => {
                "is a model's place in the hub's cache; name one of the folders in its `snapshots`"
                    .into()
            }
            _ => "is a folder with no .safetensors file or index in it".into(),
        };
        Err(Error::invalid(self.folder, reason))
    }

    fn ending_in(&self, suffix: &str) -> Vec<&String> {
        self.names.iter().filter(|name| name.to_lowercase().ends_with(suffix)).collect()
    }

    fn several<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Error {
        let listed = first_few(names.into_iter().map(String::as_str));
        Error::invalid(self.folder, format!("has several checkpoints ({listed}); name one"))
    }
}

/// Whether `name` is like `model-00001-of-00003.safetensors`, with or without a variant.
fn is_shard(name: &str) -> bool {
    let count = name.rsplit_once("-of-").and_then(|(_, rest)| rest.split('.').next());
    count.is_some_and(|count| count.parse::<u32>().is_ok_and(|count| count > 1))
}
