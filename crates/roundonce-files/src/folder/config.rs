//! The type that a model's `config.json` states.
//!
//! The text is edited in place. A parser would refuse Python's `NaN` and `Infinity`, and writing
//! the config again would change how its numbers are spelt.

use roundonce_core::DType;

/// With PyTorch's names, narrowest first.
pub(super) const FLOATS: [(DType, &str); 4] = [
    (DType::F16, "float16"),
    (DType::Bf16, "bfloat16"),
    (DType::F32, "float32"),
    (DType::F64, "float64"),
];

/// Sets each `torch_dtype` and `dtype` that names a float type, except a quantiser's own.
/// A config of `transformers` that has neither at its top level gets the first, before `model_type`.
pub(super) fn with_dtype(text: &[u8], dtype: DType) -> Vec<u8> {
    let Some((_, name)) = FLOATS.iter().find(|it| it.0 == dtype) else { return text.into() };
    let mut edited = Vec::with_capacity(text.len());
    let (mut depth, mut quantiser_depth) = (0_usize, None);
    // The key whose value comes next, if one does.
    let mut key: &[u8] = b"";
    let (mut model_type_at, mut is_stated) = (None, false);
    let mut rest = text;
    while let Some(&first) = rest.first() {
        let mut token;
        (token, rest) = rest.split_at(if first == b'"' { string_len(rest) } else { 1 });
        match token {
            [b'"', string @ .., b'"'] if rest.trim_ascii_start().starts_with(b":") => {
                key = string;
                match (depth, key) {
                    (1, b"model_type") => model_type_at = Some(edited.len()),
                    (1, b"torch_dtype" | b"dtype") => is_stated = true,
                    _ => {}
                }
            }
            [b'"', string @ .., b'"'] => {
                let old = string.strip_prefix(b"torch.").unwrap_or(string);
                let is_float = FLOATS.iter().any(|(_, name)| name.as_bytes() == old);
                if is_float && matches!(key, b"torch_dtype" | b"dtype") && quantiser_depth.is_none()
                {
                    edited.extend(&token[..token.len() - old.len() - 1]);
                    edited.extend(name.bytes());
                    token = b"\"";
                }
            }
            b"{" | b"[" => {
                if std::mem::take(&mut key) == b"quantization_config" {
                    quantiser_depth = quantiser_depth.or(Some(depth));
                }
                depth += 1;
            }
            b"}" | b"]" => {
                depth = depth.saturating_sub(1);
                quantiser_depth = quantiser_depth.filter(|&start| start < depth);
            }
            b"," => key = b"",
            _ => {}
        }
        edited.extend(token);
    }
    if let Some(at) = model_type_at.filter(|_| !is_stated) {
        let indent = &edited[edited[..at].trim_ascii_end().len()..at];
        let member = [format!(r#""torch_dtype": "{name}","#).as_bytes(), indent].concat();
        edited.splice(at..at, member);
    }
    edited
}

/// The length of the string that `text` starts with, quotes included.
fn string_len(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}
