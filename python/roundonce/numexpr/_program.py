"""An expression compiled for one signature."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import roundonce
from numpy.typing import NDArray

from .._operands import check_arithmetic, holds_only_numbers
from . import _fallback
from ._parse import parse
from ._translate import translate
from .expressions import ExpressionNode, _flatten, _node, _Step

Array = NDArray[Any]
_Types = Sequence[np.dtype[Any]]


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
    return dtype.kind in "biuf" and dtype.itemsize <= 8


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
        self.text = ex.strip() if isinstance(ex, str) else None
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
        self._optimization = optimization_in(kwargs)
        self._source = source = ex if isinstance(ex, Source) else Source(ex, sanitize)
        declared = list(signature) or [(name, np.float64) for name in source.names]
        self.input_names = tuple(name for name, _ in declared)
        if tuple(sorted(self.input_names)) != source.names:
            raise ValueError(f"the signature has {self.input_names}, the expression {source.names}")
        self._kinds = [_declared_kind(type_) for _, type_ in declared]
        self.signature = "".join(kind.code for kind in self._kinds).encode()
        self._lacking = ""
        self._kernels: dict[tuple[bool, ...], roundonce.Kernel] = {}
        # By the casting rule and the inputs' types, for inputs that need no more checks or copies.
        self._ready: dict[tuple[Any, ...], roundonce.Kernel] = {}
        kinds = {name: kind.name for name, kind in zip(self.input_names, self._kinds, strict=True)}
        try:
            self._translated((False,) * len(kinds))
        except _fallback.NeedsNumexpr as lacking:
            self._lacking = str(lacking)
            self._delegate(kinds)

    def _translated(self, casts: tuple[bool, ...]) -> roundonce.Kernel:
        if casts not in self._kernels:
            kinds = {name: it.name for name, it in zip(self.input_names, self._kinds, strict=True)}
            self._kernels[casts], self.constants = translate(
                self._source.steps, kinds, self._optimization, casts
            )
        return self._kernels[casts]

    def _delegate(self, kinds: dict[str, str]) -> None:
        numexpr = _fallback.require(self._lacking)
        # Only text that our own parser has accepted gets here, so numexpr's `eval` runs no other code.
        ex = self._source.text or _fallback.rebuild(numexpr, self._source.steps, kinds)
        signature = [(name, KINDS[kind].declared) for name, kind in kinds.items()]
        self._theirs = numexpr.NumExpr(
            ex, signature, sanitize=False, optimization=self._optimization
        )
        self.constants = self._theirs.constants

    def run(
        self,
        *args: Any,
        out: Array | None = None,
        order: str = "K",
        casting: str = "safe",
        ex_uses_vml: bool = False,
    ) -> Array:
        """Evaluates the expression. `casting` governs the casts to the signature and to `out`."""
        if len(args) != len(self._kinds):
            raise ValueError(
                f"expected {len(self._kinds)} inputs {self.input_names}, got {len(args)}"
            )
        arrays = list(map(as_array, self.input_names, args))
        return self._call(arrays, [array.dtype for array in arrays], out, order, casting)

    __call__ = run

    def _call(
        self, arrays: list[Array], dtypes: _Types, out: Any, order: str, casting: Any
    ) -> Array:
        kernel = self._ready.get((casting, *dtypes))
        if kernel is None:
            if self._lacking:
                _fallback.require(self._lacking)
                theirs: Array = self._theirs(
                    *arrays, out=out, order=order, casting=casting, ex_uses_vml=False
                )
                return theirs
            kernel = self._kernel(dtypes, casting)
            pairs = zip(arrays, self._kinds, strict=True)
            arrays = [x if _is_native(x.dtype) else x.astype(kind.dtype) for x, kind in pairs]
        if out is not None:
            if not isinstance(out, np.ndarray):
                raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
            if not _is_native(out.dtype):
                np.copyto(out, self.run(*arrays, order=order, casting=casting), casting)
                return out
        try:
            result: Array = kernel._run(arrays, out, order.upper() if order else "K", casting)
        except ValueError as error:
            named = re.sub(r"`v(\d+)`", lambda v: f"`{self.input_names[int(v[1])]}`", str(error))
            raise ValueError(named) from None
        return result

    def _kernel(self, dtypes: _Types, casting: Any) -> roundonce.Kernel:
        """The kernel for inputs of these types. Those that no kernel reads must be cast first."""
        casts = []
        for name, dtype, kind in zip(self.input_names, dtypes, self._kinds, strict=True):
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


def disassemble(nex: NumExpr) -> list[Any]:
    """The statements, in roundonce's language, that `nex` runs. `v0` is its first input."""
    if nex._lacking:
        return list(_fallback.require(nex._lacking).disassemble(nex._theirs))
    return nex._translated((False,) * len(nex._kinds)).expression.splitlines()
