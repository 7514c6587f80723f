"""Commands that do what the Results page does: tables, report, update and figure."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from engagekit.cli.annotating import seconds_in
from engagekit.cli.common import (
    Force,
    Jobs,
    Json,
    Out,
    Participant,
    Shift,
    Signal,
    exit_if_failed,
    participants_text,
    print_json,
    print_notes,
    progress_bar,
)
from engagekit.cli.study import StudyPath
from engagekit.core.text import counted

app = typer.Typer()


@app.command()
def tables(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="STUDY...", help="A study, or some of its participants' folders.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write.", show_default=False)],
    signal: Signal = None,
    shift: Shift = None,
    jobs: Jobs = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write tidy tables and a codebook for a statistics program."""
    from engagekit.analysis.tables import write_tables

    with progress_bar() as progress:
        written = write_tables(
            inputs, out, signal=signal, shift=shift, jobs=jobs, force=force, progress=progress
        )
    rows = {name: len(table) for name, table in written.tables.items()}
    if json:
        said = {"simulated": written.simulated, "notes": written.notes, "failures": written.failures}
        print_json({"out": out, "rows": rows, **said})
    else:
        what = ", ".join(counted(rows[f"{noun}s"], noun) for noun in ("probe", "answer", "trial"))
        typer.echo(f"Wrote {out}: {what} from {participants_text(rows['participants'], written.simulated)}.")
        print_notes(written.notes)
    exit_if_failed(written.failures)


@app.command()
def report(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="A study, recordings, or results saved as JSON."),
    ],
    out: Out,
    signal: Signal = None,
    shift: Shift = None,
    participant: Participant = None,
    jobs: Jobs = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write an HTML report on signals, ratings and model results."""
    from engagekit.analysis.report import write_report

    with progress_bar() as progress:
        failures = write_report(
            inputs,
            out,
            signal=signal,
            shift=shift,
            participant=participant,
            jobs=jobs,
            force=force,
            progress=progress,
        )
    if json:
        print_json({"out": out, "failures": failures})
    else:
        typer.echo(f"Wrote {out}.")
    exit_if_failed(failures)


@app.command()
def update(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder.")],
    model: Annotated[
        str, typer.Option(help="Whose evaluation and trained model to make again, if there are any.")
    ] = "ridge",
    json: Json = False,
) -> None:
    """Bring the outputs in a study's derived folder up to date."""
    from engagekit.probes.data.derived import update_all

    with progress_bar() as progress:
        updated = update_all(study, model, progress)
    if json:
        print_json(asdict(updated))
    else:
        for path in updated.made:
            typer.echo(f"Wrote {path}.")
        if not (updated.made or updated.failures):
            typer.echo("Everything is up to date.")
        print_notes(updated.notes)
    exit_if_failed(updated.failures)


@app.command()
def figure(
    study: StudyPath,
    out: Out,
    kind: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="curves; effects, for effect sizes; people, for a dot each; or gaze."
        ),
    ] = "curves",
    stimulus: Annotated[str, typer.Option(metavar="ID", help="Of the curves or the heat map.")] = "",
    by: Annotated[str, typer.Option(metavar="FACTOR", help="Set its levels against each other.")] = "",
    measure: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Such as rating; for curves it may be repeated.")
    ] = None,
    level: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="For people, twice: which of several levels.")
    ] = None,
    person: Annotated[str, typer.Option(metavar="ID", help="Add this person's own curves.")] = "",
    at: Annotated[
        str | None, typer.Option(metavar="PLACE", help="The heat map's page, or its frame as 90 or 1:30.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="How long before that frame it starts.")] = None,
    force: Force = False,
) -> None:
    """Save one figure of a study's results, as SVG or PNG."""
    from engagekit.analysis.report.saving import save_figure

    with progress_bar() as progress:
        notes, failures = save_figure(
            study,
            kind,
            out,
            stimulus=stimulus,
            by=by,
            measure=measure or (),
            level=level or (),
            person=person,
            at=None if at is None else seconds_in(at),
            seconds=seconds,
            force=force,
            progress=progress,
        )
    print_notes(notes)
    typer.echo(f"Wrote {out}.")
    exit_if_failed(failures)
