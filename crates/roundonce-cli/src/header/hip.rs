//! The header for HIP, whose functions call a library of LLVM IR.
//!
//! Only integers cross between the two, so the caller's flags for floats attach to nothing there.

use super::function::{Computation, Dialect, is_storage, unsigned, word};
use roundonce_llvm::amdgpu::DeviceLibrary;
use roundonce_math::entry_points::Type;

const PAIRS: &str = "\
ROUNDONCE_FUNCTION_ unsigned join(unsigned short low, unsigned short high) {
  return low | static_cast<unsigned>(high) << 16;
}

/* In some versions of HIP, a vector's component is a proxy. */
template <class Low, class High>
ROUNDONCE_FUNCTION_ void split(unsigned pair, Low &low, High &high) {
  low = static_cast<unsigned short>(pair);
  high = static_cast<unsigned short>(pair >> 16);
}

";

#[derive(Default)]
pub struct Hip {
    library: DeviceLibrary,
    declarations: String,
}

impl Hip {
    /// The definitions of what the header so far declares.
    pub fn library(self) -> String {
        self.library.finish()
    }
}

impl Dialect for Hip {
    const PROLOGUE: &str = include_str!("hip.in");
    const BFLOAT16: &str = "__hip_bfloat16";
    const HAS_VECTORS: Option<&str> =
        Some("defined(HIP_INCLUDE_HIP_HIP_VECTOR_TYPES_H) || defined(__HIPCC_RTC__)");

    fn compute(&mut self, Computation { row, name, module, inputs }: &Computation) -> String {
        let symbol = format!("roundonce_amdgpu_{name}");
        self.library.define(&symbol, module);
        let parameters: Vec<_> = inputs.iter().map(|&(_, ty)| bits(ty)).collect();
        self.declarations += &format!(
            "__attribute__((device, const, nothrow)) {} {symbol}({});\n",
            bits(row.result),
            parameters.join(", ")
        );
        let call = |shift: &str| {
            let argument = |&(name, ty): &(&str, Type)| match is_storage(ty) {
                true => format!("static_cast<unsigned short>({name}.word{shift})"),
                false => format!("__builtin_bit_cast({}, {name})", bits(ty)),
            };
            let arguments: Vec<_> = inputs.iter().map(argument).collect();
            format!("detail::{symbol}({})", arguments.join(", "))
        };
        match row.result.elements {
            2 => format!("  result = detail::join({},\n      {});\n", call(""), call(" >> 16")),
            _ => format!("  result = __builtin_bit_cast({}, {});\n", word(row.result), call("")),
        }
    }

    fn constant(ty: Type, value: u64) -> String {
        let value = format!("static_cast<{}>({value:#x})", bits(ty));
        format!("  result = __builtin_bit_cast({}, {value});\n", word(ty))
    }

    fn detail(&self) -> String {
        format!("{PAIRS}extern \"C\" {{\n{}}}\n\n", self.declarations)
    }
}

/// The integer that holds one element.
fn bits(ty: Type) -> &'static str {
    unsigned(ty.element.size())
}
