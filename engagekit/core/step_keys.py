"""A step's name in the journal and in the tables: ``KIND``, ``KIND:SUBJECT`` or ``KIND:SUBJECT#NUMBER``."""

from typing import NamedTuple


class StepKeyParts(NamedTuple):
    kind: str
    subject: str
    """The id of its stimulus or questionnaire, if it has one."""
    number: int
    """How often this kind and subject have come in the session, this time included."""


def step_key(kind: str, subject: str = "", number: int = 1) -> str:
    return numbered(f"{kind}:{subject}" if subject else str(kind), number)


def parse_step_key(key: str) -> StepKeyParts:
    name, _, number = key.partition("#")
    kind, _, subject = name.partition(":")
    return StepKeyParts(kind, subject, int(number) if number.isdecimal() else 1)


def numbered(name: str, number: int) -> str:
    """With ``#2`` the second time."""
    return f"{name}#{number}" if number > 1 else name
