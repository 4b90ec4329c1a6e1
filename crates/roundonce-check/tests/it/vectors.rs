use roundonce_check::vectors::{Case, Error, VectorFile};
use roundonce_check::{Suite, reference};
use roundonce_core::soft::flag;
use roundonce_ir::Rounding;
use std::path::Path;

const CAST: &str = "# a comment\nrup 3f800001 3c01 x\n\nrne ff800001 nan i\nrtz 00000000 0000 -\n";

fn parse(name: &str, text: &str) -> Result<VectorFile, Error> {
    VectorFile::parse(Path::new(name), text)
}

#[test]
fn cases_have_their_fields_and_run() {
    let file = parse("from_f32.f16.txt", CAST).unwrap();
    let case = |line, rounding, operand, expected, flags| Case {
        line,
        rounding,
        operands: vec![operand],
        expected,
        flags: Some(flags),
    };
    let expected = [
        case(2, Rounding::Up, 0x3f80_0001, 0x3c01, flag::INEXACT),
        case(4, Rounding::NearestEven, 0xff80_0001, 0x7e00, flag::INVALID),
        case(5, Rounding::TowardZero, 0, 0, 0),
    ];
    assert_eq!(file.cases(), expected);
    let report = file.run(&Suite::new(&reference));
    assert_eq!((report.kernels, report.results, report.passed()), (3, 3, true));
}

#[test]
fn an_operation_that_kernels_lack_still_parses() {
    let file = parse("frobnicate.bf16.txt", "rne 0000 3f80 0000").unwrap();
    assert_eq!((&file.cases()[0].operands[..], file.cases()[0].flags), (&[0, 0x3f80][..], None));
    assert_eq!(file.subject().op(Rounding::NearestEven), None);
}

#[test]
fn a_file_as_editors_save_it_reads_the_same() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("from_f32.f16.txt");
    let saved = format!("\u{feff}{}", CAST.trim_end().replace('\n', " \r\n").replace(' ', "\t"));
    let utf16 = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"#\xe9", CAST.as_bytes()].concat();
    for bytes in [saved.into_bytes(), utf16, latin1] {
        std::fs::write(&path, bytes).unwrap();
        let expected = parse("from_f32.f16.txt", CAST).unwrap();
        assert_eq!(VectorFile::read(&path).unwrap().cases(), expected.cases());
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, expected) in [
        ("# nothing", "add.f16.txt: the file has no cases"),
        ("\nnear 3c00 3c00 4000", "add.f16.txt:2: `near` is not a rounding mode"),
        ("rne", "add.f16.txt:1: add takes 3 values"),
        ("rne 3c00 4000 x", "add.f16.txt:1: add takes 3 values"),
        ("rne 3c00 3c00 4000 q", "add.f16.txt:1: add takes 3 values"),
        ("rne 3c00 3c00 40", "add.f16.txt:1: `40` is not the 4 hexadecimal digits of one f16"),
        ("rne +c00 3c00 4000", "add.f16.txt:1: `+c00` is not"),
        ("rne nan 3c00 nan", "add.f16.txt:1: `nan` is not"),
    ] {
        let error = parse("add.f16.txt", text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
