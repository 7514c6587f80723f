"""What can be found wrong before a session starts: its files, the sound, the screen and the live model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.pages import read_pages
from engagekit.core.sections import Stimulus
from engagekit.core.video import video_info
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import get_device
from engagekit.probes.session.forms import form_of
from engagekit.probes.session.steps import FORMS, WATCHING, Step
from engagekit.probes.study.model import Study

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
    problems: list[str] = []
    for stimulus in {each.id: each for each in stimuli_in(study, steps)}.values():
        try:
            problems += _stimulus_problems(study, stimulus)
        except InputError as error:
            problems.append(str(error))
    asked = [study.questionnaire(rule.ask) for step in steps for rule in step.rules]
    items = [item for form in asked if form for item in form.items]
    items += [item for step in steps if step.kind in FORMS for item in form_of(study, step).items]
    pictures = dict.fromkeys(study.path(item.image) for item in items if item.image)
    return [*problems, *filter(None, map(_picture_problem, pictures))]


def _stimulus_problems(study: Study, stimulus: Stimulus) -> Iterator[str]:
    if stimulus.file:
        duration_s = video_info(study.path(stimulus.file)).duration_s
        if (last_s := max(stimulus.probes_s, default=0.0)) > duration_s:
            yield f"{stimulus.file} ends at {duration_s:g} s, before its probe at {last_s:g} s."
    elif stimulus.pages:
        pages = read_pages(study.path(stimulus.pages))
        if (last := max(stimulus.probe_pages, default=0)) > len(pages):
            yield f"{stimulus.pages} ends on page {len(pages)}, before its probe on page {last}."
        yield from filter(None, (_picture_problem(page.path) for page in pages if page.kind == "picture"))


def _picture_problem(path: Path) -> str:
    from PIL import Image

    try:
        with Image.open(path):
            return ""
    except FileNotFoundError:
        return f"There is no picture at {path}. Copy it there, or correct the path."
    except (OSError, Image.DecompressionBombError):
        return f"{path} cannot be opened as a picture. Save it again as PNG or JPEG."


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
