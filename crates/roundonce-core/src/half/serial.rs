//! The 16-bit types in `serde`.
//!
//! They are written as `f32`s. The `half` crate writes its types' bits as a `u16` instead, so that
//! its 1.0 looks like the number 16256. Reading refuses what may be such bits.

use crate::Rounding::NearestEven;
use crate::{Bf16, F16, Float, odd, rounded};
use core::str::FromStr;
use core::{fmt, marker::PhantomData};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, Unexpected, Visitor,
};
use serde::ser::{Serialize, Serializer};

/// Takes a number as the data format has it: `f32`'s own visitor would round it first.
struct Nearest<T> {
    is_binary: bool,
    result: PhantomData<T>,
}

fn may_be_bits<E: Error>(integer: u16) -> E {
    E::custom(format_args!(
        "the integer {integer} may be a number, or the bits of one as the `half` crate writes them: \
         write the number as {integer}.0, or read the bits as a u16 and call `from_bits`"
    ))
}

impl<'de, T: Float + FromStr + Into<f64>> Visitor<'de> for Nearest<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a floating-point number")
    }

    /// A binary format may have no types, and then gives any four bytes as an `f32`.
    fn visit_f32<E: Error>(self, value: f32) -> Result<T, E> {
        let nearest: T = rounded::convert(value, NearestEven).0;
        let as_written: f32 = rounded::convert(nearest, NearestEven).0;
        if self.is_binary && as_written.to_bits() != value.to_bits() {
            return Err(E::custom(format_args!(
                "the f32 {value:?} is no 16-bit number, and may be bits that the `half` crate wrote: \
                 read those as a u16 and call `from_bits`, or read an f32 and call `from_f32`"
            )));
        }
        Ok(nearest)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<T, E> {
        Ok(rounded::convert(value, NearestEven).0)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<T, E> {
        self.visit_i128(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<T, E> {
        self.visit_u128(value.into())
    }

    fn visit_i128<E: Error>(self, value: i128) -> Result<T, E> {
        match u128::try_from(value) {
            Ok(value) => self.visit_u128(value),
            Err(_) => self.visit_f64(-odd::from_u128(value.unsigned_abs())),
        }
    }

    fn visit_u128<E: Error>(self, value: u128) -> Result<T, E> {
        match u16::try_from(value) {
            Ok(bits @ 1..) => Err(may_be_bits(bits)),
            _ => self.visit_f64(odd::from_u128(value)),
        }
    }

    /// A format that has only text, such as XML, may write a whole `f32` with no point. So here an
    /// integer is refused only if it is no value of `T`.
    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        let number = text.trim_ascii();
        let value: T =
            number.parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self))?;
        match number.parse::<u16>() {
            Ok(bits) if f64::from(bits) != value.into() => Err(may_be_bits(bits)),
            _ => Ok(value),
        }
    }

    /// A number's text can come wrapped in a map: from an XML element, or from `serde_json` with
    /// its `arbitrary_precision` feature.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let mut text = None;
        while let Some(Key { holds_text }) = map.next_key()? {
            if holds_text {
                text = Some(map.next_value_seed(Self { ..self })?);
            } else {
                map.next_value::<serde::de::IgnoredAny>()?;
            }
        }
        text.ok_or_else(|| Error::invalid_type(Unexpected::Map, &self))
    }
}

impl<'de, T: Float + FromStr + Into<f64>> DeserializeSeed<'de> for Nearest<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_str(self)
    }
}

/// A key of a map that may wrap a number's text.
struct Key {
    holds_text: bool,
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Name;

        impl Visitor<'_> for Name {
            type Value = Key;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<Key, E> {
                let wrappers = ["$text", "$value", "#text", "$serde_json::private::Number"];
                Ok(Key { holds_text: wrappers.contains(&name) })
            }
        }
        deserializer.deserialize_identifier(Name)
    }
}

macro_rules! as_f32 {
    ($($name:ty)*) => {$(
        /// As the `f32` with the same value.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_f32(self.to_f32())
            }
        }

        /// From a number or its text, rounded to nearest. What may be bits that the `half` crate
        /// wrote is refused: an integer from 1 to 65535, and a binary `f32` that this type never writes.
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let is_binary = !deserializer.is_human_readable();
                let visitor = Nearest { is_binary, result: PhantomData };
                if is_binary {
                    return deserializer.deserialize_f32(visitor);
                }
                // Asked for a float, formats such as YAML and CSV would make one of an integer.
                deserializer.deserialize_any(visitor)
            }
        }
    )*};
}
as_f32!(Bf16 F16);
