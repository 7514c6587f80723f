"""What an electrode's 10-20 name says about its place on the head."""

import re
from collections.abc import Sequence
from functools import lru_cache

_SITE = re.compile(r"(?<![a-z])(fp|af|f|ft|fc|t|c|tp|cp|p|po|o|a|m)(\d{1,2}|z)$")


def _site(label: str) -> str:
    found = _SITE.search(label.lower())
    return found[0] if found else ""


@lru_cache(maxsize=64)
def mirrors(labels: tuple[str, ...]) -> tuple[int, ...]:
    """Each electrode's counterpart on the other side of the head; itself if it has none."""
    rows = {_site(label): row for row, label in enumerate(labels)}
    found = list(range(len(labels)))
    for row, label in enumerate(labels):
        if (site := _SITE.search(label.lower())) and site[2] != "z":
            number = int(site[2])  # odd on the left, and the next even number on the right
            found[row] = rows.get(f"{site[1]}{number + 1 if number % 2 else number - 1}", row)
    return tuple(found)


def blink_groups(labels: Sequence[str]) -> list[list[int]]:
    """Sets of electrodes that show a blink alike, the one that shows it best first.

    A Muse's reference lies between the eyes. Its blinks are therefore largest at the ears, and upside down.
    """
    sites = [_site(label) for label in labels]
    poles, forehead, ears = (
        [row for row, site in enumerate(sites) if site in wanted]
        for wanted in ({"fp1", "fp2", "fpz"}, {"af3", "af4", "af7", "af8", "afz"}, {"tp9", "tp10"})
    )
    if poles:
        return [poles]
    return [group for group in (ears, forehead) if group] if forehead else []
