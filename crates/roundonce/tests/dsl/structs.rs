//! Structs as elements.

use crate::support::{check, float, routines, samples};
use roundonce::Bf16;
use roundonce::dsl::*;

#[derive(Clone, Copy, Debug, PartialEq, Struct)]
#[repr(C)]
struct Tag {
    is_alive: bool,
    kind: i8,
    weight: Bf16,
}

/// Rust may order these as it likes.
#[derive(Clone, Copy, Debug, PartialEq, Struct)]
pub struct Body {
    tag: Tag,
    /// It shares words with its neighbours.
    position: [f32; 3],
    mass: f64,
    pub(crate) spin: [[i16; 2]; 2],
}

fn bodies() -> Vec<Body> {
    samples(|random| Body {
        tag: Tag {
            is_alive: random.below(2) == 0,
            kind: random.bits() as i8,
            weight: Bf16::from_f32(float(random)),
        },
        position: [(); 3].map(|()| float(random)),
        mass: float(random).into(),
        spin: [(); 2].map(|()| [(); 2].map(|()| random.bits() as i16)),
    })
}

fn changed(Body { tag, position, mass, spin }: Body) -> Body {
    Body {
        tag: Tag { is_alive: !tag.is_alive, kind: tag.kind.wrapping_sub(1), ..tag },
        position: position.map(|x| x * tag.weight.to_f32()),
        mass: mass + f64::from(tag.kind),
        spin: [[spin[0][0], spin[1][0]], [spin[0][1], spin[1][1]]],
    }
}

fn change<'k>(k: Builder<'k>, body: Value<'k, Body>) -> Value<'k, Body> {
    let BodyFields { tag, position, mass, spin } = body.fields();
    let tag = tag.fields();
    let fields = BodyFields {
        tag: TagFields { is_alive: !tag.is_alive, kind: tag.kind - 1, ..tag }.into_value(k),
        position: position * tag.weight.cast::<f32>(),
        mass: mass + tag.kind.cast::<f64>(),
        spin: spin.transpose(),
    };
    fields.into_value(k)
}

#[test]
fn fields_of_every_size_come_out_and_go_back() {
    check(&bodies(), change, changed);
    let tags = Vec::from_iter(bodies().iter().map(|body| body.tag));
    check(&tags, |_, tag| tag.fields().kind, |tag| tag.kind);
}

#[test]
fn a_struct_passes_through_control_flow_and_constants() {
    let other = bodies()[3];
    check(
        &bodies(),
        |k, body| {
            let kept = k.var(body);
            k.for_range(0_u32, 2, |_| kept.set(change(k, kept.get())));
            k.if_else(body.fields().tag.fields().is_alive, || kept.get(), || k.constant(other))
        },
        |body| if body.tag.is_alive { changed(changed(body)) } else { other },
    );
}

#[test]
fn a_struct_fits_every_kind_of_memory() {
    type Kinds = (Uniform<Body>, Buffer<Body>, Chunks<Body>);
    let program = Program::<Kinds>::new(["one", "all", "pairs"], |k, (one, all, pairs)| {
        let local = k.array::<Body>("local", 2);
        local.set(k.index() & 1, all.get(all.len() - 1 - k.index()));
        pairs.set(0, local.get(k.index() & 1));
        pairs.set(1, one);
    });
    let all = bodies();
    let expected = Vec::from_iter(all.iter().rev().flat_map(|&body| [body, all[7]]));
    for routine in routines(&program) {
        let mut pairs = vec![all[0]; 2 * all.len()];
        routine.launch(all.len(), (all[7], &all, &mut pairs)).unwrap();
        assert_eq!(pairs, expected);
    }
}

#[test]
fn the_host_gets_the_struct() {
    let program = Program::<(In<Body>, Out<f64>)>::new(["body", "mass"], |k, (body, mass)| {
        mass.set(k.host(body, |body| changed(body).mass));
    });
    let (all, mut masses) = (bodies(), vec![0.0; 101]);
    program.compile(&Default::default()).unwrap().launch(101, (&all, &mut masses)).unwrap();
    assert_eq!(masses, Vec::from_iter(all.into_iter().map(|body| changed(body).mass)));
}
