//! Reductions under a caller's hostile floating-point state.

use crate::float_state::{STATES, under};
use crate::support::{Data, bits, usable_backends};
use roundonce::{Accumulator, DType, Expr, Options};

#[test]
fn reductions_do_not_depend_on_the_callers_state() {
    let third = (1.0f32 / 3.0).to_bits().into();
    let cases: [(&str, u64); 9] = [
        ("sum(a)", 450),
        ("mean(a)", 3),
        ("max(a)", 3),
        ("all(a)", 1),
        ("argmax(a*b)", 2),
        ("dot(a, b)", 150),
        ("mean(b)", third),
        ("prod(where(b > 0, 1, f32(1)) + a) * min(a)", 3),
        ("sum(f64(a) * 2.0**-925 + b) - 50", 0),
    ];
    let a = Data::new(DType::F32, [3; 150]);
    let b = [0.0f32, 0.0, 1.0].repeat(50);
    for state in STATES {
        for (backend, threads) in usable_backends().flat_map(|it| [(it, 1), (it, 3)]) {
            let options = Options::new().backend(backend).threads(threads).grain(8);
            for (text, expected) in cases {
                let (args, mut results) = ([("a", a.arg()), ("b", (&b).into())], None);
                let left = under(state, &mut || {
                    results = Some(Expr::parse(text).and_then(|expr| expr.eval(&args, &options)));
                });
                let result = &results.unwrap().unwrap()[0];
                assert_eq!(bits(result), [expected], "{text} on {backend} under {state:x}");
                assert_eq!(left & !0x3f, state, "{text} on {backend}");
            }
        }
        let mut found = [0; 3];
        under(state, &mut || {
            let (mut tiny, mut ones) = (Accumulator::new(), Accumulator::new());
            tiny.add_array(a.view()).unwrap();
            ones.add_array(&b).unwrap();
            let mut least = Accumulator::new();
            least.add_product(f64::from_bits(3), 0.5);
            least.add(f64::from_bits(1));
            let [sum, mean] = [tiny.sum::<f32>(), ones.mean()].map(|x| x.to_bits().into());
            found = [sum, mean, least.sum::<f64>().to_bits()];
        });
        assert_eq!(found, [450, third, 2], "under {state:x}");
    }
}
