"""A study folder as sessions leave it, written without running one."""

import json

from engagekit.core.events import Event
from engagekit.core.journal import append_entry
from engagekit.core.recording import Recording
from tests.support.handmade import START_S, eeg, lecture, opening, save


def at(time_s, kind, **data):
    return Event(START_S + time_s, kind, data)


def record(study, person, part=1, *, ended="finished", day=None, answers="24", more=(), streams=None, **info):
    """One part with probes at 10 and 20 s. With ``ended=None`` the app dies, and the file is cut."""
    began = f"2026-05-{day or int(person[1:]):02}T09:{part:02}:00+00:00"
    events = opening(person, **{"session": "1", "part": part, "window_s": 5, "wall_time": began} | info)
    events += lecture(dict(zip((10, 20), answers, strict=True)), first_index=2 * (part - 1))
    events = sorted([*events, *more], key=lambda event: event.time_s)
    if ended:
        events.append(Event(events[-1].time_s + 1, "session_end", {"outcome": ended}))
    folder = study / "data" / person / "1"
    path = save(Recording(streams or [eeg(seconds=25)], events), folder / f"part-{part:03}.xdf")
    if not ended:
        whole = path.read_bytes()
        path.write_bytes(whole[: whole.index(b"<first_timestamp>")])
    for event in events:
        append_entry(folder / "journal.jsonl", part, event)
    (study / "study.toml").touch()
    return path


def write_roster(study, started, dropouts=(), waiting=()):
    """As Excel saves it in Germany."""
    rows = [f"{name};{slot};tides;{'Yes' * (name in dropouts)};" for slot, name in enumerate(started, 1)]
    lines = [
        "Participant;Slot;Videos;Dropout;Note",
        *rows,
        *(f"{name};;;;später" for name in waiting),
        ";;;;",
    ]
    (study / "roster.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))


def note_rescue(study, person, folder):
    line = {"v": 1, "path": folder.as_posix(), "study": str(study), "participant": person}
    with (study / "strays.jsonl").open("a", encoding="utf-8") as file:
        file.write(json.dumps(line | {"began": f"2026-05-{int(person[1:]):02}T09:01:00+00:00"}) + "\n")
