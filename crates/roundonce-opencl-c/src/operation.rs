//! The expression for each native operation.

use crate::body::Body;
use crate::types::{integer, literal};
use crate::unit::NAME;
use roundonce_ir::{DType, Op, Rounding, Value};

impl Body<'_> {
    pub fn operation(&mut self, op: Op, args: &[Value]) -> String {
        let (first, last) = (args[0], args[args.len() - 1]);
        let (ty, a, b) = (self.function.ty(last), self.value(first), self.value(last));
        let infix = |operator: &str| format!("{a} {operator} {b}");
        let ordering = |operator: &str| match ty.is_signed() {
            true => format!("({0}){a} {operator} ({0}){b}", integer(ty)),
            false => infix(operator),
        };
        // PoCL 3.1 rounds through an integer, which is undefined for a NaN or a large number that
        // its optimiser sees. Those are whole already.
        let all_whole = if ty == DType::F64 { "0x1p52" } else { "0x1p23f" };
        let to_whole = |function: &str| format!("fabs({a}) < {all_whole} ? {function}({a}) : {a}");
        match op {
            Op::ADD => infix("+"),
            Op::SUB => infix("-"),
            Op::MUL => infix("*"),
            Op::DIV => infix("/"),
            Op::SQRT => format!("sqrt({a})"),
            Op::FMA => format!("fma({a}, {}, {b})", self.value(args[1])),
            Op::Round(Rounding::NearestEven) => to_whole("rint"),
            Op::Round(Rounding::TowardZero) => to_whole("trunc"),
            Op::Round(Rounding::Up) => to_whole("ceil"),
            Op::Round(Rounding::Down) => to_whole("floor"),
            Op::Quot => format!("{b} == 0 ? 0 : {a} / {b}"),
            Op::Rem => format!("{b} == 0 ? 0 : {a} % {b}"),
            Op::MulHigh => format!("mul_hi({a}, {b})"),
            Op::MulHalves => format!("(ulong)(uint){a} * (uint){b}"),
            Op::LeadingZeros => format!("clz({a})"),
            Op::Eq => infix("=="),
            Op::Ne => infix("!="),
            Op::Lt => ordering("<"),
            Op::Le => ordering("<="),
            Op::Not if ty == DType::Bool => format!("!{a}"),
            Op::Not => format!("~{a}"),
            Op::And => infix("&"),
            Op::Or => infix("|"),
            Op::Xor => infix("^"),
            Op::Shl | Op::Shr => self.shift(op, first, last),
            Op::Select => format!("{a} ? {} : {b}", self.value(args[1])),
            Op::Peek => self.bits(first),
            Op::Bitcast(to) => self.unit.abilities.value_of(to, &self.bits(first)),
            Op::Neg | Op::Abs | Op::CopySign | Op::Canonicalize => self.on_bits(op, first, last),
            Op::Cast(to, mode) => self.cast(ty, to, mode, &a),
            _ => unreachable!("{op} on {ty} is not native"),
        }
    }

    /// OpenCL takes a count modulo the width.
    fn shift(&self, op: Op, value: Value, count: Value) -> String {
        let (ty, a, b) = (self.function.ty(value), self.value(value), self.value(count));
        let width = u64::from(ty.bits());
        let (shifted, emptied) = match op {
            Op::Shl => (format!("{a} << {b}"), "0".into()),
            _ if ty.is_unsigned() => (format!("{a} >> {b}"), "0".into()),
            _ => {
                let signed = format!("({}){a}", integer(ty));
                (format!("{signed} >> {b}"), format!("{signed} >> {}", width - 1))
            }
        };
        match self.function.constant(count) {
            Some(count) if count < width => shifted,
            Some(_) => emptied,
            None => format!("{b} < {width} ? {shifted} : {emptied}"),
        }
    }

    /// These are integer operations, because a compiler may take any NaN for any other.
    fn on_bits(&self, op: Op, first: Value, last: Value) -> String {
        let (ty, a) = (self.function.ty(first), self.bits(first));
        let format = ty.format().expect("these are native only on floats");
        let [sign, magnitude, infinity, nan] =
            [format.sign_mask(), format.magnitude_mask(), format.infinity(), format.nan()]
                .map(|bits| literal(ty, bits));
        let bits = match op {
            Op::Neg => format!("{a} ^ {sign}"),
            Op::Abs => format!("{a} & {magnitude}"),
            Op::CopySign => format!("({a} & {magnitude}) | ({} & {sign})", self.bits(last)),
            _ => format!("({a} & {magnitude}) > {infinity} ? {nan} : {a}"),
        };
        self.unit.abilities.value_of(ty, &bits)
    }

    fn cast(&mut self, from: DType, to: DType, mode: Rounding, a: &str) -> String {
        let (source, target) = (self.unit.abilities.c_type(from), self.unit.abilities.c_type(to));
        let statements = match (from, to) {
            // Mesa 22.3 miscompiles the comparison of a constant with a cast that extends a sign.
            (DType::I8 | DType::I16 | DType::I32, DType::I64 | DType::U64) => {
                let sign = literal(to, 1 << (from.bits() - 1));
                return format!("({a} ^ {sign}) - {sign}");
            }
            _ if from.is_signed() => return format!("({target})({}){a}", integer(from)),
            (DType::F16, _) => "return vload_half(0, (const half *)&x);".into(),
            (_, DType::F16) => {
                let suffix = match mode {
                    Rounding::TowardZero => "rtz",
                    Rounding::Up => "rtp",
                    Rounding::Down => "rtn",
                    _ => "rte",
                };
                format!("ushort y;\n  vstore_half_{suffix}(x, 0, (half *)&y);\n  return y;")
            }
            // C leaves a cast undefined for a NaN, and out of range.
            (DType::F32 | DType::F64, DType::I32) => {
                "return x != x ? 0 : x >= 0x1p31f ? INT_MAX : x <= -0x1p31f ? INT_MIN : (int)x;"
                    .into()
            }
            _ => return format!("({target}){a}"),
        };
        let text = format!("static inline {target} {NAME}({source} x) {{\n  {statements}\n}}\n");
        format!("{}({a})", self.unit.define(text))
    }
}
