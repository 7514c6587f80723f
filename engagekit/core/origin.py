"""Whose a recording is. Ours say so themselves; for other recorders' files it is read from their paths.

The first of these that fits a file settles its participant:

1. the user's pattern;
2. ``sub-`` in its name or folders, as BIDS and LabRecorder write it;
3. an id such as ``P01`` in its name or folders, or LabRecorder's older ``exp001``;
4. a guess from how the names of all the files differ.

What is left of the path is the session, task and run. Where there is doubt, files are rather put together
than kept apart, because one person on both sides of a fold flatters every model.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from engagekit.core.errors import InputError

_FOLDERS_READ = 3  # sub-01/ses-1/eeg/
_ENDING = re.compile(r"(\.(xdfz?|xdf\.gz)|\.[^.]*)$", re.IGNORECASE)
_COPY = re.compile(
    r"(?: - (?:copy|[ck]opie|copia)| copy(?: \d+)?| ?\((?:\d{1,2}|copy)\)|[_ .-](?:copy|repaired|fixed))+$",
    re.IGNORECASE,
)
_REPLACED = re.compile(r"_(old\d+)$")
"""LabRecorder adds this to a file's name rather than record over it."""
_SUB = re.compile(r"(?:^|_)sub-(.+?(?=_(?:ses|task|acq|run)-)|[A-Za-z]+_\d+|[^_]+)")
_ENTITY = re.compile(r"(?:^|_)(ses|task|acq|run)-(.+?(?=_(?:ses|task|acq|run)-)|[^_]+)")
_ID = re.compile(r"(?<![a-z0-9])(?:participant|subject|subj|sub|pp|pt|vp|id|p)[-_ ]?\d+(?!\d)", re.IGNORECASE)
_DOUBTFUL_ID = re.compile(r"(?<![a-z0-9])(?:s|exp)\d+(?!\d)", re.IGNORECASE)
"""These may number sessions instead."""
_SESSION = re.compile(r"(?<![a-z0-9])(?:session|sess|ses|visit|day|s)[-_ ]?(\d+)(?![a-z0-9])", re.IGNORECASE)
_RUN = re.compile(r"(?<![a-z0-9])run[-_ ]?(\d{1,9})(?![a-z0-9])", re.IGNORECASE)
_TASK = re.compile(
    r"(?:rest|resting|baseline|task|lecture|practice|pre|post|test|block|trial|eo|ec|easy|hard|control)\d*",
    re.IGNORECASE,
)
_PADDING = re.compile(r"(?<=[a-z])[-_ ]?0*(?=\d)|^0+(?=\d)")
_DATE = re.compile(r"(?<!\d)20\d\d([-_.]?)[01]\d\1[0-3]\d(?:[-_T ][0-2]\d(?:[-_.h]?[0-5]\d){1,2})?(?!\d)")
_BRAIN_WAVES = {"P100", "P200", "P300", "P600"}
_NO_LABEL = {"eeg", "ieeg", "meg", "beh", "physio", "motion", "xdf", "raw", "data", "recordings"}


@dataclass(frozen=True, slots=True)
class Origin:
    participant: str
    session: str = "1"
    part: int = 1
    task: str = ""
    acq: str = ""
    run: int | None = None
    from_name: bool = False
    """The participant was read from the file's path."""
    guessed: bool = False
    """And the path leaves doubt."""
    by_pattern: bool = False
    """Or the user's pattern settled it."""
    dropout: bool | None = None
    """The roster says so, or the session was not finished. None outside a study."""


@dataclass(frozen=True, slots=True)
class _Path:
    folders: tuple[str, ...]
    """The nearest last."""
    stem: str
    replaced: str
    telling: tuple[str, ...]
    """The folders that not all of the files share."""


def participant_pattern(typed: str | None) -> re.Pattern[str] | None:
    try:
        return None if typed is None else re.compile(typed)
    except re.error as error:
        raise InputError(f"--participant {typed!r} is not a regular expression: {error}.") from None


def origins_of(paths: Sequence[Path], pattern: re.Pattern[str] | None = None) -> list[Origin]:
    """One for each file. The files are looked at together, since a name alone may not say enough."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - links keep their own names
    levels = zip(*(path.parent.parts for path in whole), strict=False)
    unshared = (i for i, names in enumerate(levels) if len(set(names)) > 1)
    shared = next(unshared, min((len(path.parent.parts) for path in whole), default=0))
    split = [_split(path, shared) for path in whole]
    if pattern:
        return [_by_pattern(path, one, pattern) for path, one in zip(whole, split, strict=True)]
    everywhere = {
        name for name, n in Counter(i for one in split for i in _ids(one)).items() if n == len(split)
    }
    known = [_by_id(one, everywhere) for one in split]
    guesses = iter(_guesses([one for one, origin in zip(split, known, strict=True) if origin is None]))
    return _spelled_alike([origin or next(guesses) for origin in known])


def _spelled_alike(origins: Sequence[Origin]) -> list[Origin]:
    """``p01`` is ``P01``. So, as a guess, are ``P1`` and ``P-01``."""
    spellings: dict[str, str] = {}
    alike = []
    for origin in origins:
        typed = origin.participant.casefold()
        first = spellings.setdefault(_PADDING.sub("", typed), origin.participant)
        alike.append(replace(origin, participant=first, guessed=origin.guessed or first.casefold() != typed))
    return alike


def _split(path: Path, shared: int) -> _Path:
    stem = _ENDING.sub("", path.name) or path.name
    stem = _COPY.sub("", stem) or stem
    replaced = _REPLACED.search(stem)
    folders = tuple(_COPY.sub("", name) or name for name in path.parent.parts)
    return _Path(
        folders[1:], _REPLACED.sub("", stem) or stem, replaced[1] if replaced else "", folders[shared:]
    )


def _by_pattern(path: Path, split: _Path, pattern: re.Pattern[str]) -> Origin:
    """The file's name is tried first, and then the name with more and more of its folders."""
    for depth in range(1, len(path.parts) + 1):
        if found := pattern.search("/".join(path.parts[-depth:])):
            group = "participant" if "participant" in pattern.groupindex else min(pattern.groups, 1)
            if person := found[group]:
                return replace(_origin(person.strip("/"), split), by_pattern=True)
    raise InputError(
        f"--participant {pattern.pattern!r} finds nobody in {path}. It must fit the name or the folders of "
        "every file, with / between folders. If it has a (group), that is the participant."
    )


def _ids(path: _Path) -> list[str]:
    """What may be the participant, the likeliest first."""
    folders = path.folders[::-1][:_FOLDERS_READ]
    found = [
        *_ID.findall(path.stem),
        *filter(_ID.fullmatch, folders),
        *filter(_DOUBTFUL_ID.fullmatch, folders[::-1]),
        *_DOUBTFUL_ID.findall(path.stem),
    ]
    return list(dict.fromkeys(found))


def _by_id(path: _Path, everywhere: set[str]) -> Origin | None:
    for name in (path.stem, *path.folders[::-1][:_FOLDERS_READ]):
        if found := _SUB.search(name):
            return _origin(found[1], path)
    if not (ids := _ids(path)):
        return None
    # In P3_P01 and P3_P02, the id is the one that changes.
    likeliest = list(filter(_ID.fullmatch, ids)) or ids
    likeliest = [name for name in likeliest if name.upper() not in _BRAIN_WAVES] or likeliest
    person = next((name for name in likeliest if name not in everywhere), likeliest[0])
    # With site1/P01 and site2/P01, nothing says whether these are two people.
    unexplained = [name for name in path.telling if person not in name and not _is_condition(name)]
    return _origin(person, path, guessed=bool(unexplained) or not _ID.fullmatch(person))


def _guesses(paths: Sequence[_Path]) -> list[Origin]:
    if len(paths) == 1:
        return [_origin(paths[0].stem, paths[0], guessed=True)]
    names = _without_shared_start([_without_conditions(path.stem) for path in paths])
    folders = ["-".join(name for name in path.telling if not _is_condition(name)) for path in paths]
    namesakes = Counter(name for name, _ in set(zip(names, folders, strict=True)))
    # In anna_maths, anna_art and bob_maths, both halves come again.
    halves = {(words[0], tuple(words[1:])) for words in map(_name_words, filter(None, names))}
    firsts, seconds = Counter(first for first, _ in halves), Counter(second for _, second in halves)
    crossed = any(firsts[first] > 1 and seconds[second] > 1 for first, second in halves)
    origins = []
    for path, name, folder in zip(paths, names, folders, strict=True):
        if folder and (max(namesakes.values()) > 1 or not name):
            person = folder
        elif name:
            person = _name_words(name)[0] if crossed else name
        elif _DATE.search(path.stem):
            person = path.stem
        else:
            person = next((one for one in path.folders[::-1] if not _is_condition(one)), path.stem)
        origins.append(_origin(person, path, guessed=True))
    return origins


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[\s_/]+", text) if word.strip("-.")]


def _name_words(name: str) -> list[str]:
    """As in ``anna-maths``, but a hyphen before a number, as in ``B-1``, is part of an id."""
    return _words(re.sub(r"-(?=[^\W\d])", "_", name)) or [name]


def _without_shared_start(names: Sequence[str]) -> list[str]:
    """In study_anna_art, study_anna_maths and study_bob_art, the first word tells nobody apart."""
    words = [_words(name) for name in names]
    if min(map(len, words), default=0) > 2 and len({each[0] for each in words}) == 1:
        return _without_shared_start(["_".join(each[1:]) for each in words])
    return list(names)


def _without_conditions(text: str) -> str:
    rest = _RUN.sub("", _SESSION.sub("", _ENTITY.sub("", _DATE.sub("", text))))
    words = [word for word in _words(rest) if not _TASK.fullmatch(word) and word.lower() not in _NO_LABEL]
    return text if words == _words(text) and words else "_".join(words)


def _is_condition(folder: str) -> bool:
    return not _without_conditions(folder)


def _origin(person: str, path: _Path, *, guessed: bool = False) -> Origin:
    """Whatever in the path is not the participant becomes the session, task, acquisition and run."""
    last = re.escape(person.rpartition("/")[2])  # a pattern may take in folders too
    own = re.compile(rf"(?<![A-Za-z0-9])(?:sub-)?{last}(?!\d)-?", re.IGNORECASE)
    nearest = path.folders[-_FOLDERS_READ:]
    below = next((nearest[i + 1 :] for i, name in enumerate(nearest) if own.fullmatch(name)), ())
    folders = [name for name in max(below, path.telling, key=len) if name not in person]
    names = [own.sub("", name, count=1) for name in (*folders, path.stem)]
    entities = {key: value for name in names for key, value in _ENTITY.findall(name)}
    rest = "/".join(_ENTITY.sub("", name) for name in names)
    session = entities.get("ses") or next(iter(_SESSION.findall(rest)), "1")
    numbers = [entities.get("run", ""), *_RUN.findall(rest)]
    run = next((int(number) for number in numbers if number.isdecimal() and len(number) < 10), None)
    rest = re.sub(r"(?<![^/])block_", "", _RUN.sub("", _SESSION.sub("", rest)))  # LabRecorder's block_T1
    other = "_".join(word.strip("-.") for word in _words(rest) if word.lower() not in _NO_LABEL)
    task = entities.get("task", other)
    acq = [entities.get("acq", ""), other if "task" in entities else "", path.replaced]
    part = 1 if run is None else run
    return Origin(person, session, part, task, "_".join(filter(None, acq)), run, True, guessed)


def how_grouped(files: Sequence[tuple[Path, Origin]]) -> list[str]:
    """What the user should check, where people were read from the paths of several files."""
    named = [(path, origin) for path, origin in files if origin.from_name]
    if len(named) < 2:
        return []
    people: dict[str, list[str]] = {}
    for (_, origin), name in zip(named, short_names([path for path, _ in named]), strict=True):
        people.setdefault(origin.participant, []).append(name)
    groups = "; ".join(f"{person} ({', '.join(names)})" for person, names in people.items())
    if any(origin.guessed for _, origin in named):
        return [
            f"The participants were guessed from file names: {groups}. If that is wrong, one person may be "
            "on both sides of a fold, or two may count as one. Settle it with --participant REGEX."
        ]
    return [f"The participants were read from file names: {groups}. --participant REGEX changes that."]


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with as many of its folders as tell it from its namesakes."""
    names = [path.name for path in paths]
    for depth in range(2, max((len(path.parts) for path in paths), default=0) + 1):
        counts = Counter(names)
        names = [
            "/".join(path.parts[-depth:]) if counts[name] > 1 else name
            for path, name in zip(paths, names, strict=True)
        ]
    return names
