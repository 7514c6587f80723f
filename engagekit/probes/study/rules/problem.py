"""A mistake or warning with its place in the study file, and the kinds that many tables share."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from engagekit.core.sections import Stimulus, StudySection
from engagekit.core.text import did_you_mean
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study

_LONGEST_ID = 64
_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Problem:
    place: Place
    message: str
    warning: bool = False
    """The study runs, but perhaps not as intended."""
    line: int | None = None
    declaration: str | None = None
    """For a change since people were run: the line of ``same`` that would pool it, or empty if none can."""

    @property
    def key(self) -> str:
        """The place as people count: ``videos[2].file`` is in the second video."""
        return "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in self.place).lstrip(".")

    def __str__(self) -> str:
        where = ", ".join(filter(None, [f"line {self.line}" if self.line else "", self.key]))
        return f"{where}: {self.message}" if where else self.message


def placed_stimuli(study: Study) -> list[tuple[Place, Stimulus]]:
    placed: list[tuple[Place, Stimulus]] = [
        ((study.stimuli_key, n), stimulus) for n, stimulus in enumerate(study.stimuli)
    ]
    return [*placed, (("practice",), study.practice)] if study.practice else placed


def some_of(names: Iterable[str]) -> str:
    """The first few, and how many more there are."""
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def in_words(levels: Mapping[str, str]) -> str:
    return " and ".join(f"{factor} is {level!r}" for factor, level in levels.items())


def repeats(
    names: Iterable[tuple[Place, str]], key: Callable[[str], str] = str.casefold
) -> Iterator[Problem]:
    seen = set()
    for place, name in names:
        if name and key(name) in seen:
            yield Problem(place, f"{name!r} is used twice. Change or remove one of them.")
        seen.add(key(name))


def id_problems(place: Place, name: str, what: str) -> Iterator[Problem]:
    """Ids go into headings, the names of steps, and the label's ``form.item``."""
    if not name:
        yield Problem(place, f"Give the {what} an id, which is its name in the data.")
    elif not (name.replace("-", "").replace("_", "").isalnum() and len(name) <= _LONGEST_ID):
        yield Problem(place, f"{name!r} cannot be an id. Use up to {_LONGEST_ID} letters, digits, - and _.")


def unknown(place: Place, name: str, known: Collection[str], what: str) -> Iterator[Problem]:
    if name not in known:
        yield Problem(place, f"There is no {what} {name!r}. {did_you_mean(name, filter(None, known))}")


def is_changed(section: StudySection, key: str) -> bool:
    """Whether a key has another value than its default."""
    return bool(getattr(section, key) != type(section).model_fields[key].default)
