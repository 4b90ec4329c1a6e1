"""The settings of the reproducible mode, which all threads share."""

from __future__ import annotations

from dataclasses import dataclass

import torch


@dataclass(frozen=True, eq=False)
class Settings:
    backend: str
    threads: int | None


#: Those of each block that has begun and not ended. The last one holds.
ACTIVE: list[Settings] = []
_DEFAULT = [Settings("auto", None)]


def current() -> tuple[str, int]:
    """The back end and the count of threads for an operation that starts now."""
    # Another thread may leave the mode at any moment.
    [settings] = ACTIVE[-1:] or _DEFAULT
    return settings.backend, settings.threads or torch.get_num_threads()
