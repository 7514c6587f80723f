"""The pilot's second page: the step at hand, the devices, and their signals."""

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import QLabel, QProgressBar, QWidget

from engagekit.app.pilot.guide import PilotMoment, WindowGuide
from engagekit.app.widgets import button, card, column, every, label, panel, row, say, scrolling, theme
from engagekit.app.widgets.traces import TracesView
from engagekit.core.recording import Stream
from engagekit.probes.pilot.guiding import Readiness
from engagekit.probes.pilot.rigs import DeviceLink
from engagekit.probes.pilot.steps import PilotStep
from engagekit.sync.quality import is_signal

_POLL_MS, _TRACES_MS = 40, 120
_WAITING = "Put the devices on, switch them on, and close their phone apps."


class _Dot(QWidget):
    """Fills the screen, since the checks take the dot's place as a share of that."""

    def __init__(self, page: "StepsPage") -> None:
        super().__init__(page, Qt.WindowType.Window | Qt.WindowType.FramelessWindowHint)
        self._page, self.target = page, (0.5, 0.5)
        self.setCursor(Qt.CursorShape.BlankCursor)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() == Qt.Key.Key_Escape:
            self._page.answer("skip")

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(self.rect(), QColor(theme.PAPER))  # a light screen lights the face
        if self.target == (0.5, 0.5):
            painter.setPen(QColor(theme.MUTED))
            below = self.rect().adjusted(0, 120, 0, 0)
            painter.drawText(below, Qt.AlignmentFlag.AlignCenter, "Follow the dot. Esc skips this step.")
        painter.setPen(Qt.PenStyle.NoPen)
        for colour, radius in ((theme.ACCENT, 18), (theme.CARD, 3)):
            painter.setBrush(QColor(colour))
            painter.drawEllipse(
                QPointF(self.target[0] * self.width(), self.target[1] * self.height()), radius, radius
            )
        painter.end()


class StepsPage(QWidget):
    def __init__(self, guide: WindowGuide, *, simulated: bool) -> None:
        super().__init__()
        self._guide, self._shown = guide, PilotMoment()
        self._heading, self._instruction = label("", "heading"), label("", "muted", wrap=True)
        self._instruction.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self._instruction.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._cue = label("", "brand")
        self._cue.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._cue.setMinimumSize(1, 72)  # or a long cue would widen the window
        self._bar = QProgressBar()
        self._go = button("Start this step", lambda: self.answer("start"), "primary")
        self._skip = button("Skip this step", lambda: self.answer("skip"))
        self._without = button("Go on without the rest", lambda: self.answer("skip"))
        self._stop = button("Stop and see the verdict", guide.stop.set, "link")
        buttons = row(self._stop, None, self._without, self._skip, self._go)
        asked = card(self._heading, self._instruction, self._cue, self._bar, buttons)

        self._traces = TracesView(self._recent)
        self._steps, self._links = column(spacing=6), column(spacing=6)
        devices = card(label("Simulated devices" if simulated else "Devices", "heading"), self._links)
        self._plan = card(label("Steps", "heading"), self._steps)
        side = scrolling(column(devices, self._plan, None, spacing=12))
        side.setFixedWidth(290)
        main = column(asked, card(self._traces, margin=10), spacing=12)
        main.setStretch(1, 1)
        self.setLayout(row(side, panel(main), spacing=12, margin=16))
        self._dot = _Dot(self)
        self._link_labels: dict[str, tuple[QLabel, QLabel]] = {}
        self._step_labels: dict[PilotStep, QLabel] = {}
        every(_POLL_MS, self._follow, self)
        every(_TRACES_MS, self._draw, self)
        self._follow()

    def answer(self, readiness: Readiness) -> None:
        self._guide.answers[self._shown.step] = readiness

    def _recent(self, seconds: float) -> list[Stream]:
        return list(filter(is_signal, self._guide.rig.recent(seconds))) if self._guide.rig else []

    def _draw(self) -> None:
        if self._guide.rig and not self._dot.isVisible():
            self._traces.show_until(self._guide.rig.now())

    def _follow(self) -> None:
        moment, before = self._guide.moment, self._shown
        self._shown, step, phase = moment, moment.step, moment.phase
        if step:
            steps = self._guide.steps
            self._heading.setText(f"Step {steps.index(step) + 1} of {len(steps)}. {step.title}")
            self._instruction.setText(step.instruction)
            self._cue.setText(moment.cue.text if moment.cue else f"Ready? It takes {step.seconds:.0f} s")
        elif phase == "connecting":
            self._heading.setText("Connecting")
            left = f" Waiting for up to {moment.seconds:.0f} s more." if moment.seconds > 0 else ""
            self._instruction.setText(_WAITING + left)
            self._cue.setText("Waiting for the devices")
        else:
            self._heading.setText("The steps are over")
            self._instruction.setText("The devices can come off.")
            self._cue.setText("Checking the recording")
        is_timed = step is not None and moment.seconds <= step.seconds
        self._bar.setRange(0, round(10 * step.seconds) if step and is_timed else 0)
        self._bar.setValue(round(10 * moment.seconds))
        self._go.setVisible(step is not None)
        self._go.setEnabled(phase == "before")
        if phase == "during" and self._skip.hasFocus():  # or a second Space would skip the step
            self.setFocus()
        self._skip.setVisible(step is not None)
        self._without.setVisible(phase == "connecting")
        self._without.setEnabled(any(link.streaming for link in moment.links))
        self._stop.setEnabled(phase != "judging" and not self._guide.stopped)
        self._show_dot(moment.cue.target if moment.cue else None)
        if phase == "before" and (before.phase, before.step) != (phase, step):
            self._go.setFocus()
        for link in moment.links:
            self._show_link(link)
        self._show_plan(step)

    def _show_dot(self, target: tuple[float, float] | None) -> None:
        if target is None:
            self._dot.hide()
            return
        if not self._dot.isVisible() and (screen := self.screen()):
            self._dot.setGeometry(screen.geometry())
            self._dot.showFullScreen()
        if target != self._dot.target:
            self._dot.target = target
            self._dot.update()

    def _show_link(self, link: DeviceLink) -> None:
        if link.device not in self._link_labels:
            state, reason = self._link_labels[link.device] = label(), label(wrap=True)
            line = row(label(link.title, wrap=True), state)
            line.setStretch(0, 1)
            self._links.addLayout(column(line, reason, spacing=0))
        state, reason = self._link_labels[link.device]
        text = "No data" if not link.streaming else "Poor signal" if link.reason else "Streaming"
        say(state, text, "good" if text == "Streaming" else "warn")
        say(reason, link.reason, "hint")

    def _show_plan(self, current: PilotStep | None) -> None:
        self._plan.setVisible(bool(self._guide.steps))
        for number, step in enumerate(self._guide.steps, 1):
            if step not in self._step_labels:
                self._step_labels[step] = label(wrap=True)
                self._steps.addWidget(self._step_labels[step])
            answer = None if step == current else self._guide.answers.get(step)
            ending = {"start": " (done)", "skip": " (skipped)"}.get(answer or "", "")
            role = "strong" if step == current else "muted"
            say(self._step_labels[step], f"{number}. {step.title}{ending}", role)
