//! The entry of a kernel: its arguments, and its loop over the grid.

use super::TRIPLE;
use super::chip::{CONSTANT, GLOBAL, PRIVATE, STYLE};
use crate::body::{ATTRIBUTES, Group};
use crate::writer::{Hint, Operand, Type, Writer, Writes, define, emit, list, symbol};
use roundonce_ir::{Module, Param, Role};

/// As for NVIDIA's GPUs: a launch takes at most 4 KiB of arguments.
const MOST_WORDS: usize = 500;

/// Subnormals are kept, the stack has a known size, and the runtime appends no hidden arguments.
const GPU_ATTRIBUTES: &str = r#"norecurse "denormal-fp-math"="ieee,ieee" "denormal-fp-math-f32"="ieee,ieee" "amdgpu-no-implicitarg-ptr""#;

/// Offsets in the HSA dispatch packet. The grid's size counts threads.
const WORKGROUP_SIZE_X: u64 = 4;
const GRID_SIZE_X: u64 = 12;

pub(super) fn module(module: &Module, name: &str) -> String {
    let mut out = Writer::default();
    out.global(format_args!("target triple = \"{TRIPLE}\"\n"));
    STYLE.definitions(&mut out, module);

    let table = (module.params.len() > MOST_WORDS).then(|| Type::pointer(GLOBAL).named("%table"));
    let word = |(number, param)| word_type(param).named(format_args!("%arg{number}"));
    let words: Vec<_> = match &table {
        Some(table) => vec![table.clone()],
        None => module.params.iter().enumerate().map(word).collect(),
    };
    let count = Type::I64.named("%count");
    let (name, arguments) = (symbol(name), list(words.iter().chain([&count])));
    out.function(format_args!("protected amdgpu_kernel void {name}({arguments}) #0"), |out| {
        let param = |(number, param): (usize, &Param)| {
            let word = match &table {
                Some(table) => {
                    let address = out.element(Type::I64, table, &Type::I64.constant(number as u64));
                    out.load(word_type(param), &address, 8)
                }
                None => words[number].clone(),
            };
            if param.role != Role::Scalar {
                return word;
            }
            let stored = Type::stored(param.ty);
            let bits = out.resize(&word, false, stored.bits());
            let element = out.convert("bitcast", &bits, stored);
            out.decode(param.ty, element)
        };
        let params: Vec<_> = module.params.iter().enumerate().map(param).collect();
        grid_loop(out, module, &params, &count);
        emit!(out, "ret void");
    });
    out.global(format_args!("\nattributes #0 = {{ {ATTRIBUTES} {GPU_ATTRIBUTES} }}"));
    // The writer numbers its own metadata from 0.
    let flag = u32::MAX / 2;
    out.global(format_args!("!llvm.module.flags = !{{!{flag}}}"));
    out.global(format_args!("!{flag} = !{{i32 1, !\"amdhsa_code_object_version\", i32 500}}"));
    out.finish()
}

fn word_type(param: &Param) -> Type {
    if param.role == Role::Scalar { Type::I64 } else { Type::pointer(GLOBAL) }
}

/// Each thread starts at its own number, and steps by the number of threads.
fn grid_loop(out: &mut Writer, module: &Module, params: &[Operand], count: &Operand) {
    let allocate = |&local| out.allocate(STYLE.local_bytes(local), 8, PRIVATE);
    let locals: Vec<_> = module.locals.iter().map(allocate).collect();

    let mut read = |ty, name| {
        let call = out.intrinsic_call(ty, name, &[]);
        define!(out, ty, "{call}")
    };
    let packet = read(Type::pointer(CONSTANT), "amdgcn.dispatch.ptr");
    let ids = ["amdgcn.workitem.id.x", "amdgcn.workgroup.id.x"].map(|name| read(Type::I32, name));
    let [item, group] = ids.map(|id| out.resize(&id, false, 64));
    let [group_size, threads] =
        [(WORKGROUP_SIZE_X, 16), (GRID_SIZE_X, 32)].map(|(offset, bits)| {
            let address = out.element(Type::BYTE, &packet, &Type::I64.constant(offset));
            let field = out.load(Type::integer(bits), &address, 4);
            out.resize(&field, false, 64)
        });
    let before = out.binary("mul", &group, &group_size);
    let thread = out.binary("add", &before, &item);

    let has_work = out.compare("icmp ult", &thread, count);
    out.when(&has_work, Hint::None, &[], |out| {
        out.repeat(std::slice::from_ref(&thread), Hint::Rolled, |out, state| {
            let (first, last_lane) = (&state[0], &Type::I32.constant(0));
            STYLE.kernel(out, module, &Group { params, locals: &locals, first, last_lane });
            let next = out.binary("add", first, &threads);
            (out.compare("icmp ult", &next, count), vec![next])
        });
        Vec::new()
    });
}
