"""Raw packets to XDF, through the same decoder and clock as a live session."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from engagekit.acquisition.offline import OfflineDevice
from engagekit.acquisition.recording.files import event_chunk
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import DeviceState
from engagekit.core.events import all_of
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import output
from engagekit.core.streams import Chunk, Identity, identity
from engagekit.core.xdf import XdfStream, XdfWriter, copy_streams, participants_in, read_xdf
from engagekit.devices.base import CONNECTED, DeviceSettings, Packet
from engagekit.devices.capture import read_capture
from engagekit.devices.registry import check_settings, get_device
from engagekit.sync.clock import TIMING_TYPE

_BATCH = 2_000
_NEAR_S = 5.0
"""A capture that was kept beside a recording ends within this much of its samples."""


@dataclass(frozen=True, slots=True)
class Decoded:
    packets: int
    samples: dict[str, int]
    """By stream."""
    counts: dict[str, int]
    """Samples ``lost``, and packets ``duplicated``, ``short`` or ``garbled``."""
    problems: list[str]


def decode_capture(
    device: str | DeviceSettings,
    capture: Path,
    out: Path,
    *,
    merge: Path | None = None,
    progress: Progress = no_progress,
) -> Decoded:
    """Decode a capture into a new XDF file.

    ``merge`` is the recording that the capture was kept beside. Its events and its other streams are copied,
    which makes ``out`` that recording with this device decoded afresh, and its delay as before.
    """
    settings = DeviceSettings(device) if isinstance(device, str) else device
    check_settings(settings)
    source = read_capture(capture)
    if source.device not in ("", settings.device):
        raise InputError(
            f"{capture} holds packets of {source.device}, not {settings.device}. Name that device."
        )
    original = read_xdf(merge).streams if merge else []
    settings = replace(settings, delay_s=settings.delay_s or _recorded_delay_s(original, settings.device))
    offline = OfflineDevice(settings, simulated=source.simulated)
    samples: Counter[str] = Counter()
    ids: dict[Identity, int] = {}
    remarks: list[str] = []
    count, packets = 0, iter(source)

    def write(chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            if (key := identity(chunk.info)) not in ids:
                ids[key] = writer.add_stream(chunk.info)
            writer.write(ids[key], chunk.times_s, chunk.values)
        writer.flush()

    sources = [capture, merge] if merge else [capture]
    with output(Path(out), "decoded recording", sources) as draft, XdfWriter(draft.path) as writer:
        draft.participants = participants_in(original, merge)
        while batch := list(islice(packets, _BATCH)):
            opening = [] if count else [Packet(batch[0].arrival_s, CONNECTED, b"")]
            chunks = offline.take(chain(opening, batch))
            for chunk in chunks:
                if chunk.info.type != TIMING_TYPE:
                    samples[chunk.info.name] += len(chunk.times_s)
            events = offline.events(arrival_s := batch[-1].arrival_s)
            remarks += [state.reason for state in all_of(events, DeviceState) if state.remark]
            write(chunks if merge else chain(chunks, map(event_chunk, events)))
            count += len(batch)
            progress(0, 0, f"{count:,} packets")
        if not samples:
            raise InputError(
                f"None of the {count:,} packets in {capture} holds {settings.device} samples. "
                + (" ".join(remarks) or "Check that this is the right device.")
            )
        if merge:
            _copy_the_rest(merge, original, writer, set(samples), arrival_s)
    return Decoded(count, dict(samples), dict(offline.feed.counts()), source.problems + remarks)


def _recorded_delay_s(streams: list[XdfStream], device: str) -> float:
    own = {**get_device(device).silence_s, **get_device(device).optional_silence_s}
    timing = (stream.info.meta for stream in streams if stream.info.type == TIMING_TYPE)
    return next((float(meta.get("delay_s", 0)) for meta in timing if meta.get("stream") in own), 0.0)


def _copy_the_rest(
    recording: Path, streams: list[XdfStream], writer: XdfWriter, decoded: set[str], last_arrival_s: float
) -> None:
    ours = [stream.stamps_s for stream in streams if len(stream.stamps_s) and not stream.offsets[:, 2].any()]
    if not any(stamps_s[0] - _NEAR_S < last_arrival_s < stamps_s[-1] + _NEAR_S for stamps_s in ours):
        raise InputError(f"The capture was not made with {recording}: their times differ. Check both names.")
    replaced = decoded | {f"{name}_timing" for name in decoded}
    copy_streams([stream for stream in streams if stream.info.name not in replaced], writer)
