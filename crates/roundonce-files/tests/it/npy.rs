use crate::support::*;
use roundonce_core::DType;

#[test]
fn every_type_reads_in_either_byte_order() {
    let folder = Folder::new();
    let codes =
        ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8", "c8", "c16"];
    let types = Vec::from_iter(DType::ALL.iter().copied().filter(|it| !it.is_float8()));
    assert_eq!(codes.len(), types.len());
    for (code, dtype) in codes.iter().zip(types) {
        let little: Vec<u8> = (0..2 * dtype.size() as u8).collect();
        let big: Vec<u8> = little
            .chunks(dtype.size() >> u8::from(dtype.is_complex()))
            .flat_map(|it| it.iter().rev().copied())
            .collect();
        for (order, data) in [('<', &little), ('|', &little), ('>', &big)] {
            let array =
                array(folder.put("x.npy", npy(&format!("'{order}{code}'"), false, "(2,)", data)));
            assert_eq!(array.element().dtype(), Some(dtype));
            assert_eq!(bytes(&array), little, "{order}{code}");
        }
    }
}

#[test]
fn fortran_order_gives_the_values_of_c_order() {
    let path = &Folder::new();
    let array = array(path.put("x.npy", npy("'|u1'", true, "(2, 3)", &[1, 4, 2, 5, 3, 6])));
    assert_eq!((array.shape(), bytes(&array)), (&[2, 3][..], vec![1, 2, 3, 4, 5, 6]));
}

#[test]
fn scalar_and_empty_shapes_in_each_version() {
    let folder = Folder::new();
    let cases: [(_, &[usize], &[u8]); 4] = [
        ("()", &[], &[7]),
        ("(0,)", &[0], &[]),
        ("(3, 0)", &[3, 0], &[]),
        ("(1L, 2L)", &[1, 2], &[7, 8]),
    ];
    for version in 1..=3 {
        for (text, shape, data) in cases {
            let header = format!("{{\"shape\":{text},'descr':'|u1' ,'fortran_order':False}}\n");
            let array = array(folder.put("x.npy", npy_with_header(version, &header, data)));
            assert_eq!((array.shape(), &bytes(&array)[..]), (shape, data));
        }
    }
}

#[test]
fn other_types_are_refused_by_name() {
    for (descr, reason) in [
        ("'|O'", "Python objects"),
        ("[('x', '<f4'), ('y', '<i4')]", "records"),
        ("'<U3'", "strings"),
        ("'|S3'", "strings"),
        ("'<c32'", "complex"),
        ("'<M8[s]'", "dates"),
        ("'<f16'", "<f16"),
    ] {
        Folder::new().refuses("x.npy", npy(descr, false, "(1,)", &[0; 16]), reason);
    }
}

#[test]
fn lying_headers_are_refused() {
    let folder = Folder::new();
    for (shape, reason) in [
        ("(3,)", "needs 12 bytes, and 8 follow"),
        ("(1000000000000,)", "truncated"),
        ("(4294967296, 4294967296)", "too large"),
        ("(0, 4294967296, 4294967296)", "too large"),
        ("(-1,)", "malformed"),
        ("(1 2)", "malformed"),
        ("(99999999999999999999999,)", "malformed"),
        (&format!("({})", "1,".repeat(65)), "65 axes; the limit is 64"),
    ] {
        folder.refuses("x.npy", npy("'<f4'", false, shape, &[0; 8]), reason);
    }
    folder.refuses("x.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "the limit is 1048576");
    folder.refuses("x.npy", npy_with_header(4, "{}", &[]), "version 4.0");
    folder.refuses("x.npy", npy_with_header(1, "{'descr': '<f4'}", &[]), "malformed");
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let (folder, whole) = (Folder::new(), npy("'<f4'", false, "(2,)", &[0; 8]));
    for len in 0..whole.len() {
        folder.refuses("x.npy", &whole[..len], if len < 6 { "x.npy" } else { "truncated" });
    }
}

#[test]
fn an_input_that_shrinks_is_an_error() {
    let folder = Folder::new();
    let path = folder.put("x.npy", npy("'|u1'", false, "(100000,)", &[1; 100_000]));
    let array = array(&path);
    std::fs::File::options().write(true).open(path).unwrap().set_len(200).unwrap();
    let message = try_bytes(&array).unwrap_err().to_string();
    assert!(message.contains("x.npy") && message.contains("while it was being read"), "{message}");
}

#[test]
fn odd_paths_are_read() {
    let folder = Folder::new();
    let colon = if cfg!(windows) { "" } else { ":" };
    let name = format!("lr=0.1 12{colon}30/café.NPY");
    assert_eq!(bytes(&array(folder.put(&name, npy("'|u1'", false, "()", &[9])))), [9]);
    let name = format!("a{colon}b.SafeTensors");
    folder.put(&name, safetensors(&[("dense/kernel:0", "U8", &[1], &[5])]));
    assert_eq!(bytes(&array(folder.path(&format!("{name}:dense/kernel:0")))), [5]);
}
