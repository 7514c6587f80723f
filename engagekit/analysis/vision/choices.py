"""Matching a name that someone typed to one of a few choices."""

import re
import unicodedata
from collections.abc import Iterable

from engagekit.core.errors import InputError


def plain(text: object) -> str:
    """Without letter case, spaces or punctuation: ``Off-Task`` and ``off task`` are the same."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(text)).casefold())


def choose(given: object, choices: Iterable[str], what: str) -> str:
    """The choice that ``given`` spells. ``what`` opens the message if there is none."""
    known = {plain(choice): choice for choice in choices}
    if plain(given) not in known:
        raise InputError(f"{what} is {str(given)!r}. Choose from: {', '.join(known.values())}.")
    return known[plain(given)]
