//! The exact functions against the `libm` crate, for which they stand in.

use roundonce_math as ours;

macro_rules! compare {
    ($test:ident $float:ident $bits:ident:
        $fmod:ident $remainder:ident $nextafter:ident $modf:ident $frexp:ident $ldexp:ident
        $fdim:ident $remquo:ident $ilogb:ident $least:ident $greatest:ident $lgamma_r:ident) => {
        #[test]
        fn $test() {
            let mut random = fastrand::Rng::with_seed(7);
            let small = (0..12).map(|n| n as $float / 2.0);
            let lowest = (1..6).map($float::from_bits);
            let limits = [
                $float::MIN_POSITIVE,
                $float::MAX,
                $float::MAX / 2.0,
                $float::MAX * 0.75,
                $float::INFINITY,
                $float::NAN,
            ];
            let others: Vec<_> = (0..120)
                .flat_map(|_| [$float::from_bits(random.$bits(..)), random.$float() * 99.0])
                .collect();
            let values: Vec<$float> =
                small.chain(lowest).chain(limits).chain(others).flat_map(|x| [x, -x]).collect();
            assert_eq!(values.len(), 526);

            let expected = |x: $float| {
                if x.is_nan() {
                    $float::INFINITY.to_bits() | 1 << ($float::MANTISSA_DIGITS - 2)
                } else {
                    x.to_bits()
                }
            };
            for &x in &values {
                for &y in &values {
                    let same = |name, ours: $float, theirs| {
                        assert_eq!(ours.to_bits(), expected(theirs), "{name}({x:e}, {y:e})")
                    };
                    same("fmod", ours::$fmod(x, y), libm::$fmod(x, y));
                    same("remainder", ours::$remainder(x, y), libm::$remainder(x, y));
                    same("nextafter", ours::$nextafter(x, y), libm::$nextafter(x, y));
                    same("fdim", ours::$fdim(x, y), libm::$fdim(x, y));
                    same("fminimum_num", ours::$least(x, y), libm::$least(x, y));
                    same("fmaximum_num", ours::$greatest(x, y), libm::$greatest(x, y));
                    let (parts, theirs) = (ours::$remquo(x, y), libm::$remquo(x, y));
                    assert_eq!(
                        (parts.0.to_bits(), parts.1),
                        (expected(theirs.0), theirs.1),
                        "remquo({x:e}, {y:e})"
                    );
                }
                assert_eq!(ours::$ilogb(x), libm::$ilogb(x), "ilogb({x:e})");
                assert_eq!(ours::$lgamma_r(x).1, libm::$lgamma_r(x).1, "lgamma_r({x:e})");
                let (parts, theirs) = (ours::$modf(x), libm::$modf(x));
                assert_eq!(
                    [parts.0.to_bits(), parts.1.to_bits()],
                    [theirs.0, theirs.1].map(expected),
                    "modf({x:e})"
                );
                let (parts, theirs) = (ours::$frexp(x), libm::$frexp(x));
                assert_eq!(
                    (parts.0.to_bits(), parts.1),
                    (expected(theirs.0), theirs.1),
                    "frexp({x:e})"
                );
                for n in (-2200..2200).step_by(3).chain([i32::MIN, i32::MAX]) {
                    assert_eq!(
                        ours::$ldexp(x, n).to_bits(),
                        expected(libm::$ldexp(x, n)),
                        "ldexp({x:e}, {n})"
                    );
                }
            }
        }
    };
}
compare!(in_f64 f64 u64: fmod remainder nextafter modf frexp ldexp fdim remquo ilogb fminimum_num fmaximum_num lgamma_r);
compare!(in_f32 f32 u32: fmodf remainderf nextafterf modff frexpf ldexpf fdimf remquof ilogbf fminimum_numf fmaximum_numf lgammaf_r);

#[test]
fn sincos_gives_the_sine_first() {
    assert_eq!(ours::sincosf(0.0), (0.0, 1.0));
}
