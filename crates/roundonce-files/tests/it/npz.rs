use crate::support::*;
use roundonce_files::{Contents, open};
use std::io::{Cursor, Write};
use zip::CompressionMethod::{self, Deflated, Stored};

fn zip(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    // NumPy forces zip64 headers.
    let options =
        zip::write::SimpleFileOptions::default().compression_method(method).large_file(true);
    for (name, bytes) in members {
        zip.start_file(*name, options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn stored_or_compressed_by_key_or_alone() {
    let folder = Folder::new();
    let x = npy("'|u1'", false, "(3,)", &[1, 2, 3]);
    let y = npy("'>u2'", true, "(2, 2)", &[0, 1, 0, 3, 0, 2, 0, 4]);
    for method in [Stored, Deflated] {
        assert_eq!(
            bytes(&array(folder.put("one.npz", zip(method, &[("arr_0.npy", &x)])))),
            [1, 2, 3]
        );
        let two = folder.put("two.npz", zip(method, &[("x.npy", &x), ("y.npy", &y)]));
        assert_eq!(bytes(&array(folder.path("two.npz:y"))), [1, 0, 2, 0, 3, 0, 4, 0]);
        refused(folder.path("two.npz:z"), r#"has no array "z"; it holds "x", "y""#);

        let Contents::Archive(archive) = open(two).unwrap() else {
            panic!("two arrays need a key")
        };
        assert!(archive.array(None).unwrap_err().to_string().contains("two.npz:KEY"));
        let all = archive.checkpoint().unwrap();
        assert_eq!(bytes(all.get("x").unwrap()), [1, 2, 3]);
        assert_eq!(bytes(all.get("y").unwrap()), [1, 0, 2, 0, 3, 0, 4, 0]);
    }
}

#[test]
fn members_without_arithmetic_are_carried_as_bytes() {
    let folder = Folder::new();
    let members = [
        ("x.npy", npy("'|u1'", false, "(1,)", &[1])),
        ("names.npy", npy("'<U1'", false, "(2,)", b"a\0\0\0b\0\0\0")),
        ("rows.npy", npy("[('n]', '|u1'), ('m', '|u1', (2,))]", false, "(1,)", &[1, 2, 3])),
    ];
    let file = zip(Deflated, &members.each_ref().map(|(name, bytes)| (*name, &bytes[..])));
    let Contents::Archive(archive) = open(folder.put("all.npz", file)).unwrap() else {
        panic!("three arrays need a key")
    };
    let all = archive.checkpoint().unwrap();
    let read = ["x", "names", "rows"].map(|name| bytes(all.get(name).unwrap()));
    assert_eq!(read, [&[1][..], b"a\0\0\0b\0\0\0", &[1, 2, 3]]);
    refused(folder.path("all.npz:names"), "strings");
}

#[test]
fn damage_is_found() {
    let folder = Folder::new();
    let x = npy("'|u1'", false, "(4,)", b"DATA");
    let mut flipped = zip(Stored, &[("x.npy", &x)]);
    let data = flipped.windows(4).position(|it| it == b"DATA").unwrap();
    flipped[data] ^= 1;
    folder.refuses("x.npz", &flipped, "checksum");
    for method in [Stored, Deflated] {
        let whole = zip(method, &[("x.npy", &x)]);
        folder.refuses("x.npz", &whole[..whole.len() - 30], "truncated or damaged");
        folder.refuses(
            "x.npz",
            zip(method, &[("x.npy", &x[..x.len() - 1])]),
            r#""x" is truncated"#,
        );
    }
}

#[test]
fn pytorch_archives_and_object_arrays_are_not_unpickled() {
    let folder = Folder::new();
    folder.refuses(
        "model.pt",
        zip(Stored, &[("archive/data.pkl", b"\x80\x02}")]),
        "pickle, as PyTorch",
    );
    folder.refuses(
        "x.npz",
        zip(Deflated, &[("x.npy", &npy("'|O'", false, "()", b"\x80"))]),
        "objects",
    );
}
