"""A stretch is called hard by answers only where it is known which end of them means that."""

import shutil
from datetime import UTC, datetime

import pytest

import engagekit
from engagekit.analysis.curves.directions import answer_directions
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.labels import target_of
from engagekit.probes.session.steps import steps_for
from engagekit.probes.session.store import describe_session
from engagekit.probes.study.allocation import Assignment
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import StudyFileError, load_study
from engagekit.sync.meaning.asking import asked_in

TASK = {"id": "task", "text": "Listen.", "duration_s": 62, "probes_s": [10, 20, 30, 40, 50, 60]}
DESIGN = {"version": 2, "window_s": 10, "sync_check": False, "stimuli": [TASK]}
FOCUS = {"question": "How focused are you?", "low": "Not at all", "high": "Fully", "levels": 9}


@pytest.fixture(scope="module")
def focused(tmp_path_factory):
    """0:20 to 0:30 is hard, so people say there that they are not focused."""
    folder = tmp_path_factory.mktemp("focused")
    save_study(folder / "design", DESIGN | {"probe": FOCUS | {"hard_end": "low"}})
    return engagekit.simulate_study(folder / "s", 9, study=folder / "design", effects=["task@20-30"], jobs=1)


def test_the_least_focused_stretch_is_the_hardest(focused):
    findings = engagekit.study_findings(focused, jobs=1)

    assert [(one.start, one.end) for one in findings.moments] == [(20, 30)]
    assert "Rating −" in findings.moments[0].evidence
    assert (findings.other_moments, findings.notes) == ((), ())


@pytest.mark.parametrize(
    ("old", "new"), [('hard_end = "low"', ""), ("How focused are you?", "How far away are you?")]
)
def test_without_a_direction_for_those_words_it_only_stands_out(focused, tmp_path, old, new):
    file = shutil.copytree(focused, tmp_path / "study") / "study.toml"
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    written = engagekit.write_tables(file.parent, tmp_path / "tables", jobs=1)

    assert written.tables["moments"][["start", "end", "kind"]].to_numpy().tolist() == [[20, 30, "unusual"]]
    assert any("hard_end under [probe]" in note for note in written.notes)


def directions(folder, **keys):
    save_study(folder, DESIGN | keys)
    info = SessionInfo(**asked_in(load_study(folder), (), ()))
    return answer_directions(info, target_of(info), folder, False)


@pytest.mark.parametrize("language", ["en", "de", "es", "zh"])
def test_the_default_question_is_known_unless_its_ends_were_changed(tmp_path, language):
    assert directions(tmp_path / "a", language=language)["rating"] == 1
    assert (
        directions(tmp_path / "b", language=language, probe={"low": "Very", "high": "No"})["rating"] is None
    )


def test_a_label_and_a_key_have_their_own_direction(tmp_path):
    keys = {
        "questionnaires": [
            {"id": "mind", "items": [{"id": "on", "text": "On task?", "options": ["n", "y"]}]}
        ],
        "probes": [{"id": "ask", "ask": "mind"}, {"id": "caught", "on": "key"}],
    }
    item = directions(tmp_path / "a", label={"from": "mind.on", "positive": ["y"], "hard_end": "low"}, **keys)
    key = directions(tmp_path / "b", label={"from": "caught", "hard_end": "high"}, **keys)

    assert (item["label"], item["presses"]) == (-1, None)
    assert key["presses"] == 1


def test_a_direction_on_a_label_that_is_the_rating_is_a_mistake(tmp_path):
    with pytest.raises(StudyFileError, match="Say it of the rating itself"):
        save_study(tmp_path, DESIGN | {"label": {"hard_end": "low"}})


def test_planted_difficulty_lowers_the_eeg_index(tmp_path):
    save_study(tmp_path / "design", DESIGN | {"devices": [{"device": "muse"}]})
    study = engagekit.simulate_study(tmp_path / "s", 1, study=tmp_path / "design", effects=["task@20-40"])
    [index] = [one.mean for one in engagekit.study_findings(study).curves if one.measure.name == "eeg_index"]

    assert index[2:4].mean() < index[[0, 1, 4, 5]].mean()


@pytest.mark.parametrize("design", [DESIGN, {"version": 1, "videos": [{"file": "a.mp4", "probes_s": [20]}]}])
def test_a_direction_changes_neither_the_steps_nor_what_a_session_says_of_itself(tmp_path, design):
    def session(folder, probe):
        save_study(folder, design | {"probe": probe})
        study = load_study(folder)
        given = Assignment([study.stimuli[0].id], 0, {})
        info = describe_session(study, "P01", given, 1, 1, False, datetime(2027, 1, 1, tzinfo=UTC), {})
        return steps_for(study, given), info

    assert session(tmp_path, FOCUS) == session(tmp_path, FOCUS | {"hard_end": "low"})


def test_a_rating_is_shown_with_the_words_at_its_ends(focused):
    curves = engagekit.study_findings(focused, jobs=1).curves
    (about,) = {curve.measure.baseline for curve in curves if curve.measure.name == "rating"}
    assert "1 is “Not at all”, and 9 is “Fully”." in about
