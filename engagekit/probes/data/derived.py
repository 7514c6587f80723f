"""What the app makes from a study's data, each in its own place under ``derived/``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engagekit.core.folder import DATA, DERIVED, STUDY_FILE
from engagekit.core.progress import Progress
from engagekit.core.roster import ROSTER

WINDOWS = "windows.h5"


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
        return self.write(Job(study, self.path(study, model), model, progress))


def is_stale(path: Path, study: Path) -> bool:
    """Whether anything was recorded or removed, or the study or its roster changed, since it was made."""
    data = study / DATA
    sources = [study / STUDY_FILE, study / ROSTER, data, *data.glob("*"), *data.glob("*/*/*")]
    return any(source.stat().st_mtime > path.stat().st_mtime for source in sources if source.exists())


def _failed(failures: list[str]) -> list[str]:
    return [f"Left out: {failure}" for failure in failures]


def _windows(job: Job) -> list[str]:
    from engagekit.sync.windows import write_windows

    written = write_windows([job.study], job.out, force=True, progress=job.progress)
    return [*_failed(written.failures), *written.notes]


def _fresh_windows(job: Job) -> tuple[Path, list[str]]:
    path = job.study / DERIVED / WINDOWS
    if path.exists() and not is_stale(path, job.study):
        return path, []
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
    evaluate(windows, [job.model], progress=job.progress).save(job.out, sources=[windows], force=True)
    return notes


def _model(job: Job) -> list[str]:
    from engagekit.analysis.trained import train

    windows, notes = _fresh_windows(job)
    train(windows, job.out, job.model, force=True, progress=job.progress)
    return notes


DERIVED_FILES = {
    "Data": [
        DerivedFile(
            "Report", "Signal quality, usable windows, ratings and quiz gains.", "report.html", _report
        ),
        DerivedFile(
            "Tables", "Probes, answers, trials and participants, for a statistics program.", "tables", _tables
        ),
        DerivedFile("Windows", "Each labelled stretch of the signals, as HDF5.", WINDOWS, _windows),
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
