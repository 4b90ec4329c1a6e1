"""numexpr's thread settings, and its VML functions as they are in a build without VML."""

from __future__ import annotations

import operator
import os
import sys
import warnings

import numpy as np
import roundonce

from .version import version

use_vml = False


def _count_in(variable: str) -> int | None:
    # OpenMP allows a list, with a count for each level of nesting.
    text = os.environ.get(variable, "").partition(",")[0].strip()
    if not text:
        return None
    if text.isdecimal() and int(text) > 0:
        return int(text)
    message = f"{variable} is ignored: {text!r} is not a positive integer"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return None


def _requested_threads() -> int | None:
    return _count_in("NUMEXPR_NUM_THREADS") or _count_in("OMP_NUM_THREADS")


def detect_number_of_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


MAX_THREADS = _count_in("NUMEXPR_MAX_THREADS") or max(64, detect_number_of_cores())


def detect_number_of_threads() -> int:
    """The number of threads that the environment asks for, or else of cores."""
    return min(_requested_threads() or detect_number_of_cores(), MAX_THREADS)


def get_num_threads() -> int:
    """The number of threads in use, which is `roundonce.get_num_threads()`."""
    return roundonce.get_num_threads()


def set_num_threads(nthreads: int) -> int:
    """Sets the number of threads for all of roundonce, and returns the previous one.

    A number outside 1 to `MAX_THREADS` changes nothing, draws a warning and gives -1.
    """
    count = operator.index(nthreads)
    if 1 <= count <= MAX_THREADS:
        return roundonce.set_num_threads(count)
    message = f"{count} threads is ignored: the range is 1 to NUMEXPR_MAX_THREADS ({MAX_THREADS})"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return -1


def _init_num_threads(default: int | None = None) -> int:
    """Obeys numexpr's environment variables, and returns the number of threads then in use."""
    count = min(_requested_threads() or default or detect_number_of_cores(), MAX_THREADS)
    if count != get_num_threads():
        set_num_threads(count)
    return count


def get_vml_version() -> None:
    """`None`: VML is never used."""


def get_vml_num_threads() -> None:
    """`None`: VML is never used."""


def set_vml_accuracy_mode(mode: str | None) -> None:
    """Does nothing: every function is correctly rounded."""


def set_vml_num_threads(nthreads: int) -> None:
    """Does nothing: VML is never used."""


def print_versions() -> None:
    """Prints the versions and thread settings that a bug report needs."""
    print(f"roundonce {roundonce.__version__}, standing in for numexpr {version}")
    print(f"NumPy {np.__version__}, Python {sys.version} on {sys.platform}")
    print(f"{get_num_threads()} threads (at most {MAX_THREADS}), {detect_number_of_cores()} cores")
