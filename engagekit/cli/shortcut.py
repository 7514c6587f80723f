"""The command that puts the app in the system's menu."""

from typing import Annotated

import typer

from engagekit.core.errors import InputError
from engagekit.core.text import listed

app = typer.Typer()


@app.command()
def shortcut(
    desktop: Annotated[bool, typer.Option("--desktop", help="Put one on the desktop too.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take both away.")] = False,
) -> None:
    """Add the app to the Start menu or the applications."""
    from engagekit.core.desktop import add_shortcut, remove_shortcut

    if desktop and remove:
        raise InputError("Give --desktop or --remove, not both.")
    if remove:
        typer.echo(listed("Removed:", remove_shortcut()) or "There is no shortcut to remove.")
    else:
        typer.echo(listed("engagekit now opens without a terminal, from:", add_shortcut(on_desktop=desktop)))
        typer.echo("If you move engagekit's folder, give this command again.")
