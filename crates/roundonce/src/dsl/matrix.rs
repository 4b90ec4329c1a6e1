//! Small matrices, which are arrays of their columns, as in shaders.

use super::data::{Stored, sealed::Sealed};
use super::tape::Node;
use super::{Data, Numeric, Operand, Real, Signed, Value};
use crate::Element;
use std::ops::{Add, Mul, Neg, Sub};

/// A matrix of `C` columns and `R` rows, each from 2 to 4. Its data is an array of its columns.
///
/// `*` is the product of matrices, of a matrix and a column vector, or of a matrix and a scalar. Each element of
/// a product is a [`dot`](Value::dot) of a row and a column, so its terms are rounded and added in order.
pub type Matrix<'k, T, const C: usize, const R: usize> = Value<'k, [[T; R]; C]>;

/// The nodes of a matrix.
#[derive(Clone, Copy)]
pub struct Columns<const C: usize, const R: usize>([[Node; R]; C]);

impl<const C: usize, const R: usize> AsRef<[Node]> for Columns<C, R> {
    fn as_ref(&self) -> &[Node] {
        self.0.as_flattened()
    }
}

// SAFETY: an array of arrays has no padding.
unsafe impl<T: Element, const C: usize, const R: usize> Sealed for [[T; R]; C] {}

impl<T: Element, const C: usize, const R: usize> Data for [[T; R]; C] {
    type Scalar = Stored<T>;
    type With<U: Element> = U;
    const WIDTH: usize = {
        assert!(2 <= C && C <= 4 && 2 <= R && R <= 4, "a matrix has 2 to 4 columns and rows");
        C * R
    };
    const HAS_LANES: bool = false;
    type Nodes = Columns<C, R>;

    fn nodes(mut lane: impl FnMut(usize) -> Node) -> Columns<C, R> {
        let _ = Self::WIDTH;
        Columns(std::array::from_fn(|column| std::array::from_fn(|row| lane(column * R + row))))
    }
}

impl<'k, T: Element, const C: usize, const R: usize> Matrix<'k, T, C, R> {
    /// A matrix of these columns.
    pub fn from_columns(columns: [Value<'k, [T; R]>; C]) -> Self {
        Self::from_lanes(columns[0].k, |lane| columns[lane / R].nodes()[lane % R])
    }

    /// Every column.
    pub fn columns(self) -> [Value<'k, [T; R]>; C] {
        std::array::from_fn(|column| Value::from_nodes(self.k, &self.nodes()[column * R..]))
    }

    /// Every row.
    pub fn rows(self) -> [Value<'k, [T; C]>; R] {
        std::array::from_fn(|row| Value::new(self.columns().map(|column| column.extract(row))))
    }

    /// The matrix whose columns are its rows.
    pub fn transpose(self) -> Matrix<'k, T, R, C> {
        Value::from_columns(self.rows())
    }

    fn with_columns(self, change: impl Fn(Value<'k, [T; R]>, usize) -> Value<'k, [T; R]>) -> Self {
        let columns = self.columns();
        Self::from_columns(std::array::from_fn(|column| change(columns[column], column)))
    }
}

/// The determinant of some columns at some rows, by expansion along the first of those columns.
fn minor<'k, T: Signed, const N: usize>(
    columns: &[Value<'k, [T; N]>],
    rows: &[usize],
) -> Value<'k, T> {
    let term = |at: usize| match columns.len() {
        1 => columns[0].extract(rows[at]),
        _ => columns[0].extract(rows[at]) * minor(&columns[1..], &without(rows, at)),
    };
    (1..rows.len())
        .fold(term(0), |sum, at| if at % 2 == 0 { sum + term(at) } else { sum - term(at) })
}

fn without<T: Copy>(items: &[T], at: usize) -> Vec<T> {
    [&items[..at], &items[at + 1..]].concat()
}

impl<'k, T: Signed, const N: usize> Matrix<'k, T, N, N> {
    /// The determinant, by expansion along the first column, from the top. Each step is rounded.
    pub fn determinant(self) -> Value<'k, T> {
        minor(&self.columns(), &Vec::from_iter(0..N))
    }
}

impl<'k, T: Real, const N: usize> Matrix<'k, T, N, N> {
    /// The inverse: each cofactor, expanded as the [determinant](Self::determinant) is, over that determinant.
    pub fn inverse(self) -> Self {
        let (columns, rows, determinant) =
            (self.columns(), Vec::from_iter(0..N), self.determinant());
        self.with_columns(|_, column| {
            let cofactors = std::array::from_fn(|row| {
                let minor = minor(&without(&columns, row), &without(&rows, column));
                if (row + column) % 2 == 0 { minor } else { -minor }
            });
            Value::new(cofactors) / determinant
        })
    }
}

impl<'k, T: Numeric, const C: usize, const R: usize> Add for Matrix<'k, T, C, R> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.with_columns(|column, at| column + other.columns()[at])
    }
}

impl<'k, T: Numeric, const C: usize, const R: usize> Sub for Matrix<'k, T, C, R> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.with_columns(|column, at| column - other.columns()[at])
    }
}

impl<'k, T: Signed, const C: usize, const R: usize> Neg for Matrix<'k, T, C, R> {
    type Output = Self;

    fn neg(self) -> Self {
        self.with_columns(|column, _| -column)
    }
}

impl<'k, T: Numeric, const C: usize, const R: usize> Mul<Value<'k, T>> for Matrix<'k, T, C, R> {
    type Output = Self;

    fn mul(self, factor: Value<'k, T>) -> Self {
        self.with_columns(|column, _| column * factor)
    }
}

impl<'k, T: Numeric, const C: usize, const R: usize> Mul<T> for Matrix<'k, T, C, R> {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        self * Operand::<T>::operand(factor, self.k)
    }
}

impl<'k, T: Numeric, const C: usize, const R: usize> Mul<Value<'k, [T; C]>>
    for Matrix<'k, T, C, R>
{
    type Output = Value<'k, [T; R]>;

    fn mul(self, vector: Value<'k, [T; C]>) -> Value<'k, [T; R]> {
        Value::new(self.rows().map(|row| row.dot(vector)))
    }
}

impl<'k, T: Numeric, const C: usize, const R: usize, const N: usize> Mul<Matrix<'k, T, N, C>>
    for Matrix<'k, T, C, R>
{
    type Output = Matrix<'k, T, N, R>;

    fn mul(self, other: Matrix<'k, T, N, C>) -> Matrix<'k, T, N, R> {
        Value::from_columns(other.columns().map(|column| self * column))
    }
}
