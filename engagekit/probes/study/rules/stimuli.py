"""Rules for videos, pages and activities, each on its own."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from unicodedata import normalize

from engagekit.core.sections import Stimulus
from engagekit.probes.study.arrangement import default_blocks
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.problem import Problem, id_problems, is_changed, placed_stimuli, repeats

_NOT_FOR = {
    "video": {
        "pages": "A stimulus is a video or pages, never both. Make the pages a stimulus of their own.",
        "text": "Only an activity shows a text. Remove it, or make it the video's title.",
        "duration_s": "A video plays to its end. Remove the duration.",
        "until": "A video plays to its end, and nobody ends it. Remove this.",
        "external": "Only an activity can give the screen to another program. Remove this.",
        "probe_pages": "A video has no pages. Give its probes times instead.",
    },
    "pages": {
        "text": "Only an activity shows a text. Put it on the first page instead.",
        "duration_s": "Pages are read at the reader's own pace. Remove the duration.",
        "until": "Reading ends with the last page. Remove this.",
        "external": "Only an activity can give the screen to another program. Remove this.",
        "baseline": "Pages cannot be the resting baseline. Use an activity for that.",
        "subtitles": "Only a video has subtitles. Remove them.",
        "probes_s": "Pages have no probe times. List the pages after which to probe, under probe_pages.",
    },
    "activity": {
        "subtitles": "Only a video has subtitles. Remove them.",
        "probe_pages": "An activity has no pages. Give its probes times instead.",
    },
}
_NOT_FOR_PRACTICE = "only", "set", "baseline"


def stimulus_problems(study: Study, is_version_2: bool) -> Iterator[Problem]:
    if not study.stimuli and not (is_version_2 and study.questionnaires):
        advice = "Add a video, pages or an activity" if is_version_2 else "Add a [[videos]] table with a file"
        yield Problem((study.stimuli_key,), f"The study has nothing to show yet. {advice}.")
    for place, stimulus in placed_stimuli(study):
        if is_version_2 or stimulus.file:
            yield from id_problems((*place, "id"), stimulus.id, stimulus.medium)
        else:
            yield Problem((*place, "file"), 'Name the video, as in file = "videos/lecture.mp4".')
        if is_version_2:
            yield from _medium_problems(stimulus, place)
        yield from _cue_problems(stimulus, place)
    for number, stimulus in enumerate(study.stimuli):
        yield from _spacing_problems(stimulus, (study.stimuli_key, number, "probes_s"), study.window_s)
    yield from repeats(((*place, "id"), stimulus.id) for place, stimulus in placed_stimuli(study))
    yield from _topic_problems(study)


def lecture_problems(study: Study) -> Iterator[Problem]:
    """In version 1 every video is played, and probed at its cues."""
    for number, video in enumerate(study.stimuli):
        if video.file and not video.probes_s:
            yield without_probes((study.stimuli_key, number), video)
    yield from position_problems(study)


def without_probes(place: Place, stimulus: Stimulus) -> Problem:
    key, advice = (
        ("probe_pages", "List pages to probe after") if stimulus.pages else ("probes_s", "Plan some")
    )
    message = f"{stimulus.id!r} has no probes, so it gives no ratings. {advice}."
    return Problem((*place, key), message, warning=True)


def _medium_problems(stimulus: Stimulus, place: Place) -> Iterator[Problem]:
    for key, message in _NOT_FOR[stimulus.medium].items():
        if is_changed(stimulus, key):
            yield Problem((*place, key), message)
    for key in _NOT_FOR_PRACTICE if place == ("practice",) else ():
        if is_changed(stimulus, key):
            yield Problem((*place, key), "Everyone gets the same practice, which gives no data. Remove this.")
    if stimulus.medium != "activity":
        return
    name = repr(stimulus.id) if stimulus.id else "This"
    if not (stimulus.duration_s or stimulus.until):
        yield Problem(
            (*place, "duration_s"),
            f"{name} has no video and no pages, so it is an activity, and nothing ends it. Give it a "
            "duration, or let it last until the participant or the operator ends it.",
        )
    elif stimulus.duration_s and stimulus.until:
        message = f"{name} has a duration, and also lasts until someone ends it. Keep one of the two."
        yield Problem((*place, "until"), message)
    elif stimulus.external and stimulus.until == "participant":
        message = f"Another program has the screen during {name}, so the operator will have to end it."
        yield Problem((*place, "until"), message, warning=True)


def _cue_problems(stimulus: Stimulus, place: Place) -> Iterator[Problem]:
    times, pages = (*place, "probes_s"), (*place, "probe_pages")
    if stimulus.probes_s and stimulus.probes_s[0] <= 0:
        yield Problem(times, f"The probe at {stimulus.probes_s[0]:g} s is not after the start. Move it.")
    for before, after in pairwise(stimulus.probes_s):
        if after - before < 0.1:
            yield Problem(times, f"There are two probes at {after:g} s. Remove one.")
    if stimulus.medium == "activity" and stimulus.duration_s:
        yield from late_probes(stimulus, place, stimulus.duration_s)
    if stimulus.probe_pages and stimulus.probe_pages[0] < 1:
        yield Problem(pages, f"Pages count from 1, so there is no page {stimulus.probe_pages[0]}.")
    for before, after in pairwise(stimulus.probe_pages):
        if after == before:
            yield Problem(pages, f"There are two probes after page {after}. Remove one.")


def late_probes(stimulus: Stimulus, place: Place, duration_s: float) -> Iterator[Problem]:
    if late := [f"{time_s:g}" for time_s in stimulus.probes_s if time_s >= duration_s]:
        unless = ", unless this is the wrong file" if stimulus.file else ""
        yield Problem(
            (*place, "probes_s"),
            f"{stimulus.id!r} ends at {duration_s:.1f} s, so a probe at {', '.join(late)} s would never "
            f"appear. Give it an earlier time{unless}.",
        )


def _spacing_problems(stimulus: Stimulus, place: Place, window_s: float) -> Iterator[Problem]:
    close = [f"{b:g}" for a, b in pairwise([0.0, *stimulus.probes_s]) if 0.1 <= round(b - a, 3) < window_s]
    if close:
        message = (
            f"Less than one window ({window_s:g} s) plays before the probe at {', '.join(close)} s, "
            "so that window is partly empty. Move the probe or shorten the window."
        )
        yield Problem(place, message, warning=True)


def _topic_problems(study: Study) -> Iterator[Problem]:
    """A misspelt topic is a topic of its own, which makes everyone's playlist a lecture longer."""
    variants = study.topics
    topics = {topic: normalize("NFKC", topic).casefold() for topic in variants}
    in_rounds = {normalize("NFKC", topic).casefold() for block in study.blocks for topic in block.over}
    for number, stimulus in enumerate(study.stimuli):
        if stimulus.topic != stimulus.id and len(variants.get(stimulus.topic, ())) == 1:
            own = topics[stimulus.topic]
            for topic, other in topics.items() if own not in in_rounds else ():
                numbered_alike = re.findall(r"\d+", own) == re.findall(r"\d+", other)
                if (
                    topic != stimulus.topic
                    and numbered_alike
                    and get_close_matches(own, [other], cutoff=0.85)
                ):
                    message = f"{stimulus.topic!r} is a topic apart from {topic!r}. Should they be the same?"
                    yield Problem((study.stimuli_key, number, "topic"), message, warning=True)
                    return


def position_problems(study: Study) -> Iterator[Problem]:
    """For a study without blocks."""
    played = next((block.over for block in default_blocks(study) if block.over), [])
    for position in study.quiz_positions:
        if played and not 1 <= position <= len(played):
            message = f"A playlist has the places 1 to {len(played)}, so there is no place {position}."
            yield Problem(("quiz_positions",), message)
    anywhere = study.quiz_positions and study.order != "fixed"
    quizzed = {
        video.id for variants in study.topics.values() if any(v.quiz for v in variants) for video in variants
    }
    for number, video in enumerate(study.stimuli):
        if not (video.quiz or video.baseline) and (anywhere or video.id in quizzed):
            why = "can come at a quizzed place" if anywhere else "is a variant of a quizzed lecture"
            message = f"{video.id!r} {why} but has no quiz. Add one."
            yield Problem((study.stimuli_key, number, "quiz"), message, warning=True)
