"""The console's panels. Each draws itself from the session when told to, and changes nothing."""

import html
from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QLabel, QListWidget, QListWidgetItem, QSizePolicy, QVBoxLayout

from engagekit.acquisition.status import DeviceStatus
from engagekit.app.widgets import Card, column, label, mouse_button, row, say, set_role, theme
from engagekit.app.widgets.lanes import live_lanes
from engagekit.app.widgets.traces import SPANS_S, TracesView
from engagekit.core.catalog import signal_title
from engagekit.core.event_kinds import ProbeBegun
from engagekit.core.events import timed
from engagekit.core.recording import Stream
from engagekit.core.text import clock_text, counted
from engagekit.probes.session.conditions import step_title
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import Step

_SPAN_PER_TICK_S = 10
"""A longer span has more samples and moves more slowly, so it is drawn less often."""


class Lines(QVBoxLayout):
    """A column of sentences, each with a role, rebuilt only when they change."""

    def __init__(self, spacing: int = 4) -> None:
        super().__init__()
        self.setSpacing(spacing)
        self._labels: list[QLabel] = []

    @property
    def texts(self) -> list[str]:
        return [line.text() for line in self._labels if not line.isHidden()]

    def show_lines(self, lines: Sequence[tuple[str, str]]) -> None:
        while len(self._labels) < len(lines):
            self._labels.append(label(wrap=True))
            self.addWidget(self._labels[-1])
        for index, line in enumerate(self._labels):
            line.setVisible(index < len(lines))
            if index < len(lines):
                line.setText(lines[index][0])
                set_role(line, lines[index][1])


def quiet_list() -> QListWidget:
    made = QListWidget()
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setSelectionMode(QListWidget.SelectionMode.NoSelection)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setStyleSheet("QListWidget { border: none; } QListWidget::item { padding: 3px 0; }")
    return made


class StepsPanel(Card):
    def __init__(self) -> None:
        super().__init__()
        self._list = quiet_list()
        self.setLayout(column(label("Steps", "heading"), self._list, margin=14))

    def show_steps(self, session: Session, current: Step, *, revealed: bool) -> None:
        self._list.clear()
        for step in session.steps:
            if step == current:
                mark, colour = "▶", theme.ACCENT
            elif step.key in session.state.done:
                mark, colour = "✓", theme.GOOD
            else:
                mark, colour = "○", theme.MUTED
            item = QListWidgetItem(f"{mark}  {step_title(session.study, step, revealed=revealed)}")
            item.setForeground(QColor(colour))
            font = item.font()
            font.setBold(step == current)
            item.setFont(font)
            self._list.addItem(item)
            if step == current:
                self._list.scrollToItem(item)


class SignalsPanel(Card):
    """Can be covered, for when the participant is able to see the console."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.revealed = False
        self._ticks = 0
        self.traces = TracesView(self._recent, lanes=live_lanes)
        self.estimate = label("", "strong")
        self._cover = label("Hidden, because the participant can see this screen.", "muted")
        self._cover.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.toggle = mouse_button("", lambda: self.set_covered(not self.traces.isHidden()), "link")
        heading = row(label("Live signals", "heading"), spacing=14)
        heading.addWidget(self.traces.controls, 1)
        heading.addWidget(self.toggle, 0, Qt.AlignmentFlag.AlignRight)
        layout = column(heading, self.estimate, spacing=2, margin=14)
        layout.addWidget(self.traces, 1)
        layout.addWidget(self._cover, 1)
        self.setLayout(layout)

    def set_covered(self, covered: bool) -> None:
        self.traces.setHidden(covered)
        self.traces.controls.setHidden(covered)
        self.estimate.hide()  # until there is one to draw
        self._cover.setVisible(covered)
        self.toggle.setText("Show" if covered else "Hide")
        self._ticks = max(SPANS_S)  # what was drawn before is out of date
        self.draw()

    def _recent(self, seconds: float) -> list[Stream]:
        rig = self._session.rig
        return [stream for key in rig.streams() if (stream := rig.recent(key, seconds))]

    def draw(self) -> None:
        if not self.traces.isVisible():
            return
        probes = timed(self._session.events[-30:], ProbeBegun)
        self.traces.plot.marks = [(time_s, "probe") for time_s, _ in probes]
        self._ticks += 1
        if self._ticks * _SPAN_PER_TICK_S >= self.traces.span_s:
            self._ticks = 0
            self.traces.show_until(self._session.rig.clock())
        estimate = self._session.monitor.estimate
        study = self._session.study
        if not self.revealed and any(factor.id == study.label.source for factor in study.factors):
            estimate = None  # it would name a condition
        words = "Estimate:" if estimate and estimate.classes else "Estimated rating"
        say(self.estimate, f"{words} {estimate.text()}" if estimate else "", "strong")


def _rate_and_battery(device: DeviceStatus) -> str:
    sampled = [stream for stream in device.streams if stream.nominal_hz or stream.rate_hz > 1]
    facts = [] if device.battery is None else [f"battery {device.battery:.0f}%"]
    if device.state == "stopped":
        return " · ".join(facts)
    if device.markers:
        return f"{counted(device.samples, 'marker')} received"
    if device.streams and device.state != "streaming" and not any(s.rate_hz for s in device.streams):
        return f"No data for {clock_text(min(stream.silent_s for stream in device.streams))}"
    if sampled:
        fastest = max(sampled, key=lambda stream: stream.nominal_hz)
        facts = [f"{fastest.rate_hz:.1f} Hz", f"{max(s.loss for s in sampled):.0%} lost", *facts]
    return " · ".join(facts)


def _condition(device: DeviceStatus) -> tuple[str, str, str]:
    """A word or two on how a device is doing, their role, and any reason or advice."""
    if device.state == "stopped":
        return "Off", "muted", ""
    if device.state != "streaming":
        return device.state.capitalize(), "bad" if device.reason else "warn", device.explanation
    if any(stream.usable is False for stream in device.streams):
        return "Poor signal", "bad", device.why_not_ready
    if device.why_not_ready:
        return "Checking the signal", "warn", ""
    if device.markers and not device.streams:
        return "Connected", "good", ""
    distinct_advice = dict.fromkeys(stream.advice for stream in device.streams)
    return "Good signal", "good", " ".join(distinct_advice).strip()


class DeviceCard(Card):
    def __init__(
        self,
        device: DeviceStatus,
        reconnect: Callable[[], object],
        give_up: Callable[[], object],
    ) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.state = label("● Not started", "muted")
        self.measured, self.reason = label("", "hint"), label("", "hint", wrap=True)
        self.reconnect = mouse_button("Reconnect", reconnect, "link")
        self.give_up = mouse_button("Switch off", give_up, "link")
        for link in (self.reconnect, self.give_up):
            link.hide()
        title = label(device.title if device.required else f"{device.title} (optional)", "strong")
        parts = title, self.state, self.measured, self.reason, row(self.reconnect, self.give_up, None), None
        self.setLayout(column(*parts, spacing=2, margin=10))

    def show_status(self, device: DeviceStatus, *, needed: bool) -> None:
        state, role, reason = _condition(device)
        say(self.state, f"● {state}", role)
        say(self.measured, _rate_and_battery(device), "hint")
        say(self.reason, reason, "hint")
        self.reconnect.setVisible(needed and role in {"bad", "muted"})
        self.give_up.setVisible(needed and device.state != "streaming" and role == "bad")
        lines = (
            f"{signal_title(s.name)}: {s.rate_hz:.1f} of {s.nominal_hz:g} Hz, {s.loss:.0%} lost"
            for s in device.streams
        )
        detail = "\n".join([*lines, f"Reconnections: {device.reconnections}"])
        self.setToolTip(f"<pre>{html.escape(detail)}</pre>")
