"""The report's section on whether the devices line up, by heartbeats and by motion."""

from collections.abc import Iterable, Sequence

from engagekit.analysis.alignment import Pair, PartAlignment, align_session
from engagekit.analysis.report.blocks import MISSING, Block, Cell, Details, Section, Table
from engagekit.analysis.report.page import bullets, note
from engagekit.analysis.session_cache import map_cached
from engagekit.core.progress import Progress, no_progress
from engagekit.core.text import counted
from engagekit.sync.inputs import SessionFiles, merged_notes

COLUMNS = ("Stream", "Against", "By", "Lag, s", "Drift, ppm", "Result")
_RESULTS = {
    "plausible": "in line",
    "implausible": "implausible lag",
    "steps": "the lag steps",
    "drifts": "the lag drifts",
    "partly": "in step only partly",
    "different": "another heart",
}
_CAPTION = (
    "The lag is how much later a stream stamps the same event than the one it is set against, ± its 95% "
    "uncertainty. A pulse's lag includes its travel from the heart, so it is never zero."
)
_OPEN_PAIRS = 12


def pair_row(pair: Pair) -> list[str]:
    """Under ``COLUMNS``."""
    lag = drift = MISSING
    if pair.fit:
        lag = f"{pair.lag_s:+z,.3f} ± {pair.uncertainty_s:.3f}"
    if pair.drift_ppm is not None:
        drift = f"{pair.drift_ppm:+z,.0f} ± {pair.drift_uncertainty_ppm:,.0f}"
    return [pair.b, pair.a, pair.by, lag, drift, _RESULTS.get(pair.verdict, pair.why_not)]


def alignment_section(
    sessions: Sequence[SessionFiles], jobs: int = 0, progress: Progress = no_progress
) -> Section:
    """For sessions that could be read: those that could not are named elsewhere in the report."""
    return section_of(parts for _, parts in map_cached(align_session, sessions, [], jobs, progress))


def section_of(sessions: Iterable[Sequence[PartAlignment]]) -> Section:
    title = "Alignment"
    if not (parts := [part for session in sessions for part in session if part.pairs]):
        return Section(title, [])
    pairs = [(part.label, pair) for part in parts for pair in part.pairs]
    measured, raised = sum(bool(pair.fit) for _, pair in pairs), sum(pair.raised for _, pair in pairs)
    blocks: list[Block] = [
        note(text) for text in merged_notes((p.label, c) for p in parts for c in p.concerns)
    ]
    if applied := [f"{part.label}: {text}" for part in parts for text in part.applied]:
        blocks.append(bullets(applied))
    rows = [[label, *pair_row(pair)[:-1], _result(pair)] for label, pair in pairs]
    table = Table(["Session", *COLUMNS], rows, _CAPTION)
    blocks.append(table if len(rows) <= _OPEN_PAIRS else Details("Each session's lags", [table]))
    lead = (
        "Devices on one person see the same heartbeats, and often the same movements. That gave a lag for "
        f"{measured} of {counted(len(pairs), 'pair')} of streams."
    )
    if raised:
        lead += f" {counted(raised, 'pair')} {'needs' if raised == 1 else 'need'} your attention."
    elif measured:
        lead += " All of those are in line."
    return Section(title, blocks, lead)


def _result(pair: Pair) -> Cell:
    return Cell(pair_row(pair)[-1], "poor" if pair.raised else "good" if pair.fit else "")
