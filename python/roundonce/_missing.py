"""Rewrites a kernel so that its reductions skip missing elements, as their own library's would."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._core import Builder, Kernel, Node
from ._outline import Term, outline
from ._tracer import Tracer, record, traced

_WITH_NAN_FORM = ("sum", "mean", "var", "std", "min", "max")
#: In pandas, these have a value even if every element is missing.
_NEVER_MISSING = ("sum", "nansum", "prod", "any", "all", "dot", "norm", "segment_sum")


class Masking(NamedTuple):
    """Kernels of the arguments and then of the masks."""

    #: It gives the results. None if the kernel itself does, since it reduces nothing that is masked.
    values: Kernel | None
    #: It gives the masks of the `masked` results, if there are any.
    masks: Kernel | None
    masked: Sequence[int]


class _Rewriting:
    """A copy of a kernel's graph, in which some calls get other operands or keywords."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.builder = kernel, Builder(kernel)
        self.terms, self.results = outline(kernel)
        self.values = [Tracer(self.builder, Node(at)) for at in range(len(self.terms))]
        self.changed: set[int] = set()

    def operands(self, term: Term) -> list[Tracer]:
        return [self.values[at] for at in term.operands]

    def keywords(self, term: Term) -> dict[str, Any]:
        if "index" not in term.keywords:
            return dict(term.keywords)
        index = term.keywords["index"]
        return {
            "index": tuple(self.values[it.position] if isinstance(it, Node) else it for it in index)
        }

    def replace(self, at: int, value: Tracer) -> None:
        self.values[at] = value
        self.changed.add(at)

    def follow(self, at: int, term: Term) -> None:
        """Calls it again if anything that it reads has changed."""
        if self.changed.intersection([*term.operands, *_indices(term)]):
            self.replace(at, record(term.function, *self.operands(term), **self.keywords(term)))

    def selecting(self, term: Term, selected: Tracer) -> Tracer:
        """The same reduction, of only these elements."""
        operands = self.operands(term)
        if "where" in term.keywords:
            selected = record("logical_and", operands.pop(), selected)
        return record(term.function, *operands, selected, **{**term.keywords, "where": None})

    def kernel_of(self, results: Sequence[Tracer], more_args: Sequence[str] = ()) -> Kernel:
        settings = {
            it: getattr(self.kernel, it) for it in ("backend", "threads", "fuse", "compute")
        }
        args = [*self.kernel.args, *more_args]
        return traced(lambda *_: results, args, builder=self.builder, **settings)


def _indices(term: Term) -> list[int]:
    """The terms that say which elements it takes, or where they go."""
    inside = [it.position for it in term.keywords.get("index", ()) if isinstance(it, Node)]
    return inside + list(
        term.operands[1:2] if term.function.startswith(("take", "segment_")) else ()
    )


@functools.lru_cache(maxsize=256)
def skipping_nan(kernel: Kernel, args: tuple[int, ...]) -> Kernel:
    """The kernel, whose reductions skip each NaN in what depends on these arguments, as in pandas."""
    rewriting, depends = _Rewriting(kernel), list[bool]()
    for at, term in enumerate(rewriting.terms):
        depends.append(term.arg in args or any(depends[it] for it in term.operands))
        name, operands = term.function, rewriting.operands(term)
        if not (term.reduction and depends[term.operands[0]]) or name.startswith(
            ("nan", "dot", "moving_")
        ):
            rewriting.follow(at, term)
        elif name in _WITH_NAN_FORM:
            rewriting.replace(at, record(f"nan{name}", *operands, **term.keywords))
        elif name == "cumsum":
            sums = record("nancumsum", *operands, **term.keywords)
            # A NaN keeps its place. It is the operand's own, so that integers stay integers.
            missing = (
                operands[0]
                if "dtype" not in term.keywords
                else record(term.keywords["dtype"], operands[0])
            )
            rewriting.replace(at, record("where", record("isnan", operands[0]), missing, sums))
        else:
            rewriting.replace(at, rewriting.selecting(term, ~record("isnan", operands[0])))
    return (
        rewriting.kernel_of([rewriting.values[at] for at in rewriting.results])
        if rewriting.changed
        else kernel
    )


@functools.lru_cache(maxsize=256)
def masking(kernel: Kernel, masked: tuple[int, ...], is_pandas: bool) -> Masking:
    """What computes the kernel's results if these arguments have masked elements."""
    names = {arg: f"{max(kernel.args, key=len)}_mask{arg}" for arg in masked}

    def build(
        choose: Callable[[_Rewriting, list[Any]], list[Any]],
    ) -> tuple[Kernel | None, list[int]]:
        rewriting, masks = _Rewriting(kernel), list[Any]()
        for at, term in enumerate(rewriting.terms):
            is_masked = term.arg is not None and term.arg in names
            masks.append(
                Tracer(rewriting.builder, names[term.arg or 0])
                if is_masked
                else _mask_of(rewriting, at, masks, is_pandas)
            )
        results = choose(rewriting, masks)
        given = [at for at, result in enumerate(results) if result is not None]
        return rewriting.kernel_of(
            [results[at] for at in given], [*names.values()]
        ) if given else None, given

    values, _ = build(lambda it, _: [it.values[at] for at in it.results if it.changed])
    return Masking(values, *build(lambda it, masks: [masks[at] for at in it.results]))


def _mask_of(rewriting: _Rewriting, at: int, masks: Sequence[Any], is_pandas: bool) -> Any:
    """The mask of a term, or None if no element of it can be masked. A reduction is made to skip."""
    term = rewriting.terms[at]
    name, keywords, values = term.function, rewriting.keywords(term), rewriting.operands(term)
    own = [masks[it] for it in term.operands]
    if any(masks[it] is not None for it in _indices(term)):
        raise ValueError("an array of indices has masked elements; fill them or drop them first")
    rewriting.follow(at, term)
    if all(mask is None for mask in own):
        return None
    if term.kind == "product":
        raise ValueError(f"an operand of `{name}` has masked elements; fill them first")
    # A mask may broadcast to its operand, but all except a map need the whole shape.
    blanks = [record("where", value, False, False) for value in values]
    if term.kind == "view":
        return _viewed(
            name,
            [it if mask is None else it | mask for it, mask in zip(blanks, own, strict=True)],
            values,
            keywords,
        )
    mask = functools.reduce(operator.or_, (mask for mask in own if mask is not None))
    if term.kind == "map":
        return mask
    groups = values[1:2] if name.startswith("segment_") else []
    mask = functools.reduce(operator.or_, blanks[:1] + blanks[1 + len(groups) :], mask)
    shaping = {
        key: keywords[key] for key in ("axis", "keepdims", "window", "count") if key in keywords
    }
    if name.startswith("moving_"):
        return record("moving_sum", mask, **shaping) > 0
    rewriting.replace(at, rewriting.selecting(term, ~mask))
    if name.endswith("cumsum"):
        return mask.ravel() if keywords.get("axis") is None else mask
    if is_pandas and name in _NEVER_MISSING:
        return None
    count = record("segment_sum" if groups else "sum", ~mask, *groups, **shaping)
    return count <= keywords.get("ddof", 0)


def _viewed(
    name: str, masks: Sequence[Tracer], values: Sequence[Tracer], keywords: dict[str, Any]
) -> Tracer:
    if name == "diff":
        # A NaN spreads to its neighbours as a mask does, however often the difference is taken.
        return record("isnan", record(name, record("where", masks[0], math.nan, 0.0), **keywords))
    return record(name, *([masks[0], values[1]] if name == "take" else masks), **keywords)
