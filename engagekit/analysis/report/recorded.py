"""The sections that are made from recordings, in their order."""

from collections.abc import Callable, Sequence

from engagekit.analysis.alignment import align_session
from engagekit.analysis.curves.findings import findings_in
from engagekit.analysis.curves.measuring import measure_session
from engagekit.analysis.gaze.viewings import read_gaze
from engagekit.analysis.report import answers, curve_sections, gaze, signals
from engagekit.analysis.report.alignment import alignment_section
from engagekit.analysis.report.blocks import Section
from engagekit.analysis.report.digest import Digest, digest_session
from engagekit.analysis.report.page import note
from engagekit.analysis.session_cache import map_cached, work_ahead
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress
from engagekit.sync.inputs import SessionFiles


def digest_all(
    sessions: Sequence[SessionFiles], failures: list[str], jobs: int, progress: Progress
) -> list[tuple[SessionFiles, Digest]]:
    """Those that can be read. What the other sections need of each is made from the same reading."""
    work_ahead([digest_session, measure_session, read_gaze, align_session], sessions, jobs, progress)
    return list(map_cached(digest_session, sessions, failures, jobs, progress))


def sections(
    read: Sequence[tuple[SessionFiles, Digest]],
    failures: list[str],
    notes: list[str],
    jobs: int,
    progress: Progress,
) -> list[Section]:
    sessions, digests = [session for session, _ in read], [digest for _, digest in read]
    return [
        signals.overview(digests, failures, notes),
        *_or_why_not("Curves", lambda: curve_sections.sections(findings_in(sessions, jobs, progress))),
        *_or_why_not("Gaze", lambda: gaze.sections(sessions, jobs, progress)),
        signals.usable_windows(digests),
        *answers.sections(digests),
        signals.clocks(digests),
        *_or_why_not("Alignment", lambda: [alignment_section(sessions, jobs, progress)]),
        signals.timelines(digests),
    ]


def _or_why_not(title: str, make: Callable[[], list[Section]]) -> list[Section]:
    """Sessions that cannot be pooled still have their quality and their answers shown."""
    try:
        return make()
    except InputError as error:
        return [Section(title, [note(str(error))])]
