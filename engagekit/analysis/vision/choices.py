"""Matching a name that someone typed to one of a few choices."""

from collections.abc import Iterable

from engagekit.core.errors import InputError
from engagekit.core.text import plain


def choose(given: object, choices: Iterable[str], what: str) -> str:
    """The choice that ``given`` spells. ``what`` opens the message if there is none."""
    known = {plain(choice): choice for choice in choices}
    if plain(given) not in known:
        raise InputError(f"{what} is {str(given)!r}. Choose from: {', '.join(known.values())}.")
    return known[plain(given)]
