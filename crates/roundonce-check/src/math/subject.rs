//! A function in one format, its inputs in blocks, and the digest of its results.

use roundonce_ir::{Builder, DType, Executable, Fault, Format, Math, Module, Op, Rounding};
use std::fmt;
use twox_hash::XxHash3_64;

/// The inputs in a block.
pub const BLOCK: usize = 1 << 16;

/// Bit patterns for the first and the second argument. A function of one leaves the second empty.
///
/// Here and in results an f64 takes two words, as [`Subject::pack`] lays them out.
pub type Operands = [Vec<u32>; 2];

/// The digest of one block of results. That of several blocks is the wrapping sum of theirs.
///
/// It is XXH3-64, seeded with the block's number, of the bit patterns as little-endian `u32`.
#[inline]
pub fn digest(block: u32, results: &[u32]) -> u64 {
    let swapped: Vec<u32>;
    let words = if cfg!(target_endian = "little") {
        results
    } else {
        swapped = results.iter().map(|bits| bits.to_le()).collect();
        &swapped
    };
    // SAFETY: the bytes of a `u32` are all initialised, and need no alignment.
    let bytes = unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) };
    XxHash3_64::oneshot_with_seed(block.into(), bytes)
}

/// One function in one format and one rounding mode. It displays as `sin.f32`, or as `sin.f32.rup`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    /// The function.
    pub function: Math,
    /// The type of its arguments and its result.
    pub ty: DType,
    /// How it is rounded.
    pub mode: Rounding,
}

impl Subject {
    /// The function in this type, to nearest even.
    pub fn nearest(function: Math, ty: DType) -> Self {
        Self { function, ty, mode: Rounding::NearestEven }
    }

    /// Every function in every format, to nearest even.
    pub fn all() -> impl Iterator<Item = Self> {
        let types = [DType::F32, DType::F16, DType::Bf16, DType::F64];
        Math::ALL.iter().flat_map(move |&function| types.map(|ty| Self::nearest(function, ty)))
    }

    /// The same function and format in each mode but the default.
    pub fn in_other_modes(self) -> [Self; 4] {
        let [_, others @ ..] = Rounding::ALL;
        others.map(|mode| Self { mode, ..self })
    }

    /// The subject that displays as `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        let mut parts = name.splitn(3, '.');
        let nearest =
            Self::nearest(Math::from_name(parts.next()?)?, DType::from_name(parts.next()?)?);
        let mode = parts.next().map_or(Some(nearest.mode), Rounding::from_name)?;
        Self::all().any(|known| known == nearest).then_some(Self { mode, ..nearest })
    }

    /// Whether a user means it by `name`, which is like `sin` or `sin.f32`.
    pub fn is_named(self, name: &str) -> bool {
        name == self.function.name() || name == self.to_string()
    }

    /// The layout of its type.
    pub fn format(self) -> Format {
        self.ty.format().expect("a float type")
    }

    /// How many words hold one value.
    #[inline]
    pub fn words(self) -> usize {
        self.ty.size().div_ceil(4)
    }

    /// The words of some bit patterns. Those of an f64 are its low half and then its high half.
    #[inline]
    pub fn pack(self, values: &[u64]) -> Vec<u32> {
        if self.words() == 1 {
            return values.iter().map(|&bits| bits as u32).collect();
        }
        let halves: Vec<_> = values.iter().map(|&bits| halves(bits)).collect();
        halves.into_flattened()
    }

    /// The reverse of [`pack`](Self::pack).
    #[inline]
    pub fn unpack(self, words: &[u32]) -> Vec<u64> {
        if self.words() == 1 {
            return words.iter().map(|&bits| bits.into()).collect();
        }
        words.as_chunks().0.iter().map(|&pair| joined(pair)).collect()
    }

    /// How many blocks hold all its inputs. Those of f64, and pairs of f32, are too many.
    pub fn blocks(self) -> Option<u32> {
        let bits = self.ty.bits() * self.function.arity() as u32;
        (bits <= 32).then(|| 1 << (bits - BLOCK.ilog2()))
    }

    /// Appends one of the [blocks](Self::blocks), which count up through the bit patterns.
    #[inline]
    pub fn append_block(self, block: u32, [first, second]: &mut Operands) {
        if self.function.arity() == 1 {
            first.extend((0..BLOCK as u32).map(|low| block << 16 | low));
        } else {
            first.resize(first.len() + BLOCK, block);
            second.extend(0..BLOCK as u32);
        }
    }

    /// The kernel that applies it to arrays.
    pub fn kernel(self) -> Module {
        let builder = Builder::new();
        let load = |_| builder.load(builder.input(self.ty));
        let args: Vec<_> = (0..self.function.arity()).map(load).collect();
        builder
            .store(builder.output(self.ty), builder.op(Op::Math(self.function, self.mode), &args));
        builder.finish()
    }

    /// Runs the compiled [kernel](Self::kernel), for as many results as there are operands.
    ///
    /// # Safety
    /// `compiled` was made from this subject's kernel.
    #[inline]
    pub unsafe fn run(
        self,
        compiled: &dyn Executable,
        operands: &Operands,
        results: &mut [u32],
    ) -> Result<(), Fault> {
        let (columns, count) = (&operands[..self.function.arity()], results.len() / self.words());
        assert!(columns.iter().all(|column| column.len() == results.len()));
        let launch = |mut args: Vec<*mut u8>, output: *mut u8| {
            args.push(output);
            // SAFETY: each caller passes `count` elements of the type for each parameter.
            unsafe { compiled.run(&args, count, false) }
        };
        if self.ty == DType::F32 {
            return launch(addresses(columns), results.as_mut_ptr().cast());
        }
        if self.ty == DType::F64 {
            let columns: Vec<_> = columns.iter().map(|column| self.unpack(column)).collect();
            let mut output = self.unpack(results);
            launch(addresses(&columns), output.as_mut_ptr().cast())?;
            results.copy_from_slice(&self.pack(&output));
            return Ok(());
        }
        let narrow = |column: &Vec<u32>| column.iter().map(|&bits| bits as u16).collect();
        let columns: Vec<Vec<u16>> = columns.iter().map(narrow).collect();
        let mut output = vec![0_u16; count];
        launch(addresses(&columns), output.as_mut_ptr().cast())?;
        results.iter_mut().zip(output).for_each(|(result, bits)| *result = bits.into());
        Ok(())
    }
}

#[inline]
pub(super) fn halves(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

#[inline]
pub(super) fn joined([low, high]: [u32; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn addresses<T>(columns: &[Vec<T>]) -> Vec<*mut u8> {
    columns.iter().map(|column| column.as_ptr().cast_mut().cast()).collect()
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.function.name(), self.ty)?;
        if self.mode == Rounding::NearestEven { Ok(()) } else { write!(f, ".{}", self.mode) }
    }
}
