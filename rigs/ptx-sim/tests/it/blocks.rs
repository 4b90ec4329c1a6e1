//! Shared memory and barriers.

use crate::support::{HOPPER, launch, module};

/// `%r0` is the thread's number among four, `%d0` the address of its word, and `%d1` that of the next.
fn with_words(body: &str) -> String {
    let start = ".shared .align 8 .b8 words[16]; mov.u64 %d3, words;
        mov.u32 %r0, %tid.x; mad.wide.u32 %d0, %r0, 4, %d3;
        add.u32 %r1, %r0, 1; and.b32 %r1, %r1, 3; mad.wide.u32 %d1, %r1, 4, %d3;
        setp.eq.u32 %p0, %r0, 0; setp.eq.u32 %p3, %r0, 3;";
    module(HOPPER, "", &format!("{start}\n{body}"))
}

#[test]
fn values_pass_between_threads_and_local_variables_last() {
    let body = ".local .b32 kept; st.local.b32 [kept], %r0;
        mov.b32 %r2, %r0; mov.b32 %r3, 0;
        again: st.shared.u32 [%d0], %r2; bar.sync 0; ld.shared.u32 %r2, [%d1]; bar.sync 0;
        add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 3; @%p1 bra again;
        ld.local.b32 %r3, [kept]; mad.wide.u32 %d2, %r0, 8, %out; st.global.v2.u32 [%d2], {%r2, %r3};";
    assert_eq!(launch(&with_words(body), 2, 4), Ok([3, 1 << 32, 2 << 32 | 1, 3 << 32 | 2]));
}

#[test]
fn threads_need_no_barrier_for_their_own_bytes_or_only_to_read() {
    let body = "st.shared.u32 [%d0], 1; ld.shared.u32 %r2, [%d0]; st.shared.u32 [%d0], 2;
        bar.sync 0; ld.shared.u32 %r2, [words]; ld.shared.u32 %r2, [%d1]; bar.sync 0;
        cvt.u64.u32 %d2, %r0; add.u64 %d2, %d2, %d3; st.shared.u8 [%d2], %r0; bar.sync 0;
        ld.shared.u64 %d2, [words]; @%p0 st.global.u64 [%out], %d2;";
    assert_eq!(launch(&with_words(body), 1, 4), Ok([0x2_0302_0100, 0, 0, 0]));
}

/// Each race is there with its two threads in either order.
#[test]
fn races_are_found() {
    for body in [
        "@%p0 st.shared.u32 [words], 1; @%p3 ld.shared.u32 %r2, [words];",
        "@%p3 st.shared.u32 [words], 1; @%p0 ld.shared.u32 %r2, [words];",
        "ld.shared.u32 %r2, [words]; @%p0 st.shared.u32 [words], 1;",
        "ld.shared.u32 %r2, [words]; @%p3 st.shared.u32 [words], 1;",
        "st.shared.u32 [words], 1;",
        "@%p0 st.shared.u8 [words+7], 1; @%p3 ld.shared.u64 %d2, [words];",
    ] {
        let text = with_words(&format!("st.shared.u32 [%d0], 0; bar.sync 0; {body}"));
        let error = launch(&text, 1, 4).expect_err(body);
        assert!(error.message.starts_with("a race"), "{body}: {error}");
    }
}

#[test]
fn other_misuse_is_found() {
    for (body, cause) in [
        ("@%p0 st.shared.u32 [%d0], 1; bar.sync 0; ld.shared.u32 %r2, [%d0];", "never written"),
        // Only the block that runs first writes.
        (
            "mov.u32 %r2, %ctaid.x; setp.eq.u32 %p1, %r2, 1; @%p1 st.shared.u32 [%d0], 1;
            bar.sync 0; ld.shared.u32 %r2, [%d0];",
            "never written, in thread 3 of block 0",
        ),
        ("@%p0 ret; bar.sync 0;", "same barrier"),
        ("@%p3 ret; bar.sync 0;", "same barrier"),
        ("@%p0 bar.sync 0; @!%p0 bar.sync 0;", "same barrier"),
        ("bar.sync 0; @%p0 bar.sync 0;", "same barrier"),
        (".shared .b32 more[4]; st.shared.u32 [%d0+4], 1;", "out-of-bounds"),
        ("st.global.u32 [%d0], 1;", "out-of-bounds"),
        ("st.shared.u32 [%out], 1;", "out-of-bounds"),
        ("st.shared.u64 [%d0], 1;", "misaligned"),
        (".shared .b8 more[49137];", "more than 49152 bytes"),
        ("bar.sync 1;", "unknown instruction"),
    ] {
        let error = launch(&with_words(body), 2, 4).expect_err(body);
        assert!(error.message.contains(cause), "{body}: {error}");
    }
}

#[test]
fn an_entry_may_require_a_size_of_block() {
    let text = module(HOPPER, "", "").replace("out) {", "out) .reqntid 4 {");
    assert!(launch(&text, 1, 4).is_ok());
    assert!(launch(&text, 1, 3).unwrap_err().message.contains("blocks of 4 threads"));
}
