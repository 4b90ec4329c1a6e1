//! The digits of a launch, and their rounding.

use super::{
    ADDITIONS, ANY_SPECIAL, Cut, HEADER, MINUS_INFINITY, MOST_ADDITIONS, PLUS_INFINITY, USED,
};
use crate::dsl::interface::{Interface, Usage};
use crate::dsl::signature::Raw;
use crate::{Accumulator, DType, Error, ErrorKind, Result};
use roundonce_core::lanes::{Plain, Scalar};
use roundonce_core::{Format, Rounding, soft};
use roundonce_ir::Element;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A routine keeps digits of up to so many bytes for its next launch, which spares it the faults on fresh pages.
const MOST_KEPT: usize = 64 << 20;

/// One thread's digits for each parameter that is a sum, with that parameter's position.
pub struct Share(Vec<(usize, Vec<u64>)>);

/// Digits that are all zero.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Vec<u64>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    fn take(&self, words: usize) -> Result<Vec<u64>> {
        let mut kept = lock(&self.0);
        if let Some(at) = kept.iter().position(|digits| digits.len() == words) {
            return Ok(kept.swap_remove(at));
        }
        drop(kept);
        bytemuck::allocation::try_zeroed_vec(words).map_err(|()| {
            Error::new(
                ErrorKind::Memory,
                format!("cannot allocate {} bytes for exact sums", 8 * words),
            )
        })
    }
}

impl Share {
    pub fn digits(&mut self, position: usize) -> &mut [u64] {
        &mut self.0.iter_mut().find(|(at, _)| *at == position).expect("the parameter is a sum").1
    }

    /// Puts the address of the digits in place of that of each sum.
    pub fn stand_in(&mut self, addresses: &mut [*mut u8]) {
        self.0
            .iter_mut()
            .for_each(|(position, digits)| addresses[*position] = digits.as_mut_ptr().cast());
    }
}

/// A slice of floats that the launch adds to.
struct Target {
    position: usize,
    ty: DType,
    address: *mut u8,
    len: usize,
}

/// The sums of one launch.
pub struct Sums<'a> {
    targets: Vec<Target>,
    pool: &'a Pool,
    /// The shares that no thread is using.
    idle: Mutex<Vec<Share>>,
    /// Those that the kernel does not count as it goes.
    additions: u64,
}

// SAFETY: only `finish`, which takes it by value, uses the addresses.
unsafe impl Sync for Sums<'_> {}

fn check_additions(additions: u64) -> Result<()> {
    if additions <= MOST_ADDITIONS {
        return Ok(());
    }
    let message =
        format!("a launch makes at most {MOST_ADDITIONS} additions to floats, not {additions}");
    Err(Error::new(ErrorKind::Limit, message).with_help("divide the work among several launches"))
}

impl<'a> Sums<'a> {
    pub fn new(
        interface: &Interface,
        pool: &'a Pool,
        args: &[Raw],
        invocations: usize,
    ) -> Result<Self> {
        let sums = interface
            .declared
            .iter()
            .zip(args)
            .enumerate()
            .filter(|(_, (it, _))| it.usage == Usage::Sum);
        // No `DeviceArray` fits such a parameter, so each is a slice.
        let targets = Vec::from_iter(sums.map(|(position, (declared, arg))| Target {
            position,
            ty: declared.ty,
            address: arg.address,
            len: arg.len,
        }));
        let additions = interface.additions * invocations as u64;
        check_additions(additions)?;
        Ok(Self { targets, pool, idle: Mutex::default(), additions })
    }

    /// Digits that no other thread has.
    pub fn share(&self) -> Result<Share> {
        if let Some(share) = lock(&self.idle).pop() {
            return Ok(share);
        }
        let digits = |target: &Target| {
            let words = HEADER + (Cut::of(target.ty).planes as usize + 1) * target.len;
            Ok((target.position, self.pool.take(words)?))
        };
        self.targets.iter().map(digits).collect::<Result<_>>().map(Share)
    }

    pub fn give_back(&self, share: Share) {
        lock(&self.idle).push(share);
    }

    /// Rounds each sum into its element.
    ///
    /// # Safety
    /// The arguments are still valid, and nothing else uses them.
    pub unsafe fn finish(self) -> Result<()> {
        let mut shares = self.idle.into_inner().unwrap_or_else(PoisonError::into_inner);
        let counted = shares.iter().flat_map(|share| &share.0).map(|(_, digits)| digits[ADDITIONS]);
        check_additions(counted.fold(self.additions, u64::saturating_add))?;
        if let Some((first, others)) = shares.split_first_mut() {
            for target in &self.targets {
                let total = first.digits(target.position);
                others
                    .iter_mut()
                    .for_each(|other| target.merge(total, other.digits(target.position)));
                // SAFETY: the caller vouches for the slice.
                unsafe { target.round(total) };
            }
        }
        let mut room = MOST_KEPT;
        let mut fits = |digits: &Vec<u64>| {
            room.checked_sub(size_of_val(&digits[..])).map(|left| room = left).is_some()
        };
        let cleared = shares.into_iter().flat_map(|share| share.0).map(|(_, digits)| digits);
        *lock(&self.pool.0) = cleared.filter(|digits| fits(digits)).collect();
        Ok(())
    }
}

impl Target {
    /// The planes of finite terms that some bits of [`USED`] stand for, in order.
    fn planes(&self, used: u64) -> Vec<usize> {
        let cut = Cut::of(self.ty);
        let is_reached = |plane: &u32| {
            let starts = plane.saturating_sub(cut.reach - 1)..=*plane;
            starts.map(|start| start >> cut.sharing).any(|bit| bit < 32 && used >> bit & 1 == 1)
        };
        (0..cut.planes).filter(is_reached).map(|plane| plane as usize).collect()
    }

    fn plane<'d>(&self, digits: &'d mut [u64], plane: usize) -> &'d mut [u64] {
        &mut digits[HEADER + plane * self.len..][..self.len]
    }

    /// Moves the digits of `other` into `total`, and leaves zeros.
    fn merge(&self, total: &mut [u64], other: &mut [u64]) {
        let used = std::mem::take(&mut other[USED]);
        (total[USED], other[ADDITIONS]) = (total[USED] | used, 0);
        let mut combine = |plane, with: fn(u64, u64) -> u64| {
            let pairs = self.plane(total, plane).iter_mut().zip(self.plane(other, plane));
            pairs.for_each(|(total, other)| *total = with(*total, std::mem::take(other)));
        };
        self.planes(used).into_iter().for_each(|plane| combine(plane, u64::wrapping_add));
        if used & ANY_SPECIAL != 0 {
            combine(Cut::of(self.ty).planes as usize, |a, b| a | b);
        }
    }

    /// Adds the digits to the elements, and leaves zeros.
    ///
    /// # Safety
    /// The slice is valid, and nothing else uses it.
    unsafe fn round(&self, digits: &mut [u64]) {
        let (cut, format) = (Cut::of(self.ty), self.ty.format().expect("a float"));
        let used = std::mem::take(&mut digits[USED]);
        digits[ADDITIONS] = 0;
        let (planes, mut terms) = (self.planes(used), Vec::new());
        for index in 0..if used == 0 { 0 } else { self.len } {
            let mut take = |plane: usize| match &mut digits[HEADER + plane * self.len + index] {
                // Writing a zero would make the system give this page memory.
                0 => 0,
                digit => std::mem::take(digit),
            };
            terms.clear();
            for &plane in &planes {
                let exponent = cut.least_exponent() + i64::from(cut.stride) * plane as i64;
                terms.extend(Some((take(plane) as i64, exponent)).filter(|&(digit, _)| digit != 0));
            }
            let special = if used & ANY_SPECIAL == 0 { 0 } else { take(cut.planes as usize) };
            if special != 0 || !terms.is_empty() {
                // SAFETY: the element is in the slice.
                unsafe {
                    let element =
                        || Element::new(self.address.add(index * self.ty.size()), self.ty);
                    element().write(sum(format, element().read(), &mut terms, special));
                }
            }
        }
    }
}

/// The float `old` plus some multiples of powers of two, and the infinities in `special`.
fn sum(format: Format, old: u64, terms: &mut Vec<(i64, i64)>, mut special: u64) -> u64 {
    let (magnitude, is_negative) = (old & format.magnitude_mask(), old & format.sign_mask() != 0);
    if magnitude >= format.infinity() {
        let infinity = if is_negative { MINUS_INFINITY } else { PLUS_INFINITY };
        special |= if format.is_nan(old) { PLUS_INFINITY | MINUS_INFINITY } else { infinity };
    }
    match special {
        0 => {}
        PLUS_INFINITY => return format.infinity(),
        MINUS_INFINITY => return format.infinity() | format.sign_mask(),
        _ => return format.nan(),
    }
    if magnitude != 0 {
        let binade = (magnitude >> format.fraction_bits()).saturating_sub(1);
        let significand = (magnitude - (binade << format.fraction_bits())) as i64;
        let exponent = binade as i64 + 1 - format.bias() as i64 - i64::from(format.fraction_bits());
        terms.push((if is_negative { -significand } else { significand }, exponent));
    }
    let zero = if magnitude == 0 { old } else { 0 };
    within_128_bits(format, terms)
        .unwrap_or_else(|| Accumulator::of_scaled(terms, format))
        .unwrap_or(zero)
}

/// The rounded sum, or `None` for zero; unless the terms are too far apart.
fn within_128_bits(format: Format, terms: &[(i64, i64)]) -> Option<Option<u64>> {
    let unit = terms.iter().map(|&(_, exponent)| exponent).min()?;
    let total = terms.iter().try_fold(0_i128, |total, &(digit, exponent)| {
        let shift = u32::try_from(exponent - unit)
            .ok()
            .filter(|&shift| shift < 63 + digit.unsigned_abs().leading_zeros())?;
        total.checked_add(i128::from(digit) << shift)
    })?;
    let dropped = 64_u32.saturating_sub(total.unsigned_abs().leading_zeros());
    let sticky =
        (total.unsigned_abs() >> dropped) as u64 | u64::from(total.trailing_zeros() < dropped);
    let exponent = Plain((unit + i64::from(dropped)) as u64);
    let rounded = soft::from_scaled(
        Scalar,
        format,
        Rounding::NearestEven,
        Plain(total < 0),
        Plain(sticky),
        exponent,
    );
    Some((total != 0).then_some(rounded.bits.0))
}
