"""Working the desktop app as a person does, while it runs as a process of its own::

    with Desktop(engagekit, "run", study, "--simulate") as app:  # ``engagekit`` or ``isolated``, the fixtures
        app.fill("Participant ID", "P07")
        app.press("Start")
        app.wait_to_show("How hard")
        app.key("4")
        app.press("Stop")
        app.press("Stop")  # while a dialog is open, only its buttons can be reached
        app.quit()

Each action waits until a person could do it. Widgets are found by their text and their Qt class alone, so a
journey holds however the app's code is arranged. A closing "…" is left out of labels. ``app.running`` is the
process, for ``interrupt``, ``kill``, ``finish`` and its output. ``hands.py`` is the half inside the process.
"""

import itertools
import json
import tempfile
import time
from pathlib import Path

from tests.support import processes
from tests.support.folders import read_when_whole

PATIENCE_S = 240
_REACTION_S = 0.2
"""The participant's window ignores what comes sooner than a person could react."""

pressed = []
"""The label of every button that was pressed, so that a journey's claim can be checked."""


class Desktop:
    """With ``screens=1`` the console and the participant's window take turns; with 2 both are in view.
    With ``"scaled"``, the participant's screen is above and left of the primary one, and scaled to 150%.

    ``behind`` is ``"-m", MODULE, ARGUMENTS``, for a module that sets up a stand-in and then runs the command.
    """

    def __init__(self, computer, *arguments, screens=2, env=None, behind=()):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._numbers = itertools.count()
        self.documents = Path(self._folder.name, "Documents")
        self.documents.mkdir()
        platform = {"QT_QPA_PLATFORM": f"offscreen:configfile=tests/support/screens/{screens}.json"}
        processes.started.append([str(word) for word in arguments])
        self.running = computer.start_python(
            "-m", "tests.support.hands", self._folder.name, *behind, *arguments, env=platform | (env or {})
        )

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.running.__exit__(*failure)
        self._folder.cleanup()

    def press(self, label, beside=""):
        """Click a button or a tick box. Of several with one label, the nearest to the text ``beside``."""
        self._do("press", label, beside)
        pressed.append(label)

    def press_unless_shown(self, label, text):
        """For a button whose work the app may also start by itself, after which the button is gone."""
        self.wait_until(lambda: self.shows(text) or self._ask("press", label, ""), f"{label!r} or {text!r}")
        pressed.append(label)

    def choose(self, text):
        """Click the tab, menu entry or row that has this text, or pick it in a drop-down list."""
        self._do("choose", text)
        pressed.append(text.removesuffix("…"))

    def fill(self, name, text, beside=""):
        """Type over the field that has this name or placeholder. With "", the only field there is."""
        self._do("fill", name, str(text), beside)

    def drag(self, name, start, end):
        """Drag over the widget that has this name. The points are in its widths and heights."""
        self._do("drag", name, start, end)

    def key(self, *keys):
        """Press keys, such as "4", "Return" or "Shift+Right", in whatever has the keyboard."""
        for key in keys:
            self._do("key", key)

    def choose_file(self, path):
        """Answer the open file dialog with a file or a folder."""
        self._do("choose_file", str(path))

    def texts(self):
        """Every text in every visible window."""
        return self._ask("texts")

    def shows(self, text):
        return any(text in shown for shown in self.texts())

    def wait_to_show(self, text):
        """Gives the whole of the first text that holds this one, once a person could have reacted to it."""
        found = self.wait_until(lambda: [shown for shown in self.texts() if text in shown], repr(text))
        time.sleep(_REACTION_S)
        return found[0]

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_S
        while not (found := condition()):
            assert time.monotonic() < deadline, (
                f"gave up waiting for {what}. On screen: {self.texts()}\n{self.running.stderr}"
            )
            time.sleep(0.05)
        return found

    def close(self, showing=""):
        """Close the window that shows this text. Without one, every window."""
        self._do("close", showing)

    def quit(self):
        """Close every window, after which the command must end well. Gives its ``stdout`` and ``stderr``."""
        self.close()
        return self.running.finish()

    def _do(self, *request):
        self.wait_until(lambda: self._ask(*request), f"a chance to {request}")

    def _ask(self, *request):
        letter = Path(self._folder.name, str(next(self._numbers)))
        letter.write_text(json.dumps(request), encoding="utf-8")
        letter.rename(letter.with_suffix(".request"))
        reply = letter.with_suffix(".reply")

        def answered():
            assert "Traceback" not in self.running.stderr, self.running.stderr
            return read_when_whole(reply)

        return json.loads(self.running.wait_until(answered, f"answering {request}"))
