//! Polynomials by fused multiply-adds. Coefficients start with the constant term.

use super::Real;

/// One chain of steps: the fewest operations.
#[inline(always)]
pub fn horner<R: Real<Scalar: Default>>(x: R, coefficients: &[R::Scalar]) -> R {
    let cx = x.lanes();
    let Some((&last, rest)) = coefficients.split_last() else {
        return R::splat(cx, Default::default());
    };
    // No closures here: they would be compiled without the caller's target features.
    let mut sum = R::splat(cx, last);
    for &coefficient in rest.iter().rev() {
        sum = sum.fma(x, R::splat(cx, coefficient));
    }
    sum
}

/// A tree of steps, which joins neighbours with x, then x², then x⁴: the shortest wait.
#[inline(always)]
pub fn estrin<R: Real<Scalar: Default>, const N: usize>(x: R, coefficients: &[R::Scalar; N]) -> R {
    let cx = x.lanes();
    let mut terms = coefficients.map(|coefficient| R::splat(cx, coefficient));
    let mut power = x;
    for level in 0..N.next_power_of_two().trailing_zeros() {
        let gap = 1 << level;
        if level > 0 {
            power = power * power;
        }
        for lower in 0..N {
            if lower & (2 * gap - 1) == 0
                && let Some(&upper) = terms.get(lower + gap)
            {
                terms[lower] = upper.fma(power, terms[lower]);
            }
        }
    }
    terms.first().copied().unwrap_or_else(|| R::splat(cx, Default::default()))
}
