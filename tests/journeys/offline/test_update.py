import json
import shutil
from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.journey("update", "update --json")
def test_a_dropout_reaches_the_tables_and_the_report(engagekit, short_study, tmp_path):
    study = shutil.copytree(short_study, tmp_path / "study")
    assert "report.html" in engagekit.run("update", study).stdout
    assert not pd.read_csv(study / "derived/tables/participants.csv").dropout.any()

    roster = pd.read_csv(study / "roster.csv", dtype=str)
    roster.loc[roster.participant == "P2", "dropout"] = "yes"
    roster.to_csv(study / "roster.csv", index=False)
    told = json.loads(engagekit.run("update", study, "--json").stdout)

    assert [Path(path).name for path in told["made"]] == ["tables", "report.html"]
    assert list(pd.read_csv(study / "derived/tables/participants.csv").dropout) == [0, 1, 0]
    assert "P2 (dropout)" in (study / "derived/report.html").read_text(encoding="utf-8")
