//! Which of the files beside a checkpoint belong to its model.

use super::StagedFolder;
use crate::atomic::folder_of;
use crate::config::{self, CONFIG, Edits};
use crate::locate::{FILE_SUFFIX, INDEX_SUFFIX, Library};
use crate::source::Source;
use crate::{Checkpoint, Error, Quantisation, Result, adapter};
use std::fs;
use std::path::{Path, PathBuf};

/// A larger file is taken for weights, whatever its name. Tokenizers have a tenth of this.
const MAX_SIDE_FILE: u64 = 256 << 20;
/// Ends a loop of links.
const MAX_DEPTH: usize = 4;
/// The extensions of weights, of optimisers' state and of archives.
const WEIGHTS: &str = "bin ckpt distcp engine ggml gguf h5 hdf5 keras llamafile mlmodel mlpackage \
    msgpack nemo npz onnx onnx_data ot pb pdparams pickle pkl pt pte pth safetensors tar tflite zip";
/// The starts and the ends of the names that loaders look for.
const KNOWN_STARTS: &str = "added_tokens. chat_template. configuration_ image_processing_ merges. \
    modeling_ modules.json params.json processing_ special_tokens_map. tekken. tokenization_ \
    tokenizer vocab. config_sentence_transformers.";
const KNOWN_ENDS: &str = "_config.json .codes .model .spm .tiktoken";

/// The config, tokenizer and other files that go with a model's weights.
#[derive(Debug, Default)]
pub struct SideFiles {
    folder: PathBuf,
    /// What the names of the weights start with, if a loader finds them by it.
    stem: Option<String>,
    names: Vec<PathBuf>,
    left_out: Vec<PathBuf>,
}

/// How much of a folder belongs to the model.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    /// It may be anyone's folder, such as that of downloads.
    KnownNames,
    AllButWeights,
    /// A part such as `2_Dense`, whose weights are its own.
    Module,
}

impl SideFiles {
    /// Those of `checkpoint`. A file that is not named as a model's weights has none.
    pub fn of(checkpoint: &Checkpoint) -> Result<Self> {
        let path = checkpoint.files()[0].path();
        let folder = checkpoint.folder().unwrap_or(folder_of(path)).to_owned();
        let has_config = folder.join(CONFIG).symlink_metadata().is_ok();
        let mut found = Self { folder, stem: stem_of(checkpoint), ..Self::default() };
        match (checkpoint.folder().is_some(), has_config) {
            (true, true) => found.search(Path::new(""), Share::AllButWeights)?,
            (true, false) => found.search(Path::new(""), Share::KnownNames)?,
            (false, true) if found.stem.is_some() => {
                found.search(Path::new(""), Share::KnownNames)?
            }
            (false, _) => {}
        }
        let mut own: Vec<_> = checkpoint.files().iter().map(|it| it.path().file_name()).collect();
        own.sort();
        found.left_out.retain(|name| own.binary_search(&Some(name.as_os_str())).is_err());
        found.names.sort();
        found.left_out.sort();
        Ok(found)
    }

    /// The files that are copied, relative to the model's folder.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.names.iter().map(PathBuf::as_path)
    }

    /// The files and folders there that are not, other than hidden ones and the checkpoint's own.
    pub fn left_out(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.left_out.iter().map(PathBuf::as_path)
    }

    /// Whether `config.json` is among them, which most loaders need.
    pub fn has_config(&self) -> bool {
        self.names().any(|name| name == Path::new(CONFIG))
    }

    pub(super) fn stem(&self) -> &str {
        self.stem.as_deref().unwrap_or(Library::Transformers.stem())
    }

    fn search(&mut self, below: &Path, share: Share) -> Result<()> {
        let folder = self.folder.join(below);
        let failed = |cause| Error::read(&folder, cause);
        for entry in fs::read_dir(&folder).map_err(failed)? {
            let relative = below.join(entry.map_err(failed)?.file_name());
            let name = lower_case_name(&relative);
            if name.starts_with('.') {
                continue;
            }
            match fs::metadata(self.folder.join(&relative)) {
                Ok(info) if info.is_dir() => match self.share_of_subfolder(&name, share) {
                    Some(share) if relative.iter().count() <= MAX_DEPTH => {
                        self.search(&relative, share)?
                    }
                    _ => self.left_out.push(relative),
                },
                Ok(info) if info.is_file() && belongs(&name, info.len(), share) => {
                    self.names.push(relative)
                }
                // As when a download was cut short: the copy would not load.
                Err(cause) if is_known(&name) => {
                    return Err(Error::read(&self.folder.join(relative), cause));
                }
                _ => self.left_out.push(relative),
            }
        }
        Ok(())
    }

    /// Most subfolders hold exports, logs or other steps of training, and have no share.
    fn share_of_subfolder(&self, name: &str, parent: Share) -> Option<Share> {
        let numbered = name.split_once('_').is_some_and(|(start, _)| start.parse::<u8>().is_ok());
        if parent == Share::Module || numbered && self.folder.join("modules.json").exists() {
            return Some(Share::Module);
        }
        (name == "additional_chat_templates" || name.ends_with("tokenizer"))
            .then_some(Share::AllButWeights)
    }

    pub(super) fn copy(&self, into: &StagedFolder, edits: &Edits<'_>) -> Result<()> {
        for name in self.names() {
            let source = Source::open(&self.folder.join(name))?;
            if name == Path::new(CONFIG) {
                into.add_file(name, &edits.apply(&config::text(&source)?))?;
            } else if matches!(edits.quantisation, Quantisation::Unchanged)
                || !config::QUANTISER_FILES.iter().any(|it| name == Path::new(it))
            {
                into.add_copy(name, &source)?;
            }
        }
        Ok(())
    }
}

/// The start of the name by which a loader finds the checkpoint, if one does.
fn stem_of(checkpoint: &Checkpoint) -> Option<String> {
    let path = checkpoint.files()[0].path();
    let chosen = checkpoint.config().filter(|config| config.names(path)).and_then(|_| {
        let name = path.file_name()?.to_str()?;
        name.strip_suffix(INDEX_SUFFIX).or(name.strip_suffix(FILE_SUFFIX))
    });
    chosen.or(Library::of(path).map(Library::stem)).map(String::from)
}

fn belongs(name: &str, len: u64, share: Share) -> bool {
    let is_weights = len > MAX_SIDE_FILE
        || WEIGHTS.split(' ').any(|it| name.rsplit_once('.').is_some_and(|(_, end)| end == it))
        || name.contains(".index.") && name.ends_with(".json")
        || name.contains(".ckpt.")
        || name.contains(".onnx.");
    // These tell of weights that stay behind.
    let is_stale =
        name == adapter::CONFIG || name == "trainer_state.json" || name.contains(".tfevents.");
    match share {
        Share::Module => true,
        Share::AllButWeights => !is_weights && !is_stale,
        Share::KnownNames => !is_weights && !is_stale && is_known(name),
    }
}

fn is_known(name: &str) -> bool {
    name == CONFIG
        || KNOWN_STARTS.split(' ').any(|start| name.starts_with(start))
        || KNOWN_ENDS.split(' ').any(|end| name.ends_with(end))
}

fn lower_case_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
