import re

import pytest

from engagekit.core.errors import InputError
from tests.support.designs import simulated, task_study
from tests.support.outside import xdf_streams


def sent(folder, match, **values):
    probes = [{"id": "task", "on": "marker", "stream": "Task", "match": match}]
    made = simulated(task_study, folder, 1, probes=probes, **values)
    return [text for (text,) in xdf_streams(made / "data/P1/1/part-001.xdf")["Task"]["time_series"]]


@pytest.mark.parametrize(
    "pattern",
    [
        r"^probe$",
        r"(?i)^\s*S\s?\d{2,3}\b.*rt=(?P<rt>\d+\.\d+)(?:ms)?",
        r'\{"event": "probe", "answers": \[(?P<a>[1-5]), (?P<b>[^\],]+)\]\}',
        r"(?:tut|mw)_(?P<state>on|off|blank)(?!\d)|never",
        r"(?<=trial )(?P<outer>(?P<inner>[A-Z]{2})-\d)",
        r"Frage über (?P<x>[äö]+)",
    ],
)
def test_the_markers_match_the_pattern(tmp_path, pattern):
    texts = sent(tmp_path, pattern)
    assert len(texts) > 10
    assert [text for text in texts if not re.search(pattern, text)] == []


def test_a_group_holds_values_of_both_classes_where_only_the_high_one_is_named(tmp_path):
    texts = sent(tmp_path, r"state=(?P<state>[A-Z]+)", label={"from": "task.state", "positive": ["away"]})
    assert set(texts) == {"state=AWAY", "state=OTHER"}


@pytest.mark.parametrize(
    ("pattern", "values", "told"),
    [
        (r"(?P<x>\d)=(?P=x)", {}, "that matches it"),
        (r"load (?P<load>\d)", {}, "that matches it"),
        (r"(?P<x>[12])", {"label": {"from": "task.x", "cuts": [50]}}, "both a high and a low label"),
    ],
)
def test_a_pattern_that_cannot_be_filled_is_refused(tmp_path, pattern, values, told):
    with pytest.raises(InputError, match=told):
        sent(tmp_path, pattern, **values)
    assert not (tmp_path / "simulated").exists()
