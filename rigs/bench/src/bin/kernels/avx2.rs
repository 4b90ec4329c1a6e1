//! Both kernels in intrinsics, with the same operations. Each works on two independent groups of
//! eight lanes, so that one hides the other's latency.

use crate::step::{Body, SOFTENING, Velocity};
use std::arch::x86_64::*;
use std::mem::transmute;

const GROUPS: usize = 2;
const BLOCK: usize = 8 * GROUPS;

fn vectors(lane: impl Fn(usize) -> f32) -> [__m256; GROUPS] {
    // SAFETY: any bits are a vector.
    unsafe { transmute::<[f32; BLOCK], [__m256; GROUPS]>(std::array::from_fn(lane)) }
}

#[target_feature(enable = "avx2")]
pub fn mandelbrot(real: &[f32], imaginary: &[f32], limit: u32, counts: &mut [u32]) {
    let points = real.chunks_exact(BLOCK).zip(imaginary.chunks_exact(BLOCK));
    for ((a, b), counts) in points.zip(counts.chunks_exact_mut(BLOCK)) {
        let (a, b) = (vectors(|lane| a[lane]), vectors(|lane| b[lane]));
        let (mut x, mut y) = ([_mm256_setzero_ps(); GROUPS], [_mm256_setzero_ps(); GROUPS]);
        let mut rounds = [_mm256_setzero_si256(); GROUPS];
        for _ in 0..limit {
            let mut any = _mm256_setzero_ps();
            for g in 0..GROUPS {
                let (xx, yy) = (_mm256_mul_ps(x[g], x[g]), _mm256_mul_ps(y[g], y[g]));
                // A point that has escaped never comes back, so it needs no mask.
                let inside =
                    _mm256_cmp_ps::<_CMP_LE_OQ>(_mm256_add_ps(xx, yy), _mm256_set1_ps(4.0));
                rounds[g] = _mm256_sub_epi32(rounds[g], _mm256_castps_si256(inside));
                any = _mm256_or_ps(any, inside);
                y[g] = _mm256_add_ps(_mm256_mul_ps(_mm256_add_ps(x[g], x[g]), y[g]), b[g]);
                x[g] = _mm256_add_ps(_mm256_sub_ps(xx, yy), a[g]);
            }
            if _mm256_movemask_ps(any) == 0 {
                break;
            }
        }
        // SAFETY: any bits are integers.
        counts.copy_from_slice(&unsafe { transmute::<[__m256i; GROUPS], [u32; BLOCK]>(rounds) });
    }
}

#[target_feature(enable = "avx2")]
pub fn step(dt: f32, bodies: &[Body], velocities: &mut [Velocity], moved: &mut [Body]) {
    let results = velocities.chunks_exact_mut(BLOCK).zip(moved.chunks_exact_mut(BLOCK));
    for (own, (velocities, moved)) in bodies.chunks_exact(BLOCK).zip(results) {
        let here = [0, 1, 2].map(|axis| vectors(|lane| own[lane][axis]));
        let mut pull = [[_mm256_setzero_ps(); GROUPS]; 3];
        for other in bodies {
            for g in 0..GROUPS {
                let x = _mm256_sub_ps(_mm256_set1_ps(other[0]), here[0][g]);
                let y = _mm256_sub_ps(_mm256_set1_ps(other[1]), here[1][g]);
                let z = _mm256_sub_ps(_mm256_set1_ps(other[2]), here[2][g]);
                let squared = _mm256_add_ps(_mm256_mul_ps(x, x), _mm256_mul_ps(y, y));
                let squared = _mm256_add_ps(squared, _mm256_mul_ps(z, z));
                let squared = _mm256_add_ps(squared, _mm256_set1_ps(SOFTENING));
                let cubed = _mm256_mul_ps(squared, _mm256_sqrt_ps(squared));
                let scale = _mm256_div_ps(_mm256_set1_ps(other[3]), cubed);
                pull[0][g] = _mm256_add_ps(pull[0][g], _mm256_mul_ps(x, scale));
                pull[1][g] = _mm256_add_ps(pull[1][g], _mm256_mul_ps(y, scale));
                pull[2][g] = _mm256_add_ps(pull[2][g], _mm256_mul_ps(z, scale));
            }
        }
        // SAFETY: any bits are floats.
        let pull = unsafe { transmute::<[[__m256; GROUPS]; 3], [[f32; BLOCK]; 3]>(pull) };
        moved.copy_from_slice(own);
        for (lane, (velocity, moved)) in velocities.iter_mut().zip(moved).enumerate() {
            for axis in 0..3 {
                velocity[axis] += pull[axis][lane] * dt;
                moved[axis] += velocity[axis] * dt;
            }
        }
    }
}
