"""Everything that can be known to be wrong with a study before a participant arrives."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engagekit.analysis.store import normalisation_of
from engagekit.core.errors import EngagekitError
from engagekit.core.roster import LEVEL_COLUMN, ROSTER, level_key, read_roster
from engagekit.core.stimuli import identify_whole
from engagekit.core.study_data import read_source
from engagekit.core.text import did_you_mean
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import check_devices, check_settings
from engagekit.devices.units import why_unnamed
from engagekit.probes.data.drives import why_no_backup
from engagekit.probes.study.allocation import Allocator
from engagekit.probes.study.changes import changes_in, how_to_declare, place_of
from engagekit.probes.study.file import examine, in_named_files, located, study_file
from engagekit.probes.study.lines import Place
from engagekit.probes.study.materials import material_problems, missing_file
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import contradiction_in, levels_of, playlist_of
from engagekit.probes.study.rules import Problem, placed_stimuli, size_problems


def check_study(study: Path | str) -> list[Problem]:
    """Mistakes and warnings in the study file, its stimuli, devices and roster, and what has changed in it.

    Args:
        study: The study's folder, or its ``study.toml``.
    """
    path = study_file(Path(study))
    source = read_source(path)
    if loaded := examine(source, path.parent, draft=True)[0]:
        for _, video in placed_stimuli(loaded):
            with suppress(OSError, ValueError):  # reported below
                if video.file:
                    identify_whole(loaded.path(video.file))
    return check_source(source, path.parent)


def check_source(source: str, folder: Path) -> list[Problem]:
    """The same for text that may not have been saved yet, and without waiting to hash a whole video."""
    study, problems = examine(source, folder)
    if study is not None:
        problems += [*_device_problems(study), *_folder_problems(study), *_live_model_problems(study)]
        if not any(size_problems(study)):
            problems += in_named_files(material_problems(study), study)
            problems += [*_roster_problems(study), *in_named_files(_change_problems(study), study)]
    return located(problems, source)


def _device_problems(study: Study) -> Iterator[Problem]:
    compatible: dict[str, DeviceSettings] = {}
    for number, settings in enumerate(study.device_settings):
        bare = DeviceSettings(settings.device)
        if problem := _refusal(bare, ("devices", number, "device")):
            yield problem
            continue
        if whole := _refusal(settings, ("devices", number)):
            singly = (
                _refusal(replace(bare, options={option: value}), ("devices", number, "options", option))
                for option, value in settings.options.items()
            )
            yield from [problem for problem in singly if problem] or [whole]
        if unnamed := why_unnamed([settings]):
            message = unnamed
            yield Problem(("devices", number, "name"), message, warning=True)
        try:
            check_devices((compatible | {settings.device: bare}).values())
            compatible[settings.device] = bare
        except EngagekitError as error:
            yield Problem(("devices", number, "device"), str(error))
    if not (study.devices or study.lsl_streams):
        yield Problem(("devices",), "No devices are listed, so only answers are recorded.", warning=True)


def _refusal(settings: DeviceSettings, place: Place) -> Problem | None:
    try:
        check_settings(settings)
    except EngagekitError as error:
        return Problem(place, str(error))
    return None


def _live_model_problems(study: Study) -> Iterator[Problem]:
    if not study.live_model:
        return
    place, is_needed = ("live_model",), any(rule.on == "estimate" for rule in study.probes)
    if missing := missing_file(study, study.live_model, place):
        yield missing
        return
    try:
        normalise = normalisation_of(study.path(study.live_model))
    except (EngagekitError, OSError) as error:
        yield Problem(place, str(error), warning=not is_needed)
        return
    if normalise == "baseline" and not (study.baseline_s or any(each.baseline for each in study.stimuli)):
        how = "Add an activity that is the baseline" if study.blocks else "Set baseline_s"
        yield Problem(
            place,
            "This model subtracts each person's resting baseline, and the study records none. "
            f"{how} as in the study that it was trained on, or train a model without --normalise.",
        )
    elif normalise not in ("none", "baseline"):
        message = f"This model normalises over a whole {normalise}, so it will give no live estimate."
        yield Problem(place, f"{message} Train one without --normalise.", warning=not is_needed)


def _folder_problems(study: Study) -> Iterator[Problem]:
    if backup := study.backup_folder:
        if backup.resolve() == study.folder.resolve().parent:
            yield Problem(("backup",), "The copy would land on the study itself. Choose another folder.")
        elif why := why_no_backup(study):
            yield Problem(("backup",), why, warning=True)
        elif backup.resolve().is_relative_to(study.folder.resolve()):
            message = "A backup inside the study is lost with it. Choose a folder on another disk."
            yield Problem(("backup",), message, warning=True)


def _change_problems(study: Study) -> Iterator[Problem]:
    for change in changes_in(study):
        message = f"{change}{how_to_declare(change.declaration)}"
        yield Problem(place_of(change.new, study), message, warning=True, declaration=change.declaration)


def _roster_problems(study: Study) -> Iterator[Problem]:
    try:
        entries = read_roster(study.folder)
    except EngagekitError as error:
        yield Problem((), str(error))
        return
    allocator, unplanned = Allocator(study), []
    # A rest is in no playlist while it is baseline_s, and one that everyone has unbalances nothing.
    rests = {first.id for first, *others in study.topics.values() if first.baseline and not others}
    for entry in entries:
        try:
            playlist, levels = playlist_of(study, entry), levels_of(study, entry)
        except EngagekitError as error:
            yield Problem((), str(error), warning=True)
            continue
        if why := contradiction_in(study, entry):
            yield Problem((), why, warning=entry.dropout)
        elif entry.slot:
            own = allocator.assignment(entry.slot)
            planned = tuple(name for name in own.playlist if name in playlist or name not in rests)
            if (playlist and playlist != planned) or not levels.items() <= own.levels.items():
                unplanned.append(entry.participant)
    if unplanned:
        what = "playlists or groups" if study.factors else "playlists"
        message = (
            f"The {what} of {', '.join(unplanned[:5])} are no longer those of their slots, so the design may "
            "be unbalanced. Were the seed, order, stimuli or factors changed after they started?"
        )
        yield Problem(("seed",), message, warning=True)
    between = {level_key(factor.id): factor.id for factor in study.factors if factor.assign == "between"}
    filled = {key for entry in entries for key, level in entry.levels.items() if level}
    for key in sorted(filled - between.keys()) if study.factors else ():
        message = (
            f"The column {LEVEL_COLUMN}{key} of {ROSTER} is no factor between people, so it has no effect."
        )
        yield Problem((), f"{message} {did_you_mean(key, between.values())}", warning=True)
