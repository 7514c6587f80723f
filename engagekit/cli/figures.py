"""The command that saves one of the Results page's figures."""

from typing import Annotated

import typer

from engagekit.cli.annotating import seconds_in
from engagekit.cli.common import Force, Out, exit_if_failed, progress_bar, warn
from engagekit.cli.study import StudyPath

app = typer.Typer()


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
    for note in notes:
        warn(f"Note: {note}")
    typer.echo(f"Wrote {out}.")
    exit_if_failed(failures)
