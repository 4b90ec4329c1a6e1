//! Rotations, counts of bits and saturating arithmetic, against Rust's own.

use crate::support::{check, samples};
use roundonce::ErrorKind;
use roundonce::dsl::*;

macro_rules! compare {
    ($($test:ident $ty:ident)*) => {$(
        #[test]
        fn $test() {
            let edges = [0, 1, 2, $ty::MAX, $ty::MAX - 1, $ty::MIN, $ty::MIN + 1, !0, $ty::MAX / 2 + 1];
            let mut pairs = samples(|random| [(); 2].map(|()| random.bits() as $ty >> random.below($ty::BITS as usize)));
            pairs.extend(edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
            check(
                &pairs,
                |_, pair| {
                    let [a, b] = pair.to_array();
                    Value::new([
                        a.rotate_left(b), a.rotate_right(b), a.count_ones(), a.count_zeros(), a.trailing_zeros(),
                        a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                    ])
                },
                |[a, b]| [
                    a.rotate_left(b as u32), a.rotate_right(b as u32), a.count_ones() as $ty, a.count_zeros() as $ty,
                    a.trailing_zeros() as $ty, a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                ],
            );
        }
    )*};
}
compare!(in_i8 i8 in_u8 u8 in_i16 i16 in_u16 u16 in_i32 i32 in_u32 u32 in_i64 i64 in_u64 u64);

#[test]
fn the_sign_of_an_integer() {
    check(&[[i32::MIN, -1], [0, 7]], |_, x| x.signum(), |x| x.map(i32::signum));
}

#[test]
fn an_index_of_any_integer_type_is_checked_whole() {
    type Lookups = (Buffer<u8>, In<i32>, In<i64>, Out<[u8; 4]>);
    let program = Program::<Lookups>::new(
        ["table", "narrow", "wide", "found"],
        |_, (table, narrow, wide, found)| {
            found.set(Value::new([
                table.get(narrow),
                table.get(wide),
                table.get(narrow.cast::<i8>()),
                table.get(0),
            ]));
        },
    );
    for routine in crate::support::routines(&program) {
        let mut found = [[0; 4]];
        routine.launch(1, (&[5, 6, 7], &[2], &[1], &mut found)).unwrap();
        assert_eq!(found, [[7, 6, 7, 5]]);
        for (narrow, wide) in [(-1, 0), (i32::MIN, 0), (0, -1), (0, 1 << 32), (0, i64::MIN)] {
            let error =
                routine.launch(1, (&[5, 6, 7], &[narrow], &[wide], &mut found)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Bounds);
        }
    }
}
