//! The kernel of the self-test, which has one output for each probe.

use super::operands::{Column, ROWS};
use crate::Ability;
use roundonce_ir::{Builder, DType, Module, Op, ParamId, Rounding, Val};

const DIRECTIONS: [Rounding; 4] =
    [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];

/// A short computation that shows whether a device has an ability.
pub(super) struct Probe {
    /// None for what software cannot do without.
    pub ability: Option<Ability>,
    /// What a wrong result means, unless subnormals explain it.
    fault: String,
    operands: [ParamId; 3],
    output: ParamId,
}

impl Probe {
    /// What is wrong, if the columns differ in its output.
    pub fn failure(&self, expected: &[Column], actual: &[Column]) -> Option<String> {
        let output = self.output.index();
        let is_wrong = |&row: &usize| expected[output].get(row) != actual[output].get(row);
        let wrong = Vec::from_iter((0..ROWS).filter(is_wrong));
        let has_subnormal = |&row: &usize| {
            self.operands.iter().chain([&self.output]).any(|param| {
                let (column, bits) = (&expected[param.index()], expected[param.index()].get(row));
                let format = column.ty.format();
                format.is_some_and(|it| {
                    (1..=it.fraction_mask()).contains(&(bits & it.magnitude_mask()))
                })
            })
        };
        let is_flushing = wrong.iter().all(has_subnormal);
        let reason = if is_flushing { "it mishandles subnormals" } else { &self.fault };
        (!wrong.is_empty()).then(|| reason.into())
    }
}

/// The module, and its probes with the more basic first.
pub(super) fn all() -> (Module, Vec<Probe>) {
    use DType::*;
    let builder = Builder::new();
    let inputs = [U32, U64, F32, F64, F16].map(|ty| [(); 3].map(|()| builder.input(ty)));
    let loaded = inputs.map(|three| three.map(|input| builder.val(builder.load(input))));
    let (mut probes, mut results) = (Vec::new(), Vec::new());
    for (operands, [a, b, c]) in inputs.into_iter().zip(loaded) {
        let ty = a.ty();
        let mut probe = |ability, fault: String, result: Val<'_>| {
            probes.push(Probe { ability, fault, operands, output: builder.output(result.ty()) });
            results.push(result.value);
        };
        let wrong = |what: &str| format!("{what} in {ty} is wrong");
        if ty.is_integer() {
            probe(None, wrong("a product"), a.binary(Op::MulHigh, b) ^ (a * b));
            probe(None, wrong("a quotient"), a.binary(Op::Quot, b) ^ a.binary(Op::Rem, c));
            probe(None, wrong("a count of leading zeros"), a.unary(Op::LeadingZeros));
            continue;
        }
        if ty == F16 {
            probe(Some(Ability::Casts(F16)), wrong("a cast"), a.cast(F32));
            continue;
        }
        let basic = Some(Ability::Arithmetic(ty));
        probe(basic, wrong("a sum"), a + b);
        // No other probe has the product of `a` and `b`, since a compiler fuses only an unshared one.
        probe(basic, wrong("a product"), b * c);
        let flag = |truth: Val<'_>, bit: u64| (truth.cast(U32) << bit).value;
        let flags = [flag(a.lt(b), 0), flag(a.le(b), 1), flag(a.eq(b), 2), flag(a.ne(a), 3)];
        let flags = flags.into_iter().map(|it| builder.val(it)).reduce(|all, it| all | it);
        probe(basic, wrong("a comparison"), flags.expect("there are four"));
        probe(basic, "it fuses a product with a sum".into(), a * b + c);
        probe(basic, "it reorders sums".into(), (a + c) - a);
        probe(basic, "it ignores infinities or the sign of zero".into(), (a + 0.0) * 0.0);
        probe(basic, wrong("a cast to an integer"), a.unary(Op::Cast(I32, Rounding::TowardZero)));
        let [unsigned, signed] = [loaded[0][0], loaded[0][1].signed()];
        probe(basic, wrong("a cast of an integer"), unsigned.cast(ty) - signed.cast(ty));
        probe(Some(Ability::Fma(ty)), wrong("`fma`"), a.fma(b, c));
        probe(Some(Ability::Division(ty)), wrong("a quotient"), a / b);
        probe(Some(Ability::SquareRoot(ty)), wrong("a root"), a.unary(Op::SQRT));
        for mode in DIRECTIONS {
            probe(
                Some(Ability::RoundingToIntegers(ty)),
                wrong("rounding"),
                a.unary(Op::Round(mode)),
            );
            if ty == F32 {
                probe(Some(Ability::Casts(F16)), wrong("a cast"), a.unary(Op::Cast(F16, mode)));
            }
        }
        if ty == F64 {
            probe(Some(Ability::Casts(F64)), wrong("a cast"), a.cast(F32));
            probe(Some(Ability::Casts(F64)), wrong("a cast"), loaded[2][0].cast(F64));
        }
    }
    probes.iter().zip(results).for_each(|(probe, result)| builder.store(probe.output, result));
    (builder.finish(), probes)
}
