"""The report's sections on a study's own probes and its label."""

from collections import Counter
from statistics import median

from engagekit.analysis.report.blocks import Section, Table
from engagekit.analysis.report.digest import Digest
from engagekit.core.events import Probe
from engagekit.core.text import natural_key

_TRIGGERS = {
    "cues": "A planned time or page",
    "interval": "An interval",
    "key": "A key press",
    "marker": "A marker",
    "estimate": "The live estimate",
}
_MOST_COLUMNS = 12


def probes(digests: list[Digest]) -> Section:
    by_rule: dict[tuple[str, str], list[tuple[str, Probe]]] = {}
    for digest in (digest for digest in digests if digest.designed):
        for probe in digest.probes:
            by_rule.setdefault((probe.probe, probe.trigger), []).append((digest.participant, probe))
    rows = []
    for (name, trigger), found in by_rule.items():
        asked = [probe for _, probe in found if probe.paused]
        times_s = [probe.response_time_s for probe in asked if probe.answered]
        answered = [len(times_s), f"{median(times_s):.1f}" if times_s else None] if asked else [None, None]
        rows.append(
            [name, _TRIGGERS.get(trigger, trigger), len({who for who, _ in found}), len(found), *answered]
        )
    caption = (
        "" if all(row[4] is not None for row in rows) else "A dash stands for a probe that asks nothing."
    )
    table = Table(["Probe", "Set off by", "People", "Times", "Answered", "Median time, s"], rows, caption)
    return Section("Probes", [table] if rows else [])


def label(digests: list[Digest]) -> Section:
    """The digests must have one label."""
    target = digests[0].target
    counts: dict[str, Counter[int]] = {}
    for digest in (digest for digest in digests if digest.designed):
        for showing, its in digest.classes.items():
            counts.setdefault(showing, Counter()).update(its)
    if target is None or not counts:
        return Section("Label", [])
    names = target.meaning.classes if target.meaning else tuple(map(str, target.steps))
    columns = {name: [number] for number, name in enumerate(names, 1)}
    if len(columns) > _MOST_COLUMNS:
        border, numbers = names[target.high_from - 1], range(1, len(names) + 1)
        columns = {f"Under {border}": [*numbers[: target.high_from - 1]]}
        columns[f"{border} or more"] = [*numbers[target.high_from - 1 :]]
    rows = [
        [showing, *(sum(its[number] for number in numbers) for numbers in columns.values()), its[0]]
        for showing, its in sorted(counts.items(), key=lambda pair: natural_key(pair[0]))
    ]
    caption = "The number of windows in each class."
    if any("#" in showing for showing in counts):
        caption += " #2 is a stimulus's second showing."
    if target.kind == "key":
        caption += " Those without a press are inferred, and their number says nothing about attention."
    lead = target.meaning.in_words() if target.meaning else f"The label is the probe's rating. {target.asked}"
    return Section("Label", [Table(["Stimulus", *columns, "No label"], rows, caption)], lead)
