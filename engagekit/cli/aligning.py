"""The command that checks the devices' clocks against the body."""

import typer

app = typer.Typer()
