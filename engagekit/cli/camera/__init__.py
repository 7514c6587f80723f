"""What the camera commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from engagekit.cli.common import print_json, print_table, progress_bar, warn
from engagekit.core.progress import Progress

Models = Annotated[
    Path | None, typer.Option("--models", help="A folder of model files, used in place of downloading them.")
]
Report = Annotated[Path | None, typer.Option("--out", "-o", help="Also write the result, as .html or .json.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="For everything random.")]


def present(
    compute: Callable[[Progress], dict[str, Any]],
    sources: Iterable[Path],
    out: Path | None,
    *,
    as_json: bool,
    force: bool,
    endings: tuple[str, ...] = (".html", ".json"),
) -> None:
    """Check the output, then compute a result, write it and print it."""
    from engagekit.analysis.vision.summaries import tables_of
    from engagekit.core.errors import InputError
    from engagekit.core.ledger import note_output
    from engagekit.core.outputs import check_output

    sources = list(sources)
    if out:
        if out.suffix.lower() not in endings or out.resolve() in [source.resolve() for source in sources]:
            raise InputError(
                f"Cannot write the result to {out}. Give a new name ending in {' or '.join(endings)}."
            )
        check_output(out, force=force)
    with progress_bar() as progress:
        result = compute(progress)
    if out:  # before printing, which ends the program if its reader has gone
        from engagekit.analysis.vision.report import write_result

        write_result(result, out, force=force)
        note_output(out, "camera results", sources)
    if as_json:
        print_json(result)
    for table in () if as_json else tables_of(result):
        typer.echo("\n".join(filter(None, (table.title, table.lead, *table.warnings))))
        print_table(table.columns, table.rows)
    for note in result.get("notes", ()):
        warn(note)
