use roundonce_ir::{DType, Literal, MAX_NESTING, Module, Op, parse_literal};

const WRITTEN: &str = "
# Names, inferred types, and constants in either spelling.
version 1
input @x: f32
scalar @n: u32
output @y: bf16
table @signs: f32 = [1, 0xbf800000]

function @half.of (%v: f32) {
  %r = mul.rtz %v, f32:0.5  # a comment
  yield %r
}

kernel {
  %x = load @x
  %n = load @n
  %sum, %left = loop %x, %n (%acc, %i) {
    %sign = lookup @signs, %i
    %next = fma %acc, %sign, f32:0.1
    %j = sub %i, u32:1
    %more = gt %j, u32:0
    yield %more, %next, %j
  }
  %odd = is_nan %sum
  %r = if.cold %odd {
    %h = call @half.of, %x
    yield %h
  } else { yield %sum }
  %y: bf16 = cast.bf16.rup %r
  store @y, %y
}
";

const PRINTED: &str = "version 1
input @p0: f32
scalar @p1: u32
output @p2: bf16
table @t0: f32 = [
  1.0, -1.0,
]

function @half.of (%0: f32) {
  %1: f32 = mul.rtz %0, f32:0.5
  yield %1
}

kernel {
  %0: f32 = load @p0
  %1: u32 = load @p1
  %2: f32, %3: u32 = loop %0, %1 (%4: f32, %5: u32) {
    %6: f32 = lookup @t0, %5
    %7: f32 = fma %4, %6, f32:0x3dcccccd
    %8: u32 = sub %5, u32:1
    %9: bool = gt %8, u32:0
    yield %9, %7, %8
  }
  %10: bool = is_nan %2
  %11: f32 = if.cold %10 {
    %12: f32 = call @half.of, %0
    yield %12
  } else {
    yield %2
  }
  %13: bf16 = cast.bf16.rup %11
  store @p2, %13
}
";

fn reprint(text: &str) -> String {
    text.parse::<Module>().unwrap().to_string()
}

#[test]
fn printing_is_stable() {
    assert_eq!(reprint(WRITTEN), PRINTED);
    assert_eq!(reprint(PRINTED), PRINTED);
    assert_eq!(reprint(&format!("\u{feff}{}", WRITTEN.replace('\n', "\r\n"))), PRINTED);
}

#[test]
fn every_operation_reads_back() {
    for op in Op::all() {
        assert_eq!(Op::from_name(&op.to_string()), Some(op));
    }
    for name in ["", "add.", "add.rne.rne", "neg.rtz", "cast", "cast.rtz", "bitcast.u8.rtz"] {
        assert_eq!(Op::from_name(name), None, "{name}");
    }
}

#[test]
fn constants_have_their_bits() {
    use DType::*;
    for (ty, text, bits) in [
        (F32, "-0", Some(0x8000_0000)),
        (F16, "65504", Some(0x7bff)),
        (F16, "-inf", Some(0xfc00)),
        (Bf16, "-nan", Some(0xffc0)),
        (F64, "5e-324", Some(1)),
        (I8, "-128", Some(0x80)),
        (I8, "128", None),
        (U8, "-1", None),
        (U8, "0x100", None),
        (U64, "18446744073709551615", Some(u64::MAX)),
        (I32, "1.0", None),
        (Bool, "true", Some(1)),
        (Bool, "0x2", None),
    ] {
        assert_eq!(parse_literal(ty, text), bits, "{ty}:{text}");
    }
}

#[test]
fn constants_read_back() {
    for &ty in DType::NATIVE {
        let bits = ty.bits().min(12);
        for pattern in (0..1u64 << bits).flat_map(|n| [n, n << (ty.bits() - bits)]) {
            assert_eq!(parse_literal(ty, &Literal(ty, pattern).to_string()), Some(pattern), "{ty}");
        }
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (old, new, expected) in [
        ("version 1", "version 2", "line 3, column 9: expected version 1, found `2`"),
        ("@n: u32", "@x: u32", "line 5, column 8: parameter @x exists already"),
        ("[1, ", "[1, 2, ", "line 7, column 7: the count of entries, 3, is not a power of two"),
        ("(%v: f32)", "(%v)", "line 9, column 20: %v needs a type"),
        ("mul.rtz", "mull", "line 10, column 8: expected an instruction, found `mull`"),
        ("f32:0.5", "f64:0.5", "line 10, column 8: `mul.rtz` does not take (f32, f64)"),
        ("mul.rtz %v, f32:0.5", "load @x", "line 10, column 8: only the kernel loads and stores"),
        ("%n = load", "%x = load", "line 16, column 3: %x is defined already"),
        ("%sum, %left", "%sum", "line 17, column 10: `loop` has 2 results, not 1"),
        ("u32:1", "u32:-1", "line 20, column 22: expected a constant that fits u32, found `-1`"),
        ("is_nan %sum", "is_nan %next", "line 24, column 17: %next is not defined here"),
        ("call @half.of", "call @f", "line 26, column 15: no earlier function is named @f"),
        ("%y: bf16", "%y: f16", "line 29, column 3: %y is bf16, not f16"),
        ("store @y, %y", "", "line 6, column 8: this output is never stored"),
        ("store @y, %y", "store @y, é", "line 30, column 13: expected a value like `%x`"),
    ] {
        let error = WRITTEN.replace(old, new).parse::<Module>().unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn damaged_text_is_refused_or_well_formed() {
    let mut refused = 0;
    for at in 0..WRITTEN.len() {
        let (before, after) = WRITTEN.split_at(at);
        assert!(at + 1 == WRITTEN.len() || before.parse::<Module>().is_err());
        for replacement in ["", "é", "\n", "{", "}", ",", "%", "("] {
            match format!("{before}{replacement}{}", &after[1..]).parse::<Module>() {
                Ok(module) => assert_eq!(reprint(&module.to_string()), module.to_string()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > WRITTEN.len());
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| {
        let (open, close) = ("if bool:true {\n".repeat(depth), "} else {}\n".repeat(depth));
        format!("version 1\nkernel {{\n{open}{close}}}").parse::<Module>()
    };
    assert!(nested(MAX_NESTING).is_ok());
    for depth in [MAX_NESTING + 1, 100_000] {
        assert!(nested(depth).unwrap_err().message.contains("nest more than"));
    }
}

#[test]
fn the_manual_is_current() {
    let manual = include_str!("../../../../docs/ir.md");
    manual.split("```").nth(1).unwrap().parse::<Module>().unwrap();
    let words: Vec<&str> = manual.split([' ', '`', '.']).collect();
    for name in Op::all().iter().map(Op::to_string) {
        assert!(words.contains(&name.split('.').next().unwrap()), "{name} is not listed");
    }
}
