import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.events import Event
from engagekit.probes.session.flow import State, apply, current_step
from engagekit.probes.session.steps import steps_for
from engagekit.probes.session.triggers import next_timed, on_estimate, on_key, probe_event, resume_position_s
from engagekit.probes.study.allocation import Assignment
from engagekit.probes.study.model import Study
from tests.support.studies import QUIZ

VIDEOS = [{"file": "a.mp4", "probes_s": [60, 300], "quiz": QUIZ}, {"file": "b.mp4", "probes_s": [50]}]
FULL = Study.model_validate(
    {
        "consent": "May we?",
        "baseline_s": 60,
        "practice": {"file": "try.mp4", "probes_s": [10]},
        "videos": VIDEOS,
        "devices": [{"device": name} for name in ("muse", "polar", "webcam")],
        "questionnaires": [{"id": "about"}, {"id": "exit", "when": "after"}],
    }
)


def after(*events, state=None):
    state = state or State()
    for kind, data in events:
        state = apply(state, Event(0.0, kind, data))
    return state


def step_of(key):
    return next(step for step in steps_for(FULL, Assignment(("a", "b"))) if step.key == key)


def done(*keys):
    return [("step_end", {"step": key}) for key in keys]


def test_a_full_study_has_every_step_in_order():
    assert [step.key for step in steps_for(FULL, Assignment(("b", "a")))] == [
        *("consent", "questionnaire:about", "quiz_pre:a", "fitting", "calibration", "start_check"),
        *("sync_check", "baseline", "instructions", "practice:try", "ready", "video:b", "break:a", "video:a"),
        *("devices_off", "quiz_post:a", "questionnaire:exit", "end"),
    ]


def test_a_minimal_study_is_short():
    study = Study.model_validate({"videos": VIDEOS[1:]})
    assert [step.key for step in steps_for(study, Assignment(("b",)))] == ["instructions", "video:b", "end"]


def test_a_restart_checks_the_devices_again_and_waits_for_the_participant():
    steps = steps_for(FULL, Assignment(("b", "a")), simulated=True)
    keys = [step.key for step in steps]
    state = after(("session_start", {"part": 1}), *done(*keys[: keys.index("video:b")]))
    assert current_step(steps, state).key == "video:b"
    visited = []
    state = after(("session_start", {"part": 2}), state=state)
    for _ in range(3):
        visited.append(current_step(steps, state).key)
        state = after(*done(visited[-1]), state=state)
    assert visited == ["start_check", "welcome_back", "video:b"]


def test_a_restart_after_the_lectures_needs_no_devices():
    steps = steps_for(FULL, Assignment(("b", "a")))
    keys = [step.key for step in steps]
    state = after(*done(*keys[: keys.index("quiz_post:a")]), ("session_start", {"part": 2}))
    assert current_step(steps, state).key == "quiz_post:a"


@given(st.sets(st.integers(0, 30)))
def test_restarts_anywhere_repeat_only_the_set_up(restarts):
    steps = steps_for(FULL, Assignment(("a", "b")))
    state, visited = State(), []
    while (step := current_step(steps, state)).key != "end":
        visited.append(step.key)
        state = after(*done(step.key), state=state)
        if len(visited) in restarts:
            state = after(("session_start", {"part": len(visited)}), state=state)
    repeatable = {"fitting", "calibration", "start_check", "welcome_back"}
    once = [step.key for step in steps[:-1] if step.key not in repeatable]
    assert [key for key in visited if key not in repeatable] == once


@pytest.mark.parametrize(
    ("reached_s", "answered", "expected_s"),
    [(10, 0, 10), (40, 0, 16), (60, 0, 16), (120, 1, 120), (290, 1, 256), (310, 2, 310)],
)
def test_a_video_resumes_where_the_next_probe_gets_a_whole_window(reached_s, answered, expected_s):
    answers = [("answer", {"video": "a", "probe_index": index, "answer": "2"}) for index in range(answered)]
    state = after(*answers, ("video_position", {"video": "a", "position_s": reached_s}))
    assert resume_position_s(step_of("video:a"), FULL.stimulus("a"), state, 44) == expected_s


def test_practice_can_be_repeated_from_the_start():
    state = after(
        ("answer", {"video": "try", "probe_index": 0, "answer": "2"}),
        ("video_end", {"video": "try", "position_s": 20, "practice": True}),
    )
    assert "practice:try" in state.done
    state = after(("step_repeat", {"step": "practice:try"}), state=state)
    assert "practice:try" not in state.done
    assert next_timed(step_of("practice:try"), FULL.practice, state).cue_s == 10


def test_a_probe_that_a_crash_cut_short_keeps_its_index_to_itself():
    rules = [{"id": "caught", "on": "key", "ask": "probe"}]
    study = Study.model_validate({"version": 2, "stimuli": VIDEOS[:1], "probes": rules})
    step, lecture = next(s for s in steps_for(study, Assignment(("a",))) if s.rules), study.stimulus("a")
    state, indices = State(), []
    for part, by_key in enumerate([False, True, True, False], 2):
        trigger = on_key(step, "space") if by_key else next_timed(step, lecture, state)
        probe = probe_event(step, lecture, state, trigger, 60.0)
        indices.append(probe.probe_index)
        state = after(("session_start", {"part": part}), state=apply(state, Event.of(0.0, probe)))
    assert indices == [0, 1, 2, 0]


def test_the_time_spent_answering_does_not_use_up_the_gap_between_live_probes():
    rules = [{"id": "nudge", "on": "estimate", "above": 0.7, "gap_s": 60, "ask": "probe"}]
    study = Study.model_validate({"version": 2, "stimuli": VIDEOS[:1], "probes": rules})
    step = next(s for s in steps_for(study, Assignment(("a",))) if s.rules)
    shown = probe_event(step, study.stimulus("a"), State(), on_estimate(step, State(), 0.9, 100), 30)
    state = apply(State(), Event.of(100, shown))
    state = apply(state, Event(155, "answer", {"video": "a", "probe_index": 0, "answer": "2"}))
    assert on_estimate(step, state, 0.9, 214) is None
    assert on_estimate(step, state, 0.9, 215).estimate == 0.9
    assert on_estimate(step, state, 0.7, 215) is None
