"""The camera commands: ``face``, ``daisee`` and ``open``."""

import typer

from engagekit.cli.camera import daisee, face, open_method

app = typer.Typer()
app.add_typer(face.app, name="face")
app.add_typer(daisee.app, name="daisee")
app.add_typer(open_method.app, name="open")
