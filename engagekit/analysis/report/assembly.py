"""One report from recordings, studies and saved results."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from engagekit.analysis.report import answers, signals
from engagekit.analysis.report.digest import Digest, digest_session
from engagekit.analysis.report.page import Section, write_page
from engagekit.analysis.vision import results as camera
from engagekit.core.errors import InputError, require_version
from engagekit.core.folder import DERIVED, STUDY_FILE
from engagekit.core.ledger import note_output
from engagekit.core.outputs import check_output
from engagekit.core.progress import Progress, no_progress
from engagekit.core.text import counted
from engagekit.sync.batches import Paths, given_paths
from engagekit.sync.inputs import find_sessions, map_sessions

_SAVED_RESULT = re.compile(rb'"format":\s*"engagekit-(evaluation|ablation|camera-results)"')


def write_report(
    inputs: Paths,
    out: Path | str,
    *,
    force: bool = False,
    jobs: int = 0,
    progress: Progress = no_progress,
) -> list[str]:
    """Write the page, and return the sessions that could not be read, which it names too.

    Inputs that end in ``.json`` are saved results. A study's own, in its ``derived`` folder, are added.
    """
    paths, out = given_paths(inputs), Path(out)
    if out.suffix.lower() not in {".html", ".htm"}:
        raise InputError(f"{out} must end in .html. For a PDF, print the page from a browser.")
    check_output(out, force=force)
    for path in paths:
        if path.suffix.lower() in {".h5", ".hdf5"}:
            raise InputError(f"{path} holds windows. Give the recordings, or results saved by `evaluate`.")
    saved = [path for path in paths if path.suffix.lower() == ".json"]
    results = {path.resolve(): _results(path) for path in saved}
    sessions = find_sessions(path for path in paths if path not in saved)
    failures: list[str] = []
    digests = [digest for _, digest in map_sessions(digest_session, sessions, failures, jobs, progress)]
    for path in _derived_results(paths):
        try:
            results[path.resolve()] = _results(path)
        except InputError as error:
            failures.append(str(error))
    simulated = [(digest.participant, digest.simulated) for digest in digests]
    simulated += [(path.name, made) for path, (_, made) in results.items()]
    _check_alike(digests, simulated)
    sections = [
        *_sections(digests, failures),
        *_told_apart({path: found for path, (found, _) in results.items()}),
    ]
    write_page(
        out, _title(digests, paths), sections, _subtitle(digests), any(made for _, made in simulated), force
    )
    note_output(out, "report", paths)
    return failures


def _told_apart(results: dict[Path, list[Section]]) -> Iterator[Section]:
    """Results of one kind have the same headings, so among several each section names its file."""
    names = [path.name for path in results]
    for path, sections in results.items():
        name = path.name if names.count(path.name) == 1 else f"{path.parent.name}/{path.name}"
        yield from (replace(section, source=name if len(names) > 1 else "") for section in sections)


def _derived_results(paths: list[Path]) -> list[Path]:
    studies = [path for path in paths if (path / STUDY_FILE).is_file()]
    found = [file for study in studies for file in sorted((study / DERIVED).glob("*.json"))]
    return [file for file in found if _SAVED_RESULT.search(file.read_bytes())]


def _sections(digests: list[Digest], failures: list[str]) -> list[Section]:
    if not digests:
        return []
    views = (
        signals.usable_windows,
        answers.ratings,
        answers.responses,
        answers.quizzes,
        signals.clocks,
        signals.timelines,
    )
    return [signals.overview(digests, failures), *(view(digests) for view in views)]


def _check_alike(digests: list[Digest], simulated: list[tuple[str, bool]]) -> None:
    made, real = ([name for name, is_made in simulated if is_made == kind] for kind in (True, False))
    if made and real:
        raise InputError(f"{made[0]} is simulated and {real[0]} is real. Report on one kind at a time.")
    if len({(digest.rating_levels, digest.high_from) for digest in digests if digest.answered}) > 1:
        raise InputError("These sessions use different rating scales. Report on each study by itself.")


def _results(path: Path) -> tuple[list[Section], bool]:
    """A saved result's sections, and whether it came from simulated data."""
    try:
        result: dict[str, Any] = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a saved result ({error}).") from None
    # Both draw on this package's page, so they cannot be imported before it is.
    if result.get("format") == camera.FORMAT:
        from engagekit.analysis.vision.report import sections

        require_version(result.get("format_version"), camera.FORMAT_VERSION, path)
        try:
            return sections(result), bool(result.get("simulated"))
        except (LookupError, TypeError) as error:
            raise InputError(f"{path} is incomplete ({error!r}). Compute the result again.") from error
    from engagekit.analysis.results.page import read_results, results_sections

    return results_sections(read_results(path)), bool(result.get("simulated"))


def _title(digests: list[Digest], paths: list[Path]) -> str:
    if not digests:
        return "Results"
    if len(digests) == 1 and not paths[0].is_dir():
        return digests[0].participant
    return next((digest.study for digest in digests if digest.study), paths[0].resolve().name)


def _subtitle(digests: list[Digest]) -> str:
    what = "Signal quality and answers" if any(digest.answered for digest in digests) else "Signal quality"
    return f"{what} in {counted(len(digests), 'session')}" if digests else ""
