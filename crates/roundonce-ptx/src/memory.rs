//! Between elements in memory and their registers.

use crate::body::Lanes;
use crate::select::suffix;
use crate::writer::{Class, Reg, Writer, define, emit, list};
use roundonce_ir::{DType, Update};

/// The widest access.
pub(crate) const VECTOR_BYTES: usize = 16;

/// Where the elements of an indexed array lie.
pub(crate) struct Elements {
    /// The state space, such as `global`.
    pub space: &'static str,
    pub first: Reg,
    /// The bytes from one to the next, as a `u32`.
    pub stride: Reg,
}

impl Elements {
    pub fn packed(out: &mut Writer, space: &'static str, first: Reg, ty: DType) -> Self {
        Self { space, first, stride: out.constant(DType::U32, ty.size() as u64) }
    }

    pub fn address(&self, out: &mut Writer, index: Reg) -> Reg {
        define!(out, Class::B64, "mad.wide.u32", "{index}, {}, {}", self.stride, self.first)
    }
}

/// The instruction type of one element in memory.
fn element_type(ty: DType) -> String {
    format!(
        "{}{}",
        if ty.is_signed() {
            's'
        } else if ty.is_float() {
            'b'
        } else {
            'u'
        },
        8 * ty.size()
    )
}

fn from_byte(out: &mut Writer, ty: DType, number: Reg) -> Reg {
    if ty == DType::Bool { define!(out, Class::Pred, "setp.ne.u32", "{number}, 0") } else { number }
}

fn to_byte(out: &mut Writer, value: Reg) -> Reg {
    if value.class() == Class::Pred {
        define!(out, Class::B32, "selp.b32", "1, 0, {value}")
    } else {
        value
    }
}

/// One element from a state space such as `global`.
pub(crate) fn load_element(out: &mut Writer, space: &str, ty: DType, address: &str) -> Reg {
    let (class, element) =
        (if ty == DType::Bool { Class::B32 } else { Class::of(ty) }, element_type(ty));
    let loaded = define!(out, class, "ld.{space}.{element}", "[{address}]");
    from_byte(out, ty, loaded)
}

pub(crate) fn store_element(out: &mut Writer, space: &str, ty: DType, address: &str, value: Reg) {
    let value = to_byte(out, value);
    emit!(out, "st.{space}.{} [{address}], {value}", element_type(ty));
}

pub(crate) fn atomic(out: &mut Writer, update: Update, ty: DType, address: &str, value: Reg) {
    let kind = match update {
        Update::Add | Update::AddUnshared => suffix(ty.unsigned()).to_owned(),
        Update::Min | Update::Max => suffix(ty).to_owned(),
        _ => value.class().to_string(),
    };
    emit!(out, "red.global.{}.{kind} [{address}], {value}", update.op());
}

/// The class of the words in which `count` elements move, how many move at once, and the
/// instruction type that says so.
fn words(ty: DType, count: usize) -> (Class, usize, String) {
    let (class, size) = if ty.size() == 8 { (Class::B64, 8) } else { (Class::B32, 4) };
    let at_once = (count * ty.size()).min(VECTOR_BYTES) / size;
    (class, at_once, if at_once == 1 { class.to_string() } else { format!("v{at_once}.{class}") })
}

fn operand(words: &[Reg]) -> String {
    if let [word] = words { word.to_string() } else { format!("{{{}}}", list(words)) }
}

/// `count` elements from an address that is aligned to them all, or to [`VECTOR_BYTES`].
pub(crate) fn load(out: &mut Writer, ty: DType, address: Reg, count: usize) -> Lanes {
    if count == 1 || count * ty.size() < 4 {
        let element =
            |i: usize| load_element(out, "global", ty, &format!("{address}+{}", i * ty.size()));
        return Lanes::new((0..count).map(element).collect());
    }
    let (class, at_once, kind) = words(ty, count);
    let mut words = Vec::new();
    for offset in (0..count * ty.size()).step_by(VECTOR_BYTES) {
        let vector: Vec<Reg> = (0..at_once).map(|_| out.register(class)).collect();
        emit!(out, "ld.global.{kind} {}, [{address}+{offset}]", operand(&vector));
        words.extend(vector);
    }
    let (bits, suffix) = (8 * ty.size(), if ty == DType::Bool { "u32" } else { suffix(ty) });
    let field = |i: usize| {
        let number = define!(
            out,
            Class::B32,
            "bfe.{suffix}",
            "{}, {}, {bits}",
            words[i * bits / 32],
            i * bits % 32
        );
        from_byte(out, ty, number)
    };
    match Class::of(ty) {
        Class::B16 => Lanes::from_pairs(out, words),
        _ if ty.size() < 4 => Lanes::new((0..count).map(field).collect()),
        _ => Lanes::new(words),
    }
}

/// The counterpart of [`load`].
pub(crate) fn store(out: &mut Writer, ty: DType, address: Reg, lanes: &mut Lanes) {
    let count = lanes.each.len();
    if count == 1 || count * ty.size() < 4 {
        for (i, &value) in lanes.each.iter().enumerate() {
            store_element(out, "global", ty, &format!("{address}+{}", i * ty.size()), value);
        }
        return;
    }
    let (bits, (_, at_once, kind)) = (8 * ty.size(), words(ty, count));
    let word = |fields: &[Reg]| {
        let first = to_byte(out, fields[0]);
        (1..fields.len()).fold(first, |word, i| {
            let field = to_byte(out, fields[i]);
            define!(out, Class::B32, "bfi.b32", "{field}, {word}, {}, {bits}", i * bits)
        })
    };
    let words: Vec<Reg> = match Class::of(ty) {
        Class::B16 => lanes.pairs(out).to_vec(),
        _ => lanes.each.chunks((32 / bits).max(1)).map(word).collect(),
    };
    for (i, vector) in words.chunks(at_once).enumerate() {
        emit!(out, "st.global.{kind} [{address}+{}], {}", i * VECTOR_BYTES, operand(vector));
    }
}

/// A scalar from the low bits of its 64-bit word.
pub(crate) fn from_word(out: &mut Writer, ty: DType, word: Reg) -> Reg {
    match Class::of(ty) {
        Class::B64 => word,
        Class::B16 => define!(out, Class::B16, "cvt.u16.u64", "{word}"),
        _ => {
            let low = define!(out, Class::B32, "cvt.u32.u64", "{word}");
            from_low_bits(out, ty, low)
        }
    }
}

/// An integer or a `bool` from the low bits of a 32-bit register.
pub(crate) fn from_low_bits(out: &mut Writer, ty: DType, low: Reg) -> Reg {
    if ty.size() >= 4 {
        return low;
    }
    let suffix = if ty == DType::Bool { "u32" } else { suffix(ty) };
    let number = define!(out, Class::B32, "bfe.{suffix}", "{low}, 0, {}", 8 * ty.size());
    from_byte(out, ty, number)
}
