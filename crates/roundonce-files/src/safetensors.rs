//! The `.safetensors` format: a length, a JSON header, then the tensors end to end.
//!
//! The `safetensors` crate wants the whole file in memory and refuses types newer than itself.

use crate::array::count_elements;
use crate::source::Source;
use crate::{Array, Checkpoint, Element, Entry, InputFile, MAX_JSON_HEADER, Metadata, Result};
use roundonce_core::DType;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

pub(crate) const METADATA_KEY: &str = "__metadata__";

#[derive(Deserialize, Serialize)]
struct Description<'a, Shape = Arc<[usize]>> {
    #[serde(borrow)]
    dtype: Cow<'a, str>,
    shape: Shape,
    data_offsets: [u64; 2],
}

pub(crate) fn read(source: &Arc<Source>) -> Result<Checkpoint> {
    let Ok(prefix) = source.read_up_to(0, 8)?.try_into() else {
        return Err(source.invalid("is truncated in its header"));
    };
    let (len, available) = (u64::from_le_bytes(prefix), source.len() - 8);
    if len > MAX_JSON_HEADER {
        return Err(source
            .invalid(format!("claims a header of {len} bytes; the limit is {MAX_JSON_HEADER}")));
    }
    if len > available {
        return Err(
            source.invalid(format!("is truncated: its header has {available} of {len} bytes"))
        );
    }
    let text = source.read_up_to(8, len)?;
    let Header { tensors, metadata, .. } = serde_json::from_slice(&text)
        .map_err(|cause| source.invalid(format!("has a malformed .safetensors header: {cause}")))?;
    locate(source, tensors, 8 + len)
        .and_then(|tensors| Checkpoint::new(tensors, metadata, vec![InputFile(source.clone())]))
        .map_err(|reason| source.invalid(reason))
}

/// Checks that the tensors are as large as their shapes say, and fill the file exactly.
fn locate(
    source: &Arc<Source>,
    mut tensors: Vec<(Box<str>, Description)>,
    data_start: u64,
) -> std::result::Result<Vec<(Box<str>, Array)>, String> {
    tensors.sort_by_key(|(_, tensor)| tensor.data_offsets);
    let available = source.len() - data_start;
    let mut arrays = Vec::with_capacity(tensors.len());
    let mut filled = 0;
    for (name, Description { dtype, shape, data_offsets: [start, end] }) in tensors {
        let wrong = |reason: String| format!("the tensor {name:?} {reason}");
        let elements = count_elements(&shape).map_err(wrong)?;
        let bytes = end.checked_sub(start).ok_or_else(|| wrong("ends before it starts".into()))?;
        let element = element(&dtype);
        if bits(&element).is_some_and(|bits| Some(elements * bits) != bytes.checked_mul(8)) {
            return Err(wrong(format!(
                "is {element} {shape:?}, which does not match its {bytes} bytes"
            )));
        }
        if start != filled {
            let how = if start < filled { "overlaps the one before" } else { "follows a gap" };
            return Err(wrong(format!("{how}: it starts at {start}, not {filled}")));
        }
        if end > available {
            return Err(format!(
                "is truncated: the tensor {name:?} ends at byte {end} of {available}"
            ));
        }
        filled = end;
        let (source, offset) = (source.clone(), data_start + start);
        arrays.push((
            name,
            Array {
                element,
                shape,
                fortran: false,
                big_endian: false,
                source,
                offset,
                bytes,
                key: None,
            },
        ));
    }
    match available - filled {
        0 => Ok(arrays),
        extra => Err(format!("has {extra} bytes after its last tensor")),
    }
}

fn element(name: &str) -> Element {
    match DType::ALL
        .iter()
        .find(|dtype| !name.is_empty() && dtype.elsewhere().safetensors.eq_ignore_ascii_case(name))
    {
        Some(&dtype) => Element::Typed(dtype),
        None => Element::Opaque(name.into()),
    }
}

/// The bits that an element takes, if that is known.
fn bits(element: &Element) -> Option<u64> {
    match element {
        Element::Typed(dtype) => Some(8 * dtype.size() as u64),
        Element::Opaque(name) => match name.split('_').next()? {
            "F4" => Some(4),
            "F6" => Some(6),
            "F8" => Some(8),
            _ => None,
        },
    }
}

/// How a file of these entries is laid out. Its header can be large, and is never held whole.
///
/// Wider elements come first, which aligns every tensor with no gaps. Otherwise order is kept.
pub(crate) struct Layout<'a> {
    entries: &'a [Entry],
    metadata: &'a Metadata,
    order: Vec<usize>,
    /// Where after the header each entry starts.
    pub(crate) starts: Vec<u64>,
    json_len: u64,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(entries: &'a [Entry], metadata: &'a Metadata) -> io::Result<Self> {
        let mut order: Vec<_> = (0..entries.len()).collect();
        order.sort_by_cached_key(|&entry| std::cmp::Reverse(bits(&entries[entry].element)));
        let (mut starts, mut filled) = (vec![0; entries.len()], 0);
        for &position in &order {
            starts[position] = filled;
            filled += entries[position].bytes;
        }
        let (layout, mut counter) =
            (Self { entries, metadata, order, starts, json_len: 0 }, Counter(0));
        layout.write_json(&mut counter)?;
        Ok(Self { json_len: counter.0, ..layout })
    }

    /// The bytes before the tensors.
    pub(crate) fn header_len(&self) -> u64 {
        8 + self.json_len.next_multiple_of(8)
    }

    pub(crate) fn write_header(&self, file: impl Write) -> io::Result<()> {
        let (mut file, padded) =
            (io::BufWriter::with_capacity(64 << 10, file), self.header_len() - 8);
        file.write_all(&padded.to_le_bytes())?;
        self.write_json(&mut file)?;
        file.write_all(&[b' '; 8][..(padded - self.json_len) as usize])?;
        file.flush()
    }

    fn write_json(&self, into: impl Write) -> serde_json::Result<()> {
        use serde::ser::{SerializeMap, Serializer};

        let mut serializer = serde_json::Serializer::new(into);
        let mut map = serializer.serialize_map(None)?;
        if !self.metadata.is_empty() {
            map.serialize_entry(METADATA_KEY, self.metadata)?;
        }
        for &position in &self.order {
            let Entry { name, element, shape, bytes } = &self.entries[position];
            let dtype = match element {
                Element::Typed(dtype) => dtype.elsewhere().safetensors.into(),
                Element::Opaque(name) => Cow::from(&**name),
            };
            let data_offsets = [self.starts[position], self.starts[position] + bytes];
            map.serialize_entry(name, &Description { dtype, shape: &**shape, data_offsets })?;
        }
        map.end()
    }
}

struct Counter(u64);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Read entry by entry, since a map would hide a name that occurs twice.
#[derive(Default)]
struct Header<'a> {
    tensors: Vec<(Box<str>, Description<'a>)>,
    metadata: Metadata,
    shapes: HashSet<Arc<[usize]>>,
}

impl<'de> Deserialize<'de> for Header<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Header<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> std::result::Result<Self, M::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == METADATA_KEY {
                self.metadata = map.next_value::<Option<Metadata>>()?.unwrap_or_default();
            } else {
                let Description::<Vec<usize>> { dtype, shape, data_offsets } = map.next_value()?;
                let shape = self.shapes.get(&*shape).cloned().unwrap_or_else(|| shape.into());
                self.shapes.insert(shape.clone());
                self.tensors.push((name.into(), Description { dtype, shape, data_offsets }));
            }
        }
        Ok(self)
    }
}
