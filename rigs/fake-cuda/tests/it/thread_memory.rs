//! The memory that a kernel takes for each thread.

use crate::support::*;
use roundonce::dsl::*;
use roundonce::{Backend, ErrorKind, Options};

/// Each invocation finds zeros in an array of `len` u64, and reads back what it wrote there.
fn use_local_array(len: u32, invocations: u32) -> roundonce::Result<()> {
    let program = Program::<(InOut<u64>,)>::new(["x"], |k, (x,)| {
        let (notes, slot) = (k.array::<u64>("notes", len as usize), k.index() % 3);
        notes.set(slot, notes.get(slot) + x.get());
        notes.set(len - 1, notes.get(len - 1) + 7);
        x.set(notes.get(0) + notes.get(1) + notes.get(2) + notes.get(len - 1));
    });
    let mut x = Vec::from_iter(0..u64::from(invocations));
    program.compile(&Options::new().backend(Backend::Cuda))?.launch(x.len(), (&mut x,))?;
    assert!(x.into_iter().eq(7..7 + u64::from(invocations)));
    Ok(())
}

#[test]
fn the_largest_local_arrays_take_only_what_their_threads_need() {
    with_fake(&[], || {
        use_local_array(32_768, 4).unwrap();
        assert_eq!([c"stack bytes", c"last threads"].map(count), [0, 4]);
        assert_nothing_is_held();
    });
}

#[test]
fn a_long_launch_takes_a_gibibyte_at_most() {
    with_fake(&[], || {
        // The executor would take long over it, so the launch is only looked at. The first two
        // waits are for the argument and the word that reports a bad index.
        fail(c"cuStreamSynchronize", 3, ILLEGAL_ADDRESS);
        use_local_array(32_768, 100_000).unwrap_err();
        assert_eq!(count(c"last threads"), (1 << 30) / (256 << 10));
    });
}

#[test]
fn fewer_threads_run_where_memory_is_short() {
    with_fake(&[("MEMORY", 100_000)], || {
        for (len, threads) in [(128, 128), (129, 64), (3000, 4), (12_000, 1)] {
            use_local_array(len, 100).unwrap();
            assert_eq!([c"stack bytes", c"last threads"].map(count), [0, threads], "{len}");
        }
        let error = use_local_array(13_000, 100).unwrap_err();
        assert_eq!(error.message(), "no memory is left for 104000 bytes on the GPU");
        assert_nothing_is_held();
    });
}

/// An eighth of 16 GiB is 7,943 bytes for each of 270,336 threads.
#[test]
fn stacks_may_take_an_eighth_of_the_card() {
    with_fake(&[("SPILLS", 7900)], || {
        use_local_array(5, 10).unwrap();
        let error = use_local_array(6, 10).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert_eq!(
            error.message(),
            "the kernel keeps so many values at once that each of the GPU's 270336 threads needs 7948 \
             bytes for them, and the limit on this GPU is 7943; split it into smaller kernels"
        );
    });
}
