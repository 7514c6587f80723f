"""Options and output that commands share. Nothing heavy is imported here, so ``--help`` stays quick."""

import functools
import inspect
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engagekit.core.errors import InputError
from engagekit.core.progress import Progress
from engagekit.core.text import counted, strict_json

if TYPE_CHECKING:
    from engagekit.analysis.report.blocks import Table
    from engagekit.analysis.report.result import Result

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
ModelsFolder = Annotated[
    Path | None, typer.Option("--models", help="A folder of model files, used in place of downloading them.")
]
Signal = Annotated[
    list[str] | None,
    typer.Option(
        "--signal",
        metavar="STREAM[CHANNELS]=KIND[:UNIT]",
        help="Say what a stream measures, such as 'Data[1-8]=eeg:uV'; may be repeated.",
    ),
]
Shift = Annotated[
    list[str] | None,
    typer.Option("--shift", metavar="STREAM=S", help="Add seconds to a stream's times; may be repeated."),
]
Participant = Annotated[
    str | None,
    typer.Option(
        "--participant",
        metavar="REGEX",
        help="What in the name or folders of another recorder's file is the participant, such as '^[a-z]+'.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="For everything random.")]
_PER_WINDOW = ("predictions", "viewings", "window_columns", "held_out")
_WIDEST_RESULT = 100


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let commands share a run of options, declared once as the fields of a dataclass.

    Typer sees those fields in place of each parameter of such a type, and the command gets an instance.
    """
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def print_json(result: object) -> None:
    typer.echo(strict_json(result, indent=2))


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None, *, width: int = 0
) -> None:
    """Cells are shown as text, never read as markup. With a ``width``, the table is set closely within it."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(title) if title else None, title_justify="left", box=box.SIMPLE_HEAD)
    if width:
        table.padding, table.pad_edge, table.show_edge = (0, 1, 0, 0), False, False
    for column in columns:
        table.add_column(Text(column), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    if width or not console.is_terminal:
        console.width = width or 200
    console.print(table)


def warn(message: str) -> None:
    typer.echo(message, err=True)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        warn(f"Note: {note}")


def participants_text(count: int, simulated: bool) -> str:
    return counted(count, "simulated participant" if simulated else "participant")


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


def present(
    compute: Callable[[Progress], "Result"],
    sources: Sequence[Path],
    outs: Sequence[Path],
    *,
    force: bool,
    as_json: bool,
    endings: Sequence[str] = (".html", ".json"),
) -> None:
    """Check the names in ``outs``, then compute a result from ``sources``, save it and print it."""
    from engagekit.analysis.report.result import check_result_path

    for out, other in permutations(outs, 2):
        if out.resolve().is_relative_to(other.resolve()):
            raise InputError(f"{out} is, or lies in, the other output {other}. Give only one of them.")
    for out in outs:
        check_result_path(out, sources, force=force, endings=endings)
    with progress_bar() as progress:
        result = compute(progress)
    notes = []
    try:
        for out in outs:  # before printing, which ends the program if its reader has gone
            notes += result.save(out, sources=sources, force=force)
    finally:  # a full disk must not cost the scores too
        _print_result(result, as_json)
    print_notes(notes)
    for out in outs:
        warn(f"Wrote {out}.")


def _print_result(result: "Result", as_json: bool) -> None:
    """The terminal's presenter. A value for every window is too much to print, and is only saved."""
    if as_json:
        print_json({key: value for key, value in result.items() if key not in _PER_WINDOW})
    else:
        _print_summary(result)
    for note in result.notes():
        warn(_wrapped(f"Note: {note}") if sys.stderr.isatty() else f"Note: {note}")


def _print_summary(result: "Result") -> None:
    shown = None
    for section, whole in result.summary():
        table, opens = whole.brief or whole, section is not shown
        if opens and section.finding:
            typer.secho(_wrapped(section.finding) + "\n", bold=True)
        lines = table.title or section.title, section.lead if opens else "", table.warning
        typer.echo("\n".join(map(_wrapped, filter(None, lines))) + "\n")
        print_table(table.columns, _fitted(table), width=_result_width())
        typer.echo()
        if table.caption:
            typer.echo(_wrapped(table.caption) + "\n")
        shown = section


def _fitted(table: "Table") -> Sequence[Sequence[object]]:
    """Where the rows are too wide, each interval goes whole under its figure."""
    widths = [
        max(len(str(cell)) for cell in column) for column in zip(table.columns, *table.rows, strict=False)
    ]
    if sum(widths) + 2 * (len(widths) - 1) <= _result_width():
        return table.rows
    return [[str(cell).replace(" [", "\n[") for cell in row] for row in table.rows]


def _result_width() -> int:
    return min(shutil.get_terminal_size((_WIDEST_RESULT, 0)).columns, _WIDEST_RESULT)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _result_width(), break_long_words=False, break_on_hyphens=False)


@dataclass
class ResultOptions:
    """Where the result of a camera command goes."""

    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Also write the result, as .html or .json.")
    ] = None
    force: Force = False
    as_json: Json = False

    def present(self, compute: Callable[[Progress], "Result"], sources: Sequence[Path]) -> None:
        present(compute, sources, [self.out] if self.out else [], force=self.force, as_json=self.as_json)
