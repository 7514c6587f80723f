"""The file for the maintainers: the results, the log and a little raw data. Nothing here sends it."""

import json
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engagekit.core.event_kinds import DeviceState, PacketCounts
from engagekit.core.folder import capture_path
from engagekit.core.recording import Recording, Stream
from engagekit.core.register import output
from engagekit.core.text import counted, strict_json
from engagekit.devices.base import INFO, Packet
from engagekit.devices.capture import format_header, format_line, read_capture
from engagekit.devices.registry import is_built_in
from engagekit.devices.webcam.protocol import PICTURE
from engagekit.probes.pilot.privacy import names_something, redacted
from engagekit.probes.pilot.steps import STILL, WALK, TakenStep
from engagekit.probes.pilot.verdict import CheckOutcome, PilotResult, worst
from engagekit.sync.quality.kinds import signal_columns
from engagekit.sync.windows.modalities import public_labels

KIND = "pilot file"
_OPENING_PACKETS = 30
"""They hold the replies that set a decoder up, and all that there is of a device that never streamed."""
_STILL_S = 10.0
_FACTS = ("model", "firmware", "hardware")
_KIND_WORDS = {
    "eeg": "EEG",
    "ecg": "ECG",
    "ppg": "pulse",
    "eda": "skin conductance",
    "hr": "heart rate",
    "rr": "beat intervals",
    "face": "measurements of the face",
    "respiration": "breathing",
    "other": "other signals",
}
CAUTION = (
    "It holds the wearer's body signals, so ask them before you share it. It holds no addresses, serial "
    "numbers, names, folders or camera pictures. engagekit sends it nowhere."
)


@dataclass(frozen=True, slots=True)
class SharedPart:
    name: str
    about: str
    text: str


@dataclass(frozen=True, slots=True)
class PilotFile:
    """It is only in memory until it is saved."""

    parts: Sequence[SharedPart]

    @property
    def description(self) -> str:
        """All that it holds, in words."""
        return "\n".join([*(f"{part.name}: {part.about}" for part in self.parts), "", CAUTION])

    def save(self, path: Path | str, *, force: bool = False) -> None:
        """Write it as a zip file of plain text.

        Args:
            path: Where to write.
            force: Replace an earlier file of ours.
        """
        with output(Path(path), KIND, [], force=force) as draft:
            draft.participants = set()
            with zipfile.ZipFile(draft.path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("README.txt", f"{self.description}\n")
                for part in self.parts:
                    archive.writestr(part.name, part.text)


def unused_name(folder: Path) -> Path:
    stem, number = f"engagekit-pilot-{time.strftime('%Y-%m-%d')}", 1
    path = folder / f"{stem}.zip"
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}.zip"
    return path


def gather(
    result: PilotResult,
    recording: Recording,
    streams: Mapping[str, Sequence[str]],
    steps: Sequence[TakenStep],
    *,
    log: str,
    zero_s: float,
    private: Sequence[str],
) -> PilotFile:
    """Times count from ``zero_s``. The ``private`` words are taken out."""
    assert recording.path
    facts = result.to_dict() | {
        "steps": [
            {
                "step": t.step.name,
                "device": t.step.device,
                "start_s": t.start_s - zero_s,
                "end_s": t.end_s - zero_s,
            }
            for t in steps
        ],
        "streams": {
            stream.name: {key: stream.info.meta[key] for key in _FACTS if key in stream.info.meta}
            for stream in recording
            if signal_columns(stream.info)
        },
        "events": [
            {"time_s": event.time_s - zero_s, "kind": event.kind, **event.data}
            for event in recording.events
            if isinstance(event.fields, DeviceState | PacketCounts)
        ],
    }
    parts = [
        SharedPart(
            "results.json",
            "each check, the steps' times, and each device's model, firmware and connections",
            strict_json(_redacted_values(facts, private), indent=2),
        ),
        SharedPart(
            "log.txt", "the versions of engagekit, Python and the system, and the log", redacted(log, private)
        ),
    ]
    for device, names in streams.items():
        own = [stream for stream in recording if stream.name in names and signal_columns(stream.info)]
        spans = _spans(device, steps, passed=worst(result.checks_of(device)) != CheckOutcome.FAIL)
        if is_built_in(device):
            packets = list(_packets(capture_path(recording.path, device), spans, private))
            lines = (format_line(packet._replace(arrival_s=packet.arrival_s - zero_s)) for packet in packets)
            if not (filled := [packet for packet in packets if packet.payload]):
                continue
            seconds = len({int(packet.arrival_s) for packet in filled})
            about = counted(len(filled), "raw packet") + _contents(own, seconds)
            text = format_header(device, result.simulated) + "".join(lines)
            parts.append(SharedPart(f"{device}.packets.txt", about, text))
        else:  # we cannot know what else a plug-in's packets hold
            for number, stream in enumerate(own, 1):
                about = f"decoded samples{_contents([stream], sum(end - start for start, end in spans))}"
                parts.append(SharedPart(f"{device}.{number}.csv", about, _table(stream, spans, zero_s)))
    return PilotFile(parts)


def _redacted_values(value: Any, private: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {key: _redacted_values(item, private) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted_values(item, private) for item in value]
    return redacted(value, private) if isinstance(value, str) else value


def _spans(device: str, steps: Sequence[TakenStep], *, passed: bool) -> list[tuple[float, float]]:
    """Ten seconds of keeping still. Of a device that failed, its other seated steps too."""
    spans = []
    for taken in steps:
        if taken.step is STILL:
            spans.append((taken.start_s, taken.start_s + _STILL_S))
        elif not passed and taken.step is not WALK and taken.step.device in ("", device):
            spans.append((taken.start_s, taken.end_s))
    return spans


def _contents(streams: Sequence[Stream], seconds: float) -> str:
    kinds = dict.fromkeys(
        _KIND_WORDS.get(kind, kind) for each in streams for kind in signal_columns(each.info)
    )
    return f", with about {seconds:.0f} s of {', '.join(kinds)}" if kinds else ""


def _packets(capture: Path, spans: Sequence[tuple[float, float]], private: Sequence[str]) -> Iterator[Packet]:
    number = 0
    for packet in read_capture(capture):
        number += bool(packet.payload)  # each attempt to connect leaves an empty one
        wanted = number <= _OPENING_PACKETS or any(start <= packet.arrival_s < end for start, end in spans)
        if packet.channel == INFO:
            facts = {key: value for key, value in json.loads(packet.payload).items() if key in _FACTS}
            yield packet._replace(payload=json.dumps(_redacted_values(facts, private)).encode())
        elif wanted and packet.channel != PICTURE and not names_something(packet.payload, private):
            yield packet


def _table(stream: Stream, spans: Sequence[tuple[float, float]], zero_s: float) -> str:
    columns = sorted(column for columns in signal_columns(stream.info).values() for column in columns)
    labels = public_labels(stream)
    lines = [",".join(["time_s", *(json.dumps(f"{labels[c]} ({stream.units[c]})") for c in columns)])]
    for time_s, row in zip(stream.times_s, stream.values[:, columns], strict=True):
        if any(start_s <= time_s < end_s for start_s, end_s in spans):
            lines.append(",".join([f"{time_s - zero_s:.4f}", *(f"{value:.8g}" for value in row)]))
    return "\n".join(lines) + "\n"
