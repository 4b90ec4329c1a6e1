//! The order in memory of a new result's axes, by NumPy's rules.

/// NumPy's choices for the layout of a new array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// `"K"`: like the inputs, as far as they agree.
    Keep,
    /// `"C"`: the last axis is innermost.
    C,
    /// `"F"`: the first axis is innermost.
    Fortran,
    /// `"A"`: Fortran's order if every input is packed in it, and otherwise C's.
    FortranIfAllAre,
}

impl Order {
    /// The axes of a result of this shape, from the outermost to the innermost. Each input is its
    /// shape, its strides and the size of an element.
    pub fn axes<'a>(
        self,
        shape: &[usize],
        inputs: impl Iterator<Item = (&'a [usize], &'a [isize], usize)> + Clone,
    ) -> Vec<usize> {
        let mut axes = Vec::from_iter(0..shape.len());
        match self {
            Self::C => {}
            Self::Keep => sort_like(&mut axes, shape, inputs),
            Self::FortranIfAllAre if !inputs.clone().all(is_fortran) => {}
            _ => axes.reverse(),
        }
        axes
    }
}

fn is_fortran((shape, strides, mut step): (&[usize], &[isize], usize)) -> bool {
    shape.iter().zip(strides).all(|(&extent, &stride)| {
        let packed = extent == 1 || stride == step as isize;
        step *= extent;
        packed
    })
}

/// Moves an axis outside another where every input that steps along both has it so.
fn sort_like<'a>(
    axes: &mut [usize],
    shape: &[usize],
    inputs: impl Iterator<Item = (&'a [usize], &'a [isize], usize)> + Clone,
) {
    let step = |(extents, strides, _): (&[usize], &[isize], usize), axis: usize| {
        let own = (axis + extents.len()).checked_sub(shape.len())?;
        let runs_along = extents.len() <= shape.len() && extents[own] == shape[axis];
        Some(strides[own].unsigned_abs()).filter(|&step| runs_along && shape[axis] > 1 && step > 0)
    };
    for from in 1..axes.len() {
        let mut to = from;
        for other in (0..from).rev() {
            let votes = inputs
                .clone()
                .filter_map(|it| Some(step(it, axes[from])? > step(it, axes[other])?));
            match votes.reduce(|a, b| a && b) {
                Some(true) => to = other,
                Some(false) => break,
                None => {}
            }
        }
        axes[to..=from].rotate_right(1);
    }
}
