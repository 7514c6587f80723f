"""Every table, chart and page. ``write_report`` makes one page from recordings, studies and saved results.

The modules that ``recorded`` lists, and ``evaluations``, ``ablations`` and ``camera``, set what they know out
as the ``blocks`` of sections. ``page`` turns sections into HTML, and ``result`` holds what an evaluation
returns. For a paper, ``tidy`` gives its numbers and ``methods`` its words.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engagekit.analysis.report.blocks import Section
from engagekit.analysis.report.digest import Digest
from engagekit.analysis.report.page import render_page
from engagekit.analysis.report.result import Result, read_result
from engagekit.analysis.report.result_folder import FIELDS
from engagekit.core.errors import InputError
from engagekit.core.folder import DERIVED, STUDY_FILE
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import check_target, output
from engagekit.core.text import counted
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.inputs import Paths, find_sessions, given_paths, refuse_mixing

_SAVED_RESULT = re.compile(rb'"format":\s*"engagekit-(evaluation|ablation|camera-results)"')


def write_report(
    inputs: Paths,
    out: Path | str,
    *,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
    participant: str | None = None,
    force: bool = False,
    jobs: int = 0,
    progress: Progress = no_progress,
) -> list[str]:
    """Write the page, and return the sessions and parts that are missing or unreadable, which it names too.

    Args:
        inputs: Studies, recordings, and saved results, which end in ``.json``. A study's own results, in
            its ``derived`` folder, are added, except an ``evaluation-*.json`` with its page beside it.
        out: The page to write, ending in ``.html``.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
        participant: A regular expression that finds the participant in the path of another recorder's file.
        force: Replace it if it exists.
        jobs: How many processes read the sessions; 0 chooses.
        progress: Called with ``(done, total, what)``.
    """
    from engagekit.analysis.report import recorded  # loads SciPy

    paths, out = given_paths(inputs), Path(out)
    if out.suffix.lower() not in {".html", ".htm"}:
        raise InputError(f"{out} must end in .html. For a PDF, print the page from a browser.")
    check_target(out, force=force)
    for path in paths:
        if path.suffix.lower() in {".h5", ".hdf5"}:
            raise InputError(f"{path} holds windows. Give the recordings, or results saved by `evaluate`.")
    saved = [path for path in paths if path.suffix.lower() == ".json"]
    results = {path.resolve(): read_result(path) for path in saved}
    recordings = [path for path in paths if path not in saved]
    sessions = find_sessions(recordings, Corrections.given(signal, shift), participant)
    failures = list(sessions.failures)
    read = recorded.digest_all(sessions, failures, jobs, progress)
    digests = [digest for _, digest in read]
    for path in _derived_results(paths):
        try:
            results[path.resolve()] = read_result(path)
        except InputError as error:
            failures.append(str(error))
    simulated = [(digest.participant, digest.simulated) for digest in digests]
    simulated += [(path.name, result.simulated) for path, result in results.items()]
    refuse_mixing(simulated, "Report on one kind at a time.")
    sections = recorded.sections(read, failures, sessions.notes, jobs, progress) if read else []
    sections += _told_apart(results)
    page = render_page(_title(digests, paths), sections, _subtitle(digests), any(s for _, s in simulated))
    with output(out, "report", paths, force=force) as draft:
        draft.expect(len(page))
        draft.path.write_text(page, encoding="utf-8")
    return failures


def _told_apart(results: dict[Path, Result]) -> Iterator[Section]:
    """Results of one kind have the same headings, so among several each section names its file."""
    names = [path.name for path in results]
    for path, result in results.items():
        name = path.name if names.count(path.name) == 1 else f"{path.parent.name}/{path.name}"
        yield from (replace(section, source=name if len(names) > 1 else "") for section in result.sections())


def _derived_results(paths: list[Path]) -> list[Path]:
    studies = [path for path in paths if (path / STUDY_FILE).is_file()]
    names = "*.json", f"*/{FIELDS}"
    found = sorted(
        (file for study in studies for name in names for file in (study / DERIVED).glob(name)), key=str
    )
    return [file for file in found if not _has_own_page(file) and _SAVED_RESULT.search(file.read_bytes())]


def _has_own_page(result: Path) -> bool:
    """The app saves an evaluation twice: as a page, and for the curves. Its figures take seconds to draw."""
    return result.match("evaluation-*.json") and result.with_suffix(".html").exists()


def _title(digests: list[Digest], paths: list[Path]) -> str:
    if not digests:
        return "Results"
    if len(digests) == 1 and not paths[0].is_dir():
        return digests[0].participant
    return next((digest.info.study for digest in digests if digest.info.study), paths[0].resolve().name)


def _subtitle(digests: list[Digest]) -> str:
    asked = any(digest.quizzes or any(probe.answered for probe in digest.probes) for digest in digests)
    what = "Signal quality and answers" if asked else "Signal quality"
    return f"{what} in {counted(len(digests), 'session')}" if digests else ""
