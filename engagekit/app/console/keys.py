"""What a participant's key presses stand for."""

import sys
import time
import unicodedata
from collections.abc import Mapping

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent

from engagekit.core.events import DISTRACTED

_KEYPAD = ("Insert", "End", "Down", "PageDown", "Left", "Clear", "Right", "Home", "Up", "PageUp")
_WITHOUT_NUM_LOCK = {Qt.Key[f"Key_{name}"].value: digit for digit, name in enumerate(_KEYPAD)}
_NAMES = {key.value: key.name.removeprefix("Key_").lower() for key in Qt.Key} | {
    Qt.Key.Key_Space.value: "space",
    Qt.Key.Key_Return.value: "enter",
}
_SAME_NUMBER_S = 1.5
"""Digits typed within this time of each other make one number."""


def key_name(event: QKeyEvent) -> str:
    """As a study file spells it: a character in lower case, or a name such as ``space``."""
    text = event.text()
    return text.lower() if text.strip() and text.isprintable() else _NAMES.get(event.key(), "")


def digit_of(event: QKeyEvent) -> int | None:
    """The digit a key typed, in any script, or on a keypad whose Num Lock is off."""
    digit = unicodedata.decimal(event.text(), None) if len(event.text()) == 1 else None
    # macOS has no Num Lock, and counts its arrow keys as part of the keypad.
    if digit is None and event.modifiers() & Qt.KeyboardModifier.KeypadModifier and sys.platform != "darwin":
        return _WITHOUT_NUM_LOCK.get(event.key())
    return digit


def answer_of(event: QKeyEvent) -> str:
    """The rating a key stands for. 0 is X too, for keypads and for layouts without that letter."""
    digit = digit_of(event)
    if digit == 0 or event.text().upper() == DISTRACTED:
        return DISTRACTED
    return "" if digit is None else str(digit)


class Repeats:
    """Tells a held key's repeats from presses.

    X11 sends a repeat as a release and a press at one moment, and Qt flags only some of those.
    """

    def __init__(self) -> None:
        self._released = 0, 0

    def note_release(self, event: QKeyEvent) -> None:
        self._released = event.key(), event.timestamp()

    def is_repeat(self, event: QKeyEvent) -> bool:
        key, released_ms = self._released
        at_once = released_ms > 0 and key == event.key() and 0 <= event.timestamp() - released_ms <= 1
        return at_once or event.isAutoRepeat()


class TypedNumber:
    """Finds an answer by the number that it shows, which may take several keys."""

    def __init__(self, numbers: range) -> None:
        self._places: Mapping[str, int] = {str(number): place for place, number in enumerate(numbers)}
        if numbers == range(1, 11):  # 0 follows 9 on the keyboard
            self._places = {str(number % 10): place for place, number in enumerate(numbers)}
        self.one_key = all(len(text) == 1 for text in self._places)
        self._typed, self._typed_at = "", 0.0

    def take(self, event: QKeyEvent) -> tuple[int | None, bool]:
        """The place of the answer typed so far, if any, and whether no further key could change it."""
        digit = digit_of(event)
        key = str(digit) if digit is not None else event.text()
        earlier = self._typed if time.monotonic() - self._typed_at < _SAME_NUMBER_S else ""
        typed = earlier + key if self._beginning_with(earlier + key) else key
        whole = self._beginning_with(typed) == [typed]
        self._typed, self._typed_at = "" if whole or not key else typed, time.monotonic()
        return self._places.get(typed) if key else None, whole

    def _beginning_with(self, typed: str) -> list[str]:
        return [text for text in self._places if text.startswith(typed)]
