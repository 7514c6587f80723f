"""The ``engagekit`` command. Each module holds a group of thin commands, which import what they run."""

import io
import os
import sys

import typer

from engagekit import __version__
from engagekit.cli import design, exports, files, models, rig, study, vision, windows
from engagekit.core.errors import EngagekitError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _group in (study, design, rig, files, windows, exports, models, vision):
    app.add_typer(_group.app)


@app.callback(invoke_without_command=True)
def engagekit(
    context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version.")
) -> None:
    """Run a wearable engagement study. With no command, open the desktop app."""
    if version:
        typer.echo(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        design.open_app()


def main() -> None:
    """A user's mistake ends in one message and status 2, never a traceback."""
    # Our matrices are small, and OpenBLAS's idle threads spin on cores that a session needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a redirected Windows console cannot encode every name
    try:
        app(prog_name="engagekit", windows_expand_args=False)  # it would take --match ".*" for file names
    except (EngagekitError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}. Check the path, its permissions and free space."
        typer.echo(f"Error: {message}", err=True)
        sys.exit(2)
