"""Every Make on the Results page, each read by a program that is not ours."""

import json
import os
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.support.desktop import Desktop
from tests.support.outside import Page, WindowsFile, xdf_streams
from tests.support.sessions import events_of

PEOPLE = ["P1", "P2", "P3", "P4"]
TITLES = "Report", "Tables", "Windows", "Features", "BIDS", "EduGage windows", "EduGage raw"
MODELS = "Evaluation", "Trained model"


def make(app, title, label="Make"):
    app.press(label, beside=title)
    app.wait_until(lambda: not app.shows("Cancel"), title)
    if app.shows("made, with notes"):
        app.press("Close")


def rated(study):
    """Who gave which rating to which probe, as the recordings say."""
    return [
        (name, event["probe_index"], int(event["answer"]))
        for name in PEOPLE
        for event in events_of(study / "data" / name / "1" / "part-001.xdf", "answer")
        if event["answer"] != "X"
    ]


def ratings_in(table):
    rows = table[table.rating > 0]
    return list(zip(rows.participant, rows.probe_index, rows.rating, strict=True))


@pytest.mark.button("Make", "Make again")
def test_everything_on_the_results_page_is_made(engagekit, study):
    mne = pytest.importorskip("mne")
    derived, ratings = study / "derived", rated(study)
    with Desktop(engagekit) as app:
        app.press("Open")
        app.choose_file(study)
        app.press("Results")
        for title in (*TITLES, *MODELS):
            make(app, title)
        assert "Make" not in app.texts()
        os.utime(derived / "features.csv", (1e9, 1e9))
        make(app, "Features", "Make again")
        assert (derived / "features.csv").stat().st_mtime > 1e9
        app.quit()

    windows = WindowsFile(derived / "windows.h5")
    assert ratings_in(windows.table) == ratings
    assert windows.data["eeg"].shape == (12, 4, 44 * 256)
    onset_s = windows.table.onset_s[0]

    assert ratings_in(pd.read_csv(derived / "tables" / "probes.csv")) == ratings

    features = pd.read_csv(derived / "features.csv")
    assert ratings_in(features) == ratings
    streams = xdf_streams(study / "data" / "P1" / "1" / "part-001.xdf")
    strap = streams["polar_hr"]
    inside = (onset_s - 44 < strap["time_stamps"]) & (strap["time_stamps"] < onset_s)
    assert features.ecg_hr_bpm[0] == pytest.approx(strap["time_series"][inside, 0].mean(), abs=3)

    (header,) = (derived / "bids" / "sub-P1" / "eeg").glob("*task-lecture*_eeg.vhdr")
    raw = mne.io.read_raw_brainvision(header, verbose="error")
    assert (raw.ch_names[:4], raw.info["sfreq"]) == (["TP9", "AF7", "AF8", "TP10"], 256)
    recorded_uv = np.median(streams["muse_eeg"]["time_series"][:, 0])
    assert np.nanmedian(raw.get_data("TP9")) * 1e6 == pytest.approx(recorded_uv, abs=5)

    for number, name in enumerate(PEOPLE, 1):
        theirs = [rating for who, _, rating in ratings if who == name]
        table = pd.read_csv(derived / f"edugage/preprocessed_data/{name}/{number}_1_supervised_windows.csv")
        (log,) = (derived / "edugage-raw").rglob(f"{number}_1_engagement_log.csv")
        assert list(table.label_5class) == theirs
        reports = pd.to_numeric(pd.read_csv(log).engagement_report, errors="coerce")
        assert list(reports.dropna()) == theirs
        assert Page(derived / "report.html").cell(name, "Ratings") == str(len(theirs))
        assert Page(derived / "evaluation-ridge.html").cell(name, "Windows", "Tested on") == str(len(theirs))

    with zipfile.ZipFile(derived / "ridge.model") as model:
        assert json.loads(model.read("model.json"))["participants"] == PEOPLE
