"""One question on a page, in a form or in a probe."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QKeyEvent, QResizeEvent
from PyQt6.QtWidgets import QLineEdit, QPlainTextEdit, QSizePolicy

from engagekit.app.console.keys import Repeats, key_name
from engagekit.app.console.options import MOST_BUTTONS, OptionButtons, Slider, centred
from engagekit.app.console.pages import ReadingPage
from engagekit.app.widgets import Part, row
from engagekit.app.widgets.page_view import PictureView, read_picture
from engagekit.core.numbers import parse_number
from engagekit.core.sections import Item
from engagekit.core.study_data import path_in
from engagekit.probes.study.texts import Texts

_PICTURE_SHARE = 0.36
"""Of the page's height."""


class _TextBox(QPlainTextEdit):
    """Enter is left to the page. Shift+Enter begins a new line."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.setTabChangesFocus(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._typed_in, self._repeats = False, Repeats()

    def sizeHint(self) -> QSize:
        return QSize(200, 6 * self.fontMetrics().lineSpacing())

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None:
            return
        self._typed_in |= not self._repeats.is_repeat(event)  # the probe's own key may still be down
        submits = key_name(event) == "enter" and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if submits or not self._typed_in:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        if event:
            self._repeats.note_release(event)
            event.ignore()


def _captions(item: Item) -> list[str]:
    if len(item.labels) == item.levels:
        return item.labels
    return [item.low, *[""] * (item.levels - 2), item.high]


def _range_text(item: Item) -> str:
    """In signs, which need no translation."""
    least, most = (None if limit is None else f"{limit:.15g}" for limit in (item.minimum, item.maximum))
    if least and most:
        return f"{least} … {most}"
    return f"≥ {least}" if least else f"≤ {most}" if most else ""


class QuestionPage(ReadingPage):
    """Calls ``answered`` with what is stored for the item, or with None for no answer.

    With ``at_once``, an answer that takes one key or click needs no Continue. Raises ``InputError`` if the
    item's picture, which is named from ``folder``, cannot be read.
    """

    def __init__(
        self,
        item: Item,
        heading: str,
        intro: str,
        texts: Texts,
        given: object,
        answered: Callable[[object], object],
        back: Callable[[], object] | None,
        *,
        folder: Path = Path(),
        at_once: bool = False,
    ) -> None:
        self.item, self._texts, self._answered = item, texts, answered
        self._values: Sequence[object] = item.values if item.is_ranked else item.options
        self.picture = PictureView(read_picture(path_in(folder, item.image))) if item.image else None
        self.field: OptionButtons | Slider | None = None
        self.entry: QLineEdit | QPlainTextEdit | None = None
        hint = {"multiple": texts.choose_several, "number": _range_text(item)}.get(item.kind, "")
        content: list[Part] = [centred(text, "aside") for text in (heading, intro) if text]
        content.append(centred(item.text, "question"))
        content += [self.picture] if self.picture else []
        content += [centred(hint, "aside")] if hint else []
        content.append(self._entry(given) if item.kind in ("text", "number") else self._field(given))
        super().__init__(*content, wide=True)
        self.complaint = centred(" ", "complaint")
        self.below.addWidget(self.complaint)
        if back:
            self.add_button(texts.back_button, back)
        go_on = self.add_button(texts.continue_button, self._submit, default=True)
        self.setFocusProxy(self.entry)
        if self.field:
            self.field.changed.connect(self._stop_complaining)
        elif self.entry:
            self.entry.textChanged.connect(self._stop_complaining)
        if isinstance(self.field, OptionButtons):
            self.field.reached.connect(self.scroll_to)
            if at_once and self.field.one_key:
                self.field.picked.connect(self._submit_at_once)
                go_on.setHidden(item.required)

    def press(self, event: QKeyEvent) -> None:
        if not (self.field and self.field.press(event)):
            super().press(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if self.picture:
            self.picture.setFixedHeight(round(_PICTURE_SHARE * self.height()))

    def _entry(self, given: object) -> Part:
        text = "" if given is None else str(given)
        self.entry = _TextBox(text) if self.item.kind == "text" else QLineEdit(text)
        self.entry.setAccessibleName(self.item.text)
        if not isinstance(self.entry, QLineEdit):
            return self.entry
        self.entry.setAlignment(Qt.AlignmentFlag.AlignCenter)
        narrow = row(None, None)
        narrow.insertWidget(1, self.entry, 1)
        return narrow

    def _field(self, given: object) -> Part:
        item = self.item
        if not item.is_ranked:
            numbers = range(1, len(item.options) + 1)
            self.field = OptionButtons(numbers, item.options, several=item.kind == "multiple")
        elif item.kind == "slider" or item.levels > MOST_BUTTONS:
            self.field = Slider(item.values, _captions(item), numbered=item.kind == "scale")
        else:
            self.field = OptionButtons(item.values, _captions(item), ranked=True)
        earlier = given if isinstance(given, list) else [given]
        self.field.choose([place for place, value in enumerate(self._values) if value in earlier])
        return self.field

    def _stop_complaining(self) -> None:
        self.complaint.setText(" ")  # it keeps its room, so that nothing moves

    def _submit_at_once(self) -> None:
        if self.settled:
            self._submit()
        elif self.field:
            self.field.choose([])

    def _submit(self) -> None:
        value, complaint = self._read()
        if value is None and self.item.required:
            complaint = complaint or self._texts.answer_needed
        if complaint:
            self.complaint.setText(complaint)
        else:
            self._answered(value)

    def _read(self) -> tuple[object, str]:
        """The answer as it stands, and what is wrong with it."""
        item = self.item
        if self.field:
            chosen = [self._values[place] for place in self.field.chosen]
            return (None if not chosen else chosen if item.kind == "multiple" else chosen[0]), ""
        if isinstance(self.entry, QPlainTextEdit):
            return self.entry.toPlainText().strip() or None, ""
        if not (self.entry and (typed := self.entry.text().strip())):
            return None, ""
        if (number := parse_number(typed)) is None:
            return None, self._texts.number_needed
        too_low = item.minimum is not None and number < item.minimum
        if too_low or (item.maximum is not None and number > item.maximum):
            return None, f"{self._texts.number_in_range} {_range_text(item)}"
        return number, ""


def question_of(
    items: Sequence[Item],
    at: int,
    title: str,
    intro: str,
    texts: Texts,
    folder: Path,
    given: object = None,
    answered: Callable[[object], object] = lambda _: None,
    back: Callable[[], object] = lambda: None,
    *,
    at_once: bool = False,
) -> QuestionPage:
    """The page of one of a form's questions. The first has the introduction, and no way back."""
    place = f"{at + 1} / {len(items)}" if len(items) > 1 else ""
    heading, intro = f"{title}    {place}".strip(), "" if at else intro
    way_back = back if at else None
    return QuestionPage(
        items[at], heading, intro, texts, given, answered, way_back, folder=folder, at_once=at_once
    )
