"""Signal quality. The live display, the start check, the report and the windows' mask all ask here."""

from engagekit.sync.quality.kinds import KINDS, guess_kind, is_measured, kind_of
from engagekit.sync.quality.rules import RECENT_S, assess, assess_samples, assess_stream
from engagekit.sync.quality.verdict import Quality

__all__ = [
    "KINDS",
    "RECENT_S",
    "Quality",
    "assess",
    "assess_samples",
    "assess_stream",
    "guess_kind",
    "is_measured",
    "kind_of",
]
