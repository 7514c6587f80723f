"""The designer's tabs, and the simpler among them. Between them they cover every key of the study file."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from PyQt6.QtWidgets import QWidget

from engagekit.app.designer.entries import Entries
from engagekit.app.designer.form import PAGE_FILES, FieldKind, SettingsForm, form_card
from engagekit.app.designer.pickers import Rebuilt, menu_button
from engagekit.app.designer.preview import preview_button, probe_preview_button
from engagekit.app.designer.removing import remove_entry
from engagekit.app.designer.scanning import choose_units
from engagekit.app.designer.stimuli import chosen_files, stimuli_tab
from engagekit.app.designer.structure import (
    blocks_tab,
    factors_tab,
    label_tab,
    probes_tab,
    questionnaires_tab,
    sessions_tab,
)
from engagekit.app.designer.wording import OPTION_HELP, device_title
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import Part, button, card, column, label, row, scrolling
from engagekit.app.widgets.forms import VIDEO_FILES
from engagekit.core.design import RATING_RULE
from engagekit.core.errors import EngagekitError
from engagekit.core.sections import ProbeSettings
from engagekit.core.video import VIDEO_SUFFIXES
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import device_names, get_device
from engagekit.devices.units import is_unnamed
from engagekit.probes.session.steps import CAMERAS, CONSENT, Step, StepKind
from engagekit.probes.study.ids import numbered_name
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import DeviceEntry, Screen
from engagekit.probes.study.texts import Texts


def _page(*parts: QWidget) -> QWidget:
    return scrolling(column(*parts, None, spacing=12))


class OptIns(Rebuilt):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state = state
        self._build()

    def _build(self) -> None:
        parts: list[Part] = []
        for number in range(len(self._state.study.opt_ins)):
            place = ("opt_ins", number)
            remove = button("Remove", partial(remove_entry, self, self._state, place, self._build), "link")
            parts += [row(label(f"Opt-in {number + 1}", "strong"), None, remove)]
            parts += [SettingsForm(self._state, place, ["text", "id"])]
        about = label("Something that a participant can decline and still take part.", "hint")
        self.fill(*parts, row(button("Add an opt-in", self._add), about, None))

    def _add(self) -> None:
        name = numbered_name("optin", [each.id for each in self._state.study.opt_ins])
        with self._state.editing() as document:
            document.append(("opt_ins",), {"id": name, "text": ""})
        self._build()


def _study(state: OpenStudy) -> QWidget:
    opening = [CONSENT, Step(StepKind.INSTRUCTIONS, "Instructions")]
    heading = row(label("Consent and instructions", "heading"), None, preview_button(state, lambda: opening))
    consent, instructions = (SettingsForm(state, (), [key]) for key in ("consent", "instructions"))
    return _page(
        form_card(
            "Study", state, (), ["title", "language", "window_s", "order", "seed", "break_s", "sync_check"]
        ),
        card(heading, consent, OptIns(state), instructions, spacing=12),
        form_card("Changes since the first participant", state, (), ["same"]),
    )


def _rating(state: OpenStudy) -> QWidget:
    def choose_practice() -> None:
        for path in chosen_files(page, state, "Choose a clip", f"{VIDEO_FILES};;{PAGE_FILES}")[:1]:
            is_video = path.lower().endswith(tuple(VIDEO_SUFFIXES))
            with state.editing() as document:
                document.set(("practice",), {"file" if is_video else "pages": path})
            state.replaced.emit()

    def remove_practice() -> None:
        with state.editing() as document:
            document.remove(("practice",))
        state.replaced.emit()

    if state.study.practice:
        keys = ["file", "pages", "title", "text", "until", "duration_s", "probes_s", "probe_pages"]
        practice = form_card(
            "Practice clip", state, ("practice",), keys, button("Remove", remove_practice, "link")
        )
    else:
        heading = row(label("Practice clip", "heading"), None, button("Choose a clip…", choose_practice))
        about = "Lets participants try out the probes. Its answers give no windows."
        practice = card(heading, label(about, "muted", wrap=True), spacing=12)
    preview = probe_preview_button(state, lambda: RATING_RULE)
    page = _page(
        form_card("The rating", state, ("probe",), list(ProbeSettings.model_fields), preview), practice
    )
    return page


def _device_details(state: OpenStudy, place: Place) -> list[QWidget]:
    name = state.study.devices[int(place[1])].device
    try:
        device = get_device(name)
    except EngagekitError:
        return [form_card("Unknown device", state, place, ["device"])]
    unit = ["name", "address"] if device.reconnects else ["address"]
    if name in CAMERAS:
        unit = []
    parts = [form_card(device.title, state, place, [*unit, "required", "delay_s"])]
    options = {}
    for key, default in device.options.items():
        choices = device.choices.get(key)
        kind: Any = list[int] if isinstance(default, list | tuple) else type(default)
        kind = Literal[tuple(choices)] if isinstance(choices, tuple) else kind
        options[key] = FieldKind(kind, OPTION_HELP.get(key, ""), default)
    if options:
        parts.append(
            card(label("Options", "heading"), SettingsForm(state, (*place, "options"), options), spacing=12)
        )
    return parts


def _devices(state: OpenStudy) -> QWidget:
    def name_of(entry: DeviceEntry) -> str:
        unchosen = "no unit chosen" if is_unnamed(DeviceSettings(entry.device, options=entry.options)) else ""
        return f"{device_title(entry.device)}\n{entry.name or entry.address or unchosen}".strip()

    def add(name: str) -> None:
        entries.add({"device": name})

    kinds = [(device_title(name), partial(add, name)) for name in device_names()]
    entries: Entries = Entries(
        state,
        "devices",
        name_of,
        partial(_device_details, state),
        [
            menu_button("Add a device", kinds, "primary"),
            button("Scan…", lambda: choose_units(entries, state)),
        ],
        "Add what the participant wears, or switch the devices on and scan for them.",
    )
    return entries


_LSL_KEYS = ["lsl", "lsl_streams", "signals", "shifts"]
_RECORDING_KEYS = ["backup", "mains_hz", "adapter", "live_model"]


def _recording(state: OpenStudy) -> QWidget:
    return _page(
        form_card("Recording", state, (), _RECORDING_KEYS),
        form_card("Lab Streaming Layer", state, (), _LSL_KEYS),
        form_card("Screen", state, ("screen",), list(Screen.model_fields)),
    )


def _texts(state: OpenStudy) -> QWidget:
    return _page(
        form_card("Everything else a participant reads", state, ("texts",), list(Texts.model_fields))
    )


TABS: dict[str, Callable[[OpenStudy], QWidget]] = {
    "Stimuli": stimuli_tab,
    "Factors": factors_tab,
    "Questionnaires": questionnaires_tab,
    "Rating": _rating,
    "Probes": probes_tab,
    "Blocks": blocks_tab,
    "Sessions": sessions_tab,
    "Label": label_tab,
    "Devices": _devices,
    "Study": _study,
    "Recording": _recording,
    "Texts": _texts,
}
TAB_OF_KEY = {
    **{name.lower(): name for name in TABS},
    **dict.fromkeys(["probe", "practice"], "Rating"),
    **dict.fromkeys(["baseline_s", "breaks", "quiz_positions"], "Blocks"),
    **dict.fromkeys([*_RECORDING_KEYS, *_LSL_KEYS, "screen"], "Recording"),
}
"""Any other key is on the Study tab."""
