//! The oracle of sums is itself checked.

use crate::exact::{Total, Value};
use roundonce::DType;

#[test]
fn the_oracle_agrees_with_the_processor() {
    use crate::support::{Random, random_element};
    let random = &mut Random::new(1);
    let canonical = |x: f64| if x.is_nan() { 0x7ff8 << 48 } else { x.to_bits() };
    for _ in 0..5000 {
        let bits = [0; 3].map(|_| random_element(random, DType::F64));
        let ([a, b, c], [x, y, z]) =
            (bits.map(|it| Value::new(DType::F64, it)), bits.map(f64::from_bits));
        assert_eq!(Total::of([a, b]).sum(DType::F64), canonical(x + y), "{bits:x?}");
        assert_eq!(a.times(b).rounded(DType::F64), canonical(x * y), "{bits:x?}");
        assert_eq!(Total::of([c]).over(7, DType::F64), canonical(z / 7.0), "{bits:x?}");
        assert!(z.is_nan() || c.rounded(DType::F32) == (z as f32).to_bits().into(), "{bits:x?}");
    }
}
