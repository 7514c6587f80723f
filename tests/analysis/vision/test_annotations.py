import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from engagekit.analysis.vision.annotations import (
    Mark,
    Track,
    merge,
    read_annotations,
    read_marks,
    write_annotations,
)
from engagekit.analysis.vision.open.agreement import agreement
from engagekit.analysis.vision.open.samples import Sampling, spans_of
from engagekit.core.errors import InputError

HEADER = "participant,session,annotator,second,behaviour,affect\n"
ON, OFF, HIDDEN = 0, 1, 2
BORED, CALM, CONFUSED, MOTIVATED = range(4)


def track(behaviour, affect=None):
    return Track(np.array(behaviour), np.array(affect or [CALM] * len(behaviour)))


def test_marks_are_written_by_the_second_and_read_back(tmp_path):
    marks = [
        Mark(2, "On-Task", "Bored"),
        Mark(4, "Off-Task", "Not-Visible"),
        Mark(5, "On-Task", "Calm/Satisfied"),
    ]
    write_annotations(tmp_path / "a.csv", marks, 5.2, participant="007", session="1", annotator="=me")
    assert read_marks(tmp_path / "a.csv") == [Mark(0, "Not-Visible", "Not-Visible"), *marks]
    assert {key: list(tracks) for key, tracks in read_annotations([tmp_path]).items()} == {
        ("007", "1"): ["=me"]
    }
    assert pd.read_csv(tmp_path / "a.csv").engagement.tolist() == [
        *("Not-Visible", "Not-Visible", "Not-Engaged", "Not-Engaged", "Not-Visible", "Engaged")
    ]


def test_a_typed_file_lists_only_the_changes(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Week 1\n\nParticipant;Session;Annotator;Second;Behavior;Affect\n"
        "P1;1;A;3;OFF TASK;calm\n;;;;;\nP1;1;A;1;on-task; Excited \nP1;1;A;4;off_task;Calm/Satisfied\n"
    )
    (own,) = merge(read_annotations([tmp_path / "a.csv"])).values()
    assert own.behaviour.tolist() == [-1, ON, ON, OFF, OFF]
    assert own.affect.tolist() == [-1, MOTIVATED, MOTIVATED, CALM, CALM]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("P1,1,A,0,On-Task,Sleepy", "row 1: affect is 'Sleepy'"),
        ("P1,1,A,0:30,On-Task,Bored", "second is '0:30'"),
        ("P1,1,A,1e9,On-Task,Bored", "from 0 to 86400"),
        ("P1,,A,0,On-Task,Bored", "session is empty"),
        ("P1,1,A,0,On-Task,Bored\nP1,1,A,0,Off-Task,Bored", "two different labels"),
        ("", "has no rows"),
    ],
)
def test_mistakes_are_named(tmp_path, rows, message):
    (tmp_path / "a.csv").write_text(HEADER + rows, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_annotations([tmp_path / "a.csv"])


def test_the_majority_decides_each_component_and_the_first_annotator_a_tie():
    tracks = {
        "A": track([OFF, ON, ON, ON], [MOTIVATED, BORED, BORED, CALM]),
        "B": track([ON, OFF, ON], [CALM, CALM, BORED]),
        "C": track([ON, OFF, HIDDEN], [BORED, CALM, CALM]),
    }
    merged = merge({"session": tracks})["session"]
    assert merged.behaviour.tolist() == [ON, OFF, ON, ON]
    assert merged.affect.tolist() == [MOTIVATED, CALM, BORED, CALM]
    assert merged.engagement.tolist() == [0, 1, 1, 0]


def test_alpha_is_that_of_krippendorffs_own_example():
    """From "Computing Krippendorff's Alpha-Reliability": four observers, some values missing."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    ratings = np.array([[-1 if cell == "." else int(cell) for cell in row] for row in observers]).T
    assert agreement(ratings, list("ABCD"))["krippendorff_alpha"] == pytest.approx(0.743, abs=5e-4)


def test_the_kappas_agree_with_their_definitions():
    random = np.random.default_rng(0)
    ratings = np.where(
        random.random((300, 3)) < 0.7, random.integers(0, 3, (300, 1)), random.integers(0, 3, (300, 3))
    )
    found = agreement(ratings, list("ABC"))
    pairs = (0, 1), (0, 2), (1, 2)
    assert [pair["kappa"] for pair in found["cohen_kappa"]] == pytest.approx(
        [cohen_kappa_score(ratings[:, a], ratings[:, b]) for a, b in pairs]
    )
    observed = np.mean([ratings[:, a] == ratings[:, b] for a, b in pairs])
    chance = ((np.bincount(ratings.ravel()) / ratings.size) ** 2).sum()
    assert found["fleiss_kappa"] == pytest.approx((observed - chance) / (1 - chance))
    assert np.isnan(agreement(np.zeros((5, 2), int), list("AB"))["fleiss_kappa"])


def test_transitions_runs_contexts_and_sample_counts(cli, tmp_path):
    states = (
        (0, "On-Task,Calm"),
        (12, "Off-Task,Calm"),
        (14, "Not-Visible,Calm"),
        (15, "On-Task,Bored"),
        (20, "On-Task,Bored"),
    )
    (path := tmp_path / "a.csv").write_text(
        HEADER + "".join(f"P1,w1,<A>,{s},{state}\n" for s, state in states), encoding="utf-8"
    )
    (context := tmp_path / "context.csv").write_text(
        "session,start_s,end_s,context\nw1,0,16,Clinician to all\nw1,16,99,slides"
    )
    found = json.loads(
        cli("open", "agreement", path, "--context", context, "--json", "-o", tmp_path / "r.html").stdout
    )
    assert np.argwhere(found["transitions"]).tolist() == [[CALM, 4 + CALM]]
    assert (found["runs"]["count"], found["runs"]["median_s"], found["runs"]["bins"]) == (3, 6, [1, 1, 1])
    assert found["context"]["clinician to all"] == pytest.approx(
        {"seconds": 16, "share": 16 / 21, "engaged": 12 / 15}
    )
    assert found["agreement"]["affect"]["fleiss_kappa"] is None
    assert "&lt;A&gt;" in (tmp_path / "r.html").read_text(encoding="utf-8")
    counts = json.loads(cli("open", "samples", path, "--json").stdout)["counts"]
    assert [counts["5 s, strategy 2"][label] for label in ("Engaged", "Not-Engaged", "Bored")] == [2, 1, 1]
    assert cli("open", "merge", path, "-o", tmp_path / "merged.csv").returncode == 0
    assert read_marks(tmp_path / "merged.csv") == read_marks(path)


def test_the_two_strategies_and_ties():
    own = track([ON, ON, ON, OFF, OFF, ON, ON, OFF, ON], [BORED, CALM, CALM, BORED, *[CALM] * 5])
    assert list(spans_of(own, Sampling(4, 1))) == [(0, 4, ON, BORED), (4, 8, OFF, CALM)]
    assert list(spans_of(own, Sampling(4, 2))) == [(0, 4, OFF, BORED), (4, 8, OFF, CALM)]


@given(st.lists(st.sampled_from([ON, ON, ON, OFF, HIDDEN]), max_size=40), st.sampled_from([0, 2, 5]))
def test_samples_never_overlap_or_hold_a_hidden_second(behaviour, seconds):
    covered = np.zeros(len(behaviour), int)
    for span in spans_of(track(behaviour), Sampling(seconds)):
        covered[span.start_s : span.end_s] += 1
    visible = np.array(behaviour) != HIDDEN
    assert (covered <= visible).all()
    assert seconds or (covered == visible).all()
