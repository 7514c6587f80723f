"""How long work tells a terminal or a window how far it is."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float, float, str], None]
"""Called with (done, total, what is being done). It may raise to cancel the work."""


def no_progress(done: float, total: float, what: str) -> None:
    """The default: tell nobody."""
