"""Texts for another program's markers, written to match a probe's pattern with values that mean something."""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from engagekit.core.design import ProbeRule
from engagekit.core.errors import InputError
from engagekit.core.labels import Target
from engagekit.probes.simulate.answers import numbers_around
from engagekit.probes.study.model import Study

_TOKEN = re.compile(
    r"""(?P<nothing>\(\?[aiLmsu]+\)|[$^]|\\[AZbB])
    |(?P<open>\((?:\?P<(?P<name>\w+)>|\?(?P<look><?[=!])|\?[aiLmsu-]*[:>])?)
    |(?P<close>\))
    |(?P<bar>\|)
    |(?P<repeat>(?:[*+?]|\{(?P<least>\d*)(?:,\d*)?\})[?+]?)
    |(?P<character>\[\^?\]?(?:\\.|[^\]\\])*\]|\\x\w\w|\\u\w{4}|\\.|.)""",
    re.VERBOSE | re.DOTALL,
)
_PLAINEST_FIRST = " 1a" + string.printable
_NUMBER_FORMATS = "g", ".1f", ".2f", ".3f", "02g", "03g"
_USUAL_RATINGS = range(1, 6)


@dataclass(slots=True)
class _Group:
    """A pair of brackets. Each alternative is a row of literal texts and inner groups."""

    alternatives: list[list["str | _Group"]]
    name: str = ""
    pattern: str = ""

    def texts(self, values: Mapping[str, str]) -> list[str]:
        """One for each alternative, with these values in the named groups."""

        def written(piece: "str | _Group") -> str:
            if isinstance(piece, str):
                return piece
            return values[piece.name] if piece.name in values else piece.texts(values)[0]

        return ["".join(map(written, row)) for row in self.alternatives]

    def named(self) -> Iterator["_Group"]:
        """Those inside it, along the first of each set of alternatives."""
        for piece in self.alternatives[0]:
            if isinstance(piece, _Group):
                yield from [piece] if piece.name else piece.named()


def _parse(tokens: Iterator[re.Match[str]], opening: re.Match[str] | None = None) -> _Group:
    """Up to the closing bracket. What this does not understand yields a text that does not match."""
    group = _Group([[]], (opening and opening["name"]) or "")
    for token in tokens:
        row = group.alternatives[-1]
        if token["close"] and opening:
            group.pattern = token.string[opening.end() : token.start()]
            break
        if token["open"]:
            inner = _parse(tokens, token)
            row.append(inner if token["look"] in (None, "<=") else "")
        elif token["bar"]:
            group.alternatives.append([])
        elif token["repeat"] and row:
            row += row[-1:] * (min(int(token["least"] or 1), 1000) - 1)
        elif piece := token["character"]:
            row.append(next((c for c in _PLAINEST_FIRST + piece if _fits(piece, c)), ""))
    return group


def _fits(pattern: str, text: str) -> bool:
    try:
        return bool(re.fullmatch(pattern, text))
    except re.error:  # a piece that means nothing on its own, such as a back reference
        return False


class MarkerWriter:
    """For one marker probe. Raises ``InputError`` if it cannot write markers that the study can use."""

    def __init__(self, study: Study, rule: ProbeRule, target: Target) -> None:
        self.rule = rule
        self._whole = _parse(_TOKEN.finditer(rule.match))
        self._levels = {factor.id: factor.levels for factor in study.factors}
        self.label_group = target.name if (target.kind, target.holder) == ("marker", rule.id) else ""
        self.values = {group.name: self._values_of(group, target) for group in self._whole.named()}
        """By group, what it can hold."""
        self.factors = [name for name in self.values if name in self._levels]
        classes = {target.class_of(value) for value in self.values.get(self.label_group, ())}
        if self.label_group and len(classes - {0}) < 2:
            raise self._refusal("for both a high and a low label")
        if not re.search(rule.match, self.text({})) or not all(self.values.values()):
            raise self._refusal("that matches it")

    @property
    def is_probe(self) -> bool:
        """Otherwise its markers only set factors."""
        return bool(self.rule.ask) or not self.factors or len(self.factors) < len(self.values)

    def text(self, values: Mapping[str, str]) -> str:
        return self._whole.texts({name: own[0] for name, own in self.values.items() if own} | {**values})[0]

    def _values_of(self, group: _Group, target: Target) -> list[str]:
        def fitting(spellings: Sequence[str]) -> list[str]:
            """The first, if any, that the whole pattern reads back."""
            for value in spellings:
                found = re.search(self.rule.match, self._whole.texts({group.name: value})[0])
                if found and value.strip() and (found[group.name] or "").strip() == value.strip():
                    return [value]
            return []

        def words(texts: Sequence[str]) -> list[str]:
            return [v for text in texts for v in fitting([text, text.lower(), text.upper(), text.title()])]

        def numbers(values: Sequence[float]) -> list[str]:
            return [v for number in values for v in fitting([format(number, f) for f in _NUMBER_FORMATS])]

        if group.name in self._levels:
            return words(self._levels[group.name])
        own = words(group.texts({}))
        listed = own if len(group.alternatives) > 1 else []
        if group.name != self.label_group:
            return listed or numbers(_USUAL_RATINGS) or own
        label = target.label
        if not label.positive:
            return listed or numbers(numbers_around(label.cuts) if label.cuts else target.steps)
        named = words([*label.positive, *label.ignore])
        is_word = isinstance(target.spelling(label.positive[0]), str)
        others = listed, words(["other"] if is_word else []), numbers(_USUAL_RATINGS), numbers([0]), own
        return named + next(
            (low for pool in others if (low := [v for v in pool if target.class_of(v) == 1])), []
        )

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"The probe {self.rule.id!r} has the pattern {self.rule.match!r}, and simulate cannot write a "
            f"marker {what}. For the simulation, give it a plainer pattern, such as "
            r"'probe focus=(?P<focus>\d+)', whose groups can hold the label's values and the factors' levels."
        )
