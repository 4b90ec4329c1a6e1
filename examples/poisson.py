"""Solves Poisson's equation on a square by conjugate gradients, with the same iterates everywhere.

    python examples/poisson.py [points along a side]

In ordinary floating point, each dot product changes with the count of threads, and the iterates drift
apart. Here every dot product and every row of the sparse product is an exact sum, rounded once.
"""

import hashlib
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import roundonce
from numpy.typing import NDArray

Vector = NDArray[np.float64]


class Sparse(NamedTuple):
    """The entries of a matrix that are not zero, in any order."""

    values: Vector
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]


def laplacian(side: int) -> Sparse:
    """Minus the five-point Laplacian of a square grid whose boundary is zero."""
    grid = np.arange(side * side).reshape(side, side)
    above, below, left, right = grid[:-1], grid[1:], grid[:, :-1], grid[:, 1:]
    rows = np.concatenate((grid, above, below, left, right), axis=None)
    columns = np.concatenate((grid, below, above, right, left), axis=None)
    return Sparse(np.where(rows == columns, 4.0, -1.0), rows, columns)


def conjugate_gradients(matrix: Sparse, b: Vector) -> Iterator[Vector]:
    """Each iterate, until the residual is 1e-10 of the right-hand side."""
    times = roundonce.compile("segment_sum(values * p[columns], rows, n)")
    add_multiple = roundonce.compile("fma(factor, direction, start)")
    x, residual, direction = np.zeros_like(b), b, b
    size = first_size = roundonce.dot(b, b)
    while size > 1e-20 * first_size:
        image = times(p=direction, n=b.size, **matrix._asdict())
        step = size / roundonce.dot(direction, image)
        x, residual = add_multiple(step, direction, x), add_multiple(-step, image, residual)
        size, last_size = roundonce.dot(residual, residual), size
        direction = add_multiple(size / last_size, direction, residual)
        yield x


def main(side: int) -> None:
    t = np.arange(1, side + 1) / (side + 1)
    # The source is that of a known solution, times the square of the spacing.
    solution = roundonce.evaluate("sin(pi*t)[:, None] * (t*(1 - t))", t=t).ravel()
    source = "sin(pi*t)[:, None] * (pi**2 * t*(1 - t) + 2) / (side + 1)**2"
    matrix, b = laplacian(side), roundonce.evaluate(source, t=t, side=side).ravel()
    for threads in 1, 2, 8:
        roundonce.set_num_threads(threads)
        digest, steps = hashlib.sha256(), 0
        for x in conjugate_gradients(matrix, b):
            digest.update(x.astype("<f8").tobytes())
            steps += 1
        print(f"{threads} thread(s): {steps} iterates, whose digest is {digest.hexdigest()[:16]}")
    print(f"The greatest error is {np.abs(x - solution).max():.2e}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
