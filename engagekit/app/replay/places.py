"""When, in a replay, a place on a stimulus was on show."""

from engagekit.probes.data.review import Review
from engagekit.sync.windows.showings import showings_of

_ONTO_PAGE_S = 0.5
_BEFORE_END_S = 0.05


def time_of_place(review: Review, step: str, place: float) -> float | None:
    """The first time at the place, or at the nearest that was shown. None if there is no such showing.

    Args:
        step: The showing's key.
        place: In seconds, or for pages in pages from 0.
    """
    candidates: list[tuple[float, float]] = []  # how far from the place, and when
    for part in review.parts:
        showings = showings_of(part.recording.events, part.end_s - part.shift_s)
        for showing in (each for each in showings if each.step == step):
            if showing.start.medium == "pages" and showing.pages:
                ends_s = [*(turned_s for turned_s, _ in showing.pages[1:]), part.end_s - part.shift_s]
                for (turned_s, page), end_s in zip(showing.pages, ends_s, strict=True):
                    time_s = min(turned_s + _ONTO_PAGE_S, (turned_s + end_s) / 2)
                    candidates.append((abs(page - 1 - int(place)), time_s + part.shift_s))
                continue
            for stretch in showing.playing:
                lasted_s = max(stretch.end_s - stretch.start_s - _BEFORE_END_S, 0)
                into_s = min(max(place - stretch.position_s, 0), lasted_s)
                missed_by = round(abs(stretch.position_s + into_s - place), 3)
                candidates.append((missed_by, stretch.start_s + into_s + part.shift_s))
    return min(candidates)[1] if candidates else None
