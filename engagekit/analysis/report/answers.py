"""The report's sections on what participants said: ratings and response times."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

import numpy as np

from engagekit.analysis.report import probe_tables
from engagekit.analysis.report.blocks import Chart, Details, Section, Table
from engagekit.analysis.report.charts import COLOURS, MUTED, panels, short_label
from engagekit.analysis.report.digest import Digest, labelled
from engagekit.analysis.report.learning import ProbeRatings, ratings_by_video
from engagekit.analysis.report.page import note
from engagekit.analysis.report.quiz_gain import quiz_scores, quizzes
from engagekit.core.errors import InputError
from engagekit.core.events import Probe
from engagekit.core.text import clock_text, counted
from engagekit.sync.meaning import refuse_unlike
from engagekit.sync.wording import question_in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HIGHEST_LISTED = 6
_MOST_PEOPLE_UNFOLDED = 8
_LONGEST_RESPONSE_S = 15.0  # slower answers share the histogram's last bar
_QUICK_S = 0.4  # too quick to have been thought about


def sections(digests: list[Digest]) -> Iterator[Section]:
    """Answers that differ in meaning are never pooled: each kind and each session has its own sections."""
    by_session: dict[str | None, list[Digest]] = {}
    for digest in digests:
        if digest.answered or digest.quizzes or digest.designed:
            by_session.setdefault(digest.info.session_id, []).append(digest)
    for session, its in by_session.items():
        groups = _groups(its)
        for number, group in enumerate(groups, 1):
            names = [f"session {session}"] if session and len(by_session) > 1 else []
            notes = []
            if len(groups) > 1:
                who = ", ".join(label for label, _ in labelled(group))
                names.append(f"group {number}")
                notes.append(
                    note(f"Only {who}. The others were asked or shown something else, and stand apart.")
                )
            for section in (section for section in _sections_of(group) if section.blocks):
                yield replace(
                    section, title=", ".join([section.title, *names]), blocks=[*notes, *section.blocks]
                )


def _sections_of(digests: list[Digest]) -> Iterator[Section]:
    pooled = "All conditions are counted together." if any(digest.info.factors for digest in digests) else ""
    for make in (probe_tables.probes, probe_tables.label, ratings, responses, quiz_scores, quizzes):
        section = make(digests)
        by_condition = make is probe_tables.label and digests[0].target and digests[0].target.kind == "factor"
        yield section if by_condition else replace(section, lead=f"{section.lead} {pooled}".strip())


def _groups(digests: list[Digest]) -> list[list[Digest]]:
    if _alike(digests):
        return [digests]
    groups: list[list[Digest]] = []
    for digest in digests:
        if group := next((group for group in groups if _alike([*group, digest])), None):
            group.append(digest)
        else:
            groups.append([digest])
    return groups


def _alike(digests: list[Digest]) -> bool:
    sessions = [(digest.participant, digest.info) for digest in digests]
    try:
        refuse_unlike(sessions)
        refuse_unlike(sessions, forms=False)  # which adds the levels that give the label
    except InputError:
        return False
    labels = {digest.target and digest.target.meaning for digest in digests}
    return len({_scale([digest]) for digest in digests}) == len(labels) == 1


def _scale(digests: list[Digest]) -> tuple[int, int]:
    """The number of levels and the lowest high one, of sessions that are alike."""
    return digests[0].info.rating_levels, digests[0].info.high_from


def _draw_video(
    axes: Any, moments: list[ProbeRatings], duration_s: float, levels: int, high_from: int
) -> None:
    minutes = np.array([moment.position_s for moment in moments]) / 60
    means = np.array([moment.mean for moment in moments])
    errors = np.array([moment.standard_error for moment in moments])
    axes.axhspan(high_from - 0.5, levels + 0.4, color=COLOURS[1], alpha=0.07, linewidth=0)
    most = max(len(moment.ratings) for moment in moments)
    dots = [(m.position_s / 60, *item) for m in moments for item in Counter(m.ratings).items()]
    if most > 1:
        x, y, count = np.array(dots).T
        axes.scatter(x, y, s=8 + 110 * count / most, color=MUTED, alpha=0.22, linewidths=0)
        axes.fill_between(minutes, means - errors, means + errors, color=COLOURS[0], alpha=0.16, linewidth=0)
    axes.plot(minutes, means, "-o", color=COLOURS[0], markersize=3.5, linewidth=1.6)
    axes.set_title(short_label(moments[0].video))
    axes.set_title(counted(most, "viewer"), loc="right", fontsize=9, fontweight="normal", color=MUTED)
    end = 1.03 * max(minutes[-1], duration_s / 60 if duration_s > 0 else 0, 0.05)
    axes.set(xlim=(0, end), ylim=(0.6, levels + 0.4), yticks=range(1, levels + 1, math.ceil(levels / 10)))


def _draw_ratings(
    videos: Mapping[str, list[ProbeRatings]], durations_s: Mapping[str, float], levels: int, high_from: int
) -> "Figure":
    across = min(2, len(videos))
    down = math.ceil(len(videos) / across)
    with panels(0.5 + 2.0 * down, len(videos), across, sharey=True) as (figure, grid):
        for axes, (video, moments) in zip(grid, videos.items(), strict=True):
            _draw_video(axes, moments, durations_s[video], levels, high_from)
        figure.supxlabel("Minutes into the video", fontsize=9, color=MUTED)
        figure.supylabel("Rating", fontsize=9, color=MUTED)
    return figure


def _highest(moments: list[ProbeRatings], high_from: int) -> Table:
    # One person's 5 should not outrank a moment that everybody rated high.
    comparable = [moment for moment in moments if len(moment.ratings) > 1] or moments
    rows = []
    for moment in sorted(comparable, key=lambda moment: -moment.mean)[:_HIGHEST_LISTED]:
        high = f"{sum(rating >= high_from for rating in moment.ratings)} of {len(moment.ratings)}"
        rows.append((moment.video, clock_text(moment.position_s), f"{moment.mean:.2f}", high))
    return Table(["Highest ratings", "Just before", "Mean rating", "Rated high"], rows)


def ratings(digests: list[Digest]) -> Section:
    """Only planned times are the same for everyone. Each showing of a stimulus has its own panel."""
    probes = [
        replace(probe, video=showing.name)
        for digest in digests
        for showing in digest.showings
        for probe in showing.probes
        if probe.trigger == "cues" and probe.page is None
    ]
    if not (videos := ratings_by_video(probes)):
        return Section("Ratings", [])
    levels, high_from = _scale(digests)
    durations_s = {probe.video: probe.video_duration_s for probe in probes}
    moments = [moment for of_video in videos.values() for moment in of_video]
    caption = "Ratings in the tinted band count as high."
    if any(len(moment.ratings) > 1 for moment in moments):
        spread = "The line is the mean with its standard error, and dots grow with the number of answers."
        caption = f"{spread} {caption}"
    chart = Chart(partial(_draw_ratings, videos, durations_s, levels, high_from), caption)
    lead = " ".join(dict.fromkeys(question_in_words(d.info.probe_question) for d in digests if d.answered))
    return Section("Ratings", [chart, _highest(moments, high_from)], lead)


def _times_s(probes: list[Probe]) -> list[float]:
    return [probe.response_time_s for probe in probes if math.isfinite(probe.response_time_s)]


def _person_row(label: str, digest: Digest) -> list[object]:
    given, times_s = [p.rating for p in digest.answered if p.rating], _times_s(digest.answered)
    return [
        label,
        len(given),
        len(digest.answered) - len(given),
        f"{fmean(given):.2f}" if given else None,
        f"{median(times_s):.2f}" if times_s else None,
        f"{max(times_s):.1f}" if times_s else None,
        sum(time_s < _QUICK_S for time_s in times_s),
    ]


def _draw_responses(probes: list[Probe], levels: int, high_from: int) -> "Figure":
    colours = {str(rating): COLOURS[1 if rating >= high_from else 0] for rating in range(1, levels + 1)}
    if any(probe.answer == "X" for probe in probes):
        colours["X"] = MUTED
    answers = list(colours)
    groups = [[probe for probe in probes if probe.answer == answer] for answer in answers]
    times_s = _times_s(probes)
    longest_s = min(_LONGEST_RESPONSE_S, math.ceil(max(times_s)) or 1)
    with panels(2.7, 3) as (figure, [counts, spread, by_answer]):
        bars = counts.bar(answers, [len(group) for group in groups], color=list(colours.values()), width=0.7)
        counts.bar_label(bars, padding=2)
        counts.set(title="Answers", xlabel="Answer", yticks=[])
        counts.spines["left"].set_visible(False)
        counts.margins(y=0.12)

        spread.hist(np.minimum(times_s, longest_s), np.linspace(0, longest_s, 31), rwidth=0.88)
        overflow = f" ({longest_s:g} or more in the last bar)" if max(times_s) > longest_s else ""
        spread.set(title="Response time", xlabel=f"Seconds{overflow}")
        spread.yaxis.get_major_locator().set_params(integer=True)

        for i, (group, colour) in enumerate(zip(map(_times_s, groups), colours.values(), strict=True)):
            if group:
                low, middle, high = np.percentile(group, [25, 50, 75])
                by_answer.errorbar(i, middle, [[middle - low], [high - middle]], fmt="o", color=colour)
        by_answer.set(title="Median and quartiles, s", xlabel="Answer", xlim=(-0.6, len(answers) - 0.4))
        by_answer.set_xticks(range(len(answers)), answers)
        by_answer.set_ylim(0, 1.15 * by_answer.get_ylim()[1])
    return figure


def responses(digests: list[Digest]) -> Section:
    probes = [probe for digest in digests for probe in digest.answered]
    if not (times_s := _times_s(probes)):
        return Section("Responses", [])
    chart = Chart(partial(_draw_responses, probes, *_scale(digests)))
    timing = "Median time, s", "Longest, s", f"Under {_QUICK_S} s"
    table = Table(
        ["Participant", "Ratings", "Distracted (X)", "Mean rating", *timing],
        [_person_row(label, digest) for label, digest in labelled(digests) if digest.answered],
    )
    people = Details("By participant", [table], opened=len(digests) <= _MOST_PEOPLE_UNFOLDED)
    lead = f"{counted(len(probes), 'answer')}, given after {median(times_s):.1f} s at the median."
    return Section("Responses", [chart, people], lead)
