//! Constant folding, and identities that no input can tell apart.

use crate::op::ones;
use crate::{Builder, DType, Op, Val, Value, evaluate};

pub(super) fn fold(builder: &Builder, op: Op, args: &[Value]) -> Option<Value> {
    let last = builder.val(args[args.len() - 1]);
    let ty = last.ty();
    let mut constants = [None; 3];
    constants.iter_mut().zip(args).for_each(|(bits, &arg)| *bits = builder.as_constant(arg));
    if op != Op::MulAdd && constants[..args.len()].iter().all(Option::is_some) {
        let bits = evaluate(op, ty, &constants.map(Option::unwrap_or_default)[..args.len()]);
        return Some(builder.constant(op.result_type(ty)?, bits));
    }
    let first = builder.val(args[0]);
    let simpler = match (op, constants) {
        (Op::Select, _) => select(first, builder.val(args[1]), last),
        (Op::Add(_) | Op::Mul(_) | Op::And | Op::Or | Op::Xor | Op::MulHalves, [Some(_), ..]) => {
            Some(last.binary(op, first))
        }
        (Op::Fma(mode), [_, Some(bits), _])
            if ty.format().is_some_and(|format| bits == format.one()) =>
        {
            Some(first.binary(Op::Add(mode), last))
        }
        (Op::Add(mode), [_, None, _]) => source(last)
            .filter(|&(op, _)| op == Op::Neg)
            .map(|(_, negated)| first.binary(Op::Sub(mode), negated)),
        (_, [None, Some(bits), _]) if ty.is_float() => float_with_constant(op, first, bits),
        (_, [None, Some(bits), _]) => integer_with_constant(op, first, bits),
        _ if args.len() == 1 => unary(op, first),
        _ => None,
    };
    simpler.map(|val| val.value)
}

/// The operation that defines a value, and its first operand.
fn source(val: Val<'_>) -> Option<(Op, Val<'_>)> {
    val.builder.definition(val.value).map(|(op, args)| (op, val.builder.val(args[0])))
}

fn select<'b>(condition: Val<'b>, yes: Val<'b>, no: Val<'b>) -> Option<Val<'b>> {
    match (condition.as_constant(), source(condition)) {
        _ if yes.value == no.value => Some(yes),
        (Some(bits), _) => Some(if bits != 0 { yes } else { no }),
        (_, Some((Op::Not, inverse))) => Some(inverse.select(no, yes)),
        _ if yes.ty() != DType::Bool => None,
        _ => match (yes.as_constant(), no.as_constant()) {
            (_, Some(0)) => Some(condition & yes),
            (Some(1), _) => Some(condition | no),
            (Some(_), _) => Some(!condition & no),
            (_, Some(_)) => Some(!condition | yes),
            _ => None,
        },
    }
}

fn unary(op: Op, a: Val<'_>) -> Option<Val<'_>> {
    let ty = a.ty();
    match (op, source(a)) {
        (Op::Bitcast(to), _) if to == ty => Some(a),
        (Op::Cast(to, _), _) if to == ty && !ty.is_float() => Some(a),
        (Op::Not, Some((Op::Not, inner))) | (Op::Neg, Some((Op::Neg, inner))) => Some(inner),
        (Op::Bitcast(_) | Op::Peek, Some((Op::Bitcast(_), inner))) => {
            (op.result_type(ty) == Some(inner.ty())).then_some(inner)
        }
        _ => None,
    }
}

fn float_with_constant(op: Op, a: Val<'_>, bits: u64) -> Option<Val<'_>> {
    let format = a.format();
    let magnitude = bits & format.magnitude_mask();
    let normal_power_of_two =
        bits & format.fraction_mask() == 0 && magnitude != 0 && magnitude != format.infinity();
    match op {
        Op::Mul(_) if bits == format.one() => Some(a.unary(Op::Canonicalize)),
        // The reciprocal is exact, so the product is the same real number as the quotient.
        Op::Div(mode) if normal_power_of_two => {
            Some(a.binary(Op::Mul(mode), evaluate(Op::DIV, a.ty(), &[format.one(), bits])))
        }
        _ => None,
    }
}

fn integer_with_constant(op: Op, a: Val<'_>, bits: u64) -> Option<Val<'_>> {
    let ty = a.ty();
    let power_of_two = bits.is_power_of_two() && (ty.is_unsigned() || bits <= ones(ty) >> 1);
    let floors = ty.is_unsigned() || matches!(op, Op::FloorDiv | Op::Mod);
    let shift = u64::from(bits.trailing_zeros());
    match op {
        Op::Add(_) | Op::Sub(_) | Op::Or | Op::Xor | Op::Shl | Op::Shr if bits == 0 => Some(a),
        Op::And | Op::Mul(_) | Op::MulHalves if bits == 0 => Some(a.constant(0)),
        Op::And if bits == ones(ty) => Some(a),
        Op::Shr if ty.is_unsigned() && bits.saturating_add(shifted_down(a)) >= ty.bits().into() => {
            Some(a.constant(0))
        }
        Op::Or if bits == ones(ty) => Some(a.constant(bits)),
        Op::Mul(_) if power_of_two => Some(a << shift),
        Op::Quot | Op::FloorDiv if power_of_two && floors => Some(a >> shift),
        Op::Rem | Op::Mod if power_of_two && floors => Some(a & (bits - 1)),
        _ => None,
    }
}

/// The constant by which a value was shifted right, or 0.
fn shifted_down(val: Val<'_>) -> u64 {
    match val.builder.definition(val.value) {
        Some((Op::Shr, [_, count, _])) => val.builder.as_constant(count).unwrap_or(0),
        _ => 0,
    }
}
