"""The Stimuli tab: videos, pages and activities, and which are variants of one topic."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QFileDialog, QWidget

from engagekit.app.designer.choices import medium_of
from engagekit.app.designer.entries import Entries
from engagekit.app.designer.form import PAGE_FILES, SettingsForm, form_card
from engagekit.app.designer.pickers import Rebuilt, menu_button, tick_box
from engagekit.app.designer.preview import preview_button, steps_showing
from engagekit.app.designer.questions import Questions
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, card, column, label, row
from engagekit.app.widgets.forms import VIDEO_FILES, DropDown, field_row
from engagekit.core.sections import Stimulus
from engagekit.core.text import counted
from engagekit.probes.study.document import written_path
from engagekit.probes.study.ids import free_name, step_names
from engagekit.probes.study.lines import Place
from engagekit.probes.study.references import value_at, variants_of
from engagekit.probes.study.variants import join_topic, sharing_with

_NOUNS = {"video": "Video", "pages": "Pages", "activity": "Activity"}
_KEYS = (
    *("id", "file", "pages", "title", "text", "until", "duration_s", "external"),
    *("probes_s", "probe_pages", "subtitles", "baseline"),
)


class Variants(Rebuilt):
    """Which topic a stimulus belongs to, and what it shares with the other variants."""

    def __init__(self, state: OpenStudy, number: int) -> None:
        super().__init__()
        self._state, self._number = state, number
        self._shown: object = None
        self._follow()
        state.edited.connect(self._follow)

    def _follow(self) -> None:
        study, number = self._state.study, self._number
        if not (stimulus := value_at(study, ("stimuli", number))):
            return
        has_variants = bool(variants_of(study, number))
        topics = [topic for topic in study.topics if has_variants or topic != stimulus.topic]
        entries = self._state.document.get(("stimuli",))
        linked = {
            key: bool(self._state.links.linked(entries, study, number, key))
            for key in ("probe_pages" if stimulus.medium == "pages" else "probes_s", "quiz")
            if sharing_with(study, number, key)
        }
        if self._shown == (shown := (topics, stimulus.topic, linked)):
            return
        self._shown = shown
        chooser = DropDown(self._join)
        choices = [("", "Nothing: it is a topic of its own"), *((topic, topic) for topic in topics)]
        own = next((t for t, variants in study.topics.items() if stimulus in variants), "")
        chooser.offer(choices, own if has_variants else "")
        hint = label("Each participant gets one variant of a topic.", "hint", wrap=True)
        rows = [field_row("Variant of", chooser, hint)]
        ticks = [
            tick_box("The same quiz", ticked, partial(self._link, key))
            if key == "quiz"
            else tick_box("The same probes", ticked, partial(self._link, key))
            for key, ticked in linked.items()
        ]
        if ticks:
            hint = label(
                "While ticked, a change to one variant is made to the others too.", "hint", wrap=True
            )
            rows.append(field_row("Variants have", row(*ticks, None, spacing=16), hint, 20))
        self.fill(*rows, spacing=10)

    def _join(self, topic: str) -> None:
        study = self._state.study
        has_variants = bool(variants_of(study, self._number))
        if topic != (study.stimuli[self._number].topic if has_variants else ""):
            with self._state.editing() as document:
                join_topic(document, study, self._number, topic)

    def _link(self, key: str, linked: bool) -> None:
        if linked:
            with self._state.editing() as document:
                self._state.links.link(document, self._state.study, self._number, key)
        else:
            self._state.links.unlink(self._state.study, self._number, key)
        self._shown = None
        self._follow()


def chosen_files(parent: QWidget, state: OpenStudy, title: str, kinds: str) -> list[str]:
    files = QFileDialog.getOpenFileNames(parent, title, str(state.folder), kinds)[0]
    return [written_path(Path(file), state.folder) for file in files]


def _name_of(stimulus: Stimulus) -> str:
    cues = len(stimulus.probes_s) + len(stimulus.probe_pages)
    levels = [*(" or ".join(wanted) for wanted in stimulus.only.values()), *stimulus.set.values()]
    about = [stimulus.topic if stimulus.topic != stimulus.id else _NOUNS[medium_of(stimulus)], *levels]
    return f"{stimulus.id or 'No name'}\n{' · '.join([*about, *([counted(cues, 'probe')] if cues else [])])}"


def stimuli_tab(state: OpenStudy) -> QWidget:
    def named(key: str, paths: list[str]) -> list[dict[str, Any]]:
        """An id is written only where the file's own name is taken."""
        taken, found = step_names(state.study), []
        for path in paths:
            own = Stimulus.model_validate({key: path}).id
            name = free_name(own or "stimulus", taken)
            taken.add(name)
            found.append({key: path} | ({} if name == own else {"id": name}))
        return found

    def add_videos() -> None:
        entries.add(*named("file", chosen_files(entries, state, "Choose videos", VIDEO_FILES)))

    def add_texts() -> None:
        entries.add(*named("pages", chosen_files(entries, state, "Choose texts", PAGE_FILES)))

    def add_pictures() -> None:
        if folder := QFileDialog.getExistingDirectory(
            entries, "Choose a folder of pictures", str(state.folder)
        ):
            entries.add(*named("pages", [written_path(Path(folder), state.folder)]))

    def add_activity(stem: str, **values: Any) -> None:
        entries.add({"id": free_name(stem, step_names(state.study)), **values})

    def add_variant(number: int) -> None:
        stimulus = state.study.stimuli[number]
        own: list[dict[str, Any]] = [{}]
        if stimulus.file:
            own = named("file", chosen_files(entries, state, "Choose the variant's video", VIDEO_FILES))
        elif stimulus.pages:
            own = named("pages", chosen_files(entries, state, "Choose the variant's text", PAGE_FILES))
        for values in reversed(own):
            fresh = {"id": None} if values else {}
            entries.add_copy(number, topic=stimulus.topic, only=None, subtitles=None, **fresh | values)

    def details(place: Place) -> list[QWidget]:
        number = int(place[1])
        preview = preview_button(state, lambda: steps_showing(state.study, state.study.stimuli[number]))
        another = button("Add a variant…", partial(add_variant, number), "link")
        return [
            form_card(_NOUNS[medium_of(state.study.stimuli[number])], state, place, _KEYS, preview),
            card(
                row(label("Variants and conditions", "heading"), None, another),
                column(
                    Variants(state, number), SettingsForm(state, place, ["topic", "only", "set"]), spacing=10
                ),
                spacing=12,
            ),
            label("Quiz", "heading"),
            Questions(state, (*place, "quiz")),
        ]

    kinds: list[tuple[str, Callable[[], object]]] = [
        ("Videos…", add_videos),
        ("Texts to read (Markdown or PDF)…", add_texts),
        ("A folder of pictures…", add_pictures),
        ("A rest", partial(add_activity, "rest", text="+", duration_s=120)),
        ("A task in another program", partial(add_activity, "task", external=True, until="operator")),
        ("Another activity, such as a class", partial(add_activity, "activity", until="operator")),
    ]
    empty = (
        "Add what participants will watch, read or do: videos, texts, a rest, a class or another "
        "program's task."
    )
    add = menu_button("Add a stimulus", kinds, "primary")
    entries: Entries = Entries(state, "stimuli", _name_of, details, [add], empty)
    return entries
