//! The long check: all 2^32 pairs for each two-operand 16-bit operation, and all 2^32 `f32`s for
//! each cast to 16 bits.
//!
//! `cargo run --release -p roundonce-core --example exhaustive [NAME]...` runs the sweeps whose
//! names start with a NAME, or all of them. `--list` prints the names.

#[allow(dead_code)]
#[path = "../../tests/it/oracle.rs"]
mod apfloat;
#[allow(dead_code)]
#[path = "../../tests/it/inputs.rs"]
mod inputs;
mod oracle;
mod spot_check;
mod sweep;

use oracle::{Arithmetic, Table};
use roundonce_core::{Bf16, F16, Rounding, bf16, rounded};
use std::process::ExitCode;
use sweep::{PATTERNS, Sweep, compare};

/// The sweeps of a 16-bit type, each named `kind-format-operation`.
macro_rules! type_sweeps {
    ($type:ident, $table:ident) => {
        type_sweeps!($type, $table, Add add +, Sub sub -, Mul mul *, Div div /)
    };
    ($type:ident, $table:ident, $($operation:ident $function:ident $operator:tt),*) => {{
        let (table, value) = (&$table, $type::from_bits);
        let name = |kind, what| format!("{kind}-{}-{what}", stringify!($type).to_lowercase());
        let word = |high: u16, low: u16| u32::from(high) << 16 | u32::from(low);
        let mut sweeps = vec![
            Sweep::by_pairs(name("nearest", "cast"), move |high, low| {
                let number = f32::from_bits(word(high, low));
                [$type::from_f32(number).to_bits(), table.nearest(number.into())]
            }),
            $(Sweep::by_pairs(name("nearest", stringify!($function)), move |a, b| {
                let expected = Arithmetic::$operation.nearest(table, a, b);
                [(value(a) $operator value(b)).to_bits(), expected]
            }),)*
            Sweep::by_pairs(name("exact", "extremes"), move |a, b| {
                let (x, y) = (value(a), value(b));
                let ours = [x.min(y), x.max(y), x.minimum(y), x.maximum(y)];
                [ours.map($type::to_bits), oracle::extremes(table, a, b)]
            }),
            Sweep::by_pairs(name("exact", "compare"), move |a, b| {
                let (x, y, p, q) = (value(a), value(b), table.number(a), table.number(b));
                [(x.partial_cmp(&y), x == y, x < y), (p.partial_cmp(&q), p == q, p < q)]
            }),
            Sweep::by_pairs(name("remainder", "fmod"), move |a, b| {
                [(value(a) % value(b)).to_bits(), table.nearest(table.number(a) % table.number(b))]
            }),
        ];
        for mode in Rounding::ALL {
            sweeps.push(Sweep::by_pairs(name(mode.name(), "cast"), move |high, low| {
                let bits = word(high, low);
                let (ours, flags) = rounded::convert::<_, $type>(f32::from_bits(bits), mode);
                [(ours.to_bits(), flags.bits()), oracle::cast(table, bits, mode)]
            }));
            $(sweeps.push(Sweep::by_pairs(name(mode.name(), stringify!($function)), move |a, b| {
                let (ours, flags) = rounded::$function(value(a), value(b), mode);
                [(ours.to_bits(), flags.bits()), Arithmetic::$operation.expected(table, a, b, mode)]
            }));)*
        }
        sweeps
    }};
}

/// `fma` on single values and on slices, with operands made from each pair of patterns.
fn fma_sweep<'a>(
    table: &'a Table,
    name: &str,
    operands: impl Fn(u16, u16) -> [u16; 3] + Sync + 'a,
) -> Sweep<'a> {
    Sweep::by_rows(format!("builtin-bf16-fma-{name}"), move |first| {
        let (mut a, mut b, mut c, mut out) = (PATTERNS, PATTERNS, PATTERNS, PATTERNS);
        for (i, &second) in PATTERNS.iter().enumerate() {
            [a[i], b[i], c[i]] = operands(first, second);
        }
        bf16::fma_slice(&a, &b, &c, &mut out).unwrap();
        compare(first, |second| {
            let [a, b, c] = operands(first, second);
            [
                (bf16::fma(a, b, c), out[usize::from(second)]),
                [oracle::fma(table, [a, b, c]); 2].into(),
            ]
        })
    })
}

fn builtin_sweeps(table: &Table) -> Vec<Sweep<'_>> {
    let extremes = Sweep::by_rows("builtin-bf16-extremes".into(), move |a| {
        let (firsts, mut least, mut greatest) = ([a; 1 << 16], PATTERNS, PATTERNS);
        bf16::fmin_slice(&firsts, &PATTERNS, &mut least).unwrap();
        bf16::fmax_slice(&firsts, &PATTERNS, &mut greatest).unwrap();
        compare(a, |b| {
            let ([min, max, ..], i) = (oracle::extremes(table, a, b), usize::from(b));
            [(bf16::fmin(a, b), bf16::fmax(a, b), least[i], greatest[i]), (min, max, min, max)]
        })
    });
    // Every two significands with every addend, at four scales of the product: about 1, the
    // least normal number, half the least subnormal one, and the largest.
    let significands = |first: u16, c| {
        let field = [127, 64, 60, 190][usize::from(first >> 14)];
        let (a, b) = (first >> 7 & 0x7f, first & 0x7f);
        [field << 7 | a, (if field < 127 { field - 1 } else { field + 1 }) << 7 | b, c]
    };
    vec![
        extremes,
        fma_sweep(table, "significands", significands),
        fma_sweep(table, "sum", |a, c| [a, 0x3f80, c]),
        fma_sweep(table, "product", |a, b| [a, b, 0]),
        fma_sweep(table, "tiny-addend", |a, b| [a, b, 1]),
    ]
}

fn main() -> ExitCode {
    let (brain, half) = (Table::new(8), Table::new(5));
    let mut sweeps = builtin_sweeps(&brain);
    sweeps.extend(type_sweeps!(Bf16, brain));
    sweeps.extend(type_sweeps!(F16, half));

    let names: Vec<String> = std::env::args().skip(1).collect();
    if names == ["--list"] {
        sweeps.iter().for_each(|sweep| println!("{}", sweep.name));
        return ExitCode::SUCCESS;
    }
    let mut chosen: Vec<&Sweep> = if names.is_empty() { sweeps.iter().collect() } else { vec![] };
    for name in &names {
        let before = chosen.len();
        chosen.extend(sweeps.iter().filter(|sweep| sweep.name.starts_with(name)));
        if chosen.len() == before {
            eprintln!("no sweep's name starts with `{name}`; --list prints them");
            return ExitCode::from(2);
        }
    }

    let spots = spot_check::run(&brain, apfloat::BF16) + spot_check::run(&half, apfloat::F16);
    println!("the oracle agrees with APFloat on {spots} results");
    let passed = chosen.iter().filter(|sweep| sweep.run()).count();
    println!("{passed} of {} sweeps passed", chosen.len());
    if passed == chosen.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
