//! One workload gives the same bits on the interpreter, on this machine and on every emulated one.

use crate::machines;
use roundonce_check::math::{Subject, digest};
use roundonce_check::{Backend, Random, reference};
use roundonce_cpu::{Code, Processor};
use roundonce_ir::{Builder, DType, Math, Module, Op, Role, Rounding};
use roundonce_llvm::Machine;

/// Many whole groups and a partial one.
const COUNT: usize = 1003;
const FORMATS: [DType; 4] = [DType::F16, DType::Bf16, DType::F32, DType::F64];
/// They are slow to compile, so a few stand for all.
const IN_F64: [Math; 3] = [Math::Sin, Math::Pow, Math::Erf];

/// Lanes leave the loop at different times, and disagree at its branch.
const LOOP: &str = "version 1
input @x: f32
input @c: f32
output @y: f32
output @rounds: u32
kernel {
  %x = load @x
  %c = load @c
  %last, %rounds = loop %x, u32:0 (%v, %count) {
    %negative = lt %v, f32:0
    %next = if %negative {
      %folded = fma %v, %v, %c
      yield %folded
    } else {
      %root = sqrt %v
      %lower = sub.rdn %root, f32:1.25
      yield %lower
    }
    %counted = add %count, u32:1
    %small = lt %next, f32:100
    %early = lt %counted, u32:20
    %more = and %small, %early
    yield %more, %next, %counted
  }
  store @y, %last
  store @rounds, %rounds
}";

/// A kernel with an output for each operation.
fn kernel(ty: DType, ops: impl IntoIterator<Item = Op>) -> Module {
    let builder = Builder::new();
    let operands = [(); 3].map(|()| builder.load(builder.input(ty)));
    for op in ops {
        let result = builder.op(op, &operands[..op.arity()]);
        builder.store(builder.output(builder.ty(result)), result);
    }
    builder.finish()
}

/// Each kernel's name, its module, and whether `mul_add` is fused.
fn workload() -> Vec<(String, Module, bool)> {
    let mut kernels = vec![("loop".into(), LOOP.parse().unwrap(), true)];
    for ty in FORMATS {
        let ops = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Sqrt, Op::Fma];
        let arithmetic =
            ops.into_iter().flat_map(|op| [Rounding::NearestEven, Rounding::Up].map(op));
        let targets = FORMATS.into_iter().chain([DType::U8, DType::I32, DType::I64]);
        let casts = targets.filter(|&to| to != ty).map(|to| Op::Cast(to, Rounding::NearestEven));
        kernels.extend([
            (format!("arithmetic.{ty}"), kernel(ty, arithmetic.chain([Op::MulAdd])), true),
            (format!("unfused.{ty}"), kernel(ty, [Op::MulAdd]), false),
            (format!("casts.{ty}"), kernel(ty, casts), true),
        ]);
    }
    let subjects = Math::ALL.iter().map(|&function| Subject::nearest(function, DType::F32));
    kernels.extend(subjects.map(|subject| (subject.to_string(), subject.kernel(), true)));
    kernels.extend(IN_F64.map(|function| {
        (format!("{}.f64", function.name()), kernel(DType::F64, [Op::math(function)]), true)
    }));
    kernels
}

/// Mostly moderate numbers; the rest are special values and any bits.
fn operand(ty: DType, random: &mut Random) -> u64 {
    let format = ty.format().expect("every input is a float");
    let binade = format.fraction_mask() + 1;
    let special = [0, 1, binade - 1, format.one(), format.infinity(), format.nan()];
    let magnitude = match random.below(8) {
        0 => special[random.below(special.len())],
        1 | 2 => random.bits() % format.sign_mask(),
        _ => format.one() - 5 * binade + random.bits() % (10 * binade),
    };
    magnitude | random.bits() & format.sign_mask()
}

/// The digest of a kernel's arrays after it has run.
fn run(backend: &Backend, (name, module, fused): &(String, Module, bool)) -> Result<u64, String> {
    let mut random = Random::named(name);
    let mut arrays = Vec::new();
    for param in &module.params {
        let mut bytes = Vec::new();
        for _ in 0..COUNT {
            let bits = if param.role == Role::Input { operand(param.ty, &mut random) } else { 0 };
            bytes.extend_from_slice(&bits.to_le_bytes()[..param.ty.size()]);
        }
        arrays.push(bytes);
    }
    let args: Vec<*mut u8> = arrays.iter_mut().map(|array| array.as_mut_ptr()).collect();
    let kernel = backend(module, *fused)?;
    // SAFETY: each parameter has its own array of that many elements.
    unsafe { kernel.run(&args, COUNT, false) }.map_err(|fault| fault.to_string())?;
    Ok(digest(0, &arrays.concat().into_iter().map(u32::from).collect::<Vec<_>>()))
}

fn host_backends() -> Vec<(&'static str, Box<Backend<'static>>)> {
    let mut backends: Vec<(_, Box<Backend>)> = Vec::new();
    let direct = [
        ("host avx2", Processor::Avx2),
        ("host avx512", Processor::Avx512),
        ("host neon", Processor::host_neon()),
    ];
    for (name, processor) in direct.into_iter().filter(|each| each.1.usable().is_ok()) {
        let backend: Box<Backend> = Box::new(move |module, fused| {
            Ok(Box::new(Code::compile(module, fused, processor).load().map_err(|e| e.to_string())?))
        });
        backends.push((name, backend));
    }
    let machine = Machine::host().unwrap();
    let llvm: Box<Backend> = Box::new(move |module, fused| {
        let code = roundonce_llvm::Code::compile(module, fused, &machine);
        Ok(Box::new(code.load().map_err(|error| error.to_string())?))
    });
    backends.push(("host llvm", llvm));
    backends
}

#[test]
#[ignore = "needs the emulators and LLVM"]
fn every_machine_gives_the_same_digest() {
    let workload = workload();
    assert_eq!(workload.len(), 1 + 3 * FORMATS.len() + Math::ALL.len() + IN_F64.len());
    let expected: Vec<u64> = workload.iter().map(|each| run(&reference, each).unwrap()).collect();
    let total = |digests: &[u64]| digests.iter().fold(0, |sum: u64, &each| sum.wrapping_add(each));
    println!("{:016x} interpreter", total(&expected));
    let mut problems = Vec::new();
    let mut backends = host_backends();
    backends.extend(machines::all());
    if let Ok(only) = std::env::var("CHECK_ONLY") {
        backends.retain(|(machine, _)| machine.contains(&only));
    }
    assert!(!backends.is_empty(), "CHECK_ONLY names no machine");
    for (machine, backend) in backends {
        let mut digests = Vec::new();
        for (kernel, &expected) in workload.iter().zip(&expected) {
            let actual = run(&*backend, kernel);
            if actual != Ok(expected) {
                problems.push(format!("{} on {machine}: {actual:x?}, not {expected:x}", kernel.0));
            }
            digests.extend(actual);
        }
        println!("{:016x} {machine}", total(&digests));
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
