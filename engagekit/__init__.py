"""Run a wearable engagement study, from the first packet to a scored model.

Names load on first use, so importing the package costs nothing.
"""

import logging
from importlib import import_module
from typing import Any

__version__ = "0.2.0"

logging.getLogger(__name__).addHandler(logging.NullHandler())  # see core/log.py for where entries go

_PUBLIC = {
    "EngagekitError": "core.errors",
    "Recording": "core.recording",
    "Stream": "core.recording",
    "read_recording": "sync.reading",
    "cut_windows": "sync.windows",
    "open_windows": "sync.windows",
    "windows_from_arrays": "sync.windows",
    "write_windows": "sync.windows",
    "to_mne": "sync.windows.mne_raw",
    "feature_table": "analysis.features",
    "write_report": "analysis.report",
    "write_tables": "analysis.tables",
    "study_findings": "analysis.curves",
    "study_overview": "probes.data.overview",
    "update_all": "probes.data.derived",
    "area_table": "analysis.tables.areas",
    "Windows": "sync.windows",
    "WindowDataset": "sync.windows.dataset",
    "probes_of": "core.events",
    "gaze_on_picture": "sync.picture",
    "PictureGaze": "sync.picture",
    "export": "sync.formats.export",
    "evaluate": "analysis.evaluation",
    "ablate": "analysis.ablation",
    "Result": "analysis.report.result",
    "train": "analysis.trained",
    "predict": "analysis.trained",
    "align": "probes.data.aligning",
    "Alignment": "probes.data.aligning",
    "check_study": "probes.study.check",
    "plan_probes": "probes.plan.lecture",
    "simulate_study": "probes.simulate",
    "pilot": "probes.pilot.running",
    "list_participants": "probes.data.people",
    "add_participants": "probes.data.people",
    "mark_dropout": "probes.data.people",
    "set_rehearsals_aside": "probes.data.people",
    "back_up": "probes.session.rechecking",
    "add_annotation": "probes.data.annotating",
    "list_annotations": "probes.data.annotating",
    "remove_annotation": "probes.data.annotating",
    "save_figure": "analysis.report.saving",
    "add_shortcut": "core.desktop",
    "remove_shortcut": "core.desktop",
}
__all__ = [name for name in _PUBLIC if name != "WindowDataset"]  # `import *` must work without torch


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
