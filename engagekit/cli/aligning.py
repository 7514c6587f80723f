"""The command that checks the devices' clocks against the body."""

from typing import TYPE_CHECKING, Annotated

import typer

from engagekit.cli.common import (
    Inputs,
    Jobs,
    Json,
    Participant,
    Shift,
    Signal,
    exit_if_failed,
    print_json,
    print_notes,
    print_table,
    progress_bar,
)

if TYPE_CHECKING:
    from engagekit.probes.data.aligning import Alignment

app = typer.Typer()


@app.command()
def align(
    inputs: Inputs,
    save: Annotated[
        bool,
        typer.Option("--save", help="Store corrections beside each recording, for all commands to apply."),
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take saved corrections back.")] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option("--keep", metavar="STREAM", help="With --save, never move this one; may be repeated."),
    ] = None,
    signal: Signal = None,
    shift: Shift = None,
    participant: Participant = None,
    jobs: Jobs = 0,
    as_json: Json = False,
) -> None:
    """Measure lag and drift between devices, by heartbeats and motion."""
    from engagekit.probes.data import aligning

    with progress_bar() as progress:
        result = aligning.align(
            inputs,
            save=save,
            undo=undo,
            keep=keep,
            signal=signal,
            shift=shift,
            participant=participant,
            jobs=jobs,
            progress=progress,
        )
    if as_json:
        print_json(result.as_json())
    else:
        _print(result)
    print_notes(result.notes)
    exit_if_failed(result.failures)


def _print(result: "Alignment") -> None:
    from engagekit.analysis.report.alignment import COLUMNS, pair_row

    for recording in result.recordings:
        if recording.pairs:
            print_table(COLUMNS, map(pair_row, recording.pairs), recording.label)
        else:
            typer.echo(
                f"{recording.label} has nothing to compare. That takes two streams with heartbeats (ECG, PPG "
                "or beat intervals), or two with acceleration. If one was not recognised, give --signal."
            )
    for line in (*result.concerns, *result.changes):
        typer.echo(line)
    if not result.changes and any(
        pair.verdict in ("implausible", "steps", "drifts") for pair in result.pairs
    ):
        typer.echo("To correct the lags, run this again with --save.")
