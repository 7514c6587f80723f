"""What is wrong with the files that a study shows: its videos, pages and pictures."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from engagekit.core.errors import EngagekitError
from engagekit.core.pages import PICTURE_SUFFIXES, SourcePage, read_pages, reading_s
from engagekit.core.sections import Stimulus
from engagekit.core.text import counted, did_you_mean
from engagekit.core.video import VIDEO_SUFFIXES, video_info
from engagekit.probes.plan.subtitles import sentence_ends
from engagekit.probes.study.arrangement import blocks_of, parse_step
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study, topic_key
from engagekit.probes.study.rules import Problem, late_probes, placed_stimuli

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_MARKDOWN_PICTURE = re.compile(r"!\[[^\[\]]*\]\(\s*(?:<([^>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))")
_PAGE_SUFFIXES = PICTURE_SUFFIXES | {".md", ".txt", ".pdf"}
_SLOW_READER = 2
"""Takes this many times as long as an ordinary one."""


def material_problems(study: Study) -> Iterator[Problem]:
    for place, stimulus in placed_stimuli(study):
        yield from stimulus_problems(study, stimulus, place)
        for number, question in enumerate(stimulus.quiz):
            yield from image_problems(study, question.image, (*place, "quiz", number, "image"))
    for number, form in enumerate(study.questionnaires):
        for position, item in enumerate(form.items):
            yield from image_problems(
                study, item.image, ("questionnaires", number, "items", position, "image")
            )


def stimulus_problems(study: Study, stimulus: Stimulus, place: Place) -> Iterator[Problem]:
    if stimulus.medium == "video":
        yield from _subtitle_problems(study, stimulus, (*place, "subtitles"))
        yield from _video_problems(study, stimulus, place)
    elif stimulus.medium == "pages":
        yield from _page_problems(study, stimulus, place)


def missing_file(study: Study, written: str, place: Place) -> Problem | None:
    path = study.path(written)
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return None
    nearby = []
    if len(written) < 200:  # the system may refuse to search a longer path
        nearby = [*path.parent.glob("*"), *study.folder.glob("*"), *study.folder.glob("*/*")]
    # Another lecture's name is often close to this one's, and is never what was meant.
    used = {study.path(stimulus.file or stimulus.pages) for _, stimulus in placed_stimuli(study)}
    spare = [file for file in nearby if file not in used and file.is_file()]
    advice = did_you_mean(path.name, (file.name for file in spare if file.parent == path.parent))
    if moved := [file for file in spare if file.name == path.name]:
        advice = f"Did you mean {moved[0].relative_to(study.folder).as_posix()!r}?"
    elif not advice.startswith("Did"):
        advice = "Copy it there, or correct the path."
    return Problem(place, f"There is no file {written!r}. {advice}")


def _subtitle_problems(study: Study, video: Stimulus, place: Place) -> Iterator[Problem]:
    if not video.subtitles:
        return
    if missing := missing_file(study, video.subtitles, place):
        yield replace(missing, warning=True)
        return
    try:
        sentence_ends(study.path(video.subtitles))
    except EngagekitError as error:
        yield Problem(place, str(error), warning=True)


def _video_problems(study: Study, video: Stimulus, place: Place) -> Iterator[Problem]:
    if missing := missing_file(study, video.file, (*place, "file")):
        yield missing
        return
    try:
        info = video_info(study.path(video.file))
    except EngagekitError as error:
        is_pages = study.path(video.file).suffix.lower() in _PAGE_SUFFIXES
        message = f"{video.file} is no video. Give it as pages instead." if is_pages else str(error)
        yield Problem((*place, "file"), message)
        return
    yield from late_probes(video, place, info.duration_s)
    if not info.has_audio:
        yield Problem((*place, "file"), f"{video.id!r} has no sound. Is that intended?", warning=True)
    for rule in study.probes:
        if rule.every_s and rule.every_s[0] >= info.duration_s and _runs_in(study, rule.id, video):
            message = f"{video.id!r} ends at {info.duration_s:.1f} s, before the first probe of {rule.id!r}."
            yield Problem(
                (*place, "file"), f"{message} Shorten the gap, if it should have any.", warning=True
            )


def _runs_in(study: Study, probe: str, stimulus: Stimulus) -> bool:
    return any(
        topic_key(stimulus.topic) in {*map(topic_key, b.over), *(parse_step(study, s).name for s in b.steps)}
        for b in blocks_of(study)
        if probe in (b.probes or ())
    )


def _page_problems(study: Study, stimulus: Stimulus, place: Place) -> Iterator[Problem]:
    path, at = study.path(stimulus.pages), (*place, "pages")
    if not os.path.isdir(path) and (missing := missing_file(study, stimulus.pages, at)):  # noqa: PTH112
        yield missing
        return
    if path.suffix.lower() in VIDEO_SUFFIXES:
        yield Problem(at, f"{stimulus.pages} is a video. Give it as the stimulus's file instead.")
        return
    try:
        pages = read_pages(path)
    except EngagekitError as error:
        yield Problem(at, str(error))
        return
    if late := [str(page) for page in stimulus.probe_pages if page > len(pages)]:
        yield Problem(
            (*place, "probe_pages"),
            f"{stimulus.id!r} has {counted(len(pages), 'page')}, so a probe after page {', '.join(late)} "
            "would never appear. Give it an earlier page, unless this is the wrong file.",
        )
    for page in pages:
        yield from (
            Problem(at, f"Page {page.number} of {stimulus.pages}: {why}") for why in _why_not_shown(page)
        )
    yield from _endless_reading_problems(study, stimulus, pages)


def _endless_reading_problems(study: Study, stimulus: Stimulus, pages: list[SourcePage]) -> Iterator[Problem]:
    """Whoever is sent back must read up to that page again, and through it, before the next probe comes."""
    times_s = list(map(reading_s, pages))
    for number, rule in enumerate(study.probes):
        if not (rule.on == "interval" and rule.every_s and rule.back and _runs_in(study, rule.id, stimulus)):
            continue
        needed_s = max(sum(times_s[max(page - rule.back, 0) : page + 1]) for page in range(len(pages)))
        if (gap_s := rule.every_s[-1]) < needed_s * _SLOW_READER:
            is_known = gap_s < needed_s and pages[0].kind == "markdown"  # a picture's time is a mere guess
            yield Problem(
                ("probes", number, "back"),
                f"The probe {rule.id!r} sends the reader back {counted(rule.back, 'page')} at least every "
                f"{gap_s:g} s. Getting past the same place in {stimulus.id!r} again takes about "
                f"{needed_s:.0f} s, so {'a reader' if is_known else 'a slow reader'} may never finish. "
                f"Lengthen the gap to {math.ceil(needed_s * _SLOW_READER)} s, or go back fewer pages.",
                warning=not is_known,
            )


def _why_not_shown(page: SourcePage) -> Iterator[str]:
    if page.kind == "picture" and not _is_picture(page.path):
        yield f"{page.path.name} cannot be opened as a picture. Save it again as PNG or JPEG."
    for found in _MARKDOWN_PICTURE.finditer(_CODE.sub("", page.text)):
        written = unquote(found[1] or found[2]).replace("\\", "/")
        if ":" in written or PureWindowsPath(written).anchor:
            yield f"the picture {written[:80]!r} is not named from the text's folder. Copy it there."
        elif not os.path.isfile(page.path.parent / written):  # noqa: PTH113
            yield f"there is no picture {written[:80]!r}. Copy it there, or correct its name."
        elif not _is_picture(page.path.parent / written):
            yield f"{written} cannot be opened as a picture. Save it again as PNG or JPEG."


def image_problems(study: Study, written: str, place: Place) -> Iterator[Problem]:
    if not written:
        return
    if missing := missing_file(study, written, place):
        yield missing
    elif not _is_picture(study.path(written)):
        yield Problem(place, f"{written} cannot be opened as a picture. Save it again as PNG or JPEG.")


def _is_picture(path: Path) -> bool:
    """By its header. Pillow does not know SVG, which the participant's screen can show."""
    from PIL import Image

    try:
        with Image.open(path):
            return True
    except (OSError, Image.DecompressionBombError):
        return path.suffix.lower() == ".svg"
