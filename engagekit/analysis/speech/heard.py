"""What a speech model takes and gives, for code that must not load one."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from engagekit.core.streams import Array

RATE_HZ = 16000
CLIP_S = 30.0
"""The most that Whisper hears at once."""


class HeardWord(NamedTuple):
    text: str
    """With the space before it and the punctuation after it."""
    middle_s: float
    """From the start of the clip."""
    full_stop: float
    """The chance that a sentence ends after it."""


Hear: TypeAlias = Callable[[Array, Callable[[], object]], list[HeardWord]]
"""Takes a clip, and something to call often while it works."""
