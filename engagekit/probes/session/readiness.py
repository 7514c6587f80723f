"""What can be found wrong before a session starts: its files, changes to them, the sound and the screen."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from engagekit.core.errors import InputError
from engagekit.core.sections import Stimulus
from engagekit.core.video import video_info
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import get_device
from engagekit.probes.session.steps import WATCHING, Step
from engagekit.probes.session.store import forms_in, quizzed_in
from engagekit.probes.study.changes import Change, changes_in
from engagekit.probes.study.materials import image_problems, stimulus_problems
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli

NO_SOUND = "This computer has no sound output, and a video has sound. Connect headphones or speakers."
_UNSCRIPTED_S = 1800.0
"""Fitting, forms and breaks."""
_OPEN_ENDED_S = {"video": 0.0, "pages": 900.0, "activity": 3600.0}
"""Allowed for a stimulus whose length is not known."""


def stimuli_in(study: Study, steps: Iterable[Step]) -> list[Stimulus]:
    """One for each showing, the practice included."""
    return [study.stimulus(step.subject) for step in steps if step.kind in WATCHING]


def file_problems(study: Study, steps: Sequence[Step]) -> list[str]:
    """What is wrong with the videos, pages and pictures of these steps."""
    shown, quizzed = {each.id for each in stimuli_in(study, steps)}, {q.id for q in quizzed_in(study, steps)}
    forms = forms_in(steps)
    quizzes = [question.image for each in study.stimuli if each.id in quizzed for question in each.quiz]
    pictures = [item.image for form in study.questionnaires if form.id in forms for item in form.items]
    problems = [
        problem
        for place, stimulus in placed_stimuli(study)
        if stimulus.id in shown
        for problem in stimulus_problems(study, stimulus, place)
    ]
    for picture in dict.fromkeys([*quizzes, *pictures]):
        problems += image_problems(study, picture, ())
    return [problem.message for problem in problems if not problem.warning]


def changes_for(study: Study, steps: Sequence[Step], participant: str, *, resumed: bool) -> list[Change]:
    """A resumed session keeps the protocol that it began with, so only its stimuli can have changed."""
    stimuli = list({each.id: each for each in stimuli_in(study, steps)}.values())
    return [
        change
        for change in changes_in(study, stimuli, quizzed=quizzed_in(study, steps))
        if (change.untried or participant in change.people) and (change.new.subject == "video" or not resumed)
    ]


def with_sound(study: Study, steps: Iterable[Step]) -> set[str]:
    """The keys of the steps whose video has a sound track."""
    keys = set()
    for step in steps:
        if step.kind in WATCHING and (file := study.stimulus(step.subject).file):
            with suppress(InputError):  # one of the file problems
                keys |= {step.key} if video_info(study.path(file)).has_audio else set()
    return keys


def expected_length_s(study: Study, steps: Iterable[Step]) -> float:
    """Generous, for judging whether the disk has room."""
    total_s = _UNSCRIPTED_S
    for stimulus in stimuli_in(study, steps):
        length_s = stimulus.duration_s or _OPEN_ENDED_S[stimulus.medium]
        if stimulus.file:
            with suppress(InputError):
                length_s = video_info(study.path(stimulus.file)).duration_s
        total_s += length_s
    return total_s


def screen_problem(devices: Iterable[DeviceSettings], screen_px: Sequence[int] | None) -> str:
    """A tracker that is set for another screen gives gaze that looks right and is not."""
    for settings in devices:
        device = get_device(settings.device)
        options = settings.over(device.options)
        set_px = options.get("screen_width"), options.get("screen_height")
        if screen_px and all(set_px) and set_px != tuple(screen_px):
            return (
                f"The {device.title} is set for {set_px[0]} × {set_px[1]} pixels, and the participant's "
                f"screen has {screen_px[0]} × {screen_px[1]}. Stop, and correct its screen width and height "
                "under Design > Devices."
            )
    return ""
