"""The report's sections on quizzes: their scores, and whether ratings go with what people learnt."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from statistics import fmean, linear_regression
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engagekit.analysis.report.blocks import Block, Chart, Section, Table, number, p_text
from engagekit.analysis.report.charts import COLOURS, INK, MUTED, panels, short_label
from engagekit.analysis.report.correlation import FEWEST, Correlation, correlate
from engagekit.analysis.report.digest import Digest
from engagekit.analysis.report.learning import quiz_gains, quiz_pairs
from engagekit.core.event_kinds import QuizAnswers
from engagekit.core.events import all_of
from engagekit.core.text import counted
from engagekit.sync.wording import quiz_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PHASES = {"pre": "Before", "post": "After", "delayed": "In a later session"}


class _QuizzedViewing(NamedTuple):
    participant: str
    video: str
    rating: float
    """The mean of the viewing."""
    gain: float


def quiz_scores(digests: list[Digest]) -> Section:
    """Left out where the section on gains says it all: in the plain protocol, with every quiz asked twice."""
    taken: dict[tuple[str, int, int, int], list[tuple[str, int]]] = {}
    gains: dict[str, list[float]] = {}
    wanted = False
    for digest in digests:
        askings, pairs = Counter[object](), quiz_pairs(digest.quizzes)
        for quiz in all_of(digest.quizzes, QuizAnswers):
            name, phase = quiz_name(quiz), list(_PHASES).index(quiz.phase)
            askings[name, phase] += 1
            key = name, phase, askings[name, phase], quiz.out_of
            taken.setdefault(key, []).append((digest.participant, quiz.score))
            wanted |= digest.designed or (quiz.phase != "pre" and name not in pairs)
        for name, gain in quiz_gains(digest.quizzes).items():
            gains.setdefault(name, []).append(gain)
    rows = []
    for (name, phase, asking, out_of), results in sorted(taken.items()):
        when = list(_PHASES.values())[phase]
        learnt = f"{fmean(gains[name]):+.2f}" if name in gains and (when, asking) == ("After", 1) else None
        people, mean = len({who for who, _ in results}), f"{fmean(score for _, score in results):.2f}"
        rows.append([name, when + (f", #{asking}" if asking > 1 else ""), people, mean, out_of, learnt])
    caption = "There is a gain only where the same questions were asked before and after, in one session."
    table = Table(["Quiz", "Asked", "People", "Mean right", "Questions", "Mean gain"], rows, caption)
    return Section("Quiz scores", [table] if wanted else [])


def quizzes(digests: list[Digest]) -> Section:
    viewings = [viewing for digest in digests for viewing in _viewings(digest)]
    if not viewings:
        return Section("Quiz gain", [])
    videos = sorted({viewing.video for viewing in viewings})
    by_video = {video: [viewing for viewing in viewings if viewing.video == video] for video in videos}
    rows = []
    for video, its_viewings in by_video.items():
        rating, gain = _centre(its_viewings)
        rows.append((video, len(its_viewings), f"{rating:.2f}", f"{gain:+.2f}"))
    blocks: list[Block] = [
        Chart(partial(_draw_gains, by_video), "Small dots are viewings and large ones a video's mean."),
        _correlations(viewings),
        Table(["Video", "Viewings", "Mean rating", "Mean gain"], rows),
    ]
    lead = "Ratings against learning. Gain is (post − pre) / (questions − pre); a perfect pre-test has none."
    return Section("Quiz gain", blocks, lead)


def _viewings(digest: Digest) -> Iterator[_QuizzedViewing]:
    pairs = quiz_pairs(digest.quizzes)
    for name, gain in quiz_gains(digest.quizzes).items():
        _, post = pairs[name]
        lecture = post.lecture or post.video
        showings = (s for s in digest.showings if s.start.video == lecture and post.about in (None, s.step))
        if given := [probe.rating for showing in showings for probe in showing.probes if probe.rating]:
            yield _QuizzedViewing(digest.participant, name, fmean(given), gain)


def _centre(viewings: list[_QuizzedViewing]) -> tuple[float, float]:
    return fmean(viewing.rating for viewing in viewings), fmean(viewing.gain for viewing in viewings)


def _correlations(viewings: list[_QuizzedViewing]) -> Table:
    people, videos, ratings, gains = zip(*viewings, strict=True)
    found = {"viewing": correlate(ratings, gains, people), "video": correlate(ratings, gains, people, videos)}
    rows = []
    for unit, one in found.items():
        low, high = (number(end, "+.2f") for end in one.interval)
        interval = f"{low} to {high}" if math.isfinite(one.p) else None
        across = f"Across {counted(one.points, unit)}"
        rows.append([across, one.people, number(one.r, "+.2f"), interval, p_text(one.p)])
    caption = (
        "Pearson's r. One person gives several viewings, so the intervals and the two-sided p come from "
        "leaving out one whole person at a time. The first row speaks of these videos only."
    )
    reasons = dict.fromkeys(_why_untested(one, unit) for unit, one in found.items() if math.isnan(one.p))
    columns = ["Rating against gain", "People", "r", "95% interval", "p"]
    return Table(columns, rows, " ".join([caption, *reasons]))


def _why_untested(found: Correlation, unit: str) -> str:
    if found.people < FEWEST:
        return f"There are too few people for an interval or a p, which need {FEWEST}."
    if found.points < FEWEST:
        return f"There are too few {unit}s for an interval or a p across them, which need {FEWEST}."
    return f"The {unit}s take too few different values for an interval or a p."


def _draw_gains(by_video: Mapping[str, list[_QuizzedViewing]]) -> "Figure":
    with panels(3.6) as (figure, [axes]):
        axes.axhline(0, color=MUTED, linewidth=0.6)
        given, gains = [], []
        for i, (video, viewings) in enumerate(by_video.items()):
            colour, label = COLOURS[i % len(COLOURS)], f" {short_label(video)}"
            x, y = [viewing.rating for viewing in viewings], [viewing.gain for viewing in viewings]
            axes.scatter(x, y, s=18, color=colour, alpha=0.4, linewidths=0)
            axes.scatter(*_centre(viewings), s=90, color=colour, edgecolors="white", zorder=3, label=label)
            given += x
            gains += y
        if len(gains) > 2 and len(set(given)) > 1:
            slope, intercept = linear_regression(given, gains)
            ends = np.array([min(given), max(given)])
            axes.plot(ends, intercept + slope * ends, "--", color=INK, linewidth=1)
        axes.set(xlabel="Mean rating", ylabel="Normalised gain")
        figure.legend(loc="outside right upper", ncols=1 + len(by_video) // 16)
    return figure
