"""Puts `roundonce.numexpr` behind pandas' `eval` and `query`.

pandas has no public way to add an engine, so this replaces two of its private names.
"""

from __future__ import annotations

import importlib
from typing import Any

# pandas' own engine class and its function that picks an engine, while ours stand in.
_replaced: tuple[Any, Any] | None = None


def install_pandas(enabled: bool = True) -> None:
    """Makes `DataFrame.eval`, `DataFrame.query` and `pandas.eval` compute with `roundonce.numexpr`.

    It takes the place of the engine "numexpr", which need not be installed. `install_pandas(False)`
    puts pandas back as it was.
    """
    global _replaced
    if enabled == (_replaced is not None):
        return
    pandas = importlib.import_module("pandas")
    engines = importlib.import_module("pandas.core.computation.engines")
    front: Any = importlib.import_module("pandas.core.computation.eval")
    if _replaced is not None:
        engines.ENGINES["numexpr"], front._check_engine = _replaced
        _replaced = None
        return

    from .numexpr import evaluate

    try:
        their_engine, their_choice = engines.ENGINES["numexpr"], front._check_engine
        check_names = engines._check_ne_builtin_clash
    except (AttributeError, KeyError) as error:
        raise RuntimeError(
            f"install_pandas does not support pandas {pandas.__version__}"
        ) from error

    def run(engine: Any) -> Any:
        text = engine.convert()
        check_names(engine.expr)
        return evaluate(text, engine.expr.env.full_scope, {})

    def choose(engine: str | None) -> Any:
        if engine is None:
            return "numexpr" if pandas.get_option("compute.use_numexpr") else "python"
        return engine if engine == "numexpr" else their_choice(engine)

    engines.ENGINES["numexpr"] = type("RoundonceEngine", (their_engine,), {"_evaluate": run})
    front._check_engine = choose
    _replaced = their_engine, their_choice
