//! `serde` in real formats, beside what the `half` crate writes.

use roundonce_core::{Bf16, F16};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Record<T> {
    x: T,
}

/// One format of each kind.
#[derive(Clone, Copy, Debug, PartialEq)]
enum DataFormat {
    /// Text that says which numbers are integers.
    Json,
    /// Text that makes a float of an integer when asked to.
    Csv,
    /// Text without types.
    Xml,
    /// Bytes with types.
    MessagePack,
    /// Bytes without types.
    Postcard,
}
use DataFormat::*;

impl DataFormat {
    fn write(self, x: impl Serialize) -> Vec<u8> {
        let record = &Record { x };
        match self {
            Json => serde_json::to_vec(record).unwrap(),
            Csv => {
                let mut writer = csv::Writer::from_writer(Vec::new());
                writer.serialize(record).unwrap();
                writer.into_inner().unwrap()
            }
            Xml => quick_xml::se::to_string(record).unwrap().into_bytes(),
            MessagePack => rmp_serde::to_vec(record).unwrap(),
            Postcard => postcard::to_allocvec(record).unwrap(),
        }
    }

    fn read<T: DeserializeOwned>(self, bytes: &[u8]) -> Option<T> {
        let record: Option<Record<T>> = match self {
            Json => serde_json::from_slice(bytes).ok(),
            Csv => csv::Reader::from_reader(bytes).deserialize().next()?.ok(),
            Xml => quick_xml::de::from_reader(bytes).ok(),
            MessagePack => rmp_serde::from_slice(bytes).ok(),
            Postcard => postcard::from_bytes(bytes).ok(),
        };
        record.map(|record| record.x)
    }
}

/// Both zeros, ones and infinities, the NaNs, and a spread of the rest.
fn patterns() -> Vec<u16> {
    let chosen = [0, 1, 0x3c00, 0x3f80, 0x7bff, 0x7c00, 0x7e00, 0x7f7f, 0x7f80, 0x7fc0];
    let chosen = chosen.into_iter().flat_map(|bits| [bits, bits | 0x8000]);
    let all: Vec<_> = chosen.chain((0..=u16::MAX).step_by(251)).collect();
    assert_eq!(all.len(), 282);
    all
}

macro_rules! suite {
    ($module:ident, $ours:ty, $theirs:ty) => {
        mod $module {
            use super::*;

            #[test]
            fn is_written_as_an_f32_and_reads_back() {
                for format in [Json, Csv, Xml, MessagePack, Postcard] {
                    for bits in patterns() {
                        let value = <$theirs>::from_bits(bits).to_f32();
                        let (value, expected) = match value.is_nan() {
                            true => (f32::from_bits(0x7fc0_0000), <$ours>::NAN.to_bits()),
                            false => (value, bits),
                        };
                        let bytes = format.write(value);
                        assert_eq!(format.write(<$ours>::from_bits(bits)), bytes);
                        // JSON has only `null` for an infinity or a NaN.
                        let expected = (format != Json || value.is_finite()).then_some(expected);
                        let found = format.read(&bytes).map(<$ours>::to_bits);
                        assert_eq!(found, expected, "{value} in {format:?}");
                    }
                }
            }

            #[test]
            fn the_bits_that_half_writes_are_not_taken_for_a_number() {
                for format in [Json, Csv, Xml, MessagePack, Postcard] {
                    for bits in patterns().into_iter().filter(|&bits| bits != 0) {
                        let bytes = format.write(<$theirs>::from_bits(bits));
                        let lookalike = <$theirs>::from_f32(bits.into());
                        let is_also_ours = bytes == format.write(lookalike.to_f32());
                        assert!(format == Xml || !is_also_ours);
                        let found = format.read(&bytes).map(<$ours>::to_bits);
                        let expected = is_also_ours.then_some(lookalike.to_bits());
                        assert_eq!(found, expected, "{bits} in {format:?}");
                    }
                }
            }

            #[test]
            fn the_text_that_half_can_write_is_read() {
                for bits in patterns() {
                    let (theirs, mut json) = (<$theirs>::from_bits(bits), Vec::new());
                    theirs
                        .serialize_as_string(&mut serde_json::Serializer::new(&mut json))
                        .unwrap();
                    let ours: $ours = serde_json::from_slice(&json).unwrap();
                    assert!(ours.to_bits() == bits || theirs.is_nan() && ours.is_nan(), "{theirs}");
                }
            }
        }
    };
}
suite!(bf16, Bf16, half::bf16);
suite!(f16, F16, half::f16);

#[test]
fn the_refusal_says_what_to_do() {
    let json = serde_json::to_string(&half::bf16::ONE).unwrap();
    let message = serde_json::from_str::<Bf16>(&json).unwrap_err().to_string();
    assert!(message.contains("16256.0") && message.contains("`from_bits`"), "{message}");
}

#[test]
fn bits_with_more_bytes_after_them_are_not_taken_for_an_f32() {
    assert!(Postcard.read::<Bf16>(&Postcard.write([half::bf16::ONE; 9])).is_none());
    assert!(Postcard.read::<F16>(&Postcard.write([half::f16::ONE; 9])).is_none());
    assert_eq!(MessagePack.read(&MessagePack.write(0.1_f64)).map(Bf16::to_bits), Some(0x3dcd));
}

#[test]
fn other_numbers_are_rounded_once() {
    fn read<'de>(value: impl IntoDeserializer<'de, value::Error>) -> Option<u16> {
        Bf16::deserialize(value.into_deserializer()).ok().map(Bf16::to_bits)
    }
    assert_eq!(read(f64::from_bits(0x3ff0_1000_0000_1000)), Some(0x3f81));
    assert_eq!(read("1.00390625000000000000001"), Some(0x3f81));
    assert_eq!(read((257_u64 << 55) + 1), Some(0x5f01));
    assert_eq!(read(-(257_i128 << 100) - 1), Some(0xf581));
    assert_eq!([read(0_u16), read(-2_i8), read(65_536)], [0, 0xc000, 0x4780].map(Some));
    assert_eq!([read(1_i8), read(65_535_u64), read("one"), read(true)], [None; 4]);
}

#[test]
fn only_a_map_that_wraps_text_is_a_number() {
    let read = |json| serde_json::from_str(json).ok().map(Bf16::to_bits);
    assert_eq!(read(r#"{"$serde_json::private::Number": "1.5"}"#), Some(0x3fc0));
    assert_eq!([read(r#"{"x": "1.5"}"#), read("{}"), read("[1.5]")], [None; 3]);
}
