"""A stand-in for numexpr, with its names and its types: `import roundonce.numexpr as ne`.

Every operation is rounded once, so results are the same on every machine. `docs/differences.md` lists
where that, or anything else, departs from numexpr.
"""

from . import expressions, necompiler, utils, version
from .expressions import E
from .necompiler import NumExpr, disassemble, evaluate, re_evaluate, validate
from .utils import (
    MAX_THREADS,
    _init_num_threads,
    detect_number_of_cores,
    detect_number_of_threads,
    get_num_threads,
    get_vml_version,
    print_versions,
    set_num_threads,
    set_vml_accuracy_mode,
    set_vml_num_threads,
    use_vml,
)

__all__ = [
    "MAX_THREADS",
    "E",
    "NumExpr",
    "detect_number_of_cores",
    "detect_number_of_threads",
    "disassemble",
    "evaluate",
    "expressions",
    "get_num_threads",
    "get_vml_version",
    "is_cpu_amd_intel",
    "ncores",
    "necompiler",
    "nthreads",
    "print_versions",
    "re_evaluate",
    "set_num_threads",
    "set_vml_accuracy_mode",
    "set_vml_num_threads",
    "use_vml",
    "utils",
    "validate",
    "version",
]

__version__ = version.version
is_cpu_amd_intel = False
ncores = detect_number_of_cores()
nthreads = _init_num_threads(get_num_threads())
