"""Tile tables: where each person is in a meeting recording, when, and whether they consented."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.streams import Array
from engagekit.core.tables import read_table

_BOX = {"x": 0, "y": 0, "width": 16, "height": 16}
"""With the least of each, in pixels."""
_MOST_PX = 8192
_ANSWERS = ("no/n/false/0", "yes/y/true/1")


@dataclass(frozen=True, slots=True)
class Tile:
    """With its defaults, the whole of a video."""

    participant: str = ""
    start_s: float = 0.0
    end_s: float = math.inf
    box: tuple[int, ...] = ()
    """x, y, width and height in pixels, from the top left."""
    consent: bool = True

    def shown_at(self, time_s: float) -> bool:
        return self.start_s <= time_s < self.end_s


def crop(rgb: Array, tile: Tile, tiles: Sequence[Tile], time_s: float) -> Array:
    """The tile's picture, black wherever it overlaps the tile of someone who did not consent."""
    if not tile.box:
        return rgb
    x, y, width, height = tile.box
    picture = rgb[y : y + height, x : x + width].copy()
    if picture.shape[0] < height / 2 or picture.shape[1] < width / 2:
        raise InputError(
            f"The tile of {tile.participant} from {tile.start_s:g} s lies mostly outside the picture, which "
            f"is {rgb.shape[1]} x {rgb.shape[0]} pixels. Correct the tile table."
        )
    for other in tiles:
        if not other.consent and other.shown_at(time_s):
            left, top = other.box[0] - x, other.box[1] - y
            right, bottom = left + other.box[2], top + other.box[3]
            picture[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] = 0
    return picture


def read_tiles(path: Path, videos: Sequence[Path]) -> tuple[dict[Path, list[Tile]], list[str]]:
    """Each video's tiles, and notes. One refusal anywhere in the table leaves a person out everywhere."""
    # Every process that measures faces imports this file, and needs no pandas.
    from engagekit.analysis.vision.cells import codes, numbers, texts

    required = ["participant", "start_s", "end_s", *_BOX, "consent"]
    if len(videos) > 1:
        required.append("video")
    table = read_table(path, required=required, text=["participant", "video", "consent"])
    people, consents = texts(table, "participant", path), codes(table, "consent", _ANSWERS, path)
    starts, ends = numbers(table, "start_s", path), numbers(table, "end_s", path)
    sides = [
        numbers(table, name, path, least, _MOST_PX, whole=True).astype(int).tolist()
        for name, least in _BOX.items()
    ]
    names = texts(table, "video", path) if "video" in table else [videos[0].name] * len(table)
    refused = {person.casefold() for person in people[consents == 0]}
    spelled: dict[str, str] = {}
    tiles: dict[Path, list[Tile]] = {video: [] for video in videos}
    notes = [f"People left out for lack of consent: {len(refused)}."] if refused else []
    for row, (person, name, *box) in enumerate(zip(people, names, *sides, strict=True)):
        where, consent = f"{path}, data row {row + 1}", person.casefold() not in refused
        if consent and not re.fullmatch(r"\w([\w .-]{0,80}\w)?", person):
            raise InputError(f"{where}: {person!r} cannot name a folder. Use letters, digits and hyphens.")
        if ends[row] <= starts[row]:
            raise InputError(f"{where}: end_s is not after start_s. Correct the times.")
        person = spelled.setdefault(person.casefold(), person)  # noqa: PLW2901
        matches = [
            video for video in videos if name.casefold() in (video.name.casefold(), video.stem.casefold())
        ]
        if len(matches) > 1:
            raise InputError(f"{where}: several videos are called {name}. Give each a name of its own.")
        if not matches and len(videos) > 1:
            notes.append(f"{path} names the video {name}, which is not in the folder.")
        for video in matches:
            tiles[video].append(Tile(person, float(starts[row]), float(ends[row]), tuple(box), consent))
    for own in tiles.values():
        own.sort(key=lambda tile: (tile.participant, tile.start_s))
        _refuse_overlaps(own, path)
    return tiles, list(dict.fromkeys(notes))


def _refuse_overlaps(ordered: Sequence[Tile], path: Path) -> None:
    for first, second in pairwise(tile for tile in ordered if tile.consent):
        if first.participant == second.participant and second.start_s < first.end_s:
            raise InputError(
                f"{path}: {first.participant} has two tiles at {second.start_s:g} s. End one before the "
                "next starts."
            )
