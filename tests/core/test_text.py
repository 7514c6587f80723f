import json
from pathlib import Path

import numpy as np
import pytest

from engagekit.core.text import clock_text, counted, in_natural_order, strict_json


@pytest.mark.parametrize(
    ("seconds", "decimals", "text"),
    [
        (-3, 0, "0:00"),
        (59.6, 0, "1:00"),
        (247.254, 2, "4:07.25"),
        (3599.96, 1, "1:00:00.0"),
        (3847, 0, "1:04:07"),
    ],
)
def test_a_time_reads_as_in_a_player(seconds, decimals, text):
    assert clock_text(seconds, decimals) == text


def test_counts_and_names_read_as_people_write_them():
    assert [counted(n, "probe") for n in (0, 1, 1200)] == ["0 probes", "1 probe", "1,200 probes"]
    assert in_natural_order(["P10", "P2", "P1", "P2"]) == ["P1", "P2", "P10"]


def test_json_holds_nothing_that_only_python_reads():
    text = strict_json({1: np.array([0.5, np.nan]), "end": (np.float32("inf"), Path("a"))})
    assert json.loads(text) == {"1": [0.5, None], "end": [None, "a"]}
