"""What each tab of the designer holds. Between them they cover every key of the study file."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from PyQt6.QtWidgets import QFileDialog, QMenu, QWidget

from engagekit.app.designer.entries import Entries, Questions
from engagekit.app.designer.scanning import choose_units
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, card, column, label, row, scrolling, table
from engagekit.app.widgets.forms import VIDEO_FILES, SettingsForm
from engagekit.core.errors import EngagekitError
from engagekit.core.sections import Item, ProbeSettings, Stimulus, question_id
from engagekit.core.text import counted
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import device_names, get_device
from engagekit.devices.units import is_unnamed
from engagekit.probes.session.steps import CAMERAS
from engagekit.probes.study.allocation import playlists
from engagekit.probes.study.document import written_path
from engagekit.probes.study.ids import new_questionnaire_id
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import DeviceEntry, Screen
from engagekit.probes.study.texts import Texts

_ITEM_KEYS = {"scale": ("levels", "low", "high"), "choice": ("options",)}


def _group(title: str, state: OpenStudy, place: Place, keys: Sequence[str]) -> QWidget:
    return card(label(title, "heading"), SettingsForm(state, place, keys), spacing=12)


def _page(*parts: QWidget) -> QWidget:
    return scrolling(column(*parts, None, spacing=12))


def _session(state: OpenStudy) -> QWidget:
    steps = ["sync_check", "baseline_s", "breaks", "break_s", "quiz_positions"]
    return _page(
        _group("Study", state, (), ["title", "window_s", "order", "seed"]),
        _group("Before the lectures", state, (), ["consent", "instructions"]),
        _group("Steps", state, (), steps),
        _group("Changes since the first participant", state, (), ["same"]),
    )


def _pick_videos(parent: QWidget, state: OpenStudy) -> list[dict[str, object]]:
    files = QFileDialog.getOpenFileNames(parent, "Choose videos", str(state.folder), VIDEO_FILES)[0]
    return [{"file": written_path(Path(file), state.folder), "probes_s": []} for file in files]


def _lectures(state: OpenStudy) -> QWidget:
    def name_of(video: Stimulus) -> str:
        topic = f"{video.topic} · " if video.topic != video.id else ""
        return f"{video.id or 'No file'}\n{topic}{counted(len(video.probes_s), 'probe')}"

    def details(place: Place) -> list[QWidget]:
        return [
            _group("Lecture", state, place, ["file", "title", "topic", "probes_s", "subtitles", "id"]),
            label("Quiz", "heading"),
            Questions(state, (*place, "quiz"), lambda _: ("text", "options", "correct", "id")),
        ]

    add = button("Add videos…", lambda: entries.add(*_pick_videos(entries, state)), "primary")
    empty = "Add the lectures that participants will watch. Then place their pauses under Probes."
    entries: Entries = Entries(state, "videos", name_of, details, [add], empty)
    return entries


def _probe(state: OpenStudy) -> QWidget:
    def set_practice(chosen: list[dict[str, object]] | None) -> None:
        with state.editing() as document:
            if chosen is None:
                document.remove(("practice",))
            elif chosen:
                document.set(("practice",), chosen[0])
        state.replaced.emit()

    heading = row(label("Practice clip", "heading"), None)
    practice = card(heading, spacing=12)
    if state.study.practice:
        heading.addWidget(button("Remove", partial(set_practice, None), "link"))
        body: QWidget = SettingsForm(state, ("practice",), ["file", "title", "probes_s"])
    else:
        heading.addWidget(button("Choose a clip…", lambda: set_practice(_pick_videos(practice, state))))
        body = label("Lets participants try out the question. Its answers give no windows.", "muted")
    if layout := practice.layout():
        layout.addWidget(body)
    return _page(_group("The question", state, ("probe",), list(ProbeSettings.model_fields)), practice)


def _questionnaires(state: OpenStudy) -> QWidget:
    def keys_of(item: Item) -> tuple[str, ...]:
        return ("text", "kind", *_ITEM_KEYS.get(item.kind, ()), "required", "id")

    def details(place: Place) -> list[QWidget]:
        about = _group("Questionnaire", state, place, ["title", "when", "id", "intro"])
        return [about, Questions(state, (*place, "items"), keys_of)]

    def add() -> None:
        entries.add({"id": new_questionnaire_id(state.study), "items": [{"id": question_id(1), "text": ""}]})

    entries = Entries(
        state,
        "questionnaires",
        lambda entry: f"{entry.title or entry.id}\n{entry.when} · {counted(len(entry.items), 'question')}",
        details,
        [button("Add a questionnaire", add, "primary")],
        "Questionnaires are asked before or after the lectures.",
    )
    return entries


def _device_title(name: str) -> str:
    try:
        return get_device(name).title
    except EngagekitError:
        return name or "No device"


def _device_details(state: OpenStudy, place: Place) -> list[QWidget]:
    name = state.study.devices[int(place[1])].device
    try:
        device = get_device(name)
    except EngagekitError:
        return [_group("Unknown device", state, place, ["device"])]
    unit = ["name", "address"] if device.reconnects else ["address"]
    if name in CAMERAS:
        unit = []
    parts = [_group(device.title, state, place, [*unit, "required", "delay_s"])]
    if device.options:
        options = SettingsForm(state, (*place, "options"))
        for key, default in device.options.items():
            choices = device.choices.get(key)
            kind = list[int] if isinstance(default, list | tuple) else type(default)
            options.add(key, Literal[tuple(choices)] if isinstance(choices, tuple) else kind, default)
        parts.append(card(label("Options", "heading"), options, spacing=12))
    return parts


def _devices(state: OpenStudy) -> QWidget:
    def name_of(entry: DeviceEntry) -> str:
        unchosen = "no unit chosen" if is_unnamed(DeviceSettings(entry.device, options=entry.options)) else ""
        return f"{_device_title(entry.device)}\n{entry.name or entry.address or unchosen}".strip()

    add = button("Add a device", role="primary")
    menu = QMenu(add)
    for name in device_names():
        menu.addAction(_device_title(name), lambda name=name: entries.add({"device": name}))
    add.setMenu(menu)
    scan = button("Scan…", lambda: choose_units(entries, state))
    entries: Entries = Entries(
        state,
        "devices",
        name_of,
        partial(_device_details, state),
        [add, scan],
        "Add what the participant wears, or switch the devices on and scan for them.",
    )
    return entries


def _recording(state: OpenStudy) -> QWidget:
    return _page(
        _group("Recording", state, (), ["backup", "mains_hz", "adapter", "live_model"]),
        _group("Lab Streaming Layer", state, (), ["lsl", "lsl_streams", "signals", "shifts"]),
        _group("Screen", state, ("screen",), list(Screen.model_fields)),
    )


def _texts(state: OpenStudy) -> QWidget:
    return _page(_group("Everything else a participant reads", state, ("texts",), list(Texts.model_fields)))


def _playlists(state: OpenStudy) -> QWidget:
    found = playlists(state.study)
    headers = ["Playlist", *(f"Lecture {n + 1}" for n in range(len(state.study.topics)))]
    listed = table(headers, ([str(n), *videos] for n, videos in enumerate(found, 1)))
    listed.resizeColumnToContents(len(headers) - 1)
    about = (
        f"{counted(len(found), 'playlist')}, given out in this order. A dropout's goes to the next person."
    )
    return card(label(about if found else "Add lectures to see who will watch what.", "muted"), listed)


TABS: dict[str, Callable[[OpenStudy], QWidget]] = {
    "Lectures": _lectures,
    "Devices": _devices,
    "Question": _probe,
    "Session": _session,
    "Questionnaires": _questionnaires,
    "Recording": _recording,
    "Texts": _texts,
    "Playlists": _playlists,
}
TAB_OF_KEY = {
    "videos": "Lectures",
    "devices": "Devices",
    "questionnaires": "Questionnaires",
    "texts": "Texts",
    **dict.fromkeys(["probe", "practice"], "Question"),
    **dict.fromkeys(
        ["backup", "mains_hz", "adapter", "live_model", "lsl", "lsl_streams", "signals", "shifts", "screen"],
        "Recording",
    ),
}
"""Any other key is on the Session tab."""
