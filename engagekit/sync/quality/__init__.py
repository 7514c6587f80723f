"""Signal quality: the only place that decides whether a signal is usable, live or afterwards."""

from engagekit.sync.channels.kinds import KINDS
from engagekit.sync.quality.kinds import is_signal, kind_of
from engagekit.sync.quality.rules import RECENT_S, assess, assess_samples, assess_stream
from engagekit.sync.quality.verdict import Quality

__all__ = [
    "KINDS",
    "RECENT_S",
    "Quality",
    "assess",
    "assess_samples",
    "assess_stream",
    "is_signal",
    "kind_of",
]
