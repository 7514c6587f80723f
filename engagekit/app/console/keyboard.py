"""Sharing the computer's one keyboard focus between the participant and the operator.

Nothing tells whose finger pressed a key, so the keyboard has one owner at a time. It is the operator's while
a note or one of the console's dialogs is open. Meanwhile no key reaches the participant's page, and nothing
invites the participant to press one:

- A page that takes keys is covered. A probe still stops the stimulus on time, so its window is the usual one.
- A stimulus that takes keys is paused. Any other goes on.

The time for which a page was covered is journalled, and is no part of a response time.
"""

from PyQt6.QtCore import QObject
from PyQt6.QtWidgets import QWidget

from engagekit.app.application import application
from engagekit.app.console.participant import Stage
from engagekit.app.console.playback import Playback
from engagekit.probes.session.session import Session


class SharedKeyboard(QObject):
    def __init__(self, session: Session, stage: Stage, playback: Playback) -> None:
        super().__init__(stage)
        self._session, self._stage, self._playback = session, stage, playback
        self._held = self._paused = self._over = False
        playback.presenting.connect(self.follow)
        stage.switched.connect(self.follow)
        application().focusChanged.connect(self.follow)

    @property
    def waiting(self) -> bool:
        """The participant cannot go on until the operator gives the keyboard back."""
        return self._paused or self._stage.window.covered

    def set_note(self, entry: QWidget | None) -> None:
        """The box of the note that is open, if any."""
        self._stage.window.note = entry
        self.follow()

    def follow(self) -> None:
        """Bring the participant's screen in line with who has the keyboard."""
        if self._over:
            return
        stage, window, playback = self._stage, self._stage.window, self._playback
        was_held, self._held = self._held, stage.operator_has_keyboard
        held, takes_keys = self._held, window.takes_keys
        if held and playback.takes_keys and not playback.paused:
            self._paused = True
            playback.set_paused(True)
        window.set_covered(held and takes_keys)
        if was_held and not held:
            self._give_back()
        if self._session.begun:
            behind_console = stage.shared and not window.isVisible()
            self._session.note_cover(window.covered or (takes_keys and behind_console))

    def stop(self) -> None:
        """The session is over, and its last page is for anyone."""
        self._over = True
        self._stage.window.note = None
        self._stage.window.set_covered(False)

    def _give_back(self) -> None:
        stage, playback = self._stage, self._playback
        stage.window.settle()
        if self._paused:
            self._paused = False
            stage.to_participant()
            playback.set_paused(False)
        elif playback.asking and not playback.paused:  # on one screen, the question waited behind the console
            stage.to_participant()
        stage.give_keyboard()
