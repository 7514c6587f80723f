"""A study's list of what was made from it, so that a withdrawal can find every copy of someone's data."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engagekit.core.errors import require_version
from engagekit.core.folder import DATA, STUDY_FILE, state_folder
from engagekit.core.outputs import rewritten

LEDGER = "outputs.jsonl"
LEDGER_VERSION = 1
STRAYS = "strays.jsonl"
"""Lists the recordings that had to be kept outside their study."""


@dataclass(frozen=True, slots=True)
class Output:
    path: Path
    kind: str
    participants: frozenset[str] | None
    """Whose data it may hold; None if that is not known."""
    files: tuple[Path, ...]
    """The files that we wrote, that exist now and are still ours."""


def note_output(path: Path | str, kind: str, sources: Iterable[Path | str]) -> None:
    """Record, in each study that the ``sources`` lie in or were made from, that ``path`` was written.

    A study that cannot be written to, such as a read-only archive, is passed over.
    """
    path = Path(path).resolve()
    for study, participants in _origins(Path(source).resolve() for source in sources).items():
        inside = path.is_relative_to(study)
        line = {
            "v": LEDGER_VERSION,
            "path": (path.relative_to(study) if inside else path).as_posix(),
            "kind": kind,
            "participants": sorted(participants),
        }
        with suppress(OSError):
            _append(study / LEDGER, line)
            if not inside:  # so that what is later made from this output can be traced to the study
                _append(
                    state_folder() / LEDGER,
                    {"v": LEDGER_VERSION, "path": path.as_posix(), "study": str(study)},
                )


def note_stray(path: Path, study: Path, participant: str, began: str) -> None:
    """Record that ``path`` holds part of a session that began at that wall time, and nothing else.

    The study's disk has just failed, so this computer keeps a list too.
    """
    line = {"v": LEDGER_VERSION, "path": path.resolve().as_posix(), "study": str(study.resolve())}
    for folder in (state_folder(), study):
        if folder != study or study.is_dir():  # never recreate a study on the mount point of its drive
            with suppress(OSError):
                _append(folder / STRAYS, line | {"participant": participant, "began": began})


def find_strays(study: Path, participant: str, began: Collection[str]) -> list[Path]:
    """Studies share ids and get moved, so a session is known by when it began, unless its journal is lost."""
    lines = _lines(study / STRAYS) + [
        line
        for line in _lines(state_folder() / STRAYS)
        if (line.get("began") in began if began else line.get("study") == str(study.resolve()))
    ]
    return sorted({Path(str(line["path"])) for line in lines if line.get("participant") == participant})


def read_ledger(study: Path) -> list[Output]:
    """The outputs made from a study. Of several at one path, the last counts."""
    study = study.resolve()
    outputs = {}
    for line in _lines(study / LEDGER):
        path = study / str(line["path"])
        people = line.get("participants")
        outputs[path] = Output(
            path,
            str(line.get("kind")),
            frozenset(people) if isinstance(people, list) else None,
            tuple(file for file in (path, *sorted(path.rglob("*"))) if file.is_file()),
        )
    return list(outputs.values())


def erase_output(output: Output) -> None:
    """Remove its files, and the folders that this empties."""
    for file in output.files:
        file.unlink(missing_ok=True)
        for folder in file.parents:
            if not folder.is_relative_to(output.path) or any(folder.iterdir()):
                break
            folder.rmdir()


def _origins(sources: Iterable[Path]) -> dict[Path, set[str]]:
    """The studies behind these inputs, each with the participants that the inputs cover."""
    origins: dict[Path, set[str]] = {}
    elsewhere = [
        (Path(str(line["path"])), Path(str(line["study"]))) for line in _lines(state_folder() / LEDGER)
    ]
    for source in sources:
        around = next(
            (folder for folder in (source, *source.parents) if (folder / STUDY_FILE).is_file()), None
        )
        within = [file.parent for file in source.glob(f"*/{STUDY_FILE}")]
        traced = [study for output, study in elsewhere if source.is_relative_to(output)]
        for study in filter(None, {around, *within, *traced}):
            if covered := set(_covered(study, source)):
                origins.setdefault(study, set()).update(covered)
    return origins


def _covered(study: Path, source: Path) -> Iterable[str]:
    if (study / DATA) in source.parents:
        return source.relative_to(study / DATA).parts[:1]
    for output in read_ledger(study):
        if source.is_relative_to(output.path) and output.participants is not None:
            return output.participants
    if source.is_file() and source.suffix not in {".toml", ".h5"}:  # such as a video that lies in the folder
        return []
    return [folder.name for folder in (study / DATA).glob("*")]


def forget_participant(study: Path, participant: str, erased: Iterable[Path]) -> None:
    """Take a participant's id, and the outputs that were erased, out of the ledger."""
    gone = set(erased)
    lines = [line for line in _lines(study / LEDGER) if study.resolve() / str(line["path"]) not in gone]
    for line in lines:
        if isinstance(people := line.get("participants"), list):
            line["participants"] = [name for name in people if name != participant]
    _replace(study / LEDGER, lines)
    for path in (study / STRAYS, state_folder() / STRAYS):
        _replace(path, [line for line in _lines(path) if Path(str(line["path"])) not in gone])


def _replace(path: Path, lines: list[dict[str, object]]) -> None:
    if path.exists():
        with rewritten(path) as unfinished:
            unfinished.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")


def _append(path: Path, line: dict[str, object]) -> None:
    if line not in _lines(path)[-1:]:
        path.parent.mkdir(parents=True, exist_ok=True)
        torn = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")  # by a crash
        with path.open("a", encoding="utf-8") as file:
            file.write(("\n" if torn else "") + json.dumps(line) + "\n")


def _lines(path: Path) -> list[dict[str, object]]:
    """Every whole line. One torn by a crash is skipped."""
    lines = []
    with suppress(OSError):
        for text in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            with suppress(json.JSONDecodeError):
                if isinstance(line := json.loads(text), dict) and "path" in line:
                    require_version(line.get("v"), LEDGER_VERSION, path)
                    lines.append(line)
    return lines
