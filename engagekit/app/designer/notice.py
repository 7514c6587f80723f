"""The notice under the designer and the probe editor when an edit changes what participants were given.

It is no dialog, so that it never takes the keyboard from someone who is still typing.
"""

from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import Card, button, column, label, row
from engagekit.probes.study.changes import told


class ChangeNotice(Card):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state = state
        self.text = label(wrap=True)
        self._same = button("They mean the same", state.declare_the_same)
        choices = row(
            button("Cancel the change", state.cancel_changes, "primary"),
            button("Keep them apart", state.keep_apart),
            self._same,
            None,
        )
        heading = label(
            "Not saved yet, because people have been run on another version. Choose one to go on.", "warn"
        )
        self.setLayout(column(heading, self.text, choices, spacing=10, margin=16))
        state.held.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        if changes := self._state.changes:
            self.text.setText(told(changes))
            self._same.setVisible(bool(changes[0].declaration))
        self.setVisible(bool(changes))
