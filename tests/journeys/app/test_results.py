"""The Results page: what it shows of a planted effect, and its files, read by programs that are not ours."""

import json
import os
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from tests.support.desktop import Desktop
from tests.support.outside import Page, WindowsFile, xdf_streams
from tests.support.paced import PACED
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
        app.choose("Files")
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


def ratings_by_pace(study):
    """Each person's ratings in order, as the simulator says that it gave them."""
    found = {"steady": {}, "fast": {}}
    for path in study.glob("data/*/1/truth.json"):
        truth = json.loads(path.read_text(encoding="utf-8"))
        answers = [np.nan if probe["answer"] == "X" else int(probe["answer"]) for probe in truth["probes"]]
        found[truth["stimuli"][0]["levels"]["pace"]][path.parts[-3]] = answers
    return found


def save_figure(app, path, beside=""):
    app.press("Save figure", beside)
    app.choose_file(path)
    app.wait_until(lambda: path.exists() and not app.shows("Saving the figure"), path.name)


@pytest.mark.button("Save figure", "Update all outputs")
def test_a_planted_effect_is_found_and_a_withdrawal_leaves_nothing_on_screen(engagekit, tmp_path):
    study = tmp_path / "paced"
    drawing, picture, dots = (study / name for name in ("curves.svg", "effects.png", "people.svg"))
    (tmp_path / "design").mkdir()
    (tmp_path / "design" / "study.toml").write_text(PACED, encoding="utf-8")
    planted = "--effect", "pace=fast,talk@1:00-1:40"
    engagekit.run("simulate", study, "--study", tmp_path / "design", "--participants", 12, *planted)
    ratings = ratings_by_pace(study)
    someone = min(ratings["fast"])

    with Desktop(engagekit) as app:
        app.press("Open")
        app.choose_file(study)
        app.press("Results")
        app.wait_to_show("12 of 12 finished")
        headline = app.wait_to_show("A hard moment")
        assert app.shows("Simulated data")
        assert re.search(r": (0:50|1:00|1:10) to 1:[345]0 · pace: fast · 6 people", headline)

        app.choose(headline)
        clock = app.wait_to_show(" / 3:")
        probe = (60 + int(clock[2:4])) // 20
        assert clock.startswith("1:")
        for people in ratings.values():
            given = [theirs[probe] for theirs in people.values() if not np.isnan(theirs[probe])]
            shown = f"{np.mean(given):.2f} (", f"n = {len(given)}"
            assert any(text.startswith(shown[0]) and text.endswith(shown[1]) for text in app.texts())
        app.choose(someone)
        app.wait_to_show(f"{someone} (fast)")
        save_figure(app, drawing)

        app.choose("Conditions")
        app.choose("Rating")
        fast, steady = ([np.nanmean(one) for one in ratings[pace].values()] for pace in ("fast", "steady"))
        low, high = stats.ttest_ind(fast, steady, equal_var=False).confidence_interval()
        cell = app.texts()[app.texts().index("Rating\n1 to 5") + 1].replace("−", "-")
        figures = [float(number) for number in re.findall(r"[+-][\d.]+", cell)]
        assert figures == pytest.approx([np.mean(fast) - np.mean(steady), low, high], abs=0.006)
        save_figure(app, picture, app.wait_to_show("Each person counts once"))
        save_figure(app, dots, app.wait_to_show("The bar is the mean"))

        app.press("Update all outputs")
        app.wait_until(lambda: app.shows("Outputs are up to date"), "the outputs")
        if app.shows("made, with notes"):
            app.press("Close")
        assert len(pd.read_csv(study / "derived" / "tables" / "participants.csv")) == 12
        assert ElementTree.parse(drawing).getroot().tag.endswith("svg")
        assert "Simulated data" in drawing.read_text(encoding="utf-8")
        assert "n = 6" in dots.read_text(encoding="utf-8")
        with Image.open(picture) as opened:
            assert (opened.format, opened.width > 1500) == ("PNG", True)

        app.choose("Curves")
        app.press("Replay")
        app.wait_to_show("talk at 1:")
        engagekit.run("withdraw", study, someone, "--yes")
        app.wait_to_show("11 sessions")
        app.wait_to_show("━ fast")
        app.wait_until(lambda: not re.search(rf"\b{someone}\b", " ".join(app.texts())), "their going")
        assert [path for path in (drawing, picture, dots) if path.exists()] == []
        app.quit()
