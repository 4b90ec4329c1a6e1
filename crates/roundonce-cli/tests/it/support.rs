//! A folder to run the command in. Its files are made and read without `roundonce-files`.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_roundonce");

pub type Tensor<'a> = (&'a str, Dtype, &'a [usize], &'a [u8]);

pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Asserts success, and gives what was printed.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.stdout
    }

    /// Asserts status 2 and one error, which holds each of `parts`.
    #[track_caller]
    pub fn refused(self, parts: &[&str]) {
        let errors = self.stderr.matches("error:").count();
        assert_eq!((self.status, self.stdout.as_str(), errors), (Some(2), "", 1), "{self:?}");
        for part in parts {
            assert!(self.stderr.contains(part), "{part:?} is not in:\n{}", self.stderr);
        }
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command(BINARY).args(args))
    }

    /// Runs `eval` with `rest` split at spaces.
    pub fn eval(&self, expr: &str, rest: &str) -> Outcome {
        Outcome::of(self.command(BINARY).args(["eval", expr]).args(rest.split_whitespace()))
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn put_npy(&self, name: &str, descr: &str, shape: &str, data: &[u8]) {
        self.put(name, npy(descr, "False", shape, data));
    }

    /// Asserts that a file is the one that NumPy would write.
    #[track_caller]
    pub fn assert_npy(&self, name: &str, descr: &str, shape: &str, data: &[u8]) {
        assert!(self.read(name) == npy(descr, "False", shape, data), "{name} is not as expected");
    }

    pub fn put_tensors(&self, name: &str, tensors: &[Tensor<'_>]) {
        let views = tensors.iter().map(|&(name, dtype, shape, data)| {
            (name, TensorView::new(dtype, shape.to_vec(), data).unwrap())
        });
        self.put(name, safetensors::serialize(views, None).unwrap());
    }

    /// Asserts that a file holds these tensors and no others.
    #[track_caller]
    pub fn assert_tensors(&self, name: &str, expected: &[Tensor<'_>]) {
        let file = self.read(name);
        let loaded = SafeTensors::deserialize(&file).unwrap();
        assert_eq!(loaded.len(), expected.len());
        for &(name, dtype, shape, data) in expected {
            let tensor = loaded.tensor(name).unwrap();
            assert_eq!(
                (name, tensor.dtype(), tensor.shape(), tensor.data()),
                (name, dtype, shape, data)
            );
        }
    }
}

pub fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

pub fn f32s(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}
