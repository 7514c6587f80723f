"""What the app makes from a study's data, each in its own place under ``derived/``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.folder import DERIVED, session_folders
from engagekit.core.progress import Progress, no_progress
from engagekit.core.study_data import path_in
from engagekit.probes.data.freshness import REPORT, TABLES, is_stale, noting_sources
from engagekit.probes.study.file import load_study, study_file

WINDOWS = "windows.h5"
DEFAULT_MODEL = "ridge"
_LEFT_OUT = "Left out: "


@dataclass(frozen=True, slots=True)
class Job:
    study: Path
    out: Path
    model: str
    progress: Progress


@dataclass(frozen=True, slots=True)
class DerivedFile:
    title: str
    about: str
    name: str
    write: Callable[[Job], list[str]]
    """Gives what the user should know: notes, and recordings that could not be used."""

    def path(self, study: Path, model: str) -> Path:
        return study / DERIVED / self.name.format(model=model)

    def make(self, study: Path, model: str, progress: Progress) -> list[str]:
        with noting_sources(path := self.path(study, model), study):
            return self.write(Job(study, path, model, progress))


@dataclass(frozen=True, slots=True)
class Updated:
    made: list[Path]
    current: list[Path]
    """Those that were up to date already."""
    failures: list[str]
    """Each output that could not be made, with the reason, and each session that was left out of one."""
    notes: list[str]
    """What the user should know about those that were made."""


def outdated(study: Path, model: str = DEFAULT_MODEL) -> list[DerivedFile]:
    """What ``update_all`` would make: all that is stale, and the report and the tables if there are none."""
    paths = {file: file.path(study, model) for file in _in_order_of_making()}
    return [file for file, path in paths.items() if _is_due(path, study) and not _is_live_model(path, study)]


def _is_due(path: Path, study: Path) -> bool:
    return is_stale(path, study) if path.exists() else path.name in (REPORT, TABLES)


def _in_order_of_making() -> list[DerivedFile]:
    """The windows come before all that is made from them, and the tables and the report after the models."""
    files = [file for group in DERIVED_FILES.values() for file in group]
    return sorted(files, key=lambda file: (file.name != WINDOWS, file.name == REPORT, file.name == TABLES))


def update_all(study: Path | str, model: str = DEFAULT_MODEL, progress: Progress = no_progress) -> Updated:
    """Make again each output in a study's ``derived`` folder that is out of date.

    The report and the tables are also made if there are none. One that fails does not stop the others.

    Args:
        study: The study's folder or file.
        model: Whose evaluation and trained model to bring up to date, if they were made before.
        progress: Called with ``(done, total, what)``, from the beginning for each output.
    """
    folder = study_file(Path(study)).parent
    if not session_folders(folder):
        raise InputError(f"The study {folder} has no recordings yet. Run a participant first.")
    updated, due_at_first = Updated([], [], [], []), outdated(folder, model)
    for file in _in_order_of_making():
        path = file.path(folder, model)
        if file not in due_at_first and not _is_due(path, folder):  # as it is after a new evaluation
            updated.current.extend([path] if path.exists() else [])
            continue
        if _is_live_model(path, folder):
            updated.notes.append(f"{path} is out of date, and was kept: it is the study's live_model.")
            continue
        try:
            notes = file.make(folder, model, partial(_titled, file.title, progress))
        except (EngagekitError, OSError) as error:
            updated.failures.append(f"{file.title}: {error}")
        else:
            updated.made.append(path)
            for note in notes:
                said = updated.failures if note.startswith(_LEFT_OUT) else updated.notes
                said.extend([] if note in said else [note])
    return updated


def _is_live_model(path: Path, study: Path) -> bool:
    """Nobody should meet another model than the participant before them, unless the lab decides so."""
    if path.suffix != ".model":
        return False
    try:
        written = load_study(study, draft=True).live_model
    except InputError:  # so it may be
        return True
    return bool(written) and path_in(study, written).resolve() == path.resolve()


def _titled(title: str, progress: Progress, done: float, total: float, what: str) -> None:
    progress(done, total, f"{title}: {what}")


def _failed(failures: list[str]) -> list[str]:
    return [_LEFT_OUT + failure for failure in failures]


def _windows(job: Job) -> list[str]:
    from engagekit.sync.windows import write_windows

    written = write_windows([job.study], job.out, force=True, progress=job.progress)
    return [*_failed(written.failures), *written.notes]


def _fresh_windows(job: Job) -> tuple[Path, list[str]]:
    path = job.study / DERIVED / WINDOWS
    if path.exists() and not is_stale(path, job.study):
        return path, []
    with noting_sources(path, job.study):
        return path, _windows(Job(job.study, path, job.model, job.progress))


def _report(job: Job) -> list[str]:
    from engagekit.analysis.report import write_report

    return _failed(write_report([job.study], job.out, force=True, progress=job.progress))


def _features(job: Job) -> list[str]:
    from engagekit.analysis.features import write_features

    windows, notes = _fresh_windows(job)
    write_features(windows, job.out, force=True, progress=job.progress)
    return notes


def _tables(job: Job) -> list[str]:
    from engagekit.analysis.tables import write_tables

    written = write_tables([job.study], job.out, force=True, progress=job.progress)
    return [*_failed(written.failures), *written.notes]


def _export(layout: str, job: Job) -> list[str]:
    from engagekit.sync.formats.export import export

    exported = export([job.study], job.out, layout, force=True, progress=job.progress)
    return [*_failed(exported.failures), *exported.notes]


def _evaluation(job: Job) -> list[str]:
    from engagekit.analysis.evaluation import evaluate

    windows, notes = _fresh_windows(job)
    result = evaluate(windows, [job.model], progress=job.progress)
    for out in (job.out.with_suffix(".json"), job.out):  # the first gives the curves the model's estimates
        result.save(out, sources=[windows], force=True)
    return notes


def _model(job: Job) -> list[str]:
    from engagekit.analysis.trained import train

    windows, notes = _fresh_windows(job)
    train(windows, job.out, job.model, force=True, progress=job.progress)
    return notes


DERIVED_FILES = {
    "Data": [
        DerivedFile("Report", "Signal quality, curves, conditions and gaze, on one page.", REPORT, _report),
        DerivedFile(
            "Tables", "Probes, answers, trials and participants, for a statistics program.", TABLES, _tables
        ),
        DerivedFile(
            "Windows", "Each labelled stretch of the signals, for training models.", WINDOWS, _windows
        ),
        DerivedFile(
            "Features", "Heart rate, band powers, blinks and more for each window.", "features.csv", _features
        ),
    ],
    "Exports": [
        DerivedFile("BIDS", "For sharing and for MNE, with dates shifted.", "bids", partial(_export, "bids")),
        DerivedFile(
            "EduGage windows", "What the EduGage models read.", "edugage", partial(_export, "edugage")
        ),
        DerivedFile(
            "EduGage raw", "What the EduGage pipeline reads.", "edugage-raw", partial(_export, "edugage-raw")
        ),
    ],
    "Models": [
        DerivedFile(
            "Evaluation", "Scores on people the model has not seen.", "evaluation-{model}.html", _evaluation
        ),
        DerivedFile("Trained model", "Fitted on everyone, for live estimates.", "{model}.model", _model),
    ],
}
