//! Atomics on buffers.

use crate::body::Body;
use crate::types::integer;
use crate::unit::NAME;
use crate::{Abilities, Ability};
use roundonce_ir::{DType, Update, Value};

/// The lines that a kernel with 64-bit atomics starts with.
pub(crate) const EXTENSIONS: &str = "\
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
";

/// Whether a device can make an update, if need be in two halves.
pub(crate) fn is_possible(abilities: &Abilities, update: Update, ty: DType) -> bool {
    ty.bits() == 32
        || abilities.has(Ability::WideAtomics)
        || !matches!(update, Update::Min | Update::Max)
}

impl Body<'_> {
    /// The statement that combines `value` with `element`.
    pub fn atomic(&mut self, update: Update, element: &str, value: Value) -> String {
        let (ty, value) = (self.function.ty(value), self.value(value));
        let name = match update {
            Update::Add | Update::AddUnshared => "add",
            Update::Min => "min",
            Update::Max => "max",
            Update::And => "and",
            Update::Or => "or",
            Update::Xor => "xor",
        };
        let prefix = match ty.bits() {
            32 => "atomic",
            _ if self.unit.abilities.has(Ability::WideAtomics) => "atom",
            _ => return format!("{}(&{element}, {value});", self.unit.define(by_halves(name))),
        };
        format!("{prefix}_{name}((volatile __global {0} *)&{element}, ({0}){value});", integer(ty))
    }
}

/// No invocation reads a buffer that takes atomics, so none can see that only one half has changed.
fn by_halves(name: &str) -> String {
    let carry = if name == "add" { " + (before + low < low)" } else { "" };
    format!(
        "static inline void {NAME}(__global ulong *element, ulong x) {{
  volatile __global uint *halves = (volatile __global uint *)element;
  uint low = (uint)x, before = atomic_{name}(halves, low);
  atomic_{name}(halves + 1, (uint)(x >> 32){carry});
}}\n"
    )
}
