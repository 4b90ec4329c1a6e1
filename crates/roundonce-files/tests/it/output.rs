use crate::support::*;
use ::safetensors::{Dtype, SafeTensors};
use roundonce_core::DType;
use roundonce_files::{AtomicFile, Block, Entry, Metadata, Writer};
use std::fs;
use std::path::Path;

fn replace(path: &Path, bytes: &[u8]) {
    let file = AtomicFile::create(path, bytes.len() as u64).unwrap();
    file.write_at(0, bytes).unwrap();
    file.commit().unwrap();
}

#[test]
fn bf16_is_written_as_numpy_writes_that_of_ml_dtypes() {
    let folder = Folder::new();
    let writer = Writer::npy(&folder.path("x.npy"), &Entry::new("x", DType::Bf16, &[1])).unwrap();
    writer.write(0, &Block::whole(&[1]), &0x3f80_u16.to_ne_bytes()).unwrap();
    writer.commit().unwrap();
    let header = format!("{:117}\n", "{'descr': '<V2', 'fortran_order': False, 'shape': (1,), }");
    assert_eq!(fs::read(folder.path("x.npy")).unwrap(), npy_with_header(1, &header, &[0x80, 0x3f]));
}

#[test]
fn the_safetensors_crate_loads_what_is_written_and_finds_it_aligned() {
    let folder = Folder::new();
    let fp8 = checkpoint(folder.put("in", safetensors(&[("q", "F8_E4M3", &[1, 3], &[0; 3])])));
    let odd_name = "a \"quoted\"\\\né";
    let entries = [
        Entry::like("q", fp8.get("q").unwrap()),
        Entry::new(odd_name, DType::Bf16, &[1]),
        Entry::new("empty", DType::F32, &[0, 2]),
        Entry::new("scalar", DType::I64, &[]),
    ];
    let metadata = Metadata::from([("note".into(), odd_name.into())]);
    let writer = Writer::safetensors(&folder.path("out"), &entries, &metadata).unwrap();
    writer.write(3, &Block::whole(&[]), &[8; 8]).unwrap();
    writer.write(0, &Block::whole(&[1, 3]), &[1, 2, 3]).unwrap();
    writer.write(1, &Block::whole(&[1]), &[4, 4]).unwrap();
    writer.commit().unwrap();

    let file = fs::read(folder.path("out")).unwrap();
    let loaded = SafeTensors::deserialize(&file).unwrap();
    let expected: [(_, _, &[usize], &[u8]); 4] = [
        ("q", Dtype::F8_E4M3, &[1, 3], &[1, 2, 3]),
        (odd_name, Dtype::BF16, &[1], &[4, 4]),
        ("empty", Dtype::F32, &[0, 2], &[]),
        ("scalar", Dtype::I64, &[], &[8; 8]),
    ];
    for (name, dtype, shape, data) in expected {
        let tensor = loaded.tensor(name).unwrap();
        assert_eq!((tensor.dtype(), tensor.shape(), tensor.data()), (dtype, shape, data));
        assert_eq!(
            (tensor.data().as_ptr().addr() - file.as_ptr().addr()) % (dtype.bitsize() / 8),
            0
        );
    }
    assert_eq!(
        SafeTensors::read_metadata(&file).unwrap().1.metadata().as_ref().unwrap()["note"],
        odd_name
    );
}

#[test]
fn unfinished_output_leaves_no_trace() {
    let folder = Folder::new();
    let path = folder.put("x.npy", "old");
    let start = || Writer::npy(&path, &Entry::new("x", DType::U8, &[2])).unwrap();
    drop(start());
    let writer = start();
    writer.write(0, &Block::new(vec![0], vec![1]), &[1]).unwrap();
    assert!(writer.commit().unwrap_err().to_string().contains("1 of 2 bytes"));
    assert_eq!(folder.names(), ["x.npy"]);
    assert_eq!(fs::read(path).unwrap(), b"old");
}

#[test]
fn an_input_is_read_while_its_replacement_is_written() {
    let folder = Folder::new();
    let path = folder.put("x.npy", npy("'|u1'", false, "(1,)", &[1]));
    let input = array(&path);
    let writer = Writer::npy(&path, &Entry::like("x", &input)).unwrap();
    writer.write(0, &Block::whole(&[1]), &[bytes(&input)[0] + 1]).unwrap();
    writer.commit().unwrap();
    assert_eq!(bytes(&array(&path)), [2]);
    assert_eq!(folder.names(), ["x.npy"]);
}

#[test]
fn impossible_output_is_refused_at_the_start() {
    let folder = Folder::new();
    let refusal = |name, entries: &[Entry]| {
        Writer::safetensors(&folder.path(name), entries, &Metadata::new()).unwrap_err().to_string()
    };
    let entry = |shape| Entry::new("x", DType::F64, shape);
    assert!(refusal("", &[]).contains("not a regular file"));
    assert!(refusal("absent/x", &[]).contains("cannot write"));
    assert!(refusal("x", &[entry(&[]), entry(&[])]).contains("is taken"));
    assert!(refusal("x", &[entry(&[usize::MAX; 3])]).contains("too large"));
    replace(&folder.path("empty"), b"");
    assert_eq!(folder.names(), ["empty"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_replaced_and_its_target_is_intact() {
    let folder = Folder::new();
    let blob = folder.put("blob", "cached");
    std::os::unix::fs::symlink(&blob, folder.path("link")).unwrap();
    replace(&folder.path("link"), b"new");
    assert!(folder.path("link").symlink_metadata().unwrap().is_file());
    assert_eq!(fs::read(folder.path("link")).unwrap(), b"new");
    assert_eq!(fs::read(blob).unwrap(), b"cached");
}

#[cfg(unix)]
#[test]
fn a_private_file_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let path = folder.put("x", "old");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    replace(&path, b"new");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
