"""TOML that people wrote: a study file, or the description of a model."""

import re
import tomllib
from typing import Any

MAX_KEY_PARTS = 20
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(
    rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_PARTS}}}", re.MULTILINE
)


class TooDeepError(ValueError):
    def __init__(self, line: int | None = None) -> None:
        self.line = line
        super().__init__("keys or brackets are nested too deeply")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ``ValueError``. The parser's memory grows with the square of a dotted key's length."""
    if found := _LONG_KEY.search(text):
        raise TooDeepError(text.count("\n", 0, found.end()) + 1)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise TooDeepError from None
