"""Pages to read and an activity, as the participant sees them."""

from collections.abc import Callable

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QKeyEvent, QPaintEvent

from engagekit.app.console.keys import key_name
from engagekit.app.console.notices import shows_cross
from engagekit.app.console.options import centred
from engagekit.app.console.pages import SCROLL, Page, paint_cross
from engagekit.app.widgets import column, label, mouse_button, row
from engagekit.app.widgets.page_view import PageView
from engagekit.core.sections import Stimulus
from engagekit.probes.study.texts import Texts

_TURNS = {"right": 1, "enter": 1, "space": 1, "pagedown": 1, "left": -1, "pageup": -1}


class Reader(Page):
    turn_wanted = pyqtSignal(int)
    """1 for onwards, -1 for back."""

    def __init__(self, texts: Texts) -> None:
        super().__init__()
        self._texts = texts
        self.view, self._place = PageView(), label("", "aside")
        self.previous = mouse_button(f"←  {texts.previous_page}", lambda: self._turn(-1), "quiet")
        self.following = mouse_button("", lambda: self._turn(1), "quiet")
        bar = row(margin=12)
        bar.addLayout(row(self.previous, None), 1)
        bar.addWidget(self._place)
        bar.addLayout(row(None, self.following), 1)
        pages = column(bar, spacing=0)
        pages.insertWidget(0, self.view, 1)
        self.setLayout(pages)

    def show_page(self, number: int) -> None:
        onwards = self._texts.next_page if number < self.view.count else self._texts.finish_reading
        self.following.setText(f"{onwards}  →".replace("&", "&&"))
        self.previous.setHidden(number == 1)
        self._place.setText(f"{number} / {self.view.count}")
        self.view.show_page(number)
        self.appeared()

    def press(self, event: QKeyEvent) -> None:
        """Space and the page keys first go through a page that is too long for the screen."""
        name, bar = key_name(event), self.view.scroll_bar
        before = bar.value()
        if action := SCROLL.get("pagedown" if name == "space" else name):
            bar.triggerAction(action)
        if name in _TURNS and bar.value() == before:
            self._turn(_TURNS[name])

    def _turn(self, pages: int) -> None:
        if self.settled:
            self.turn_wanted.emit(pages)


def ended_by(stimulus: Stimulus) -> str:
    """Who may end an activity, if anyone. Its button is out of reach while another program has the screen."""
    if stimulus.medium != "activity" or (stimulus.duration_s and not stimulus.until):
        return ""
    return "operator" if stimulus.external else stimulus.until or "participant"


class ActivityPage(Page):
    """Space does not end it, since that key has just dismissed the page before and it cannot be undone."""

    def __init__(self, stimulus: Stimulus, texts: Texts, done: Callable[[], object]) -> None:
        super().__init__()
        self._cross = shows_cross(stimulus)
        words = row(None, None)
        text = "" if self._cross else stimulus.text or stimulus.title
        words.insertWidget(1, centred(text, "question" if len(text) < 300 else ""), 6)
        self.done = mouse_button(texts.activity_done, lambda: self.settled and done(), "quiet")
        self.setLayout(column(None, words, None, row(None, self.done, None), margin=24))
        self.done.setHidden(ended_by(stimulus) != "participant")

    def press(self, event: QKeyEvent) -> None:
        if key_name(event) == "enter" and not self.done.isHidden():
            self.done.click()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._cross:
            paint_cross(self)
