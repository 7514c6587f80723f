"""The calls behind roster, dropout, backup, annotate and figure: what they refuse, and what they keep."""

import os
import shutil
from unittest.mock import Mock

import pandas as pd
import pytest

import engagekit
from engagekit.core import roster
from engagekit.core.errors import InputError, OutputError
from engagekit.probes.session.store import study_lock
from engagekit.sync import meaning
from tests.support.sessions import digests_of, roster_of

DESIGN = """version = 2
window_s = 10
consent = "Agreed?"
factors = [{id = "voice", assign = "between", levels = ["low", "high"]}]
devices = [{device = "beam"}]
stimuli = [{file = "tides.mp4", probes_s = [12, 24]}]
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    design = tmp_path_factory.mktemp("design")
    (design / "study.toml").write_text(DESIGN, encoding="utf-8")
    folder = tmp_path_factory.mktemp("upkeep") / "study"
    return engagekit.simulate_study(folder, 2, study=design, assume_minutes=0.5, jobs=1)


@pytest.fixture
def study(recorded, tmp_path):
    folder = shutil.copytree(recorded, tmp_path / "study")
    text = (folder / "study.toml").read_text(encoding="utf-8")
    (folder / "study.toml").write_text(f'backup = "../drive"\n{text}', encoding="utf-8")
    return folder


@pytest.mark.parametrize(
    ("ids", "why"),
    [(["S1", "p2"], "P2 is in the study already"), (["7", "007"], "twice"), (["S1", "a/b"], "cannot be")],
)
def test_one_bad_id_adds_nobody(study, ids, why):
    with pytest.raises(InputError, match=why):
        engagekit.add_participants(study, ids)
    assert list(roster_of(study).index) == ["P1", "P2"]


def test_a_mistyped_study_is_not_made(tmp_path):
    with pytest.raises(InputError):
        engagekit.add_participants(tmp_path / "stdy", "P1")
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_file_gets_no_new_checksum_and_the_others_are_backed_up(study):
    engagekit.back_up(study)
    session, copy = study / "data/P1/1", study.parent / "drive/study/data"
    checksums = (session / "SHA256SUMS").read_bytes()
    with (session / "part-001.xdf").open("ab") as file:
        file.write(b"\0")
    shutil.rmtree(copy)  # a new drive, on which no earlier copy contradicts it

    damaged, whole = engagekit.back_up(study)
    assert "since the session was checked: part-001.xdf" in damaged.problems[0]
    assert (session / "SHA256SUMS").read_bytes() == checksums
    assert [path.name for path in copy.iterdir()] == ["P2"]
    assert whole.problems == []
    assert digests_of(copy / "P2") == digests_of(study / "data/P2")


def test_a_backup_goes_through_the_roster_and_the_journals_once_for_all_sessions(study, monkeypatch):
    monkeypatch.setattr(roster, "rows_in", parse_roster := Mock(wraps=roster.rows_in))
    monkeypatch.setattr(meaning, "sessions_in", list_sessions := Mock(wraps=meaning.sessions_in))
    assert [check.problems for check in engagekit.back_up(study)] == [[], []]
    assert (parse_roster.call_count, list_sessions.call_count) == (1, 1)


def test_an_edit_of_the_roster_counts_at_the_next_reading_even_with_the_same_size_and_time(study):
    for rows, dropped_out in (("P1,y\nP2,n", True), ("P1,n\nP2,y", False)):
        (study / "roster.csv").write_text(f"participant,dropout\n{rows}\n")
        os.utime(study / "roster.csv", (1e9, 1e9))
        assert engagekit.read_recording(study / "data/P1/1").origin.dropout is dropped_out


def test_nothing_is_backed_up_during_a_session(study):
    with study_lock(study), pytest.raises(OutputError, match="is being run"):
        engagekit.back_up(study)
    assert not (study.parent / "drive").exists()


def test_annotations_lie_in_the_study_and_bad_ones_change_nothing(study):
    part = study / "data/P2/1/part-001.xdf"
    engagekit.add_annotation(part, "ab", 5.9, ["off-task", "Confused"])
    for at_s, labels in [(9, "Bord"), (9, ["Bored", "Calm"]), (9, []), (1e4, "Bored"), (-1, "Bored")]:
        with pytest.raises(InputError):
            engagekit.add_annotation(part, "ab", at_s, labels)
    with pytest.raises(InputError, match="no mark at or before 0:04"):
        engagekit.remove_annotation(part, "ab", 4)

    table = pd.read_csv(study / "annotations/P2_1_part-001_ab.csv")
    assert set(table.participant) == {"P2"}
    assert set(table.engagement[:5]) == {"Not-Visible"}
    assert set(table.behaviour[5:] + " " + table.affect[5:]) == {"Off-Task Confused/Frustrated"}


@pytest.mark.parametrize(
    ("kind", "options", "text"),
    [
        ("curves", {"by": "voice", "measure": "rating", "person": "P2"}, "P2"),
        ("effects", {}, "too few"),
        ("people", {"measure": "rating"}, "high"),
        ("gaze", {"by": "voice", "at": 20, "seconds": 8}, "0:12–0:20"),
    ],
)
def test_each_figure_shows_what_was_asked_for(recorded, tmp_path, kind, options, text):
    engagekit.save_figure(recorded, kind, out := tmp_path / "figure.svg", **options)
    assert text in out.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("kind", "options", "why"),
    [
        ("curves", {"person": "P9"}, "no participant 'P9'"),
        ("curves", {"measure": "ratng"}, "Did you mean 'rating'"),
        ("effects", {"at": 0}, "--at does not apply"),
        ("gaze", {"at": 31}, "Give --at a time up to"),
        ("pie", {}, "Choose from curves"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused(recorded, tmp_path, kind, options, why):
    with pytest.raises(InputError, match=why):
        engagekit.save_figure(recorded, kind, tmp_path / "figure.png", **options)
    assert list(tmp_path.iterdir()) == []
