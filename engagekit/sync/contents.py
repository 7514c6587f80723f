"""What another program's streams hold: all that one must know to write ``--signal`` or ``--classes``."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from engagekit.core.errors import InputError
from engagekit.core.events import EVENTS
from engagekit.core.recording import Recording, Stream
from engagekit.core.text import counted
from engagekit.sync.channels.bridges import is_ours
from engagekit.sync.channels.kinds import SPARE, is_measured
from engagekit.sync.quality import is_signal

_MOST_TEXTS = 20
_LONGEST_TEXT = 60
_MOST_LABELS = 8


def _of_other_programs(recording: Recording) -> list[Stream]:
    return [stream for stream in recording if not is_ours(stream.info) and stream.name != EVENTS.name]


def empty_signals(recording: Recording) -> list[str]:
    """A sentence about the signals that were announced and never came, if there are any."""
    keys = [s.key for s in _of_other_programs(recording) if is_signal(s) and not len(s.times_s)]
    return [f"No samples were recorded of {', '.join(keys)}."] if keys else []


def channel_groups(recording: Recording) -> Iterator[dict[str, Any]]:
    """Neighbouring channels of one kind and unit. ``first`` counts from 1, as ``--signal`` does."""
    for stream in _of_other_programs(recording):
        if is_measured(stream.info) and not stream.info.holds_markers and len(stream.times_s):
            first = 1
            for (kind, unit), group in groupby(stream.info.channels, lambda one: (one.kind, one.unit)):
                labels = [channel.label for channel in group]
                yield {"stream": stream.key, "first": first, "labels": labels, "kind": kind, "unit": unit}
                first += len(labels)


def marker_counts(recording: Recording) -> Iterator[dict[str, Any]]:
    """The commonest texts under each name that ``--markers`` takes, as ``windows`` will find them."""
    streams = [s for s in _of_other_programs(recording) if s.info.holds_markers and len(s.times_s)]
    for name in dict.fromkeys(stream.name for stream in streams):
        from engagekit.sync.windows.markers import markers_of  # which waits for h5py

        with suppress(InputError):  # a signal that only calls itself markers
            counts = Counter(marker.text for marker in markers_of(recording, name))
            yield {"stream": name, "texts": dict(counts.most_common(_MOST_TEXTS)), "different": len(counts)}


def channel_row(group: dict[str, Any]) -> list[str]:
    """The stream, the channels' numbers and labels, their kind and their unit."""
    first, labels = group["first"], group["labels"]
    numbers = f"{first}-{first + len(labels) - 1}" if len(labels) > 1 else str(first)
    named = labels if len(labels) <= _MOST_LABELS else [*labels[:2], "...", labels[-1]]
    unit = "" if group["kind"] == SPARE else group["unit"] or "not known"
    return [group["stream"], numbers, ", ".join(named), group["kind"], unit]


def markers_in_words(markers: dict[str, Any]) -> str:
    texts = [
        f"{text[:_LONGEST_TEXT]!r}{'...' if len(text) > _LONGEST_TEXT else ''} ({count})"
        for text, count in markers["texts"].items()
    ]
    if others := markers["different"] - len(texts):
        texts.append(f"and {counted(others, 'other text')}")
    return f"Markers in {markers['stream']}: {', '.join(texts) or 'none'}."
