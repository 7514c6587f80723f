"""The command that tries new devices out."""

import typer

app = typer.Typer()
