"""Whether curves, hardest moments and contrasts find what was planted, and nothing where nothing was.

    python -m benchmarks curves [--full]

Whole simulated studies go through ``tables``. Many more are drawn as bare values, to count false findings.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Figure, cpu_seconds
from engagekit.analysis.curves import study_findings
from engagekit.analysis.curves.contrasts import adjusted, contrast_of
from engagekit.analysis.curves.listing import list_moments
from engagekit.analysis.curves.measures import MeasureRule
from engagekit.analysis.curves.measuring import measure_session
from engagekit.analysis.curves.pooling import summarise
from engagekit.analysis.curves.values import Curve, Measure, PersonCurve
from engagekit.analysis.report import curve_sections
from engagekit.analysis.report.page import render_page
from engagekit.analysis.tables import write_tables
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study
from engagekit.sync.inputs import find_sessions
from engagekit.sync.reading import read_parts

PEOPLE = 16
PLANTED_S = 120, 180
STUDY = {
    "version": 2,
    "window_s": 20,
    "baseline_s": 60,
    "devices": [{"device": name} for name in ("polar", "band", "beam")],
    "factors": [{"id": "pace", "assign": "between", "levels": ["slow", "fast"]}],
    "stimuli": [{"file": f"{name}.mp4", "probes_s": list(range(30, 300, 30))} for name in ("waves", "tides")],
}
CASES = {
    "none": "nothing",
    "stretch": "waves@2:00-3:00",
    "condition": "pace=fast",
    "both": "pace=fast,waves@2:00-3:00",
}
HARDER = {"rating": 1, "lapses": 1, "drifting": 1, "skewed": -1, "rare": 1, "heavy": -1}


def noise(random: np.random.Generator, kind: str, people: int) -> np.ndarray:
    """(people, points) with no place like another, and the shapes that mislead a t test."""
    points = 8 if kind in ("rating", "lapses") else 30
    smooth = random.normal(size=(people, points))
    for point in range(1, points):
        smooth[:, point] = 0.7 * smooth[:, point - 1] + np.sqrt(1 - 0.7**2) * smooth[:, point]
    own = smooth + random.normal(size=(people, 1))
    values = {
        "rating": np.clip(np.rint(2.5 + own), 1, 5),
        "lapses": 100.0 * (own > -1),
        "drifting": own,
        "skewed": np.exp(own),
        "rare": 6.0 * random.poisson(0.03, own.shape),
        "heavy": random.standard_t(2, own.shape),
    }[kind]
    return np.where(random.random(values.shape) < 0.1, np.nan, values)


def curves_of(values: np.ndarray, timeline: str, kind: str) -> Iterator[Curve]:
    """For everyone, and for each half."""
    rule, starts = (
        MeasureRule(Measure(kind, kind, "", ""), HARDER[kind]),
        np.arange(values.shape[1], dtype=np.float64),
    )
    people = [PersonCurve(f"P{n}", "1", "", Path(), row) for n, row in enumerate(values)]
    for factor, level, rows in (
        ("", "", slice(None)),
        ("half", "a", slice(0, None, 2)),
        ("half", "b", slice(1, None, 2)),
    ):
        summary = summarise(values[rows], rule)
        yield Curve(timeline, rule.measure, factor, level, starts, starts + 1, *summary, tuple(people[rows]))


def null_study(seed: int, people: int) -> tuple[bool, bool, float]:
    """Whether a moment is listed, whether a contrast is clear, and how many intervals hold the true mean."""
    random, curves, contrasts = np.random.default_rng([seed, people]), [], []
    for kind in HARDER:
        lectures = [noise(random, kind, people) for _ in range(2)]
        curves += [curve for n, values in enumerate(lectures) for curve in curves_of(values, str(n), kind)]
        first, second = ({f"P{n}": mean for n, mean in enumerate(np.nanmean(its, 1))} for its in lectures)
        halves = {level: dict(list(first.items())[start::2]) for start, level in enumerate("ab")}
        contrasts.append(contrast_of(curves[-1].measure, "half", "a", "b", False, halves))
        contrasts.append(
            contrast_of(curves[-1].measure, "lecture", "a", "b", True, {"a": first, "b": second})
        )
    held = [
        (curve.low <= 0)[known] & (curve.high >= 0)[known]
        for curve in curves
        if curve.measure.name == "drifting" and (known := np.isfinite(curve.low)).any()
    ]
    hard, others = list_moments(curves, HARDER | {"lapses": None})
    listed = [*hard, *(one for one in others if one.kind == "unusual")]
    return bool(listed), any(one.is_clear for one in adjusted(contrasts)), float(np.concatenate(held).mean())


def null_draws(runs: int) -> Iterator[Figure]:
    for people in (8, 16, 40):
        moments, contrasts, held = np.mean([null_study(seed, people) for seed in range(runs)], 0)
        allowed, of = 0.05 + 2 * np.sqrt(0.05 * 0.95 / runs), f"{runs} draws of noise, {people} people"
        yield Figure(f"Any moment listed, {of}", f"{moments:.1%}", target="5%", met=moments <= allowed)
        yield Figure(f"Any clear contrast, {of}", f"{contrasts:.1%}", target="5%", met=contrasts <= allowed)
        yield Figure(f"Intervals that hold the mean, {of}", f"{held:.1%}", target="95%", met=held > 0.94)


def found_draws(runs: int) -> Iterator[Figure]:
    """One of the twelve curves rises by one SD of a person's noise, in five of its thirty points."""
    for people in (8, 16, 40):
        found = elsewhere = shown = 0
        for seed in range(runs):
            random = np.random.default_rng([seed, people, 1])
            drawn = {(str(n), kind): noise(random, kind, people) for n in range(2) for kind in HARDER}
            drawn["0", "drifting"][:, 10:15] += 1
            curves = [curve for key, values in drawn.items() for curve in curves_of(values, *key)]
            listed, others = list_moments(curves, HARDER)
            shown += any(one.timeline == "0" and 10 <= one.peak < 15 for one in (*listed, *others))
            right = [one.timeline == "0" and one.start < 15 and one.end > 10 for one in listed]
            found, elsewhere = found + any(right), elsewhere + (not all(right))
        result = f"found in {found / runs:.0%}; another listed in {elsewhere / runs:.0%}"
        result += f"; found or the hardest-looking in {shown / runs:.0%}"
        yield Figure(f"A stretch of 1 SD in one measure, {runs} draws, {people} people", result)


def simulated(folder: Path, case: str, seed: int) -> Path:
    design = folder / "design"
    if not design.exists():
        save_study(design, STUDY)
    effects = ["none" if case == "none" else CASES[case]]
    made = folder / f"{case}-{seed}"
    return simulate_study(made, PEOPLE, study=design, effects=effects, seed=seed, jobs=1, note=lambda _: None)


def judged(case: str, moments: pd.DataFrame, contrasts: pd.DataFrame) -> tuple[str, bool]:
    listed = [(one.timeline, one.level or "everyone", one.start, one.end) for one in moments.itertuples()]
    clear = contrasts[contrasts["p_adjusted"] < 0.05]
    said = "; ".join(f"{name} {start:g} to {end:g} s for {who}" for name, who, start, end in listed)
    said = f"{said or 'no moment'}; {', '.join(clear['measure']) or 'no contrast'}"
    if case in ("none", "condition"):
        places_right = not listed
    else:
        wanted = "waves", "fast" if case == "both" else "everyone"
        places_right = [one[:2] for one in listed] == [wanted] and np.allclose(
            listed[0][2:], PLANTED_S, atol=20
        )
    # A minute of ten in one condition is a true difference, but too small a one to ask for.
    contrasts_right = {"condition": len(clear) > 0, "both": True}.get(case, clear.empty)
    return said, places_right and contrasts_right


def whole_studies(folder: Path, seeds: int) -> Iterator[Figure]:
    for case, planted in CASES.items():
        for seed in range(seeds):
            study = simulated(folder, case, seed)
            tables = write_tables(study, study / "tables", jobs=1).tables
            said, right = judged(case, tables["moments"].fillna({"level": ""}), tables["contrasts"])
            yield Figure(f"{PEOPLE} people, seed {seed}, planted {planted}", said, met=right)


def costs(folder: Path) -> Iterator[Figure]:
    [session] = find_sessions([simulate_study(folder / "long", 1, jobs=1, baseline_s=120)])
    added_s = cpu_seconds(lambda: measure_session(session)) - cpu_seconds(lambda: read_parts(session))
    what = "Curves of a new session, 40 min with six devices, beyond reading it"
    yield Figure(what, f"{added_s:.2f} s", target="about 1 s", met=added_s < 1.5)
    study = folder / "both-0"
    yield Figure(f"Findings of {PEOPLE} kept sessions", f"{cpu_seconds(lambda: study_findings(study)):.2f} s")
    findings = study_findings(study)
    drawn_s = cpu_seconds(lambda: render_page("", curve_sections.sections(findings)))
    yield Figure("Their sections of the report", f"{drawn_s:.2f} s")


def measure(full: bool = False) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch, "cache"))
        yield from whole_studies(Path(scratch), 5 if full else 1)
        yield from costs(Path(scratch))
    yield from null_draws(2000 if full else 200)
    yield from found_draws(500 if full else 50)
