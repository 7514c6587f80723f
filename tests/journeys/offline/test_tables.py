import json
import shutil

import pandas as pd
import pytest

FILES = ["answers", "codebook", "contrasts", "curves", "moments", "participants", "probes", "trials"]


def people_in(folder):
    return list(pd.read_csv(folder / "participants.csv").participant)


@pytest.mark.journey("tables")
def test_the_tables_hold_the_planted_ratings_and_the_straps_heart_rate(
    engagekit, short_study, short_recording, tmp_path
):
    said = engagekit.run("tables", short_study, "-o", tmp_path / "tables").stdout
    probes = pd.read_csv(tmp_path / "tables/probes.csv")

    assert "3 simulated participants" in said
    assert sorted(path.stem for path in (tmp_path / "tables").glob("*.csv")) == FILES
    for name, its in probes.groupby("participant"):
        truth = json.loads((short_study / "data" / name / "1/truth.json").read_text(encoding="utf-8"))
        given = ["X" if pd.isna(rating) else str(int(rating)) for rating in its.rating]
        assert given == [probe["answer"] for probe in truth["probes"]]
    strap, onset_s = short_recording[1]["polar_hr"], probes.onset_s[0]
    inside = (onset_s - 44 < strap["time_stamps"]) & (strap["time_stamps"] < onset_s)
    assert probes.ecg_hr_bpm[0] == pytest.approx(strap["time_series"][inside, 0].mean(), abs=3)


@pytest.mark.journey("tables --force --json")
def test_force_withdrawal_and_a_corrected_id_reach_only_our_files(engagekit, short_study, tmp_path):
    study = shutil.copytree(short_study, tmp_path / "study")
    tables = study / "for the statistician"
    engagekit.run("tables", study, "-o", tables)
    (script := tables / "model.R").write_text("library(lme4)", encoding="utf-8")
    assert "--force" in engagekit.run("tables", study, "-o", tables, status=2).stderr

    engagekit.run("rename", study, "P1", "P9", "--yes")
    assert not list(tables.glob("*.csv"))
    told = json.loads(engagekit.run("tables", study, "-o", tables, "--force", "--json").stdout)
    assert people_in(tables) == ["P2", "P3", "P9"]
    assert told["rows"]["probes"] == 6

    engagekit.run("withdraw", study, "P2", "--yes")
    assert not list(tables.glob("*.csv"))
    assert script.exists()
