"""The ``engagekit`` command. Each module holds a group of thin commands, which import what they run."""

import io
import logging
import os
import sys
import traceback
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NoReturn

import typer

from engagekit import __version__
from engagekit.cli import (
    aligning,
    annotating,
    daisee,
    face,
    models,
    open_method,
    people,
    piloting,
    recordings,
    results,
    rig,
    shortcut,
    study,
)
from engagekit.cli.common import warn
from engagekit.cli.stopping import stoppable
from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.log import Log

_VERBOSE = "--verbose"
_MISTAKE, _OUR_FAULT = 2, 3
_log = logging.getLogger(__name__)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _group in (study, people, rig, piloting, recordings, results, aligning, models, shortcut):
    app.add_typer(_group.app)
app.add_typer(annotating.app, name="annotate")
app.add_typer(face.app, name="face")
app.add_typer(daisee.app, name="daisee")
app.add_typer(open_method.app, name="open")


@app.callback(invoke_without_command=True)
def engagekit(
    context: typer.Context,
    version: bool = typer.Option(False, "--version", help="Print the version."),
    verbose: bool = typer.Option(False, _VERBOSE, help="With any command: print the log, with tracebacks."),
) -> None:
    """Run a wearable engagement study. With no command, open the desktop app."""
    if version:
        typer.echo(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        open_app()


def open_app() -> None:
    from engagekit.app.main_window import main

    main()


def main() -> None:
    """A user's mistake ends in one message and status 2. Only a fault of ours gives a traceback."""
    # Our matrices are small, and OpenBLAS's idle threads spin on cores that a session needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what it frees from NumPy, so memory would grow with each participant.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a redirected Windows console cannot encode every name
    arguments = [word for word in sys.argv[1:] if word != _VERBOSE]  # it may stand anywhere on the line
    with ExitStack() as stack:
        if _VERBOSE in sys.argv:
            stack.enter_context(closing(Log(_print_entry, logging.DEBUG)))
        try:
            if sys.platform == "win32":
                _refuse_escaped_quotes(arguments)
            with stoppable():
                # Expanding arguments would take --match ".*" for file names.
                app(arguments, prog_name="engagekit", windows_expand_args=False)
        except (EngagekitError, OSError) as error:
            _end_with_mistake(error)
        except Exception:
            traceback.print_exc()
            warn("This is a fault in engagekit, or in a plug-in. Please report it with the lines above.")
            sys.exit(_OUR_FAULT)


def _refuse_escaped_quotes(arguments: list[str]) -> None:
    """Windows takes a quote after a backslash for text, and Tab in PowerShell ends each folder with one."""
    for word in arguments:
        folder = word.partition('"')[0]
        if folder and word.count('"') == 1 and Path(folder).is_dir():
            raise InputError(
                f"Windows misreads a quoted folder that ends in a backslash. Take it off the end of {folder}."
            )


def _print_entry(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not reach the driver that logged
        sys.stderr.write(text)


def _end_with_mistake(error: Exception) -> NoReturn:
    _log.debug("The command failed", exc_info=error)
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}. Check the path, its permissions and free space."
    warn(f"Error: {message}")
    sys.exit(_MISTAKE)
