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
    let test = |(name, module): (String, Module)| {
        let trial = |count: usize| {
            let mut columns = vec![Vec::new(); module.params.len()];
            columns[1] = vec![(BUFFER_LENGTH - STEPS * count) as u64];
            columns[2] = vec![count as u64];
            Trial::interpreted(&module, true, columns, vec![Layout::plain(count)])
        };
        suite.test(&name, &module, true, &COUNTS.map(trial))
    };
    let both = |&ty: &DType| {
        [(format!("consecutive reads of {ty}"), kernel(ty)), (format!("a tile of {ty}"), tile(ty))]
    };
    let nested = ("loops within a fold".into(), nested_loops());
    DType::NATIVE.iter().flat_map(both).chain([nested]).map(test).sum()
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

/// The loop of a matrix product: its counters serve only to index and to end it, in the first loop, and
/// in the second they also show.
fn tile(ty: DType) -> Module {
    let body = |second_row: &str| {
        format!(
            "%at = add %i, %offset
    %b = read @x, bool:true, %at
    %lower = add %k, u32:7
    %a0 = read @x, bool:true, %k
    %a1 = read @x, bool:true, %lower
    %wide_b = cast.f64 %b
    %wide_a0 = cast.f64 %a0
    %wide_a1 = cast.f64 %a1
    %counted = cast.f64 %k
    %next0 = fma %wide_a0, %wide_b, %sum0
    %next1 = fma %wide_a1, {second_row}, %sum1
    %next_k = add %k, u32:1
    %next_offset = add %offset, %pitch
    %more = lt %next_k, u32:{STEPS}
    yield %more, %next_k, %next_offset, %next0, %next1"
        )
    };
    let text = format!(
        "version 1
buffer @x: {ty}
scalar @start: u32
scalar @pitch: u32
output @upper: f64
output @lower: f64
output @end: u32
kernel {{
  %i = index
  %start = load @start
  %pitch = load @pitch
  %k0, %offset0, %upper0, %lower0 = loop u32:0, %start, f64:0, f64:1 (%k, %offset, %sum0, %sum1) {{
    {}
  }}
  %k1, %end, %upper1, %lower1 = loop u32:0, %start, %upper0, %lower0 (%k, %offset, %sum0, %sum1) {{
    {}
  }}
  store @upper, %upper1
  store @lower, %lower1
  store @end, %end
}}",
        body("%wide_b"),
        body("%counted")
    );
    text.parse().expect("a well-formed kernel")
}

/// Within a loop that all invocations go through together, one loop ends at each invocation's own count, and
/// another, whose counter only indexes, is in a branch that some take.
fn nested_loops() -> Module {
    let text = format!(
        "version 1
buffer @x: u32
scalar @start: u32
scalar @pitch: u32
output @total: u32
kernel {{
  %i = index
  %start = load @start
  %pitch = load @pitch
  %steps, %end, %total = loop u32:0, %start, u32:0 (%step, %offset, %sum) {{
    %at = add %i, %offset
    %v = read @x, bool:true, %at
    %count = and %i, u32:7
    %rounds, %own = loop u32:0, %sum (%round, %partial) {{
      %next_round = add %round, u32:1
      %next_partial = add %partial, %v
      %again = lt %next_round, %count
      yield %again, %next_round, %next_partial
    }}
    %takes = gt %count, u32:2
    %next_sum = if %takes {{
      %reads, %shared = loop u32:0, %own (%k, %so_far) {{
        %w = read @x, bool:true, %k
        %with = add %so_far, %w
        %next_k = add %k, u32:1
        %further = lt %next_k, u32:{STEPS}
        yield %further, %next_k, %with
      }}
      yield %shared
    }} else {{
      yield %own
    }}
    %next_step = add %step, u32:1
    %next_offset = add %offset, %pitch
    %more = lt %next_step, u32:{STEPS}
    yield %more, %next_step, %next_offset, %next_sum
  }}
  store @total, %total
}}"
    );
    text.parse().expect("a well-formed kernel")
}
