//! Reads at `index` plus a uniform value, which a back end may turn into vector loads.
//!
//! Each launch reads a buffer's last element, and the page after that faults.

use crate::launch::{BUFFER_LENGTH, Layout};
use crate::suite::Trial;
use crate::{Report, Suite};
use roundonce_ir::{DType, Module};

/// Around the sizes of groups.
const COUNTS: [usize; 14] = [1, 3, 4, 7, 8, 15, 16, 17, 31, 32, 63, 64, 65, 150];
const STEPS: usize = 3;

pub fn run(suite: &Suite) -> Report {
    let test = |&ty: &DType| {
        let module = kernel(ty);
        let trial = |count: usize| {
            let mut columns = vec![Vec::new(); module.params.len()];
            columns[1] = vec![(BUFFER_LENGTH - STEPS * count) as u64];
            columns[2] = vec![count as u64];
            Trial::interpreted(&module, true, columns, vec![Layout::plain(count)])
        };
        suite.test(&format!("consecutive reads of {ty}"), &module, true, &COUNTS.map(trial))
    };
    DType::ALL.iter().map(test).sum()
}

/// `past` runs over the end of the buffer, and `before` starts below zero.
fn kernel(ty: DType) -> Module {
    let text = format!(
        "version 1
buffer @x: {ty}
scalar @start: u32
scalar @pitch: u32
output @plain: {ty}
output @earlier: {ty}
output @last: {ty}
output @past: {ty}
output @before: {ty}
output @branched: {ty}
output @never: {ty}
output @folded: f64
kernel {{
  %i = index
  %start = load @start
  %pitch = load @pitch
  %plain = read @x, bool:true, %i
  %column = add %start, %i
  %steps, %end, %earlier, %last, %folded = loop u32:0, u32:0, %plain, %plain, f64:0 (%step, %offset, %old, %new, %sum) {{
    %at = add %column, %offset
    %v = read @x, bool:true, %at
    %wide = cast.f64 %v
    %size = abs %wide
    %small = lt %size, f64:1000
    %term = select %small, %wide, f64:0.5
    %next_sum = fma %sum, f64:3, %term
    %next_step = add %step, u32:1
    %next_offset = add %offset, %pitch
    %more = lt %next_step, u32:{STEPS}
    yield %more, %next_step, %next_offset, %new, %v, %next_sum
  }}
  %high = add %i, u32:{high}
  %inside = lt %high, u32:{BUFFER_LENGTH}
  %past = read @x, %inside, %high
  %low = add %i, u32:0xfffffffd
  %above = lt %low, u32:{BUFFER_LENGTH}
  %before = read @x, %above, %low
  %branched = if %inside {{
    %w = read @x, bool:true, %high
    yield %w
  }} else {{
    yield %plain
  }}
  %empty = eq %pitch, u32:0
  %never = read @x, %empty, %high
  store @plain, %plain
  store @earlier, %earlier
  store @last, %last
  store @past, %past
  store @before, %before
  store @branched, %branched
  store @never, %never
  store @folded, %folded
}}",
        high = BUFFER_LENGTH - 70,
    );
    text.parse().expect("a well-formed kernel")
}
