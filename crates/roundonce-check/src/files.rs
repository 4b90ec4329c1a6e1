//! Kernels in text form, with results that were worked out without this project's code.
//!
//! A file under `cases/` holds one or more modules. After each come its cases, one a line:
//!
//! ```text
//! # run: <each input and scalar> -> <each output>
//! ```
//!
//! `# run fused:` and `# run unfused:` hold under only that policy for `mul_add`.

use crate::launch::Layout;
use crate::random::Random;
use crate::suite::Trial;
use crate::{Report, Suite};
use roundonce_ir::{Kind, Module, Op, Role, parse_literal};

macro_rules! embed {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../cases/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embed! {
    "cold_call.ir" "divergent_loop.ir" "double_rounding.ir" "inactive_lanes.ir" "integers.ir"
    "lookup.ir" "mixed_widths.ir" "mul_add.ir" "nan.ir" "negated_extrema.ir" "nested_loops.ir"
    "range_tests.ir" "reports.ir" "rows.ir"
};

/// Several groups of any back end, and a tail.
const LENGTH: usize = 150;

/// The bits of every parameter in one case.
type Row = Vec<u64>;

pub fn run(suite: &Suite) -> Report {
    let mut report = Report::default();
    for (file, text) in FILES {
        for (index, section) in text.split("\nversion ").skip(1).enumerate() {
            let name = format!("{file}, kernel {}", index + 1);
            let module: Module = format!("version {section}")
                .parse()
                .unwrap_or_else(|error| panic!("{name}: {error}"));
            let policies = if section.contains("mul_add") { &[true, false][..] } else { &[true] };
            for &fused in policies {
                let rows = rows(&module, section, fused);
                assert!(!rows.is_empty(), "{name} has no cases");
                report.absorb(as_written(suite, &name, &module, fused, &rows));
                report.absorb(as_scalars(suite, &name, &module, fused, &rows));
                report.absorb(as_constants(suite, &name, &module, fused, &rows));
            }
        }
    }
    report
}

fn rows(module: &Module, section: &str, fused: bool) -> Vec<Row> {
    let row = |line: &str| {
        let (policy, values) = line.strip_prefix("# run")?.split_once(':').expect(line);
        match (policy, fused) {
            ("", _) | (" fused", true) | (" unfused", false) => {}
            (" fused" | " unfused", _) => return None,
            _ => panic!("unknown policy: {line}"),
        }
        let (operands, results) = values.split_once("->").expect(line);
        let mut sides = [operands, results].map(str::split_whitespace);
        let values = module.params.iter().map(|param| {
            parse_literal(param.ty, sides[usize::from(param.role == Role::Output)].next()?)
        });
        let row: Row = values.collect::<Option<_>>().expect(line);
        assert_eq!(sides.into_iter().flatten().count(), 0, "too many values: {line}");
        Some(row)
    };
    section.lines().filter_map(row).collect()
}

fn trial(rows: &[&Row]) -> Trial {
    let column = |index| rows.iter().map(|row| row[index]).collect();
    Trial {
        columns: (0..rows[0].len()).map(column).collect(),
        layouts: vec![Layout::plain(rows.len())],
    }
}

/// Each case in every lane at once, and then beside the others that have its scalars.
fn as_written(suite: &Suite, name: &str, module: &Module, fused: bool, rows: &[Row]) -> Report {
    let mut random = Random::named(name);
    let mut trials = Vec::new();
    for row in rows {
        let is_scalar = |&index: &usize| module.params[index].role == Role::Scalar;
        let agrees = |other: &&Row| (0..row.len()).filter(is_scalar).all(|i| other[i] == row[i]);
        let peers: Vec<&Row> = rows.iter().filter(agrees).collect();
        // Without strangers, with a few, and with many.
        for chance in [0, 3, 80] {
            let lane = |_| if random.percent(chance) { random.pick(&peers) } else { row };
            trials.push(trial(&(0..LENGTH).map(lane).collect::<Vec<_>>()));
        }
        trials.push(trial(&[row]));
    }
    suite.test(name, module, fused, &trials)
}

fn as_scalars(suite: &Suite, name: &str, module: &Module, fused: bool, rows: &[Row]) -> Report {
    let mut module = module.clone();
    for param in module.params.iter_mut().filter(|param| param.role == Role::Input) {
        param.role = Role::Scalar;
    }
    let trials: Vec<Trial> = rows.iter().map(|row| trial(&[row; 37])).collect();
    suite.test(&format!("{name}, on scalars"), &module, fused, &trials)
}

fn as_constants(suite: &Suite, name: &str, module: &Module, fused: bool, rows: &[Row]) -> Report {
    let mut report = Report::default();
    for row in rows {
        let mut module = module.clone();
        let mut body = std::mem::take(&mut module.kernel.body);
        for inst in &mut body.insts {
            if let Kind::Load(param) = inst.kind {
                let ty = module.params[param.index()].ty;
                inst.kind = Kind::Op(Op::Bitcast(ty));
                inst.args.push(module.kernel.new_constant(ty, row[param.index()]));
            }
        }
        module.kernel.body = body;
        report.absorb(suite.test(
            &format!("{name}, on constants"),
            &module,
            fused,
            &[trial(&[row; 3])],
        ));
    }
    report
}
