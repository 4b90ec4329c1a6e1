"""Puts roundonce behind pandas' `eval` and `query`.

pandas has no public way to add an engine, so this replaces some of its private names.
"""

from __future__ import annotations

import importlib
from typing import Any

# pandas' own parsers and its function that picks an engine, while ours stand in.
_replaced: tuple[dict[str, Any], Any] | None = None


def install_pandas(enabled: bool = True) -> None:
    """Makes `DataFrame.eval`, `DataFrame.query` and `pandas.eval` compute with `roundonce.numexpr`.

    It takes the place of the engine "numexpr", which need not be installed. `install_pandas(False)`
    puts pandas back as it was.
    """
    global _replaced
    if enabled == (_replaced is not None):
        return
    pandas = importlib.import_module("pandas")
    try:
        from . import _pandas_eval as ours

        front: Any = importlib.import_module("pandas.core.computation.eval")
        parsers = importlib.import_module("pandas.core.computation.expr").PARSERS
        engines, their_choice = front.ENGINES, front._check_engine
    except (AttributeError, ImportError) as error:
        raise RuntimeError(
            f"install_pandas does not support pandas {pandas.__version__}"
        ) from error
    if _replaced is not None:
        their_parsers, front._check_engine = _replaced
        parsers.update(their_parsers)
        del engines[ours.ENGINE]
        _replaced = None
        return

    # Under the name "numexpr", pandas would switch to its own arithmetic for a nullable column.
    def choose(engine: str | None) -> Any:
        if engine is None:
            return ours.ENGINE if pandas.get_option("compute.use_numexpr") else "python"
        return ours.ENGINE if engine == "numexpr" else their_choice(engine)

    _replaced = dict(parsers), their_choice
    parsers.update({name: ours.visitor(theirs) for name, theirs in parsers.items()})
    engines[ours.ENGINE], front._check_engine = ours.Engine, choose
