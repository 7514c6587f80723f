"""Everything that can be known to be wrong with a study before a participant arrives."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engagekit.analysis.store import normalisation_of
from engagekit.core.errors import EngagekitError
from engagekit.core.roster import read_roster
from engagekit.core.sections import Stimulus
from engagekit.core.stimuli import identify_whole
from engagekit.core.study_data import read_source
from engagekit.core.text import did_you_mean
from engagekit.core.video import video_info
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import check_devices, check_settings
from engagekit.devices.units import why_unnamed
from engagekit.probes.data.drives import why_no_backup
from engagekit.probes.plan.subtitles import sentence_ends
from engagekit.probes.study.allocation import playlist_for
from engagekit.probes.study.changes import changes_in, how_to_declare, place_of
from engagekit.probes.study.file import examine, located, study_file
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import playlist_of
from engagekit.probes.study.rules import Problem, placed_stimuli


def check_study(study: Path | str) -> list[Problem]:
    """Mistakes and warnings in the study file, its videos, devices and roster, and what has changed in it.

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
        for place, video in placed_stimuli(study):
            problems += _video_problems(study, video, place)
        problems += [*_device_problems(study), *_folder_problems(study), *_roster_problems(study)]
        problems += [*_live_model_problems(study), *_change_problems(study)]
    return located(problems, source)


def _missing(study: Study, written: str, place: Place) -> Problem | None:
    path = study.path(written)
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return None
    nearby = []
    if len(written) < 200:  # the system may refuse to search a longer path
        nearby = [*path.parent.glob("*"), *study.folder.glob("*"), *study.folder.glob("*/*")]
    # Another lecture's name is often close to this one's, and is never what was meant.
    used = {study.path(video.file) for _, video in placed_stimuli(study)}
    spare = [file for file in nearby if file not in used and file.is_file()]
    advice = did_you_mean(path.name, (file.name for file in spare if file.parent == path.parent))
    if moved := [file for file in spare if file.name == path.name]:
        advice = f"Did you mean {moved[0].relative_to(study.folder).as_posix()!r}?"
    elif not advice.startswith("Did"):
        advice = "Copy it there, or correct the path."
    return Problem(place, f"There is no file {written!r}. {advice}")


def _video_problems(study: Study, video: Stimulus, place: Place) -> Iterator[Problem]:
    if video.subtitles:
        if missing := _missing(study, video.subtitles, (*place, "subtitles")):
            yield replace(missing, warning=True)
        else:
            try:
                sentence_ends(study.path(video.subtitles))
            except EngagekitError as error:
                yield Problem((*place, "subtitles"), str(error), warning=True)
    if not video.file:
        return
    if missing := _missing(study, video.file, (*place, "file")):
        yield missing
        return
    try:
        info = video_info(study.path(video.file))
    except EngagekitError as error:
        yield Problem((*place, "file"), str(error))
        return
    if late := [f"{time_s:g}" for time_s in video.probes_s if time_s >= info.duration_s]:
        yield Problem(
            (*place, "probes_s"),
            f"{video.id!r} ends at {info.duration_s:.1f} s, so a probe at {', '.join(late)} s would never "
            "appear. Give it an earlier time, unless this is the wrong file.",
        )
    if not info.has_audio:
        yield Problem((*place, "file"), f"{video.id!r} has no sound. Is that intended?", warning=True)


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
    place = ("live_model",)
    if missing := _missing(study, study.live_model, place):
        yield missing
        return
    try:
        normalise = normalisation_of(study.path(study.live_model))
    except (EngagekitError, OSError) as error:
        yield Problem(place, str(error), warning=True)
        return
    if normalise == "baseline" and not study.baseline_s:
        yield Problem(
            place,
            "This model subtracts each person's resting baseline, and the study records none. Set baseline_s "
            "as in the study that it was trained on, or train a model without --normalise.",
        )
    elif normalise not in ("none", "baseline"):
        message = f"This model normalises over a whole {normalise}, so it will give no live estimate."
        yield Problem(place, f"{message} Train one without --normalise.", warning=True)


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
    unplanned = []
    for entry in entries:
        try:
            playlist = playlist_of(study, entry)
            if entry.slot and playlist and playlist != playlist_for(study, entry.slot):
                unplanned.append(entry.participant)
        except EngagekitError as error:
            yield Problem((), str(error), warning=True)
    if unplanned:
        message = (
            f"The playlists of {', '.join(unplanned[:5])} are no longer those of their slots, so the design "
            "may be unbalanced. Were the seed, order or videos changed after they started?"
        )
        yield Problem(("seed",), message, warning=True)
