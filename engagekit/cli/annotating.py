"""``engagekit annotate``: the labels that the replay view takes from the keyboard."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engagekit.cli.common import Json, print_json, print_table
from engagekit.core.errors import InputError
from engagekit.core.text import clock_text

if TYPE_CHECKING:
    from engagekit.analysis.vision.annotations import Mark

app = typer.Typer(help="Add, list and remove HELP labels on a recording or a video.", no_args_is_help=True)
File = Annotated[Path, typer.Argument(metavar="FILE", help="An XDF file, or a video.")]
By = Annotated[str, typer.Option("--by", metavar="INITIALS", help="The annotator.", show_default=False)]
At = Annotated[str, typer.Argument(metavar="TIME", help="From the start of the file, as 90 or 1:30.")]


@app.command()
def add(
    file: File,
    at: At,
    labels: Annotated[
        list[str],
        typer.Argument(
            metavar="LABEL...",
            help="On-Task or Off-Task; Bored, Calm, Confused or Motivated; one of each; or Not-Visible.",
        ),
    ],
    by: By,
    as_json: Json = False,
) -> None:
    """Label from one second until the next mark."""
    from engagekit.probes.data.annotating import add_annotation

    _print(add_annotation(file, by, seconds_in(at), labels), as_json)


@app.command("list")
def list_marks(file: File, by: By, as_json: Json = False) -> None:
    """List an annotator's marks."""
    from engagekit.probes.data.annotating import list_annotations

    _print(list_annotations(file, by), as_json)


@app.command()
def remove(file: File, at: At, by: By, as_json: Json = False) -> None:
    """Remove the mark that is in force at a second."""
    from engagekit.probes.data.annotating import remove_annotation

    _print(remove_annotation(file, by, seconds_in(at)), as_json)


def _print(marks: Sequence["Mark"], as_json: bool) -> None:
    if as_json:
        print_json({"marks": [mark._asdict() for mark in marks]})
    elif marks:
        rows = [(clock_text(mark.second), mark.behaviour, mark.affect) for mark in marks]
        print_table(["From", "Behaviour", "Affect"], rows)
    else:
        typer.echo("This annotator has no marks on this file.")


def seconds_in(typed: str) -> float:
    from engagekit.core.numbers import parse_time

    try:
        return parse_time(typed)
    except ValueError as error:
        raise InputError(str(error)) from None
