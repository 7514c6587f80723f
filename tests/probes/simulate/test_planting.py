"""``simulate --effect`` and ``--gaze``."""

import numpy as np
import pandas as pd
import pytest

from engagekit.core.errors import InputError
from engagekit.probes.simulate import simulate_study
from tests.support.designs import lecture_study, reading_study, task_study
from tests.support.outside import events_in, read_json, xdf_streams


def test_an_effect_falls_on_one_group_and_one_stimulus(tmp_path):
    study = lecture_study(tmp_path / "study", devices=[]).folder
    made = simulate_study(tmp_path / "made", 4, study=study, effects=["activity=restudy, part2"])

    truths = [read_json(path) for path in made.glob("data/*/1/truth.json")]
    showings = [{each["video"]: each for each in truth["stimuli"]} for truth in truths]
    rises = pd.Series(
        [its["part2"]["difficulty"] - its["part1"]["difficulty"] for its in showings],
        [its["part1"]["levels"]["activity"] for its in showings],
    )
    assert rises["restudy"].tolist() == pytest.approx([0.5, 0.5], abs=0.15)
    assert rises["test"].tolist() == pytest.approx([0, 0], abs=0.15)


def test_gaze_is_planted_on_the_pages_named_in_each_version(tmp_path):
    study = reading_study(tmp_path / "study", devices=[{"device": "beam"}]).folder
    made = simulate_study(tmp_path / "made", 1, study=study, gaze=["bees@3-4=0,0,0.2,0.2"], note=str)

    streams = xdf_streams(made / "data/P1/1/part-001.xdf")
    turned_s = {e["page"]: e["time_s"] for e in events_in(streams, "page") if e["video"].startswith("bees")}
    gaze = streams["beam_gaze"]
    x, y = gaze["time_series"][:, 1:3].T
    in_corner_s = gaze["time_stamps"][(x < 0.2 * 1920) & (y < 0.2 * 1080)]
    assert np.percentile(in_corner_s, [0, 100]) == pytest.approx([turned_s[3], turned_s[5]], abs=0.3)


@pytest.mark.parametrize(
    ("design", "planted", "told"),
    [
        (task_study, {"effects": ["lod=rest"]}, "Did you mean 'load'"),
        (task_study, {"effects": ["load=3-back"]}, "load has no level '3-back'"),
        (task_study, {"effects": ["n1@1-2"]}, "no stimulus or topic 'n1'"),
        (task_study, {"effects": ["rest@9-12"]}, "no stretch of rest, which has 8 s"),
        (task_study, {"effects": ["rest@soon"]}, "'soon' is not a time"),
        (task_study, {"effects": ["n0,n2"]}, "or both with a comma"),
        (task_study, {"gaze": ["rest=0,0,1,1"]}, "An activity has no picture"),
        (reading_study, {"effects": ["bees@0-2"]}, "Give the first and the last"),
        (reading_study, {"gaze": ["bees@2=100,100,300,200"]}, "shares of the picture"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_made(tmp_path, design, planted, told):
    study = design(tmp_path / "study").folder

    with pytest.raises(InputError, match=told):
        simulate_study(tmp_path / "made", 1, study=study, note=str, **planted)
    assert not (tmp_path / "made").exists()
