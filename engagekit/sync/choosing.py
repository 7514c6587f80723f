"""Reading only some of a recording's streams, with the times that a whole reading gives them.

One stream's clock is mended with the help of the others' stamps, so all stamps are read. It is the values,
which are most of a file, that are left on the disk.
"""

from collections.abc import Iterable, Sequence

from engagekit.core.errors import InputError
from engagekit.core.recording import Recording, UnknownStreamError
from engagekit.core.streams import StreamInfo
from engagekit.sync.clock import TIMING_TYPE
from engagekit.sync.clock.beats import RATE_STREAMS


def names_given(streams: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """None stands for every stream."""
    if streams is None:
        return None
    names = tuple(streams) if isinstance(streams, Iterable) and not isinstance(streams, str) else (streams,)
    if not all(isinstance(name, str) for name in names):
        raise InputError("streams takes names, such as streams=['muse_eeg']. `inspect` lists them.")
    return names


def needs_values(names: Sequence[str] | None, info: StreamInfo) -> bool:
    """Whether the stream may be one of those named, or its values may decide any stream's times."""
    if names is None or any(_may_be_called(name, info) for name in names):
        return True
    times_beats = info.name in RATE_STREAMS or info.name in RATE_STREAMS.values()
    # A single channel may hold trigger codes, or the ECG on which a strap's beats are placed.
    return times_beats or info.type == TIMING_TYPE or len(info.channels) == 1


def _may_be_called(name: str, info: StreamInfo) -> bool:
    """Where names repeat, a key has the type or a number added, and which is not known yet."""
    typed = f"{info.name}/{info.type}"
    return name in (info.name, typed) or name.startswith((f"{info.name}#", f"{typed}#"))


def chosen_keys(recording: Recording, names: Sequence[str] | None) -> set[str]:
    """A name that several streams share stands for all of them."""
    if names is None:
        return {stream.key for stream in recording}
    known = {name for stream in recording for name in (stream.key, stream.name)}
    if unknown := [name for name in names if name not in known]:
        choices = ", ".join(repr(stream.key) for stream in recording) or "nothing"
        raise UnknownStreamError(
            f"{recording.path} has no stream {' or '.join(map(repr, unknown))}. Choose from {choices}."
        )
    return {stream.key for stream in recording if stream.key in names or stream.name in names}
