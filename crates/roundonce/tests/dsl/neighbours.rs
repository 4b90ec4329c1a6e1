//! Stencils, in launches that are long enough to have an interior, against plain Rust.

use crate::support::{Random, routines};
use roundonce::ErrorKind;
use roundonce::dsl::*;

/// The pitch of a row and of a plane, an offset, and an offset to read only at odd x.
type Layout = [i32; 4];

#[test]
fn each_read_finds_its_element_or_its_error() {
    type Stencil = (Uniform<Layout>, Buffer<u16>, Buffer<f64>, Out<f64>);
    let names = ["layout", "image", "series", "result"];
    let program = Program::<Stencil>::new(names, |k, (layout, image, series, result)| {
        let ([row, plane, offset, aside], [x, y, z]) =
            (layout.to_array(), k.position().cast::<i32>().to_array());
        let place = z * plane + row * y + x + offset;
        result.set(image.get(place).cast::<f64>() + series.get(series.len() - 9000 + k.index()));
        k.if_((x & 1).eq(1), || result.update(|it| it - image.get(place - aside).cast::<f64>()));
    });
    let (routines, random) = (routines(&program), &mut Random::new(3));
    let image = Vec::from_iter((0..4000).map(|_| random.bits() as u16));
    let series = Vec::from_iter((0..9001).map(|i| f64::from(i) * 1e6));
    let mut errors = 0;
    for _ in 0..40 {
        let size = random.pick(&[[700, 1, 1], [35, 17, 1], [1, 600, 1], [33, 6, 3], [40, 1, 15]]);
        let row = size[0] as i32 + random.pick(&[0, 0, 2, -1]);
        let plane = row * size[1] as i32 + random.pick(&[0, 0, 7]);
        let offset = random.pick(&[0, 0, 1, 40, -3, 3300, i32::MAX]);
        let aside = random.pick(&[1, 1, -1, row, -row, 2]);
        let expected = (0..size.iter().product()).map(|i: usize| {
            let [x, y, z] = [i % size[0], i / size[0] % size[1], i / size[0] / size[1]];
            let place = (z as i32 * plane + y as i32 * row + x as i32).wrapping_add(offset);
            let read = |at: i32| image.get(at as u32 as usize).map(|&it| f64::from(it)).ok_or(i);
            let other = if x % 2 == 1 { read(place.wrapping_sub(aside))? } else { 0.0 };
            Ok(read(place)? + series[i + 1] - other)
        });
        let expected: Result<Vec<f64>, usize> = expected.collect();
        errors += usize::from(expected.is_err());
        for routine in &routines {
            let mut result = vec![0.0; size.iter().product()];
            let layout = [row, plane, offset, aside];
            match (routine.launch(size, (layout, &image, &series, &mut result)), &expected) {
                (Ok(()), Ok(expected)) => assert_eq!(&result, expected, "{routine:?}"),
                (Err(error), Err(first)) => {
                    assert_eq!(error.kind(), ErrorKind::Bounds);
                    assert!(
                        error.message().starts_with(&format!("invocation {first} ")),
                        "{error}"
                    );
                }
                (outcome, _) => panic!("{routine:?} gives {outcome:?} for {size:?} and {layout:?}"),
            }
        }
    }
    assert!((8..32).contains(&errors), "{errors}");
}

#[test]
fn indices_that_do_not_follow_the_invocations_are_gathered() {
    let program =
        Program::<(Buffer<u32>, Out<[u32; 5]>)>::new(["all", "some"], |k, (all, some)| {
            let (i, [x, y, _]) = (k.index(), k.position().to_array());
            some.set(Value::new(
                [i + i, 999 - i, x * 20 + y, y * y + x, i - x + 3].map(|it| all.get(it)),
            ));
        });
    let all = Vec::from_iter(0..1600);
    let expected = Vec::from_iter((0..800).map(|i| {
        let (x, y) = (i % 40, i / 40);
        [i + i, 999 - i, x * 20 + y, y * y + x, i - x + 3]
    }));
    for routine in routines(&program) {
        let mut some = vec![[0; 5]; 800];
        routine.launch([40, 20], (&all, &mut some)).unwrap();
        assert_eq!(some, expected, "{routine:?}");
    }
}

/// Positions come without a division, in one way in the interior and in another where the buffer has ended.
#[test]
fn positions_are_right_to_the_end_of_a_long_launch() {
    type Check = (Buffer<u8>, Atomic<u32, atomic::Or>);
    let program = Program::<Check>::new(["zeros", "wrong"], |k, (zeros, wrong)| {
        k.if_(k.index().lt(zeros.len()), || k.if_(zeros.get(k.index()).ne(0), || wrong.or(0, 2)));
        let (i, [width, height, _]) = (k.index(), k.size().to_array());
        let expected = Value::new([i % width, i / width % height, i / width / height]);
        k.if_(k.position().ne(expected).any(), || wrong.or(0, 1));
    });
    let routine = program.compile(&Default::default()).unwrap();
    if routine.notice().is_some() {
        return roundonce_check::skip("host", "the interpreter is too slow");
    }
    let zeros = vec![0; 1 << 20];
    let widths = [1, 3, 49, 8193, 16383, 16384, 16385].map(|width| [width, 40_000 / width + 3, 2]);
    for size in [[4099, 61, 49], [1, 3, 1 << 20], [(1 << 24) + 1, 2, 1]].into_iter().chain(widths) {
        let mut wrong = [0];
        routine.launch(size, (&zeros, &mut wrong)).unwrap();
        assert_eq!(wrong, [0], "{size:?}");
    }
}
