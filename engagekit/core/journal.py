"""A session's append-only journal: one event per line, on disk before the study moves on."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from engagekit.core.events import Event, event_from, parse_marker
from engagekit.core.outputs import sync_folder, sync_to_disk


@dataclass(frozen=True, slots=True)
class JournalEntry:
    part: int
    """The part whose clock the event's time is on."""
    event: Event


def append_entry(path: Path, part: int, event: Event) -> None:
    with path.open("a+b") as file:
        new = file.tell() == 0
        if not new:
            file.seek(-1, 2)
            if file.read(1) != b"\n":  # a crash tore the last line; do not run on from it
                file.write(b"\n")
        file.write(event.encode(in_part=part, time_s=event.time_s).encode() + b"\n")
        sync_to_disk(file)
    if new:
        sync_folder(path.parent)


def read_journal(path: Path, kinds: Collection[str] = ()) -> list[JournalEntry]:
    """Every whole line, in order; nothing if there is no journal. Lines torn by a crash are skipped.

    Args:
        path: The journal.
        kinds: Read only these kinds of event, which is much quicker.
    """
    if not path.exists():
        return []
    entries = []
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if kinds and not any(f'"{kind}"' in line for kind in kinds):
            continue
        if (stored := parse_marker(line, path)) is None or (kinds and stored["kind"] not in kinds):
            continue
        part, time_s = stored.pop("in_part", None), stored.pop("time_s", None)
        if (
            isinstance(part, int)
            and isinstance(time_s, int | float)
            and (event := event_from(time_s, stored))
        ):
            entries.append(JournalEntry(part, event))
    return entries


def journal_events(path: Path) -> list[Event]:
    """The events of every part. Their times are on different clocks."""
    return [entry.event for entry in read_journal(path)]
