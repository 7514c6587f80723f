"""The report's sections on what participants said: ratings, response times and quizzes."""

import math
from collections import Counter
from statistics import StatisticsError, correlation, fmean, linear_regression, median
from typing import Any

import numpy as np

from engagekit.analysis.report.digest import Digest, labels_of
from engagekit.analysis.report.learning import Moment, moments_by_video, quiz_gains
from engagekit.analysis.report.page import COLOURS, INK, MUTED, Section, chart, details, figure, table
from engagekit.core.events import Probe
from engagekit.core.text import clock_text, counted

_HARDEST = 6
_LONGEST_RESPONSE_S = 15.0
_QUICK_S = 0.4


def _short(text: str) -> str:
    return text if len(text) <= 40 else text[:39] + "…"


def _draw_video(axes: Any, moments: list[Moment], duration_s: float, levels: int, high_from: int) -> None:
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
    axes.set_title(_short(moments[0].video))
    axes.set_title(counted(most, "viewer"), loc="right", fontsize=9, fontweight="normal", color=MUTED)
    end = 1.03 * max(minutes[-1], duration_s / 60 if duration_s > 0 else 0, 0.05)
    axes.set(xlim=(0, end), ylim=(0.6, levels + 0.4), yticks=range(1, levels + 1, math.ceil(levels / 10)))


def ratings(digests: list[Digest]) -> Section:
    probes = [probe for digest in digests for probe in digest.answered]
    title, lead = (
        "Ratings",
        "Where did learners struggle? A higher rating means that paying attention was harder.",
    )
    if not (videos := moments_by_video(probes)):
        return Section(title, [])
    levels, high_from = digests[0].rating_levels, digests[0].high_from
    durations_s = {probe.video: probe.video_duration_s for probe in probes}
    columns = min(2, len(videos))
    rows = math.ceil(len(videos) / columns)
    with chart(0.5 + 2.0 * rows, columns, rows, squeeze=False, sharey=True) as (drawing, grid):
        for axes, (video, moments) in zip(grid.flat, videos.items(), strict=False):
            _draw_video(axes, moments, durations_s[video], levels, high_from)
        for axes in grid.flat[len(videos) :]:
            axes.set_visible(False)
        drawing.supxlabel("Minutes into the video", fontsize=9, color=MUTED)
        drawing.supylabel("Difficulty", fontsize=9, color=MUTED)
    everything = [moment for moments in videos.values() for moment in moments]
    most = max(len(moment.ratings) for moment in everything)
    caption = "The line is the mean with its standard error, and dots grow with the number of answers. " * (
        most > 1
    )
    blocks = [figure(drawing, f"{caption}Ratings in the tinted band count as high.")]
    # One person's 5 should not outrank a moment that everybody found hard.
    ranked = sorted((m for m in everything if len(m.ratings) >= min(2, most)), key=lambda m: -m.mean)
    hardest = [
        (
            m.video,
            clock_text(m.position_s),
            f"{m.mean:.2f}",
            f"{sum(r >= high_from for r in m.ratings)} of {len(m.ratings)}",
        )
        for m in ranked[:_HARDEST]
    ]
    blocks.append(table(["Hardest moments", "Just before", "Mean rating", "Rated high"], hardest))
    return Section(title, blocks, lead)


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


def responses(digests: list[Digest]) -> Section:
    probes = [probe for digest in digests for probe in digest.answered]
    if not (times_s := _times_s(probes)):
        return Section("Responses", [])
    answers = [*map(str, range(1, digests[0].rating_levels + 1)), *{"X"} & {p.answer for p in probes}]
    groups = [[probe for probe in probes if probe.answer == answer] for answer in answers]
    longest_s = min(_LONGEST_RESPONSE_S, math.ceil(max(times_s)) or 1)
    with chart(2.7, 3) as (drawing, (counts, spread, by_answer)):
        colours = [
            MUTED if answer == "X" else COLOURS[int(answer) >= digests[0].high_from] for answer in answers
        ]
        counts.bar_label(counts.bar(answers, list(map(len, groups)), color=colours, width=0.7), padding=2)
        counts.set(title="Answers", xlabel="Answer", yticks=[])
        counts.spines["left"].set_visible(False)
        counts.margins(y=0.12)
        spread.hist(np.minimum(times_s, longest_s), np.linspace(0, longest_s, 31), rwidth=0.88)
        spread.set(
            title="Response time",
            xlabel="Seconds" + f" ({longest_s:g} or more in the last bar)" * (max(times_s) > longest_s),
        )
        spread.yaxis.get_major_locator().set_params(integer=True)
        for i, (group, colour) in enumerate(zip(map(_times_s, groups), colours, strict=True)):
            if group:
                low, middle, high = np.percentile(group, [25, 50, 75])
                by_answer.errorbar(i, middle, [[middle - low], [high - middle]], fmt="o", color=colour)
        by_answer.set(title="Median and quartiles, s", xlabel="Answer", xlim=(-0.6, len(answers) - 0.4))
        by_answer.set_xticks(range(len(answers)), answers)
        by_answer.set_ylim(0, 1.15 * by_answer.get_ylim()[1])
    columns = [
        "Participant",
        "Ratings",
        "Distracted (X)",
        "Mean rating",
        "Median time, s",
        "Longest, s",
        f"Under {_QUICK_S} s",
    ]
    people = table(columns, [_person_row(*pair) for pair in zip(labels_of(digests), digests, strict=True)])
    lead = f"{counted(len(probes), 'answer')}, given after {median(times_s):.1f} s at the median."
    return Section(
        "Responses", [figure(drawing), details("By participant", [people], opened=len(digests) <= 8)], lead
    )


def _association(points: list[tuple[float, float]], what: str) -> str:
    try:
        r = correlation(*map(list, zip(*points, strict=True))) if len(points) > 2 else math.nan
    except StatisticsError:  # everyone gave the same
        r = math.nan
    return f"r = {r:+.2f} across {counted(len(points), what)}. " if math.isfinite(r) else ""


def quizzes(digests: list[Digest]) -> Section:
    by_video: dict[str, list[tuple[float, float]]] = {}
    for digest in digests:
        for video, gain in quiz_gains(digest.quizzes).items():
            if given := [probe.rating for probe in digest.answered if probe.video == video and probe.rating]:
                by_video.setdefault(video, []).append((fmean(given), gain))
    if not by_video:
        return Section("Quiz gain", [])
    viewings = [point for points in by_video.values() for point in points]
    means = {
        video: (fmean(d for d, _ in points), fmean(g for _, g in points))
        for video, points in sorted(by_video.items())
    }
    with chart(3.6) as (drawing, axes):
        axes.axhline(0, color=MUTED, linewidth=0.6)
        for i, (video, centre) in enumerate(means.items()):
            colour = COLOURS[i % len(COLOURS)]
            axes.scatter(*zip(*by_video[video], strict=True), s=18, color=colour, alpha=0.4, linewidths=0)
            axes.scatter(*centre, s=90, color=colour, edgecolors="white", zorder=3, label=f" {_short(video)}")
        difficulty, gain_of = (list(values) for values in zip(*viewings, strict=True))
        if len(viewings) > 2 and len(set(difficulty)) > 1:
            slope, intercept = linear_regression(difficulty, gain_of)
            ends = np.array([min(difficulty), max(difficulty)])
            axes.plot(ends, intercept + slope * ends, "--", color=INK, linewidth=1)
        axes.set(xlabel="Mean difficulty rating", ylabel="Normalised gain")
        drawing.legend(loc="outside right upper", ncols=1 + len(means) // 16)
    caption = (
        f"{_association(viewings, 'viewing')}{_association(list(means.values()), 'video')}"
        "Small dots are viewings and large ones a video's mean. One person's viewings are not independent, "
        "so this describes the study and tests nothing."
    )
    rows = [(video, len(by_video[video]), f"{d:.2f}", f"{g:+.2f}") for video, (d, g) in means.items()]
    return Section(
        "Quiz gain",
        [figure(drawing, caption), table(["Video", "Viewings", "Mean rating", "Mean gain"], rows)],
        "Difficulty against learning. Gain is (post − pre) / (questions − pre); a perfect pre-test has none.",
    )
