"""The one result of every evaluation, and the ways to show, save and open it.

A result is its stored fields. Its kind lays them out as sections of tables and charts, and each presenter
reads only those sections: so a table added to a layout appears on the page and among the CSV files at once.
The terminal's presenter is in the ``cli`` package.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from engagekit.analysis.report import camera, evaluations, page
from engagekit.analysis.report.blocks import MISSING, Fields, Section, Table, unfolded
from engagekit.core.errors import InputError, require_version
from engagekit.core.register import check_target, output
from engagekit.core.tables import write_table
from engagekit.core.text import strict_json

EVALUATION = "engagekit-evaluation"
ABLATION = "engagekit-ablation"
CAMERA = "engagekit-camera-results"
FORMAT_VERSION = 1
_ENDINGS = {".csv": "the table", ".html": "a report", ".json": "the figures"}
_SIMULATED = "These windows are simulated. The scores say nothing about accuracy on people."


class _Layout(NamedTuple):
    title: str
    sections: Callable[[Fields], Iterable[Section]]


_MODEL_LAYOUTS = {
    EVALUATION: _Layout("Model results", evaluations.evaluation_sections),
    ABLATION: _Layout("Sensor ablation", evaluations.ablation_sections),
}
_CAMERA_LAYOUTS = {
    "daisee-labels": _Layout("DAiSEE labels", camera.daisee_labels),
    "daisee-scores": _Layout("The DAiSEE method", camera.daisee_scores),
    "daisee-cnn": _Layout("The DAiSEE emotion network", camera.daisee_cnn),
    "open-annotations": _Layout("HELP annotations", camera.open_annotations),
    "open-samples": _Layout("OPEN samples", camera.open_samples),
    "open-scores": _Layout("The OPEN method", camera.open_scores),
    "timeline": _Layout("Engagement timeline", camera.timeline),
}


class Result(dict[str, Any]):
    """What an evaluation found: a dict of plain JSON values, which shows as its tables in a notebook."""

    _sources: Sequence[Path] = ()

    def made_from(self, sources: Iterable[Path]) -> Self:
        """Remember the files behind it, so that a withdrawal finds whatever is saved from it."""
        self._sources = [source.absolute() for source in sources]
        return self

    @property
    def _from_camera(self) -> bool:
        return bool(self["format"] == CAMERA)

    @property
    def _kind(self) -> str:
        return "camera results" if self._from_camera else "evaluation"

    @property
    def _layout(self) -> _Layout:
        return _CAMERA_LAYOUTS[self["kind"]] if self._from_camera else _MODEL_LAYOUTS[self["format"]]

    @property
    def simulated(self) -> bool:
        """Whether it was computed from simulated data."""
        return bool(self.get("simulated"))

    def notes(self) -> list[str]:
        """What a reader must know about these figures."""
        notes = list(self.get("notes") or ()) if self._from_camera else evaluations.notes_of(self)
        return [_SIMULATED, *notes] if self.simulated else notes

    def sections(self) -> list[Section]:
        """Its tables and charts, as a report sets them out."""
        sections = list(self._layout.sections(self))
        if self._from_camera and self.get("notes"):
            sections.append(Section("Notes", [page.bullets(self["notes"])]))
        return sections

    def summary(self) -> list[tuple[Section, Table]]:
        """Each section that has tables, with the first of them. The terminal and a notebook show these."""
        return [(section, tables[0]) for section in self.sections() if (tables := _tables_in(section))]

    def _repr_html_(self) -> str:
        return page.render_for_notebook(self.summary(), self.notes())

    def to_html(self) -> str:
        """A page with every table and chart, which needs no network."""
        subtitle = "" if self._from_camera else self["source"]
        return page.render_page(self._layout.title, self.sections(), subtitle, self.simulated)

    def to_json(self) -> str:
        """The fields as text that any language reads, with null for NaN."""
        return strict_json(self, indent=1)

    def to_csv(
        self, folder: Path | str, *, sources: Sequence[Path | str] = (), force: bool = False
    ) -> list[Path]:
        """Write each table to a CSV file of its own, and return their paths.

        Args:
            folder: Where to write. It is made if need be, and its other files are left alone.
            sources: The files that the result was computed from. Their study then knows of the new files,
                and erases them when one of its participants withdraws.
            force: Replace files of the same names.
        """
        if Path(folder).suffix.lower() == ".csv":
            raise InputError(f"to_csv writes several files, so give a folder. For {folder} alone, use save.")
        tables = [table for section in self.sections() for table in _tables_in(section) if table.name]
        paths = [Path(folder, name) for name in _file_names(tables)]
        for path in paths:
            check_target(path, force=force)
        for path, table in zip(paths, tables, strict=True):
            with output(path, self._kind, sources, force=force) as draft:
                self._write_csv(table, draft.path)
        return paths

    def save(self, out: Path | str, *, sources: Sequence[Path | str] = (), force: bool = False) -> None:
        """Write one file.

        Args:
            out: Ends in ``.html`` for a page, ``.json`` for the fields, which ``report`` opens, or ``.csv``
                for the first table.
            sources: As for ``to_csv``.
            force: Replace the file if it exists.
        """
        out = Path(out)
        check_result_path(out, sources, force=force, endings=tuple(_ENDINGS))
        with output(out, self._kind, sources, force=force) as draft:
            match out.suffix.lower():
                case ".html":
                    draft.path.write_text(self.to_html(), encoding="utf-8")
                case ".json":
                    draft.path.write_text(self.to_json(), encoding="utf-8")
                case ".csv":
                    _, table = self.summary()[0]
                    self._write_csv(table, draft.path)

    def _write_csv(self, table: Table, path: Path) -> None:
        import pandas as pd

        if table.records:
            frame = pd.DataFrame(table.records)
        else:
            rows = [[None if cell == MISSING else cell for cell in row] for row in table.rows]
            frame = pd.DataFrame(rows, columns=table.columns)
        if self.simulated:
            frame["simulated"] = True
        write_table(frame, path)


def _tables_in(section: Section) -> list[Table]:
    return [block for block in unfolded(section.blocks) if isinstance(block, Table)]


def _file_names(tables: Iterable[Table]) -> list[str]:
    """A table's name may hold a plug-in's, so it is made safe, and distinct, on every file system."""
    names: list[str] = []
    for table in tables:
        stem = re.sub(r"\W+", "-", table.name).lower()
        while f"{stem}.csv" in names:
            stem += "-again"
        names.append(f"{stem}.csv")
    return names


def camera_result(kind: str, **fields: object) -> Result:
    return Result(format=CAMERA, format_version=FORMAT_VERSION, kind=kind, **fields)


def check_result_path(
    out: Path, sources: Iterable[Path | str], *, force: bool, endings: Sequence[str]
) -> None:
    """Call this before the work, so that a bad name does not cost its result."""
    if out.suffix.lower() not in endings:
        choices = " or ".join(f"{ending} ({_ENDINGS[ending]})" for ending in endings)
        raise InputError(f"{out} must end in {choices}.")
    if out.resolve() in [Path(source).resolve() for source in sources]:
        raise InputError(f"Cannot write the result to {out}, which it is computed from. Give a new name.")
    check_target(out, force=force)


def read_result(path: Path) -> Result:
    """Open a saved result, and refuse one that lacks anything that its tables and charts read."""
    # Here, so that each process that fits models does not load pydantic.
    from engagekit.analysis.report import saved
    from engagekit.analysis.store import require_fields

    try:
        result = Result(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a saved result ({error}).") from None
    if result.get("format") not in (EVALUATION, ABLATION, CAMERA):
        raise InputError(
            f"{path} does not hold model results. Make them with `engagekit evaluate -o {path.name}`."
        )
    require_version(result.get("format_version"), FORMAT_VERSION, path)
    kind = result.get("kind")
    if result["format"] == CAMERA and not (isinstance(kind, str) and kind in _CAMERA_LAYOUTS):
        raise InputError(f"{path} is of the unknown kind {kind!r}. Compute it again, or upgrade engagekit.")
    expected = saved.FIELDS[result["kind"] if result["format"] == CAMERA else result["format"]]
    require_fields(expected, result, path, "Compute the result again.")
    return result
