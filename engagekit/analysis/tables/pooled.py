"""The tables that other analyses give: curves, hardest moments, contrasts and areas of interest."""

from collections.abc import Sequence

from engagekit.analysis.curves.findings import findings_in
from engagekit.analysis.curves.measuring import measure_session
from engagekit.analysis.curves.tidy import tidy_tables
from engagekit.analysis.gaze.viewings import read_gaze
from engagekit.analysis.session_cache import Work
from engagekit.analysis.tables.areas import area_rows
from engagekit.analysis.tables.columns import LaidOut, laid_out
from engagekit.core.folder import AREAS
from engagekit.core.progress import Progress
from engagekit.sync.inputs import SessionFiles


def work_on(sessions: Sequence[SessionFiles]) -> list[Work]:
    """What they will ask of each session."""
    has_areas = any(session.study and (session.study / AREAS).exists() for session in sessions)
    return [measure_session, read_gaze] if has_areas else [measure_session]


def pooled_tables(
    sessions: Sequence[SessionFiles], jobs: int, progress: Progress
) -> tuple[dict[str, LaidOut], list[str]]:
    """By name, and the notes on them. These ``sessions`` have all given their own rows."""
    findings = findings_in(sessions, jobs, progress)
    tables, failures = tidy_tables(findings), list[str]()
    rows, notes = area_rows(sessions, jobs, progress, failures)
    if rows:
        tables["areas"] = laid_out("areas", rows)
    lacking = [f"Not in the curves: {failure}" for failure in findings.failures]
    lacking += [f"Not in areas.csv: {failure}" for failure in failures]
    return tables, [*findings.notes, *notes, *lacking]
