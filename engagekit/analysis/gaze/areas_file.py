"""``areas.toml``: reading it, and changing one entry while the rest stays as it was typed."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engagekit.analysis.gaze.areas import AreaShape, Corner, rectangle_between
from engagekit.core.errors import InputError, require_version
from engagekit.core.folder import AREAS
from engagekit.core.numbers import parse_time
from engagekit.core.outputs import rewritten
from engagekit.core.study_data import read_source
from engagekit.core.text import did_you_mean
from engagekit.core.toml import parse_toml

VERSION = 1
MAX_SHAPES, MAX_CORNERS, LONGEST_NAME = 2000, 200, 80
_KEYS = "name", "stimulus", "topic", "page", "from_s", "to_s", "rectangle", "polygon"
_DECIMALS = 4  # under a pixel on any screen
_NEW_FILE = f"""\
# Areas of interest. Places are shares of the picture's width and height, from its top left corner.
# A rectangle is [left, top, width, height], and a polygon a list of [x, y].
version = {VERSION}
"""


def read_areas(study: Path) -> list[AreaShape]:
    """Empty without the file. Raises ``InputError`` with the place of the first mistake."""
    path = study / AREAS
    return _shapes_in(read_source(path), path) if path.exists() else []


def change_area(study: Path, old: AreaShape | None, new: AreaShape | None) -> list[AreaShape]:
    """Add a shape (no ``old``), replace one, or remove one (no ``new``). Gives all that are now there."""
    import tomlkit

    path = study / AREAS
    source = read_source(path) if path.exists() else _NEW_FILE
    shapes, document = _shapes_in(source, path), tomlkit.parse(source)
    if old and old not in shapes:
        raise InputError(f"The area {old.name!r} was changed in {path} meanwhile. Look at it, and try again.")
    if not shapes:
        document.pop("areas", None)
    entries = document.setdefault("areas", tomlkit.aot())
    if old and new:
        entry, before, after = entries[shapes.index(old)], _entry(old), _entry(new)
        for key in _KEYS:
            if key not in after:
                entry.pop(key, None)
            elif after[key] != before.get(key):
                entry[key] = after[key]
    elif old:
        del entries[shapes.index(old)]
    elif new and isinstance(entries, tomlkit.items.Array):  # typed as areas = [{...}]
        entries.append(_entry(new))
    elif new:
        added = tomlkit.item(_entry(new))
        added.trivia.indent = "" if source.endswith("\n\n") else "\n"
        entries.append(added)
    source = tomlkit.dumps(document)
    shapes = _shapes_in(source, path)
    with rewritten(path) as unfinished:
        unfinished.write_text(source, encoding="utf-8")
    return shapes


def _entry(shape: AreaShape) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": shape.name}
    entry |= {"topic": shape.topic} if shape.topic else {"stimulus": shape.stimulus}
    entry |= {"page": shape.page} if shape.page else {}
    entry |= {"from_s": round(shape.from_s, 3)} if shape.from_s else {}
    entry |= {"to_s": round(shape.to_s, 3)} if math.isfinite(shape.to_s) else {}
    if not shape.is_rectangle:
        return entry | {"polygon": [[round(x, _DECIMALS), round(y, _DECIMALS)] for x, y in shape.corners]}
    left, top, right, bottom = (round(edge, _DECIMALS) for edge in shape.bounds)
    return entry | {"rectangle": [left, top, round(right - left, _DECIMALS), round(bottom - top, _DECIMALS)]}


def _shapes_in(source: str, path: Path) -> list[AreaShape]:
    try:
        data = parse_toml(source)
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML ({error}). Correct it in a text editor.") from error
    if "version" not in data:
        raise InputError(f"{path} does not say its version. Put the line `version = {VERSION}` at its top.")
    require_version(data["version"], VERSION, path)
    if stray := [key for key in data if key not in ("version", "areas")]:
        raise InputError(f"{path} has the unknown key {stray[0]!r}. Begin each area with a line [[areas]].")
    entries = data.get("areas", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"In {path}, `areas` is not a list of areas. Begin each with a line [[areas]].")
    if len(entries) > MAX_SHAPES:
        raise InputError(f"{path} has {len(entries):,} areas, past the limit of {MAX_SHAPES:,}. Remove some.")
    shapes = []
    for number, entry in enumerate(entries, 1):
        try:
            shapes.append(_shape(entry))
        except ValueError as error:
            named = f" ({str(entry['name'])[:LONGEST_NAME]})" if entry.get("name") else ""
            raise InputError(f"{path}, area {number}{named}: {error}") from None
    return shapes


def _shape(entry: Mapping[str, Any]) -> AreaShape:
    if stray := [key for key in entry if key not in _KEYS]:
        raise ValueError(f"The key {stray[0]!r} is unknown. {did_you_mean(stray[0], _KEYS)}")
    name, page = entry.get("name"), entry.get("page", 0)
    if not (isinstance(name, str) and name.strip() and len(name) <= LONGEST_NAME):
        raise ValueError(f"Give it a `name` in quotes, of up to {LONGEST_NAME} letters.")
    where = {key: entry[key] for key in ("stimulus", "topic") if key in entry}
    if len(where) != 1 or not all(isinstance(text, str) and text for text in where.values()):
        raise ValueError("Say what it lies on, with either `stimulus` or `topic` and the id in quotes.")
    if "page" in entry and (type(page) is not int or page < 1):
        raise ValueError("`page` is a whole number, from 1.")
    if page and ("from_s" in entry or "to_s" in entry):
        raise ValueError("It has both a page and times. Pages take `page`, and a video `from_s` and `to_s`.")
    from_s, to_s = _time(entry, "from_s", 0.0), _time(entry, "to_s", math.inf)
    if to_s <= from_s:
        raise ValueError(f"It ends at {to_s:g} s, which is not after its start at {from_s:g} s.")
    if ("rectangle" in entry) == ("polygon" in entry):
        raise ValueError("Give it either a `rectangle` or a `polygon`.")
    corners = _rectangle(entry["rectangle"]) if "rectangle" in entry else _polygon(entry["polygon"])
    shape = AreaShape(
        name.strip(), corners, "rectangle" in entry, **where, page=page, from_s=from_s, to_s=to_s
    )
    if not shape.narrowest(1, 1) > 0:
        raise ValueError("It has no surface. Give it both a width and a height.")
    return shape


def _time(entry: Mapping[str, Any], key: str, default: float) -> float:
    value = entry.get(key, default)
    if isinstance(value, str):
        value = parse_time(value)
    if type(value) not in (int, float) or not value >= 0:
        raise ValueError(f'`{key}` is a time in the video, in seconds or such as "1:30".')
    return float(value)


def _are_shares(values: object, count: int) -> bool:
    if not isinstance(values, list) or len(values) != count:
        return False
    return all(type(value) in (int, float) and 0 <= value <= 1 for value in values)


def _rectangle(values: Any) -> tuple[Corner, ...]:
    if _are_shares(values, 4):
        left, top, width, height = map(float, values)
        if max(corner := (round(left + width, 9), round(top + height, 9))) <= 1:
            return rectangle_between((left, top), corner)
    raise ValueError(
        "`rectangle` is [left, top, width, height] in shares of the picture, such as [0.6, 0.1, 0.3, 0.3], "
        "and must end within it."
    )


def _polygon(values: Any) -> tuple[Corner, ...]:
    if (
        isinstance(values, list)
        and 3 <= len(values) <= MAX_CORNERS
        and all(_are_shares(v, 2) for v in values)
    ):
        return tuple((float(x), float(y)) for x, y in values)
    raise ValueError(
        f"`polygon` is a list of 3 to {MAX_CORNERS} corners [x, y], each from 0 to 1, such as "
        "[[0.1, 0.1], [0.5, 0.1], [0.3, 0.6]]."
    )
