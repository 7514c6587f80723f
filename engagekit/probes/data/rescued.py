"""Bringing home a recording that had to go elsewhere when the study's disk failed."""

from dataclasses import dataclass
from pathlib import Path

from engagekit.core.folder import JOURNAL
from engagekit.core.provenance.strays import find_strays_begun, ids_with_strays
from engagekit.probes.data.backup import continues, copy_file, files_of
from engagekit.probes.data.person import stray_starts, strays_of, subject_in
from engagekit.probes.data.sessions import RESCUED, ids_of, is_session_file, sessions_in, starts_of


@dataclass(slots=True)
class WholeSession:
    files: dict[str, Path]
    """The longest there is of each file, by its name in the session's folder."""
    notes: list[str]
    problems: list[str]
    spares: list[Path]
    """Folders elsewhere that hold all of the session's XDF files too."""


def bring_home(study: Path, session: Path) -> WholeSession:
    """A file in the study is replaced only by one that begins with all of it. No other is removed."""
    whole = WholeSession(files_of(session), [], [], [])
    rescued = _rescued_files(study, session)
    for path in rescued:
        name = JOURNAL if path.name.endswith(JOURNAL) else path.name
        best = whole.files.get(name)
        if best is None or (continues(path, best) and not continues(best, path)):
            whole.files[name] = path
        elif not continues(best, path):
            whole.files[f"{RESCUED}{name}"] = path
            if not name.endswith((".log", ".txt")):
                whole.problems.append(f"The recording is in two files, {best} and {path}. Keep both.")
    away = {
        name: path for name, path in whole.files.items() if path in rescued and not name.startswith(RESCUED)
    }
    _copy_home(away, session, whole)
    parts = {name: path for name, path in whole.files.items() if name.endswith(".xdf")}
    for folder in sorted({path.parent for path in rescued if path.suffix == ".xdf"}):
        if all((folder / name).is_file() and continues(folder / name, path) for name, path in parts.items()):
            whole.spares.append(folder)
    return whole


def _rescued_files(study: Path, session: Path) -> list[Path]:
    ids = {session.parent.name, *(name for each in sessions_in(session.parent) for name in ids_of(each))}
    if ids.isdisjoint(ids_with_strays(study)):  # as usual; telling whose one is reads everyone's journals
        return []
    subject = subject_in(study, session.parent.name, [session.parent], read=False)
    others = {start for each in sessions_in(session.parent) if each != session for start in starts_of(each)}
    strays = strays_of(study, subject)
    if others:  # every session has files of the same names
        theirs = set(find_strays_begun(study, {start.wall_time for start in others}))
        strays = [stray for stray in strays if stray not in theirs and others.isdisjoint(stray_starts(stray))]
    inside = (path for stray in strays for path in sorted(stray.glob("[!.]*")) if is_session_file(path))
    return [path for path in (*strays, *inside) if path.is_file()]


def _copy_home(away: dict[str, Path], session: Path, whole: WholeSession) -> None:
    failure = ""
    for name, path in away.items():
        try:
            copy_file(path, session / name)
            whole.files[name] = session / name
        except OSError as error:
            failure = error.strerror or str(error)
    left = [whole.files[name] for name in away if whole.files[name].parent != session]
    if left:
        megabytes = 1 + sum(path.stat().st_size for path in left) / 1e6
        places = " and ".join(sorted({str(path.parent) for path in left}))
        whole.problems.append(
            f"The recording is in {places}, and the study has only part of it ({failure.rstrip('.')}). Make "
            f"room for {megabytes:,.0f} MB in {session}, then check again."
        )
    elif away:
        places = " and ".join(sorted({str(path.parent) for path in away.values()}))
        whole.notes.append(f"The recording was brought back whole from {places}.")
