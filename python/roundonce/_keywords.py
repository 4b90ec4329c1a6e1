"""What to say about a keyword that a call does not take."""

from collections.abc import Iterable, Sequence

from ._types import OPTIONS

# For keywords that people bring from NumPy, PyTorch and xarray.
_IN_FUNCTIONS = {
    "where": "only reductions take it; select with the function, as in `where(m, x, y)`",
    "dim": "write `axis`, which may be a name",
    "keepdim": "write `keepdims`",
    "skipna": "use `nansum`, `nanmean` and their relatives",
    "dtype": "use `cast`, or pass an `out` of that type",
}
_IN_EVALUATE = {
    "where": "it goes in the expression, as in `sum(x, where=m)`",
    "axis": "it goes in the expression, as in `sum(x, axis=0)`",
    "dim": 'it goes in the expression, as in `sum(x, axis="time")`',
    "keepdims": "it goes in the expression, as in `sum(x, 0, keepdims=True)`",
    "rounding": 'it goes in the expression, as in `add(a, b, rounding="rup")`',
    "dtype": "cast in the expression, as in `f32(x)`, or pass an `out` of that type",
}


def not_for_function(function: str, keyword: str) -> str:
    message = f"{function}() got an unexpected keyword argument {keyword!r}"
    advice = _IN_FUNCTIONS.get(keyword) or _likely(keyword, OPTIONS)
    return f"{message}; {advice}" if advice else message


def not_for_evaluate(keyword: str, variables: Sequence[str]) -> str:
    advice = (
        _IN_EVALUATE.get(keyword)
        or _likely(keyword, [*OPTIONS, "local_dict", "global_dict", *variables])
        or "values that may go unused belong in `local_dict`"
    )
    return (
        f"`{keyword}` is neither an option of `evaluate` nor a variable of the expression; {advice}"
    )


def _likely(keyword: str, known: Iterable[str]) -> str | None:
    import difflib

    close = difflib.get_close_matches(keyword, sorted(known), 1, 0.7)
    return f"did you mean `{close[0]}`?" if close else None
