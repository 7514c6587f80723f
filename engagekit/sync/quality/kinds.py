"""What a stream as a whole measures, by the description of its channels."""

from engagekit.core.recording import Stream
from engagekit.core.streams import StreamInfo
from engagekit.sync.channels.header import columns_by_kind
from engagekit.sync.channels.kinds import OTHER, SPARE, declared_kind, is_measured

NOT_WAVEFORMS = frozenset({"gaze", "face", "hr", "rr", "temperature"})
"""Kinds whose values jump, and would ring in a band-limited filter."""
_TELLING_FIRST = (
    *("eeg", "ecg", "ppg", "eda", "respiration", "gaze", "face", "hr", "rr", "motion", "temperature"),
    *(OTHER, "battery", SPARE),
)


def kind_of(info: StreamInfo) -> str:
    """One of ``KINDS``. Of several, the one that the stream is named for, or else the most telling."""
    kinds = columns_by_kind(info)
    if len(kinds) > 1 and (declared := declared_kind(info)) != OTHER and declared in kinds:
        return declared
    return min(kinds, key=_TELLING_FIRST.index, default=OTHER)


def signal_columns(info: StreamInfo) -> dict[str, list[int]]:
    """The columns of each kind that measures the participant, as batteries and spare inputs do not."""
    kinds = columns_by_kind(info) if is_measured(info) else {}
    return {kind: columns for kind, columns in kinds.items() if kind not in ("battery", SPARE)}


def is_signal(stream: Stream) -> bool:
    """Whether it measures the participant, as markers and battery levels do not."""
    return bool(signal_columns(stream.info))
