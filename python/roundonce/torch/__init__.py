"""PyTorch with the same bits everywhere.

    with roundonce.torch.reproducible():
        logits = model(tokens).logits

Importing this also registers the operator `roundonce::evaluate`, which stands for a kernel's call
in a traced graph. Tracing does so by itself, but loading a graph that was saved elsewhere does not.
"""

from . import _operator  # noqa: F401
from ._mode import disable, enable, is_enabled, reproducible
from ._recording import save_outputs
from ._table import RefusedOperation

__all__ = ["RefusedOperation", "disable", "enable", "is_enabled", "reproducible", "save_outputs"]
