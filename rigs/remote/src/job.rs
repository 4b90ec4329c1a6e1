//! One launch as an image of the guest's memory. It starts with `struct job` of `guest/job.h`.

use crate::Model;
use crate::link::Linked;
use roundonce_check::BUFFER_LENGTH;
use roundonce_ir::{Fault, Param, Role};
use std::ops::Range;

/// The guest's memory: the code, then the job.
pub const CODE: usize = 4 << 20;
pub const JOB: usize = 16 << 20;
pub const END: usize = 64 << 20;

const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;
/// Wider than any group of vectors that a loop stores at once.
const MARGIN: usize = 1024;
const CANARY: u8 = 0xa5;
const HEADER_WORDS: usize = 20;

/// A copy of the caller's memory, which an output in place shares with its input.
struct Array {
    original: *mut u8,
    place: Range<usize>,
    param: usize,
    written: bool,
}

pub struct Job {
    bytes: Vec<u8>,
    arrays: Vec<Array>,
    args: Vec<usize>,
    /// The address and the element size of each output.
    outputs: Vec<(usize, usize)>,
    /// Pages that fault.
    fences: Vec<usize>,
    scratch: Range<usize>,
    count: usize,
}

impl Job {
    /// # Safety
    /// As for [`roundonce_ir::Executable::run`], with buffers of the suite's length.
    pub unsafe fn new(
        params: &[Param],
        args: &[*mut u8],
        count: usize,
        scratch_bytes: usize,
    ) -> Result<Self, Fault> {
        let mut job = Self {
            bytes: vec![0; 8 * HEADER_WORDS],
            arrays: Vec::new(),
            args: Vec::new(),
            outputs: Vec::new(),
            fences: Vec::new(),
            scratch: 0..0,
            count,
        };
        for (position, (param, &original)) in params.iter().zip(args).enumerate() {
            let elements = match param.role {
                Role::Input | Role::Output => count,
                Role::Scalar => 1,
                Role::Buffer => BUFFER_LENGTH,
                Role::Host => Err("a guest cannot call the host")?,
            };
            let length = elements * param.ty.size();
            let same = |array: &Array| array.original == original && array.place.len() == length;
            let index = job.arrays.iter().position(same).unwrap_or_else(|| {
                let place = job.reserve(original.addr(), length);
                // SAFETY: the argument has that many bytes.
                unsafe { original.copy_to(job.bytes[place.clone()].as_mut_ptr(), length) };
                job.arrays.push(Array { original, place, param: position, written: false });
                job.arrays.len() - 1
            });
            let array = &mut job.arrays[index];
            array.written |= matches!(param.role, Role::Output | Role::Buffer);
            let address = JOB + array.place.start;
            job.args.push(address);
            job.outputs.extend((param.role == Role::Output).then_some((address, param.ty.size())));
        }
        // Scratch memory is aligned as by `malloc`, and no better.
        job.scratch = job.reserve(16, scratch_bytes);
        Ok(job)
    }

    /// Room between canaries, aligned like `address`. A fence follows if that ends with its page.
    fn reserve(&mut self, address: usize, length: usize) -> Range<usize> {
        let fenced = (address + length).is_multiple_of(PAGE);
        let earliest = self.bytes.len() + MARGIN;
        let period = if fenced { PAGE } else { CACHE_LINE };
        let start = earliest + address.wrapping_sub(earliest) % period;
        let end = start + length;
        self.fences.extend(fenced.then_some(JOB + end));
        self.append(&vec![CANARY; end + if fenced { PAGE } else { MARGIN } - self.bytes.len()]);
        start..end
    }

    /// Returns the address of the bytes, and keeps the next ones aligned to a word.
    fn append(&mut self, bytes: &[u8]) -> usize {
        let address = JOB + self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), CANARY);
        address
    }

    /// The entry, the start and the end of each call, as the host's runtime would make them.
    fn calls(&self, code: &Linked, streaming: bool) -> [[usize; 3]; 2] {
        let aligned = |index: &usize| {
            let starts_line = |&(address, size): &(usize, usize)| {
                (address + index * size).is_multiple_of(CACHE_LINE)
            };
            self.outputs.iter().all(starts_line)
        };
        let start = (0..CACHE_LINE.min(self.count)).find(aligned);
        match code.streaming_entry.filter(|_| streaming).zip(start) {
            Some((entry, start)) => [[code.entry, 0, start], [entry, start, self.count]],
            None => [[code.entry, 0, self.count], [0; 3]],
        }
    }

    /// The bytes to send, with the code if it `is_new` to the guest.
    pub fn request(
        &mut self,
        code: &Linked,
        is_new: bool,
        streaming: bool,
        float_state: u64,
    ) -> Result<&[u8], Fault> {
        let words = |words: &[usize]| -> Vec<u8> {
            words.iter().flat_map(|&word| (word as u64).to_le_bytes()).collect()
        };
        let args = self.append(&words(&self.args));
        let fences = self.append(&words(&self.fences));
        let new_code = if is_new { &code.bytes[..] } else { &[] };
        let code_address = self.append(new_code);
        if self.bytes.len() > END - JOB {
            Err(format!("a guest has room for {} MiB", (END - JOB) >> 20))?;
        }
        let calls = self.calls(code, streaming);
        let header = [
            &[args, JOB + self.scratch.start, float_state as usize][..],
            &[0; 6],
            &[self.bytes.len(), code_address, new_code.len(), fences, self.fences.len()],
            calls.as_flattened(),
        ];
        self.bytes[..8 * HEADER_WORDS].copy_from_slice(&words(&header.concat()));
        Ok(&self.bytes)
    }

    /// Copies the results to the caller, unless the reply shows that the kernel did anything else.
    ///
    /// # Safety
    /// The arguments of [`new`](Self::new) are still valid.
    pub unsafe fn finish(mut self, reply: &[u8], model: Model) -> Result<(), Fault> {
        let word = |index: usize| u64::from_le_bytes(reply.as_chunks().0[index]);
        let [before, after, clobbered, fault, pc, address] = [3, 4, 5, 6, 7, 8].map(word);
        if let Some(number) = fault.checked_sub(1) {
            let cause = match (model, number) {
                (Model::Bochs(_), 6) | (Model::Qemu(..), 4) => "an illegal instruction".into(),
                (Model::Bochs(_), 14) | (Model::Qemu(..), 11) => {
                    format!("a bad access at {}", self.describe(address as usize))
                }
                (Model::Bochs(_), _) => format!("exception {number}"),
                (Model::Qemu(..), _) => format!("signal {number}"),
            };
            let place = self.describe(pc as usize);
            Err(format!("{cause}, from {place}, under the float state {before:#x}"))?;
        }
        if let Some(position) = clobbered.checked_sub(1) {
            let register = model.architecture().saved.split(' ').nth(position as usize);
            Err(format!("it changes {}", register.unwrap_or("the job's header")))?;
        }
        if before != after {
            Err(format!("it changes the float state from {before:#x} to {after:#x}"))?;
        }
        let written = || self.arrays.iter().filter(|array| array.written);
        let free = written().map(|array| array.place.clone());
        for place in free.chain([0..8 * HEADER_WORDS, self.scratch.clone()]) {
            self.bytes[place.clone()].copy_from_slice(&reply[place]);
        }
        if self.bytes != reply {
            let offset = self.bytes.iter().zip(reply).take_while(|(a, b)| a == b).count();
            Err(format!("it writes to {}", self.describe(JOB + offset)))?;
        }
        for Array { original, place, .. } in written() {
            // SAFETY: the array came from there, and the kernel may write to it.
            unsafe { original.copy_from(reply[place.clone()].as_ptr(), place.len()) };
        }
        Ok(())
    }

    /// An address of the guest, relative to the nearest thing.
    fn describe(&self, address: usize) -> String {
        if (CODE..JOB).contains(&address) {
            return format!("code+{:#x}", address - CODE);
        }
        let Some(offset) = address.checked_sub(JOB).filter(|&offset| offset < self.bytes.len())
        else {
            return format!("{address:#x}");
        };
        let arrays = self.arrays.iter().map(|array| (format!("@p{}", array.param), &array.place));
        let (name, place) = arrays
            .chain([("scratch".into(), &self.scratch)])
            .min_by_key(|(_, place)| offset.abs_diff(offset.clamp(place.start, place.end)))
            .expect("there is scratch memory");
        format!("byte {} of {name}", offset as isize - place.start as isize)
    }
}
