import json

import numpy as np

from engagekit.probes.simulate import simulate_study
from engagekit.sync.windows import write_windows


def test_a_study_with_crashes_and_a_missing_band_gives_each_true_answer_once(tmp_path):
    faults = ["crash", "missing:band"]
    study = simulate_study(tmp_path / "study", 2, 1, 3, faults=faults, devices=["polar", "band"], jobs=1)
    windows = write_windows([study], tmp_path / "w.h5").windows
    table = windows.table
    assert windows.simulated
    for person, rows in table.groupby("participant"):
        truth = json.loads((study / "data" / person / "1/truth.json").read_text(encoding="utf-8"))
        expected = [[probe["video"], probe["probe_index"], probe["answer"]] for probe in truth["probes"]]
        assert rows[["video", "probe_index", "answer"]].to_numpy().tolist() == expected
    assert set(table.part) == {1, 2}
    assert windows.signals["ecg"].present.all()
    # The strap's heart rate does not stand in for the band's.
    assert np.isnan(windows["hr"][table.participant == "P1"]).all()
    assert windows.signals["hr"].present.tolist() == (table.participant == "P2").tolist()
