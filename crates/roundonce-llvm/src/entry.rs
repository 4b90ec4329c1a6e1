//! The entry of a kernel on a CPU: the floating-point state, the loop and the last group.
//!
//! LLVM assumes the default floating-point state, so all arithmetic is in a function of its own,
//! which runs whole groups. A partial one runs on copies, padded with their last element.

use crate::Machine;
use crate::body::{ATTRIBUTES, Group, Style};
use crate::machine::Architecture;
use crate::writer::{Hint, Operand, Type, Writer, Writes, define, emit, symbol};
use roundonce_ir::{Module, Param, Role};

/// Larger arrays lie in the caller's scratch memory.
const LARGEST_STACK_FRAME: usize = 32 << 10;
const CACHE_LINE: usize = 64;
/// Up to this many instructions, a group is two registers wide, which hides their latency.
const LARGEST_DOUBLED_KERNEL: usize = 1024;

pub(crate) fn module(module: &Module, machine: &Machine, name: &str) -> String {
    let (entry, mut out) = (Entry::new(module, machine), Writer::default());
    out.global(format_args!("target triple = \"{}\"\n", machine.target().triple));
    let scratch_bytes = symbol(&format!("{name}_scratch_bytes"));
    out.global(format_args!("{scratch_bytes} = constant i64 {}, align 8", entry.scratch_bytes));
    entry.style.definitions(&mut out, module);
    entry.write_groups(&mut out);
    entry.write_entry(&mut out, name);
    write_copy(&mut out);
    // Touching each page of a large frame in turn lets a guard page do its work.
    let x86 = machine.architecture() == Architecture::X86;
    let stack = if x86 { r#" noredzone "probe-stack"="inline-asm""# } else { "" };
    out.global(format_args!("\nattributes #0 = {{ {ATTRIBUTES}{stack} }}"));
    out.finish()
}

pub(crate) fn scratch_bytes_and_lanes(module: &Module, machine: &Machine) -> (usize, usize) {
    let entry = Entry::new(module, machine);
    (entry.scratch_bytes, entry.style.lanes as usize)
}

struct Entry<'a> {
    module: &'a Module,
    architecture: Architecture,
    style: Style,
    /// The offset and the size of each local array, each parameter's copy, and a table of those.
    regions: Vec<(usize, usize)>,
    /// Zero if the regions are on the stack.
    scratch_bytes: usize,
}

impl<'a> Entry<'a> {
    fn new(module: &'a Module, machine: &Machine) -> Self {
        let mut size = 0;
        module.kernel.body.walk(&mut |_| size += 1);
        let lanes = match machine.register_lanes() {
            lanes if lanes > 1 && size <= LARGEST_DOUBLED_KERNEL => 2 * lanes,
            lanes => lanes,
        };
        let (abilities, host_convention) = (machine.abilities(), machine.host_convention());
        let style = Style { abilities, lanes, table_space: 0, aligned: false, host_convention };
        let locals = module.locals.iter().map(|&local| style.local_bytes(local));
        let copies = module.params.iter().map(|param| lanes as usize * param.ty.size());
        let mut end = 0;
        let place = |bytes: usize| {
            let offset = end;
            end += bytes.next_multiple_of(CACHE_LINE);
            (offset, bytes)
        };
        let regions = locals.chain(copies).chain([8 * module.params.len()]).map(place).collect();
        let scratch_bytes = if end > LARGEST_STACK_FRAME { end + CACHE_LINE } else { 0 };
        Self { module, architecture: machine.architecture(), style, regions, scratch_bytes }
    }

    fn region(&self, out: &mut Writer, number: usize) -> Operand {
        let ((offset, bytes), scratch) = (self.regions[number], Type::POINTER.named("%scratch"));
        if self.scratch_bytes == 0 {
            return out.allocate(bytes, 16, 0);
        }
        let address = out.convert("ptrtoint", &scratch, Type::I64);
        let negated = out.binary("sub", &Type::I64.constant(0), &address);
        let padding = out.with_constant("and", &negated, CACHE_LINE as u64 - 1);
        let offset = out.with_constant("add", &padding, offset as u64);
        out.element(Type::BYTE, &scratch, &offset)
    }

    /// The function that runs the groups from `start` up to `end`, and at least one.
    fn write_groups(&self, out: &mut Writer) {
        let params = "ptr %args, i64 %start, i64 %end, ptr %scratch, i32 %last";
        out.function(
            format_args!("internal void @roundonce.groups({params}) noinline #0"),
            |out| {
                let param = |(position, param): (usize, &Param)| {
                    let address = argument(out, position);
                    if param.role != Role::Scalar {
                        return address;
                    }
                    let stored = out.load(Type::stored(param.ty), &address, 1);
                    out.decode(param.ty, stored)
                };
                let params: Vec<_> = self.module.params.iter().enumerate().map(param).collect();
                let locals: Vec<_> =
                    (0..self.module.locals.len()).map(|number| self.region(out, number)).collect();
                let range = ["%start", "%end"].map(|name| Type::I64.named(name));
                let lanes = self.style.lanes;
                let (hint, last_lane) = match lanes {
                    1 => (Hint::None, &Type::I32.constant(0)),
                    _ => (Hint::Rolled, &Type::I32.named("%last")),
                };
                out.count(range.each_ref(), lanes, hint, |out, first| {
                    let group = Group { params: &params, locals: &locals, first, last_lane };
                    self.style.kernel(out, self.module, &group);
                });
                emit!(out, "ret void");
            },
        );
    }

    fn write_entry(&self, out: &mut Writer, name: &str) {
        let (name, params) = (symbol(name), "ptr %args, i64 %start, i64 %end, ptr %scratch");
        out.function(format_args!("void {name}({params}) noinline optnone #0"), |out| {
            let [start, end] = ["%start", "%end"].map(|name| Type::I64.named(name));
            let (lanes, saved) = (u64::from(self.style.lanes), self.set_default_state(out));
            let end = out.intrinsic("umax", &[&start, &end]);
            let count = out.binary("sub", &end, &start);
            let rest = out.with_constant("and", &count, lanes - 1);
            let middle = out.binary("sub", &end, &rest);
            let any = out.compare("icmp ult", &start, &middle);
            out.when(&any, Hint::None, &[], |out| {
                let args = Type::POINTER.named("%args");
                call_groups(out, &args, [&start, &middle], &Type::I32.constant(lanes - 1));
                Vec::new()
            });
            if lanes > 1 {
                let any = out.compare("icmp ult", &middle, &end);
                out.when(&any, Hint::None, &[], |out| {
                    self.partial_group(out, [&middle, &end], &rest);
                    Vec::new()
                });
            }
            self.restore_state(out, &saved);
            emit!(out, "ret void");
        });
    }

    fn partial_group(&self, out: &mut Writer, range: [&Operand; 2], count: &Operand) {
        let Module { params, locals, .. } = self.module;
        let table = self.region(out, locals.len() + params.len());
        let back = out.binary("sub", &Type::I64.constant(0), range[0]);
        let mut outputs = Vec::new();
        for (position, param) in params.iter().enumerate() {
            let mut address = argument(out, position);
            if param.role.is_stream() {
                let (ty, size) = (Type::stored(param.ty), param.ty.size() as u64);
                let copy = self.region(out, locals.len() + position);
                let elements = out.element(ty, &address, range[0]);
                let bytes = out.with_constant("mul", count, size);
                // The loop adds the index to this pointer, so take it off first.
                address = out.element(ty, &copy, &back);
                if param.role == Role::Input {
                    let whole = Type::I64.constant(size * u64::from(self.style.lanes));
                    call_copy(out, [&copy, &elements, &bytes, &whole], size);
                } else {
                    outputs.push((elements, copy, bytes, size));
                }
            }
            let slot = out.element(Type::POINTER, &table, &Type::I64.constant(position as u64));
            out.store(&address, &slot, 8);
        }
        let count = out.resize(count, false, 32);
        let last_lane = out.with_constant("sub", &count, 1);
        call_groups(out, &table, range, &last_lane);
        for (elements, copy, bytes, size) in &outputs {
            call_copy(out, [elements, copy, bytes, bytes], *size);
        }
    }

    /// Returns what [`restore_state`](Self::restore_state) needs.
    fn set_default_state(&self, out: &mut Writer) -> Vec<Operand> {
        let mut read = |code| {
            define!(out, Type::I64, r#"call i64 asm sideeffect "{code}", "=&r,~{{memory}}"()"#)
        };
        match self.architecture {
            Architecture::Riscv => vec![read("fscsr $0, zero")],
            Architecture::Aarch64 => {
                vec![read(r"mrs $0, fpcr\0Amsr fpcr, xzr"), read("mrs $0, fpsr")]
            }
            Architecture::X86 => {
                const DEFAULT_CONTROL: u64 = 0x1f80;
                let [saved, default] = [(); 2].map(|()| out.allocate(4, 4, 0));
                out.store(&Type::I32.constant(DEFAULT_CONTROL), &default, 4);
                assembly(out, "stmxcsr ($0)", &saved);
                assembly(out, "ldmxcsr ($0)", &default);
                vec![saved]
            }
        }
    }

    fn restore_state(&self, out: &mut Writer, saved: &[Operand]) {
        let instructions: &[_] = match self.architecture {
            Architecture::Riscv => &["fscsr $0"],
            Architecture::Aarch64 => &["msr fpcr, $0", "msr fpsr, $0"],
            Architecture::X86 => &["ldmxcsr ($0)"],
        };
        instructions.iter().zip(saved).for_each(|(code, value)| assembly(out, code, value));
    }
}

fn assembly(out: &mut Writer, code: &str, register: &Operand) {
    emit!(out, r#"call void asm sideeffect "{code}", "r,~{{memory}}"({register})"#);
}

fn argument(out: &mut Writer, position: usize) -> Operand {
    let (args, position) = (Type::POINTER.named("%args"), Type::I64.constant(position as u64));
    let slot = out.element(Type::POINTER, &args, &position);
    out.load(Type::POINTER, &slot, 8)
}

fn call_groups(out: &mut Writer, args: &Operand, [start, end]: [&Operand; 2], last_lane: &Operand) {
    emit!(out, "call void @roundonce.groups({args}, {start}, {end}, ptr %scratch, {last_lane})");
}

fn call_copy(out: &mut Writer, [to, from, have, want]: [&Operand; 4], size: u64) {
    emit!(out, "call void @roundonce.copy({to}, {from}, {have}, {want}, i64 {size})");
}

/// Fills `want` bytes from the `have` at `from`, repeating the last element of `size` bytes.
fn write_copy(out: &mut Writer) {
    let params = "ptr %to, ptr %from, i64 %have, i64 %want, i64 %size";
    let header = format!("internal void @roundonce.copy({params}) noinline minsize optsize #0");
    out.function(header, |out| {
        let [to, from] = ["%to", "%from"].map(|name| Type::POINTER.named(name));
        let [have, want, size] = ["%have", "%want", "%size"].map(|name| Type::I64.named(name));
        let (last, mask) = (out.with_constant("sub", &have, 1), out.with_constant("sub", &size, 1));
        let last_element = out.binary("xor", &last, &mask);
        out.count([&Type::I64.constant(0), &want], 1, Hint::Rolled, |out, position| {
            let within = out.binary("and", position, &mask);
            let limit = out.binary("or", &last_element, &within);
            let source = out.intrinsic("umin", &[position, &limit]);
            let source = out.element(Type::BYTE, &from, &source);
            let (byte, target) =
                (out.load(Type::BYTE, &source, 1), out.element(Type::BYTE, &to, position));
            out.store(&byte, &target, 1);
        });
        emit!(out, "ret void");
    });
}
