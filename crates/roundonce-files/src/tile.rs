//! Rectangular parts of an array: the unit of streaming.

/// A rectangular part of an array: a range of indices on each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    start: Vec<usize>,
    shape: Vec<usize>,
}

impl Tile {
    /// The tile of this `shape` whose first element has the index `start`.
    ///
    /// # Panics
    /// If the two differ in length.
    pub fn new(start: Vec<usize>, shape: Vec<usize>) -> Self {
        assert_eq!(start.len(), shape.len(), "a tile has a start and a length on each axis");
        Self { start, shape }
    }

    /// All of an array of this `shape`.
    pub fn whole(shape: &[usize]) -> Self {
        Self { start: vec![0; shape.len()], shape: shape.to_vec() }
    }

    /// The index of the first element.
    pub fn start(&self) -> &[usize] {
        &self.start
    }

    /// The length on each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The part of an `operand` of that shape which broadcasts to this tile of a result.
    ///
    /// # Panics
    /// If the operand has more axes than the tile.
    pub fn project(&self, operand: &[usize]) -> Self {
        let added = self.shape.len().checked_sub(operand.len()).expect("the operand broadcasts");
        let axes = self.start[added..].iter().zip(&self.shape[added..]).zip(operand);
        let (start, shape) = axes
            .map(|((&start, &len), &full)| if full == 1 { (0, 1) } else { (start, len) })
            .unzip();
        Self { start, shape }
    }

    pub(crate) fn transposed(&self) -> Self {
        Self { start: reversed(&self.start), shape: reversed(&self.shape) }
    }

    /// Where this tile lies in a C-order array of shape `full`: the elements in each contiguous
    /// run, and each run's first element.
    pub(crate) fn runs<'a>(&'a self, full: &'a [usize]) -> (usize, impl Iterator<Item = u64> + 'a) {
        let inside = |axis: usize| self.start[axis] + self.shape[axis] <= full[axis];
        assert!(
            full.len() == self.shape.len() && (0..full.len()).all(inside),
            "{self:?} is outside an array of shape {full:?}"
        );
        let cut = (0..full.len()).rfind(|&axis| self.shape[axis] != full[axis]).unwrap_or(0);
        let run_len: usize = self.shape[cut..].iter().product();
        let runs = self.elements().checked_div(run_len).unwrap_or(0);
        let first_element = move |mut run: usize| {
            let (mut first, mut stride) = (0, 1);
            for axis in (0..full.len()).rev() {
                let mut index = self.start[axis];
                if axis < cut {
                    index += run % self.shape[axis];
                    run /= self.shape[axis];
                }
                first += index as u64 * stride;
                stride *= full[axis] as u64;
            }
            first
        };
        (run_len, (0..runs).map(first_element))
    }
}

pub(crate) fn reversed(axes: &[usize]) -> Vec<usize> {
    axes.iter().rev().copied().collect()
}

/// A division of an array into tiles of bounded size.
#[derive(Clone, Debug)]
pub struct Tiling {
    axes: Box<[Axis]>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    full: usize,
    step: usize,
}

impl Tiling {
    /// Tiles of at most `limit` elements, each contiguous in C order. So is the
    /// [projection](Tile::project) of one on any operand.
    pub fn contiguous(shape: &[usize], limit: usize) -> Self {
        Self::single_elements(shape).grown((0..shape.len()).rev(), limit)
    }

    /// Tiles of at most `limit` elements, made of long runs in both C and Fortran order.
    pub fn square(shape: &[usize], limit: usize) -> Self {
        Self::contiguous(shape, limit.isqrt())
            .grown(0..shape.len(), limit)
            .grown((0..shape.len()).rev(), limit)
    }

    fn single_elements(shape: &[usize]) -> Self {
        Self { axes: shape.iter().map(|&full| Axis { full, step: 1 }).collect() }
    }

    /// Lengthens the tiles along `axes` in turn, up to the first that does not fit whole.
    fn grown(mut self, axes: impl Iterator<Item = usize>, limit: usize) -> Self {
        for axis in axes {
            let across =
                self.axes.iter().map(|it| it.step).product::<usize>() / self.axes[axis].step;
            let Axis { full, step } = &mut self.axes[axis];
            *step = (*full).min(limit / across).max(*step);
            if step < full {
                break;
            }
        }
        self
    }

    /// The number of tiles: 0 for an empty array.
    pub fn count(&self) -> u64 {
        self.axes.iter().map(|axis| axis.full.div_ceil(axis.step) as u64).product()
    }

    /// The tile with this `number`, counted in C order.
    ///
    /// # Panics
    /// Unless `number` is below [`count`](Self::count).
    pub fn tile(&self, mut number: u64) -> Tile {
        assert!(number < self.count(), "there is no tile {number}");
        let mut tile = Tile::new(vec![0; self.axes.len()], vec![0; self.axes.len()]);
        for (axis, &Axis { full, step }) in self.axes.iter().enumerate().rev() {
            let along = full.div_ceil(step) as u64;
            tile.start[axis] = (number % along) as usize * step;
            tile.shape[axis] = step.min(full - tile.start[axis]);
            number /= along;
        }
        tile
    }
}
