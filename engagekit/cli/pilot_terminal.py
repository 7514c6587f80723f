"""A pilot with a terminal in place of a window."""

import sys
import textwrap

import typer

from engagekit.cli.common import warn
from engagekit.core.interrupts import on_stop_signal
from engagekit.probes.pilot.guiding import PrintedGuide, Readiness
from engagekit.probes.pilot.steps import PilotStep
from engagekit.probes.pilot.verdict import CheckOutcome, PilotResult, worst

_WIDTH = 100
_MARKS = {
    CheckOutcome.PASS: ("pass", "green"),
    CheckOutcome.UNSURE: ("could not tell", "yellow"),
    CheckOutcome.FAIL: ("FAIL", "red"),
}
_INDENT = " " * 18


class TerminalGuide(PrintedGuide):
    """A person at the keyboard starts each step. It stops once ``signals`` holds one."""

    def __init__(self, signals: list[int], *, brief: bool) -> None:
        super().__init__(brief=brief)
        self._signals = signals
        self._asks = not brief and sys.stdin.isatty()

    @property
    def stopped(self) -> bool:
        return bool(self._signals)

    def before(self, step: PilotStep, waited_s: float) -> Readiness:
        readiness = super().before(step, waited_s)
        if not self._asks:
            return readiness

        def interrupt(number: int) -> None:
            self._signals.append(number)
            raise EOFError

        warn("Press Enter to start, or type s and Enter to skip it.")
        try:
            with on_stop_signal(interrupt):
                return "skip" if input().strip().lower().startswith("s") else "start"
        except EOFError:
            return "skip"

    def judging(self) -> None:
        warn("\nChecking the recording.\n")


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT)


def print_result(result: PilotResult) -> None:
    for device, title in result.titles.items():
        checks = result.checks_of(device)
        typer.secho(f"{title}: {_MARKS[worst(checks)][0]}", bold=True)
        for check in checks:
            mark, colour = _MARKS[check.outcome]
            text = _wrapped(f"{check.title}: {check.found}").lstrip()
            typer.echo(f"  {typer.style(f'{mark:<16}', fg=colour)}{text}")
            if check.advice:
                typer.echo(_wrapped(check.advice))
        if untested := result.untested_of(device):
            typer.echo(f"  {'not tested':<16}{_wrapped('; '.join(untested)).lstrip()}")
        typer.echo()
    for note in result.notes:
        typer.echo(textwrap.fill(f"Note: {note}", _WIDTH))
    typer.secho(textwrap.fill(f"Verdict: {result.verdict}. {result.summary}", _WIDTH), bold=True)
