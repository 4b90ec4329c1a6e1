//! A module as a `__kernel`, in which a work item runs one invocation.

use crate::body::{Body, Form};
use crate::types::word;
use crate::{Abilities, Ability, Unit, atomic};
use roundonce_ir::{Kind, Local, Module, Param, Role};
use std::fmt;

/// An invocation's local arrays are private variables up to this size. A CPU's driver keeps those of
/// a whole work group on one thread's stack, and crashes if they do not fit.
const MOST_PRIVATE_BYTES: usize = 4 << 10;

/// How a kernel takes the module's parameters. After them come the count of invocations, as a
/// `ulong`, and a pointer to any [scratch memory](Code::scratch_bytes). A scalar is a `ulong` with
/// its bits, and an offset counts elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// A pointer for each array, and each scalar.
    Plain,
    /// The same, with an offset after each pointer.
    Offsets,
    /// A pointer to a table with a word for each parameter, and then a pointer for each buffer. A
    /// word is a scalar, a buffer's offset, or the offset of an input or output from the table.
    Table,
}

impl Passing {
    /// The most bytes that the arguments take.
    pub fn bytes(self, params: &[Param]) -> usize {
        let words = |param: &Param| match (self, param.role) {
            (Self::Table, role) => usize::from(role == Role::Buffer),
            (Self::Plain, _) | (Self::Offsets, Role::Scalar) => 1,
            (Self::Offsets, _) => 2,
        };
        let fixed = if self == Self::Table { 3 } else { 2 };
        size_of::<u64>() * (fixed + params.iter().map(words).sum::<usize>())
    }
}

/// Why a module has no form in OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It has a host function among its parameters.
    HostCall,
    /// It takes an atomic minimum or maximum of 64-bit integers, and the device has none.
    WideAtomics,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HostCall => "a kernel on an OpenCL device cannot call a function on the host",
            Self::WideAtomics => {
                "the device lacks cl_khr_int64_extended_atomics, which a kernel needs for the \
                 atomic minimum or maximum of 64-bit integers, or to report an index out of bounds"
            }
        })
    }
}

impl std::error::Error for Refusal {}

/// A module that is lowered for a device.
pub struct Code {
    abilities: Abilities,
    lowered: Module,
    has_wide_atomics: bool,
}

impl Code {
    /// Lowers a well-formed module. `fused` says whether `mul_add` rounds once.
    pub fn compile(module: &Module, fused: bool, abilities: &Abilities) -> Result<Self, Refusal> {
        if module.params.iter().any(|param| param.role == Role::Host) {
            return Err(Refusal::HostCall);
        }
        let lowered = Unit::new(abilities).lower(module, fused);
        let (mut is_possible, mut is_wide) = (true, false);
        lowered.kernel.body.walk(&mut |inst| {
            if let Kind::Atomic(update, buffer) = inst.kind {
                let ty = lowered.params[buffer.index()].ty;
                is_possible &= atomic::is_possible(abilities, update, ty);
                is_wide |= ty.bits() == 64;
            }
        });
        let has_wide_atomics = is_wide && abilities.has(Ability::WideAtomics);
        is_possible
            .then(|| Self { abilities: abilities.clone(), lowered, has_wide_atomics })
            .ok_or(Refusal::WideAtomics)
    }

    /// The module, with only native operations.
    pub fn lowered(&self) -> &Module {
        &self.lowered
    }

    /// The bytes of scratch memory that each work item of a launch needs for its local arrays. A
    /// [plain](Passing::Plain) kernel takes none, since others launch it.
    pub fn scratch_bytes(&self, passing: Passing) -> Option<usize> {
        let bytes = self.lowered.locals.iter().map(padded_bytes).sum();
        (bytes > MOST_PRIVATE_BYTES && passing != Passing::Plain).then_some(bytes)
    }

    /// A file with the kernel `symbol`. It is launched in one dimension, with at least as many work
    /// items as invocations, or if the module has groups with exactly as many.
    pub fn source(&self, symbol: &str, passing: Passing) -> String {
        let (module, mut unit) = (&self.lowered, Unit::new(&self.abilities));
        if self.has_wide_atomics {
            unit.text += atomic::EXTENSIONS;
        }
        let names = unit.declare(module);
        let (mut arguments, bindings) = parameters(&module.params, passing);
        let scratch_bytes = self.scratch_bytes(passing);
        arguments.extend(scratch_bytes.map(|_| "__global uchar *scratch".into()));
        let mut preamble = Vec::new();
        for (k, array) in module.shared.iter().enumerate() {
            preamble.push(format!("__local {} s{k}[{}];", word(array.ty), array.length));
        }
        preamble.push("size_t i = get_global_id(0);".into());
        // Every work item of a group must reach its barriers.
        preamble.extend((!module.has_groups()).then(|| PAST_THE_END.into()));
        preamble.extend(bindings);
        preamble.extend(locals(module, scratch_bytes));
        let preamble = String::from_iter(preamble.iter().map(|line| format!("  {line}\n")));
        let body =
            Body::new(&mut unit, module, &names, &module.kernel, Form::Kernel).finish(&preamble);
        let attribute = match module.has_groups() {
            true => format!("__attribute__((reqd_work_group_size({}, 1, 1)))\n", Module::GROUP),
            false => String::new(),
        };
        let arguments = arguments.join(",\n    ");
        format!(
            "{}\n{NO_VECTORISER}{attribute}__kernel void {symbol}(\n    {arguments}) {body}",
            unit.finish()
        )
    }
}

/// The vectoriser of Intel's runtime for CPUs gives wrong results for some divergent control flow.
const NO_VECTORISER: &str = "\
#ifdef cl_intel_vec_len_hint
__attribute__((intel_vec_len_hint(1)))
#endif
";

/// The first test is the same for a whole group. Without it, PoCL masks every access, and takes twice the time.
const PAST_THE_END: &str =
    "if (i - get_local_id(0) + get_local_size(0) > count && i >= count) return;";

fn padded_bytes(array: &Local) -> usize {
    (array.length as usize * array.ty.size()).next_multiple_of(size_of::<u64>())
}

/// The statements that make each `lN`, and clear it.
fn locals(module: &Module, scratch_bytes: Option<usize>) -> Vec<String> {
    let own_part = |bytes| format!("scratch += (i - get_global_offset(0)) * {bytes};");
    let (mut lines, mut offset) = (Vec::from_iter(scratch_bytes.map(own_part)), 0);
    for (k, array) in module.locals.iter().enumerate() {
        let (ty, length) = (word(array.ty), array.length);
        if scratch_bytes.is_some() {
            lines.push(format!("__global {ty} *l{k} = (__global {ty} *)(scratch + {offset});"));
            let clearing = format!("for (uint k = 0; k < {length}; k++) l{k}[k] = 0;");
            lines.extend(module.clears(k).then_some(clearing));
            offset += padded_bytes(array);
        } else {
            let zeros = if module.clears(k) { " = {0}" } else { "" };
            lines.push(format!("{ty} l{k}[{length}]{zeros};"));
        }
    }
    lines
}

/// The kernel's arguments, and the statements that make `pN` of them.
fn parameters(params: &[Param], passing: Passing) -> (Vec<String>, Vec<String>) {
    let (mut arguments, mut bindings) = (Vec::new(), Vec::new());
    arguments.extend((passing == Passing::Table).then(|| "__global ulong *table".into()));
    for (k, &Param { role, ty }) in params.iter().enumerate() {
        let constness = if role == Role::Input { "const " } else { "" };
        let pointer = format!("__global {constness}{} *", word(ty));
        match (passing, role) {
            (Passing::Table, Role::Scalar) => bindings.push(format!("ulong p{k} = table[{k}];")),
            (Passing::Table, Role::Buffer) => {
                arguments.push(format!("{pointer}p{k}"));
                bindings.push(format!("p{k} += table[{k}];"));
            }
            (Passing::Table, _) => {
                bindings.push(format!("{pointer}p{k} = ({pointer})table + table[{k}];"));
            }
            (_, Role::Scalar) => arguments.push(format!("ulong p{k}")),
            (Passing::Plain, _) => arguments.push(format!("{pointer}p{k}")),
            (Passing::Offsets, _) => {
                arguments.push(format!("{pointer}p{k}, ulong offset{k}"));
                bindings.push(format!("p{k} += offset{k};"));
            }
        }
    }
    arguments.push("ulong count".into());
    (arguments, bindings)
}
