"""Whole sessions through the real journal and recorder, without a window and without waiting for a video."""

from engagekit.core.event_kinds import Answer, ProbeShown, StepEnd, VideoEnd, VideoStart
from engagekit.core.video import video_info
from engagekit.probes.session.forms import form_of
from engagekit.probes.session.options import SessionOptions
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import WATCHING, StepKind
from engagekit.probes.study.file import load_study


def sit(folder, participant, says=None, before=None, *, probes=None):
    """``says`` maps a question's words to its answer, and ``before`` does so for the pre-quiz.

    With ``probes``, the session is stopped after that many. Gives the changes that it warned of.
    """
    session = Session(load_study(folder), participant, SessionOptions())
    session.begin()
    while (step := session.step).kind != StepKind.END:
        if step.kind in WATCHING:
            if not _watch(session, session.study.stimulus(step.subject), probes):
                break
        elif step.kind in {StepKind.QUESTIONNAIRE, StepKind.PRE_QUIZ, StepKind.POST_QUIZ}:
            form = form_of(session.study, step)
            given = (before if step.kind == StepKind.PRE_QUIZ else says) or {}
            session.record(form.result({item.id: given.get(item.text) for item in form.items}))
        else:
            session.record(StepEnd(step.key))
    session.close("finished" if step.kind == StepKind.END else "stopped")
    return session.changes


def _watch(session, video, probes):
    duration_s = video_info(session.study.path(video.file)).duration_s
    practice = session.step.kind == StepKind.PRACTICE
    session.record(VideoStart(video.id, 0.0, duration_s, practice))
    for index, cue_s in enumerate(video.probes_s):
        if len(session.state.answered) == probes:
            return False
        if (video.id, index) not in session.state.answered:
            session.record(ProbeShown(video.id, cue_s, index, cue_s, practice))
            session.record(Answer(video.id, index, "2", 0.5))
    session.record(VideoEnd(video.id, duration_s, practice))
    return True
