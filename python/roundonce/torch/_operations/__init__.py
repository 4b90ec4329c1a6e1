"""The rows of the table, which each of these modules enters as it is imported."""

from . import (  # noqa: F401
    attention,
    conversions,
    convolutions,
    elementwise,
    examined,
    indexing,
    losses,
    norms,
    optimizers,
    ordering,
    products,
    random,
    ranges,
    reductions,
    resizing,
    sampling,
    spectra,
    windows,
)
