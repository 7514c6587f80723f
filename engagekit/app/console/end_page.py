"""The console's last page: what was captured, and whether it is safe."""

from collections.abc import Callable, Sequence

from PyQt6.QtWidgets import QWidget

from engagekit.app.clocks import is_correctable, line_up
from engagekit.app.console.panels import Lines
from engagekit.app.widgets import button, card, column, label, open_path, row, scrolling, table
from engagekit.core.catalog import signal_title
from engagekit.core.folder import ALIGNMENT
from engagekit.core.text import clock_text, counted
from engagekit.probes.session.conditions import places_of
from engagekit.probes.session.endcheck import EndCheck
from engagekit.probes.session.session import Session
from engagekit.probes.session.usable import usable_lines
from engagekit.probes.session.visits import next_session_text


class EndPage(QWidget):
    def __init__(
        self,
        heading: str,
        check: EndCheck,
        usable: Sequence[tuple[str, str]],
        again: Callable[[], object],
        following: Callable[[], object],
        reminders: Sequence[tuple[str, str]] = (),
    ) -> None:
        super().__init__()
        self.check = check
        self.findings, windows = Lines(6), Lines(6)
        summary = card(label(check.verdict, "heading"), self.findings)
        self.cards = column(summary, _copies(check), spacing=12)
        self.findings.show_lines(
            [(text, "bad") for text in check.problems] + [(t, "") for t in check.findings]
        )
        if reminders:
            self.cards.insertWidget(1, card(*(label(*each, wrap=True) for each in reminders), spacing=6))
        if usable:
            self.cards.addWidget(card(label("Usable windows", "heading"), windows))
            windows.show_lines(usable)
        if check.pairs:
            self.cards.addWidget(_alignment(check))
        rows = [
            (signal_title(c.stream), f"{c.samples:,}", clock_text(c.seconds), str(c.gaps))
            for c in check.captured
        ]
        body = row(scrolling(column(self.cards, None)), spacing=12)
        if rows:
            captured = table(["Signal", "Samples", "Length", "Gaps"], sorted(rows))
            captured.setFixedWidth(440)
            body.addWidget(captured)
        self.again = button("Check and back up again", again)
        self.following = button("Next participant", following, "primary")
        folder = button("Open the folder", lambda: open_path(check.folder))
        self._buttons = row(folder, self.again, None, self.following)
        if any(is_correctable(pair) for _, pair in check.pairs) or any(check.folder.glob(f"*{ALIGNMENT}")):
            who = check.folder.parent.name
            self._buttons.insertWidget(
                2, button("Line up the devices…", lambda: line_up(self, check.folder, who, again))
            )
        top = column(label(heading, "title"), label(str(check.folder), "muted", wrap=True), spacing=0)
        self.setLayout(column(top, body, self._buttons, spacing=14, margin=24))

    def offer(self, other: QWidget) -> None:
        """Another way to go on, beside the next participant."""
        self._buttons.insertWidget(self._buttons.indexOf(self.following), other)


def end_page_of(
    session: Session, check: EndCheck, again: Callable[[], object], following: Callable[[], object]
) -> EndPage:
    study = session.study
    which = f"session {session.number} of {len(study.visits)}" if len(study.visits) > 1 else ""
    ending = f"has finished {which}" if session.finished else f"was stopped {which and 'in'} {which}"
    events = [entry.event for entry in session.journal.entries]
    usable = usable_lines(events, places_of(study, session.steps, revealed=False))
    reminders = [(f"Declined: {text}", "warn") for text in session.declined]
    if session.finished and (coming := next_session_text(study, session.number, session.info)):
        reminders.append((coming, ""))
    return EndPage(f"{session.participant} {ending}".strip(), check, usable, again, following, reminders)


def _alignment(check: EndCheck) -> QWidget:
    """Pairs that could not be compared are only counted: sensors that hardly moved are the rule."""
    told = [(part + str(pair), pair.raised) for part, pair in check.pairs if pair.verdict != "unknown"]
    lines = [label(text, "bad" if raised else "", wrap=True) for text, raised in told]
    if any(pair.fit and {"ppg", "rr"} & set(pair.kinds) for _, pair in check.pairs):
        expected = "Some lag is right: a pulse takes time to travel, and a strap sends its intervals late."
        lines.append(label(expected, "muted", wrap=True))
    if untold := len(check.pairs) - len(told):
        why = "had too few clean heartbeats or movements in common to compare"
        lines.append(label(f"{counted(untold, 'pair')} of signals {why}.", "muted", wrap=True))
    if any(raised for _, raised in told):
        heading = "The devices do not line up"
    elif told:
        heading = "The signals that could be compared line up" if untold else "The devices line up"
    else:
        heading = "Whether the devices line up is not known"
    return card(label(heading, "heading"), *lines, spacing=6)


def _copies(check: EndCheck) -> QWidget:
    count = len(check.copies)
    heading = {0: "There is no whole copy", 1: "There is only one copy"}.get(
        count, f"There are {count} copies"
    )
    lines = [label(str(folder), wrap=True) for folder in check.copies]
    if check.on_one_disk and count:
        advice = "They are on the same disk" if count > 1 else "It is lost if this disk fails"
        lines.append(label(f"{advice}. Keep a backup on another.", "warn", wrap=True))
    return card(label(heading, "heading"), *lines, spacing=6)
