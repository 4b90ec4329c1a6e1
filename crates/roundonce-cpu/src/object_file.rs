//! An image as a relocatable object.

use crate::Processor;
use crate::program::Image;
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
};

pub(crate) fn elf(image: &Image, name: &str, processor: Processor) -> Vec<u8> {
    let architecture = match processor {
        Processor::Avx2 | Processor::Avx512 => Architecture::X86_64,
        Processor::Neon { .. } => Architecture::Aarch64,
    };
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let mut define = |name: String, kind, section, bytes: &[u8]| {
        let symbol = object.add_symbol(Symbol {
            name: name.into_bytes(),
            value: 0,
            size: 0,
            kind,
            scope: SymbolScope::Dynamic,
            weak: false,
            section: SymbolSection::Undefined,
            flags: SymbolFlags::None,
        });
        let section = object.section_id(section);
        object.add_symbol_data(symbol, section, bytes, Image::ALIGNMENT as u64);
    };
    define(name.to_owned(), SymbolKind::Text, StandardSection::Text, &image.bytes);
    let scratch_bytes = (image.scratch_bytes as u64).to_le_bytes();
    define(
        format!("{name}_scratch_bytes"),
        SymbolKind::Data,
        StandardSection::ReadOnlyData,
        &scratch_bytes,
    );
    // Local, for profilers and for tests on other machines. The entry above starts its section.
    if let Some(offset) = image.streaming_entry {
        let text = object.section_id(StandardSection::Text);
        object.add_symbol(Symbol {
            name: format!("{name}_streaming").into_bytes(),
            value: offset as u64,
            size: 0,
            kind: SymbolKind::Text,
            scope: SymbolScope::Compilation,
            weak: false,
            section: SymbolSection::Section(text),
            flags: SymbolFlags::None,
        });
    }
    // Without this note, linkers make the program's stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    object.write().expect("an object without relocations always encodes")
}
