"""``engagekit export``: recordings in other people's formats."""

from enum import StrEnum
from typing import Annotated

import typer

from engagekit.cli.common import (
    Force,
    Inputs,
    Jobs,
    Json,
    Out,
    exit_if_failed,
    print_json,
    progress_bar,
    warn,
)
from engagekit.core.text import counted

app = typer.Typer()


class Format(StrEnum):
    EDUGAGE = "edugage"
    EDUGAGE_RAW = "edugage-raw"
    BIDS = "bids"


class Alignment(StrEnum):
    ONSET = "onset"
    PUBLISHED = "published"


@app.command()
def export(
    inputs: Inputs,
    out: Out,
    format: Annotated[
        Format,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="edugage: the authors' preprocessed_data/ and model inputs. edugage-raw: their recorders' "
            "layout. bids: a BIDS dataset.",
        ),
    ],
    alignment: Annotated[
        Alignment,
        typer.Option(
            case_sensitive=False,
            help="onset: a window ends when its probe appeared. published: the authors' timing rule, with no "
            "repairs, for comparison with their results (edugage only).",
        ),
    ] = Alignment.ONSET,
    force: Force = False,
    jobs: Jobs = 0,
    as_json: Json = False,
) -> None:
    """Write recordings as an EduGage or BIDS folder."""
    from dataclasses import asdict

    from engagekit.sync.formats.export import export as write

    with progress_bar() as progress:
        result = write(inputs, out, format.value, alignment.value, force, jobs, progress)
    if as_json:
        print_json(asdict(result))
    else:
        who = counted(len(result.participants), "simulated " * result.simulated + "participant")
        typer.echo(f"Wrote {who} to {result.out} ({format.value}).")
        for note in result.notes:
            warn(f"Note: {note}")
    exit_if_failed(result.failures)
