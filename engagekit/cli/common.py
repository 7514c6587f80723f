"""Options and output that commands share. Nothing heavy is imported here, so ``--help`` stays quick."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from engagekit.core.progress import Progress
from engagekit.core.text import strict_json

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="Where to write.", show_default=False)]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Studies, XDF files or folders of raw EduGage data."),
]
WindowsFile = Annotated[Path, typer.Argument(metavar="WINDOWS.h5", help="A file made by `windows`.")]
Modalities = Annotated[
    list[str] | None, typer.Option("--modality", metavar="NAME", help="Only this one; may be repeated.")
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", min=0, help="Processes to use; 0 chooses.")]


def print_json(result: object) -> None:
    typer.echo(strict_json(result, indent=2))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Cells are shown as text, never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(title) if title else None, title_justify="left", box=box.SIMPLE_HEAD)
    for column in columns:
        table.add_column(Text(column), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def warn(message: str) -> None:
    typer.echo(message, err=True)


def exit_if_failed(failures: Sequence[str]) -> None:
    """End a batch: name each input that could not be used, and say so in the exit status."""
    for failure in failures:
        warn(f"Failed: {failure}")
    if failures:
        raise typer.Exit(1)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, shown only on a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda done, total, what: bar.update(task, completed=done, total=total, description=what)
