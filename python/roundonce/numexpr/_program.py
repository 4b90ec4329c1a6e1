"""An expression compiled for one signature."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import roundonce
from numpy.typing import NDArray

from .._operands import check_arithmetic, holds_only_numbers
from . import _strings
from ._parse import parse
from ._translate import translate
from .expressions import ExpressionNode, _flatten, _node, _Step

Array = NDArray[Any]
_Types = Sequence[np.dtype[Any]]
_PICKLE_VERSION = 2


class Kind(NamedTuple):
    """One of numexpr's types."""

    name: str
    code: str
    declared: type  # What stands for it in a signature, where `float` is float32.
    dtype: np.dtype[Any]


KINDS = {
    kind.name: kind
    for kind in (
        Kind("bool", "b", bool, np.dtype(bool)),
        Kind("int", "i", np.int32, np.dtype(np.int32)),
        Kind("long", "l", np.int64, np.dtype(np.int64)),
        Kind("float", "f", float, np.dtype(np.float32)),
        Kind("double", "d", np.float64, np.dtype(np.float64)),
        Kind("complex", "c", complex, np.dtype(np.complex128)),
        Kind("bytes", "s", bytes, np.dtype(bytes)),
    )
}


def kind_of(dtype: np.dtype[Any]) -> Kind:
    """The kind that an array is widened to."""
    if dtype.kind in "iu":
        return KINDS["int" if np.can_cast(dtype, np.int32) else "long"]
    if dtype.kind == "f":
        return KINDS["float" if dtype.itemsize <= 4 else "double"]
    if name := {"b": "bool", "c": "complex", "S": "bytes"}.get(dtype.kind):
        return KINDS[name]
    raise ValueError(f"unknown type {dtype.name}: numexpr takes numbers, truth values and bytes")


def as_array(name: str, value: Any) -> Array:
    """As in numexpr, masks and labels are dropped. Units are not, since the values would be wrong."""
    array = np.asarray(value)
    if array is not value:
        _check_units(name, value)
    return array


def _check_units(name: str, value: Any) -> None:
    if isinstance(value, np.ndarray) or hasattr(type(value), "units"):
        check_arithmetic(name, value)
    elif isinstance(value, (list, tuple)) and not holds_only_numbers(value):
        for at, item in enumerate(value):
            _check_units(f"{name}[{at}]", item)


def _declared_kind(declared: Any) -> Kind:
    if declared is float or declared is str:
        return KINDS["float" if declared is float else "bytes"]
    return kind_of(np.dtype(declared))


def _is_native(dtype: np.dtype[Any]) -> bool:
    """Whether a kernel reads and writes this type itself."""
    return dtype.kind in "biufc" and dtype.itemsize <= (16 if dtype.kind == "c" else 8)


def optimization_in(options: dict[str, Any]) -> str:
    """Checks numexpr's keywords. `truediv` has no effect there either: `/` is always true division."""
    allowed = {"optimization": ("none", "moderate", "aggressive"), "truediv": (False, True, "auto")}
    for name, value in options.items():
        if name not in allowed:
            raise ValueError(f"unknown keyword argument {name!r}: variables go in local_dict")
        if value not in allowed[name]:
            raise ValueError(f"{name!r} must be one of {allowed[name]}, not {value!r}")
    optimization: str = options.get("optimization", "aggressive")
    return optimization


class Source:
    """An expression that has been read but not typed."""

    def __init__(self, ex: str | ExpressionNode, sanitize: bool | None):
        self.steps: list[_Step] = _flatten(
            parse(ex, sanitize) if isinstance(ex, str) else _node(ex)
        )
        self.names = tuple(sorted({step.value for step in self.steps if step.op == "variable"}))


class NumExpr:
    """A compiled expression, called with one array for each of `input_names`.

    `ex` is text or is built from `E`. `signature` has a `(name, type)` for each variable, in the order
    of the arguments; without it they are float64, in alphabetical order. As in numexpr, the type
    `float` means float32.
    """

    def __init__(
        self,
        ex: str | ExpressionNode | Source,
        signature: Iterable[tuple[str, Any]] = (),
        sanitize: bool | None = True,
        **kwargs: Any,
    ):
        optimization = optimization_in(kwargs)
        source = ex if isinstance(ex, Source) else Source(ex, sanitize)
        declared = list(signature) or [(name, np.float64) for name in source.names]
        names = tuple(name for name, _ in declared)
        if tuple(sorted(names)) != source.names:
            raise ValueError(f"the signature has {names}, the expression {source.names}")
        kinds = {name: _declared_kind(type_).name for name, type_ in declared}
        self._define(source.steps, kinds, optimization)

    def _define(self, steps: list[_Step], kinds: dict[str, str], optimization: str) -> None:
        self._definition = steps, kinds, optimization
        self.input_names, self._optimization = tuple(kinds), optimization
        self.signature = "".join(KINDS[kind].code for kind in kinds.values()).encode()
        self._steps, self._strings = steps, None
        if _strings.are_involved(steps, kinds):
            self._strings = _strings.Strings(steps, kinds)
            self._steps, kinds = self._strings.steps, self._strings.kinds
        # The kernel's arguments, and their kinds.
        self._names, self._kinds = list(kinds), [KINDS[kind] for kind in kinds.values()]
        self._kernels: dict[tuple[bool, ...], roundonce.Kernel] = {}
        # By the casting rule and the inputs' types, for inputs that need no more checks or copies.
        self._ready: dict[tuple[Any, ...], roundonce.Kernel] = {}
        self.constants: tuple[Any, ...] = ()
        self._multiplies = False
        if self._steps:
            self._translated((False,) * len(kinds))

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _PICKLE_VERSION, "definition": self._definition}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("version", 1)
        if version == 1:
            # That pickle holds all the attributes that the object then had.
            kinds = zip(state["input_names"], (kind.name for kind in state["_kinds"]), strict=True)
            self._define(state["_source"].steps, dict(kinds), state["_optimization"])
        elif version == _PICKLE_VERSION:
            self._define(*state["definition"])
        else:
            raise ValueError(f"the NumExpr was pickled in format {version}, by a later roundonce")

    def _translated(self, casts: tuple[bool, ...]) -> roundonce.Kernel:
        if casts not in self._kernels:
            kinds = {name: it.name for name, it in zip(self._names, self._kinds, strict=True)}
            self._kernels[casts], self.constants, self._multiplies = translate(
                self._steps, kinds, self._optimization, casts
            )
        return self._kernels[casts]

    def run(
        self,
        *args: Any,
        out: Array | None = None,
        order: str = "K",
        casting: str = "safe",
        ex_uses_vml: bool = False,
    ) -> Array:
        """Evaluates the expression. `casting` governs the casts to the signature and to `out`."""
        if len(args) != len(self.input_names):
            raise ValueError(
                f"expected {len(self.input_names)} inputs {self.input_names}, got {len(args)}"
            )
        arrays = list(map(as_array, self.input_names, args))
        return self._call(arrays, [array.dtype for array in arrays], out, order, casting)

    __call__ = run

    def _call(
        self, arrays: list[Array], dtypes: _Types, out: Any, order: str, casting: Any
    ) -> Array:
        if out is not None and not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
        if out is not None and (self._multiplies or not self._steps or not _is_native(out.dtype)):
            np.copyto(out, self._call(arrays, dtypes, None, order, casting), casting)
            return out
        if self._strings:
            named = dict(zip(self.input_names, arrays, strict=True))
            if self._strings.whole:
                return np.array(_strings.value_of(self._strings.whole, named))
            arrays = self._strings.operands(named)
            dtypes = [array.dtype for array in arrays]
        kernel = self._ready.get((casting, *dtypes))
        if kernel is None:
            kernel = self._kernel(dtypes, casting)
            pairs = zip(arrays, self._kinds, strict=True)
            arrays = [x if _is_native(x.dtype) else x.astype(kind.dtype) for x, kind in pairs]
        try:
            result: Array = kernel._run(arrays, out, order.upper() if order else "K", casting)
        except ValueError as error:
            message = re.sub(r"`v(\d+)`", lambda v: f"`{self._names[int(v[1])]}`", str(error))
            raise ValueError(message) from None
        return _product(result, self._steps[-1].value) if self._multiplies else result

    def _kernel(self, dtypes: _Types, casting: Any) -> roundonce.Kernel:
        """The kernel for inputs of these types. Those that no kernel reads must be cast first."""
        casts = []
        for name, dtype, kind in zip(self._names, dtypes, self._kinds, strict=True):
            if not np.can_cast(dtype, kind.dtype, casting):
                raise TypeError(
                    f"cannot cast {name!r} from {dtype} to {kind.dtype} under the rule {casting!r}"
                )
            # Even a cast to the same type would clear the sign of a NaN.
            casts.append(not np.can_cast(dtype, kind.dtype, "equiv"))
        kernel = self._translated(tuple(casts))
        if all(map(_is_native, dtypes)):
            self._ready[(casting, *dtypes)] = kernel
        return kernel


def _product(factors: Array, axis: int | None) -> Array:
    """That of complex numbers. The first half is multiplied by the second, until one is left."""
    rest = factors.ravel() if axis is None else np.moveaxis(factors, axis, 0)
    while len(rest) > 1:
        half = len(rest) // 2
        products = roundonce.multiply(rest[:half], rest[half : 2 * half])
        rest = np.concatenate([products, rest[2 * half :]])
    return rest[0, ...] if len(rest) else np.ones(rest.shape[1:], rest.dtype)


def disassemble(nex: NumExpr) -> list[Any]:
    """The statements, in roundonce's language, that `nex` runs. `v0` is its first input."""
    if not nex._steps:
        return []
    return nex._translated((False,) * len(nex._kinds)).expression.splitlines()
