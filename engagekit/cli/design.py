"""Commands."""

import typer

app = typer.Typer()


def open_app() -> None:
    raise NotImplementedError
