//! Where the packed factors and the sums of a tile lie, and the passes that fill them.

use super::memory::Memory;
use super::multiplying::Multiplying;
use super::pieces::Pieces;
use super::shapes::{count, parts};
use crate::array::layout::{Few, Layout, Shape, Strides};
use crate::array::{Block, Grid, RawView};
use crate::error::stopped;
use crate::loops::fixed::as_u32;
use crate::loops::product::{DEPTH, Measure, PITCHES, ProductKernel, Sums, Tile, WIDTH};
use crate::runtime::interrupt::Failure;
use crate::{Backend, DType, Error, Result};
use roundonce_ir::{Executable, float_state};
use smallvec::SmallVec;

/// No kernel has more rows, and none more lanes.
const MOST_ROWS: usize = 12;
const MOST_LANES: usize = 64;
/// No square of an element with a larger unit underflows.
const SMALL_UNIT: f64 = f64::from_bits((1023 - 500) << 52);
/// The squares of a block lose less than this to underflow.
const LOST_SQUARES: f64 = f64::from_bits((1023 - 1000) << 52);

/// One tile of a product. The lines of one factor are its rows, and those of the other its columns, in *strips*.
pub(super) struct Packing<'a> {
    pub product: &'a Multiplying<'a>,
    /// Its block of the space.
    pub block: &'a Block,
    /// The factor that gives the rows and the one that gives the columns, each with the axes of its lines.
    pub sides: [(usize, Shape); 2],
    pub summed: Shape,
    pub rows: usize,
    pub strips: Few<Block>,
    pub depths: Grid,
    /// Those of the rows, and those of the columns, where each strip starts at a multiple of [`WIDTH`].
    pub measures: [Measures; 2],
    memory: Memory<8>,
}

/// What is known of each line of a factor.
pub(super) struct Measures {
    squares: Vec<f64>,
    /// That of the latest block of terms, and in the end that of all.
    pub norms: Vec<f64>,
    pub units: Vec<f64>,
}

/// The arrays of a tile. All but the first two have a row of [`PITCHES`]`[1]` elements for each row of each strip.
#[derive(Clone, Copy)]
pub(super) enum Array {
    /// The packed rows, or the packed columns of one strip.
    Factor(usize),
    Word(usize),
    /// As f64.
    Bias,
    Results,
}

impl Measures {
    fn new(lines: usize) -> Self {
        Self {
            squares: vec![0.0; lines],
            norms: vec![0.0; lines],
            units: vec![f64::INFINITY; lines],
        }
    }

    /// The float state is the default one.
    fn take(&mut self, line: usize, squares: f64, unit: f64, may_underflow: bool) {
        let squares =
            if may_underflow && unit < SMALL_UNIT { squares + LOST_SQUARES } else { squares };
        self.squares[line] += squares;
        (self.norms[line], self.units[line]) = (squares.sqrt(), self.units[line].min(unit));
    }
}

impl<'a> Packing<'a> {
    pub fn new(product: &'a Multiplying<'a>, block: &'a Block) -> Self {
        let contraction = product.contraction;
        let [first, second] = [0, 1].map(|factor| (factor, contraction.line_axes(factor)));
        let innermost = (0..contraction.kept).rfind(|&axis| block.shape[axis] > 1);
        // In cycles: those of the padded tile, and one for each element that must be transposed.
        let cost = |[rows, columns]: [&(usize, Shape); 2]| {
            let ([m, n], depth) = (
                [rows, columns].map(|it| count(&block.shape, &it.1)),
                contraction.depth().min(1 << 20),
            );
            let transposed = usize::from(!product.is_along_terms(rows.0)) * m
                + usize::from(product.is_along_terms(columns.0)) * n;
            let is_crosswise = innermost.is_some_and(|axis| !columns.1.contains(&axis));
            depth * (m.max(4) * n.div_ceil(8) + transposed) + usize::from(is_crosswise) * m * n
        };
        let sides = if cost([&second, &first]) < cost([&first, &second]) {
            [second, first]
        } else {
            [first, second]
        };
        let most = |usual: usize| product.grain.map_or(usual, |it| it.min(usual));
        let (summed, strips) = (
            Shape::from_iter(contraction.kept..block.shape.len()),
            parts(block, &sides[1].1, most(WIDTH)),
        );
        let strips =
            Few::from_iter((0..strips.count()).map(|number| block.inner(strips.block(number))));
        let (rows, depths) = (count(&block.shape, &sides[0].1), parts(block, &summed, most(DEPTH)));
        let sums = strips.len() * (rows + MOST_ROWS) * PITCHES[1];
        let memory = Memory::new([
            (rows + MOST_ROWS) * PITCHES[0],
            DEPTH * PITCHES[1],
            sums,
            sums,
            sums,
            sums,
            sums,
            sums,
        ]);
        Self {
            product,
            block,
            sides,
            summed,
            rows,
            strips,
            depths,
            measures: [0, 0].map(Measures::new),
            memory,
        }
    }

    /// The address of a row of an array, whose elements have this size.
    pub fn row(&self, array: Array, size: usize, strip: usize, row: usize) -> *mut u8 {
        let index = match array {
            Array::Factor(side) => {
                return self.memory.arrays[side]
                    .cast::<u8>()
                    .wrapping_add(row * PITCHES[side] * size);
            }
            Array::Results => 2,
            Array::Bias => 3,
            Array::Word(word) => 4 + word,
        };
        self.memory.arrays[index]
            .cast::<u8>()
            .wrapping_add((strip * (self.rows + MOST_ROWS) + row) * PITCHES[1] * size)
    }

    pub fn columns(&self, strip: usize) -> usize {
        count(&self.strips[strip].shape, &self.sides[1].1)
    }

    /// One strip of an array, with the axes of the space. With `has_rows` false, it is only the first row.
    pub fn strip(&self, array: Array, dtype: DType, strip: usize, has_rows: bool) -> RawView {
        let axes = [if has_rows { &self.sides[0].1[..] } else { &[] }, &self.sides[1].1];
        matrix(
            self.row(array, dtype.size(), strip, 0),
            dtype,
            &self.strips[strip],
            axes,
            PITCHES[1],
        )
    }

    /// Packs each block of the factors, measures it if they are floats, and if it `multiplies` adds its products to the sums.
    ///
    /// # Safety
    ///
    /// The pieces are readable.
    pub unsafe fn pass(
        &mut self,
        sums: Sums,
        measure: Measure,
        multiplies: bool,
        pieces: Pieces<'_>,
    ) -> Result<()> {
        let (product, dtype, [(first, _), (second, _)]) =
            (self.product, sums.dtype(), self.sides.clone());
        let measure = dtype
            .is_float()
            .then(|| product.code.product(ProductKernel::Measure(measure)))
            .transpose()?;
        let kernels = if multiplies { self.kernels(sums)? } else { Few::new() };
        self.measures = [self.rows + MOST_ROWS, self.strips.len() * WIDTH].map(Measures::new);
        for number in 0..self.depths.count() {
            Error::poll()?;
            let terms = self.block.inner(self.depths.block(number));
            let depth = count(&terms.shape, &self.summed);
            let packed = [0, 1].map(|side| self.row(Array::Factor(side), 0, 0, 0));
            // SAFETY: each packed block has room for these lines and terms, and each kernel reads only those and their padding.
            unsafe {
                let to =
                    matrix(packed[0], dtype, &terms, [&self.sides[0].1, &self.summed], PITCHES[0]);
                product.with_piece(first, &terms, pieces, |piece| {
                    piece.load(&terms, product.code, &to)
                })?;
                measure.map(|measure| self.measure_rows(measure, depth)).transpose()?;
                product.with_piece(second, &terms, pieces, |piece| {
                    for strip in 0..self.strips.len() {
                        let mut part = self.strips[strip].clone();
                        self.summed.iter().for_each(|&axis| {
                            (part.start[axis], part.shape[axis]) =
                                (terms.start[axis], terms.shape[axis])
                        });
                        piece.load(
                            &part,
                            product.code,
                            &matrix(
                                packed[1],
                                dtype,
                                &part,
                                [&self.summed, &self.sides[1].1],
                                PITCHES[1],
                            ),
                        )?;
                        measure
                            .map(|measure| self.measure_columns(measure, strip, depth))
                            .transpose()?;
                        self.multiply(&kernels, sums, strip, [depth, usize::from(number > 0)])?;
                    }
                    Ok(())
                })?;
            }
        }
        float_state::with_default(|| {
            for Measures { squares, norms, .. } in &mut self.measures {
                norms.iter_mut().zip(squares).for_each(|(norm, squares)| *norm = squares.sqrt());
            }
        });
        Ok(())
    }

    /// The kernels that cover the rows with the least to spare, each with its rows and how often it runs.
    fn kernels(&self, sums: Sums) -> Result<Few<(&'a dyn Executable, usize, usize)>> {
        // Three quarters of the registers hold sums, or fewer where a term takes several operations.
        let scale = if self.product.code.backend() == Backend::Avx512 { 2 } else { 1 };
        let [tall, short] = match sums {
            Sums::Triple => [1, 1],
            Sums::Double | Sums::Measured => [2, 2],
            _ => [6, 4],
        }
        .map(|it| it * scale);
        let counts =
            (0..3).map(|shorts| [self.rows.saturating_sub(shorts * short).div_ceil(tall), shorts]);
        let counts = counts
            .min_by_key(|[talls, shorts]| talls * tall + shorts * short)
            .expect("there are three");
        let kernel = |(rows, times)| {
            Ok((self.product.code.product(ProductKernel::Tile(Tile { sums, rows }))?, rows, times))
        };
        [tall, short].into_iter().zip(counts).filter(|it| it.1 > 0).map(kernel).collect()
    }

    /// # Safety
    ///
    /// The strip is packed.
    unsafe fn multiply(
        &self,
        kernels: &[(&dyn Executable, usize, usize)],
        sums: Sums,
        strip: usize,
        scalars: [usize; 2],
    ) -> Result<()> {
        let (size, scalars, mut first) = (sums.dtype().size(), scalars.map(as_u32), 0);
        for &(kernel, rows, times) in kernels {
            let mut args = SmallVec::<[_; 32]>::from_slice(&[
                self.row(Array::Factor(0), size, 0, first),
                self.row(Array::Factor(1), size, 0, 0),
                address(&self.measures[0].norms[first]),
                address(&self.measures[1].norms[strip * WIDTH]),
                address(&scalars[0]),
                address(&scalars[1]),
            ]);
            let words = (0..rows * sums.words()).map(|at| {
                self.row(Array::Word(at % sums.words()), size, strip, first + at / sums.words())
            });
            args.extend(words.clone().chain(words));
            for _ in 0..times {
                // SAFETY: these are the kernel's parameters, and each array has room for whole groups.
                unsafe { kernel.run(&args, whole_groups(self.columns(strip), kernel), false) }
                    .map_err(stopped)?;
                args[0] = args[0].wrapping_add(rows * PITCHES[0] * size);
                args[2] = args[2].wrapping_add(rows * 8);
                args[6..]
                    .iter_mut()
                    .for_each(|word| *word = word.wrapping_add(rows * PITCHES[1] * size));
            }
            first += rows * times;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The rows are packed, with so many terms.
    unsafe fn measure_rows(&mut self, kernel: &dyn Executable, depth: usize) -> Result<()> {
        // The lanes lie along a row, which zeros fill up to whole steps.
        let lanes = whole_groups(8, kernel);
        let (steps, may_underflow) =
            (depth.div_ceil(lanes), self.product.types[self.sides[0].0] == DType::F64);
        // The results are not due yet, so their memory is free.
        let (scalars, spare) = ([steps, lanes].map(as_u32), self.row(Array::Results, 8, 0, 0));
        let args = [
            self.row(Array::Factor(0), 8, 0, 0),
            address(&scalars[0]),
            address(&scalars[1]),
            spare,
            spare.wrapping_add(8 * lanes),
        ];
        let pitches = [PITCHES[0], 0, 0, 2 * lanes, 2 * lanes].map(|it| 8 * it as isize);
        // SAFETY: a packed row has room for whole steps, and one of results for two words of each lane.
        let measured = unsafe {
            (0..self.rows).for_each(|row| {
                self.row(Array::Factor(0), 8, 0, row)
                    .add(8 * depth)
                    .write_bytes(0, 8 * (steps * lanes - depth))
            });
            kernel.run_rows(&args, &pitches, [self.rows, lanes]).map_err(stopped)?;
            std::slice::from_raw_parts(spare.cast::<f64>(), self.rows * 2 * lanes)
        };
        float_state::with_default(|| {
            for (row, words) in measured.chunks_exact(2 * lanes).enumerate() {
                let (squares, units) = words.split_at(lanes);
                let unit = merged(units, |a, b| if a < b { a } else { b });
                self.measures[0].take(row, merged(squares, |a, b| a + b), unit, may_underflow);
            }
        });
        Ok(())
    }

    /// # Safety
    ///
    /// The strip is packed, with so many terms.
    unsafe fn measure_columns(
        &mut self,
        kernel: &dyn Executable,
        strip: usize,
        depth: usize,
    ) -> Result<()> {
        let (mut words, scalars, columns) =
            ([[0.0; WIDTH]; 2], [depth, PITCHES[1]].map(as_u32), self.columns(strip));
        let [squares, units] = words.each_mut().map(|it| it.as_mut_ptr().cast());
        let args = [
            self.row(Array::Factor(1), 8, 0, 0),
            address(&scalars[0]),
            address(&scalars[1]),
            squares,
            units,
        ];
        // SAFETY: these are the kernel's parameters, and each array has room for whole groups.
        unsafe { kernel.run(&args, whole_groups(columns, kernel), false) }.map_err(stopped)?;
        let may_underflow = self.product.types[self.sides[1].0] == DType::F64;
        float_state::with_default(|| {
            (0..columns).for_each(|at| {
                self.measures[1].take(strip * WIDTH + at, words[0][at], words[1][at], may_underflow)
            });
        });
        Ok(())
    }
}

/// So many invocations, or as many more as a kernel runs sooner.
pub(super) fn whole_groups(count: usize, kernel: &dyn Executable) -> usize {
    count.next_multiple_of(kernel.lanes().next_power_of_two().min(MOST_LANES))
}

pub(super) fn address<T>(value: &T) -> *mut u8 {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// Combines a multiple of 8 numbers, in chains that run side by side.
#[inline(always)]
fn merged(numbers: &[f64], combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, _) = numbers.as_chunks::<8>();
    let all = chunks[1..]
        .iter()
        .fold(chunks[0], |all, chunk| std::array::from_fn(|at| combine(all[at], chunk[at])));
    let half: [f64; 4] = std::array::from_fn(|at| combine(all[at], all[at + 4]));
    combine(combine(half[0], half[2]), combine(half[1], half[3]))
}

/// A matrix whose rows lie `pitch` elements apart, with the axes of a block of the space. Its rows count
/// through the first of the `axes` in C order, and its columns through the second.
pub(super) fn matrix(
    first: *mut u8,
    dtype: DType,
    block: &Block,
    axes: [&[usize]; 2],
    pitch: usize,
) -> RawView {
    let (mut shape, mut strides) =
        (Shape::from_elem(1, block.shape.len()), Strides::from_elem(0, block.shape.len()));
    for (axes, mut step) in axes.into_iter().zip([pitch * dtype.size(), dtype.size()]) {
        for &axis in axes.iter().rev() {
            (shape[axis], strides[axis]) = (block.shape[axis], step as isize);
            step *= block.shape[axis];
        }
    }
    RawView::on_host(first, Layout::within(dtype, &shape, &strides))
}
