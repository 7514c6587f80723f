"""The columns that all rows share: whose they are, where in the study, and under what conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from engagekit.analysis.tables.columns import Cells, factor_of
from engagekit.core.event_kinds import SessionInfo, VideoEnd, VideoStart
from engagekit.core.events import all_of
from engagekit.core.recording import Recording
from engagekit.sync.windows.placing import played_until_s
from engagekit.sync.windows.showings import Showing, showings_of


@dataclass(slots=True, eq=False)
class ShownStimulus:
    """One showing, over all the parts that it ran in."""

    number: int
    pieces: list[tuple[int, Showing]] = field(default_factory=list)
    """Each with the number of its part."""
    completed: bool = False

    @property
    def start(self) -> VideoStart:
        return self.pieces[0][1].start

    @property
    def levels(self) -> dict[str, str]:
        """A factor that markers changed on the way has no one level."""
        seen: dict[str, set[str]] = {}
        for _, shown in self.pieces:
            for levels in (shown.levels, *(changed for _, changed in shown.changes)):
                for factor, level in levels.items():
                    seen.setdefault(factor, set()).add(level)
        return {factor: min(levels) if len(levels) == 1 else "" for factor, levels in seen.items()}

    def cells(self) -> Cells:
        start = self.start
        # Sessions of the first release were one round for each lecture, and do not say so.
        position = start.position if start.step else self.number
        place: Cells = {"block": start.block, "position": position, "topic": start.topic}
        return place | {"stimulus": start.video, "showing": self.pieces[0][1].step}


def stimuli_shown(parts: Sequence[Recording]) -> dict[str, ShownStimulus]:
    """By step, in order, and without the practice."""
    found: dict[str, ShownStimulus] = {}
    for part in parts:
        earlier = [shown for each in found.values() for _, shown in each.pieces]
        ends = [end for end in all_of(part.events, VideoEnd) if not (end.skipped or end.practice)]
        for shown in showings_of(part.events, played_until_s(part), earlier):
            whole = found.setdefault(shown.step, ShownStimulus(shown.start.order or len(found) + 1))
            whole.pieces.append((part.part, shown))
            whole.completed |= any(
                end.step == shown.step if end.step else end.video == shown.start.video for end in ends
            )
    return found


def level_cells(info: SessionInfo, levels: Mapping[str, str]) -> Cells:
    given = {**(info.levels or {}), **levels}
    return {factor_of(name, its): given.get(name) or None for name, its in (info.factors or {}).items()}
