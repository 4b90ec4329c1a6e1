//! A module's kernel, over arrays on the host, on the device or both.

use crate::{Abilities, Buffer, Context, Error, Kernel, Result, Transfer, Word};
use roundonce_ir::{Kind, Module, Param, Role};
use roundonce_opencl_c::{Code, Passing};
use std::ops::Range;

/// The host's arrays take this much of the device's memory at a time.
const CHUNK_BYTES: usize = 16 << 20;
/// Each array in the staging memory starts on a line of any cache.
const ALIGNMENT: usize = 256;
const GROUP: usize = Module::GROUP as usize;
/// Large local arrays take this much of the device's memory, so only so many invocations run at once.
const SCRATCH_BYTES: usize = 64 << 20;

/// What a call gives for one parameter.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A scalar's bits, zero-extended.
    Scalar(u64),
    /// The address of an input, an output or a buffer that is packed on the device.
    Packed(usize),
    /// An input or output on the host, with what packs or unpacks it.
    Host(Transfer<'a>),
    /// An output that nobody wants.
    Discarded,
}

/// A module that is loaded on a device.
pub struct Routine {
    context: &'static Context,
    kernel: Kernel,
    params: Vec<Param>,
    passing: Passing,
    /// The size of every work group. Some drivers compile a kernel again for each size.
    group: usize,
    /// The bytes that each work item needs for its local arrays, unless they are private.
    scratch_bytes: Option<usize>,
    /// Whether it has buffers or asks for its index, so that it cannot run in chunks.
    is_indexed: bool,
}

/// Device memory for one chunk of the arrays that the kernel cannot use where they lie.
struct Staging {
    buffer: Buffer,
    /// For each parameter that is staged, its offset in bytes.
    offsets: Vec<Option<usize>>,
}

impl Routine {
    /// Compiles a well-formed module for these abilities. `fused` says whether `mul_add` rounds once.
    pub fn load(
        context: &'static Context,
        module: &Module,
        fused: bool,
        abilities: &Abilities,
    ) -> Result<Self> {
        let (params, most) = (module.params.clone(), context.description.most_argument_bytes);
        let buffers = params.iter().filter(|param| param.role == Role::Buffer).count();
        let fits = |passing: &Passing| passing.bytes(&params) <= most;
        let passing =
            [Passing::Offsets, Passing::Table].into_iter().find(fits).ok_or_else(|| {
                Error::Limit(format!(
                    "the kernel indexes {buffers} arrays, whose addresses do not fit in the {most} \
                 bytes of arguments that the OpenCL device takes"
                ))
            })?;
        let code = Code::compile(module, fused, abilities)?;
        let kernel = Kernel::build(context, &code.source("run", passing), c"run")?;
        let largest = kernel.largest_group()?.max(1);
        if module.has_groups() && largest < GROUP {
            return Err(Error::Limit(format!(
                "the kernel needs work groups of {GROUP}, and the OpenCL device allows it {largest}"
            )));
        }
        let mut is_indexed = buffers > 0;
        module.kernel.body.walk(&mut |inst| is_indexed |= inst.kind == Kind::Index);
        let (group, scratch_bytes) = (GROUP.min(1 << largest.ilog2()), code.scratch_bytes(passing));
        Ok(Self { context, kernel, params, passing, group, scratch_bytes, is_indexed })
    }

    /// Queues `count` invocations. It returns once it has no more use for the host's arrays.
    ///
    /// # Safety
    ///
    /// There is one argument of a fitting kind for each parameter. Those on the device are aligned,
    /// and hold every element that the kernel uses. A module with groups runs only whole ones.
    pub unsafe fn launch(&self, args: &[Argument<'_>], count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let staged_size = |(arg, param): (&Argument<'_>, &Param)| match arg {
            Argument::Host(_) | Argument::Discarded => param.ty.size(),
            _ if self.passing == Passing::Table && param.role.is_stream() => param.ty.size(),
            _ => 0,
        };
        let sizes = Vec::from_iter(args.iter().zip(&self.params).map(staged_size));
        let chunk = match CHUNK_BYTES.checked_div(sizes.iter().sum()) {
            Some(fitting) if !self.is_indexed => fitting.max(1).next_multiple_of(GROUP).min(count),
            _ => count,
        };
        let staging = self.staging(&sizes, chunk)?;
        for start in (0..count).step_by(chunk) {
            let (range, staging) = (start..count.min(start + chunk), staging.as_ref());
            self.stage(Role::Input, args, staging, &range)?;
            let words = self.words(args, staging, &range)?;
            // SAFETY: the words follow `self.passing`, and the caller vouches for the arrays.
            unsafe { self.enqueue(words, range.len())? };
            self.stage(Role::Output, args, staging, &range)?;
        }
        Ok(())
    }

    /// Queues the kernel, in as many slices as share any scratch memory in turn.
    ///
    /// # Safety
    ///
    /// The words are the kernel's arguments for `count` invocations, up to the scratch memory.
    unsafe fn enqueue(&self, mut words: Vec<Word>, count: usize) -> Result<()> {
        let items = count.next_multiple_of(self.group);
        let fitting = |bytes: usize| (SCRATCH_BYTES / bytes / GROUP).max(1) * GROUP;
        let slice = self.scratch_bytes.map_or(items, fitting).min(items);
        let scratch = self.scratch_bytes.map(|bytes| Buffer::new(self.context, bytes * slice));
        let scratch = scratch.transpose()?;
        words.extend(scratch.as_ref().map(|scratch| Word::Buffer(scratch.address())));
        // SAFETY: the scratch memory has room for a slice, and the caller vouches for the rest.
        (0..items).step_by(slice).try_for_each(|start| unsafe {
            self.kernel.launch(&words, start..items.min(start + slice), Some(self.group))
        })
    }

    /// Room for any table, and for `chunk` elements of each size.
    fn staging(&self, sizes: &[usize], chunk: usize) -> Result<Option<Staging>> {
        let mut end =
            if self.passing == Passing::Table { size_of::<u64>() * sizes.len() } else { 0 };
        let place = |&size: &usize| {
            (size > 0).then(|| {
                let start = end.next_multiple_of(ALIGNMENT);
                end = start + size * chunk;
                start
            })
        };
        let offsets = sizes.iter().map(place).collect();
        (end > 0)
            .then(|| Ok(Staging { buffer: Buffer::new(self.context, end)?, offsets }))
            .transpose()
    }

    /// Copies a range of each staged input in, or of each staged output out.
    fn stage(
        &self,
        role: Role,
        args: &[Argument<'_>],
        staging: Option<&Staging>,
        range: &Range<usize>,
    ) -> Result<()> {
        let Some(Staging { buffer, offsets }) = staging else { return Ok(()) };
        for ((arg, param), offset) in args.iter().zip(&self.params).zip(offsets) {
            let Some(offset) = offset.filter(|_| param.role == role) else { continue };
            let (staged, size) = (buffer.address() + offset, param.ty.size());
            let bytes = range.len() * size;
            match *arg {
                Argument::Host(transfer) => {
                    let position = |byte| range.start + byte / size;
                    let by_bytes = |part: Range<usize>, packed| {
                        transfer(position(part.start)..position(part.end), packed)
                    };
                    match role {
                        Role::Input => self.context.upload(staged, bytes, &by_bytes)?,
                        _ => self.context.download(staged, bytes, &by_bytes)?,
                    }
                }
                Argument::Packed(first) => match (role, first + range.start * size) {
                    (Role::Input, own) => self.context.copy(own, staged, bytes)?,
                    (_, own) => self.context.copy(staged, own, bytes)?,
                },
                Argument::Scalar(_) | Argument::Discarded => {}
            }
        }
        Ok(())
    }

    /// The kernel's arguments for a range. Any table that they point to is written.
    fn words(
        &self,
        args: &[Argument<'_>],
        staging: Option<&Staging>,
        range: &Range<usize>,
    ) -> Result<Vec<Word>> {
        let (mut words, mut table) = (Vec::new(), Vec::new());
        for (position, (arg, param)) in args.iter().zip(&self.params).enumerate() {
            let size = param.ty.size();
            let staged = staging.and_then(|it| Some(it.buffer.address() + it.offsets[position]?));
            let (address, bytes) = match (*arg, staged) {
                (_, Some(staged)) => (Some(staged), 0),
                (Argument::Packed(first), _) if param.role == Role::Buffer => (Some(first), 0),
                (Argument::Packed(first), _) => {
                    (Some(first + range.start * size), range.len() * size)
                }
                _ => (None, 0),
            };
            let number = match (*arg, address) {
                (_, Some(address)) => (self.context.locate(address, bytes)?.1 / size) as u64,
                (Argument::Scalar(bits), _) => bits,
                _ => unreachable!("every array has an address"),
            };
            if self.passing == Passing::Table {
                words.extend(address.filter(|_| staged.is_none()).map(Word::Buffer));
                table.extend(number.to_ne_bytes());
            } else {
                words.extend(address.map(Word::Buffer).into_iter().chain([Word::Number(number)]));
            }
        }
        if let (Passing::Table, Some(Staging { buffer, .. })) = (self.passing, staging) {
            // SAFETY: each range lies within the table, and the device gives room for it.
            self.context.upload(buffer.address(), table.len(), &|part, packed| unsafe {
                packed.copy_from_nonoverlapping(table[part.clone()].as_ptr(), part.len())
            })?;
            words.insert(0, Word::Buffer(buffer.address()));
        }
        words.push(Word::Number(range.len() as u64));
        Ok(words)
    }
}
