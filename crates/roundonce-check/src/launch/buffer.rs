//! An array between canary bytes.

use super::Placement;
use super::fence::Fenced;
use std::ops::Range;

const CANARY: u8 = 0xa5;
const CACHE_LINE: usize = 64;
/// Wider than any group of vectors that a loop stores at once.
const MARGIN: usize = 1024;

enum Memory {
    Heap(Vec<u8>),
    Fenced(Fenced),
}

pub struct Buffer {
    memory: Memory,
    elements: Range<usize>,
    size: usize,
}

impl Buffer {
    /// Room for `count` elements of `size` bytes, for the parameter at `position`.
    pub fn new(size: usize, count: usize, placement: Placement, position: usize) -> Self {
        let length = size * count;
        let offset = match placement {
            Placement::Aligned => 0,
            Placement::Elements(step) => step * (position + 1) * size,
            Placement::Bytes(step) => step * (position + 1),
            Placement::Fenced => match Fenced::new(MARGIN + length, CANARY) {
                Some(memory) => {
                    let elements = MARGIN..MARGIN + length;
                    return Self { memory: Memory::Fenced(memory), elements, size };
                }
                None => 0,
            },
        };
        let bytes = vec![CANARY; length + 2 * MARGIN + CACHE_LINE];
        let start = MARGIN + offset.wrapping_sub(bytes.as_ptr().addr()) % CACHE_LINE;
        Self { memory: Memory::Heap(bytes), elements: start..start + length, size }
    }

    fn bytes(&self) -> &[u8] {
        match &self.memory {
            Memory::Heap(bytes) => bytes,
            Memory::Fenced(fenced) => fenced.bytes(),
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Heap(bytes) => bytes,
            Memory::Fenced(fenced) => fenced.bytes_mut(),
        }
    }

    pub fn address(&mut self) -> *mut u8 {
        self.bytes_mut().as_mut_ptr().wrapping_add(self.elements.start)
    }

    /// Where an element's bytes lie among those of a `u64`.
    fn significant(&self) -> Range<usize> {
        if cfg!(target_endian = "little") { 0..self.size } else { 8 - self.size..8 }
    }

    pub fn write(&mut self, values: &[u64]) {
        let (elements, significant) = (self.elements.clone(), self.significant());
        let slots = self.bytes_mut()[elements].chunks_exact_mut(significant.len());
        for (slot, value) in slots.zip(values) {
            slot.copy_from_slice(&value.to_ne_bytes()[significant.clone()]);
        }
    }

    pub fn read(&self) -> Vec<u64> {
        let value = |slot: &[u8]| {
            let mut bytes = [0; 8];
            bytes[self.significant()].copy_from_slice(slot);
            u64::from_ne_bytes(bytes)
        };
        self.bytes()[self.elements.clone()].chunks_exact(self.size).map(value).collect()
    }

    pub fn margins_are_intact(&self) -> bool {
        let intact = |margin: &[u8]| *margin == [CANARY; MARGIN + CACHE_LINE][..margin.len()];
        intact(&self.bytes()[..self.elements.start]) && intact(&self.bytes()[self.elements.end..])
    }
}
