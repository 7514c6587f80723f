"""The words on each page that a participant only has to read."""

from collections.abc import Sequence

from engagekit.app.console.pages import TextPage
from engagekit.core.sections import Stimulus
from engagekit.probes.session.steps import Step, StepKind
from engagekit.probes.study.model import Study

CROSS = "+"
"""As an activity's text, it is drawn as a fixation cross."""


def shows_cross(stimulus: Stimulus) -> bool:
    return stimulus.text.strip() == CROSS or (stimulus.baseline and not stimulus.text.strip())


def notice_for(study: Study, step: Step, steps: Sequence[Step] = ()) -> TextPage:
    """It has no buttons yet. ``steps`` are the session's, which tell what comes next."""
    later = steps[steps.index(step) + 1 :] if step in steps else ()
    announces = later and later[0].kind == StepKind.STIMULUS and step.kind != StepKind.STIMULUS
    coming = study.stimulus(later[0].subject).title if announces else ""
    ahead = {each.kind for each in later} & {StepKind.START_CHECK, StepKind.DEVICES_OFF}
    worn = ahead == {StepKind.DEVICES_OFF} if steps else bool(study.devices or study.lsl_streams)
    return TextPage(*_words(study, step, worn), aside=f"▶  {coming}" if coming else "")


def _words(study: Study, step: Step, worn: bool) -> tuple[str, ...]:
    texts = study.texts
    if step.kind == StepKind.STIMULUS and not shows_cross(rest := study.stimulus(step.subject)):
        return texts.baseline_title, rest.text
    only_videos = all(each.medium == "video" or each.baseline for each in study.stimuli)
    practice = texts.practice if study.practice else ""
    words: dict[StepKind, tuple[str, ...]] = {
        StepKind.FITTING: (texts.fitting_title, texts.fitting),
        StepKind.START_CHECK: (texts.fitting_title, texts.fitting),
        StepKind.SYNC_CHECK: (texts.sync_title, texts.sync),
        StepKind.BASELINE: (texts.baseline_title, texts.baseline),
        StepKind.STIMULUS: (texts.baseline_title, texts.baseline),
        StepKind.INSTRUCTIONS: (texts.instructions_title, study.instructions, practice),
        StepKind.READY: (texts.video_title if only_videos else texts.ready_title, texts.video),
        StepKind.WELCOME_BACK: (texts.welcome_back_title, texts.welcome_back),
        StepKind.BREAK: (texts.break_title, texts.break_text if worn else texts.break_plain),
        StepKind.DEVICES_OFF: (texts.removal_title, texts.removal),
        StepKind.END: (texts.end_title, texts.end),
    }
    return words[step.kind]
