"""Commands for a study's people: roster, dropout, backup and timeline."""

from typing import Annotated

import typer

from engagekit.cli.common import Json, print_json, print_table, progress_bar, warn
from engagekit.cli.study import StudyPath
from engagekit.core.text import counted

app = typer.Typer()


@app.command()
def roster(
    study: StudyPath,
    add: Annotated[
        list[str] | None,
        typer.Option("--add", metavar="ID", help="List someone before they come; may be repeated."),
    ] = None,
    set_aside: Annotated[
        bool, typer.Option("--set-rehearsals-aside", help="Move simulated people to rehearsals/.")
    ] = False,
    revealed: Annotated[
        bool, typer.Option("--show-conditions", help="Show slots and playlists where they give one away.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List who has taken part and who is next, or add people."""
    from engagekit.probes.data import people
    from engagekit.probes.session.conditions import has_conditions
    from engagekit.probes.session.status import assignment_text
    from engagekit.probes.study.file import load_study

    if set_aside:
        moved = people.set_rehearsals_aside(study)
        warn(f"Moved to rehearsals/: {', '.join(moved)}." if moved else "There are no rehearsals to move.")
    if add:
        warn(f"Added {', '.join(people.add_participants(study, add))}.")
    attendance = people.list_participants(study)
    revealed = revealed or not has_conditions(load_study(study, draft=True))
    following = attendance.suggestion(False)
    if as_json:
        listed = [
            {"participant": entry.participant, "state": status.state, "progress": status.summary}
            | {"dropout": entry.dropout, "simulated": status.simulated}
            | ({"slot": entry.slot, "playlist": entry.videos, "levels": entry.levels} if revealed else {})
            for entry, status in attendance.people
        ]
        print_json({"people": listed, "next": following})
        return
    columns = ["Participant", "Progress", *(["Slot", "Playlist"] if revealed else [])]
    rows = [
        [
            entry.participant,
            status.summary + " · dropout" * entry.dropout + " · simulated" * status.simulated,
            *([entry.slot or "", assignment_text(entry)] if revealed else []),
        ]
        for entry, status in attendance.people
    ]
    if rows:
        print_table(columns, rows)
    typer.echo(f"Next: {following}")


@app.command()
def dropout(
    study: StudyPath,
    participant: Annotated[str, typer.Argument(metavar="ID", help="Who will not be back.")],
    undo: Annotated[bool, typer.Option("--undo", help="Take the mark away.")] = False,
) -> None:
    """Mark a dropout, whose slot goes to the next person."""
    from engagekit.probes.data.people import mark_dropout

    mark_dropout(study, participant, not undo)
    marked = "is marked as a dropout. Their data is kept, and their slot goes to the next person."
    typer.echo(f"{participant} {'is not a dropout.' if undo else marked}")


@app.command()
def backup(
    study: StudyPath,
    participant: Annotated[str | None, typer.Argument(metavar="[ID]", help="Default: everyone.")] = None,
    as_json: Json = False,
) -> None:
    """Check recorded sessions and back them up again.

    The status is 1 if a session has a problem, or has no backup afterwards.
    """
    from engagekit.probes.session.rechecking import back_up, session_title

    with progress_bar() as progress:
        checks = back_up(study, participant, progress=progress)
    if as_json:
        listed = [
            {"folder": str(check.folder), "verdict": check.verdict, "copies": list(map(str, check.copies))}
            | {"problems": check.problems, "findings": check.findings}
            for check in checks
        ]
        print_json({"sessions": listed})
    else:
        for check in checks:
            lines = *check.problems, *check.findings, *(f"Copy: {folder}" for folder in check.copies)
            typer.echo("\n  ".join([f"{session_title(check.folder)}: {check.verdict}", *lines]))
    if unsafe := sum(bool(check.problems) or len(check.copies) < 2 for check in checks):
        warn(f"Not backed up, or with a problem: {unsafe} of {counted(len(checks), 'session')}.")
        raise typer.Exit(1)


@app.command()
def timeline(
    study: StudyPath,
    slot: Annotated[int, typer.Option(min=1, max=9999, help="Whose: 1 is the first participant.")] = 1,
    people: Annotated[int, typer.Option(min=1, max=999, help="How many are planned, for the counts.")] = 24,
    as_json: Json = False,
) -> None:
    """Show one person's steps, and the number in each condition."""
    from engagekit.probes.study import overview
    from engagekit.probes.study.file import load_study

    loaded = load_study(study)
    sessions = overview.timeline(loaded, slot, overview.stimulus_lengths_s(loaded))
    counts = overview.cell_counts(loaded, people)
    if as_json:
        listed = [
            {"number": session.number, "times": session.times, "levels": session.levels}
            | {"steps": [{"title": each.title, "duration_s": each.duration_s} for each in session.steps]}
            for session in sessions
        ]
        print_json({"sessions": listed, "cells": {each.title: each.people for each in counts}})
        return
    for session in sessions:
        rows = [
            (
                each.title,
                ", ".join(f"{factor}: {level}" for factor, level in each.step.levels.items()),
                overview.rough_time(each.duration_s),
            )
            for each in session.steps
        ]
        print_table(["Step", "Conditions", "About"], rows, session.title.replace("\n", ", "))
    for each in counts:
        print_table([each.title, f"People, of {people}"], each.people.items())
