//! The working memory of a tile, which each thread keeps for its next.

use std::cell::Cell;

/// The `u64`s in a cache line.
const LINE: usize = 8;

thread_local! {
    static SPARE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// Arrays that each start a cache line, and hold any bits at first.
pub(super) struct Memory<const N: usize> {
    words: Vec<u64>,
    pub arrays: [*mut u64; N],
}

impl<const N: usize> Memory<N> {
    /// Each length counts `u64`s.
    pub fn new(lengths: [usize; N]) -> Self {
        let mut words = SPARE.try_with(Cell::take).unwrap_or_default();
        let needed = lengths.iter().map(|it| it.next_multiple_of(LINE)).sum::<usize>() + LINE;
        if words.len() < needed {
            words = vec![0; needed];
        }
        let mut next = words.as_mut_ptr().map_addr(|it| it.next_multiple_of(8 * LINE));
        let arrays = lengths.map(|length| {
            let end = next.wrapping_add(length.next_multiple_of(LINE));
            std::mem::replace(&mut next, end)
        });
        Self { words, arrays }
    }
}

impl<const N: usize> Drop for Memory<N> {
    fn drop(&mut self) {
        // A thread that is ending has no next tile.
        _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.words)));
    }
}
