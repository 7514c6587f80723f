"""The manual's mixed model, as it stands there, finds what was planted and nothing else."""

import re
from pathlib import Path

import pytest

from engagekit.probes.simulate import simulate_study

MANUAL = Path(__file__).parents[3] / "docs" / "tables.md"


def test_the_python_model_finds_the_one_lecture_that_was_made_harder(tmp_path, monkeypatch):
    options = {"videos": 3, "minutes": 2, "devices": ["polar"], "effects": ["lecture-2"], "jobs": 1}
    simulate_study(tmp_path / "study", 8, **options)
    monkeypatch.chdir(tmp_path)
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    exec(example, names := {})

    low, high = names["by_stimulus"].conf_int().T.to_dict("index").values()
    # Half of the whole range of difficulty is about half of a scale from 1 to 5.
    assert names["by_stimulus"].params["stimulus[T.lecture-2]"] == pytest.approx(2, abs=0.75)
    assert low["stimulus[T.lecture-2]"] > 0
    for unplanted in ("stimulus[T.lecture-3]", "minutes"):
        assert low[unplanted] < 0 < high[unplanted]
    assert names["by_heart"].conf_int().loc["hr_within", 0] > 0
