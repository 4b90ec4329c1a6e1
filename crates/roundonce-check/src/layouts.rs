//! Position cannot show: not the length, the alignment, the kind of store or the caller's state.

use crate::launch::{Columns, HOSTILE_STATES, Layout, Placement};
use crate::matrix::Cell;
use crate::random::Random;
use crate::suite::Trial;
use crate::values::mixed_column;
use crate::{Report, Suite};
use roundonce_ir::{Builder, DType, Module, Op, Role, Rounding};

const LONGEST_SHORT: usize = 200;
/// Long enough for any aligning prologue, many whole groups and a tail.
const LONG: usize = 5003;

pub fn run(suite: &Suite) -> Report {
    let mut report = Report::default();
    for (name, module) in kernels() {
        let name = format!("layouts of {name}");
        let mut random = Random::named(&name);
        let columns = operands(&module, LONG, &mut random);
        let trial = Trial::interpreted(&module, true, columns, layouts(&mut random));
        report.absorb(suite.test(&name, &module, true, &[trial]));
    }
    report
}

/// Values for the inputs and scalars of a module.
pub fn operands(module: &Module, count: usize, random: &mut Random) -> Columns {
    let length = |role| match role {
        Role::Input => count,
        Role::Scalar => 1,
        Role::Output | Role::Buffer | Role::Host => 0,
    };
    module.params.iter().map(|param| mixed_column(param.ty, length(param.role), random)).collect()
}

fn kernels() -> Vec<(String, Module)> {
    use DType::*;
    let cast = |to| Op::Cast(to, Rounding::NearestEven);
    let same_width = DType::NATIVE.iter().map(|&ty| match ty {
        Bool => (Op::Xor, ty),
        _ if ty.is_float() => (Op::FMA, ty),
        _ => (Op::SUB, ty),
    });
    let others = [
        (cast(F64), U8),
        (cast(I8), F64),
        (cast(Bf16), F32),
        (cast(F32), F16),
        (Op::Lt, F32),
        (Op::Select, F64),
        (Op::Mul(Rounding::Up), F32),
        (Op::Rem, F32),
    ];
    let single = same_width.chain(others);
    let single = single.map(|(op, ty)| (format!("{op} on {ty}"), Cell::new(op, ty).kernel()));
    single.chain([("every type at once".into(), every_type())]).collect()
}

/// More arrays than a processor has registers, of every width, each with a scalar.
fn every_type() -> Module {
    let builder = Builder::new();
    let larger = |&ty: &DType| {
        let operands = [builder.input(ty), builder.scalar(ty)].map(|param| builder.load(param));
        builder.op(Op::MaxNumber, &operands)
    };
    let results: Vec<_> = DType::NATIVE.iter().map(larger).collect();
    for &result in results.iter().rev() {
        builder.store(builder.output(builder.ty(result)), result);
    }
    builder.finish()
}

fn layouts(random: &mut Random) -> Vec<Layout> {
    let mut layouts: Vec<Layout> = (0..=LONGEST_SHORT).map(Layout::plain).collect();
    for count in 0..=LONGEST_SHORT {
        layouts.push(Layout { in_place: true, ..Layout::plain(count) });
        layouts.push(Layout::random(count, random));
        layouts.push(Layout { placement: Placement::Fenced, ..Layout::random(count, random) });
    }
    for placement in [Placement::Aligned, Placement::Elements(3), Placement::Bytes(1)] {
        let layout = Layout { placement, streaming: true, ..Layout::plain(LONG) };
        layouts.extend([layout, Layout { in_place: true, ..layout }]);
    }
    for &state in HOSTILE_STATES {
        let hostile = |count| Layout { float_state: Some(state), ..Layout::plain(count) };
        layouts.extend([0, 1, LONGEST_SHORT].map(hostile));
    }
    layouts
}
