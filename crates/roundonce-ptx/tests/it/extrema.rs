//! `ptxas` drops a negation when it joins two integer minima or maxima, so it must never find one.

use crate::tools::{batches, opcodes};
use roundonce_ir::{Builder, DType, Module, Op, Val};
use roundonce_ptx::{Chip, Code, ENTRY, Inline};
use std::collections::BTreeSet;

type Negation = for<'b> fn(Val<'b>) -> Val<'b>;
type Extremum = for<'b> fn(Val<'b>, Val<'b>) -> Val<'b>;

const NEGATIONS: [Negation; 4] =
    [|a| -a, |a| a.unary(Op::Abs), |a| a.constant(0) - a, |a| a * -a.constant(1)];
const EXTREMA: [Extremum; 4] = [
    |a, b| a.binary(Op::Max, b),
    |a, b| a.binary(Op::Min, b),
    |a, b| b.lt(a).select(a, b),
    |a, b| a.binary(Op::Le, b).select(a, b),
];

/// Each form of `max(max(b, -a), c)`.
fn chains(ty: DType) -> impl Iterator<Item = Module> {
    NEGATIONS.into_iter().flat_map(move |negate| {
        EXTREMA.map(|extremum| {
            let builder = Builder::new();
            let [a, b, c] = [(); 3].map(|()| builder.val(builder.load(builder.input(ty))));
            builder.store(builder.output(ty), extremum(extremum(b, negate(a)), c).value);
            builder.finish()
        })
    })
}

fn kernel(module: &Module, chip: Chip) -> String {
    Code::compile(module, true, chip).text().into()
}

/// A statement of the CUDA header on 32-bit integers, in a kernel.
fn statement(module: &Module, chip: Chip) -> String {
    let name = |text: String, number| text.replace(&format!("%{number}"), &format!("x{number}"));
    let body = (0..4).fold(Inline::compile(module, true, chip).text, name).replace("%%", "%");
    let (major, minor) = chip.ptx_version();
    format!(
        ".version {major}.{minor}\n.target {chip}\n.address_size 64\n
        .visible .entry {ENTRY}(.param .u64 words) {{
            .reg .b64 at;
            .reg .b32 x<4>;
            ld.param.u64 at, [words];
            ld.v4.b32 {{x0, x1, x2, x3}}, [at];
            {body}
            st.b32 [at], x0;
        }}\n"
    )
}

/// The integer minima and maxima in the machine code of these modules.
fn extrema(name: &str, texts: &BTreeSet<String>, chip: u32) -> BTreeSet<String> {
    let chip = Chip::new(chip).unwrap();
    let all = batches(texts).into_iter().flat_map(|batch| opcodes(name, &batch, chip));
    all.filter(|opcode| opcode.contains("MNMX")).collect()
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn the_machine_code_has_no_integer_minimum_or_maximum() {
    // The driver of a new chip also compiles PTX that was written for an old one.
    for (written_for, chip, widths) in [(70, 90, 8..=64), (90, 100, 32..=32)] {
        let written_for = Chip::new(written_for).unwrap();
        let mut texts = BTreeSet::new();
        for &ty in DType::NATIVE.iter().filter(|ty| ty.is_integer() && widths.contains(&ty.bits()))
        {
            // Only 32 bits have the faulty instruction, so the other widths get one kind of negation.
            let forms = if ty.bits() == 32 { usize::MAX } else { EXTREMA.len() };
            for module in chains(ty).take(forms) {
                texts.insert(kernel(&module, written_for));
                texts.extend((ty.bits() == 32).then(|| statement(&module, written_for)));
            }
        }
        assert_eq!(extrema("veiled", &texts, chip), BTreeSet::new(), "sm_{chip}");
    }
}

/// This shows that the test above can fail, and that `setp` with `selp` is not enough.
#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn ptxas_joins_them_once_it_sees_through_the_veil() {
    let chip = Chip::new(90).unwrap();
    for write in [kernel, statement] {
        let unveiled = |module| write(&module, chip).replace("%nctaid.x", "1");
        let found = extrema("unveiled", &chains(DType::U32).map(unveiled).collect(), 90);
        assert!(found.contains("VIMNMX3.U32"), "{found:?}");
    }
}
