//! Calls that both headers accept, and calls that they refuse since an argument would be converted.

pub const ACCEPTED: [&str; 7] = [
    "bf16_fma(one, 0x3f80, ONE)",
    "bf16_fmin(one ^ 0x8000, static_cast<uint16_t>(pair))",
    "bf16_fmax(constant, signed_bits)",
    "bf16_fabs(bf16_fabs(fields.half))",
    "bf16x2_fma(pair, 0xbf80bf80, 0)",
    "bf16x2_fmin(pair >> 16, integer)",
    "add_f16(one, 1, ROUNDONCE_RUP)",
];

/// A template is refused only at its first use, so no two have the same types.
pub const REFUSED: [&str; 8] = [
    "bf16_fma(one, one, pair)",
    "bf16_fabs(pair >> 16)",
    "bf16_fmin(integer, one)",
    "bf16_fmax(one, number)",
    "exp_f16(1.0)",
    "add_bf16(one, wide, ROUNDONCE_RUP)",
    "bf16x2_fabs(wide)",
    "bf16x2_fma(pair, 1.0f, pair)",
];

/// Asserts that a compiler's log has the header's own message for each refused call.
pub fn assert_all_are_refused(log: &str) {
    let errors = log.lines().filter(|line| line.contains("error:"));
    let clear = errors.filter(|error| error.contains("not a float or a wider integer"));
    assert_eq!(clear.count(), REFUSED.len(), "{log}");
}

pub fn kernel(calls: &[&str]) -> String {
    let stores: String = calls.iter().map(|call| format!("*out++ = {call};\n")).collect();
    format!(
        "enum {{ ONE = 0x3f80 }};
        struct Fields {{ uint16_t half : 16; }};
        __global__ void f(uint32_t *out, uint16_t one, const uint16_t constant, short signed_bits,
            Fields fields, uint32_t pair, int integer, uint64_t wide, float number) {{
            using namespace roundonce;\n{stores}}}"
    )
}
