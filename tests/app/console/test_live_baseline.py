"""A live model that subtracts a baseline, in a real session."""

import numpy as np
import pytest

from engagekit.analysis.trained import train
from engagekit.app.console.autopilot import Autopilot
from engagekit.probes.study.document import save_study
from engagekit.sync.reading import read_recording
from engagekit.sync.windows import MODALITIES, windows_from_arrays
from tests.support.studies import journal_of, make_study, video

READING = {
    "version": 2,
    "stimuli": [{"id": "rest", "text": "+", "duration_s": 2, "baseline": True}, {"pages": "text.md"}],
    "blocks": [{"id": "read", "steps": ["rest", "text"], "probes": []}],
}


@pytest.mark.parametrize("rest", ["step", "activity"])
def test_the_estimate_follows_the_rest_and_comes_back_after_resuming(operator, tmp_path, rest):
    ear, rng = MODALITIES["imu_esense"], np.random.default_rng(0)

    def made(**more):
        about = {"channels": {ear.name: ear.channels}, "units": {ear.name: ear.units}, "rates_hz": 50}
        signals = {ear.name: rng.normal(size=(20, 6, 100))}
        return windows_from_arrays(signals, participant=np.arange(20) % 4, **about, **more)

    train(made(rating=4, baseline=made()), tmp_path / "model.zip", "ridge", normalise="baseline")
    settings = {"window_s": 2, "live_model": "model.zip", "devices": [{"device": "esense"}]}
    if rest == "step":
        make_study(tmp_path, videos=[video(tmp_path, "a", 20, [19])], baseline_s=2, **settings)
    else:
        (tmp_path / "text.md").write_text("\n---\n".join(["A page"] * 1000), encoding="utf-8")
        save_study(tmp_path, READING | settings | {"lsl": "off"})
    for part in (1, 2):
        console = operator.open(tmp_path, simulate=True, full_screen=False)
        Autopilot(console, patience_s=0, fitting_s=0)
        operator.until(lambda c=console: c.dashboard and "rating 4.0" in c.dashboard.signals.estimate.text())
        console.stop()
        operator.until(lambda c=console: c.end_page)
        operator.until(console.close)
        assert "engagekit_estimate" in read_recording(tmp_path / f"data/P1/1/part-00{part}.xdf")
    rests = [
        event
        for event in journal_of(tmp_path)
        if event.kind == "baseline_start" or event.data.get("baseline")
    ]
    assert len(rests) == 1
