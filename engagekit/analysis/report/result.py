"""The one result of every evaluation, and the ways to show, save and open it.

A result is its stored fields. Its kind lays them out as sections of tables and charts, and each presenter
reads only those sections: so a table added to a layout appears on the page and among the CSV files at once.
The terminal's presenter is in the ``cli`` package.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from engagekit.analysis.report import ablations, camera, evaluations, methods, page, result_folder, tidy
from engagekit.analysis.report.blocks import MISSING, Chart, Fields, Section, Table, unfolded
from engagekit.analysis.report.charts import to_svg_file
from engagekit.analysis.report.result_folder import file_names, is_folder
from engagekit.analysis.report.score_tables import notes_of
from engagekit.core.errors import InputError, require_version
from engagekit.core.register import check_target, output
from engagekit.core.scratch import scratch_folder
from engagekit.core.tables import write_table
from engagekit.core.text import strict_json

if TYPE_CHECKING:
    import pandas as pd

EVALUATION = "engagekit-evaluation"
ABLATION = "engagekit-ablation"
CAMERA = "engagekit-camera-results"
FORMAT_VERSION = 1
FOLDER = ""
"""Among the endings that an output may have, this stands for a folder."""
_ENDINGS = {".html": "a report", ".json": "the figures", ".csv": "the table"}
_SIMULATED = "These windows are simulated. The scores say nothing about accuracy on people."


class _Layout(NamedTuple):
    title: str
    sections: Callable[[Fields], Iterable[Section]]


_MODEL_LAYOUTS = {
    EVALUATION: _Layout("Model results", evaluations.evaluation_sections),
    ABLATION: _Layout("Sensor ablation", ablations.ablation_sections),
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
        notes = list(self.get("notes") or ()) if self._from_camera else notes_of(self)
        return [_SIMULATED, *notes] if self.simulated else notes

    def sections(self) -> list[Section]:
        """Its tables and charts, as a report sets them out."""
        sections = list(self._layout.sections(self))
        if self._from_camera and self.get("notes"):
            sections.append(Section("Notes", [page.bullets(self["notes"])]))
        return sections

    def summary(self) -> list[tuple[Section, Table]]:
        """The main tables, each with its section. The terminal and a notebook show these."""
        return [
            (section, table)
            for section in self.sections()
            for place, table in enumerate(_tables_in(section))
            if place == 0 or table.headline
        ]

    def _repr_html_(self) -> str:
        return page.render_for_notebook(self.summary(), self.notes())

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """A notebook stores this beside the tables. As a dict, it would be every participant's ratings."""
        printer.text(f"<{self._layout.title}. {self.get('conclusion', '')} See .scores() and .keys()>")

    def scores(self) -> "pd.DataFrame":
        """A row for each model, or each size of an ablation, with intervals in columns of their own."""
        if self._from_camera:
            return self._frame_of(self.summary()[0][1])
        return self._frame(tidy.score_records(self))

    def comparisons(self) -> "pd.DataFrame":
        """A row for each paired comparison. A difference is the first's figure less that of ``versus``."""
        self._require("settings", "paired comparisons")
        return self._frame(tidy.comparison_records(self))

    def predictions(self) -> "pd.DataFrame":
        """A row for each model, repeat and window, with what was predicted while it was held out."""
        self._require("held_out", "predictions for each window")
        return self._frame(tidy.prediction_table(self))

    def methods(self) -> str:
        """A paragraph for a paper, then the version and every setting."""
        self._require("settings", "settings")
        return f"{methods.methods_paragraph(self)}\n\n{methods.settings_of(self)}\n"

    def _require(self, key: str, what: str) -> None:
        if key not in self:
            raise InputError(f"This result holds no {what}. Make one with `evaluate` or `ablate`, and -o.")

    def _frame(self, records: Any, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(records, columns=columns)
        if not self._from_camera:  # in a saved result, a figure that no row has is None throughout
            frame = frame.astype(dict.fromkeys(frame.columns[frame.isna().all()], float))
        return frame.assign(simulated=True) if self.simulated else frame

    def _frame_of(self, table: Table) -> "pd.DataFrame":
        if table.records:
            return self._frame(table.records)
        rows = [[None if cell == MISSING else cell for cell in row] for row in table.rows]
        return self._frame(rows, table.columns)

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
            sources: The files that the result was computed from, if it does not know them, as for a
                DataFrame. Their study then erases the new files when one of its participants withdraws.
            force: Replace files of the same names.
        """
        if Path(folder).suffix.lower() == ".csv":
            raise InputError(f"to_csv writes several files, so give a folder. For {folder} alone, use save.")
        tables = [table for section in self.sections() for table in _tables_in(section) if table.name]
        paths = [Path(folder, name) for name in file_names((table.name for table in tables), ".csv")]
        for path in paths:
            check_target(path, force=force)
        for path, table in zip(paths, tables, strict=True):
            with output(path, self._kind, [*sources, *self._sources], force=force) as draft:
                write_table(self._frame_of(table), draft.path)
        return paths

    def save(self, out: Path | str, *, sources: Sequence[Path | str] = (), force: bool = False) -> list[str]:
        """Write one file, or a folder with all that a paper needs. Return what the user should know of it.

        Args:
            out: Ends in ``.html`` for a page, ``.json`` for the fields, which ``report`` opens, or ``.csv``
                for the scores. For an evaluation or an ablation, a name without an ending is a folder, with
                all three, the comparisons, folds and predictions as CSV, SVG figures and the methods.
            sources: As for ``to_csv``.
            force: Replace it if it exists. Files of your own in a folder are kept.
        """
        out, sources = Path(out), [*sources, *self._sources]
        endings = [*_ENDINGS] if self._from_camera else [*_ENDINGS, FOLDER]
        check_result_path(out, sources, force=force, endings=endings)
        with output(out, self._kind, sources, force=force) as draft:
            match FOLDER if is_folder(out) else out.suffix.lower():
                case ".html":
                    draft.path.write_text(self.to_html(), encoding="utf-8")
                case ".json":
                    draft.path.write_text(self.to_json(), encoding="utf-8")
                case ".csv":
                    write_table(self.scores(), draft.path)
                case _:
                    self._fill(draft.path)
        return draft.notes

    def _fill(self, folder: Path) -> None:
        (folder / result_folder.FIGURES).mkdir(parents=True)
        for name, frame in self._tidy_tables():
            write_table(frame, folder / f"{name}.csv")
        (folder / result_folder.FIELDS).write_text(self.to_json(), encoding="utf-8")
        if "settings" in self:
            (folder / result_folder.METHODS).write_text(self.methods(), encoding="utf-8")
        sections = self.sections()
        blocks = (block for section in sections for block in unfolded(section.blocks))
        charts = [block for block in blocks if isinstance(block, Chart)]
        svgs = {chart: to_svg_file(chart.draw(), simulated=self.simulated) for chart in charts}
        for chart, name in zip(charts, file_names((chart.name for chart in charts), ".svg"), strict=True):
            (folder / result_folder.FIGURES / name).write_bytes(svgs[chart])
        html = page.render_page(
            self._layout.title, sections, self["source"], self.simulated, svgs.__getitem__
        )
        (folder / result_folder.PAGE).write_text(html, encoding="utf-8")

    def _tidy_tables(self) -> Iterator[tuple[str, "pd.DataFrame"]]:
        yield "scores", self.scores()
        yield "folds", self._frame(tidy.fold_records(self))
        if tidy.comparison_records(self):
            yield "comparisons", self.comparisons()
        if "held_out" in self:
            yield "predictions", self.predictions()


def _tables_in(section: Section) -> list[Table]:
    return [block for block in unfolded(section.blocks) if isinstance(block, Table)]


def camera_result(kind: str, **fields: object) -> Result:
    return Result(format=CAMERA, format_version=FORMAT_VERSION, kind=kind, **fields)


def check_result_path(
    out: Path, sources: Iterable[Path | str], *, force: bool, endings: Sequence[str]
) -> None:
    """Call this before the work, so that a bad name does not cost its result."""
    ending = FOLDER if is_folder(out) else out.suffix.lower()
    if ending not in endings:
        choices = " or ".join(f"{one} ({what})" for one, what in _ENDINGS.items() if one in endings)
        folder = ", or have no ending (a folder with everything)" if FOLDER in endings else ""
        raise InputError(f"{out} must end in {choices}{folder}.")
    if out.resolve() in [Path(source).resolve() for source in sources]:
        raise InputError(f"Cannot write the result to {out}, which it is computed from. Give a new name.")
    check_target(out, force=force)
    if ending == FOLDER:
        result_folder.require_room(out)
    with scratch_folder(out if out.is_dir() else out.resolve().parent, out):
        pass  # only an attempt shows whether one may write there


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
    return result.made_from([path])
