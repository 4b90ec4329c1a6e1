use roundonce_ptx_sim::{Error, Launch, Program};

/// Memory for one launch. The kernel may use the first 32 bytes.
#[derive(Default)]
#[repr(align(16))]
struct Words([u64; 8]);

/// A module whose entry has the address of its memory in `%out`, and registers of each width.
pub fn module(header: &str, items: &str, body: &str) -> String {
    format!(
        "{header}\n.address_size 64\n{items}\n.visible .entry test(.param .u64 out) {{
            .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<4>; .reg .b64 %d<4>, %out;
            ld.param.u64 %out, [out];\n{body}\nret; }}"
    )
}

pub const HOPPER: &str = ".version 7.8 .target sm_90";

/// The four words of memory after a launch.
pub fn launch(text: &str, grid: u32, block: u32) -> Result<[u64; 4], Error> {
    let mut words = Words::default();
    let start = words.0.as_mut_ptr().expose_provenance() as u64;
    let range = start..start + 32;
    let (parameters, memory) = (&[&start.to_le_bytes()[..]], &[range]);
    // SAFETY: the range lies in `words`.
    unsafe {
        Program::parse(text)?.launch(&Launch { entry: "test", grid, block, parameters, memory })
    }?;
    Ok(*words.0.first_chunk().unwrap())
}
