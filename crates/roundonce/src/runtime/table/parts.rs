//! Tables for the parts of an expression that depend on one 16-bit array each, as `g/(1 + exp(-g))`
//! does in SwiGLU.

use super::ENTRIES;
use crate::plan::{Map, Node, NodeId};
use roundonce_ir::{Builder, DType, Executable, Module, Table};

/// More would crowd each other out of the cache.
const MAX_TABLES: usize = 4;

/// What a node is computed from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Constants,
    Only { input: usize, is_costly: bool },
    Several,
}

fn sources(map: &Map) -> Vec<Source> {
    let mut sources: Vec<Source> = Vec::with_capacity(map.nodes.len());
    for node in &map.nodes {
        let join = |a, b| match (a, b) {
            (Source::Constants, other) | (other, Source::Constants) => other,
            (Source::Only { input, is_costly }, Source::Only { input: other, is_costly: too })
                if input == other =>
            {
                Source::Only { input, is_costly: is_costly || too }
            }
            _ => Source::Several,
        };
        let operands = node.operands().iter().map(|&operand| sources[operand as usize]);
        sources.push(match (node, operands.fold(Source::Constants, join)) {
            (&Node::Input(input), _) if map.input_types[input].size() == 2 => {
                Source::Only { input, is_costly: false }
            }
            (Node::Input(_) | Node::Scalar(_), _) => Source::Several,
            (_, Source::Only { input, .. }) if node.is_costly() => {
                Source::Only { input, is_costly: true }
            }
            (_, source) => source,
        });
    }
    sources
}

/// The largest parts that are costly and give a float of at most 32 bits, if there are any.
pub(super) fn find(map: &Map) -> Option<Vec<NodeId>> {
    let (sources, types) = (sources(map), map.types(|_| unreachable!("a stage has no reduction")));
    let (mut needed, mut parts) = (vec![false; map.nodes.len()], Vec::new());
    map.results.iter().for_each(|&result| needed[result as usize] = true);
    for (id, node) in map.nodes.iter().enumerate().rev() {
        let suits = matches!(sources[id], Source::Only { is_costly: true, .. })
            && matches!(types[id], DType::F32 | DType::F16 | DType::Bf16);
        if needed[id] && suits && parts.len() < MAX_TABLES {
            parts.push(id as NodeId);
        } else if needed[id] {
            node.operands().iter().for_each(|&operand| needed[operand as usize] = true);
        }
    }
    Some(parts).filter(|parts| !parts.is_empty())
}

/// The same code, but that it looks up these `parts`.
pub(super) fn compile(
    map: &Map,
    load: impl Fn(Module) -> Option<Box<dyn Executable>>,
    parts: &[NodeId],
) -> Option<Box<dyn Executable>> {
    let (sources, types) = (sources(map), map.types(|_| unreachable!("a stage has no reduction")));

    // One run on every bit pattern, which stands for each 16-bit input, fills all the tables.
    let builder = Builder::new();
    let pattern = builder.val(builder.load(builder.input(DType::U16)));
    let input = |index: usize| match map.input_types[index] {
        DType::U16 => pattern.value,
        dtype if dtype.size() == 2 => pattern.bitcast(dtype).value,
        dtype => builder.constant(dtype, 0),
    };
    let values =
        map.values(&builder, input, |index| builder.constant(map.scalar_types[index], 0), |_| None);
    for &part in parts {
        let bits = builder.val(values[part as usize]).unsigned().cast(DType::U32);
        builder.store(builder.output(DType::U32), bits.value);
    }
    let mut patterns = Vec::from_iter(0..=u16::MAX);
    let mut tables = vec![vec![0_u32; ENTRIES]; parts.len()];
    let mut args = vec![patterns.as_mut_ptr().cast()];
    args.extend(tables.iter_mut().map(|table| table.as_mut_ptr().cast::<u8>()));
    // SAFETY: these are the module's parameters, and each has that many elements.
    unsafe { load(builder.finish())?.run(&args, ENTRIES, false) }.ok()?;

    let module = map.module_with(&[], |builder, id, inputs| {
        let table = &tables[parts.iter().position(|&part| part == id)?];
        let Source::Only { input, .. } = sources[id as usize] else { return None };
        let table = builder
            .table(Table { ty: DType::U32, entries: table.iter().map(|&it| it.into()).collect() });
        let index = builder.val(builder.load(inputs[input])).unsigned().cast(DType::U32);
        let (bits, dtype) = (builder.val(builder.lookup(table, index.value)), types[id as usize]);
        Some(bits.cast(dtype.unsigned()).bitcast(dtype).value)
    });
    load(module)
}
