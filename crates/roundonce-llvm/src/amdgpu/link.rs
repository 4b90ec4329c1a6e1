//! Turns LLVM's relocatable object into a code object, as `ld.lld -shared` would.
//!
//! A kernel refers to nothing outside itself, and only by relative addresses, so the loader is
//! left with no relocation to apply.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader as _, Rela as _, SectionHeader as _, Sym as _};
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, SectionIndex, SymbolIndex};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ENDIAN: Endianness = Endianness::Little;
const PAGE: u64 = 0x1000;

const R_AMDGPU_REL64: u32 = 5;
const R_AMDGPU_REL32_LO: u32 = 10;
const R_AMDGPU_REL32_HI: u32 = 11;

/// The sections of a code object that come from the input: name, type and flags.
const SECTIONS: [(&str, u32, u32); 3] = [
    (".note", elf::SHT_NOTE, elf::SHF_ALLOC),
    (".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
    (".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
];
const NOTE: usize = 0;
const RODATA: usize = 1;
const TEXT: usize = 2;

#[derive(Default)]
struct Section {
    bytes: Vec<u8>,
    alignment: usize,
    file_offset: usize,
    address: u64,
}

/// A byte of one of [`SECTIONS`].
#[derive(Clone, Copy)]
struct Place {
    section: usize,
    offset: u64,
}

struct Symbol<'a> {
    name: &'a [u8],
    place: Place,
    entry: &'a elf::Sym64<Endianness>,
}

struct Relocation {
    kind: u32,
    place: Place,
    target: Place,
    addend: i64,
}

struct Input<'a> {
    header: &'a FileHeader64<Endianness>,
    sections: [Section; 3],
    /// The local ones first.
    symbols: Vec<Symbol<'a>>,
    relocations: Vec<Relocation>,
}

pub(super) fn link(object: &[u8]) -> Result<Vec<u8>> {
    Input::read(object)?.write()
}

impl<'a> Input<'a> {
    fn read(data: &'a [u8]) -> Result<Self> {
        let header = FileHeader64::<Endianness>::parse(data)?;
        let table = header.sections(ENDIAN, data)?;
        let (mut sections, mut starts) = (<[Section; 3]>::default(), Vec::new());
        for input in table.iter() {
            let kind = (input.sh_type(ENDIAN), input.sh_flags(ENDIAN) as u32);
            if kind.1 & elf::SHF_ALLOC == 0 {
                starts.push(None);
                continue;
            }
            let section = SECTIONS
                .iter()
                .position(|&(_, ty, flags)| (ty, flags) == (kind.0, kind.1 & !elf::SHF_MERGE))
                .ok_or("a section is neither code, constants nor a note")?;
            let (output, alignment) = (&mut sections[section], input.sh_addralign(ENDIAN).max(1));
            let offset = (output.bytes.len() as u64).next_multiple_of(alignment);
            output.alignment = output.alignment.max(alignment as usize);
            output.bytes.resize(offset as usize, 0);
            output.bytes.extend(input.data(ENDIAN, data)?);
            starts.push(Some(Place { section, offset }));
        }
        let place = |section: SectionIndex, offset: u64| {
            let start = starts.get(section.0).copied().flatten()?;
            Some(Place { offset: start.offset + offset, ..start })
        };

        let symtab = table.symbols(ENDIAN, data, elf::SHT_SYMTAB)?;
        let definition = |entry: &elf::Sym64<Endianness>| {
            place(SectionIndex(entry.st_shndx(ENDIAN).into()), entry.st_value(ENDIAN))
        };
        let mut symbols = Vec::new();
        for entry in symtab.iter().filter(|entry| entry.st_type() != elf::STT_SECTION) {
            let name = symtab.symbol_name(ENDIAN, entry)?;
            symbols.extend(definition(entry).map(|place| Symbol { name, place, entry }));
        }

        let mut relocations = Vec::new();
        for input in table.iter() {
            let Some((entries, _)) = input.rela(ENDIAN, data)? else { continue };
            for entry in entries {
                let Some(place) = place(input.info_link(ENDIAN), entry.r_offset(ENDIAN)) else {
                    continue;
                };
                let symbol = symtab.symbol(SymbolIndex(entry.r_sym(ENDIAN, false) as usize))?;
                let name = symtab.symbol_name(ENDIAN, symbol)?.escape_ascii();
                let target = definition(symbol).ok_or_else(|| format!("`{name}` is undefined"))?;
                let (kind, addend) = (entry.r_type(ENDIAN, false), entry.r_addend(ENDIAN));
                relocations.push(Relocation { kind, place, target, addend });
            }
        }
        Ok(Self { header, sections, symbols, relocations })
    }

    fn address(&self, place: Place) -> u64 {
        self.sections[place.section].address + place.offset
    }

    fn relocate(&mut self) -> Result<()> {
        for &Relocation { kind, place, target, addend } in &self.relocations {
            let target = self.address(target).wrapping_add_signed(addend);
            let distance = target.wrapping_sub(self.address(place)).to_le_bytes();
            let field = match kind {
                R_AMDGPU_REL64 => &distance[..],
                R_AMDGPU_REL32_LO => &distance[..4],
                R_AMDGPU_REL32_HI => &distance[4..],
                _ => return Err(format!("a relocation has the unknown type {kind}").into()),
            };
            let bytes = &mut self.sections[place.section].bytes[place.offset as usize..];
            bytes[..field.len()].copy_from_slice(field);
        }
        Ok(())
    }

    /// The file has three segments: everything that is only read, the code, and `.dynamic`. Each
    /// lies a page further in memory than the one before, so that no two share a page.
    fn write(mut self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut out = Writer::new(ENDIAN, true, &mut file);

        out.reserve_null_section_index();
        let headers = SECTIONS
            .map(|(name, ..)| (out.add_section_name(name.as_bytes()), out.reserve_section_index()));
        out.reserve_dynsym_section_index();
        out.reserve_hash_section_index();
        out.reserve_dynstr_section_index();
        out.reserve_dynamic_section_index();
        out.reserve_symtab_section_index();
        out.reserve_strtab_section_index();
        out.reserve_shstrtab_section_index();

        out.reserve_null_symbol_index();
        out.reserve_null_dynamic_symbol_index();
        let (mut all, mut exported) = (Vec::new(), Vec::new());
        for (number, symbol) in self.symbols.iter().enumerate() {
            out.reserve_symbol_index(Some(headers[symbol.place.section].1));
            all.push((number, out.add_string(symbol.name)));
            if !symbol.entry.is_local() {
                out.reserve_dynamic_symbol_index();
                exported.push((number, out.add_dynamic_string(symbol.name)));
            }
        }
        let chains = out.dynamic_symbol_count();

        out.reserve_file_header();
        out.reserve_program_headers(5);
        let dynsym = out.reserve_dynsym() as u64;
        let hash = out.reserve_hash(1, chains) as u64;
        let dynstr = out.reserve_dynstr() as u64;
        for (number, section) in self.sections.iter_mut().enumerate() {
            section.file_offset = out.reserve(section.bytes.len(), section.alignment.max(1));
            section.address = section.file_offset as u64 + if number == TEXT { PAGE } else { 0 };
        }
        let tags = [
            (elf::DT_SYMTAB, dynsym),
            (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64),
            (elf::DT_STRTAB, dynstr),
            (elf::DT_STRSZ, out.dynstr_len() as u64),
            (elf::DT_HASH, hash),
            (elf::DT_NULL, 0),
        ];
        let dynamic = out.reserve_dynamic(tags.len())..out.reserved_len();
        let dynamic_address = dynamic.start as u64 + 2 * PAGE;
        out.reserve_symtab();
        out.reserve_strtab();
        out.reserve_shstrtab();
        out.reserve_section_headers();
        self.relocate()?;

        out.write_file_header(&FileHeader {
            os_abi: self.header.e_ident.os_abi,
            abi_version: self.header.e_ident.abi_version,
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: self.header.e_flags(ENDIAN),
        })?;
        let [note, rodata, text] = [NOTE, RODATA, TEXT].map(|number| {
            let section = &self.sections[number];
            section.file_offset..section.file_offset + section.bytes.len()
        });
        out.write_align_program_headers();
        for (p_type, flags, bytes, address, p_align) in [
            (elf::PT_LOAD, 0, 0..rodata.end, 0, PAGE),
            (elf::PT_LOAD, elf::PF_X, text, self.sections[TEXT].address, PAGE),
            (elf::PT_LOAD, elf::PF_W, dynamic.clone(), dynamic_address, PAGE),
            (elf::PT_DYNAMIC, elf::PF_W, dynamic, dynamic_address, 8),
            (elf::PT_NOTE, 0, note, self.sections[NOTE].address, 4),
        ] {
            out.write_program_header(&ProgramHeader {
                p_type,
                p_flags: elf::PF_R | flags,
                p_offset: bytes.start as u64,
                p_vaddr: address,
                p_paddr: address,
                p_filesz: bytes.len() as u64,
                p_memsz: bytes.len() as u64,
                p_align,
            });
        }

        let sym = |&(number, name): &(usize, _)| {
            let Symbol { place, entry, .. } = self.symbols[number];
            Sym {
                name: Some(name),
                section: Some(headers[place.section].1),
                st_info: entry.st_info,
                st_other: entry.st_other,
                st_shndx: 0,
                st_value: self.address(place),
                st_size: entry.st_size(ENDIAN),
            }
        };
        out.write_null_dynamic_symbol();
        exported.iter().for_each(|symbol| out.write_dynamic_symbol(&sym(symbol)));
        // With one bucket, every hash leads to it.
        out.write_hash(1, chains, |number| (number > 0).then_some(0));
        out.write_dynstr();
        for section in &self.sections {
            out.pad_until(section.file_offset);
            out.write(&section.bytes);
        }
        out.write_align_dynamic();
        tags.into_iter().for_each(|(tag, value)| out.write_dynamic(tag, value));
        out.write_null_symbol();
        all.iter().for_each(|symbol| out.write_symbol(&sym(symbol)));
        out.write_strtab();
        out.write_shstrtab();

        out.write_null_section_header();
        for (number, section) in self.sections.iter().enumerate() {
            out.write_section_header(&SectionHeader {
                name: Some(headers[number].0),
                sh_type: SECTIONS[number].1,
                sh_flags: SECTIONS[number].2.into(),
                sh_addr: section.address,
                sh_offset: section.file_offset as u64,
                sh_size: section.bytes.len() as u64,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: section.alignment as u64,
                sh_entsize: 0,
            });
        }
        out.write_dynsym_section_header(dynsym, 1);
        out.write_hash_section_header(hash);
        out.write_dynstr_section_header(dynstr);
        out.write_dynamic_section_header(dynamic_address);
        out.write_symtab_section_header((1 + all.len() - exported.len()) as u32);
        out.write_strtab_section_header();
        out.write_shstrtab_section_header();
        Ok(file)
    }
}
